//! `skills.toml` and `skills.lock`: parsing, layering and editing.
//!
//! Knows nothing of the skills on disk.

pub(crate) mod edit;
mod fields;
pub(crate) mod lock;
mod model;
mod parse;
pub(crate) mod set;
mod trust;
mod when;

pub use self::model::State;
pub(crate) use self::model::{Collection, Entry, Layer, Manifest, Section};

/// The manifest's JSON Schema, for editors.
pub const SCHEMA: &str = include_str!("../../skills.schema.json");
