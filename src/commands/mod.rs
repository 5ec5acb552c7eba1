//! The commands. Each reads a workspace and returns an `Edit`; it writes nothing itself.
//!
//! Kindred ones share a file: `enable` and `disable` are in `toggle`, and `move` and `copy` in `relocate`.
//!
//! `undo` and `repair` bypass the manifests, and so return a finished `Plan`.

pub(crate) mod add;
pub(crate) mod apply;
pub(crate) mod author;
pub(crate) mod capture;
pub(crate) mod forget;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod layer;
pub(crate) mod merge;
pub(crate) mod plugin_report;
pub(crate) mod relocate;
pub(crate) mod remove;
pub(crate) mod repair;
pub(crate) mod toggle;
pub(crate) mod undo;

// What several commands share.
mod npx_lock;
mod save_edits;
mod settle_patches;
mod shared_source;
mod vendor;
