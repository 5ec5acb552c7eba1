//! "Off everywhere, on here": `enabled` with no source copies a skill that is off, or manual, in a lower scope.

use super::recipe::Recipe;
use super::skill::{Desired, DesiredSkills, Presence};
use super::sourced::SourcedSkill;
use crate::base::Result;
use crate::host::frontmatter::NO_MODEL;
use crate::host::scan::Entry;
use crate::manifest::State;
use crate::reconcile::owners::Owners;
use crate::source::Spec;
use crate::state::Via;
use crate::workspace::{RootId, SkillId, Workspace};

/// How a lower root will have the name once this run is done.
struct LowerRoot<'a> {
    root: RootId,
    recipe: Option<&'a Recipe>,
    /// Its first copy that dsh can load and that stays.
    copy: Option<&'a Entry>,
    /// Whether it hides the name, in itself and in every root below.
    hides: bool,
    /// Whether it has the skill on, as far as this root alone goes.
    is_on: bool,
}

/// What to install for `skill`; `None` if its root has a copy of its own, or a lower one will offer it.
pub(super) fn recipe(
    workspace: &Workspace,
    owners: &Owners,
    decided: &DesiredSkills,
    skill: &SkillId,
) -> Option<Result<Recipe>> {
    let name = &*skill.name;
    let install = workspace.install(skill.root, name);
    // An install that came from anything but the skill's own entry goes, now that nothing gives it a source.
    let will_go = |entry: &Entry| {
        install.is_some_and(|install| install.via != Via::Entry && install.file_name == entry.file_name)
    };
    if !loadable_copies(workspace, skill.root, name).all(will_go) {
        return None;
    }

    let mut is_hidden = false;
    let mut nearest = None;
    for &root in &workspace.roots[skill.root].below {
        let desired = decided.get(&root).and_then(|skills| skills.get(name));
        let lower = look_at(workspace, owners, root, name, desired);
        is_hidden |= lower.hides;
        let is_manual = lower.recipe.is_some_and(|recipe| recipe.is_manual);
        if lower.is_on && !is_hidden && !is_manual {
            return None;
        }
        // A manual copy shadows whatever lies below it.
        is_hidden |= is_manual;
        if nearest.is_none() && (lower.recipe.is_some() || lower.copy.is_some()) {
            nearest = Some(lower);
        }
    }

    let lower = nearest?;
    if let Some(recipe) = lower.recipe {
        let mut copy = Recipe { via: Via::Inherited, is_manual: false, ..recipe.clone() };
        // A disabled entry remembers by this key that it was manual, and the copy is for the model.
        if workspace.declaration(lower.root, name).state() == Some(State::Disabled) {
            copy.overrides.retain(|(key, _)| key != NO_MODEL);
        }
        return Some(Ok(copy));
    }
    let root = &workspace.roots[lower.root];
    let source = workspace.sources.get(&Spec::of_path(&lower.copy?.path(&root.path)), None, false);
    let files = source.and_then(SourcedSkill::whole);
    Some(files.map(|files| Recipe::plain(name, files, root.scope().to_string(), Via::Inherited)))
}

fn loadable_copies<'w>(
    workspace: &'w Workspace,
    root: RootId,
    name: &str,
) -> impl Iterator<Item = &'w Entry> + use<'w> {
    workspace.copies(root, name).filter(|entry| entry.head().is_some())
}

fn look_at<'a>(
    workspace: &'a Workspace,
    owners: &Owners,
    root: RootId,
    name: &str,
    desired: Option<&'a Desired>,
) -> LowerRoot<'a> {
    let state = desired.and_then(|desired| desired.state);
    let is_switched_on = matches!(state, Some(State::Enabled | State::Manual));
    // With no state left, this run reverts what an earlier one did to turn the skill off.
    let hold = workspace.record(root, name).and_then(|record| record.hold.as_ref());
    let reverted = hold.filter(|hold| desired.is_some() && state.is_none() && owners.is_reconciled(&hold.owner));
    let loses_mask = is_switched_on || reverted.is_some_and(|hold| hold.masked);

    let installed = workspace.install(root, name).map(|install| &install.file_name);
    let stays = |entry: &&Entry| match desired.map(|desired| &desired.presence) {
        Some(Presence::Evict(_)) => false,
        Some(Presence::Uninstall) => Some(&entry.file_name) != installed,
        _ => true,
    };
    let copies: Vec<_> = loadable_copies(workspace, root, name).filter(stays).collect();
    let will_be_on = |entry: &&Entry| {
        entry.on || is_switched_on || reverted.is_some_and(|hold| hold.renamed.contains(&entry.file_name))
    };
    let recipe = desired.and_then(Desired::recipe);
    LowerRoot {
        root,
        recipe,
        copy: copies.first().copied(),
        hides: state == Some(State::Disabled) || (workspace.roots[root].scan.is_masked(name) && !loses_mask),
        is_on: copies.iter().any(will_be_on) || (recipe.is_some() && copies.is_empty()),
    }
}
