//! What the panel and the plugin send, and what they get back. A request is one JSON object, and so is its answer.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::wire;
use crate::base::limits;
use crate::engine::ReportedSkill;
use crate::frontends::watch::changes::Revision;
use crate::{Lang, Scope};

/// The largest upload, in base64 and with the rest of its request.
pub(super) const REQUEST_BYTES: u64 = limits::UPLOAD_BYTES / 3 * 4 + (1 << 20);

/// A call, with the fields that every call has.
#[derive(Deserialize)]
pub(super) struct Envelope {
    /// Comes back with the answer, so that several requests can be open at once.
    pub id: Option<u64>,
    #[serde(default)]
    pub lang: Lang,
    /// The project that is chosen in the panel.
    pub project: Option<PathBuf>,
    #[serde(flatten)]
    pub call: Call,
}

/// A skill whose switch was clicked.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct SwitchedSkill {
    pub name: String,
    #[cfg_attr(test, ts(as = "wire::Scope"))]
    pub scope: Scope,
    #[cfg_attr(test, ts(as = "Option<wire::Scope>"))]
    pub masked_in: Option<Scope>,
}

/// What the panel or the plugin asks for.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "method", rename_all = "snake_case")]
pub(super) enum Call {
    /// Everything that the panel shows, or null if its revision is still `since`.
    State { since: Option<String> },
    /// Turns skills on or off; with `here`, in the chosen project alone.
    Switch { skills: Vec<SwitchedSkill>, on: bool, here: bool },
    /// Removes a skill to history.
    Remove {
        name: String,
        #[cfg_attr(test, ts(as = "wire::Scope"))]
        scope: Scope,
    },
    /// Moves a skill to another scope, or with `keep` copies it.
    Relocate {
        name: String,
        #[cfg_attr(test, ts(as = "wire::Scope"))]
        scope: Scope,
        #[cfg_attr(test, ts(as = "wire::Scope"))]
        to: Scope,
        keep: bool,
    },
    /// Adds the skills in an uploaded file, whose `data` is in base64.
    Add {
        file_name: String,
        data: String,
        #[cfg_attr(test, ts(as = "wire::Scope"))]
        scope: Scope,
        replace: bool,
    },
    /// The details of one skill.
    Show {
        name: String,
        #[cfg_attr(test, ts(as = "wire::Scope"))]
        scope: Scope,
    },
    /// The pending changes, with their diff and a number for their plan.
    Diff,
    /// Applies the plan that was reviewed, or without one whatever is pending.
    Apply { plan: Option<u64> },
    /// Reverses the last run.
    Undo,
    /// Runs the doctor's repairs.
    Repair,
    /// Waits for a change after the revision that the caller has.
    Changes { since: Option<Revision> },
    /// The panel has been closed.
    Close,
    /// Shows that the program works.
    Ping,
    /// The skills that only dsh can see, as reported by the plugin whose file is `plugin`.
    PluginSkills {
        plugin: PathBuf,
        #[cfg_attr(test, ts(type = "object[]"))]
        skills: Vec<ReportedSkill>,
    },
    /// A call of the agent tool from a chat in `folder`.
    Tool {
        #[cfg_attr(test, ts(type = "unknown"))]
        arguments: Value,
        folder: Option<String>,
    },
}

/// The answer to one request.
#[derive(Serialize)]
pub(super) struct Answer<'a> {
    #[serde(flatten)]
    pub outcome: Outcome<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u64>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Outcome<'a> {
    /// The result, whose shape depends on the call.
    Value(&'a Value),
    Problem(wire::Problem<'a>),
}

/// The result of [`Call::Diff`].
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct Review<'a> {
    #[serde(flatten)]
    pub report: wire::Report<'a>,
    /// What to send with [`Call::Apply`].
    pub plan: u64,
}

/// The result of [`Call::PluginSkills`]: where the plugin finds the global masks.
#[derive(Serialize)]
pub(super) struct MaskFolder {
    pub global_root: String,
}
