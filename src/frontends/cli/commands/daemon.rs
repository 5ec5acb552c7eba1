//! `watch`, and `service`, which runs it at login.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use crate::api::wire::{self, Reader};
use crate::base::t;
use crate::base::text::printable;
use crate::frontends::cli::args::{self, Watch};
use crate::frontends::cli::language::{lang, say, shown};
use crate::frontends::cli::output::{Exit, Output, print_verbatim};
use crate::frontends::cli::render;
use crate::frontends::cli::stream::Stream;
use crate::frontends::watch::service::{Manager, Service};
use crate::frontends::watch::{Daemon, Log, Message};
use crate::{Engine, Env, ErrorKind, Problem, Result, Text};

/// One line of `watch --json`.
#[derive(Serialize)]
struct TimedEvent<'a> {
    #[serde(flatten)]
    event: wire::Event<'a>,
    time: String,
}

/// The JSON of `service`.
#[derive(Serialize)]
struct ServiceStatus {
    installed: bool,
    running: bool,
    file: String,
}

pub(super) fn watch(engine: &Engine, watch: &Watch, output: Output) -> Result<Exit> {
    let env = engine.env();
    let log = |entry: Log| if output.json { log_json(env, entry) } else { log_text(env, entry) };
    let daemon = Daemon::new(engine.detached(Vec::new()), watch.record, watch.poll.map(Duration::from_secs), &log)?;
    let sender = daemon.sender();
    ctrlc::set_handler(move || drop(sender.send(Message::Stop)))
        .map_err(|error| Problem::new(ErrorKind::Signal, Text::raw(error)))?;
    daemon.run();
    Ok(Exit::Done)
}

fn shown_paths(env: &Env, paths: &[PathBuf]) -> Vec<String> {
    paths.iter().map(|path| env.show(path)).collect()
}

fn log_json(env: &Env, entry: Log) {
    let event = match entry {
        Log::Watching(manifests) => wire::Event::Watching { manifests: shown_paths(env, manifests) },
        Log::Change(change) => wire::Event::Change(wire::Change::new(change, Reader::SCRIPT)),
        Log::Note(note) => wire::Event::Note { message: note.en() },
        Log::Problem(problem) => wire::Event::Problem(wire::Problem::new(problem, Reader::SCRIPT)),
    };
    let line = wire::to_value(TimedEvent { event, time: format!("{:.3}", jiff::Timestamp::now()) });
    Stream::Out.write(&format!("{line}\n"));
}

/// Each entry is one line, however long, so that the log can be searched.
fn log_text(env: &Env, entry: Log) {
    let stream = if matches!(entry, Log::Problem(_)) { Stream::Err } else { Stream::Out };
    let text = match entry {
        Log::Watching(manifests) => {
            shown(&t!("watching {list}", "正在监视 {list}", list = shown_paths(env, manifests).join(", ")))
        }
        Log::Change(change) => render::changes::log_line(change),
        Log::Note(note) => shown(note),
        Log::Problem(problem) => format!("{}: {}", say("error", "错误"), printable(&problem.sentence(lang()))),
    };
    stream.write(&format!("{}  {text}\n", jiff::ZonedDateTime::now().strftime("%F %T")));
}

pub(super) fn service(engine: &Engine, action: &args::Service, output: Output) -> Result<Exit> {
    let env = engine.env();
    let service = Service { env, manager: Manager::NATIVE };
    if matches!(action, args::Service::Install { .. }) {
        engine.remember_how_to_fetch()?;
    }
    match action {
        args::Service::Install { watch, print: Some(manager) } => {
            let definition = Service { env, manager: *manager }.prepare(&watch_arguments(engine, watch))?;
            return Ok(print_verbatim(&definition));
        }
        args::Service::Install { watch, print: None } => service.install(&watch_arguments(engine, watch))?,
        args::Service::Uninstall => service.uninstall()?,
        args::Service::Status => {}
    }
    let path = service.file();
    let status = ServiceStatus {
        installed: path.exists(),
        running: service.is_running(),
        file: path.to_string_lossy().into_owned(),
    };
    let file = env.show(&path);
    let sentence = match (status.installed, status.running) {
        _ if matches!(action, args::Service::Install { .. }) => {
            t!("The service is installed as {file}, and started.", "服务已安装为 {file} 并已启动。")
        }
        (true, true) => t!(
            "The service is installed as {file}, and the watcher is running.",
            "服务已安装为 {file}，监视进程正在运行。"
        ),
        (true, false) => t!(
            "The service is installed as {file}, but the watcher is not running.",
            "服务已安装为 {file}，但监视进程未运行。"
        ),
        (false, true) => {
            t!("The service is not installed, but a watcher is running.", "服务未安装，但有监视进程正在运行。")
        }
        (false, false) => t!("The service is not installed.", "服务未安装。"),
    };
    Ok(output.sentence(&sentence, status))
}

/// The arguments that the service starts the program with.
fn watch_arguments(engine: &Engine, watch: &Watch) -> Vec<String> {
    let mut arguments = vec!["watch".to_owned()];
    if watch.record {
        arguments.push("--record".into());
    }
    if let Some(seconds) = watch.poll {
        arguments.push(format!("--poll={seconds}"));
    }
    if let Some(file) = engine.named_manifest() {
        arguments.push(format!("--file={}", file.display()));
    }
    arguments
}
