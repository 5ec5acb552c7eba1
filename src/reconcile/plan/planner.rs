//! The working state while one skill is planned, and the outcome that it ends in.

use std::path::Path;

use crate::api::{Action, Change, Side};
use crate::base::content::NewFile;
use crate::base::{ErrorKind, Problem, Remedy, Result, Text, t};
use crate::host::Scope;
use crate::manifest::State;
use crate::reconcile::observe::{Mask, Site, SkillCopy, SkillFacts};
use crate::reconcile::owners::{Owners, Standing};
use crate::state::{Owner, Record, RecordChange, RootInfo};
use crate::transaction::Op;
use crate::workspace::Holder;

/// What the planner knows of the run and the root around a skill.
pub(super) struct Context<'a> {
    /// The root's real path.
    pub root: &'a Path,
    pub root_info: &'a RootInfo,
    /// The scope whose copy dsh would offer if this root had none, once the lower roots are as planned.
    pub offered_below: Option<Scope>,
    pub owners: &'a Owners,
    pub side: Side,
    /// Whether the run moves this skill's pin.
    pub is_update: bool,
    /// The locale by which dsh orders a root's entries.
    pub locale: &'a str,
}

/// What is planned for one skill.
#[derive(Default)]
pub(crate) struct Outcome {
    pub ops: Vec<Op>,
    pub changes: Vec<Change>,
    pub problem: Option<Problem>,
    /// Whether a line wants the skill here, and it has neither a source nor files.
    pub is_missing: bool,
    /// Whether the root has a copy afterwards, on or off.
    pub has_copy: bool,
    /// Whether its files stay as they are although the manifest asks otherwise.
    pub is_stuck: bool,
    /// The files with a local edit that stays.
    pub edited: Vec<String>,
    /// The files in conflict.
    pub conflicts: Vec<String>,
    /// Source text to remember for merges, beyond what the operations write.
    pub bases: Vec<NewFile>,
    pub record: Option<RecordChange>,
    /// What holds the name in this root afterwards.
    pub holder: Holder,
}

impl Outcome {
    /// The change that puts back what another program or a person switched, unless that was in another agent's folder.
    pub fn reverted_toggle(&self) -> Option<&Change> {
        self.changes.iter().find(|change| change.reverts_toggle && change.scope != Scope::CopyTo)
    }
}

/// One skill as it will be after the operations planned so far.
pub(super) struct Planner<'a> {
    pub facts: &'a SkillFacts,
    pub context: &'a Context<'a>,
    pub copies: Vec<SkillCopy>,
    pub is_masked: bool,
    /// The state to reach. It starts as the desired one.
    pub state: Option<State>,
    /// Whether that state is the user's own business, which the project's git must not see.
    pub has_personal_state: bool,
    pub record: Record,
    pub outcome: Outcome,
}

impl<'a> Planner<'a> {
    pub fn new(facts: &'a SkillFacts, context: &'a Context<'a>) -> Self {
        Self {
            facts,
            context,
            copies: facts.observed.copies.clone(),
            is_masked: facts.observed.mask == Mask::Present,
            state: facts.desired.state,
            has_personal_state: facts.desired.has_personal_state,
            record: facts.record.as_deref().cloned().unwrap_or_default(),
            outcome: Outcome { edited: facts.observed.edited.clone(), ..Outcome::default() },
        }
    }

    pub fn name(&self) -> &'a str {
        &self.facts.id.name
    }

    /// Adds a line to the report.
    pub fn report(&mut self, action: Action, details: Vec<Text>) -> &mut Change {
        let mut change = Change::new(action, self.context.root_info.scope, self.context.root, self.name(), details);
        change.source = match self.facts.desired.recipe() {
            Some(recipe) => Some(recipe.origin.clone()),
            None => self.facts.install().map(|install| install.origin.clone()),
        };
        self.outcome.changes.push_mut(change)
    }

    /// Whether a copy is the one that we install.
    pub fn is_ours(&self, copy: &SkillCopy) -> bool {
        self.record.install.as_ref().is_some_and(|install| install.file_name == copy.site.file_name)
    }

    /// Notes whether the project's `git status` has to pass over a name in the root.
    pub fn set_git_excluded(&mut self, file_name: &str, is_excluded: bool) {
        let excluded = &mut self.record.git_excluded;
        if !is_excluded {
            excluded.retain(|other| other != file_name);
        } else if !excluded.iter().any(|other| other == file_name) {
            excluded.push(file_name.to_owned());
        }
    }

    pub fn holds_source(&self, site: &Site) -> bool {
        self.facts.observed.sources.contains(&site.file_name)
    }

    pub fn is_tracked(&self, site: &Site) -> bool {
        self.facts.observed.tracked.contains(&site.file_name)
    }

    /// Refuses to change an entry that a manifest reads from.
    pub fn check_no_source(&self, site: &Site) -> Result<()> {
        if !self.holds_source(site) {
            return Ok(());
        }
        let path = site.path(self.context.root);
        let path = path.display();
        let message = t!("{path} is, or holds, a source or a manifest", "{path} 本身是（或包含）某个来源或清单");
        Err(Problem::new(ErrorKind::SourceOverlap, message).remedy(Remedy::MoveSourceOut))
    }

    /// Refuses to change what a manifest outside this run installed, unless the user's own choice outranks it.
    pub fn check_may_override(&self, owner: &Owner) -> Result<()> {
        let desired = &self.facts.desired;
        let outranks = desired.has_personal_files || desired.has_personal_state || self.context.side == Side::Source;
        if outranks || self.context.owners.standing(owner) != Standing::Unread {
            return Ok(());
        }
        let manifest = owner.path.display();
        let message = t!("{manifest} installed this skill", "该技能由 {manifest} 安装");
        Err(Problem::new(ErrorKind::Conflict, message).remedy(Remedy::TakeOver))
    }
}
