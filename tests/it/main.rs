//! Tests of the program as users run it, each in a throwaway home.
//!
//! With `DSH_CATALOG` set to the catalog that `tests/dsh/install` makes, dsh's own packages check every
//! catalog that a test looks at. The tests marked `#[ignore]` need that, or the public data in
//! `DSH_SKILLS_TEST_DATA`.

mod support;

mod archives;
mod data;
#[cfg(unix)]
mod docs;
mod doctor;
mod dotfiles;
mod editing;
#[cfg(debug_assertions)]
mod faults;
mod formats;
mod host;
#[cfg(target_os = "linux")]
mod limits;
mod manifest;
mod output;
mod properties;
mod reconcile;
mod remote;
mod repair;
mod servers;
mod watch;
