//! Stores what the plugin reports of the skills that only dsh can see.

use std::path::PathBuf;

use serde::Deserialize;

use crate::base::Result;
use crate::host::Scope;
use crate::host::frontmatter::Head;
use crate::host::plugin_skills::{PluginSkill, PluginSkills};
use crate::transaction;
use crate::workspace::Workspace;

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

/// Stores a report, unless the stored one says the same. `reporter` is a file of the plugin that makes it.
pub(crate) fn store(workspace: &Workspace, reporter: PathBuf, reported: Vec<ReportedSkill>) -> Result<()> {
    let global = workspace.root_of(Scope::Global)?;
    let is_held = |name: &str| {
        [&global]
            .into_iter()
            .chain(&workspace.roots[global].below)
            .any(|&root| workspace.winner_in(root, name).is_some())
    };

    // dsh lists one skill for each name, so one that a root hides by now is remembered from before.
    let mut by_name = workspace.plugin_skills.by_name.clone();
    by_name.retain(|name, skill| !skill.outranks_global && is_held(name));
    for skill in reported {
        let beats_global_copy = skill.wins && workspace.winner_in(global, &skill.name).is_some();
        let outranks_global = skill.outranks_global || beats_global_copy;
        let head = Head::new(skill.name, skill.description, skill.model, skill.user);
        by_name.insert(head.name.clone(), PluginSkill { head, path: skill.path, outranks_global });
    }

    let report = PluginSkills::new(reporter, by_name);
    if report == *workspace.plugin_skills {
        return Ok(());
    }
    transaction::create_state_folder(&workspace.env.state_dir())?;
    report.save(&workspace.env)
}
