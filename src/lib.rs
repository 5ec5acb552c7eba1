//! Makes DeepSeek Harness (dsh) offer exactly the skills that a `skills.toml` declares.
//!
//! ```no_run
//! use dsh_skills::{Engine, Env, Options};
//!
//! let engine = Engine::new(Env::from_process()?);
//! let report = engine.apply(&[], &Options::default())?;
//! println!("dsh offers {} skills", report.catalog.offered);
//! # Ok::<(), dsh_skills::Problem>(())
//! ```
//!
//! Every change is a [`Request`]. [`Engine::run`] carries one out at once. To look first, [`Engine::prepare`] returns
//! a [`Plan`], and [`Engine::commit`] then applies exactly that plan.

#![warn(missing_docs)]

// The modules are listed bottom up: each uses only those above it. The blank lines keep the formatter from sorting them.

mod base;

mod host;

mod source;

mod manifest;

mod state;

mod transaction;

mod api;

mod workspace;

mod reconcile;

mod queries;

mod commands;

mod engine;

mod frontends;

pub use api::{
    Action, Addition, Authored, Catalog, Change, Conflict, ConflictedFile, Details, Diagnosis, Finding, LayerInfo,
    Listing, Modified, Offer, Options, Relocation, Report, Request, Side, Skill, Status, Sweep, Switch, Target,
};
pub use base::env::Env;
pub use base::error_kind::ErrorKind;
pub use base::problem::{Problem, Result};
pub use base::remedy::Remedy;
pub use base::text::{Lang, Text};
pub use engine::Engine;
#[doc(hidden)]
pub use frontends::cli;
pub use host::Scope;
pub use manifest::{SCHEMA, State};
pub use reconcile::Plan;
pub use source::{Network, Progress, Transfer};
pub use transaction::history::{HistoryChange, Run};
