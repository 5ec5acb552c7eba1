//! Fills the download cache beside the daemon, one thread for each address, so that a source that is
//! down holds up nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::message::Message;
use crate::{Engine, ErrorKind, Options, Problem, Request};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const THREADS: usize = 16;

/// The state of fetching from one address.
struct Attempt {
    /// When to try again. It is `None` while a fetch is under way.
    next: Option<Instant>,
    /// The wait after the next failure.
    pause: Duration,
    problems: Vec<Problem>,
}

/// The fetches that are under way or waiting, by address.
#[derive(Default)]
pub(super) struct Fetcher(BTreeMap<String, Attempt>);

impl Fetcher {
    /// Starts a fetch for each of the `missed` addresses whose turn it is.
    pub fn start(&mut self, engine: &Engine, missed: &BTreeSet<String>, sender: &Sender<Message>) {
        self.0.retain(|address, attempt| missed.contains(address) || attempt.next.is_none());
        let mut running = self.0.values().filter(|attempt| attempt.next.is_none()).count();
        for address in missed {
            let now = Instant::now();
            let attempt = self.0.entry(address.clone()).or_insert(Attempt {
                next: Some(now),
                pause: FIRST_PAUSE,
                problems: Vec::new(),
            });
            if attempt.next.is_none_or(|next| next > now) {
                continue;
            } else if running >= THREADS {
                attempt.next = Some(now + FIRST_PAUSE);
                continue;
            }
            attempt.next = None;
            running += 1;
            let other_addresses = missed.iter().filter(|other| *other != address).cloned().collect();
            let engine = engine.detached(other_addresses);
            let sender = sender.clone();
            let address = address.clone();
            std::thread::spawn(move || sender.send(Message::Fetched { address, problems: fetch(&engine) }));
        }
    }

    /// Records the end of a fetch, and puts off the next one.
    pub fn finish(&mut self, address: &str, mut problems: Vec<Problem>) {
        let Some(attempt) = self.0.get_mut(address) else { return };
        problems.retain(|problem| problem.kind != ErrorKind::NotCached);
        // The first account of a failure stands, so that a changing error text is not logged over and over.
        if attempt.problems.is_empty() {
            attempt.problems = problems;
        }
        attempt.next = Some(Instant::now() + attempt.pause);
        attempt.pause = (attempt.pause * 2).min(LONGEST_PAUSE);
    }

    /// When the next fetch is due.
    pub fn next_try(&self) -> Option<Instant> {
        self.0.values().filter_map(|attempt| attempt.next).min().map(|next| next.max(Instant::now() + FIRST_PAUSE / 4))
    }

    /// Why the addresses that are still missing could not be fetched.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.0.values().flat_map(|attempt| &attempt.problems)
    }
}

/// Makes a plan, which downloads whatever the engine may reach. Returns the plan's problems.
fn fetch(engine: &Engine) -> Vec<Problem> {
    // In the shared pool, a thread that waits takes on other work, and a stalled fetch would trap it.
    let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(1).build() else { return Vec::new() };
    let options = Options { dry_run: true, ..Options::default() };
    let plan = pool.install(|| engine.run(&Request::Apply { names: Vec::new() }, &options));
    plan.map(|plan| plan.problems).unwrap_or_default()
}
