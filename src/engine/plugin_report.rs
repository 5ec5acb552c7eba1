//! Stores what the plugin reports of the skills that only dsh can see.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::Engine;
use crate::base::Result;
use crate::host::Scope;
use crate::host::frontmatter::Head;
use crate::host::plugin_skills::{PluginSkill, PluginSkills};
use crate::host::scan::Scan;
use crate::transaction;

/// One skill as the plugin finds it in dsh's registry.
#[derive(Deserialize)]
pub(crate) struct ReportedSkill {
    name: String,
    description: String,
    model: bool,
    user: bool,
    path: Option<PathBuf>,
    /// Whether dsh offers this very skill outside any project.
    wins: bool,
    /// Whether its rank is known to be above the global scope's.
    outranks_global: bool,
}

impl Engine {
    /// Stores a report, unless the stored one says the same.
    pub(crate) fn store_plugin_skills(&self, reporter: PathBuf, reported: Vec<ReportedSkill>) -> Result<()> {
        self.begin();
        let scan = |scope: Scope| {
            let root = scope.root(&self.env, &self.env.home)?;
            Some(Scan::read(&root, scope, &self.caches.readings))
        };
        let scans: Vec<_> = [Scope::Global, Scope::Agents, Scope::Bundled].into_iter().filter_map(scan).collect();
        let loads = |scan: &Scan, name: &str| scan.named(name).any(|entry| entry.on && entry.head().is_some());

        let stored = PluginSkills::load(&self.env);
        // dsh lists one skill for each name, so one that a root hides by now is remembered from before.
        let mut by_name: BTreeMap<_, _> = stored.by_name.clone();
        by_name.retain(|name, skill| !skill.outranks_global && scans.iter().any(|scan| loads(scan, name)));
        for skill in reported {
            let beats_global_copy = skill.wins && scans.first().is_some_and(|global| loads(global, &skill.name));
            let outranks_global = skill.outranks_global || beats_global_copy;
            let head = Head::new(skill.name, skill.description, skill.model, skill.user);
            by_name.insert(head.name.clone(), PluginSkill { head, path: skill.path, outranks_global });
        }

        let report = PluginSkills::new(reporter, by_name);
        if report == stored {
            return Ok(());
        }
        transaction::create_state_folder(&self.env.state_dir())?;
        report.save(&self.env)
    }
}
