//! A run that is worked out in full, and not yet made.

use std::path::PathBuf;

use crate::api::Report;
use crate::base::Digest;
use crate::base::shell::ShellVariables;
use crate::transaction::Transaction;
use crate::transaction::history::Run;

/// What a request will do. [`Engine::commit`](crate::Engine::commit) does exactly that, or nothing.
pub struct Plan {
    pub(crate) report: Report,
    /// `None` if there is nothing to write.
    pub(crate) transaction: Option<Transaction>,
    /// The run that it reverses, if it is an undo.
    pub(crate) undoes: Option<Run>,
    /// The manifests, locks and state that it was worked out from, each with its digest if it was there.
    pub(crate) inputs: Vec<(PathBuf, Option<Digest>)>,
    /// The variables that it went by, which the daemon, the panel and the agent tool go by from then on.
    pub(crate) shell: Option<ShellVariables>,
}

impl Plan {
    pub(crate) fn new(report: Report, transaction: Option<Transaction>) -> Self {
        Self { report, transaction, undoes: None, inputs: Vec::new(), shell: None }
    }

    /// What committing it will do.
    pub fn report(&self) -> &Report {
        &self.report
    }
}
