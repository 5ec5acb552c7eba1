//! The envelope of every binary file that we store: magic, format version, checksum, postcard body.

use serde::{Serialize, de::DeserializeOwned};

use super::error_kind::ErrorKind;
use super::problem::{Problem, optional};
use super::text::t;

const MAGIC: &[u8; 4] = b"DSKL";

/// Why a stored file can't be decoded.
pub(crate) enum Unreadable {
    Damaged,
    /// Intact, but in another version of the format.
    Version(u32),
}

pub(crate) fn encode(version: u32, value: &impl Serialize) -> std::io::Result<Vec<u8>> {
    // Postcard writes an array of bytes as it is.
    let header = [*MAGIC, version.to_le_bytes(), [0; 4]];
    let mut bytes = postcard::to_stdvec(&(header, value)).map_err(std::io::Error::other)?;
    let checksum = checksum(version, &bytes[12..]);
    bytes[8..12].copy_from_slice(&checksum.to_le_bytes());
    Ok(bytes)
}

pub(crate) fn decode<T: DeserializeOwned>(version: u32, bytes: &[u8]) -> Result<T, Unreadable> {
    let (header, body) = bytes.split_first_chunk::<12>().ok_or(Unreadable::Damaged)?;
    let [magic, found, sum] = header.as_chunks::<4>().0 else { return Err(Unreadable::Damaged) };
    let found = u32::from_le_bytes(*found);
    if magic != MAGIC || checksum(found, body) != u32::from_le_bytes(*sum) {
        return Err(Unreadable::Damaged);
    }
    if found != version {
        return Err(Unreadable::Version(found));
    }
    postcard::from_bytes(body).map_err(|_| Unreadable::Damaged)
}

/// The value in a stored file; `None` if the file is missing or damaged.
pub(crate) fn read<T: DeserializeOwned>(version: u32, path: &std::path::Path) -> Result<Option<T>, Problem> {
    match optional(fs_err::read(path))?.map(|bytes| decode(version, &bytes)) {
        Some(Ok(value)) => Ok(Some(value)),
        Some(Err(Unreadable::Version(found))) => Err(too_new(path, found)),
        Some(Err(Unreadable::Damaged)) | None => Ok(None),
    }
}

fn checksum(version: u32, body: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(version);
    hasher.update(body);
    hasher.finalize()
}

/// The problem with a stored file that a later release wrote.
pub(crate) fn too_new(path: &std::path::Path, version: impl std::fmt::Display) -> Problem {
    let path = path.display();
    Problem::new(
        ErrorKind::NewerFormat,
        t!(
            "{path} is in format {version}, which this release does not know",
            "{path} 的格式版本为 {version}，当前版本无法识别"
        ),
    )
    .hint(t!("upgrade dsh-skills", "请升级 dsh-skills"))
}
