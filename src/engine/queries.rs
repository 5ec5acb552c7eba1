//! The engine's methods that change no skill.

use std::path::PathBuf;

use super::instance::Engine;
use crate::api::{Addition, Conflict, Details, Diagnosis, LayerInfo, Listing, Offer, Options, Report, Request, Sweep};
use crate::base::pattern::Patterns;
use crate::base::{Result, paths, problem};
use crate::commands::merge;
use crate::commands::plugin_report::{self, ReportedSkill};
use crate::host::Scope;
use crate::manifest::set::ManifestSet;
use crate::manifest::{Layer, Manifest};
use crate::queries::offers::OpenedSource;
use crate::queries::{doctor, list, show};
use crate::source::Network;
use crate::state::StoredState;
use crate::transaction::history::{self, Run};
use crate::transaction::trim;
use crate::workspace::{PinPolicy, Refresh, is_layer_active};

impl Engine {
    /// The skills whose name or description holds every word of `query`. No manifest is read.
    pub fn list(&self, query: &str) -> Listing {
        let mut listing = list::listing(&self.read_roots());
        list::filter(&mut listing, query);
        self.caches.readings.save();
        listing
    }

    /// The copy of `name` in `scope`; by default the one that dsh offers, or else the highest.
    pub fn show(&self, name: &str, scope: Option<Scope>) -> Result<Details> {
        let load = || ManifestSet::load(&self.env, self.named_manifest());
        // A skill can be shown even while a manifest is broken.
        let workspace =
            self.read_workspace(load, Network::Offline, PinPolicy::default()).unwrap_or_else(|_| self.read_roots());
        show::show(&workspace, name, scope)
    }

    /// Looks for everything that keeps a skill from dsh, or makes it less than it was meant to be.
    pub fn diagnose(&self) -> Diagnosis {
        doctor::diagnose(&self.read_roots(), self.pending())
    }

    /// What `apply` would do, as far as that can be told without the network.
    pub(super) fn pending(&self) -> Result<Report> {
        let options = Options { dry_run: true, network: Network::Offline, ..Options::default() };
        self.run(&Request::Apply { names: Vec::new() }, &options)
    }

    /// The conflict that keeps a skill from following its source: as pinned, or else as an update would bring it.
    pub fn conflict(&self, name: &str, options: &Options) -> Result<Option<Conflict>> {
        for refresh in [Refresh::None, Refresh::Named(Patterns::new([name])?)] {
            let load = || ManifestSet::load(&self.env, self.named_manifest());
            let workspace = self.read_workspace(load, options.network, PinPolicy { refresh, is_locked: false })?;
            if let Some(conflict) = merge::conflict(&workspace, name)? {
                return Ok(Some(conflict));
            }
        }
        Ok(None)
    }

    /// The skills that [`Request::Add`] could take from a source.
    pub fn offers(&self, addition: &Addition, options: &Options) -> Result<Vec<Offer>> {
        OpenedSource::open(&self.sources(&*self.env_for_run()?, options.network), addition)?.offers()
    }

    /// The layers of the manifests, weakest first.
    pub fn layers(&self) -> Result<Vec<LayerInfo>> {
        let manifests = ManifestSet::load(&self.env, self.named_manifest())?;
        let (state, _) = StoredState::load(&StoredState::path(&self.env))?;
        let env = self.env_for_run()?;
        let describe = |manifest: &Manifest, layer: &Layer| LayerInfo {
            name: layer.name.clone(),
            active: is_layer_active(&env, &state.machine.layers, manifest, layer),
            conditional: layer.when.is_some(),
            switched: state.machine.layers.contains_key(&layer.name),
        };
        let layers = manifests
            .iter()
            .flat_map(|(_, file)| file.manifest.layers.iter().map(|layer| describe(&file.manifest, layer)));
        Ok(layers.collect())
    }

    /// The runs in history, newest first.
    pub fn history(&self) -> impl Iterator<Item = Result<Run>> + use<> {
        history::runs(self.env.state_dir())
    }

    /// What a run replaced or removed: where each thing was, and where history keeps it.
    pub fn displaced(&self, run: u64) -> Result<Vec<(PathBuf, PathBuf)>> {
        history::displaced(&self.env.state_dir(), run)
    }

    /// The run that [`Request::Undo`] would reverse: the last one for the manifests in view.
    pub fn undoable(&self) -> Result<Option<Run>> {
        let in_view: Vec<_> =
            ManifestSet::paths(&self.env, self.named_manifest()).iter().map(|path| paths::real(path)).collect();
        let has_users = in_view.contains(&paths::real(&self.env.user_manifest()));
        let home = paths::real(&self.env.dsh_home);
        for run in self.history() {
            let run = run?;
            let is_in_view = (run.for_user && has_users) || run.manifests.iter().any(|path| in_view.contains(path));
            if is_in_view && run.undoes.is_none() && !run.undone && run.dsh_home == home {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    /// Deletes all but the last `keep` runs, with bytes that nothing can rebuild. With `downloads`, the cache too.
    pub fn gc(&self, keep: usize, downloads: bool, dry_run: bool) -> Result<Sweep> {
        let writer = if dry_run { None } else { Some(self.writer()?) };
        let runs = trim::expendable(&self.env.state_dir(), keep);
        let cache = downloads.then(|| self.env.downloads());
        let bytes = runs.iter().chain(&cache).map(|folder| trim::size(folder)).sum();
        if let Some(writer) = writer {
            writer.collect(&runs)?;
            if let Some(cache) = cache {
                problem::optional(fs_err::remove_dir_all(cache))?;
            }
        }
        Ok(Sweep { runs: runs.len(), bytes })
    }

    /// Stores what the plugin whose file is `reporter` says of the skills that only dsh can see.
    pub(crate) fn store_plugin_skills(&self, reporter: PathBuf, reported: Vec<ReportedSkill>) -> Result<()> {
        plugin_report::store(&self.read_roots(), reporter, reported)
    }
}
