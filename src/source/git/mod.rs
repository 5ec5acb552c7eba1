//! Git sources, through the user's own `git`, so that their credentials, proxies and rewrites apply.

mod commit;
mod mergetool;
mod process;
mod repository;

pub(super) use self::commit::Commit;
pub(crate) use self::mergetool::{mergetool, setting};
pub(crate) use self::process::tracked_in;
pub(super) use self::repository::{Repository, remote_refs};
