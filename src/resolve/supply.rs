//! Which declaration gives each name its source.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::collection::{Expansion, expand};
use super::lookup::look_up;
use super::{Place, Places};
use crate::base::ErrorKind;
use crate::base::content::EarlyStaging;
use crate::base::pattern::Patterns;
use crate::base::{HashSet, Problem, Result, paths, t};
use crate::manifest::lock::{Lock, Pin};
use crate::manifest::set::ManifestFile;
use crate::manifest::{Collection, Rule, Section, State};
use crate::source::discover::Found;
use crate::source::tree::Tree;
use crate::source::{Kind, Source, Sources, Spec};

/// Transfers wait on the network, so more run at once than there are cores.
const TRANSFERS: usize = 8;

/// Which pins may move.
#[derive(Clone, Default)]
pub(crate) enum Refresh {
    #[default]
    None,
    All,
    Named(Patterns),
}

impl Refresh {
    pub fn covers(&self, name: &str) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Named(patterns) => patterns.is_match(name),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Policy {
    pub refresh: Refresh,
    pub locked: bool,
    /// Leaves every other name as it is, unread.
    pub only: Option<HashSet<String>>,
}

impl Policy {
    pub fn covers(&self, name: &str) -> bool {
        self.only.as_ref().is_none_or(|names| names.contains(name))
    }
}

pub(crate) fn unpinned(by: &ManifestFile) -> Problem {
    let lock = Lock::path(by.manifest.folder());
    Problem::new(
        ErrorKind::LockOutdated,
        t!(
            "{lock} would change, and --locked forbids that",
            "{lock} 需要更新，但 --locked 不允许",
            lock = lock.display()
        ),
    )
    .hint(t!(
        "run `dsh-skills apply` without --locked, and commit the lock",
        "请不带 --locked 运行 `dsh-skills apply`，并提交锁文件"
    ))
}

/// One skill's files in its source.
#[derive(Clone)]
pub(crate) struct Goods {
    pub source: Arc<Source>,
    /// The skill's path within the source.
    pub path: String,
    pub tree: Arc<Tree>,
}

impl Goods {
    /// The skill that is all of `source`.
    pub fn only(source: Arc<Source>) -> Result<Self> {
        let tree = source.tree(source.layout("", false)?.pick("")?)?;
        Ok(Self { source, path: String::new(), tree })
    }
}

/// A skill that a collection offers.
#[derive(Clone)]
pub(crate) struct Member<'a> {
    pub collection: &'a Collection,
    pub(super) found: Found,
    pub(super) source: Arc<Source>,
    pub(super) deep: bool,
}

/// The declaration that gives a name its source.
#[derive(Clone)]
pub(crate) struct Supply<'a> {
    place: usize,
    pub by: &'a ManifestFile,
    pub section: &'a Section,
    pub offset: usize,
    pub spec: &'a Spec,
    pub member: Option<Member<'a>>,
    /// `None` where it was not looked up: the skill is to be absent, or is not this run's business.
    pub goods: Option<Result<Goods>>,
}

impl<'a> Supply<'a> {
    /// The state that the skill's collection gives it.
    pub fn rule(&self) -> Option<Rule<'a>> {
        Some(Rule {
            state: self.member.as_ref()?.collection.state?,
            exact: false,
            by: self.by,
            section: self.section,
            offset: self.offset,
        })
    }

    pub fn position(&self) -> String {
        self.by.manifest.document.position(self.offset)
    }

    pub(super) fn pin(&self, name: &str) -> Option<&'a Pin> {
        if self.spec.kind == Kind::Path { None } else { self.by.lock.skill(&self.section.id(), name, self.spec) }
    }

    fn describe(&self) -> String {
        let path = self.member.as_ref().map_or("", |member| &member.found.path);
        format!("{} ({})", paths::join(&self.spec.public(), path), self.position())
    }
}

/// A collection, and what came of reading it.
pub(crate) struct Expanded<'a> {
    pub place: usize,
    pub by: &'a ManifestFile,
    pub section: &'a Section,
    pub collection: &'a Collection,
    pub result: Result<Expansion>,
}

pub(crate) struct Supplies<'a> {
    /// For each place, by name.
    pub by_place: Vec<BTreeMap<String, Supply<'a>>>,
    pub collections: Vec<Expanded<'a>>,
}

impl<'a> Supplies<'a> {
    /// `intake` is offered the files that have to be read.
    pub fn gather(places: &Places<'a>, sources: &Sources, policy: &Policy, intake: Option<&dyn EarlyStaging>) -> Self {
        let sections =
            places.all.iter().flat_map(|place| &place.rules.0).filter(|(by, _)| by.active).map(|(_, section)| section);
        let is_remote = sections.flat_map(|section| section.sources()).any(|spec| spec.kind != Kind::Path);
        let pool = is_remote.then(|| {
            rayon::ThreadPoolBuilder::new().num_threads(TRANSFERS.max(rayon::current_num_threads())).build().ok()
        });
        let gather = || Self::gather_here(places, sources, policy, intake);
        pool.flatten().map_or_else(gather, |pool| pool.install(gather))
    }

    fn gather_here(places: &Places<'a>, sources: &Sources, policy: &Policy, intake: Option<&dyn EarlyStaging>) -> Self {
        let mut declared = Vec::new();
        for (index, place) in places.all.iter().enumerate() {
            for &(by, section) in place.rules.0.iter().filter(|(by, _)| by.active) {
                declared.extend(section.collections.iter().map(|collection| (index, by, section, collection)));
            }
        }
        let read = |(place, by, section, collection)| Expanded {
            place,
            by,
            section,
            collection,
            result: expand(sources, policy, by, section, collection),
        };
        let collections: Vec<_> = declared.into_par_iter().with_max_len(1).map(read).collect();
        let mut by_place: Vec<_> =
            places.all.iter().enumerate().map(|(index, place)| settle(index, place, &collections, policy)).collect();
        let mut open = Vec::new();
        for (place, supplies) in places.all.iter().zip(&mut by_place) {
            let is_due = |name: &str, supply: &Supply| {
                place.rules.state(name, supply.rule()).is_none_or(|rule| rule.state != State::Absent)
            };
            open.extend(
                supplies
                    .iter_mut()
                    .filter(|(name, supply)| supply.by.active && supply.goods.is_none() && is_due(name, supply)),
            );
        }
        look_up(open, sources, policy, &|name, supply| Some((intake?, places.all[supply.place].root.join(name))));
        Self { by_place, collections }
    }

    /// Reads the skills at these paths from the given sources, since the run is about to change them.
    pub fn with_rewritten(mut self, rewritten: &[(std::path::PathBuf, Arc<Source>)]) -> Self {
        for supply in
            self.by_place.iter_mut().flat_map(|supplies| supplies.values_mut()).filter(|_| !rewritten.is_empty())
        {
            let path = supply.goods.iter().flatten().find_map(|goods| goods.source.local(&goods.path));
            if let Some((_, source)) = rewritten.iter().find(|(other, _)| Some(other) == path.as_ref()) {
                supply.goods = Some(Goods::only(source.clone()));
            }
        }
        self
    }

    /// What is wrong with whole collections.
    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.collections.iter().flat_map(|expanded| {
            let problems = expanded
                .result
                .as_ref()
                .map_or_else(|problem| vec![problem.clone()], |expansion| expansion.problems.clone());
            problems
                .into_iter()
                .map(|problem| problem.within(expanded.by.manifest.document.position(expanded.collection.offset)))
        })
    }
}

/// The strongest section's source wins each name. Two in one section are a problem.
fn settle<'a>(
    index: usize,
    place: &Place<'a>,
    collections: &[Expanded<'a>],
    policy: &Policy,
) -> BTreeMap<String, Supply<'a>> {
    let mut supplies = BTreeMap::<String, Supply>::new();
    for &(by, section) in &place.rules.0 {
        let own = section.entries.iter().filter_map(|entry| {
            Some((
                &entry.key,
                Supply {
                    place: index,
                    by,
                    section,
                    offset: entry.offset,
                    spec: entry.source.as_ref()?,
                    member: None,
                    goods: None,
                },
            ))
        });
        let here =
            collections.iter().filter(|expanded| expanded.place == index && std::ptr::eq(expanded.section, section));
        let members = here.filter_map(|expanded| Some((expanded.collection, expanded.result.as_ref().ok()?))).flat_map(
            |(collection, expansion)| {
                expansion.members.iter().map(move |(name, found)| {
                    let member = Member {
                        collection,
                        found: found.clone(),
                        source: expansion.source.clone(),
                        deep: expansion.deep,
                    };
                    (
                        name,
                        Supply {
                            place: index,
                            by,
                            section,
                            offset: collection.offset,
                            spec: &collection.source,
                            member: Some(member),
                            goods: None,
                        },
                    )
                })
            },
        );
        for (name, supply) in own.chain(members).filter(|(name, _)| policy.covers(name)) {
            match supplies.get_mut(name) {
                None => drop(supplies.insert(name.clone(), supply)),
                Some(first) if std::ptr::eq(first.section, section) => first.goods = Some(Err(clash(first, &supply))),
                Some(_) => {}
            }
        }
    }
    supplies
}

fn clash(first: &Supply, second: &Supply) -> Problem {
    let (one, other, position) = (first.describe(), second.describe(), second.position());
    let path = second
        .member
        .as_ref()
        .map_or("", |member| member.found.path.trim_start_matches(&second.spec.subdir).trim_start_matches('/'));
    let name = second.member.as_ref().and_then(|member| member.found.name.as_deref()).unwrap_or(path);
    let excluded = if first.offset == second.offset { path } else { name };
    Problem::new(
        ErrorKind::NameClash,
        t!("two sources give this name: {one} and {other}", "两个来源提供了同名技能：{one} 和 {other}"),
    )
    .hint(t!(
        "add `exclude = [\"{excluded}\"]` to the collection at {position}, or give it a `prefix`",
        "请在 {position} 的集合中加入 `exclude = [\"{excluded}\"]`，或为它设置 `prefix`"
    ))
}
