//! Holds the plan that the user is reviewing, so that Apply does what Review showed.

use std::sync::{Mutex, PoisonError};

use crate::base::content::stale;
use crate::base::t;
use crate::{Plan, Result};

/// The plan that was shown last. A newer review replaces it, so that abandoned ones take no memory.
#[derive(Default)]
pub(super) struct ReviewedPlan(Mutex<Slot>);

#[derive(Default)]
struct Slot {
    number: u64,
    plan: Option<Plan>,
}

impl ReviewedPlan {
    /// Keeps a plan, and returns the number by which to take it.
    pub fn keep(&self, plan: Plan) -> u64 {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        slot.number += 1;
        slot.plan = Some(plan);
        slot.number
    }

    /// Hands out the plan of that number, once.
    pub fn take(&self, number: u64) -> Result<Plan> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let plan = if slot.number == number { slot.plan.take() } else { None };
        plan.ok_or_else(|| stale(t!("that review is out of date", "该预览已过期")))
    }
}
