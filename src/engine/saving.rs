//! Writes a skill's changed files to where they are versioned: its local source, or a patch.

use std::path::PathBuf;

use super::draft::{Draft, Pen, is_writable};
use super::own::{free_path, stand_in};
use super::reconcile::Study;
use super::survey::Survey;
use super::{Engine, Options};
use crate::base::content::{Content, NewFile};
use crate::base::document::Document;
use crate::base::stamp::under;
use crate::base::text::some_of;
use crate::base::{Problem, Result, Text, paths, t};
use crate::host::rewrite::SkillText;
use crate::host::{Scope, repair};
use crate::observe::{Site, Slot};
use crate::plan::{Action, Change, Side};
use crate::resolve::patch::Patch;
use crate::resolve::render::{Files, Recipe, edit_main, main_bytes, unloadable};
use crate::source::Spec;
use crate::transaction::Op;

/// One skill's files as they are to be from now on, and where it is declared.
pub(super) struct Saving {
    pub recipe: Recipe,
    pub files: Files,
    /// The files that differ from what the recipe gives.
    pub changed: Vec<String>,
    /// Whether the recipe has changed since the skill was installed.
    pub is_outdated: bool,
    pub site: Site,
    pub root: PathBuf,
    scope: Scope,
    manifest: PathBuf,
    section: Vec<String>,
}

impl Saving {
    /// The skill as its recipe gives it; `None` unless its own entry or collection installed it.
    pub fn of(study: &Study, slot: &Slot) -> Option<Result<Self>> {
        slot.install().and_then(|_| Self::with_recipe(study, slot, slot.want.recipe()?))
    }

    fn with_recipe(study: &Study, slot: &Slot, recipe: &Recipe) -> Option<Result<Self>> {
        let uninstalled = || Site { file_name: slot.name.into(), flat: false, on: true };
        let (place, supply) =
            (&study.inputs.places.all[slot.place], study.inputs.supplies.by_place[slot.place].get(slot.name)?);
        Some(recipe.render().map(|rendered| Self {
            recipe: recipe.clone(),
            files: rendered.files,
            changed: Vec::new(),
            is_outdated: slot.install().is_none_or(|install| install.recipe != recipe.digest()),
            site: slot.install().map_or_else(uninstalled, |install| Site::of(install, &study.inputs.scans[slot.place])),
            root: place.root.clone(),
            scope: place.info.scope,
            manifest: supply.by.path().to_owned(),
            section: supply.section.keys.clone(),
        }))
    }

    pub fn set(&mut self, path: &str, file: NewFile) {
        match self.files.binary_search_by(|(other, _)| other.as_str().cmp(path)) {
            Ok(at) => self.files[at].1 = NewFile { executable: self.files[at].1.executable, ..file },
            Err(at) => self.files.insert(at, (path.into(), file)),
        }
        self.changed.push(path.into());
    }

    /// Has the run write the changes where they are versioned.
    pub fn save(mut self, survey: &Survey, pen: &mut Pen) -> Result<()> {
        let (name, recipe) = (self.recipe.name.clone(), self.recipe.clone());
        recipe.check(&main_bytes(&self.files)?).map_err(unloadable)?;
        let text_of = |files: &Files| {
            Ok::<_, Problem>(SkillText { text: String::from_utf8_lossy(&main_bytes(files)?).into_owned() })
        };
        // What the manifest overrides stays the manifest's.
        let before_overrides = text_of(&recipe.patched()?.0)?;
        edit_main(&mut self.files, |file| {
            recipe.overrides.iter().try_for_each(|(key, _)| file.restore(key, &before_overrides))
        })?;
        let source = recipe
            .goods
            .source
            .local(&recipe.goods.path)
            .filter(|path| recipe.patch.is_none() && recipe.goods.source.is_folder() && is_writable(path));
        let saved_to = match source {
            Some(path) => self.save_to_source(pen, path)?,
            None => self.save_as_patch(survey, pen)?,
        };
        let detail =
            t!("{list} → {path}", "{list} → {path}", list = some_of(&self.changed), path = survey.env.show(&saved_to));
        pen.extra.report.changes.extend(
            (!self.changed.is_empty())
                .then(|| Change::new(Action::Capture, self.scope, &self.root, &name, vec![detail])),
        );
        survey
            .view
            .manifests
            .iter()
            .filter(|loaded| loaded.path() == self.manifest)
            .for_each(|loaded| _ = pen.touch(loaded));
        pen.extra.names.push(name);
        Ok(())
    }

    fn save_to_source(&mut self, pen: &mut Pen, folder: PathBuf) -> Result<PathBuf> {
        let goods = &self.recipe.goods;
        // The source keeps its own name.
        let (original, _) = repair::mend(&main_bytes(&self.recipe.raw())?).map_err(unloadable)?;
        if goods.tree.head.as_ref().is_none_or(|head| head.name != self.recipe.name) {
            edit_main(&mut self.files, |file| file.restore("name", &original))?;
        }
        for (path, file) in self.files.iter().filter(|(path, _)| self.changed.contains(path)) {
            let old = goods.tree.files.iter().find(|old| old.path == *path);
            let target = old.and_then(|old| goods.source.local(&old.key)).unwrap_or_else(|| under(&folder, path));
            pen.extra.ops.push(Op::write(paths::real(&target), old.map(|old| old.digest), file.clone()));
        }
        let mut files = self.recipe.raw();
        files.retain(|(path, _)| !self.changed.contains(path));
        files.extend(self.files.iter().filter(|(path, _)| self.changed.contains(path)).cloned());
        pen.extra.rewritten.push((folder.clone(), stand_in(&folder, files, goods.tree.flat)));
        Ok(folder)
    }

    fn save_as_patch(&mut self, survey: &Survey, pen: &mut Pen) -> Result<PathBuf> {
        let name = &self.recipe.name;
        let Some(by) = survey.view.manifests.iter().find(|loaded| loaded.path() == self.manifest) else {
            return Ok(PathBuf::new());
        };
        let fresh = || free_path(pen, &by.manifest.folder().join("patches"), name, ".patch", |_| false);
        let path = self.recipe.patch.as_ref().map_or_else(fresh, |patch| patch.path.clone());
        let (patch, binary) = Patch::between(path.clone(), &self.recipe.mended()?.0, &self.files);
        skipped(pen, name, &binary, t!("a patch holds only text", "补丁只能保存文本"));
        self.changed.retain(|path| !binary.contains(path));
        if patch.text.is_empty() {
            let entries = survey
                .places
                .find(&self.root)
                .into_iter()
                .flat_map(|place| survey.places.all[place].rules.entries(name));
            for (by, section, _) in entries.filter(|(.., entry)| entry.patch.as_ref() == Some(&path)) {
                pen.editor(by)?.remove_field(&section.keys, name, "patch");
            }
            pen.extra.ops.extend(self.recipe.patch.as_ref().map(|_| Op::remove(path.clone(), Vec::new())));
            self.changed.clear();
            return Ok(path);
        }
        let document =
            Document::read(&paths::real(&path))?.unwrap_or_else(|| Document::new(path.clone(), String::new()));
        pen.extra.ops.push(Op::save(&document.with_text(patch.text.clone())).rebuildable(false, false));
        if self.recipe.patch.is_none() {
            let written = Spec::of_path(&path).written_from(by.manifest.folder(), survey.env).public();
            pen.editor(by)?.set_fields(&self.section, name, [("patch", written)].into_iter().collect());
        }
        pen.extra.patches.push(patch);
        Ok(path)
    }
}

impl Engine {
    /// Rewrites each patch that no longer fits its source: without the hunks that collide, or with
    /// the installed file in their place.
    pub(super) fn settle_patches(&self, draft: &mut Draft, side: Side) -> Result<()> {
        let mut entries =
            draft.view.active().flat_map(|loaded| &loaded.manifest.sections).flat_map(|section| &section.entries);
        if side == Side::Neither || !entries.any(|entry| entry.patch.is_some()) {
            return Ok(());
        }
        drop(entries);
        let savings = self.study(draft, &Options::default(), None, |study| {
            let rejected = study.slots.iter().filter(|slot| slot.rejected_recipe().is_some());
            let salvage = |slot: &Slot| {
                let (recipe, rejected) = slot.rejected_recipe()?.salvaged().ok()?;
                let mut saving = Saving::with_recipe(&study, slot, &recipe)?.ok()?;
                for path in rejected.iter().filter(|_| side == Side::Mine) {
                    saving
                        .set(path, NewFile::measure(Content::File(saving.site.file(&saving.root, path)), false).ok()?);
                }
                Some(saving)
            };
            Ok(rejected.filter_map(salvage).collect::<Vec<_>>())
        })?;
        draft.edit(self, |survey, pen| savings.into_iter().try_for_each(|saving| saving.save(survey, pen)))
    }
}

pub(super) fn skipped(pen: &mut Pen, name: &str, files: &[String], reason: Text) {
    if !files.is_empty() {
        pen.note(t!("{name}: not captured: {list}", "{name}：未保存：{list}", list = some_of(files)).because(&reason));
    }
}
