//! Frees history. On its own it drops only what a source can give again; the rest takes `gc`.

use std::io;
use std::path::{Path, PathBuf};

use super::bases::Bases;
use super::history::{self, KEPT};
use super::journal::{JOURNAL, Journal};
use super::{Writer, credentials, disk};
use crate::base::stamp::under;
use crate::base::{Digest, HashSet, Result};
use crate::state::StoredState;

/// How many runs can be undone.
const RUNS: usize = 100;
/// How many packs of merge bases pile up before they are rewritten as one.
const PACKS: usize = 200;

/// The bytes of every file below `path`.
pub(crate) fn size(path: &Path) -> u64 {
    match std::fs::symlink_metadata(path) {
        Ok(meta) if meta.is_dir() => {
            std::fs::read_dir(path).into_iter().flatten().flatten().map(|entry| size(&entry.path())).sum()
        }
        other => other.map_or(0, |meta| meta.len()),
    }
}

/// The folders that `gc` deletes if it keeps this many runs, oldest first.
pub(crate) fn expendable(state: &Path, keep: usize) -> Vec<PathBuf> {
    let kept = std::fs::read_dir(state.join(KEPT)).into_iter().flatten().flatten().map(|entry| entry.path());
    kept.chain(history::ids(state).into_iter().skip(keep).rev().map(|id| history::folder(state, id))).collect()
}

/// Removes the empty folders of a tree, and says whether that was all of it.
fn remove_if_hollow(folder: &Path) -> bool {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .for_each(|entry| _ = remove_if_hollow(&entry.path()));
    std::fs::remove_dir(folder).is_ok() || !folder.exists()
}

impl Writer {
    pub(super) fn trim(&self) -> Result<()> {
        for id in history::ids(&self.folder).into_iter().skip(RUNS).rev() {
            let run = history::folder(&self.folder, id);
            let steps = Journal::read(&run)?.map(|journal| journal.steps).unwrap_or_default();
            for step in steps
                .iter()
                .filter(|step| step.op.old.rebuildable && step.op.old.source.as_deref().is_none_or(Path::exists))
            {
                for (path, digest) in &step.op.old.files {
                    let file = under(&step.kept(&run), path);
                    // A kept link still leads to the user's own files.
                    let is_plain = !file.ancestors().take_while(|part| *part != run).any(Path::is_symlink);
                    let is_as_planned = || Digest::of_file(&file).is_ok_and(|actual| actual == *digest);
                    if is_plain && (credentials::are_withheld(&step.op) || is_as_planned()) {
                        disk::remove(&file)?;
                    }
                }
            }
            if remove_if_hollow(&run.join("old")) {
                self.delete(&run)?;
            } else {
                disk::remove(&run.join(JOURNAL))?;
                history::keep(&self.folder, &run)?;
            }
        }
        if Bases::new(&self.folder).packs().len() > PACKS { self.compact() } else { Ok(()) }
    }

    /// Deletes [`expendable`] folders, and the merge bases that only they needed.
    pub fn collect(&self, folders: &[PathBuf]) -> Result<()> {
        folders.iter().try_for_each(|folder| self.delete(folder))?;
        self.compact()
    }

    /// One rename first, so that a crash can't leave half a run to be undone.
    fn delete(&self, folder: &Path) -> io::Result<()> {
        let trash = self.folder.join("trash");
        disk::remove(&trash)?;
        disk::rename(folder, &trash)?;
        disk::remove(&trash)
    }

    fn compact(&self) -> Result<()> {
        let (applied, _) = StoredState::load(&self.folder.join("state"))?;
        let mut records: Vec<_> = applied.roots.into_values().flat_map(|root| root.records.into_values()).collect();
        for id in history::ids(&self.folder) {
            let changes = Journal::read(&history::folder(&self.folder, id))?
                .into_iter()
                .flat_map(|journal| journal.delta.records);
            records.extend(changes.filter_map(|change| change.before));
        }
        let live: HashSet<_> = records
            .iter()
            .flat_map(|record| &record.install)
            .flat_map(|install| &*install.files)
            .map(|file| file.digest)
            .collect();
        let scratch = self.folder.join("trash");
        disk::create_folder(&scratch)?;
        Bases::new(&self.folder).compact(&live, &scratch)?;
        Ok(disk::remove(&scratch)?)
    }
}
