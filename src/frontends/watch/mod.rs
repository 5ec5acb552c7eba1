//! Watching files: the daemon that applies changes, the service that starts it, and the panel's count of changes.

mod backoff;
pub(crate) mod changes;
mod claim;
mod daemon;
mod events;
mod fetcher;
mod message;
pub(crate) mod service;

pub(crate) use daemon::{Daemon, Log};
pub(crate) use message::Message;
