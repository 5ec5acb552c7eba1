//! The folders of skills that a run looks at, and which sections of the manifests speak of each.
//!
//! Invariant: one folder is one root, however many scopes or links lead to it.

use std::collections::BTreeMap;
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::ids::RootId;
use crate::base::cache::Cache;
use crate::base::{Env, paths};
use crate::host::Scope;
use crate::host::scan::{Reading, Scan};
use crate::manifest::set::{ManifestId, ManifestSet, Role, SectionId};
use crate::manifest::{Layer, Manifest, Section};
use crate::state::{Owner, RootInfo, RootKey, StoredState};

#[derive(Clone)]
pub(crate) struct Root {
    /// The real path.
    pub path: PathBuf,
    /// The path that dsh knows it by.
    pub dsh_path: PathBuf,
    pub info: RootInfo,
    /// What the folder holds.
    pub scan: Arc<Scan>,
    /// The roots that this one hides, nearest first.
    pub below: Vec<RootId>,
    /// The sections in force that speak of it, strongest first.
    pub sections: Vec<SectionId>,
    /// The sections of inactive layers that speak of it.
    pub dormant_sections: Vec<SectionId>,
    /// Names that are declared by manifests outside this run, and so are not to be pruned.
    pub spared: Vec<String>,
    /// The roots whose `copy-to` names this one, each with the manifest that says so.
    pub copies_from: Vec<(RootId, ManifestId)>,
    /// The scope whose rules dsh reads it by, which is the highest that leads here.
    read_as: Scope,
}

impl Root {
    pub fn scope(&self) -> Scope {
        self.info.scope
    }
}

#[derive(Clone, Default)]
pub(crate) struct Roots {
    /// Each comes after those that it hides.
    all: Vec<Root>,
    /// How many of them have been scanned.
    scanned: usize,
    /// What dsh reads in every project, winner first.
    shared: Vec<RootId>,
    /// What dsh reads in the current project, winner first.
    pub current: Vec<RootId>,
}

/// A switch on this machine beats the layer's condition.
pub(crate) fn is_layer_active(
    env: &Env,
    switches: &BTreeMap<String, bool>,
    manifest: &Manifest,
    layer: &Layer,
) -> bool {
    match switches.get(&layer.name) {
        Some(&on) => on,
        None => layer.when.as_ref().is_some_and(|when| when.holds(env, manifest.path())),
    }
}

fn is_in_force(env: &Env, switches: &BTreeMap<String, bool>, manifest: &Manifest, section: &Section) -> bool {
    section.layer.is_none_or(|layer| is_layer_active(env, switches, manifest, &manifest.layers[layer]))
}

impl Roots {
    /// The roots that dsh reads in the current project, not yet scanned.
    pub(super) fn new(env: &Env) -> Self {
        let mut roots = Self::default();
        roots.shared = roots.add_scopes(env, None, &[Scope::Bundled, Scope::Agents, Scope::Global], Vec::new());
        roots.current = roots.add_project(env, env.project());
        roots
    }

    /// Works out afresh which sections speak of each root, and adds the roots that they name.
    pub(super) fn assign_sections(&mut self, env: &Env, manifests: &ManifestSet, switches: &BTreeMap<String, bool>) {
        for root in &mut self.all {
            root.sections.clear();
            root.dormant_sections.clear();
            root.spared.clear();
            root.copies_from.clear();
        }
        let manifest_of = |id: SectionId| &*manifests[id.manifest].manifest;
        let (mut in_force, dormant): (Vec<_>, Vec<_>) =
            manifests.sections().partition(|(id, section)| is_in_force(env, switches, manifest_of(*id), section));

        // A later manifest is stronger, then a later layer, then a later table.
        in_force.sort_by_key(|(id, section)| (id.manifest, section.layer, section.offset));
        for (id, section) in in_force {
            if section.scope.in_project()
                && let Some(project) = section.project(manifest_of(id))
            {
                self.add_project(env, project);
            }
            if let Some(root) = self.spoken_of(env, manifest_of(id), section) {
                root.sections.insert(0, id);
            }
        }
        for (id, section) in dormant {
            if let Some(root) = self.spoken_of(env, manifest_of(id), section) {
                root.dormant_sections.push(id);
            }
        }
        for manifest in manifests.bystanders.iter().map(|file| &*file.manifest) {
            for section in manifest.sections.iter().filter(|section| is_in_force(env, switches, manifest, section)) {
                if let Some(root) = self.spoken_of(env, manifest, section) {
                    root.spared.extend(section.exact_entries().map(|entry| entry.key.clone()));
                }
            }
        }
        self.add_copy_targets(manifests);
    }

    fn spoken_of(&mut self, env: &Env, manifest: &Manifest, section: &Section) -> Option<&mut Root> {
        let id = self.find(&section.root(env, manifest)?)?;
        Some(&mut self.all[id.0])
    }

    /// The strongest section with a `copy-to` decides where a root's skills are copied.
    fn add_copy_targets(&mut self, manifests: &ManifestSet) {
        for from in self.ids() {
            let with_targets = |&id: &SectionId| Some((id.manifest, manifests[id].copy_to.as_ref()?));
            let Some((manifest, folders)) = self[from].sections.iter().find_map(with_targets) else { continue };
            for folder in folders {
                let to = self.add(folder.clone(), Scope::CopyTo, None, &[]);
                if to != from {
                    self.all[to.0].copies_from.push((from, manifest));
                }
            }
        }
    }

    /// Adds the roots that no section speaks of any more, but where something was done that must be reverted.
    pub(super) fn add_abandoned(&mut self, env: &Env, manifests: &ManifestSet, state: &StoredState) {
        let is_read = |owner: &Owner| {
            manifests.iter().any(|(_, file)| (owner.is_user && file.role == Role::User) || file.path() == owner.path)
        };
        for stored in state.roots.values() {
            let RootKey::At(path) = &stored.info.key else { continue };
            let mut owners = stored.records.values().flat_map(|record| record.owners());
            if self.find(path).is_some() || !path.is_dir() || !owners.any(is_read) {
                continue;
            }
            // An agents root is left out: `DSH_AGENTS_HOME` may point elsewhere for now, which is no reason to empty it.
            if let Some(project) = &stored.info.project {
                self.add_project(env, project);
            } else if stored.info.scope == Scope::CopyTo {
                self.add(path.clone(), Scope::CopyTo, None, &[]);
            }
        }
    }

    /// Reads the folders that have not been read yet.
    pub(super) fn scan(&mut self, cache: &Cache<Reading>) {
        let unread = &mut self.all[self.scanned..];
        unread.par_iter_mut().for_each(|root| root.scan = Scan::read(&root.path, root.read_as, cache).into());
        self.scanned = self.all.len();
    }

    /// Returns what dsh reads in `project`, winner first.
    fn add_project(&mut self, env: &Env, project: &Path) -> Vec<RootId> {
        self.add_scopes(env, Some(project), &[Scope::WorkspaceAgents, Scope::Workspace], self.shared.clone())
    }

    /// Puts the roots of these scopes on top of `chain`, and returns the longer chain.
    fn add_scopes(
        &mut self,
        env: &Env,
        project: Option<&Path>,
        lowest_first: &[Scope],
        mut chain: Vec<RootId>,
    ) -> Vec<RootId> {
        for &scope in lowest_first {
            let Some(dsh_path) = scope.root(env, project.unwrap_or(&env.home)) else { continue };
            let id = self.add(dsh_path.clone(), scope, project, &chain);
            let root = &mut self.all[id.0];
            root.read_as = root.read_as.min(scope);
            // In the home folder the project's roots are the user's, and keep the user's names.
            if root.info.scope.in_project() == scope.in_project() {
                root.info.scope = root.info.scope.min(scope);
                root.dsh_path = dsh_path;
            }
            if scope == Scope::Global {
                root.info.key = RootKey::Global;
            }
            chain.retain(|&other| other != id);
            chain.insert(0, id);
        }
        chain
    }

    fn add(&mut self, dsh_path: PathBuf, scope: Scope, project: Option<&Path>, below: &[RootId]) -> RootId {
        let path = paths::real(&dsh_path);
        if let Some(known) = self.find(&path) {
            return known;
        }
        self.all.push(Root {
            info: RootInfo { key: RootKey::At(path.clone()), scope, project: project.map(paths::real) },
            path,
            dsh_path,
            scan: Arc::default(),
            below: below.to_vec(),
            sections: Vec::new(),
            dormant_sections: Vec::new(),
            spared: Vec::new(),
            copies_from: Vec::new(),
            read_as: scope,
        });
        RootId(self.all.len() - 1)
    }

    /// The root with this real path.
    pub fn find(&self, path: &Path) -> Option<RootId> {
        self.all.iter().position(|root| root.path == path).map(RootId)
    }

    /// Whether a real path lies in any root.
    pub fn contain(&self, path: &Path) -> bool {
        self.all.iter().any(|root| path.starts_with(&root.path))
    }

    /// Each root comes after those that it hides.
    pub fn ids(&self) -> impl Iterator<Item = RootId> + use<> {
        (0..self.all.len()).map(RootId)
    }

    pub fn iter(&self) -> impl Iterator<Item = (RootId, &Root)> {
        self.ids().zip(&self.all)
    }
}

impl Index<RootId> for Roots {
    type Output = Root;

    fn index(&self, id: RootId) -> &Root {
        &self.all[id.0]
    }
}
