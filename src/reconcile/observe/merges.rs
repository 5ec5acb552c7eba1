//! Merges the files that changed on both sides, so that the planner need read nothing.

use std::path::Path;

use super::three_way::ThreeWayFiles;
use crate::api::Side;
use crate::base::Result;
use crate::base::content::{Content, NewFile};
use crate::base::lines::Collisions;
use crate::host::MAIN;
use crate::reconcile::desired::files::find_file;
use crate::reconcile::desired::recipe::{Recipe, main_bytes, unloadable};
use crate::reconcile::desired::versions::{Base, FileVersions};
use crate::transaction::bases::Bases;
use crate::workspace::Resolution;

impl ThreeWayFiles {
    /// One file as it was installed, as it is on disk, and as it is wanted.
    pub fn versions(&self, root: &Path, path: &str, bases: &Bases) -> Result<FileVersions> {
        let base = match self.base.get(path) {
            Some(file) if !self.is_foreign => Base::installed(bases, file.digest),
            _ => Base::Absent,
        };
        let mine = match self.disk[path].digest {
            Some(_) => Some(NewFile::measure(Content::File(self.site.file(root, path)), false)?),
            None => None,
        };
        Ok(FileVersions { path: path.into(), base, mine, theirs: find_file(&self.wanted.files, path).cloned() })
    }

    pub(super) fn try_merges(&mut self, root: &Path, recipe: &Recipe, bases: &Bases, side: Side) -> Result<()> {
        if self.is_foreign && side == Side::Mine {
            // If this fails, dsh does not load the copy, and the planner says so.
            let _: Result<()> = self.override_in_place(root, recipe, bases);
        }
        if self.is_foreign || side == Side::Source {
            return Ok(());
        }
        let collisions = if side == Side::Mine { Collisions::TakeMine } else { Collisions::Refuse };
        for path in self.changed_on_both_sides() {
            if let Ok(Some(merged)) = self.versions(root, &path, bases)?.merge(collisions) {
                // A merge that dsh would drop stays a conflict.
                let _: Result<()> = self.accept(recipe, path, merged);
            }
        }
        Ok(())
    }

    /// A copy that is kept in place of the source's still gets the frontmatter that the manifest decides.
    fn override_in_place(&mut self, root: &Path, recipe: &Recipe, bases: &Bases) -> Result<()> {
        let Some(mine) = self.versions(root, MAIN, bases)?.mine else { return Ok(()) };
        let mut files = vec![(MAIN.to_owned(), mine.clone())];
        recipe.apply_overrides(&mut files)?;
        match files.pop() {
            Some((path, file)) if file.digest != mine.digest => self.accept(recipe, path, file),
            _ => Ok(()),
        }
    }

    fn changed_on_both_sides(&self) -> Vec<String> {
        let differs_three_ways = |(path, theirs): &&(String, NewFile)| {
            let (Some(base), here) = (self.base.get(path), &self.disk[path]) else { return false };
            let is_edited = here.digest.is_some() && !here.is(base.digest);
            is_edited && base.digest != theirs.digest && !here.is(theirs.digest)
        };
        self.wanted.files.iter().filter(differs_three_ways).map(|(path, _)| path.clone()).collect()
    }

    /// Takes what the user has settled by hand in place of a merge.
    pub(super) fn resolve(&mut self, recipe: &Recipe, resolutions: &[Resolution]) -> Result<()> {
        for Resolution { path, file } in resolutions {
            match file.as_ref().or(find_file(&self.wanted.files, path)) {
                Some(file) => self.accept(recipe, path.clone(), file.clone())?,
                None => self.discarded.push(path.clone()),
            }
        }
        Ok(())
    }

    fn accept(&mut self, recipe: &Recipe, path: String, merged: NewFile) -> Result<()> {
        if path == MAIN {
            let bytes = main_bytes(&[(path.clone(), merged.clone())])?;
            self.merged_head = Some(recipe.check(&bytes).map_err(unloadable)?);
        }
        self.merged.insert(path, merged);
        Ok(())
    }
}
