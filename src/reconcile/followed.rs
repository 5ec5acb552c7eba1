//! A command edits one manifest, but its skills may be masked or copied for another. It leaves nothing pending there
//! that it caused, and applies nothing that was pending already.

use super::reconciliation::Reconciliation;
use crate::base::HashSet;
use crate::state::Owner;
use crate::workspace::{Edit, SkillName, Workspace};

/// The edit's subjects for which the manifests that it does not reconcile have nothing pending.
pub(crate) fn followed_names(workspace: &Workspace, edit: &Edit) -> HashSet<SkillName> {
    let others = workspace.manifests.iter().filter(|(id, file)| file.exists() && !edit.reconciles(*id));
    let others: Vec<_> = others.map(|(_, file)| file.path()).collect();
    if others.is_empty() {
        return HashSet::default();
    }
    let mut names: HashSet<_> = edit.subjects.iter().cloned().collect();
    // A layer may bear on any name.
    if edit.layer_switch.is_some() {
        names.extend(workspace.roots.ids().flat_map(|root| workspace.declared_names(root)).map(SkillName::from));
    }
    if names.is_empty() {
        return names;
    }
    let is_other = |owner: &Owner| others.contains(&owner.path.as_path());
    for (skill, outcome) in Reconciliation::of_pending(workspace, Some(names.clone())).iter() {
        let is_pending = outcome.is_stuck || !outcome.changes.is_empty();
        if is_pending && skill.owners().any(is_other) {
            names.remove(&skill.id.name);
        }
    }
    names
}
