//! One owned snapshot of everything that a command looks at: manifests, roots, collections and the state.
//!
//! [`Workspace::declaration`] is the one answer to "what declares this skill, with which source and state?". A command
//! reads a workspace and returns an [`Edit`]; [`Workspace::with_edit`] gives the workspace as that edit leaves it.

mod caches;
mod catalog;
mod collections;
mod declaration;
mod edit;
pub(crate) mod exclude_file;
mod ids;
mod pins;
mod release;
mod renamed_projects;
mod roots;
mod select;
mod snapshot;
mod tables;

pub(crate) use self::caches::{Caches, Drift};
pub(crate) use self::catalog::{CatalogEntry, Holder, PlannedHolders, Winner};
pub(crate) use self::declaration::{Declaration, DeclaredSource, Rule};
pub(crate) use self::edit::{CarriedSkill, Edit, Removal, Resolution, Table};
pub(crate) use self::ids::{RootId, SkillId, SkillName};
pub(crate) use self::pins::{PinPolicy, Refresh, lock_outdated};
pub(crate) use self::roots::{Root, is_layer_active};
pub(crate) use self::select::{is_meant_as_skill, read_only_scope, select_names, unknown_skill};
pub(crate) use self::snapshot::Workspace;
