//! Plans a skill that has a source: a fresh install, an update, an adoption, or a conflict.

use std::sync::Arc;

use super::files::{self, FileChanges, MainFile};
use super::planner::Planner;
use super::shelve::to_history;
use crate::api::{Action, Side};
use crate::base::content::NewFile;
use crate::base::text::{plural, some_of};
use crate::base::{ErrorKind, Problem, Remedy, Result, Text, stamp, t};
use crate::host::MAIN;
use crate::manifest::State;
use crate::reconcile::desired::recipe::Recipe;
use crate::reconcile::observe::{Shelf, Site, SkillCopy, ThreeWayFiles, Verdict};
use crate::reconcile::owners::Standing;
use crate::state::{Install, OwnedFile, Owner};
use crate::transaction::{Item, Op};

impl Planner<'_> {
    pub fn install(&mut self, recipe: &Recipe) -> Result<()> {
        let facts = self.facts;
        match (facts.observed.files.as_deref(), facts.install()) {
            // The files are right already. They stay with a manifest that this run knows nothing of.
            (None, Some(old)) if self.context.owners.standing(&old.owner) == Standing::Unread => {}
            (None, Some(old)) => self.record_install(recipe, old.file_name.clone(), old.files.clone()),
            (None, None) => {}
            (Some(Err(problem)), _) if problem.kind == ErrorKind::PatchConflict => {
                return Err(problem.clone().remedy(self.choose_side()));
            }
            (Some(Err(problem)), _) => return Err(problem.clone()),
            (Some(Ok(files)), old) => {
                if let Some(old) = old.filter(|old| old.recipe != recipe.digest()) {
                    self.check_may_override(&old.owner)?;
                }
                match &facts.observed.shelf {
                    Shelf::Returns(shelved) => {
                        self.bring_back(recipe, files, (**shelved).as_ref().map_err(Problem::clone)?)?
                    }
                    _ => self.install_files(recipe, files)?,
                }
                if let Some((_, problem)) = facts.observed.unsettled.as_deref() {
                    self.outcome.problem =
                        Some(problem.clone().remedy(Remedy::ChooseSide { name: self.name().into(), is_update: false }));
                }
            }
        }
        Ok(())
    }

    pub fn install_files(&mut self, recipe: &Recipe, files: &ThreeWayFiles) -> Result<()> {
        self.write_files(recipe, files)?;
        self.exclude_secrets(files);
        self.record_files(recipe, files);
        Ok(())
    }

    /// Records the wanted files as installed.
    pub fn record_files(&mut self, recipe: &Recipe, files: &ThreeWayFiles) {
        let owned = |(path, file): &(String, NewFile)| OwnedFile {
            path: path.clone(),
            digest: file.digest,
            executable: file.executable,
        };
        self.record_install(recipe, files.site.file_name.clone(), files.wanted.files.iter().map(owned).collect());
    }

    pub fn record_install(&mut self, recipe: &Recipe, file_name: String, files: Arc<[OwnedFile]>) {
        let desired = &self.facts.desired;
        let Some(owner) = &desired.files_owner else { return };
        self.set_git_excluded(&file_name, desired.has_personal_files);
        self.record.install = Some(Install {
            owner: Owner::clone(owner),
            via: recipe.via,
            origin: recipe.origin.clone(),
            local: recipe.skill.source.local(""),
            flat: recipe.is_flat(),
            recipe: recipe.digest(),
            file_name,
            files,
        });
    }

    /// A team commits its root, and with it would go whatever was git-ignored only where it came from.
    pub fn exclude_secrets(&mut self, files: &ThreeWayFiles) {
        let excluded = &mut self.record.git_excluded;
        excluded.retain(|path| !path.contains('/'));
        excluded.extend(files.secrets.iter().map(|path| format!("{}/{path}", files.site.file_name)));
    }

    /// Whether the install is what the recipe gives, so that any writing only restores it.
    fn is_same_recipe(&self, recipe: &Recipe) -> bool {
        self.facts.install().is_some_and(|install| install.recipe == recipe.digest())
    }

    fn write_files(&mut self, recipe: &Recipe, files: &ThreeWayFiles) -> Result<()> {
        self.check_site(recipe, files)?;
        let losses = self.clear_other_shapes(&files.site)?;

        let main = files.disk.get(MAIN).cloned().unwrap_or_default();
        // The skill's folder is a link, or not a folder at all.
        let is_barred = main.obstacle.as_deref() == Some("");
        let mut site = files.site.clone();
        if main.digest.is_none() {
            site.on = self.state != Some(State::Disabled);
        }
        if !files.exists {
            let action = match losses {
                Some(_) => Action::Update,
                None if self.is_same_recipe(recipe) => Action::Restore,
                None => Action::Install,
            };
            self.put_whole(recipe, files, site, action, losses.unwrap_or_default());
            return Ok(());
        }

        let changes =
            files::compare(self.context.root, if is_barred { &files.site } else { &site }, files, self.context.side);
        if !changes.conflicts.is_empty() {
            return Err(self.conflict(files, changes.conflicts));
        }
        if is_barred && !changes.ops.is_empty() {
            self.remove_copy(&files.site)?;
            self.outcome.edited.clear();
            let action = if self.is_same_recipe(recipe) { Action::Restore } else { Action::Update };
            self.put_whole(recipe, files, site, action, Vec::new());
        } else {
            self.update_in_place(recipe, files, site, changes);
        }
        Ok(())
    }

    pub fn check_site(&self, recipe: &Recipe, files: &ThreeWayFiles) -> Result<()> {
        self.check_no_source(&files.site)?;
        if files.source_holds_root {
            let path = recipe.skill.local_path().unwrap_or_default();
            let path = path.display();
            let message = t!(
                "the source {path} holds the folder that it would be installed in",
                "来源 {path} 包含了安装目录本身"
            );
            return Err(Problem::new(ErrorKind::SourceOverlap, message)
                .hint(t!("move the skill into a folder of its own", "请将该技能移到单独的文件夹中")));
        }
        if let Some(other) = &files.taken_by {
            let message = t!("its folder is taken by `{other}`", "它的文件夹已被 `{other}` 占用");
            return Err(
                Problem::new(ErrorKind::Conflict, message).hint(t!("remove that skill first", "请先移除该技能"))
            );
        }
        Ok(())
    }

    /// A flat copy can't become a folder in place, nor the reverse. If ours was one, returns what leaves with it.
    pub fn clear_other_shapes(&mut self, site: &Site) -> Result<Option<Vec<Text>>> {
        let is_forced = self.context.side == Side::Source;
        match self.facts.install() {
            Some(install) if install.flat == site.flat => Ok(None),
            Some(_) if !is_forced && !self.outcome.edited.is_empty() => Err(self.collision(&self.outcome.edited)),
            Some(_) => {
                self.remove_install()?;
                Ok(Some(self.losses(self.facts.observed.own_files.clone())))
            }
            None => {
                let rivals =
                    self.facts.observed.copies.iter().filter(|copy| copy.site.flat != site.flat && !copy.is_dropped());
                for rival in rivals {
                    if !is_forced {
                        return Err(self.foreign_copy(&rival.site));
                    }
                    self.remove_copy(&rival.site)?;
                }
                Ok(None)
            }
        }
    }

    /// Puts the skill where nothing is, with one rename.
    fn put_whole(&mut self, recipe: &Recipe, files: &ThreeWayFiles, mut site: Site, action: Action, losses: Vec<Text>) {
        let wanted = &files.wanted.files;
        let carried = self.facts.desired.carried.as_ref().filter(|carried| carried.flat == site.flat);
        let item = match (carried, &wanted[..]) {
            (Some(carried), _) => {
                site.on = carried.on;
                self.outcome.bases = wanted.iter().map(|(_, file)| file.clone()).collect();
                carried.item.clone()
            }
            (None, [(_, only)]) if site.flat => Item::File(only.clone()),
            (None, _) => Item::Folder(wanted.iter().map(|(path, file)| (site.inner(path), file.clone())).collect()),
        };
        let is_linked = matches!(item, Item::Link(_));
        self.outcome.ops.push(Op::put(site.path(self.context.root), item).rebuildable(false, carried.is_none()));

        let mut details = vec![Text::raw(&recipe.origin)];
        if !site.on {
            details.push(t!("disabled", "已停用"));
        }
        details.extend(losses);
        self.report_files(files, action, details);
        let verdict = Verdict::Loads((&files.wanted.head).into());
        self.set_our_copy(SkillCopy { site, has_twin: false, is_linked, verdict });
    }

    /// Changes the files one by one and keeps the folder, since dsh's watcher loses sight of one that is swapped.
    fn update_in_place(&mut self, recipe: &Recipe, files: &ThreeWayFiles, site: Site, changes: FileChanges) {
        let old = self.copies.iter().find(|copy| copy.site.file_name == site.file_name);
        let verdict = match (changes.main, old, &files.merged_head) {
            (MainFile::Untouched, Some(old), _) => old.verdict.clone(),
            (MainFile::Merged, _, Some(head)) => Verdict::Loads(head.into()),
            _ => Verdict::Loads((&files.wanted.head).into()),
        };
        let has_twin = old.is_some_and(|old| old.has_twin);
        let is_linked = changes.main == MainFile::Untouched && old.is_some_and(|old| old.is_linked);
        self.set_our_copy(SkillCopy { site, has_twin, is_linked, verdict });

        let action = match changes.count {
            0 if files.is_foreign => Some(Action::Adopt),
            0 => None,
            _ if self.is_same_recipe(recipe) => Some(Action::Restore),
            _ => Some(Action::Update),
        };
        if let Some(action) = action {
            let mut details = describe(recipe, action, &changes);
            let observed = &self.facts.observed;
            details.extend(to_history(&changes.displaced_among(&observed.own_files, &observed.edited)));
            self.report_files(files, action, details);
        }
        self.outcome.edited = [changes.kept, changes.merged].concat();
        self.outcome.bases = changes.unwritten;
        self.outcome.ops.extend(changes.ops);
    }

    pub fn set_our_copy(&mut self, copy: SkillCopy) {
        self.copies.retain(|other| other.site.file_name != copy.site.file_name);
        self.copies.insert(0, copy);
    }

    pub fn report_files(&mut self, files: &ThreeWayFiles, action: Action, mut details: Vec<Text>) {
        if self.state == Some(State::Manual) {
            details.push(t!("manual", "仅手动调用"));
        }
        if action != Action::Restore {
            details.extend(files.wanted.notes.iter().cloned());
        }
        self.report(action, details);
    }

    pub fn conflict(&mut self, files: &ThreeWayFiles, conflicts: Vec<String>) -> Problem {
        let obstacle = conflicts.iter().find_map(|path| files.disk[path].obstacle.as_deref());
        let problem = match obstacle {
            _ if files.is_foreign => self.foreign_copy(&files.site),
            Some(obstacle) => {
                let path = stamp::under(&files.site.path(self.context.root), obstacle);
                let path = path.display();
                let message = t!(
                    "{path} is a link, or in the way, and nothing is written through it",
                    "{path} 是链接或占用了路径，不会透过它写入"
                );
                Problem::new(ErrorKind::Conflict, message).remedy(Remedy::ClearObstacle(self.name().into()))
            }
            None => self.collision(&conflicts),
        };
        self.outcome.conflicts = conflicts;
        problem
    }

    fn collision(&self, files: &[String]) -> Problem {
        let list = some_of(files);
        let message = t!(
            "you and the source both changed {list}, so the skill stays as it is",
            "你和来源都改动了 {list}，该技能保持不变"
        );
        Problem::new(ErrorKind::Conflict, message).remedy(self.choose_side())
    }

    fn choose_side(&self) -> Remedy {
        Remedy::ChooseSide { name: self.name().into(), is_update: self.context.is_update }
    }

    fn foreign_copy(&self, site: &Site) -> Problem {
        let path = site.path(self.context.root);
        let path = path.display();
        let message = t!("{path} is there already, and differs from the source", "{path} 已存在，且与来源不同");
        Problem::new(ErrorKind::Conflict, message).remedy(Remedy::CompareWithCopy(self.name().into()))
    }
}

/// The report's words for a change in place.
fn describe(recipe: &Recipe, action: Action, changes: &FileChanges) -> Vec<Text> {
    let mut details = Vec::new();
    let is_new_revision = action == Action::Update && recipe.skill.source.revision.is_some();
    if action == Action::Adopt || is_new_revision {
        details.push(Text::raw(&recipe.origin));
    }
    if changes.count > 0 {
        details.push(t!("{count} file{s}", "{count} 个文件", count = changes.count, s = plural(changes.count)));
    }
    if !changes.kept.is_empty() {
        details.push(t!("your edit to {list} kept", "保留了你对 {list} 的修改", list = some_of(&changes.kept)));
    }
    if !changes.merged.is_empty() {
        details.push(t!(
            "merged with your edit to {list}",
            "已与你对 {list} 的修改合并",
            list = some_of(&changes.merged)
        ));
    }
    details
}
