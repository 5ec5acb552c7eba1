//! The command line: from arguments to the engine, and from its results to text, JSON and exit codes.
//!
//! A new command needs a variant in `args`, a place under a heading in `help`, and an arm in `commands::dispatch`.

mod args;
mod candidates;
mod commands;
mod debug_log;
mod editor;
mod help;
mod language;
mod output;
mod render;
mod start;
mod stream;
mod terminal;
mod usage;
mod wrap;

pub use start::main;
