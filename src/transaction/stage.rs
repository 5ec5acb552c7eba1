//! Writes a run's new content where dsh can't see it, verifies it, and makes it durable.
//!
//! A skill that is not on disk yet is staged while its source is first read, before there is a plan.
//! Invariant: of that, only the files that a step then asks for, by path and digest, stay staged.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::bases::Pack;
use super::journal::{self, JOURNAL, Step};
use super::layout::Parent;
use super::sync::{self, Flusher};
use super::{Item, Verb, disk, fault};
use crate::base::content::{EarlyStaging, FileSink, NewFile};
use crate::base::stamp::under;
use crate::base::{Digest, HashMap, HashSet, paths};

/// Lists the run's annexes, so that they are cleared away also when no journal was written.
const ANNEXES: &str = "annexes";

pub(super) fn annexes(run: &Path) -> Vec<PathBuf> {
    std::fs::read(run.join(ANNEXES)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// The journal goes first, so that a half-deleted run is never taken for one to finish.
pub(super) fn discard(run: &Path) -> io::Result<()> {
    disk::remove(&run.join(JOURNAL))?;
    annexes(run).iter().try_for_each(|annex| disk::remove(annex))?;
    disk::remove(run)
}

/// The staged content of one run. It is deleted if it is dropped before [`Staging::finish`].
pub(crate) struct Staging {
    run: PathBuf,
    pack: Pack,
    flusher: Flusher,
    ahead: Mutex<Ahead>,
}

/// What was staged ahead of the plan.
#[derive(Default)]
struct Ahead {
    is_begun: bool,
    /// For each root, whether it is missing; `None` if nothing can be renamed there from here.
    roots: HashMap<PathBuf, Option<bool>>,
    /// The files in each staged folder: path, digest, and whether executable.
    folders: HashMap<PathBuf, Vec<(String, Digest, bool)>>,
    failure: Option<io::Error>,
}

impl Staging {
    pub(super) fn new(run: PathBuf) -> Self {
        Self { pack: Pack::new(&run), flusher: Flusher::default(), ahead: Mutex::default(), run }
    }

    fn ahead(&self) -> MutexGuard<'_, Ahead> {
        self.ahead.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stages every step's item. Text that a source gave also goes to the run's pack of merge bases,
    /// as do the files in `bases`.
    pub(super) fn finish(self, steps: &[Step], bases: &[NewFile]) -> io::Result<()> {
        let Ahead { folders: mut early, failure, .. } = std::mem::take(&mut *self.ahead());
        failure.map_or(Ok(()), Err)?;
        let run = &self.run;
        open(run)?;
        let annexes: HashSet<_> = steps.iter().filter_map(|step| step.annex.clone()).collect();
        if !annexes.is_empty() {
            disk::write(&run.join(ANNEXES), &serde_json::to_vec(&annexes)?)?;
        }
        annexes.iter().try_for_each(|annex| open(annex))?;
        let folders: Vec<_> = [run.to_owned()].into_iter().chain(annexes).collect();
        let mut claim =
            |step: &Step| matches!(step.op.item, Some(Item::Folder(_))).then(|| early.remove(&step.staged(run)))?;
        let claimed: Vec<_> = steps.iter().map(|step| (step, claim(step).unwrap_or_default())).collect();
        early.keys().try_for_each(|unwanted| disk::remove(unwanted))?;
        let parents: HashSet<_> = steps.iter().filter_map(|step| step.staged_parent(run)).collect();
        parents.iter().try_for_each(|parent| disk::create_folder(parent))?;
        let count = steps.iter().map(|step| step.op.new.files.len()).sum();
        let is_bulk = sync::is_bulk(count);
        self.flusher.expect(count, &folders);
        let stage = |(step, early): (&Step, _)| Ok(Some(self.step(step, early)?).filter(|_| !is_bulk));
        let written = claimed.into_par_iter().with_max_len(8).map(stage).collect::<io::Result<Vec<_>>>()?;
        bases.par_iter().try_for_each(|file| self.pack.add_file(file))?;
        let own = self.pack.finish()?.into_iter().chain(parents).chain(folders.iter().map(|folder| folder.join("new")));
        let written: Vec<_> = written.into_iter().flatten().flatten().chain(own).collect();
        self.flusher.finish()?;
        fault::point(run)?;
        if is_bulk || sync::is_bulk(written.len()) { sync::filesystems(&folders) } else { sync::all(&written) }
    }

    /// Returns the paths that are staged for it, the `early` files among them.
    fn step(&self, step: &Step, early: Vec<(String, Digest, bool)>) -> io::Result<Vec<PathBuf>> {
        let (op, staged) = (&step.op, step.staged(&self.run));
        let is_base = op.new.rebuildable && op.document.is_none();
        let create = |path: &Path, file: &NewFile| {
            let mut out = disk::create_file(path, file.executable)?;
            if !is_base || !Pack::takes(file) {
                return file.stream(|chunk| out.write_all(chunk));
            }
            self.write_base(out, file.digest, &file.verified()?)
        };
        let mut written = Vec::new();
        match &op.item {
            None => {}
            Some(Item::Link(target)) => disk::link(target, &staged)?,
            Some(Item::Copy(from)) => disk::copy(from, &staged, &mut written)?,
            Some(Item::File(file)) => {
                create(&staged, file)?;
                if op.verb == Verb::Replace {
                    disk::inherit_permissions(&op.path, &staged, op.document.is_none().then_some(file.executable))?;
                }
                written.push(staged);
            }
            Some(Item::Folder(files)) => {
                let mut due: HashMap<_, _> = files.iter().map(|(path, file)| (path.as_str(), file)).collect();
                for (path, digest, executable) in &early {
                    if due
                        .get(path.as_str())
                        .is_some_and(|file| (file.digest, file.executable) == (*digest, *executable))
                    {
                        due.remove(path.as_str());
                    } else {
                        disk::remove(&under(&staged, path))?;
                        paths::parents(path).rev().for_each(|folder| drop(std::fs::remove_dir(under(&staged, folder))));
                    }
                }
                create_folders(&staged, due.keys().copied())?;
                let due: Vec<_> = files.iter().filter(|(path, _)| due.contains_key(path.as_str())).collect();
                due.par_iter().with_min_len(32).try_for_each(|(path, file)| create(&under(&staged, path), file))?;
                let paths = || files.iter().map(|(path, _)| path.as_str());
                written.extend(folders_of(paths()).chain(paths()).map(|path| under(&staged, path)));
            }
        }
        Ok(written)
    }

    fn write_base(&self, mut out: fs_err::File, digest: Digest, bytes: &[u8]) -> io::Result<()> {
        out.write_all(bytes)?;
        self.pack.add(digest, bytes)
    }

    /// Where to stage what may be put at `path`, if that is free and can be reached by a rename.
    fn claim(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let Some(root) = path.parent().filter(|_| !paths::occupied(path)) else { return Ok(None) };
        let mut ahead = self.ahead();
        if !ahead.roots.contains_key(root) {
            let (parent, home) = (Parent::read(root)?, Parent::read(&self.run)?);
            ahead.roots.insert(root.to_owned(), (parent.mount == home.mount).then_some(!parent.missing.is_empty()));
        }
        let Some(is_missing) = ahead.roots[root].filter(|_| ahead.failure.is_none()) else { return Ok(None) };
        if !std::mem::replace(&mut ahead.is_begun, true) {
            open(&self.run)?;
        }
        let staged = journal::staged_put(&self.run, path, is_missing);
        let is_free = !ahead.folders.contains_key(&staged);
        ahead.folders.entry(staged.clone()).or_default();
        Ok(is_free.then_some(staged))
    }

    /// A failure is no fault of the source being read, so it is kept for [`Staging::finish`] to return.
    fn note<T>(&self, result: io::Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.ahead().failure.get_or_insert(error)).ok()
    }
}

impl EarlyStaging for Staging {
    fn begin_folder(&self, folder: &Path, files: &[&str]) -> Option<FileSink<'_>> {
        let staged = self.note(self.claim(folder))??;
        self.note(create_folders(&staged, files.iter().copied()))?;
        self.flusher.expect(files.len(), std::slice::from_ref(&self.run));
        Some(Box::new(move |path, digest, executable, bytes| {
            let out = disk::create_file(&under(&staged, path), executable);
            self.note(out.and_then(|out| self.write_base(out, digest, bytes)));
            self.ahead()
                .folders
                .get_mut(&staged)
                .into_iter()
                .for_each(|files| files.push((path.into(), digest, executable)));
        }))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.ahead().is_begun {
            // What is left after an error here, the next run clears away.
            let _ = (self.flusher.finish(), self.pack.finish(), discard(&self.run));
        }
    }
}

/// Readies a run's folder, or an annex.
fn open(folder: &Path) -> io::Result<()> {
    disk::create_private(folder)?;
    ["new", "old"].iter().try_for_each(|name| disk::create_folder(&folder.join(name)))
}

/// The folders that hold these files, outermost first, starting with the empty path.
fn folders_of<'a>(files: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let mut seen = HashSet::default();
    [""].into_iter().chain(files.flat_map(paths::parents)).filter(move |folder| seen.insert(*folder))
}

fn create_folders<'a>(base: &Path, files: impl Iterator<Item = &'a str>) -> io::Result<()> {
    folders_of(files).try_for_each(|folder| disk::create_folder(&under(base, folder)))
}
