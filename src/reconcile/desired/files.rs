//! A skill's files as a list.

use crate::base::content::NewFile;

/// A skill's files, sorted by path.
pub(crate) type Files = Vec<(String, NewFile)>;

pub(crate) fn find_file<'a>(files: &'a [(String, NewFile)], path: &str) -> Option<&'a NewFile> {
    Some(&files[position(files, path).ok()?].1)
}

/// Replaces or adds a file, or with `None` deletes it.
pub(crate) fn set_file(files: &mut Files, path: &str, file: Option<NewFile>) {
    match (position(files, path), file) {
        (Ok(index), Some(file)) => files[index].1 = file,
        (Ok(index), None) => drop(files.remove(index)),
        (Err(index), Some(file)) => files.insert(index, (path.into(), file)),
        (Err(_), None) => {}
    }
}

fn position(files: &[(String, NewFile)], path: &str) -> Result<usize, usize> {
    files.binary_search_by(|(other, _)| other.as_str().cmp(path))
}
