//! The daemon: decides when to run the engine, and what to tell it has changed.

pub(crate) mod changes;
mod events;
mod fetcher;
mod flapping;
pub(crate) mod service;

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use self::events::Events;
use self::fetcher::Fetcher;
use self::flapping::Flapping;
use crate::base::ErrorKind;
use crate::base::cache::Invalidation;
use crate::base::{Digest, HashSet, Problem, Result, Text, paths, t};
use crate::engine::{Engine, Report, Watching};
use crate::manifest::set::ManifestSet;
use crate::plan::Change;

/// The quiet that ends a burst of events: short for a manifest, which one save changes at once, and
/// longer for folders, which tools change file by file.
const MANIFEST_QUIET: Duration = Duration::from_millis(3);
const FOLDER_QUIET: Duration = Duration::from_millis(80);
const LONGEST_BURST: Duration = Duration::from_secs(1);
/// How long a manifest must stand before it removes anything.
const SETTLING: Duration = Duration::from_secs(1);
/// Between looks at everything, in case an event was lost without a word.
const LONGEST_REST: Duration = Duration::from_secs(300);
const FALLBACK_POLL: Duration = Duration::from_secs(2);

pub(crate) enum Log<'a> {
    Watching(&'a [PathBuf]),
    Change(&'a Change),
    Problem(&'a Problem),
    Note(&'a Text),
}

pub(crate) enum Message {
    Event(notify::Result<notify::Event>),
    /// A fetch from this address ended, with these problems.
    Fetched(String, Vec<Problem>),
    Stop,
}

pub(crate) struct Daemon<'a> {
    engine: Engine,
    record: bool,
    poll: Option<Duration>,
    log: &'a dyn Fn(Log),
    sender: Sender<Message>,
    inbox: Receiver<Message>,
    /// Held while the daemon lives.
    _claims: Vec<fs_err::File>,
    manifests: Vec<PathBuf>,
    digests: Vec<Digest>,
    events: Events,
    fetcher: Fetcher,
    flapping: Flapping,
    /// When the removals that are waiting may go ahead.
    removals_at: Option<Instant>,
    /// When to look at everything, and the rest before the time after that if something is still wrong.
    sweep_at: Instant,
    rest: Duration,
    has_failed: bool,
    /// What the last run had to say, which is not said again.
    said: HashSet<String>,
}

impl<'a> Daemon<'a> {
    pub fn new(engine: Engine, record: bool, poll: Option<Duration>, log: &'a dyn Fn(Log)) -> Result<Self> {
        let manifests = ManifestSet::paths(engine.env(), engine.named_manifest());
        let (sender, inbox) = mpsc::channel();
        let forward = sender.clone();
        let handler: events::Handler = Box::new(move |event| drop(forward.send(Message::Event(event))));
        Ok(Self {
            _claims: claim(&engine, &manifests)?,
            events: Events::new(poll.is_none().then_some(handler)),
            engine: engine.watched(),
            fetcher: Fetcher::default(),
            flapping: Flapping::default(),
            digests: Vec::new(),
            removals_at: None,
            sweep_at: Instant::now(),
            rest: SETTLING,
            has_failed: false,
            said: HashSet::default(),
            record,
            poll,
            log,
            sender,
            inbox,
            manifests,
        })
    }

    pub fn sender(&self) -> Sender<Message> {
        self.sender.clone()
    }

    /// Returns once told to stop, never in the middle of a run.
    pub fn run(mut self) {
        let mut is_announced = false;
        loop {
            let is_behind = self.pass();
            if !is_behind && !std::mem::replace(&mut is_announced, true) {
                (self.log)(Log::Watching(&self.manifests));
            }
            if !self.wait(is_behind) {
                return self.engine.save_caches();
            }
        }
    }

    /// Runs the engine once. Says whether something may have changed unseen, and needs a look at once.
    fn pass(&mut self) -> bool {
        let now = Instant::now();
        let digests: Vec<_> =
            self.manifests.iter().filter(|path| path.is_file()).filter_map(|path| Digest::of_file(path).ok()).collect();
        let (changed, is_manifest_touched, is_lost) = self.events.take();
        let is_edited = std::mem::replace(&mut self.digests, digests) != self.digests;
        if is_edited || is_manifest_touched {
            self.removals_at = self.removals_at.map(|_| now + SETTLING);
        }
        if is_edited {
            self.flapping.forgive();
        }
        let is_sweep = is_lost || now >= self.sweep_at;
        self.engine.invalidate(&if is_sweep {
            Invalidation::Everything
        } else {
            Invalidation::paths(changed.iter().map(PathBuf::as_path))
        });
        let is_settled = self.removals_at.is_some_and(|at| now >= at);
        let watching = Watching {
            settled: if is_settled { self.digests.clone() } else { Vec::new() },
            spare_toggles: self.record,
            avoided: self.flapping.avoided(now),
        };
        let mut result = self.engine.watch_pass(&watching);
        if let (true, Ok(report)) = (self.record, &mut result) {
            let recorded =
                self.engine.record_toggles(&Watching { spare_toggles: false, ..watching }).unwrap_or_else(Report::from);
            report.changes.extend(recorded.changes);
            report.problems.extend(
                recorded
                    .problems
                    .into_iter()
                    .filter(|problem| problem.name.is_some() || problem.kind == ErrorKind::ReadOnly),
            );
        }
        let is_read = result.is_ok();
        let mut report = result.unwrap_or_else(Report::from);
        if std::mem::replace(&mut self.has_failed, !is_read) && is_read {
            report.notes.push(t!("the manifest is being applied again", "已恢复应用清单"));
        }
        self.removals_at = report
            .watch_targets
            .postponed
            .then(|| self.removals_at.filter(|_| !is_settled).unwrap_or_else(|| Instant::now() + SETTLING));
        if is_read {
            self.fetcher.want(&self.engine, &report.watch_targets.missed, &self.sender);
        }
        report.problems.retain(|problem| problem.kind != ErrorKind::NotCached);
        self.plan_sweep(is_sweep, report.problems.is_empty());
        report.problems.extend(self.fetcher.problems().cloned());
        let leads = is_read.then(|| (std::mem::take(&mut report.watch_targets), self.engine.folders_in_use()));
        self.tell(&report);
        self.events.follow(&self.manifests, leads).unwrap_or_else(|error| {
            self.poll = Some(FALLBACK_POLL);
            self.sweep_at = Instant::now();
            (self.log)(Log::Note(&t!(
                "file events are not available ({error}); polling instead",
                "文件事件不可用（{error}），改为轮询"
            )));
            true
        })
    }

    fn plan_sweep(&mut self, was_sweep: bool, is_well: bool) {
        self.rest = if is_well {
            SETTLING
        } else if was_sweep {
            (self.rest * 2).min(LONGEST_REST)
        } else {
            self.rest
        };
        let next = Instant::now() + self.poll.unwrap_or(if is_well { LONGEST_REST } else { self.rest });
        self.sweep_at = if was_sweep { next } else { self.sweep_at.min(next) };
    }

    fn tell(&mut self, report: &Report) {
        for change in &report.changes {
            (self.log)(Log::Change(change));
            self.flapping.count(change).iter().for_each(|note| (self.log)(Log::Note(note)));
        }
        let before = std::mem::take(&mut self.said);
        let mut is_new = |text: &Text| self.said.insert(text.en().into()) && !before.contains(text.en());
        report
            .problems
            .iter()
            .filter(|problem| is_new(&problem.message))
            .for_each(|problem| (self.log)(Log::Problem(problem)));
        report.notes.iter().filter(|note| is_new(note)).for_each(|note| (self.log)(Log::Note(note)));
    }

    /// Sleeps until there is cause for another pass. Says whether to go on.
    fn wait(&mut self, is_behind: bool) -> bool {
        let timers = [
            Some(self.sweep_at),
            self.removals_at,
            self.fetcher.next_try(),
            self.flapping.next_release(),
            is_behind.then(Instant::now),
        ];
        let mut until = timers.into_iter().flatten().min().unwrap_or(self.sweep_at);
        let (mut burst, mut save_at) = (None, Some(Instant::now() + 2 * SETTLING));
        loop {
            let wake = save_at.map_or(until, |save_at| save_at.min(until));
            match self.inbox.recv_timeout(wake.saturating_duration_since(Instant::now())) {
                Ok(Message::Stop) => return false,
                Ok(Message::Fetched(address, problems)) => {
                    self.fetcher.finish(&address, problems);
                    until = Instant::now();
                }
                Ok(Message::Event(event)) => {
                    if self.events.note(event) {
                        let (now, quiet) = (
                            Instant::now(),
                            if self.events.is_manifest_touched() { MANIFEST_QUIET } else { FOLDER_QUIET },
                        );
                        until = (now + quiet).min(*burst.get_or_insert(now + LONGEST_BURST));
                    }
                    // A flood of events must not keep a pass from running.
                    if Instant::now() > until + LONGEST_BURST {
                        return true;
                    }
                }
                Err(_) if wake == until => return true,
                Err(_) => {
                    self.engine.save_caches();
                    release_memory();
                    save_at = None;
                }
            }
        }
    }
}

/// The allocator gives freed memory back only while it is in use, and a daemon at rest does not use it.
fn release_memory() {
    #[cfg(target_os = "linux")]
    {
        rayon::broadcast(|_| mimalloc::collect(true));
        mimalloc::collect(true);
    }
}

/// One daemon for each manifest.
fn claim(engine: &Engine, manifests: &[PathBuf]) -> Result<Vec<fs_err::File>> {
    let folder = engine.env().state_dir().join("watch");
    fs_err::create_dir_all(&folder)?;
    let mut reals: Vec<_> = manifests
        .iter()
        .filter(|path| path.exists() || Some(*path) == manifests.last())
        .map(|path| paths::real(path))
        .collect();
    reals.dedup();
    let lock = |path: &PathBuf| {
        let file =
            fs_err::File::create(folder.join(format!("{:.16}", Digest::of(path.as_os_str().as_encoded_bytes()))))?;
        match file.file().try_lock() {
            Ok(()) => Ok(file),
            Err(_) => Err(Problem::new(
                ErrorKind::AlreadyWatching,
                t!(
                    "another `dsh-skills watch` is watching {path}",
                    "已有另一个 `dsh-skills watch` 在监视 {path}",
                    path = path.display()
                ),
            )
            .hint(t!(
                "stop that one first; `dsh-skills service status` tells whether it is the service",
                "请先停止它；`dsh-skills service status` 可查看它是否为后台服务"
            ))),
        }
    };
    reals.iter().map(lock).collect()
}
