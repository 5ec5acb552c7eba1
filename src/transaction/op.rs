//! The few things that a run can do to the disk. Each is one rename, and each has an inverse.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::Digest;
use crate::base::content::NewFile;
use crate::base::document::Document;

/// Files by their path below an operation's path. The empty path is that path itself.
pub(crate) type FileDigests = Vec<(String, Digest)>;

/// Something to put on disk.
#[derive(Clone)]
pub(crate) enum Item {
    File(NewFile),
    Folder(Vec<(String, NewFile)>),
    /// An exact copy of a file, folder or link.
    Copy(PathBuf),
    /// Such a copy, with these operations on paths in the original done to the copy instead.
    ChangedCopy(PathBuf, Vec<Op>),
    Link(PathBuf),
}

impl Item {
    /// The files that are known by content.
    pub fn files(&self) -> Vec<(&str, &NewFile)> {
        match self {
            Self::File(file) => vec![("", file)],
            Self::Folder(files) => files.iter().map(|(path, file)| (path.as_str(), file)).collect(),
            Self::Copy(_) | Self::ChangedCopy(..) | Self::Link(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verb {
    /// Creates the path, and the folders above it.
    Put,
    /// Swaps one file for another, so that it is never missing.
    Replace,
    Remove,
    Rename(PathBuf),
    /// Removes a folder if it is empty.
    Tidy,
}

/// What is at an operation's path before it, or after.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub files: FileDigests,
    /// Whether a source can give these files again, so that history need not keep them for ever.
    pub rebuildable: bool,
    /// The path that must still exist for that to hold.
    pub source: Option<PathBuf>,
}

/// One change to one path.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Op {
    pub path: PathBuf,
    pub verb: Verb,
    pub old: Contents,
    /// Whether to refuse if a file of `old` has other content by now.
    pub strict: bool,
    pub new: Contents,
    /// The bytes written to a file that people also edit, from which `undo` can merge.
    pub document: Option<Vec<u8>>,
    /// What to put there. The journal does not hold it, since it is staged by then.
    #[serde(skip)]
    pub item: Option<Item>,
}

impl Op {
    fn bare(path: PathBuf, verb: Verb) -> Self {
        Self {
            path,
            verb,
            old: Contents::default(),
            strict: true,
            new: Contents::default(),
            document: None,
            item: None,
        }
    }

    pub fn put(path: PathBuf, item: Item) -> Self {
        let files = item.files().into_iter().map(|(path, file)| (path.to_owned(), file.digest)).collect();
        Self { new: Contents { files, ..Contents::default() }, item: Some(item), ..Self::bare(path, Verb::Put) }
    }

    /// Replaces the file that has the digest `old`, or creates it if that is `None`.
    pub fn write(path: PathBuf, old: Option<Digest>, file: NewFile) -> Self {
        let put = Self::put(path, Item::File(file));
        match old {
            Some(old) => Self {
                verb: Verb::Replace,
                old: Contents { files: vec![(String::new(), old)], ..Contents::default() },
                ..put
            },
            None => put,
        }
    }

    /// Writes a document, provided that its file is still as it was read.
    pub fn save(document: &Document) -> Self {
        let bytes = document.encode();
        let write = Self::write(document.path.clone(), document.on_disk, NewFile::of(bytes.clone()));
        Self { document: Some(bytes), ..write }.rebuildable(true, true)
    }

    /// Moves whatever is at `path` to history. `known` are the files in it that a source gave.
    pub fn remove(path: PathBuf, known: FileDigests) -> Self {
        Self {
            old: Contents { files: known, rebuildable: true, source: None },
            strict: false,
            ..Self::bare(path, Verb::Remove)
        }
    }

    /// Removes one file, provided that it still has this digest.
    pub fn remove_file(path: PathBuf, old: Digest) -> Self {
        Self {
            old: Contents { files: vec![(String::new(), old)], ..Contents::default() },
            ..Self::bare(path, Verb::Remove)
        }
    }

    pub fn rename(from: PathBuf, to: PathBuf) -> Self {
        Self::bare(from, Verb::Rename(to))
    }

    pub fn tidy(folder: PathBuf) -> Self {
        Self::bare(folder, Verb::Tidy)
    }

    /// Closes the folders around a source's file that was just written, as they are closed in the source.
    pub(super) fn close_folders(&self) {
        if let Some(Item::File(file)) = &self.item
            && self.new.rebuildable
        {
            // The file is in place by now. If this fails, it counts as drift, and the next run tries again.
            let _ = file.privacy.close_folders(&self.path);
        }
    }

    /// Says that a source can give the new content again.
    pub fn of_source(self) -> Self {
        self.rebuildable(false, true)
    }

    /// Says for the old and the new content whether a source can give it again.
    pub fn rebuildable(mut self, old: bool, new: bool) -> Self {
        self.old.rebuildable = old;
        self.new.rebuildable = new;
        self
    }
}
