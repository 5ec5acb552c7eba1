//! A file that was dropped on the panel.

use std::path::PathBuf;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use crate::base::{paths, t};
use crate::source::tree;
use crate::{Addition, ErrorKind, Problem, Result, Text};

const ENDINGS: [&str; 5] = [".zip", ".skill", ".tar.gz", ".tgz", ".md"];

/// An uploaded file in a temporary folder, which is deleted when this is dropped.
pub(super) struct Upload {
    _folder: tempfile::TempDir,
    path: PathBuf,
}

impl Upload {
    /// Writes `data`, which is in base64, under the last part of the name that the browser gave.
    pub fn save(file_name: &str, data: &str) -> Result<Self> {
        let file_name = paths::last(file_name.rsplit('\\').next().unwrap_or_default());
        if !ENDINGS.iter().any(|ending| file_name.to_lowercase().ends_with(ending)) {
            let message = t!(
                "{file_name} is not a .zip, .skill, .tar.gz or .md",
                "{file_name} 不是 .zip、.skill、.tar.gz 或 .md 文件"
            );
            return Err(Problem::new(ErrorKind::BadArchive, message));
        }
        tree::check_name(file_name, file_name)?;
        let bytes = BASE64_STANDARD.decode(data).map_err(|error| Problem::new(ErrorKind::Usage, Text::raw(error)))?;
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(file_name);
        fs_err::write(&path, bytes)?;
        Ok(Self { _folder: folder, path })
    }

    /// Adds every skill in the file.
    pub fn addition(&self) -> Addition {
        Addition {
            source: self.path.to_string_lossy().into_owned(),
            all: true,
            is_transient: true,
            ..Addition::default()
        }
    }
}
