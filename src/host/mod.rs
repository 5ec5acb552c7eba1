//! dsh's rules: where it looks, which files it loads, and which copy of a name wins.
//!
//! Knows nothing of manifests.

pub(crate) mod catalog;
pub(crate) mod frontmatter;
pub(crate) mod mask;
pub(crate) mod name;
pub(crate) mod plugin_skills;
pub(crate) mod repair;
pub(crate) mod rewrite;
pub(crate) mod scan;
mod scope;
pub(crate) mod storage;
mod yaml;

pub use scope::Scope;

/// The file that makes a folder a skill.
pub(crate) const MAIN: &str = "SKILL.md";
/// The ending that hides a skill's file from dsh.
pub(crate) const OFF: &str = ".disabled";
