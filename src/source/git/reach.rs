//! What git really opens when it is told to fetch from a path on this machine.

use std::path::{Path, PathBuf};

use crate::base::{git_folder, paths};

/// What git tries after the path that it is given.
const SUFFIXES: [&str; 4] = ["/.git", "", ".git/.git", ".git"];
/// The files by which a repository borrows another one's objects and branches.
const BORROWING: [&str; 2] = ["commondir", "objects/info/alternates"];

/// A path by which a fetch from `repository` could read something that is not the project's.
pub(crate) fn way_out(project: &Path, repository: &Path) -> Option<PathBuf> {
    let project = paths::real(project);
    let own = git_folder::common(&project);
    SUFFIXES.into_iter().find_map(|suffix| {
        let mut candidate = repository.as_os_str().to_owned();
        candidate.push(suffix);
        let candidate = Path::new(&candidate);
        if !candidate.exists() {
            return None;
        }
        let opened = git_folder::read_pointer(candidate, "gitdir: ").unwrap_or_else(|| paths::real(candidate));
        // The project's own repository and its submodules may lie elsewhere, and no commit can write into them.
        if own.as_ref().is_some_and(|own| opened.starts_with(own)) {
            return None;
        }
        if !opened.starts_with(&project) || is_unread_pointer(&opened) {
            return Some(opened);
        }
        if !paths::occupied(&opened.join("HEAD")) {
            return None;
        }
        let mut borrowing = BORROWING.into_iter().map(|file| opened.join(file));
        borrowing.find(|file| paths::occupied(file)).or_else(|| link_in(&opened))
    })
}

/// Whether this is a `gitdir:` file that git may follow although we could not.
fn is_unread_pointer(path: &Path) -> bool {
    use std::io::Read;
    let mut start = [0; 7];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"gitdir:"
}

/// Where the first link among a repository's own files leads. Hooks are never run, so they don't count.
fn link_in(repository: &Path) -> Option<PathBuf> {
    let mut folders = vec![repository.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
            match entry.file_type() {
                _ if folder == repository && entry.file_name() == "hooks" => {}
                Ok(kind) if kind.is_symlink() => return Some(paths::real(&entry.path())),
                Ok(kind) if kind.is_dir() => folders.push(entry.path()),
                _ => {}
            }
        }
    }
    None
}
