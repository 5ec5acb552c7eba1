//! What the standard library does not tell about a file on Windows.

use std::os::windows::{fs::OpenOptionsExt, io::AsRawHandle};
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{
    FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandleEx,
};

/// When the file's content or attributes last changed, in 100 ns steps since 1601.
#[allow(unsafe_code)]
pub(super) fn change_time(path: &Path) -> Option<u64> {
    let mut options = std::fs::OpenOptions::new();
    let file = options.access_mode(FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path).ok()?;
    let mut info = FILE_BASIC_INFO::default();
    let size = size_of::<FILE_BASIC_INFO>() as u32;
    // SAFETY: the handle is open, and the buffer has the type and size that `FileBasicInfo` asks for.
    let done =
        unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut info).cast(), size) };
    (done != 0).then_some(info.ChangeTime.max(info.LastWriteTime) as u64)
}
