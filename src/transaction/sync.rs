//! Makes writes durable at the least cost.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread::JoinHandle;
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

/// Keeps the disk busy with what has been written so far, once that is a bulk.
#[derive(Default)]
pub(super) struct Flusher(Mutex<FlusherState>);

#[derive(Default)]
struct FlusherState {
    announced_files: usize,
    background: Option<Background>,
}

struct Background {
    /// The thread ends when this is dropped.
    keep_running: Sender<()>,
    thread: JoinHandle<io::Result<()>>,
}

impl Flusher {
    /// Announces `count` more files on the filesystems of these folders.
    pub fn announce(&self, count: usize, folders: &[PathBuf]) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.announced_files += count;
        if state.background.is_some() || !is_bulk(state.announced_files) {
            return;
        }
        let (keep_running, stop) = mpsc::channel();
        let folders = folders.to_vec();
        let flush = move || {
            while stop.recv_timeout(Duration::from_millis(25)) == Err(RecvTimeoutError::Timeout) {
                filesystems(&folders)?;
            }
            Ok(())
        };
        // Without the thread, the final sync only takes longer.
        if let Ok(thread) = std::thread::Builder::new().spawn(flush) {
            state.background = Some(Background { keep_running, thread });
        }
    }

    /// Stops it. The system reports a write error only once, so one that the thread met is returned here.
    pub fn finish(&self) -> io::Result<()> {
        let background = self.0.lock().unwrap_or_else(PoisonError::into_inner).background.take();
        let Some(Background { keep_running, thread }) = background else { return Ok(()) };
        drop(keep_running);
        thread.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))
    }
}
