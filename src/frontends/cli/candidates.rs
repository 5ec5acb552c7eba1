//! What the shell offers when Tab is pressed.

use clap::CommandFactory;
use clap_complete::CompletionCandidate;
use clap_complete::env::{CompleteEnv, Shells};

use super::args::Cli;
use crate::base::{Env, Result};
use crate::engine::Engine;

const VARIABLE: &str = "DSH_SKILLS_COMPLETE";

/// Answers the shell and exits, if it is the shell that is asking.
pub(super) fn answer_shell() {
    CompleteEnv::with_factory(Cli::command).var(VARIABLE).complete();
}

pub(super) fn script(shell: &str) -> Result<String> {
    let mut script = Vec::new();
    if let Some(shell) = Shells::builtins().completer(shell) {
        shell.write_registration(VARIABLE, "dsh-skills", "dsh-skills", "dsh-skills", &mut script)?;
    }
    Ok(String::from_utf8_lossy(&script).into_owned())
}

fn candidates(names: impl FnOnce(Engine) -> Vec<String>) -> Vec<CompletionCandidate> {
    let names: std::collections::BTreeSet<_> =
        Env::from_process().map(Engine::new).map(names).unwrap_or_default().into_iter().collect();
    names.into_iter().filter(|name| !name.contains(char::is_control)).map(CompletionCandidate::new).collect()
}

pub(super) fn skills() -> Vec<CompletionCandidate> {
    candidates(|engine| engine.list("").skills.into_iter().map(|skill| skill.name).collect())
}

pub(super) fn layers() -> Vec<CompletionCandidate> {
    candidates(|engine| engine.layers().unwrap_or_default().into_iter().map(|layer| layer.name).collect())
}
