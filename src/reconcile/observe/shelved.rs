//! What the shelf means for a skill that leaves its root, or comes back to it.

use std::path::{Path, PathBuf};

use super::facts::SkillFacts;
use super::observed::{Shelf, ShelvedSkill, SkillCopy, WayBack};
use super::site::Site;
use super::three_way::ThreeWayFiles;
use super::{modes, own_files};
use crate::api::Side;
use crate::base::cache::Cache;
use crate::base::{Result, paths};
use crate::host::scan::Scan;
use crate::reconcile::desired::recipe::Recipe;
use crate::transaction::bases::Bases;
use crate::transaction::shelf::{self, Label};
use crate::workspace::{Root, Workspace};

/// Fills in [`Shelf`] for the skills that may change.
pub(super) fn read(workspace: &Workspace, skills: &mut [&mut SkillFacts], bases: &Bases, side: Side) {
    let folder = shelf::folder(&workspace.env.state_dir());
    let is_in_use = folder.is_dir();
    for skill in skills.iter_mut().filter(|skill| is_in_use || skill.desired.is_removal()) {
        let root = &workspace.roots[skill.id.root];
        skill.observed.shelf =
            shelf_for(skill, root, &shelf::folder_of_name(&folder, &root.info.key, &skill.id.name), bases, side);
    }
}

fn shelf_for(skill: &SkillFacts, root: &Root, folder: &Path, bases: &Bases, side: Side) -> Shelf {
    let observed = &skill.observed;
    if skill.desired.is_removed_on_purpose {
        return if folder.is_dir() { Shelf::Drops(folder.to_owned()) } else { Shelf::Unused };
    }
    if let (Some(install), Some(site)) = (skill.install(), &observed.installed_at) {
        let has_users_work = !observed.edited.is_empty() || !observed.own_files.is_empty();
        // What is behind a link stays where it is.
        if !skill.desired.is_removal() || !has_users_work || site.path(&root.path).is_symlink() {
            return Shelf::Unused;
        }
        let place = shelf::place(folder, &install.origin, install.local.as_deref());
        return Shelf::Takes { stale: shelf::entries(&place), place };
    }
    let (Some(recipe), Some(in_root)) = (skill.desired.recipe(), observed.three_way()) else { return Shelf::Unused };
    let place = shelf::place(folder, &recipe.origin, recipe.skill.source.local("").as_deref());
    if skill.desired.carried.is_some() || !place.is_dir() {
        return Shelf::Unused;
    }
    match read_shelved(place, root, recipe, in_root, bases, side).transpose() {
        Some(shelved) => Shelf::Returns(shelved.into()),
        None => Shelf::Unused,
    }
}

fn read_shelved(
    place: PathBuf,
    root: &Root,
    recipe: &Recipe,
    in_root: &ThreeWayFiles,
    bases: &Bases,
    side: Side,
) -> Result<Option<ShelvedSkill>> {
    let Some(label) = Label::read(&place)? else { return Ok(None) };
    let install = &label.install;
    // The daemon does not watch the shelf, so nothing about it is cached.
    let mut stand_in = root.clone();
    stand_in.path.clone_from(&place);
    stand_in.scan = Scan::read(&place, root.scope(), &Cache::throwaway()).into();
    let site = Site::of_install(install, &stand_in.scan);
    if !paths::occupied(&site.path(&place)) {
        return Ok(None);
    }
    let own_files = own_files::beside(install, &site.path(&place));
    let edited = super::drift::read(&place, &site, install, false, &Cache::throwaway()).edited.clone();

    let is_site_free = !in_root.exists && !root.scan.holds(&site.file_name);
    let way_back = if is_site_free && install.flat == recipe.is_flat() {
        let mut files = ThreeWayFiles::read(&stand_in, recipe, Some(install), false)?;
        files.with_right_mode = modes::corrected(&place, &files)?;
        files.try_merges(&place, recipe, bases, side)?;
        WayBack::Whole(files.into())
    } else {
        WayBack::Files(own_files.iter().filter(|path| has_room(path, root, in_root)).cloned().collect())
    };
    let copy = stand_in.scan.entry(&site.file_name).map(|entry| SkillCopy::of_entry(entry, &recipe.name));
    Ok(Some(ShelvedSkill { place, label, site, copy, own_files, edited, way_back }))
}

/// Whether an own file can join the copy that is in the root, without displacing anything or passing a link.
fn has_room(path: &str, root: &Root, in_root: &ThreeWayFiles) -> bool {
    let at = |path: &str| in_root.site.file(&root.path, path);
    let is_folder = |folder| std::fs::symlink_metadata(at(folder)).is_ok_and(|meta| meta.is_dir());
    let is_wanted = in_root.wanted.files.iter().any(|(wanted, _)| Path::new(wanted).starts_with(path));
    !in_root.site.flat && !is_wanted && !paths::occupied(&at(path)) && paths::parents(path).chain([""]).all(is_folder)
}
