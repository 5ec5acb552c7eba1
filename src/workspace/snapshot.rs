//! The workspace itself: how it is read, and how an edit derives the next one.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::caches::Caches;
use super::collections::{self, ReadCollection};
use super::edit::Edit;
use super::ids::RootId;
use super::pins::PinPolicy;
use super::renamed_projects;
use super::roots::Roots;
use crate::base::{Env, ErrorKind, Problem, Result, paths, t};
use crate::host::plugin_skills::PluginSkills;
use crate::manifest::edit::Editor;
use crate::manifest::set::{ManifestId, ManifestSet};
use crate::source::{Kind, Sources};
use crate::state::{Install, Record, RecordChange, StoredState};

/// Transfers wait on the network, so more of them run at once than there are cores.
const TRANSFERS: usize = 8;

/// Everything that a command looks at. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Workspace {
    pub env: Arc<Env>,
    pub manifests: ManifestSet,
    pub roots: Roots,
    pub collections: Arc<[ReadCollection]>,
    pub plugin_skills: Arc<PluginSkills>,
    /// The state, with [`Workspace::record_moves`] made.
    pub state: Arc<StoredState>,
    /// What has to be stored because a project was renamed, or a manifest has let go of skills.
    pub record_moves: Vec<RecordChange>,
    /// Whether the state file was damaged, so that the run starts from an empty state.
    pub is_state_damaged: bool,
    /// The layers that are switched by hand on this machine.
    pub layer_switches: BTreeMap<String, bool>,
    pub pins: PinPolicy,
    pub sources: Arc<Sources>,
    pub caches: Arc<Caches>,
    transfer_pool: Arc<OnceLock<Option<rayon::ThreadPool>>>,
}

impl Workspace {
    /// Reads the roots and collections that go with these manifests.
    pub fn read(
        env: Arc<Env>,
        caches: Arc<Caches>,
        sources: Sources,
        manifests: ManifestSet,
        state: StoredState,
        pins: PinPolicy,
    ) -> Self {
        let mut workspace = Self {
            roots: Roots::new(&env),
            plugin_skills: PluginSkills::load(&env).into(),
            layer_switches: state.machine.layers.clone(),
            state: state.into(),
            sources: sources.into(),
            collections: Arc::default(),
            record_moves: Vec::new(),
            is_state_damaged: false,
            transfer_pool: Arc::default(),
            env,
            manifests,
            pins,
            caches,
        };
        workspace.follow_manifests();
        workspace
    }

    /// The workspace as it is once the edit's changes to manifests, layers and sources are made.
    pub fn with_edit(&self, edit: &Edit) -> Result<Self> {
        let mut next = self.clone();
        next.change_records(self.released_records(edit));
        for (path, source) in &edit.new_sources {
            next.sources.stand_in(path, source.clone());
        }
        match &edit.layer_switch {
            Some((layer, Some(on))) => _ = next.layer_switches.insert(layer.clone(), *on),
            Some((layer, None)) => _ = next.layer_switches.remove(layer),
            None => {}
        }
        let mut is_changed = edit.layer_switch.is_some();
        for (id, _) in self.manifests.iter() {
            if let Some(text) = self.edited_text(id, edit)? {
                next.manifests.rewrite(&self.env, id, text)?;
                next.check_writable(id)?;
                is_changed = true;
            }
        }
        if is_changed {
            next.follow_manifests();
        }
        Ok(next)
    }

    /// `None` if the edit leaves the manifest alone.
    fn edited_text(&self, id: ManifestId, edit: &Edit) -> Result<Option<String>> {
        let mut changes = edit.table_changes.iter().filter(|(table, _)| table.manifest == id).peekable();
        if changes.peek().is_none() {
            return Ok(edit.new_manifests.get(&id).cloned());
        }
        let mut editor = Editor::new(&self.manifests[id].text_to_edit())?;
        for (table, change) in changes {
            editor.apply(&table.keys, change);
        }
        Ok(Some(editor.text()))
    }

    fn check_writable(&self, id: ManifestId) -> Result<()> {
        let file = &self.manifests[id];
        if !file.is_edited || !file.exists() || paths::is_writable(file.path()) {
            return Ok(());
        }
        let message = t!("{path} is read-only", "{path} 是只读的", path = file.path().display());
        Err(Problem::new(ErrorKind::ReadOnly, message)
            .hint(t!("make the change where that file comes from, and then apply it", "请在该文件的出处修改，再应用")))
    }

    /// Brings the roots and collections in line with the manifests. No root is scanned twice.
    fn follow_manifests(&mut self) {
        self.roots.assign_sections(&self.env, &self.manifests, &self.layer_switches);
        self.roots.add_abandoned(&self.env, &self.manifests, &self.state);
        self.roots.scan(&self.caches.readings);

        self.change_records(renamed_projects::record_moves(&self.roots, &self.manifests, &self.state));
        let read = || collections::read_all(&self.manifests, &self.roots, &self.sources, &self.pins);
        self.collections = self.while_fetching(read).into();
    }

    fn change_records(&mut self, changes: Vec<RecordChange>) {
        if !changes.is_empty() {
            self.state = self.state.with(&changes, self.state.machine.clone()).into();
            self.record_moves.extend(changes);
        }
    }

    /// Runs parallel work that may fetch sources on enough threads for that.
    pub fn while_fetching<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let mut sources = self.manifests.sections().flat_map(|(_, section)| section.sources());
        if sources.all(|spec| spec.kind == Kind::Path) {
            return work();
        }
        let threads = TRANSFERS.max(rayon::current_num_threads());
        match self.transfer_pool.get_or_init(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()) {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// The state as its file has it, for a run that does not store [`Workspace::record_moves`].
    pub fn stored_state(&self) -> StoredState {
        let back: Vec<_> = self.record_moves.iter().rev().cloned().map(RecordChange::reversed).collect();
        self.state.with(&back, self.state.machine.clone())
    }

    /// What earlier runs did in a root, by name.
    pub fn records(&self, root: RootId) -> &BTreeMap<String, Arc<Record>> {
        self.state.records(&self.roots[root].info.key)
    }

    pub fn record(&self, root: RootId, name: &str) -> Option<&Record> {
        self.records(root).get(name).map(|record| &**record)
    }

    /// What we installed under a name, if anything.
    pub fn install(&self, root: RootId, name: &str) -> Option<&Install> {
        self.record(root, name)?.install.as_ref()
    }
}
