//! One source at one revision, which answers from the cache where it can and reads its store otherwise.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::discover::{self, Layout};
use super::found::Found;
use super::index;
use super::recorder::StatRecorder;
use super::store::{Node, Store};
use super::tree::{self, SourceFile, StagingTarget, Tree};
use crate::base::cache::Cache;
use crate::base::content::{Blobs, Consumer, Content, NewFile};
use crate::base::privacy::Privacy;
use crate::base::stamp::under;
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
    caches: Option<Arc<SourceCaches>>,
    /// The name of a skill at the top of the source, should its frontmatter give none.
    stem: String,
    opener: Opener,
    store: OnceLock<Result<Arc<dyn Store>>>,
}

/// Everything that a cached value depends on, besides the files that it was computed from.
struct CacheKey<'a> {
    /// The folder or file within the source that the value is about.
    part: &'a str,
    /// Tells apart the values of one path on disk.
    detail: String,
}

impl<'a> CacheKey<'a> {
    /// Cached values hold paths from the top of their source. So `part` is in the detail too: `a` in
    /// the source `skills` and the top of the source `skills/a` are one folder with two values.
    fn new(part: &'a str, options: [&str; 2]) -> Self {
        Self { part, detail: [part, options[0], options[1]].join("\0") }
    }
}

impl Source {
    /// A source that calls `opener` when it is first read. `written` is its path or address.
    pub(super) fn new(
        base: PathBuf,
        revision: Option<String>,
        caches: Option<Arc<SourceCaches>>,
        written: &str,
        opener: Opener,
    ) -> Arc<Self> {
        let without_query = written.split('?').next().unwrap_or(written);
        let file_name = paths::last(without_query.trim_end_matches('/'));
        let stem = file_name.split('.').find(|part| !part.is_empty()).unwrap_or_default().to_owned();
        Arc::new(Self { base, revision, caches, stem, opener, store: OnceLock::new() })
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

    /// Opens the store. If that is one which fetches files on demand, it fetches `keys` in one request.
    fn prefetch(&self, keys: impl FnOnce(&dyn Store) -> Vec<String>) -> Result<&dyn Store> {
        let store = self.store()?;
        if store.is_lazy() {
            store.prefetch(&keys(store))?;
        }
        Ok(store)
    }

    /// Looks each item up in `cache`, and computes those that are not there.
    ///
    /// `files_needed` names the files that `compute` will read, so that all can be fetched at once.
    fn cached<I: Sync, V: Serialize + DeserializeOwned + Send + Sync>(
        &self,
        cache: Option<&Cache<V>>,
        items: &[I],
        key_of: impl Fn(&I) -> CacheKey + Sync,
        files_needed: impl Fn(&dyn Store, &I) -> Vec<String>,
        compute: impl Fn(&dyn Store, &I, &mut StatRecorder) -> Result<V> + Sync,
    ) -> Vec<Result<Arc<V>>> {
        let look_up = |item: &I| {
            let key = key_of(item);
            cache?.get(&under(&self.base, key.part), &key.detail)
        };
        let hits: Vec<_> = items.par_iter().map(look_up).collect();
        if hits.iter().all(Option::is_some) {
            return hits.into_iter().flatten().map(Ok).collect();
        }

        let misses = items.iter().zip(&hits).filter(|(_, hit)| hit.is_none());
        let store = self.prefetch(|store| misses.flat_map(|(item, _)| files_needed(store, item)).collect());
        let value_of = |(item, hit): (&I, Option<Arc<V>>)| {
            if let Some(value) = hit {
                return Ok(value);
            }
            let store = store.clone()?;
            let CacheKey { part, detail } = key_of(item);
            let base = under(&self.base, part);
            let mut recorder = StatRecorder { part, base: &base, fingerprint: store.initial_fingerprint(part) };
            let value = compute(store, item, &mut recorder)?;
            Ok(match cache {
                Some(cache) => cache.put(&base, &detail, recorder.fingerprint, value),
                None => Arc::new(value),
            })
        };
        items.par_iter().zip(hits).with_max_len(8).map(value_of).collect()
    }

    /// The skills under each of the given folders; with `true`, also those in unusual places.
    pub fn layouts(&self, parts: &[(&str, bool)]) -> Vec<Result<Arc<Layout>>> {
        self.cached(
            self.caches.as_ref().map(|caches| &caches.layouts),
            parts,
            |&(part, deep)| CacheKey::new(part, [if deep { "deep" } else { "" }, &self.stem]),
            |store, &(part, deep)| discover::files_needed(store, part, deep),
            |store, &(part, deep), recorder| discover::layout(store, part, deep, &self.stem, recorder),
        )
    }

    pub fn layout(&self, part: &str, deep: bool) -> Result<Arc<Layout>> {
        self.layouts(&[(part, deep)]).remove(0)
    }

    /// What each of the given skills says it is for. No other file of theirs is fetched.
    pub fn descriptions(&self, skills: &[&Found]) -> Result<Vec<String>> {
        discover::descriptions(self.store()?, skills)
    }

    /// The files of each of the given skills.
    ///
    /// For a skill that has to be read, `staging_target` is asked by its position where to stage a copy.
    pub fn trees<'i>(
        &self,
        skills: &[&Found],
        staging_target: impl Fn(usize) -> Option<StagingTarget<'i>> + Sync,
    ) -> Vec<Result<Arc<Tree>>> {
        self.cached(
            self.caches.as_ref().map(|caches| &caches.trees),
            &skills.iter().enumerate().collect::<Vec<_>>(),
            |(_, found)| CacheKey::new(&found.path, [&found.main, ""]),
            |store, (_, found)| tree::files_needed(store, found),
            |store, &(index, found), recorder| tree::read(store, found, recorder, staging_target(index)),
        )
    }

    pub fn tree(&self, skill: &Found) -> Result<Arc<Tree>> {
        self.trees(&[skill], |_| None).remove(0)
    }

    /// Makes sure that the files of these trees can be read, fetching them if need be.
    pub fn prepare<'a>(&self, trees: impl Iterator<Item = &'a Tree>) -> Result<()> {
        self.prefetch(|_| trees.flat_map(|tree| &tree.files).map(|file| file.key.clone()).collect())?;
        Ok(())
    }

    /// Whether its files are plain ones on this machine, which can be written to.
    pub fn is_folder(&self) -> bool {
        self.store().is_ok_and(|store| store.is_folder())
    }

    /// Every file in it, also those that belong to no skill.
    pub fn everything(self: &Arc<Self>) -> Result<Vec<(String, Content, Privacy)>> {
        let mut files = Vec::new();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            for (name, node) in self.store()?.children(&folder, None)? {
                let path = paths::join(&folder, &name);
                match node {
                    Node::Folder => folders.push(path),
                    Node::File { key, privacy, .. } => files.push((path, Content::Blob(self.clone(), key), privacy)),
                    _ => {}
                }
            }
        }
        Ok(files)
    }

    /// One of its files as something to write. Its bytes are read only then.
    pub fn file(self: &Arc<Self>, file: &SourceFile) -> NewFile {
        NewFile {
            content: Content::Blob(self.clone(), file.key.clone()),
            digest: file.digest,
            size: file.size,
            executable: file.executable,
            privacy: file.privacy,
        }
    }
}

impl Blobs for Source {
    fn read(&self, key: &str, consume: Consumer) -> std::io::Result<()> {
        self.store()?.read(key, consume)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_has_its_own_cached_values_in_each_source_that_reaches_it() {
        let caches = Arc::new(SourceCaches { layouts: Cache::new("".into()), trees: Cache::new("".into()) });
        // A store in memory records no files, so its cached values never go stale.
        let source = |base: &str, files: &[&str]| {
            let store = index::of_files(files.iter().map(|path| (path.to_string(), NewFile::of(*path))).collect());
            Source::new(base.into(), None, Some(caches.clone()), base, Box::new(move || store.clone()))
        };
        let collection = source("skills", &["other.txt", "a/SKILL.md"]);
        let member = source("skills/a", &["SKILL.md"]);
        for (source, part, text) in [(&collection, "a", "a/SKILL.md"), (&member, "", "SKILL.md")] {
            let found = &source.layout(part, false).unwrap().skills[0];
            assert_eq!(found.path, part);
            let file = source.file(&source.tree(found).unwrap().files[0]);
            assert_eq!(file.verified().unwrap(), text.as_bytes());
        }
    }
}
