//! `doctor --fix`: cures what is plain, as one run that can be undone.

use std::path::Path;

use crate::api::Report;
use crate::base::paths;
use crate::queries::doctor;
use crate::reconcile::{Plan, catalog_after_ops, history_change};
use crate::transaction::Transaction;
use crate::transaction::history::Run;
use crate::workspace::Workspace;

/// `named_manifest` is the file given with `-f`, so that `undo` with the same file finds this run.
pub(crate) fn repair(workspace: &Workspace, named_manifest: Option<&Path>) -> Plan {
    let fixes = doctor::examine(workspace).into_iter().filter_map(|symptom| symptom.fix);
    let (ops, changes): (Vec<_>, Vec<_>) = fixes.map(|fix| (fix.op, fix.change)).unzip();
    let report = Report { catalog: catalog_after_ops(workspace, &ops), changes, ..Report::default() };
    if ops.is_empty() {
        return Plan::new(report, None);
    }
    let mut run = Run::now(&workspace.env.dsh_home, "doctor --fix");
    run.changes = report.changes.iter().map(history_change).collect();
    run.for_user = true;
    run.manifests.extend(named_manifest.map(paths::real));
    Plan::new(report, Some(Transaction::plain(ops, workspace.stored_state(), Some(run))))
}
