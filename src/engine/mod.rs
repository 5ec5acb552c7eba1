//! The library's entry point. It loads a workspace, calls a command or a query, and commits the plan.

mod dispatch;
mod git_activity;
mod instance;
mod label;
mod queries;
mod run;
mod shell;
mod shortcuts;
mod watching;

pub use self::instance::Engine;
pub(crate) use self::watching::Watching;
pub(crate) use crate::api::WatchTargets;
pub(crate) use crate::commands::plugin_report::ReportedSkill;
