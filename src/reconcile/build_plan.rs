//! Turns the skills' outcomes into the report that people read and the transaction that carries it out.

use std::collections::BTreeSet;

use super::next_lock::next_lock;
use super::observe::{SkillFacts, exposure_notes};
use super::plan::Outcome;
use super::reconciliation::Reconciliation;
use super::run_plan::Plan;
use super::{git_exclude, review, unwritable};
use crate::api::{Change, Modified, Options, Report};
use crate::base::document::Document;
use crate::base::text::did_you_mean;
use crate::base::{Digest, ErrorKind, Problem, Remedy, Result, paths, t};
use crate::manifest::State;
use crate::manifest::lock::Lock;
use crate::manifest::set::{ManifestId, Role};
use crate::state::{Delta, Machine, StoredState};
use crate::transaction::history::{HistoryChange, Run};
use crate::transaction::{Op, Transaction};
use crate::workspace::{Edit, Refresh, RootId, SkillId, Workspace, lock_outdated};

/// What a plan needs to know beyond its edit.
pub(crate) struct RunSettings<'a> {
    /// The command, as history shows it.
    pub label: &'a str,
    pub options: &'a Options,
    /// Whether the user asked for the run, as opposed to the daemon.
    pub is_by_user: bool,
    /// Whether no pin may be dropped yet, because a manifest may be half written.
    pub keeps_pins: bool,
}

pub(crate) fn build_plan(mut reconciliation: Reconciliation, edit: Edit, settings: &RunSettings) -> Result<Plan> {
    let options = settings.options;
    let blocked = unwritable::leave_out(&mut reconciliation, &edit)?;
    let mut report = Report {
        dry_run: options.dry_run,
        changes: edit.changes.clone(),
        notes: edit.notes.clone(),
        problems: [problems(&reconciliation, &edit)?, blocked].concat(),
        subjects: (!edit.subjects.is_empty()).then(|| edit.subjects.iter().map(|name| name.to_string()).collect()),
        ..Report::default()
    };
    if reconciliation.workspace.is_state_damaged {
        let path = StoredState::path(&reconciliation.workspace.env);
        let path = path.display();
        report.notes.push(t!(
            "{path} was damaged; skills that match their source are adopted again",
            "{path} 已损坏；与来源一致的技能会被重新接管"
        ));
    }
    let mut ops = document_ops(&reconciliation, &edit, settings, &mut report)?;
    report.files = ops.iter().map(|op| op.path.clone()).collect();
    report.files.dedup();
    if options.diff || !matches!(reconciliation.workspace.pins.refresh, Refresh::None) {
        review::flag_changes(&mut reconciliation);
    }
    if options.diff {
        report.diff = review::diff(&reconciliation);
    }

    let concerned = concerned_manifests(&reconciliation);
    let Reconciliation { workspace, skills, outcomes, holders, .. } = reconciliation;
    let mut delta = Delta { records: workspace.record_moves.clone(), layers: Vec::new() };
    let mut bases = Vec::new();
    for (skill, mut outcome) in skills.iter().zip(outcomes) {
        add_to_report(&mut report, &workspace, skill, &mut outcome);
        ops.extend(outcome.ops);
        bases.extend(outcome.bases);
        delta.records.extend(outcome.record);
    }

    let hazards = workspace.roots.current.iter().flat_map(|&root| &workspace.roots[root].scan.hazards);
    let remaining: Vec<_> = hazards.filter(|hazard| !ops.iter().any(|op| hazard.path.starts_with(&op.path))).collect();
    report.problems.extend(remaining.iter().map(|hazard| hazard.problem.clone()));
    report.catalog = workspace.catalog_after(&holders, !remaining.is_empty());
    for (name, on) in &edit.promises {
        let is_kept = workspace.offered(&workspace.roots.current, name, &holders).is_some() == *on;
        if !is_kept && !report.problems.iter().any(|problem| problem.name.as_deref() == Some(name)) {
            report.problems.push(broken_promise(name, *on));
        }
    }
    tracing::debug!(
        changes = report.changes.len(),
        problems = report.problems.len(),
        operations = ops.len(),
        "planned"
    );
    if options.dry_run {
        return Ok(Plan::new(report, None));
    }

    let machine = next_machine(&workspace, &edit, settings, &mut delta);
    let is_state_changed = !delta.records.is_empty() || machine != workspace.state.machine;
    if ops.is_empty() && !is_state_changed && git_exclude::ops(&workspace, &workspace.state, &delta)?.is_empty() {
        return Ok(Plan::new(report, None));
    }
    let state = workspace.state.with(&delta.records, machine);
    // A file is excluded from git before it arrives.
    ops.splice(0..0, git_exclude::ops(&workspace, &state, &delta)?);
    let is_worth_history = !report.changes.is_empty() || !report.files.is_empty() || !delta.layers.is_empty();
    let run = is_worth_history.then(|| history_entry(&workspace, &edit, settings.label, &report, concerned));
    let transaction = Transaction { bases, delta, ..Transaction::plain(ops, state, run) };
    Ok(Plan::new(report, Some(transaction)))
}

/// The problems that block part of the run. One that blocks all of it is the error.
fn problems(reconciliation: &Reconciliation, edit: &Edit) -> Result<Vec<Problem>> {
    let workspace = &reconciliation.workspace;
    let mut problems = edit.problems.clone();
    for read in workspace.collections.iter().filter(|read| edit.reconciles(read.section.manifest)) {
        let document = &workspace.manifests[read.section.manifest].manifest.document;
        let offset = workspace.manifests[read.section].collections[read.index].offset;
        problems.extend(read.problems.iter().map(|problem| problem.clone().within(document.position(offset))));
    }
    for (skill, outcome) in reconciliation.iter() {
        if let Some(problem) = &outcome.problem {
            if outcome.is_stuck && edit.all_or_nothing && edit.subjects.contains(&skill.id.name) {
                return Err(called_off(problem.clone()));
            }
            problems.push(problem.clone());
        } else if outcome.is_missing {
            problems.extend(missing_skill(reconciliation, skill));
        }
    }
    match problems.iter().find(|problem| problem.kind == ErrorKind::LockOutdated) {
        Some(problem) => Err(problem.clone()),
        None => Ok(problems),
    }
}

/// A run that is called off declares nothing, so no later `plan` could compare the skill with its source.
fn called_off(problem: Problem) -> Problem {
    if !matches!(problem.remedy.as_deref(), Some(Remedy::CompareWithCopy(_))) {
        return problem;
    }
    problem.hint(t!(
        "move that copy away, or use `add` with --force to send what differs to history, or with --keep-mine to keep it as a local edit",
        "请移走该副本；或在 `add` 时加 --force 将不同之处移入历史，加 --keep-mine 将其保留为本地修改"
    ))
}

/// The problem that a line names a skill which has neither a source nor files.
fn missing_skill(reconciliation: &Reconciliation, skill: &SkillFacts) -> Option<Problem> {
    let workspace = &reconciliation.workspace;
    let (root, name) = (skill.id.root, &*skill.id.name);
    let rule = workspace.declaration(root, name).rule()?;
    // `installed` is content with a lower copy that is off.
    let has_it = |&lower: &RootId| {
        let id = SkillId::new(lower, name);
        match reconciliation.get(&id) {
            Some((_, outcome)) => outcome.has_copy,
            None => workspace.copies(lower, name).next().is_some(),
        }
    };
    if rule.state == State::Installed && workspace.roots[root].below.iter().any(has_it) {
        return None;
    }
    let known = workspace.roots.iter().flat_map(|(_, root)| &root.scan.entries).map(|entry| entry.name());
    let advice = did_you_mean(name, known.filter(|other| *other != name)).unwrap_or_else(|| {
        t!("give it `path`, `url` or `git`, or delete the line", "请为它指定 `path`、`url` 或 `git`，或删除该行")
    });
    let message = t!("it has no source, and no such skill is installed", "它没有来源，也没有已安装的同名技能");
    Some(
        Problem::new(ErrorKind::NotFound, message)
            .within(workspace.manifests.position(rule.line))
            .hint(advice)
            .blocking(name),
    )
}

fn broken_promise(name: &str, on: bool) -> Problem {
    let message = match on {
        true => t!("dsh still does not offer it here", "dsh 在此处仍不提供它"),
        false => t!("dsh still offers it here", "dsh 在此处仍会提供它"),
    };
    Problem::new(ErrorKind::NoEffect, message).remedy(Remedy::ListSkills).blocking(name)
}

/// The writes outside the roots: the edit's own, the edited manifests, and the locks that change.
fn document_ops(
    reconciliation: &Reconciliation,
    edit: &Edit,
    settings: &RunSettings,
    report: &mut Report,
) -> Result<Vec<Op>> {
    let manifests = &reconciliation.workspace.manifests;
    let mut ops = edit.writes.clone();
    ops.extend(manifests.iter().filter(|(_, file)| file.is_edited).map(|(_, file)| Op::save(&file.manifest.document)));

    for &id in &edit.reconciled {
        let file = &manifests[id];
        let mut lock = next_lock(reconciliation, edit, id);
        if settings.keeps_pins && lock.fill_from(&file.lock) {
            report.watch_targets.postponed = true;
        }
        if lock == *file.lock {
            continue;
        }
        if settings.options.locked {
            return Err(lock_outdated(file));
        }
        let path = Lock::path(file.folder());
        if paths::is_writable(&path) {
            let mut document = Document::new(paths::real(&path), lock.text()?);
            document.on_disk = file.lock_on_disk;
            ops.push(Op::save(&document));
        } else {
            let path = path.display();
            report
                .notes
                .push(t!("{path} is read-only, so new pins are not saved", "{path} 是只读的，新的锁定项未保存"));
        }
    }
    Ok(ops)
}

fn add_to_report(report: &mut Report, workspace: &Workspace, skill: &SkillFacts, outcome: &mut Outcome) {
    let has_record = match &outcome.record {
        Some(change) => change.after.is_some(),
        None => skill.record.is_some(),
    };
    let is_in_order = outcome.changes.is_empty() && outcome.problem.is_none() && outcome.edited.is_empty();
    if is_in_order && has_record && skill.desired.state.is_some() {
        report.unchanged += 1;
    }
    if !outcome.edited.is_empty() {
        let root = &workspace.roots[skill.id.root];
        let files = std::mem::take(&mut outcome.edited);
        report.modified.push(Modified {
            scope: root.scope(),
            root: root.path.clone(),
            name: skill.id.name.to_string(),
            files,
        });
    }
    report.notes.extend(exposure_notes(skill, outcome.is_stuck));
    report.changes.append(&mut outcome.changes);
}

/// The manifests that a skill changes for, or that it was there for until now.
fn concerned_manifests(reconciliation: &Reconciliation) -> BTreeSet<ManifestId> {
    let mut concerned = BTreeSet::new();
    for (skill, _) in reconciliation.iter().filter(|(_, outcome)| !outcome.changes.is_empty()) {
        concerned.extend(skill.owners().filter_map(|owner| reconciliation.workspace.manifests.find(&owner.path)));
    }
    concerned
}

/// History names the manifests of each run, so that `undo` reverses only runs for the manifests in view.
fn history_entry(
    workspace: &Workspace,
    edit: &Edit,
    label: &str,
    report: &Report,
    mut concerned: BTreeSet<ManifestId>,
) -> Run {
    let manifests = &workspace.manifests;
    let written =
        manifests.iter().filter(|(_, file)| file.is_edited || report.files.contains(&Lock::path(file.folder())));
    concerned.extend(written.map(|(id, _)| id));
    if concerned.is_empty() {
        concerned.extend(edit.reconciled.last().copied().or(workspace.default_manifest(false).ok()));
    }
    let mut run = Run::now(&workspace.env.dsh_home, label);
    run.changes = report.changes.iter().map(history_change).collect();
    run.files.clone_from(&report.files);
    run.for_user = concerned.is_empty() || concerned.iter().any(|&id| manifests[id].role == Role::User);
    run.manifests = concerned.into_iter().map(|id| manifests[id].path().to_owned()).collect();
    run
}

pub(crate) fn history_change(change: &Change) -> HistoryChange {
    HistoryChange {
        action: change.action.key().into(),
        scope: change.scope,
        name: change.name.clone(),
        root: change.root.clone(),
    }
}

/// This machine's settings after the run. Notes in `delta` how a switched layer stood before.
fn next_machine(workspace: &Workspace, edit: &Edit, settings: &RunSettings, delta: &mut Delta) -> Machine {
    let before = &workspace.state.machine;
    if let Some((layer, on)) = &edit.layer_switch
        && before.layers.get(layer) != on.as_ref()
    {
        delta.layers.push((layer.clone(), before.layers.get(layer).copied()));
    }
    // The daemon's pause after an undo ends when the manifest changes, or when the user applies all of it.
    let is_applied_by_user = settings.is_by_user && edit.only.is_none();
    let mut pauses = before.pauses.clone();
    for file in edit.reconciled.iter().map(|&id| &workspace.manifests[id]) {
        if pauses.get(file.path()).is_some_and(|pause| is_applied_by_user || pause.manifest != Digest::of(file.text()))
        {
            pauses.remove(file.path());
        }
    }
    Machine { layers: workspace.layer_switches.clone(), pauses }
}
