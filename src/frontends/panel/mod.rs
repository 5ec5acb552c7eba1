//! The settings panel: one set of calls and one script, shown inside dsh or on a page of its own.

pub(crate) mod api;
pub(crate) mod package;
pub(crate) mod plugin;
mod protocol;
mod reviewed;
pub(crate) mod server;
mod state;
pub(crate) mod stdio;
#[cfg(test)]
mod typescript;
mod upload;
