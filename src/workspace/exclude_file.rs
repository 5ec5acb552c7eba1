//! Our block in a project's `.git/info/exclude`, which keeps personal files out of `git status`.

use std::path::Path;

use crate::base::git_folder;

const CLOSING: &str = "# end of dsh-skills\n";

/// Worktrees share one file, so each block names its project.
fn opening(project: &Path) -> String {
    format!("# dsh-skills: {}\n", project.to_string_lossy().escape_debug())
}

/// The line that excludes exactly this path, which goes by the top of the repository.
pub(crate) fn line(path: &str) -> String {
    let mut line = String::from("/");
    for c in path.chars() {
        if "\\*?[ ".contains(c) {
            line.push('\\');
        }
        line.push(c);
    }
    line + "\n"
}

/// Whether the file of `project` has a block that was written for the path `former`.
pub(super) fn names_project(project: &Path, former: &Path) -> bool {
    let text =
        git_folder::exclude_file(project).and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
    has_block(&text, former)
}

pub(crate) fn has_block(text: &str, project: &Path) -> bool {
    text.lines().any(|line| line == opening(project).trim_end())
}

/// The file's text with these lines as the project's block. Without any, the block goes.
pub(crate) fn with_block(text: &str, project: &Path, lines: &str) -> String {
    let opening = opening(project);
    let block = if lines.is_empty() { String::new() } else { format!("{opening}{lines}{CLOSING}") };
    let around = text.split_once(&opening).and_then(|(before, rest)| Some((before, rest.split_once(CLOSING)?.1)));
    match around {
        Some((before, after)) => [before, &block, after].concat(),
        None if text.is_empty() || text.ends_with('\n') || block.is_empty() => [text, &block].concat(),
        None => [text, "\n", &block].concat(),
    }
}
