//! Git sources, through the user's own `git`, so that their credentials, proxies and rewrites apply.

mod commit;
mod ignore;
mod mergetool;
mod process;
mod reach;
mod repository;

pub(super) use self::commit::Commit;
pub(crate) use self::ignore::{ignored, is_tracked};
pub(crate) use self::mergetool::{mergetool, setting};
pub(crate) use self::process::tracked_in;
pub(crate) use self::reach::way_out;
pub(super) use self::repository::{Repository, remote_refs};
