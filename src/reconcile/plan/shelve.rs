//! Keeps a skill's edits and own files while nothing declares it, and brings them back with it.

use std::path::Path;

use super::files::{self, MainFile};
use super::planner::Planner;
use crate::api::Action;
use crate::base::content::NewFile;
use crate::base::text::some_of;
use crate::base::{Result, Text, t};
use crate::reconcile::desired::recipe::Recipe;
use crate::reconcile::observe::{Shelf, ShelvedSkill, Site, SkillCopy, ThreeWayFiles, Verdict, WayBack};
use crate::state::Install;
use crate::transaction::shelf::{LABEL, Label};
use crate::transaction::{Item, Op};

impl Planner<'_> {
    /// Copies our install to the shelf before it is removed, if it holds anything of the user's.
    pub fn shelve(&mut self, site: &Site) -> Result<()> {
        let Shelf::Takes { place, stale } = &self.facts.observed.shelf else { return Ok(()) };
        let Some(install) = self.record.install.clone().filter(|install| install.file_name == site.file_name) else {
            return Ok(());
        };
        let label = Label { install, git_excluded: self.record.git_excluded.clone() };
        let ops = &mut self.outcome.ops;
        ops.extend(stale.iter().map(|path| Op::remove(path.clone(), Vec::new())));
        ops.push(Op::put(site.path(place), Item::Copy(site.path(self.context.root))));
        ops.push(Op::put(place.join(LABEL), Item::File(NewFile::of(label.encode()?))));
        Ok(())
    }

    /// The report's words for what [`Planner::shelve`] keeps, if it keeps anything.
    pub fn shelved_files(&mut self) -> Option<Text> {
        let Shelf::Takes { .. } = self.facts.observed.shelf else { return None };
        let files = [std::mem::take(&mut self.outcome.edited), self.facts.observed.own_files.clone()].concat();
        Some(t!("kept for its return: {list}", "已保留，待其恢复：{list}", list = files.join(", ")))
    }

    /// After a removal on purpose, a later install starts from the source alone.
    pub fn drop_shelved(&mut self) {
        let Shelf::Drops(folder) = &self.facts.observed.shelf else { return };
        self.outcome.ops.push(Op::remove(folder.clone(), Vec::new()));
        if self.outcome.changes.is_empty() {
            let detail = t!("the files kept for its return go to history", "为其恢复而保留的文件已存入历史");
            self.report(Action::Remove, vec![detail]);
        }
    }

    /// Installs a skill that has edits or own files on the shelf.
    pub fn bring_back(&mut self, recipe: &Recipe, in_root: &ThreeWayFiles, shelved: &ShelvedSkill) -> Result<()> {
        match &shelved.way_back {
            WayBack::Whole(files) => self.bring_back_whole(recipe, in_root, shelved, files)?,
            WayBack::Files(fitting) => {
                self.install_files(recipe, in_root)?;
                self.bring_back_files(&in_root.site, shelved, fitting);
            }
        }
        self.exclude_as_before(shelved);
        self.outcome.ops.push(Op::remove(shelved.place.clone(), Vec::new()));
        self.outcome.ops.extend(shelved.place.parent().map(Path::to_owned).map(Op::tidy));
        Ok(())
    }

    /// If an edit collides with the source, the skill returns as it left, and the conflict is that of any update.
    fn bring_back_whole(
        &mut self,
        recipe: &Recipe,
        in_root: &ThreeWayFiles,
        shelved: &ShelvedSkill,
        files: &ThreeWayFiles,
    ) -> Result<()> {
        self.check_site(recipe, in_root)?;
        self.clear_other_shapes(&in_root.site)?;
        let site = &shelved.site;
        let changes = files::compare(&shelved.place, site, files, self.context.side);
        let mut copy = shelved.copy.clone().unwrap_or_else(|| SkillCopy {
            site: site.clone(),
            has_twin: false,
            is_linked: false,
            verdict: Verdict::Loads((&files.wanted.head).into()),
        });
        let mut details = vec![Text::raw(&recipe.origin)];
        let mut own_files = shelved.own_files.clone();
        self.exclude_secrets(in_root);

        let ops = if changes.conflicts.is_empty() {
            self.record_files(recipe, files);
            if changes.main != MainFile::Untouched {
                let merged_head = files.merged_head.as_ref().filter(|_| changes.main == MainFile::Merged);
                copy.verdict = Verdict::Loads(merged_head.unwrap_or(&files.wanted.head).into());
            }
            let lost = changes.displaced_among(&shelved.own_files, &shelved.edited);
            own_files.retain(|path| !lost.contains(path));
            details.extend(to_history(&lost));
            self.outcome.bases = files.wanted.files.iter().map(|(_, file)| file.clone()).collect();
            self.outcome.edited = [changes.kept, changes.merged].concat();
            changes.ops
        } else {
            let old = &shelved.label.install;
            self.record_install(recipe, old.file_name.clone(), old.files.clone());
            self.record.install =
                self.record.install.take().map(|new| Install { owner: new.owner, via: new.via, ..old.clone() });
            self.outcome.problem = Some(self.conflict(files, changes.conflicts));
            self.outcome.is_stuck = true;
            self.outcome.edited.clone_from(&shelved.edited);
            Vec::new()
        };
        details.extend(back_again(&[self.outcome.edited.clone(), own_files].concat()));
        let item = Item::ChangedCopy(site.path(&shelved.place), ops);
        self.outcome.ops.push(Op::put(site.path(self.context.root), item));
        self.report_files(files, Action::Install, details);
        self.set_our_copy(copy);
        Ok(())
    }

    /// Adds the own files that have room to the copy at `site`, and names the rest.
    fn bring_back_files(&mut self, site: &Site, shelved: &ShelvedSkill, fitting: &[String]) {
        for path in fitting {
            let item = Item::Copy(shelved.site.file(&shelved.place, path));
            self.outcome.ops.push(Op::put(site.file(self.context.root, path), item));
        }
        let all = shelved.edited.iter().chain(&shelved.own_files);
        let lost: Vec<_> = all.filter(|path| !fitting.contains(path)).cloned().collect();
        let details = back_again(fitting).into_iter().chain(to_history(&lost));
        match self.outcome.changes.last_mut() {
            Some(change) => change.details.extend(details),
            None => _ = self.report(Action::Restore, details.collect()),
        }
    }

    /// What a project's git did not see before, it does not see now.
    fn exclude_as_before(&mut self, shelved: &ShelvedSkill) {
        let (before, file_name) = (&shelved.label.git_excluded, &shelved.site.file_name);
        for path in before.iter().filter(|path| path.contains('/')) {
            self.set_git_excluded(path, true);
        }
        if before.contains(file_name) && !self.facts.desired.has_personal_files {
            for path in &shelved.own_files {
                self.set_git_excluded(&format!("{file_name}/{path}"), true);
            }
        }
    }
}

fn back_again(files: &[String]) -> Option<Text> {
    (!files.is_empty()).then(|| t!("with your {list} again", "已恢复你的 {list}", list = some_of(files)))
}

/// The report's words for files of the user's that have to leave a skill. Each one is named.
pub(super) fn to_history(files: &[String]) -> Option<Text> {
    (!files.is_empty()).then(|| t!("to history: your {list}", "存入历史：你的 {list}", list = files.join(", ")))
}
