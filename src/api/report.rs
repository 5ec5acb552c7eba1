//! What a run did, or would do.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::watch_targets::WatchTargets;
use crate::base::{Problem, Text};
use crate::host::Scope;

/// The result of any operation that plans or changes something.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Whether this is only a plan.
    pub dry_run: bool,
    /// What happens to skills.
    pub changes: Vec<Change>,
    /// What could not be done. Everything else was.
    pub problems: Vec<Problem>,
    /// The skills whose local edits stay.
    pub modified: Vec<Modified>,
    /// Anything else worth knowing.
    pub notes: Vec<Text>,
    /// What dsh offers afterwards.
    pub catalog: Catalog,
    /// How many declared skills needed nothing.
    pub unchanged: usize,
    /// The manifests, locks, sources and patches that are written.
    pub files: Vec<PathBuf>,
    /// The changes as a unified diff, if that was asked for.
    pub diff: String,
    /// The run's number in history.
    pub run: Option<u64>,
    /// The skills that the request named, if it was about some and not all.
    pub subjects: Option<Vec<String>>,
    pub(crate) watch_targets: WatchTargets,
}

impl Report {
    /// Whether disk and manifest differ. A local edit counts, and an identical copy doesn't.
    pub fn differs(&self) -> bool {
        !self.modified.is_empty() || self.changes.iter().any(|change| change.action != Action::Adopt)
    }
}

impl From<Problem> for Report {
    /// The report of a command that failed as a whole.
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}

/// An installed skill with local edits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Modified {
    /// Its scope.
    pub scope: Scope,
    /// The real path of that scope's root.
    pub root: PathBuf,
    /// Its name.
    pub name: String,
    /// The edited files.
    pub files: Vec<String>,
}

/// What happens to a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Its files are put in place.
    Install,
    /// Its files follow a change in the source.
    Update,
    /// Files that were deleted or edited are put back.
    Restore,
    /// An identical copy that was there already is managed from now on.
    Adopt,
    /// It goes to history.
    Remove,
    /// It is renamed on, or its mask is lifted.
    Enable,
    /// It is renamed off, or masked.
    Disable,
    /// Its frontmatter, or a link, is mended in place.
    Repair,
    /// Its local edits are saved beside the manifest.
    Capture,
    /// It is not managed any more, and its files stay.
    Forget,
}

impl Action {
    const ALL: [Self; 10] = [
        Self::Install,
        Self::Update,
        Self::Restore,
        Self::Adopt,
        Self::Remove,
        Self::Enable,
        Self::Disable,
        Self::Repair,
        Self::Capture,
        Self::Forget,
    ];

    /// The action's name in JSON and history.
    pub fn key(self) -> &'static str {
        ["install", "update", "restore", "adopt", "remove", "enable", "disable", "repair", "capture", "forget"]
            [self as usize]
    }

    /// The action with this name.
    pub fn from_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|action| action.key() == key)
    }

    /// What undoing it amounts to.
    pub(crate) fn inverse(self) -> Self {
        match self {
            Self::Install => Self::Remove,
            Self::Enable => Self::Disable,
            Self::Disable => Self::Enable,
            Self::Forget => Self::Adopt,
            _ => Self::Restore,
        }
    }
}

/// One line of a plan.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// What happens.
    pub action: Action,
    /// In which scope.
    pub scope: Scope,
    /// The real path of that scope's root.
    pub root: PathBuf,
    /// To which skill.
    pub name: String,
    /// The source that the skill comes from, as people write it.
    pub source: Option<String>,
    /// Its source, what was repaired, and the like.
    pub details: Vec<Text>,
    /// What deserves a look before the new content is trusted.
    pub flags: Vec<Text>,
    /// Whether it puts back what another program or a person switched.
    pub reverts_toggle: bool,
}

impl Change {
    pub(crate) fn new(action: Action, scope: Scope, root: &Path, name: &str, details: Vec<Text>) -> Self {
        Self {
            action,
            scope,
            root: root.to_owned(),
            name: name.to_owned(),
            source: None,
            details,
            flags: Vec::new(),
            reverts_toggle: false,
        }
    }
}

/// What dsh offers in the current project after a run, and how that differs from before.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Catalog {
    /// How many skills dsh offers.
    pub offered: usize,
    /// The names that it starts to offer.
    pub appear: Vec<String>,
    /// The names that it stops offering.
    pub vanish: Vec<String>,
    /// The estimated tokens that the catalog adds to each request.
    pub tokens: usize,
    /// The same, before the run.
    pub tokens_before: usize,
}

/// What `gc` frees.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Sweep {
    /// How many runs are deleted.
    pub runs: usize,
    /// Their size, with the download cache's if that goes too.
    pub bytes: u64,
}
