//! Records which files a cached value was computed from.

use std::fs::Metadata;
use std::io;
use std::path::Path;

use crate::base::stamp::StatFingerprint;

/// Builds the fingerprint of one cached value while a store is read.
pub(super) struct StatRecorder<'a> {
    /// The folder or file within the source that the value is about.
    pub part: &'a str,
    /// Where `part` is on disk. The fingerprint's paths are relative to it.
    pub base: &'a Path,
    pub fingerprint: StatFingerprint,
}

impl StatRecorder<'_> {
    /// Records the state of a path of the source. Call it before reading that path.
    pub fn record(&mut self, path: &str) -> io::Result<Metadata> {
        let relative = path.strip_prefix(self.part).unwrap_or(path).trim_start_matches('/');
        self.fingerprint.see(self.base, relative)
    }
}
