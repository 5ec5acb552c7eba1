//! A skill's local edits as a unified diff, to be versioned and applied again.
//!
//! A hunk needs only one line of context on each side to find its place, so it survives the upstream
//! changes that a three-way merge would.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{DiffOptions, Hunk, Line};

use crate::base::ErrorKind;
use crate::base::content::NewFile;
use crate::base::document::Document;
use crate::base::{Digest, Problem, Result, Text, paths, t};
use crate::source::tree;

#[derive(Clone)]
pub(crate) struct Patch {
    pub path: PathBuf,
    /// With LF line endings, whatever the patch file's or the patched files' are.
    pub text: String,
}

fn unix(text: &str) -> String {
    text.replace("\r\n", "\n")
}

impl Patch {
    pub fn read(path: &Path) -> Result<Self> {
        let missing = || {
            Problem::new(
                ErrorKind::SourceMissing,
                t!("the patch {path} does not exist", "补丁 {path} 不存在", path = path.display()),
            )
            .hint(t!("restore it, or delete `patch` from the entry", "请恢复它，或从条目中删除 `patch`"))
        };
        Ok(Self { path: path.to_owned(), text: Document::read(path)?.ok_or_else(missing)?.text })
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.text)
    }

    /// The patch from `old` to `new`, and the changed files that it can't hold because they aren't text.
    pub fn between(path: PathBuf, old: &[(String, NewFile)], new: &[(String, NewFile)]) -> (Self, Vec<String>) {
        let [old, new] =
            [old, new].map(|files| files.iter().map(|(name, file)| (name, file)).collect::<BTreeMap<_, _>>());
        let (mut text, mut binary) = (String::new(), Vec::new());
        for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let side = |files: &BTreeMap<_, &NewFile>, mark| match files.get(name) {
                Some(file) => Some((format!("{mark}/{name}"), unix(&file.content.text()?))),
                None => Some(("/dev/null".to_owned(), String::new())),
            };
            if old.get(name).map(|file| file.digest) == new.get(name).map(|file| file.digest) {
                continue;
            }
            match side(&old, "a").zip(side(&new, "b")) {
                Some(((_, before), (_, after))) if before == after => {}
                Some(((from, before), (to, after))) => {
                    text += &DiffOptions::new()
                        .set_original_filename(from)
                        .set_modified_filename(to)
                        .create_patch(&before, &after)
                        .to_string();
                }
                None => binary.push((*name).clone()),
            }
        }
        (Self { path, text }, binary)
    }

    /// Applies every hunk that fits, and returns the files in which one did not.
    pub fn apply(&self, files: &mut Vec<(String, NewFile)>) -> Result<Vec<String>> {
        let mut rejected = Vec::new();
        let invalid = |cause: Text| {
            Problem::new(ErrorKind::Patch, t!("not a usable patch", "补丁无法使用").because(&cause))
                .within(self.path.display())
        };
        for part in PatchSet::parse(&self.text, ParseOptions::unidiff()).take_while(|_| !self.text.trim().is_empty()) {
            let part = part.map_err(|error| invalid(Text::raw(error)))?;
            let operation = part.operation().strip_prefix(1);
            let (FileOperation::Create(name)
            | FileOperation::Delete(name)
            | FileOperation::Modify { modified: name, .. }) = &operation
            else {
                continue;
            };
            let name = paths::confined(name)
                .filter(|name| {
                    name.split('/')
                        .all(|part| !part.is_empty() && !tree::is_litter(part) && tree::check_name(name, part).is_ok())
                })
                .ok_or_else(|| invalid(t!("it names `{name}`, outside the skill", "它引用了技能之外的 `{name}`")))?;
            let at = files.binary_search_by(|(path, _)| path.cmp(&name));
            let Some(before) = at.map_or(Some(String::new()), |at| files[at].1.content.text()) else {
                rejected.push(name);
                continue;
            };
            let hunks = part.patch().as_text().map_or(&[][..], |patch| patch.hunks());
            let (after, is_whole) = patched(&unix(&before), hunks);
            rejected.extend((!is_whole).then(|| name.clone()));
            let after = if before.contains("\r\n") { after.replace('\n', "\r\n") } else { after };
            match at {
                Ok(at) if operation.is_delete() && after.is_empty() => drop(files.remove(at)),
                Ok(at) => files[at].1 = files[at].1.with(after),
                Err(_) if operation.is_delete() || !is_whole => {}
                Err(at) => {
                    files.insert(at, (name, NewFile { executable: after.starts_with("#!"), ..NewFile::of(after) }))
                }
            }
        }
        Ok(rejected)
    }

    pub fn collision(&self, files: &[String]) -> Problem {
        let (patch, list) = (self.path.display(), crate::base::text::some_of(files));
        Problem::new(
            ErrorKind::PatchConflict,
            t!(
                "{patch} and the source both change the same lines of {list}, so the skill stays as it is",
                "{patch} 和来源都改动了 {list} 的相同位置，该技能保持不变"
            ),
        )
    }
}

/// The text with every hunk that fits, and whether all did.
fn patched(text: &str, hunks: &[Hunk<str>]) -> (String, bool) {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let (mut result, mut done, mut shift, mut is_whole) = (String::new(), 0, 0isize, true);
    for hunk in hunks {
        let all = hunk.lines();
        let is_context = |line: &&Line<str>| matches!(line, Line::Context(_));
        let (lead, trail) =
            (all.iter().take_while(is_context).count(), all.iter().rev().take_while(is_context).count());
        let expected = hunk.old_range().start().saturating_sub(1);
        // As much context as fits. A hunk that upstream has taken in is in place already.
        let mut attempts = (1..=lead.max(trail).max(1)).rev().flat_map(|context| [(context, false), (context, true)]);
        let found = attempts.find_map(|(context, is_applied)| {
            let skipped = lead.saturating_sub(context);
            let kept = all.get(skipped..all.len() - trail.saturating_sub(context))?;
            let side = |deleted| {
                kept.iter()
                    .filter_map(|line| match line {
                        Line::Context(text) => Some(*text),
                        Line::Delete(text) => Some(*text).filter(|_| deleted),
                        Line::Insert(text) => Some(*text).filter(|_| !deleted),
                    })
                    .collect::<Vec<_>>()
            };
            let (old, new) = (side(!is_applied), side(false));
            // A hunk with no context on one side is anchored to that end of the file.
            let fits = |&at: &usize| {
                lines[at..].starts_with(&old) && (lead > 0 || at == 0) && (trail > 0 || at + old.len() == lines.len())
            };
            let at = (done..=lines.len())
                .filter(fits)
                .min_by_key(|at| at.abs_diff((expected + skipped).saturating_add_signed(shift)))?;
            Some((at, skipped, old.len(), new))
        });
        let Some((at, skipped, old, new)) = found else {
            is_whole = false;
            continue;
        };
        result.extend(lines[done..at].iter().chain(&new).copied());
        (done, shift) = (at + old, at as isize - (expected + skipped) as isize);
    }
    (result + &lines[done..].concat(), is_whole)
}
