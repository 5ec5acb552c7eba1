//! Prepares plans and commits them.

use std::path::PathBuf;

use super::instance::Engine;
use crate::api::{Options, Report, Request};
use crate::base::cache::Invalidation;
use crate::base::content::{EarlyStaging, stale};
use crate::base::shell::ShellVariables;
use crate::base::{Digest, ErrorKind, Result, paths, t};
use crate::commands::undo;
use crate::manifest::lock::Lock;
use crate::manifest::set::ManifestSet;
use crate::reconcile::Plan;
use crate::state::StoredState;
use crate::transaction::history::{self, Run};
use crate::transaction::{self, Transaction, Verb, Writer};

/// How often a run is planned again because the disk changed under it.
const ATTEMPTS: usize = 3;

impl Engine {
    /// Plans a request and commits it, under one lock. With [`Options::dry_run`] it only reports.
    pub fn run(&self, request: &Request, options: &Options) -> Result<Report> {
        if options.dry_run {
            return Ok(self.plan_unlocked(request, options)?.report);
        }
        self.plan_and_commit(|staging| self.plan_request(request, options, Some(staging)))
    }

    /// Works out what a request will do, and changes nothing. It may fill the download cache.
    pub fn prepare(&self, request: &Request, options: &Options) -> Result<Plan> {
        // The inputs are noted first, so that a change during the planning makes the plan stale.
        let inputs = self.plan_inputs();
        // A dry run builds no transaction, and `commit` needs one. Still nothing is written here.
        let plan = self.plan_unlocked(request, &Options { dry_run: false, ..options.clone() })?;
        Ok(Plan { inputs, ..plan })
    }

    /// Does exactly what the plan says. If anything that it rests on has changed since, that is [`ErrorKind::Stale`],
    /// and nothing is done.
    pub fn commit(&self, plan: Plan) -> Result<Report> {
        let writer = self.writer()?;
        if let Some((path, _)) = plan.inputs.iter().find(|(path, digest)| Digest::of_file(path).ok() != *digest) {
            return Err(stale(t!(
                "{path} has changed in the meantime",
                "{path} 在此期间已被改动",
                path = path.display()
            )));
        }
        self.commit_with(&writer, plan)
    }

    fn plan_unlocked(&self, request: &Request, options: &Options) -> Result<Plan> {
        let planned = self.plan_request(request, options, None);
        self.save_caches_unless_watched();
        let mut plan = planned?;
        plan.report.dry_run = true;
        if transaction::is_pending(&self.env.state_dir()) {
            plan.report.notes.push(t!(
                "another run is under way or was interrupted; `dsh-skills apply` finishes it",
                "另一次运行正在进行或曾被中断；`dsh-skills apply` 会将其完成"
            ));
        }
        Ok(plan)
    }

    /// The files that every plan rests on. The files that it replaces are checked by the transaction itself.
    fn plan_inputs(&self) -> Vec<(PathBuf, Option<Digest>)> {
        let mut files = vec![StoredState::path(&self.env), history::next_summary(&self.env.state_dir())];
        files.push(ShellVariables::path(&self.env.state_dir()));
        for manifest in ManifestSet::paths(&self.env, self.named_manifest()) {
            files.extend(paths::real(&manifest).parent().map(Lock::path));
            files.push(manifest);
        }
        files.into_iter().map(|path| (path.clone(), Digest::of_file(&path).ok())).collect()
    }

    /// Holding the lock while planning lets a first install stage its files as it reads them.
    pub(super) fn plan_and_commit(&self, plan: impl Fn(&dyn EarlyStaging) -> Result<Plan>) -> Result<Report> {
        let writer = self.writer()?;
        let attempt = || {
            let staging = writer.staging();
            let mut plan = plan(&staging)?;
            if let Some(transaction) = &mut plan.transaction {
                transaction.staging = Some(staging);
            }
            self.commit_with(&writer, plan)
        };
        let mut result = attempt();
        for _ in 1..ATTEMPTS {
            if !result.as_ref().is_err_and(|problem| problem.kind == ErrorKind::Stale) {
                break;
            }
            tracing::debug!("the disk changed under the plan, so it is made again without the caches");
            self.invalidate(&Invalidation::Discard);
            result = attempt();
        }
        self.save_caches_unless_watched();
        result
    }

    fn commit_with(
        &self,
        writer: &Writer,
        Plan { mut report, transaction, undoes, shell, .. }: Plan,
    ) -> Result<Report> {
        report.dry_run = false;
        if writer.recovered {
            report.notes.insert(0, t!("an interrupted run was finished first", "已先完成一次被中断的运行"));
        }
        // This comes first, so that after a crash the daemon does not reverse what the next run finishes.
        if let Some(shell) = shell {
            writer.remember_shell(shell)?;
        }
        if let Some(transaction) = transaction {
            self.invalidate_written(&transaction);
            for op in &transaction.ops {
                tracing::debug!(verb = ?op.verb, path = %op.path.display(), "committing");
            }
            report.run = writer.commit(transaction)?;
            self.note_state();
        }
        if let Some(run) = undoes {
            // The undo is complete whatever becomes of this.
            let _: Result<()> = self.look_after_undo(writer, &run, &mut report);
        }
        Ok(report)
    }

    /// A watched engine trusts its caches until it is told otherwise, and that goes for its own writes too.
    fn invalidate_written(&self, transaction: &Transaction) {
        if !self.is_watched() {
            return;
        }
        let mut written = Vec::new();
        for op in &transaction.ops {
            written.push(op.path.as_path());
            if let Verb::Rename(to) = &op.verb {
                written.push(to);
            }
        }
        self.invalidate(&Invalidation::paths(written));
    }

    /// Warns if the manifest still asks for what was undone, and lets the daemon follow the rest again.
    fn look_after_undo(&self, writer: &Writer, run: &Run, report: &mut Report) -> Result<()> {
        let pending = self.pending()?;
        report.notes.extend(undo::still_asked(run, &pending));
        let (mut state, _) = StoredState::load(&StoredState::path(&self.env))?;
        if undo::resume_agreeing(&mut state, run, &pending) {
            writer.commit(Transaction::plain(Vec::new(), state, None))?;
        }
        Ok(())
    }

    /// The daemon saves its caches when it is idle.
    fn save_caches_unless_watched(&self) {
        if !self.is_watched() {
            self.save_caches();
        }
    }
}
