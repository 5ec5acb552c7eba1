//! The operations that users ask for. Knows nothing of terminals or HTTP.
//!
//! Each one that changes anything is the same thing: an edit to a draft of the manifests, and a
//! reconcile of that draft, in one transaction under one lock.

mod add;
mod author;
mod capture;
mod conclude;
mod doctor;
mod draft;
mod git_exclude;
mod import;
mod layers;
mod list;
mod membership;
mod own;
mod past;
mod plugin_report;
mod reconcile;
mod relocate;
mod remove;
mod report;
mod review;
mod saving;
mod setup;
mod show;
mod survey;
mod toggle;
mod watching;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub use self::add::{Addition, Offer};
pub use self::author::Authored;
pub use self::doctor::{Diagnosis, Finding};
pub use self::layers::LayerInfo;
pub use self::list::{Listing, Skill, Status};
pub use self::past::Sweep;
pub(crate) use self::plugin_report::ReportedSkill;
pub use self::report::{Modified, Report};
pub use self::show::Details;
pub use self::survey::Target;
pub(crate) use self::watching::{WatchTargets, Watching};
use crate::base::cache::{Cache, Invalidation};
use crate::base::{Env, HashSet, Result};
use crate::host::scan::Reading;
use crate::observe::Drift;
use crate::plan::Side;
use crate::source::{Network, Progress, RemoteAccess, SourceCaches, Sources};
use crate::state::StoredState;
use crate::transaction::Writer;

/// How a run behaves.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Report what would be done, and change nothing.
    pub dry_run: bool,
    /// Include the text diff.
    pub diff: bool,
    /// Fail if the lock would change.
    pub locked: bool,
    /// Whether sources may be fetched.
    pub network: Network,
    /// Who wins where a local edit and the source disagree.
    pub side: Side,
    /// After an edit, reconcile only the skills that it names, and leave other changes pending.
    pub narrow: bool,
}

/// The entry point of the library.
pub struct Engine {
    env: Env,
    file: Option<PathBuf>,
    progress: Option<Arc<dyn Progress>>,
    caches: Arc<Caches>,
    /// Present where a watcher reports every change, so that nothing else need be looked at again. It
    /// holds the start of the state file as last seen, which tells when another process has run.
    watched: Option<Mutex<[u8; 12]>>,
    /// Addresses not to contact.
    shunned: Vec<String>,
    /// Whether each report says what it was computed from, for a panel to follow.
    is_followed: bool,
}

struct Caches {
    readings: Cache<Reading>,
    drifts: Cache<Drift>,
    sources: Arc<SourceCaches>,
}

impl Caches {
    fn invalidate(&self, doubt: &Invalidation) {
        self.readings.invalidate(doubt);
        self.drifts.invalidate(doubt);
        self.sources.layouts.invalidate(doubt);
        self.sources.trees.invalidate(doubt);
    }

    fn save(&self) {
        rayon::join(
            || (self.readings.save(), self.drifts.save()),
            || (self.sources.layouts.save(), self.sources.trees.save()),
        );
    }
}

impl Engine {
    /// An engine that reads the user's manifest and the current project's.
    pub fn new(env: Env) -> Self {
        let file = |name: &str| env.state_dir().join(format!("{name}.cache"));
        let sources = SourceCaches { layouts: Cache::new(file("layouts")), trees: Cache::new(file("trees")) };
        let caches = Caches {
            readings: Cache::new(file("readings")),
            drifts: Cache::new(file("drifts")),
            sources: sources.into(),
        };
        Self {
            env,
            file: None,
            progress: None,
            caches: caches.into(),
            watched: None,
            shunned: Vec::new(),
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
        let mut env = self.env.clone();
        env.cwd = env.path(folder);
        Self {
            env,
            file: self.file.clone(),
            progress: self.progress.clone(),
            caches: self.caches.clone(),
            watched: None,
            shunned: Vec::new(),
            is_followed: false,
        }
    }

    /// The environment that it runs in.
    pub fn env(&self) -> &Env {
        &self.env
    }

    pub(crate) fn named_manifest(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The same engine with caches of its own, for fetching beside a watcher.
    pub(crate) fn detached(&self, shunned: Vec<String>) -> Self {
        Self { file: self.file.clone(), shunned, ..Self::new(self.env.clone()) }
    }

    /// From now on only what [`Engine::invalidate`] is told of counts as changed.
    pub(crate) fn watched(self) -> Self {
        Self { watched: Some(Mutex::default()), ..self }
    }

    pub(crate) fn followed(self) -> Self {
        Self { is_followed: true, ..self }
    }

    pub(crate) fn invalidate(&self, doubt: &Invalidation) {
        self.caches.invalidate(doubt);
    }

    /// The folders in which a change would matter to the runs made so far.
    pub(crate) fn folders_in_use(&self) -> HashSet<PathBuf> {
        let mut folders = HashSet::default();
        self.caches.readings.folders(&mut folders);
        self.caches.drifts.folders(&mut folders);
        self.caches.sources.layouts.folders(&mut folders);
        self.caches.sources.trees.folders(&mut folders);
        folders
    }

    pub(crate) fn save_caches(&self) {
        self.caches.save();
    }

    /// Call before reading the disk.
    fn begin(&self) {
        if self.state_moved() {
            self.caches.invalidate(&Invalidation::Everything);
        }
    }

    /// Whether the state may have been written since this was last asked.
    fn state_moved(&self) -> bool {
        let Some(seen) = &self.watched else { return true };
        let mut header = [0; 12];
        let _missing = std::fs::File::open(StoredState::path(&self.env))
            .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut header));
        std::mem::replace(&mut *seen.lock().unwrap_or_else(PoisonError::into_inner), header) != header
    }

    fn writer(&self) -> Result<Writer> {
        Writer::acquire(&self.env.state_dir(), || self.progress.iter().for_each(|progress| progress.waiting()))
    }

    fn sources(&self, network: Network) -> Sources {
        Sources::new(
            RemoteAccess {
                env: self.env.clone(),
                network,
                progress: self.progress.clone(),
                shunned: self.shunned.clone(),
                missed: Mutex::default(),
            },
            self.caches.sources.clone(),
        )
    }
}

impl Engine {
    /// Carries out a request.
    pub fn run(&self, request: &crate::Request, options: &Options) -> Result<Report> {
        use crate::Request::*;
        match request {
            Apply { names } => self.apply(names, options),
            Update { names } => self.update(names, options),
            Add { addition, target } => self.add(addition, target, options),
            Enable(groups) | Disable(groups) => self.switch_each(
                &groups.iter().map(|g| (g.target, g.names.clone())).collect::<Vec<_>>(),
                matches!(request, Enable(_)),
                options,
            ),
            Remove { names, target } => self.remove(names, target, options),
            Move(r) => self.move_to(&r.names, r.from, &r.to, options),
            Copy(r) => self.copy_to(&r.names, r.from, &r.to, options),
            Import { names, from, target } => self.import(names, from.as_deref(), target, options),
            Capture { names } => self.capture(names, options),
            Init { shared } => self.init(*shared, options),
            Link { file } => self.link(file, options),
            SwitchLayer { name, on } => self.switch_layer(name, *on, options),
            Create { skill, scope } => self.create(skill, *scope),
            Modify { skill, scope } => self.modify(skill, *scope),
            Delete { name, scope } => self.delete(name, *scope),
            Undo => self.undo(options),
            Repair => self.cure(options),
        }
    }
}
