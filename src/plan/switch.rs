//! Turns a name on or off: by renaming where that does the job, and with a mask where it can't.

use super::skill::{Copy, Planner};
use super::{Action, Holder};
use crate::base::ErrorKind;
use crate::base::content::NewFile;
use crate::base::stamp::under;
use crate::base::text::did_you_mean;
use crate::base::{Digest, Problem, Result, Text, t};
use crate::host::catalog::collate;
use crate::host::scan::main_file;
use crate::host::{MAIN, Scope, mask};
use crate::manifest::State;
use crate::manifest::set::Role;
use crate::resolve::{Owners, Presence};
use crate::state::{Hold, Owner};
use crate::transaction::{Item, Op};

impl<'r> Planner<'r, '_, '_> {
    pub fn switch(&mut self) -> Result<()> {
        let want = self.slot.want;
        let by = want.switched_by.or(want.by);
        let is_held_elsewhere =
            self.record.hold.as_ref().is_some_and(|hold| !self.context.owners.is_active(&hold.owner));
        // In a project, what the user has set outranks any other manifest, also when it is not being read.
        let is_outranked = self.place.info.project.is_some()
            && self.record.hold.as_ref().is_some_and(|hold| hold.owner.is_user)
            && by.is_none_or(|by| by.role != Role::User);
        match self.state.zip(by) {
            _ if is_held_elsewhere && is_outranked => Ok(()),
            Some((State::Enabled | State::Manual, by)) => self.hold(Owners::of(by), true),
            Some((State::Disabled, by)) => self.hold(Owners::of(by), false),
            Some((State::Installed, _)) => {
                self.record.hold =
                    self.record.hold.take().filter(|hold| is_held_elsewhere || (hold.masked && self.masked));
                self.check_present()
            }
            _ if is_held_elsewhere => Ok(()),
            _ => {
                let Some(hold) = self.record.hold.take() else { return Ok(()) };
                let flipped = self.flip(true, |planner, copy| {
                    hold.renamed.contains(&copy.site.file_name) && planner.can_rename(copy, true)
                });
                let lifted = hold.masked && self.set_mask(false)?;
                self.report(true, !flipped.is_empty(), lifted, false);
                Ok(())
            }
        }
    }

    fn hold(&mut self, owner: Owner, on: bool) -> Result<()> {
        let old = self.record.hold.take();
        let was_so = old.as_ref().is_some_and(|hold| hold.on == on);
        let had_mask = old.as_ref().is_some_and(|hold| hold.masked);
        let mut renamed = old.map(|hold| hold.renamed).unwrap_or_default();
        let is_ours = |planner: &Self, copy: &Copy| {
            planner.record.install.as_ref().is_some_and(|install| install.file_name == copy.site.file_name)
        };
        // One copy is enough to have a skill on: ours, or else the first.
        let chosen = self
            .copies
            .iter()
            .min_by_key(|copy| (!is_ours(self, copy), !copy.site.on, copy.head.is_err()))
            .map(|copy| copy.site.file_name.clone());
        let flipped = self.flip(on, |planner, copy| {
            (!on || Some(&copy.site.file_name) == chosen.as_ref()) && planner.can_rename(copy, on)
        });
        let needs_mask = !on
            && self.place.info.scope != Scope::CopyTo
            && (self.below
                || self.may_name_plugin_skill()
                || self.winner().is_some_and(|copy| copy.head.is_ok_and(|head| head.offered())));
        // A mask that someone else put there stays for as long as the skill is to be off.
        let remasked = self.set_mask(needs_mask || (!on && self.masked && !had_mask));
        let did_remask = *remasked.as_ref().unwrap_or(&false);
        self.report(
            on,
            !flipped.is_empty(),
            did_remask,
            was_so && (!flipped.is_empty() || (did_remask && (on || had_mask && needs_mask))),
        );
        renamed.extend(flipped);
        renamed.retain(|name| !on && self.copies.iter().any(|copy| copy.site.file_name == *name && !copy.site.on));
        renamed.sort_unstable();
        renamed.dedup();
        let masked = self.masked && (had_mask || did_remask);
        self.unlist(&mask::file_name(self.slot.name), masked && self.is_private);
        self.record.hold = (masked || !self.copies.is_empty()).then_some(Hold { owner, on, renamed, masked });
        remasked?;
        if on { self.check_offered() } else { self.check_hidden() }
    }

    /// A name that this root lacks may be one of a skill that only dsh can see.
    fn may_name_plugin_skill(&self) -> bool {
        let (inputs, name) = (self.context.inputs, self.slot.name);
        self.slot.want.rule.is_some_and(|rule| rule.exact)
            && self.copies.is_empty()
            && self.place.dormant_source(name).is_none()
            && !inputs.supplies.by_place[self.slot.place].contains_key(name)
    }

    /// Nothing is written through a link, over a twin, into a source, or to files that a team shares.
    fn can_rename(&self, copy: &Copy, on: bool) -> bool {
        let is_shared = || {
            let is_private = self.record.unlisted.contains(&copy.site.file_name);
            let tracked = || self.place.is_tracked(&copy.site.path("".as_ref()));
            let is_our_doing = || {
                self.slot
                    .want
                    .record
                    .and_then(|record| record.hold.as_ref())
                    .is_some_and(|hold| hold.renamed.contains(&copy.site.file_name))
            };
            self.is_private && !is_private && (!on || (!is_our_doing() && tracked()))
        };
        let is_behind_link = copy.linked && !(on && copy.site.flat);
        !is_behind_link && !copy.twin && !is_shared() && !self.context.facts.holds_source(&copy.site.path(self.root()))
    }

    /// Renames the chosen copies on or off, and returns their file names.
    fn flip(&mut self, on: bool, is_chosen: impl Fn(&Self, &Copy) -> bool) -> Vec<String> {
        let chosen: Vec<_> = (0..self.copies.len())
            .filter(|&index| self.copies[index].site.on != on && is_chosen(self, &self.copies[index]))
            .collect();
        let root = self.root();
        let rename = |index: usize| {
            let site = &mut self.copies[index].site;
            let [from, to] = [!on, on].map(|on| under(root, &main_file(&site.file_name, site.flat, on)));
            self.outcome.ops.push(Op::rename(from, to));
            site.on = on;
            site.file_name.clone()
        };
        chosen.into_iter().map(rename).collect()
    }

    /// Says whether anything had to be done.
    fn set_mask(&mut self, masked: bool) -> Result<bool> {
        if masked == self.masked {
            return Ok(false);
        }
        let (file_name, text) = (mask::file_name(self.slot.name), mask::text(self.slot.name));
        let path = self.root().join(&file_name);
        let scan = &self.context.inputs.scans[self.slot.place];
        if masked && scan.holds(&file_name) && scan.entry(&file_name).is_none_or(|entry| entry.on) {
            return Err(Problem::new(
                ErrorKind::Conflict,
                t!("{path} is in the way of its mask", "{path} 占用了屏蔽文件的位置", path = path.display()),
            )
            .hint(t!("delete or rename that file", "请删除或重命名该文件")));
        }
        self.outcome.ops.push(match masked {
            true => Op::put(path, Item::File(NewFile::of(text))).rebuildable(false, true),
            false => Op::remove(path, vec![(String::new(), Digest::of(text))]),
        });
        self.masked = masked;
        self.unlist(&file_name, false);
        Ok(true)
    }

    fn report(&mut self, on: bool, renamed: bool, remasked: bool, reverts_toggle: bool) {
        let detail = match (remasked, self.masked) {
            (false, _) if !renamed => return,
            (false, _) => None,
            (true, false) => Some(t!("mask lifted", "已撤去屏蔽")),
            (true, true) if self.below => Some(self.hides()),
            (true, true) if self.copies.is_empty() => {
                Some(t!("with a mask, in case a plugin has it", "使用屏蔽文件，以防某个插件提供它"))
            }
            (true, true) => Some(t!("with a mask, since it can't be renamed", "无法重命名，改用屏蔽文件")),
        };
        match self.outcome.changes.last_mut() {
            Some(change) if change.action == Action::Install || (!renamed && !self.masked) => {
                change.details.extend(detail)
            }
            _ => {
                self.change(if on { Action::Enable } else { Action::Disable }, detail.into_iter().collect())
                    .reverts_toggle = reverts_toggle
            }
        }
    }

    fn hides(&self) -> Text {
        let inputs = self.context.inputs;
        let has = |at: &&usize| {
            inputs.scans[**at].named(self.slot.name).next().is_some()
                || inputs.supplies.by_place[**at].contains_key(self.slot.name)
        };
        let scope = self.place.below.iter().find(has).map_or(Scope::Plugin, |&at| inputs.places.all[at].info.scope);
        t!("hides the {scope} copy here", "在此屏蔽 {scope} 中的副本")
    }

    /// The copy that dsh takes from this root, masks aside.
    fn winner(&self) -> Option<&Copy<'r>> {
        let loads = |copy: &&Copy| copy.site.on && copy.head.is_ok_and(|head| head.name == self.slot.name);
        self.copies
            .iter()
            .filter(loads)
            .min_by(|a, b| collate(self.context.locale, &a.site.file_name, &b.site.file_name))
    }

    fn beats_mask(&self, copy: &Copy) -> bool {
        !self.masked || collate(self.context.locale, &copy.site.file_name, &mask::file_name(self.slot.name)).is_lt()
    }

    pub fn holder(&self) -> Holder<'r> {
        match self.winner().filter(|copy| self.beats_mask(copy)).and_then(|copy| copy.head.ok()) {
            Some(head) => Holder::Skill(head),
            None if self.masked => Holder::Mask,
            None => Holder::Nobody,
        }
    }

    fn shadowed_by(&self, copy: &Copy) -> Problem {
        let path = copy.site.path(self.root());
        Problem::new(
            ErrorKind::Shadowed,
            t!("dsh takes {path} instead, which sorts first", "dsh 会改用排序更靠前的 {path}", path = path.display()),
        )
        .hint(t!("move that copy out of the root", "请将该副本移出技能目录"))
    }

    fn check_hidden(&self) -> Result<()> {
        let shows = |copy: &&Copy| self.masked && self.beats_mask(copy) && copy.head.is_ok_and(|head| head.offered());
        self.winner().filter(shows).map_or(Ok(()), |copy| Err(self.shadowed_by(copy)))
    }

    fn check_offered(&self) -> Result<()> {
        let is_named = self.slot.want.rule.is_some_and(|rule| rule.exact)
            || matches!(self.slot.want.presence, Presence::Install(_));
        let is_ours =
            |copy: &Copy| self.record.install.as_ref().is_none_or(|install| install.file_name == copy.site.file_name);
        let unloadable = |copy: &Copy, reason: &Text| {
            let (path, name) = (copy.site.file(self.root(), MAIN), self.slot.name);
            Problem::new(
                ErrorKind::Frontmatter,
                t!("dsh drops {path}", "dsh 会丢弃 {path}", path = path.display()).because(reason),
            )
            .hint(match self.record.install {
                Some(_) => t!(
                    "correct your edit, or discard it with `dsh-skills apply {name} --force`",
                    "请修正你的修改，或用 `dsh-skills apply {name} --force` 放弃它"
                ),
                None => t!(
                    "correct the file, or try `dsh-skills doctor --fix`",
                    "请修正该文件，或尝试 `dsh-skills doctor --fix`"
                ),
            })
        };
        match (self.winner(), self.copies.first()) {
            (Some(winner), _) if !is_ours(winner) && !self.outcome.stuck => Err(self.shadowed_by(winner)),
            (Some(_), _) => Ok(()),
            // A local edit is reported as such, whatever dsh makes of it.
            (None, _)
                if !is_named || !self.outcome.edited.is_empty() || (self.below && self.record.install.is_none()) =>
            {
                Ok(())
            }
            (None, Some(copy @ Copy { head: Err(reason), .. })) => Err(unloadable(copy, reason)),
            (None, Some(copy)) => {
                let path = copy.site.file(self.root(), MAIN);
                Err(Problem::new(
                    ErrorKind::Conflict,
                    t!(
                        "{path} is behind a link, in a source or tracked by git, so it is not renamed",
                        "{path} 位于链接之后、来源之中或被 git 跟踪，因此不会重命名",
                        path = path.display()
                    ),
                )
                .hint(t!("take `.disabled` off its name yourself", "请自行去掉文件名中的 `.disabled`")))
            }
            (None, None) => self.check_present(),
        }
    }

    fn check_present(&self) -> Result<()> {
        let inputs = self.context.inputs;
        let is_lower =
            || self.place.below.iter().any(|&at| inputs.scans[at].named(self.slot.name).any(|entry| !entry.is_mask()));
        let Some(rule) = self.slot.want.rule.filter(|rule| {
            rule.exact
                && rule.state != State::Manual
                && self.copies.is_empty()
                && !self.below
                && !(rule.state == State::Installed && is_lower())
        }) else {
            return Ok(());
        };
        let known = inputs
            .scans
            .iter()
            .flat_map(|scan| &scan.entries)
            .map(|entry| entry.name())
            .filter(|name| *name != self.slot.name);
        let hint = did_you_mean(self.slot.name, known).unwrap_or_else(|| {
            t!("give it `path`, `url` or `git`, or delete the line", "请为它指定 `path`、`url` 或 `git`，或删除该行")
        });
        Err(Problem::new(
            ErrorKind::NotFound,
            t!("it has no source, and no such skill is installed", "它没有来源，也没有已安装的同名技能"),
        )
        .within(rule.position())
        .hint(hint))
    }
}
