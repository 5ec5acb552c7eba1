//! `capture`: saves local edits into a local source or a patch, and toggles into the manifest.

use std::path::PathBuf;

use super::draft::{Draft, Pen, is_writable};
use super::own::{Ignored, free_path, is_secret, stand_in};
use super::reconcile::{Study, command};
use super::survey::Survey;
use super::toggle::set_state;
use super::{Engine, Options, Report, Target};
use crate::base::content::{Content, NewFile};
use crate::base::document::Document;
use crate::base::stamp::{is_executable, under};
use crate::base::text::some_of;
use crate::base::{Problem, Result, Text, paths, t};
use crate::host::rewrite::SkillText;
use crate::host::{MAIN, Scope, repair};
use crate::observe::{Site, Slot};
use crate::plan::{Action, Change, Outcome};
use crate::resolve::patch::Patch;
use crate::resolve::render::{Files, Recipe, edit_main, main_bytes, unloadable};
use crate::source::{Network, Spec};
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
        let (recipe, install) = slot.want.recipe().zip(slot.install())?;
        let (place, supply) =
            (&study.inputs.places.all[slot.place], study.inputs.supplies.by_place[slot.place].get(slot.name)?);
        Some(recipe.render().map(|rendered| Self {
            recipe: recipe.clone(),
            files: rendered.files,
            changed: Vec::new(),
            is_outdated: install.recipe != recipe.digest(),
            site: Site::of(install, &study.inputs.scans[slot.place]),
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
        if patch.text.is_empty() && self.recipe.patch.is_none() {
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

fn skipped(pen: &mut Pen, name: &str, files: &[String], reason: Text) {
    if !files.is_empty() {
        pen.note(t!("{name}: not captured: {list}", "{name}：未保存：{list}", list = some_of(files)).because(&reason));
    }
}

/// A switch that something else made.
struct Toggle {
    root: PathBuf,
    name: String,
    on: bool,
}

impl Engine {
    /// Saves the edits and toggles of all skills, or of those named. `NAME/FILE` also takes a new file.
    pub fn capture(&self, names: &[String], options: &Options) -> Result<Report> {
        let names: Vec<_> = names.iter().map(|typed| typed.replace('\\', "/")).collect();
        let (skills, new_files): (Vec<_>, Vec<_>) = names
            .iter()
            .map(|typed| {
                typed.split_once('/').map_or((typed.as_str(), None), |(name, file)| (name, Some((name, file))))
            })
            .unzip();
        let (skills, new_files): (Vec<_>, Vec<_>) =
            (skills.into_iter().map(String::from).collect(), new_files.into_iter().flatten().collect());
        self.run(&command("capture", &names), &Options { narrow: true, ..options.clone() }, |draft| {
            if !skills.is_empty() {
                let chosen = draft.edit(self, |survey, _| {
                    survey.select(&(0..survey.places.all.len()).collect::<Vec<_>>(), &skills)
                })?;
                draft.policy.only = Some(chosen.into_iter().collect());
            }
            let (savings, toggles) = self.study(draft, &Options::default(), None, |study| {
                let slots = study.slots.iter().zip(&study.plan.outcomes);
                Ok((
                    slots
                        .filter_map(|(slot, outcome)| {
                            Some((slot.name.to_owned(), gather(&study, slot, outcome, &new_files)?))
                        })
                        .collect::<Vec<_>>(),
                    toggles(&study),
                ))
            })?;
            draft.open(self, &Target::default())?;
            draft.edit(self, |survey, pen| {
                for (name, gathered) in savings {
                    let saved = gathered.and_then(|(saving, secrets)| {
                        skipped(
                            pen,
                            &name,
                            &secrets,
                            t!(
                                "secrets and git-ignored files stay out of the dotfiles",
                                "机密文件和被 git 忽略的文件不会进入 dotfiles"
                            ),
                        );
                        if saving.changed.is_empty() { Ok(()) } else { saving.save(survey, pen) }
                    });
                    pen.extra.report.problems.extend(
                        saved
                            .err()
                            .map(|problem| if problem.name.is_some() { problem } else { problem.blocking(&name) }),
                    );
                }
                Ok(())
            })?;
            self.write_toggles(draft, toggles)
        })
    }

    /// Writes to the manifest what other programs have switched.
    pub(crate) fn record_toggles(&self, watching: &super::Watching) -> Result<Report> {
        self.attempt(
            "watch --record",
            &Options { narrow: true, network: Network::Deferred, ..Options::default() },
            Some(watching),
            |draft| {
                draft.require_manifest(self)?;
                let toggles = self.study(draft, &Options::default(), Some(watching), |study| Ok(toggles(&study)))?;
                draft.open(self, &Target::default())?;
                self.write_toggles(draft, toggles)
            },
        )
    }

    fn write_toggles(&self, draft: &mut Draft, toggles: Vec<Toggle>) -> Result<()> {
        if toggles.is_empty() {
            return Ok(());
        }
        draft.edit(self, |survey, pen| {
            for Toggle { root, name, on } in toggles {
                let Some(place) = survey.places.find(&root) else { continue };
                let detail = if on {
                    t!("enabled, now in the manifest", "已启用，并写入清单")
                } else {
                    t!("disabled, now in the manifest", "已停用，并写入清单")
                };
                match set_state(survey, pen, &[], place, &name, &Target::default(), on) {
                    Ok(()) => pen.extra.report.changes.push(Change::new(
                        Action::Capture,
                        survey.scope(place),
                        &root,
                        &name,
                        vec![detail],
                    )),
                    Err(problem) => {
                        pen.extra.names.pop();
                        pen.extra.report.problems.push(problem);
                    }
                }
            }
            Ok(())
        })
    }
}

/// Declared skills that something switched against the manifest, and undeclared global ones that are off.
fn toggles(study: &Study) -> Vec<Toggle> {
    let reverted = study
        .plan
        .outcomes
        .iter()
        .flat_map(|outcome| &outcome.changes)
        .filter(|change| change.reverts_toggle && change.scope != Scope::CopyTo);
    let mut toggles: Vec<_> = reverted
        .map(|change| Toggle {
            root: change.root.clone(),
            name: change.name.clone(),
            on: change.action == Action::Disable,
        })
        .collect();
    for (index, place) in
        study.inputs.places.all.iter().enumerate().filter(|(_, place)| place.info.scope == Scope::Global)
    {
        let scan = &study.inputs.scans[index];
        let planned: crate::base::HashSet<_> =
            study.slots.iter().filter(|slot| slot.place == index).map(|slot| slot.name).collect();
        let is_off = |name: &&str| {
            study.inputs.policy.covers(name)
                && !planned.contains(name)
                && !study.paused.contains(&(place.info.id.clone(), (*name).into()))
                && scan.named(name).all(|entry| !entry.on)
        };
        let off = scan
            .entries
            .iter()
            .filter(|entry| !entry.on)
            .filter_map(|entry| Some(entry.head()?.name.as_str()))
            .filter(is_off);
        toggles.extend(off.map(|name| Toggle { root: place.root.clone(), name: name.into(), on: false }));
    }
    toggles
}

/// A slot's edits and named new files, and those of them that must not be saved.
fn gather(
    study: &Study,
    slot: &Slot,
    outcome: &Outcome,
    new_files: &[(&str, &str)],
) -> Option<Result<(Saving, Vec<String>)>> {
    let named: Vec<_> = new_files.iter().filter(|(name, _)| *name == slot.name).map(|(_, file)| *file).collect();
    if outcome.edited.is_empty() && named.is_empty() {
        return None;
    }
    if let Some(problem) = outcome.problem.as_ref().filter(|_| outcome.stuck) {
        return Some(Err(problem.clone()));
    }
    Some(Saving::of(study, slot)?.and_then(|mut saving| {
        let merged =
            slot.delivery.as_deref().and_then(|delivery| delivery.as_ref().ok()).map(|delivery| &delivery.merged);
        let ignored = Ignored::new(&saving.site.path(&saving.root), [".gitignore"].into_iter());
        let mut secrets = Vec::new();
        for typed in outcome.edited.iter().map(String::as_str).chain(named) {
            let outside = || {
                Problem::new(
                    "usage",
                    t!("`{typed}` is not a file in the skill's folder", "`{typed}` 不是该技能文件夹中的文件"),
                )
            };
            let path = paths::confined(typed).filter(|path| !saving.site.flat || path == MAIN).ok_or_else(outside)?;
            let on_disk = saving.site.file(&saving.root, &path);
            let meta = fs_err::metadata(&on_disk).ok().filter(|meta| meta.is_file()).ok_or_else(outside)?;
            let file = merged
                .and_then(|merged| merged.get(&path).cloned())
                .map_or_else(|| NewFile::measure(Content::File(on_disk), is_executable(&meta)), Ok)?;
            let is_new = !saving.files.iter().any(|(other, _)| *other == path);
            if is_secret(&path, &file.content) || (is_new && ignored.has(&path)) {
                secrets.push(path);
            } else if !saving.changed.contains(&path) {
                saving.set(&path, file);
            }
        }
        Ok((saving, secrets))
    }))
}
