//! Seeded random sequences of commands and of changes by hand, with the product's promises checked after each.
//!
//! `DSH_SKILLS_TEST_SEEDS=0..1000` picks other seeds. `DSH_SKILLS_TEST_SKIP=lost,left-pending` passes over the faults
//! whose kind starts with one of these words, to see what lies behind them.

mod by_hand;
mod checks;
mod generator;
mod machine;
mod model;

use std::collections::BTreeMap;

use rayon::prelude::*;

use self::generator::Action;
use self::machine::{Fault, Machine};
use crate::properties::seeds;

const STEPS: usize = 60;

/// Plays one seed up to its first fault, and returns that with a report which includes the transcript.
fn play(seed: u64) -> Option<(Fault, String)> {
    let mut machine = Machine::new();
    for step in generator::steps(seed, STEPS) {
        machine.enter_project(step.project);
        let outcome = match step.action {
            Action::Run(command) => checks::run_and_check(&mut machine, command, &step),
            Action::ByHand(change) => by_hand::perform(&mut machine, change, &step),
        };
        if let Err(fault) = outcome {
            let transcript = machine.transcript.join("\n    ");
            let report =
                format!("seed {seed}, step {}: {}: {}\n    {transcript}", step.number, fault.kind, fault.detail);
            return Some((fault, report.replace(machine.world.home.to_str().unwrap(), "~")));
        }
    }
    None
}

#[test]
fn the_promises_hold_after_every_step() {
    let failures: Vec<_> = seeds(6).into_par_iter().filter_map(|seed| Some((seed, play(seed)?))).collect();
    let mut seeds_by_kind = BTreeMap::<String, Vec<u64>>::new();
    for (seed, (fault, report)) in failures {
        eprintln!("{report}\n");
        seeds_by_kind.entry(fault.kind).or_default().push(seed);
    }
    assert!(seeds_by_kind.is_empty(), "these seeds fail, by kind of fault: {seeds_by_kind:?}");
}
