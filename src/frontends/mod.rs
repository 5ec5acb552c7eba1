//! The ways in: the command line, the panel, the agent tool and the daemon. Each only translates.

pub mod cli;
mod markdown;
mod mcp;
mod panel;
mod table;
mod tool;
mod watch;
