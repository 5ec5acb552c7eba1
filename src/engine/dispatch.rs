//! From a request to its plan: which manifests to read, and which command to call. A new command is added here.

use std::path::{Path, PathBuf};

use super::instance::Engine;
use super::label::label;
use super::shell;
use crate::api::{Options, Request, Side};
use crate::base::content::EarlyStaging;
use crate::base::pattern::Patterns;
use crate::base::{ErrorKind, Problem, Result, t};
use crate::commands::{
    add, apply, author, capture, forget, import, init, layer, merge, relocate, remove, repair, toggle, undo,
};
use crate::manifest::set::ManifestSet;
use crate::reconcile::{Plan, Reconciliation, RunSettings, build_plan, followed_names, watch_targets};
use crate::source::Network;
use crate::workspace::{Edit, PinPolicy, Refresh, Workspace};

impl Engine {
    /// Works a request out in full. It writes nothing but caches, and what `staging` takes.
    pub(super) fn plan_request(
        &self,
        request: &Request,
        options: &Options,
        staging: Option<&dyn EarlyStaging>,
    ) -> Result<Plan> {
        let workspace = self.read_workspace(
            || self.manifests_for(request),
            network_for(request, options),
            pins_for(request, options)?,
        )?;
        let side = options.side;
        let mut edit = match request {
            Request::Apply { names } => apply::apply(&workspace, names, side)?,
            Request::Update { names } => apply::update(&workspace, names, side)?,
            Request::Add { addition, target } => add::add(&workspace, addition, target, side)?,
            Request::Enable(switches) => toggle::toggle(&workspace, switches, true)?,
            Request::Disable(switches) => toggle::toggle(&workspace, switches, false)?,
            Request::Remove { names, target } => remove::remove(&workspace, names, target)?,
            Request::Forget { names, target } => forget::forget(&workspace, names.as_deref(), target)?,
            Request::Delete { name, scope } => remove::delete(&workspace, name, *scope)?,
            Request::Move(relocation) => relocate::relocate(&workspace, relocation, true)?,
            Request::Copy(relocation) => relocate::relocate(&workspace, relocation, false)?,
            Request::Import { names, from, target } => import::import(&workspace, names, from.as_deref(), target)?,
            Request::Capture { names } => capture::capture(&workspace, names)?,
            Request::Merge(conflict) => merge::merge(&workspace, conflict)?,
            Request::Init { shared } => init::init(&workspace, *shared)?,
            Request::Link { file } => init::link(&workspace, &self.manifest_at(file), side == Side::Source)?,
            Request::SwitchLayer { name, on } => layer::switch_layer(&workspace, name, *on)?,
            Request::Create { skill, scope } => author::create(&workspace, skill, *scope)?,
            Request::Modify { skill, scope } => author::modify(&workspace, skill, *scope)?,
            Request::Repair => return Ok(repair::repair(&workspace, self.named_manifest())),
            Request::Undo => {
                let nothing =
                    || Problem::new(ErrorKind::NothingToUndo, t!("there is nothing to undo", "没有可撤销的运行"));
                return undo::undo(&workspace, self.undoable()?.ok_or_else(nothing)?, side == Side::Source);
            }
        };
        if (options.narrow && edit.forgotten.is_empty()) || matches!(request, Request::Delete { .. }) {
            edit.narrow_to_subjects();
        }
        edit.followed = followed_names(&workspace, &edit);
        let label = label(request, options, &self.env);
        let settings = RunSettings { label: &label, options, is_by_user: true, keeps_pins: false };
        let reconciliation = reconcile(workspace, &edit, side, staging)?;
        self.finish_plan(reconciliation, edit, &settings)
    }

    /// Builds the plan, and for a daemon or a panel adds what it was computed from.
    pub(super) fn finish_plan(
        &self,
        reconciliation: Reconciliation,
        edit: Edit,
        settings: &RunSettings,
    ) -> Result<Plan> {
        let targets = (self.is_followed || self.is_watched()).then(|| watch_targets(&reconciliation));
        let shell = shell::variables_seen(&reconciliation.workspace, &edit);
        let mut plan = Plan { shell, ..build_plan(reconciliation, edit, settings)? };
        if let Some(mut targets) = targets {
            targets.postponed = plan.report.watch_targets.postponed;
            plan.report.watch_targets = targets;
        }
        Ok(plan)
    }

    /// The manifests that a request reads. For one that edits, a missing manifest is started in memory.
    fn manifests_for(&self, request: &Request) -> Result<ManifestSet> {
        let (env, file) = (&self.env, self.named_manifest());
        let is_shared = match request {
            Request::Undo | Request::Repair => return Ok(ManifestSet::default()),
            Request::Link { file } => return ManifestSet::load_as_users(env, &self.manifest_at(file)),
            Request::Apply { .. }
            | Request::Update { .. }
            | Request::Merge(_)
            | Request::SwitchLayer { .. }
            | Request::Create { .. }
            | Request::Modify { .. } => {
                return ManifestSet::load(env, file);
            }
            Request::Add { target, .. } | Request::Remove { target, .. } | Request::Import { target, .. } => {
                target.shared
            }
            Request::Enable(switches) | Request::Disable(switches) => {
                switches.iter().any(|switch| switch.target.shared)
            }
            Request::Move(relocation) | Request::Copy(relocation) => relocation.to.shared,
            Request::Init { shared } => *shared,
            Request::Capture { .. } | Request::Delete { .. } | Request::Forget { .. } => false,
        };
        let mut manifests = ManifestSet::load(env, file)?;
        manifests.start_missing(env, file, is_shared)?;
        Ok(manifests)
    }

    /// The manifest that a typed path means, which may be that of its folder.
    fn manifest_at(&self, typed: &Path) -> PathBuf {
        let path = self.env.path(typed);
        if path.is_dir() { path.join("skills.toml") } else { path }
    }
}

/// Makes the edit's changes to the workspace, and works out what they mean for each skill.
pub(super) fn reconcile(
    workspace: Workspace,
    edit: &Edit,
    side: Side,
    staging: Option<&dyn EarlyStaging>,
) -> Result<Reconciliation> {
    tracing::debug!(table_changes = edit.table_changes.len(), subjects = ?edit.subjects, "the command made its edit");
    Ok(Reconciliation::new(workspace.with_edit(edit)?, edit, edit.side.unwrap_or(side), staging))
}

/// Writing or deleting one skill never waits on the network.
fn network_for(request: &Request, options: &Options) -> Network {
    match request {
        Request::Create { .. } | Request::Modify { .. } | Request::Delete { .. } => Network::Offline,
        _ => options.network,
    }
}

fn pins_for(request: &Request, options: &Options) -> Result<PinPolicy> {
    let refresh = match request {
        Request::Update { names } if names.is_empty() => Refresh::All,
        Request::Update { names } => Refresh::Named(Patterns::new(names)?),
        Request::Merge(conflict) if conflict.is_update => Refresh::Named(Patterns::new([&conflict.name])?),
        _ => Refresh::None,
    };
    Ok(PinPolicy { refresh, is_locked: options.locked })
}
