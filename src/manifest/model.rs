//! A parsed manifest: its sections, entries, collections and layers.

use std::path::{Path, PathBuf};

use super::when::When;
use crate::base::document::Document;
use crate::base::pattern::Patterns;
use crate::base::{Env, HashMap, paths};
use crate::host::Scope;
use crate::source::Spec;

/// What a manifest asks of a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Present and offered.
    Enabled,
    /// Kept, but not offered.
    Disabled,
    /// Present. Whether it is on is left to this machine.
    Installed,
    /// A `/command` that the model is not told of.
    Manual,
    /// Removed.
    Absent,
}

impl State {
    pub(crate) const ALL: [Self; 5] = [Self::Enabled, Self::Disabled, Self::Installed, Self::Manual, Self::Absent];

    /// The state with this name.
    pub fn from_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.key() == key)
    }

    /// The state's name in manifests and flags.
    pub fn key(self) -> &'static str {
        ["enabled", "disabled", "installed", "manual", "absent"][self as usize]
    }
}

pub(crate) struct Manifest {
    /// Its path is the real one, behind any link.
    pub document: Document,
    pub sections: Vec<Section>,
    /// In the order written.
    pub layers: Vec<Layer>,
    /// Whether it holds nothing but comments.
    pub is_blank: bool,
}

impl Manifest {
    pub fn path(&self) -> &Path {
        &self.document.path
    }

    /// The folder that relative paths go by.
    pub fn folder(&self) -> &Path {
        self.path().parent().unwrap_or(self.path())
    }

    /// The project that `[workspace]` means.
    pub fn project(&self) -> &Path {
        paths::repository(self.folder()).unwrap_or(self.folder())
    }
}

pub(crate) struct Layer {
    pub name: String,
    pub when: Option<When>,
}

/// One scope's table, at the top or in a layer.
pub(crate) struct Section {
    /// The path of the table in the document.
    pub keys: Vec<String>,
    pub offset: usize,
    pub layer: Option<usize>,
    pub scope: Scope,
    /// The folder that `[workspaces."PATH"]` names.
    pub named_project: Option<PathBuf>,
    pub prune: Option<bool>,
    pub copy_to: Option<Vec<PathBuf>>,
    /// In the order written.
    pub entries: Vec<Entry>,
    pub collections: Vec<Collection>,
    pub(super) exact: HashMap<String, usize>,
    /// The entries whose keys are patterns, by position, and those patterns compiled in that order.
    pub(super) pattern_entries: Vec<usize>,
    pub(super) patterns: Patterns,
}

impl Section {
    /// The section's name in the lock.
    pub fn id(&self) -> String {
        self.keys.join(".")
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.exact.get(name).map(|&index| &self.entries[index])
    }

    pub fn exact_entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.exact.contains_key(&entry.key))
    }

    /// Every source that the section names.
    pub fn sources(&self) -> impl Iterator<Item = &Spec> {
        self.entries
            .iter()
            .flat_map(|entry| &entry.source)
            .chain(self.collections.iter().map(|collection| &collection.source))
    }

    pub fn has_patterns(&self) -> bool {
        !self.pattern_entries.is_empty()
    }

    pub fn matching(&self, name: &str) -> impl Iterator<Item = &Entry> {
        self.patterns.matching(name).into_iter().map(|index| &self.entries[self.pattern_entries[index]])
    }

    /// The project whose root this section speaks of; `None` where a named one does not exist here.
    pub fn project<'a>(&'a self, manifest: &'a Manifest) -> Option<&'a Path> {
        match &self.named_project {
            Some(folder) => folder.is_dir().then(|| paths::repository(folder).unwrap_or(folder)),
            None => Some(manifest.project()),
        }
    }

    /// The real path of the root that this section speaks of.
    pub fn root(&self, env: &Env, manifest: &Manifest) -> Option<PathBuf> {
        self.scope.root(env, self.project(manifest)?).map(|root| paths::real(&root))
    }
}

/// One line under `skills`.
#[derive(Default)]
pub(crate) struct Entry {
    /// A name or a pattern.
    pub key: String,
    pub offset: usize,
    pub source: Option<Spec>,
    pub state: Option<State>,
    pub frontmatter: Vec<(String, serde_json::Value)>,
    pub patch: Option<PathBuf>,
}

pub(crate) struct Collection {
    pub offset: usize,
    pub source: Spec,
    pub include: Option<Patterns>,
    /// The `include` patterns that hold a slash, which also reach skills in unusual folders.
    pub include_paths: Patterns,
    /// The `include` patterns that are plain names, each of which must be found.
    pub include_names: Vec<String>,
    pub exclude: Patterns,
    pub prefix: String,
    pub state: Option<State>,
}
