//! Predicts whether `.gitignore` files overrule `.git/info/exclude`, without starting git.
//!
//! It also knows the `.gitignore` files that are about to be installed, which git can't.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::base::HashMap;
use crate::base::content::Content;

/// The `.gitignore` files of one repository, each read when it is first needed.
pub(super) struct Gitignores<'a> {
    top: &'a Path,
    by_folder: HashMap<PathBuf, Gitignore>,
}

impl<'a> Gitignores<'a> {
    pub fn new(top: &'a Path) -> Self {
        Self { top, by_folder: HashMap::default() }
    }

    /// Takes `content` for the `.gitignore` in `folder`.
    pub fn assume(&mut self, folder: &Path, content: &Content) {
        self.by_folder.insert(folder.to_owned(), parse(folder, content));
    }

    /// Whether git ignores `file`, given that it is excluded, and so is the folder `excluded_folder`.
    pub fn ignore(&mut self, file: &Path, excluded_folder: Option<&Path>) -> bool {
        let top = self.top;
        // Nothing brings back a file in an ignored folder, so one verdict along the way is enough.
        file.ancestors().take_while(|&path| path != top).any(|path| {
            let is_excluded = path == file || Some(path) == excluded_folder;
            self.verdict(path, path != file).unwrap_or(is_excluded)
        })
    }

    /// The innermost `.gitignore` that mentions a path decides.
    fn verdict(&mut self, path: &Path, is_folder: bool) -> Option<bool> {
        let top = self.top;
        path.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).find_map(|folder| {
            let rules = self.by_folder.entry(folder.to_owned()).or_insert_with(|| read(folder));
            let verdict = rules.matched(path, is_folder);
            (!verdict.is_none()).then(|| verdict.is_ignore())
        })
    }
}

/// Git does not follow a `.gitignore` that is a link.
fn read(folder: &Path) -> Gitignore {
    let file = folder.join(".gitignore");
    match std::fs::symlink_metadata(&file) {
        Ok(meta) if meta.is_file() => parse(folder, &Content::File(file)),
        _ => Gitignore::empty(),
    }
}

fn parse(folder: &Path, content: &Content) -> Gitignore {
    let bytes = content.bytes(crate::base::limits::TEXT_BYTES).unwrap_or_default();
    let mut builder = GitignoreBuilder::new(folder);
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
        // A line that is no pattern matches nothing.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
