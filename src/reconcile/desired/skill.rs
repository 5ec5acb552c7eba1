//! What is wanted of one name in one root.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::recipe::Recipe;
use crate::api::Side;
use crate::base::Problem;
use crate::manifest::State;
use crate::state::{Claim, Owner};
use crate::workspace::{CarriedSkill, Removal, Resolution, RootId, SkillName};

/// What is to become of a skill's files.
#[derive(Default)]
pub(crate) enum Presence {
    /// Whatever is there stays.
    #[default]
    Keep,
    /// These files are to be there.
    Install(Box<Recipe>),
    /// Its source can't be had, so whatever is there stays.
    Blocked(Problem),
    /// What we installed goes, because nothing declares it any more.
    Uninstall,
    /// Copies go, also those that we did not install.
    Evict(Eviction),
}

/// Why copies that we may not have installed are removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Eviction {
    /// A command, or the state `absent`, asks for it.
    Asked(Removal),
    /// Nothing declares the skill, and `prune` is on.
    Pruned,
}

#[derive(Default)]
pub(crate) struct Desired {
    pub presence: Presence,
    /// Whether a command or `absent` removes the skill, here or in the root that this is a `copy-to` copy of.
    pub is_removed_on_purpose: bool,
    pub state: Option<State>,
    /// Whether the state comes from a line that names the skill, as opposed to a pattern or a collection.
    pub is_named: bool,
    /// Whether the skill has no source here, and an inactive layer would not give it one either.
    pub is_sourceless: bool,
    /// The manifest that the files are there, or go, for.
    pub files_owner: Option<Arc<Owner>>,
    /// The manifest that it is on or off for.
    pub state_owner: Option<Arc<Owner>>,
    /// Whether the files are the user's own business in a project, so that its git must not see them.
    pub has_personal_files: bool,
    /// The same for the state, which is then reached by a mask and not by renaming the team's files.
    pub has_personal_state: bool,
    /// The manifests of this run that declare it by name.
    pub claims: Vec<Claim>,
    /// What to put there instead of the source's files, when the skill comes from another root.
    pub carried: Option<CarriedSkill>,
    /// Whether it goes from here because it is carried to another root, with all that is the user's.
    pub is_carried_away: bool,
    /// Who wins its conflicts, if that is not the run's side.
    pub side: Option<Side>,
    /// How the user has settled conflicts by hand.
    pub resolutions: Vec<Resolution>,
    /// What is wrong with its lines, without that keeping anything from being done.
    pub complaint: Option<Problem>,
}

impl Desired {
    /// The recipe, if one is to be installed.
    pub fn recipe(&self) -> Option<&Recipe> {
        match &self.presence {
            Presence::Install(recipe) => Some(recipe),
            _ => None,
        }
    }

    pub fn is_removal(&self) -> bool {
        matches!(self.presence, Presence::Uninstall | Presence::Evict(_))
    }

    /// Whether the manifest or the command means this very skill, so that a broken copy of it counts too.
    pub fn is_singled_out(&self) -> bool {
        self.is_named || matches!(self.presence, Presence::Install(_) | Presence::Evict(Eviction::Asked(_)))
    }
}

/// By root, lowest first, and then by name.
pub(crate) type DesiredSkills = BTreeMap<RootId, BTreeMap<SkillName, Desired>>;
