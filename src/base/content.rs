//! File contents that are described now and read later, so that no stage holds a whole skill in memory.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::digest::Digest;
use super::error_kind::ErrorKind;
use super::limits;
use super::privacy::{Barred, Privacy};
use super::problem::{Problem, Result};
use super::text::{Text, t};

/// What consumes one file's bytes.
pub(crate) type Consumer<'a> = &'a mut dyn FnMut(&mut dyn Read) -> io::Result<()>;

/// Something that holds many files, each under a key of its own choosing.
pub(crate) trait Blobs: Send + Sync {
    fn read(&self, key: &str, consume: Consumer) -> io::Result<()>;
}

/// Where the bytes of one file are.
#[derive(Clone)]
pub(crate) enum Content {
    Bytes(Arc<[u8]>),
    File(PathBuf),
    Blob(Arc<dyn Blobs>, String),
}

impl Content {
    pub fn read(&self, consume: Consumer) -> io::Result<()> {
        match self {
            Self::Bytes(bytes) => consume(&mut &bytes[..]),
            Self::File(path) => consume(&mut fs_err::File::open(path)?),
            Self::Blob(blobs, key) => blobs.read(key, consume),
        }
    }

    pub fn bytes(&self, limit: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read(&mut |reader| {
            bytes = limits::read_up_to(reader, limit)?;
            Ok(())
        })?;
        Ok(bytes)
    }

    /// The content, if it is text in any encoding that has no NUL bytes, and of a size that can be merged.
    pub fn lines(&self) -> Option<Vec<u8>> {
        self.bytes(limits::TEXT_BYTES).ok().filter(|bytes| !bytes.contains(&0))
    }

    /// The same, if it is UTF-8.
    pub fn text(&self) -> Option<String> {
        String::from_utf8(self.lines()?).ok()
    }
}

/// A file to be written: where its bytes come from, and what they must hash to.
#[derive(Clone)]
pub(crate) struct NewFile {
    pub content: Content,
    pub digest: Digest,
    pub size: u64,
    pub executable: bool,
    pub privacy: Privacy,
}

impl NewFile {
    pub fn of(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self {
            digest: Digest::of(&bytes),
            size: bytes.len() as u64,
            executable: false,
            privacy: Privacy::default(),
            content: Content::Bytes(bytes.into()),
        }
    }

    /// Describes `content` by reading it once. A file on disk is as private as it is there.
    pub fn measure(content: Content, executable: bool) -> Result<Self> {
        let mut measured = (Digest::default(), 0);
        content.read(&mut |reader| {
            measured = Digest::stream(&mut reader.take(limits::UNPACKED_BYTES + 1), |_| Ok(()))?;
            Ok(())
        })?;
        let privacy = match &content {
            Content::File(path) => Privacy::of_file(Barred::at(path)),
            Content::Bytes(_) | Content::Blob(..) => Privacy::default(),
        };
        Ok(Self { content, digest: measured.0, size: measured.1, executable, privacy })
    }

    /// The same file with other bytes.
    pub fn with(&self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { executable: self.executable, privacy: self.privacy, ..Self::of(bytes) }
    }

    /// The same file with the bytes of another. It is as private as the more private of the two.
    pub fn with_content_of(&self, other: Self) -> Self {
        let mut privacy = self.privacy;
        privacy.file = privacy.file.and(other.privacy.file);
        Self { executable: self.executable, privacy, ..other }
    }

    /// Streams the bytes into `each`, and fails at the end if they are no longer the ones described.
    pub fn stream(&self, mut each: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        self.content.read(&mut |reader| {
            if Digest::stream(&mut reader.take(self.size + 1), &mut each)?.0 == self.digest {
                return Ok(());
            }
            Err(stale(t!("a source changed while it was being read", "来源在读取过程中发生了变化")).into())
        })
    }

    /// All that [`NewFile::stream`] gives.
    pub fn verified(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.size as usize);
        self.stream(|chunk| bytes.write_all(chunk))?;
        Ok(bytes)
    }
}

/// Stages a new skill's files while they are read to be hashed, which is before there is a plan.
///
/// Without it, a first install would read every file twice. Sources call it, and the transaction
/// implements it, so neither needs to know the other.
pub(crate) trait EarlyStaging: Sync {
    /// Announces the files of a skill that may be installed as `folder`. Returns where to send each
    /// one, or `None` if they are not to be staged early.
    fn begin_folder(&self, folder: &Path, files: &[&str]) -> Option<FileSink<'_>>;
}

/// Takes a file's path within its folder, its digest, whether it is executable, who may not read it, and its bytes.
pub(crate) type FileSink<'a> = Box<dyn Fn(&str, Digest, bool, Barred, &[u8]) + Sync + 'a>;

/// The problem with a plan that the disk no longer fits.
pub(crate) fn stale(message: Text) -> Problem {
    Problem::new(ErrorKind::Stale, message)
        .hint(t!("nothing was changed; run the command again", "未做任何更改；请重新运行命令"))
}
