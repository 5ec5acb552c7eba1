//! The stat cache: values computed from files, kept for as long as those files stay the same.
//!
//! Invariant: deleting or damaging a cache file costs time and nothing else.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::frame;
use super::stamp::{StatFingerprint, under};

/// Raise this with any change to a cached type, or to how a cached value is computed.
const VERSION: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Entry<V> {
    fingerprint: StatFingerprint,
    value: Arc<V>,
    /// Whether this process has asked for it.
    #[serde(skip)]
    is_used: AtomicBool,
    /// Whether its fingerprint was found to match since the last [`Cache::invalidate`] that concerned it.
    /// A long-running process then need not look at the disk again.
    #[serde(skip)]
    is_verified: AtomicBool,
}

/// How many entries that this process did not use are kept, beyond as many as it did use.
const SPARE_ENTRIES: usize = 30_000;

/// Keys are a base path, a zero byte, and a detail that tells values of one base apart.
type Entries<V> = HashMap<String, Arc<Entry<V>>>;

/// Values by the path that they were computed from, kept in one file that is read on first use.
pub(crate) struct Cache<V> {
    file: PathBuf,
    entries: OnceLock<RwLock<Entries<V>>>,
    is_dirty: AtomicBool,
}

/// What may have changed on disk since the caches were last used.
pub(crate) enum Invalidation<'a> {
    Everything,
    /// These paths, what is inside them, and the folders that hold them.
    Paths {
        exact: HashSet<&'a Path>,
        above: HashSet<&'a Path>,
    },
    /// A cached value proved wrong, so none is believed.
    Discard,
}

impl<V> Cache<V> {
    /// A cache with no entries and no file, for a reading that nothing is to remember.
    pub fn throwaway() -> Self {
        Self { file: PathBuf::new(), entries: RwLock::default().into(), is_dirty: AtomicBool::new(false) }
    }
}

impl<'a> Invalidation<'a> {
    pub fn paths(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let exact: HashSet<_> = paths.into_iter().collect();
        let above = exact.iter().flat_map(|path| path.ancestors()).collect();
        Self::Paths { exact, above }
    }

    /// Whether a value that was computed from `base` may be out of date.
    fn concerns(&self, base: &Path) -> bool {
        match self {
            Self::Paths { exact, above } => above.contains(base) || base.ancestors().any(|path| exact.contains(path)),
            Self::Everything | Self::Discard => true,
        }
    }
}

fn base_of(key: &str) -> &Path {
    Path::new(key.split('\0').next().unwrap_or(key))
}

impl<V: Serialize + DeserializeOwned + Send + Sync> Cache<V> {
    pub fn new(file: PathBuf) -> Self {
        Self { file, entries: OnceLock::new(), is_dirty: AtomicBool::new(false) }
    }

    /// Reads the cache file, unless that is done already.
    pub fn load(&self) {
        self.entries();
    }

    fn entries(&self) -> &RwLock<Entries<V>> {
        self.entries.get_or_init(|| {
            let stored = std::fs::read(&self.file).ok().and_then(|bytes| frame::decode(VERSION, &bytes).ok());
            RwLock::new(stored.unwrap_or_default())
        })
    }

    fn key(base: &Path, detail: &str) -> String {
        [&base.to_string_lossy(), "\0", detail].concat()
    }

    /// The value stored for `base` and `detail`, if the files that it came from are unchanged.
    pub fn get(&self, base: &Path, detail: &str) -> Option<Arc<V>> {
        let key = Self::key(base, detail);
        let entry = self.entries().read().unwrap_or_else(PoisonError::into_inner).get(&key)?.clone();
        if !entry.is_verified.load(Relaxed) && !entry.fingerprint.matches_disk(base) {
            return None;
        }
        entry.is_used.store(true, Relaxed);
        // No watcher reports a change behind a link, so such an entry is checked every time.
        entry.is_verified.store(!entry.fingerprint.behind_link, Relaxed);
        Some(entry.value.clone())
    }

    /// Stores a value, which stays valid for as long as `fingerprint` matches the disk.
    pub fn put(&self, base: &Path, detail: &str, fingerprint: StatFingerprint, value: V) -> Arc<V> {
        let value = Arc::new(value);
        let entry = Entry { fingerprint, value: value.clone(), is_used: true.into(), is_verified: false.into() };
        self.entries().write().unwrap_or_else(PoisonError::into_inner).insert(Self::key(base, detail), entry.into());
        self.is_dirty.store(true, Relaxed);
        value
    }

    /// Makes the values that a change concerns be checked against the disk before their next use.
    pub fn invalidate(&self, invalidation: &Invalidation) {
        if let Invalidation::Discard = invalidation {
            self.entries().write().unwrap_or_else(PoisonError::into_inner).clear();
            return;
        }
        let Some(entries) = self.entries.get() else { return };
        for (key, entry) in entries.read().unwrap_or_else(PoisonError::into_inner).iter() {
            if invalidation.concerns(base_of(key)) {
                entry.is_verified.store(false, Relaxed);
            }
        }
    }

    /// Adds every folder in which a change could outdate a value that this process has used.
    pub fn folders(&self, folders: &mut HashSet<PathBuf>) {
        let Some(entries) = self.entries.get() else { return };
        for (key, entry) in entries.read().unwrap_or_else(PoisonError::into_inner).iter() {
            if entry.is_used.load(Relaxed) {
                let parents: HashSet<_> =
                    entry.fingerprint.paths().map(|path| path.rsplit_once('/').map_or("", |split| split.0)).collect();
                folders.extend(parents.into_iter().map(|parent| under(base_of(key), parent)));
            }
        }
    }

    /// Writes the cache if it changed and its folder can be made. Failing to is harmless.
    pub fn save(&self) {
        if !self.is_dirty.swap(false, Relaxed) {
            return;
        }
        let mut entries = self.entries().write().unwrap_or_else(PoisonError::into_inner);
        let used = entries.values().filter(|entry| entry.is_used.load(Relaxed)).count();
        if entries.len() > 2 * used + SPARE_ENTRIES {
            entries.retain(|_, entry| entry.is_used.load(Relaxed));
        }
        // The file is written in place: the checksum exposes a torn file, and no temporary one can be left behind.
        let write = || std::fs::File::create(&self.file)?.write_all(&frame::encode(VERSION, &*entries)?);
        let _: std::io::Result<()> = write();
    }
}
