//! A source whose whole listing is in memory: an archive, a commit, or files about to be written.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Seen;
use super::store::{Files, Node, Store, leaves, loops, refused};
use crate::base::content::{Blobs, Content, NewFile, Reading};
use crate::base::stamp::StatFingerprint;
use crate::base::{HashMap, Result, limits, paths, t};

#[derive(Default)]
pub(super) struct Listing {
    /// The entries of each folder.
    folders: HashMap<String, BTreeMap<String, Node>>,
    /// The key under which each link's target can be read.
    links: HashMap<String, String>,
    /// The source itself, if it is a single file.
    single: Option<Node>,
    count: usize,
}

impl Listing {
    /// Adds an entry under the name that an archive gives it, which is not to be trusted.
    pub fn add_untrusted(&mut self, name: &str, node: Node, key: &str) -> Result<()> {
        self.count += 1;
        if self.count > limits::ENTRIES {
            return Err(limits::exceeded(t!("too many entries", "条目太多"), limits::ENTRIES));
        }
        let path = paths::confined(name)
            .ok_or_else(|| refused(name, t!("its path leaves the archive", "路径指向压缩包之外")))?;
        if path.matches('/').count() > limits::DEPTH {
            return Err(limits::exceeded(
                t!("`{name:.80}…` is nested too deep", "`{name:.80}…` 嵌套太深"),
                limits::DEPTH,
            ));
        }
        if path.is_empty() { Ok(()) } else { self.add(&path, node, key) }
    }

    pub fn add(&mut self, path: &str, node: Node, key: &str) -> Result<()> {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        if !parent.is_empty() && !self.folders.contains_key(parent) {
            self.add(parent, Node::Folder, "")?;
        }
        if let Node::Link = node {
            self.links.insert(path.into(), key.into());
        }
        let is_folder = matches!(node, Node::Folder);
        match self.folders.entry(parent.into()).or_default().insert(name.into(), node) {
            Some(Node::Folder) if is_folder => Ok(()),
            Some(_) => Err(refused(path, t!("the name appears twice", "名称重复"))),
            None => Ok(()),
        }
    }

    pub fn children(&self, folder: &str) -> Vec<(String, Node)> {
        self.folders.get(folder).into_iter().flatten().map(|(name, node)| (name.clone(), node.clone())).collect()
    }

    /// Walks `path` as a filesystem would, reading link targets with `read`.
    pub fn resolve(&self, path: &str, read: impl Fn(&str) -> Result<Vec<u8>>) -> Result<Option<(String, Node)>> {
        let mut pending: Vec<String> = path.rsplit('/').map(String::from).collect();
        let (mut at, mut node, mut hops) = (String::new(), self.single.clone().unwrap_or(Node::Folder), 0);
        while let Some(part) = pending.pop() {
            match part.as_str() {
                "" | "." => {}
                ".." if at.is_empty() => return Err(leaves(path)),
                ".." => (at, node) = (at.rsplit_once('/').map_or("", |split| split.0).to_owned(), Node::Folder),
                name => match self.folders.get(&at).and_then(|children| children.get(name)) {
                    None => return Ok(None),
                    Some(Node::Link) if hops == 40 => return Err(loops(path)),
                    Some(Node::Link) => {
                        let target =
                            String::from_utf8_lossy(&read(&self.links[&paths::join(&at, name)])?).replace('\\', "/");
                        if target.starts_with('/') || target.get(1..2) == Some(":") {
                            return Err(leaves(path));
                        }
                        pending.extend(target.rsplit('/').map(String::from));
                        hops += 1;
                    }
                    Some(child) => (at, node) = (paths::join(&at, name), child.clone()),
                },
            }
        }
        Ok(Some((at, node)))
    }

    pub fn links(&self) -> impl Iterator<Item = (&String, &String)> {
        self.links.iter()
    }
}

/// A listing with the bytes behind it.
pub(super) struct Indexed {
    pub listing: Listing,
    pub blobs: Arc<dyn Blobs>,
    /// The state of a local archive before it was opened.
    pub opened_as: StatFingerprint,
}

/// A source of these files. One with an empty path is the source itself.
pub(super) fn of_files(files: Vec<(String, NewFile)>) -> Result<Arc<dyn Store>> {
    let mut listing = Listing::default();
    for (index, (path, file)) in files.iter().enumerate() {
        let node = Node::File { key: index.to_string(), executable: file.executable };
        if path.is_empty() { listing.single = Some(node) } else { listing.add(path, node, "")? }
    }
    let blobs = Arc::new(Files(files.into_iter().map(|(_, file)| file).collect()));
    Ok(Arc::new(Indexed { listing, blobs, opened_as: StatFingerprint::default() }))
}

impl Store for Indexed {
    fn resolve(&self, path: &str, _seen: Option<&mut Seen>) -> Result<Option<(String, Node)>> {
        self.listing.resolve(path, |key| Content::Blob(self.blobs.clone(), key.into()).bytes(4096))
    }

    fn children(&self, folder: &str, _seen: Option<&mut Seen>) -> Result<Vec<(String, Node)>> {
        Ok(self.listing.children(folder))
    }

    fn read(&self, key: &str, consume: Reading) -> std::io::Result<()> {
        self.blobs.read(key, consume)
    }

    fn opened_as(&self, part: &str) -> StatFingerprint {
        self.opened_as.seen_from(part)
    }
}
