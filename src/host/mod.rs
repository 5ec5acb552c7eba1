//! dsh's rules: where it looks, which files it loads, and which copy of a name wins.
//!
//! Knows nothing of manifests.

pub(crate) mod catalog;
mod file_names;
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

pub(crate) use file_names::{MAIN, OFF};
pub use scope::Scope;
