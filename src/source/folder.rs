//! A folder, or a single file, on this machine.

use std::path::{Path, PathBuf};

use super::Seen;
use super::store::{Node, Store, leaves, loops, refused};
use crate::base::content::Reading;
use crate::base::problem::{is_absent, optional};
use crate::base::stamp::{is_executable, under};
use crate::base::{Result, paths, t};
use crate::host::MAIN;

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
        let repository = paths::repository(&base).filter(|repository| !paths::real(&self.home).starts_with(repository));
        real.strip_prefix(repository.unwrap_or(&base)).is_ok_and(|inside| !inside.iter().any(|part| part == ".git"))
    }
}

fn node(path: String, kind: std::fs::FileType) -> Node {
    match kind {
        _ if kind.is_symlink() => Node::Link,
        _ if kind.is_dir() => Node::Folder,
        _ if kind.is_file() => Node::File { key: path, executable: false },
        _ => Node::Special,
    }
}

impl Store for Folder {
    fn resolve(&self, path: &str, seen: Option<&mut Seen>) -> Result<Option<(String, Node)>> {
        let full = under(&self.base, path);
        let is_linked =
            !path.is_empty() && paths::parents(path).chain([path]).any(|part| under(&self.base, part).is_symlink());
        let meta = match seen {
            Some(seen) => {
                seen.witnesses.behind_link |= is_linked;
                seen.see(path)
            }
            None => std::fs::metadata(&full),
        };
        let refuse = |problem| if self.lenient { Ok(None) } else { Err(problem) };
        // A skill that is linked in file by file still has its SKILL.md.
        let is_excused = self.lenient && path.starts_with(MAIN);
        if is_linked && !is_excused && !self.contains(&paths::real(&full)) {
            return refuse(leaves(path));
        }
        match meta {
            Err(error) if is_linked && !is_absent(&error) => refuse(loops(path)),
            Err(_) => {
                Ok(optional(fs_err::metadata(&full))?.map(|meta| (path.into(), node(path.into(), meta.file_type()))))
            }
            Ok(meta) => Ok(Some((path.into(), node(path.into(), meta.file_type())))),
        }
    }

    fn children(&self, folder: &str, seen: Option<&mut Seen>) -> Result<Vec<(String, Node)>> {
        seen.map(|seen| seen.see(folder));
        let mut children = Vec::new();
        for entry in fs_err::read_dir(under(&self.base, folder))? {
            let entry = entry?;
            let name = entry.file_name().into_string().map_err(|name| {
                refused(&paths::join(folder, &name.to_string_lossy()), t!("its name is not UTF-8", "名称不是 UTF-8"))
            })?;
            let node = node(paths::join(folder, &name), entry.file_type()?);
            children.extend((!self.lenient || !matches!(node, Node::Special)).then_some((name, node)));
        }
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(children)
    }

    fn read(&self, key: &str, consume: Reading) -> std::io::Result<()> {
        consume(&mut fs_err::File::open(under(&self.base, key))?)
    }

    fn note(&self, path: &str, seen: &mut Seen) -> Result<Option<bool>> {
        Ok(seen.see(path).ok().map(|meta| is_executable(&meta)))
    }

    fn is_folder(&self) -> bool {
        true
    }
}
