//! The engine's results as JSON. `--json`, the daemon's events and the panel all send these types.
//!
//! Each borrows from the API type of the same name, and holds its sentences in one language. A field may be added,
//! but never renamed or removed: `docs/commands.md` promises them.

use std::borrow::Cow;

use serde::Serialize;

use crate::base::remedy::Button;
use crate::{Lang, Text};

/// Who reads a document. That decides its language, and how its problems are worded.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    /// A script that runs the program. A problem's message ends with its hint.
    CommandLine(Lang),
    /// The panel, which shows a problem's message and its hint apart.
    Panel(Lang),
}

impl Reader {
    /// The reader of `--json`, which is never translated.
    pub const SCRIPT: Self = Self::CommandLine(Lang::En);

    fn lang(self) -> Lang {
        match self {
            Self::CommandLine(lang) | Self::Panel(lang) => lang,
        }
    }

    fn texts(self, texts: &[Text]) -> Vec<&str> {
        texts.iter().map(|text| text.get(self.lang())).collect()
    }
}

/// Declares the JSON spelling of an API enum. The compiler rejects a list that misses a variant.
macro_rules! wire_enum {
    ($(#[$doc:meta])* $name:ident: $($variant:ident),*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "kebab-case")]
        pub(crate) enum $name {
            $($variant),*
        }

        impl From<crate::$name> for $name {
            fn from(value: crate::$name) -> Self {
                match value {
                    $(crate::$name::$variant => Self::$variant),*
                }
            }
        }
    };
}

wire_enum! {
    /// A place where skills live.
    Scope: Workspace, WorkspaceAgents, Global, Agents, Bundled, CopyTo, Plugin
}
wire_enum! {
    /// What happens to a skill.
    Action: Install, Update, Restore, Adopt, Remove, Enable, Disable, Repair, Capture, Forget
}
wire_enum! {
    /// What dsh does with one copy of a skill.
    Status: Active, Manual, Disabled, Shadowed, Invalid
}

/// Something that stopped a command, or blocked one skill.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Problem<'a> {
    code: &'static str,
    message: String,
    name: Option<&'a str>,
    excerpt: Option<&'a str>,
    /// What the reader can do about it.
    hint: Option<String>,
    /// The panel's button that does so.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    button: Option<Button>,
}

impl<'a> Problem<'a> {
    pub fn new(problem: &'a crate::Problem, reader: Reader) -> Self {
        let lang = reader.lang();
        let mut wire = Self {
            code: problem.kind.code(),
            message: problem.message.get(lang).to_owned(),
            name: problem.name.as_deref(),
            excerpt: problem.excerpt.as_deref(),
            hint: None,
            button: None,
        };
        let Some(remedy) = &problem.remedy else { return wire };
        match reader {
            Reader::CommandLine(_) => {
                wire.message = problem.sentence(lang);
                wire.hint = Some(remedy.on_command_line().get(lang).to_owned());
            }
            Reader::Panel(_) => {
                wire.hint = remedy.in_panel().map(|hint| hint.get(lang).to_owned());
                wire.button = remedy.button();
            }
        }
        wire
    }

    pub fn list(problems: &'a [crate::Problem], reader: Reader) -> Vec<Self> {
        problems.iter().map(|problem| Self::new(problem, reader)).collect()
    }
}

/// One thing that a run does to one skill.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Change<'a> {
    action: Action,
    scope: Scope,
    name: &'a str,
    root: Cow<'a, str>,
    detail: String,
    flags: Vec<&'a str>,
    source: Option<&'a str>,
}

impl<'a> Change<'a> {
    pub fn new(change: &'a crate::Change, reader: Reader) -> Self {
        Self {
            action: change.action.into(),
            scope: change.scope.into(),
            name: &change.name,
            root: change.root.to_string_lossy(),
            detail: Text::list(&change.details).get(reader.lang()).to_owned(),
            flags: reader.texts(&change.flags),
            source: change.source.as_deref(),
        }
    }

    fn list(changes: &'a [crate::Change], reader: Reader) -> Vec<Self> {
        changes.iter().map(|change| Self::new(change, reader)).collect()
    }
}

/// What dsh offers after a run, and how that differs from before.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Catalog<'a> {
    offered: usize,
    appear: &'a [String],
    vanish: &'a [String],
    tokens: usize,
    tokens_before: usize,
}

/// An installed skill with local edits.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Modified<'a> {
    scope: Scope,
    name: &'a str,
    files: &'a [String],
}

/// What a run did, or would do.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Report<'a> {
    changes: Vec<Change<'a>>,
    problems: Vec<Problem<'a>>,
    catalog: Catalog<'a>,
    modified: Vec<Modified<'a>>,
    notes: Vec<&'a str>,
    unchanged: usize,
    files: Vec<Cow<'a, str>>,
    diff: Option<&'a str>,
    run: Option<u64>,
}

impl<'a> Report<'a> {
    pub fn new(report: &'a crate::Report, reader: Reader) -> Self {
        let catalog = &report.catalog;
        let modified =
            |skill: &'a crate::Modified| Modified { scope: skill.scope.into(), name: &skill.name, files: &skill.files };
        Self {
            changes: Change::list(&report.changes, reader),
            problems: Problem::list(&report.problems, reader),
            catalog: Catalog {
                offered: catalog.offered,
                appear: &catalog.appear,
                vanish: &catalog.vanish,
                tokens: catalog.tokens,
                tokens_before: catalog.tokens_before,
            },
            modified: report.modified.iter().map(modified).collect(),
            notes: reader.texts(&report.notes),
            unchanged: report.unchanged,
            files: report.files.iter().map(|file| file.to_string_lossy()).collect(),
            diff: if report.diff.is_empty() { None } else { Some(&report.diff) },
            run: report.run,
        }
    }
}

/// One copy of a skill.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Skill<'a> {
    name: &'a str,
    description: &'a str,
    scope: Scope,
    path: Cow<'a, str>,
    status: Status,
    offered: bool,
    tokens: usize,
    reason: Option<&'a str>,
    masked_in: Option<Scope>,
}

impl<'a> Skill<'a> {
    pub fn new(skill: &'a crate::Skill, reader: Reader) -> Self {
        Self {
            name: &skill.name,
            description: &skill.description,
            scope: skill.scope.into(),
            path: skill.path.to_string_lossy(),
            status: skill.status.into(),
            offered: skill.offered,
            tokens: skill.tokens,
            reason: skill.reason.as_ref().map(|reason| reason.get(reader.lang())),
            masked_in: skill.masked_in.map(Scope::from),
        }
    }
}

/// The folder of one scope.
#[derive(Serialize)]
struct Root<'a> {
    scope: Scope,
    path: Cow<'a, str>,
}

fn roots(listing: &crate::Listing) -> Vec<Root<'_>> {
    listing.roots.iter().map(|(scope, path)| Root { scope: (*scope).into(), path: path.to_string_lossy() }).collect()
}

/// The skills that dsh finds in the current project.
#[derive(Serialize)]
pub(crate) struct Listing<'a> {
    skills: Vec<Skill<'a>>,
    roots: Vec<Root<'a>>,
    problems: Vec<Problem<'a>>,
}

impl<'a> Listing<'a> {
    pub fn new(listing: &'a crate::Listing, reader: Reader) -> Self {
        Self {
            skills: listing.skills.iter().map(|skill| Skill::new(skill, reader)).collect(),
            roots: roots(listing),
            problems: Problem::list(&listing.problems, reader),
        }
    }
}

/// One key of a skill's frontmatter.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct FrontmatterField<'a> {
    key: &'a str,
    value: &'a str,
}

/// One of a skill's files, with its size in bytes.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SkillFile<'a> {
    path: &'a str,
    size: u64,
}

/// Everything about one copy of a skill.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(crate) struct Details<'a> {
    #[serde(flatten)]
    skill: Skill<'a>,
    frontmatter: Vec<FrontmatterField<'a>>,
    origin: Option<&'a str>,
    /// Markdown on the command line, and HTML in the panel.
    pub body: &'a str,
    files: Vec<SkillFile<'a>>,
    decided_by: Vec<&'a str>,
}

impl<'a> Details<'a> {
    pub fn new(details: &'a crate::Details, reader: Reader) -> Self {
        Self {
            skill: Skill::new(&details.skill, reader),
            frontmatter: details.frontmatter.iter().map(|(key, value)| FrontmatterField { key, value }).collect(),
            origin: details.origin.as_deref(),
            body: &details.body,
            files: details.files.iter().map(|(path, size)| SkillFile { path, size: *size }).collect(),
            decided_by: reader.texts(&details.decided_by),
        }
    }
}

#[derive(Serialize)]
struct Finding<'a> {
    #[serde(flatten)]
    problem: Problem<'a>,
    lost: bool,
    fixable: bool,
}

#[derive(Serialize)]
struct Cost<'a> {
    name: &'a str,
    tokens: usize,
}

/// What the doctor found, and what it repaired before it looked.
#[derive(Serialize)]
pub(crate) struct Diagnosis<'a> {
    roots: Vec<Root<'a>>,
    problems: Vec<Finding<'a>>,
    costliest: Vec<Cost<'a>>,
    changes: Vec<Change<'a>>,
}

impl<'a> Diagnosis<'a> {
    pub fn new(
        diagnosis: &'a crate::Diagnosis,
        costliest: &[&'a crate::Skill],
        repairs: &'a [crate::Change],
        reader: Reader,
    ) -> Self {
        let finding = |finding: &'a crate::Finding| Finding {
            problem: Problem::new(&finding.problem, reader),
            lost: finding.loses_skill,
            fixable: finding.is_fixable(),
        };
        Self {
            roots: roots(&diagnosis.listing),
            problems: diagnosis.findings.iter().map(finding).collect(),
            costliest: costliest.iter().map(|skill| Cost { name: &skill.name, tokens: skill.tokens }).collect(),
            changes: Change::list(repairs, reader),
        }
    }
}

#[derive(Serialize)]
struct Run<'a> {
    id: u64,
    time: &'a str,
    command: &'a str,
    changes: &'a [crate::HistoryChange],
    files: Vec<Cow<'a, str>>,
    undoes: Option<u64>,
    undone: bool,
}

/// Where something was before a run, and where history keeps it.
#[derive(Serialize)]
struct Displaced<'a> {
    path: Cow<'a, str>,
    kept: Cow<'a, str>,
}

/// Past runs, and what one of them replaced.
#[derive(Serialize)]
pub(crate) struct History<'a> {
    runs: Vec<Run<'a>>,
    displaced: Vec<Displaced<'a>>,
}

impl<'a> History<'a> {
    pub fn new(runs: &'a [crate::Run], displaced: &'a [(std::path::PathBuf, std::path::PathBuf)]) -> Self {
        let run = |run: &'a crate::Run| Run {
            id: run.id,
            time: &run.time,
            command: &run.command,
            changes: &run.changes,
            files: run.files.iter().map(|file| file.to_string_lossy()).collect(),
            undoes: run.undoes,
            undone: run.undone,
        };
        Self {
            runs: runs.iter().map(run).collect(),
            displaced: displaced
                .iter()
                .map(|(path, kept)| Displaced { path: path.to_string_lossy(), kept: kept.to_string_lossy() })
                .collect(),
        }
    }
}

/// The layers of the manifests.
#[derive(Serialize)]
pub(crate) struct Layers<'a> {
    pub layers: &'a [crate::LayerInfo],
}

/// One line of `watch --json`.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub(crate) enum Event<'a> {
    Watching { manifests: Vec<String> },
    Change(Change<'a>),
    Note { message: &'a str },
    Problem(Problem<'a>),
}

/// Converts a document to a JSON value.
pub(crate) fn to_value(document: impl Serialize) -> serde_json::Value {
    serde_json::to_value(document).expect("wire types hold only strings, numbers, lists and structs")
}

impl crate::Problem {
    /// The problem as `--json` prints it, with its sentences in `lang`.
    pub fn json(&self, lang: Lang) -> serde_json::Value {
        to_value(Problem::new(self, Reader::CommandLine(lang)))
    }
}

impl crate::Listing {
    /// The listing as `list --json` prints it, with its sentences in `lang`.
    pub fn json(&self, lang: Lang) -> serde_json::Value {
        to_value(Listing::new(self, Reader::CommandLine(lang)))
    }
}

impl crate::Report {
    /// The report as `--json` prints it, with its sentences in `lang`.
    pub fn json(&self, lang: Lang) -> serde_json::Value {
        to_value(Report::new(self, Reader::CommandLine(lang)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ErrorKind, Remedy};

    #[test]
    fn a_script_gets_a_command_and_the_panel_a_button() {
        let problem = crate::Problem::new(ErrorKind::Pending, Text::raw("a; b")).remedy(Remedy::ApplyFirst);
        let script = to_value(Problem::new(&problem, Reader::SCRIPT));
        assert_eq!(script["message"], "a; b; run `dsh-skills apply` first");
        assert_eq!(script.get("button"), None);
        let panel = to_value(Problem::new(&problem, Reader::Panel(Lang::En)));
        assert_eq!(panel["message"], "a; b");
        assert_eq!(panel["hint"], "apply the pending changes first");
        assert_eq!(panel["button"], "review");
    }
}
