//! A source whose whole list of files is in memory: an archive, a commit, or files about to be written.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::recorder::StatRecorder;
use super::store::{Files, Node, Store, link_escapes, link_loops, refused};
use crate::base::content::{Blobs, Consumer, Content, NewFile};
use crate::base::privacy::Barred;
use crate::base::stamp::StatFingerprint;
use crate::base::{HashMap, Result, limits, paths, t};
use crate::host::MAIN;

/// How many links one path may pass through, as on Linux.
const MAX_LINKS: usize = 40;

/// The folders, files and links of a source, without their content.
#[derive(Default)]
pub(super) struct Index {
    /// The entries of each folder.
    folders: HashMap<String, BTreeMap<String, Node>>,
    /// The key under which each link's target can be read.
    links: HashMap<String, String>,
    /// The source itself, if it is a single file.
    single: Option<Node>,
    /// The folders that an archive closes to somebody.
    closed: HashMap<String, Barred>,
    count: usize,
}

impl Index {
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

    /// Adds an entry, and the folders above it. A link's target can be read under `key`.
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
        // The parts that are still to walk, with the next one last.
        let mut pending: Vec<String> = path.rsplit('/').map(String::from).collect();
        let mut current = String::new();
        let mut node = self.single.clone().unwrap_or(Node::Folder);
        let mut links_followed = 0;
        while let Some(part) = pending.pop() {
            match part.as_str() {
                "" | "." => {}
                ".." if current.is_empty() => return Err(link_escapes(path)),
                ".." => {
                    current.truncate(current.rfind('/').unwrap_or(0));
                    node = Node::Folder;
                }
                name => match self.folders.get(&current).and_then(|children| children.get(name)) {
                    None => return Ok(None),
                    Some(Node::Link) if links_followed == MAX_LINKS => return Err(link_loops(path)),
                    Some(Node::Link) => {
                        let bytes = read(&self.links[&paths::join(&current, name)])?;
                        let target = String::from_utf8_lossy(&bytes).replace('\\', "/");
                        let is_absolute = target.starts_with('/') || target.get(1..2) == Some(":");
                        if is_absolute {
                            return Err(link_escapes(path));
                        }
                        pending.extend(target.rsplit('/').map(String::from));
                        links_followed += 1;
                    }
                    Some(child) => {
                        current = paths::join(&current, name);
                        node = child.clone();
                    }
                },
            }
        }
        Ok(Some((current, node)))
    }

    /// Notes the mode that an archive gives a folder.
    pub fn set_folder_mode(&mut self, name: &str, mode: u32) {
        let barred = Barred::of_mode(mode);
        if let Some(path) = paths::confined(name)
            && barred != Barred::NOBODY
        {
            self.closed.insert(path, barred);
        }
    }

    /// Keeps of an archive's modes only what sets a file apart. Whoever is barred from a `SKILL.md` too is so by the
    /// packer's habit, such as Python's 600 for every entry.
    pub fn drop_packers_privacy(&mut self) {
        let mains = self.folders.values().filter_map(|children| match children.get(MAIN)? {
            Node::File { privacy, .. } => Some(privacy.file),
            _ => None,
        });
        let habit = mains.reduce(Barred::and).unwrap_or(Barred::ALL_BUT_OWNER);
        self.closed.values_mut().for_each(|barred| *barred = barred.except(habit));
        for node in self.folders.values_mut().flat_map(BTreeMap::values_mut) {
            if let Node::File { privacy, .. } = node {
                privacy.file = privacy.file.except(habit);
            }
        }
    }

    /// The path of each link, with the key of its target.
    pub fn links(&self) -> impl Iterator<Item = (&String, &String)> {
        self.links.iter()
    }
}

/// An index with the bytes behind it.
pub(super) struct Indexed {
    pub index: Index,
    pub blobs: Arc<dyn Blobs>,
    /// The state of a local archive before it was opened.
    pub fingerprint: StatFingerprint,
}

/// A source of these files. One with an empty path is the source itself.
pub(super) fn of_files(files: Vec<(String, NewFile)>) -> Result<Arc<dyn Store>> {
    let mut index = Index::default();
    for (position, (path, file)) in files.iter().enumerate() {
        let node = Node::File { key: position.to_string(), executable: file.executable, privacy: file.privacy };
        if path.is_empty() {
            index.single = Some(node);
        } else {
            index.add(path, node, "")?;
        }
    }
    let blobs = Arc::new(Files(files.into_iter().map(|(_, file)| file).collect()));
    Ok(Arc::new(Indexed { index, blobs, fingerprint: StatFingerprint::default() }))
}

impl Store for Indexed {
    fn resolve(&self, path: &str, _recorder: Option<&mut StatRecorder>) -> Result<Option<(String, Node)>> {
        self.index.resolve(path, |key| Content::Blob(self.blobs.clone(), key.into()).bytes(4096))
    }

    fn children(&self, folder: &str, _recorder: Option<&mut StatRecorder>) -> Result<Vec<(String, Node)>> {
        Ok(self.index.children(folder))
    }

    fn read(&self, key: &str, consume: Consumer) -> std::io::Result<()> {
        self.blobs.read(key, consume)
    }

    fn barred_from(&self, folder: &str) -> Barred {
        self.index.closed.get(folder).copied().unwrap_or_default()
    }

    fn initial_fingerprint(&self, part: &str) -> StatFingerprint {
        self.fingerprint.rebased_to(part)
    }
}
