//! The start of the program: reads the arguments and the environment, and builds the engine.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use clap::error::ErrorKind::{DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion};

use super::args::{Cli, Command};
use super::output::{Exit, Output};
use super::{commands, debug_log, help, language, terminal, usage};
use crate::base::t;
use crate::frontends::watch::service::Packed;
use crate::{Engine, Env, ErrorKind, Lang, Problem, Result};

/// Runs the program.
pub fn main() -> ExitCode {
    commands::answer_shell();
    debug_log::start();
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let mut variables = Vec::new();
    if let Some(packed) = Packed::from_command_line(&arguments) {
        variables = packed.variables;
        arguments.truncate(1);
        arguments.extend(packed.arguments.into_iter().map(OsString::from));
    }
    let env = Env::from_process_with(variables);
    language::set(env.as_ref().map_or(Lang::En, |env| Lang::of_locale(&env.locale)));
    // The flag is looked for by hand, so that arguments which clap rejects are reported as JSON too.
    let output = Output { json: arguments.iter().any(|argument| argument == "--json"), verbose: false };
    let exit = run(&arguments, env, output).unwrap_or_else(|problem| output.failure(problem));
    ExitCode::from(exit as u8)
}

fn run(arguments: &[OsString], env: Result<Env>, output: Output) -> Result<Exit> {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            return match error.kind() {
                DisplayVersion => error.exit(),
                DisplayHelpOnMissingArgumentOrSubcommand if !output.json => Ok(help::print(arguments, error)),
                _ if error.use_stderr() => Err(usage::problem(&error)),
                _ => Ok(help::print(arguments, error)),
            };
        }
    };
    // The process ends with the command, and freeing a large cache first would only make it slower.
    let engine = Box::leak(Box::new(engine(env?, &cli)?));
    tracing::debug!(version = env!("CARGO_PKG_VERSION"), cwd = ?engine.env().cwd, dsh_home = ?engine.env().dsh_home, "starting");
    if !is_long_lived(&cli.command) {
        // This thread would only wait. As one of the pool, it spares a small run a thread and each handover.
        let _default_pool = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    }
    if matches!(cli.command, Command::Watch(_) | Command::Ui { .. }) && terminal::is_interactive() {
        engine.remember_how_to_fetch()?;
    }
    commands::dispatch(engine, cli.command, Output { verbose: cli.verbose, ..output })
}

/// Whether the command keeps running beside the shell, so that its own variables are not the shell's, or not for long.
fn is_long_lived(command: &Command) -> bool {
    matches!(command, Command::Watch(_) | Command::Ui { .. } | Command::Mcp | Command::Rpc)
}

fn engine(mut env: Env, cli: &Cli) -> Result<Engine> {
    if let Some(folder) = &cli.cwd {
        let folder = env.path(folder);
        if !folder.is_dir() {
            let message = t!("{folder} is not a folder", "{folder} 不是文件夹", folder = folder.display());
            return Err(Problem::new(ErrorKind::Usage, message));
        }
        env.cwd = folder;
    }
    let is_unattended = cli.json || matches!(cli.command, Command::Watch(_) | Command::Ui { .. });
    env.interactive = terminal::is_interactive() && !is_unattended;
    env.follows_shell = is_long_lived(&cli.command);
    let engine = Engine::new(env).with_progress(Arc::new(terminal::Bars::default()));
    Ok(match &cli.file {
        Some(file) => engine.with_manifest(file),
        None => engine,
    })
}
