//! Finds the skills in a source.
//!
//! A folder with a `SKILL.md` is a skill, and is not looked into. Skills in a folder such as `tests`
//! don't count, those under a top-level dot-folder count only if there are no others, and a flat
//! `.md` counts only when it is named or alone. A deep search lists the rest too, marked as unusual.

use serde::{Deserialize, Serialize};

use super::store::{self, Node, Store};
use super::{Seen, tree};
use crate::base::ErrorKind;
use crate::base::text::{did_you_mean, some_of};
use crate::base::{Problem, Result, limits, paths, t};
use crate::host::{MAIN, OFF, name, repair};

const SKIPPED: [&str; 5] = ["template", "templates", "test", "tests", "fixtures"];

/// Whether a Markdown file is one that comes with skills, and is not meant as one.
pub(crate) fn is_companion(file_name: &str) -> bool {
    let stem = file_name.split(['.', '_']).next().unwrap_or_default().to_lowercase();
    tree::is_litter(file_name)
        || ["readme", "license", "changelog", "contributing", "agents", "claude"].contains(&stem.as_str())
}

/// One skill in a source.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Found {
    /// Its folder, or a flat skill's file.
    pub path: String,
    /// The Markdown file's name within the folder; empty for a flat skill.
    pub main: String,
    /// The name that it asks for or, failing that, its folder's, made valid.
    pub name: Option<String>,
    /// Whether only a deep search finds it.
    pub unusual: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Layout {
    pub skills: Vec<Found>,
}

impl Layout {
    /// The skill that an entry called `key` means.
    pub fn pick(&self, key: &str) -> Result<&Found> {
        let by_name = |found: &&Found| found.name.as_deref() == Some(key);
        let by_folder = |found: &&Found| paths::last(&found.path) == key;
        let named: Vec<_> = self.skills.iter().filter(by_name).collect();
        let matches = if named.is_empty() { self.skills.iter().filter(by_folder).collect() } else { named };
        match (&self.skills[..], &matches[..]) {
            ([only], _) | (_, &[only]) => Ok(only),
            (_, []) => {
                let names: Vec<_> = self.skills.iter().filter_map(|found| found.name.as_deref()).collect();
                let list = some_of(&names);
                Err(Problem::new(
                    ErrorKind::NotInSource,
                    t!(
                        "the source has several skills ({list}), and none is called `{key}`",
                        "来源中有多个技能（{list}），但没有名为 `{key}` 的"
                    ),
                )
                .hint(
                    did_you_mean(key, names)
                        .unwrap_or_else(|| t!("pick one with `subdir`", "请用 `subdir` 指定其中一个")),
                ))
            }
            (_, several) => {
                let (list, first) =
                    (some_of(&several.iter().map(|found| &found.path).collect::<Vec<_>>()), &several[0].path);
                Err(Problem::new(
                    ErrorKind::NameClash,
                    t!("the source has this name more than once ({list})", "来源中有多个同名技能（{list}）"),
                )
                .hint(t!("pick one with `subdir = \"{first}\"`", "请用 `subdir = \"{first}\"` 指定其中一个")))
            }
        }
    }
}

struct Search<'a, 's> {
    store: &'a dyn Store,
    seen: Option<&'a mut Seen<'s>>,
    deep: bool,
    /// By rank: ordinary skills, those under a dot-folder, folders whose file is misnamed, and the unusual.
    ranks: [Vec<Found>; 4],
    markdown: Vec<String>,
    visited: usize,
}

const ORDINARY: usize = 0;
const DOTTED: usize = 1;
const MISNAMED: usize = 2;
const UNUSUAL: usize = 3;

impl Search<'_, '_> {
    fn visit(&mut self, folder: &str, depth: usize, rank: usize) -> Result<()> {
        let children = self.store.children(folder, self.seen.as_deref_mut())?;
        self.visited += children.len();
        if depth > limits::DEPTH || self.visited > 10 * limits::ENTRIES {
            return Err(limits::exceeded(
                t!("too many or too deep folders to search", "要搜索的文件夹太多或太深"),
                limits::DEPTH,
            )
            .within(folder));
        }
        let files =
            || children.iter().filter(|(_, node)| matches!(node, Node::File { .. } | Node::Link)).map(|(name, _)| name);
        let found = |main: &String| Found { path: folder.into(), main: main.clone(), name: None, unusual: false };
        let main = files().find(|name| *name == MAIN);
        if let Some(main) = main {
            self.ranks[rank].push(found(main));
        } else if let Some(main) = files().find(|name| name.trim_end_matches(OFF).eq_ignore_ascii_case(MAIN)) {
            self.ranks[rank.max(MISNAMED)].push(found(main));
        } else if rank == ORDINARY {
            let is_candidate = |name: &&String| name.to_lowercase().ends_with(".md") && !is_companion(name);
            self.markdown.extend(files().filter(is_candidate).map(|name| paths::join(folder, name)));
        }
        for (name, _) in children
            .iter()
            .filter(|(name, node)| matches!(node, Node::Folder) && !tree::is_litter(name) && !tree::is_generated(name))
        {
            let rank = match name.as_str() {
                name if main.is_some() || SKIPPED.contains(&name) => UNUSUAL,
                name if depth == 0 && name.starts_with('.') => DOTTED,
                _ => rank,
            };
            if rank != UNUSUAL || self.deep {
                self.visit(&paths::join(folder, name), depth + 1, rank)?;
            }
        }
        Ok(())
    }
}

/// The skills under `part`, without their names.
fn find(store: &dyn Store, part: &str, deep: bool, mut seen: Option<&mut Seen>) -> Result<Vec<Found>> {
    let flat = |path| vec![Found { path, main: String::new(), name: None, unusual: false }];
    let folder = match store.resolve(part, seen.as_deref_mut())? {
        Some((path, Node::File { .. })) => return Ok(flat(path)),
        Some((path, Node::Folder)) => path,
        _ => {
            let (parent, name) = part.rsplit_once('/').unwrap_or(("", part));
            let siblings = store.children(parent, None).unwrap_or_default();
            return Err(Problem::new(
                ErrorKind::NotInSource,
                t!("the source has no folder `{part}`", "来源中没有文件夹 `{part}`"),
            )
            .hint(
                did_you_mean(name, siblings.iter().map(|(name, _)| name.as_str()))
                    .unwrap_or_else(|| t!("check `subdir`", "请检查 `subdir`")),
            ));
        }
    };
    let mut search = Search { store, seen, deep, ranks: Default::default(), markdown: Vec::new(), visited: 0 };
    search.visit(&folder, 0, ORDINARY)?;
    let best = search.ranks[..UNUSUAL].iter().position(|skills| !skills.is_empty());
    let ranked = search.ranks.into_iter().enumerate().filter(|(rank, _)| deep || Some(*rank) == best);
    let skills: Vec<_> = ranked
        .flat_map(|(rank, skills)| skills.into_iter().map(move |found| Found { unusual: Some(rank) != best, ..found }))
        .collect();
    match &mut search.markdown[..] {
        _ if !skills.is_empty() => Ok(skills),
        [only] => Ok(flat(std::mem::take(only))),
        _ => Err(Problem::new(ErrorKind::NoSkill, t!("the source holds no SKILL.md", "来源中没有 SKILL.md")).hint(t!(
            "point at a skill's folder, or name one `.md` file with `path` or `subdir`",
            "请指向技能所在的文件夹，或用 `path`、`subdir` 指定一个 `.md` 文件"
        ))),
    }
}

/// The keys that [`layout`] will read. A lone skill is about to be read whole, so it is asked for whole.
pub(super) fn needed(store: &dyn Store, part: &str, deep: bool) -> Vec<String> {
    match &find(store, part, deep, None).unwrap_or_default()[..] {
        [only] => tree::needed(store, only),
        several => several.iter().filter_map(|found| main_key(store, found, None)).collect(),
    }
}

fn main_key(store: &dyn Store, found: &Found, seen: Option<&mut Seen>) -> Option<String> {
    match store.resolve(&paths::join(&found.path, &found.main), seen).ok()?? {
        (_, Node::File { key, .. }) => Some(key),
        _ => None,
    }
}

pub(super) fn descriptions(store: &dyn Store, skills: &[&Found]) -> Result<Vec<String>> {
    let keys: Vec<_> = skills.iter().map(|found| main_key(store, found, None)).collect();
    store.prefetch(&keys.iter().flatten().cloned().collect::<Vec<_>>())?;
    let describe = |key: Option<String>| {
        repair::intended(&store::bytes(store, &key?, limits::SKILL_FILE_BYTES).ok()?, "description")
    };
    Ok(keys.into_iter().map(|key| describe(key).unwrap_or_default()).collect())
}

pub(super) fn layout(store: &dyn Store, part: &str, deep: bool, stem: &str, seen: &mut Seen) -> Result<Layout> {
    let mut skills = find(store, part, deep, Some(seen))?;
    for found in &mut skills {
        // A skill that can't be read keeps its folder's name, and its tree says what is wrong.
        let bytes =
            main_key(store, found, Some(seen)).and_then(|key| store::bytes(store, &key, limits::SKILL_FILE_BYTES).ok());
        let folder = if found.path.is_empty() { stem } else { paths::last(&found.path).trim_end_matches(".md") };
        found.name = bytes
            .and_then(|bytes| repair::intended_name(&bytes))
            .filter(|name| name::check(name).is_ok())
            .or_else(|| name::slug(folder));
    }
    Ok(Layout { skills })
}
