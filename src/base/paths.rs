//! Path arithmetic: tildes, dots, and links that may not exist yet.

use std::path::{Component, Path, PathBuf};

/// `path` made absolute against `base`, with `.` and `..` folded away and links left alone.
pub(crate) fn absolute(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut result = PathBuf::new();
    for part in base.join(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                result.pop();
            }
            part => result.push(part),
        }
    }
    result
}

/// Like [`absolute`], and a leading `~` is the home folder.
pub(crate) fn expand(home: &Path, base: &Path, written: &str) -> PathBuf {
    match written.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\'])) {
        Some(rest) => absolute(home, rest.trim_start_matches(['/', '\\'])),
        None => absolute(base, written),
    }
}

/// An absolute path with every link resolved, also where the end of it, or a link's target, is missing.
pub(crate) fn real(path: &Path) -> PathBuf {
    fn resolve(path: &Path, links_left: u8) -> PathBuf {
        if let Ok(real) = dunce::canonicalize(path) {
            return real;
        }
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return path.to_owned() };
        let parent = resolve(parent, links_left);
        match std::fs::read_link(parent.join(name)) {
            Ok(target) if links_left > 0 => resolve(&absolute(&parent, target), links_left - 1),
            _ => parent.join(name),
        }
    }
    resolve(path, 4)
}

/// Whether anything, even a dangling link, is at `path`.
pub(crate) fn occupied(path: &Path) -> bool {
    std::fs::symlink_metadata(path).is_ok()
}

/// The nearest of `folder` and its ancestors that holds `.git`.
pub(crate) fn repository(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists())
}

/// The path with forward slashes on every platform.
pub(crate) fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Joins two `/`-separated relative paths, either of which may be empty.
pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.is_empty() { [folder, name].concat() } else { [folder, "/", name].concat() }
}

/// The last part of a `/`-separated path.
pub(crate) fn last(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folders that hold a `/`-separated path, outermost first.
pub(crate) fn parents(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// A relative path in normal form, or `None` if it is absolute or climbs with `..`.
pub(crate) fn confined(written: &str) -> Option<String> {
    let has_drive = written.as_bytes().get(1) == Some(&b':') && written[2..].starts_with(['/', '\\']);
    let is_absolute = has_drive || written.starts_with(['/', '\\']);
    let parts: Vec<_> = written.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if is_absolute || parts.contains(&"..") { None } else { Some(parts.join("/")) }
}

/// Fails if this process may not make and remove entries in the folder.
#[cfg(unix)]
pub(crate) fn check_folder_writable(folder: &Path) -> std::io::Result<()> {
    use rustix::fs::{Access, access};
    Ok(access(folder, Access::WRITE_OK | Access::EXEC_OK)?)
}

/// Windows tells whether a folder may be written only when that is tried.
#[cfg(not(unix))]
pub(crate) fn check_folder_writable(folder: &Path) -> std::io::Result<()> {
    if folder.is_dir() { Ok(()) } else { Err(std::io::ErrorKind::NotADirectory.into()) }
}

/// Whether the file, if there is one, and its folder are meant to be written, and may be.
pub(crate) fn is_writable(path: &Path) -> bool {
    let folder = path.parent().filter(|folder| folder.exists());
    let is_allowed = folder.is_none_or(|folder| check_folder_writable(folder).is_ok());
    is_allowed && !std::fs::metadata(path).is_ok_and(|meta| meta.permissions().readonly())
}
