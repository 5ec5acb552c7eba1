//! The files around a skill that are the user's, and no source's.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::stamp::under;
use crate::base::{HashSet, Text, paths, t};
use crate::host::OFF;
use crate::state::Install;

/// What an installed skill's folders hold beside the install. Other folders are named, and not entered.
pub(crate) fn beside(install: &Install, folder: &Path) -> Vec<String> {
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

/// The report's words for the files that leave with a skill, if there are any.
pub(crate) fn leaving(files: &[String]) -> Option<Text> {
    (!files.is_empty()).then(|| t!("to history with it: {list}", "一并存入历史：{list}", list = files.join(", ")))
}
