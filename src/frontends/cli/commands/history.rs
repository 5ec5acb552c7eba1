//! `history` and `gc`.

use crate::api::wire;
use crate::base::t;
use crate::base::text::plural;
use crate::frontends::cli::output::{Exit, Output};
use crate::frontends::cli::render;
use crate::{Engine, ErrorKind, Problem, Result, Run};

/// Lists the newest runs, or the run with this `id` and what it replaced.
pub(super) fn list(engine: &Engine, id: Option<u64>, limit: usize, output: Output) -> Result<Exit> {
    let runs = match id {
        Some(id) => vec![find(engine, id)?],
        None => engine.history().take(limit).collect::<Result<_>>()?,
    };
    let displaced = match id {
        Some(id) => engine.displaced(id)?,
        None => Vec::new(),
    };
    Ok(output.result(wire::History::new(&runs, &displaced), || render::history::table(engine.env(), &runs, &displaced)))
}

fn find(engine: &Engine, id: u64) -> Result<Run> {
    for run in engine.history() {
        let run = run?;
        if run.id == id {
            return Ok(run);
        }
    }
    Err(Problem::new(ErrorKind::NotFound, t!("history has no run {id}", "历史中没有第 {id} 次运行"))
        .hint(t!("`dsh-skills history` lists the runs", "`dsh-skills history` 可列出所有运行")))
}

pub(super) fn gc(engine: &Engine, keep: usize, all: bool, dry_run: bool, output: Output) -> Result<Exit> {
    let sweep = engine.gc(if all { 0 } else { keep }, all, dry_run)?;
    let runs = sweep.runs;
    let s = plural(runs);
    let size = indicatif::HumanBytes(sweep.bytes);
    let sentence = if dry_run {
        t!("This would delete {runs} run{s} and free {size}.", "将删除 {runs} 次运行，释放 {size}。")
    } else {
        t!("Deleted {runs} run{s} and freed {size}.", "已删除 {runs} 次运行，释放 {size}。")
    };
    Ok(output.sentence(&sentence, sweep))
}
