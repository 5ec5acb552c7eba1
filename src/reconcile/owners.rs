//! How each manifest that owns a record stands to this run.

use std::sync::Arc;

use crate::base::HashSet;
use crate::manifest::set::{ManifestId, Role};
use crate::state::Owner;
use crate::workspace::{Edit, RootId, SkillName, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// This run reconciles the manifest, and so may revert what was done for it.
    Reconciled,
    /// This run reads the manifest, but leaves its skills alone.
    Read,
    /// The manifest exists, and this run knows nothing of it.
    Unread,
    /// The manifest is gone.
    Gone,
}

/// The standing of every owner in the workspace's roots. There are only ever a few.
#[derive(Default)]
pub(crate) struct Owners {
    standings: Vec<(Owner, Standing)>,
    manifests: Vec<(ManifestId, Arc<Owner>)>,
    /// The names that are reconciled for every manifest, and the standings that hold for those.
    followed: Option<(HashSet<SkillName>, Box<Self>)>,
}

impl Owners {
    pub fn new(workspace: &Workspace, edit: &Edit) -> Self {
        let standing_of = |id| if edit.reconciles(id) { Standing::Reconciled } else { Standing::Read };
        let mut owners = Self::with(workspace, standing_of);
        if !edit.followed.is_empty() {
            owners.followed = Some((edit.followed.clone(), Self::with(workspace, |_| Standing::Reconciled).into()));
        }
        owners
    }

    /// The standings that hold for one name.
    pub fn for_name(&self, name: &str) -> &Self {
        match &self.followed {
            Some((names, owners)) if names.contains(name) => owners,
            _ => self,
        }
    }

    fn with(workspace: &Workspace, standing_of: impl Fn(ManifestId) -> Standing) -> Self {
        let mut owners = Self::default();
        for (id, file) in workspace.manifests.iter() {
            let owner = Owner { path: file.path().to_owned(), is_user: file.role == Role::User };
            owners.standings.push((owner.clone(), standing_of(id)));
            owners.manifests.push((id, owner.into()));
        }
        for root in workspace.roots.ids() {
            for (name, record) in workspace.records(root) {
                for owner in record.owners() {
                    owners.meet(owner, workspace, root, name, &standing_of);
                }
            }
        }
        owners
    }

    /// Notes the owner of a record.
    fn meet(
        &mut self,
        owner: &Owner,
        workspace: &Workspace,
        root: RootId,
        name: &str,
        standing_of: &dyn Fn(ManifestId) -> Standing,
    ) {
        if self.position(owner).is_none() {
            let standing = if owner.path.exists() { Standing::Unread } else { Standing::Gone };
            self.standings.push((owner.clone(), standing));
        }
        // A manifest that gives a source to a skill whose owner has vanished is that owner, moved. The user's manifest is
        // known wherever it moves, so it neither has an heir nor is one.
        if let Some(position) = self.position(owner)
            && self.standings[position].1 == Standing::Gone
            && !owner.is_user
            && !owner.is_nobody()
            && let Some(heir) = workspace.declaration(root, name).source().map(|source| source.manifest())
            && workspace.manifests[heir].role != Role::User
        {
            self.standings[position].1 = standing_of(heir);
        }
    }

    /// The user's manifest stays the same owner wherever it moves.
    fn position(&self, owner: &Owner) -> Option<usize> {
        self.standings.iter().position(|(other, _)| (owner.is_user && other.is_user) || owner.path == other.path)
    }

    /// A manifest of this run as an owner.
    pub fn of(&self, manifest: ManifestId) -> Option<Arc<Owner>> {
        self.manifests.iter().find(|(id, _)| *id == manifest).map(|(_, owner)| owner.clone())
    }

    pub fn standing(&self, owner: &Owner) -> Standing {
        self.position(owner).map_or(Standing::Gone, |position| self.standings[position].1)
    }

    pub fn is_reconciled(&self, owner: &Owner) -> bool {
        self.standing(owner) == Standing::Reconciled
    }

    /// Whether the owner still exists, and this run must respect what it has done.
    pub fn is_left_alone(&self, owner: &Owner) -> bool {
        matches!(self.standing(owner), Standing::Read | Standing::Unread)
    }

    #[cfg(test)]
    pub fn with_standings(standings: Vec<(Owner, Standing)>) -> Self {
        Self { standings, ..Self::default() }
    }
}
