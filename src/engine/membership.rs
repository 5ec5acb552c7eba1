//! Which collection each skill comes from, for the edits that must exclude it or declare it elsewhere.

use std::path::PathBuf;

use super::Engine;
use super::draft::Draft;
use crate::base::Result;
use crate::manifest::State;
use crate::resolve::Places;
use crate::resolve::supply::{Policy, Supplies};
use crate::source::Spec;

/// Where a skill that a collection supplies is declared.
#[derive(Clone)]
pub(super) struct Membership {
    pub root: PathBuf,
    pub name: String,
    pub manifest: PathBuf,
    pub section: Vec<String>,
    pub index: usize,
    /// The skill alone, as a source.
    pub spec: Spec,
    pub revision: Option<String>,
    pub own_name: String,
    pub state: Option<State>,
}

impl Engine {
    /// The skills that collections supply.
    pub(super) fn memberships(&self, draft: &Draft) -> Result<Vec<Membership>> {
        if draft
            .view
            .manifests
            .iter()
            .flat_map(|loaded| &loaded.manifest.sections)
            .all(|section| section.collections.is_empty())
        {
            return Ok(Vec::new());
        }
        let places = Places::new(&self.env, &draft.view, &draft.applied, &draft.layers);
        let nothing = Policy { only: Some(Default::default()), ..Default::default() };
        let supplies = Supplies::gather(&places, &draft.sources, &nothing, None);
        let mut members = Vec::new();
        for expanded in &supplies.collections {
            let index = expanded
                .section
                .collections
                .iter()
                .position(|other| std::ptr::eq(other, expanded.collection))
                .unwrap_or_default();
            for (name, found) in expanded.result.iter().flat_map(|expansion| &expansion.members) {
                let mut spec = expanded.collection.source.clone();
                spec.subdir.clone_from(&found.path);
                members.push(Membership {
                    root: places.all[expanded.place].root.clone(),
                    name: name.clone(),
                    manifest: expanded.by.path().to_owned(),
                    section: expanded.section.keys.clone(),
                    index,
                    spec,
                    revision: expanded
                        .by
                        .lock
                        .skill(&expanded.section.id(), name, &expanded.collection.source)
                        .map(|pin| pin.revision().to_owned()),
                    own_name: found.name.clone().unwrap_or_default(),
                    state: expanded.collection.state,
                });
            }
        }
        Ok(members)
    }
}
