//! Keeps each repository's block in `.git/info/exclude` equal to what the state says is personal or private there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::document::Document;
use crate::base::{Result, git_folder, paths};
use crate::host::{OFF, Scope};
use crate::state::{Delta, Record, RootKey, StoredState};
use crate::transaction::{Op, Verb};
use crate::workspace::{Workspace, exclude_file};

/// The writes that bring blocks in line with `state`: those that `delta` concerns, and those of the workspace's
/// roots, which a new clone or a late `git init` does not have.
pub(crate) fn ops(workspace: &Workspace, state: &StoredState, delta: &Delta) -> Result<Vec<Op>> {
    fn excluded(record: Option<&Record>) -> &[String] {
        record.map_or(&[], |record| &record.git_excluded)
    }
    let top_of = |key: &RootKey| paths::repository(&root_path(workspace, key)).map(Path::to_owned);
    let changed =
        delta.records.iter().filter(|change| excluded(change.before.as_deref()) != excluded(change.after.as_deref()));
    let mut tops = BTreeSet::new();
    for change in changed {
        tops.extend(change.root.project.clone());
        tops.extend(top_of(&change.root.key));
    }
    for (_, root) in workspace.roots.iter() {
        if state.records(&root.info.key).values().any(|record| !record.git_excluded.is_empty()) {
            // A file that can't be written must not fail every later run.
            let is_writable =
                |top: &PathBuf| git_folder::exclude_file(top).is_some_and(|file| paths::is_writable(&file));
            tops.extend(top_of(&root.info.key).filter(is_writable));
        }
    }

    let mut ops = Vec::new();
    // Worktrees share one file.
    for file in tops.iter().filter_map(|top| git_folder::exclude_file(top)).collect::<BTreeSet<_>>() {
        let old = Document::read(&file)?.unwrap_or_else(|| Document::new(file.clone(), String::new()));
        let mut text = old.text.clone();
        for top in &tops {
            // A project that was renamed has no file any more, and its block is in that of its new path.
            let is_its_file = match git_folder::exclude_file(top) {
                Some(own) => own == file,
                None => exclude_file::has_block(&old.text, top) || takes_records_back(delta, top, &file),
            };
            if is_its_file {
                text = exclude_file::with_block(&text, top, &patterns(workspace, state, top));
            }
        }
        if text != old.text {
            ops.push(Op::save(&old.with_text(text)));
        }
    }
    Ok(ops)
}

/// Whether `delta` moves records to the former path `top` from the project that has `file`, as an `undo` does.
fn takes_records_back(delta: &Delta, top: &Path, file: &Path) -> bool {
    let arriving = delta.records.iter().filter(|change| change.root.project.as_deref() == Some(top));
    let lines: BTreeSet<_> =
        arriving.filter_map(|change| Some((change.root.scope, &change.after.as_ref()?.git_excluded))).collect();
    let leaving = delta.records.iter().filter(|change| match (&change.before, &change.after) {
        (Some(record), None) => {
            !record.git_excluded.is_empty() && lines.contains(&(change.root.scope, &record.git_excluded))
        }
        _ => false,
    });
    let mut projects = leaving.filter_map(|change| change.root.project.as_deref());
    projects.any(|project| git_folder::exclude_file(project).as_deref() == Some(file))
}

/// Makes the operations of an `undo` leave the blocks as `state` needs them. The run that is undone may have brought
/// back a lost block, and a block may have been lost since.
pub(crate) fn correct_reversal(
    workspace: &Workspace,
    state: &StoredState,
    delta: &Delta,
    reversal: &mut Vec<Op>,
) -> Result<()> {
    let (on_exclude_files, others): (Vec<_>, Vec<_>) =
        std::mem::take(reversal).into_iter().partition(|op| op.path.ends_with(".git/info/exclude"));
    let mut fresh = ops(workspace, state, delta)?;
    fresh.retain(|op| !others.iter().any(|other| other.path == op.path));
    for op in fresh {
        // A file that the run created goes again, if nothing is left in it.
        let is_emptied = op.document.as_ref().is_some_and(Vec::is_empty);
        let removal = on_exclude_files.iter().find(|old| is_emptied && old.path == op.path && old.verb == Verb::Remove);
        reversal.push(removal.cloned().unwrap_or(op));
    }
    reversal.extend(others);
    Ok(())
}

fn root_path(workspace: &Workspace, key: &RootKey) -> PathBuf {
    match key {
        RootKey::At(path) => path.clone(),
        RootKey::Global => paths::real(&Scope::Global.root(&workspace.env, &workspace.env.home).unwrap_or_default()),
    }
}

/// The lines of the block for the repository at `top`.
fn patterns(workspace: &Workspace, state: &StoredState, top: &Path) -> String {
    let mut lines = String::new();
    for (key, root) in &state.roots {
        let path = root_path(workspace, key);
        let Ok(inside) = path.strip_prefix(top) else { continue };
        if top.exists() && paths::repository(&path) != Some(top) {
            continue;
        }
        for name in root.records.values().flat_map(|record| &record.git_excluded) {
            let path = paths::slashed(&inside.join(name));
            lines += &exclude_file::line(&path);
            let is_flat_skill = name.ends_with(".md") && !name.starts_with('_') && !name.contains('/');
            if is_flat_skill {
                lines += &exclude_file::line(&format!("{path}{OFF}"));
            }
        }
    }
    lines
}
