//! Random access to files that arrive as one stream: in memory while small, then in a nameless file.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::SpooledTempFile;

use crate::base::HashMap;
use crate::base::content::{Blobs, Consumer};

const IN_MEMORY: usize = 4 << 20;

pub(super) struct Spool(Mutex<Inner>);

struct Inner {
    file: SpooledTempFile,
    ranges: HashMap<String, Range<u64>>,
}

impl Spool {
    pub fn new(scratch: &Path) -> Self {
        let file = match std::fs::create_dir_all(scratch) {
            Ok(()) => SpooledTempFile::new_in(IN_MEMORY, scratch),
            Err(_) => SpooledTempFile::new(IN_MEMORY),
        };
        Self(Mutex::new(Inner { file, ranges: HashMap::default() }))
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, key: &str, reader: &mut dyn Read) -> io::Result<()> {
        let mut inner = self.inner();
        let start = inner.file.seek(SeekFrom::End(0))?;
        let size = io::copy(reader, &mut inner.file)?;
        inner.ranges.insert(key.into(), start..start + size);
        Ok(())
    }

    pub fn has(&self, key: &str) -> bool {
        self.inner().ranges.contains_key(key)
    }
}

/// Reads what is left of one file's range.
struct Slice<'a>(&'a Spool, Range<u64>);

impl Read for Slice<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self(spool, range) = self;
        if range.is_empty() {
            return Ok(0);
        }
        let file = &mut spool.inner().file;
        file.seek(SeekFrom::Start(range.start))?;
        let count = file.take(range.end - range.start).read(buffer)?;
        range.start += count as u64;
        Ok(count)
    }
}

impl Blobs for Spool {
    fn read(&self, key: &str, consume: Consumer) -> io::Result<()> {
        let range = self.inner().ranges.get(key).cloned().ok_or(io::ErrorKind::NotFound)?;
        consume(&mut Slice(self, range))
    }
}
