//! Plans one name in one root: first whether its files are there, then whether it is on.

use std::path::Path;
use std::sync::Arc;

use super::{Action, Change, Context, Holder, Outcome, Side};
use crate::base::ErrorKind;
use crate::base::text::some_of;
use crate::base::{HashMap, Problem, Result, Text, t};
use crate::host::OFF;
use crate::host::frontmatter::{Head, Verdict};
use crate::host::scan::Entry;
use crate::manifest::State;
use crate::observe::{Site, Slot};
use crate::resolve::{Owners, Place, Presence};
use crate::state::{Claim, Owner, Record, RecordChange};
use crate::transaction::Op;

/// One copy of the name in the root, as it will be after the operations planned so far.
#[derive(Clone)]
pub(super) struct Copy<'r> {
    pub site: Site,
    pub twin: bool,
    pub linked: bool,
    pub head: Result<&'r Head, &'r Text>,
}

impl<'r> Copy<'r> {
    fn of(entry: &'r Entry) -> Self {
        let site = Site { file_name: entry.file_name.clone(), flat: entry.flat, on: entry.on };
        Self { site, twin: entry.twin, linked: entry.linked, head: Verdict::as_ref(&entry.verdict) }
    }
}

pub(super) struct Planner<'r, 'a, 't> {
    pub context: &'r Context<'r, 'a>,
    pub slot: &'r Slot<'r, 'a>,
    pub place: &'r Place<'a>,
    /// Which name each installed entry belongs to.
    pub taken: &'t HashMap<(usize, &'r str), &'r str>,
    /// Whether a lower scope offers the name.
    pub below: bool,
    pub copies: Vec<Copy<'r>>,
    pub masked: bool,
    pub state: Option<State>,
    /// Whether that state is the user's own business, which the project's git must not see.
    pub is_private: bool,
    /// What is removed that the user might not expect to be.
    going: Vec<String>,
    pub record: Record,
    pub outcome: Outcome,
}

impl<'r, 'a, 't> Planner<'r, 'a, 't> {
    pub fn new(
        context: &'r Context<'r, 'a>,
        slot: &'r Slot<'r, 'a>,
        taken: &'t HashMap<(usize, &'r str), &'r str>,
        below: bool,
    ) -> Self {
        let scan = &context.inputs.scans[slot.place];
        let is_named = slot.want.rule.is_some_and(|rule| rule.exact)
            || matches!(slot.want.presence, Presence::Install(_) | Presence::Evict { pruned: false });
        let counts = |entry: &&Entry| {
            !entry.is_mask()
                && (is_named || entry.head().is_some())
                && !taken.contains_key(&(slot.place, entry.file_name.as_str()))
        };
        let is_ours = |entry: &&Entry| taken.get(&(slot.place, entry.file_name.as_str())) == Some(&slot.name);
        let installed = slot.install().map(|install| &install.file_name);
        let delivered = slot.delivery.as_deref().into_iter().flatten().map(|delivery| &delivery.site.file_name);
        let sites = installed.into_iter().chain(delivered.filter(|file_name| Some(*file_name) != installed));
        let ours = sites.filter_map(|file_name| scan.entry(file_name)).filter(is_ours);
        Self {
            context,
            slot,
            place: &context.inputs.places.all[slot.place],
            taken,
            below,
            copies: ours.chain(scan.named(slot.name).filter(counts)).map(Copy::of).collect(),
            masked: scan.is_masked(slot.name),
            state: slot.want.state,
            is_private: slot.want.private_state,
            record: slot.want.record.map(|record| Record::clone(record)).unwrap_or_default(),
            going: Vec::new(),
            outcome: Outcome::default(),
        }
    }

    pub fn root(&self) -> &'r Path {
        &self.place.root
    }

    pub fn change(&mut self, action: Action, details: Vec<Text>) -> &mut Change {
        let source = self.slot.want.recipe().map(|recipe| recipe.origin.clone());
        self.outcome.changes.push_mut(Change {
            source,
            ..Change::new(action, self.place.info.scope, &self.place.root, self.slot.name, details)
        })
    }

    pub fn plan(mut self) -> (Outcome, Holder<'r>) {
        let slot = self.slot;
        self.outcome.edited = slot.drift.iter().flat_map(|drift| drift.edited.clone()).collect();
        let before = (self.copies.clone(), self.record.install.clone());
        let placed = match &slot.want.presence {
            Presence::Keep => Ok(()),
            Presence::Blocked(problem) => Err(problem.clone()),
            Presence::Install(recipe) => self.install(recipe),
            Presence::Drop => self.drop_install(),
            Presence::Evict { pruned } => self.evict(*pruned),
        };
        if let Err(problem) = placed {
            (self.copies, self.record.install) = before;
            let Outcome { edited, conflicts, .. } = std::mem::take(&mut self.outcome);
            self.outcome = Outcome { problem: Some(problem), stuck: true, edited, conflicts, ..Outcome::default() };
        }
        if let Err(problem) = self.switch() {
            self.outcome.problem.get_or_insert(problem);
        }
        self.outcome.problem = self.outcome.problem.take().or_else(|| slot.want.complaint.clone());
        self.outcome.problem = self.outcome.problem.take().map(|problem| problem.blocking(slot.name));
        let holder = self.holder();
        self.close_books();
        (self.outcome, holder)
    }

    fn close_books(&mut self) {
        let (want, record) = (self.slot.want, &mut self.record);
        record.claims.retain(|claim| !self.context.owners.is_active(&claim.owner));
        for &(by, has_source) in want.claims.iter().filter(|_| record.install.is_some() || !self.copies.is_empty()) {
            let is_evident = record
                .install
                .iter()
                .map(|install| &install.owner)
                .chain(record.claims.iter().map(|claim| &claim.owner))
                .any(|owner| owner.path == by.path());
            record.claims.extend((!is_evident).then(|| Claim { owner: Owners::of(by), has_source }));
        }
        record.claims.sort_by(|a, b| a.owner.path.cmp(&b.owner.path));
        let after = Some(&*record).filter(|record| record.owners().next().is_some());
        if after != want.record.map(|record| &**record) {
            let (before, after) = (want.record.cloned(), after.cloned().map(Arc::new));
            self.outcome.record =
                Some(RecordChange { root: self.place.info.clone(), name: self.slot.name.into(), before, after });
        }
    }

    /// Notes that the project's `git status` must, or need no longer, pass over a name in the root.
    pub fn unlist(&mut self, file_name: &str, is_private: bool) {
        if is_private != self.record.unlisted.iter().any(|other| other == file_name) {
            self.record.unlisted.retain(|other| other != file_name);
            self.record.unlisted.extend(is_private.then(|| file_name.to_owned()));
        }
    }

    pub fn guard(&self, site: &Site) -> Result<()> {
        let path = site.path(self.root());
        if !self.context.facts.holds_source(&path) {
            return Ok(());
        }
        Err(Problem::new(
            ErrorKind::SourceOverlap,
            t!(
                "{path} is, or holds, a source or a manifest",
                "{path} 本身是（或包含）某个来源或清单",
                path = path.display()
            ),
        )
        .hint(t!(
            "keep sources outside dsh's skill folders; `dsh-skills import` copies a skill out for you",
            "请将来源放在 dsh 的技能目录之外；`dsh-skills import` 可代为复制"
        )))
    }

    /// Refuses to touch what a manifest outside this run installed.
    pub fn respect(&self, owner: &Owner) -> Result<()> {
        let want = self.slot.want;
        let outranks = want.private_files || want.private_state || self.context.side == Side::Source;
        if outranks || self.context.owners.find(owner).is_some() || !owner.path.exists() {
            return Ok(());
        }
        Err(Problem::new(
            ErrorKind::Conflict,
            t!("{manifest} installed this skill", "该技能由 {manifest} 安装", manifest = owner.path.display()),
        )
        .hint(t!("change it there, or pass --force to take it over", "请在该清单中修改，或加上 --force 接管")))
    }

    pub fn remove(&mut self, site: &Site) -> Result<()> {
        self.guard(site)?;
        let install = self.record.install.take_if(|install| install.file_name == site.file_name);
        let strays = install.as_ref().map(|install| self.context.facts.strays(&site.path(self.root()), install));
        self.going.extend(strays.into_iter().flatten());
        let is_only = install.is_some()
            || (self.slot.install().is_none()
                && self.outcome.ops.is_empty()
                && site.file_name.trim_end_matches(".md") == self.slot.name);
        self.going.extend((!is_only).then(|| site.file_name.clone()));
        self.record.unlisted.retain(|path| path.split('/').next() != Some(&site.file_name));
        let known =
            install.iter().flat_map(|install| &*install.files).map(|file| (site.inner(&file.path), file.digest));
        self.outcome.ops.push_mut(Op::remove(site.path(self.root()), known.collect())).old.source =
            install.as_ref().and_then(|install| install.local.clone());
        if self.copies.iter().any(|copy| copy.site.file_name == site.file_name && copy.twin && site.flat) {
            self.outcome.ops.push(Op::remove(self.root().join([&site.file_name, OFF].concat()), Vec::new()));
        }
        self.copies.retain(|copy| copy.site.file_name != site.file_name);
        Ok(())
    }

    /// Removes our install, or forgets it if it is gone already. Says whether anything was there.
    pub fn uninstall(&mut self) -> Result<bool> {
        let scan = &self.context.inputs.scans[self.slot.place];
        let Some(site) = self.record.install.as_ref().map(|install| Site::of(install, scan)) else { return Ok(false) };
        let is_there = scan.holds(&site.file_name);
        if is_there {
            self.remove(&site)?;
        }
        self.record.install = None;
        self.unlist(&site.file_name, false);
        Ok(is_there)
    }

    fn removed(&mut self, mut details: Vec<Text>) {
        if !self.going.is_empty() {
            details.push(t!("to history with it: {list}", "一并存入历史：{list}", list = some_of(&self.going)));
        }
        if !std::mem::take(&mut self.outcome.edited).is_empty() {
            details.push(t!("your edits go to history", "你的修改已存入历史"));
        }
        self.change(Action::Remove, details);
    }

    fn drop_install(&mut self) -> Result<()> {
        let heir =
            self.record.claims.iter().find(|claim| claim.has_source && self.context.owners.stands_apart(&claim.owner));
        if let (Some(install), Some(heir)) = (&mut self.record.install, heir) {
            install.owner = heir.owner.clone();
            self.record.hold = None;
        } else if self.uninstall()? {
            self.removed(Vec::new());
        }
        Ok(())
    }

    fn evict(&mut self, pruned: bool) -> Result<()> {
        self.record.install.as_ref().map(|install| self.respect(&install.owner)).transpose()?;
        let is_shared = |site: &Site| {
            (if pruned { self.slot.want.private_files } else { self.is_private })
                && self.place.is_tracked(&site.path(Path::new("")))
        };
        let (shared, own): (Vec<_>, Vec<_>) = self.copies.iter().map(|copy| copy.site.clone()).partition(is_shared);
        // Pruning passes over a source in silence: nobody asked for that skill to go.
        let own: Vec<_> = own.into_iter().filter(|site| !pruned || self.guard(site).is_ok()).collect();
        own.iter().try_for_each(|site| self.remove(site))?;
        if !shared.is_empty() {
            (self.state, self.is_private) = (Some(State::Disabled), true);
        }
        if (shared.is_empty() && self.uninstall()?) || !own.is_empty() {
            self.removed(
                (pruned && self.slot.install().is_none())
                    .then(|| t!("not declared, and `prune` is on", "未声明，且已开启 `prune`"))
                    .into_iter()
                    .collect(),
            );
        }
        Ok(())
    }
}
