//! The five folders that dsh reads skills from.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::{Env, paths};

/// A place where skills live. The order is dsh's precedence: the first wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// `<project>/.dsh/skills`
    Workspace,
    /// `<project>/.agents/skills`
    WorkspaceAgents,
    /// `$DSH_HOME/skills`
    Global,
    /// `$DSH_AGENTS_HOME/skills`
    Agents,
    /// `$DSH_BUNDLED_SKILL_DIR`, which is never written.
    Bundled,
    /// Another agent's folder, named by `copy-to`. dsh does not read it.
    CopyTo,
}

impl Scope {
    /// The scopes that a manifest can speak of.
    pub const WRITABLE: [Self; 4] = [Self::Workspace, Self::WorkspaceAgents, Self::Global, Self::Agents];

    /// The scope's name in manifests, flags and JSON.
    pub fn key(self) -> &'static str {
        ["workspace", "workspace-agents", "global", "agents", "bundled", "copy-to"][self as usize]
    }

    /// The writable scope with this name.
    pub fn from_key(key: &str) -> Option<Self> {
        Self::WRITABLE.into_iter().find(|scope| scope.key() == key)
    }

    pub(crate) fn in_project(self) -> bool {
        self < Self::Global
    }

    /// The folder that dsh reads. Unlike `DSH_HOME`, the other variables are taken literally.
    pub(crate) fn root(self, env: &Env, project: &Path) -> Option<PathBuf> {
        let literal = |key| env.var(key).map(|value| paths::absolute(&env.cwd, value));
        Some(match self {
            Self::Workspace => project.join(".dsh").join("skills"),
            Self::WorkspaceAgents => project.join(".agents").join("skills"),
            Self::Global => env.dsh_home.join("skills"),
            Self::Agents => literal("DSH_AGENTS_HOME").unwrap_or_else(|| env.home.join(".agents")).join("skills"),
            Self::Bundled => literal("DSH_BUNDLED_SKILL_DIR")?,
            Self::CopyTo => return None,
        })
    }
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.key())
    }
}
