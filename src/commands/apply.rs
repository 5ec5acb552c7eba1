//! `apply` and `update`: reconcile the manifests as they are.

use super::settle_patches::settle_patches;
use crate::api::Side;
use crate::base::{ErrorKind, HashSet, Problem, Remedy, Result, t};
use crate::manifest::set::Role;
use crate::reconcile::Reconciliation;
use crate::workspace::{Edit, SkillName, Workspace, select_names};

/// Reconciles all skills, or only those named.
pub(crate) fn apply(workspace: &Workspace, names: &[String], side: Side) -> Result<Edit> {
    let mut edit = reconcile_all(workspace)?;
    if !names.is_empty() {
        let chosen = declared(workspace, names)?;
        edit.subjects = chosen.iter().cloned().collect();
        edit.only = Some(chosen);
    }
    settle_patches(workspace, &mut edit, side)?;
    Ok(edit)
}

/// Which pins move is part of the workspace, so this is `apply` of everything. Only a side is taken for the named alone.
pub(crate) fn update(workspace: &Workspace, names: &[String], side: Side) -> Result<Edit> {
    let mut edit = apply(workspace, names, side)?;
    if side == Side::Neither {
        edit.only = None;
    }
    Ok(edit)
}

/// The edit that changes nothing and reconciles every manifest. Without a manifest, that is an error.
pub(crate) fn reconcile_all(workspace: &Workspace) -> Result<Edit> {
    let manifests = &workspace.manifests;
    if manifests.is_empty() {
        let path = manifests.expected_at.display();
        let missing = Problem::new(ErrorKind::NoManifest, t!("there is no manifest at {path}", "{path} 处没有清单"));
        return Err(manifests.refused.clone().unwrap_or(missing.remedy(Remedy::StartManifest)));
    }
    let mut edit = Edit { problems: manifests.refused.iter().cloned().collect(), ..Edit::default() };
    for (id, file) in manifests.iter() {
        // A blank file may be one that an editor is just saving.
        match file.blank_problem() {
            Some(problem) if file.role == Role::Found => edit.problems.push(problem),
            Some(problem) => return Err(problem),
            None => _ = edit.reconciled.insert(id),
        }
    }
    Ok(edit)
}

/// The skills of the manifests that names and patterns stand for.
fn declared(workspace: &Workspace, typed: &[String]) -> Result<HashSet<SkillName>> {
    let pending = Reconciliation::of_pending(workspace, None);
    let known = pending.skills.iter().map(|skill| &*skill.id.name).collect();
    Ok(select_names(&known, typed)?.into_iter().collect())
}
