//! The writes that a transaction is made of, with each platform's quirks.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{fault, sync};
use crate::base::paths;
use crate::base::privacy::Barred;
use crate::base::problem::optional;

/// Does a write, and on Windows retries it: dsh's watcher and virus scanners hold files open for a moment.
fn with_retries(path: &Path, write: impl Fn() -> io::Result<()>) -> io::Result<()> {
    fault::point(path)?;
    let retries = if cfg!(windows) { 9 } else { 0 };
    for retry in 0..retries {
        match write() {
            Err(error) if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists) => {
                std::thread::sleep(Duration::from_millis(10 << retry));
            }
            result => return result,
        }
    }
    write()
}

pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    with_retries(to, || fs_err::rename(from, to))
}

/// A rename that never overwrites.
pub(super) fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    with_retries(to, || {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            // Where this fails, also for want of support in the filesystem, the plain way gives the error.
            if renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE).is_ok() {
                return Ok(());
            }
        }
        if paths::occupied(to) {
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, format!("`{}` already exists", to.display())));
        }
        fs_err::rename(from, to)
    })
}

/// [`rename_new`], after creating the folders above `to`.
pub(super) fn put(from: &Path, to: &Path) -> io::Result<()> {
    if let Some(parent) = to.parent()
        && !parent.is_dir()
    {
        create_folder(parent)?;
    }
    rename_new(from, to)
}

pub(super) fn create_folder(path: &Path) -> io::Result<()> {
    fault::point(path)?;
    fs_err::create_dir_all(path)
}

/// History holds whatever was in a skill's folder, secrets too, so only its owner may enter.
pub(super) fn create_private(path: &Path) -> io::Result<()> {
    #[cfg(not(unix))]
    return create_folder(path);
    #[cfg(unix)]
    {
        fault::point(path)?;
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        // A folder that is private from the start needs no `chmod`, which a filesystem may refuse.
        if std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700).create(path).is_err() {
            fs_err::create_dir_all(path)?;
        }
        super::chmod::set_mode(path, 0o700)
    }
}

pub(super) fn create_file(path: &Path, executable: bool, barred: Barred) -> io::Result<fs_err::File> {
    fault::point(path)?;
    let mut options = fs_err::OpenOptions::new();
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::mode(&mut options, barred.narrow(if executable { 0o777 } else { 0o666 }));
    #[cfg(not(unix))]
    let _ = (executable, barred);
    options.write(true).create_new(true).open(path)
}

pub(super) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_file(path, false, Barred::NOBODY)?.write_all(bytes)
}

/// Gives a file of ours other content, whole or not at all.
pub(super) fn rewrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let fresh = path.with_added_extension("next");
    remove(&fresh)?;
    write(&fresh, bytes)?;
    sync::all(std::slice::from_ref(&fresh))?;
    rename(&fresh, path)
}

/// Gives a replacement the permissions of the file that it replaces, writable by its owner.
#[cfg(unix)]
pub(super) fn inherit_permissions(old: &Path, new: &Path, executable: Option<bool>) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let Some(meta) = optional(fs_err::metadata(old))? else { return Ok(()) };
    let mode = (meta.permissions().mode() & 0o777) | 0o200;
    let mode = match executable {
        // Whoever may read it may run it.
        Some(true) => mode | ((mode & 0o444) >> 2),
        Some(false) => mode & 0o666,
        None => mode,
    };
    super::chmod::set_mode(new, mode)
}

#[cfg(not(unix))]
pub(super) fn inherit_permissions(_old: &Path, _new: &Path, _executable: Option<bool>) -> io::Result<()> {
    Ok(())
}

pub(super) fn link(target: &Path, path: &Path) -> io::Result<()> {
    fault::point(path)?;
    #[cfg(unix)]
    return fs_err::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return match path.with_file_name(target).is_dir() {
        // A junction needs no privilege, and a link to a folder does.
        true => junction::create(path.with_file_name(target), path),
        false => fs_err::os::windows::fs::symlink_file(target, path),
    };
}

/// Gives a file a second name, so that it outlives a rename over its first.
pub(super) fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    remove(to)?;
    std::fs::hard_link(from, to).or_else(|_| {
        fs_err::copy(from, to)?;
        sync::all(&[to.to_owned()])
    })
}

/// Puts the file `new` at `path`, which is never missing, and keeps what was there as `kept`.
///
/// A second name for the old file is an event to dsh's watcher, which then finds nothing new and ignores
/// that path for 5 ms. So where the filesystem can, the two are exchanged, and the first event is the news.
pub(super) fn replace(new: &Path, path: &Path, kept: &Path) -> io::Result<()> {
    // An attempt that was cut off may have displaced a file that is nowhere else.
    if paths::occupied(kept) && !is_same(kept, new) && !is_same(kept, path) {
        let suffix = getrandom::u32().map_err(io::Error::other)?;
        rename_new(kept, &kept.with_added_extension(format!("{suffix:08x}")))?;
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        remove(kept)?;
        if std::fs::hard_link(new, kept).is_ok() {
            fault::point(path)?;
            if renameat_with(CWD, kept, CWD, path, RenameFlags::EXCHANGE).is_ok() {
                return remove(new);
            }
        }
    }
    duplicate(path, kept)?;
    rename(new, path)
}

/// Whether two paths name one file.
pub(super) fn is_same(one: &Path, other: &Path) -> bool {
    same_file::is_same_file(one, other).unwrap_or(false)
}

/// Copies a file, link or folder as it is, and lists in `written` what must be synced.
pub(super) fn copy(from: &Path, to: &Path, written: &mut Vec<PathBuf>) -> io::Result<()> {
    let meta = fs_err::symlink_metadata(from)?;
    if meta.is_symlink() {
        return link(&fs_err::read_link(from)?, to);
    } else if meta.is_file() {
        fault::point(to)?;
        fs_err::copy(from, to)?;
    } else if meta.is_dir() {
        create_folder(to)?;
        for entry in fs_err::read_dir(from)? {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(name), written)?;
        }
        // A folder that its owner can't write to could not be renamed into place.
        #[cfg(unix)]
        if !meta.permissions().readonly() {
            super::chmod::set_mode(to, std::os::unix::fs::MetadataExt::mode(&meta) & 0o7777)?;
        }
        Barred::of(&meta).apply(to)?;
    } else {
        return Ok(());
    }
    written.push(to.to_owned());
    Ok(())
}

/// Deletes a file, link or folder of ours, if it is there. Links are not followed.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    let Some(meta) = optional(fs_err::symlink_metadata(path))? else { return Ok(()) };
    with_retries(path, || match meta.is_dir() {
        true => {
            fs_err::remove_dir_all(path).or_else(|_| make_writable(path).and_then(|()| fs_err::remove_dir_all(path)))
        }
        // On Windows, a junction or a link to a folder goes as a folder.
        false => fs_err::remove_file(path).or_else(|error| std::fs::remove_dir(path).or(Err(error))),
    })
}

/// Lets the owner write to every folder of a tree, such as one copied from a read-only store.
fn make_writable(folder: &Path) -> io::Result<()> {
    create_private(folder)?;
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

/// Tells apart places between which a rename is impossible.
#[cfg(unix)]
pub(super) fn mount_of(folder: &Path) -> io::Result<String> {
    let device = std::os::unix::fs::MetadataExt::dev(&fs_err::metadata(folder)?);
    // Two bind mounts of one device count as two.
    #[cfg(target_os = "linux")]
    if let Ok(stat) =
        rustix::fs::statx(rustix::fs::CWD, folder, rustix::fs::AtFlags::empty(), rustix::fs::StatxFlags::MNT_ID)
    {
        return Ok(format!("{device}:{}", stat.stx_mnt_id));
    }
    Ok(device.to_string())
}

#[cfg(not(unix))]
pub(super) fn mount_of(folder: &Path) -> io::Result<String> {
    Ok(fs_err::canonicalize(folder)?
        .components()
        .take(1)
        .map(|prefix| prefix.as_os_str().to_string_lossy().to_lowercase())
        .collect())
}
