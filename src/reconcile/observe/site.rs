//! Where a skill's files are in a root.

use std::path::{Path, PathBuf};

use crate::base::stamp::under;
use crate::host::scan::{Entry, Scan, main_file};
use crate::host::{MAIN, OFF};
use crate::state::Install;

/// A skill's folder, or a flat skill's file, whether or not anything is there yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    /// The folder's name, or a flat skill's file name when it is on.
    pub file_name: String,
    pub flat: bool,
    /// Whether the Markdown file has the name that dsh looks for.
    pub on: bool,
}

impl Site {
    pub fn of_install(install: &Install, scan: &Scan) -> Self {
        let on = scan.entry(&install.file_name).is_none_or(|entry| entry.on);
        Self { file_name: install.file_name.clone(), flat: install.flat, on }
    }

    pub fn of_entry(entry: &Entry) -> Self {
        Self { file_name: entry.file_name.clone(), flat: entry.flat, on: entry.on }
    }

    /// The folder, or a flat skill's file.
    pub fn path(&self, root: &Path) -> PathBuf {
        if self.flat { under(root, &main_file(&self.file_name, true, self.on)) } else { root.join(&self.file_name) }
    }

    /// A file of the skill, as a path below [`Site::path`].
    pub fn inner(&self, path: &str) -> String {
        match path {
            _ if self.flat => String::new(),
            MAIN if !self.on => [MAIN, OFF].concat(),
            path => path.into(),
        }
    }

    /// The full path of a file of the skill.
    pub fn file(&self, root: &Path, path: &str) -> PathBuf {
        under(&self.path(root), &self.inner(path))
    }
}
