//! The lock that a manifest has after a run.
//!
//! A pin goes only when its declaration does. One in an inactive layer, or of a skill that the run could not change,
//! stays exactly as it is.

use super::reconciliation::Reconciliation;
use crate::base::{HashMap, HashSet};
use crate::manifest::lock::{Lock, Pin, Pins};
use crate::manifest::set::{ManifestId, SectionId};
use crate::workspace::{Edit, RootId, Workspace};

pub(super) fn next_lock(reconciliation: &Reconciliation, edit: &Edit, manifest: ManifestId) -> Lock {
    let workspace = &reconciliation.workspace;
    let own_sections = workspace.manifests.sections().filter(|(id, _)| id.manifest == manifest);
    let stuck = reconciliation.iter().filter(|(_, outcome)| outcome.is_stuck);
    let update = LockUpdate {
        workspace,
        edit,
        manifest,
        sections: own_sections.map(|(id, section)| (section.id(), id)).collect(),
        stuck: stuck.map(|(skill, _)| (skill.id.root, &*skill.id.name)).collect(),
    };
    let mut lock = Lock::clone(&workspace.manifests[manifest].lock);
    update.drop_unused_pins(&mut lock);
    update.pin_skills(reconciliation, &mut lock);
    update.pin_collections(&mut lock);
    lock
}

struct LockUpdate<'a> {
    workspace: &'a Workspace,
    edit: &'a Edit,
    manifest: ManifestId,
    /// The manifest's sections, by their name in the lock.
    sections: HashMap<String, SectionId>,
    stuck: HashSet<(RootId, &'a str)>,
}

impl LockUpdate<'_> {
    /// Whether a skill's files stay as they are, whatever its declaration says by now.
    fn stays(&self, root: RootId, name: &str) -> bool {
        !self.edit.covers(name) || self.stuck.contains(&(root, name))
    }

    /// `None` for a section that is not in force on this machine.
    fn root_of(&self, section: SectionId) -> Option<RootId> {
        self.workspace.roots.iter().find(|(_, root)| root.sections.contains(&section)).map(|(id, _)| id)
    }

    fn drop_unused_pins(&self, lock: &mut Lock) {
        // Two manifests in one folder share a lock, so neither drops the other's pins.
        let mut shared_sections = HashSet::default();
        retain(&mut lock.skills, |section, name, pin| {
            if self.declares_skill(section, name, pin) {
                return true;
            }
            let is_neighbours = self.is_installed_by_neighbour(name);
            if is_neighbours {
                shared_sections.insert(section.to_owned());
            }
            is_neighbours
        });
        retain(&mut lock.collections, |section, _, pin| {
            self.declares_collection(section, pin) || shared_sections.contains(section)
        });
    }

    fn declares_skill(&self, section: &str, name: &str, pin: &Pin) -> bool {
        let Some(&id) = self.sections.get(section) else { return false };
        let Some(root) = self.root_of(id) else { return true };
        let section = &self.workspace.manifests[id];
        let own_source = section.entry(name).and_then(|entry| entry.source.as_ref());
        let mut collections = self.workspace.collections.iter().filter(|read| read.section == id);
        own_source.is_some_and(|spec| pin.is_for(spec) || self.stays(root, name))
            || collections.any(|read| {
                let may_have_it = read.source.is_none() || read.members.contains_key(name);
                may_have_it && pin.is_for(&section.collections[read.index].source)
            })
    }

    fn declares_collection(&self, section: &str, pin: &Pin) -> bool {
        let Some(&id) = self.sections.get(section) else { return false };
        let mut collections = self.workspace.manifests[id].collections.iter();
        self.root_of(id).is_none() || collections.any(|collection| pin.is_for(&collection.source))
    }

    fn is_installed_by_neighbour(&self, name: &str) -> bool {
        let own = self.workspace.manifests[self.manifest].path();
        let installs = self.workspace.state.roots.values().filter_map(|root| root.records.get(name)?.install.as_ref());
        installs
            .map(|install| &install.owner.path)
            .any(|path| path != own && path.parent() == own.parent() && path.exists())
    }

    fn pin_skills(&self, reconciliation: &Reconciliation, lock: &mut Lock) {
        for (root, name, result) in reconciliation.sourced.iter() {
            let Ok(skill) = result else { continue };
            let Some(revision) = &skill.source.revision else { continue };
            let Some(declared) = self.workspace.declaration(root, name).source() else { continue };
            if declared.manifest() == self.manifest && !self.stays(root, name) {
                let pins = lock.skills.entry(self.workspace.manifests[declared.line.section].id()).or_default();
                pins.insert(name.to_string(), Pin::new(declared.spec, revision, Some(skill.tree.digest)));
            }
        }
    }

    fn pin_collections(&self, lock: &mut Lock) {
        for read in self.workspace.collections.iter().filter(|read| read.section.manifest == self.manifest) {
            let section = &self.workspace.manifests[read.section];
            let spec = &section.collections[read.index].source;
            let Some(revision) = read.source.as_ref().and_then(|source| source.revision.as_ref()) else { continue };
            let is_followed = read.members.is_empty() || read.members.keys().any(|name| !self.stays(read.root, name));
            if is_followed {
                lock.collections.entry(section.id()).or_default().insert(spec.id(), Pin::new(spec, revision, None));
            }
        }
    }
}

/// Keeps the pins that `keep` accepts, given their section and name, and the sections that still have any.
fn retain(pins: &mut Pins, mut keep: impl FnMut(&str, &str, &Pin) -> bool) {
    pins.retain(|section, pins| {
        pins.retain(|name, pin| keep(section, name, pin));
        !pins.is_empty()
    });
}
