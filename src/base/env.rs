//! The process environment, captured once so that the rest of the library never reads it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error_kind::ErrorKind;
use super::paths;
use super::problem::{Problem, Result};
use super::shell::ShellVariables;
use super::text::t;

/// Where things are on this machine.
#[derive(Clone, Debug)]
pub struct Env {
    /// The user's home folder.
    pub home: PathBuf,
    /// The folder that commands run in, which picks the project.
    pub cwd: PathBuf,
    /// dsh's own folder.
    pub dsh_home: PathBuf,
    /// Where downloads are cached.
    pub cache: PathBuf,
    /// The name that a layer's `host` is matched against.
    pub host: String,
    /// The locale, such as `zh_CN.UTF-8`.
    pub locale: String,
    /// Whether git and ssh may ask for a password.
    pub interactive: bool,
    /// Whether layers and fetching go by the variables that the shell last had, and not by this process's.
    pub(crate) follows_shell: bool,
    /// Those variables, once a run has read them.
    pub(crate) shell: ShellVariables,
    vars: BTreeMap<String, String>,
}

impl Env {
    /// The environment of this process.
    pub fn from_process() -> Result<Self> {
        Self::from_process_with(Vec::new())
    }

    /// The environment of this process, with some variables set otherwise.
    pub(crate) fn from_process_with(overrides: Vec<(String, String)>) -> Result<Self> {
        // As in Node, and so in dsh, `USERPROFILE` counts on Windows.
        let home = std::env::home_dir().ok_or_else(|| {
            Problem::new(ErrorKind::Environment, t!("there is no home folder", "找不到主目录"))
                .hint(t!("set HOME", "请设置 HOME"))
        })?;
        let vars =
            std::env::vars_os().filter_map(|(key, value)| Some((key.into_string().ok()?, value.into_string().ok()?)));
        let mut env = Self::new(
            home,
            fs_err::canonicalize(".").map(|cwd| dunce::simplified(&cwd).to_owned())?,
            vars.chain(overrides),
        );
        if env.var("DSH_SKILLS_CACHE").is_none() {
            env.cache = dirs::cache_dir().map_or(env.cache, |cache| cache.join("dsh-skills"));
        }
        if env.locale.is_empty() {
            env.locale = sys_locale::get_locale().unwrap_or_default();
        }
        Ok(env)
    }

    /// An environment that consists of exactly these values.
    pub fn new(home: PathBuf, cwd: PathBuf, vars: impl IntoIterator<Item = (String, String)>) -> Self {
        let vars: BTreeMap<_, _> = vars.into_iter().collect();
        let set = |key: &str| vars.get(key).map(String::as_str).filter(|value| !value.trim().is_empty());
        Self {
            dsh_home: paths::expand(&home, &cwd, set("DSH_HOME").unwrap_or("~/.dsh")),
            cache: paths::expand(&home, &cwd, set("DSH_SKILLS_CACHE").unwrap_or("~/.cache/dsh-skills")),
            host: gethostname::gethostname().to_string_lossy().into_owned(),
            locale: ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(set).unwrap_or_default().to_owned(),
            interactive: false,
            follows_shell: false,
            shell: ShellVariables::default(),
            home,
            cwd,
            vars,
        }
    }

    pub(crate) fn var(&self, key: &str) -> Option<&str> {
        self.vars.get(key).map(String::as_str)
    }

    pub(crate) fn vars(&self) -> impl Iterator<Item = (&str, &str)> {
        self.vars.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// A variable that decides how sources are fetched.
    pub(crate) fn fetch_var(&self, key: &str) -> Option<&str> {
        self.shell.fetching.get(key).map_or_else(|| self.var(key), Option::as_deref)
    }

    /// A variable that a layer of this manifest asks about.
    pub(crate) fn layer_var(&self, manifest: &Path, key: &str) -> Option<&str> {
        let known = self.shell.layers.get(&*manifest.to_string_lossy()).and_then(|variables| variables.get(key));
        known.map_or_else(|| self.var(key), Option::as_deref)
    }

    /// The folder that dsh shares with other agents. As in dsh, a blank `DSH_AGENTS_HOME` counts as unset.
    pub(crate) fn agents_home(&self) -> PathBuf {
        let set = self.var("DSH_AGENTS_HOME").filter(|value| !value.trim().is_empty());
        paths::expand(&self.home, &self.cwd, set.unwrap_or("~/.agents"))
    }

    /// The user's manifest, or the link to it.
    pub fn user_manifest(&self) -> PathBuf {
        self.dsh_home.join("skills.toml")
    }

    /// Where state, history and the stat cache live.
    pub fn state_dir(&self) -> PathBuf {
        self.dsh_home.join("dsh-skills")
    }

    /// The download cache, in its current layout.
    pub(crate) fn downloads(&self) -> PathBuf {
        self.cache.join("v1")
    }

    /// The current project, as dsh finds it.
    pub fn project(&self) -> &Path {
        paths::repository(&self.cwd).unwrap_or(&self.cwd)
    }

    /// A path as the user typed it on the command line, made absolute.
    pub(crate) fn path(&self, typed: impl AsRef<Path>) -> PathBuf {
        paths::expand(&self.home, &self.cwd, &typed.as_ref().to_string_lossy())
    }

    /// How long a transfer may make no progress.
    pub(crate) fn stall(&self) -> Duration {
        let seconds = self.fetch_var("DSH_SKILLS_STALL_SECONDS").and_then(|seconds| seconds.parse().ok());
        Duration::from_secs(seconds.unwrap_or(30u64).clamp(1, 86_400))
    }

    /// A path as people write it, with `~` for the home folder.
    pub fn show(&self, path: &Path) -> String {
        let inside = path.strip_prefix(&self.home).or_else(|_| path.strip_prefix(paths::real(&self.home)));
        match inside.map(paths::slashed) {
            Ok(rest) => paths::join("~", &rest),
            Err(_) => paths::slashed(path),
        }
    }
}
