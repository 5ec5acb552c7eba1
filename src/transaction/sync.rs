//! Makes writes durable at the least cost.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rayon::prelude::*;

use super::fault;
use crate::base::problem::optional;

/// From this many paths on, one `syncfs` beats an `fsync` each. Below, it would only wait for other
/// programs' writes too.
const BULK: usize = 96;

pub(super) fn is_bulk(count: usize) -> bool {
    cfg!(target_os = "linux") && count >= BULK
}

/// Syncs each file and folder that is still there.
pub(super) fn all(paths: &[PathBuf]) -> io::Result<()> {
    let Some(last) = paths.last() else { return Ok(()) };
    fault::point(last)?;
    paths.par_iter().try_for_each(|path| optional(one(path)).map(drop))?;
    // On macOS, `fsync` stops at the drive's cache, which this flushes once for all.
    #[cfg(target_os = "macos")]
    optional(fs_err::File::open(last).and_then(|file| file.sync_all()))?;
    Ok(())
}

#[cfg(unix)]
fn one(path: &Path) -> io::Result<()> {
    match rustix::fs::fsync(fs_err::File::open(path)?) {
        // Some network filesystems can't sync a folder.
        Ok(()) | Err(rustix::io::Errno::INVAL | rustix::io::Errno::NOTSUP) => Ok(()),
        Err(errno) => Err(failed(path, errno)),
    }
}

/// Windows syncs only through a handle that may write, which a folder or read-only file won't give.
#[cfg(not(unix))]
fn one(path: &Path) -> io::Result<()> {
    let meta = fs_err::metadata(path)?;
    if meta.is_dir() || meta.permissions().readonly() {
        Ok(())
    } else {
        fs_err::OpenOptions::new().write(true).open(path)?.sync_all()
    }
}

#[cfg(unix)]
fn failed(path: &Path, errno: rustix::io::Errno) -> io::Error {
    io::Error::new(errno.kind(), format!("failed to sync `{}`: {errno}", path.display()))
}

/// Syncs everything on the filesystems of these folders.
#[cfg(target_os = "linux")]
pub(super) fn filesystems(folders: &[PathBuf]) -> io::Result<()> {
    folders
        .iter()
        .try_for_each(|folder| rustix::fs::syncfs(fs_err::File::open(folder)?).map_err(|errno| failed(folder, errno)))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn filesystems(_folders: &[PathBuf]) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Runs `write`, keeps the disk busy with what it has written so far, and syncs the rest at the end.
pub(super) fn while_writing(folders: &[PathBuf], write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let flusher = scope.spawn(move || {
            while finished.recv_timeout(Duration::from_millis(25)) == Err(RecvTimeoutError::Timeout) {
                filesystems(folders)?;
            }
            Ok(())
        });
        let written = write();
        drop(running);
        folders.first().map(|folder| fault::point(folder)).transpose()?;
        written
            .and_then(|()| filesystems(folders))
            .and(flusher.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into())))
    })
}
