//! The command line: from arguments to the engine, and from its results to text, JSON and exit codes.

mod args;
mod commands;
mod complete;
mod print;
mod servers;
mod terminal;
mod usage;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use clap::error::ErrorKind::{DisplayHelpOnMissingArgumentOrSubcommand as Bare, DisplayVersion};
use clap::{CommandFactory, Parser};
use serde_json::Value;

use self::args::Cli;
use crate::base::ErrorKind;
use crate::base::text::Lang;
use crate::base::{Env, Problem, Result, Text, t};
use crate::engine::{Engine, Report};
use crate::frontends::watch::service;

const DONE: u8 = 0;
const PROBLEM: u8 = 1;
const BAD_USAGE: u8 = 2;
const DIFFERS: u8 = 3;

static LANG: OnceLock<Lang> = OnceLock::new();

fn lang() -> Lang {
    LANG.get().copied().unwrap_or_default()
}

fn say<'a>(en: &'a str, zh: &'a str) -> &'a str {
    lang().pick(en, zh)
}

/// Where a command's result goes.
#[derive(Clone, Copy)]
struct Output {
    json: bool,
}

impl Output {
    /// Prints one of two forms, and the problems with it. Returns the exit code that they make.
    fn emit(self, problems: &[Problem], json: impl FnOnce() -> Value, text: impl FnOnce() -> String) -> u8 {
        if self.json {
            let mut document = json();
            if document.get("problems").is_none() {
                document["problems"] = problems.iter().map(|problem| problem.json(Lang::En)).collect();
            }
            print::to_stdout(&serde_json::to_string_pretty(&document).map(|text| text + "\n").unwrap_or_default());
        } else {
            print::to_stdout(&text());
            print::to_stderr(&problems.iter().map(print::problem).collect::<String>());
        }
        if problems.is_empty() { DONE } else { PROBLEM }
    }

    fn report(self, env: &Env, report: &Report) -> u8 {
        self.emit(&report.problems, || report.json(Lang::En), || print::report(env, report))
    }

    fn sentence(self, sentence: &Text, mut json: Value) -> u8 {
        json["message"] = sentence.en().into();
        self.emit(&[], || json, || print::shown(sentence) + "\n")
    }

    fn failure(self, problem: Problem) -> u8 {
        let code = if problem.kind == ErrorKind::Usage { BAD_USAGE } else { PROBLEM };
        let report = Report::from(problem);
        self.emit(&report.problems, || report.json(Lang::En), String::new);
        code
    }
}

/// Runs the program.
pub fn main() -> ExitCode {
    complete::answer_shell();
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    let mut variables = Vec::new();
    if let [program, flag, packed] = &arguments[..]
        && let Some((own, words)) = service::unpack(&packed.to_string_lossy()).filter(|_| flag == service::PACKED)
    {
        (variables, arguments) =
            (own, [program.clone()].into_iter().chain(words.into_iter().map(OsString::from)).collect());
    }
    let env = Env::from_process_with(variables);
    LANG.get_or_init(|| env.as_ref().map_or(Lang::En, |env| Lang::of_locale(&env.locale)));
    let output = Output { json: arguments.iter().any(|argument| argument == "--json") };
    let code = match Cli::try_parse_from(&arguments) {
        Ok(cli) => env.and_then(|env| engine(env, &cli)).and_then(|engine| commands::run(engine, cli.command, output)),
        Err(error) if error.use_stderr() && (output.json || error.kind() != Bare) => Err(usage::problem(&error)),
        Err(version) if version.kind() == DisplayVersion => version.exit(),
        Err(help) => usage::translated(Cli::command()).try_get_matches_from(&arguments).err().unwrap_or(help).exit(),
    };
    code.unwrap_or_else(|problem| output.failure(problem)).into()
}

fn engine(mut env: Env, cli: &Cli) -> Result<Engine> {
    if let Some(folder) = cli.cwd.as_ref().map(|folder| env.path(folder)) {
        if !folder.is_dir() {
            return Err(Problem::new(
                ErrorKind::Usage,
                t!("{folder} is not a folder", "{folder} 不是文件夹", folder = folder.display()),
            ));
        }
        env.cwd = folder;
    }
    env.interactive = terminal::is_interactive()
        && !cli.json
        && !matches!(cli.command, args::Command::Watch(_) | args::Command::Ui { .. });
    let engine = Engine::new(env).with_progress(Arc::new(terminal::Bars::default()));
    Ok(match &cli.file {
        Some(file) => engine.with_manifest(file),
        None => engine,
    })
}
