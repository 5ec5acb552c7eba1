//! Which copy of a name dsh takes, on the disk as it is or as a plan will leave it.

use super::ids::{RootId, SkillId, SkillName};
use super::snapshot::Workspace;
use crate::api::Catalog;
use crate::base::HashMap;
use crate::host::frontmatter::Head;
use crate::host::scan::Entry;
use crate::host::{Scope, catalog};

/// What a skill that dsh loads adds to its catalog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CatalogEntry {
    /// Whether the model or the user can call it.
    pub is_offered: bool,
    pub tokens: usize,
}

impl From<&Head> for CatalogEntry {
    fn from(head: &Head) -> Self {
        Self { is_offered: head.offered(), tokens: head.tokens }
    }
}

/// What holds a name within one root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Holder {
    #[default]
    Nobody,
    Mask,
    Skill(CatalogEntry),
}

/// What holds a name across roots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Winner {
    Root(RootId, Holder),
    /// A skill that only dsh can see.
    Plugin(CatalogEntry),
}

/// The holders that a plan changes. Every other name is held as it is on disk.
#[derive(Default)]
pub(crate) struct PlannedHolders(HashMap<SkillName, Vec<(RootId, Holder)>>);

impl PlannedHolders {
    pub fn set(&mut self, skill: &SkillId, holder: Holder) {
        self.0.entry(skill.name.clone()).or_default().push((skill.root, holder));
    }

    fn get(&self, root: RootId, name: &str) -> Option<Holder> {
        self.0.get(name)?.iter().rfind(|(other, _)| *other == root).map(|(_, holder)| *holder)
    }
}

impl Workspace {
    /// The copy, or the mask, that dsh takes from one root.
    pub fn winner_in(&self, root: RootId, name: &str) -> Option<&Entry> {
        catalog::winner(&self.env.locale, &self.roots[root].scan, name)
    }

    fn holder_on_disk(&self, root: RootId, name: &str) -> Holder {
        match self.winner_in(root, name) {
            Some(entry) if entry.is_mask() => Holder::Mask,
            Some(entry) => entry.head().map_or(Holder::Nobody, |head| Holder::Skill(head.into())),
            None => Holder::Nobody,
        }
    }

    /// What dsh takes for a name from these roots, highest first, and from its plugins.
    pub fn winner(&self, roots: &[RootId], name: &str, planned: &PlannedHolders) -> Option<Winner> {
        let holder_in =
            |&root: &RootId| (root, planned.get(root, name).unwrap_or_else(|| self.holder_on_disk(root, name)));
        let in_roots = roots.iter().map(holder_in).find(|(_, holder)| *holder != Holder::Nobody);
        match (in_roots, self.plugin_skills.get(name)) {
            (Some((root, holder)), Some(skill)) if !skill.beats(self.roots[root].scope(), holder == Holder::Mask) => {
                Some(Winner::Root(root, holder))
            }
            (_, Some(skill)) => Some(Winner::Plugin((&skill.head).into())),
            (in_roots, None) => in_roots.map(|(root, holder)| Winner::Root(root, holder)),
        }
    }

    /// The scope and the tokens of the skill that dsh offers under a name, if it offers one.
    pub fn offered(&self, roots: &[RootId], name: &str, planned: &PlannedHolders) -> Option<(Scope, usize)> {
        let (scope, entry) = match self.winner(roots, name, planned)? {
            Winner::Root(root, Holder::Skill(entry)) => (self.roots[root].scope(), entry),
            Winner::Plugin(entry) => (Scope::Plugin, entry),
            Winner::Root(..) => return None,
        };
        entry.is_offered.then_some((scope, entry.tokens))
    }

    /// Whether an entry of a root takes out dsh's whole catalog in the current project.
    pub fn is_catalog_down(&self) -> bool {
        self.roots.current.iter().any(|&root| !self.roots[root].scan.hazards.is_empty())
    }

    /// What dsh offers in the current project after a plan, compared with now.
    pub fn catalog_after(&self, planned: &PlannedHolders, stays_down: bool) -> Catalog {
        let roots = &self.roots.current;
        let on_disk = roots.iter().flat_map(|&root| &self.roots[root].scan.entries).filter_map(|entry| entry.head());
        let mut names: Vec<&str> = on_disk.map(|head| head.name.as_str()).collect();
        names.extend(planned.0.keys().map(|name| &**name));
        names.extend(self.plugin_skills.by_name.keys().map(String::as_str));
        names.sort_unstable();
        names.dedup();

        let (is_down, unchanged) = (self.is_catalog_down(), PlannedHolders::default());
        let mut catalog = Catalog::default();
        for name in names {
            let tokens = |holders| self.offered(roots, name, holders).map(|(_, tokens)| tokens);
            let now = tokens(&unchanged);
            let planned = if planned.0.contains_key(name) { tokens(planned) } else { now };
            let before = if is_down { None } else { now };
            let after = if stays_down { None } else { planned };
            catalog.offered += usize::from(after.is_some());
            catalog.tokens += after.unwrap_or(0);
            catalog.tokens_before += before.unwrap_or(0);
            match (before, after) {
                (None, Some(_)) => catalog.appear.push(name.into()),
                (Some(_), None) => catalog.vanish.push(name.into()),
                _ => {}
            }
        }
        catalog
    }
}
