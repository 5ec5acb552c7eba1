//! Reads each declared skill's files from its source, at its pin, and checks them against the lock.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use crate::base::content::EarlyStaging;
use crate::base::{ErrorKind, HashMap, HashSet, Problem, Remedy, Result, t};
use crate::manifest::State;
use crate::source::discover::{Found, Layout};
use crate::source::tree::Tree;
use crate::source::{Kind, Source};
use crate::workspace::{DeclaredSource, Edit, RootId, SkillName, Workspace, lock_outdated};

/// One skill's files in its source.
#[derive(Clone)]
pub(crate) struct SourcedSkill {
    pub source: Arc<Source>,
    /// The skill's path within the source.
    pub path: String,
    pub tree: Arc<Tree>,
}

impl SourcedSkill {
    /// The skill that is all of `source`.
    pub fn whole(source: Arc<Source>) -> Result<Self> {
        let tree = source.tree(source.layout("", false)?.pick("")?)?;
        Ok(Self { source, path: String::new(), tree })
    }

    /// Where the skill is, if its source is on this machine.
    pub fn local_path(&self) -> Option<PathBuf> {
        self.source.local(&self.path)
    }
}

/// What came of reading each skill that this run may install.
#[derive(Default)]
pub(crate) struct SourcedSkills(BTreeMap<RootId, HashMap<SkillName, Result<SourcedSkill>>>);

/// A skill that has to be read.
struct Lookup<'w> {
    root: RootId,
    name: &'w str,
    declared: DeclaredSource<'w>,
}

type Answer<'w> = (Lookup<'w>, Result<SourcedSkill>);

impl SourcedSkills {
    /// `staging` is offered each file that has to be read, so that a first install reads it only once.
    pub fn read(workspace: &Workspace, edit: &Edit, staging: Option<&dyn EarlyStaging>) -> Self {
        let mut skills = Self::default();
        let mut lookups = Vec::new();
        for root in workspace.roots.ids() {
            let is_edited_here = workspace.roots[root].sections.iter().any(|section| edit.reconciles(section.manifest));
            let names: BTreeSet<_> = workspace.declared_names(root).filter(|name| edit.covers(name)).collect();
            for name in names {
                let declaration = workspace.declaration(root, name);
                let Some(declared) = declaration.source() else { continue };
                // A line in one manifest can change the files of a skill that another one declares.
                let is_due =
                    edit.reconciles_name(declared.manifest(), name) || (is_edited_here && edit.subjects.contains(name));
                if !is_due || declaration.state() == Some(State::Absent) {
                    continue;
                }
                match workspace.name_clash(&declaration) {
                    Some(clash) => skills.insert(root, name, Err(clash)),
                    None => lookups.push(Lookup { root, name, declared }),
                }
            }
        }
        for (lookup, result) in workspace.while_fetching(|| read_all(workspace, lookups, staging)) {
            skills.insert(lookup.root, lookup.name, result.and_then(|skill| as_edit_leaves_it(skill, edit)));
        }
        skills
    }

    fn insert(&mut self, root: RootId, name: &str, result: Result<SourcedSkill>) {
        self.0.entry(root).or_default().insert(name.into(), result);
    }

    /// `None` if the skill was not read, because it is to be absent or is not this run's business.
    pub fn get(&self, root: RootId, name: &str) -> Option<&Result<SourcedSkill>> {
        self.0.get(&root)?.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (RootId, &SkillName, &Result<SourcedSkill>)> {
        self.0.iter().flat_map(|(&root, skills)| skills.iter().map(move |(name, result)| (root, name, result)))
    }
}

/// A run that changes a local source installs what the source is about to be.
fn as_edit_leaves_it(skill: SourcedSkill, edit: &Edit) -> Result<SourcedSkill> {
    if edit.changed_sources.is_empty() {
        return Ok(skill);
    }
    match skill.local_path().and_then(|path| edit.changed_sources.get(&path)) {
        Some(changed) => SourcedSkill::whole(changed.clone()),
        None => Ok(skill),
    }
}

/// Reads the skills source by source, since a source fetches and caches best in batches.
fn read_all<'w>(
    workspace: &Workspace,
    lookups: Vec<Lookup<'w>>,
    staging: Option<&dyn EarlyStaging>,
) -> Vec<Answer<'w>> {
    // One skill of each remote source goes first, so that the threads don't all queue for the same one.
    let mut seen = HashSet::default();
    let remote = lookups.iter().filter(|lookup| lookup.declared.spec.kind != Kind::Path);
    let firsts: Vec<_> = remote.filter(|lookup| seen.insert(lookup.declared.spec.source_id())).collect();
    let sources_per_thread = if firsts.is_empty() { 8 } else { 1 };
    firsts.into_par_iter().with_max_len(1).for_each(|lookup| drop(open_source(workspace, lookup)));

    let mut answers = Vec::new();
    let mut batches: Vec<(Arc<Source>, Vec<Lookup>)> = Vec::new();
    let mut batch_of_source = HashMap::default();
    for lookup in lookups {
        match open_source(workspace, &lookup) {
            Ok(source) => {
                let index = *batch_of_source.entry(Arc::as_ptr(&source)).or_insert(batches.len());
                if index == batches.len() {
                    batches.push((source, Vec::new()));
                }
                batches[index].1.push(lookup);
            }
            Err(problem) => answers.push((lookup, Err(problem))),
        }
    }
    let batches = batches.into_par_iter().with_max_len(sources_per_thread);
    answers.par_extend(batches.flat_map_iter(|(source, batch)| read_batch(workspace, &source, batch, staging)));
    answers
}

/// The source at the revision that this skill is to have.
fn open_source(workspace: &Workspace, Lookup { name, declared, .. }: &Lookup) -> Result<Arc<Source>> {
    let Workspace { sources, pins, .. } = workspace;
    if pins.refresh.covers(name) {
        return sources.get(declared.spec, None, false);
    }
    match (workspace.pin(name, declared), declared.membership) {
        (Some(pin), _) => sources.get(declared.spec, Some(pin.revision()), false),
        (None, _) if pins.is_locked && declared.spec.kind != Kind::Path => {
            Err(lock_outdated(&workspace.manifests[declared.manifest()]))
        }
        (None, Some((_, member))) => Ok(member.source.clone()),
        (None, None) => sources.get(declared.spec, None, false),
    }
}

fn read_batch<'w>(
    workspace: &Workspace,
    source: &Arc<Source>,
    batch: Vec<Lookup<'w>>,
    staging: Option<&dyn EarlyStaging>,
) -> Vec<Answer<'w>> {
    let mut answers = Vec::new();
    let mut located = Vec::new();
    for (found, lookup) in locate(source, &batch).into_iter().zip(batch) {
        match found {
            Ok(found) => located.push((lookup, found)),
            Err(problem) => answers.push((lookup, Err(problem))),
        }
    }
    let staging_target = |index: usize| {
        let Lookup { root, name, .. } = located[index].0;
        Some((staging?, workspace.roots[root].path.join(name)))
    };
    let trees = source.trees(&located.iter().map(|(_, found)| found).collect::<Vec<_>>(), staging_target);
    for ((lookup, found), tree) in located.into_iter().zip(trees) {
        let skill = tree.map(|tree| SourcedSkill { source: source.clone(), path: found.path, tree });
        let result = skill.and_then(|skill| check_pin(workspace, &lookup, skill));
        answers.push((lookup, result));
    }
    answers
}

/// Finds each skill in the source. A member is known already, unless its pin differs from its collection's.
fn locate(source: &Arc<Source>, batch: &[Lookup]) -> Vec<Result<Found>> {
    let known = |lookup: &Lookup| {
        let (_, member) = lookup.declared.membership?;
        Arc::ptr_eq(&member.source, source).then(|| member.found.clone())
    };
    let searches: BTreeSet<_> = batch.iter().filter(|lookup| known(lookup).is_none()).map(search_for).collect();
    let searches: Vec<_> = searches.into_iter().collect();
    let layouts: HashMap<_, _> = searches.iter().zip(source.layouts(&searches)).collect();
    let find = |lookup: &Lookup| match (known(lookup), layouts.get(&search_for(lookup))) {
        (Some(found), _) => Ok(found),
        (None, Some(Err(problem))) => Err(problem.clone()),
        (None, layout) => pick(layout.and_then(|layout| layout.as_deref().ok()), lookup),
    };
    batch.iter().map(find).collect()
}

/// The folder of the source to search for a skill, and whether to search it deeply.
fn search_for<'w>(lookup: &Lookup<'w>) -> (&'w str, bool) {
    (&lookup.declared.spec.subdir, lookup.declared.membership.is_some_and(|(_, member)| member.is_deep))
}

fn pick(layout: Option<&Layout>, lookup: &Lookup) -> Result<Found> {
    let missing = || {
        let message = t!("that revision of its collection does not have it", "其集合的该版本中没有这个技能");
        Problem::new(ErrorKind::NotInSource, message).remedy(Remedy::UpdateAll)
    };
    let layout = layout.ok_or_else(missing)?;
    let Some((_, member)) = lookup.declared.membership else { return layout.pick(lookup.name).cloned() };
    let namesakes = layout.skills.iter().filter(|found| found.name == member.found.name);
    namesakes.min_by_key(|found| found.path != member.found.path).cloned().ok_or_else(missing)
}

fn check_pin(
    workspace: &Workspace,
    Lookup { name, declared, .. }: &Lookup,
    skill: SourcedSkill,
) -> Result<SourcedSkill> {
    let differs = workspace.pin(name, declared).is_some_and(|pin| pin.digest() != Some(skill.tree.digest));
    if differs && !workspace.pins.refresh.covers(name) {
        let message = t!("its content does not match the digest in skills.lock", "内容与 skills.lock 中的摘要不符");
        return Err(Problem::new(ErrorKind::LockMismatch, message).remedy(Remedy::ReviewUpdate(name.to_string())));
    }
    Ok(skill)
}
