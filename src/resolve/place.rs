//! The roots that a run looks at, and which sections speak of each.
//!
//! Invariant: one folder is one place, however many scopes or links lead to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Owners;
use crate::base::{Env, HashSet, paths};
use crate::host::Scope;
use crate::host::plugin_skills::PluginSkills;
use crate::manifest::set::{ManifestFile, ManifestSet};
use crate::manifest::{Layer, Rules, Section};
use crate::source::git;
use crate::state::{RootInfo, RootKey, StoredState};

pub(crate) struct Place<'a> {
    /// The real path.
    pub root: PathBuf,
    /// The path that dsh knows it by.
    pub shown: PathBuf,
    pub info: RootInfo,
    /// The scope whose rules dsh reads it by: the highest that leads here.
    pub read_as: Scope,
    pub rules: Rules<'a>,
    /// Sections of manifests that have no say in this run, but whose skills are not to be pruned.
    pub bystanders: Vec<&'a Section>,
    /// The sections of inactive layers, each with its layer's name.
    dormant: Vec<(&'a str, &'a Section)>,
    /// The places that this one hides, nearest first.
    pub below: Vec<usize>,
    /// The places whose `copy-to` names this one, and who says so.
    pub copies_from: Vec<(usize, &'a ManifestFile)>,
    tracked: OnceLock<HashSet<String>>,
}

impl Place<'_> {
    /// Whether the project's git repository tracks an entry of the root. Git is asked once, and only if need be.
    pub fn is_tracked(&self, entry: &Path) -> bool {
        self.tracked.get_or_init(|| git::tracked_in(&self.root).unwrap_or_default()).contains(&*entry.to_string_lossy())
    }

    /// An inactive layer that gives a name its source, or that has a collection which may.
    pub fn dormant_source(&self, name: &str) -> Option<&str> {
        let may_give = |section: &Section| {
            section.entry(name).is_some_and(|entry| entry.source.is_some()) || !section.collections.is_empty()
        };
        self.dormant.iter().find(|(_, section)| may_give(section)).map(|(layer, _)| *layer)
    }
}

pub(crate) struct Places<'a> {
    /// Each comes after those that it hides.
    pub all: Vec<Place<'a>>,
    /// What dsh reads in the current project, winner first.
    pub current: Vec<usize>,
    shared: Vec<usize>,
    pub plugin_skills: PluginSkills,
}

/// A switch on this machine beats the layer's condition.
pub(crate) fn is_active(env: &Env, switched: &BTreeMap<String, bool>, layer: &Layer) -> bool {
    switched.get(&layer.name).copied().unwrap_or_else(|| layer.when.as_ref().is_some_and(|when| when.holds(env)))
}

impl<'a> Places<'a> {
    pub fn new(env: &Env, view: &'a ManifestSet, applied: &StoredState, layers: &BTreeMap<String, bool>) -> Self {
        let mut places =
            Self { all: Vec::new(), current: Vec::new(), shared: Vec::new(), plugin_skills: PluginSkills::load(env) };
        places.shared = places.stack(env, None, &[Scope::Bundled, Scope::Agents, Scope::Global], Vec::new());
        places.current = places.project(env, env.project());
        let in_force = |loaded: &'a ManifestFile| {
            let manifest = &loaded.manifest;
            let mut sections: Vec<_> = manifest
                .sections
                .iter()
                .filter(|section| section.layer.is_none_or(|layer| is_active(env, layers, &manifest.layers[layer])))
                .collect();
            sections.sort_by_key(|section| (section.layer, section.offset));
            sections.into_iter().filter_map(move |section| Some((loaded, section, section.root(env, manifest)?)))
        };
        for (loaded, section, root) in view.manifests.iter().flat_map(in_force) {
            if let Some(project) = section.project(&loaded.manifest).filter(|_| section.scope.in_project()) {
                places.project(env, project);
            }
            if let Some(index) = places.find(&root) {
                places.all[index].rules.0.insert(0, (loaded, section));
            }
        }
        for (_, section, root) in view.bystanders.iter().flat_map(in_force) {
            places.find(&root).into_iter().for_each(|index| places.all[index].bystanders.push(section));
        }
        for manifest in view.manifests.iter().map(|loaded| &*loaded.manifest) {
            for section in &manifest.sections {
                let layer =
                    section.layer.map(|layer| &manifest.layers[layer]).filter(|layer| !is_active(env, layers, layer));
                if let Some((layer, index)) =
                    layer.and_then(|layer| Some((layer, places.find(&section.root(env, manifest)?)?)))
                {
                    places.all[index].dormant.push((&layer.name, section));
                }
            }
        }
        for from in 0..places.all.len() {
            let Some((loaded, folders)) = places.all[from]
                .rules
                .0
                .iter()
                .find_map(|&(loaded, section)| Some((loaded, section.copy_to.as_ref()?)))
            else {
                continue;
            };
            for folder in folders.iter().filter(|_| loaded.active) {
                let to = places.add(folder.clone(), Scope::CopyTo, None, &[]);
                places.all[to].copies_from.extend((to != from).then_some((from, loaded)));
            }
        }
        places.add_forgotten(env, view, applied);
        places
    }

    /// Roots that no section speaks of any more, but where something was done that must be reverted.
    fn add_forgotten(&mut self, env: &Env, view: &ManifestSet, applied: &StoredState) {
        let owners = Owners::new(view);
        for root in applied.roots.values() {
            let RootKey::At(path) = &root.info.id else { continue };
            if self.find(path).is_some()
                || !path.is_dir()
                || !root.records.values().flat_map(|record| record.owners()).any(|owner| owners.is_active(owner))
            {
                continue;
            }
            match (&root.info.project, root.info.scope) {
                (Some(project), _) => drop(self.project(env, project)),
                (None, Scope::CopyTo) => drop(self.add(path.clone(), Scope::CopyTo, None, &[])),
                // `DSH_AGENTS_HOME` points elsewhere for now, which is no reason to empty this root.
                (None, _) => {}
            }
        }
    }

    /// What dsh reads in `project`, winner first.
    pub fn project(&mut self, env: &Env, project: &Path) -> Vec<usize> {
        self.stack(env, Some(project), &[Scope::WorkspaceAgents, Scope::Workspace], self.shared.clone())
    }

    fn stack(
        &mut self,
        env: &Env,
        project: Option<&Path>,
        lowest_first: &[Scope],
        mut chain: Vec<usize>,
    ) -> Vec<usize> {
        for &scope in lowest_first {
            let Some(shown) = scope.root(env, project.unwrap_or(&env.home)) else { continue };
            let index = self.add(shown.clone(), scope, project, &chain);
            let place = &mut self.all[index];
            place.read_as = place.read_as.min(scope);
            // In the home folder the project's roots are the user's, and keep those names.
            if place.info.scope.in_project() == scope.in_project() {
                (place.info.scope, place.shown) = (place.info.scope.min(scope), shown);
            }
            if scope == Scope::Global {
                place.info.id = RootKey::Global;
            }
            chain.retain(|&other| other != index);
            chain.insert(0, index);
        }
        chain
    }

    fn add(&mut self, shown: PathBuf, scope: Scope, project: Option<&Path>, below: &[usize]) -> usize {
        let root = paths::real(&shown);
        self.find(&root).unwrap_or_else(|| {
            let info = RootInfo { id: RootKey::At(root.clone()), scope, project: project.map(paths::real) };
            let (rules, bystanders, dormant, copies_from, tracked) = Default::default();
            self.all.push(Place {
                root,
                shown,
                info,
                read_as: scope,
                rules,
                bystanders,
                dormant,
                below: below.to_vec(),
                copies_from,
                tracked,
            });
            self.all.len() - 1
        })
    }

    pub fn find(&self, root: &Path) -> Option<usize> {
        self.all.iter().position(|place| place.root == root)
    }

    /// The place of a scope in the current project.
    pub fn of_scope(&self, env: &Env, scope: Scope) -> Option<usize> {
        self.find(&paths::real(&scope.root(env, env.project())?))
    }
}
