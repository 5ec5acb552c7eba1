//! Where git keeps a repository's own files, as read from the disk and without starting git.

use std::path::{Path, PathBuf};

use super::paths;

/// The real path that a file such as `.git` or `commondir` names after `prefix`.
pub(crate) fn read_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    if !file.is_file() {
        return None;
    }
    let bytes = super::content::Content::File(file.to_owned()).bytes(1 << 20).ok()?;
    let target = str::from_utf8(&bytes).ok()?.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']);
    Some(paths::real(&file.parent()?.join(target)))
}

/// The folder of the working tree at `top`. For a linked worktree or a submodule, `.git` is a file that says where.
pub(crate) fn of_worktree(top: &Path) -> PathBuf {
    read_pointer(&top.join(".git"), "gitdir: ").unwrap_or_else(|| top.join(".git"))
}

/// The folder that all worktrees of the repository at `top` share, if there is one.
pub(crate) fn common(top: &Path) -> Option<PathBuf> {
    let git = of_worktree(top);
    let git = read_pointer(&git.join("commondir"), "").unwrap_or(git);
    git.is_dir().then(|| paths::real(&git))
}

/// The real path of the repository's `info/exclude`.
pub(crate) fn exclude_file(top: &Path) -> Option<PathBuf> {
    Some(paths::real(&common(top)?.join("info").join("exclude")))
}

/// Whether some filesystem takes this name for `.git`.
pub(crate) fn is_its_name(name: &std::ffi::OsStr) -> bool {
    name.to_string_lossy().trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git")
}
