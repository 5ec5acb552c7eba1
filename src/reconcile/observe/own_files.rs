//! The files around a skill that are the user's, and no source's.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::stamp::under;
use crate::base::{HashSet, paths};
use crate::host::OFF;
use crate::reconcile::desired::recipe::Recipe;
use crate::source::secrets::{Ignored, stays_out};
use crate::state::Install;

/// What an installed skill's folders hold beside the install. Other folders are named, and not entered.
pub(super) fn beside(install: &Install, folder: &Path) -> Vec<String> {
    if folder.is_symlink() {
        return Vec::new();
    }
    let folders: BTreeSet<_> = install.files.iter().flat_map(|file| paths::parents(&file.path)).chain([""]).collect();
    let installed: HashSet<_> =
        install.files.iter().map(|file| file.path.as_str()).chain(folders.iter().copied()).collect();
    let mut own = Vec::new();
    for inner in folders {
        for entry in std::fs::read_dir(under(folder, inner)).into_iter().flatten().flatten() {
            let path = paths::join(inner, &entry.file_name().to_string_lossy());
            if !installed.contains(path.trim_end_matches(OFF)) && !path.ends_with("__pycache__") {
                own.push(path);
            }
        }
    }
    own.sort_unstable();
    own
}

/// The files of a local source that its own git would not get, or should not.
pub(super) fn secrets(recipe: &Recipe) -> Vec<String> {
    let Some(folder) = recipe.skill.local_path() else { return Vec::new() };
    if recipe.is_flat() {
        return Vec::new();
    }
    let files = recipe.source_files();
    let ignored = Ignored::new(&folder, files.iter().map(|(path, _)| path.as_str()));
    let secret = files.into_iter().filter(|(path, file)| stays_out(path, &file.content, |path| ignored.has(path)));
    secret.map(|(path, _)| path).collect()
}
