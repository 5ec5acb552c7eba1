//! Asks git which files it ignores, and which it tracks.

use std::io::Write;
use std::path::Path;

use super::process::{git, local, spawn};
use crate::base::HashSet;

fn listed(output: &[u8]) -> HashSet<String> {
    let text = String::from_utf8_lossy(output);
    text.split_terminator('\0').map(|path| path.trim_start_matches("./").to_owned()).collect()
}

/// Those of the paths below `folder` that git ignores, or would if `patterns` were excluded as well. They need not
/// exist. `None` if git can't tell.
pub(crate) fn ignored(folder: &Path, paths: &[&str], patterns: Option<&str>) -> Option<HashSet<String>> {
    let mut command = git();
    let mut extra = None;
    if let Some(patterns) = patterns {
        let file = extra.insert(tempfile::NamedTempFile::new().ok()?);
        file.write_all(patterns.as_bytes()).ok()?;
        command.arg("-c").arg(format!("core.excludesFile={}", file.path().to_str()?));
    }
    command.arg("-C").arg(folder).args(["check-ignore", "-z", "--stdin"]);
    // After `./`, git takes no colon for the start of a pathspec.
    let input: String = paths.iter().flat_map(|path| ["./", path, "\0"]).collect();
    let output = spawn(&mut command, input.into_bytes()).ok()?.wait_with_output().ok()?;
    // It exits with 1 if none is ignored.
    matches!(output.status.code(), Some(0 | 1)).then(|| listed(&output.stdout))
}

/// Whether git tracks the file `path` below `folder`.
pub(crate) fn is_tracked(folder: &Path, path: &str) -> bool {
    let arguments = ["--literal-pathspecs", "ls-files", "-z", "--", path];
    local(git().arg("-C").arg(folder).args(arguments), Vec::new()).is_ok_and(|output| !output.is_empty())
}
