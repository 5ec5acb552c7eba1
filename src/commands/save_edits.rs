//! Writes a skill's changed files to where they are versioned: its local source, or a patch.

use std::path::PathBuf;

use super::vendor::{free_path, future_source};
use crate::api::{Action, Change};
use crate::base::content::NewFile;
use crate::base::document::Document;
use crate::base::lines::Collisions;
use crate::base::privacy::{Barred, Privacy};
use crate::base::stamp::under;
use crate::base::text::some_of;
use crate::base::{Result, Text, paths, t};
use crate::host::repair;
use crate::manifest::edit::TableChange;
use crate::manifest::set::SectionId;
use crate::reconcile::desired::files::Files;
use crate::reconcile::desired::files::{self, find_file};
use crate::reconcile::desired::patch::Patch;
use crate::reconcile::desired::recipe::{Recipe, edit_main, main_bytes, unloadable};
use crate::reconcile::desired::versions::{Base, FileVersions};
use crate::reconcile::observe::SkillFacts;
use crate::source::Spec;
use crate::transaction::{Item, Op};
use crate::workspace::{Edit, SkillId, Workspace};

/// One skill's files as they are to be from now on.
pub(super) struct EditedSkill {
    id: SkillId,
    pub recipe: Recipe,
    pub files: Files,
    /// The files that differ from what the recipe gives.
    pub changed: Vec<String>,
    /// The section that declares its source.
    section: SectionId,
}

impl EditedSkill {
    /// The skill as its recipe gives it, with no change yet; `None` if no entry or collection in its root is its source.
    pub fn new(workspace: &Workspace, id: &SkillId, recipe: &Recipe) -> Result<Option<Self>> {
        let Some(source) = workspace.declaration(id.root, &id.name).source() else { return Ok(None) };
        let files = recipe.render()?.files;
        Ok(Some(Self {
            id: id.clone(),
            recipe: recipe.clone(),
            files,
            changed: Vec::new(),
            section: source.line.section,
        }))
    }

    /// The same for a skill that is installed.
    pub fn of_install(workspace: &Workspace, skill: &SkillFacts) -> Result<Option<Self>> {
        match (skill.install(), skill.desired.recipe()) {
            (Some(_), Some(recipe)) => Self::new(workspace, &skill.id, recipe),
            _ => Ok(None),
        }
    }

    pub fn set_file(&mut self, path: &str, file: NewFile) {
        let file = match find_file(&self.files, path) {
            Some(old) => old.with_content_of(file),
            None => file,
        };
        files::set_file(&mut self.files, path, Some(file));
        if !self.changed.iter().any(|other| other == path) {
            self.changed.push(path.into());
        }
    }

    /// Whether the two are saved to one place.
    pub fn shares_source_with(&self, other: &Self) -> bool {
        let place = |skill: &Self| skill.writable_source().or_else(|| Some(skill.recipe.patch.as_ref()?.path.clone()));
        self.id == other.id || place(self).is_some_and(|path| Some(path) == place(other))
    }

    /// Merges in the changes to another copy of the same source. Returns the files in which they collide.
    pub fn absorb(&mut self, other: &Self) -> Result<Vec<String>> {
        let (own_base, other_base) = (self.recipe.render()?.files, other.recipe.render()?.files);
        let mut colliding = Vec::new();
        for path in &other.changed {
            let base = find_file(&other_base, path).or(find_file(&own_base, path));
            let versions = FileVersions {
                path: path.clone(),
                base: Base::of(base),
                mine: find_file(&other.files, path).cloned(),
                theirs: find_file(&self.files, path).cloned(),
            };
            match versions.merge(Collisions::Refuse) {
                Ok(Some(merged)) => self.set_file(path, merged),
                Ok(None) | Err(_) => colliding.push(path.clone()),
            }
        }
        Ok(colliding)
    }

    /// Has the run bring this copy in line with what is saved.
    pub fn follow(&self, edit: &mut Edit) {
        edit.reconciled.insert(self.section.manifest);
        edit.subjects.insert(self.id.name.clone());
    }

    /// Has the run write the changes where they are versioned.
    pub fn save(mut self, workspace: &Workspace, edit: &mut Edit) -> Result<()> {
        self.recipe.check(&main_bytes(&self.files)?).map_err(unloadable)?;
        self.recipe.take_back_overrides(&mut self.files)?;
        let saved_to = match self.writable_source() {
            Some(path) => self.save_to_source(edit, path)?,
            None => self.save_as_patch(workspace, edit)?,
        };
        if !self.changed.is_empty() {
            let root = &workspace.roots[self.id.root];
            let detail = t!(
                "{list} → {path}",
                "{list} → {path}",
                list = some_of(&self.changed),
                path = workspace.env.show(&saved_to)
            );
            edit.changes.push(Change::new(Action::Capture, root.scope(), &root.path, &self.id.name, vec![detail]));
        }
        self.follow(edit);
        Ok(())
    }

    /// A skill that has a patch already keeps its edits there.
    fn writable_source(&self) -> Option<PathBuf> {
        let path = self.recipe.skill.local_path()?;
        let is_usable =
            self.recipe.patch.is_none() && self.recipe.skill.source.is_folder() && paths::is_writable(&path);
        is_usable.then_some(path)
    }

    fn save_to_source(&mut self, edit: &mut Edit, source_path: PathBuf) -> Result<PathBuf> {
        let skill = &self.recipe.skill;
        let mut source_files = self.recipe.source_files();
        // The source keeps its own name.
        if !self.recipe.needs_no_repair() {
            let (original, _) = repair::mend(&main_bytes(&source_files)?).map_err(unloadable)?;
            edit_main(&mut self.files, |file| file.restore("name", &original))?;
        }
        source_files.retain(|(path, _)| !self.changed.contains(path));
        for (path, file) in self.files.iter().filter(|(path, _)| self.changed.contains(path)) {
            let old = skill.tree.files.iter().find(|old| old.path == *path);
            let target = old.and_then(|old| skill.source.local(&old.key)).unwrap_or_else(|| under(&source_path, path));
            edit.writes.push(Op::write(paths::real(&target), old.map(|old| old.digest), file.clone()));
            source_files.push((path.clone(), file.clone()));
        }
        edit.changed_sources.insert(source_path.clone(), future_source(&source_path, source_files, skill.tree.flat));
        Ok(source_path)
    }

    fn save_as_patch(&mut self, workspace: &Workspace, edit: &mut Edit) -> Result<PathBuf> {
        let name = &*self.id.name;
        let folder = workspace.manifests[self.section.manifest].folder();
        let path = match &self.recipe.patch {
            Some(patch) => patch.path.clone(),
            None => free_path(edit, &folder.join("patches"), name, ".patch", |_| false),
        };
        let patch = Patch::between(path.clone(), &self.recipe.repaired()?.0, &self.files)?;
        if patch.text.is_empty() {
            self.drop_patch(workspace, edit);
            return Ok(path);
        }

        let document =
            Document::read(&paths::real(&path))?.unwrap_or_else(|| Document::new(path.clone(), String::new()));
        let mut op = Op::save(&document.with_text(patch.text.clone())).rebuildable(false, false);
        // A patch holds whole files, so it is as private as they are.
        if let Some(Item::File(file)) = &mut op.item {
            let edited = self.files.iter().filter(|(path, _)| self.changed.contains(path));
            let barred = edited.map(|(_, file)| file.privacy.overall()).fold(Barred::NOBODY, Barred::and);
            file.privacy = Privacy::of_file(barred);
        }
        edit.writes.push(op);
        edit.changed_patches.insert(path.clone(), patch.text);
        if self.recipe.patch.is_none() {
            let written = Spec::of_path(&path).written_from(folder, &workspace.env).public();
            edit.set_fields(&workspace.table_of(self.section), name, [("patch", written)].into_iter().collect());
        }
        Ok(path)
    }

    /// Nothing differs from the source any more, so the patch and the keys that name it go.
    fn drop_patch(&mut self, workspace: &Workspace, edit: &mut Edit) {
        self.changed.clear();
        let Some(patch) = &self.recipe.patch else { return };
        for (line, entry) in workspace.declaration(self.id.root, &self.id.name).entries {
            if entry.patch.as_ref() == Some(&patch.path) {
                let change = TableChange::RemoveField { name: self.id.name.to_string(), key: "patch" };
                edit.change(&workspace.table_of(line.section), change);
            }
        }
        edit.writes.push(Op::remove(patch.path.clone(), Vec::new()));
        edit.changed_patches.insert(patch.path.clone(), String::new());
    }
}

pub(super) fn note_not_captured(edit: &mut Edit, name: &str, files: &[String], reason: Text) {
    if !files.is_empty() {
        edit.notes
            .push(t!("{name}: not captured: {list}", "{name}：未保存：{list}", list = some_of(files)).because(&reason));
    }
}
