//! The engine's settings and caches, and how it reads a workspace.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::base::cache::Invalidation;
use crate::base::{Env, HashSet, Result};
use crate::manifest::set::ManifestSet;
use crate::source::{Network, Progress, RemoteAccess, Sources};
use crate::state::StoredState;
use crate::transaction::Writer;
use crate::workspace::{Caches, PinPolicy, Workspace};

/// Plans and makes changes to skills, and answers questions about them.
pub struct Engine {
    pub(super) env: Arc<Env>,
    /// The manifest to read instead of the usual ones.
    pub(super) file: Option<PathBuf>,
    pub(super) caches: Arc<Caches>,
    progress: Option<Arc<dyn Progress>>,
    /// Present where a watcher reports every change, so that nothing else need be looked at again. It holds the start
    /// of the state file as last seen, which tells when another process has run.
    last_state: Option<Mutex<[u8; 12]>>,
    /// Addresses not to contact.
    blocked_addresses: Vec<String>,
    /// Whether each report says what it was computed from, for a panel to follow.
    pub(super) is_followed: bool,
}

impl Engine {
    /// An engine that reads the user's manifest and the current project's.
    pub fn new(env: Env) -> Self {
        Self {
            caches: Caches::new(&env).into(),
            env: env.into(),
            file: None,
            progress: None,
            last_state: None,
            blocked_addresses: Vec::new(),
            is_followed: false,
        }
    }

    /// Reads this manifest alone, and trusts it.
    pub fn with_manifest(self, file: &Path) -> Self {
        Self { file: Some(self.env.path(file)), ..self }
    }

    /// Reports transfers and waits to `progress`.
    pub fn with_progress(self, progress: Arc<dyn Progress>) -> Self {
        Self { progress: Some(progress), ..self }
    }

    /// The same engine, run from another folder and so in another project.
    pub fn in_folder(&self, folder: &Path) -> Self {
        let mut env = Env::clone(&self.env);
        env.cwd = env.path(folder);
        Self { file: self.file.clone(), progress: self.progress.clone(), caches: self.caches.clone(), ..Self::new(env) }
    }

    /// The environment that it runs in.
    pub fn env(&self) -> &Env {
        &self.env
    }

    pub(crate) fn named_manifest(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The same engine with caches of its own, for fetching beside a watcher.
    pub(crate) fn detached(&self, blocked_addresses: Vec<String>) -> Self {
        Self { file: self.file.clone(), blocked_addresses, ..Self::new(Env::clone(&self.env)) }
    }

    /// From now on only what [`Engine::invalidate`] is told of counts as changed.
    pub(crate) fn watched(self) -> Self {
        Self { last_state: Some(Mutex::default()), ..self }
    }

    pub(super) fn is_watched(&self) -> bool {
        self.last_state.is_some()
    }

    /// From now on each report has its watch targets.
    pub(crate) fn followed(self) -> Self {
        Self { is_followed: true, ..self }
    }

    pub(crate) fn invalidate(&self, invalidation: &Invalidation) {
        self.caches.invalidate(invalidation);
    }

    /// The folders in which a change would matter to the runs made so far.
    pub(crate) fn folders_in_use(&self) -> HashSet<PathBuf> {
        self.caches.folders_in_use()
    }

    pub(crate) fn save_caches(&self) {
        self.caches.save();
    }

    /// Returns whether the state may have been written since this was last called.
    pub(super) fn note_state(&self) -> bool {
        let Some(last) = &self.last_state else { return true };
        // The header holds a checksum of the rest. A missing file leaves it zero.
        let mut header = [0; 12];
        if let Ok(mut file) = std::fs::File::open(StoredState::path(&self.env)) {
            let _cut_short = std::io::Read::read_exact(&mut file, &mut header);
        }
        std::mem::replace(&mut *last.lock().unwrap_or_else(PoisonError::into_inner), header) != header
    }

    /// Takes the lock, waiting for another run if need be.
    pub(super) fn writer(&self) -> Result<Writer> {
        Writer::acquire(&self.env.state_dir(), || {
            if let Some(progress) = &self.progress {
                progress.waiting();
            }
        })
    }

    pub(super) fn sources(&self, env: &Env, network: Network) -> Sources {
        let remote = RemoteAccess {
            env: env.clone(),
            network,
            progress: self.progress.clone(),
            shunned: self.blocked_addresses.clone(),
            missed: Mutex::default(),
        };
        Sources::new(remote, self.caches.sources.clone())
    }

    /// Reads the manifests that `load` gives, the state and the caches side by side, and then the rest of a workspace.
    pub(super) fn read_workspace(
        &self,
        load: impl FnOnce() -> Result<ManifestSet> + Send,
        network: Network,
        pins: PinPolicy,
    ) -> Result<Workspace> {
        let load_state = || StoredState::load(&StoredState::path(&self.env));
        let ((manifests, state), ()) = rayon::join(|| rayon::join(load, load_state), || self.caches.load());
        let (manifests, (state, is_damaged)) = (manifests?, state?);
        let mut workspace = self.workspace_of(self.env_for_run()?, manifests, state, network, pins);
        workspace.is_state_damaged = is_damaged;
        Ok(workspace)
    }

    /// The roots that dsh reads here, with no manifest and no state.
    pub(super) fn read_roots(&self) -> Workspace {
        self.workspace_of(
            self.env.clone(),
            ManifestSet::default(),
            StoredState::default(),
            Network::Offline,
            PinPolicy::default(),
        )
    }

    fn workspace_of(
        &self,
        env: Arc<Env>,
        manifests: ManifestSet,
        state: StoredState,
        network: Network,
        pins: PinPolicy,
    ) -> Workspace {
        if self.note_state() {
            self.invalidate(&Invalidation::Everything);
        }
        let sources = self.sources(&env, network);
        let workspace = Workspace::read(env, self.caches.clone(), sources, manifests, state, pins);
        tracing::debug!(
            manifests = workspace.manifests.iter().count(),
            roots = workspace.roots.ids().count(),
            "read the workspace"
        );
        workspace
    }
}
