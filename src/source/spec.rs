//! A source as a manifest writes it.
//!
//! Invariant: no value that passes these checks can be taken by git as an option or a command.

use std::path::{Path, PathBuf};

use super::id::SourceId;
use crate::base::ErrorKind;
use crate::base::{Digest, Env, Problem, Result, Text, paths, t, url};

/// Which of the keys `path`, `url` and `git` names a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Path,
    Url,
    Git,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Path, Self::Url, Self::Git];

    pub fn key(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Url => "url",
            Self::Git => "git",
        }
    }
}

/// A source's address and options, checked but not yet resolved to a revision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Spec {
    pub kind: Kind,
    /// May hold credentials: show and store [`Spec::public`] instead.
    pub written: String,
    /// Where it is, if it is on this machine.
    pub local: Option<PathBuf>,
    pub reference: Option<String>,
    pub sha256: Option<Digest>,
    pub subdir: String,
    /// Whether it was given to a command. The manifest then gets the address without its credentials.
    pub is_typed: bool,
    /// How many other sources before it, among one section's collections, look the same without
    /// their credentials. The lock has nothing else to tell them apart by.
    pub lookalikes_before: usize,
}

/// Whether `text` is a full commit id or SHA-256 digest.
pub(crate) fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// Whether git reads `text` as `user@host:path`.
pub(super) fn is_scp(text: &str) -> bool {
    text.split_once(':').is_some_and(|(host, _)| host.len() > 1 && !host.contains(['/', '\\']))
}

fn invalid(message: Text) -> Problem {
    Problem::new(ErrorKind::Source, message)
}

impl Spec {
    /// Checks an address or path. A relative path starts from `base`.
    pub fn new(kind: Kind, written: &str, home: &Path, base: &Path) -> Result<Self> {
        let shown = url::redact(written);
        let scheme = written.split_once("://").map(|(scheme, _)| scheme);
        let on_disk = |path: &str| Some(paths::expand(home, base, &path.replace('\\', "/")));
        let looks_like_option = written.split(['@', ':', '/']).take(5).any(|part| part.starts_with('-'))
            && !written.starts_with(['.', '/', '~']);
        let local = match (kind, scheme) {
            _ if written.trim().is_empty() => return Err(invalid(t!("the source is empty", "来源为空"))),
            (Kind::Path, None) => on_disk(written),
            (Kind::Path, Some(_)) => {
                return Err(invalid(t!("`{shown}` is not a path", "`{shown}` 不是路径"))
                    .hint(t!("use `url` or `git`", "请使用 `url` 或 `git`")));
            }
            (Kind::Url, Some("http" | "https")) => None,
            (Kind::Url, _) => {
                return Err(invalid(t!(
                    "`{shown}` is not an http or https address",
                    "`{shown}` 不是 http 或 https 地址"
                )));
            }
            (Kind::Git, Some("http" | "https")) => None,
            (Kind::Git, Some("file")) if !written.contains('%') => on_disk(file_url_path(written)),
            // Where an escaped path leads is git's to work out, so it counts as outside every project.
            (Kind::Git, Some("file")) => Some(PathBuf::from(std::path::MAIN_SEPARATOR_STR)),
            (Kind::Git, Some("ssh" | "git" | "git+ssh")) if !looks_like_option => None,
            (Kind::Git, None) if !looks_like_option && !written.contains("::") => {
                if is_scp(written) {
                    None
                } else {
                    on_disk(written)
                }
            }
            (Kind::Git, _) => {
                return Err(invalid(t!("`{shown}` is not a git address", "`{shown}` 不是 git 地址")).hint(t!(
                    "use https://…, ssh://…, user@host:path, file://… or a path",
                    "请使用 https://…、ssh://…、user@host:path、file://… 或本地路径"
                )));
            }
        };
        Ok(Self::unchecked(kind, written.into(), local))
    }

    fn unchecked(kind: Kind, written: String, local: Option<PathBuf>) -> Self {
        Self {
            kind,
            written,
            local,
            reference: None,
            sha256: None,
            subdir: String::new(),
            is_typed: false,
            lookalikes_before: 0,
        }
    }

    /// A folder or file by its absolute path.
    pub fn of_path(path: &Path) -> Self {
        Self::unchecked(Kind::Path, paths::slashed(path), Some(path.to_owned()))
    }

    /// The same source as a manifest in `folder` writes it, given that it lies there or in `home`.
    pub fn written_from(mut self, folder: &Path, env: &Env) -> Self {
        if let Some(path) = self.written_as_path() {
            self.written = match path.strip_prefix(folder).map(paths::slashed) {
                Ok(inside) if inside.is_empty() => ".".into(),
                Ok(inside) => inside,
                Err(_) => env.show(path),
            };
        }
        self
    }

    /// Where it is, if it is written as a path and not as a `file://` address.
    fn written_as_path(&self) -> Option<&Path> {
        if self.written.contains("://") { None } else { self.local.as_deref() }
    }

    pub fn set_ref(&mut self, reference: &str) -> Result<()> {
        let is_odd = |c: char| c.is_control() || " ~^:?*[\\".contains(c);
        if reference.is_empty()
            || reference.starts_with(['-', '+', '/'])
            || reference.contains(is_odd)
            || reference.contains("..")
            || reference.contains("@{")
        {
            return Err(invalid(t!(
                "`{reference}` is not a branch, tag or commit",
                "`{reference}` 不是分支、标签或提交号"
            )));
        }
        self.reference = Some(reference.into());
        Ok(())
    }

    pub fn set_subdir(&mut self, subdir: &str) -> Result<()> {
        self.subdir = paths::confined(subdir)
            .ok_or_else(|| invalid(t!("`subdir` must stay inside the source", "`subdir` 必须位于来源之内")))?;
        Ok(())
    }

    /// The address without credentials.
    pub fn public(&self) -> String {
        url::redact(&self.written)
    }

    /// The key of a collection in the lock. It holds no credential; see [`Spec::source_id`] for identity.
    pub fn id(&self) -> String {
        let mut key = self.public();
        if let Some(reference) = &self.reference {
            key += &format!("@{reference}");
        }
        if !self.subdir.is_empty() {
            key += &format!("#{}", self.subdir);
        }
        if self.lookalikes_before > 0 {
            key += &format!(" ({})", self.lookalikes_before + 1);
        }
        key
    }

    /// What is fetched for it. Two specs that differ only in `subdir` have the same id.
    pub fn source_id(&self) -> SourceId {
        SourceId::new(&self.address(), self.reference.as_deref())
    }

    /// The id that it has once it is written to a manifest without its credentials.
    pub(super) fn public_source_id(&self) -> SourceId {
        SourceId::new(&url::redact(&self.address()), self.reference.as_deref())
    }

    /// A short name for output, such as `anthropics/skills@9d2f1ae`.
    pub fn label(&self, revision: Option<&str>) -> String {
        let public = self.public();
        let short = public.strip_prefix("https://github.com/").unwrap_or(&public);
        match (self.kind, revision) {
            (Kind::Git, Some(commit)) => format!("{}@{commit:.7}", short.trim_end_matches(".git")),
            (Kind::Path, _) => paths::join(&public, &self.subdir),
            _ => short.to_owned(),
        }
    }

    /// What git or the HTTP client is given.
    pub(super) fn address(&self) -> String {
        match self.written_as_path() {
            Some(path) => paths::slashed(path),
            None => self.written.clone(),
        }
    }
}

/// Git ignores the host of a `file://` address.
fn file_url_path(url: &str) -> &str {
    let starts_with_drive = |path: &str| path.get(1..2) == Some(":");
    let rest = url.trim_start_matches("file://");
    let path = if starts_with_drive(rest) { rest } else { rest.find('/').map_or("/", |at| &rest[at..]) };
    match path.strip_prefix('/') {
        Some(rest) if cfg!(windows) && starts_with_drive(rest) => rest,
        _ => path,
    }
}
