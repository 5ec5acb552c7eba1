//! What each command does with its arguments.

mod change;
mod daemon;
mod dispatch;
mod history;
mod inspect;
mod merge;
mod panel;
mod shell;

pub(super) use dispatch::dispatch;
pub(super) use shell::answer_shell;
