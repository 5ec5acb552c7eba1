//! What one root holds, read the way dsh reads it, plus the skills that are renamed off.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::frontmatter::{self, Head, Verdict};
use super::{MAIN, OFF, Scope, mask};
use crate::base::ErrorKind;
use crate::base::cache::Cache;
use crate::base::content::Content;
use crate::base::problem::is_absent;
use crate::base::stamp::{StatFingerprint, under};
use crate::base::{HashMap, Problem, Remedy, Text, limits, paths, t};

/// What was found for one entry of a root.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reading {
    pub flat: bool,
    /// Whether the file has the name that dsh looks for.
    pub on: bool,
    /// Whether a `.disabled` file stands beside the one that is on.
    pub twin: bool,
    /// Whether the entry, or its `SKILL.md`, is a link.
    pub linked: bool,
    pub verdict: Verdict,
}

/// A skill in a root: on, off, or one that dsh drops.
#[derive(Clone)]
pub(crate) struct Entry {
    /// The folder's name, or a flat skill's file name when it is on.
    pub file_name: String,
    pub reading: Arc<Reading>,
}

impl std::ops::Deref for Entry {
    type Target = Reading;
    fn deref(&self) -> &Reading {
        &self.reading
    }
}

/// The path, within a root, of a skill's Markdown file.
pub(crate) fn main_file(file_name: &str, flat: bool, on: bool) -> String {
    paths::join(file_name, if flat { "" } else { MAIN }) + if on { "" } else { OFF }
}

impl Entry {
    pub fn head(&self) -> Option<&Head> {
        self.verdict.as_ref().ok()
    }

    /// The frontmatter's name, or the file's where dsh can't read one.
    pub fn name(&self) -> &str {
        let stem = if self.flat { self.file_name.strip_suffix(".md") } else { None };
        self.head().map_or(stem.unwrap_or(&self.file_name), |head| &head.name)
    }

    /// Whether it is a mask, also one that another tool has renamed off.
    pub fn is_mask(&self) -> bool {
        self.head().is_some_and(|head| !head.offered() && self.file_name == mask::file_name(&head.name))
    }

    pub fn main(&self, root: &Path) -> PathBuf {
        under(root, &main_file(&self.file_name, self.flat, self.on))
    }

    /// The folder, file or link that stands in the root.
    pub fn path(&self, root: &Path) -> PathBuf {
        if self.flat { self.main(root) } else { root.join(&self.file_name) }
    }
}

/// An entry that takes out dsh's whole catalog.
pub(crate) struct Hazard {
    pub path: PathBuf,
    /// Whether it is a link that leads nowhere, so that removing it loses nothing.
    pub is_dead_link: bool,
    pub problem: Problem,
}

impl Hazard {
    fn new(path: PathBuf, error: &io::Error) -> Self {
        let denied = error.kind() == io::ErrorKind::PermissionDenied;
        let is_dead_link = path.is_symlink() && !denied;
        let message = if error.kind() == io::ErrorKind::NotADirectory {
            t!(
                "this link passes through a regular file, which makes dsh hang",
                "该链接穿过了一个普通文件，会使 dsh 卡死"
            )
        } else if is_dead_link {
            t!("this link loops, so dsh offers no skill at all", "该链接形成循环，dsh 将不提供任何技能")
        } else {
            t!(
                "this can't be read ({error}), so dsh offers no skill at all",
                "无法读取（{error}），dsh 将不提供任何技能"
            )
        };
        let remedy = if is_dead_link {
            Remedy::Repair
        } else {
            Remedy::Advice(t!("make it readable, or move it out of the root", "请使其可读，或将它移出技能目录"))
        };
        let problem = Problem::new(ErrorKind::CatalogHazard, message).within(path.display()).remedy(remedy);
        Self { path, is_dead_link, problem }
    }
}

#[derive(Default)]
pub(crate) struct Scan {
    /// Sorted by file name.
    pub entries: Vec<Entry>,
    /// The names in the root that are no skill, sorted.
    pub others: Vec<String>,
    pub hazards: Vec<Hazard>,
    /// Positions in `entries`, by [`Entry::name`]. A folder that dsh drops is also under its name made valid.
    by_name: HashMap<String, Vec<usize>>,
}

impl Scan {
    pub fn read(root: &Path, scope: Scope, cache: &Cache<Reading>) -> Self {
        let mut scan = Self::default();
        let listing = match std::fs::read_dir(root) {
            Ok(listing) => listing,
            Err(error) if is_absent(&error) => return scan,
            Err(error) => return Self { hazards: vec![Hazard::new(root.to_owned(), &error)], ..scan },
        };
        let mut names: Vec<_> = listing.flatten().filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| scope != Scope::Global || name != ".system");
        names.sort_unstable();
        let has = |name: &str| names.binary_search_by(|other| other.as_str().cmp(name)).is_ok();
        let readings: Vec<_> =
            names.par_iter().with_min_len(32).map(|name| look(root, name, scope, cache, &has)).collect();
        for (name, reading) in names.into_iter().zip(readings) {
            match reading {
                Ok(Some(reading)) if reading.flat && !reading.on => {
                    scan.entries.push(Entry { file_name: name[..name.len() - OFF.len()].into(), reading });
                }
                Ok(Some(reading)) => scan.entries.push(Entry { file_name: name, reading }),
                Ok(None) => scan.others.push(name),
                Err(hazard) => {
                    scan.hazards.push(*hazard);
                    scan.others.push(name);
                }
            }
        }
        scan.entries.sort_by(|a, b| a.file_name.cmp(&b.file_name));
        scan.by_name.reserve(scan.entries.len());
        for (index, entry) in scan.entries.iter().enumerate() {
            scan.by_name.entry(entry.name().into()).or_default().push(index);
            if let Some(slug) = (!entry.flat && entry.head().is_none())
                .then(|| super::name::slug(entry.name()))
                .flatten()
                .filter(|slug| slug != entry.name())
            {
                scan.by_name.entry(slug).or_default().push(index);
            }
        }
        scan
    }

    /// Every copy of a name, masks included.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.entries[index])
    }

    pub fn is_masked(&self, name: &str) -> bool {
        self.named(name).any(|entry| entry.on && entry.is_mask())
    }

    pub fn entry(&self, file_name: &str) -> Option<&Entry> {
        self.entries
            .binary_search_by(|entry| entry.file_name.as_str().cmp(file_name))
            .ok()
            .map(|index| &self.entries[index])
    }

    /// Whether anything stands in the root under this name.
    pub fn holds(&self, file_name: &str) -> bool {
        self.entry(file_name).is_some() || self.others.binary_search_by(|other| other.as_str().cmp(file_name)).is_ok()
    }
}

type Looked = Result<Option<Arc<Reading>>, Box<Hazard>>;

fn look(root: &Path, name: &str, scope: Scope, cache: &Cache<Reading>, has: &(dyn Fn(&str) -> bool + Sync)) -> Looked {
    let on_name = name.strip_suffix(OFF).filter(|stem| stem.ends_with(".md"));
    let flat_twin = name.ends_with(".md") && has(&[name, OFF].concat());
    let is_twin = on_name.is_some_and(has);
    let path = root.join(name);
    let detail = ["", "twin", "bundled", "bundled twin"]
        [usize::from(flat_twin || is_twin) + 2 * usize::from(scope == Scope::Bundled)];
    if let Some(reading) = cache.get(&path, detail) {
        return Ok(Some(reading));
    }
    let mut seen = StatFingerprint::default();
    let mut see = |relative: &str| match seen.see(&path, relative) {
        Ok(meta) => Ok(Some(meta)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        // Only in the bundled root does dsh pass over a link that it can't follow.
        Err(error) if scope == Scope::Bundled && (relative.is_empty() || is_absent(&error)) => Ok(None),
        Err(error) => Err(Box::new(Hazard::new(under(&path, relative), &error))),
    };
    let Some(meta) = see("")? else { return Ok(None) };
    let flat = !meta.is_dir();
    let (on, twin) = if flat {
        if !meta.is_file() || is_twin || !(name.ends_with(".md") || on_name.is_some()) {
            return Ok(None);
        }
        (on_name.is_none(), flat_twin)
    } else if see(MAIN)?.is_some_and(|main| main.is_file()) {
        (true, paths::occupied(&path.join([MAIN, OFF].concat())))
    } else if see(&[MAIN, OFF].concat()).is_ok_and(|off| off.is_some_and(|off| off.is_file())) {
        (false, false)
    } else {
        return Ok(None);
    };
    let main = if flat { path.clone() } else { under(root, &main_file(name, false, on)) };
    let verdict = match Content::File(main.clone()).bytes(limits::SKILL_FILE_BYTES) {
        Ok(bytes) if scope == Scope::Bundled => frontmatter::judge_text(&String::from_utf8_lossy(&bytes)),
        Ok(bytes) => frontmatter::judge(&bytes),
        Err(problem) => match std::fs::File::open(&main) {
            Err(error) if is_absent(&error) => return Ok(None),
            Err(error) if on => return Err(Box::new(Hazard::new(main, &error))),
            _ => Err::<_, Text>(problem.message),
        },
    };
    let linked = path.is_symlink() || main.is_symlink();
    seen.behind_link = linked;
    Ok(Some(cache.put(&path, detail, seen, Reading { flat, on, twin, linked, verdict })))
}
