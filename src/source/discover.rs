//! Finds the skills in a source.
//!
//! A folder with a `SKILL.md` is a skill, and is not looked into. Skills in a folder such as `tests`
//! don't count, those under a top-level dot-folder count only if there are no others, and a flat
//! `.md` counts only when it is named or alone. A deep search lists the rest too, marked as unusual.

use serde::{Deserialize, Serialize};

pub(crate) use super::found::Found;
use super::recorder::StatRecorder;
use super::store::{self, Node, Store};
use super::tree;
use crate::base::ErrorKind;
use crate::base::text::{did_you_mean, some_of};
use crate::base::{Problem, Result, limits, paths, t};
use crate::host::{MAIN, OFF, name, repair};

/// Folders whose skills are samples, and count only in a deep search.
const SAMPLE_FOLDERS: [&str; 5] = ["template", "templates", "test", "tests", "fixtures"];

/// Whether a Markdown file is one that comes with skills, and is not meant as one.
pub(crate) fn is_companion(file_name: &str) -> bool {
    let stem = file_name.split(['.', '_']).next().unwrap_or_default().to_lowercase();
    tree::is_litter(file_name)
        || ["readme", "license", "changelog", "contributing", "agents", "claude"].contains(&stem.as_str())
}

/// The skills in one part of a source.
#[derive(Serialize, Deserialize)]
pub(crate) struct Layout {
    pub skills: Vec<Found>,
}

impl Layout {
    /// The skill that an entry called `key` means: the only one, or else the one of that name or folder.
    pub fn pick(&self, key: &str) -> Result<&Found> {
        if let [only] = &self.skills[..] {
            return Ok(only);
        }
        let mut matches: Vec<_> = self.skills.iter().filter(|found| found.name.as_deref() == Some(key)).collect();
        if matches.is_empty() {
            matches.extend(self.skills.iter().filter(|found| paths::last(&found.path) == key));
        }
        match matches[..] {
            [only] => Ok(only),
            [] => {
                let names: Vec<_> = self.skills.iter().filter_map(|found| found.name.as_deref()).collect();
                let list = some_of(&names);
                let message = t!(
                    "the source has several skills ({list}), and none is called `{key}`",
                    "来源中有多个技能（{list}），但没有名为 `{key}` 的"
                );
                let hint = did_you_mean(key, names)
                    .unwrap_or_else(|| t!("pick one with `subdir`", "请用 `subdir` 指定其中一个"));
                Err(Problem::new(ErrorKind::NotInSource, message).hint(hint))
            }
            _ => {
                let paths: Vec<_> = matches.iter().map(|found| &found.path).collect();
                let list = some_of(&paths);
                let first = paths[0];
                let message = t!("the source has this name more than once ({list})", "来源中有多个同名技能（{list}）");
                let hint = t!("pick one with `subdir = \"{first}\"`", "请用 `subdir = \"{first}\"` 指定其中一个");
                Err(Problem::new(ErrorKind::NameClash, message).hint(hint))
            }
        }
    }
}

/// How likely it is that a skill is one that the source offers, best first. Only the best rank that
/// has any skill counts as usual.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Ordinary,
    /// Under a dot-folder at the top, such as `.claude`.
    Hidden,
    /// Its file is called `skill.md` or `SKILL.md.disabled`, say.
    Misnamed,
    /// Inside another skill or a folder of samples. It is never usual.
    Nested,
}

struct Search<'a, 's> {
    store: &'a dyn Store,
    recorder: Option<&'a mut StatRecorder<'s>>,
    deep: bool,
    skills: Vec<(Rank, Found)>,
    /// The Markdown files that could be flat skills.
    markdown: Vec<String>,
    visited: usize,
}

impl Search<'_, '_> {
    fn visit(&mut self, folder: &str, depth: usize, rank: Rank) -> Result<()> {
        let children = self.store.children(folder, self.recorder.as_deref_mut())?;
        self.visited += children.len();
        if depth > limits::DEPTH || self.visited > 10 * limits::ENTRIES {
            let what = t!("too many or too deep folders to search", "要搜索的文件夹太多或太深");
            return Err(limits::exceeded(what, limits::DEPTH).within(folder));
        }

        let files =
            || children.iter().filter(|(_, node)| matches!(node, Node::File { .. } | Node::Link)).map(|(name, _)| name);
        let skill = |main: &str| Found { path: folder.into(), main: main.into(), name: None, unusual: false };
        let is_skill = files().any(|name| name == MAIN);
        if is_skill {
            self.skills.push((rank, skill(MAIN)));
        } else if let Some(main) = files().find(|name| name.trim_end_matches(OFF).eq_ignore_ascii_case(MAIN)) {
            self.skills.push((rank.max(Rank::Misnamed), skill(main)));
        } else if rank == Rank::Ordinary {
            let is_candidate = |name: &&String| name.to_lowercase().ends_with(".md") && !is_companion(name);
            self.markdown.extend(files().filter(is_candidate).map(|name| paths::join(folder, name)));
        }

        for (name, node) in &children {
            if !matches!(node, Node::Folder) || tree::is_litter(name) || tree::is_generated(name) {
                continue;
            }
            let child_rank = if is_skill || SAMPLE_FOLDERS.contains(&name.as_str()) {
                Rank::Nested
            } else if depth == 0 && name.starts_with('.') {
                Rank::Hidden
            } else {
                rank
            };
            if child_rank != Rank::Nested || self.deep {
                self.visit(&paths::join(folder, name), depth + 1, child_rank)?;
            }
        }
        Ok(())
    }
}

/// The skills under `part`, best rank first, and still without their names.
fn find(store: &dyn Store, part: &str, deep: bool, mut recorder: Option<&mut StatRecorder>) -> Result<Vec<Found>> {
    let flat_skill = |path| Found { path, main: String::new(), name: None, unusual: false };
    let folder = match store.resolve(part, recorder.as_deref_mut())? {
        Some((path, Node::File { .. })) => return Ok(vec![flat_skill(path)]),
        Some((path, Node::Folder)) => path,
        _ => return Err(no_such_folder(store, part)),
    };
    let mut search = Search { store, recorder, deep, skills: Vec::new(), markdown: Vec::new(), visited: 0 };
    search.visit(&folder, 0, Rank::Ordinary)?;

    search.skills.sort_by_key(|(rank, _)| *rank);
    let best = search.skills.first().map(|(rank, _)| *rank);
    let mut skills = Vec::new();
    for (rank, found) in search.skills {
        let is_usual = Some(rank) == best && rank != Rank::Nested;
        if is_usual || deep {
            skills.push(Found { unusual: !is_usual, ..found });
        }
    }
    if !skills.is_empty() {
        return Ok(skills);
    }
    if let [only] = &search.markdown[..] {
        return Ok(vec![flat_skill(only.clone())]);
    }
    Err(Problem::new(ErrorKind::NoSkill, t!("the source holds no SKILL.md", "来源中没有 SKILL.md")).hint(t!(
        "point at a skill's folder, or name one `.md` file with `path` or `subdir`",
        "请指向技能所在的文件夹，或用 `path`、`subdir` 指定一个 `.md` 文件"
    )))
}

fn no_such_folder(store: &dyn Store, part: &str) -> Problem {
    let (parent, name) = part.rsplit_once('/').unwrap_or(("", part));
    let siblings = store.children(parent, None).unwrap_or_default();
    let hint = did_you_mean(name, siblings.iter().map(|(name, _)| name.as_str()))
        .unwrap_or_else(|| t!("check `subdir`", "请检查 `subdir`"));
    Problem::new(ErrorKind::NotInSource, t!("the source has no folder `{part}`", "来源中没有文件夹 `{part}`"))
        .hint(hint)
}

/// The keys that [`layout`] will read. A lone skill is about to be read whole, so it is asked for whole.
pub(super) fn files_needed(store: &dyn Store, part: &str, deep: bool) -> Vec<String> {
    match &find(store, part, deep, None).unwrap_or_default()[..] {
        [only] => tree::files_needed(store, only),
        several => several.iter().filter_map(|found| main_key(store, found, None)).collect(),
    }
}

/// The key by which a skill's Markdown file is read.
fn main_key(store: &dyn Store, found: &Found, recorder: Option<&mut StatRecorder>) -> Option<String> {
    match store.resolve(&paths::join(&found.path, &found.main), recorder) {
        Ok(Some((_, Node::File { key, .. }))) => Some(key),
        _ => None,
    }
}

/// Each skill's description, which is empty if it can't be read.
pub(super) fn descriptions(store: &dyn Store, skills: &[&Found]) -> Result<Vec<String>> {
    let keys: Vec<_> = skills.iter().map(|found| main_key(store, found, None)).collect();
    store.prefetch(&keys.iter().flatten().cloned().collect::<Vec<_>>())?;
    let describe = |key: Option<String>| {
        let bytes = store::bytes(store, &key?, limits::SKILL_FILE_BYTES).ok()?;
        repair::intended(&bytes, "description")
    };
    Ok(keys.into_iter().map(|key| describe(key).unwrap_or_default()).collect())
}

/// The skills under `part`, with their names. `stem` stands in for the folder's name at the top of the source.
pub(super) fn layout(
    store: &dyn Store,
    part: &str,
    deep: bool,
    stem: &str,
    recorder: &mut StatRecorder,
) -> Result<Layout> {
    let mut skills = find(store, part, deep, Some(recorder))?;
    for found in &mut skills {
        // A skill that can't be read keeps its folder's name, and its tree says what is wrong.
        let folder = if found.path.is_empty() { stem } else { paths::last(&found.path).trim_end_matches(".md") };
        found.name = declared_name(store, found, recorder).or_else(|| name::slug(folder));
    }
    Ok(Layout { skills })
}

/// The name in a skill's frontmatter, if it can be installed under that.
fn declared_name(store: &dyn Store, found: &Found, recorder: &mut StatRecorder) -> Option<String> {
    let key = main_key(store, found, Some(recorder))?;
    let bytes = store::bytes(store, &key, limits::SKILL_FILE_BYTES).ok()?;
    repair::intended_name(&bytes).filter(|name| name::check(name).is_ok())
}
