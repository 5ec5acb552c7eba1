//! The stat caches that outlive a run.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::cache::{Cache, Invalidation};
use crate::base::privacy::Barred;
use crate::base::{Digest, Env, HashSet};
use crate::host::scan::Reading;
use crate::source::SourceCaches;

/// How an installed skill's files differ from what was written.
#[derive(Serialize, Deserialize)]
pub(crate) struct Drift {
    /// The recipe of the install that the disk was compared with.
    pub recipe: Digest,
    pub edited: Vec<String>,
    pub missing: Vec<String>,
    /// Whether a file that was installed as executable no longer is.
    pub has_lost_executable: bool,
    /// Who may not read each installed file. It is empty if everyone may read all of them.
    pub barred: Vec<Barred>,
}

pub(crate) struct Caches {
    /// What dsh makes of each entry of a root.
    pub readings: Cache<Reading>,
    pub drifts: Cache<Drift>,
    pub sources: Arc<SourceCaches>,
}

impl Caches {
    pub fn new(env: &Env) -> Self {
        let file = |name: &str| env.state_dir().join(format!("{name}.cache"));
        let sources = SourceCaches { layouts: Cache::new(file("layouts")), trees: Cache::new(file("trees")) };
        Self { readings: Cache::new(file("readings")), drifts: Cache::new(file("drifts")), sources: sources.into() }
    }

    /// Reads the cache files side by side, which is quicker than each on its first use.
    pub fn load(&self) {
        rayon::join(
            || rayon::join(|| self.readings.load(), || self.drifts.load()),
            || rayon::join(|| self.sources.layouts.load(), || self.sources.trees.load()),
        );
    }

    pub fn save(&self) {
        rayon::join(
            || rayon::join(|| self.readings.save(), || self.drifts.save()),
            || rayon::join(|| self.sources.layouts.save(), || self.sources.trees.save()),
        );
    }

    pub fn invalidate(&self, invalidation: &Invalidation) {
        self.readings.invalidate(invalidation);
        self.drifts.invalidate(invalidation);
        self.sources.layouts.invalidate(invalidation);
        self.sources.trees.invalidate(invalidation);
    }

    /// The folders in which a change would outdate a value that this process has used.
    pub fn folders_in_use(&self) -> HashSet<PathBuf> {
        let mut folders = HashSet::default();
        self.readings.folders(&mut folders);
        self.drifts.folders(&mut folders);
        self.sources.layouts.folders(&mut folders);
        self.sources.trees.folders(&mut folders);
        folders
    }
}
