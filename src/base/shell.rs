//! The variables that the user's shell had at its last run, for the daemon, the panel and the agent tool, which
//! something else starts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::frame;
use super::problem::Result;

const VERSION: u32 = 1;

/// The variables that name a proxy. The first one that is set counts.
pub(crate) const PROXIES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
/// The variables that list the hosts which need no proxy.
pub(crate) const PROXY_EXCEPTIONS: [&str; 2] = ["NO_PROXY", "no_proxy"];
const SSH_AGENT: &str = "SSH_AUTH_SOCK";
const OTHERS_FOR_FETCHING: [&str; 12] = [
    SSH_AGENT,
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_SSH_VARIANT",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_COUNT",
    "DSH_SKILLS_GITHUB_MIRROR",
    "DSH_SKILLS_STALL_SECONDS",
];
const PREFIXES_FOR_FETCHING: [&str; 4] = ["GIT_SSL_", "GIT_PROXY_", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"];

/// Values by name. `None` says that the shell does not have the variable. Of a name that is not listed, nothing is known.
pub(crate) type Variables = BTreeMap<String, Option<String>>;

/// What the file `shell` in the state folder holds. A change to this type is a new format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ShellVariables {
    /// Those that decide how sources are fetched.
    pub fetching: Variables,
    /// Those that layers ask about, by the real path of their manifest, since projects may be used from different shells.
    pub layers: BTreeMap<String, Variables>,
}

fn is_for_fetching(name: &str) -> bool {
    PROXIES.iter().chain(&PROXY_EXCEPTIONS).chain(&OTHERS_FOR_FETCHING).any(|known| *known == name)
        || PREFIXES_FOR_FETCHING.iter().any(|prefix| name.starts_with(prefix))
}

impl ShellVariables {
    pub fn path(state_dir: &Path) -> PathBuf {
        state_dir.join("shell")
    }

    /// Those of a process's variables that are for fetching.
    pub fn of<'a>(variables: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let set = variables.filter(|(name, _)| is_for_fetching(name));
        Self { fetching: set.map(|(name, value)| (name.into(), Some(value.into()))).collect(), ..Self::default() }
    }

    /// A damaged file counts as none, and the shell's next run replaces it.
    pub fn load(state_dir: &Path) -> Result<Self> {
        Ok(frame::read(VERSION, &Self::path(state_dir))?.unwrap_or_default())
    }

    pub fn encode(&self) -> std::io::Result<Vec<u8>> {
        frame::encode(VERSION, self)
    }

    /// What is known once a later run has seen `seen`.
    pub fn updated(&self, seen: Self) -> Self {
        let mut fetching: Variables = self.fetching.keys().map(|name| (name.clone(), None)).collect();
        fetching.extend(seen.fetching);
        let mut layers = self.layers.clone();
        for (manifest, variables) in seen.layers {
            layers.entry(manifest).or_default().extend(variables);
        }
        Self { fetching, layers }
    }

    /// An ssh agent ends with its login, and then the one that this process was given is the better guess.
    pub fn without_ended_agent(mut self) -> Self {
        let socket = self.fetching.get(SSH_AGENT).and_then(Option::as_ref);
        if socket.is_none_or(|socket| !Path::new(socket).exists()) {
            self.fetching.remove(SSH_AGENT);
        }
        self
    }
}
