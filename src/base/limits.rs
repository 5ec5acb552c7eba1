//! Every limit on input. `docs/safety.md` states the same figures.

use std::io::Read;

use super::error_kind::ErrorKind;
use super::problem::{Problem, Result};
use super::text::{Text, t};

const MIB: u64 = 1 << 20;

/// A manifest, lock or patch.
pub(crate) const DOCUMENT_BYTES: u64 = 8 * MIB;
/// One `SKILL.md`.
pub(crate) const SKILL_FILE_BYTES: u64 = 16 * MIB;
/// The YAML between the fences.
pub(crate) const FRONTMATTER_BYTES: usize = 256 << 10;
/// A file that is merged, diffed or patched as text.
pub(crate) const TEXT_BYTES: u64 = 2 * MIB;
/// One file given to the panel.
pub(crate) const UPLOAD_BYTES: u64 = 200 * MIB;
/// One download.
pub(crate) const DOWNLOAD_BYTES: u64 = 1024 * MIB;
/// One archive or skill, unpacked.
pub(crate) const UNPACKED_BYTES: u64 = 2048 * MIB;
/// An archive may unpack to this much whatever its compression ratio.
pub(crate) const ANY_RATIO_BYTES: u64 = 256 * MIB;
/// Unpacked size over packed size, for larger archives.
pub(crate) const RATIO: u64 = 200;
/// Entries in one archive or skill.
pub(crate) const ENTRIES: usize = 200_000;
/// One name pattern.
pub(crate) const PATTERN_BYTES: usize = 1000;
/// Folders within folders.
pub(crate) const DEPTH: usize = 64;

pub(crate) fn exceeded(what: Text, limit: impl std::fmt::Display) -> Problem {
    Problem::new(ErrorKind::Limit, what.because(&t!("over the limit of {limit}", "超过上限 {limit}")))
        .hint(t!("split it, or leave out what the skill does not need", "请拆分，或去掉技能不需要的内容"))
}

pub(crate) fn too_large(limit: u64) -> Problem {
    exceeded(t!("too large", "太大"), format!("{} MiB", limit / MIB))
}

/// Reads to the end, unless that is more than `limit` bytes away.
pub(crate) fn read_up_to(reader: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(16 << 10);
    reader.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(bytes) }
}
