//! What one root holds, read the way dsh reads it, plus the skills that are renamed off.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::file_names::{MAIN, OFF};
use super::frontmatter::{self, Head, Verdict};
use super::scope::Scope;
use super::{mask, name};
use crate::base::ErrorKind;
use crate::base::cache::Cache;
use crate::base::content::Content;
use crate::base::problem::is_absent;
use crate::base::stamp::{StatFingerprint, under};
use crate::base::{HashMap, Problem, Remedy, limits, paths, t};

/// What was found for one entry of a root.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reading {
    /// Whether the skill is a single Markdown file, and not a folder.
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
    let enabled = if flat { file_name.to_owned() } else { paths::join(file_name, MAIN) };
    if on { enabled } else { enabled + OFF }
}

impl Entry {
    /// What dsh takes from its frontmatter, or `None` if dsh drops it.
    pub fn head(&self) -> Option<&Head> {
        self.verdict.as_ref().ok()
    }

    /// The frontmatter's name, or the file's where dsh can't read one.
    pub fn name(&self) -> &str {
        match self.head() {
            Some(head) => &head.name,
            None if self.flat => self.file_name.strip_suffix(".md").unwrap_or(&self.file_name),
            None => &self.file_name,
        }
    }

    /// Whether it is a mask, also one that another tool has renamed off.
    pub fn is_mask(&self) -> bool {
        self.head().is_some_and(|head| !head.offered() && self.file_name == mask::file_name(&head.name))
    }

    /// Its Markdown file.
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

/// The contents of one root.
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
        if scope == Scope::Global {
            names.retain(|name| name != ".system");
        }
        names.sort_unstable();
        let reader = RootReader { root, scope, names: &names, cache };
        let readings: Vec<_> = names.par_iter().with_min_len(32).map(|name| reader.read(name)).collect();
        for (mut name, reading) in names.into_iter().zip(readings) {
            match reading {
                Ok(Some(reading)) => {
                    if reading.flat && !reading.on {
                        name.truncate(name.len() - OFF.len());
                    }
                    scan.entries.push(Entry { file_name: name, reading });
                }
                Ok(None) => scan.others.push(name),
                Err(hazard) => {
                    scan.hazards.push(*hazard);
                    scan.others.push(name);
                }
            }
        }
        scan.entries.sort_by(|a, b| a.file_name.cmp(&b.file_name));
        scan.index_by_name();
        scan
    }

    fn index_by_name(&mut self) {
        self.by_name.reserve(self.entries.len());
        for (index, entry) in self.entries.iter().enumerate() {
            self.by_name.entry(entry.name().into()).or_default().push(index);
            let is_dropped_folder = !entry.flat && entry.head().is_none();
            if is_dropped_folder
                && let Some(slug) = name::slug(entry.name())
                && slug != entry.name()
            {
                self.by_name.entry(slug).or_default().push(index);
            }
        }
    }

    /// Every copy of a name, masks included.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.entries[index])
    }

    pub fn is_masked(&self, name: &str) -> bool {
        self.named(name).any(|entry| entry.on && entry.is_mask())
    }

    pub fn entry(&self, file_name: &str) -> Option<&Entry> {
        let index = self.entries.binary_search_by(|entry| entry.file_name.as_str().cmp(file_name)).ok()?;
        Some(&self.entries[index])
    }

    /// Whether anything stands in the root under this name.
    pub fn holds(&self, file_name: &str) -> bool {
        self.entry(file_name).is_some() || self.others.binary_search_by(|other| other.as_str().cmp(file_name)).is_ok()
    }
}

/// Reads the entries of one root.
struct RootReader<'a> {
    root: &'a Path,
    scope: Scope,
    /// Every name in the root, sorted.
    names: &'a [String],
    cache: &'a Cache<Reading>,
}

impl RootReader<'_> {
    fn has(&self, name: &str) -> bool {
        self.names.binary_search_by(|other| other.as_str().cmp(name)).is_ok()
    }

    /// What the entry called `name` is, or `None` if it is no skill.
    fn read(&self, name: &str) -> Result<Option<Arc<Reading>>, Box<Hazard>> {
        let is_markdown = name.ends_with(".md");
        // For `a.md.disabled`, this is `a.md`.
        let enabled_name = name.strip_suffix(OFF).filter(|stem| stem.ends_with(".md"));
        let has_disabled_twin = is_markdown && self.has(&[name, OFF].concat());
        let has_enabled_twin = enabled_name.is_some_and(|enabled| self.has(enabled));

        // The result also depends on these facts, which the entry's own files don't show.
        let cache_detail = match (self.scope == Scope::Bundled, has_disabled_twin || has_enabled_twin) {
            (false, false) => "",
            (false, true) => "twin",
            (true, false) => "bundled",
            (true, true) => "bundled twin",
        };
        let path = self.root.join(name);
        if let Some(reading) = self.cache.get(&path, cache_detail) {
            return Ok(Some(reading));
        }

        let mut fingerprint = StatFingerprint::default();
        let mut stat = |relative: &str| match fingerprint.see(&path, relative) {
            Ok(meta) => Ok(Some(meta)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            // Only in the bundled root does dsh pass over a link that it can't follow.
            Err(error) if self.scope == Scope::Bundled && (relative.is_empty() || is_absent(&error)) => Ok(None),
            Err(error) => Err(Box::new(Hazard::new(under(&path, relative), &error))),
        };
        let Some(meta) = stat("")? else { return Ok(None) };
        let flat = !meta.is_dir();
        let disabled_main = [MAIN, OFF].concat();
        let on;
        let twin;
        if flat {
            // A disabled file beside its enabled twin belongs to that one's entry.
            let is_skill = is_markdown || (enabled_name.is_some() && !has_enabled_twin);
            if !meta.is_file() || !is_skill {
                return Ok(None);
            }
            on = is_markdown;
            twin = has_disabled_twin;
        } else {
            on = stat(MAIN)?.is_some_and(|main| main.is_file());
            if !on && !matches!(stat(&disabled_main), Ok(Some(main)) if main.is_file()) {
                return Ok(None);
            }
            twin = on && paths::occupied(&path.join(disabled_main));
        }

        let main = if flat { path.clone() } else { under(self.root, &main_file(name, false, on)) };
        let Some(verdict) = self.judge(&main, on)? else { return Ok(None) };
        let linked = path.is_symlink() || main.is_symlink();
        fingerprint.behind_link = linked;
        Ok(Some(self.cache.put(&path, cache_detail, fingerprint, Reading { flat, on, twin, linked, verdict })))
    }

    /// dsh's verdict on a skill's Markdown file, or `None` if that has just gone.
    fn judge(&self, main: &Path, on: bool) -> Result<Option<Verdict>, Box<Hazard>> {
        let verdict = match Content::File(main.to_owned()).bytes(limits::SKILL_FILE_BYTES) {
            Ok(bytes) if self.scope == Scope::Bundled => frontmatter::judge_text(&String::from_utf8_lossy(&bytes)),
            Ok(bytes) => frontmatter::judge(&bytes),
            // Opening it again tells a file that can't be read from one that is too large.
            Err(problem) => match std::fs::File::open(main) {
                Err(error) if is_absent(&error) => return Ok(None),
                Err(error) if on => return Err(Box::new(Hazard::new(main.to_owned(), &error))),
                _ => Err(problem.message),
            },
        };
        Ok(Some(verdict))
    }
}
