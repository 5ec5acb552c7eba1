//! What a command wants done, as a value. Nothing is read or written by making one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::ids::{SkillId, SkillName};
use crate::api::{Change, Side};
use crate::base::content::NewFile;
use crate::base::{HashMap, HashSet, Problem, Text};
use crate::manifest::State;
use crate::manifest::edit::TableChange;
use crate::manifest::set::{ManifestId, SectionId};
use crate::source::Source;
use crate::transaction::{Item, Op};

/// A scope's table in a manifest, which need not exist yet.
#[derive(Clone)]
pub(crate) struct Table {
    pub manifest: ManifestId,
    /// Its path in the document, such as `["workspaces", "~/shop"]`.
    pub keys: Vec<String>,
    /// `None` if the manifest does not have it yet.
    pub section: Option<SectionId>,
}

/// Which copies of a name leave a root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Removal {
    AllCopies,
    /// The copy with this file name. The others stay as they are.
    OneCopy(String),
}

/// An existing skill that goes to another root as it is, with its edits and its own files.
#[derive(Clone)]
pub(crate) struct CarriedSkill {
    pub item: Item,
    pub flat: bool,
    pub on: bool,
}

/// What an installed file becomes, now that the user has settled its conflict by hand.
#[derive(Clone)]
pub(crate) struct Resolution {
    pub path: String,
    /// `None` to have it as its recipe gives it, because the result went into the patch or is a deletion.
    pub file: Option<NewFile>,
}

/// The changes that a command asks for. The run makes them, and then reconciles the disk with the result.
#[derive(Clone, Default)]
pub(crate) struct Edit {
    // What changes in the manifests and on this machine.
    pub table_changes: Vec<(Table, TableChange)>,
    /// The first text of manifests that are started.
    pub new_manifests: BTreeMap<ManifestId, String>,
    /// A layer to switch on this machine. `None` gives it back to its `when`.
    pub layer_switch: Option<(String, Option<bool>)>,

    // What is written beside them.
    /// Writes that the reconcile does not plan, made before it.
    pub writes: Vec<Op>,
    /// The sources that those writes create, by path, so that they can be read before they exist.
    pub new_sources: HashMap<PathBuf, Arc<Source>>,
    /// The skills of existing sources that those writes change, by path.
    pub changed_sources: HashMap<PathBuf, Arc<Source>>,
    /// The text of the patches that those writes change, by path.
    pub changed_patches: HashMap<PathBuf, String>,

    // How the disk is reconciled afterwards.
    /// The manifests to reconcile. The others still have a say in what may be done.
    pub reconciled: BTreeSet<ManifestId>,
    /// The names that are reconciled for every manifest, since a change in one root can call for one in another.
    pub followed: HashSet<SkillName>,
    /// If present, only these names are reconciled, and every other stays unread.
    pub only: Option<HashSet<SkillName>>,
    /// Who wins a conflict, if the command decides that and not the user.
    pub side: Option<Side>,
    pub resolutions: HashMap<SkillId, Vec<Resolution>>,
    /// Skills to remove this once, although no line says `absent`.
    pub removals: HashMap<SkillId, Removal>,
    pub carried: HashMap<SkillId, CarriedSkill>,
    /// Skills whose records go while their files stay.
    pub forgotten: HashSet<SkillId>,

    // What the run has to achieve, and what it reports.
    /// The skills that the command is about.
    pub subjects: BTreeSet<SkillName>,
    /// Whether to call the run off if one of the subjects can't be installed.
    pub all_or_nothing: bool,
    /// For some names, whether dsh has to offer them here afterwards.
    pub promises: Vec<(SkillName, bool)>,
    pub changes: Vec<Change>,
    pub notes: Vec<Text>,
    pub problems: Vec<Problem>,
}

impl Edit {
    /// Changes a table, and has its manifest reconciled.
    pub fn change(&mut self, table: &Table, change: TableChange) {
        self.reconciled.insert(table.manifest);
        self.table_changes.push((table.clone(), change));
    }

    /// Writes the state of a name or pattern, or with `None` drops it.
    pub fn set_state(&mut self, table: &Table, key: &str, state: Option<State>) {
        self.change(table, TableChange::SetState { key: key.into(), state });
    }

    pub fn set_fields(&mut self, table: &Table, name: &str, fields: toml_edit::InlineTable) {
        self.change(table, TableChange::SetFields { name: name.into(), fields });
    }

    /// Leaves the pending changes of every skill but the subjects for a later run.
    pub fn narrow_to_subjects(&mut self) {
        self.only = Some(self.subjects.iter().cloned().collect());
    }

    /// Whether the run reconciles this name.
    pub fn covers(&self, name: &str) -> bool {
        self.only.as_ref().is_none_or(|names| names.contains(name))
    }

    /// Whether the run reconciles what a manifest says of this name.
    pub fn reconciles_name(&self, manifest: ManifestId, name: &str) -> bool {
        self.reconciles(manifest) || self.followed.contains(name)
    }

    pub fn reconciles(&self, manifest: ManifestId) -> bool {
        self.reconciled.contains(&manifest)
    }
}
