//! `forget`: stops managing skills, and leaves their files as they are.

use std::collections::BTreeSet;

use crate::api::{Action, Change, Target};
use crate::base::pattern::is_pattern;
use crate::base::{ErrorKind, HashSet, Problem, Remedy, Result, t};
use crate::host::Scope;
use crate::manifest::edit::TableChange;
use crate::manifest::set::SectionId;
use crate::state::{Owner, Via};
use crate::workspace::{Edit, RootId, SkillId, Workspace, select_names};

/// Forgets the named skills, or with `None` all, in the targeted scope or else in every scope.
pub(crate) fn forget(workspace: &Workspace, names: Option<&[String]>, target: &Target) -> Result<Edit> {
    let roots = match workspace.targeted_root(target)? {
        Some(root) => vec![root],
        None if names.is_none() => workspace.roots.ids().collect(),
        None => workspace.roots.current.clone(),
    };
    let mut skills: Vec<_> = roots.iter().flat_map(|&root| managed(workspace, root)).collect();
    // No skill is reconciled, so no file in any root changes.
    let mut edit = Edit { only: Some(HashSet::default()), ..Edit::default() };
    if let Some(names) = names {
        check_managed(workspace, &roots, &skills, names)?;
        let chosen = select_names(&skills.iter().map(|skill| &*skill.name).collect(), names)?;
        skills.retain(|skill| chosen.contains(&skill.name));
        skills.iter().for_each(|skill| undeclare(workspace, &mut edit, skill));
    } else {
        roots.iter().flat_map(|&root| sections(workspace, root)).for_each(|id| clear(workspace, &mut edit, id));
    }

    let copies: Vec<_> = skills.iter().flat_map(|skill| copies_elsewhere(workspace, skill)).collect();
    for skill in skills.into_iter().chain(copies) {
        if edit.forgotten.insert(skill.clone()) {
            let root = &workspace.roots[skill.root];
            edit.changes.push(Change::new(Action::Forget, root.scope(), &root.path, &skill.name, Vec::new()));
            edit.subjects.insert(skill.name);
        }
    }
    Ok(edit)
}

/// The sections that speak of a root, those of inactive layers too.
fn sections(workspace: &Workspace, root: RootId) -> impl Iterator<Item = SectionId> {
    workspace.roots[root].sections.iter().chain(&workspace.roots[root].dormant_sections).copied()
}

/// The skills of a root that the manifests declare, or that were installed or switched for them.
fn managed(workspace: &Workspace, root: RootId) -> Vec<SkillId> {
    let is_ours = |owner: &Owner| owner.is_nobody() || workspace.manifest_of(owner).is_some();
    let recorded =
        workspace.records(root).iter().filter(|(_, record)| !record.is_forgotten() && record.owners().any(is_ours));
    let dormant = workspace.roots[root].dormant_sections.iter().flat_map(|&id| workspace.manifests[id].exact_entries());
    let mut names: BTreeSet<_> = workspace.declared_names(root).collect();
    names.extend(recorded.map(|(name, _)| name.as_str()));
    names.extend(dormant.map(|entry| entry.key.as_str()));
    names.into_iter().map(|name| SkillId::new(root, name)).collect()
}

/// Tells a skill that is not managed from one that does not exist.
fn check_managed(workspace: &Workspace, roots: &[RootId], managed: &[SkillId], names: &[String]) -> Result<()> {
    for name in names.iter().filter(|name| !is_pattern(name) && managed.iter().all(|skill| *skill.name != **name)) {
        if roots.iter().any(|&root| workspace.has_skill(root, name)) {
            let message = t!(
                "no manifest here manages `{name}`, so there is nothing to forget",
                "此处没有清单管理 `{name}`，无需停止管理"
            );
            return Err(Problem::new(ErrorKind::NotFound, message).remedy(Remedy::ListSkills));
        }
    }
    Ok(())
}

/// Takes one skill out of every entry and collection that has it.
fn undeclare(workspace: &Workspace, edit: &mut Edit, skill: &SkillId) {
    let name = &*skill.name;
    for id in sections(workspace, skill.root).filter(|&id| workspace.manifests[id].entry(name).is_some()) {
        edit.change(&workspace.table_of(id), TableChange::RemoveEntry { name: name.into() });
    }
    let was_member = workspace.install(skill.root, name).is_some_and(|install| install.via == Via::Collection);
    for read in workspace.collections.iter().filter(|read| read.root == skill.root) {
        let members = read.members.get(name).into_iter().flatten();
        let mut excluded: BTreeSet<_> = members.filter_map(|member| member.found.name.as_deref()).collect();
        // A collection that can't be read just now would take the skill back later.
        if was_member && read.source.is_none() {
            excluded.extend(name.strip_prefix(&workspace.manifests[read.section].collections[read.index].prefix));
        }
        for name in excluded {
            edit.change(
                &workspace.table_of(read.section),
                TableChange::Exclude { index: read.index, name: name.into() },
            );
        }
    }
}

/// Takes every entry, pattern and collection out of a section.
fn clear(workspace: &Workspace, edit: &mut Edit, id: SectionId) {
    let (section, table) = (&workspace.manifests[id], workspace.table_of(id));
    for entry in &section.entries {
        edit.change(&table, TableChange::RemoveEntry { name: entry.key.clone() });
    }
    if !section.collections.is_empty() {
        edit.change(&table, TableChange::RemoveCollections);
    }
}

/// The copies that `copy-to` has made of a skill, also in folders that it no longer names.
fn copies_elsewhere(workspace: &Workspace, skill: &SkillId) -> Vec<SkillId> {
    let fed = workspace.roots.iter().filter(|(_, root)| {
        let is_abandoned = root.scope() == Scope::CopyTo && root.copies_from.is_empty();
        is_abandoned || root.copies_from.iter().any(|&(from, _)| from == skill.root)
    });
    fed.filter(|(id, _)| workspace.install(*id, &skill.name).is_some_and(|install| install.via == Via::CopyTo))
        .map(|(id, _)| SkillId::new(id, &skill.name))
        .collect()
}
