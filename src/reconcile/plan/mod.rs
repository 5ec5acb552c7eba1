//! Decides the operations that close the gap between what is wanted and what is there, one skill at a time.
//!
//! The planner is a function of data: it opens no file, starts no process and reads no clock. A skill that can't be
//! changed whole is not changed.

mod files;
mod install;
mod planner;
mod remove;
mod shelve;
mod skill;
mod switch;
#[cfg(test)]
mod tests;
mod verify;

pub(crate) use self::planner::Outcome;
pub(super) use self::skill::plan_all;
