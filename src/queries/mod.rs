//! What the engine tells without changing anything. Each query is a function of a workspace or a source.

pub(crate) mod doctor;
pub(crate) mod list;
pub(crate) mod offers;
pub(crate) mod show;
