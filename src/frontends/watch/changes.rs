//! Tells an open panel when to look again, so that it need not keep asking. Nothing is applied here.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::events::Events;
use crate::Env;
use crate::base::{HashMap, HashSet};
use crate::engine::WatchTargets;
use crate::state::StoredState;

/// A burst of events counts as one change once it has been quiet this long.
const QUIET: Duration = Duration::from_millis(40);
const LONGEST_BURST: Duration = Duration::from_secs(1);
/// A wait ends after this long even without a change, so that a lost connection holds no thread.
const LONGEST_WAIT: Duration = Duration::from_secs(240);
/// Where file events are not available, an open panel is told to look this often.
const FALLBACK_POLL: Duration = Duration::from_secs(3);

/// Two counts of changes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Revision {
    /// Changes to anything that a panel shows.
    files: u64,
    /// Runs that may have changed what dsh offers, by any process.
    catalog: u64,
}

enum Message {
    Event(notify::Result<notify::Event>),
    /// What the panel's view of a project was computed from.
    Follow(PathBuf, WatchTargets),
    /// A panel was closed.
    Release,
}

/// The present revision, and the signal that it has moved.
#[derive(Default)]
struct Counter {
    revision: Mutex<Revision>,
    changed: Condvar,
}

/// Changes that come so close together that they count as one.
#[derive(Clone, Copy)]
struct Burst {
    began: Instant,
    /// When it will be counted, unless it goes on.
    due: Instant,
}

/// A thread that watches files and counts their changes.
pub(crate) struct Changes {
    sender: Sender<Message>,
    counter: Arc<Counter>,
    is_stopped: AtomicBool,
}

impl Changes {
    pub fn start(env: &Env) -> Self {
        let (sender, inbox) = mpsc::channel();
        let counter = Arc::new(Counter::default());
        let forward = sender.clone();
        let watcher = Watcher {
            events: Events::new(Some(Box::new(move |event| drop(forward.send(Message::Event(event)))))),
            state_file: StoredState::path(env),
            views: HashMap::default(),
            counter: counter.clone(),
            is_polling: false,
        };
        std::thread::spawn(move || watcher.run(&inbox));
        Self { sender, counter, is_stopped: false.into() }
    }

    /// From now on, a change to any of `targets` counts.
    pub fn follow(&self, project: PathBuf, targets: WatchTargets) {
        let _stopped = self.sender.send(Message::Follow(project, targets));
    }

    /// Gives up the panels' watches. That counts as a change, so a panel that is still open asks for them again.
    pub fn release(&self) {
        let _stopped = self.sender.send(Message::Release);
    }

    /// Ends every wait, now and later.
    pub fn stop(&self) {
        let Counter { revision, changed } = &*self.counter;
        let _held = revision.lock();
        self.is_stopped.store(true, Ordering::Relaxed);
        changed.notify_all();
    }

    /// Waits until the revision is another than `since`, or for [`LONGEST_WAIT`].
    pub fn wait(&self, since: Option<Revision>) -> Revision {
        let Counter { revision, changed } = &*self.counter;
        let revision = revision.lock().unwrap_or_else(PoisonError::into_inner);
        let is_quiet = |revision: &mut Revision| Some(*revision) == since && !self.is_stopped.load(Ordering::Relaxed);
        let waited = changed.wait_timeout_while(revision, LONGEST_WAIT, is_quiet);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

struct Watcher {
    events: Events,
    /// Every run writes this file last.
    state_file: PathBuf,
    /// What each open panel depends on, by its project.
    views: HashMap<PathBuf, WatchTargets>,
    counter: Arc<Counter>,
    /// Whether file events have failed.
    is_polling: bool,
}

impl Watcher {
    fn run(mut self, inbox: &Receiver<Message>) {
        self.update_watches();
        let mut burst: Option<Burst> = None;
        loop {
            let timeout = match burst {
                Some(burst) => burst.due.saturating_duration_since(Instant::now()),
                None if self.is_polling && !self.views.is_empty() => FALLBACK_POLL,
                None => Duration::MAX,
            };
            let Ok(message) = inbox.recv_timeout(timeout) else {
                burst = None;
                self.count();
                continue;
            };
            if self.handle(message) {
                let now = Instant::now();
                let began = burst.map_or(now, |burst| burst.began);
                burst = Some(Burst { began, due: (now + QUIET).min(began + LONGEST_BURST) });
            }
        }
    }

    /// Returns whether the message means that something may have changed.
    fn handle(&mut self, message: Message) -> bool {
        match message {
            Message::Event(event) => self.events.record(event),
            Message::Follow(project, targets) => {
                self.views.insert(project, targets);
                self.update_watches()
            }
            Message::Release => {
                self.views.clear();
                self.update_watches();
                true
            }
        }
    }

    /// Returns whether a folder went unwatched until now, so that a change in it may have been missed.
    fn update_watches(&mut self) -> bool {
        let mut all = WatchTargets { paths: vec![self.state_file.clone()], ..WatchTargets::default() };
        for targets in self.views.values() {
            all.paths.extend_from_slice(&targets.paths);
            all.folders.extend_from_slice(&targets.folders);
        }
        self.events.set_targets(all, HashSet::default());
        let followed = self.events.update_watches(&[]);
        self.is_polling |= followed.is_err();
        followed.unwrap_or(true)
    }

    /// Counts one change, and wakes the calls that wait for it.
    fn count(&mut self) {
        self.update_watches();
        let batch = self.events.take();
        let Counter { revision, changed } = &*self.counter;
        let mut revision = revision.lock().unwrap_or_else(PoisonError::into_inner);
        revision.files += 1;
        if batch.is_incomplete || batch.paths.contains(&self.state_file) {
            revision.catalog += 1;
        }
        changed.notify_all();
    }
}
