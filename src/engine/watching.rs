//! What sets a watcher's runs apart: they never wait on the network, rush a removal, or fight an undo.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::draft::Draft;
use super::{Engine, Options, Report};
use crate::base::text::some_of;
use crate::base::{Digest, HashSet, Result, Text, t};
use crate::manifest::lock::Lock;
use crate::manifest::set::ManifestSet;
use crate::resolve::{Inputs, Places};
use crate::source::{Kind, Network, tree};
use crate::state::RootKey;

#[derive(Default)]
pub(crate) struct Watching {
    /// The digests of manifests that have stood long enough for their removals to go ahead.
    pub settled: Vec<Digest>,
    /// Whether what another program switched stays so.
    pub spare_toggles: bool,
    /// Skills to leave alone, by root and name.
    pub avoided: Vec<(PathBuf, String)>,
}

/// What a run tells the watcher about the next one.
#[derive(Clone, Debug, Default)]
pub(crate) struct WatchTargets {
    /// Whether a removal was left for later.
    pub postponed: bool,
    /// The roots, manifests, locks, patches and local sources, whether or not they exist.
    pub paths: Vec<PathBuf>,
    /// Folders that no cache speaks for, in which any new name matters.
    pub folders: Vec<PathBuf>,
    /// The addresses that need fetching.
    pub missed: BTreeSet<String>,
}

impl Engine {
    pub(crate) fn watch_pass(&self, watching: &Watching) -> Result<Report> {
        let options = Options { network: Network::Deferred, ..Options::default() };
        self.attempt("watch", &options, Some(watching), |draft| draft.require_manifest(self))
    }
}

impl Watching {
    pub(super) fn is_settled(&self, view: &ManifestSet) -> bool {
        view.active()
            .all(|loaded| loaded.manifest.document.on_disk.is_some_and(|digest| self.settled.contains(&digest)))
    }

    /// What `undo` reversed while the manifests read as they do now, and what is being avoided.
    pub(super) fn paused(&self, draft: &Draft, places: &Places) -> HashSet<(RootKey, String)> {
        let avoided = self
            .avoided
            .iter()
            .filter_map(|(root, name)| Some((places.all[places.find(root)?].info.id.clone(), name.clone())));
        undone(draft).cloned().chain(avoided).collect()
    }

    pub(super) fn pause_note(&self, draft: &Draft) -> Option<Text> {
        let names: Vec<_> = undone(draft).map(|(_, name)| name).collect();
        (!names.is_empty()).then(|| {
            t!(
                "{list}: left as `undo` left it, until the manifest changes",
                "{list}：保持撤销后的状态，直到清单再次改动",
                list = some_of(&names)
            )
        })
    }
}

fn undone(draft: &Draft) -> impl Iterator<Item = &(RootKey, String)> {
    draft.view.active().filter_map(|loaded| draft.pause(loaded)).flat_map(|pause| &pause.skills)
}

impl WatchTargets {
    pub(super) fn gather(&mut self, inputs: &Inputs) {
        self.missed = inputs.sources.remote.missed();
        for manifest in inputs.view.active().map(|loaded| &loaded.manifest) {
            self.paths.extend([manifest.path().to_owned(), Lock::path(manifest.folder())]);
            self.paths.extend(manifest.sections.iter().filter_map(|section| section.named_project.clone()));
        }
        for ((place, scan), supplies) in inputs.places.all.iter().zip(inputs.scans).zip(&inputs.supplies.by_place) {
            self.paths.extend([place.root.clone(), place.shown.clone()]);
            let others = scan.others.iter().filter(|name| !name.starts_with('.') && !tree::is_generated(name));
            self.folders.extend(others.map(|name| place.root.join(name)).chain([place.root.clone()]));
            let unread = supplies
                .values()
                .filter(|supply| supply.spec.kind == Kind::Path && matches!(supply.goods, Some(Err(_))));
            self.folders.extend(unread.filter_map(|supply| supply.spec.local.clone()));
            for (_, section) in &place.rules.0 {
                self.paths.extend(
                    section.sources().filter(|spec| spec.kind == Kind::Path).filter_map(|spec| spec.local.clone()),
                );
                self.paths.extend(section.entries.iter().filter_map(|entry| entry.patch.clone()));
                self.folders.extend(
                    section
                        .collections
                        .iter()
                        .filter(|all| all.source.kind == Kind::Path)
                        .filter_map(|all| all.source.local.clone()),
                );
            }
        }
    }
}
