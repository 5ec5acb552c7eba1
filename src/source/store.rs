//! The one view that discovery and validation have of every kind of source.

use std::sync::Arc;

use super::recorder::StatRecorder;
use crate::base::ErrorKind;
use crate::base::content::{Blobs, Consumer, Content, NewFile};
use crate::base::privacy::{Barred, Privacy};
use crate::base::stamp::StatFingerprint;
use crate::base::{Problem, Result, Text, limits, t};

/// What is at one path of a source.
#[derive(Clone)]
pub(super) enum Node {
    Folder,
    /// `key` is what [`Store::read`] takes.
    File {
        key: String,
        executable: bool,
        privacy: Privacy,
    },
    Link,
    /// A git submodule, at this commit.
    Module(String),
    /// A pipe, socket or device.
    Special,
}

/// Lists and reads the files of a source. Paths are relative and `/`-separated; the empty one is the
/// source itself.
///
/// A store on this machine tells the `recorder`, if given one, of each path that it looks at.
pub(super) trait Store: Send + Sync {
    /// What is at `path`, links followed, and the path to ask for its children by. `None` if nothing is.
    fn resolve(&self, path: &str, recorder: Option<&mut StatRecorder>) -> Result<Option<(String, Node)>>;

    /// A folder's entries, sorted by name, links not followed.
    fn children(&self, folder: &str, recorder: Option<&mut StatRecorder>) -> Result<Vec<(String, Node)>>;

    fn read(&self, key: &str, consume: Consumer) -> std::io::Result<()>;

    /// Records a file that is about to be read. Returns its metadata, if the listing could not tell its mode.
    fn record_file(&self, _path: &str, _recorder: &mut StatRecorder) -> Result<Option<std::fs::Metadata>> {
        Ok(None)
    }

    /// Who may not enter a folder.
    fn barred_from(&self, _folder: &str) -> Barred {
        Barred::NOBODY
    }

    /// What every value computed from `part` depends on, such as the archive that holds it.
    fn initial_fingerprint(&self, _part: &str) -> StatFingerprint {
        StatFingerprint::default()
    }

    /// Whether it is a folder of the user's, in which tools leave their own files.
    fn is_folder(&self) -> bool {
        false
    }

    /// Whether files should be asked for in batches before they are read.
    fn is_lazy(&self) -> bool {
        false
    }

    /// Fetches these files in one request, so that reading them needs no further one.
    fn prefetch(&self, _keys: &[String]) -> Result<()> {
        Ok(())
    }

    /// A submodule's files, and what to put before their keys to read them here.
    fn module(&self, _path: &str) -> Option<(String, Arc<dyn Store>)> {
        None
    }

    /// The key of the content that a Git LFS pointer stands for.
    fn large_file(&self, _key: &str) -> Option<String> {
        None
    }
}

/// The whole of one file, unless it is larger than `limit`.
pub(super) fn bytes(store: &dyn Store, key: &str, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    store.read(key, &mut |reader| {
        bytes = limits::read_up_to(reader, limit)?;
        Ok(())
    })?;
    Ok(bytes)
}

/// An entry that makes a whole source or skill unsafe to install.
pub(super) fn refused(entry: &str, reason: Text) -> Problem {
    Problem::new(ErrorKind::UnsafeSource, t!("`{entry}` is refused", "已拒绝 `{entry}`").because(&reason))
        .hint(t!("remove or rename that entry in the source", "请在来源中删除或重命名该条目"))
}

pub(super) fn link_escapes(link: &str) -> Problem {
    refused(link, t!("the link leaves the source", "链接指向来源之外"))
}

pub(super) fn link_loops(link: &str) -> Problem {
    refused(link, t!("the link loops", "链接形成循环"))
}

/// Files in memory or elsewhere, by position.
pub(super) struct Files(pub Vec<NewFile>);

impl Blobs for Files {
    fn read(&self, key: &str, consume: Consumer) -> std::io::Result<()> {
        let file = key.parse().ok().and_then(|index: usize| self.0.get(index));
        Content::read(&file.ok_or(std::io::ErrorKind::NotFound)?.content, consume)
    }
}
