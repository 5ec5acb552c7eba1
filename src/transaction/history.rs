//! The log of runs. Each is a numbered folder with a summary, its journal, and what it displaced.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk;
use super::journal::Journal;
use crate::base::{Result, frame, paths, url};
use crate::host::Scope;

const VERSION: u32 = 1;
pub(super) const SUMMARY: &str = "run.json";
pub(super) const HISTORY: &str = "history";
/// What is left of trimmed runs: the bytes that no source can rebuild.
pub(super) const KEPT: &str = "kept";

/// One thing that a run did to one skill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HistoryChange {
    /// As in a plan: `install`, `update`, `disable` and so on.
    pub action: String,
    /// Where it happened.
    pub scope: Scope,
    /// The skill.
    pub name: String,
    /// The real path of the root.
    pub root: PathBuf,
}

/// One run in history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    version: u32,
    /// Its number, which is its folder's name.
    #[serde(skip)]
    pub id: u64,
    /// When it ran, in RFC 3339.
    pub time: String,
    /// What was asked for, without credentials.
    pub command: String,
    /// What it did to skills.
    pub changes: Vec<HistoryChange>,
    /// The other files that it wrote.
    pub files: Vec<PathBuf>,
    /// The run that this one reversed.
    pub undoes: Option<u64>,
    /// Whether a later run reversed this one.
    #[serde(skip)]
    pub undone: bool,
    /// The manifests that it changed something for.
    pub manifests: Vec<PathBuf>,
    /// Whether the user's manifest, wherever that is by now, is one of them.
    pub(crate) for_user: bool,
    /// The paths in the journal are right only for the dsh home that it ran in.
    pub(crate) dsh_home: PathBuf,
}

impl Run {
    pub(crate) fn now(dsh_home: &Path, command: &str) -> Self {
        Self {
            version: VERSION,
            id: 0,
            time: format!("{:.0}", jiff::Timestamp::now()),
            command: url::redact_all(command),
            changes: Vec::new(),
            files: Vec::new(),
            undoes: None,
            undone: false,
            manifests: Vec::new(),
            for_user: false,
            dsh_home: paths::real(dsh_home),
        }
    }
}

pub(super) fn folder(state_dir: &Path, id: u64) -> PathBuf {
    state_dir.join(HISTORY).join(format!("{id:06}"))
}

/// The numbers of the runs in history, newest first.
pub(super) fn ids(state_dir: &Path) -> Vec<u64> {
    let entries = std::fs::read_dir(state_dir.join(HISTORY)).into_iter().flatten().flatten();
    let mut ids: Vec<u64> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    ids.sort_unstable_by(|a, b| b.cmp(a));
    ids
}

fn next_id(state_dir: &Path) -> u64 {
    ids(state_dir).first().map_or(1, |last| last + 1)
}

/// Where the next run's summary will be. Once that file exists, another run has happened.
pub(crate) fn next_summary(state_dir: &Path) -> PathBuf {
    folder(state_dir, next_id(state_dir)).join(SUMMARY)
}

/// Gives a finished run the next number.
pub(super) fn append(state_dir: &Path, run: &Path) -> io::Result<u64> {
    let id = next_id(state_dir);
    disk::create_folder(&state_dir.join(HISTORY))?;
    disk::rename(run, &folder(state_dir, id))?;
    Ok(id)
}

/// Moves a run's folder to where only `gc` deletes it.
pub(super) fn keep(state_dir: &Path, run: &Path) -> io::Result<()> {
    let name = format!(
        "{}-{}",
        jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f"),
        run.file_name().unwrap_or_default().display()
    );
    disk::create_folder(&state_dir.join(KEPT))?;
    disk::rename_new(run, &state_dir.join(KEPT).join(name))
}

/// The runs, newest first, each read when it is reached. One with a damaged summary is passed over.
pub(crate) fn runs(state_dir: PathBuf) -> impl Iterator<Item = Result<Run>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let mut undone = Vec::new();
    ids(&state_dir).into_iter().filter_map(move |id| {
        let path = folder(&state_dir, id).join(SUMMARY);
        let bytes = std::fs::read(&path).ok()?;
        let Some(run) = serde_json::from_slice::<Run>(&bytes).ok().filter(|run| run.version == VERSION) else {
            let version = serde_json::from_slice::<Versioned>(&bytes).ok()?.version;
            return (version != VERSION).then(|| Err(frame::too_new(&path, version)));
        };
        if let Some(earlier) = run.undoes {
            undone.push(earlier);
        }
        Some(Ok(Run { id, undone: undone.contains(&id), ..run }))
    })
}

/// What a run displaced: where each thing was, and where it is kept.
pub(crate) fn displaced(state_dir: &Path, id: u64) -> Result<Vec<(PathBuf, PathBuf)>> {
    let run = folder(state_dir, id);
    let steps = Journal::read(&run)?.map(|journal| journal.steps).unwrap_or_default();
    Ok(steps
        .iter()
        .map(|step| (step.op.path.clone(), step.kept(&run)))
        .filter(|(_, kept)| paths::occupied(kept))
        .collect())
}
