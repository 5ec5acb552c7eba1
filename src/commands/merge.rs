//! `merge`: gives a conflict's files with markers, and takes them back once the user has settled them.

use super::apply::reconcile_all;
use super::settle_patches::save_patch;
use crate::api::{Conflict, ConflictedFile, Side};
use crate::base::content::{Content, NewFile, stale};
use crate::base::lines::{self, Collisions};
use crate::base::{ErrorKind, Problem, Remedy, Result, t};
use crate::host::{MAIN, Scope};
use crate::reconcile::Reconciliation;
use crate::reconcile::desired::recipe::{Recipe, unloadable};
use crate::reconcile::desired::versions::{Base, FileVersions};
use crate::reconcile::observe::SkillFacts;
use crate::reconcile::plan::Outcome;
use crate::source::secrets;
use crate::workspace::{Edit, Resolution, SkillId, Workspace};

/// The files of one copy that have to be settled.
struct Unsettled {
    id: SkillId,
    recipe: Recipe,
    in_patch: Vec<FileVersions>,
    on_disk: Vec<FileVersions>,
}

/// The conflict of the highest copy of `name` that has one.
pub(crate) fn conflict(workspace: &Workspace, name: &str) -> Result<Option<Conflict>> {
    let Some(unsettled) = find_unsettled(workspace, name)? else { return Ok(None) };
    let is_update = workspace.pins.refresh.covers(name);
    let describe = |versions: &FileVersions| {
        let (Some([base, mine, theirs]), Ok(Some(marked))) = (versions.texts(), versions.merge(Collisions::Mark))
        else {
            let path = &versions.path;
            let message = t!("{path} is not text, so it can't be merged", "{path} 不是文本，无法合并");
            let remedy = Remedy::ChooseWholeSide { name: name.into(), is_update };
            return Err(Problem::new(ErrorKind::Conflict, message).remedy(remedy).blocking(name));
        };
        let result = marked.verified()?;
        Ok(ConflictedFile { path: versions.path.clone(), base, mine, theirs, result })
    };
    let files = unsettled.in_patch.iter().chain(&unsettled.on_disk).map(describe).collect::<Result<_>>()?;
    Ok(Some(Conflict { name: name.into(), is_update, files }))
}

/// Takes the results of a conflict that the user has settled.
pub(crate) fn merge(workspace: &Workspace, settled: &Conflict) -> Result<Edit> {
    let name = &*settled.name;
    let changed = || stale(t!("the skill or its source has changed in the meantime", "技能或其来源在此期间已被改动"));
    let unsettled = find_unsettled(workspace, name)?.ok_or_else(changed)?;
    let result_for = |versions: &FileVersions| -> Result<Option<NewFile>> {
        let file = settled.files.iter().find(|file| file.path == versions.path).ok_or_else(changed)?;
        let is_current = |[_, mine, theirs]: [Vec<u8>; 3]| mine == file.mine && theirs == file.theirs;
        if !versions.texts().is_some_and(is_current) {
            return Err(changed());
        }
        if lines::has_new_markers(&file.result, &file.base, &file.mine, &file.theirs) {
            let message = t!("{path} still has conflict markers", "{path} 中仍有冲突标记", path = file.path);
            return Err(Problem::new(ErrorKind::Conflict, message).blocking(name));
        }
        if versions.path == MAIN {
            unsettled.recipe.check(&file.result).map_err(|reason| unloadable(reason).blocking(name))?;
        }
        // To keep only the side of a source that has deleted the file is to delete it.
        let is_deleted = file.result.is_empty() && versions.theirs.is_none();
        Ok((!is_deleted).then(|| versions.file_with(file.result.clone())))
    };

    let mut edit = Edit { subjects: [name.into()].into(), ..reconcile_all(workspace)? };
    edit.narrow_to_subjects();
    let mut resolutions = Vec::new();
    for versions in &unsettled.on_disk {
        resolutions.push(Resolution { path: versions.path.clone(), file: result_for(versions)? });
    }
    if !unsettled.in_patch.is_empty() {
        let rebased = unsettled.recipe.rebased(|conflict| {
            let versions = unsettled.in_patch.iter().find(|versions| versions.path == conflict.versions.path);
            result_for(versions.ok_or_else(changed)?)
        })?;
        save_patch(workspace, &mut edit, &unsettled.id, &rebased)?;
        let patched = unsettled.in_patch.iter().map(|versions| Resolution { path: versions.path.clone(), file: None });
        resolutions.extend(patched);
    }
    edit.resolutions.insert(unsettled.id, resolutions);
    Ok(edit)
}

fn find_unsettled(workspace: &Workspace, name: &str) -> Result<Option<Unsettled>> {
    let everywhere: Vec<_> = workspace.roots.ids().collect();
    workspace.select(&everywhere, &[name.to_owned()])?;
    let mut edit = Edit { only: Some([name.into()].into_iter().collect()), ..reconcile_all(workspace)? };
    let pending = Reconciliation::new(workspace.clone(), &edit, Side::Neither, None);
    let conflicted = pending.iter().filter(|(skill, outcome)| {
        skill.conflicting_recipe().is_some() || (skill.observed.three_way().is_some() && !outcome.conflicts.is_empty())
    });
    // Lower roots come first, and a `copy-to` copy follows its original.
    let highest = conflicted.max_by_key(|(skill, _)| workspace.roots[skill.id.root].scope() != Scope::CopyTo);
    let Some((skill, outcome)) = highest else {
        let blocked =
            pending.outcomes.iter().filter(|outcome| outcome.is_stuck).find_map(|outcome| outcome.problem.clone());
        return blocked.map_or(Ok(None), Err);
    };
    let id = skill.id.clone();
    let Some(recipe) = skill.conflicting_recipe() else {
        let on_disk = conflicts_on_disk(&pending, skill, outcome)?;
        let recipe = skill.desired.recipe().cloned();
        return Ok(recipe.map(|recipe| Unsettled { id, recipe, in_patch: Vec::new(), on_disk }));
    };

    let mut in_patch: Vec<_> = recipe.patch_conflicts()?.into_iter().map(|conflict| conflict.versions).collect();
    for versions in &mut in_patch {
        add_unsaved_edit(&pending, skill, versions)?;
    }
    // Edits to the other files can be compared with the source only once the patch is out of the way.
    if let Some(patch) = recipe.rebased_as_far_as_possible()?.patch {
        edit.changed_patches.insert(patch.path, patch.text);
    }
    let pending = Reconciliation::new(workspace.clone(), &edit, Side::Neither, None);
    let mut on_disk = match pending.get(&id) {
        Some((skill, outcome)) => conflicts_on_disk(&pending, skill, outcome)?,
        None => Vec::new(),
    };
    on_disk.retain(|versions| in_patch.iter().all(|other| other.path != versions.path));
    Ok(Some(Unsettled { id, recipe: recipe.clone(), in_patch, on_disk }))
}

fn conflicts_on_disk(pending: &Reconciliation, skill: &SkillFacts, outcome: &Outcome) -> Result<Vec<FileVersions>> {
    let Some(files) = skill.observed.three_way() else { return Ok(Vec::new()) };
    let root = &pending.workspace.roots[skill.id.root].path;
    outcome.conflicts.iter().map(|path| files.versions(root, path, &pending.bases)).collect()
}

/// The result replaces the installed file, so an edit to that which the patch lacks has to be on the user's side too.
fn add_unsaved_edit(pending: &Reconciliation, skill: &SkillFacts, versions: &mut FileVersions) -> Result<()> {
    let path = &versions.path;
    let installed = skill.install().and_then(|install| install.files.iter().find(|file| file.path == *path));
    let (Some(site), Some(installed)) = (&skill.observed.installed_at, installed) else { return Ok(()) };
    if !skill.observed.edited.contains(path) {
        return Ok(());
    }
    let root = &pending.workspace.roots[skill.id.root].path;
    let on_disk = Content::File(site.file(root, path));
    if secrets::stays_out(&site.path(root), path, &on_disk, false) {
        let name = skill.id.name.to_string();
        let message = t!(
            "{path} is private, so its edit can't be merged into the patch",
            "{path} 是私密文件，其修改不能合并进补丁"
        );
        let remedy = Remedy::ChooseWholeSide { is_update: pending.workspace.pins.refresh.covers(&name), name };
        return Err(Problem::new(ErrorKind::Secret, message).remedy(remedy).blocking(&skill.id.name));
    }
    let unsaved = FileVersions {
        path: path.clone(),
        base: Base::installed(&pending.bases, installed.digest),
        mine: Some(NewFile::measure(on_disk, installed.executable)?),
        theirs: versions.mine.clone(),
    };
    versions.mine = unsaved.merge(Collisions::TakeMine).unwrap_or(unsaved.mine);
    Ok(())
}
