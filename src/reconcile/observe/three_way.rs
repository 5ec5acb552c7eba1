//! The three versions of each file of a skill that may change: last written, on disk, and wanted.
//!
//! Nothing here is cached.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::site::Site;
use super::{drift, sources_in_roots};
use crate::base::content::NewFile;
use crate::base::problem::optional;
use crate::base::stamp::under;
use crate::base::{Digest, HashMap, Result, paths};

use crate::host::frontmatter::Head;
use crate::host::scan::Scan;
use crate::reconcile::desired::recipe::{Recipe, Rendered};
use crate::state::{Install, OwnedFile};

use crate::workspace::Root;

/// What is at one file's path.
#[derive(Clone, Default)]
pub(crate) struct FileOnDisk {
    /// Of the content, links followed. `None` if no file is there.
    pub digest: Option<Digest>,
    /// In a team's checkout, its digest with the other line endings, since git may have converted them.
    pub unconverted: Option<Digest>,
    /// What keeps us from writing there: a link, a file where a folder must be, or the reverse.
    /// The empty path is the skill's own folder.
    pub obstacle: Option<String>,
}

impl FileOnDisk {
    /// Whether it is the file of that digest.
    pub fn is(&self, digest: Digest) -> bool {
        self.digest == Some(digest) || self.unconverted == Some(digest)
    }
}

pub(crate) struct ThreeWayFiles {
    /// The files that are wanted.
    pub wanted: Rendered,
    pub site: Site,
    /// Whether anything is at the site.
    pub exists: bool,
    /// Whether something is at the site that we did not install.
    pub is_foreign: bool,
    /// What was last written; at a foreign site, the source's own files.
    pub base: BTreeMap<String, OwnedFile>,
    /// What is on disk at each path of `base` and `wanted`.
    pub disk: HashMap<String, FileOnDisk>,
    /// The files that changed on both sides, where they merge or the user has settled them.
    pub merged: HashMap<String, NewFile>,
    /// The edited files that the source has deleted, and that the user has agreed to delete.
    pub discarded: Vec<String>,
    /// What dsh makes of the merged `SKILL.md`.
    pub merged_head: Option<Head>,
    /// Whether the source is a folder that holds the root, so that installing would copy it into itself.
    pub source_holds_root: bool,
    /// The other skill that was installed at the site, if any was.
    pub taken_by: Option<String>,
    /// The wanted files that git must not see.
    pub secrets: Vec<String>,
    /// Those of them that git can't be made to ignore, and that are therefore taken out of `wanted`.
    pub withheld: Vec<String>,
    /// The files whose mode is wrong, as they are on disk but with the right one.
    pub with_right_mode: HashMap<String, NewFile>,
}

impl ThreeWayFiles {
    /// The files to install at a site where nothing is.
    pub fn fresh(wanted: Rendered, site: Site) -> Self {
        Self {
            wanted,
            site,
            exists: false,
            is_foreign: false,
            base: BTreeMap::new(),
            disk: HashMap::default(),
            merged: HashMap::default(),
            discarded: Vec::new(),
            merged_head: None,
            source_holds_root: false,
            taken_by: None,
            secrets: Vec::new(),
            withheld: Vec::new(),
            with_right_mode: HashMap::default(),
        }
    }

    /// `is_shared` says that a team's git sees the root.
    pub(super) fn read(root: &Root, recipe: &Recipe, install: Option<&Install>, is_shared: bool) -> Result<Self> {
        // A flat file can't become a folder in place, nor the reverse.
        let install = install.filter(|install| install.flat == recipe.is_flat());
        let site = match install {
            Some(install) => Site::of_install(install, &root.scan),
            None => site_for_new(recipe, &root.scan),
        };
        let mut files = Self::fresh(recipe.render()?, site);
        files.exists = optional(fs_err::symlink_metadata(files.site.path(&root.path)))?.is_some();
        if !files.exists {
            files.source_holds_root = !files.site.flat
                && recipe.skill.local_path().is_some_and(|source| sources_in_roots::holds_root(&source, &root.path));
            return Ok(files);
        }

        files.is_foreign = install.is_none();
        files.base = base_files(recipe, install).into_iter().map(|file| (file.path.clone(), file)).collect();
        files.read_disk(&root.path, is_shared)?;

        Ok(files)
    }

    fn read_disk(&mut self, root: &Path, is_shared: bool) -> Result<()> {
        let top = self.site.path(root);
        let all: BTreeSet<_> = self.base.keys().chain(self.wanted.files.iter().map(|(path, _)| path)).collect();
        let mut is_obstacle = HashMap::<&str, bool>::default();
        for path in all {
            let file = self.site.file(root, path);
            let is_odd = std::fs::symlink_metadata(&file).is_ok_and(|meta| !meta.is_file());
            let obstacle = if self.site.flat {
                is_odd.then_some("")
            } else {
                let is_no_folder =
                    |folder| std::fs::symlink_metadata(under(&top, folder)).is_ok_and(|meta| !meta.is_dir());
                let mut folders = [""].into_iter().chain(paths::parents(path));
                let blocking =
                    folders.find(|&folder| *is_obstacle.entry(folder).or_insert_with(|| is_no_folder(folder)));
                blocking.or(is_odd.then_some(path))
            };
            let digest = if file.is_file() { Some(Digest::of_file(&file)?) } else { None };
            let unconverted = if is_shared { drift::unconverted_digest(&file) } else { None };
            self.disk.insert(path.clone(), FileOnDisk { digest, unconverted, obstacle: obstacle.map(String::from) });
        }

        // Where case doesn't count, a file that is renamed by case alone seems to be there under its new name already.
        let wanted: HashMap<_, _> = self.wanted.files.iter().map(|(path, _)| (path.to_lowercase(), path)).collect();
        for old in self.base.keys() {
            if let Some(&new) = wanted.get(&old.to_lowercase())
                && new != old
                && self.disk[new].digest == self.disk[old].digest
            {
                self.disk.insert(new.clone(), FileOnDisk::default());
            }
        }
        Ok(())
    }
}

/// A skill goes where a copy of its name and shape is already, and else under its name.
fn site_for_new(recipe: &Recipe, scan: &Scan) -> Site {
    let flat = recipe.is_flat();
    let file_name = if flat { format!("{}.md", recipe.name) } else { recipe.name.clone() };
    let namesakes = scan.named(&recipe.name).filter(|entry| !entry.is_mask() && entry.flat == flat);
    let namesake = namesakes.min_by_key(|entry| entry.file_name != file_name);
    match namesake.or_else(|| scan.entry(&file_name).filter(|entry| entry.flat == flat)) {
        Some(entry) => Site::of_entry(entry),
        None => Site { file_name, flat, on: true },
    }
}

fn base_files(recipe: &Recipe, install: Option<&Install>) -> Vec<OwnedFile> {
    match install {
        Some(install) => install.files.to_vec(),
        None => {
            let files = recipe.skill.tree.files.iter();
            files
                .map(|file| OwnedFile { path: file.path.clone(), digest: file.digest, executable: file.executable })
                .collect()
        }
    }
}
