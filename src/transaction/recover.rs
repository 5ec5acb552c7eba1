//! Deals with a run that was cut off.

use std::io;
use std::path::Path;

use super::journal::{JOURNAL, Journal, PENDING, Step};
use super::op::Verb;
use super::preflight::{Preflight, Readiness};
use super::{commit, disk, history, run_folder};
use crate::base::{HashMap, Result, frame, paths};
use crate::host::OFF;
use crate::state::{self, Delta, RecordChange, StoredState};

/// Finishes a run whose journal was written, and clears away one that got no further than staging.
/// Returns whether it finished one.
pub(super) fn recover(state_dir: &Path) -> Result<bool> {
    let run = state_dir.join(PENDING);
    if !paths::occupied(&run) {
        return Ok(false);
    }
    let Some(journal) = Journal::read(&run)? else {
        abandon(state_dir, &run)?;
        return Ok(false);
    };
    // The state is written last, so once that is done, so is every other step.
    if let Some(state_step) = journal.steps.last()
        && !state_step.is_done(&run)
    {
        resume(state_dir, &run, &journal, state_step)?;
    }
    commit::finish(state_dir, &journal).map_err(commit::unfinished)?;
    Ok(true)
}

/// Performs the steps that are not done yet, and takes the run back if one fails.
fn resume(state_dir: &Path, run: &Path, journal: &Journal, state_step: &Step) -> Result<()> {
    let steps: Vec<_> = journal.steps.iter().collect();
    let puts: HashMap<_, _> =
        steps.iter().filter(|step| step.op.verb == Verb::Put).map(|step| (&step.op.path, step)).collect();
    let resume_step = |step: &Step| {
        if step.is_done(run) {
            // An exchange that was cut off leaves its staged name, which would hide later that it was done.
            return disk::remove(&step.staged(run));
        }
        let is_refilled = puts.get(&step.op.path).is_some_and(|put| put.number > step.number && put.is_done(run));
        if is_refilled {
            // There was nothing to remove, and what is there now is this run's own.
            return Ok(());
        }
        match Preflight::default().next(&step.op) {
            Readiness::Ready => step.perform(run),
            Readiness::AlreadyDone => Ok(()),
            // What the user has changed since the crash stays as they made it.
            Readiness::Blocked => {
                step.skip(run)?;
                revert_record(&state_step.staged(run), &journal.delta, &step.op.path)
            }
        }
    };
    for (index, step) in steps.iter().enumerate() {
        if let Err(error) = resume_step(step) {
            return Err(commit::roll_back(run, &steps, index, error, |run| keep_whole(state_dir, run)));
        }
    }
    Ok(())
}

/// Clears away a run with no readable journal. It displaced nothing, unless that journal was damaged later.
fn abandon(state_dir: &Path, run: &Path) -> io::Result<()> {
    let holds_displaced =
        |folder: &Path| std::fs::read_dir(folder.join("old")).is_ok_and(|mut entries| entries.next().is_some());
    if holds_displaced(run) || run_folder::mount_folders(run).iter().any(|folder| holds_displaced(folder)) {
        keep_whole(state_dir, run)
    } else {
        run_folder::discard(run)
    }
}

/// Keeps all of a run that could not be finished: the user may have edited what it had put in place.
fn keep_whole(state_dir: &Path, run: &Path) -> io::Result<()> {
    disk::remove(&run.join(JOURNAL))?;
    for (number, folder) in run_folder::mount_folders(run).iter().enumerate() {
        if folder.exists() {
            let copy = run.join(format!("annex-{number}-{}", std::process::id()));
            disk::copy(folder, &copy, &mut Vec::new())?;
            disk::remove(folder)?;
        }
    }
    history::keep(state_dir, run)
}

/// Takes out of the staged state the update of the skill that holds `path`, so that it is planned again.
fn revert_record(staged_state: &Path, delta: &Delta, path: &Path) -> io::Result<()> {
    let is_in_path =
        |file_name: &str| path.iter().any(|part| part.to_string_lossy().trim_end_matches(OFF) == file_name);
    let holds_path = |change: &&RecordChange| {
        let records = change.before.iter().chain(&change.after);
        records.flat_map(|record| &record.install).any(|install| is_in_path(&install.file_name))
    };
    let reversed: Vec<_> = delta.records.iter().filter(holds_path).cloned().map(RecordChange::reversed).collect();
    let (state, _) = StoredState::load(staged_state)?;
    let state = state.with(&reversed, state.machine.clone());
    disk::rewrite(staged_state, &frame::encode(state::VERSION, &state)?)
}
