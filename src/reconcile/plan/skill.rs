//! Plans each skill in three steps: its files, whether it is on, and its record.

use std::sync::Arc;

use super::planner::{Context, Outcome, Planner};
use crate::api::Side;
use crate::base::{HashSet, Problem, Result};
use crate::reconcile::desired::Presence;
use crate::reconcile::observe::SkillFacts;
use crate::reconcile::owners::Owners;
use crate::state::RecordChange;
use crate::workspace::{PlannedHolders, SkillId, Workspace};

/// One outcome for each skill, in their order, and who then holds each name that changes.
///
/// Lower roots come first, since a skill needs a mask exactly if a lower root will offer it. The skills in `left_alone`
/// stay as they are.
pub(crate) fn plan_all(
    workspace: &Workspace,
    skills: &[SkillFacts],
    owners: &Owners,
    side: Side,
    left_alone: &HashSet<SkillId>,
) -> (Vec<Outcome>, PlannedHolders) {
    let mut holders = PlannedHolders::default();
    let mut outcomes = Vec::with_capacity(skills.len());
    for facts in skills {
        if left_alone.contains(&facts.id) {
            outcomes.push(Outcome {
                is_stuck: true,
                has_copy: !facts.observed.copies.is_empty(),
                ..Outcome::default()
            });
            continue;
        }
        let root = &workspace.roots[facts.id.root];
        let context = Context {
            root: &root.path,
            root_info: &root.info,
            offered_below: workspace.offered(&root.below, &facts.id.name, &holders).map(|(scope, _)| scope),
            is_update: workspace.pins.refresh.covers(&facts.id.name),
            locale: &workspace.env.locale,
            owners: owners.for_name(&facts.id.name),
            side: facts.desired.side.unwrap_or(side),
        };
        let outcome = plan_skill(facts, &context);
        if !outcome.ops.is_empty() {
            holders.set(&facts.id, outcome.holder);
        }
        outcomes.push(outcome);
    }
    (outcomes, holders)
}

pub(super) fn plan_skill(facts: &SkillFacts, context: &Context) -> Outcome {
    let mut planner = Planner::new(facts, context);
    if let Err(problem) = planner.plan_files() {
        planner.give_up_on_files(problem);
    }
    // A skill whose files are stuck can still be switched.
    let switch_problem = planner.plan_switch().err();
    planner.settle_claims();

    let holder = planner.holder();
    let record = planner.record_change();
    let mut outcome = Outcome { has_copy: !planner.copies.is_empty(), ..planner.outcome };
    let problem = outcome.problem.take().or(switch_problem).or_else(|| facts.desired.complaint.clone());
    Outcome { problem: problem.map(|problem| problem.blocking(&facts.id.name)), holder, record, ..outcome }
}

impl Planner<'_> {
    fn plan_files(&mut self) -> Result<()> {
        match &self.facts.desired.presence {
            Presence::Keep => Ok(()),
            Presence::Blocked(problem) => Err(problem.clone()),
            Presence::Install(recipe) => self.install(recipe),
            Presence::Uninstall => self.uninstall().map(|()| self.drop_shelved()),
            Presence::Evict(eviction) => self.evict(eviction).map(|()| self.drop_shelved()),
        }
    }

    /// Takes back what was planned for the files so far.
    fn give_up_on_files(&mut self, problem: Problem) {
        let conflicts = std::mem::take(&mut self.outcome.conflicts);
        *self = Self::new(self.facts, self.context);
        self.outcome.problem = Some(problem);
        self.outcome.is_stuck = true;
        self.outcome.conflicts = conflicts;
    }

    /// Records which manifests declare the skill beside the one that installed it, so that no other one removes it.
    fn settle_claims(&mut self) {
        let record = &mut self.record;
        record.claims.retain(|claim| !self.context.owners.is_reconciled(&claim.owner));
        // A forgotten skill that is installed, switched or removed is not forgotten any more.
        if record.install.is_some() || record.hold.is_some() || self.facts.desired.is_removed_on_purpose {
            record.claims.retain(|claim| !claim.owner.is_nobody());
        }
        if record.install.is_some() || !self.copies.is_empty() {
            for claim in &self.facts.desired.claims {
                let installer = record.install.iter().map(|install| &install.owner);
                let mut recorded = installer.chain(record.claims.iter().map(|other| &other.owner));
                if !recorded.any(|owner| owner.path == claim.owner.path) {
                    record.claims.push(claim.clone());
                }
            }
        }
        record.claims.sort_by(|a, b| a.owner.path.cmp(&b.owner.path));
    }

    /// A record that no manifest owns any part of is dropped.
    fn record_change(&self) -> Option<RecordChange> {
        let after = self.record.owners().next().map(|_| &self.record);
        if after == self.facts.record.as_deref() {
            return None;
        }
        Some(RecordChange {
            root: self.context.root_info.clone(),
            name: self.name().into(),
            before: self.facts.record.clone(),
            after: after.cloned().map(Arc::new),
        })
    }
}
