//! The planner's whole input for one skill.

use std::sync::Arc;

use super::observed::Observed;
use super::own_files;
use crate::base::ErrorKind;
use crate::manifest::State;
use crate::reconcile::desired::Desired;
use crate::reconcile::desired::recipe::Recipe;
use crate::state::{Install, Owner, Record};
use crate::workspace::{SkillId, Workspace};

/// All that the planner knows of one name in one root: what is wanted, what was last written, and what is there.
pub(crate) struct SkillFacts {
    pub id: SkillId,
    pub desired: Desired,
    pub record: Option<Arc<Record>>,
    pub observed: Observed,
}

impl SkillFacts {
    /// What we installed under this name, if anything.
    pub fn install(&self) -> Option<&Install> {
        self.record.as_ref()?.install.as_ref()
    }

    /// The manifests that it is there, or on or off, for: from now on, and until now.
    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        let present = [&self.desired.files_owner, &self.desired.state_owner].into_iter().flatten();
        present.map(|owner| &**owner).chain(self.record.iter().flat_map(|record| record.owners()))
    }

    /// Whether our install holds edits or own files.
    pub fn has_users_work(&self, workspace: &Workspace) -> bool {
        let (Some(install), Some(site)) = (self.install(), &self.observed.installed_at) else { return false };
        let folder = site.path(&workspace.roots[self.id.root].path);
        !self.observed.edited.is_empty() || !own_files::beside(install, &folder).is_empty()
    }

    /// The recipe whose patch collides with its source, if it has such a one.
    pub fn conflicting_recipe(&self) -> Option<&Recipe> {
        match (self.observed.unsettled.as_deref(), self.observed.files.as_deref()) {
            (Some((recipe, _)), _) => Some(recipe),
            (None, Some(Err(problem))) if problem.kind == ErrorKind::PatchConflict => self.desired.recipe(),
            _ => None,
        }
    }

    /// Whether the planner may want to write, rename or remove anything. It errs on the side of yes.
    pub(super) fn may_change(&self) -> bool {
        let has_copy = |on: bool| self.observed.copies.iter().any(|copy| copy.site.on == on);
        let may_switch = match self.desired.state {
            Some(State::Disabled) => has_copy(true),
            _ => has_copy(false),
        };
        may_switch || self.desired.is_removal() || self.observed.files.is_some()
    }
}
