//! Layers, and this machine's switches for them.

use super::draft::Draft;
use super::{Engine, Options, Report};
use crate::base::ErrorKind;
use crate::base::text::did_you_mean;
use crate::base::{Problem, Result, t};
use crate::manifest::Layer;
use crate::resolve::is_active;
use crate::source::Network;

/// One layer of a manifest.
#[derive(Clone, Debug, serde::Serialize)]
pub struct LayerInfo {
    /// Its name.
    pub name: String,
    /// Whether it is in force on this machine.
    pub active: bool,
    /// Whether it has a `when`.
    pub conditional: bool,
    /// Whether it was switched by hand, which beats its `when`.
    pub switched: bool,
}

impl Engine {
    /// The layers of the manifests, weakest first.
    pub fn layers(&self) -> Result<Vec<LayerInfo>> {
        let draft = Draft::load(self, Network::Offline)?;
        let layers = draft.view.manifests.iter().flat_map(|loaded| &loaded.manifest.layers);
        let info = |layer: &Layer| LayerInfo {
            name: layer.name.clone(),
            active: is_active(&self.env, &draft.layers, layer),
            conditional: layer.when.is_some(),
            switched: draft.layers.contains_key(&layer.name),
        };
        Ok(layers.map(info).collect())
    }

    /// Switches a layer on or off on this machine, or with `None` back to its `when`, and reconciles.
    pub fn switch_layer(&self, name: &str, on: Option<bool>, options: &Options) -> Result<Report> {
        let verb = on.map_or("auto", |on| if on { "on" } else { "off" });
        self.run_edit(&format!("layer {verb} {name}"), options, |draft| {
            draft.require_manifest(self)?;
            let all = || draft.view.manifests.iter().flat_map(|loaded| &loaded.manifest.layers);
            let Some(layer) = all().find(|layer| layer.name == name) else {
                let hint = did_you_mean(name, all().map(|layer| layer.name.as_str())).unwrap_or_else(|| {
                    t!("declare it as [layers.{name}.global.skills]", "请用 [layers.{name}.global.skills] 声明")
                });
                return Err(Problem::new(
                    ErrorKind::NotFound,
                    t!("no layer is called `{name}`", "没有名为 `{name}` 的层"),
                )
                .hint(hint));
            };
            match on.filter(|&on| on || layer.when.is_some()) {
                Some(on) => draft.layers.insert(name.into(), on),
                None => draft.layers.remove(name),
            };
            draft.view.problems.clear();
            draft
                .view
                .manifests
                .iter_mut()
                .for_each(|loaded| loaded.active = loaded.manifest.layers.iter().any(|layer| layer.name == name));
            Ok(())
        })
    }
}
