//! Frees history. On its own it drops only what a source can give again; the rest takes `gc`.

use std::io;
use std::path::{Path, PathBuf};

use super::bases::Bases;
use super::history::{self, KEPT};
use super::journal::{JOURNAL, Journal, Step};
use super::{credentials, disk, shelf};
use crate::base::stamp::under;
use crate::base::{Digest, HashMap, HashSet, Result};
use crate::state::{Delta, Install, StoredState};

/// How many runs can be undone.
const MAX_RUNS: usize = 100;
/// How many packs of merge bases pile up before they are rewritten as one.
const MAX_PACKS: usize = 200;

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
pub(crate) fn expendable(state_dir: &Path, keep: usize) -> Vec<PathBuf> {
    let kept = std::fs::read_dir(state_dir.join(KEPT)).into_iter().flatten().flatten();
    let old_runs = history::ids(state_dir).into_iter().skip(keep).rev();
    kept.map(|entry| entry.path()).chain(old_runs.map(|id| history::folder(state_dir, id))).collect()
}

/// Removes the empty folders of a tree, and says whether that was all of it.
fn remove_empty_folders(folder: &Path) -> bool {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            remove_empty_folders(&entry.path());
        }
    }
    std::fs::remove_dir(folder).is_ok() || !folder.exists()
}

/// Takes the oldest runs out of history. What they displaced and no source can give again goes to `kept`.
pub(super) fn trim(state_dir: &Path) -> Result<()> {
    for id in history::ids(state_dir).into_iter().skip(MAX_RUNS).rev() {
        let run = history::folder(state_dir, id);
        if let Some(journal) = Journal::read(&run)? {
            let installed = InstalledFiles::before(&journal.delta);
            for step in &journal.steps {
                remove_rebuildable(step, &run, &installed)?;
            }
        }
        if remove_empty_folders(&run.join("old")) {
            delete(state_dir, &run)?;
        } else {
            disk::remove(&run.join(JOURNAL))?;
            history::keep(state_dir, &run)?;
        }
    }
    if Bases::new(state_dir).packs().len() > MAX_PACKS {
        compact_bases(state_dir)?;
    }
    Ok(())
}

/// The files of the installs that a run changed or removed: each one's skill, install and path, by its digest.
struct InstalledFiles<'a>(HashMap<Digest, (&'a str, &'a Install, &'a str)>);

impl<'a> InstalledFiles<'a> {
    fn before(delta: &'a Delta) -> Self {
        let mut files = HashMap::default();
        for change in &delta.records {
            for install in change.before.iter().flat_map(|record| &record.install) {
                files.extend(install.files.iter().map(|file| (file.digest, (&*change.name, install, &*file.path))));
            }
        }
        Self(files)
    }

    /// Whether these are a skill's bytes, and its source is not seen to hold them now. A remote source never is, since
    /// a server may lose a commit or an archive at any time.
    fn may_be_last_copy(&self, digest: Digest) -> bool {
        let Some(&(name, install, path)) = self.0.get(&digest) else { return false };
        let Some(source) = &install.local else { return true };
        // The source is the skill itself, or a collection that has it in one of the usual places.
        let places = [
            String::new(),
            path.into(),
            format!("{name}.md"),
            format!("{name}/{path}"),
            format!("skills/{name}/{path}"),
        ];
        let holds_it = |file: PathBuf| file.is_file() && Digest::of_file(&file).is_ok_and(|actual| actual == digest);
        !places.iter().any(|place| holds_it(under(source, place)))
    }
}

/// Deletes those of the files that a step displaced which are still as their source gives them.
fn remove_rebuildable(step: &Step, run: &Path, installed: &InstalledFiles) -> io::Result<()> {
    let old = &step.op.old;
    let can_rebuild = old.rebuildable && old.source.as_deref().is_none_or(Path::exists);
    if !can_rebuild {
        return Ok(());
    }
    for (path, digest) in &old.files {
        let file = under(&step.kept(run), path);
        // A kept link still leads to the user's own files.
        let is_behind_link = file.ancestors().take_while(|part| *part != run).any(Path::is_symlink);
        if is_behind_link || installed.may_be_last_copy(*digest) {
            continue;
        }
        // A copy that lacks its credentials can't match its digest.
        if credentials::are_withheld(&step.op) || Digest::of_file(&file).is_ok_and(|actual| actual == *digest) {
            disk::remove(&file)?;
        }
    }
    Ok(())
}

/// Deletes [`expendable`] folders, and the merge bases that only they needed.
pub(super) fn collect(state_dir: &Path, folders: &[PathBuf]) -> Result<()> {
    for folder in folders {
        delete(state_dir, folder)?;
    }
    compact_bases(state_dir)
}

/// Deletes a run's folder. It is renamed first, so that a crash can't leave half a run to be undone.
fn delete(state_dir: &Path, folder: &Path) -> io::Result<()> {
    let trash = state_dir.join("trash");
    disk::remove(&trash)?;
    disk::rename(folder, &trash)?;
    disk::remove(&trash)
}

/// Keeps only the merge bases of files that are installed or on the shelf, or that an `undo` would install.
fn compact_bases(state_dir: &Path) -> Result<()> {
    let (state, _) = StoredState::load(&state_dir.join("state"))?;
    let mut records: Vec<_> = state.roots.into_values().flat_map(|root| root.records.into_values()).collect();
    for id in history::ids(state_dir) {
        if let Some(journal) = Journal::read(&history::folder(state_dir, id))? {
            records.extend(journal.delta.records.into_iter().filter_map(|change| change.before));
        }
    }
    let mut live = HashSet::default();
    for install in records.iter().flat_map(|record| &record.install).chain(&shelf::installs(state_dir)?) {
        live.extend(install.files.iter().map(|file| file.digest));
    }
    let scratch = state_dir.join("trash");
    disk::create_folder(&scratch)?;
    Bases::new(state_dir).compact(&live, &scratch)?;
    Ok(disk::remove(&scratch)?)
}
