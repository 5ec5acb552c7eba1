//! Vocabulary and file plumbing that every other module shares. Nothing here knows what a skill is.

pub(crate) mod cache;
pub(crate) mod content;
pub(crate) mod digest;
pub(crate) mod document;
pub(crate) mod env;
pub(crate) mod error_kind;
pub(crate) mod file_lock;
pub(crate) mod frame;
pub(crate) mod git_folder;
pub(crate) mod limits;
pub(crate) mod lines;
pub(crate) mod paths;
pub(crate) mod pattern;
pub(crate) mod privacy;
pub(crate) mod problem;
pub(crate) mod remedy;
pub(crate) mod shell;
pub(crate) mod stamp;
pub(crate) mod text;
pub(crate) mod url;
#[cfg(windows)]
mod windows;

pub(crate) use digest::Digest;
pub(crate) use env::Env;
pub(crate) use error_kind::ErrorKind;
pub(crate) use foldhash::{HashMap, HashSet};
pub(crate) use problem::{Problem, Result};
pub(crate) use remedy::Remedy;
pub(crate) use text::{Text, t};
