//! Which root a command means, and in which table of which manifest its lines go.

use super::edit::Table;
use super::ids::RootId;
use super::select::read_only_scope;
use super::snapshot::Workspace;
use crate::api::Target;
use crate::base::{ErrorKind, Problem, Result, paths, t};
use crate::host::Scope;
use crate::manifest::set::{ManifestId, Role, SectionId};

impl Workspace {
    /// The root of a scope that can be written, in the current project.
    pub fn root_of(&self, scope: Scope) -> Result<RootId> {
        if !Scope::WRITABLE.contains(&scope) {
            return Err(read_only_scope(scope));
        }
        let path = scope.root(&self.env, self.env.project());
        path.and_then(|path| self.roots.find(&paths::real(&path))).ok_or_else(|| read_only_scope(scope))
    }

    /// The root that a target names, if it names one.
    pub fn targeted_root(&self, target: &Target) -> Result<Option<RootId>> {
        match target.scope {
            Some(scope) => self.root_of(scope).map(Some),
            None if target.shared => self.root_of(Scope::Workspace).map(Some),
            None => Ok(None),
        }
    }

    /// The root that a target names, or else the global one.
    pub fn destination(&self, target: &Target) -> Result<RootId> {
        match self.targeted_root(target)? {
            Some(root) => Ok(root),
            None => self.root_of(Scope::Global),
        }
    }

    /// The manifest that gets a line which no other has a claim to: the user's, or if `shared` the project's.
    pub fn default_manifest(&self, shared: bool) -> Result<ManifestId> {
        let chosen = if shared { self.manifests.iter().next() } else { self.manifests.iter().next_back() };
        let (id, _) =
            chosen.ok_or_else(|| Problem::new(ErrorKind::NoManifest, t!("there is no manifest", "没有清单")))?;
        Ok(id)
    }

    /// Where to write about a skill: in the manifest that declares it, unless the target names a scope.
    pub fn table_for(&self, root: RootId, name: &str, target: &Target) -> Result<Table> {
        let recorded_owner = || self.record(root, name)?.owners().find_map(|owner| self.manifests.find(&owner.path));
        let declarer = self.declaration(root, name).manifest().or_else(recorded_owner);
        let manifest = match declarer {
            Some(declarer) if target.scope.is_none() && !target.shared => declarer,
            _ => self.default_manifest(target.shared)?,
        };
        self.table_in(manifest, root, name)
    }

    /// The table, outside any layer, in which a manifest speaks of a root. One that has `name` is preferred.
    pub fn table_in(&self, manifest: ManifestId, root: RootId, name: &str) -> Result<Table> {
        let sections = self.roots[root].sections.iter().copied();
        let own = sections.filter(|&section| section.manifest == manifest && self.manifests[section].layer.is_none());
        if let Some(section) = own.min_by_key(|&section| self.manifests[section].entry(name).is_none()) {
            return Ok(self.table_of(section));
        }

        let (file, scope) = (&self.manifests[manifest], self.roots[root].scope());
        let keys = match &self.roots[root].info.project {
            None if file.role == Role::Found => {
                let message =
                    t!("a project's manifest can't change the {scope} scope", "项目清单不能修改 {scope} 范围");
                return Err(Problem::new(ErrorKind::Usage, message).hint(t!("leave out --shared", "请去掉 --shared")));
            }
            // Only a project's own manifest can speak of it without naming it.
            Some(project) if file.role == Role::User || paths::real(file.manifest.project()) != *project => {
                let mut keys = vec!["workspaces".to_owned(), self.env.show(project)];
                if scope == Scope::WorkspaceAgents {
                    keys.push("agents".into());
                }
                keys
            }
            _ => vec![scope.key().to_owned()],
        };
        Ok(Table { manifest, keys, section: None })
    }

    pub fn table_of(&self, section: SectionId) -> Table {
        Table { manifest: section.manifest, keys: self.manifests[section].keys.clone(), section: Some(section) }
    }

    /// Whether a section is stronger than a table, so that no line in the table can overrule it.
    pub fn outranks(&self, root: RootId, section: SectionId, table: &Table) -> bool {
        let rank = |section| self.roots[root].sections.iter().position(|&other| other == section);
        match table.section {
            Some(own) => rank(section) < rank(own),
            // The table would be its manifest's only one outside a layer.
            None => section.manifest >= table.manifest,
        }
    }
}
