//! The order of a commit: write the journal, check the disk, rename, and finish.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::bases::{self, BASES};
use super::history::{self, Run};
use super::journal::{self, JOURNAL, Journal, PENDING, Step};
use super::op::{Item, Op, Verb};
use super::preflight::{Preflight, Readiness, blocked};
use super::stage::Staging;
use super::{credentials, disk, layout, run_folder, sync, trim};
use crate::base::content::NewFile;
use crate::base::{ErrorKind, HashSet, Problem, Result, frame, paths, t};
use crate::state::{self, Delta, StoredState};

/// dsh's watcher loses sight of a folder for good if another takes its place sooner than this.
const WATCHER_PAUSE: Duration = Duration::from_millis(200);

/// Everything that one run writes.
pub(crate) struct Transaction {
    pub ops: Vec<Op>,
    /// Source text that no operation writes, but that later merges will need.
    pub bases: Vec<NewFile>,
    /// How the state changes, which `undo` reverses.
    pub delta: Delta,
    /// The whole state after the run.
    pub state: StoredState,
    /// Its entry in history. A run that changes only the state has none.
    pub run: Option<Run>,
    /// Whether to pass over an operation that is blocked, instead of refusing the whole.
    pub lenient: bool,
    /// What was staged while sources were read.
    pub staging: Option<Staging>,
}

impl Transaction {
    /// A transaction that changes no skill's record in the state.
    pub fn plain(ops: Vec<Op>, state: StoredState, run: Option<Run>) -> Self {
        Self { ops, bases: Vec::new(), delta: Delta::default(), state, run, lenient: false, staging: None }
    }
}

/// Applies a transaction, or changes nothing. Returns the run's number in history, if it has an entry.
pub(super) fn commit(state_dir: &Path, transaction: Transaction) -> Result<Option<u64>> {
    let run_dir = state_dir.join(PENDING);
    let lenient = transaction.lenient;
    let discard_run = |_: &Problem| {
        // The next run clears away whatever an error here leaves behind.
        let _ = run_folder::discard(&run_dir);
    };
    let journal = stage_and_write_journal(state_dir, transaction).inspect_err(discard_run)?;
    let steps = ready_steps(&journal, lenient).inspect_err(discard_run)?;
    perform(&run_dir, &steps)?;
    finish(state_dir, &journal).map_err(unfinished)
}

/// Does all that comes before the first rename. Once this returns, the next run finishes one that crashes.
fn stage_and_write_journal(state_dir: &Path, transaction: Transaction) -> Result<Journal> {
    let Transaction { mut ops, bases, delta, state, run: summary, staging, .. } = transaction;
    let run_dir = state_dir.join(PENDING);
    ops.push(write_state(state_dir, state)?);
    for op in &mut ops {
        credentials::withhold_written(op);
    }
    let steps = layout::lay_out(&run_dir, ops)?;
    let staging = staging.unwrap_or_else(|| Staging::new(run_dir.clone()));
    staging.finish(&steps, &bases)?;

    let journal = Journal { steps, delta };
    if let Some(summary) = summary {
        let bytes = serde_json::to_vec_pretty(&summary).map_err(io::Error::from)?;
        disk::write(&run_dir.join(history::SUMMARY), &bytes)?;
    }
    disk::write(&run_dir.join(JOURNAL), &frame::encode(journal::VERSION, &journal)?)?;
    sync::all(&[run_dir.join(history::SUMMARY), run_dir.join(JOURNAL), state_dir.to_owned(), run_dir])?;
    Ok(journal)
}

/// The last operation of every run.
fn write_state(state_dir: &Path, state: StoredState) -> io::Result<Op> {
    let path = state_dir.join("state");
    let verb = if path.exists() { Verb::Replace } else { Verb::Put };
    let file = NewFile::of(frame::encode(state::VERSION, &state)?);
    Ok(Op { verb, ..Op::put(path, Item::File(file)) })
}

/// The steps to perform. One that finds the disk changed refuses the run, unless that is `lenient`.
fn ready_steps(journal: &Journal, lenient: bool) -> Result<Vec<&Step>> {
    let mut preflight = Preflight::default();
    let mut ready = Vec::new();
    for step in &journal.steps {
        match preflight.next(&step.op) {
            Readiness::Ready => ready.push(step),
            Readiness::Blocked if !lenient => return Err(blocked(&step.op)),
            Readiness::Blocked | Readiness::AlreadyDone => {}
        }
    }
    Ok(ready)
}

/// Does the renames in order, and takes them back if one fails.
fn perform(run_dir: &Path, steps: &[&Step]) -> Result<()> {
    let mut just_removed = HashSet::default();
    for (index, step) in steps.iter().enumerate() {
        let may_put_folder = matches!(step.op.item, Some(Item::Folder(_) | Item::Copy(_) | Item::ChangedCopy(..)));
        if may_put_folder && just_removed.contains(&step.op.path) {
            std::thread::sleep(WATCHER_PAUSE);
            just_removed.clear();
        }
        if let Err(error) = step.perform(run_dir) {
            return Err(roll_back(run_dir, steps, index, error, run_folder::discard));
        }
        step.op.close_folders();
        if step.op.verb == Verb::Remove {
            just_removed.insert(&step.op.path);
        }
    }
    Ok(())
}

/// Makes the renames durable, and files the run in history. It can be repeated from any point.
pub(super) fn finish(state_dir: &Path, journal: &Journal) -> io::Result<Option<u64>> {
    let run_dir = state_dir.join(PENDING);
    let mut changed_folders = HashSet::default();
    changed_folders.insert(run_dir.join("old"));
    for step in &journal.steps {
        let changed = std::iter::once(&step.op.path).chain(&step.created_folders);
        changed_folders.extend(changed.filter_map(|path| path.parent()).map(Path::to_owned));
        copy_from_mount_folder(step, &run_dir)?;
        credentials::withhold_kept(step, &run_dir)?;
    }
    let mount_folders = run_folder::mount_folders(&run_dir);
    if sync::is_bulk(changed_folders.len()) && mount_folders.is_empty() {
        sync::filesystems(std::slice::from_ref(&run_dir))?;
    } else {
        sync::all(&Vec::from_iter(changed_folders))?;
    }

    bases::adopt(&run_dir, &state_dir.join(BASES))?;
    for folder in &mount_folders {
        disk::remove(folder)?;
    }
    disk::remove(&run_dir.join("new"))?;
    // History needs no copy of the old state, since the journal's delta leads back to it.
    if let Some(state_step) = journal.steps.last() {
        disk::remove(&state_step.kept(&run_dir))?;
    }

    if !run_dir.join(history::SUMMARY).exists() {
        run_folder::discard(&run_dir)?;
        return Ok(None);
    }
    let id = history::append(state_dir, &run_dir)?;
    // The run is complete whatever becomes of this, and the next one tries again.
    let _ = trim::trim(state_dir);
    Ok(Some(id))
}

/// Brings what a step displaced on another filesystem into the run's own folder, whole or not at all.
fn copy_from_mount_folder(step: &Step, run_dir: &Path) -> io::Result<()> {
    if step.mount_folder.is_none() {
        return Ok(());
    }
    let displaced = step.displaced(run_dir);
    let kept = step.kept(run_dir);
    if !paths::occupied(&displaced) || paths::occupied(&kept) {
        return Ok(());
    }
    let partial = run_dir.join("new").join("copy");
    let mut written = Vec::new();
    disk::remove(&partial)?;
    disk::copy(&displaced, &partial, &mut written)?;
    sync::all(&written)?;
    disk::rename(&partial, &kept)
}

/// Takes back the steps up to the one that `failed`, has `dispose` clear the run away, and returns the
/// problem to report.
pub(super) fn roll_back(
    run_dir: &Path,
    steps: &[&Step],
    failed: usize,
    cause: io::Error,
    dispose: impl FnOnce(&Path) -> io::Result<()>,
) -> Problem {
    for (index, step) in steps.iter().enumerate().rev() {
        // A later step may be done too, if its content arrived inside a folder that an earlier one created.
        let may_be_done = index <= failed || !step.created_folders.is_empty();
        if may_be_done && step.revert(run_dir).is_err() {
            return unfinished(cause);
        }
    }
    if dispose(run_dir).is_err() {
        return unfinished(cause);
    }
    let cause = Problem::from(cause);
    Problem { message: t!("nothing was changed", "未做任何更改").because(&cause.message), ..cause }
}

/// The problem with a run that could be neither completed nor taken back.
pub(super) fn unfinished(cause: io::Error) -> Problem {
    let cause = Problem::from(cause);
    let message = t!(
        "the run was cut short; nothing is lost, and the next run will finish it",
        "本次运行被中断；没有丢失任何内容，下次运行会将其完成"
    );
    Problem { kind: ErrorKind::Unfinished, message: message.because(&cause.message), ..cause }
}
