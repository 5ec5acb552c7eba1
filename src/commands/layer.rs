//! `layer on`, `off` and `auto`: this machine's switch for a layer.

use super::apply::reconcile_all;
use crate::base::text::did_you_mean;
use crate::base::{ErrorKind, Problem, Result, t};
use crate::workspace::{Edit, Workspace};

/// Switches a layer, or with `None` gives it back to its `when`, and reconciles the manifests that have it.
pub(crate) fn switch_layer(workspace: &Workspace, name: &str, on: Option<bool>) -> Result<Edit> {
    let mut reconciled = reconcile_all(workspace)?.reconciled;
    let layers = || workspace.manifests.iter().flat_map(|(_, file)| &file.manifest.layers);
    let Some(layer) = layers().find(|layer| layer.name == name) else {
        let advice = did_you_mean(name, layers().map(|layer| layer.name.as_str())).unwrap_or_else(|| {
            t!("declare it as [layers.{name}.global.skills]", "请用 [layers.{name}.global.skills] 声明")
        });
        return Err(
            Problem::new(ErrorKind::NotFound, t!("no layer is called `{name}`", "没有名为 `{name}` 的层")).hint(advice)
        );
    };
    // A layer with no `when` is off by itself, so no switch need be stored for that.
    let switch = if on == Some(false) && layer.when.is_none() { None } else { on };
    reconciled.retain(|&manifest| workspace.manifests[manifest].manifest.layers.iter().any(|layer| layer.name == name));
    Ok(Edit { layer_switch: Some((name.into(), switch)), reconciled, ..Edit::default() })
}
