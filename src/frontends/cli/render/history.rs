//! The text of `history`.

use std::path::PathBuf;

use console::style;

use super::cells::{action, one_line};
use crate::base::text::some_of;
use crate::frontends::cli::language::say;
use crate::frontends::cli::stream::Stream;
use crate::frontends::cli::wrap::LongWords;
use crate::frontends::table::{GAP, columns};
use crate::{Action, Env, HistoryChange, Run};

/// The runs, and then where history keeps each `displaced` path.
pub(crate) fn table(env: &Env, runs: &[Run], displaced: &[(PathBuf, PathBuf)]) -> String {
    if runs.is_empty() {
        return say("No runs yet.\n", "还没有运行记录。\n").into();
    }
    let runs: Vec<_> = runs.iter().map(row).collect();
    let displaced: Vec<_> = displaced
        .iter()
        .map(|(path, kept)| {
            vec![one_line(&env.show(path)), say("is kept at", "保存在").into(), one_line(&env.show(kept))]
        })
        .collect();
    Stream::Out.fit(columns(&runs, "")) + &Stream::Out.fit_with(columns(&displaced, GAP), LongWords::KeepWhole)
}

fn row(run: &Run) -> Vec<String> {
    let time = match run.time.parse::<jiff::Timestamp>() {
        Ok(time) => time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string(),
        Err(_) => run.time.clone(),
    };
    let mut command = match run.undoes {
        Some(id) => format!("undo {id}"),
        None => one_line(&run.command),
    };
    if run.undone {
        command += say(" (undone)", "（已撤销）");
    }
    let changes: Vec<_> = run.changes.iter().map(change).collect();
    vec![style(run.id).bold().to_string(), style(time).dim().to_string(), command, some_of(&changes)]
}

fn change(change: &HistoryChange) -> String {
    // A later release may have written an action that this one does not know.
    let label = Action::from_key(&change.action).map_or_else(|| one_line(&change.action), action);
    format!("{label} {}", one_line(&change.name))
}
