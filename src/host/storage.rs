//! What dsh keeps in its private files. They are read if they are there, and never written.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::base::document::Document;
use crate::base::{Env, paths};

/// The projects of the workspaces that dsh has opened.
pub(crate) fn workspaces(env: &Env) -> Vec<PathBuf> {
    let stored = std::fs::read(workspaces_file(env)).ok();
    let stored: Value = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let rows = stored["tables"]["workspaces"].as_object().into_iter().flat_map(|table| table.values());
    let folders = rows.filter_map(|row| row["path"].as_str()).map(PathBuf::from).filter(|folder| folder.is_dir());
    folders.map(|folder| paths::repository(&folder).unwrap_or(&folder).to_owned()).collect()
}

pub(crate) fn workspaces_file(env: &Env) -> PathBuf {
    env.dsh_home.join("storages").join("workspace.json")
}

/// The language chosen in dsh's settings. Each profile has its own, and the one saved last counts.
pub(crate) fn locale(env: &Env) -> Option<String> {
    const PATCH: &str = "cordis.patch.yml";
    let profiles = std::fs::read_dir(env.dsh_home.join("profiles")).into_iter().flatten().flatten();
    let mut files: Vec<_> = profiles.map(|profile| profile.path().join(PATCH)).collect();
    files.sort_by_key(|file| std::cmp::Reverse(file.metadata().and_then(|meta| meta.modified()).ok()));
    // The patch in dsh's home is applied over every profile's.
    files.insert(0, env.dsh_home.join(PATCH));

    let in_patch = |file: &PathBuf| {
        let rows = read_yaml(file)?;
        let mut locale_rows = rows.as_sequence()?.iter().rev().filter(|row| row["id"] == "locale");
        locale_rows.find_map(|row| Some(row["config"]["preference"].as_str()?.to_owned()))
    };
    // dsh 0.1 keeps it in a file of its own.
    let in_settings = || {
        let settings = read_yaml(&env.dsh_home.join("settings.yaml"))?;
        Some(settings["locale"]["preference"].as_str()?.to_owned())
    };
    files.iter().find_map(in_patch).or_else(in_settings)
}

fn read_yaml(file: &Path) -> Option<serde_yaml::Value> {
    serde_yaml::from_str(&Document::read(file).ok()??.text).ok()
}
