//! Decides what is wanted, observes the disk and plans each skill. `build_plan` takes it from there.

use super::desired::{self, SourcedSkills};
use super::observe::{self, SkillFacts};
use super::owners::Owners;
use super::plan::{self, Outcome};
use crate::api::Side;
use crate::base::HashSet;
use crate::base::content::EarlyStaging;
use crate::transaction::bases::Bases;
use crate::workspace::{Edit, PlannedHolders, SkillId, SkillName, Workspace};

/// What is wanted, found and planned for each skill.
pub(crate) struct Reconciliation {
    /// With the edit's changes made.
    pub workspace: Workspace,
    pub sourced: SourcedSkills,
    /// Sorted by id, which puts lower roots first.
    pub skills: Vec<SkillFacts>,
    /// One for each of `skills`.
    pub outcomes: Vec<Outcome>,
    pub holders: PlannedHolders,
    pub bases: Bases,
    owners: Owners,
    side: Side,
    left_alone: HashSet<SkillId>,
}

impl Reconciliation {
    /// `workspace` has the edit's changes made already.
    pub fn new(workspace: Workspace, edit: &Edit, side: Side, staging: Option<&dyn EarlyStaging>) -> Self {
        let owners = Owners::new(&workspace, edit);
        let sourced = SourcedSkills::read(&workspace, edit, staging);
        let desired = desired::decide_all(&workspace, edit, &sourced, &owners);
        tracing::debug!(
            skills = desired.values().map(|in_root| in_root.len()).sum::<usize>(),
            "decided what is wanted"
        );

        let bases = Bases::new(&workspace.env.state_dir());
        let skills = observe::observe_all(&workspace, desired, &sourced, &bases, side);
        tracing::debug!(
            compared = skills.iter().filter(|skill| skill.observed.files.is_some()).count(),
            "observed the disk"
        );

        let left_alone = HashSet::default();
        let (outcomes, holders) = plan::plan_all(&workspace, &skills, &owners, side, &left_alone);
        Self { workspace, sourced, skills, outcomes, holders, bases, owners, side, left_alone }
    }

    /// What `apply` would do for these names, or for all, as a command's input.
    pub fn of_pending(workspace: &Workspace, only: Option<HashSet<SkillName>>) -> Self {
        let existing = workspace.manifests.iter().filter(|(_, file)| !file.is_blank());
        let edit = Edit { reconciled: existing.map(|(id, _)| id).collect(), only, ..Edit::default() };
        Self::new(workspace.clone(), &edit, Side::Neither, None)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&SkillFacts, &Outcome)> {
        self.skills.iter().zip(&self.outcomes)
    }

    /// One skill, if the run looks at it.
    pub fn get(&self, id: &SkillId) -> Option<(&SkillFacts, &Outcome)> {
        let index = self.skills.binary_search_by(|skill| skill.id.cmp(id)).ok()?;
        Some((&self.skills[index], &self.outcomes[index]))
    }

    /// Takes the chosen skills out of the plan. The rest is planned again, since it may have counted on them.
    /// Returns whether any was chosen.
    pub fn leave_alone(&mut self, is_chosen: impl Fn(&SkillFacts, &Outcome) -> bool) -> bool {
        let count_before = self.left_alone.len();
        loop {
            let chosen = self
                .iter()
                .filter(|(skill, outcome)| !self.left_alone.contains(&skill.id) && is_chosen(skill, outcome));
            let chosen: Vec<_> = chosen.map(|(skill, _)| skill.id.clone()).collect();
            if chosen.is_empty() {
                return self.left_alone.len() > count_before;
            }
            self.left_alone.extend(chosen);
            (self.outcomes, self.holders) =
                plan::plan_all(&self.workspace, &self.skills, &self.owners, self.side, &self.left_alone);
        }
    }
}
