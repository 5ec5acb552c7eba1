//! The three-way decision for each file of a skill that is on disk already.

use std::collections::BTreeSet;
use std::path::Path;

use crate::api::Side;
use crate::base::content::NewFile;
use crate::base::stamp::under;
use crate::base::{HashSet, paths};
use crate::host::MAIN;
use crate::reconcile::desired::files::find_file;
use crate::reconcile::observe::{Site, ThreeWayFiles};
use crate::transaction::Op;

/// What becomes of the skill's `SKILL.md`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum MainFile {
    #[default]
    Untouched,
    Written,
    Merged,
}

#[derive(Default)]
pub(super) struct FileChanges {
    /// Removals come first and `SKILL.md` last, so that dsh never loads a skill whose files are still coming.
    pub ops: Vec<Op>,
    /// How many files change.
    pub count: usize,
    pub main: MainFile,
    /// The edited files that stay as they are.
    pub kept: Vec<String>,
    /// The edited files that also get the source's changes.
    pub merged: Vec<String>,
    pub conflicts: Vec<String>,
    /// The wanted files that no operation writes as they are. Later merges need them as their base.
    pub unwritten: Vec<NewFile>,
    /// The paths that are removed with all below them, because they are in the way of a wanted file.
    cleared: Vec<String>,
    /// The files that we did not install, and that a wanted file replaces.
    overwritten: Vec<String>,
}

impl FileChanges {
    /// Those of the user's own and edited files that have to make room for the source's.
    pub fn displaced_among(&self, own_files: &[String], edited: &[String]) -> Vec<String> {
        let is_cleared = |path: &&String| self.cleared.iter().any(|cleared| Path::new(path).starts_with(cleared));
        let displaced: BTreeSet<_> =
            own_files.iter().chain(edited).filter(is_cleared).chain(&self.overwritten).collect();
        displaced.into_iter().cloned().collect()
    }
}

/// What to do with one file that the source has.
enum Decision<'a> {
    AlreadyRight,
    TakeSource,
    Merge(&'a NewFile),
    KeepEdit,
    Conflict,
}

fn decide<'a>(files: &'a ThreeWayFiles, path: &str, new: &NewFile, side: Side) -> Decision<'a> {
    let (old, here) = (files.base.get(path), &files.disk[path]);
    match files.merged.get(path) {
        Some(merged) if merged.digest == new.digest && !here.is(new.digest) => return Decision::TakeSource,
        Some(merged) if merged.digest != new.digest && here.is(merged.digest) => return Decision::KeepEdit,
        Some(merged) if merged.digest != new.digest => return Decision::Merge(merged),
        _ => {}
    }
    if here.digest.is_none() {
        // Someone else's skill is adopted only if it lacks nothing.
        let is_incomplete_stranger = files.is_foreign && old.is_some() && files.disk[MAIN].digest.is_some();
        return if is_incomplete_stranger && side == Side::Neither { Decision::Conflict } else { Decision::TakeSource };
    }
    if here.is(new.digest) {
        let changes_mode =
            old.is_some_and(|old| old.executable != new.executable) || files.with_right_mode.contains_key(path);
        return if changes_mode && here.obstacle.is_none() { Decision::TakeSource } else { Decision::AlreadyRight };
    }
    let is_edited = old.is_none_or(|old| !here.is(old.digest));
    if !is_edited || side == Side::Source {
        return Decision::TakeSource;
    }
    let is_source_unchanged = !files.is_foreign && old.is_some_and(|old| old.digest == new.digest);
    match side {
        _ if is_source_unchanged => Decision::KeepEdit,
        Side::Mine => Decision::KeepEdit,
        Side::Theirs => Decision::TakeSource,
        Side::Neither | Side::Source => Decision::Conflict,
    }
}

pub(super) fn compare(root: &Path, site: &Site, files: &ThreeWayFiles, side: Side) -> FileChanges {
    let mut comparison = Comparison {
        root,
        site,
        files,
        side,
        changes: FileChanges::default(),
        writes: Vec::new(),
        removed: HashSet::default(),
        emptied: BTreeSet::new(),
    };
    comparison.remove_dropped_files();
    for (path, new) in &files.wanted.files {
        comparison.follow_source(path, new);
    }
    comparison.finish()
}

struct Comparison<'a> {
    root: &'a Path,
    site: &'a Site,
    files: &'a ThreeWayFiles,
    side: Side,
    changes: FileChanges,
    /// Each write, with whether it is that of `SKILL.md`.
    writes: Vec<(bool, Op)>,
    /// The files and obstacles that are removed.
    removed: HashSet<&'a str>,
    /// The folders that lose a file, and may end up empty.
    emptied: BTreeSet<&'a str>,
}

impl<'a> Comparison<'a> {
    /// Removes the files that the source no longer has, unless they were edited.
    fn remove_dropped_files(&mut self) {
        let files = self.files;
        for (path, old) in files.base.iter().filter(|(path, _)| find_file(&files.wanted.files, path).is_none()) {
            let here = &files.disk[path];
            let (Some(digest), None) = (here.digest, &here.obstacle) else { continue };
            let is_edited = !here.is(old.digest);
            if !is_edited || self.side == Side::Source || files.discarded.contains(path) {
                self.changes.ops.push(
                    Op::remove_file(self.site.file(self.root, path), digest)
                        .rebuildable(!is_edited && !files.is_foreign, false),
                );
                self.changes.count += 1;
                self.emptied.extend(paths::parents(path));
                self.removed.insert(path);
            } else if let Some(merged) = files.merged.get(path) {
                self.write(path, merged, MainFile::Merged);
            } else if self.side != Side::Mine {
                self.changes.conflicts.push(path.clone());
            }
        }
    }

    fn follow_source(&mut self, path: &'a str, new: &NewFile) {
        let decision = decide(self.files, path, new, self.side);
        let is_new_base = self.files.is_foreign || self.files.base.get(path).is_none_or(|old| old.digest != new.digest);
        if is_new_base && !matches!(decision, Decision::TakeSource) {
            self.changes.unwritten.push(new.clone());
        }
        match decision {
            Decision::AlreadyRight => {}
            Decision::TakeSource => self.write(path, new, MainFile::Written),
            Decision::Merge(merged) => {
                self.changes.merged.push(path.into());
                self.write(path, merged, MainFile::Merged);
            }
            Decision::KeepEdit => {
                self.changes.kept.push(path.into());
                if let Some(edited) = self.files.with_right_mode.get(path) {
                    self.write(path, edited, MainFile::Untouched);
                }
            }
            Decision::Conflict => self.changes.conflicts.push(path.into()),
        }
    }

    fn write(&mut self, path: &'a str, file: &NewFile, how: MainFile) {
        let here = &self.files.disk[path];
        if let Some(obstacle) = &here.obstacle
            && !self.clear(obstacle, path)
        {
            self.changes.conflicts.push(path.into());
            return;
        }
        let replaced = if here.obstacle.is_none() { here.digest } else { None };
        if replaced.is_some() && !self.files.base.contains_key(path) {
            self.changes.overwritten.push(path.into());
        }
        // History can check only our own installs against their source, so it keeps what an adoption displaces.
        let replaces_pristine =
            !self.files.is_foreign && self.files.base.get(path).is_some_and(|old| Some(old.digest) == here.digest);
        let op = Op::write(self.site.file(self.root, path), replaced, file.clone());
        self.writes.push((path == MAIN, op.rebuildable(replaces_pristine, how == MainFile::Written)));
        self.changes.count += 1;
        if path == MAIN {
            self.changes.main = how;
        }
    }

    /// Removes what is in the way of the file `path`, if that is allowed. Returns whether the way is clear.
    fn clear(&mut self, obstacle: &'a str, path: &str) -> bool {
        if self.removed.contains(obstacle) {
            return true;
        }
        // A folder of ours that the source has turned into a file may go, with whatever else is in it.
        if self.side != Side::Source && !self.emptied.contains(obstacle) {
            return false;
        }
        let target = if obstacle == path {
            self.site.file(self.root, path)
        } else {
            under(&self.site.path(self.root), obstacle)
        };
        self.changes.ops.push(Op::remove(target, Vec::new()));
        self.changes.cleared.push(obstacle.into());
        self.removed.insert(obstacle);
        true
    }

    fn finish(mut self) -> FileChanges {
        let in_use: HashSet<_> = self.files.wanted.files.iter().flat_map(|(path, _)| paths::parents(path)).collect();
        for folder in self.emptied.into_iter().rev() {
            if !in_use.contains(folder) && !self.removed.contains(folder) {
                self.changes.ops.push(Op::tidy(under(&self.site.path(self.root), folder)));
            }
        }
        self.writes.sort_by_key(|(is_main, _)| *is_main);
        self.changes.ops.extend(self.writes.into_iter().map(|(_, op)| op));
        self.changes
    }
}
