//! From a folder, archive, URL or git repository to validated trees of files.
//!
//! Knows nothing of roots. A source is opened only when the stat cache can't answer for it.
//!
//! A [`Spec`] is a source as the manifest writes it. [`Sources`] resolves it to a [`Source`] at one
//! revision, whose `Store` lists and reads files. `discover` finds the skills in a store, and `tree`
//! hashes and checks the files of one skill.

pub(crate) mod address;
mod archive;
pub(crate) mod discover;
mod folder;
mod found;
pub(crate) mod git;
mod http;
mod id;
mod index;
mod network;
mod opened;
mod recorder;
mod registry;
mod reopening;
pub(crate) mod secrets;
mod shell_network;
mod spec;
mod spool;
mod store;
pub(crate) mod tree;

pub(crate) use self::id::SourceId;
pub(crate) use self::network::RemoteAccess;
pub use self::network::{Network, Progress, Transfer};
pub(crate) use self::opened::{Source, SourceCaches};
pub(crate) use self::registry::Sources;
pub(crate) use self::spec::{Kind, Spec, is_object_id};
