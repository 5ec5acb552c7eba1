//! Tests of the program as users run it, each in a throwaway home.
//!
//! With `DSH_CATALOG` set to the catalog that `tests/dsh/install` makes, dsh's own packages check every
//! catalog that a test looks at. The tests marked `#[ignore]` need that, or the public data in
//! `DSH_SKILLS_TEST_DATA`.

mod support;

mod archives;
mod data;
mod declarations;
#[cfg(unix)]
mod docs;
mod doctor;
mod dotfiles;
mod editing;
#[cfg(debug_assertions)]
mod edits;
mod faults;
mod forget;
mod formats;
mod host;
#[cfg(target_os = "linux")]
mod limits;
mod manifest;
#[cfg(unix)]
mod matrix;
#[cfg(unix)]
mod merge;
mod output;
mod own_files;
mod properties;
#[cfg(unix)]
mod random_ops;
mod reconcile;
#[cfg(unix)]
mod released_home;
mod remote;
mod repair;
#[cfg(unix)]
mod secrets;
mod servers;
#[cfg(unix)]
mod snapshots;
mod stalled_panel;
#[cfg(unix)]
mod trust;
#[cfg(unix)]
mod unwritable;
mod watch;
mod watch_git;
mod watch_shell;
