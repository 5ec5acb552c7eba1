//! What was last written, and for whom. It is what tells a user's edit from an upstream change.
//!
//! Invariant: losing it loses no skill. Identical copies are adopted again, and others are left alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::frame::{self, Unreadable};
use crate::base::problem::optional;
use crate::base::{Digest, Env, Result};
use crate::host::Scope;

/// The format of the state file, and of the [`Delta`] in each run's journal.
pub(crate) const VERSION: u32 = 1;

/// A manifest. The user's stays the same one wherever it moves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub path: PathBuf,
    pub is_user: bool,
}

impl Owner {
    /// Stands in for a manifest that has let go of a skill. No run reconciles it, so none reverts what it owns.
    pub fn nobody() -> Self {
        Self { path: PathBuf::new(), is_user: false }
    }

    pub fn is_nobody(&self) -> bool {
        self.path.as_os_str().is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OwnedFile {
    pub path: String,
    /// Of the file as its source gives it, with no local edit.
    pub digest: Digest,
    pub executable: bool,
}

/// What kind of declaration an install came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Via {
    /// Its own entry, outside any layer.
    Entry,
    Layer,
    Collection,
    /// A copy of a skill that is off in a lower scope.
    Inherited,
    CopyTo,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Install {
    pub owner: Owner,
    pub via: Via,
    /// The source, for people to read.
    pub origin: String,
    /// Where the source is, if it is a path on this machine.
    pub local: Option<PathBuf>,
    /// The folder's name in the root, or a flat skill's file name when it is on.
    pub file_name: String,
    pub flat: bool,
    /// Of everything that decides `files`.
    pub recipe: Digest,
    /// Sorted by path.
    pub files: Arc<[OwnedFile]>,
}

/// How a manifest keeps a skill on or off, and what has to be reverted when it no longer does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hold {
    pub owner: Owner,
    pub on: bool,
    /// The entries that we renamed off, and will rename back.
    pub renamed: Vec<String>,
    pub masked: bool,
}

/// Another manifest's interest in a skill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub owner: Owner,
    pub has_source: bool,
}

/// Everything that was done for one name in one root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub install: Option<Install>,
    pub hold: Option<Hold>,
    pub claims: Vec<Claim>,
    /// The paths in the root that are listed in the project's `.git/info/exclude`.
    pub git_excluded: Vec<String>,
}

impl Record {
    /// Whether `forget` has put the skill beyond the reach of patterns and pruning.
    pub fn is_forgotten(&self) -> bool {
        self.claims.iter().any(|claim| claim.owner.is_nobody())
    }

    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        let install = self.install.iter().map(|install| &install.owner);
        install.chain(self.hold.iter().map(|hold| &hold.owner)).chain(self.claims.iter().map(|claim| &claim.owner))
    }
}

/// Names a root in the state.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum RootKey {
    /// It has no path here, so that the state moves with `$DSH_HOME`.
    Global,
    At(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RootInfo {
    pub key: RootKey,
    pub scope: Scope,
    pub project: Option<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RootRecords {
    pub info: RootInfo,
    pub records: BTreeMap<String, Arc<Record>>,
}

/// What `undo` reversed. The watcher leaves it so while the manifests read as they did then.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pause {
    pub manifest: Digest,
    pub skills: BTreeSet<(RootKey, String)>,
}

/// Settings of this machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Machine {
    /// Layers switched by hand.
    pub layers: BTreeMap<String, bool>,
    /// By manifest.
    pub pauses: BTreeMap<PathBuf, Pause>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct StoredState {
    pub roots: BTreeMap<RootKey, RootRecords>,
    pub machine: Machine,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RecordChange {
    pub root: RootInfo,
    pub name: String,
    pub before: Option<Arc<Record>>,
    pub after: Option<Arc<Record>>,
}

impl RecordChange {
    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }
}

/// What one run does to the state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Delta {
    pub records: Vec<RecordChange>,
    /// Each layer that was switched, and how it stood before.
    pub layers: Vec<(String, Option<bool>)>,
}

impl StoredState {
    pub fn path(env: &Env) -> PathBuf {
        env.state_dir().join("state")
    }

    /// The state, and whether a damaged file had to be passed over.
    pub fn load(path: &Path) -> Result<(Self, bool)> {
        match optional(fs_err::read(path))?.map(|bytes| frame::decode(VERSION, &bytes)) {
            None => Ok((Self::default(), false)),
            Some(Ok(applied)) => Ok((applied, false)),
            Some(Err(Unreadable::Damaged)) => Ok((Self::default(), true)),
            Some(Err(Unreadable::Version(version))) => Err(frame::too_new(path, version)),
        }
    }

    pub fn records(&self, root: &RootKey) -> &BTreeMap<String, Arc<Record>> {
        static NONE: BTreeMap<String, Arc<Record>> = BTreeMap::new();
        self.roots.get(root).map_or(&NONE, |root| &root.records)
    }

    /// The state with these changes made.
    pub fn with(&self, changes: &[RecordChange], machine: Machine) -> Self {
        let mut roots = self.roots.clone();
        for change in changes {
            let root = roots
                .entry(change.root.key.clone())
                .or_insert_with(|| RootRecords { info: change.root.clone(), records: BTreeMap::new() });
            match &change.after {
                Some(record) => root.records.insert(change.name.clone(), record.clone()),
                None => root.records.remove(&change.name),
            };
        }
        roots.retain(|_, root| !root.records.is_empty());
        Self { roots, machine }
    }
}
