//! Completion scripts and man pages.

use std::path::Path;

use clap::CommandFactory;
use clap_complete::env::{CompleteEnv, Shells};

use crate::base::t;
use crate::frontends::cli::args::Cli;
use crate::frontends::cli::output::{Exit, Output, print_verbatim};
use crate::{Env, Result};

/// The completion script sets this variable when it calls the program.
const VARIABLE: &str = "DSH_SKILLS_COMPLETE";

/// Answers the shell and exits, if it is the shell that is asking.
pub(crate) fn answer_shell() {
    CompleteEnv::with_factory(Cli::command).var(VARIABLE).complete();
}

pub(super) fn completions(shell: &str) -> Result<Exit> {
    let mut script = Vec::new();
    if let Some(shell) = Shells::builtins().completer(shell) {
        shell.write_registration(VARIABLE, "dsh-skills", "dsh-skills", "dsh-skills", &mut script)?;
    }
    Ok(print_verbatim(&String::from_utf8_lossy(&script)))
}

pub(super) fn man(env: &Env, folder: &Path, output: Output) -> Result<Exit> {
    let folder = env.path(folder);
    fs_err::create_dir_all(&folder)?;
    clap_mangen::generate_to(Cli::command(), &folder)?;
    let sentence = t!("Wrote the man pages to {folder}.", "已将 man 手册写入 {folder}。", folder = env.show(&folder));
    Ok(output.sentence(&sentence, ()))
}
