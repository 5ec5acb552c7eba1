//! Each command as one call of the engine.

use clap::CommandFactory;
use serde_json::json;

use super::args::{Add, Cli, Command, Edit, Layer, Preview, Reach, Relocation, Sides, Where};
use super::{DIFFERS, DONE, Output, PROBLEM, complete, print, say, servers, terminal};
use crate::base::ErrorKind;
use crate::base::text::{Lang, plural, printable, some_of};
use crate::base::{Problem, Result, t};
use crate::engine::{Addition, Engine, Finding, Options, Report, Target};
use crate::frontends::markdown::columns;
use crate::frontends::watch::service::{Manager, Service};
use crate::manifest::SCHEMA;
use crate::plan::{Action, Side};
use crate::source::Network;
use crate::transaction::history::Run;

impl Reach {
    fn options(&self, dry_run: bool) -> Options {
        Options {
            dry_run,
            diff: self.diff,
            network: if self.offline { Network::Offline } else { Network::Online },
            ..Options::default()
        }
    }
}

impl Preview {
    fn options(&self) -> Options {
        self.reach.options(self.dry_run)
    }
}

impl Sides {
    fn side(&self) -> Side {
        if self.keep_mine { Side::Mine } else { forced(self.force) }
    }
}

fn forced(force: bool) -> Side {
    if force { Side::Source } else { Side::Neither }
}

impl Where {
    fn target(&self) -> Target {
        Target { scope: self.scope, shared: self.shared }
    }
}

impl Relocation {
    fn destination(&self) -> Target {
        Target { scope: Some(self.to), shared: self.edit.target.shared }
    }
}

pub(super) fn run(engine: Engine, command: Command, output: Output) -> Result<u8> {
    // The process ends with the command, and freeing a large cache first would only make it slower.
    let engine = &*Box::leak(Box::new(engine));
    let env = engine.env();
    if !matches!(command, Command::Watch(_) | Command::Ui { .. } | Command::Mcp | Command::Rpc) {
        // This thread would only wait. As one of the pool, it spares a small run a thread and each handover.
        let _default_pool = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    }
    let report = match command {
        Command::Plan { subset, check, locked, sides, reach } => {
            let report = engine.apply(&subset.names, &Options { locked, side: sides.side(), ..reach.options(true) })?;
            let code = output.report(env, &report);
            return Ok(if code == DONE && check && report.differs() { DIFFERS } else { code });
        }
        Command::Apply { subset, locked, sides, preview } => {
            engine.apply(&subset.names, &Options { locked, side: sides.side(), ..preview.options() })?
        }
        Command::Update { subset, sides, preview } => {
            engine.update(&subset.names, &Options { side: sides.side(), ..preview.options() })?
        }
        Command::Enable(edit) => engine.enable(&edit.names, &edit.target.target(), &edit.preview.options())?,
        Command::Disable(edit) => engine.disable(&edit.names, &edit.target.target(), &edit.preview.options())?,
        Command::Move(to) => {
            engine.move_to(&to.edit.names, to.edit.target.scope, &to.destination(), &to.edit.preview.options())?
        }
        Command::Copy(to) => {
            engine.copy_to(&to.edit.names, to.edit.target.scope, &to.destination(), &to.edit.preview.options())?
        }
        Command::Remove { edit, yes } => {
            return Ok(remove(engine, &edit, yes)?.map_or(DONE, |report| output.report(env, &report)));
        }
        Command::Add(arguments) => {
            return Ok(add(engine, arguments)?.map_or(DONE, |report| output.report(env, &report)));
        }
        Command::Init { link: Some(file), force, preview, .. } => {
            engine.link(&file, &Options { side: forced(force), ..preview.options() })?
        }
        Command::Init { shared, preview, .. } => engine.init(shared, &preview.options())?,
        Command::Import { subset, from, target, preview } => {
            engine.import(&subset.names, from.as_deref(), &target.target(), &preview.options())?
        }
        Command::Capture { names, preview } => engine.capture(&names, &preview.options())?,
        Command::Layer(Layer::On(layer)) => engine.switch_layer(&layer.name, Some(true), &layer.preview.options())?,
        Command::Layer(Layer::Off(layer)) => engine.switch_layer(&layer.name, Some(false), &layer.preview.options())?,
        Command::Layer(Layer::Auto(layer)) => engine.switch_layer(&layer.name, None, &layer.preview.options())?,
        Command::Undo { force, dry_run } => {
            engine.undo(&Options { dry_run, side: forced(force), ..Options::default() })?
        }
        Command::Layer(Layer::List) => {
            return engine
                .layers()
                .map(|layers| output.emit(&[], || json!({"layers": layers}), || print::layers(&layers)));
        }
        Command::List { query, scope } => {
            let listing = Box::leak(Box::new(engine.list(&query.join(" "))));
            listing.skills.retain(|skill| scope.is_none_or(|scope| skill.scope == scope));
            return Ok(output.emit(&listing.problems, || listing.json(Lang::En), || print::listing(env, listing)));
        }
        Command::Show { name, scope } => {
            return engine
                .show(&name, scope)
                .map(|details| output.emit(&[], || details.json(Lang::En), || print::details(env, &details)));
        }
        Command::History { run, limit } => return history(engine, run, limit, output),
        Command::Gc { keep, all, dry_run } => {
            let sweep = engine.gc(if all { 0 } else { keep }, all, dry_run)?;
            let (runs, s, size) = (sweep.runs, plural(sweep.runs), indicatif::HumanBytes(sweep.bytes));
            let sentence = match dry_run {
                true => t!("This would delete {runs} run{s} and free {size}.", "将删除 {runs} 次运行，释放 {size}。"),
                false => t!("Deleted {runs} run{s} and freed {size}.", "已删除 {runs} 次运行，释放 {size}。"),
            };
            return Ok(output.sentence(&sentence, json!(sweep)));
        }
        Command::Doctor { fix } => return doctor(engine, fix, output),
        Command::Watch(watch) => return servers::watch(engine, &watch, output),
        Command::Service(action) => return servers::service(engine, &action, output),
        Command::Ui { port, no_open } => return servers::ui(engine, port, no_open, output),
        Command::Plugin(action) => return servers::plugin(engine, &action, output),
        Command::Rpc => return servers::rpc(engine),
        Command::Mcp => return crate::frontends::mcp::serve(engine.in_folder(&env.cwd)).map(|()| DONE),
        Command::Completions { shell } => return complete::script(&shell).map(|script| verbatim(&script)),
        Command::Schema => return Ok(verbatim(SCHEMA)),
        Command::Man { folder } => {
            let folder = env.path(folder);
            fs_err::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))?;
            return Ok(output.sentence(
                &t!("Wrote the man pages to {folder}.", "已将 man 手册写入 {folder}。", folder = env.show(&folder)),
                json!({}),
            ));
        }
    };
    if report.run.is_some() {
        // The run is complete whatever becomes of this, and the next one tries again.
        let _: Result<()> = Service { env, manager: Manager::NATIVE }.upgrade();
    }
    Ok(output.report(env, &report))
}

pub(super) fn verbatim(text: &str) -> u8 {
    print::to_stdout(text);
    DONE
}

/// `None` if the user says no.
fn remove(engine: &Engine, edit: &Edit, yes: bool) -> Result<Option<Report>> {
    let (target, options) = (edit.target.target(), edit.preview.options());
    if engine.env().interactive && !yes && !options.dry_run {
        let plan = engine.remove(&edit.names, &target, &Options { dry_run: true, ..options.clone() })?;
        let going: Vec<_> = plan
            .changes
            .iter()
            .filter(|change| change.action == Action::Remove)
            .map(|change| format!("{} ({})", change.name, change.scope))
            .collect();
        let list = if going.is_empty() { some_of(&edit.names) } else { going.join(", ") };
        if !terminal::confirm(&print::shown(&t!(
            "Remove {list}? `dsh-skills undo` can reverse it.",
            "移除 {list}？可用 `dsh-skills undo` 撤销。"
        )))? {
            return Ok(None);
        }
    }
    engine.remove(&edit.names, &target, &options).map(Some)
}

/// `None` if the user picks nothing.
fn add(engine: &Engine, arguments: Add) -> Result<Option<Report>> {
    let Add { source, skills, all, name, prefix, reference, subdir, state, target, sides, preview } = arguments;
    let mut addition = Addition {
        source,
        reference,
        subdir,
        skills,
        all,
        name,
        prefix: prefix.unwrap_or_default(),
        state: state.as_deref().and_then(crate::manifest::State::from_key),
        is_transient: false,
    };
    let options = Options { side: sides.side(), ..preview.options() };
    match engine.add(&addition, &target.target(), &options) {
        Err(problem) if problem.kind == ErrorKind::Choose && engine.env().interactive => {}
        result => return result.map(Some),
    }
    let offers = engine.offers(&addition, &options)?;
    match terminal::pick(&offers)? {
        picked if picked.is_empty() => {
            print::to_stderr(say("Nothing was ticked, so nothing was added.\n", "未勾选任何技能，没有添加。\n"));
            return Ok(None);
        }
        picked if picked.len() == offers.len() => addition.all = true,
        picked => addition.skills = picked.iter().map(|offer| offer.path.clone()).collect(),
    }
    engine.add(&addition, &target.target(), &options).map(Some)
}

fn history(engine: &Engine, id: Option<u64>, limit: usize, output: Output) -> Result<u8> {
    let env = engine.env();
    let runs: Vec<_> = engine
        .history()
        .filter(|run| run.as_ref().map_or(true, |run| id.is_none_or(|id| run.id == id)))
        .take(limit)
        .collect::<Result<_>>()?;
    if let Some(id) = id.filter(|_| runs.is_empty()) {
        return Err(Problem::new(ErrorKind::NotFound, t!("history has no run {id}", "历史中没有第 {id} 次运行"))
            .hint(t!("`dsh-skills history` lists the runs", "`dsh-skills history` 可列出所有运行")));
    }
    let displaced = id.map(|id| engine.displaced(id)).transpose()?.unwrap_or_default();
    let json = || {
        let run = |run: &Run| json!({"id": run.id, "time": run.time, "command": run.command, "changes": run.changes, "files": run.files, "undoes": run.undoes, "undone": run.undone});
        let kept: Vec<_> = displaced
            .iter()
            .map(|(path, kept)| json!({"path": path.to_string_lossy(), "kept": kept.to_string_lossy()}))
            .collect();
        json!({"runs": runs.iter().map(run).collect::<Vec<_>>(), "displaced": kept})
    };
    let row = |(path, kept): &(std::path::PathBuf, std::path::PathBuf)| {
        [&env.show(path), say("is kept at", "保存在"), &env.show(kept)]
            .map(|cell| printable(cell).into_owned())
            .to_vec()
    };
    Ok(output
        .emit(&[], json, || print::history(&runs) + &columns(&displaced.iter().map(row).collect::<Vec<_>>(), "  ")))
}

fn doctor(engine: &Engine, fix: bool, output: Output) -> Result<u8> {
    let cured = if fix { engine.cure(&Options::default())? } else { Report::default() };
    let diagnosis = engine.diagnose();
    let json = || {
        let finding = |finding: &Finding| {
            let mut json = finding.problem.json(Lang::En);
            (json["lost"], json["fixable"]) = (finding.loses_skill.into(), finding.is_fixable().into());
            json
        };
        let costliest: Vec<_> = print::costliest(&diagnosis.listing)
            .iter()
            .map(|skill| json!({"name": skill.name, "tokens": skill.tokens}))
            .collect();
        let roots: Vec<_> = diagnosis
            .listing
            .roots
            .iter()
            .map(|(scope, path)| json!({"scope": scope, "path": path.to_string_lossy()}))
            .collect();
        json!({"roots": roots, "problems": diagnosis.findings.iter().map(finding).collect::<Vec<_>>(), "costliest": costliest, "changes": cured.json(Lang::En)["changes"]})
    };
    let fixed = if cured.changes.is_empty() { String::new() } else { print::report(engine.env(), &cured) + "\n" };
    output.emit(&[], json, || fixed + &print::diagnosis(engine.env(), &diagnosis));
    Ok(if diagnosis.findings.iter().any(|finding| finding.loses_skill) { PROBLEM } else { DONE })
}
