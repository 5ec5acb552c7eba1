//! Where one skill is in its source.

use serde::{Deserialize, Serialize};

/// One skill in a source.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Found {
    /// Its folder, or a flat skill's file.
    pub path: String,
    /// The Markdown file's name within the folder; empty for a flat skill.
    pub main: String,
    /// The name that it asks for or, failing that, its folder's, made valid.
    pub name: Option<String>,
    /// Whether only a deep search finds it.
    pub unusual: bool,
}

impl Found {
    /// Whether the skill is a single Markdown file, and not a folder.
    pub(super) fn is_flat(&self) -> bool {
        self.main.is_empty()
    }
}
