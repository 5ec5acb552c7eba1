//! Installed files whose mode is wrong: a script that can't be run, or a copy that is less private than its source.

use std::path::Path;

use super::site::Site;
use super::three_way::ThreeWayFiles;
use crate::base::content::{Content, NewFile};
use crate::base::privacy::{Barred, Privacy, keeps_modes};
use crate::base::stamp::is_executable;
use crate::base::{HashMap, Result};
use crate::reconcile::desired::recipe::Recipe;
use crate::state::Install;
use crate::workspace::Drift;

/// Whether any file of the install has a wrong mode that can be put right.
pub(super) fn any_wrong(root: &Path, site: &Site, install: &Install, recipe: &Recipe, drift: &Drift) -> bool {
    let mut private = recipe.skill.tree.files.iter().filter(|file| file.privacy.overall() != Barred::NOBODY);
    let is_wrong = drift.has_lost_executable
        || private.any(|file| {
            let Ok(index) = install.files.binary_search_by(|owned| owned.path.cmp(&file.path)) else { return false };
            let barred = drift.barred.get(index).copied().unwrap_or_default();
            file.privacy.overall().exceeds(barred) && is_too_open(root, site, &file.path, file.privacy)
        });
    is_wrong && !site.path(root).is_symlink() && keeps_modes(root)
}

fn is_too_open(root: &Path, site: &Site, path: &str, wanted: Privacy) -> bool {
    let actual = match site.flat {
        true => Privacy::of_file(Barred::at(&site.file(root, path))),
        false => Privacy::on_disk(&site.path(root), &site.inner(path)),
    };
    wanted.file.exceeds(actual.file) || wanted.overall().exceeds(actual.overall())
}

/// Each file whose mode is wrong, with the content that it has now and the mode that it should have.
pub(super) fn corrected(root: &Path, files: &ThreeWayFiles) -> Result<HashMap<String, NewFile>> {
    let mut corrected = HashMap::default();
    for (path, wanted) in &files.wanted.files {
        let here = &files.disk[path];
        if here.digest.is_none() || here.obstacle.is_some() {
            continue;
        }
        let on_disk = files.site.file(root, path);
        let runs = || std::fs::metadata(&on_disk).is_ok_and(|meta| is_executable(&meta));
        let is_private = wanted.privacy.overall() != Barred::NOBODY;
        let is_wrong =
            (wanted.executable && !runs()) || (is_private && is_too_open(root, &files.site, path, wanted.privacy));
        if is_wrong && keeps_modes(root) {
            let executable = wanted.executable || runs();
            let privacy = Privacy::of_file(wanted.privacy.overall());
            let file = NewFile::measure(Content::File(on_disk), executable)?;
            corrected.insert(path.clone(), NewFile { privacy, ..file });
        }
    }
    Ok(corrected)
}
