//! How a request is carried out.

use crate::source::Network;

/// How a run behaves.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Report what would be done, and change nothing.
    pub dry_run: bool,
    /// Include the text diff.
    pub diff: bool,
    /// Fail if the lock would change.
    pub locked: bool,
    /// Whether sources may be fetched.
    pub network: Network,
    /// Who wins where a local edit and the source disagree.
    pub side: Side,
    /// After an edit, reconcile only the skills that it names, and leave other changes pending.
    pub narrow: bool,
}

/// Who wins where a local edit and the source disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Side {
    /// Edits are kept and merged, and a collision is a problem.
    #[default]
    Neither,
    /// The source wins, and the edits go to history.
    Source,
    /// Where the two collide, the edited lines stay.
    Mine,
    /// Where the two collide, the source's file is taken. Other edits stay.
    Theirs,
}
