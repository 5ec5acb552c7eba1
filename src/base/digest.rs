//! SHA-256 digests of files and of file lists.

use std::cell::RefCell;
use std::fmt;
use std::io::{self, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest(pub [u8; 32]);

thread_local!(static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 << 10]));

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Streams `reader` into `each` in constant memory, and returns the digest and the length.
    pub fn stream(reader: &mut dyn Read, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<(Self, u64)> {
        BUFFER.with_borrow_mut(|buffer| {
            let mut hasher = Sha256::new();
            let mut size = 0;
            loop {
                match reader.read(buffer) {
                    Ok(0) => return Ok((Self(hasher.finalize().into()), size)),
                    Ok(count) => {
                        hasher.update(&buffer[..count]);
                        each(&buffer[..count])?;
                        size += count as u64;
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
        })
    }

    pub fn of_file(path: &Path) -> io::Result<Self> {
        Ok(Self::stream(&mut fs_err::File::open(path)?, |_| Ok(()))?.0)
    }

    /// The digest of a list of files that is sorted by path: each path, a zero byte, and its digest.
    pub fn of_list<'a>(files: impl IntoIterator<Item = (&'a str, Digest)>) -> Self {
        let mut hasher = Sha256::new();
        for (path, digest) in files {
            hasher.update(path);
            hasher.update([0]);
            hasher.update(digest.0);
        }
        Self(hasher.finalize().into())
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.strip_prefix("sha256:").unwrap_or(text), &mut bytes).ok()?;
        Some(Self(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
