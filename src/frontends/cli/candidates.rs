//! The names that the shell offers when Tab is pressed.

use std::collections::BTreeSet;

use clap_complete::CompletionCandidate;

use crate::{Engine, Env};

fn candidates(names: impl FnOnce(Engine) -> BTreeSet<String>) -> Vec<CompletionCandidate> {
    let Ok(env) = Env::from_process() else { return Vec::new() };
    let names = names(Engine::new(env));
    names.into_iter().filter(|name| !name.contains(char::is_control)).map(CompletionCandidate::new).collect()
}

pub(super) fn skills() -> Vec<CompletionCandidate> {
    candidates(|engine| engine.list("").skills.into_iter().map(|skill| skill.name).collect())
}

pub(super) fn layers() -> Vec<CompletionCandidate> {
    candidates(|engine| engine.layers().unwrap_or_default().into_iter().map(|layer| layer.name).collect())
}
