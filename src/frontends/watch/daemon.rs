//! The daemon: decides when to run the engine, and what to tell it has changed.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use super::backoff::Backoff;
use super::claim::Claim;
use super::events::{Events, Handler};
use super::fetcher::Fetcher;
use super::message::Message;
use crate::base::cache::Invalidation;
use crate::base::{Digest, HashSet, t};
use crate::engine::Watching;
use crate::manifest::set::ManifestSet;
use crate::{Change, Engine, ErrorKind, Problem, Report, Result, Text};

/// The quiet that ends a burst of events: short for a manifest, which one save changes at once, and
/// longer for folders, which tools change file by file.
const MANIFEST_QUIET: Duration = Duration::from_millis(3);
const FOLDER_QUIET: Duration = Duration::from_millis(80);
/// A burst of events that goes on for this long is acted on all the same.
const LONGEST_BURST: Duration = Duration::from_secs(1);
/// How long a manifest must stand before it removes anything.
const SETTLING: Duration = Duration::from_secs(1);
/// The longest time between two full scans, which catch any event that was lost without notice.
const LONGEST_SCAN_INTERVAL: Duration = Duration::from_secs(300);
/// The time between full scans where file events are not available.
const FALLBACK_POLL: Duration = Duration::from_secs(2);
/// The daemon saves its caches and frees memory once it has been idle for this long.
const IDLE: Duration = Duration::from_secs(2);

/// One entry of the daemon's log.
#[derive(Clone, Copy)]
pub(crate) enum Log<'a> {
    /// The daemon has caught up, and watches these manifests.
    Watching(&'a [PathBuf]),
    Change(&'a Change),
    Problem(&'a Problem),
    Note(&'a Text),
}

/// Runs the engine whenever a manifest, a source or an installed skill changes.
pub(crate) struct Daemon<'a> {
    engine: Engine,
    /// Whether other programs' toggles are written to the manifest, instead of being put back.
    record: bool,
    /// The time between full scans, if the daemon does without file events.
    poll: Option<Duration>,
    log: &'a dyn Fn(Log),
    sender: Sender<Message>,
    inbox: Receiver<Message>,
    _claim: Claim,
    /// Every path at which a manifest may be, now or later.
    manifests: Vec<PathBuf>,
    /// The digests of the manifests at the last pass.
    digests: Vec<Digest>,
    events: Events,
    fetcher: Fetcher,
    backoff: Backoff,
    /// When the removals that are waiting may go ahead.
    removals_at: Option<Instant>,
    /// When to look at every file again, whatever the events say.
    full_scan_at: Instant,
    /// The time between full scans while there are problems. It doubles with each scan.
    retry_interval: Duration,
    /// Whether the last pass failed as a whole.
    has_failed: bool,
    /// The problems and notes of the last pass, which are not logged again.
    logged: HashSet<String>,
}

/// The manifests that exist, and the last one in any case, since the daemon waits for that to appear.
fn in_use(manifests: &[PathBuf]) -> Vec<PathBuf> {
    manifests.iter().filter(|path| path.exists() || Some(*path) == manifests.last()).cloned().collect()
}

impl<'a> Daemon<'a> {
    /// Fails if another daemon watches one of the same manifests.
    pub fn new(engine: Engine, record: bool, poll: Option<Duration>, log: &'a dyn Fn(Log)) -> Result<Self> {
        let manifests = ManifestSet::paths(engine.env(), engine.named_manifest());
        let (sender, inbox) = mpsc::channel();
        let forward = sender.clone();
        let handler: Handler = Box::new(move |event| drop(forward.send(Message::Event(event))));
        Ok(Self {
            _claim: Claim::acquire(engine.env(), &in_use(&manifests))?,
            events: Events::new(if poll.is_some() { None } else { Some(handler) }),
            engine: engine.watched(),
            fetcher: Fetcher::default(),
            backoff: Backoff::default(),
            digests: Vec::new(),
            removals_at: None,
            full_scan_at: Instant::now(),
            retry_interval: SETTLING,
            has_failed: false,
            logged: HashSet::default(),
            record,
            poll,
            log,
            sender,
            inbox,
            manifests,
        })
    }

    /// A way for another thread to stop the daemon.
    pub fn sender(&self) -> Sender<Message> {
        self.sender.clone()
    }

    /// Returns once told to stop, never in the middle of a run.
    pub fn run(mut self) {
        let mut is_announced = false;
        loop {
            let is_behind = self.pass();
            if !is_behind && !is_announced {
                (self.log)(Log::Watching(&in_use(&self.manifests)));
                is_announced = true;
            }
            if !self.wait(is_behind) {
                return self.engine.save_caches();
            }
        }
    }

    /// Runs the engine once. Returns whether something may have changed unseen, so that another pass is due at once.
    fn pass(&mut self) -> bool {
        let now = Instant::now();
        let is_full_scan = self.absorb_events(now);
        let is_settled = self.removals_at.is_some_and(|at| now >= at);
        let result = self.reconcile(now, is_settled);
        let has_failed = result.is_err();
        let mut report = result.unwrap_or_else(Report::from);
        if self.has_failed && !has_failed {
            report.notes.push(t!("the manifest is being applied again", "已恢复应用清单"));
        }
        self.has_failed = has_failed;

        let targets = std::mem::take(&mut report.watch_targets);
        if !targets.postponed {
            self.removals_at = None;
        } else if is_settled || self.removals_at.is_none() {
            self.removals_at = Some(Instant::now() + SETTLING);
        }
        if !has_failed {
            self.fetcher.start(&self.engine, &targets.missed, &self.sender);
        }
        // A source that is not downloaded yet is a problem only once its fetch has failed.
        report.problems.retain(|problem| problem.kind != ErrorKind::NotCached);
        self.schedule_full_scan(is_full_scan, !report.problems.is_empty());
        report.problems.extend(self.fetcher.problems().cloned());
        self.log_report(&report);

        // A pass that failed knows of no files, so the watches of the last good one stay.
        if !has_failed {
            self.events.set_targets(targets, self.engine.folders_in_use());
        }
        self.update_watches()
    }

    /// Tells the engine which files have changed since the last pass. Returns whether it must look at all of them.
    fn absorb_events(&mut self, now: Instant) -> bool {
        let digests: Vec<_> =
            self.manifests.iter().filter(|path| path.is_file()).filter_map(|path| Digest::of_file(path).ok()).collect();
        let batch = self.events.take();
        let is_edited = digests != self.digests;
        self.digests = digests;
        if (is_edited || batch.is_manifest_touched) && self.removals_at.is_some() {
            self.removals_at = Some(now + SETTLING);
        }
        if is_edited {
            self.backoff.reset();
        }
        let is_full_scan = batch.is_incomplete || now >= self.full_scan_at;
        tracing::debug!(changed = batch.paths.len(), is_edited, is_full_scan, "starting a pass");
        if is_full_scan {
            self.engine.invalidate(&Invalidation::Everything);
        } else {
            self.engine.invalidate(&Invalidation::paths(batch.paths.iter().map(PathBuf::as_path)));
        }
        is_full_scan
    }

    /// Applies the manifests, with their removals only if they have settled, and then records toggles if asked to.
    fn reconcile(&self, now: Instant, is_settled: bool) -> Result<Report> {
        let watching = Watching {
            settled: if is_settled { self.digests.clone() } else { Vec::new() },
            spare_toggles: self.record,
            avoided: self.backoff.paused(now),
        };
        let mut report = self.engine.watch_pass(&watching)?;
        if self.record {
            let recorded =
                self.engine.record_toggles(&Watching { spare_toggles: false, ..watching }).unwrap_or_else(Report::from);
            report.changes.extend(recorded.changes);
            // Any other problem is with a manifest, and the first run has reported it.
            let is_new = |problem: &Problem| problem.name.is_some() || problem.kind == ErrorKind::ReadOnly;
            report.problems.extend(recorded.problems.into_iter().filter(is_new));
        }
        Ok(report)
    }

    /// Returns whether a change may have been missed. If file events fail, the daemon polls from then on.
    fn update_watches(&mut self) -> bool {
        self.events.update_watches(&self.manifests).unwrap_or_else(|error| {
            self.poll = Some(FALLBACK_POLL);
            self.full_scan_at = Instant::now();
            (self.log)(Log::Note(&t!(
                "file events are not available ({error}); polling instead",
                "文件事件不可用（{error}），改为轮询"
            )));
            true
        })
    }

    /// A problem may end without any event, so while there is one, full scans come sooner.
    fn schedule_full_scan(&mut self, was_full_scan: bool, has_problems: bool) {
        if !has_problems {
            self.retry_interval = SETTLING;
        } else if was_full_scan {
            self.retry_interval = (self.retry_interval * 2).min(LONGEST_SCAN_INTERVAL);
        }
        let interval = if has_problems { self.retry_interval } else { LONGEST_SCAN_INTERVAL };
        let next = Instant::now() + self.poll.unwrap_or(interval);
        self.full_scan_at = if was_full_scan { next } else { self.full_scan_at.min(next) };
    }

    /// Logs every change, and the problems and notes that the last pass did not have.
    fn log_report(&mut self, report: &Report) {
        for change in &report.changes {
            (self.log)(Log::Change(change));
            if let Some(note) = self.backoff.count(change) {
                (self.log)(Log::Note(&note));
            }
        }
        let before = std::mem::take(&mut self.logged);
        let mut is_new = |text: &Text| self.logged.insert(text.en().into()) && !before.contains(text.en());
        for problem in &report.problems {
            if is_new(&problem.message) {
                (self.log)(Log::Problem(problem));
            }
        }
        for note in &report.notes {
            if is_new(note) {
                (self.log)(Log::Note(note));
            }
        }
    }

    /// Sleeps until there is cause for another pass. Returns false if the daemon is to stop.
    fn wait(&mut self, is_behind: bool) -> bool {
        let timers = [self.removals_at, self.fetcher.next_try(), self.backoff.next_release()];
        let mut until = timers.into_iter().flatten().fold(self.full_scan_at, Instant::min);
        if is_behind {
            until = Instant::now();
        }
        let mut burst_end = None;
        let mut save_at = Some(Instant::now() + IDLE);
        loop {
            let wake = save_at.map_or(until, |save_at| save_at.min(until));
            match self.inbox.recv_timeout(wake.saturating_duration_since(Instant::now())) {
                Ok(Message::Stop) => return false,
                Ok(Message::Fetched { address, problems }) => {
                    self.fetcher.finish(&address, problems);
                    until = Instant::now();
                }
                Ok(Message::Event(event)) => {
                    if self.events.record(event) {
                        let now = Instant::now();
                        let quiet = if self.events.is_manifest_touched() { MANIFEST_QUIET } else { FOLDER_QUIET };
                        until = (now + quiet).min(*burst_end.get_or_insert(now + LONGEST_BURST));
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
