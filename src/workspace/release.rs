//! Takes skills away from their manifest without touching their files.

use std::sync::Arc;

use super::edit::Edit;
use super::snapshot::Workspace;
use crate::manifest::set::{ManifestFile, ManifestId, Role};
use crate::state::{Claim, Owner, Record, RecordChange, Via};

impl Workspace {
    /// The manifest of this run that a record's owner stands for.
    pub fn manifest_of(&self, owner: &Owner) -> Option<ManifestId> {
        let is_it = |file: &ManifestFile| (owner.is_user && file.role == Role::User) || file.path() == owner.path;
        self.manifests.iter().find(|(_, file)| is_it(file)).map(|(id, _)| id)
    }

    /// Whether an owner has let go of its skills, or does so with this run because its file is missing or blank.
    pub fn has_let_go(&self, owner: &Owner) -> bool {
        owner.is_nobody() || self.manifest_of(owner).is_some_and(|id| self.manifests[id].is_blank())
    }

    /// The changes to the state that come before an edit's reconcile.
    pub(super) fn released_records(&self, edit: &Edit) -> Vec<RecordChange> {
        let mut changes = of_fresh_manifests(self, edit);
        for skill in &edit.forgotten {
            let root = &self.roots[skill.root];
            let before = self.records(skill.root).get(&*skill.name).cloned();
            let has_files = root.scan.named(&skill.name).next().is_some()
                || self.install(skill.root, &skill.name).is_some_and(|install| root.scan.holds(&install.file_name));
            // All that remains is a note to leave the files alone, and to keep hiding them from git.
            let note = Record {
                claims: vec![Claim { owner: Owner::nobody(), has_source: false }],
                git_excluded: before.iter().flat_map(|record| record.git_excluded.clone()).collect(),
                ..Record::default()
            };
            changes.retain(|change| change.root.key != root.info.key || change.name != *skill.name);
            let after = has_files.then(|| Arc::new(note));
            changes.push(RecordChange { root: root.info.clone(), name: skill.name.to_string(), before, after });
        }
        changes
    }
}

/// A manifest that is started afresh is not the one that installed anything. What its forerunner did stays recorded for
/// nobody, so that no run reverts it, and a skill that is declared again still merges with its edits.
fn of_fresh_manifests(workspace: &Workspace, edit: &Edit) -> Vec<RecordChange> {
    let is_started = |id| edit.reconciles(id) || edit.new_manifests.contains_key(&id);
    let is_fresh = |id: ManifestId| workspace.manifests[id].is_blank() && is_started(id);
    if !workspace.manifests.iter().any(|(id, _)| is_fresh(id)) {
        return Vec::new();
    }
    let is_forerunner = |owner: &Owner| workspace.manifest_of(owner).is_some_and(is_fresh);
    let mut changes = Vec::new();
    for root in workspace.state.roots.values() {
        for (name, before) in root.records.iter().filter(|(_, record)| record.owners().any(is_forerunner)) {
            let mut record = Record::clone(before);
            if let Some(install) = record.install.as_mut().filter(|install| is_forerunner(&install.owner)) {
                install.owner = Owner::nobody();
                install.via = Via::Entry;
            }
            if let Some(hold) = record.hold.as_mut().filter(|hold| is_forerunner(&hold.owner)) {
                hold.owner = Owner::nobody();
            }
            record.claims.retain(|claim| !is_forerunner(&claim.owner));
            let is_owned = record.owners().next().is_some();
            let after = is_owned.then(|| Arc::new(record));
            changes.push(RecordChange {
                root: root.info.clone(),
                name: name.clone(),
                before: Some(before.clone()),
                after,
            });
        }
    }
    changes
}
