//! The daemon's runs. Each is an `apply` with a pass over its plan, so that it never rushes a removal, fights an undo,
//! or waits on the network.

use std::path::PathBuf;

use super::dispatch::reconcile;
use super::git_activity::GitActivity;
use super::instance::Engine;
use crate::api::{Options, Report, Side};
use crate::base::text::some_of;
use crate::base::{Digest, HashSet, Result, t};
use crate::commands::{apply, capture};
use crate::manifest::set::ManifestSet;
use crate::reconcile::{Plan, Reconciliation, RunSettings};
use crate::source::Network;
use crate::workspace::{Edit, PinPolicy, SkillId, Workspace};

/// What the daemon knows that a run has to heed.
#[derive(Default)]
pub(crate) struct Watching {
    /// The digests of manifests that have stood long enough for their removals to go ahead.
    pub settled: Vec<Digest>,
    /// Whether what another program switched stays so.
    pub spare_toggles: bool,
    /// Skills to leave alone, by root and name.
    pub avoided: Vec<(PathBuf, String)>,
}

impl Engine {
    /// Applies the manifests.
    pub(crate) fn watch_pass(&self, watching: &Watching) -> Result<Report> {
        let load = || ManifestSet::load(&self.env, self.named_manifest());
        self.run_for_daemon("watch", watching, load, apply::reconcile_all)
    }

    /// Writes to the manifests what other programs have switched.
    pub(crate) fn record_toggles(&self, watching: &Watching) -> Result<Report> {
        let load = || {
            let mut manifests = ManifestSet::load(&self.env, self.named_manifest())?;
            // A toggle of an undeclared skill is recorded in the user's manifest, also if only the project has one so far.
            if !manifests.is_empty() {
                manifests.start_missing(&self.env, self.named_manifest(), false)?;
            }
            Ok(manifests)
        };
        self.run_for_daemon("watch --record", watching, load, |workspace| {
            apply::reconcile_all(workspace)?;
            let paused = watching.paused(workspace);
            let mut edit = Edit::default();
            capture::capture_toggles(&Reconciliation::of_pending(workspace, None), &mut edit, |skill| {
                !paused.contains(skill)
            });
            edit.narrow_to_subjects();
            Ok(edit)
        })
    }

    fn run_for_daemon(
        &self,
        label: &str,
        watching: &Watching,
        load: impl Fn() -> Result<ManifestSet> + Sync,
        command: impl Fn(&Workspace) -> Result<Edit>,
    ) -> Result<Report> {
        let manifests = ManifestSet::paths(&self.env, self.named_manifest());
        self.plan_and_commit(|staging| {
            // Git may finish, or start, while the manifests are read.
            let mut git = GitActivity::default();
            git.look_at_manifests(&manifests);
            let read = self.read_workspace(&load, Network::Deferred, PinPolicy::default());
            let read = read.and_then(|workspace| Ok((command(&workspace)?, workspace)));
            git.look_at_manifests(&manifests);
            let (mut edit, workspace) = match read {
                // A manifest may be missing, or hold conflict markers, until git is done.
                Err(_) if git.is_busy() => return Ok(waiting_for(&git)),
                Ok((edit, _)) if git.is_busy() && !edit.table_changes.is_empty() => return Ok(waiting_for(&git)),
                read => read?,
            };
            edit.reconciled.retain(|&id| !git.holds_manifest(workspace.manifests[id].path()));
            let undone: Vec<_> = undone_skills(&workspace).map(|skill| skill.name).collect();
            if !undone.is_empty() {
                let list = some_of(&undone);
                edit.notes.push(t!(
                    "{list}: left as `undo` left it, until the manifest changes",
                    "{list}：保持撤销后的状态，直到清单再次改动"
                ));
            }
            let is_settled = watching.is_settled(&workspace);
            let mut reconciliation = reconcile(workspace, &edit, Side::Neither, Some(staging))?;
            git.hold_back(&mut reconciliation);
            let postpones_removal = watching.hold_back(&mut reconciliation, is_settled);

            let settings =
                RunSettings { label, options: &Options::default(), is_by_user: false, keeps_pins: !is_settled };
            let mut plan = self.finish_plan(reconciliation, edit, &settings)?;
            plan.report.watch_targets.postponed |= postpones_removal;
            git.add_to(&mut plan.report);
            Ok(plan)
        })
    }
}

/// The plan that does nothing but wait.
fn waiting_for(git: &GitActivity) -> Plan {
    let mut report = Report::default();
    git.add_to(&mut report);
    Plan::new(report, None)
}

impl Watching {
    fn is_settled(&self, workspace: &Workspace) -> bool {
        let mut digests = workspace.manifests.iter().filter_map(|(_, file)| file.manifest.document.on_disk);
        digests.all(|digest| self.settled.contains(&digest))
    }

    /// Takes out of a plan what the daemon must not do yet. Returns whether a removal is among that.
    fn hold_back(&self, reconciliation: &mut Reconciliation, is_settled: bool) -> bool {
        let paused = self.paused(&reconciliation.workspace);
        reconciliation.leave_alone(|skill, outcome| {
            paused.contains(&skill.id) || (self.spare_toggles && outcome.reverted_toggle().is_some())
        });
        // A manifest that was caught half written must not cost a skill.
        !is_settled
            && reconciliation.leave_alone(|skill, outcome| skill.desired.is_removal() && !outcome.ops.is_empty())
    }

    /// What `undo` reversed, and what another program keeps changing back.
    fn paused(&self, workspace: &Workspace) -> HashSet<SkillId> {
        let avoided =
            self.avoided.iter().filter_map(|(root, name)| Some(SkillId::new(workspace.roots.find(root)?, name)));
        undone_skills(workspace).chain(avoided).collect()
    }
}

/// The skills that `undo` changed, for each manifest that still reads as it did then.
fn undone_skills(workspace: &Workspace) -> impl Iterator<Item = SkillId> {
    let pauses = workspace.manifests.iter().filter_map(|(_, file)| {
        workspace.state.machine.pauses.get(file.path()).filter(|pause| pause.manifest == Digest::of(file.text()))
    });
    pauses.flat_map(|pause| &pause.skills).filter_map(|(key, name)| {
        let (root, _) = workspace.roots.iter().find(|(_, root)| root.info.key == *key)?;
        Some(SkillId::new(root, name))
    })
}
