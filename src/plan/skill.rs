//! Plans one name in one root: first whether its files are there, then whether it is on.

use std::path::Path;
use std::sync::Arc;

use super::files::{self, Main};
use super::{Action, Change, Context, Holder, Outcome, Side};
use crate::applied::{Claim, Install, OwnedFile, Owner, Record, RecordChange};
use crate::base::text::{plural, some_of};
use crate::base::{HashMap, Problem, Result, Text, t};
use crate::host::frontmatter::Verdict;
use crate::host::scan::Entry;
use crate::host::{MAIN, OFF};
use crate::manifest::State;
use crate::observe::{Delivery, Site, Slot};
use crate::resolve::patch::REJECTED;
use crate::resolve::render::Recipe;
use crate::resolve::{Owners, Place, Presence};
use crate::transaction::{Item, Op};

/// One copy of the name in the root, as it will be after the operations planned so far.
#[derive(Clone)]
pub(super) struct Copy<'r> {
    pub site: Site,
    pub twin: bool,
    pub linked: bool,
    pub head: Result<&'r crate::host::frontmatter::Head, &'r Text>,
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
    taken: &'t HashMap<(usize, &'r str), &'r str>,
    /// Whether a lower scope offers the name.
    pub below: bool,
    pub copies: Vec<Copy<'r>>,
    pub masked: bool,
    pub state: Option<State>,
    /// Whether that state is the user's own business, which the project's git must not see.
    pub is_private: bool,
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
        let site = slot
            .install()
            .map(|install| &install.file_name)
            .or_else(|| Some(&slot.delivery.as_deref()?.as_ref().ok()?.site.file_name));
        let ours = site.and_then(|file_name| scan.entry(file_name)).filter(is_ours);
        Self {
            context,
            slot,
            place: &context.inputs.places.all[slot.place],
            taken,
            below,
            copies: ours.into_iter().chain(scan.named(slot.name).filter(counts)).map(Copy::of).collect(),
            masked: scan.is_masked(slot.name),
            state: slot.want.state,
            is_private: slot.want.private_state,
            record: slot.want.record.map(|record| Record::clone(record)).unwrap_or_default(),
            outcome: Outcome::default(),
        }
    }

    pub fn root(&self) -> &'r Path {
        &self.place.root
    }

    pub fn change(&mut self, action: Action, details: Vec<Text>) -> &mut Change {
        self.outcome.changes.push_mut(Change::new(
            action,
            self.place.info.scope,
            &self.place.root,
            self.slot.name,
            details,
        ))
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

    fn guard(&self, site: &Site) -> Result<()> {
        let path = site.path(self.root());
        if !self.context.facts.holds_source(&path) {
            return Ok(());
        }
        Err(Problem::new(
            "source-overlap",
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
    fn respect(&self, owner: &Owner) -> Result<()> {
        let want = self.slot.want;
        let outranks = want.private_files || want.private_state || self.context.side == Side::Source;
        if outranks || self.context.owners.find(owner).is_some() || !owner.path.exists() {
            return Ok(());
        }
        Err(Problem::new(
            "conflict",
            t!("{manifest} installed this skill", "该技能由 {manifest} 安装", manifest = owner.path.display()),
        )
        .hint(t!("change it there, or pass --force to take it over", "请在该清单中修改，或加上 --force 接管")))
    }

    fn remove(&mut self, site: &Site) -> Result<()> {
        self.guard(site)?;
        let install = self.record.install.take_if(|install| install.file_name == site.file_name);
        let known =
            install.iter().flat_map(|install| &*install.files).map(|file| (site.inner(&file.path), file.digest));
        self.outcome.ops.push(Op::remove(site.path(self.root()), known.collect()));
        if self.copies.iter().any(|copy| copy.site.file_name == site.file_name && copy.twin && site.flat) {
            self.outcome.ops.push(Op::remove(self.root().join([&site.file_name, OFF].concat()), Vec::new()));
        }
        self.copies.retain(|copy| copy.site.file_name != site.file_name);
        Ok(())
    }

    /// Removes our install, or forgets it if it is gone already. Says whether anything was there.
    fn uninstall(&mut self) -> Result<bool> {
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
                && self.context.facts.is_tracked(self.slot.place, &site.path(Path::new("")).to_string_lossy())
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
        self.record.unlisted.retain(|name| !own.iter().any(|site| site.file_name == *name));
        Ok(())
    }

    fn install(&mut self, recipe: &'r Recipe) -> Result<()> {
        let (slot, Some(by)) = (self.slot, self.slot.want.by) else { return Ok(()) };
        let is_anothers = slot
            .install()
            .is_some_and(|install| self.context.owners.find(&install.owner).is_none() && install.owner.path.exists());
        let files = match (slot.delivery.as_deref(), slot.install()) {
            (None, Some(_)) if is_anothers => return Ok(()),
            (None, Some(install)) => (install.file_name.clone(), install.files.clone()),
            (Some(delivery), install) => {
                let delivery = delivery.as_ref().map_err(|problem| {
                    problem.clone().hint((problem.code == REJECTED).then(|| self.how_to_finish()))
                })?;
                install
                    .filter(|install| install.recipe != recipe.digest())
                    .map(|install| self.respect(&install.owner))
                    .transpose()?;
                self.deliver(recipe, delivery)?;
                let owned = |(path, file): &(String, crate::base::content::NewFile)| OwnedFile {
                    path: path.clone(),
                    digest: file.digest,
                    executable: file.executable,
                };
                (delivery.site.file_name.clone(), delivery.rendered.files.iter().map(owned).collect())
            }
            (None, None) => return Ok(()),
        };
        let (file_name, files) = files;
        self.unlist(&file_name, slot.want.private_files);
        let (via, origin) = (recipe.via.clone(), recipe.origin.clone());
        self.record.install = Some(Install {
            owner: Owners::of(by),
            via,
            origin,
            file_name,
            flat: recipe.is_flat(),
            recipe: recipe.digest(),
            files,
        });
        Ok(())
    }

    fn deliver(&mut self, recipe: &Recipe, delivery: &'r Delivery) -> Result<()> {
        let (name, side, root) = (self.slot.name, self.context.side, self.root());
        let mut site = delivery.site.clone();
        self.guard(&site)?;
        if let Some(source) = recipe.goods.source.local(&recipe.goods.path).filter(|_| !delivery.exists && !site.flat)
            && self.context.facts.is_inside(root, &source)
        {
            return Err(Problem::new(
                "source-overlap",
                t!(
                    "the source {path} holds the folder that it would be installed in",
                    "来源 {path} 包含了安装目录本身",
                    path = source.display()
                ),
            )
            .hint(t!("move the skill into a folder of its own", "请将该技能移到单独的文件夹中")));
        }
        if let Some(other) = self.taken.get(&(self.slot.place, site.file_name.as_str())).filter(|other| **other != name)
        {
            return Err(Problem::new(
                "conflict",
                t!("its folder is taken by `{other}`", "它的文件夹已被 `{other}` 占用"),
            )
            .hint(t!("remove that skill first", "请先移除该技能")));
        }
        let was_installed = self.clear_other_shapes(&site)?;
        let is_barred = delivery.disk.get(MAIN).is_some_and(|main| main.obstacle.as_deref() == Some(""));
        if delivery.disk.get(MAIN).is_none_or(|main| main.digest.is_none()) {
            site.on = self.state != Some(State::Disabled);
        }
        let verdict = delivery
            .exists
            .then(|| files::compare(root, if is_barred { &delivery.site } else { &site }, delivery, side));
        let mut details = vec![Text::raw(&recipe.origin)];
        let mut copy = Copy { site: site.clone(), twin: false, linked: false, head: Ok(&delivery.rendered.head) };
        let action = match verdict {
            Some(verdict) if !verdict.conflicts.is_empty() => return Err(self.conflict(delivery, verdict.conflicts)),
            Some(verdict) if !is_barred || verdict.ops.is_empty() => {
                if let Some(old) = self.copies.iter().find(|copy| copy.site.file_name == site.file_name) {
                    (copy.twin, copy.linked) = (old.twin, old.linked && verdict.main == Main::Untouched);
                    copy.head = match verdict.main {
                        Main::Untouched => old.head,
                        Main::Merged => delivery.merged_head.as_ref().map_or(copy.head, Ok),
                        Main::Written => copy.head,
                    };
                }
                self.absorb(recipe, delivery, verdict, &mut details)
            }
            barred => {
                if barred.is_some() {
                    self.remove(&delivery.site)?;
                    self.outcome.edited.clear();
                }
                self.put(delivery, &mut copy);
                details.extend((!copy.site.on).then(|| t!("disabled", "已停用")));
                let is_same = self.slot.install().is_some_and(|install| install.recipe == recipe.digest());
                Some(if is_same && !was_installed {
                    Action::Restore
                } else if was_installed || barred.is_some() {
                    Action::Update
                } else {
                    Action::Install
                })
            }
        };
        self.copies.retain(|other| other.site.file_name != site.file_name);
        self.copies.insert(0, copy);
        if let Some(action) = action {
            details.extend((self.state == Some(State::Manual)).then(|| t!("manual", "仅手动调用")));
            details.extend(delivery.rendered.notes.iter().filter(|_| action != Action::Restore).cloned());
            self.change(action, details);
        }
        Ok(())
    }

    /// A flat copy can't become a folder in place, nor the reverse. Says whether ours was one.
    fn clear_other_shapes(&mut self, site: &Site) -> Result<bool> {
        let is_forced = self.context.side == Side::Source;
        let reshaped = self.record.install.as_ref().is_some_and(|install| install.flat != site.flat);
        if reshaped && !is_forced && !self.outcome.edited.is_empty() {
            return Err(self.collision(self.outcome.edited.clone()));
        }
        if reshaped {
            self.uninstall()?;
            self.outcome.edited.clear();
        }
        let is_rival = |copy: &&Copy| copy.site.flat != site.flat && copy.head.is_ok() && self.slot.install().is_none();
        for rival in self.copies.iter().filter(is_rival).map(|copy| copy.site.clone()).collect::<Vec<_>>() {
            if !is_forced {
                return Err(self.stranger(&rival));
            }
            self.remove(&rival)?;
        }
        Ok(reshaped)
    }

    fn put(&mut self, delivery: &Delivery, copy: &mut Copy) {
        let site = &mut copy.site;
        let files = &delivery.rendered.files;
        let carried = self.context.carried.iter().find(|carried| {
            carried.root == self.place.root && carried.name == self.slot.name && carried.flat == site.flat
        });
        let item = match (carried, &files[..]) {
            (Some(carried), _) => {
                (site.on, copy.linked) = (carried.on, matches!(carried.item, Item::Link(_)));
                self.outcome.bases = files.iter().map(|(_, file)| file.clone()).collect();
                carried.item.clone()
            }
            (None, [(_, only)]) if site.flat => Item::File(only.clone()),
            (None, _) => Item::Folder(files.iter().map(|(path, file)| (site.inner(path), file.clone())).collect()),
        };
        self.outcome.ops.push(Op::put(site.path(self.root()), item).rebuildable(false, carried.is_none()));
    }

    /// Takes on a file-by-file verdict, and says what it amounts to.
    fn absorb(
        &mut self,
        recipe: &Recipe,
        delivery: &Delivery,
        verdict: files::Verdict,
        details: &mut Vec<Text>,
    ) -> Option<Action> {
        let is_same = self.slot.install().is_some_and(|install| install.recipe == recipe.digest());
        let count = verdict.count;
        if count > 0 {
            details.truncate(usize::from(recipe.goods.source.revision.is_some() && !is_same));
            details.push(t!("{count} file{s}", "{count} 个文件", s = plural(count)));
        }
        if !verdict.kept.is_empty() {
            details.push(t!("your edit to {list} kept", "保留了你对 {list} 的修改", list = some_of(&verdict.kept)));
        }
        if !verdict.merged.is_empty() {
            details.push(t!(
                "merged with your edit to {list}",
                "已与你对 {list} 的修改合并",
                list = some_of(&verdict.merged)
            ));
        }
        self.outcome.edited = [verdict.kept, verdict.merged].concat();
        self.outcome.bases = verdict.unwritten;
        self.outcome.ops.extend(verdict.ops);
        match count {
            0 => delivery.foreign.then_some(Action::Adopt),
            _ if is_same => Some(Action::Restore),
            _ => Some(Action::Update),
        }
    }

    fn conflict(&mut self, delivery: &Delivery, files: Vec<String>) -> Problem {
        let blocked = files.iter().find_map(|path| delivery.disk[path].obstacle.as_deref());
        self.outcome.conflicts.clone_from(&files);
        match blocked {
            _ if delivery.foreign => self.stranger(&delivery.site),
            Some(obstacle) => {
                let (path, name) =
                    (crate::base::stamp::under(&delivery.site.path(self.root()), obstacle), self.slot.name);
                Problem::new(
                    "conflict",
                    t!(
                        "{path} is a link, or in the way, and nothing is written through it",
                        "{path} 是链接或占用了路径，不会透过它写入",
                        path = path.display()
                    ),
                )
                .hint(t!(
                    "`dsh-skills apply {name} --force` moves it to history",
                    "`dsh-skills apply {name} --force` 会将它移入历史"
                ))
            }
            None => self.collision(files),
        }
    }

    fn collision(&self, files: Vec<String>) -> Problem {
        let list = some_of(&files);
        Problem::new(
            "conflict",
            t!(
                "you and the source both changed {list}, so the skill stays as it is",
                "你和来源都改动了 {list}，该技能保持不变"
            ),
        )
        .hint(self.how_to_finish())
    }

    fn how_to_finish(&self) -> Text {
        let name = self.slot.name;
        let (review, run) = match self.context.inputs.policy.refresh.covers(name) {
            true => (format!("update {name} --dry-run"), format!("update {name}")),
            false => (format!("plan {name}"), format!("apply {name}")),
        };
        t!(
            "see both sides with `dsh-skills {review} --diff`, then run `dsh-skills {run}` with --force for the source's side or --keep-mine for yours",
            "用 `dsh-skills {review} --diff` 查看双方的改动，再运行 `dsh-skills {run}`：加 --force 采用来源的版本，加 --keep-mine 保留你的版本"
        )
    }

    fn stranger(&self, site: &Site) -> Problem {
        let (path, name) = (site.path(self.root()), self.slot.name);
        Problem::new("conflict", t!("{path} is there already, and differs from the source", "{path} 已存在，且与来源不同", path = path.display())).hint(t!(
            "compare with `dsh-skills plan {name} --diff`; --force moves what differs to history, --keep-mine keeps it as a local edit",
            "用 `dsh-skills plan {name} --diff` 比较；--force 会将不同之处移入历史，--keep-mine 会将其保留为本地修改"
        ))
    }
}
