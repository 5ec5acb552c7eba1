//! The only writer of skills, manifests, locks and state. It knows what to do, and never why.
//!
//! A commit stages new content where dsh can't see it, syncs, writes a journal, checks that the disk
//! is still as planned, renames, and syncs again. An error rolls it back. After a crash, the next
//! run finishes it. Every byte that a rename displaces lands in the run's folder in history.

pub(crate) mod bases;
mod commit;
mod credentials;
mod disk;
mod fault;
pub(crate) mod history;
mod journal;
mod layout;
mod op;
mod preflight;
pub(crate) mod reverse;
mod stage;
mod sync;
pub(crate) mod trim;

use std::path::{Path, PathBuf};

pub(crate) use self::commit::Transaction;
pub(crate) use self::op::{Item, Op, Verb};
pub(crate) use self::preflight::check;
pub(crate) use self::stage::Staging;
use crate::base::{Problem, Result};

/// The right to write, held by one process at a time.
pub(crate) struct Writer {
    folder: PathBuf,
    _lock: fs_err::File,
    /// Whether an interrupted run was finished on taking the lock.
    pub recovered: bool,
}

impl Writer {
    /// Takes the lock of the state `folder`, and finishes what an interrupted run left.
    pub fn acquire(folder: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        create_state_folder(folder)?;
        let lock = fs_err::OpenOptions::new().create(true).write(true).open(folder.join("lock"))?;
        if lock.file().try_lock().is_err() {
            on_wait();
            lock.file().lock().map_err(|error| Problem::from(error).within(lock.path().display()))?;
        }
        let mut writer = Self { folder: folder.to_owned(), _lock: lock, recovered: false };
        writer.recovered = writer.recover()?;
        Ok(writer)
    }
}

/// Makes the state folder, which only its owner may enter and which keeps itself out of git.
pub(crate) fn create_state_folder(folder: &Path) -> Result<()> {
    if !std::fs::metadata(folder.join(".gitignore")).is_ok_and(|meta| meta.len() > 0) {
        disk::create_private(folder)?;
        fs_err::write(folder.join(".gitignore"), "*\n")?;
    }
    Ok(())
}

/// Whether a run is under way, or was interrupted.
pub(crate) fn is_pending(folder: &Path) -> bool {
    folder.join(journal::PENDING).exists()
}
