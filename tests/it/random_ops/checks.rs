//! The promises that are checked around each command. Each kind of fault is named where it is checked.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::generator::{Command, NAMES, Step, one_in};
use super::machine::{Answer, Checked, Files, Machine, markers, require};
use super::model::{Expected, Model};
use crate::support::{MANIFEST, dsh};

/// How things stand at one moment.
struct Situation {
    files: Files,
    offered: BTreeMap<String, Value>,
}

impl Situation {
    fn of(machine: &Machine) -> Checked<Self> {
        Ok(Self { files: machine.all_files(), offered: machine.offered()? })
    }

    /// The markers in the folders that dsh reads.
    fn live_markers(&self) -> BTreeSet<String> {
        let is_live = |path: &str| path.contains(".dsh/skills/") || path.contains(".agents/skills/");
        markers(self.files.iter().filter(|(path, _)| is_live(path)).map(|(_, content)| content))
    }
}

pub fn run_and_check(machine: &mut Machine, command: Command, step: &Step) -> Checked {
    let random = &mut step.random();
    let Some(arguments) = step.arguments(command, machine.home(), random) else { return Ok(()) };
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    let mut before = Situation::of(machine)?;
    let pending = machine.ask(&["plan"])?;

    if step.rehearses && !matches!(command, Command::Undo | Command::Doctor) {
        rehearse(machine, command, &arguments, &before.files, &pending)?;
        // Some runs stay undone, so that later steps also start from what an undo has left.
        if one_in(random, 3) {
            return Ok(());
        }
        before.files = machine.all_files();
    }

    let answer = machine.run(&arguments)?;
    nothing_is_lost(machine)?;
    let after = Situation::of(machine)?;
    if command == Command::Undo {
        // The undone run may be the one that linked the manifest.
        let is_linked =
            machine.world.path(MANIFEST).canonicalize().ok() == Some(machine.world.path(&machine.manifest()));
        return if is_linked { Ok(()) } else { machine.link_manifest() };
    }
    no_secret_is_visible_to_git(machine, &before.files)?;
    if answer.code != 0 {
        return Ok(());
    }

    let reconciles_everything = matches!(command, Command::Apply | Command::Update);
    if reconciles_everything {
        nothing_is_left_to_do(machine)?;
        the_catalog_follows_the_manifests(machine, &after)?;
        if one_in(random, 12) {
            dsh_agrees(machine, &after)?;
        }
    }
    if matches!(command, Command::Enable | Command::Disable) && !step.names_scope {
        let copy = after.offered.get(step.name);
        let took_effect = copy.is_some() == (command == Command::Enable);
        require(took_effect, &format!("{}-no-effect", arguments[0]), format_args!("dsh offers {copy:?}"))?;
    }

    // A command also applies what was pending, so the remaining checks hold only if nothing was.
    if !pending.is_clean() {
        return Ok(());
    }
    edits_stay_in_use(command, &arguments, &answer, &before, &after)?;
    if matches!(command, Command::Import | Command::Capture) && !arguments.contains(&"--shared") {
        let (was, is) = (before.offered.keys(), after.offered.keys());
        let detail = format!("{was:?} became {is:?}");
        require(was.eq(is), &format!("{}-changes-catalog", arguments[0]), detail)?;
    }
    if !reconciles_everything && command != Command::Doctor {
        let plan = machine.ask(&["plan"])?;
        require(plan.is_clean(), &format!("left-pending-{}", arguments[0]), &plan)?;
    }
    Ok(())
}

fn differing_paths(before: &Files, after: &Files) -> BTreeSet<String> {
    before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).cloned().collect()
}

/// A dry run writes nothing and predicts the real run, and `undo` takes that run back exactly.
fn rehearse(machine: &mut Machine, command: Command, arguments: &[&str], before: &Files, pending: &Answer) -> Checked {
    let mut prediction = None;
    if command != Command::Layer {
        prediction = Some(machine.ask(&[arguments, &["--dry-run"]].concat())?);
        let written = differing_paths(before, &machine.all_files());
        require(written.is_empty(), "dry-run-writes", format_args!("{arguments:?} wrote {written:?}"))?;
    }
    let answer = machine.run(arguments)?;
    if let Some(prediction) = prediction {
        let is_same = prediction.code == answer.code && prediction.changes() == answer.changes();
        require(is_same, "dry-run-differs", format_args!("the dry run said: {prediction}"))?;
    }
    if !answer.json["run"].is_null() {
        undo_restores(machine, before, pending)?;
    }
    nothing_is_lost(machine)
}

fn undo_restores(machine: &mut Machine, before: &Files, pending: &Answer) -> Checked {
    let undo = machine.run(&["undo"])?;
    if undo.code != 0 {
        return require(false, "undo-fails", undo);
    }
    let differing = differing_paths(before, &machine.all_files());
    if !differing.is_empty() {
        return require(false, "undo-differs", format_args!("{differing:?}"));
    }
    let plan = machine.ask(&["plan"])?;
    require(
        plan.changes() == pending.changes(),
        "undo-state",
        format_args!("the plan was `{pending}`, and is `{plan}`"),
    )
}

/// Whatever was written by hand still exists, and no secret has reached the dotfiles.
pub fn nothing_is_lost(machine: &Machine) -> Checked {
    let lost = &machine.markers - &machine.surviving_markers();
    require(lost.is_empty(), "lost", format_args!("{lost:?}"))?;
    let mut leaks = machine.files(&machine.dotfiles);
    leaks.retain(|_, content| content.contains("SECRET"));
    require(leaks.is_empty(), "leak-dotfiles", format_args!("{:?}", leaks.keys()))
}

fn no_secret_is_visible_to_git(machine: &Machine, before: &Files) -> Checked {
    for project in &machine.projects {
        if !machine.files(project).values().any(|content| content.contains("SECRET")) {
            continue;
        }
        for file in machine.world.git(project, "ls-files --others --exclude-standard").lines() {
            let path = format!("{project}/{file}");
            let is_new_secret = path.ends_with(".env") && !before.contains_key(&path);
            require(!is_new_secret, "leak-project", path)?;
        }
    }
    Ok(())
}

/// Only a local edit may make `plan --check` fail after a run that succeeded.
fn nothing_is_left_to_do(machine: &Machine) -> Checked {
    let plan = machine.ask(&["plan", "--check"])?;
    let is_exit_code_explained = plan.code == 0 || !plan.list("modified").is_empty();
    require(plan.is_clean() && plan.list("files").is_empty() && is_exit_code_explained, "not-converged", &plan.json)
}

fn the_catalog_follows_the_manifests(machine: &Machine, now: &Situation) -> Checked {
    let model = Model::read(machine)?;
    for name in NAMES {
        let (expected, copy) = (model.expected(name)?, now.offered.get(name));
        let detail = format!("{name}: the manifests say {expected:?}, and dsh offers {}", copy.unwrap_or(&Value::Null));
        let agrees = match expected {
            Expected::NotOffered => copy.is_none(),
            Expected::Offered => copy.is_some(),
            Expected::OfferedFrom { scope, .. } => copy.is_some_and(|copy| copy["scope"] == scope),
            Expected::Unsettled => true,
        };
        require(agrees, "meaning", &detail)?;
        if let (Expected::OfferedFrom { is_manual, .. }, Some(copy)) = (expected, copy) {
            require(is_manual == (copy["status"] == "manual"), "meaning-manual", &detail)?;
        }
    }
    Ok(())
}

/// Compares `list` with dsh's own catalog, where that is installed.
fn dsh_agrees(machine: &Machine, now: &Situation) -> Checked {
    let Some(catalog) = dsh::catalog(&machine.world) else { return Ok(()) };
    let ours = dsh::summary(&Vec::from_iter(now.offered.values().cloned()));
    let theirs = dsh::summary(&dsh::offered(&catalog));
    require(ours == theirs, "dsh-differs", format_args!("we list {ours:?}, and dsh has {theirs:?}"))
}

/// What the user wrote stays in the folders that dsh reads, unless the command was asked to take it away.
fn edits_stay_in_use(
    command: Command,
    arguments: &[&str],
    answer: &Answer,
    before: &Situation,
    after: &Situation,
) -> Checked {
    let may_drop_edits = match command {
        Command::Enable | Command::Disable => false,
        Command::Move | Command::Copy | Command::Import | Command::Capture => arguments.contains(&"--shared"),
        Command::Update | Command::Add | Command::Doctor => {
            arguments.contains(&"--force") || answer.list("changes").iter().any(|change| change["action"] == "remove")
        }
        Command::Remove | Command::Apply | Command::Layer | Command::Undo => true,
    };
    let dropped = &before.live_markers() - &after.live_markers();
    require(may_drop_edits || dropped.is_empty(), &format!("{}-drops-edits", arguments[0]), format_args!("{dropped:?}"))
}
