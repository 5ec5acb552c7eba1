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
    /// No folder of ours: the skills that dsh gets from its plugins, and from `customSkillDirs`.
    Plugin,
}

impl Scope {
    /// The scopes that a manifest can speak of.
    pub const WRITABLE: [Self; 4] = [Self::Workspace, Self::WorkspaceAgents, Self::Global, Self::Agents];

    /// The scope's name in manifests, flags and JSON.
    pub fn key(self) -> &'static str {
        ["workspace", "workspace-agents", "global", "agents", "bundled", "copy-to", "plugin"][self as usize]
    }

    /// The writable scope with this name.
    pub fn from_key(key: &str) -> Option<Self> {
        Self::WRITABLE.into_iter().find(|scope| scope.key() == key)
    }

    pub(crate) fn in_project(self) -> bool {
        self < Self::Global
    }

    /// The folder that dsh reads. Unlike the other variables, `DSH_BUNDLED_SKILL_DIR` is taken literally.
    pub(crate) fn root(self, env: &Env, project: &Path) -> Option<PathBuf> {
        Some(match self {
            Self::Workspace => project.join(".dsh").join("skills"),
            Self::WorkspaceAgents => project.join(".agents").join("skills"),
            Self::Global => env.dsh_home.join("skills"),
            Self::Agents => env.agents_home().join("skills"),
            Self::Bundled => paths::absolute(&env.cwd, env.var("DSH_BUNDLED_SKILL_DIR")?),
            Self::CopyTo | Self::Plugin => return None,
        })
    }
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.key())
    }
}
