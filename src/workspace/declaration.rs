//! What the manifests say of one name in one root. Every command, and the reconcile, asks here.
//!
//! Source and state are settled separately. The strongest section that has one gives the source. The strongest that has
//! one gives the state: within a section the exact name, else the longest pattern, else the skill's collection.

use serde_json::Value;

use super::collections::{Member, ReadCollection, path_in};
use super::ids::RootId;
use super::snapshot::Workspace;
use crate::base::{ErrorKind, Problem, paths, t};
use crate::host::frontmatter::NO_MODEL;
use crate::manifest::lock::Pin;
use crate::manifest::set::{Line, ManifestId, SectionId};
use crate::manifest::{Entry, State};
use crate::source::{Kind, Spec};

/// A line that gives a state.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub state: State,
    pub line: Line,
    /// Whether it names the skill, as opposed to a pattern or a collection.
    pub is_exact: bool,
}

/// A line that gives a source: the skill's own entry, or a collection that has it.
#[derive(Clone, Copy)]
pub(crate) struct DeclaredSource<'w> {
    pub line: Line,
    /// For a member, this is the whole collection's source.
    pub spec: &'w Spec,
    pub membership: Option<(&'w ReadCollection, &'w Member)>,
}

impl DeclaredSource<'_> {
    pub fn manifest(&self) -> ManifestId {
        self.line.section.manifest
    }

    /// A source that gives this skill alone.
    pub fn spec_of_skill(&self) -> Spec {
        match self.membership {
            Some((_, member)) => Spec { subdir: member.found.path.clone(), ..self.spec.clone() },
            None => self.spec.clone(),
        }
    }
}

/// All the lines in force that bear on one name in one root. Each list is strongest first.
#[derive(Default)]
pub(crate) struct Declaration<'w> {
    /// The entries that are written for exactly this name.
    pub entries: Vec<(Line, &'w Entry)>,
    pub sources: Vec<DeclaredSource<'w>>,
    pub rules: Vec<Rule>,
}

impl<'w> Declaration<'w> {
    /// The source that counts.
    pub fn source(&self) -> Option<DeclaredSource<'w>> {
        self.sources.first().copied()
    }

    /// The line that decides the state.
    pub fn rule(&self) -> Option<Rule> {
        self.rules.first().copied()
    }

    /// A skill with a source is enabled unless a line says otherwise.
    pub fn state(&self) -> Option<State> {
        match self.rule() {
            Some(rule) => Some(rule.state),
            None => self.source().map(|_| State::Enabled),
        }
    }

    /// Whether the skill is manual, or is off and will be manual again once the lines that turn it off go.
    pub fn is_manual_when_on(&self) -> bool {
        self.rules.iter().find(|rule| rule.state != State::Disabled).is_some_and(|rule| rule.state == State::Manual)
    }

    /// Whether an entry names the skill, or a collection has it. A pattern alone does not declare it.
    pub fn is_declared(&self) -> bool {
        !self.entries.is_empty() || !self.sources.is_empty()
    }

    /// The manifest that declares the skill.
    pub fn manifest(&self) -> Option<ManifestId> {
        let by_entry = self.entries.first().map(|(line, _)| line.section.manifest);
        by_entry.or(self.source().map(|source| source.manifest()))
    }

    /// The skill's own entry in one section.
    pub fn entry_in(&self, section: Option<SectionId>) -> Option<&'w Entry> {
        self.entries.iter().find(|(line, _)| Some(line.section) == section).map(|(_, entry)| *entry)
    }

    pub fn patch(&self) -> Option<&'w std::path::Path> {
        self.entries.iter().find_map(|(_, entry)| entry.patch.as_deref())
    }

    /// The frontmatter keys to override, weakest first, so that a stronger one is applied last.
    pub fn overrides(&self) -> Vec<(String, Value)> {
        // A disabled entry remembers by a key that it was manual. A stronger line that says `enabled` overrules that too.
        let is_enabled = self.rule().is_some_and(|rule| rule.is_exact && rule.state == State::Enabled);
        let mut overrides = Vec::new();
        for (_, entry) in self.entries.iter().rev() {
            let is_overruled = |key: &str| is_enabled && key == NO_MODEL && entry.state == Some(State::Disabled);
            overrides.extend(entry.frontmatter.iter().filter(|(key, _)| !is_overruled(key)).cloned());
        }
        overrides
    }
}

impl Workspace {
    /// What the manifests say of `name` in `root`.
    pub fn declaration(&self, root: RootId, name: &str) -> Declaration<'_> {
        let mut declaration = Declaration::default();
        for &id in &self.roots[root].sections {
            let section = &self.manifests[id];
            let line_at = |offset| Line { section: id, offset };

            if let Some(entry) = section.entry(name) {
                let line = line_at(entry.offset);
                declaration.entries.push((line, entry));
                declaration.sources.extend(entry.source.as_ref().map(|spec| DeclaredSource {
                    line,
                    spec,
                    membership: None,
                }));
                declaration.rules.extend(entry.state.map(|state| Rule { state, line, is_exact: true }));
            }

            let patterns = section.matching(name).filter_map(|entry| Some((entry, entry.state?)));
            if let Some((entry, state)) = patterns.max_by_key(|(entry, _)| (entry.key.len(), entry.offset)) {
                declaration.rules.push(Rule { state, line: line_at(entry.offset), is_exact: false });
            }

            for read in self.collections.iter().filter(|read| read.section == id) {
                let collection = &section.collections[read.index];
                let line = line_at(collection.offset);
                for member in read.members.get(name).into_iter().flatten() {
                    // A collection's state counts only for the skills that really come from it.
                    if declaration.sources.is_empty() {
                        declaration.rules.extend(collection.state.map(|state| Rule { state, line, is_exact: false }));
                    }
                    let membership = Some((read, member));
                    declaration.sources.push(DeclaredSource { line, spec: &collection.source, membership });
                }
            }
        }
        declaration
    }

    /// The names that entries and collections declare in a root. A name may come more than once.
    pub fn declared_names(&self, root: RootId) -> impl Iterator<Item = &str> {
        let entries = self.roots[root].sections.iter().flat_map(|&section| self.manifests[section].exact_entries());
        let members =
            self.collections.iter().filter(move |read| read.root == root).flat_map(|read| read.members.keys());
        entries.map(|entry| entry.key.as_str()).chain(members.map(|name| &**name))
    }

    /// The section that turns pruning on in a root, if the strongest one that speaks of it does.
    pub fn pruning_section(&self, root: RootId) -> Option<SectionId> {
        let &deciding = self.roots[root].sections.iter().find(|&&section| self.manifests[section].prune.is_some())?;
        (self.manifests[deciding].prune == Some(true)).then_some(deciding)
    }

    /// Whether a root has a collection that can't be read just now, and so may have any name.
    pub fn has_unreadable_collection(&self, root: RootId) -> bool {
        self.collections.iter().any(|read| read.root == root && read.source.is_none())
    }

    /// An inactive layer that gives a name its source, or that has a collection which may.
    pub fn dormant_layer(&self, root: RootId, name: &str) -> Option<&str> {
        let may_have_source = |&&id: &&SectionId| {
            let section = &self.manifests[id];
            section.entry(name).is_some_and(|entry| entry.source.is_some()) || !section.collections.is_empty()
        };
        self.manifests.layer_of(*self.roots[root].dormant_sections.iter().find(may_have_source)?)
    }

    /// The lock's pin for a skill from a remote source.
    pub fn pin(&self, name: &str, source: &DeclaredSource) -> Option<&Pin> {
        if source.spec.kind == Kind::Path {
            return None;
        }
        self.manifests[source.manifest()].lock.skill(&self.manifests[source.line.section].id(), name, source.spec)
    }

    /// The problem that two sources of the deciding section give one name, so that neither can win.
    pub fn name_clash(&self, declaration: &Declaration) -> Option<Problem> {
        let [first, second, ..] = &declaration.sources[..] else { return None };
        if first.line.section != second.line.section {
            return None;
        }
        // A section has one entry for a name, so the second source is a collection.
        let (read, member) = second.membership?;
        let path = path_in(&self.manifests[read.section].collections[read.index], &member.found);
        let excluded = match &member.found.name {
            Some(name) if first.line != second.line => name,
            _ => path,
        };
        let describe = |source: &DeclaredSource| {
            let path = source.membership.map_or("", |(_, member)| &member.found.path);
            format!("{} ({})", paths::join(&source.spec.public(), path), self.manifests.position(source.line))
        };
        let (one, other, position) = (describe(first), describe(second), self.manifests.position(second.line));
        let message = t!("two sources give this name: {one} and {other}", "两个来源提供了同名技能：{one} 和 {other}");
        Some(Problem::new(ErrorKind::NameClash, message).hint(t!(
            "add `exclude = [\"{excluded}\"]` to the collection at {position}, or give it a `prefix`",
            "请在 {position} 的集合中加入 `exclude = [\"{excluded}\"]`，或为它设置 `prefix`"
        )))
    }
}
