//! Which manifest of this run a record belongs to.

use std::path::PathBuf;

use crate::manifest::set::{ManifestFile, ManifestSet, Role};
use crate::state::Owner;

pub(crate) struct Owners<'a> {
    view: &'a ManifestSet,
    /// Manifests that are gone from their recorded path, each with the one that it has become.
    heirs: Vec<(PathBuf, Option<&'a ManifestFile>)>,
}

impl<'a> Owners<'a> {
    pub fn new(view: &'a ManifestSet) -> Self {
        Self { view, heirs: Vec::new() }
    }

    pub fn of(loaded: &ManifestFile) -> Owner {
        Owner { path: loaded.path().to_owned(), is_user: loaded.role == Role::User }
    }

    pub fn find(&self, owner: &Owner) -> Option<&'a ManifestFile> {
        let is_same =
            |loaded: &&ManifestFile| (owner.is_user && loaded.role == Role::User) || loaded.path() == owner.path;
        self.view.manifests.iter().find(is_same).or_else(|| self.heirs.iter().find(|(path, _)| *path == owner.path)?.1)
    }

    /// Whether this run reconciles the owner, and so may revert what was done for it.
    pub fn is_active(&self, owner: &Owner) -> bool {
        self.find(owner).is_some_and(|loaded| loaded.active)
    }

    /// Whether the owner still exists, and is not one that this run reconciles.
    pub fn stands_apart(&self, owner: &Owner) -> bool {
        !self.is_active(owner) && owner.path.exists()
    }

    /// A manifest that declares a skill whose owner has vanished is that owner, moved.
    pub(super) fn meet(&mut self, owner: &Owner, declarer: &'a ManifestFile) {
        if self.find(owner).is_none() && !self.heirs.iter().any(|(path, _)| *path == owner.path) {
            self.heirs.push((owner.path.clone(), (!owner.path.exists()).then_some(declarer)));
        }
    }
}
