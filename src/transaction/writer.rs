//! The lock on the state folder, through which every write goes.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::commit::{self, Transaction};
use super::journal::PENDING;
use super::stage::Staging;
use super::{disk, recover, trim};
use crate::base::shell::ShellVariables;
use crate::base::{Result, file_lock};

/// The right to write, held by one process at a time.
pub(crate) struct Writer {
    state_dir: PathBuf,
    _lock: fs_err::File,
    /// Whether an interrupted run was finished on taking the lock.
    pub recovered: bool,
}

impl Writer {
    /// Takes the lock of the state folder, and finishes what an interrupted run left.
    pub fn acquire(state_dir: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        create_state_folder(state_dir)?;
        let lock = fs_err::OpenOptions::new().create(true).write(true).open(state_dir.join("lock"))?;
        if !file_lock::try_lock(&lock)? {
            on_wait();
            file_lock::lock(&lock)?;
        }
        let recovered = recover::recover(state_dir)?;
        Ok(Self { state_dir: state_dir.to_owned(), _lock: lock, recovered })
    }

    /// Somewhere for the next transaction's content, which costs nothing until it is used.
    pub fn staging(&self) -> Staging {
        Staging::new(self.state_dir.join(PENDING))
    }

    /// Applies a transaction. Returns the run's number in history, if it has an entry.
    pub fn commit(&self, transaction: Transaction) -> Result<Option<u64>> {
        commit::commit(&self.state_dir, transaction)
    }

    /// Stores the shell's variables if they have changed. Only the owner may read them: a proxy's may hold a password.
    pub fn remember_shell(&self, seen: ShellVariables) -> Result<()> {
        let known = ShellVariables::load(&self.state_dir)?;
        let next = known.updated(seen);
        if next == known {
            return Ok(());
        }
        let path = ShellVariables::path(&self.state_dir);
        let fresh = path.with_added_extension("next");
        disk::remove(&fresh)?;
        let mut options = fs_err::OpenOptions::new();
        #[cfg(unix)]
        fs_err::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(&fresh)?;
        file.write_all(&next.encode()?)?;
        file.sync_all()?;
        drop(file);
        Ok(disk::rename(&fresh, &path)?)
    }

    /// Deletes [`trim::expendable`] folders, and the merge bases that only they needed.
    pub fn collect(&self, folders: &[PathBuf]) -> Result<()> {
        trim::collect(&self.state_dir, folders)
    }
}

/// Makes the state folder, which only its owner may enter and which keeps itself out of git.
pub(crate) fn create_state_folder(state_dir: &Path) -> Result<()> {
    let gitignore = state_dir.join(".gitignore");
    let is_set_up = std::fs::metadata(&gitignore).is_ok_and(|meta| meta.len() > 0);
    if !is_set_up {
        disk::create_private(state_dir)?;
        fs_err::write(gitignore, "*\n")?;
    }
    Ok(())
}

/// Whether a run is under way, or was interrupted.
pub(crate) fn is_pending(state_dir: &Path) -> bool {
    state_dir.join(PENDING).exists()
}
