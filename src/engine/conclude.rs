//! Turns a plan into the report that people read and the transaction that carries it out.

use std::collections::BTreeMap;
use std::path::Path;

use super::draft::{Draft, is_writable};
use super::reconcile::Study;
use super::report::Modified;
use super::{Engine, Options, Report, Watching, git_exclude, review};
use crate::base::ErrorKind;
use crate::base::document::Document;
use crate::base::{HashSet, Problem, Result, paths, t};
use crate::manifest::lock::Lock;
use crate::manifest::set::{ManifestFile, Role};
use crate::plan::{Action, Change};
use crate::resolve::supply::{Refresh, unpinned};
use crate::resolve::{Inputs, pins};
use crate::state::{Delta, Machine};
use crate::transaction::history::{HistoryChange, Run};
use crate::transaction::{Op, Transaction};

impl Engine {
    pub(super) fn conclude(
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
            .find(|(stuck, problem)| problem.kind == ErrorKind::LockOutdated || (*stuck && is_essential(problem)));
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
        report.files.dedup();
        if options.diff || !matches!(draft.policy.refresh, Refresh::None) {
            review::annotate(&self.env, &mut study, options.diff.then_some(&mut report.diff));
        }
        if watching.is_some() || self.is_followed {
            report.watch_targets.gather(study.inputs);
            report.notes.extend(watching.and_then(|watching| watching.pause_note(draft)));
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
                        .map(ManifestFile::path)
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
            report.watch_targets.postponed |= outcome.postponed;
            report.changes.extend(outcome.changes);
            report.problems.extend(outcome.problem);
            ops.extend(outcome.ops);
            bases.extend(outcome.bases);
            delta.records.extend(outcome.record);
        }
        report.catalog = study.plan.catalog;
        report.subjects = Some(draft.extra.names.clone()).filter(|names| !names.is_empty());
        let hazards = study.inputs.places.current.iter().flat_map(|&place| &study.inputs.scans[place].hazards);
        report.problems.extend(
            hazards
                .filter(|hazard| !ops.iter().any(|op| hazard.path.starts_with(&op.path)))
                .map(|hazard| hazard.problem.clone()),
        );
        if report.problems.iter().any(|problem| problem.kind == ErrorKind::CatalogHazard) {
            report.catalog = Default::default();
        }
        let machine = next_machine(draft, watching.is_some(), &mut delta);
        if options.dry_run || (ops.is_empty() && delta.records.is_empty() && machine == draft.applied.machine) {
            return Ok((report, None));
        }
        let state = draft.applied.with(&delta.records, machine);
        ops.splice(0..0, git_exclude::ops(&state, &delta)?);
        let is_news = !report.changes.is_empty() || !report.files.is_empty() || !delta.layers.is_empty();
        let run = is_news.then(|| self.entry(draft, command, &report, &concerned));
        Ok((report, Some(Transaction { ops, bases, delta, state, run, lenient: false, staging: None })))
    }

    fn lock_op(
        &self,
        loaded: &ManifestFile,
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
            report.watch_targets.postponed |= lock.fill_from(&loaded.lock);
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
        let mut document = Document::new(paths::real(&path), lock.text()?);
        document.on_disk = loaded.lock_on_disk;
        Ok(Some(Op::save(&document)))
    }

    fn entry(&self, draft: &Draft, command: &str, report: &Report, concerned: &[&Path]) -> Run {
        let is_concerned = |loaded: &&ManifestFile| {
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

pub(super) fn deed(change: &Change) -> HistoryChange {
    HistoryChange {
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
        if draft.pause(loaded).is_none() || !(is_watching || draft.policy.only.is_some()) {
            pauses.remove(loaded.path());
        }
    }
    let names: BTreeMap<_, _> = before.layers.iter().chain(&draft.layers).collect();
    let switched = names.into_keys().filter(|name| before.layers.get(*name) != draft.layers.get(*name));
    delta.layers = switched.map(|name| (name.clone(), before.layers.get(name).copied())).collect();
    Machine { layers: draft.layers.clone(), pauses }
}
