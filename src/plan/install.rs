//! Plans a skill that has a source: a fresh install, an update, an adoption, or a conflict.

use super::files::{self, Main};
use super::skill::{Copy, Planner};
use super::{Action, Side};
use crate::base::ErrorKind;
use crate::base::content::NewFile;
use crate::base::text::{plural, some_of};
use crate::base::{Problem, Result, Text, stamp, t};
use crate::host::MAIN;
use crate::manifest::State;
use crate::observe::{Delivery, Site};
use crate::resolve::Owners;
use crate::resolve::render::Recipe;
use crate::state::{Install, OwnedFile};
use crate::transaction::{Item, Op};

impl<'r> Planner<'r, '_, '_> {
    pub fn install(&mut self, recipe: &'r Recipe) -> Result<()> {
        let (slot, Some(by)) = (self.slot, self.slot.want.by) else { return Ok(()) };
        let is_anothers = slot
            .install()
            .is_some_and(|install| self.context.owners.find(&install.owner).is_none() && install.owner.path.exists());
        let (file_name, files) = match (slot.delivery.as_deref(), slot.install()) {
            (None, Some(_)) if is_anothers => return Ok(()),
            (None, Some(install)) => (install.file_name.clone(), install.files.clone()),
            (Some(delivery), install) => {
                let delivery = delivery.as_ref().map_err(|problem| {
                    problem.clone().hint((problem.kind == ErrorKind::PatchConflict).then(|| self.how_to_finish()))
                })?;
                install
                    .filter(|install| install.recipe != recipe.digest())
                    .map(|install| self.respect(&install.owner))
                    .transpose()?;
                self.deliver(recipe, delivery)?;
                // A team commits its root, and with it whatever was git-ignored only where it came from.
                if self.place.info.project.is_some() && !slot.want.private_files {
                    let secrets = self.context.facts.secrets(recipe);
                    self.record.unlisted.retain(|path| !path.contains('/'));
                    self.record
                        .unlisted
                        .extend(secrets.iter().map(|path| format!("{}/{path}", delivery.site.file_name)));
                }
                let owned = |(path, file): &(String, NewFile)| OwnedFile {
                    path: path.clone(),
                    digest: file.digest,
                    executable: file.executable,
                };
                (delivery.site.file_name.clone(), delivery.rendered.files.iter().map(owned).collect())
            }
            (None, None) => return Ok(()),
        };
        self.unlist(&file_name, slot.want.private_files);
        let (via, origin) = (recipe.via.clone(), recipe.origin.clone());
        self.record.install = Some(Install {
            owner: Owners::of(by),
            local: recipe.goods.source.local(""),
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
                ErrorKind::SourceOverlap,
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
                ErrorKind::Conflict,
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
                let (path, name) = (stamp::under(&delivery.site.path(self.root()), obstacle), self.slot.name);
                Problem::new(
                    ErrorKind::Conflict,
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
            ErrorKind::Conflict,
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
        Problem::new(ErrorKind::Conflict, t!("{path} is there already, and differs from the source", "{path} 已存在，且与来源不同", path = path.display())).hint(t!(
            "compare with `dsh-skills plan {name} --diff`; --force moves what differs to history, --keep-mine keeps it as a local edit",
            "用 `dsh-skills plan {name} --diff` 比较；--force 会将不同之处移入历史，--keep-mine 会将其保留为本地修改"
        ))
    }
}
