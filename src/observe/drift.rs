//! Which of an install's files are edited or missing. Files that we did not install are never walked.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Site;
use crate::base::Digest;
use crate::base::cache::Cache;
use crate::base::problem::is_absent;
use crate::base::stamp::{StatFingerprint, under};
use crate::state::{Install, OwnedFile};

#[derive(Serialize, Deserialize)]
pub(crate) struct Drift {
    /// The recipe of the install that the disk was compared with.
    recipe: Digest,
    pub edited: Vec<String>,
    pub missing: Vec<String>,
}

pub(super) fn read(root: &Path, site: &Site, install: &Install, cache: &Cache<Drift>) -> Arc<Drift> {
    let (base, detail) = (site.path(root), if site.on { "on" } else { "off" });
    if let Some(drift) = cache.get(&base, detail).filter(|drift| drift.recipe == install.recipe) {
        return drift;
    }
    let mut seen = StatFingerprint::default();
    seen.behind_link = base.is_symlink();
    let metas: Vec<_> = install.files.iter().map(|file| seen.see(&base, &site.inner(&file.path))).collect();
    let is_intact = |(file, meta): (&OwnedFile, &std::io::Result<std::fs::Metadata>)| {
        meta.as_ref().is_ok_and(|meta| meta.is_file())
            && Digest::of_file(&under(&base, &site.inner(&file.path))).is_ok_and(|digest| digest == file.digest)
    };
    let intact: Vec<_> = install.files.par_iter().zip(&metas).with_min_len(32).map(is_intact).collect();
    let mut drift = Drift { recipe: install.recipe, edited: Vec::new(), missing: Vec::new() };
    for ((file, meta), _) in install.files.iter().zip(metas).zip(intact).filter(|(_, intact)| !intact) {
        let list = if meta.is_err_and(|error| is_absent(&error)) { &mut drift.missing } else { &mut drift.edited };
        list.push(file.path.clone());
    }
    cache.put(&base, detail, seen, drift)
}
