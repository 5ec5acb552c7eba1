//! From the names and patterns that a user typed to the skills that they stand for.

use std::collections::BTreeSet;

use super::ids::{RootId, SkillName};
use super::snapshot::Workspace;
use crate::base::pattern::{Patterns, is_pattern};
use crate::base::text::did_you_mean;
use crate::base::{ErrorKind, HashSet, Problem, Remedy, Result, t};
use crate::host::scan::Entry;
use crate::host::{Scope, name};
use crate::source::discover::is_companion;

impl Workspace {
    /// The skills in `roots` that names and patterns stand for, be they on disk, declared, or a plugin's.
    pub fn select(&self, roots: &[RootId], typed: &[String]) -> Result<BTreeSet<SkillName>> {
        let mut known: HashSet<_> = self.plugin_skills.by_name.keys().map(String::as_str).collect();
        for &root in roots {
            known.extend(self.roots[root].scan.entries.iter().map(Entry::name));
            known.extend(self.declared_names(root));
        }
        // A broken skill in the folder `My Skill` also answers to `my-skill`.
        let is_alias = |name: &&str| roots.iter().any(|&root| self.roots[root].scan.named(name).next().is_some());
        known.extend(typed.iter().map(String::as_str).filter(is_alias));
        select_names(&known, typed)
    }

    /// The copies of a name in a root, on or off, without masks.
    pub fn copies(&self, root: RootId, name: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        self.roots[root].scan.named(name).filter(|entry| !entry.is_mask())
    }

    /// The copy that stands for a name in a root: the one that we installed, or else the one that dsh takes.
    pub fn main_copy(&self, root: RootId, name: &str) -> Option<&Entry> {
        let installed = self.install(root, name).map(|install| &install.file_name);
        let ours = self.copies(root, name).find(|entry| Some(&entry.file_name) == installed);
        let taken = || self.winner_in(root, name).filter(|entry| !entry.is_mask());
        ours.or_else(taken).or_else(|| self.copies(root, name).min_by_key(|entry| !entry.on))
    }

    /// Whether a name has files, or a source, in a root.
    pub fn has_skill(&self, root: RootId, name: &str) -> bool {
        self.copies(root, name).next().is_some() || self.declaration(root, name).source().is_some()
    }

    /// Whether a root has any trace of a name: files, a mask, or a declaration.
    pub fn mentions(&self, root: RootId, name: &str) -> bool {
        self.roots[root].scan.named(name).next().is_some() || self.declaration(root, name).is_declared()
    }

    /// The entries that dsh finds in the current project and that are, or were meant to be, skills.
    pub fn current_entries(&self) -> impl Iterator<Item = (RootId, &Entry)> {
        let entries_of = |&root: &RootId| self.roots[root].scan.entries.iter().map(move |entry| (root, entry));
        self.roots.current.iter().flat_map(entries_of).filter(|(_, entry)| is_meant_as_skill(entry))
    }
}

/// The `known` names that are typed, or that a typed pattern matches. Each typed word must stand for at least one.
pub(crate) fn select_names(known: &HashSet<&str>, typed: &[String]) -> Result<BTreeSet<SkillName>> {
    let mut names = BTreeSet::new();
    for word in typed {
        let matched: Vec<&str> = if is_pattern(word) {
            let pattern = Patterns::new([word])?;
            known.iter().copied().filter(|name| pattern.is_match(name) && name::is_valid(name)).collect()
        } else {
            known.get(word.as_str()).copied().into_iter().collect()
        };
        if matched.is_empty() {
            return Err(unknown_skill(word, known.iter().copied()));
        }
        names.extend(matched.into_iter().map(SkillName::from));
    }
    Ok(names)
}

/// Neither a mask, nor a README or the like that dsh passes over.
pub(crate) fn is_meant_as_skill(entry: &Entry) -> bool {
    let is_passed_over = entry.flat && entry.head().is_none() && is_companion(&entry.file_name);
    !entry.is_mask() && !is_passed_over
}

pub(crate) fn unknown_skill<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Problem {
    // In order, so that of two equally near names the same one is always suggested.
    let known: BTreeSet<_> = known.collect();
    let problem = Problem::new(ErrorKind::NotFound, t!("no skill is called `{typed}`", "没有名为 `{typed}` 的技能"));
    problem.remedy(Remedy::ListSkills).hint(did_you_mean(typed, known))
}

pub(crate) fn read_only_scope(scope: Scope) -> Problem {
    let message = t!("skills in the {scope} scope are never changed", "{scope} 范围中的技能不会被修改");
    Problem::new(ErrorKind::ReadOnly, message).remedy(Remedy::DisableInstead)
}
