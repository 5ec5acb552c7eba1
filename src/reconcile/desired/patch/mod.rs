//! A skill's local edits as a file that can be versioned, and merged into each later version of the source.

mod format;
mod hunks;
mod merge;

pub(crate) use self::merge::{Patch, PatchConflict};
