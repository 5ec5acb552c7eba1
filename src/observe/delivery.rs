//! The three versions of each file of a skill that may change: last written, on disk, and wanted.
//!
//! Nothing here is cached, and merges are tried here so that the planner need read nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::content::{Content, NewFile};
use crate::base::problem::optional;
use crate::base::stamp::under;
use crate::base::{Digest, HashMap, Result, lines, paths};
use crate::host::frontmatter::Head;
use crate::host::scan::{Scan, main_file};
use crate::host::{MAIN, OFF};
use crate::resolve::render::{Recipe, Rendered};
use crate::state::{Install, OwnedFile};
use crate::transaction::bases::Bases;

/// Where a skill's files are in a root.
#[derive(Clone)]
pub(crate) struct Site {
    pub file_name: String,
    pub flat: bool,
    pub on: bool,
}

impl Site {
    pub fn of(install: &Install, scan: &Scan) -> Self {
        let on = scan.entry(&install.file_name).is_none_or(|entry| entry.on);
        Self { file_name: install.file_name.clone(), flat: install.flat, on }
    }

    /// The folder, or a flat skill's file.
    pub fn path(&self, root: &Path) -> PathBuf {
        if self.flat { under(root, &main_file(&self.file_name, true, self.on)) } else { root.join(&self.file_name) }
    }

    /// A skill's file, as a path below [`Site::path`].
    pub fn inner(&self, path: &str) -> String {
        match path {
            _ if self.flat => String::new(),
            MAIN if !self.on => [MAIN, OFF].concat(),
            path => path.into(),
        }
    }

    pub fn file(&self, root: &Path, path: &str) -> PathBuf {
        under(&self.path(root), &self.inner(path))
    }
}

/// What is at one file's path.
#[derive(Clone, Default)]
pub(crate) struct OnDisk {
    /// Of the content, links followed. `None` if no file is there.
    pub digest: Option<Digest>,
    /// What keeps us from writing there: a link, a file where a folder must be, or the reverse.
    /// The empty path is the skill's own folder.
    pub obstacle: Option<String>,
}

pub(crate) struct Delivery {
    pub rendered: Rendered,
    pub site: Site,
    /// Whether anything is at the site.
    pub exists: bool,
    /// Whether the site is not one that we installed.
    pub foreign: bool,
    /// What was last written; at a foreign site, the source's own files.
    pub base: BTreeMap<String, OwnedFile>,
    pub disk: HashMap<String, OnDisk>,
    /// The files changed on both sides that merge cleanly.
    pub merged: HashMap<String, NewFile>,
    pub merged_head: Option<Head>,
}

impl Delivery {
    pub(super) fn read(
        root: &Path,
        scan: &Scan,
        recipe: &Recipe,
        install: Option<&Install>,
        bases: &Bases,
    ) -> Result<Self> {
        let (flat, rendered) = (recipe.is_flat(), recipe.render()?);
        let ours = install.filter(|install| install.flat == flat);
        let site = ours.map(|install| Site::of(install, scan)).unwrap_or_else(|| {
            let natural = [recipe.name.as_str(), if flat { ".md" } else { "" }].concat();
            let namesake = scan
                .named(&recipe.name)
                .filter(|entry| !entry.is_mask() && entry.flat == flat)
                .min_by_key(|entry| entry.file_name != natural);
            let entry = namesake.or_else(|| scan.entry(&natural).filter(|entry| entry.flat == flat));
            Site {
                file_name: entry.map_or(natural, |entry| entry.file_name.clone()),
                flat,
                on: entry.is_none_or(|entry| entry.on),
            }
        });
        let exists = optional(fs_err::symlink_metadata(site.path(root)))?.is_some();
        let (foreign, merged_head) = (exists && ours.is_none(), None);
        let mut delivery = Self {
            rendered,
            site,
            exists,
            foreign,
            base: BTreeMap::new(),
            disk: HashMap::default(),
            merged: HashMap::default(),
            merged_head,
        };
        if exists {
            let raw = || {
                recipe
                    .goods
                    .tree
                    .files
                    .iter()
                    .map(|file| OwnedFile { path: file.path.clone(), digest: file.digest, executable: file.executable })
                    .collect()
            };
            delivery.base = ours
                .map_or_else(raw, |install| install.files.to_vec())
                .into_iter()
                .map(|file| (file.path.clone(), file))
                .collect();
            delivery.look(root)?;
            delivery.merge(root, recipe, bases);
        }
        Ok(delivery)
    }

    fn look(&mut self, root: &Path) -> Result<()> {
        let mut is_folder = HashMap::<String, Option<bool>>::default();
        for path in self.base.keys().chain(self.rendered.files.iter().map(|(path, _)| path)).map(String::as_str) {
            if self.disk.contains_key(path) {
                continue;
            }
            let mut blocks = |parent: &&str| {
                let kind = || Some(std::fs::symlink_metadata(under(&self.site.path(root), parent)).ok()?.is_dir());
                *is_folder.entry((*parent).into()).or_insert_with(kind) == Some(false)
            };
            let parent = [""].into_iter().chain(paths::parents(path)).filter(|_| !self.site.flat).find(&mut blocks);
            let file = self.site.file(root, path);
            let is_odd = || std::fs::symlink_metadata(&file).is_ok_and(|meta| !meta.is_file());
            let digest = if file.is_file() { Some(Digest::of_file(&file)?) } else { None };
            let obstacle = parent.or_else(|| is_odd().then_some(if self.site.flat { "" } else { path }));
            self.disk.insert(path.into(), OnDisk { digest, obstacle: obstacle.map(String::from) });
        }
        // Where case doesn't count, a file renamed by case alone is found under its new name already.
        let wanted: HashMap<_, _> = self.rendered.files.iter().map(|(path, _)| (path.to_lowercase(), path)).collect();
        for old in self.base.keys() {
            if let Some(&new) = wanted
                .get(&old.to_lowercase())
                .filter(|new| **new != old && self.disk[**new].digest == self.disk[old].digest)
            {
                self.disk.insert(new.clone(), OnDisk::default());
            }
        }
        Ok(())
    }

    fn merge(&mut self, root: &Path, recipe: &Recipe, bases: &Bases) {
        for (path, theirs) in self.rendered.files.iter().filter(|_| !self.foreign) {
            let Some((base, ours)) = self.base.get(path).map(|file| file.digest).zip(self.disk[path].digest) else {
                continue;
            };
            if base == ours || base == theirs.digest || ours == theirs.digest {
                continue;
            }
            let merge = || {
                lines::merge(
                    &bases.get(base)?,
                    &Content::File(self.site.file(root, path)).text()?,
                    &theirs.content.text()?,
                )
            };
            let Some(text) = merge() else { continue };
            if path == MAIN {
                let Ok(head) = recipe.check(text.as_bytes()) else { continue };
                self.merged_head = Some(head);
            }
            self.merged.insert(path.clone(), theirs.with(text));
        }
    }
}
