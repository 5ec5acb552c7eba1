//! Reads the files of each supplied skill at its pin, source by source, and checks them against the lock.

use std::sync::Arc;

use rayon::prelude::*;

use super::supply::{Goods, Policy, Supply, unpinned};
use crate::base::ErrorKind;
use crate::base::{HashMap, HashSet, Problem, Result, t};
use crate::source::discover::Found;
use crate::source::tree::StagingTarget;
use crate::source::{Kind, Source, Sources};

type Open<'s, 'a> = (&'s String, &'s mut Supply<'a>);
type BoundFor<'i> = &'i (dyn Fn(&str, &Supply) -> Option<StagingTarget<'i>> + Sync);

pub(super) fn look_up(open: Vec<Open>, sources: &Sources, policy: &Policy, bound_for: BoundFor) {
    let source_of = |name: &str, supply: &Supply| match (supply.pin(name), &supply.member) {
        _ if policy.refresh.covers(name) => sources.get(supply.spec, None, false),
        (Some(pin), _) => sources.get(supply.spec, Some(pin.revision()), false),
        (None, _) if policy.locked && supply.spec.kind != Kind::Path => Err(unpinned(supply.by)),
        (None, Some(member)) => Ok(member.source.clone()),
        (None, None) => sources.get(supply.spec, None, false),
    };
    // One skill of each repository goes first, so that the threads don't all queue for the same one.
    let mut met = HashSet::default();
    let scouts: Vec<_> = open
        .iter()
        .filter(|(_, supply)| {
            supply.spec.kind != Kind::Path && met.insert((supply.spec.public(), &supply.spec.reference))
        })
        .collect();
    let is_remote = !scouts.is_empty();
    scouts.into_par_iter().with_max_len(1).for_each(|(name, supply)| drop(source_of(name, supply)));
    let mut groups = HashMap::<usize, (Arc<Source>, Vec<Open>)>::default();
    for (name, supply) in open {
        match source_of(name, supply) {
            Ok(source) => {
                groups.entry(Arc::as_ptr(&source).addr()).or_insert_with(|| (source, Vec::new())).1.push((name, supply))
            }
            Err(problem) => supply.goods = Some(Err(problem)),
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_unstable_by_key(|(_, open)| open[0].0);
    groups
        .into_par_iter()
        .with_max_len(if is_remote { 1 } else { 8 })
        .for_each(|(source, open)| look_up_in(&source, open, policy, bound_for));
}

fn look_up_in(source: &Arc<Source>, open: Vec<Open>, policy: &Policy, bound_for: BoundFor) {
    let known = |supply: &Supply| {
        supply.member.as_ref().filter(|member| Arc::ptr_eq(&member.source, source)).map(|member| member.found.clone())
    };
    let part =
        |supply: &Supply<'_>| (supply.spec.subdir.clone(), supply.member.as_ref().is_some_and(|member| member.deep));
    let mut parts: Vec<_> =
        open.iter().filter(|(_, supply)| known(supply).is_none()).map(|(_, supply)| part(supply)).collect();
    parts.sort_unstable();
    parts.dedup();
    let layouts = source.layouts(&parts.iter().map(|(subdir, deep)| (subdir.as_str(), *deep)).collect::<Vec<_>>());
    let find = |(name, supply): &Open| match (known(supply), parts.binary_search(&part(supply))) {
        (Some(found), _) => Ok(found),
        (None, Ok(index) | Err(index)) => {
            let layout = layouts[index].as_ref().map_err(Clone::clone)?;
            let Some(member) = &supply.member else { return layout.pick(name).cloned() };
            let same = layout
                .skills
                .iter()
                .filter(|found| found.name == member.found.name)
                .min_by_key(|found| found.path != member.found.path);
            same.cloned().ok_or_else(|| {
                Problem::new(
                    ErrorKind::NotInSource,
                    t!("that revision of its collection does not have it", "其集合的该版本中没有这个技能"),
                )
                .hint(t!("run `dsh-skills update` without names", "请运行不带名称的 `dsh-skills update`"))
            })
        }
    };
    let found: Vec<Result<Found>> = open.iter().map(find).collect();
    let mut located = Vec::new();
    for ((name, supply), found) in open.into_iter().zip(found) {
        match found {
            Ok(found) => located.push((name, supply, found)),
            Err(problem) => supply.goods = Some(Err(problem)),
        }
    }
    let bound_for = |index: usize| bound_for(located[index].0, located[index].1);
    let trees = source.trees(&located.iter().map(|(.., found)| found).collect::<Vec<_>>(), bound_for);
    for ((name, supply, found), tree) in located.into_iter().zip(trees) {
        let goods = tree.map(|tree| Goods { source: source.clone(), path: found.path, tree });
        let pin = supply.pin(name).filter(|_| !policy.refresh.covers(name));
        supply.goods = Some(match (goods, pin) {
            (Ok(goods), Some(pin)) if pin.digest() != Some(goods.tree.digest) => Err(mismatch(name)),
            (goods, _) => goods,
        });
    }
}

fn mismatch(name: &str) -> Problem {
    Problem::new(
        ErrorKind::LockMismatch,
        t!("its content does not match the digest in skills.lock", "内容与 skills.lock 中的摘要不符"),
    )
    .hint(t!(
        "review it with `dsh-skills update {name} --dry-run --diff`",
        "请用 `dsh-skills update {name} --dry-run --diff` 审查"
    ))
}
