//! The three-way decision for each file of a skill that is on disk already.

use std::collections::BTreeSet;
use std::path::Path;

use super::Side;
use crate::base::content::NewFile;
use crate::base::stamp::under;
use crate::base::{HashSet, paths};
use crate::host::MAIN;
use crate::observe::{Delivery, Site};
use crate::transaction::Op;

/// What becomes of the skill's `SKILL.md`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Main {
    #[default]
    Untouched,
    Written,
    Merged,
}

#[derive(Default)]
pub(super) struct Verdict {
    /// Removals first and `SKILL.md` last, so that dsh never loads a skill whose files are still coming.
    pub ops: Vec<Op>,
    /// How many files change.
    pub count: usize,
    pub main: Main,
    pub kept: Vec<String>,
    pub merged: Vec<String>,
    pub conflicts: Vec<String>,
    /// The wanted files that no operation writes as they are.
    pub unwritten: Vec<NewFile>,
}

pub(super) fn compare(root: &Path, site: &Site, delivery: &Delivery, side: Side) -> Verdict {
    let Delivery { rendered, base, disk, .. } = delivery;
    let mut verdict = Verdict::default();
    let (mut writes, mut emptied, mut removed) = (Vec::new(), BTreeSet::new(), HashSet::<&str>::default());
    let is_wanted = |path: &String| rendered.files.binary_search_by(|(other, _)| other.cmp(path)).is_ok();
    for (path, old) in base.iter().filter(|(path, _)| !is_wanted(path)) {
        match (disk[path].digest, &disk[path].obstacle) {
            (None, _) | (_, Some(_)) => {}
            (Some(digest), None) if digest == old.digest || side == Side::Source => {
                verdict
                    .ops
                    .push(Op::remove_file(site.file(root, path), digest).rebuildable(digest == old.digest, false));
                emptied.extend(paths::parents(path));
                removed.insert(path);
            }
            _ if side == Side::Mine => {}
            _ => verdict.conflicts.push(path.clone()),
        }
    }
    verdict.count = verdict.ops.len();
    for (path, new) in &rendered.files {
        let (old, here) = (base.get(path), &disk[path]);
        let is_pristine = here.digest.is_some() && here.digest == old.map(|old| old.digest);
        let file = match here.digest {
            Some(digest) if digest == new.digest => {
                Some(new).filter(|_| old.is_some_and(|old| old.executable != new.executable) && here.obstacle.is_none())
            }
            // Someone else's skill is adopted only if it lacks nothing.
            None if delivery.foreign && disk[MAIN].digest.is_some() && old.is_some() && side == Side::Neither => {
                verdict.conflicts.push(path.clone());
                None
            }
            None => Some(new),
            _ if is_pristine || side == Side::Source => Some(new),
            _ if delivery.merged.contains_key(path) => {
                verdict.merged.push(path.clone());
                delivery.merged.get(path)
            }
            _ if side == Side::Mine || (!delivery.foreign && old.is_some_and(|old| old.digest == new.digest)) => {
                verdict.kept.push(path.clone());
                None
            }
            _ if side == Side::Theirs => Some(new),
            _ => {
                verdict.conflicts.push(path.clone());
                None
            }
        };
        let is_as_given = file.is_some_and(|file| file.digest == new.digest);
        if !is_as_given && (delivery.foreign || old.is_none_or(|old| old.digest != new.digest)) {
            verdict.unwritten.push(new.clone());
        }
        let Some(file) = file else { continue };
        if let Some(obstacle) = here.obstacle.as_deref().filter(|obstacle| !removed.contains(obstacle)) {
            let target = if obstacle == path { site.file(root, path) } else { under(&site.path(root), obstacle) };
            // A folder of ours that the source has turned into a file may go, with whatever else is in it.
            if side != Side::Source && !emptied.contains(obstacle) {
                verdict.conflicts.push(path.clone());
                continue;
            }
            verdict.ops.push(Op::remove(target, Vec::new()));
            removed.insert(obstacle);
        }
        let replaced = here.digest.filter(|_| here.obstacle.is_none());
        writes.push((
            path == MAIN,
            Op::write(site.file(root, path), replaced, file.clone()).rebuildable(is_pristine, is_as_given),
        ));
        if path == MAIN {
            verdict.main = if is_as_given { Main::Written } else { Main::Merged };
        }
    }
    verdict.count += writes.len();
    let in_use: HashSet<_> = rendered.files.iter().flat_map(|(path, _)| paths::parents(path)).collect();
    let idle = emptied.into_iter().rev().filter(|folder| !in_use.contains(folder) && !removed.contains(folder));
    verdict.ops.extend(idle.map(|folder| Op::tidy(under(&site.path(root), folder))));
    writes.sort_by_key(|(is_main, _)| *is_main);
    verdict.ops.extend(writes.into_iter().map(|(_, op)| op));
    verdict
}
