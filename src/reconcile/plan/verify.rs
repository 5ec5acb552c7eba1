//! Checks that dsh will do what the manifest says once the planned operations are made, and says why if it won't.

use super::planner::Planner;
use crate::base::{ErrorKind, Problem, Remedy, Result, t};
use crate::host::catalog::collate;
use crate::host::{MAIN, mask};
use crate::manifest::State;
use crate::reconcile::observe::{SkillCopy, Verdict};
use crate::workspace::Holder;

impl Planner<'_> {
    /// The copy that dsh takes from this root, masks aside.
    pub fn winner(&self) -> Option<&SkillCopy> {
        let loaded = self.copies.iter().filter(|copy| copy.loaded().is_some());
        loaded.min_by(|a, b| collate(self.context.locale, &a.site.file_name, &b.site.file_name))
    }

    /// The winner, unless a mask sorts before it.
    fn unmasked_winner(&self) -> Option<&SkillCopy> {
        let sorts_first = |copy: &SkillCopy| {
            collate(self.context.locale, &copy.site.file_name, &mask::file_name(self.name())).is_lt()
        };
        self.winner().filter(|copy| !self.is_masked || sorts_first(copy))
    }

    pub fn holder(&self) -> Holder {
        match self.unmasked_winner().and_then(SkillCopy::loaded) {
            Some(entry) => Holder::Skill(entry),
            None if self.is_masked => Holder::Mask,
            None => Holder::Nobody,
        }
    }

    pub fn check_hidden(&self) -> Result<()> {
        match self.unmasked_winner() {
            Some(copy) if self.is_masked && copy.loaded().is_some_and(|entry| entry.is_offered) => {
                Err(self.shadowed_by(copy))
            }
            _ => Ok(()),
        }
    }

    pub fn check_offered(&mut self) -> Result<()> {
        let is_installed = self.record.install.is_some();
        if let Some(winner) = self.winner() {
            let is_shadowed = is_installed && !self.is_ours(winner) && !self.outcome.is_stuck;
            return if is_shadowed { Err(self.shadowed_by(winner)) } else { Ok(()) };
        }
        let desired = &self.facts.desired;
        let is_demanded = desired.is_named || desired.recipe().is_some();
        let comes_from_below = !is_installed && self.context.offered_below.is_some();
        // A local edit is reported as such, whatever dsh makes of it.
        if !is_demanded || comes_from_below || !self.outcome.edited.is_empty() {
            return Ok(());
        }
        match self.copies.first() {
            Some(copy) => Err(self.not_loaded(copy)),
            None => {
                self.check_present();
                Ok(())
            }
        }
    }

    /// Notes it if a line names a skill that is nowhere.
    pub fn check_present(&mut self) {
        let desired = &self.facts.desired;
        // `manual` with no source has a complaint of its own.
        let is_demanded = desired.is_named && desired.state != Some(State::Manual);
        self.outcome.is_missing = is_demanded && self.copies.is_empty() && self.context.offered_below.is_none();
    }

    fn shadowed_by(&self, copy: &SkillCopy) -> Problem {
        let path = copy.site.path(self.context.root);
        let message =
            t!("dsh takes {path} instead, which sorts first", "dsh 会改用排序更靠前的 {path}", path = path.display());
        Problem::new(ErrorKind::Shadowed, message).hint(t!("move that copy out of the root", "请将该副本移出技能目录"))
    }

    /// Why dsh does not load a copy that is to be on.
    fn not_loaded(&self, copy: &SkillCopy) -> Problem {
        let path = copy.site.file(self.context.root, MAIN);
        let path = path.display();
        let Verdict::Dropped(reason) = &copy.verdict else {
            let message = t!(
                "{path} is behind a link, in a source or tracked by git, so it is not renamed",
                "{path} 位于链接之后、来源之中或被 git 跟踪，因此不会重命名"
            );
            return Problem::new(ErrorKind::Conflict, message)
                .hint(t!("take `.disabled` off its name yourself", "请自行去掉文件名中的 `.disabled`"));
        };
        let remedy = match self.record.install {
            Some(_) => Remedy::CorrectOrDiscardEdit(self.name().into()),
            None => Remedy::CorrectOrRepair,
        };
        Problem::new(ErrorKind::Frontmatter, t!("dsh drops {path}", "dsh 会丢弃 {path}").because(reason)).remedy(remedy)
    }
}
