//! The commands that send a request to the engine, and those of them that ask the user something first.

use crate::base::t;
use crate::base::text::some_of;
use crate::frontends::cli::args::{Add, SkillArgs};
use crate::frontends::cli::language::{say, shown};
use crate::frontends::cli::output::{Exit, Output};
use crate::frontends::cli::render::report::Detail;
use crate::frontends::cli::stream::Stream;
use crate::frontends::cli::terminal;
use crate::frontends::watch::service::{Manager, Service};
use crate::{Action, Addition, Engine, ErrorKind, Options, Request, Result, State};

/// Carries out a request, and prints its report.
pub(super) fn run(engine: &Engine, request: &Request, options: &Options, output: Output) -> Result<Exit> {
    let report = engine.run(request, options)?;
    if report.run.is_some() {
        // The run is complete whatever becomes of this, and the next one tries again.
        let _: Result<()> = Service { env: engine.env(), manager: Manager::NATIVE }.upgrade();
    }
    Ok(output.report(engine, &report, Detail::ThisRun))
}

pub(super) fn plan(
    engine: &Engine,
    names: Vec<String>,
    options: &Options,
    check: bool,
    output: Output,
) -> Result<Exit> {
    let report = engine.run(&Request::Apply { names }, options)?;
    Ok(match output.report(engine, &report, Detail::AllSkills) {
        Exit::Done if check && report.differs() => Exit::Differs,
        exit => exit,
    })
}

/// On a terminal, asks before it removes anything.
pub(super) fn remove(engine: &Engine, edit: &SkillArgs, yes: bool, output: Output) -> Result<Exit> {
    let request = Request::Remove { names: edit.names.clone(), target: edit.target.target() };
    let options = edit.preview.options();
    if engine.env().interactive && !yes && !options.dry_run {
        let plan = engine.run(&request, &Options { dry_run: true, ..options.clone() })?;
        let removals = plan.changes.iter().filter(|change| change.action == Action::Remove);
        let removed: Vec<_> = removals.map(|change| format!("{} ({})", change.name, change.scope)).collect();
        let list = if removed.is_empty() { some_of(&edit.names) } else { removed.join(", ") };
        let question =
            t!("Remove {list}? `dsh-skills undo` can reverse it.", "移除 {list}？可用 `dsh-skills undo` 撤销。");
        if !terminal::confirm(&shown(&question))? {
            return Ok(Exit::Done);
        }
    }
    run(engine, &request, &options, output)
}

/// On a terminal, shows a picker if the source has several skills and the arguments choose none.
pub(super) fn add(engine: &Engine, arguments: Add, output: Output) -> Result<Exit> {
    let target = arguments.target.target();
    let options = Options { side: arguments.sides.side(), ..arguments.preview.options() };
    let mut addition = Addition {
        source: arguments.source,
        reference: arguments.reference,
        subdir: arguments.subdir,
        skills: arguments.skills,
        all: arguments.all,
        name: arguments.name,
        prefix: arguments.prefix.unwrap_or_default(),
        state: arguments.state.as_deref().and_then(State::from_key),
        is_transient: false,
    };
    match run(engine, &Request::Add { addition: addition.clone(), target }, &options, output) {
        Err(problem) if problem.kind == ErrorKind::Choose && engine.env().interactive => {}
        result => return result,
    }
    let offers = engine.offers(&addition, &options)?;
    let picked = terminal::pick(&offers)?;
    if picked.is_empty() {
        Stream::Err.write(say("Nothing was ticked, so nothing was added.\n", "未勾选任何技能，没有添加。\n"));
        return Ok(Exit::Done);
    }
    if picked.len() == offers.len() {
        addition.all = true;
    } else {
        addition.skills = picked.iter().map(|offer| offer.path.clone()).collect();
    }
    run(engine, &Request::Add { addition, target }, &options, output)
}
