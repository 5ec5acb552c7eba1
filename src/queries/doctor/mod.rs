//! `doctor`: why dsh does not show a skill, and the cure.

mod diagnosis;
mod skills;
mod strays;
mod symptom;

pub(crate) use self::diagnosis::{diagnose, examine};
