//! Backs off from a skill that another program keeps changing back.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::base::{HashMap, t};
use crate::{Action, Change, Text};

/// The daemon pauses a skill that it has had to correct this many times within [`WINDOW`].
const MOST_CORRECTIONS: usize = 4;
const WINDOW: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);

/// A skill's root and name.
type SkillKey = (PathBuf, String);

#[derive(Clone, Copy)]
struct Pause {
    end: Instant,
    length: Duration,
}

/// The daemon's recent corrections of one skill.
#[derive(Default)]
struct Corrections {
    times: Vec<Instant>,
    last_pause: Option<Pause>,
}

/// Counts corrections, and says which skills to leave alone for now.
#[derive(Default)]
pub(super) struct Backoff(HashMap<SkillKey, Corrections>);

impl Backoff {
    /// Counts a change if it is a correction. Returns a note for the user when a skill is paused for the first time.
    pub fn count(&mut self, change: &Change) -> Option<Text> {
        if !change.reverts_toggle && !matches!(change.action, Action::Restore | Action::Remove) {
            return None;
        }
        let now = Instant::now();
        let name = &change.name;
        let corrections = self.0.entry((change.root.clone(), name.clone())).or_default();
        corrections.times.retain(|time| now.duration_since(*time) < WINDOW);
        corrections.times.push(now);
        if corrections.times.len() < MOST_CORRECTIONS {
            return None;
        }
        let earlier = corrections.last_pause;
        let length = earlier.map_or(FIRST_PAUSE, |pause| (pause.length * 2).min(LONGEST_PAUSE));
        corrections.last_pause = Some(Pause { end: now + length, length });
        if earlier.is_some() {
            return None;
        }
        Some(t!(
            "another program keeps changing `{name}` back, so it is left alone for a while; `watch --record` would keep its toggles",
            "另一个程序不断改回 `{name}`，暂时不再干预；`watch --record` 可保留它所做的开关"
        ))
    }

    /// Forgets every correction and ends every pause.
    pub fn reset(&mut self) {
        self.0.clear();
    }

    /// The skills to leave alone at this time.
    pub fn paused(&self, now: Instant) -> Vec<SkillKey> {
        let is_paused = |corrections: &Corrections| corrections.last_pause.is_some_and(|pause| pause.end > now);
        self.0.iter().filter(|(_, corrections)| is_paused(corrections)).map(|(skill, _)| skill.clone()).collect()
    }

    /// When the next pause ends.
    pub fn next_release(&self) -> Option<Instant> {
        let now = Instant::now();
        self.0
            .values()
            .filter_map(|corrections| corrections.last_pause)
            .map(|pause| pause.end)
            .filter(|end| *end > now)
            .min()
    }
}
