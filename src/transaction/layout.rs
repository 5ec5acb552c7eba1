//! Numbers a run's operations, and gives each a place to stage on its own filesystem.

use std::io;
use std::path::{Path, PathBuf};

use super::disk;
use super::journal::Step;
use super::op::{Op, Verb};
use crate::base::HashMap;

/// A folder that operations write in.
pub(super) struct Parent {
    /// The part of it that has to be created, innermost first.
    pub missing: Vec<PathBuf>,
    /// The nearest folder that is there, which may be this one itself.
    existing: PathBuf,
    /// Equal for folders between which a rename is possible.
    pub mount: String,
}

impl Parent {
    pub fn read(folder: &Path) -> io::Result<Self> {
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.is_dir()).map(Path::to_owned).collect();
        let existing = folder.ancestors().nth(missing.len()).unwrap_or(folder).to_owned();
        Ok(Self { mount: disk::mount_of(&existing)?, missing, existing })
    }
}

pub(super) fn lay_out(run: &Path, ops: Vec<Op>) -> io::Result<Vec<Step>> {
    let run_mount = Parent::read(run)?.mount;
    let mut parents = HashMap::<PathBuf, Parent>::default();
    // The shallowest folder in use is never inside anything that the run removes.
    let mut shallowest = HashMap::<String, PathBuf>::default();
    for op in &ops {
        let folder = op.path.parent().unwrap_or(&op.path);
        if !parents.contains_key(folder) {
            let parent = Parent::read(folder)?;
            let best = shallowest.entry(parent.mount.clone()).or_insert_with(|| parent.existing.clone());
            if parent.existing.components().count() < best.components().count() {
                best.clone_from(&parent.existing);
            }
            parents.insert(folder.to_owned(), parent);
        }
    }
    let mount_folder_name = format!(".dsh-skills-{:08x}", getrandom::u32().map_err(io::Error::other)?);
    let step = |(number, op): (usize, Op)| {
        let Parent { missing, mount, .. } = &parents[op.path.parent().unwrap_or(&op.path)];
        let moves_content = !matches!(op.verb, Verb::Rename(_) | Verb::Tidy);
        let needs_mount_folder = moves_content && *mount != run_mount;
        let mount_folder = needs_mount_folder.then(|| shallowest[mount].join(&mount_folder_name));
        let created_folders = if op.verb == Verb::Put { missing.clone() } else { Vec::new() };
        Step { number, op, created_folders, mount_folder }
    };
    Ok(ops.into_iter().enumerate().map(step).collect())
}
