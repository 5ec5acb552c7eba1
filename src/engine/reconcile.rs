//! One run from end to end: resolve, observe, plan, commit.

use std::collections::BTreeMap;
use std::path::Path;

use super::draft::{Draft, is_writable};
use super::report::Modified;
use super::survey::{scan_all, unknown};
use super::{Engine, Options, Report, Watching, git_exclude, review};
use crate::applied::{Delta, Machine, RootId};
use crate::base::cache::Doubt;
use crate::base::content::STALE;
use crate::base::document::Document;
use crate::base::pattern::{Patterns, is_pattern};
use crate::base::{Digest, HashSet, Problem, Result, t};
use crate::manifest::lock::Lock;
use crate::manifest::view::{Loaded, Role};
use crate::observe::{self, Facts, Slot};
use crate::plan::{self, Action, Change, Context, Plan, Side};
use crate::resolve::supply::{LOCK_OUTDATED, Refresh, Supplies, unpinned};
use crate::resolve::{Inputs, Places, Wants, pins};
use crate::transaction::bases::Bases;
use crate::transaction::history::{Deed, Run};
use crate::transaction::{self, Op, Transaction, Writer};

/// How often a run is planned again because the disk changed under it.
const ATTEMPTS: usize = 3;

/// Everything that a run has worked out.
pub(super) struct Study<'r, 'a> {
    pub inputs: &'r Inputs<'r, 'a>,
    pub slots: &'r [Slot<'r, 'a>],
    pub bases: &'r Bases,
    pub paused: &'r HashSet<(RootId, String)>,
    pub plan: Plan,
}

impl Engine {
    /// Makes the disk what the manifests say: all skills, or only those named.
    pub fn apply(&self, names: &[String], options: &Options) -> Result<Report> {
        self.run(&command("apply", names), options, |draft| {
            draft.require_manifest(self)?;
            draft.policy.only = (!names.is_empty()).then(|| self.declared(draft, names)).transpose()?;
            self.settle_patches(draft, options.side)
        })
    }

    /// What [`Engine::apply`] would do.
    pub fn plan(&self) -> Result<Report> {
        self.apply(&[], &Options { dry_run: true, ..Options::default() })
    }

    /// Moves the pins of all skills, or of those named, to what their sources hold now.
    pub fn update(&self, names: &[String], options: &Options) -> Result<Report> {
        self.run(&command("update", names), options, |draft| {
            draft.require_manifest(self)?;
            if names.is_empty() {
                draft.policy.refresh = Refresh::All;
            } else {
                draft.policy.only = Some(self.declared(draft, names)?).filter(|_| options.side != Side::Neither);
                draft.policy.refresh = Refresh::Named(Patterns::new(names)?);
            }
            self.settle_patches(draft, options.side)
        })
    }

    /// The skills of the manifests that names and patterns stand for.
    pub(super) fn declared(&self, draft: &Draft, typed: &[String]) -> Result<HashSet<String>> {
        self.study(draft, &Options::default(), None, |study| {
            let mut names = HashSet::default();
            for typed in typed {
                let pattern = Patterns::new(is_pattern(typed).then_some(typed))?;
                let matched: Vec<_> = study
                    .slots
                    .iter()
                    .map(|slot| slot.name)
                    .filter(|name| name == typed || pattern.is_match(name))
                    .collect();
                if matched.is_empty() {
                    return Err(unknown(typed, study.slots.iter().map(|slot| slot.name)));
                }
                names.extend(matched.into_iter().map(String::from));
            }
            Ok(names)
        })
    }

    pub(super) fn run(
        &self,
        command: &str,
        options: &Options,
        edit: impl Fn(&mut Draft) -> Result<()>,
    ) -> Result<Report> {
        self.attempt(command, options, None, edit)
    }

    pub(super) fn attempt(
        &self,
        command: &str,
        options: &Options,
        watching: Option<&Watching>,
        edit: impl Fn(&mut Draft) -> Result<()>,
    ) -> Result<Report> {
        let writer = (!options.dry_run).then(|| self.writer()).transpose()?;
        self.begin();
        let once = || {
            let mut draft = Draft::load(self, options.network)?;
            draft.policy.locked = options.locked;
            edit(&mut draft)?;
            if options.narrow {
                draft.policy.only = Some(draft.extra.names.iter().cloned().collect());
            }
            let (report, transaction) = self
                .study(&draft, options, watching, |study| self.conclude(&draft, study, command, options, watching))?;
            drop(draft);
            self.commit(writer.as_ref(), report, transaction)
        };
        let mut result = once();
        for _ in 1..ATTEMPTS {
            if !result.as_ref().is_err_and(|problem| problem.code == STALE) {
                break;
            }
            self.doubt(&Doubt::Discard);
            result = once();
        }
        if self.watched.is_none() {
            self.save_caches();
        }
        result
    }

    pub(super) fn commit(
        &self,
        writer: Option<&Writer>,
        mut report: Report,
        transaction: Option<Transaction>,
    ) -> Result<Report> {
        if writer.is_some_and(|writer| writer.recovered) {
            report.notes.insert(0, t!("an interrupted run was finished first", "已先完成一次被中断的运行"));
        } else if writer.is_none() && transaction::is_pending(&self.env.state_dir()) {
            report.notes.push(t!(
                "another run is under way or was interrupted; `dsh-skills apply` finishes it",
                "另一次运行正在进行或曾被中断；`dsh-skills apply` 会将其完成"
            ));
        }
        if let Some((writer, transaction)) = writer.zip(transaction) {
            let renamed = transaction
                .ops
                .iter()
                .filter_map(|op| if let transaction::Verb::Rename(to) = &op.verb { Some(to) } else { None });
            if self.watched.is_some() {
                self.doubt(&Doubt::paths(
                    transaction.ops.iter().map(|op| &op.path).chain(renamed).map(|path| path.as_path()),
                ));
            }
            report.run = writer.commit(transaction)?;
            self.state_moved();
        }
        Ok(report)
    }

    pub(super) fn study<T>(
        &self,
        draft: &Draft,
        options: &Options,
        watching: Option<&Watching>,
        then: impl FnOnce(Study) -> Result<T>,
    ) -> Result<T> {
        let Draft { view, applied, policy, sources, extra, .. } = draft;
        let caches = &self.caches;
        extra.stand_ins.iter().for_each(|(path, source)| sources.stand_in(path, source.clone()));
        let places = Places::new(&self.env, view, applied, &draft.layers);
        let (scans, supplies) = rayon::join(
            || (caches.drifts.load(), caches.sources.layouts.load(), scan_all(self, &places)).2,
            || (caches.sources.trees.load(), Supplies::gather(&places, sources, policy)).1,
        );
        let supplies = supplies.with_rewritten(&extra.rewritten);
        let (places, scans, supplies) = (&places, &scans[..], &supplies);
        let inputs = Inputs {
            view,
            applied,
            places,
            scans,
            supplies,
            sources,
            policy,
            patches: &extra.patches,
            evicted: &extra.evicted,
        };
        let (wants, bases) = (Wants::new(&inputs), Bases::new(&self.env.state_dir()));
        let slots = observe::observe(&inputs, &wants, &caches.drifts, &bases, options.side == Side::Source);
        let context = Context {
            inputs: &inputs,
            owners: &wants.owners,
            facts: &Facts::new(&inputs),
            locale: &self.env.locale,
            side: options.side,
            carried: &extra.carried,
            paused: &watching.map(|watching| watching.paused(draft, places)).unwrap_or_default(),
            spare_toggles: watching.is_some_and(|watching| watching.spare_toggles),
            postpone_removals: watching.is_some_and(|watching| !watching.is_settled(view)),
        };
        then(Study {
            inputs: &inputs,
            slots: &slots,
            bases: &bases,
            paused: context.paused,
            plan: plan::plan(&context, &slots),
        })
    }

    fn conclude(
        &self,
        draft: &Draft,
        mut study: Study,
        command: &str,
        options: &Options,
        watching: Option<&Watching>,
    ) -> Result<(Report, Option<Transaction>)> {
        let mut report = Report { dry_run: options.dry_run, ..draft.extra.report.clone() };
        report.problems.extend(draft.view.problems.iter().cloned().chain(study.inputs.supplies.problems()));
        let failures =
            study.plan.outcomes.iter().filter_map(|outcome| Some((outcome.stuck, outcome.problem.as_ref()?)));
        let is_essential = |problem: &Problem| {
            draft.extra.all_or_nothing && problem.name.as_ref().is_some_and(|name| draft.extra.names.contains(name))
        };
        let fatal = report
            .problems
            .iter()
            .map(|problem| (false, problem))
            .chain(failures)
            .find(|(stuck, problem)| problem.code == LOCK_OUTDATED || (*stuck && is_essential(problem)));
        if let Some((_, problem)) = fatal {
            return Err(problem.clone());
        }
        let mut ops = draft.extra.ops.clone();
        ops.extend(
            draft
                .view
                .manifests
                .iter()
                .filter(|loaded| loaded.edited)
                .map(|loaded| Op::save(&loaded.manifest.document)),
        );
        for loaded in draft.view.active() {
            ops.extend(self.lock_op(loaded, &study, options, watching, &mut report)?);
        }
        report.files = ops.iter().map(|op| op.path.clone()).collect();
        if options.diff || !matches!(draft.policy.refresh, Refresh::None) {
            review::annotate(&self.env, &mut study, options.diff.then_some(&mut report.diff));
        }
        if watching.is_some() {
            report.leads.gather(study.inputs);
        }
        let (mut delta, mut bases, mut concerned) = (Delta::default(), Vec::new(), Vec::new());
        for (slot, outcome) in study.slots.iter().zip(study.plan.outcomes) {
            let place = &study.inputs.places.all[slot.place];
            let is_declared = slot.want.state.is_some()
                && outcome.record.as_ref().map_or(slot.want.record, |change| change.after.as_ref()).is_some();
            if !outcome.changes.is_empty() {
                let former = slot.want.record.into_iter().flat_map(|record| record.owners()).map(|owner| &owner.path);
                concerned.extend(
                    [slot.want.by, slot.want.switched_by]
                        .into_iter()
                        .flatten()
                        .map(Loaded::path)
                        .chain(former.map(|path| path.as_path())),
                );
            } else if is_declared && outcome.problem.is_none() && outcome.edited.is_empty() {
                report.unchanged += 1;
            }
            if !outcome.edited.is_empty() {
                report.modified.push(Modified {
                    scope: place.info.scope,
                    root: place.root.clone(),
                    name: slot.name.into(),
                    files: outcome.edited,
                });
            }
            report.leads.postponed |= outcome.postponed;
            report.changes.extend(outcome.changes);
            report.problems.extend(outcome.problem);
            ops.extend(outcome.ops);
            bases.extend(outcome.bases);
            delta.records.extend(outcome.record);
        }
        report.catalog = study.plan.catalog;
        let hazards = study.inputs.places.current.iter().flat_map(|&place| &study.inputs.scans[place].hazards);
        report.problems.extend(
            hazards
                .filter(|hazard| !ops.iter().any(|op| hazard.path.starts_with(&op.path)))
                .map(|hazard| hazard.problem.clone()),
        );
        let machine = next_machine(draft, watching.is_some(), &mut delta);
        if options.dry_run || (ops.is_empty() && delta.records.is_empty() && machine == draft.applied.machine) {
            return Ok((report, None));
        }
        let state = draft.applied.with(&delta.records, machine);
        ops.splice(0..0, git_exclude::ops(&state, &delta)?);
        let is_news = !report.changes.is_empty() || !report.files.is_empty() || !delta.layers.is_empty();
        let run = is_news.then(|| self.entry(draft, command, &report, &concerned));
        Ok((report, Some(Transaction { ops, bases, delta, state, run, lenient: false })))
    }

    fn lock_op(
        &self,
        loaded: &Loaded,
        study: &Study,
        options: &Options,
        watching: Option<&Watching>,
        report: &mut Report,
    ) -> Result<Option<Op>> {
        let Inputs { places, supplies, applied, policy, .. } = study.inputs;
        let stuck: HashSet<_> = study
            .slots
            .iter()
            .zip(&study.plan.outcomes)
            .filter(|(_, outcome)| outcome.stuck)
            .map(|(slot, _)| (slot.place, slot.name))
            .collect();
        let is_neighbours = |name: &str| {
            let mut owners =
                applied.roots.values().filter_map(|root| Some(&root.records.get(name)?.install.as_ref()?.owner.path));
            owners.any(|path| path != loaded.path() && path.parent() == loaded.path().parent() && path.exists())
        };
        let mut lock = pins::next(
            loaded,
            places,
            supplies,
            |place, name| !policy.covers(name) || stuck.contains(&(place, name)),
            is_neighbours,
        );
        // A manifest caught half-written must not cost a pin.
        if watching.is_some_and(|watching| !watching.is_settled(study.inputs.view)) {
            report.leads.postponed |= lock.fill_from(&loaded.lock);
        }
        let path = Lock::path(loaded.manifest.folder());
        if lock == *loaded.lock {
            return Ok(None);
        } else if options.locked {
            return Err(unpinned(loaded));
        } else if !is_writable(&path) {
            report.notes.push(t!(
                "{path} is read-only, so new pins are not saved",
                "{path} 是只读的，新的锁定项未保存",
                path = path.display()
            ));
            return Ok(None);
        }
        let mut document = Document::new(crate::base::paths::real(&path), lock.text()?);
        document.on_disk = loaded.lock_on_disk;
        Ok(Some(Op::save(&document)))
    }

    fn entry(&self, draft: &Draft, command: &str, report: &Report, concerned: &[&Path]) -> Run {
        let is_concerned = |loaded: &&Loaded| {
            loaded.edited
                || concerned.contains(&loaded.path())
                || report.files.contains(&Lock::path(loaded.manifest.folder()))
        };
        let mut manifests: Vec<_> = draft.view.manifests.iter().filter(is_concerned).collect();
        if manifests.is_empty() {
            manifests.extend(draft.view.active().last().or(draft.view.manifests.last()));
        }
        let mut run = Run::now(&self.env.dsh_home, command);
        run.changes = report.changes.iter().map(deed).collect();
        run.files.clone_from(&report.files);
        run.for_user = manifests.is_empty() || manifests.iter().any(|loaded| loaded.role == Role::User);
        run.manifests = manifests.into_iter().map(|loaded| loaded.path().to_owned()).collect();
        run
    }
}

pub(super) fn command(verb: &str, words: &[String]) -> String {
    format!("{verb} {}", crate::base::text::some_of(words).replace(", ", " ")).trim_end().to_owned()
}

pub(super) fn deed(change: &Change) -> Deed {
    Deed {
        action: Action::key(change.action).into(),
        scope: change.scope,
        name: change.name.clone(),
        root: change.root.clone(),
    }
}

/// A pause ends when its manifest changes, or when the user applies that manifest themselves.
fn next_machine(draft: &Draft, is_watching: bool, delta: &mut Delta) -> Machine {
    let before = &draft.applied.machine;
    let mut pauses = before.pauses.clone();
    for loaded in draft.view.active() {
        let lasts = |pause: &crate::applied::Pause| {
            pause.manifest == Digest::of(&loaded.manifest.document.text) && (is_watching || draft.policy.only.is_some())
        };
        if !pauses.get(loaded.path()).is_some_and(lasts) {
            pauses.remove(loaded.path());
        }
    }
    let names: BTreeMap<_, _> = before.layers.iter().chain(&draft.layers).collect();
    let switched = names.into_keys().filter(|name| before.layers.get(*name) != draft.layers.get(*name));
    delta.layers = switched.map(|name| (name.clone(), before.layers.get(name).copied())).collect();
    Machine { layers: draft.layers.clone(), pauses }
}
