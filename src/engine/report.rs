//! What a run did, or would do.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::base::text::Lang;
use crate::base::{Problem, Text};
use crate::host::Scope;
use crate::plan::{Action, Catalog, Change};

/// An installed skill with local edits.
#[derive(Clone, Debug)]
pub struct Modified {
    /// Its scope.
    pub scope: Scope,
    /// The real path of that scope's root.
    pub root: PathBuf,
    /// Its name.
    pub name: String,
    /// The edited files.
    pub files: Vec<String>,
}

/// The result of any operation that plans or changes something.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Whether this is only a plan.
    pub dry_run: bool,
    /// What happens to skills.
    pub changes: Vec<Change>,
    /// What could not be done. Everything else was.
    pub problems: Vec<Problem>,
    /// The skills whose local edits stay.
    pub modified: Vec<Modified>,
    /// Anything else worth knowing.
    pub notes: Vec<Text>,
    /// What dsh offers afterwards.
    pub catalog: Catalog,
    /// How many declared skills needed nothing.
    pub unchanged: usize,
    /// The manifests, locks, sources and patches that are written.
    pub files: Vec<PathBuf>,
    /// The changes as a unified diff, if that was asked for.
    pub diff: String,
    /// The run's number in history.
    pub run: Option<u64>,
    /// The skills that the request named, if it was about some and not all.
    pub subjects: Option<Vec<String>>,
    pub(crate) watch_targets: super::watching::WatchTargets,
}

impl Report {
    /// Whether disk and manifest differ. A local edit counts, and an identical copy doesn't.
    pub fn differs(&self) -> bool {
        !self.modified.is_empty() || self.changes.iter().any(|change| change.action != Action::Adopt)
    }

    /// The report as JSON, with its sentences in `lang`.
    pub fn json(&self, lang: Lang) -> Value {
        let texts = |texts: &[Text]| texts.iter().map(|text| text.get(lang).to_owned()).collect::<Vec<_>>();
        let change = |change: &Change| {
            let Change { action, scope, root, name, details, flags, .. } = change;
            json!({"action": action.key(), "scope": scope, "name": name, "root": root.to_string_lossy(), "detail": Text::list(details).get(lang), "flags": texts(flags)})
        };
        let modified =
            |Modified { scope, name, files, .. }: &Modified| json!({"scope": scope, "name": name, "files": files});
        json!({
            "changes": self.changes.iter().map(change).collect::<Vec<_>>(),
            "problems": self.problems.iter().map(|problem| problem.json(lang)).collect::<Vec<_>>(),
            "catalog": self.catalog,
            "modified": self.modified.iter().map(modified).collect::<Vec<_>>(),
            "notes": texts(&self.notes),
            "unchanged": self.unchanged,
            "files": self.files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>(),
            "diff": Some(&self.diff).filter(|diff| !diff.is_empty()),
            "run": self.run,
        })
    }
}

impl From<Problem> for Report {
    /// The report of a command that failed as a whole.
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}
