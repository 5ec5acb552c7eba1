//! Evidence, from `stat` alone, that files are as they were when they were read.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The stamp of a path at which nothing is.
const MISSING: u64 = 0;
/// A stamp that never matches. It is for a file so new that another write could leave the same timestamps.
const RACY: u64 = 1;

/// When the file last changed, and a hash of everything that changes with it.
#[cfg(unix)]
fn identify(_path: &Path, meta: &Metadata) -> (Duration, u64) {
    use std::os::unix::fs::MetadataExt;
    let times = [meta.ctime(), meta.ctime_nsec(), meta.mtime(), meta.mtime_nsec()].map(|time| time as u64);
    (
        Duration::new(meta.ctime().max(0) as u64, times[1] as u32),
        mix(times.into_iter().chain([meta.size(), meta.ino()])),
    )
}

/// Windows keeps a change time too, but only gives it for an open handle.
#[cfg(windows)]
fn identify(path: &Path, meta: &Metadata) -> (Duration, u64) {
    use std::os::windows::fs::MetadataExt;
    let Some(ticks) = super::windows::change_time(path) else { return (Duration::MAX, RACY) };
    let changed = Duration::from_nanos(ticks.saturating_sub(116_444_736_000_000_000).saturating_mul(100));
    (
        changed,
        mix([ticks, meta.last_write_time(), meta.file_size(), meta.creation_time(), meta.file_attributes().into()]),
    )
}

/// Hashes the fields into a stamp that is neither [`MISSING`] nor [`RACY`].
fn mix(fields: impl IntoIterator<Item = u64>) -> u64 {
    let step = |hash: u64, field: u64| (hash ^ field).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    fields.into_iter().fold(0, step).max(RACY + 1)
}

/// The stamp that a path has now.
fn current(path: &Path) -> u64 {
    match std::fs::metadata(path) {
        Ok(meta) => identify(path, &meta).1,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => MISSING,
        Err(_) => RACY,
    }
}

/// [`current`] for paths below one base. Walking the base's own path costs as much as the `stat`, so
/// where there are several it is opened once.
#[cfg(target_os = "linux")]
fn current_below(base: &Path, count: usize) -> impl Fn(&str) -> u64 + Sync {
    use rustix::fs::{AtFlags, Mode, OFlags, open, statat};
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = if count > 2 { open(base, flags, Mode::empty()).ok() } else { None };
    move |relative| match folder.as_ref().and_then(|folder| statat(folder, relative, AtFlags::EMPTY_PATH).ok()) {
        #[allow(clippy::unnecessary_cast, reason = "the widths of these fields differ between targets")]
        Some(s) => mix([
            s.st_ctime as u64,
            s.st_ctime_nsec as u64,
            s.st_mtime as u64,
            s.st_mtime_nsec as u64,
            s.st_size as u64,
            s.st_ino as u64,
        ]),
        None => current(&under(base, relative)),
    }
}

#[cfg(not(target_os = "linux"))]
fn current_below(base: &Path, _count: usize) -> impl Fn(&str) -> u64 + Sync {
    move |relative| current(&under(base, relative))
}

/// Joins a `/`-separated relative path to `base`; the empty path is `base` itself. `..` is not looked up on disk.
pub(crate) fn under(base: &Path, relative: &str) -> PathBuf {
    let mut path = PathBuf::with_capacity(base.as_os_str().len() + relative.len() + 1);
    path.push(base);
    for part in relative.split('/') {
        match part {
            "" => {}
            ".." => {
                path.pop();
            }
            name => path.push(name),
        }
    }
    path
}

pub(crate) fn is_executable(meta: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(meta) & 0o100 != 0;
    #[cfg(not(unix))]
    return meta.is_dir();
}

/// The files and folders that a computed value rests on, relative to one base.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StatFingerprint {
    /// Each path followed by a zero byte.
    paths: String,
    /// One for each path.
    stamps: Vec<u64>,
    /// Whether a path leads through a link, to where no watcher looks.
    pub behind_link: bool,
}

impl StatFingerprint {
    /// Notes the state of a path, links followed. Call it before reading the path.
    pub fn see(&mut self, base: &Path, relative: &str) -> std::io::Result<Metadata> {
        let path = under(base, relative);
        let meta = std::fs::metadata(&path);
        let was_just_noted = self.paths.rsplit_terminator('\0').next() == Some(relative);
        if was_just_noted {
            return meta;
        }
        self.stamps.push(match &meta {
            Ok(meta) => {
                let (changed, stamp) = identify(&path, meta);
                // Whole seconds betray a coarse filesystem, such as FAT with its two-second steps.
                let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 20 });
                let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
                if now.abs_diff(changed) < tick { RACY } else { stamp }
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => MISSING,
            Err(_) => RACY,
        });
        self.paths.push_str(relative);
        self.paths.push('\0');
        meta
    }

    /// This fingerprint of one archive, for a base that is the imaginary folder `part` inside it.
    pub fn rebased_to(&self, part: &str) -> Self {
        let up = "../".repeat(part.split('/').filter(|name| !name.is_empty()).count());
        Self { paths: self.paths().flat_map(|_| [&up, "\0"]).collect(), stamps: self.stamps.clone(), ..*self }
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.split_terminator('\0')
    }

    /// Whether every path is still as it was when it was noted.
    pub fn matches_disk(&self, base: &Path) -> bool {
        let current = current_below(base, self.stamps.len());
        let is_unchanged = |(relative, &stamp): (&str, &u64)| stamp != RACY && current(relative) == stamp;
        if self.stamps.len() < 512 {
            return self.paths().zip(&self.stamps).all(is_unchanged);
        }
        self.paths().collect::<Vec<_>>().into_par_iter().zip(&self.stamps).all(is_unchanged)
    }
}
