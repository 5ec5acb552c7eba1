//! Changes a mode, also on a filesystem that refuses `chmod`, such as FAT or a network share.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::base::{ErrorKind, Problem, t};

/// A refusal is an error only if the mode that stays lacks a right of the owner, or lets more people in.
pub(super) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let Err(error) = std::fs::set_permissions(path, Permissions::from_mode(mode)) else { return Ok(()) };
    let actual = fs_err::metadata(path)?.permissions().mode();
    let serves_owner = mode & !actual & 0o700 == 0;
    let is_wider = actual & !mode & 0o066 != 0;
    if serves_owner && !is_wider {
        return Ok(());
    }
    let (path, mode) = (path.display(), mode & 0o777);
    let message = t!(
        "the filesystem refuses `chmod {mode:o}` on {path}: {error}",
        "文件系统拒绝对 {path} 执行 `chmod {mode:o}`：{error}"
    );
    let problem = Problem::new(ErrorKind::Io, message);
    Err(match error.kind() {
        io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported => problem.hint(t!(
            "mount it as your own and with umask=077, or keep that folder on a filesystem that has permissions",
            "请以你自己的身份并用 umask=077 挂载，或将该文件夹放在支持权限的文件系统上"
        )),
        _ => problem,
    }
    .into())
}
