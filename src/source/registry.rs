//! The sources of one run. Each is resolved and opened once, however many skills come from it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::folder::Folder;
use super::git::{Commit, Repository};
use super::id::SourceId;
use super::network::RemoteAccess;
use super::opened::{Source, SourceCaches};
use super::spec::{Kind, Spec, is_object_id};
use super::store::Store;
use super::{archive, http, index};
use crate::base::ErrorKind;
use crate::base::content::{Content, NewFile};
use crate::base::problem::optional;
use crate::base::stamp::StatFingerprint;
use crate::base::text::did_you_mean;
use crate::base::{Digest, HashMap, Problem, Result, limits, paths, t, url};
use crate::host::OFF;

/// A result that the first thread to ask computes, while the others wait for it.
type Once<T> = Arc<OnceLock<Result<T>>>;

/// Turns specs into sources, and shares each among all who ask for it.
pub(crate) struct Sources {
    pub remote: Arc<RemoteAccess>,
    caches: Arc<SourceCaches>,
    /// What each branch or address points at now.
    revisions: Mutex<HashMap<SourceId, Once<String>>>,
    /// The revisions given to [`Sources::assume`], by source and `subdir`.
    assumed: Mutex<HashMap<(SourceId, String), String>>,
    /// By local path, or by kind and revision.
    opened: Mutex<HashMap<PathBuf, Arc<Source>>>,
}

impl Sources {
    pub fn new(remote: RemoteAccess, caches: Arc<SourceCaches>) -> Self {
        Self {
            remote: remote.into(),
            caches,
            revisions: Mutex::default(),
            assumed: Mutex::default(),
            opened: Mutex::default(),
        }
    }

    /// Makes `source` answer for the local `path`, which this run is about to write.
    pub fn stand_in(&self, path: &Path, source: Arc<Source>) {
        locked(&self.opened).insert(path.to_owned(), source);
    }

    /// Makes a source that has no pin resolve to `revision`, also if it is written without its credentials.
    pub fn assume(&self, spec: &Spec, revision: &str) {
        let mut assumed = locked(&self.assumed);
        for id in [spec.source_id(), spec.public_source_id()] {
            assumed.insert((id, spec.subdir.clone()), revision.into());
        }
    }

    /// The source at `pinned`, or else as it is now. `eager` says that most of it will be wanted.
    pub fn get(&self, spec: &Spec, pinned: Option<&str>, eager: bool) -> Result<Arc<Source>> {
        let revision = match (spec.kind, pinned) {
            (Kind::Path, _) => None,
            (_, Some(pinned)) => Some(pinned.to_owned()),
            (_, None) => Some(self.resolve(spec, eager)?),
        };
        let base = match &revision {
            // A revision names its content, so what is cached under it never goes stale.
            Some(revision) => PathBuf::from(format!("{}@{revision}", spec.kind.key())),
            None => spec.local.clone().unwrap_or_default(),
        };
        let mut opened = locked(&self.opened);
        let source = opened.entry(base.clone()).or_insert_with(|| self.new_source(spec, base, revision, eager));
        Ok(source.clone())
    }

    fn new_source(&self, spec: &Spec, base: PathBuf, revision: Option<String>, eager: bool) -> Arc<Source> {
        let remote = self.remote.clone();
        let kind = spec.kind;
        let address = spec.address();
        let path = base.clone();
        let id = revision.clone().unwrap_or_default();
        let open = move || match kind {
            Kind::Path => open_local(&remote, &path),
            Kind::Url => open_download(&remote, &address, &id),
            Kind::Git => Ok(Commit::open(remote.clone(), address.clone(), id.clone(), eager)? as Arc<dyn Store>),
        };
        Source::new(base, revision, Some(self.caches.clone()), &spec.written, Box::new(open))
    }

    /// A folder or `.md` that the user asks to have copied. An entry that would make it an unsafe
    /// source is left out, instead of refusing the whole.
    pub fn lenient(&self, path: &Path) -> Arc<Source> {
        let folder = Arc::new(Folder { base: path.to_owned(), home: self.remote.env.home.clone(), lenient: true });
        Source::new(path.to_owned(), None, None, &paths::slashed(path), Box::new(move || Ok(folder.clone())))
    }

    /// The revision of a remote source that has no pin. Each source is asked once in a run.
    fn resolve(&self, spec: &Spec, eager: bool) -> Result<String> {
        if let Some(digest) = spec.sha256 {
            return Ok(digest.to_string());
        }
        if let Some(commit) = &spec.reference
            && is_object_id(commit)
        {
            return Ok(commit.clone());
        }
        let id = spec.source_id();
        if let Some(revision) = locked(&self.assumed).get(&(id, spec.subdir.clone())) {
            return Ok(revision.clone());
        }
        let revision = locked(&self.revisions).entry(id).or_default().clone();
        if spec.is_typed {
            // The run goes on with the address as the manifest has it, which may not be enough to fetch it.
            locked(&self.revisions).insert(spec.public_source_id(), revision.clone());
        }
        revision.get_or_init(|| self.latest_revision(spec, eager)).clone()
    }

    fn latest_revision(&self, spec: &Spec, eager: bool) -> Result<String> {
        if let Some(revision) = self.remote.recall(spec.source_id()) {
            return Ok(revision);
        }
        let address = spec.address();
        let revision = if spec.kind == Kind::Git {
            Repository::new(&self.remote, &address).fetch(spec.reference.as_deref(), eager)?
        } else {
            let (digest, _) = http::fetch(&self.remote, &address, None)?;
            digest.to_string()
        };
        self.remote.remember(spec.source_id(), &revision)?;
        Ok(revision)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn open_local(remote: &RemoteAccess, path: &Path) -> Result<Arc<dyn Store>> {
    let mut fingerprint = StatFingerprint::default();
    // A failure is repeated through `fs_err`, whose error names the path.
    let meta = fingerprint.see(path, "").or_else(|_| fs_err::metadata(path));
    let Some(meta) = optional(meta)? else { return Err(missing(path)) };
    let is_markdown = path.to_string_lossy().trim_end_matches(OFF).to_lowercase().ends_with(".md");
    if meta.is_dir() || is_markdown {
        return Ok(Arc::new(Folder { base: path.to_owned(), home: remote.env.home.clone(), lenient: false }));
    }
    fingerprint.behind_link = path.is_symlink();
    let archive = if meta.is_file() { archive::open(path, fingerprint, &remote.scratch())? } else { None };
    archive.ok_or_else(|| unsupported(&path.to_string_lossy()))
}

/// The problem with a local source that is not there, which suggests a neighbour with a similar name.
fn missing(path: &Path) -> Problem {
    let mut siblings = Vec::new();
    if let Some(parent) = path.parent()
        && let Ok(entries) = std::fs::read_dir(parent)
    {
        siblings.extend(entries.flatten().take(2000).filter_map(|entry| entry.file_name().into_string().ok()));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let hint = did_you_mean(&name, siblings.iter().map(String::as_str)).unwrap_or_else(|| {
        t!("correct `path`, which goes by the manifest's folder", "请更正 `path`（相对于清单所在的文件夹）")
    });
    Problem::new(ErrorKind::SourceMissing, t!("{path} does not exist", "{path} 不存在", path = path.display()))
        .hint(hint)
}

fn open_download(remote: &RemoteAccess, address: &str, digest: &str) -> Result<Arc<dyn Store>> {
    let (_, path) = http::fetch(remote, address, Digest::parse(digest))?;
    if let Some(archive) = archive::open(&path, StatFingerprint::default(), &remote.scratch())? {
        return Ok(archive);
    }
    let bytes = Content::File(path).bytes(limits::SKILL_FILE_BYTES)?;
    if bytes.trim_ascii_start().starts_with(b"<") {
        return Err(unsupported(&url::redact(address)).hint(t!(
            "the address gives a web page; use the link to the raw file",
            "该地址返回的是网页；请使用原始文件的链接"
        )));
    }
    index::of_files(vec![(String::new(), NewFile::of(bytes))])
}

fn unsupported(what: &str) -> Problem {
    Problem::new(
        ErrorKind::BadArchive,
        t!("{what} is not a folder, .md, zip or tar.gz", "{what} 不是文件夹、.md、zip 或 tar.gz"),
    )
    .hint(t!("unpack it, or pack it as a zip", "请先解压，或重新打包为 zip"))
}
