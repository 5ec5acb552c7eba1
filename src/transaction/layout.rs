//! Numbers a run's operations, and gives each a place to stage on its own filesystem.

use std::io;
use std::path::{Path, PathBuf};

use super::journal::Step;
use super::{Op, Verb, disk};
use crate::base::HashMap;

/// A folder that operations write in.
pub(super) struct Parent {
    /// The part of it that has to be created, innermost first.
    pub missing: Vec<PathBuf>,
    existing: PathBuf,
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
    let home = Parent::read(run)?.mount;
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
    let name = format!(".dsh-skills-{:08x}", getrandom::u32().map_err(io::Error::other)?);
    let step = |(number, op): (usize, Op)| {
        let Parent { missing, mount, .. } = &parents[op.path.parent().unwrap_or(&op.path)];
        let is_away = *mount != home && !matches!(op.verb, Verb::Rename(_) | Verb::Tidy);
        let made = if op.verb == Verb::Put { missing.clone() } else { Vec::new() };
        Step { number, made, annex: is_away.then(|| shallowest[mount].join(&name)), op }
    };
    Ok(ops.into_iter().enumerate().map(step).collect())
}
