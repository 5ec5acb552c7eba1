//! Rewrites patches that collide with their source.

use super::save_edits::EditedSkill;
use crate::api::Side;
use crate::base::Result;
use crate::base::lines::Collisions;
use crate::reconcile::Reconciliation;
use crate::reconcile::desired::recipe::Recipe;
use crate::workspace::{Edit, SkillId, Workspace};

/// Rewrites each patch that collides with its source, now that the user has chosen a side for the colliding lines.
pub(super) fn settle_patches(workspace: &Workspace, edit: &mut Edit, side: Side) -> Result<()> {
    let mut entries = workspace.manifests.sections().flat_map(|(_, section)| &section.entries);
    if side == Side::Neither || !entries.any(|entry| entry.patch.is_some()) {
        return Ok(());
    }
    let collisions = if side == Side::Mine { Collisions::TakeMine } else { Collisions::TakeTheirs };
    for skill in &Reconciliation::of_pending(workspace, edit.only.clone()).skills {
        let Some((recipe, patch)) =
            skill.conflicting_recipe().and_then(|recipe| Some((recipe, recipe.patch.as_ref()?)))
        else {
            continue;
        };
        if edit.changed_patches.contains_key(&patch.path) {
            continue;
        }
        let rebased = recipe.rebased(|conflict| conflict.settle(collisions).map_err(|_| patch.collision(&[])));
        // A patch that can't be settled stays a problem of its own skill.
        let _: Result<()> = rebased.and_then(|rebased| save_patch(workspace, edit, &skill.id, &rebased));
    }
    Ok(())
}

/// Has the run write the patch that a rebased recipe has.
pub(super) fn save_patch(workspace: &Workspace, edit: &mut Edit, id: &SkillId, recipe: &Recipe) -> Result<()> {
    match EditedSkill::new(workspace, id, recipe)? {
        Some(skill) => skill.save(workspace, edit),
        None => Ok(()),
    }
}
