//! Writes a run's new content where dsh can't see it, verifies it, and makes it durable.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::bases::Pack;
use super::journal::Step;
use super::{Item, Op, Verb, disk, sync};
use crate::base::content::NewFile;
use crate::base::stamp::under;
use crate::base::{HashMap, HashSet, paths};

/// Lists the run's annexes, so that they are cleared away also when no journal was written.
const ANNEXES: &str = "annexes";

/// Numbers the operations, and gives each a place to stage on its own filesystem.
pub(super) fn lay_out(run: &Path, ops: Vec<Op>) -> io::Result<Vec<Step>> {
    let home = disk::mount_of(run)?;
    let mut parents = HashMap::<PathBuf, (Vec<PathBuf>, String)>::default();
    // The shallowest folder in use is never inside anything that the run removes.
    let mut shallowest = HashMap::<String, PathBuf>::default();
    for op in &ops {
        let parent = op.path.parent().unwrap_or(&op.path);
        if !parents.contains_key(parent) {
            let missing: Vec<_> =
                parent.ancestors().take_while(|folder| !folder.is_dir()).map(Path::to_owned).collect();
            let existing = parent.ancestors().nth(missing.len()).unwrap_or(parent);
            let mount = disk::mount_of(existing)?;
            let best = shallowest.entry(mount.clone()).or_insert_with(|| existing.to_owned());
            if existing.components().count() < best.components().count() {
                *best = existing.to_owned();
            }
            parents.insert(parent.to_owned(), (missing, mount));
        }
    }
    let name = format!(".dsh-skills-{:08x}", getrandom::u32().map_err(io::Error::other)?);
    let step = |(number, op): (usize, Op)| {
        let (missing, mount) = &parents[op.path.parent().unwrap_or(&op.path)];
        let is_away = *mount != home && !matches!(op.verb, Verb::Rename(_) | Verb::Tidy);
        let made = if op.verb == Verb::Put { missing.clone() } else { Vec::new() };
        Step { number, made, annex: is_away.then(|| shallowest[mount].join(&name)), op }
    };
    Ok(ops.into_iter().enumerate().map(step).collect())
}

pub(super) fn annexes(run: &Path) -> Vec<PathBuf> {
    std::fs::read(run.join(ANNEXES)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// Stages every step's item. Text that a source gave also goes to the run's pack of merge bases,
/// as do the files in `bases`.
pub(super) fn stage(run: &Path, steps: &[Step], bases: &[NewFile]) -> io::Result<()> {
    let annexes: HashSet<_> = steps.iter().filter_map(|step| step.annex.clone()).collect();
    if !annexes.is_empty() {
        disk::write(&run.join(ANNEXES), &serde_json::to_vec(&annexes)?)?;
    }
    let folders: Vec<_> = [run.to_owned()].into_iter().chain(annexes).collect();
    for folder in &folders {
        disk::create_private(folder)?;
        ["new", "old"].iter().try_for_each(|name| disk::create_folder(&folder.join(name)))?;
    }
    let parents: HashSet<_> = steps.iter().filter_map(|step| step.staged_parent(run)).collect();
    parents.iter().try_for_each(|parent| disk::create_folder(parent))?;
    let pack = Pack::new(run);
    let write = || {
        let written = steps.par_iter().map(|step| stage_step(run, step, &pack)).collect::<io::Result<Vec<_>>>()?;
        bases
            .par_iter()
            .filter(|file| Pack::takes(file))
            .try_for_each(|file| write_file(file, &mut io::sink(), Some(&pack)))?;
        Ok::<_, io::Error>(written.into_iter().flatten().chain(pack.finish()?))
    };
    if sync::is_bulk(steps.iter().map(|step| step.op.new.files.len()).sum()) {
        return sync::while_writing(&folders, || write().map(drop));
    }
    let written: Vec<_> = write()?.chain(parents).chain(folders.iter().map(|folder| folder.join("new"))).collect();
    if sync::is_bulk(written.len()) { sync::filesystems(&folders) } else { sync::all(&written) }
}

/// Returns the paths that it wrote.
fn stage_step(run: &Path, step: &Step, pack: &Pack) -> io::Result<Vec<PathBuf>> {
    let (op, staged) = (&step.op, step.staged(run));
    let pack = (op.new.rebuildable && op.document.is_none()).then_some(pack);
    let create = |path: &Path, file: &NewFile| write_file(file, &mut disk::create_file(path, file.executable)?, pack);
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
            let mut seen = HashSet::default();
            for folder in [""]
                .into_iter()
                .chain(files.iter().flat_map(|(path, _)| paths::parents(path)))
                .filter(|folder| seen.insert(*folder))
            {
                written.push(under(&staged, folder));
                disk::create_folder(&under(&staged, folder))?;
            }
            files.par_iter().with_min_len(32).try_for_each(|(path, file)| create(&under(&staged, path), file))?;
            written.extend(files.iter().map(|(path, _)| under(&staged, path)));
        }
    }
    Ok(written)
}

fn write_file(file: &NewFile, out: &mut dyn Write, pack: Option<&Pack>) -> io::Result<()> {
    let Some(pack) = pack.filter(|_| Pack::takes(file)) else { return file.stream(|chunk| out.write_all(chunk)) };
    let mut bytes = Vec::with_capacity(file.size as usize);
    file.stream(|chunk| bytes.write_all(chunk))?;
    out.write_all(&bytes)?;
    pack.add(file.digest, &bytes)
}
