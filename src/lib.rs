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
//! The modules are listed bottom up: each uses only those above it in this file.

#![warn(missing_docs)]

mod base;

mod host;

mod source;

mod manifest;

mod state;

mod transaction;

mod resolve;

mod observe;

mod plan;

mod engine;

mod api;

mod frontends;

#[doc(hidden)]
pub use frontends::cli;

pub use api::request::{Relocation, Request, Switch};
pub use base::env::Env;
pub use base::error_kind::ErrorKind;
pub use base::problem::{Problem, Result};
pub use base::remedy::Remedy;
pub use base::text::{Lang, Text};
pub use engine::{
    Addition, Authored, Details, Diagnosis, Engine, Finding, LayerInfo, Listing, Modified, Offer, Options, Report,
    Skill, Status, Sweep, Target,
};
pub use host::Scope;
pub use manifest::SCHEMA;
pub use manifest::State;
pub use plan::{Action, Catalog, Change, Side};
pub use source::{Network, Progress, Transfer};
pub use transaction::history::{HistoryChange, Run};
