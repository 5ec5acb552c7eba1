//! The only writer of skills, manifests, locks and state. It knows what to do, and never why.
//!
//! A commit stages new content where dsh can't see it, syncs, writes a journal, checks that the disk
//! is still as planned, renames, and syncs again. An error rolls it back. After a crash, the next
//! run finishes it. Every byte that a rename displaces lands in the run's folder in history.
//!
//! The run's folder is `pending` in the state folder until the run is complete. It holds `new` for
//! staged content, `old` for displaced content, and the journal. A rename can't cross filesystems, so
//! a run that writes to another one has a hidden *mount folder* there, with its own `new` and `old`.

pub(crate) mod bases;
#[cfg(unix)]
mod chmod;
mod commit;
mod credentials;
mod disk;
mod fault;
pub(crate) mod history;
mod journal;
mod layout;
mod op;
mod preflight;
mod recover;
pub(crate) mod reverse;
mod run_folder;
pub(crate) mod shelf;
mod stage;
mod sync;
pub(crate) mod trim;
mod writer;

pub(crate) use self::commit::Transaction;
pub(crate) use self::op::{Item, Op, Verb};
pub(crate) use self::preflight::check;
pub(crate) use self::writer::{Writer, create_state_folder, is_pending};
