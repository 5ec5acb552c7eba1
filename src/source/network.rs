//! How this machine reaches remote sources, and what it keeps of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Deserialize;

use super::id::SourceId;
use super::spec::is_object_id;
use crate::base::ErrorKind;
use crate::base::document::Document;
use crate::base::{Digest, Env, Problem, Remedy, Result, Text, t, url};

/// For how long [`Network::Deferred`] takes a fetch to be current.
const JUST_FETCHED: Duration = Duration::from_secs(120);

/// Whether a run may use the network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    /// Fetch whatever is missing.
    #[default]
    Online,
    /// Use only the cache.
    Offline,
    /// Like `Offline`, but pin a source only if it was fetched moments ago.
    Deferred,
}

/// Shows transfers as they happen.
pub trait Progress: Send + Sync {
    /// A transfer from `source` begins. It ends when the result is dropped.
    fn start(&self, source: &str) -> Box<dyn Transfer>;

    /// Another run holds the lock, and this one waits for it.
    fn waiting(&self) {}
}

/// One transfer in progress.
pub trait Transfer {
    /// `done` of `total` units have arrived.
    fn advance(&self, done: u64, total: Option<u64>);
}

/// Address prefixes to replace on this machine.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Mirrors {
    #[serde(default)]
    mirrors: BTreeMap<String, String>,
}

impl Mirrors {
    fn load(env: &Env) -> Result<Self> {
        let mut config = match Document::read(&env.state_dir().join("config.toml"))? {
            Some(document) => toml::from_str(&document.text).map_err(|error| {
                document.problem(ErrorKind::Config, error.span().unwrap_or(0..0), Text::raw(error.message()))
            })?,
            None => Self::default(),
        };
        if let Some(mirror) = env.fetch_var("DSH_SKILLS_GITHUB_MIRROR").filter(|mirror| !mirror.is_empty()) {
            config.mirrors.insert("https://github.com/".into(), format!("{}/", mirror.trim_end_matches('/')));
        }
        Ok(config)
    }
}

/// Decides for one run whether an address is contacted, and through which mirror.
pub(crate) struct RemoteAccess {
    pub env: Env,
    pub network: Network,
    pub progress: Option<Arc<dyn Progress>>,
    /// Addresses not to contact even when online, in redacted form. The daemon fetches each address on a
    /// thread of its own, and lists the others here.
    pub shunned: Vec<String>,
    /// The addresses that were needed and not contacted.
    pub missed: Mutex<BTreeSet<String>>,
}

impl RemoteAccess {
    /// The address to contact, or the reason that none may be. A mirror never gets the origin's credentials.
    pub(super) fn route(&self, address: &str) -> Result<String> {
        let public = url::redact(address);
        if self.network != Network::Online || self.shunned.contains(&public) {
            self.missed.lock().unwrap_or_else(PoisonError::into_inner).insert(public.clone());
            return Err(Problem::new(
                ErrorKind::NotCached,
                t!("{public} is not in the download cache", "下载缓存中没有 {public}"),
            )
            .remedy(Remedy::ApplyOnline));
        }
        let mirrors = Mirrors::load(&self.env)?.mirrors;
        // Of two prefixes of one address, the longer one sorts later.
        let longest = mirrors.iter().rev().find_map(|(from, to)| Some(format!("{to}{}", public.strip_prefix(from)?)));
        Ok(longest.unwrap_or_else(|| address.to_owned()))
    }

    pub fn missed(&self) -> BTreeSet<String> {
        self.missed.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn transfer(&self, address: &str) -> Option<Box<dyn Transfer>> {
        self.progress.as_ref().map(|progress| progress.start(&url::redact(address)))
    }

    /// The path in the download cache for the thing of this `kind` that is called `key`.
    pub(super) fn cached(&self, kind: &str, key: &str) -> PathBuf {
        self.cached_by_digest(kind, Digest::of(key))
    }

    fn cached_by_digest(&self, kind: &str, digest: Digest) -> PathBuf {
        self.env.downloads().join(kind).join(format!("{digest:.32}"))
    }

    /// Makes the download cache, which only its owner may enter, since it holds private repositories too.
    pub(super) fn create_cache(&self) -> Result<()> {
        let folder = self.env.downloads();
        fs_err::create_dir_all(&folder)?;
        // This fails in a cache that is someone else's, or on a filesystem without modes, and both are usable.
        let _ = crate::base::privacy::Barred::ALL_BUT_OWNER.apply(&folder);
        Ok(())
    }

    /// The folder for temporary files.
    pub(super) fn scratch(&self) -> PathBuf {
        self.env.downloads().join("tmp")
    }

    /// The revision that a source last resolved to, if this run may use that instead of the network.
    pub(super) fn recall(&self, source: SourceId) -> Option<String> {
        let path = self.cached_by_digest("latest", source.digest());
        let is_usable = match self.network {
            Network::Online => false,
            Network::Offline => true,
            Network::Deferred => path.metadata().ok()?.modified().ok()?.elapsed().ok()? < JUST_FETCHED,
        };
        if !is_usable {
            return None;
        }
        std::fs::read_to_string(&path).ok().filter(|revision| is_object_id(revision))
    }

    /// Stores a revision for [`RemoteAccess::recall`].
    pub(super) fn remember(&self, source: SourceId, revision: &str) -> Result<()> {
        let path = self.cached_by_digest("latest", source.digest());
        if let Some(folder) = path.parent() {
            fs_err::create_dir_all(folder)?;
        }
        Ok(fs_err::write(path, revision)?)
    }
}

pub(super) fn stalled(address: &str, after: Duration) -> Problem {
    let (public, seconds) = (url::redact(address), after.as_secs());
    Problem::new(ErrorKind::Stalled, t!("{public} sent nothing for {seconds} s", "{public} 已有 {seconds} 秒没有响应"))
        .hint(t!("try again, or raise DSH_SKILLS_STALL_SECONDS", "请重试，或调大 DSH_SKILLS_STALL_SECONDS"))
}

pub(super) fn unreachable(address: &str, cause: impl ToString) -> Problem {
    let public = url::redact(address);
    Problem::new(
        ErrorKind::Unreachable,
        t!("can't reach {public}", "无法连接 {public}").because(&Text::raw(url::redact_all(&cause.to_string()))),
    )
    .hint(t!("check the address, the network and your proxy or mirror settings", "请检查地址、网络以及代理或镜像设置"))
}

pub(super) fn denied(address: &str) -> Problem {
    let public = url::redact(address);
    Problem::new(
        ErrorKind::LoginRefused,
        t!(
            "{public} refused the login, or wants one that was not given",
            "{public} 拒绝了登录，或需要登录但未提供凭据"
        ),
    )
    .hint(t!(
        "check the address, and your token, ssh key or git credential helper",
        "请检查地址，以及令牌、ssh 密钥或 git 凭据助手"
    ))
}

pub(super) fn cut_short(address: &str) -> Problem {
    Problem::new(
        ErrorKind::CutShort,
        t!("the transfer from {public} broke off", "来自 {public} 的传输中断", public = url::redact(address)),
    )
    .hint(t!("try again", "请重试"))
}

pub(super) fn not_found(address: &str) -> Problem {
    Problem::new(ErrorKind::NotFound, t!("nothing is at {public}", "{public} 不存在", public = url::redact(address)))
        .hint(t!(
            "check the address; in a manifest, a GitHub repository is https://github.com/owner/repo",
            "请检查地址；在清单中，GitHub 仓库要写成 https://github.com/owner/repo"
        ))
}
