//! The lock that a manifest has after a run.
//!
//! A pin goes only when its declaration does. One in an inactive layer, or of a skill that the run
//! could not change, stays exactly as it is.

use super::Places;
use super::supply::Supplies;
use crate::base::HashSet;
use crate::manifest::Section;
use crate::manifest::lock::{Lock, Pin, Pins};
use crate::manifest::set::ManifestFile;

/// `is_stuck` says, for a place and a name, that the skill stays as it is. `is_foreign` says that
/// another manifest in the same folder installed a name.
pub(crate) fn next(
    loaded: &ManifestFile,
    places: &Places,
    supplies: &Supplies,
    is_stuck: impl Fn(usize, &str) -> bool,
    is_foreign: impl Fn(&str) -> bool,
) -> Lock {
    let mut lock = Lock::clone(&loaded.lock);
    let sections: Vec<_> = loaded.manifest.sections.iter().map(|section| (section.id(), section)).collect();
    let section = |id: &str| sections.iter().find(|(other, _)| other == id).map(|(_, section)| *section);
    let place = |section: &Section| {
        places.all.iter().position(|place| place.rules.0.iter().any(|(_, other)| std::ptr::eq(*other, section)))
    };
    let ours = || supplies.collections.iter().filter(|expanded| std::ptr::eq(expanded.by, loaded));
    let members: Vec<_> = ours()
        .map(|expanded| {
            expanded.result.as_ref().ok().map(|all| all.members.iter().map(|(name, _)| name).collect::<HashSet<_>>())
        })
        .collect();
    let mut foreign = Vec::new();
    retain(&mut lock.skills, |id, name, pin| {
        let is_declared = section(id).is_some_and(|section| {
            let Some(place) = place(section) else { return true };
            let offers = |(expanded, members): (&super::supply::Expanded, &Option<HashSet<&String>>)| {
                std::ptr::eq(expanded.section, section)
                    && pin.is_for(&expanded.collection.source)
                    && members.as_ref().is_none_or(|members| members.contains(name))
            };
            let source = section.entry(name).and_then(|entry| entry.source.as_ref());
            source.is_some_and(|spec| pin.is_for(spec) || is_stuck(place, name)) || ours().zip(&members).any(offers)
        });
        is_declared
            || (is_foreign(name) && {
                foreign.push(id.to_owned());
                true
            })
    });
    retain(&mut lock.collections, |id, _, pin| {
        let is_declared = |section: &Section| {
            place(section).is_none() || section.collections.iter().any(|collection| pin.is_for(&collection.source))
        };
        section(id).is_some_and(is_declared) || foreign.iter().any(|other| other == id)
    });
    for (place, supplies) in supplies.by_place.iter().enumerate() {
        for (name, supply) in supplies.iter().filter(|(_, supply)| std::ptr::eq(supply.by, loaded)) {
            if let Some(Ok(goods)) = &supply.goods
                && let Some(revision) = goods.source.revision.as_ref().filter(|_| !is_stuck(place, name))
            {
                lock.skills
                    .entry(supply.section.id())
                    .or_default()
                    .insert(name.clone(), Pin::new(supply.spec, revision, Some(goods.tree.digest)));
            }
        }
    }
    for expanded in ours() {
        if let Ok(all) = &expanded.result
            && let Some(revision) = &all.source.revision
            && (all.members.is_empty() || all.members.iter().any(|(name, _)| !is_stuck(expanded.place, name)))
        {
            let spec = &expanded.collection.source;
            lock.collections
                .entry(expanded.section.id())
                .or_default()
                .insert(spec.id(), Pin::new(spec, revision, None));
        }
    }
    lock
}

fn retain(pins: &mut Pins, mut keep: impl FnMut(&str, &String, &Pin) -> bool) {
    pins.retain(|id, pins| {
        pins.retain(|name, pin| keep(id, name, pin));
        !pins.is_empty()
    });
}
