//! Keeps the engines that no shell started in step with those that one did.

use std::sync::Arc;

use super::instance::Engine;
use crate::base::shell::{ShellVariables, Variables};
use crate::base::{Env, Result, url};
use crate::workspace::{Edit, Workspace};

/// What is kept of a variable such as `GITHUB_TOKEN`, where the layers can't tell it from the real value.
const STAND_IN: &str = "set";

impl Engine {
    /// The environment for one run. If the engine follows the shell, it has the shell's latest variables.
    pub(super) fn env_for_run(&self) -> Result<Arc<Env>> {
        if !self.env.follows_shell {
            return Ok(self.env.clone());
        }
        let mut env = Env::clone(&self.env);
        env.shell = ShellVariables::load(&env.state_dir())?.without_ended_agent();
        Ok(env.into())
    }

    /// Notes how this process fetches, for a daemon or a panel that the user starts from the shell.
    pub(crate) fn remember_how_to_fetch(&self) -> Result<()> {
        self.writer()?.remember_shell(ShellVariables::of(self.env.vars()))
    }
}

/// The variables that a run depends on, unless it took them from the shell's record.
pub(super) fn variables_seen(workspace: &Workspace, edit: &Edit) -> Option<ShellVariables> {
    let env = &workspace.env;
    if env.follows_shell {
        return None;
    }
    let mut seen = ShellVariables::of(env.vars());
    for file in edit.reconciled.iter().map(|&id| &workspace.manifests[id]) {
        let conditions = || file.manifest.layers.iter().filter_map(|layer| layer.when.as_ref());
        let mut variables = Variables::new();
        for name in conditions().flat_map(|when| when.variables()) {
            let value = env.var(name).filter(|value| !value.is_empty());
            let kept = value.map(|value| {
                let is_told_apart = conditions().any(|when| when.allows(name, value) != when.allows(name, STAND_IN));
                if url::is_secret_parameter(&name.to_lowercase()) && !is_told_apart { STAND_IN } else { value }
            });
            variables.insert(name.into(), kept.map(String::from));
        }
        if !variables.is_empty() {
            seen.layers.insert(file.path().to_string_lossy().into_owned(), variables);
        }
    }
    Some(seen)
}
