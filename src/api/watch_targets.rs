//! What a run was computed from, so that the daemon and the panel know which files to watch.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// What a run tells the watcher about the next one.
#[derive(Clone, Debug, Default)]
pub(crate) struct WatchTargets {
    /// Whether a removal was left for later.
    pub postponed: bool,
    /// The roots, manifests, locks, patches and local sources, whether or not they exist.
    pub paths: Vec<PathBuf>,
    /// Folders that no cache speaks for, in which any new name matters.
    pub folders: Vec<PathBuf>,
    /// The addresses that need fetching.
    pub missed: BTreeSet<String>,
}
