//! Who is kept from reading a file, so that no copy of it is readable by more people.
//!
//! On Windows nobody is, as far as this module knows: a file there gets its folder's access list.

use std::fs::Metadata;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Which of "the group" and "everyone else" may not read one file, or enter one folder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Barred(u8);

impl Barred {
    pub const NOBODY: Self = Self(0);
    const GROUP: u8 = 1;
    const OTHERS: u8 = 2;
    pub const ALL_BUT_OWNER: Self = Self(Self::GROUP | Self::OTHERS);

    /// From Unix permissions. An archive that has none gives zero, which bars nobody.
    pub fn of_mode(mode: u32) -> Self {
        if mode & 0o777 == 0 {
            return Self::NOBODY;
        }
        let group = if mode & 0o040 == 0 { Self::GROUP } else { 0 };
        let others = if mode & 0o004 == 0 { Self::OTHERS } else { 0 };
        Self(group | others)
    }

    #[cfg(unix)]
    pub fn of(meta: &Metadata) -> Self {
        Self::of_mode(std::os::unix::fs::MetadataExt::mode(meta))
    }

    #[cfg(not(unix))]
    pub fn of(_meta: &Metadata) -> Self {
        Self::NOBODY
    }

    /// Of what is at `path`, links followed.
    pub fn at(path: &Path) -> Self {
        std::fs::metadata(path).map_or(Self::NOBODY, |meta| Self::of(&meta))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn except(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Whether it bars anyone whom `other` lets in.
    pub fn exceeds(self, other: Self) -> bool {
        self.except(other) != Self::NOBODY
    }

    /// `mode` without any permission for those who are barred.
    #[cfg(unix)]
    pub fn narrow(self, mode: u32) -> u32 {
        let group = if self.0 & Self::GROUP == 0 { 0 } else { 0o070 };
        let others = if self.0 & Self::OTHERS == 0 { 0 } else { 0o007 };
        mode & !(group | others)
    }

    /// Takes the permissions for what is at `path` away from those who are barred.
    #[cfg(unix)]
    pub fn apply(self, path: &Path) -> std::io::Result<()> {
        use std::os::unix::fs::PermissionsExt;
        if self == Self::NOBODY {
            return Ok(());
        }
        let mode = fs_err::metadata(path)?.permissions().mode();
        if self.narrow(mode) == mode {
            return Ok(());
        }
        fs_err::set_permissions(path, PermissionsExt::from_mode(self.narrow(mode)))
    }

    #[cfg(not(unix))]
    pub fn apply(self, _path: &Path) -> std::io::Result<()> {
        Ok(())
    }
}

/// Who is barred from one file of a skill, and from each of the skill's folders that hold it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Privacy {
    pub file: Barred,
    /// Two bits for each folder, with the innermost lowest. That leaves room for the deepest skill.
    folders: u128,
    /// How many folders there are, counting the skill's own.
    depth: u8,
}

impl Privacy {
    /// Of a file by itself.
    pub fn of_file(file: Barred) -> Self {
        Self { file, ..Self::default() }
    }

    /// Of the file `path` in the skill that is at `folder`.
    pub fn on_disk(folder: &Path, path: &str) -> Self {
        let folders = [""].into_iter().chain(super::paths::parents(path));
        let above = folders.fold(Self::default(), |above, inner| above.enter(Barred::at(&folder.join(inner))));
        Self { file: Barred::at(&folder.join(path)), ..above }
    }

    /// One folder further in.
    pub fn enter(self, folder: Barred) -> Self {
        Self { folders: (self.folders << 2) | u128::from(folder.0), depth: self.depth.saturating_add(1), ..self }
    }

    /// The file in the folders of `above`, unless it knows its own already.
    pub fn placed_in(self, above: Self) -> Self {
        if self.depth > 0 { self } else { Self { file: self.file, ..above } }
    }

    /// Who is barred from each folder, innermost first.
    pub fn folders(self) -> impl Iterator<Item = Barred> {
        (0..u32::from(self.depth)).map(move |up| Barred(self.folders.checked_shr(2 * up).unwrap_or(0) as u8 & 3))
    }

    /// Who can't read the file although they are let into the skill's own folder.
    pub fn within_skill(self) -> Barred {
        self.folders().take(usize::from(self.depth.saturating_sub(1))).fold(self.file, Barred::and)
    }

    /// Who can't read the file.
    pub fn overall(self) -> Barred {
        if self.folders == 0 { self.file } else { self.folders().fold(self.file, Barred::and) }
    }

    /// Closes the folders above the copy at `path` as the original's are.
    pub fn close_folders(self, path: &Path) -> std::io::Result<()> {
        if self.folders == 0 {
            return Ok(());
        }
        self.folders().zip(path.ancestors().skip(1)).try_for_each(|(barred, folder)| barred.apply(folder))
    }
}

/// Whether the filesystem at `path` is of a kind that stores each file's own mode.
#[cfg(target_os = "linux")]
pub(crate) fn keeps_modes(path: &Path) -> bool {
    // FAT, exFAT, two NTFS drivers, three kinds of SMB, 9p, FUSE, and the shared folders of VirtualBox and Parallels.
    const WITHOUT: [u32; 11] = [
        0x4d44,
        0x2011_bab0,
        0x5346_544e,
        0x7366_746e,
        0x517b,
        0xff53_4d42,
        0xfe53_4d42,
        0x0102_1997,
        0x6573_5546,
        0x786f_4256,
        0x7c7c_6673,
    ];
    #[allow(clippy::unnecessary_cast, reason = "the width of this field differs between targets")]
    rustix::fs::statfs(path).is_ok_and(|stat| !WITHOUT.contains(&(stat.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub(crate) fn keeps_modes(path: &Path) -> bool {
    let Ok(stat) = rustix::fs::statfs(path) else { return false };
    let name: Vec<_> = stat.f_fstypename.iter().take_while(|&&c| c != 0).map(|&c| c as u8).collect();
    matches!(&name[..], b"apfs" | b"hfs" | b"nfs" | b"zfs")
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub(crate) fn keeps_modes(_path: &Path) -> bool {
    cfg!(unix)
}
