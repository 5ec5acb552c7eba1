//! The skills that dsh has beyond the roots: those of its plugins, and of `customSkillDirs`.
//!
//! Only a running dsh knows them. Our plugin reports them, and the last report is kept for commands to read.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::frontmatter::Head;
use super::scope::Scope;
use crate::base::{Env, Result};

/// The format of the stored report. One in another format is ignored until the plugin reports again.
const VERSION: u32 = 1;

/// One skill that lies in no root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PluginSkill {
    pub head: Head,
    /// Its Markdown file, if it has one.
    pub path: Option<PathBuf>,
    /// Whether it beats a copy in the global scope. A project's copy always wins.
    pub outranks_global: bool,
}

impl PluginSkill {
    /// Whether dsh takes this skill instead of the copy, or the mask, that holds its name in `scope`.
    pub fn beats(&self, scope: Scope, is_mask: bool) -> bool {
        // The plugin makes a global mask count against every skill of this kind.
        let is_global_mask = scope == Scope::Global && is_mask;
        self.outranks_global && !scope.in_project() && !is_global_mask
    }
}

/// What the plugin last reported.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PluginSkills {
    version: u32,
    /// A file of the plugin that made the report. The report lapses when that file goes.
    reporter: PathBuf,
    pub by_name: BTreeMap<String, PluginSkill>,
}

impl PluginSkills {
    pub fn new(reporter: PathBuf, by_name: BTreeMap<String, PluginSkill>) -> Self {
        Self { version: VERSION, reporter, by_name }
    }

    pub fn path(env: &Env) -> PathBuf {
        env.state_dir().join("plugin-skills.json")
    }

    /// The last report, which is empty where the plugin is not installed.
    pub fn load(env: &Env) -> Self {
        let bytes = std::fs::read(Self::path(env)).unwrap_or_default();
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(report) if report.version == VERSION && report.reporter.exists() => report,
            _ => Self::default(),
        }
    }

    /// Replaces the stored report in one step. The state folder must exist.
    pub fn save(&self, env: &Env) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(env.state_dir())?;
        file.write_all(&serde_json::to_vec_pretty(self).map_err(std::io::Error::from)?)?;
        file.persist(Self::path(env)).map_err(|error| error.error)?;
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&PluginSkill> {
        self.by_name.get(name)
    }

    /// Whether such a skill has this name, and is offered to the model or the user.
    pub fn offers(&self, name: &str) -> bool {
        self.get(name).is_some_and(|skill| skill.head.offered())
    }
}
