//! From a folder, archive, URL or git repository to validated trees of files.
//!
//! Knows nothing of roots. A source is opened only when the stat cache can't answer for it.

pub(crate) mod address;
mod archive;
pub(crate) mod discover;
mod folder;
pub(crate) mod git;
mod http;
mod id;
mod index;
mod network;
mod registry;
mod reopening;
pub(crate) mod secrets;
mod spec;
mod spool;
mod store;
pub(crate) mod tree;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use self::discover::{Found, Layout};
pub(crate) use self::id::SourceId;
pub(crate) use self::network::RemoteAccess;
pub use self::network::{Network, Progress, Transfer};
pub(crate) use self::registry::Sources;
pub(crate) use self::spec::{Kind, Spec, is_object_id};
use self::store::Store;
use self::tree::{SourceFile, StagingTarget, Tree};
use crate::base::cache::Cache;
use crate::base::content::{Blobs, Content, NewFile, Reading};
use crate::base::stamp::{StatFingerprint, under};
use crate::base::{Result, paths};

/// What is remembered about sources between runs.
pub(crate) struct SourceCaches {
    pub layouts: Cache<Layout>,
    pub trees: Cache<Tree>,
}

type Opener = Box<dyn Fn() -> Result<Arc<dyn Store>> + Send + Sync>;

/// One source at one revision.
pub(crate) struct Source {
    /// The folder or file of a local source; for a remote one, a name that holds its revision.
    base: PathBuf,
    /// The commit or archive digest of a remote source.
    pub revision: Option<String>,
    /// Where results are cached. A source made of files in memory has none.
    memory: Option<Arc<SourceCaches>>,
    /// The name of a skill at the top of the source, should its frontmatter give none.
    stem: String,
    opener: Opener,
    store: OnceLock<Result<Arc<dyn Store>>>,
}

impl Source {
    fn new(
        base: PathBuf,
        revision: Option<String>,
        memory: Option<Arc<SourceCaches>>,
        written: &str,
        opener: Opener,
    ) -> Arc<Self> {
        let file_name = paths::last(written.split('?').next().unwrap_or(written).trim_end_matches('/'));
        let stem = file_name.split('.').find(|part| !part.is_empty()).unwrap_or_default().to_owned();
        Arc::new(Self { base, revision, memory, stem, opener, store: OnceLock::new() })
    }

    /// Stands in for the folder or file at `path`, which this run is about to write with these files.
    pub fn of_files(path: &Path, files: Vec<(String, NewFile)>) -> Arc<Self> {
        let store = index::of_files(files);
        Self::new(path.to_owned(), None, None, &paths::slashed(path), Box::new(move || store.clone()))
    }

    fn store(&self) -> Result<&dyn Store> {
        self.store.get_or_init(&self.opener).as_deref().map_err(Clone::clone)
    }

    /// The path of a part of a source that is on this machine.
    pub fn local(&self, part: &str) -> Option<PathBuf> {
        self.revision.is_none().then(|| under(&self.base, part))
    }

    /// Looks each item up in `cache`, and computes the rest after one call of `prefetch` for all of them.
    fn cached<I: Sync, V: serde::Serialize + serde::de::DeserializeOwned + Send + Sync>(
        &self,
        cache: Option<&Cache<V>>,
        items: &[I],
        key: impl Fn(&I) -> (&str, &str) + Sync,
        prefetch: impl Fn(&dyn Store, &I) -> Vec<String>,
        compute: impl Fn(&dyn Store, &I, &mut Seen) -> Result<V> + Sync,
    ) -> Vec<Result<Arc<V>>> {
        let hits: Vec<_> =
            items.par_iter().map(|item| cache?.get(&under(&self.base, key(item).0), key(item).1)).collect();
        let misses = || items.iter().zip(&hits).filter(|(_, hit)| hit.is_none()).map(|(item, _)| item);
        let ready = OnceLock::new();
        if misses().next().is_some() {
            ready.get_or_init(|| match self.store()? {
                store if store.is_lazy() => {
                    store.prefetch(&misses().flat_map(|item| prefetch(store, item)).collect::<Vec<_>>())
                }
                _ => Ok(()),
            });
        }
        let fill = |item: &I| {
            ready.get().cloned().transpose()?;
            let (part, detail) = key(item);
            let (store, base) = (self.store()?, under(&self.base, part));
            let mut seen = Seen { base: &base, part, witnesses: store.opened_as(part) };
            let value = compute(store, item, &mut seen)?;
            Ok(match cache {
                Some(cache) => cache.put(&base, detail, seen.witnesses, value),
                None => Arc::new(value),
            })
        };
        items.par_iter().zip(hits).with_max_len(8).map(|(item, hit)| hit.map_or_else(|| fill(item), Ok)).collect()
    }

    /// The skills under each of the given folders; with `true`, also those in unusual places.
    pub fn layouts(&self, parts: &[(&str, bool)]) -> Vec<Result<Arc<Layout>>> {
        self.cached(
            self.memory.as_ref().map(|memory| &memory.layouts),
            parts,
            |&(part, deep)| (part, if deep { "deep" } else { "" }),
            |store, &(part, deep)| discover::needed(store, part, deep),
            |store, &(part, deep), seen| discover::layout(store, part, deep, &self.stem, seen),
        )
    }

    pub fn layout(&self, part: &str, deep: bool) -> Result<Arc<Layout>> {
        self.layouts(&[(part, deep)]).remove(0)
    }

    /// What each of the given skills says it is for. No other file of theirs is fetched.
    pub fn descriptions(&self, skills: &[&Found]) -> Result<Vec<String>> {
        discover::descriptions(self.store()?, skills)
    }

    /// The files of each of the given skills. `bound_for` is asked, by position, about those that are read.
    pub fn trees<'i>(
        &self,
        skills: &[&Found],
        bound_for: impl Fn(usize) -> Option<StagingTarget<'i>> + Sync,
    ) -> Vec<Result<Arc<Tree>>> {
        self.cached(
            self.memory.as_ref().map(|memory| &memory.trees),
            &skills.iter().enumerate().collect::<Vec<_>>(),
            |(_, found)| (&found.path, &found.main),
            |store, (_, found)| tree::needed(store, found),
            |store, &(index, found), seen| tree::read(store, found, seen, bound_for(index)),
        )
    }

    pub fn tree(&self, skill: &Found) -> Result<Arc<Tree>> {
        self.trees(&[skill], |_| None).remove(0)
    }

    /// Makes sure that the files of these trees can be read, fetching them if need be.
    pub fn prepare<'a>(&self, trees: impl Iterator<Item = &'a Tree>) -> Result<()> {
        match self.store()? {
            store if store.is_lazy() => {
                store.prefetch(&trees.flat_map(|tree| &tree.files).map(|file| file.key.clone()).collect::<Vec<_>>())
            }
            _ => Ok(()),
        }
    }

    /// Whether its files are plain ones on this machine, which can be written to.
    pub fn is_folder(&self) -> bool {
        self.store().is_ok_and(|store| store.is_folder())
    }

    /// Every file in it, also those that belong to no skill.
    pub fn everything(self: &Arc<Self>) -> Result<Vec<(String, Content)>> {
        let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for (name, node) in self.store()?.children(&folder, None)? {
                match node {
                    store::Node::Folder => folders.push(paths::join(&folder, &name)),
                    store::Node::File { key, .. } => {
                        files.push((paths::join(&folder, &name), Content::Blob(self.clone(), key)))
                    }
                    _ => {}
                }
            }
        }
        Ok(files)
    }

    pub fn file(self: &Arc<Self>, file: &SourceFile) -> NewFile {
        NewFile {
            content: Content::Blob(self.clone(), file.key.clone()),
            digest: file.digest,
            size: file.size,
            executable: file.executable,
        }
    }
}

impl Blobs for Source {
    fn read(&self, key: &str, consume: Reading) -> std::io::Result<()> {
        self.store()?.read(key, consume)
    }
}

/// Collects the witnesses of one cached value, whose base is `part` of the source.
struct Seen<'a> {
    base: &'a Path,
    part: &'a str,
    witnesses: StatFingerprint,
}

impl Seen<'_> {
    fn see(&mut self, path: &str) -> std::io::Result<std::fs::Metadata> {
        self.witnesses.see(self.base, path.strip_prefix(self.part).unwrap_or(path).trim_start_matches('/'))
    }
}
