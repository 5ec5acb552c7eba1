//! One thing that is wrong in a root, with the operation that cures it if that is plain.

use std::path::{Path, PathBuf};

use crate::api::{Action, Change};
use crate::base::{Env, ErrorKind, Problem, Text, t};
use crate::host::Scope;
use crate::source::tree;
use crate::transaction::Op;
use crate::workspace::Root;

pub(crate) struct Symptom {
    pub problem: Problem,
    /// Whether dsh misses a skill because of it.
    pub loses_skill: bool,
    pub fix: Option<Fix>,
}

pub(crate) struct Fix {
    pub op: Op,
    pub change: Change,
}

impl Symptom {
    /// Something about `path` that costs no skill.
    pub(super) fn warning(env: &Env, kind: ErrorKind, path: &Path, message: Text, advice: Text) -> Self {
        Self { problem: Problem::new(kind, message).within(env.show(path)).hint(advice), loses_skill: false, fix: None }
    }

    /// Something about `path` that keeps a skill from dsh.
    pub(super) fn loss(env: &Env, kind: ErrorKind, path: &Path, message: Text, advice: Text) -> Self {
        Self { loses_skill: true, ..Self::warning(env, kind, path, message, advice) }
    }
}

impl Fix {
    /// Nothing is fixed in the bundled root, or through a link.
    pub(super) fn new(root: &Root, op: Op, details: Vec<Text>) -> Option<Self> {
        if root.scope() == Scope::Bundled || op.path.parent().is_some_and(Path::is_symlink) {
            return None;
        }
        let name = op.path.strip_prefix(&root.path).ok()?.iter().next()?.to_string_lossy();
        let change = Change::new(Action::Repair, root.scope(), &root.path, name.trim_end_matches(".md"), details);
        Some(Self { op, change })
    }

    pub(super) fn remove_link(root: &Root, link: &Path) -> Option<Self> {
        let details = vec![t!("removed a link that leads nowhere", "已移除无效的链接")];
        Self::new(root, Op::remove(link.to_owned(), Vec::new()), details)
    }
}

/// A folder's entries in order, without git's and the dependency folders.
pub(super) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_skipped = |name: &str| name == ".git" || tree::is_generated(name);
    let mut paths: Vec<_> =
        entries.filter(|entry| !is_skipped(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).collect();
    paths.sort_unstable();
    paths
}
