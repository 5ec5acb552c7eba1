//! One commit of a repository as a source.
//!
//! A file's key is its object id; `lfs:` before it means the content behind that pointer, and
//! `<path>\0` before it means a file of the submodule at that path.

use std::sync::{Arc, Mutex, PoisonError};

use super::process;
use super::repository::Repository;
use crate::base::ErrorKind;
use crate::base::content::{Blobs, Consumer};
use crate::base::privacy::Privacy;
use crate::base::{HashMap, Result, paths};
use crate::source::index::Index;
use crate::source::network::{self, RemoteAccess};
use crate::source::recorder::StatRecorder;
use crate::source::spec::{Kind, Spec};
use crate::source::spool::Spool;
use crate::source::store::{self, Node, Store};

pub(crate) struct Commit {
    remote: Arc<RemoteAccess>,
    address: String,
    id: String,
    index: Index,
    spool: Spool,
    modules: Mutex<HashMap<String, Option<Arc<Commit>>>>,
}

impl Commit {
    /// Lists the commit from the cache, which fetches it if it must.
    pub fn open(remote: Arc<RemoteAccess>, address: String, id: String, eager: bool) -> Result<Arc<Self>> {
        let repository = Repository::new(&remote, &address);
        let list = || process::local(repository.git().args(["ls-tree", "-r", "-z", &id]), Vec::new());
        let fetch_and_list = || {
            repository.fetch(Some(&id), eager)?;
            list()
        };
        let output = match repository.folder.exists().then(list) {
            Some(Ok(output)) => output,
            Some(Err(problem)) if problem.kind == ErrorKind::NoGit => return Err(problem),
            Some(Err(_)) | None => repository.retry_if_damaged(fetch_and_list)?,
        };
        let mut index = Index::default();
        for line in String::from_utf8_lossy(&output).split_terminator('\0') {
            // Each line is `<mode> <type> <object>`, a tab, and the path.
            let Some((mode, rest)) = line.split_once(' ') else { continue };
            let Some((object, path)) = rest.split_once(' ').and_then(|(_, rest)| rest.split_once('\t')) else {
                continue;
            };
            let node = match mode {
                "120000" => Node::Link,
                "160000" => Node::Module(object.into()),
                _ => Node::File { key: object.into(), executable: mode == "100755", privacy: Privacy::default() },
            };
            index.add(path, node, object)?;
        }
        Ok(Arc::new(Self {
            spool: Spool::new(&remote.scratch()),
            remote,
            address,
            id,
            index,
            modules: Mutex::default(),
        }))
    }

    fn repository(&self) -> Repository<'_> {
        Repository::new(&self.remote, &self.address)
    }

    fn submodule(&self, path: &str) -> Option<Arc<Commit>> {
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        modules.entry(path.into()).or_insert_with(|| self.open_submodule(path)).clone()
    }

    fn open_submodule(&self, path: &str) -> Option<Arc<Commit>> {
        let Ok(Some((_, Node::Module(commit)))) = self.resolve(path, None) else { return None };
        let url = self.submodule_url(path)?;
        let is_relative = url.starts_with("../") || url.starts_with("./");
        let address = if is_relative { join_relative(&self.address, &url)? } else { url };
        // A repository may name no path on this machine, unless it lies here itself and names a neighbour.
        if is_local(&address)? && !(is_relative && is_local(&self.address)?) {
            return None;
        }
        if self.leaves_project(&address) {
            return None;
        }
        Self::open(self.remote.clone(), address, commit, true).ok()
    }

    /// A repository that came with a project's manifest is confined as that manifest is.
    fn leaves_project(&self, submodule: &str) -> bool {
        let project = paths::real(self.remote.env.project());
        let path_of = |address: &str| Spec::new(Kind::Git, address, &project, &project).ok()?.local;
        let (Some(own), Some(other)) = (path_of(&self.address), path_of(submodule)) else { return false };
        let came_with_project = paths::real(&own).starts_with(&project) && project.join("skills.toml").exists();
        let is_roundabout = submodule.contains('%') || submodule.split(['/', '\\']).any(|part| part == "..");
        came_with_project && (is_roundabout || super::way_out(&project, &other).is_some())
    }

    /// The address that `.gitmodules` gives for the submodule at `path`.
    fn submodule_url(&self, path: &str) -> Option<String> {
        let Ok(Some((_, Node::File { key, .. }))) = self.resolve(".gitmodules", None) else { return None };
        let text = store::bytes(self, &key, 1 << 20).ok()?;
        let arguments = ["config", "--no-includes", "-z", "--file", "-", "--list"];
        let output = process::local(process::git().args(arguments), text).ok()?;
        let output = String::from_utf8(output).ok()?;
        let settings: HashMap<_, _> = output.split('\0').filter_map(|setting| setting.split_once('\n')).collect();
        let mut keys_of_path = settings.iter().filter(|(_, value)| **value == path).map(|(key, _)| key);
        let section = keys_of_path.find_map(|key| key.strip_suffix(".path"))?;
        settings.get(format!("{section}.url").as_str()).map(|url| url.to_string())
    }
}

/// The address that a submodule's `../other` or `./inner` means in the repository at `base`.
fn join_relative(base: &str, mut relative: &str) -> Option<String> {
    let mut base = base.trim_end_matches('/');
    while let Some(rest) = relative.strip_prefix("../") {
        base = base.rsplit_once('/')?.0;
        relative = rest;
    }
    Some(paths::join(base, relative.trim_start_matches("./")))
}

/// Whether a git address is on this machine, or `None` if it is not one that a manifest could give.
fn is_local(address: &str) -> Option<bool> {
    let spec = Spec::new(Kind::Git, address, "/".as_ref(), "/".as_ref()).ok()?;
    Some(spec.local.is_some())
}

impl Store for Commit {
    fn resolve(&self, path: &str, _recorder: Option<&mut StatRecorder>) -> Result<Option<(String, Node)>> {
        self.index.resolve(path, |key| {
            if !self.spool.has(key) {
                self.prefetch(&self.index.links().map(|(_, key)| key.clone()).collect::<Vec<_>>())?;
            }
            store::bytes(self, key, 4096)
        })
    }

    fn children(&self, folder: &str, _recorder: Option<&mut StatRecorder>) -> Result<Vec<(String, Node)>> {
        Ok(self.index.children(folder))
    }

    fn read(&self, key: &str, consume: Consumer) -> std::io::Result<()> {
        if let Some((path, key)) = key.split_once('\0') {
            return self.submodule(path).ok_or(std::io::ErrorKind::NotFound)?.read(key, consume);
        }
        if !self.spool.has(key) {
            self.prefetch(&[key.into()])?;
        }
        self.spool.read(key, consume)
    }

    fn is_lazy(&self) -> bool {
        true
    }

    fn prefetch(&self, keys: &[String]) -> Result<()> {
        let mut objects = Vec::new();
        let mut pointers = Vec::new();
        let mut by_submodule = HashMap::<_, Vec<_>>::default();
        for key in keys.iter().filter(|key| !self.spool.has(key)) {
            match (key.split_once('\0'), key.strip_prefix("lfs:")) {
                (Some((path, key)), _) => by_submodule.entry(path).or_default().push(key.to_owned()),
                (None, Some(pointer)) => pointers.push((key, pointer)),
                (None, None) => objects.push(key.as_str()),
            }
        }
        objects.sort_unstable();
        objects.dedup();
        let repository = self.repository();
        if !objects.is_empty() {
            repository.retry_if_damaged(|| {
                if !repository.folder.exists() {
                    repository.fetch(Some(&self.id), false)?;
                }
                repository.load(&self.id, &objects, &self.spool)
            })?;
        }
        for (key, pointer) in pointers {
            repository.load_large_file(store::bytes(self, pointer, 1024)?, key, &self.spool)?;
        }
        for (path, keys) in by_submodule {
            let submodule =
                self.submodule(path).ok_or_else(|| network::not_found(&paths::join(&self.address, path)))?;
            submodule.prefetch(&keys)?;
        }
        Ok(())
    }

    fn module(&self, path: &str) -> Option<(String, Arc<dyn Store>)> {
        Some((format!("{path}\0"), self.submodule(path)?))
    }

    fn large_file(&self, key: &str) -> Option<String> {
        let (modules, pointer) = key.split_at(key.rfind('\0').map_or(0, |at| at + 1));
        let key = format!("{modules}lfs:{pointer}");
        self.prefetch(std::slice::from_ref(&key)).ok().map(|()| key)
    }
}
