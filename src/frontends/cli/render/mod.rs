//! Results as text for people, wrapped to the terminal's width.
//!
//! Whatever comes from a user or a skill passes through `printable`, so that it can't control the terminal.

mod cells;
pub(super) mod changes;
pub(super) mod doctor;
pub(super) mod history;
pub(super) mod layers;
pub(super) mod problem;
pub(super) mod report;
pub(super) mod skills;
