//! Keeps what is personal out of a project's `git status`, through a block in `.git/info/exclude`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::document::Document;
use crate::base::{Result, paths};
use crate::host::OFF;
use crate::state::{Delta, Record, RootKey, StoredState};
use crate::transaction::Op;

/// The edits that bring each affected project's block in line with `state`.
pub(super) fn ops(state: &StoredState, delta: &Delta) -> Result<Vec<Op>> {
    let unlisted = |record: &Option<std::sync::Arc<Record>>| {
        record.as_ref().map(|record| record.unlisted.clone()).unwrap_or_default()
    };
    let changed = delta.records.iter().filter(|change| unlisted(&change.before) != unlisted(&change.after));
    let mut documents: Vec<Document> = Vec::new();
    for project in changed.filter_map(|change| change.root.project.as_deref()).collect::<BTreeSet<_>>() {
        let Some(path) = exclude_file(project) else { continue };
        // Worktrees share one file.
        let index = match documents.iter().position(|document| document.path == path) {
            Some(index) => index,
            None => {
                documents.push(Document::read(&path)?.unwrap_or_else(|| Document::new(path, String::new())));
                documents.len() - 1
            }
        };
        documents[index].text = with_block(&documents[index].text, project, &patterns(state, project));
    }
    Ok(documents.iter().map(Op::save).collect())
}

fn exclude_file(project: &Path) -> Option<PathBuf> {
    let pointed = |file: PathBuf, prefix| {
        let target = std::fs::read_to_string(&file).ok()?;
        Some(paths::absolute(file.parent()?, target.strip_prefix(prefix)?.trim()))
    };
    let git = pointed(project.join(".git"), "gitdir:").unwrap_or_else(|| project.join(".git"));
    let git = pointed(git.join("commondir"), "").unwrap_or(git);
    git.is_dir().then(|| paths::real(&git.join("info").join("exclude")))
}

fn patterns(state: &StoredState, project: &Path) -> String {
    let mut lines = String::new();
    for root in state.roots.values().filter(|root| root.info.project.as_deref() == Some(project)) {
        let RootKey::At(path) = &root.info.id else { continue };
        let Ok(inside) = path.strip_prefix(project) else { continue };
        for name in root.records.values().flat_map(|record| &record.unlisted) {
            let path = paths::slashed(&inside.join(name));
            let escaped: String =
                path.chars().flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c])).collect();
            lines += &format!("/{escaped}\n");
            if name.ends_with(".md") && !name.starts_with('_') && !name.contains('/') {
                lines += &format!("/{escaped}{OFF}\n");
            }
        }
    }
    lines
}

fn with_block(text: &str, project: &Path, patterns: &str) -> String {
    let (open, close) =
        (format!("# dsh-skills: {}\n", project.to_string_lossy().escape_debug()), "# end of dsh-skills\n");
    let block = if patterns.is_empty() { String::new() } else { format!("{open}{patterns}{close}") };
    match text.split_once(&open).and_then(|(before, rest)| Some((before, rest.split_once(close)?.1))) {
        Some((before, after)) => [before, &block, after].concat(),
        None if text.is_empty() || text.ends_with('\n') || block.is_empty() => [text, &block].concat(),
        None => [text, "\n", &block].concat(),
    }
}
