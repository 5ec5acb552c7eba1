//! Backs off from a skill that another program keeps changing back.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::base::{HashMap, Text, t};
use crate::plan::{Action, Change};

/// This many corrections within the window make a fight.
const ROUNDS: usize = 4;
const WINDOW: Duration = Duration::from_secs(60);
const FIRST_TRUCE: Duration = Duration::from_secs(60);
const LONGEST_TRUCE: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Fight {
    rounds: Vec<Instant>,
    /// When the last truce ends, and how long it is.
    truce: Option<(Instant, Duration)>,
}

/// By root and name.
#[derive(Default)]
pub(super) struct Flapping(HashMap<(PathBuf, String), Fight>);

impl Flapping {
    /// Returns the one message, at the first truce.
    pub fn count(&mut self, change: &Change) -> Option<Text> {
        if !change.reverts_toggle && !matches!(change.action, Action::Restore | Action::Remove) {
            return None;
        }
        let (now, name) = (Instant::now(), &change.name);
        let fight = self.0.entry((change.root.clone(), name.clone())).or_default();
        fight.rounds.retain(|round| now.duration_since(*round) < WINDOW);
        fight.rounds.push(now);
        if fight.rounds.len() < ROUNDS {
            return None;
        }
        let length = fight.truce.map_or(FIRST_TRUCE, |(_, last)| (last * 2).min(LONGEST_TRUCE));
        fight.truce.replace((now + length, length)).is_none().then(|| {
            t!("another program keeps changing `{name}` back, so it is left alone for a while; `watch --record` would keep its toggles",
               "另一个程序不断改回 `{name}`，暂时不再干预；`watch --record` 可保留它所做的开关")
        })
    }

    /// A new manifest is a fresh start.
    pub fn forgive(&mut self) {
        self.0.clear();
    }

    pub fn avoided(&self, now: Instant) -> Vec<(PathBuf, String)> {
        self.0
            .iter()
            .filter(|(_, fight)| fight.truce.is_some_and(|(end, _)| end > now))
            .map(|(skill, _)| skill.clone())
            .collect()
    }

    pub fn next_release(&self) -> Option<Instant> {
        self.0.values().filter_map(|fight| Some(fight.truce?.0)).filter(|end| *end > Instant::now()).min()
    }
}
