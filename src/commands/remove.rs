//! `remove`: takes a skill out of a scope, and out of the manifests.

use crate::api::Target;
use crate::base::{ErrorKind, Problem, Result, t};
use crate::host::Scope;
use crate::host::scan::Entry;
use crate::manifest::State;
use crate::manifest::edit::TableChange;
use crate::manifest::set::ManifestId;
use crate::source::git;
use crate::state::Via;
use crate::workspace::{Edit, Removal, RootId, Rule, SkillId, Workspace, read_only_scope, unknown_skill};

/// Removes each skill from the targeted scope, or else from the highest that has it.
pub(crate) fn remove(workspace: &Workspace, names: &[String], target: &Target) -> Result<Edit> {
    let roots = match workspace.targeted_root(target)? {
        Some(root) => vec![root],
        None => workspace.roots.current.clone(),
    };
    let mut edit = Edit::default();
    for name in workspace.select(&roots, names)? {
        let is_gone = |root| {
            workspace.declaration(root, &name).state() == Some(State::Absent)
                && workspace.copies(root, &name).next().is_none()
        };
        let with_skill = roots.iter().find(|&&root| workspace.has_skill(root, &name) && !is_gone(root));
        let root = with_skill.or_else(|| roots.iter().find(|&&root| workspace.mentions(root, &name)));
        let &root = root.ok_or_else(|| read_only_scope(Scope::Plugin).blocking(&name))?;
        withdraw(workspace, &mut edit, SkillId { root, name }, target, Removal::AllCopies)?;
    }
    Ok(edit)
}

/// Removes the skill of exactly this name from exactly this scope.
pub(crate) fn delete(workspace: &Workspace, name: &str, scope: Scope) -> Result<Edit> {
    let (root, _) = find_copy(workspace, name, scope)?;
    let mut edit = Edit::default();
    withdraw(workspace, &mut edit, SkillId::new(root, name), &Target::default(), Removal::AllCopies)?;
    Ok(edit)
}

/// The copy of `name` in `scope`, or the reason that there is none to change.
pub(super) fn find_copy<'w>(workspace: &'w Workspace, name: &str, scope: Scope) -> Result<(RootId, &'w Entry)> {
    let root = workspace.root_of(scope)?;
    if let Some(entry) = workspace.main_copy(root, name) {
        return Ok((root, entry));
    }
    let elsewhere = workspace.roots.current.iter().find(|&&other| workspace.copies(other, name).next().is_some());
    Err(match elsewhere.map(|&other| workspace.roots[other].scope()) {
        Some(Scope::Bundled) => read_only_scope(Scope::Bundled).blocking(name),
        Some(other) => {
            let message = t!(
                "`{name}` is not in the {scope} scope, but in {other}",
                "`{name}` 不在 {scope} 范围中，而在 {other} 中"
            );
            Problem::new(ErrorKind::NotFound, message)
        }
        None if workspace.plugin_skills.get(name).is_some() => read_only_scope(Scope::Plugin).blocking(name),
        None => unknown_skill(name, workspace.current_entries().map(|(_, entry)| entry.name())),
    })
}

/// Takes a skill out of a root, with every line that would bring it back.
pub(super) fn withdraw(
    workspace: &Workspace,
    edit: &mut Edit,
    skill: SkillId,
    target: &Target,
    removal: Removal,
) -> Result<()> {
    let (root, name) = (skill.root, &*skill.name);
    if workspace.roots[root].scope() == Scope::Bundled {
        return Err(read_only_scope(Scope::Bundled).blocking(name));
    }
    let own = workspace.default_manifest(target.shared)?;
    edit.reconciled.insert(own);
    edit.subjects.insert(skill.name.clone());

    // With a scope, only one manifest is edited. What another one declares, a line in that one overrules.
    let may_edit = |manifest: ManifestId| target.scope.is_none() || manifest == own;
    let declaration = workspace.declaration(root, name);
    let is_personal_pattern =
        |rule: &Rule| !rule.is_exact && workspace.manifests[rule.line.section].named_project.is_some();
    let is_personal = target.scope.is_some_and(Scope::in_project) || declaration.rules.iter().any(is_personal_pattern);
    let is_teams = is_personal && !target.shared && is_tracked(workspace, root, name);
    let mut needs_absent = is_teams;

    for (line, entry) in &declaration.entries {
        if may_edit(line.section.manifest) {
            edit.change(&workspace.table_of(line.section), TableChange::RemoveEntry { name: name.into() });
        } else if entry.state != Some(State::Absent) {
            needs_absent = true;
        }
    }
    for (collection, member) in declaration.sources.iter().filter_map(|source| source.membership) {
        if may_edit(collection.section.manifest) {
            let exclude =
                TableChange::Exclude { index: collection.index, name: member.found.name.clone().unwrap_or_default() };
            edit.change(&workspace.table_of(collection.section), exclude);
        } else {
            needs_absent = true;
        }
    }
    // A collection that can't be read just now would still bring it back.
    let is_member = workspace.install(root, name).is_some_and(|install| install.via == Via::Collection);
    needs_absent |= is_member && workspace.has_unreadable_collection(root);

    if needs_absent {
        edit.set_state(&workspace.table_in(own, root, name)?, name, Some(State::Absent));
    }
    // What the team tracks stays, and `absent` masks it for this user alone.
    if !is_teams {
        edit.removals.insert(skill, removal);
    }
    Ok(())
}

fn is_tracked(workspace: &Workspace, root: RootId, name: &str) -> bool {
    let tracked = git::tracked_in(&workspace.roots[root].path).unwrap_or_default();
    workspace.copies(root, name).any(|entry| tracked.contains(&*entry.path("".as_ref()).to_string_lossy()))
}
