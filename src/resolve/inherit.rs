//! "Off everywhere, on here": `enabled` with no source copies a skill that is off in a lower scope.

use super::render::Recipe;
use super::supply::Goods;
use super::{Inputs, Presence, Wants};
use crate::base::Result;
use crate::host::scan::Entry;
use crate::manifest::State;
use crate::source::Spec;
use crate::state::{Install, Via};

/// What to install at `index`; `None` if it has a copy of its own, or a lower scope will offer one.
pub(super) fn recipe(
    inputs: &Inputs,
    wants: &Wants,
    index: usize,
    name: &str,
    install: Option<&Install>,
) -> Option<Result<Recipe>> {
    let valid = |at: usize| inputs.scans[at].named(name).filter(|entry| entry.head().is_some() && !entry.is_mask());
    let will_go = |entry: &Entry| {
        install.is_some_and(|install| install.via != Via::Entry && install.file_name == entry.file_name)
    };
    if !valid(index).all(will_go) {
        return None;
    }
    let (mut hidden, mut first_off) = (false, None);
    for &at in &inputs.places.all[index].below {
        let want = wants.by_place.get(at).and_then(|wants| wants.get(name));
        let state = want.and_then(|want| want.state);
        let hold = want
            .and_then(|want| want.record?.hold.as_ref())
            .filter(|hold| state.is_none() && wants.owners.is_active(&hold.owner));
        let is_switched_on = matches!(state, Some(State::Enabled | State::Manual));
        let is_masked = inputs.scans[at].is_masked(name) && !is_switched_on && !hold.is_some_and(|hold| hold.masked);
        hidden |= is_masked || state == Some(State::Disabled);
        let dropped =
            want.filter(|want| matches!(want.presence, Presence::Drop)).and_then(|want| want.record?.install.as_ref());
        let is_evicted = want.is_some_and(|want| matches!(want.presence, Presence::Evict { .. }));
        let copies: Vec<_> = valid(at)
            .filter(|entry| !is_evicted && dropped.is_none_or(|install| install.file_name != entry.file_name))
            .collect();
        let recipe = want.and_then(|want| want.recipe());
        let will_be_on = |entry: &&Entry| {
            entry.on || is_switched_on || hold.is_some_and(|hold| hold.renamed.contains(&entry.file_name))
        };
        if !hidden && (copies.iter().any(will_be_on) || (recipe.is_some() && copies.is_empty())) {
            return None;
        }
        if first_off.is_none() && (recipe.is_some() || !copies.is_empty()) {
            first_off = Some((at, recipe, copies.first().copied()));
        }
    }
    match first_off? {
        (_, Some(recipe), _) => Some(Ok(Recipe { via: Via::Inherited, ..recipe.clone() })),
        (at, None, entry) => {
            let place = &inputs.places.all[at];
            let goods =
                inputs.sources.get(&Spec::of_path(&entry?.path(&place.root)), None, false).and_then(Goods::only);
            Some(goods.map(|goods| Recipe::plain(name, goods, place.info.scope.to_string(), Via::Inherited)))
        }
    }
}
