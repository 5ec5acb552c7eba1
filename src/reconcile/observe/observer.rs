//! Gathers the facts about each skill: cheap ones for all, and costly ones for those that may change.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::facts::SkillFacts;
use super::observed::{Mask, Observed, SkillCopy};
use super::site::Site;
use super::three_way::ThreeWayFiles;
use super::{drift, exposure, modes, own_files, shelved, sources_in_roots};
use crate::api::Side;
use crate::base::{ErrorKind, HashMap, HashSet, Result};
use crate::host::mask;

use crate::reconcile::desired::{Desired, DesiredSkills, Presence, SourcedSkills};
use crate::source::{Source, git};

use crate::transaction::bases::Bases;
use crate::workspace::{Root, RootId, SkillId, SkillName, Workspace};

/// The facts of every desired skill, lower roots first.
pub(crate) fn observe_all(
    workspace: &Workspace,
    desired: DesiredSkills,
    sourced: &SourcedSkills,
    bases: &Bases,
    side: Side,
) -> Vec<SkillFacts> {
    let mut skills = Vec::with_capacity(desired.values().map(|in_root| in_root.len()).sum());
    for (root, in_root) in desired {
        let records = workspace.records(root);
        for (name, desired) in in_root {
            let record = records.get(&*name).cloned();
            skills.push(SkillFacts { id: SkillId { root, name }, desired, record, observed: Observed::default() });
        }
    }
    let needs_files: Vec<_> = skills.par_iter_mut().map(|skill| read_drift(workspace, skill, side)).collect();
    let due = skills.iter_mut().zip(needs_files).filter(|(_, needs_files)| *needs_files);
    read_files(workspace, due.map(|(skill, _)| skill), bases, side);

    for in_root in skills.chunk_by_mut(|a, b| a.id.root == b.id.root) {
        find_copies(workspace, in_root[0].id.root, in_root, side);
    }
    let mut changing: Vec<_> = skills.iter_mut().filter(|skill| skill.may_change()).collect();
    if !changing.is_empty() {
        read_costly_facts(workspace, sourced, &mut changing);
        shelved::read(workspace, &mut changing, bases, side);
    }
    skills
}

/// Notes the skill's edits, and returns whether its files may have to be written.
fn read_drift(workspace: &Workspace, skill: &mut SkillFacts, side: Side) -> bool {
    let root = &workspace.roots[skill.id.root];
    let Some(install) = skill.record.as_ref().and_then(|record| record.install.as_ref()) else {
        return skill.desired.recipe().is_some();
    };
    let site = Site::of_install(install, &root.scan);
    let drift = drift::read(&root.path, &site, install, is_shared(root, &skill.desired), &workspace.caches.drifts);
    skill.observed.edited.clone_from(&drift.edited);
    skill.observed.exposed_own_files = exposure::exposed_own_files(&root.path, skill, install);
    if root.scan.holds(&site.file_name) {
        skill.observed.installed_at = Some(site.clone());
    }

    let Some(recipe) = skill.desired.recipe() else { return false };
    let is_outdated = install.recipe != recipe.digest() || install.flat != recipe.is_flat();
    let discards_edits = side == Side::Source && !drift.edited.is_empty();
    is_outdated
        || discards_edits
        || !drift.missing.is_empty()
        || modes::any_wrong(&root.path, &site, install, recipe, &drift)
        || exposure::has_changed(&root.path, skill, install, recipe)
}

/// Reads the three versions of the skills' files. A remote source fetches all that it lacks in one go.
fn read_files<'a>(workspace: &Workspace, skills: impl Iterator<Item = &'a mut SkillFacts>, bases: &Bases, side: Side) {
    let mut by_source = HashMap::<*const Source, (Arc<Source>, Vec<&mut SkillFacts>)>::default();
    for skill in skills {
        let Some(source) = skill.desired.recipe().map(|recipe| recipe.skill.source.clone()) else { continue };
        by_source.entry(Arc::as_ptr(&source)).or_insert((source, Vec::new())).1.push(skill);
    }
    let batches: Vec<_> = by_source.into_values().collect();
    batches.into_par_iter().for_each(|(source, batch)| {
        let fetched = source.prepare(batch.iter().filter_map(|skill| Some(&*skill.desired.recipe()?.skill.tree)));
        batch.into_par_iter().for_each(|skill| {
            let files = fetched.clone().and_then(|()| read_versions(workspace, skill, bases, side));
            skill.observed.files = files.transpose().map(Box::new);
        });
    });
}

/// Whether a team's git sees the skill's files.
fn is_shared(root: &Root, desired: &Desired) -> bool {
    root.info.project.is_some() && !desired.has_personal_files
}

fn read_versions(
    workspace: &Workspace,
    skill: &mut SkillFacts,
    bases: &Bases,
    side: Side,
) -> Result<Option<ThreeWayFiles>> {
    let root = &workspace.roots[skill.id.root];
    let is_shared = is_shared(root, &skill.desired);
    let install = skill.record.as_ref().and_then(|record| record.install.as_ref());
    let Presence::Install(recipe) = &mut skill.desired.presence else { return Ok(None) };
    if let (Some(patch), Some(install)) = (&mut recipe.patch, install) {
        patch.recall(|path| bases.get(install.files.iter().find(|file| file.path == path)?.digest));
    }
    let mut files = match ThreeWayFiles::read(root, recipe, install, is_shared) {
        // A machine that has no earlier version to keep gets the skill all the same, and is told of the conflict.
        Err(problem) if problem.kind == ErrorKind::PatchConflict && skill.observed.installed_at.is_none() => {
            let stand_in = Box::new(recipe.rebased_as_far_as_possible()?);
            let files = ThreeWayFiles::read(root, &stand_in, install, is_shared).map_err(|_| problem.clone())?;
            skill.observed.unsettled = Some(Box::new((*std::mem::replace(recipe, stand_in), problem)));
            files
        }
        files => files?,
    };
    if files.exists {
        files.with_right_mode = modes::corrected(&root.path, &files)?;
        files.try_merges(&root.path, recipe, bases, skill.desired.side.unwrap_or(side))?;
        files.resolve(recipe, &skill.desired.resolutions)?;
    }
    if let Some(recipe) = skill.desired.recipe() {
        exposure::guard(workspace, skill, recipe, &mut files)?;
    }
    Ok(Some(files))
}

/// Works out which entries of a root are each skill's.
fn find_copies(workspace: &Workspace, id: RootId, skills: &mut [SkillFacts], side: Side) {
    // An entry belongs to the name that it was installed under, whatever its frontmatter says by now.
    let mut names = HashMap::<String, SkillName>::default();
    let installs = workspace.records(id).iter().filter_map(|(name, record)| Some((record.install.as_ref()?, name)));
    let installed: HashMap<_, _> =
        installs.map(|(install, name)| (install.file_name.as_str(), name.as_str())).collect();
    // Once the user has chosen a side, an entry that is in a skill's way is that skill's too.
    if side != Side::Neither {
        for skill in skills.iter() {
            if let Some(files) = skill.observed.three_way() {
                names.entry(files.site.file_name.clone()).or_insert_with(|| skill.id.name.clone());
            }
        }
    }
    let owner_of =
        |file_name: &str| installed.get(file_name).copied().or_else(|| names.get(file_name).map(|name| &**name));

    let root = &workspace.roots[id];
    for skill in skills {
        skill.observed.copies = copies_of(skill, root, &owner_of);
        skill.observed.mask = mask_of(&skill.id.name, root);
        if let Some(Ok(files)) = skill.observed.files.as_deref_mut() {
            files.taken_by =
                owner_of(&files.site.file_name).filter(|other| *other != &*skill.id.name).map(String::from);
        }
    }
}

fn copies_of<'a>(skill: &SkillFacts, root: &Root, owner_of: &dyn Fn(&str) -> Option<&'a str>) -> Vec<SkillCopy> {
    let name = &*skill.id.name;
    let installed = skill.install().map(|install| &install.file_name);
    let wanted =
        skill.observed.three_way().map(|files| &files.site.file_name).filter(|wanted| Some(*wanted) != installed);
    let ours = installed.into_iter().chain(wanted).filter(|file_name| owner_of(file_name) == Some(name));

    // A pattern, or pruning, passes over what dsh can't load.
    let others = root.scan.named(name).filter(|entry| {
        let counts = entry.head().is_some() || skill.desired.is_singled_out();
        counts && !entry.is_mask() && owner_of(&entry.file_name).is_none()
    });
    let entries = ours.filter_map(|file_name| root.scan.entry(file_name)).chain(others);
    entries.map(|entry| SkillCopy::of_entry(entry, name)).collect()
}

fn mask_of(name: &str, root: &Root) -> Mask {
    if root.scan.is_masked(name) {
        return Mask::Present;
    }
    // A mask that another tool has renamed off leaves its name free.
    let file_name = mask::file_name(name);
    let is_taken = root.scan.holds(&file_name) && root.scan.entry(&file_name).is_none_or(|entry| entry.on);
    if is_taken { Mask::Obstructed } else { Mask::Absent }
}

fn read_costly_facts(workspace: &Workspace, sourced: &SourcedSkills, skills: &mut [&mut SkillFacts]) {
    let sources = sources_in_roots::find(workspace, sourced);
    let mut tracked_by_root = HashMap::<RootId, HashSet<String>>::default();
    for skill in skills {
        let root = &workspace.roots[skill.id.root];
        let observed = &skill.observed;
        let copies = observed.copies.iter().map(|copy| &copy.site);
        let sites: Vec<_> = copies
            .chain(&observed.installed_at)
            .chain(observed.three_way().map(|files| &files.site))
            .cloned()
            .collect();

        let holding_sources =
            sites.iter().filter(|site| !sources.is_empty() && sources.contains(&site.path(&root.path)));
        skill.observed.sources = holding_sources.map(|site| site.file_name.clone()).collect();

        let is_personal = skill.desired.has_personal_files || skill.desired.has_personal_state;
        if is_personal && !skill.observed.copies.is_empty() {
            let tracked =
                tracked_by_root.entry(skill.id.root).or_insert_with(|| git::tracked_in(&root.path).unwrap_or_default());
            let sites = sites.iter().filter(|site| tracked.contains(&*site.path(Path::new("")).to_string_lossy()));
            skill.observed.tracked = sites.map(|site| site.file_name.clone()).collect();
        }

        if let (Some(install), Some(site)) = (skill.install(), &skill.observed.installed_at)
            && (skill.desired.is_removal() || skill.observed.files.is_some())
        {
            skill.observed.own_files = own_files::beside(install, &site.path(&root.path));
        }
    }
}
