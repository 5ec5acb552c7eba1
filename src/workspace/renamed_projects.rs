//! Follows a project whose folder was renamed or moved, so that what was done in it is still known to be ours.

use std::path::Path;
use std::sync::Arc;

use super::exclude_file;
use super::roots::{Root, Roots};
use crate::base::{Digest, paths};
use crate::host::MAIN;
use crate::host::scan::Entry;
use crate::manifest::set::ManifestSet;
use crate::state::{Install, Owner, Record, RecordChange, RootRecords, StoredState};

/// The changes that move the records of vanished projects to the roots that those have become.
///
/// While a manifest still declares a skill for the old path, its record waits there. Moving it would make it undeclared.
pub(super) fn record_moves(roots: &Roots, manifests: &ManifestSet, state: &StoredState) -> Vec<RecordChange> {
    let is_declared = |project: &Path, name: &str| {
        manifests.sections().any(|(_, section)| {
            let may_have_it =
                section.entry(name).is_some() || section.has_patterns() || !section.collections.is_empty();
            may_have_it && section.named_project.as_deref().is_some_and(|named| paths::real(named) == project)
        })
    };
    let has_vanished = |project: &Path| !project.exists();
    let vanished = state.roots.values().filter(|old| old.info.project.as_deref().is_some_and(has_vanished));

    let mut moves = Vec::new();
    for old in vanished {
        let Some((_, root)) = roots.iter().find(|(_, root)| has_become(old, root)) else { continue };
        let Some(projects) = old.info.project.as_deref().zip(root.info.project.as_deref()) else { continue };
        for (name, record) in old.records.iter().filter(|(name, _)| !is_declared(projects.0, name)) {
            let (name, before) = (name.clone(), Some(record.clone()));
            moves.push(RecordChange { root: old.info.clone(), name: name.clone(), before, after: None });
            if !state.records(&root.info.key).contains_key(&name) {
                let after = Some(Arc::new(moved(record, projects)));
                moves.push(RecordChange { root: root.info.clone(), name, before: None, after });
            }
        }
    }
    moves
}

/// Whether `root` is what was recorded as `old`, in a project that is gone from where it was.
fn has_become(old: &RootRecords, root: &Root) -> bool {
    let Some((from, to)) = old.info.project.as_deref().zip(root.info.project.as_deref()) else { return false };
    if old.info.scope != root.scope() {
        return false;
    }
    // Our block in `.git/info/exclude` names the project, and moves with it.
    if exclude_file::names_project(to, from) {
        return true;
    }
    let traces: Vec<_> = old.records.iter().flat_map(|(name, record)| traces(name, record, root, (from, to))).collect();
    !traces.is_empty() && traces.into_iter().all(|is_there| is_there)
}

/// For each thing that a record says was done, whether the root shows it.
fn traces(name: &str, record: &Record, root: &Root, (from, to): (&Path, &Path)) -> Vec<bool> {
    let mut traces = Vec::new();
    if let Some(install) = &record.install {
        let has_own_manifest = install.owner.path.strip_prefix(from).is_ok_and(|inside| to.join(inside).exists());
        let entry = root.scan.entry(&install.file_name);
        traces.push(entry.is_some_and(|entry| has_own_manifest || has_installed_text(install, entry, root)));
    }
    if let Some(hold) = &record.hold {
        if hold.masked {
            traces.push(root.scan.is_masked(name));
        }
        traces.extend(hold.renamed.iter().map(|file_name| root.scan.entry(file_name).is_some_and(|entry| !entry.on)));
    }
    traces
}

/// A folder of the same name could be anyone's, so its Markdown file has to be the one that was installed.
fn has_installed_text(install: &Install, entry: &Entry, root: &Root) -> bool {
    let Ok(digest) = Digest::of_file(&entry.main(&root.path)) else { return false };
    install.files.iter().any(|file| file.path == MAIN && file.digest == digest)
}

/// The record with the project's own manifest at its new path.
fn moved(record: &Record, (from, to): (&Path, &Path)) -> Record {
    let follow = |owner: &mut Owner| {
        if let Ok(inside) = owner.path.strip_prefix(from) {
            owner.path = to.join(inside);
        }
    };
    let mut record = record.clone();
    if let Some(install) = &mut record.install {
        follow(&mut install.owner);
    }
    if let Some(hold) = &mut record.hold {
        follow(&mut hold.owner);
    }
    for claim in &mut record.claims {
        follow(&mut claim.owner);
    }
    record
}
