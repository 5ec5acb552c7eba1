//! Keeps each project's block in `.git/info/exclude` equal to what the state says is personal there.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::document::Document;
use crate::base::{Result, paths};
use crate::host::OFF;
use crate::state::{Delta, Record, RootKey, StoredState};
use crate::transaction::Op;
use crate::workspace::exclude_file;

/// The writes that bring the block of each project that `delta` concerns in line with `state`.
pub(super) fn ops(state: &StoredState, delta: &Delta) -> Result<Vec<Op>> {
    fn excluded(record: Option<&Record>) -> &[String] {
        record.map_or(&[], |record| &record.git_excluded)
    }
    let changed =
        delta.records.iter().filter(|change| excluded(change.before.as_deref()) != excluded(change.after.as_deref()));
    let projects: BTreeSet<_> = changed.filter_map(|change| change.root.project.as_deref()).collect();

    let mut ops = Vec::new();
    // Worktrees share one file.
    for file in projects.iter().filter_map(|project| exclude_file::path(project)).collect::<BTreeSet<_>>() {
        let old = Document::read(&file)?.unwrap_or_else(|| Document::new(file.clone(), String::new()));
        let mut text = old.text.clone();
        for project in &projects {
            // A project that was renamed has no file any more, and its block is in that of its new path.
            match exclude_file::path(project) {
                Some(own) if own != file => {}
                Some(_) => text = exclude_file::with_block(&text, project, &patterns(state, project)),
                None => text = exclude_file::with_block(&text, project, ""),
            }
        }
        if text != old.text {
            ops.push(Op::save(&old.with_text(text)));
        }
    }
    Ok(ops)
}

/// The lines of a project's block.
fn patterns(state: &StoredState, project: &Path) -> String {
    let mut lines = String::new();
    for root in state.roots.values().filter(|root| root.info.project.as_deref() == Some(project)) {
        let RootKey::At(path) = &root.info.key else { continue };
        let Ok(inside) = path.strip_prefix(project) else { continue };
        for name in root.records.values().flat_map(|record| &record.git_excluded) {
            let pattern = escape(&paths::slashed(&inside.join(name)));
            lines += &format!("/{pattern}\n");
            let is_flat_skill = name.ends_with(".md") && !name.starts_with('_') && !name.contains('/');
            if is_flat_skill {
                lines += &format!("/{pattern}{OFF}\n");
            }
        }
    }
    lines
}

/// A path as a pattern that matches only that path.
fn escape(path: &str) -> String {
    let mut pattern = String::new();
    for c in path.chars() {
        if "\\*?[ ".contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}
