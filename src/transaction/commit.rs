//! The order of a commit, and of recovering from one that was cut off.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::bases::{self, BASES};
use super::history::{self, Run};
use super::journal::{self, JOURNAL, Journal, PENDING, Step};
use super::preflight::{Outlook, Preflight, blocked};
use super::stage::{self, Staging, discard};
use super::{Item, Op, Verb, Writer, credentials, disk, layout, sync};
use crate::base::ErrorKind;
use crate::base::content::NewFile;
use crate::base::{HashMap, HashSet, Problem, Result, frame, paths, t};
use crate::host::OFF;
use crate::state::{self, Delta, RecordChange, StoredState};

/// dsh's watcher loses sight of a folder for good if another takes its place sooner than this.
const WATCHER_PAUSE: Duration = Duration::from_millis(200);

pub(crate) struct Transaction {
    pub ops: Vec<Op>,
    /// Source text that no operation writes, but that later merges will need.
    pub bases: Vec<NewFile>,
    pub delta: Delta,
    pub state: StoredState,
    /// Its entry in history. A run that only keeps books has none.
    pub run: Option<Run>,
    /// Whether to pass over an operation that is blocked, instead of refusing the whole.
    pub lenient: bool,
    /// What was staged while sources were read.
    pub staging: Option<Staging>,
}

impl Transaction {
    /// One that changes no record.
    pub fn plain(ops: Vec<Op>, state: StoredState, run: Option<Run>) -> Self {
        Self { ops, bases: Vec::new(), delta: Delta::default(), state, run, lenient: false, staging: None }
    }
}

impl Writer {
    fn pending(&self) -> PathBuf {
        self.folder.join(PENDING)
    }

    /// Somewhere for the next transaction's content, which costs nothing until it is used.
    pub fn staging(&self) -> Staging {
        Staging::new(self.pending())
    }

    /// Returns the run's number in history, if it has an entry.
    pub fn commit(&self, transaction: Transaction) -> Result<Option<u64>> {
        let run = self.pending();
        let lenient = transaction.lenient;
        let journal = self.prepare(transaction).and_then(|journal| {
            let mut preflight = Preflight::default();
            let outlooks: Vec<_> = journal.steps.iter().map(|step| preflight.next(&step.op)).collect();
            match journal.steps.iter().zip(&outlooks).find(|(_, outlook)| **outlook == Outlook::Blocked && !lenient) {
                Some((step, _)) => Err(blocked(&step.op)),
                None => Ok((journal, outlooks)),
            }
        });
        let (journal, outlooks) = journal.inspect_err(|_| drop(discard(&run)))?;
        let ready: Vec<_> = journal
            .steps
            .iter()
            .zip(outlooks)
            .filter(|(_, outlook)| *outlook == Outlook::Ready)
            .map(|(step, _)| step)
            .collect();
        let mut removed = HashSet::default();
        for (index, step) in ready.iter().enumerate() {
            if matches!(step.op.item, Some(Item::Folder(_) | Item::Copy(_))) && removed.contains(&step.op.path) {
                std::thread::sleep(WATCHER_PAUSE);
                removed.clear();
            }
            if let Err(error) = step.perform(&run) {
                return Err(roll_back(&run, ready.iter().copied(), index, error, discard));
            }
            removed.extend((step.op.verb == Verb::Remove).then_some(&step.op.path));
        }
        self.settle(&journal).map_err(unfinished)
    }

    fn prepare(&self, transaction: Transaction) -> Result<Journal> {
        let Transaction { mut ops, bases, delta, state, run: entry, staging, .. } = transaction;
        let (run, state_path) = (self.pending(), self.folder.join("state"));
        let verb = if state_path.exists() { Verb::Replace } else { Verb::Put };
        ops.push(Op { verb, ..Op::put(state_path, Item::File(NewFile::of(frame::encode(state::VERSION, &state)?))) });
        drop(state);
        ops.iter_mut().for_each(credentials::withhold_written);
        let steps = layout::lay_out(&run, ops)?;
        staging.unwrap_or_else(|| self.staging()).finish(&steps, &bases)?;
        let journal = Journal { steps, delta };
        entry.map(|entry| disk::write(&run.join(history::SUMMARY), &serde_json::to_vec_pretty(&entry)?)).transpose()?;
        disk::write(&run.join(JOURNAL), &frame::encode(journal::VERSION, &journal)?)?;
        sync::all(&[run.join(history::SUMMARY), run.join(JOURNAL), self.folder.clone(), run])?;
        Ok(journal)
    }

    /// Makes the renames durable, and files the run in history. It can be repeated from any point.
    fn settle(&self, journal: &Journal) -> io::Result<Option<u64>> {
        let run = self.pending();
        let mut touched: HashSet<_> = [run.join("old")].into_iter().collect();
        for step in &journal.steps {
            touched.extend(
                [&step.op.path].into_iter().chain(&step.made).filter_map(|path| path.parent()).map(Path::to_owned),
            );
            if step.annex.is_some() && paths::occupied(&step.displaced(&run)) && !paths::occupied(&step.kept(&run)) {
                let (partial, mut written) = (run.join("new").join("copy"), Vec::new());
                disk::remove(&partial)?;
                disk::copy(&step.displaced(&run), &partial, &mut written)?;
                sync::all(&written)?;
                disk::rename(&partial, &step.kept(&run))?;
            }
            credentials::withhold_kept(step, &run)?;
        }
        let annexes = stage::annexes(&run);
        match sync::is_bulk(touched.len()) && annexes.is_empty() {
            true => sync::filesystems(std::slice::from_ref(&run))?,
            false => sync::all(&touched.into_iter().collect::<Vec<_>>())?,
        }
        bases::adopt(&run, &self.folder.join(BASES))?;
        annexes.iter().try_for_each(|annex| disk::remove(annex))?;
        disk::remove(&run.join("new"))?;
        journal.steps.last().map(|state| disk::remove(&state.kept(&run))).transpose()?;
        if !run.join(history::SUMMARY).exists() {
            return discard(&run).map(|()| None);
        }
        let id = history::file(&self.folder, &run)?;
        // The run is complete whatever becomes of this, and the next one tries again.
        let _: Result<()> = self.trim();
        Ok(Some(id))
    }

    /// Finishes a run whose journal was written, and clears away one that got no further than staging.
    pub(super) fn recover(&self) -> Result<bool> {
        let run = self.pending();
        if !paths::occupied(&run) {
            return Ok(false);
        }
        let Some(journal) = Journal::read(&run)? else {
            self.abandon(&run)?;
            return Ok(false);
        };
        if let Some(state) = journal.steps.last().filter(|state| !state.is_done(&run)) {
            let puts = journal.steps.iter().filter(|step| step.op.verb == Verb::Put);
            let puts: HashMap<_, _> = puts.map(|step| (&step.op.path, step)).collect();
            for (index, step) in journal.steps.iter().enumerate() {
                let is_refilled =
                    puts.get(&step.op.path).is_some_and(|put| put.number > step.number && put.is_done(&run));
                let result = match Preflight::default().next(&step.op) {
                    // An exchange that was cut off leaves its staged name, which would hide later that it was done.
                    _ if step.is_done(&run) => disk::remove(&step.staged(&run)),
                    // There was nothing to remove, and what is there now is this run's own.
                    _ if is_refilled => Ok(()),
                    Outlook::Ready => step.perform(&run),
                    Outlook::Moot => Ok(()),
                    // What the user has changed since the crash stays as they made it.
                    Outlook::Blocked => {
                        step.pass_over(&run).and_then(|()| unrecord(&state.staged(&run), &journal.delta, &step.op.path))
                    }
                };
                if let Err(error) = result {
                    return Err(roll_back(&run, journal.steps.iter(), index, error, |run| self.shelve(run)));
                }
            }
        }
        self.settle(&journal).map_err(unfinished)?;
        Ok(true)
    }

    /// A run with no readable journal displaced nothing, unless that journal was damaged later.
    fn abandon(&self, run: &Path) -> io::Result<()> {
        let holds_any =
            |folder: &PathBuf| std::fs::read_dir(folder.join("old")).is_ok_and(|mut entries| entries.next().is_some());
        if stage::annexes(run).iter().chain([&run.to_owned()]).any(holds_any) { self.shelve(run) } else { discard(run) }
    }

    /// Keeps all of a run that could not be finished: the user may have edited what it had put in place.
    fn shelve(&self, run: &Path) -> io::Result<()> {
        disk::remove(&run.join(JOURNAL))?;
        for (number, annex) in stage::annexes(run).iter().enumerate().filter(|(_, annex)| annex.exists()) {
            let copy = run.join(format!("annex-{number}-{}", std::process::id()));
            disk::copy(annex, &copy, &mut Vec::new())?;
            disk::remove(annex)?;
        }
        history::keep(&self.folder, run)
    }
}

/// Takes out of the staged state the update of the skill that holds `path`, so that it is planned again.
fn unrecord(staged: &Path, delta: &Delta, path: &Path) -> io::Result<()> {
    let holds_path = |change: &&RecordChange| {
        let mut installs = [&change.before, &change.after].into_iter().flatten().flat_map(|record| &record.install);
        installs
            .any(|install| path.iter().any(|part| part.to_string_lossy().trim_end_matches(OFF) == install.file_name))
    };
    let reversed: Vec<_> = delta.records.iter().filter(holds_path).cloned().map(RecordChange::reversed).collect();
    let (state, _) = StoredState::load(staged)?;
    disk::rewrite(staged, &frame::encode(state::VERSION, &state.with(&reversed, state.machine.clone()))?)
}

/// Takes back the steps up to the one that `failed`, and the later ones that arrived with a new folder.
fn roll_back<'a>(
    run: &Path,
    steps: impl DoubleEndedIterator<Item = &'a Step> + ExactSizeIterator,
    failed: usize,
    cause: io::Error,
    dispose: impl FnOnce(&Path) -> io::Result<()>,
) -> Problem {
    let begun = steps.enumerate().filter(|(index, step)| *index <= failed || !step.made.is_empty());
    if begun.rev().try_for_each(|(_, step)| step.revert(run)).and_then(|()| dispose(run)).is_err() {
        return unfinished(cause);
    }
    let cause = Problem::from(cause);
    Problem { message: t!("nothing was changed", "未做任何更改").because(&cause.message), ..cause }
}

fn unfinished(cause: io::Error) -> Problem {
    let cause = Problem::from(cause);
    let message = t!(
        "the run was cut short; nothing is lost, and the next run will finish it",
        "本次运行被中断；没有丢失任何内容，下次运行会将其完成"
    );
    Problem { kind: ErrorKind::Unfinished, message: message.because(&cause.message), ..cause }
}
