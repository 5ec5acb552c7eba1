//! Locks on files, which tell a lock that is held from a filesystem that has none.

use std::fs::TryLockError;
use std::io;

use super::error_kind::ErrorKind;
use super::problem::{Problem, Result};
use super::text::t;

/// Takes the lock, or returns false if another process holds it.
pub(crate) fn try_lock(file: &fs_err::File) -> Result<bool> {
    match file.file().try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(refused(file, &error)),
    }
}

/// Waits for the lock.
pub(crate) fn lock(file: &fs_err::File) -> Result<()> {
    file.file().lock().map_err(|error| refused(file, &error))
}

fn refused(file: &fs_err::File, error: &io::Error) -> Problem {
    let path = file.path().display();
    let message = t!("the filesystem refuses to lock {path}: {error}", "文件系统拒绝锁定 {path}：{error}");
    Problem::new(ErrorKind::Io, message).hint(t!(
        "mount it with locking, or keep that folder on a local disk",
        "请在挂载时启用文件锁，或将该文件夹放在本地磁盘上"
    ))
}
