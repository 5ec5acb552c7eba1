//! A plan as people read it.

use std::path::PathBuf;

use serde::Serialize;

use crate::base::Text;
use crate::host::Scope;

/// What happens to a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

impl Action {
    const ALL: [Self; 9] = [
        Self::Install,
        Self::Update,
        Self::Restore,
        Self::Adopt,
        Self::Remove,
        Self::Enable,
        Self::Disable,
        Self::Repair,
        Self::Capture,
    ];

    /// The action's name in JSON and history.
    pub fn key(self) -> &'static str {
        ["install", "update", "restore", "adopt", "remove", "enable", "disable", "repair", "capture"][self as usize]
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
            _ => Self::Restore,
        }
    }
}

/// One line of a plan.
#[derive(Clone, Debug)]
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
    pub(crate) fn new(action: Action, scope: Scope, root: &std::path::Path, name: &str, details: Vec<Text>) -> Self {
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

impl Catalog {
    /// Counts one name by its tokens before and after; `None` where it is not offered.
    pub(crate) fn count(&mut self, name: &str, before: Option<usize>, after: Option<usize>) {
        self.offered += usize::from(after.is_some());
        self.tokens += after.unwrap_or(0);
        self.tokens_before += before.unwrap_or(0);
        match (before, after) {
            (None, Some(_)) => self.appear.push(name.into()),
            (Some(_), None) => self.vanish.push(name.into()),
            _ => {}
        }
    }
}
