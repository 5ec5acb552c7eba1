//! Writes a run's new content where dsh can't see it, verifies it, and makes it durable.
//!
//! Most content is staged by [`Staging::finish`], once the steps are known. A skill that is not on
//! disk yet is staged earlier, as a guess: its files have to be read anyway to be hashed, so they are
//! written out at that moment and need not be read again. `finish` keeps the part of the guess that
//! was right, and deletes the rest.
//!
//! Invariant: a file that was staged early stays only if a step asks for its path, digest and mode.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::bases::Pack;
use super::journal::{self, Step};
use super::layout::Parent;
use super::op::{Item, Op, Verb};
use super::sync::{self, Flusher};
use super::{disk, fault, run_folder};
use crate::base::content::{EarlyStaging, FileSink, NewFile};
use crate::base::privacy::Barred;
use crate::base::stamp::under;
use crate::base::{Digest, HashMap, HashSet, paths};

/// The staged content of one run. It is deleted if it is dropped before [`Staging::finish`].
pub(crate) struct Staging {
    run: PathBuf,
    pack: Pack,
    flusher: Flusher,
    early: Mutex<EarlyContent>,
}

/// What was staged before there was a plan.
#[derive(Default)]
struct EarlyContent {
    /// Whether the run's folder was made for it, and has to go if no commit follows.
    has_run_folder: bool,
    roots: HashMap<PathBuf, RootStatus>,
    /// The files in each staged folder.
    folders: HashMap<PathBuf, Vec<EarlyFile>>,
    /// The first write that failed.
    failure: Option<io::Error>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RootStatus {
    Present,
    Missing,
    /// Nothing can be renamed there from the run's folder.
    OnOtherFilesystem,
}

struct EarlyFile {
    /// Its path within the skill.
    path: String,
    digest: Digest,
    executable: bool,
    barred: Barred,
}

impl Staging {
    pub(super) fn new(run: PathBuf) -> Self {
        Self { pack: Pack::new(&run), flusher: Flusher::default(), early: Mutex::default(), run }
    }

    fn early(&self) -> MutexGuard<'_, EarlyContent> {
        self.early.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stages every step's item. Text that a source gave also goes to the run's pack of merge bases,
    /// as do the files in `bases`.
    pub(super) fn finish(self, steps: &[Step], bases: &[NewFile]) -> io::Result<()> {
        // From here on, the commit cleans up after a failure, and dropping `self` does not.
        let early = std::mem::take(&mut *self.early());
        if let Some(failure) = early.failure {
            return Err(failure);
        }
        let run = &self.run;
        run_folder::create(run)?;
        let mount_folders: HashSet<_> = steps.iter().filter_map(|step| step.mount_folder.clone()).collect();
        run_folder::create_mount_folders(run, &mount_folders)?;
        let mut folders = vec![run.clone()];
        folders.extend(mount_folders);

        let early_files = self.assign_early_files(steps, early.folders)?;
        let staged_parents: HashSet<_> = steps.iter().filter_map(|step| step.staged_parent(run)).collect();
        for parent in &staged_parents {
            disk::create_folder(parent)?;
        }

        let file_count = steps.iter().map(|step| step.op.new.files.len()).sum();
        let is_bulk = sync::is_bulk(file_count);
        self.flusher.announce(file_count, &folders);
        let stage = |(step, early): (&Step, Vec<EarlyFile>)| {
            let written = self.stage_step(step, &early)?;
            // A bulk is synced by filesystem, so its paths need not be held in memory.
            Ok(if is_bulk { Vec::new() } else { written })
        };
        let written = steps.par_iter().zip(early_files).with_max_len(8).map(stage).collect::<io::Result<Vec<_>>>()?;
        bases.par_iter().try_for_each(|file| self.pack.add_file(file))?;

        let mut to_sync: Vec<_> = written.into_iter().flatten().collect();
        to_sync.extend(self.pack.finish()?);
        to_sync.extend(staged_parents);
        to_sync.extend(folders.iter().map(|folder| folder.join("new")));
        self.flusher.finish()?;
        fault::point(run)?;
        if is_bulk || sync::is_bulk(to_sync.len()) { sync::filesystems(&folders) } else { sync::all(&to_sync) }
    }

    /// The files that are staged already, for each step. A staged folder that no step wants is deleted.
    fn assign_early_files(
        &self,
        steps: &[Step],
        mut folders: HashMap<PathBuf, Vec<EarlyFile>>,
    ) -> io::Result<Vec<Vec<EarlyFile>>> {
        let files_for = |step: &Step| match step.op.item {
            Some(Item::Folder(_)) => folders.remove(&step.staged(&self.run)).unwrap_or_default(),
            _ => Vec::new(),
        };
        let assigned = steps.iter().map(files_for).collect();
        for unwanted in folders.keys() {
            disk::remove(unwanted)?;
        }
        Ok(assigned)
    }

    /// Stages one step's item. Returns the paths to sync, with those of the `early` files among them.
    fn stage_step(&self, step: &Step, early: &[EarlyFile]) -> io::Result<Vec<PathBuf>> {
        let op = &step.op;
        let staged = step.staged(&self.run);
        let mut written = Vec::new();
        match &op.item {
            None => {}
            Some(Item::Link(target)) => disk::link(target, &staged)?,
            Some(Item::Copy(from)) => disk::copy(from, &staged, &mut written)?,
            Some(Item::ChangedCopy(from, changes)) => {
                disk::copy(from, &staged, &mut written)?;
                for change in changes {
                    self.change_copy(change, from, &staged, &mut written)?;
                }
                written.retain(|path| path.exists());
            }
            Some(Item::File(file)) => {
                self.stage_file(op, &staged, file)?;
                if op.verb == Verb::Replace {
                    // A document keeps the mode that its user gave it.
                    let executable = if op.document.is_some() { None } else { Some(file.executable) };
                    disk::inherit_permissions(&op.path, &staged, executable)?;
                }
                // The folders that it goes into may be open, or not there yet.
                file.privacy.within_skill().apply(&staged)?;
                written.push(staged);
            }
            Some(Item::Folder(files)) => {
                self.stage_folder(op, &staged, files, early)?;
                files.iter().try_for_each(|(path, file)| file.privacy.close_folders(&under(&staged, path)))?;
                let paths = || files.iter().map(|(path, _)| path.as_str());
                written.extend(folders_of(paths()).chain(paths()).map(|path| under(&staged, path)));
            }
        }
        Ok(written)
    }

    /// Does to `copy` what `op` would do to `original`.
    fn change_copy(&self, op: &Op, original: &Path, copy: &Path, written: &mut Vec<PathBuf>) -> io::Result<()> {
        let inner = op.path.strip_prefix(original).map_err(io::Error::other)?;
        let path = under(copy, &paths::slashed(inner));
        if op.verb == Verb::Tidy {
            let _still_in_use = std::fs::remove_dir(&path);
            return Ok(());
        }
        disk::remove(&path)?;
        if let (Some(Item::File(file)), Some(folder)) = (&op.item, path.parent()) {
            disk::create_folder(folder)?;
            self.stage_file(op, &path, file)?;
            if op.verb == Verb::Replace {
                disk::inherit_permissions(&op.path, &path, Some(file.executable))?;
            }
            written.extend([folder.to_owned(), path]);
        }
        Ok(())
    }

    /// Makes the folder `staged` hold exactly `files`, given that it holds the `early` ones now.
    fn stage_folder(&self, op: &Op, staged: &Path, files: &[(String, NewFile)], early: &[EarlyFile]) -> io::Result<()> {
        let mut unwritten: HashMap<_, _> = files.iter().map(|(path, file)| (path.as_str(), file)).collect();
        for EarlyFile { path, digest, executable, barred } in early {
            let wanted = unwritten.get(path.as_str());
            if wanted.is_some_and(|file| {
                file.digest == *digest && file.executable == *executable && file.privacy.file == *barred
            }) {
                unwritten.remove(path.as_str());
                continue;
            }
            disk::remove(&under(staged, path))?;
            for folder in paths::parents(path).rev() {
                // This fails, as it should, for a folder that holds other files.
                let _ = std::fs::remove_dir(under(staged, folder));
            }
        }
        create_folders(staged, unwritten.keys().copied())?;
        let to_write: Vec<_> = files.iter().filter(|(path, _)| unwritten.contains_key(path.as_str())).collect();
        to_write
            .par_iter()
            .with_min_len(32)
            .try_for_each(|(path, file)| self.stage_file(op, &under(staged, path), file))
    }

    fn stage_file(&self, op: &Op, path: &Path, file: &NewFile) -> io::Result<()> {
        let mut out = disk::create_file(path, file.executable, file.privacy.file)?;
        let is_from_source = op.new.rebuildable && op.document.is_none();
        if is_from_source && Pack::takes(file) {
            self.write_with_base(out, file.digest, &file.verified()?)
        } else {
            file.stream(|chunk| out.write_all(chunk))
        }
    }

    /// Writes a file, and keeps its text as a base for later merges.
    fn write_with_base(&self, mut out: fs_err::File, digest: Digest, bytes: &[u8]) -> io::Result<()> {
        out.write_all(bytes)?;
        self.pack.add(digest, bytes)
    }

    /// Reserves the place where a step that puts a folder at `path` will look for its content.
    ///
    /// Returns `None` if `path` is taken, can't be reached by a rename, or was reserved before.
    fn reserve(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let Some(root) = path.parent() else { return Ok(None) };
        if paths::occupied(path) {
            return Ok(None);
        }
        let mut early = self.early();
        if !early.roots.contains_key(root) {
            early.roots.insert(root.to_owned(), self.root_status(root)?);
        }
        let status = early.roots[root];
        if status == RootStatus::OnOtherFilesystem || early.failure.is_some() {
            return Ok(None);
        }
        if !early.has_run_folder {
            early.has_run_folder = true;
            run_folder::create(&self.run)?;
        }
        let staged = journal::staged_put(&self.run, path, status == RootStatus::Missing);
        if early.folders.contains_key(&staged) {
            return Ok(None);
        }
        early.folders.insert(staged.clone(), Vec::new());
        Ok(Some(staged))
    }

    fn root_status(&self, root: &Path) -> io::Result<RootStatus> {
        let root = Parent::read(root)?;
        Ok(if root.mount != Parent::read(&self.run)?.mount {
            RootStatus::OnOtherFilesystem
        } else if root.missing.is_empty() {
            RootStatus::Present
        } else {
            RootStatus::Missing
        })
    }

    /// Keeps a failure for [`Staging::finish`] to return, since it is no fault of the source being read.
    fn defer_failure<T>(&self, result: io::Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.early().failure.get_or_insert(error);
                None
            }
        }
    }
}

impl EarlyStaging for Staging {
    fn begin_folder(&self, folder: &Path, files: &[&str]) -> Option<FileSink<'_>> {
        let staged = self.defer_failure(self.reserve(folder)).flatten()?;
        self.defer_failure(create_folders(&staged, files.iter().copied()))?;
        self.flusher.announce(files.len(), std::slice::from_ref(&self.run));
        Some(Box::new(move |path, digest, executable, barred, bytes| {
            let out = disk::create_file(&under(&staged, path), executable, barred);
            self.defer_failure(out.and_then(|out| self.write_with_base(out, digest, bytes)));
            if let Some(files) = self.early().folders.get_mut(&staged) {
                files.push(EarlyFile { path: path.into(), digest, executable, barred });
            }
        }))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.early().has_run_folder {
            // The next run clears away whatever an error here leaves behind.
            let _ = self.flusher.finish();
            let _ = self.pack.finish();
            let _ = run_folder::discard(&self.run);
        }
    }
}

/// The folders that hold these files, outermost first, starting with the empty path.
fn folders_of<'a>(files: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let mut seen = HashSet::default();
    [""].into_iter().chain(files.flat_map(paths::parents)).filter(move |folder| seen.insert(*folder))
}

fn create_folders<'a>(base: &Path, files: impl Iterator<Item = &'a str>) -> io::Result<()> {
    folders_of(files).try_for_each(|folder| disk::create_folder(&under(base, folder)))
}
