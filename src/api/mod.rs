//! What callers of the library ask for, and what they get back. These types are plain data.

mod conflict;
mod listing;
mod options;
mod report;
mod request;
mod watch_targets;
pub(crate) mod wire;

pub use self::conflict::{Conflict, ConflictedFile};
pub use self::listing::{Details, Diagnosis, Finding, LayerInfo, Listing, Offer, Skill, Status};
pub use self::options::{Options, Side};
pub use self::report::{Action, Catalog, Change, Modified, Report, Sweep};
pub use self::request::{Addition, Authored, Relocation, Request, Switch, Target};
pub(crate) use self::watch_targets::WatchTargets;
