//! Where a skill with edits or own files waits while nothing declares it.
//!
//! `shelf/NAME-ROOT/SOURCE/` in the state folder holds an exact copy of the skill, and beside it a [`Label`].
//! Runs fill and empty it through ordinary operations. Neither the trimming of history nor `gc` touches it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::frame;
use crate::base::{Digest, Result};
use crate::state::{Install, RootKey};

const VERSION: u32 = 1;
/// The name of the file that holds the [`Label`]. No skill's name starts with a dot.
pub(crate) const LABEL: &str = ".label";

/// What the state knew of a skill when it left its root.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Label {
    pub install: Install,
    pub git_excluded: Vec<String>,
}

impl Label {
    pub fn encode(&self) -> std::io::Result<Vec<u8>> {
        frame::encode(VERSION, self)
    }

    /// The label in a skill's place on the shelf; `None` if there is no intact one.
    pub fn read(place: &Path) -> Result<Option<Self>> {
        frame::read(VERSION, &place.join(LABEL))
    }
}

pub(crate) fn folder(state_dir: &Path) -> PathBuf {
    state_dir.join("shelf")
}

/// The folder for one name in one root. It has a place for each source that has given that name.
pub(crate) fn folder_of_name(shelf: &Path, root: &RootKey, name: &str) -> PathBuf {
    let root = match root {
        RootKey::Global => "global".to_owned(),
        RootKey::At(path) => short(path.as_os_str().as_encoded_bytes()),
    };
    let name: String = name.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    shelf.join(format!("{name}-{root}"))
}

/// The place for a skill from the source with this [`Install::origin`] and [`Install::local`].
pub(crate) fn place(folder_of_name: &Path, origin: &str, local: Option<&Path>) -> PathBuf {
    let source = match (local, origin.rsplit_once('@')) {
        // A path is the same source however it is spelled, unless a `subdir` follows it.
        (Some(path), _) if Path::new(origin).file_name() == path.file_name() => path.to_string_lossy().into_owned(),
        (Some(path), _) => format!("{}\0{origin}", path.display()),
        // A repository is the same source at any commit.
        (None, Some((address, commit))) if commit.chars().all(|c| c.is_ascii_hexdigit()) => address.to_owned(),
        (None, _) => origin.to_owned(),
    };
    folder_of_name.join(short(source.as_bytes()))
}

fn short(bytes: &[u8]) -> String {
    format!("{:.16}", Digest::of(bytes))
}

/// The entries of a folder, or none if it is not there.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The installs of all the skills on the shelf.
pub(super) fn installs(state_dir: &Path) -> Result<Vec<Install>> {
    let mut installs = Vec::new();
    for place in entries(&folder(state_dir)).iter().flat_map(|name| entries(name)) {
        installs.extend(Label::read(&place)?.map(|label| label.install));
    }
    Ok(installs)
}
