//! A run's steps on disk: how each is done, how to tell that it was, and how it is taken back.
//!
//! Invariant: whether a step is done shows on the disk itself, so the journal is written only once.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk;
use super::op::{Op, Verb};
use crate::base::frame;
use crate::base::problem::optional;
use crate::base::{Digest, Result, paths};
use crate::state::Delta;

pub(super) const VERSION: u32 = 1;
/// The folder of the run that is under way.
pub(super) const PENDING: &str = "pending";
pub(super) const JOURNAL: &str = "journal";

/// What a run is about to do. It is on disk before the first rename.
#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    /// The last one writes the state.
    pub steps: Vec<Step>,
    pub delta: Delta,
}

impl Journal {
    /// The journal in a run's folder; `None` if it was never written whole.
    pub fn read(run: &Path) -> Result<Option<Self>> {
        frame::read(VERSION, &run.join(JOURNAL))
    }
}

/// An operation with its place in a run.
#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    pub number: usize,
    pub op: Op,
    /// The folders that a `Put` has to create, innermost first.
    pub created_folders: Vec<PathBuf>,
    /// Stands in for the run's folder, when that is on another filesystem than the path.
    pub mount_folder: Option<PathBuf>,
}

/// Where new content for `path` waits, in the run's `folder`. That is known before there is a plan.
pub(super) fn staged_put(folder: &Path, path: &Path, is_parent_missing: bool) -> PathBuf {
    let name = |path: &Path| format!("{:.16}", Digest::of(path.as_os_str().as_encoded_bytes()));
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(file_name)) if is_parent_missing => {
            folder.join("new").join(format!("in-{}", name(parent))).join(file_name)
        }
        _ => folder.join("new").join(name(path)),
    }
}

impl Step {
    /// Where the new content waits. That is too deep for dsh to load it, also in a mount folder inside a root.
    pub fn staged(&self, run: &Path) -> PathBuf {
        let folder = self.mount_folder.as_deref().unwrap_or(run);
        match self.op.verb {
            Verb::Put => staged_put(folder, &self.op.path, !self.created_folders.is_empty()),
            _ => folder.join("new").join(self.number.to_string()),
        }
    }

    /// The staged folder that becomes the parent of the step's path, if that has to be created.
    ///
    /// It arrives whole, with all that goes into it: dsh lists a new root before it watches it, and
    /// never watches a skill that arrived in between.
    pub fn staged_parent(&self, run: &Path) -> Option<PathBuf> {
        if self.created_folders.is_empty() {
            return None;
        }
        self.staged(run).parent().map(Path::to_owned)
    }

    /// Where the displaced content goes during the commit.
    pub fn displaced(&self, run: &Path) -> PathBuf {
        self.kept(self.mount_folder.as_deref().unwrap_or(run))
    }

    /// Where history keeps the displaced content.
    pub fn kept(&self, run: &Path) -> PathBuf {
        let name = self.op.path.file_name().unwrap_or_default().to_string_lossy();
        run.join("old").join(format!("{}-{name:.60}", self.number))
    }

    pub fn is_done(&self, run: &Path) -> bool {
        match &self.op.verb {
            Verb::Put => !paths::occupied(&self.staged(run)),
            Verb::Replace => !paths::occupied(&self.staged(run)) || disk::is_same(&self.staged(run), &self.op.path),
            Verb::Remove => paths::occupied(&self.displaced(run)),
            Verb::Rename(to) => paths::occupied(to) && !paths::occupied(&self.op.path),
            Verb::Tidy => false,
        }
    }

    pub fn perform(&self, run: &Path) -> io::Result<()> {
        let path = &self.op.path;
        match &self.op.verb {
            Verb::Put => match self.staged_parent(run).zip(self.created_folders.first()) {
                // It arrived with the folder that an earlier step put in place.
                Some(_) if self.is_done(run) => Ok(()),
                Some((staged, parent)) if !paths::occupied(parent) => disk::put(&staged, parent),
                _ => disk::put(&self.staged(run), path),
            },
            Verb::Replace => disk::replace(&self.staged(run), path, &self.displaced(run)),
            Verb::Remove => disk::rename_new(path, &self.displaced(run)),
            Verb::Rename(to) => disk::rename_new(path, to),
            Verb::Tidy => {
                let _still_in_use = std::fs::remove_dir(path);
                Ok(())
            }
        }
    }

    /// Gives up a step that was cut off, so that history does not take its new file for the old one.
    pub fn skip(&self, run: &Path) -> io::Result<()> {
        let displaced = self.displaced(run);
        if disk::is_same(&displaced, &self.staged(run)) { disk::remove(&displaced) } else { Ok(()) }
    }

    /// Takes back a step that was begun, so that it counts as not done again.
    pub fn revert(&self, run: &Path) -> io::Result<()> {
        let path = &self.op.path;
        match &self.op.verb {
            _ if !self.is_done(run) => {}
            Verb::Put => {
                optional(disk::put(path, &self.staged(run)))?;
            }
            Verb::Replace => {
                disk::duplicate(path, &self.staged(run))?;
                disk::rename(&self.displaced(run), path)?;
            }
            Verb::Remove => disk::put(&self.displaced(run), path)?,
            Verb::Rename(to) => disk::rename_new(to, path)?,
            Verb::Tidy => {}
        }
        for folder in &self.created_folders {
            let _still_in_use = std::fs::remove_dir(folder);
        }
        Ok(())
    }
}
