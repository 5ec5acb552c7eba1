//! What is wanted of each name in each root: whether it is there, with which files, and whether it is on.

mod decide;
pub(crate) mod files;
mod inherit;
pub(crate) mod patch;
pub(crate) mod recipe;
mod skill;
mod sourced;
pub(crate) mod versions;

pub(super) use self::decide::decide_all;
pub(crate) use self::skill::{Desired, DesiredSkills, Eviction, Presence};
pub(crate) use self::sourced::{SourcedSkill, SourcedSkills};
