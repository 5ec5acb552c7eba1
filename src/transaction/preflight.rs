//! Checks, without touching anything, that each operation will find the disk as it was planned for.
//!
//! Files are hashed afresh: no cache is believed before something is displaced.

use std::path::{Path, PathBuf};

use super::op::{Op, Verb};
use crate::base::content::stale;
use crate::base::problem::is_absent;
use crate::base::stamp::under;
use crate::base::{Digest, HashMap, Problem, Result, paths, t};

/// Whether an operation can go ahead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Readiness {
    Ready,
    /// What it would bring about is so already.
    AlreadyDone,
    /// Something changed there since the plan was made.
    Blocked,
}

/// Where the content that a path will have is now.
#[derive(Clone)]
enum Location {
    At(PathBuf),
    Gone,
    /// An earlier operation puts it there.
    Coming,
}

/// The disk as it will be after the operations seen so far.
#[derive(Default)]
pub(super) struct Preflight {
    moved: HashMap<PathBuf, Location>,
}

/// The path in lower case, because on some filesystems removing `a.md` makes room for `A.md`.
fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

impl Preflight {
    fn locate(&self, path: &Path) -> Location {
        let moved = path.ancestors().find_map(|ancestor| self.moved.get(ancestor));
        match moved.cloned().unwrap_or_else(|| Location::At(path.to_owned())) {
            Location::At(path) if !paths::occupied(&path) => Location::Gone,
            location => location,
        }
    }

    fn is_free(&self, path: &Path) -> bool {
        let is_same_but_for_case = |(other, location): (&PathBuf, &Location)| {
            matches!(location, Location::Gone) && folded(path).starts_with(folded(other))
        };
        match self.locate(path) {
            Location::Gone => true,
            // In a folder that is yet to come, only the rename itself can tell.
            Location::Coming => !self.moved.contains_key(path),
            Location::At(_) => self.moved.iter().any(is_same_but_for_case),
        }
    }

    fn will_be_empty(&self, folder: &Path) -> bool {
        std::fs::read_dir(folder)
            .is_ok_and(|entries| entries.flatten().all(|entry| matches!(self.locate(&entry.path()), Location::Gone)))
    }

    /// Judges the next operation, and notes its effect for those that follow.
    pub fn next(&mut self, op: &Op) -> Readiness {
        let here = self.locate(&op.path);
        let is_unchanged = |at: &Path| {
            let holds = |(path, digest): &(String, Digest)| {
                Digest::of_file(&under(at, path)).map_or_else(|error| is_absent(&error), |actual| actual == *digest)
            };
            !op.strict || op.old.files.iter().all(holds)
        };
        let after = match (&op.verb, &here) {
            (Verb::Tidy, _) if !self.will_be_empty(&op.path) => return Readiness::Ready,
            (Verb::Tidy, _) => Location::Gone,
            (Verb::Put, Location::Gone) => Location::Coming,
            (Verb::Put, _) if self.is_free(&op.path) => Location::Coming,
            (Verb::Replace, Location::At(at)) if !at.is_symlink() && is_unchanged(at) => return Readiness::Ready,
            (Verb::Remove, Location::Gone) => return Readiness::AlreadyDone,
            (Verb::Remove, Location::At(at)) if is_unchanged(at) => Location::Gone,
            (Verb::Rename(to), Location::Gone) if !self.is_free(to) => return Readiness::AlreadyDone,
            (Verb::Rename(to), Location::At(_) | Location::Coming) if self.is_free(to) => {
                self.moved.insert(to.clone(), here.clone());
                Location::Gone
            }
            _ => return Readiness::Blocked,
        };
        self.moved.insert(op.path.clone(), after);
        Readiness::Ready
    }
}

/// The problem with committing an operation that is blocked.
pub(super) fn blocked(op: &Op) -> Problem {
    stale(t!("{path} has changed in the meantime", "{path} 在此期间已被改动", path = op.path.display()))
}

/// Fails as a commit of these operations would, if the disk is not as they expect.
pub(crate) fn check(ops: &[Op]) -> Result<()> {
    let mut preflight = Preflight::default();
    match ops.iter().find(|op| preflight.next(op) == Readiness::Blocked) {
        Some(op) => Err(blocked(op)),
        None => Ok(()),
    }
}
