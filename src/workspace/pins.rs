//! What a run may do to the lock.

use crate::base::pattern::Patterns;
use crate::base::{ErrorKind, Problem, Remedy, t};
use crate::manifest::lock::Lock;
use crate::manifest::set::ManifestFile;

#[derive(Clone, Default)]
pub(crate) struct PinPolicy {
    pub refresh: Refresh,
    /// Whether the lock must stay as it is, so that even a missing pin is a problem.
    pub is_locked: bool,
}

/// Which pins move to what their source holds now.
#[derive(Clone, Default)]
pub(crate) enum Refresh {
    #[default]
    None,
    All,
    Named(Patterns),
}

impl Refresh {
    pub fn covers(&self, name: &str) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Named(patterns) => patterns.is_match(name),
        }
    }
}

/// The problem that a manifest's lock would change although it must not.
pub(crate) fn lock_outdated(file: &ManifestFile) -> Problem {
    let lock = Lock::path(file.folder());
    let lock = lock.display();
    let message = t!("{lock} would change, and --locked forbids that", "{lock} 需要更新，但 --locked 不允许");
    Problem::new(ErrorKind::LockOutdated, message).remedy(Remedy::ApplyUnlocked)
}
