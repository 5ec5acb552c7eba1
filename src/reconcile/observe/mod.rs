//! What the disk holds for each wanted name. All the reading that planning needs is done here, beforehand.

mod drift;
mod exposure;
mod facts;
mod gitignores;
mod merges;
mod modes;
mod observed;
mod observer;
pub(crate) mod own_files;
mod shelved;
mod site;
mod sources_in_roots;
mod three_way;

pub(crate) use self::exposure::exposure_notes;
pub(crate) use self::facts::SkillFacts;
pub(crate) use self::observed::{Mask, Shelf, ShelvedSkill, SkillCopy, Verdict, WayBack};
pub(crate) use self::observer::observe_all;
pub(crate) use self::site::Site;
pub(crate) use self::three_way::ThreeWayFiles;
#[cfg(test)]
pub(crate) use self::{observed::Observed, three_way::FileOnDisk};
