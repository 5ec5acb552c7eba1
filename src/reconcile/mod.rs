//! From a workspace and an edit to a plan, in four steps:
//!
//! 1. [`desired`] works out what is wanted of each name in each root, and reads the sources.
//! 2. [`observe`] reads what the disk holds for each of those.
//! 3. [`plan`] decides the operations. It is a function of those two, and does no I/O.
//! 4. [`build_plan`] adds the manifests and locks, and makes the report and the transaction.

mod build_plan;
pub(crate) mod desired;
pub(crate) mod followed;
pub(crate) mod git_exclude;
mod next_lock;
pub(crate) mod observe;
mod owners;
pub(crate) mod plan;
mod predict;
mod reconciliation;
mod review;
mod run_plan;
mod unwritable;
mod watch_targets;

pub(crate) use self::build_plan::{RunSettings, build_plan, history_change};
pub(crate) use self::followed::followed_names;
pub(crate) use self::predict::catalog_after_ops;
pub(crate) use self::reconciliation::Reconciliation;
pub use self::run_plan::Plan;
pub(crate) use self::watch_targets::watch_targets;
