//! What a person should see before trusting new instructions: the diff, scripts, and hidden characters.

use std::path::{Path, PathBuf};

use super::desired::files::find_file;
use super::desired::recipe::Recipe;
use super::desired::versions::{Base, FileVersions};
use super::observe::{Site, SkillFacts};
use super::plan::Outcome;
use super::reconciliation::Reconciliation;
use crate::base::content::{Content, NewFile};
use crate::base::limits::SKILL_FILE_BYTES;
use crate::base::stamp::under;
use crate::base::text::{is_invisible, some_of};
use crate::base::{Env, HashSet, lines, paths, t};
use crate::host::{MAIN, OFF};
use crate::transaction::bases::Bases;
use crate::transaction::{Op, Verb};

const SCRIPT_ENDINGS: [&str; 17] =
    ["sh", "bash", "zsh", "fish", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "ps1", "bat", "cmd", "vbs", "exe"];

/// One side of a file's diff.
#[derive(Clone)]
enum Version {
    Absent,
    Text(String),
    Binary,
}

impl Version {
    fn of(content: &Content) -> Self {
        content.text().map_or(Self::Binary, Self::Text)
    }

    fn of_bytes(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes).map_or(Self::Binary, Self::Text)
    }

    fn of_new(file: Option<&NewFile>) -> Self {
        file.map_or(Self::Absent, |file| Self::of(&file.content))
    }

    fn on_disk(path: &Path) -> Self {
        if path.is_file() { Self::of(&Content::File(path.to_owned())) } else { Self::Absent }
    }

    /// `None` if it is not text.
    fn text(&self) -> Option<&str> {
        match self {
            Self::Absent => Some(""),
            Self::Text(text) => Some(text),
            Self::Binary => None,
        }
    }
}

/// A file that an operation writes or removes.
struct FileChange<'a> {
    path: PathBuf,
    old: Version,
    new: Option<&'a NewFile>,
}

fn file_changes(op: &Op) -> Vec<FileChange<'_>> {
    let files: Vec<(&str, Option<&NewFile>)> = match (&op.verb, &op.item) {
        // Of a skill that we did not install, only the Markdown file is known.
        (Verb::Remove, _) if op.old.files.is_empty() => vec![("", None), (MAIN, None)],
        (Verb::Remove, _) => op.old.files.iter().map(|(path, _)| (path.as_str(), None)).collect(),
        (_, Some(item)) => item.files().into_iter().map(|(path, file)| (path, Some(file))).collect(),
        (_, None) => Vec::new(),
    };
    let change = |(inner, new)| {
        let path = under(&op.path, inner);
        let old = if op.verb == Verb::Put { Version::Absent } else { Version::on_disk(&path) };
        FileChange { path, old, new }
    };
    files.into_iter().map(change).collect()
}

/// Flags each change that brings a script, or text that a reader would not see.
pub(super) fn flag_changes(reconciliation: &mut Reconciliation) {
    for (skill, outcome) in reconciliation.skills.iter().zip(&mut reconciliation.outcomes) {
        let root = &reconciliation.workspace.roots[skill.id.root].path;
        let (mut scripts, mut hidden) = (Vec::new(), Vec::new());
        for FileChange { path, old, new } in outcome.ops.iter().filter(|op| op.item.is_some()).flat_map(file_changes) {
            let Some(new) = new else { continue };
            let shown = paths::slashed(path.strip_prefix(root).unwrap_or(&path));
            let text = new
                .content
                .bytes(SKILL_FILE_BYTES)
                .ok()
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .unwrap_or_default();
            if is_script(&path, new, &text) {
                scripts.push(shown.clone());
            }
            if hides_text(old.text().unwrap_or_default(), &text) {
                hidden.push(shown);
            }
        }
        let Some(change) = outcome.changes.first_mut() else { continue };
        if !scripts.is_empty() {
            change.flags.push(t!(
                "new or changed scripts: {list}",
                "新增或改动的脚本：{list}",
                list = some_of(&scripts)
            ));
        }
        if !hidden.is_empty() {
            change.flags.push(t!(
                "invisible Unicode in {list}",
                "{list} 中含有不可见的 Unicode 字符",
                list = some_of(&hidden)
            ));
        }
    }
}

fn is_script(path: &Path, file: &NewFile, text: &str) -> bool {
    let ending = path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).unwrap_or_default();
    let is_prose = ending == "md" || OFF.strip_prefix('.') == Some(&ending);
    SCRIPT_ENDINGS.contains(&ending.as_str()) || (file.executable && !is_prose) || text.starts_with("#!")
}

/// Whether a line that is new holds a character that a reader would not see.
fn hides_text(old: &str, new: &str) -> bool {
    let known: HashSet<_> = old.lines().collect();
    new.trim_start_matches('\u{feff}').lines().any(|line| line.contains(is_invisible) && !known.contains(line))
}

/// The whole plan as a unified diff, with the local edits and both sides of each conflict.
pub(super) fn diff(reconciliation: &Reconciliation) -> String {
    let workspace = &reconciliation.workspace;
    let mut diff = Diff { env: &workspace.env, text: String::new() };
    for (skill, outcome) in reconciliation.iter() {
        for FileChange { path, old, new } in outcome.ops.iter().flat_map(file_changes) {
            diff.add(&path, ("", &old), ("", &Version::of_new(new)));
        }
        let root = &workspace.roots[skill.id.root];
        let installed = skill.install().map(|install| Site::of_install(install, &root.scan));
        if let Some(recipe) = skill.conflicting_recipe() {
            diff.add_patch_conflicts(&root.path.join(&*skill.id.name), recipe);
        }
        if let Some(site) = installed.as_ref().or(skill.observed.three_way().map(|files| &files.site)) {
            diff.add_edits(&root.path, site, skill, outcome, &reconciliation.bases);
        }
    }
    diff.text
}

struct Diff<'a> {
    env: &'a Env,
    text: String,
}

impl Diff<'_> {
    /// Each side has a label for its heading.
    fn add(&mut self, path: &Path, old: (&str, &Version), new: (&str, &Version)) {
        let heading = |(label, version): (&str, &Version)| match version {
            Version::Absent => "/dev/null".to_owned(),
            _ => format!("{}{label}", self.env.show(path)),
        };
        let (from, to) = (heading(old), heading(new));
        self.text += &match (old.1.text(), new.1.text()) {
            (Some(old), Some(new)) => lines::diff(&from, old, &to, new),
            _ => format!("Binary files {from} and {to} differ\n"),
        };
    }

    /// Each side's changes to the files in which the patch and the source collide.
    fn add_patch_conflicts(&mut self, folder: &Path, recipe: &Recipe) {
        for conflict in recipe.patch_conflicts().unwrap_or_default() {
            let FileVersions { path, base, mine, theirs } = conflict.versions;
            let base = match base {
                Base::Absent => Version::Absent,
                Base::Text(bytes) => Version::of_bytes(bytes),
                Base::Opaque(_) => Version::Binary,
            };
            for (label, side) in [(" (yours)", mine), (" (source)", theirs)] {
                self.add(&under(folder, &path), (" (before)", &base), (label, &Version::of_new(side.as_ref())));
            }
        }
    }

    /// Local edits against what was installed and, where they collide, the source's changes against the same.
    fn add_edits(&mut self, root: &Path, site: &Site, skill: &SkillFacts, outcome: &Outcome, bases: &Bases) {
        let peaceful = outcome.edited.iter().filter(|path| !outcome.conflicts.contains(path));
        for path in outcome.conflicts.iter().chain(peaceful) {
            let file = site.file(root, path);
            let yours = (" (yours)", &Version::on_disk(&file));
            let installed = skill.install().and_then(|install| install.files.iter().find(|owned| owned.path == *path));
            let base = installed.and_then(|owned| bases.get(owned.digest)).map(Version::of_bytes);
            if !outcome.conflicts.contains(path) {
                self.add(&file, (" (installed)", &base.unwrap_or(Version::Binary)), yours);
                continue;
            }
            let wanted = skill.observed.three_way().and_then(|files| find_file(&files.wanted.files, path));
            let source = (" (source)", &Version::of_new(wanted));
            match &base {
                Some(base) => {
                    self.add(&file, (" (installed)", base), yours);
                    self.add(&file, (" (installed)", base), source);
                }
                None => self.add(&file, yours, source),
            }
        }
    }
}
