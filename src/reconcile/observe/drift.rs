//! Which of an install's files are edited or missing. Files that we did not install are never walked.

use std::fs::Metadata;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::site::Site;
use crate::base::Digest;
use crate::base::cache::Cache;
use crate::base::content::Content;
use crate::base::lines::Endings;
use crate::base::privacy::Barred;
use crate::base::problem::is_absent;
use crate::base::stamp::{StatFingerprint, is_executable, under};
use crate::state::{Install, OwnedFile};
use crate::workspace::Drift;

enum Condition {
    Intact,
    Edited,
    Missing,
}

/// The digest of a text file with its line endings converted to the other kind.
pub(super) fn unconverted_digest(path: &Path) -> Option<Digest> {
    let text = Content::File(path.to_owned()).lines()?;
    let other = match Endings::of(&text)? {
        Endings::Lf => Endings::Crlf,
        Endings::Crlf => Endings::Lf,
    };
    Some(Digest::of(other.apply(&text)))
}

/// `is_shared` says that a team's git checks the files out, so that converted line endings are no edit.
pub(super) fn read(root: &Path, site: &Site, install: &Install, is_shared: bool, cache: &Cache<Drift>) -> Arc<Drift> {
    let base = site.path(root);
    let detail = if site.on { "on" } else { "off" };
    if let Some(drift) = cache.get(&base, detail).filter(|drift| drift.recipe == install.recipe) {
        return drift;
    }
    let mut fingerprint = StatFingerprint::default();
    fingerprint.behind_link = base.is_symlink();
    let metas: Vec<_> = install.files.iter().map(|file| fingerprint.see(&base, &site.inner(&file.path))).collect();
    let lost_executable = |(file, meta): (&OwnedFile, &std::io::Result<Metadata>)| {
        file.executable && meta.as_ref().is_ok_and(|meta| !is_executable(meta))
    };
    let has_lost_executable = install.files.iter().zip(&metas).any(lost_executable);
    let mut barred: Vec<_> = metas.iter().map(|meta| meta.as_ref().map_or(Barred::NOBODY, Barred::of)).collect();
    if barred.iter().all(|&barred| barred == Barred::NOBODY) {
        barred = Vec::new();
    }

    let condition = |(file, meta): (&OwnedFile, std::io::Result<Metadata>)| {
        let path = under(&base, &site.inner(&file.path));
        let is_same = || {
            Digest::of_file(&path).is_ok_and(|digest| digest == file.digest)
                || (is_shared && unconverted_digest(&path) == Some(file.digest))
        };
        match meta {
            Ok(meta) if meta.is_file() && is_same() => Condition::Intact,
            Err(error) if is_absent(&error) => Condition::Missing,
            _ => Condition::Edited,
        }
    };
    let conditions: Vec<_> = install.files.par_iter().zip(metas).with_min_len(32).map(condition).collect();

    let mut drift =
        Drift { recipe: install.recipe, edited: Vec::new(), missing: Vec::new(), has_lost_executable, barred };
    for (file, condition) in install.files.iter().zip(conditions) {
        match condition {
            Condition::Intact => {}
            Condition::Edited => drift.edited.push(file.path.clone()),
            Condition::Missing => drift.missing.push(file.path.clone()),
        }
    }
    cache.put(&base, detail, fingerprint, drift)
}
