//! What the disk holds for each wanted name: all the reading that planning needs, done beforehand.

mod delivery;
mod drift;
mod facts;

use std::sync::Arc;

use rayon::prelude::*;

pub(crate) use self::delivery::{Delivery, Site};
pub(crate) use self::drift::Drift;
pub(crate) use self::facts::Facts;
use crate::base::ErrorKind;
use crate::base::cache::Cache;
use crate::base::{HashMap, Result};
use crate::resolve::render::Recipe;
use crate::resolve::{Inputs, Want, Wants};
use crate::source::Source;
use crate::state::Install;
use crate::transaction::bases::Bases;

/// One name in one root.
pub(crate) struct Slot<'r, 'a> {
    pub place: usize,
    pub name: &'r str,
    pub want: &'r Want<'a>,
    /// How our install differs from what was written.
    pub drift: Option<Arc<Drift>>,
    /// Present where files may have to be written.
    pub delivery: Option<Box<Result<Delivery>>>,
}

impl<'a> Slot<'_, 'a> {
    pub fn install(&self) -> Option<&'a Install> {
        self.want.record?.install.as_ref()
    }

    /// The recipe, if its patch no longer fits its source.
    pub fn rejected_recipe(&self) -> Option<&Recipe> {
        self.want.recipe().filter(
            |_| matches!(self.delivery.as_deref(), Some(Err(problem)) if problem.kind == ErrorKind::PatchConflict),
        )
    }
}

/// The slots in the order of their places. With `reset`, edited files are to be written too.
pub(crate) fn observe<'r, 'a>(
    inputs: &Inputs<'_, 'a>,
    wants: &'r Wants<'a>,
    cache: &Cache<Drift>,
    bases: &Bases,
    reset: bool,
) -> Vec<Slot<'r, 'a>> {
    let all = wants
        .by_place
        .iter()
        .enumerate()
        .flat_map(|(place, wants)| wants.iter().map(move |(name, want)| (place, name, want)));
    let mut slots: Vec<_> =
        all.map(|(place, name, want)| Slot { place, name, want, drift: None, delivery: None }).collect();
    slots.par_iter_mut().for_each(|slot| {
        let (root, scan) = (&inputs.places.all[slot.place].root, &inputs.scans[slot.place]);
        slot.drift = slot.install().map(|install| drift::read(root, &Site::of(install, scan), install, cache));
    });
    let is_due = |slot: &Slot| {
        let (Some(recipe), Some((install, drift))) = (slot.want.recipe(), slot.install().zip(slot.drift.as_ref()))
        else {
            return slot.want.recipe().is_some();
        };
        install.recipe != recipe.digest()
            || install.flat != recipe.is_flat()
            || !drift.missing.is_empty()
            || (reset && !drift.edited.is_empty())
    };
    let mut by_source = HashMap::<usize, (Arc<Source>, Vec<&mut Slot>)>::default();
    for slot in slots.iter_mut().filter(|slot| is_due(slot)) {
        let Some(source) = slot.want.recipe().map(|recipe| &recipe.goods.source) else { continue };
        by_source.entry(Arc::as_ptr(source).addr()).or_insert_with(|| (source.clone(), Vec::new())).1.push(slot);
    }
    by_source.into_values().collect::<Vec<_>>().into_par_iter().for_each(|(source, due)| {
        let ready = source.prepare(due.iter().filter_map(|slot| Some(&*slot.want.recipe()?.goods.tree)));
        due.into_par_iter().for_each(|slot| {
            let (root, scan) = (&inputs.places.all[slot.place].root, &inputs.scans[slot.place]);
            let deliver = |recipe| {
                Box::new(ready.clone().and_then(|()| Delivery::read(root, scan, recipe, slot.install(), bases)))
            };
            slot.delivery = slot.want.recipe().map(deliver);
        });
    });
    slots
}
