//! `undo`: reverses a run from its journal. It needs no manifest that can be read.

use std::path::{Path, PathBuf};

use crate::api::{Action, Change, Report};
use crate::base::document::Document;
use crate::base::text::some_of;
use crate::base::{Digest, ErrorKind, HashMap, HashSet, Problem, Remedy, Result, Text, paths, t};
use crate::host::Scope;
use crate::reconcile::observe::own_files;
use crate::reconcile::{Plan, catalog_after_ops, git_exclude, history_change};
use crate::state::{Delta, Install, Machine, Pause, RecordChange, RootKey, StoredState};
use crate::transaction::history::{HistoryChange, Run};
use crate::transaction::reverse::{Reversal, reverse};
use crate::transaction::{self, Item, Op, Transaction};
use crate::workspace::Workspace;

/// Plans the reversal of `run`. It refuses to overwrite a later edit, unless it `is_forced` to send that to history.
pub(crate) fn undo(workspace: &Workspace, run: Run, is_forced: bool) -> Result<Plan> {
    let env = &workspace.env;
    let Reversal { mut ops, delta, left } = reverse(&env.state_dir(), run.id)?;
    if is_forced {
        ops.iter_mut().for_each(|op| op.strict = false);
    } else {
        transaction::check(&ops)
            .map_err(|problem| Problem { kind: ErrorKind::Conflict, ..problem }.remedy(Remedy::ForceUndo))?;
    }

    let installs: Installs = delta
        .records
        .iter()
        .filter_map(|change| {
            Some(((change.root.scope, change.name.as_str()), change.after.as_ref()?.install.as_ref()?))
        })
        .collect();
    let mut report = Report {
        changes: run.changes.iter().filter_map(inverse).collect(),
        files: run.files.iter().filter(|file| !left.contains(file)).cloned().collect(),
        catalog: catalog_after_ops(workspace, &ops),
        ..Report::default()
    };
    for change in report.changes.iter_mut().filter(|change| change.action == Action::Remove) {
        change.details.extend(own_files_leaving(&installs, change));
    }
    report.notes.push(t!(
        "this reverses run {id}, `{command}`",
        "撤销的是第 {id} 次运行：`{command}`",
        id = run.id,
        command = run.command
    ));
    for path in left.iter().map(|path| env.show(path)) {
        report.notes.push(t!("{path} was edited since, and stays as it is", "{path} 此后被编辑过，保持不变"));
    }

    let mut entry = Run::now(&env.dsh_home, "undo");
    entry.changes = report.changes.iter().map(history_change).collect();
    entry.files.clone_from(&report.files);
    entry.undoes = Some(run.id);
    entry.manifests.clone_from(&run.manifests);
    entry.for_user = run.for_user;

    let stored = workspace.stored_state();
    let mut machine = stored.machine.clone();
    for (layer, before) in delta.layers {
        match before {
            Some(on) => machine.layers.insert(layer, on),
            None => machine.layers.remove(&layer),
        };
    }
    pause_daemon(workspace, &mut machine, &run, &ops);
    let records: Vec<_> = delta.records.into_iter().rev().map(RecordChange::reversed).collect();
    let state = stored.with(&records, machine);
    let delta = Delta { records, layers: Vec::new() };
    git_exclude::correct_reversal(workspace, &state, &delta, &mut ops)?;
    let transaction = Transaction { delta, lenient: is_forced, ..Transaction::plain(ops, state, Some(entry)) };
    Ok(Plan { undoes: Some(run), ..Plan::new(report, Some(transaction)) })
}

/// What a run installed, by scope and name.
type Installs<'a> = HashMap<(Scope, &'a str), &'a Install>;

/// Names the files that the user has put into a skill which the undo removes.
fn own_files_leaving(installs: &Installs, change: &Change) -> Option<Text> {
    let install = installs.get(&(change.scope, change.name.as_str()))?;
    own_files::leaving(&own_files::beside(install, &change.root.join(&install.file_name)))
}

/// Undoing an adoption changes no file, and so is not reported.
fn inverse(change: &HistoryChange) -> Option<Change> {
    let action = Action::from_key(&change.action).filter(|action| *action != Action::Adopt)?;
    Some(Change::new(action.inverse(), change.scope, &change.root, &change.name, Vec::new()))
}

/// Tells the daemon to leave the run's skills alone for as long as the manifests read as the undo leaves them.
fn pause_daemon(workspace: &Workspace, machine: &mut Machine, run: &Run, ops: &[Op]) {
    let key_of = |path: &PathBuf| match workspace.roots.find(path) {
        Some(root) => workspace.roots[root].info.key.clone(),
        None => RootKey::At(path.clone()),
    };
    let mut manifests = run.manifests.clone();
    let users = paths::real(&workspace.env.user_manifest());
    if run.for_user && !manifests.contains(&users) {
        manifests.push(users);
    }
    for path in manifests {
        let now = text_digest(&path);
        let after = match ops.iter().find(|op| op.path == path) {
            Some(Op { document: Some(bytes), .. }) => {
                Document::decode(&path, bytes).ok().map(|document| Digest::of(document.text))
            }
            Some(Op { item: Some(Item::Copy(kept)), .. }) => text_digest(kept),
            _ => now,
        };
        // What earlier undos paused stays paused, unless the manifest has changed since.
        let earlier = machine.pauses.remove(&path).filter(|pause| Some(pause.manifest) == now);
        let mut skills = earlier.map(|pause| pause.skills).unwrap_or_default();
        skills.extend(run.changes.iter().map(|change| (key_of(&change.root), change.name.clone())));
        if let Some(manifest) = after {
            machine.pauses.insert(path, Pause { manifest, skills });
        }
    }
}

fn text_digest(path: &Path) -> Option<Digest> {
    Some(Digest::of(Document::read(path).ok()??.text))
}

/// The warning, if the manifest still asks for what was undone. `pending` is what `apply` would do after the undo.
pub(crate) fn still_asked(run: &Run, pending: &Report) -> Option<Text> {
    let undone: HashSet<_> = run.changes.iter().map(|change| (&change.name, &change.root)).collect();
    let again = pending.changes.iter().filter(|change| undone.contains(&(&change.name, &change.root)));
    let names: Vec<_> = again.map(|change| &change.name).collect();
    if names.is_empty() {
        return None;
    }
    Some(t!(
        "the manifest still asks for the change to {list}, so the next `apply` makes it again",
        "清单仍然要求对 {list} 做此更改，下次 `apply` 会再次执行",
        list = some_of(&names)
    ))
}

/// Gives back to the daemon each of the run's skills in which disk and manifest agree. Returns whether there was any.
pub(crate) fn resume_agreeing(state: &mut StoredState, run: &Run, pending: &Report) -> bool {
    let mut differing: HashSet<_> = pending.changes.iter().map(|change| &change.name).collect();
    differing.extend(pending.problems.iter().filter_map(|problem| problem.name.as_ref()));
    // `watch --record` would capture the same toggle again.
    differing
        .extend(run.changes.iter().filter(|change| change.action == Action::Capture.key()).map(|change| &change.name));

    let agreeing: HashSet<_> =
        run.changes.iter().map(|change| &change.name).filter(|name| !differing.contains(name)).collect();
    for pause in state.machine.pauses.values_mut() {
        pause.skills.retain(|(_, name)| !agreeing.contains(name));
    }
    !agreeing.is_empty()
}
