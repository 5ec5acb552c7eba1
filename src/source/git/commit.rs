//! One commit of a repository as a source.
//!
//! A file's key is its object id; `lfs:` before it means the content behind that pointer, and
//! `<path>\0` before it means a file of the submodule at that path.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Repository, process};
use crate::base::ErrorKind;
use crate::base::content::{Blobs, Reading};
use crate::base::{HashMap, Result, paths};
use crate::source::index::Listing;
use crate::source::network::RemoteAccess;
use crate::source::spool::Spool;
use crate::source::store::{self, Node, Store};
use crate::source::{Kind, Seen, Spec, network};

pub(crate) struct Commit {
    remote: Arc<RemoteAccess>,
    address: String,
    id: String,
    listing: Listing,
    spool: Spool,
    modules: Mutex<HashMap<String, Option<Arc<Commit>>>>,
}

impl Commit {
    /// Lists the commit from the cache, which fetches it if it must.
    pub fn open(remote: Arc<RemoteAccess>, address: String, id: String, eager: bool) -> Result<Arc<Self>> {
        let repository = Repository::new(&remote, &address);
        let list = || process::local(repository.git().args(["ls-tree", "-r", "-z", &id]), Vec::new());
        let cached = match repository.folder.exists().then(list) {
            Some(Err(problem)) if problem.kind == ErrorKind::NoGit => return Err(problem),
            listed => listed.and_then(Result::ok),
        };
        let output = cached
            .map_or_else(|| repository.healing(|| repository.fetch(Some(&id), eager).and_then(|_| list())), Ok)?;
        let mut listing = Listing::default();
        for line in String::from_utf8_lossy(&output).split_terminator('\0') {
            let Some((mode, rest)) = line.split_once(' ') else { continue };
            let Some((object, path)) = rest.split_once(' ').and_then(|(_, rest)| rest.split_once('\t')) else {
                continue;
            };
            let node = match mode {
                "120000" => Node::Link,
                "160000" => Node::Module(object.into()),
                _ => Node::File { key: object.into(), executable: mode == "100755" },
            };
            listing.add(path, node, object)?;
        }
        Ok(Arc::new(Self {
            spool: Spool::new(&remote.scratch()),
            remote,
            address,
            id,
            listing,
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
        let (_, Node::Module(commit)) = self.resolve(path, None).ok()?? else { return None };
        let (_, Node::File { key, .. }) = self.resolve(".gitmodules", None).ok()?? else { return None };
        let text = store::bytes(self, &key, 1 << 20).ok()?;
        let settings = String::from_utf8(
            process::local(process::git().args(["config", "--no-includes", "-z", "--file", "-", "--list"]), text)
                .ok()?,
        )
        .ok()?;
        let settings: HashMap<_, _> = settings.split('\0').filter_map(|setting| setting.split_once('\n')).collect();
        let name = settings.iter().find_map(|(key, value)| key.strip_suffix(".path").filter(|_| *value == path))?;
        let mut url = *settings.get(format!("{name}.url").as_str())?;
        let is_relative = url.starts_with("../") || url.starts_with("./");
        let mut base = self.address.trim_end_matches('/');
        while let Some(rest) = url.strip_prefix("../") {
            (base, url) = (base.rsplit_once('/')?.0, rest);
        }
        let address = if is_relative { paths::join(base, url.trim_start_matches("./")) } else { url.to_owned() };
        let is_local = |address: &str| {
            Spec::new(Kind::Git, address, "/".as_ref(), "/".as_ref()).ok().map(|spec| spec.local.is_some())
        };
        // A repository names no path on this machine, unless it lies here itself and names a neighbour.
        (!is_local(&address)? || (is_relative && is_local(&self.address)?)).then_some(())?;
        Self::open(self.remote.clone(), address, commit, true).ok()
    }
}

impl Store for Commit {
    fn resolve(&self, path: &str, _seen: Option<&mut Seen>) -> Result<Option<(String, Node)>> {
        self.listing.resolve(path, |key| {
            if !self.spool.has(key) {
                self.prefetch(&self.listing.links().map(|(_, key)| key.clone()).collect::<Vec<_>>())?;
            }
            store::bytes(self, key, 4096)
        })
    }

    fn children(&self, folder: &str, _seen: Option<&mut Seen>) -> Result<Vec<(String, Node)>> {
        Ok(self.listing.children(folder))
    }

    fn read(&self, key: &str, consume: Reading) -> std::io::Result<()> {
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
        let (mut own, mut pointers, mut inner) = (Vec::new(), Vec::new(), HashMap::<_, Vec<_>>::default());
        for key in keys.iter().filter(|key| !self.spool.has(key)) {
            match (key.split_once('\0'), key.strip_prefix("lfs:")) {
                (Some((path, key)), _) => inner.entry(path).or_default().push(key.to_owned()),
                (None, Some(pointer)) => pointers.push((key, pointer)),
                (None, None) => own.push(key.as_str()),
            }
        }
        own.sort_unstable();
        own.dedup();
        let repository = self.repository();
        if !own.is_empty() {
            repository.healing(|| {
                if !repository.folder.exists() {
                    repository.fetch(Some(&self.id), false)?;
                }
                repository.load(&self.id, &own, &self.spool)
            })?;
        }
        for (key, pointer) in pointers {
            repository.smudge(store::bytes(self, pointer, 1024)?, key, &self.spool)?;
        }
        inner.into_iter().try_for_each(|(path, keys)| {
            self.submodule(path).ok_or_else(|| network::not_found(&paths::join(&self.address, path)))?.prefetch(&keys)
        })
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
