//! The file names that decide whether dsh loads a skill.

/// The file that makes a folder a skill.
pub(crate) const MAIN: &str = "SKILL.md";
/// The ending that hides a skill's file from dsh.
pub(crate) const OFF: &str = ".disabled";
