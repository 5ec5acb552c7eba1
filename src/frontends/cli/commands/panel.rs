//! The commands that serve the panel or put it into dsh: `ui`, `plugin` and `rpc`.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

use crate::base::t;
use crate::frontends::cli::args::{self, Profile};
use crate::frontends::cli::output::{Exit, Output, print_verbatim};
use crate::frontends::cli::terminal;
use crate::frontends::panel::api::Api;
use crate::frontends::panel::plugin::{Outcome, Plugin};
use crate::frontends::panel::server::Server;
use crate::frontends::panel::{package, stdio};
use crate::{Engine, Result};

/// The JSON of `ui`.
#[derive(Serialize)]
struct Address<'a> {
    url: &'a str,
}

/// The JSON of `plugin install` and `plugin uninstall`.
#[derive(Serialize)]
struct PluginResult<'a> {
    profile: &'a str,
    done: bool,
    paste: Option<Cow<'a, str>>,
}

pub(super) fn ui(engine: &Engine, port: u16, no_open: bool, output: Output) -> Result<Exit> {
    let server = Server::bind(port)?;
    let url = server.url();
    output.sentence(
        &t!("The panel is at {url} (Ctrl-C stops it)", "面板地址：{url} （按 Ctrl-C 停止）"),
        Address { url: &url },
    );
    if !no_open && !output.json && terminal::is_interactive() {
        let _no_browser = open::that_detached(&url);
    }
    server.serve(engine);
    Ok(Exit::Done)
}

pub(super) fn plugin<'a>(engine: &'a Engine, action: &'a args::Plugin, output: Output) -> Result<Exit> {
    let plugin = |profile: &'a Profile| Plugin { engine, profile: &profile.profile, dsh: &profile.dsh };
    let print = |profile: &Profile, outcome: Outcome| {
        let paste = outcome.paste.as_deref().map(Path::to_string_lossy);
        output.sentence(&outcome.message, PluginResult { profile: &profile.profile, done: outcome.is_done, paste })
    };
    Ok(match action {
        args::Plugin::Install(profile) => print(profile, plugin(profile).install()?),
        args::Plugin::Uninstall(profile) => print(profile, plugin(profile).uninstall()?),
        args::Plugin::Pack { programs, folder } => {
            let written = package::pack_all(programs, folder)?;
            print_verbatim(&written.iter().map(|path| format!("{}\n", path.display())).collect::<String>())
        }
    })
}

pub(super) fn rpc(engine: &Engine) -> Result<Exit> {
    stdio::serve(&Api::new(engine))?;
    Ok(Exit::Done)
}
