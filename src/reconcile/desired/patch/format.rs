//! The text of a patch: a unified diff, with a comment above each file that holds the text it was made on.
//!
//! The diff has LF endings, so the patch means the same after git has converted it. A change that such a diff can't
//! give back to the byte is held whole in the comment. A diff without comments is format 1.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use diffy::DiffOptions;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use serde::{Deserialize, Serialize};

use super::hunks::{self, Hunk};
use crate::base::content::NewFile;
use crate::base::lines::Endings;
use crate::base::{Digest, Result, Text, limits, paths, t};
use crate::reconcile::desired::versions::Base;
use crate::source::tree;

const COMMENT: &str = "# dsh-skills ";
const VERSION: u32 = 2;

/// The comment above one file. Bytes are in base64.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Comment {
    version: u32,
    path: String,
    /// Whether the edited file has CRLF endings.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    crlf: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    executable: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    /// The source's file, if it is text.
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<String>,
    /// The source's file, if it is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    base_sha256: Option<String>,
    /// The edited file, if no diff follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    edited: Option<String>,
}

/// What a patch does to one file.
pub(super) enum FileEdit {
    /// The file as the source had it, and as the user left it.
    Exact { base: Base, edited: Option<NewFile> },
    /// A plain diff, which does not say what it was made on.
    Hunks { hunks: Vec<Hunk>, deletes: bool },
}

/// One file's part of a patch.
pub(super) fn write(path: &str, base: Option<&NewFile>, edited: Option<&NewFile>) -> Result<String> {
    let base = Base::of(base);
    let mut comment = Comment { version: VERSION, path: path.into(), deleted: edited.is_none(), ..Comment::default() };
    match &base {
        Base::Absent => comment.executable = edited.is_some_and(|file| file.executable),
        Base::Text(text) => comment.base = Some(BASE64.encode(text)),
        Base::Opaque(digest) => comment.base_sha256 = Some(digest.to_string()),
    }
    let Some(edited) = edited else { return Ok(comment.line()) };
    let bytes = edited.content.bytes(limits::DOCUMENT_BYTES)?;

    if let (Some(old), Some(new)) = (plain_base(&base), edited.content.lines().and_then(|text| plain(&text)))
        && old != new
    {
        comment.crlf = Endings::of(&bytes) == Some(Endings::Crlf);
        let from = if matches!(base, Base::Absent) { "/dev/null".to_owned() } else { format!("a/{path}") };
        let mut options = DiffOptions::new();
        let diff = options.set_original_filename(from).set_modified_filename(format!("b/{path}"));
        let readable = format!("{}{}", comment.line(), diff.create_patch(&old, &new));
        if gives_back(&readable, path, edited.digest) {
            return Ok(readable);
        }
    }
    Ok(Comment { crlf: false, edited: Some(BASE64.encode(bytes)), ..comment }.line())
}

fn gives_back(text: &str, path: &str, digest: Digest) -> bool {
    let edit = parse(text).ok().and_then(|mut edits| edits.remove(path));
    matches!(edit, Some(FileEdit::Exact { edited: Some(file), .. }) if file.digest == digest)
}

/// The text with LF endings, if it is UTF-8 and has no other carriage return.
fn plain(text: &[u8]) -> Option<String> {
    String::from_utf8(Endings::Lf.apply(text)).ok().filter(|text| !text.contains('\r'))
}

fn plain_base(base: &Base) -> Option<String> {
    match base {
        Base::Absent => Some(String::new()),
        Base::Text(text) => plain(text),
        Base::Opaque(_) => None,
    }
}

/// The edits of a patch, by path.
pub(super) fn parse(text: &str) -> Result<BTreeMap<String, FileEdit>, Text> {
    if text.lines().any(|line| line.starts_with("<<<<<<<")) {
        return Err(t!("it has git's conflict markers", "其中含有 git 的冲突标记"));
    }
    let (comments, diff): (Vec<_>, Vec<_>) = text.split_inclusive('\n').partition(|line| line.starts_with(COMMENT));
    let mut edits = parse_diff(&diff.concat())?;
    for line in comments {
        let comment: Comment = serde_json::from_str(&line[COMMENT.len()..]).map_err(Text::raw)?;
        if comment.version != VERSION {
            return Err(t!("it needs a newer dsh-skills", "它需要更新版本的 dsh-skills"));
        }
        let path = checked_path(&comment.path)?;
        if let Some(edit) = comment.complete(edits.remove(&path))? {
            edits.insert(path, edit);
        }
    }
    Ok(edits)
}

fn parse_diff(diff: &str) -> Result<BTreeMap<String, FileEdit>, Text> {
    let mut edits = BTreeMap::new();
    if diff.trim().is_empty() {
        return Ok(edits);
    }
    for part in PatchSet::parse(diff, ParseOptions::unidiff()) {
        let part = part.map_err(Text::raw)?;
        let operation = part.operation().strip_prefix(1);
        let (FileOperation::Create(path) | FileOperation::Delete(path) | FileOperation::Modify { modified: path, .. }) =
            &operation
        else {
            continue;
        };
        let first = FileEdit::Hunks { hunks: Vec::new(), deletes: operation.is_delete() };
        if let FileEdit::Hunks { hunks, .. } = edits.entry(checked_path(path)?).or_insert(first) {
            hunks.extend(part.patch().as_text().iter().flat_map(|patch| patch.hunks()).map(Hunk::new));
        }
    }
    Ok(edits)
}

fn checked_path(path: &str) -> Result<String, Text> {
    let is_name = |part: &str| !part.is_empty() && !tree::is_litter(part) && tree::check_name(path, part).is_ok();
    let inside = paths::confined(path).filter(|inside| inside.split('/').all(is_name));
    inside.ok_or_else(|| t!("it names `{path}`, outside the skill", "它引用了技能之外的 `{path}`"))
}

impl Comment {
    fn line(&self) -> String {
        format!("{COMMENT}{}\n", serde_json::to_string(self).unwrap_or_default())
    }

    /// The edit that the comment and its diff describe; `None` if the diff was deleted by hand.
    fn complete(self, diff: Option<FileEdit>) -> Result<Option<FileEdit>, Text> {
        let path = &self.path;
        let mismatch = || t!("its lines for `{path}` do not fit together", "其中关于 `{path}` 的各行互不相符");
        let decode = |encoded: &String| BASE64.decode(encoded).map_err(|_| mismatch());
        let base = match (&self.base, &self.base_sha256) {
            (Some(encoded), _) => Base::Text(decode(encoded)?),
            (None, Some(digest)) => Base::Opaque(Digest::parse(digest).ok_or_else(mismatch)?),
            (None, None) => Base::Absent,
        };
        let bytes = match (diff, &self.edited) {
            (None, None) if self.deleted => return Ok(Some(FileEdit::Exact { base, edited: None })),
            (None, None) => return Ok(None),
            (None, Some(encoded)) => decode(encoded)?,
            (Some(FileEdit::Hunks { hunks, .. }), None) => {
                let (text, unplaced) = hunks::apply(&plain_base(&base).ok_or_else(mismatch)?, &hunks);
                if !unplaced.is_empty() {
                    return Err(mismatch());
                }
                let endings = if self.crlf { Endings::Crlf } else { Endings::Lf };
                endings.apply(text.as_bytes())
            }
            (Some(_), _) => return Err(mismatch()),
        };
        Ok(Some(FileEdit::Exact { base, edited: Some(NewFile { executable: self.executable, ..NewFile::of(bytes) }) }))
    }
}
