//! Lock files that allow only one daemon for each manifest.

use std::path::PathBuf;

use crate::base::{Digest, file_lock, paths, t};
use crate::{Env, ErrorKind, Problem, Result};

/// The locks of one daemon, which are released when this is dropped.
pub(super) struct Claim {
    _locks: Vec<fs_err::File>,
}

fn folder(env: &Env) -> PathBuf {
    env.state_dir().join("watch")
}

impl Claim {
    /// Claims the manifests, or fails if another daemon has one of them.
    pub fn acquire(env: &Env, manifests: &[PathBuf]) -> Result<Self> {
        let folder = folder(env);
        fs_err::create_dir_all(&folder)?;
        let mut manifests: Vec<_> = manifests.iter().map(|path| paths::real(path)).collect();
        manifests.dedup();
        let mut locks = Vec::new();
        for path in manifests {
            let name = format!("{:.16}", Digest::of(path.as_os_str().as_encoded_bytes()));
            let lock = fs_err::File::create(folder.join(name))?;
            if !file_lock::try_lock(&lock)? {
                let message = t!(
                    "another `dsh-skills watch` is watching {path}",
                    "已有另一个 `dsh-skills watch` 在监视 {path}",
                    path = path.display()
                );
                return Err(Problem::new(ErrorKind::AlreadyWatching, message).hint(t!(
                    "stop that one first; `dsh-skills service status` tells whether it is the service",
                    "请先停止它；`dsh-skills service status` 可查看它是否为后台服务"
                )));
            }
            locks.push(lock);
        }
        Ok(Self { _locks: locks })
    }

    /// Whether any daemon of this dsh home holds a claim.
    pub fn is_any_held(env: &Env) -> bool {
        let entries = std::fs::read_dir(folder(env)).into_iter().flatten().flatten();
        entries
            .filter_map(|entry| std::fs::File::open(entry.path()).ok())
            .any(|lock| matches!(lock.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
    }
}
