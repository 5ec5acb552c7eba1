//! Merges a patch into a source's files.
//!
//! Invariant: an edit lands where it was made, or is a conflict.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::format::{self, FileEdit};
use super::hunks::{self, Hunk};
use crate::base::content::NewFile;
use crate::base::document::Document;
use crate::base::lines::{Collisions, Endings};
use crate::base::text::some_of;
use crate::base::{Digest, ErrorKind, Problem, Result, limits, t};
use crate::reconcile::desired::files::{Files, find_file, set_file};
use crate::reconcile::desired::versions::{Base, Collision, FileVersions};

#[derive(Clone)]
pub(crate) struct Patch {
    pub path: PathBuf,
    /// With LF line endings, whatever the patch file's are.
    pub text: String,
    /// Files as they were installed with this patch. They tell what a plain diff was last applied to.
    installed: BTreeMap<String, Vec<u8>>,
}

/// A file in which the patch and the source collide.
pub(crate) struct PatchConflict {
    pub versions: FileVersions,
    /// Whether it is known where the edit was made. If not, `versions` has it at the end of the file, to be shown.
    pub has_place: bool,
}

impl PatchConflict {
    pub fn settle(&self, collisions: Collisions) -> Result<Option<NewFile>, Collision> {
        if !self.has_place && collisions == Collisions::TakeMine {
            return Err(Collision);
        }
        self.versions.merge(collisions)
    }
}

impl Patch {
    pub fn new(path: PathBuf, text: String) -> Self {
        Self { path, text, installed: BTreeMap::new() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let missing = || {
            let message = t!("the patch {path} does not exist", "补丁 {path} 不存在", path = path.display());
            Problem::new(ErrorKind::SourceMissing, message)
                .hint(t!("restore it, or delete `patch` from the entry", "请恢复它，或从条目中删除 `patch`"))
        };
        Ok(Self::new(path.to_owned(), Document::read(path)?.ok_or_else(missing)?.text))
    }

    /// The patch from `old` to `new`.
    pub fn between(path: PathBuf, old: &Files, new: &Files) -> Result<Self> {
        let mut text = String::new();
        for name in old.iter().chain(new).map(|(name, _)| name).collect::<BTreeSet<_>>() {
            let (before, after) = (find_file(old, name), find_file(new, name));
            if before.map(|file| file.digest) == after.map(|file| file.digest) {
                continue;
            }
            text += &format::write(name, before, after).map_err(|problem| problem.within(name))?;
            if text.len() as u64 > limits::DOCUMENT_BYTES {
                return Err(limits::too_large(limits::DOCUMENT_BYTES).within(path.display()));
            }
        }
        Ok(Self::new(path, text))
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.text)
    }

    /// Looks up, for each file that has only a plain diff, the text that was installed.
    pub fn recall(&mut self, installed_text: impl Fn(&str) -> Option<Vec<u8>>) {
        for (path, edit) in format::parse(&self.text).unwrap_or_default() {
            if matches!(edit, FileEdit::Hunks { .. })
                && let Some(text) = installed_text(&path)
            {
                self.installed.insert(path, text);
            }
        }
    }

    /// Merges each edit into `files`. A file with a conflict is left as it is, and returned.
    pub fn apply(&self, files: &mut Files) -> Result<Vec<PatchConflict>> {
        let edits = format::parse(&self.text).map_err(|cause| {
            Problem::new(ErrorKind::Patch, t!("not a usable patch", "补丁无法使用").because(&cause))
                .within(self.path.display())
        })?;
        let mut conflicts = Vec::new();
        for (path, edit) in edits {
            let theirs = find_file(files, &path).cloned();
            let merged = match edit {
                FileEdit::Exact { base, edited } => {
                    let versions = FileVersions { path: path.clone(), base, mine: edited, theirs };
                    versions.merge(Collisions::Refuse).map_err(|_| PatchConflict { versions, has_place: true }.into())
                }
                FileEdit::Hunks { hunks, deletes } => self.apply_plain(&path, theirs, &hunks, deletes),
            };
            match merged {
                Ok(file) => set_file(files, &path, file),
                Err(conflict) => conflicts.push(*conflict),
            }
        }
        Ok(conflicts)
    }

    /// The result depends on the hunks alone, so that it is the same on every machine. What is installed here can only
    /// show that the result is wrong.
    fn apply_plain(
        &self,
        path: &str,
        theirs: Option<NewFile>,
        hunks: &[Hunk],
        deletes: bool,
    ) -> Result<Option<NewFile>, Box<PatchConflict>> {
        let mut versions = FileVersions { path: path.into(), base: Base::Absent, mine: None, theirs };
        let original = match &versions.theirs {
            None if deletes => return Ok(None),
            None => String::new(),
            Some(file) => match file.content.text() {
                Some(text) => text,
                None => return Err(PatchConflict { versions, has_place: false }.into()),
            },
        };
        let endings = if original.contains("\r\n") { Endings::Crlf } else { Endings::Lf };
        let original = original.replace("\r\n", "\n");
        let missing: Vec<_> = hunks.iter().filter(|hunk| !hunks::is_applied(&original, hunk)).cloned().collect();
        let (text, unplaced) = hunks::apply(&original, &missing);
        let mut patched = versions.file_with(endings.apply(text.as_bytes()));
        patched.executable |= versions.theirs.is_none() && text.starts_with("#!");

        if let Some((base, mine)) = self.as_last_applied(path, hunks) {
            versions.base = Base::Text(endings.apply(base.as_bytes()));
            versions.mine = Some(versions.file_with(endings.apply(mine.as_bytes())));
            let agrees = matches!(versions.merge(Collisions::Refuse), Ok(Some(file)) if file.digest == patched.digest);
            if !agrees || !unplaced.is_empty() {
                return Err(PatchConflict { versions, has_place: true }.into());
            }
        } else if !unplaced.is_empty() {
            let with_lines = |lines: String| endings.apply([text.as_str(), &lines].concat().as_bytes());
            versions.base = Base::Text(with_lines(unplaced.iter().flat_map(|hunk| &hunk.old).cloned().collect()));
            let mine = with_lines(unplaced.iter().flat_map(|hunk| &hunk.new).cloned().collect());
            versions.mine = Some(patched.with(mine));
            versions.theirs = versions.theirs.and(Some(patched));
            return Err(PatchConflict { versions, has_place: false }.into());
        }
        Ok(if deletes && text.is_empty() { None } else { Some(patched) })
    }

    /// The text that the hunks were applied to when the skill was installed, and the result.
    fn as_last_applied(&self, path: &str, hunks: &[Hunk]) -> Option<(String, String)> {
        let installed = str::from_utf8(self.installed.get(path)?).ok()?.replace("\r\n", "\n");
        let reversed: Vec<_> = hunks.iter().map(Hunk::reversed).collect();
        let (base, unplaced) = hunks::apply(&installed, &reversed);
        // A file that the patch creates has no place that could be mistaken.
        (unplaced.is_empty() && !base.is_empty()).then_some((base, installed))
    }

    pub fn collision(&self, conflicts: &[PatchConflict]) -> Problem {
        let files: Vec<_> = conflicts.iter().map(|conflict| conflict.versions.path.clone()).collect();
        let (patch, list) = (self.path.display(), some_of(&files));
        let message = t!(
            "{patch} and the source both change the same lines of {list}",
            "{patch} 和来源都改动了 {list} 的相同位置"
        );
        Problem::new(ErrorKind::PatchConflict, message)
    }
}
