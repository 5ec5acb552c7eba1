//! Makes and clears away the folder of a run that is under way, and its mount folders.

use std::io;
use std::path::{Path, PathBuf};

use super::disk;
use super::journal::JOURNAL;
use crate::base::HashSet;

/// The file that lists a run's mount folders, so that they are cleared away also when no journal was written.
const MOUNT_FOLDER_LIST: &str = "annexes";

/// Makes a run's folder, or one of its mount folders.
pub(super) fn create(folder: &Path) -> io::Result<()> {
    disk::create_private(folder)?;
    disk::create_folder(&folder.join("new"))?;
    disk::create_folder(&folder.join("old"))
}

/// Makes a run's mount folders. They are listed first, so that a crash leaves none that is not known.
pub(super) fn create_mount_folders(run: &Path, folders: &HashSet<PathBuf>) -> io::Result<()> {
    if !folders.is_empty() {
        disk::write(&run.join(MOUNT_FOLDER_LIST), &serde_json::to_vec(folders)?)?;
    }
    folders.iter().try_for_each(|folder| create(folder))
}

pub(super) fn mount_folders(run: &Path) -> Vec<PathBuf> {
    let bytes = std::fs::read(run.join(MOUNT_FOLDER_LIST)).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}

/// Deletes all of a run. The journal goes first, so that a half-deleted run is never taken for one to finish.
pub(super) fn discard(run: &Path) -> io::Result<()> {
    disk::remove(&run.join(JOURNAL))?;
    for folder in mount_folders(run) {
        disk::remove(&folder)?;
    }
    disk::remove(run)
}
