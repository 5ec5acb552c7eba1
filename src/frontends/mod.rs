//! The ways in: the command line, the panel, the agent tool and the daemon. Each only translates.

pub mod cli;
pub(crate) mod markdown;
pub(crate) mod mcp;
pub(crate) mod panel;
pub(crate) mod tool;
pub(crate) mod watch;
