//! What dsh keeps in its private files. They are read if they are there, and never written.

use std::path::PathBuf;

use serde_json::Value;

use crate::base::{Env, paths};

/// The projects of the workspaces that dsh has opened.
pub(crate) fn workspaces(env: &Env) -> Vec<PathBuf> {
    let stored = std::fs::read(env.dsh_home.join("storages/workspace.json")).ok();
    let stored: Value = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let rows = stored["tables"]["workspaces"].as_object().into_iter().flat_map(|table| table.values());
    let folders = rows.filter_map(|row| row["path"].as_str()).map(PathBuf::from).filter(|folder| folder.is_dir());
    folders.map(|folder| paths::repository(&folder).unwrap_or(&folder).to_owned()).collect()
}

/// The language chosen in dsh's settings.
pub(crate) fn locale(env: &Env) -> Option<String> {
    let settings: Value = serde_yaml::from_slice(&std::fs::read(env.dsh_home.join("settings.yaml")).ok()?).ok()?;
    Some(settings["locale"]["preference"].as_str()?.to_owned())
}
