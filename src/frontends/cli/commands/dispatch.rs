//! Sends each command to the engine, or to the function that carries it out.

use super::{change, daemon, history, inspect, merge, panel, shell};
use crate::frontends::cli::args::{Command, Layer, LayerSwitch, forced};
use crate::frontends::cli::output::{Exit, Output, print_verbatim};
use crate::frontends::mcp;
use crate::{Engine, Options, Request, Result, SCHEMA};

/// Runs a command and prints its result.
pub(crate) fn dispatch(engine: &Engine, command: Command, output: Output) -> Result<Exit> {
    let run = |request: Request, options: Options| change::run(engine, &request, &options, output);
    let switch_layer =
        |layer: LayerSwitch, on| run(Request::SwitchLayer { name: layer.name, on }, layer.preview.options());
    match command {
        Command::Plan { subset, check, locked, sides, reconcile } => {
            let options = Options { dry_run: true, locked, side: sides.side(), ..reconcile.options() };
            change::plan(engine, subset.names, &options, check, output)
        }
        Command::Apply { subset, locked, sides, preview } => {
            run(Request::Apply { names: subset.names }, Options { locked, side: sides.side(), ..preview.options() })
        }
        Command::Update { subset, sides, preview } => {
            run(Request::Update { names: subset.names }, Options { side: sides.side(), ..preview.options() })
        }
        Command::Add(arguments) => change::add(engine, arguments, output),
        Command::Remove { edit, yes } => change::remove(engine, &edit, yes, output),
        Command::Forget { names, all, target, preview } => {
            run(Request::Forget { names: (!all).then_some(names), target: target.target() }, preview.options())
        }
        Command::Enable(edit) => run(Request::Enable(vec![edit.switch()]), edit.preview.options()),
        Command::Disable(edit) => run(Request::Disable(vec![edit.switch()]), edit.preview.options()),
        Command::Move(transfer) => run(Request::Move(transfer.relocation()), transfer.edit.preview.options()),
        Command::Copy(transfer) => run(Request::Copy(transfer.relocation()), transfer.edit.preview.options()),
        Command::Init { link: Some(file), force, preview, .. } => {
            run(Request::Link { file }, Options { side: forced(force), ..preview.options() })
        }
        Command::Init { link: None, shared, preview, .. } => run(Request::Init { shared }, preview.options()),
        Command::Import { subset, from, target, preview } => {
            run(Request::Import { names: subset.names, from, target: target.target() }, preview.options())
        }
        Command::Capture { names, preview } => run(Request::Capture { names }, preview.options()),
        Command::Merge { name, tool, preview } => merge::merge(engine, &name, tool, &preview.options(), output),
        Command::Layer(Layer::On(layer)) => switch_layer(layer, Some(true)),
        Command::Layer(Layer::Off(layer)) => switch_layer(layer, Some(false)),
        Command::Layer(Layer::Auto(layer)) => switch_layer(layer, None),
        Command::Undo { force, dry_run } => {
            run(Request::Undo, Options { dry_run, side: forced(force), ..Options::default() })
        }

        Command::List { query, scope } => Ok(inspect::list(engine, &query.join(" "), scope, output)),
        Command::Show { name, scope } => inspect::show(engine, &name, scope, output),
        Command::Layer(Layer::List) => inspect::layers(engine, output),
        Command::Doctor { fix } => inspect::doctor(engine, fix, output),
        Command::History { run, limit } => history::list(engine, run, limit, output),
        Command::Gc { keep, all, dry_run } => history::gc(engine, keep, all, dry_run, output),

        Command::Watch(arguments) => daemon::watch(engine, &arguments, output),
        Command::Service(action) => daemon::service(engine, &action, output),
        Command::Ui { port, no_open } => panel::ui(engine, port, no_open, output),
        Command::Plugin(action) => panel::plugin(engine, &action, output),
        Command::Rpc => panel::rpc(engine),
        Command::Mcp => mcp::serve(engine).map(|()| Exit::Done),

        Command::Completions { shell } => shell::completions(&shell),
        Command::Man { folder } => shell::man(engine.env(), &folder, output),
        Command::Schema => Ok(print_verbatim(SCHEMA)),
    }
}
