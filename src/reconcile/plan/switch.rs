//! Turns a name on or off: by renaming its Markdown file where that does the job, and with a mask where it can't.

use super::planner::Planner;
use crate::api::Action;
use crate::base::content::NewFile;
use crate::base::stamp::under;
use crate::base::{Digest, ErrorKind, Problem, Result, Text, t};
use crate::host::scan::main_file;
use crate::host::{Scope, mask};
use crate::manifest::State;
use crate::reconcile::observe::{Mask, SkillCopy};
use crate::state::{Hold, Owner};
use crate::transaction::{Item, Op};

#[derive(Clone, Copy, PartialEq, Eq)]
enum MaskChange {
    None,
    Added,
    Lifted,
}

impl Planner<'_> {
    pub fn plan_switch(&mut self) -> Result<()> {
        let desired = &self.facts.desired;
        let owner = desired.state_owner.as_deref().or(desired.files_owner.as_deref());
        let holder = self.record.hold.as_ref().map(|hold| &hold.owner);
        // What nobody holds is left alone only until the skill is removed.
        let holder = holder.filter(|holder| !(holder.is_nobody() && desired.is_removed_on_purpose));
        let other_holder = holder.filter(|holder| !self.context.owners.is_reconciled(holder));
        let is_held_elsewhere = other_holder.is_some();

        // In a project, what the user has set outranks any other manifest, also when theirs is not being read.
        let is_users_choice =
            other_holder.is_some_and(|other| other.is_user) && self.context.root_info.project.is_some();
        if is_users_choice && owner.is_none_or(|owner| !owner.is_user) {
            return Ok(());
        }
        match (self.state, owner) {
            (Some(State::Enabled | State::Manual), Some(owner)) => self.turn_on(owner),
            (Some(State::Disabled), Some(owner)) => self.turn_off(owner),
            (Some(State::Installed), Some(_)) => {
                // On or off is left to the machine, so nothing is reverted. A mask of ours stays ours.
                let has_our_mask = self.is_masked && self.record.hold.as_ref().is_some_and(|hold| hold.masked);
                if !is_held_elsewhere && !has_our_mask {
                    self.record.hold = None;
                }
                self.check_present();
                Ok(())
            }
            _ if is_held_elsewhere => Ok(()),
            _ => self.revert_hold(),
        }
    }

    fn turn_on(&mut self, owner: &Owner) -> Result<()> {
        let was_on = self.record.hold.take().is_some_and(|hold| hold.on);
        // One copy is enough to have a skill on: ours, or else the best of the others.
        let best = self.copies.iter().min_by_key(|copy| (!self.is_ours(copy), !copy.site.on, copy.is_dropped()));
        let best = best.map(|copy| copy.site.file_name.clone());
        let renamed = self.rename_copies(true, |copy| Some(&copy.site.file_name) == best.as_ref());
        let mask_change = self.set_mask(false)?;
        // If we had it on, then someone else has turned it off.
        self.report_switch(Action::Enable, !renamed.is_empty(), mask_change, was_on);

        if !self.copies.is_empty() {
            self.record.hold = Some(Hold { owner: owner.clone(), on: true, renamed: Vec::new(), masked: false });
        }
        self.check_offered()
    }

    fn turn_off(&mut self, owner: &Owner) -> Result<()> {
        let earlier = self.record.hold.take();
        let was_off = earlier.as_ref().is_some_and(|hold| !hold.on);
        let had_our_mask = earlier.as_ref().is_some_and(|hold| hold.masked);

        let mut renamed = self.rename_copies(false, |_| true);
        // A mask that someone else put there stays for as long as the skill is to be off.
        let has_foreign_mask = self.is_masked && !had_our_mask;
        // If the mask is obstructed, the renames are still reported and recorded, so its error waits until the end.
        let masking = self.set_mask(has_foreign_mask || self.needs_mask());
        let mask_change = *masking.as_ref().unwrap_or(&MaskChange::None);
        let was_turned_on = was_off && (!renamed.is_empty() || (had_our_mask && mask_change == MaskChange::Added));
        self.report_switch(Action::Disable, !renamed.is_empty(), mask_change, was_turned_on);

        renamed.extend(earlier.into_iter().flat_map(|hold| hold.renamed));
        renamed.retain(|name| self.copies.iter().any(|copy| copy.site.file_name == *name && !copy.site.on));
        renamed.sort_unstable();
        renamed.dedup();
        let masked = self.is_masked && !has_foreign_mask;
        self.set_git_excluded(&mask::file_name(self.name()), masked && self.has_personal_state);
        if masked || !self.copies.is_empty() {
            self.record.hold = Some(Hold { owner: owner.clone(), on: false, renamed, masked });
        }
        masking?;
        self.check_hidden()
    }

    /// No line gives the skill a state any more, so what we did to turn it off is taken back.
    fn revert_hold(&mut self) -> Result<()> {
        let Some(hold) = self.record.hold.take() else { return Ok(()) };
        let renamed = self.rename_copies(true, |copy| hold.renamed.contains(&copy.site.file_name));
        let mask_change = if hold.masked { self.set_mask(false)? } else { MaskChange::None };
        self.report_switch(Action::Enable, !renamed.is_empty(), mask_change, false);
        Ok(())
    }

    /// Whether dsh would, or might, still offer the name after the renames.
    fn needs_mask(&self) -> bool {
        // Other agents know no masks.
        if self.context.root_info.scope == Scope::CopyTo {
            return false;
        }
        let is_still_on = self.winner().and_then(SkillCopy::loaded).is_some_and(|entry| entry.is_offered);
        // A name that this root lacks may be that of a skill which only dsh can see.
        let may_be_a_plugins =
            self.facts.desired.is_named && self.facts.desired.is_sourceless && self.copies.is_empty();
        self.context.offered_below.is_some() || is_still_on || may_be_a_plugins
    }

    /// Nothing is written through a link, over a twin, into a source, or to files that a team shares.
    fn can_rename(&self, copy: &SkillCopy, on: bool) -> bool {
        // A flat skill's link is itself what is renamed, and that is allowed in order to turn it on.
        let is_behind_link = copy.is_linked && !(on && copy.site.flat);
        !is_behind_link && !copy.has_twin && !self.holds_source(&copy.site) && !self.would_touch_teams(copy, on)
    }

    fn would_touch_teams(&self, copy: &SkillCopy, on: bool) -> bool {
        let is_personal_copy = self.record.git_excluded.contains(&copy.site.file_name);
        if !self.has_personal_state || is_personal_copy {
            return false;
        }
        let hold = self.facts.record.as_ref().and_then(|record| record.hold.as_ref());
        let was_renamed_by_us = hold.is_some_and(|hold| hold.renamed.contains(&copy.site.file_name));
        !on || (self.is_tracked(&copy.site) && !was_renamed_by_us)
    }

    /// Renames the chosen copies on or off where that is allowed, and returns their file names.
    fn rename_copies(&mut self, on: bool, is_chosen: impl Fn(&SkillCopy) -> bool) -> Vec<String> {
        let mut renamed = Vec::new();
        for index in 0..self.copies.len() {
            let copy = &self.copies[index];
            if copy.site.on == on || !is_chosen(copy) || !self.can_rename(copy, on) {
                continue;
            }
            let site = &mut self.copies[index].site;
            let path_when = |on| under(self.context.root, &main_file(&site.file_name, site.flat, on));
            self.outcome.ops.push(Op::rename(path_when(!on), path_when(on)));
            site.on = on;
            renamed.push(site.file_name.clone());
        }
        renamed
    }

    fn set_mask(&mut self, masked: bool) -> Result<MaskChange> {
        if masked == self.is_masked {
            return Ok(MaskChange::None);
        }
        let (file_name, text) = (mask::file_name(self.name()), mask::text(self.name()));
        let path = self.context.root.join(&file_name);
        if self.facts.observed.mask == Mask::Obstructed {
            let message = t!("{path} is in the way of its mask", "{path} 占用了屏蔽文件的位置", path = path.display());
            return Err(Problem::new(ErrorKind::Conflict, message)
                .hint(t!("delete or rename that file", "请删除或重命名该文件")));
        }
        self.is_masked = masked;
        if masked {
            self.outcome.ops.push(Op::put(path, Item::File(NewFile::of(text))).of_source());
            Ok(MaskChange::Added)
        } else {
            self.outcome.ops.push(Op::remove(path, vec![(String::new(), Digest::of(text))]));
            self.set_git_excluded(&file_name, false);
            Ok(MaskChange::Lifted)
        }
    }

    fn report_switch(&mut self, action: Action, is_renamed: bool, mask_change: MaskChange, reverts_toggle: bool) {
        let details = match mask_change {
            MaskChange::None if !is_renamed => return,
            MaskChange::None => Vec::new(),
            MaskChange::Added => vec![self.why_masked()],
            MaskChange::Lifted => vec![t!("mask lifted", "已撤去屏蔽")],
        };
        // An install says for itself whether it is on, and a lifted mask is a detail of whatever else happened.
        let only_lifts_mask = !is_renamed && mask_change == MaskChange::Lifted;
        match self.outcome.changes.last_mut() {
            Some(earlier) if earlier.action == Action::Install || only_lifts_mask => earlier.details.extend(details),
            _ => self.report(action, details).reverts_toggle = reverts_toggle,
        }
    }

    fn why_masked(&self) -> Text {
        match self.context.offered_below {
            Some(scope) => t!("hides the {scope} copy here", "在此屏蔽 {scope} 中的副本"),
            None if self.copies.is_empty() => {
                t!("with a mask, in case a plugin has it", "使用屏蔽文件，以防某个插件提供它")
            }
            None => t!("with a mask, since it can't be renamed", "无法重命名，改用屏蔽文件"),
        }
    }
}
