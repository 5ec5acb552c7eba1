//! The commands that keep running, and those that set them up.

use std::time::Duration;

use serde_json::json;

use super::args::{self, Watch};
use super::commands::verbatim;
use super::{DONE, Output, lang, print};
use crate::base::ErrorKind;
use crate::base::text::Lang;
use crate::base::{Problem, Result, Text, t};
use crate::engine::Engine;
use crate::frontends::panel::plugin::Plugin;
use crate::frontends::panel::{api, package, server::Server, stdio};
use crate::frontends::watch::service::{Manager, Service};
use crate::frontends::watch::{Daemon, Log, Message};

pub(super) fn watch(engine: &Engine, watch: &Watch, output: Output) -> Result<u8> {
    let env = engine.env();
    let log = |entry: Log| {
        let now = jiff::ZonedDateTime::now();
        let (mut json, text) = match entry {
            Log::Watching(manifests) => {
                let existing = manifests.iter().filter(|path| path.exists() || Some(*path) == manifests.last());
                let list: Vec<_> = existing.map(|path| env.show(path)).collect();
                (
                    json!({"event": "watching", "manifests": list}),
                    print::shown(&t!("watching {list}", "正在监视 {list}", list = list.join(", "))),
                )
            }
            Log::Change(change) => {
                let detail = Text::list(&change.details);
                (
                    json!({"event": "change", "action": change.action.key(), "scope": change.scope, "name": change.name, "detail": detail.en()}),
                    print::change(change),
                )
            }
            Log::Note(note) => (json!({"event": "note", "message": note.en()}), print::shown(note)),
            Log::Problem(problem) if !output.json => {
                let sentence = crate::base::text::printable(&problem.sentence(lang())).into_owned();
                return print::to_stderr(&format!(
                    "{}  {}: {sentence}\n",
                    now.strftime("%F %T"),
                    super::say("error", "错误")
                ));
            }
            Log::Problem(problem) => (
                json!({"event": "problem", "code": problem.kind.code(), "message": problem.sentence(Lang::En), "name": problem.name}),
                String::new(),
            ),
        };
        json["time"] = format!("{:.3}", now.timestamp()).into();
        print::to_stdout(&if output.json {
            format!("{json}\n")
        } else {
            format!("{}  {text}\n", now.strftime("%F %T"))
        });
    };
    let daemon = Daemon::new(engine.detached(Vec::new()), watch.record, watch.poll.map(Duration::from_secs), &log)?;
    let sender = daemon.sender();
    ctrlc::set_handler(move || drop(sender.send(Message::Stop)))
        .map_err(|error| Problem::new(ErrorKind::Signal, Text::raw(error)))?;
    daemon.run();
    Ok(DONE)
}

pub(super) fn service(engine: &Engine, action: &args::Service, output: Output) -> Result<u8> {
    let env = engine.env();
    let service = Service { env, manager: Manager::NATIVE };
    match action {
        args::Service::Install { watch, print } => {
            let mut arguments = vec!["watch".to_owned()];
            arguments.extend(watch.record.then(|| "--record".into()));
            arguments.extend(watch.poll.map(|seconds| format!("--poll={seconds}")));
            arguments.extend(engine.named_manifest().map(|file| format!("--file={}", file.display())));
            if let Some(manager) = *print {
                return Service { env, manager }.prepare(&arguments).map(|text| verbatim(&text));
            }
            service.install(&arguments)?;
        }
        args::Service::Uninstall => service.uninstall()?,
        args::Service::Status => {}
    }
    let (path, file) = (service.file(), env.show(&service.file()));
    let sentence = match (action, path.exists(), service.is_running()) {
        (args::Service::Install { .. }, ..) => {
            t!("The service is installed as {file}, and started.", "服务已安装为 {file} 并已启动。")
        }
        (_, true, true) => t!(
            "The service is installed as {file}, and the watcher is running.",
            "服务已安装为 {file}，监视进程正在运行。"
        ),
        (_, true, false) => t!(
            "The service is installed as {file}, but the watcher is not running.",
            "服务已安装为 {file}，但监视进程未运行。"
        ),
        (_, false, true) => {
            t!("The service is not installed, but a watcher is running.", "服务未安装，但有监视进程正在运行。")
        }
        (_, false, false) => t!("The service is not installed.", "服务未安装。"),
    };
    Ok(output.sentence(
        &sentence,
        json!({"installed": path.exists(), "running": service.is_running(), "file": path.to_string_lossy()}),
    ))
}

pub(super) fn ui(engine: &Engine, port: u16, no_open: bool, output: Output) -> Result<u8> {
    let server = Server::bind(port)?;
    let url = server.url();
    output.sentence(
        &t!("The panel is at {url} (Ctrl-C stops it)", "面板地址：{url} （按 Ctrl-C 停止）"),
        json!({"url": url}),
    );
    if !no_open && !output.json && super::terminal::is_interactive() {
        let _no_browser = open::that_detached(&url);
    }
    server.serve(engine);
    Ok(DONE)
}

pub(super) fn plugin(engine: &Engine, action: &args::Plugin, output: Output) -> Result<u8> {
    let profile = match action {
        args::Plugin::Install(profile) | args::Plugin::Uninstall(profile) => profile,
        args::Plugin::Pack { programs, folder } => {
            let written = package::pack_all(programs, folder)?;
            return Ok(verbatim(&written.iter().map(|path| format!("{}\n", path.display())).collect::<String>()));
        }
    };
    let plugin = Plugin { engine, profile: &profile.profile, dsh: &profile.dsh };
    let outcome = if matches!(action, args::Plugin::Install(_)) { plugin.install()? } else { plugin.uninstall()? };
    let paste = outcome.paste.as_ref().map(|path| path.to_string_lossy());
    Ok(output.sentence(&outcome.message, json!({"profile": profile.profile, "done": outcome.is_done, "paste": paste})))
}

pub(super) fn rpc(engine: &Engine) -> Result<u8> {
    stdio::serve(&api::Api::new(engine)).map(|()| DONE)
}
