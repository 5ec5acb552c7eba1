//! `history`, `undo` and `gc`. None of them needs a manifest that can be read.

use std::path::PathBuf;

use super::conclude::deed;
use super::{Engine, Options, Report};
use crate::base::ErrorKind;
use crate::base::document::Document;
use crate::base::text::some_of;
use crate::base::{Digest, HashSet, Problem, Result, paths, problem, t};
use crate::manifest::set::ManifestSet;
use crate::plan::{Action, Change, Side};
use crate::resolve::Places;
use crate::source::Network;
use crate::state::{Delta, Machine, Pause, RecordChange, RootKey, StoredState};
use crate::transaction::history::{self, Run};
use crate::transaction::reverse::{Reversal, reverse};
use crate::transaction::{Item, Op, Transaction, Writer, trim};

/// What `gc` frees.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Sweep {
    /// How many runs are deleted.
    pub runs: usize,
    /// Their size, with the download cache's if that goes too.
    pub bytes: u64,
}

impl Engine {
    /// The runs in history, newest first.
    pub fn history(&self) -> impl Iterator<Item = Result<Run>> + use<> {
        history::runs(self.env.state_dir())
    }

    /// What a run replaced or removed: where each thing was, and where history keeps it.
    pub fn displaced(&self, run: u64) -> Result<Vec<(PathBuf, PathBuf)>> {
        history::displaced(&self.env.state_dir(), run)
    }

    /// The run that [`Engine::undo`] would reverse: the last one for the manifests in view.
    pub fn undoable(&self) -> Result<Option<Run>> {
        let in_view: Vec<_> =
            ManifestSet::paths(&self.env, self.file.as_deref()).iter().map(|path| paths::real(path)).collect();
        let (has_user, home) =
            (in_view.contains(&paths::real(&self.env.user_manifest())), paths::real(&self.env.dsh_home));
        let is_in_view =
            |run: &Run| (run.for_user && has_user) || run.manifests.iter().any(|path| in_view.contains(path));
        self.history()
            .find(|run| {
                run.as_ref()
                    .map_or(true, |run| run.undoes.is_none() && !run.undone && run.dsh_home == home && is_in_view(run))
            })
            .transpose()
    }

    /// Reverses the last run. It refuses to overwrite later edits, unless `options` take the source's side.
    pub fn undo(&self, options: &Options) -> Result<Report> {
        let writer = (!options.dry_run).then(|| self.writer()).transpose()?;
        let run = self.undoable()?.ok_or_else(|| {
            Problem::new(ErrorKind::NothingToUndo, t!("there is nothing to undo", "没有可撤销的运行"))
        })?;
        let Reversal { mut ops, delta, left } = reverse(&self.env.state_dir(), run.id)?;
        let is_forced = options.side == Side::Source;
        ops.iter_mut().for_each(|op| op.strict &= !is_forced);
        let inverse = |deed: &history::HistoryChange| {
            let action = Action::from_key(&deed.action).filter(|action| *action != Action::Adopt)?;
            Some(Change::new(action.inverse(), deed.scope, &deed.root, &deed.name, Vec::new()))
        };
        let mut report = Report {
            dry_run: options.dry_run,
            changes: run.changes.iter().filter_map(inverse).collect(),
            ..Report::default()
        };
        report.files = run.files.iter().filter(|file| !left.contains(file)).cloned().collect();
        let (id, command) = (run.id, &run.command);
        report.notes.push(t!("this reverses run {id}, `{command}`", "撤销的是第 {id} 次运行：`{command}`"));
        report.notes.extend(left.iter().map(|path| {
            t!(
                "{path} was edited since, and stays as it is",
                "{path} 此后被编辑过，保持不变",
                path = self.env.show(path)
            )
        }));
        let transaction = self.reversal(&run, ops, delta, &report, is_forced)?;
        let (report, catalog) = self.catalog_across(|| self.commit(writer.as_ref(), report, Some(transaction)));
        let mut report = report.map_err(|problem| match problem.kind {
            ErrorKind::Stale => Problem { kind: ErrorKind::Conflict, ..problem }.hint(t!(
                "nothing was undone; with --force, that later change goes to history",
                "未撤销任何内容；加上 --force 会将之后的改动移入历史"
            )),
            _ => problem,
        })?;
        report.catalog = catalog;
        let plan = || self.apply(&[], &Options { dry_run: true, network: Network::Offline, ..Options::default() }).ok();
        if let Some((writer, plan)) = writer.as_ref().and_then(|writer| Some((writer, plan()?))) {
            // The undo is complete whatever becomes of this.
            let _: Result<()> = self.release(writer, &run, &plan);
            let pending = plan.changes;
            let undone: HashSet<_> = run.changes.iter().map(|deed| (&deed.name, &deed.root)).collect();
            let asked: Vec<_> = pending
                .iter()
                .filter(|change| undone.contains(&(&change.name, &change.root)))
                .map(|change| &change.name)
                .collect();
            if !asked.is_empty() {
                report.notes.push(t!(
                    "the manifest still asks for the change to {list}, so the next `apply` makes it again",
                    "清单仍然要求对 {list} 做此更改，下次 `apply` 会再次执行",
                    list = some_of(&asked)
                ));
            }
        }
        Ok(report)
    }

    fn reversal(&self, run: &Run, ops: Vec<Op>, delta: Delta, report: &Report, lenient: bool) -> Result<Transaction> {
        let (applied, _) = StoredState::load(&StoredState::path(&self.env))?;
        let records: Vec<_> = delta.records.into_iter().map(RecordChange::reversed).collect();
        let mut machine = applied.machine.clone();
        for (layer, before) in delta.layers {
            match before {
                Some(on) => machine.layers.insert(layer, on),
                None => machine.layers.remove(&layer),
            };
        }
        self.pause(&mut machine, run, &ops, &applied);
        let mut entry = Run::now(&self.env.dsh_home, "undo");
        (entry.changes, entry.files, entry.undoes) =
            (report.changes.iter().map(deed).collect(), report.files.clone(), Some(run.id));
        (entry.manifests, entry.for_user) = (run.manifests.clone(), run.for_user);
        let state = applied.with(&records, machine);
        Ok(Transaction {
            ops,
            bases: Vec::new(),
            delta: Delta { records, layers: Vec::new() },
            state,
            run: Some(entry),
            lenient,
            staging: None,
        })
    }

    /// Tells the watcher to leave the run's skills alone for as long as the manifests read as the undo leaves them.
    fn pause(&self, machine: &mut Machine, run: &Run, ops: &[Op], applied: &StoredState) {
        let view = ManifestSet::default();
        let places = Places::new(&self.env, &view, applied, &machine.layers);
        let id_of = |root: &PathBuf| {
            places.find(root).map_or_else(|| RootKey::At(root.clone()), |place| places.all[place].info.id.clone())
        };
        let user =
            run.for_user.then(|| paths::real(&self.env.user_manifest())).filter(|user| !run.manifests.contains(user));
        for path in run.manifests.iter().chain(&user) {
            let digest = |document: Result<Option<Document>>| Some(Digest::of(document.ok()??.text));
            let now = digest(Document::read(path));
            let after = match ops.iter().find(|op| op.path == *path) {
                Some(Op { document: Some(bytes), .. }) => digest(Document::decode(path, bytes).map(Some)),
                Some(Op { item: Some(Item::Copy(kept)), .. }) => digest(Document::read(kept)),
                _ => now,
            };
            let mut skills = machine
                .pauses
                .remove(path)
                .filter(|pause| Some(pause.manifest) == now)
                .map(|pause| pause.skills)
                .unwrap_or_default();
            skills.extend(run.changes.iter().map(|deed| (id_of(&deed.root), deed.name.clone())));
            machine.pauses.extend(after.map(|manifest| (path.clone(), Pause { manifest, skills })));
        }
    }

    /// Gives back to the watcher each of the run's skills in which disk and manifest now agree.
    fn release(&self, writer: &Writer, run: &Run, plan: &Report) -> Result<()> {
        let blocked = plan.problems.iter().filter_map(|problem| problem.name.as_ref());
        let captured = run.changes.iter().filter(|deed| deed.action == Action::Capture.key()).map(|deed| &deed.name);
        let held: HashSet<_> = plan.changes.iter().map(|change| &change.name).chain(blocked).chain(captured).collect();
        let agreed: HashSet<_> =
            run.changes.iter().map(|deed| &deed.name).filter(|name| !held.contains(name)).collect();
        if agreed.is_empty() {
            return Ok(());
        }
        let (mut state, _) = StoredState::load(&StoredState::path(&self.env))?;
        state.machine.pauses.values_mut().for_each(|pause| pause.skills.retain(|(_, name)| !agreed.contains(name)));
        writer.commit(Transaction::plain(Vec::new(), state, None)).map(drop)
    }

    /// Deletes all but the last `keep` runs, with bytes that nothing can rebuild. With `downloads`, the cache too.
    pub fn gc(&self, keep: usize, downloads: bool, dry_run: bool) -> Result<Sweep> {
        let writer = (!dry_run).then(|| self.writer()).transpose()?;
        let (folders, cache) = (trim::expendable(&self.env.state_dir(), keep), downloads.then(|| self.env.downloads()));
        let sweep =
            Sweep { runs: folders.len(), bytes: folders.iter().chain(&cache).map(|folder| trim::size(folder)).sum() };
        if let Some(writer) = writer {
            writer.collect(&folders)?;
            cache.map(|cache| problem::optional(fs_err::remove_dir_all(cache))).transpose()?;
        }
        Ok(sweep)
    }
}
