//! Tells an open panel when to look again, so that it need not keep asking. Nothing is applied here.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::events::Events;
use crate::base::{Env, HashMap, HashSet};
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

type Counter = Arc<(Mutex<Revision>, Condvar)>;

/// A thread that watches files and counts their changes.
pub(crate) struct Changes {
    sender: Sender<Message>,
    counter: Counter,
    is_stopped: AtomicBool,
}

impl Changes {
    pub fn start(env: &Env) -> Self {
        let (sender, inbox) = mpsc::channel();
        let counter = Counter::default();
        let forward = sender.clone();
        let watcher = Watcher {
            events: Events::new(Some(Box::new(move |event| drop(forward.send(Message::Event(event)))))),
            state_file: StoredState::path(env),
            views: HashMap::default(),
            counter: counter.clone(),
            is_blind: false,
        };
        std::thread::spawn(move || watcher.run(&inbox));
        Self { sender, counter, is_stopped: false.into() }
    }

    /// From now on, a change to any of `leads` counts.
    pub fn follow(&self, project: PathBuf, leads: WatchTargets) {
        let _stopped = self.sender.send(Message::Follow(project, leads));
    }

    /// Gives up the panels' watches. That counts as a change, so a panel that is still open asks for them again.
    pub fn release(&self) {
        let _stopped = self.sender.send(Message::Release);
    }

    /// Ends every wait, now and later.
    pub fn stop(&self) {
        let (revision, changed) = &*self.counter;
        let _held = revision.lock();
        self.is_stopped.store(true, Ordering::Relaxed);
        changed.notify_all();
    }

    /// Waits until the revision is another than `since`, or for [`LONGEST_WAIT`].
    pub fn wait(&self, since: Option<Revision>) -> Revision {
        let (revision, changed) = &*self.counter;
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
    counter: Counter,
    /// Whether file events have failed.
    is_blind: bool,
}

impl Watcher {
    fn run(mut self, inbox: &Receiver<Message>) {
        self.update_watches();
        // When the present burst of changes began, and when it will be counted.
        let mut burst: Option<(Instant, Instant)> = None;
        loop {
            let timeout = match burst {
                Some((_, due)) => due.saturating_duration_since(Instant::now()),
                None if self.is_blind && !self.views.is_empty() => FALLBACK_POLL,
                None => Duration::MAX,
            };
            let Ok(message) = inbox.recv_timeout(timeout) else {
                burst = None;
                self.count();
                continue;
            };
            if self.handle(message) {
                let now = Instant::now();
                let began = burst.map_or(now, |(began, _)| began);
                burst = Some((began, (now + QUIET).min(began + LONGEST_BURST)));
            }
        }
    }

    /// Returns whether the message means that something may have changed.
    fn handle(&mut self, message: Message) -> bool {
        match message {
            Message::Event(event) => self.events.note(event),
            Message::Follow(project, leads) => {
                self.views.insert(project, leads);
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
        for leads in self.views.values() {
            all.paths.extend_from_slice(&leads.paths);
            all.folders.extend_from_slice(&leads.folders);
        }
        let followed = self.events.follow(&[], Some((all, HashSet::default())));
        self.is_blind |= followed.is_err();
        followed.unwrap_or(true)
    }

    fn count(&mut self) {
        self.update_watches();
        let (changed, _, is_lost) = self.events.take();
        let (revision, changed_signal) = &*self.counter;
        let mut revision = revision.lock().unwrap_or_else(PoisonError::into_inner);
        revision.files += 1;
        if is_lost || changed.contains(&self.state_file) {
            revision.catalog += 1;
        }
        changed_signal.notify_all();
    }
}
