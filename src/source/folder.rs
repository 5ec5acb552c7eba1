//! A folder, or a single file, on this machine.

use std::path::{Path, PathBuf};

use super::recorder::StatRecorder;
use super::store::{Node, Store, link_escapes, link_loops, refused};
use crate::base::content::Consumer;
use crate::base::privacy::{Barred, Privacy};
use crate::base::problem::{is_absent, optional};
use crate::base::stamp::under;
use crate::base::{Result, git_folder, paths, t};
use crate::host::MAIN;

/// A store that reads straight from the disk. A file's key is its path.
pub(super) struct Folder {
    pub base: PathBuf,
    pub home: PathBuf,
    /// Whether a link that leads out or loops counts as missing, and a special file as absent.
    pub lenient: bool,
}

impl Folder {
    /// Links may lead anywhere in the source's repository, unless that is the whole home folder.
    fn contains(&self, real: &Path) -> bool {
        let base = paths::real(&self.base);
        let boundary = match paths::repository(&base) {
            Some(repository) if !paths::real(&self.home).starts_with(repository) => repository,
            _ => &base,
        };
        real.strip_prefix(boundary).is_ok_and(|inside| !inside.iter().any(git_folder::is_its_name))
    }
}

fn node(path: String, kind: std::fs::FileType) -> Node {
    match kind {
        _ if kind.is_symlink() => Node::Link,
        _ if kind.is_dir() => Node::Folder,
        _ if kind.is_file() => Node::File { key: path, executable: false, privacy: Privacy::default() },
        _ => Node::Special,
    }
}

impl Store for Folder {
    fn resolve(&self, path: &str, recorder: Option<&mut StatRecorder>) -> Result<Option<(String, Node)>> {
        let full = under(&self.base, path);
        let is_linked =
            !path.is_empty() && paths::parents(path).chain([path]).any(|part| under(&self.base, part).is_symlink());
        let meta = match recorder {
            Some(recorder) => {
                recorder.fingerprint.behind_link |= is_linked;
                recorder.record(path)
            }
            None => std::fs::metadata(&full),
        };
        let refuse = |problem| if self.lenient { Ok(None) } else { Err(problem) };
        // A skill that is linked in file by file still has its SKILL.md.
        let is_excused = self.lenient && path.starts_with(MAIN);
        if is_linked && !is_excused && !self.contains(&paths::real(&full)) {
            return refuse(link_escapes(path));
        }
        let meta = match meta {
            Ok(meta) => Some(meta),
            Err(error) if is_linked && !is_absent(&error) => return refuse(link_loops(path)),
            // A failure is repeated through `fs_err`, whose error names the path.
            Err(_) => optional(fs_err::metadata(&full))?,
        };
        Ok(meta.map(|meta| (path.into(), node(path.into(), meta.file_type()))))
    }

    fn children(&self, folder: &str, recorder: Option<&mut StatRecorder>) -> Result<Vec<(String, Node)>> {
        if let Some(recorder) = recorder {
            // A folder that can't be read fails below, with a better message.
            let _ = recorder.record(folder);
        }
        let mut children = Vec::new();
        for entry in fs_err::read_dir(under(&self.base, folder))? {
            let entry = entry?;
            let name = entry.file_name().into_string().map_err(|name| {
                refused(&paths::join(folder, &name.to_string_lossy()), t!("its name is not UTF-8", "名称不是 UTF-8"))
            })?;
            let node = node(paths::join(folder, &name), entry.file_type()?);
            if self.lenient && matches!(node, Node::Special) {
                continue;
            }
            children.push((name, node));
        }
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(children)
    }

    fn read(&self, key: &str, consume: Consumer) -> std::io::Result<()> {
        consume(&mut fs_err::File::open(under(&self.base, key))?)
    }

    fn record_file(&self, path: &str, recorder: &mut StatRecorder) -> Result<Option<std::fs::Metadata>> {
        Ok(recorder.record(path).ok())
    }

    fn barred_from(&self, folder: &str) -> Barred {
        Barred::at(&under(&self.base, folder))
    }

    fn is_folder(&self) -> bool {
        true
    }
}
