//! Takes out of a run the skills whose folders can't be written, so that they block no others.

use std::path::{Path, PathBuf};

use super::observe::SkillFacts;
use super::plan::Outcome;
use super::reconciliation::Reconciliation;
use crate::base::{ErrorKind, HashMap, Problem, Result, git_folder, paths, t};
use crate::host::Scope;
use crate::state::RecordChange;
use crate::transaction::{Op, Verb};
use crate::workspace::Edit;

/// Leaves each such skill alone, and returns their problems. It is an error if the command can't do without one.
pub(super) fn leave_out(reconciliation: &mut Reconciliation, edit: &Edit) -> Result<Vec<Problem>> {
    let mut folders = Folders::default();
    for op in &edit.writes {
        folders.check_op(op)?;
    }
    let mut problems = Vec::new();
    // Without one skill, another may need a mask that it did not need before.
    loop {
        let mut blocked = Vec::new();
        for (skill, outcome) in reconciliation.iter() {
            let root = &reconciliation.workspace.roots[skill.id.root];
            let Err(problem) = folders.check_skill(&root.path, outcome) else { continue };
            let problem = problem.blocking(&skill.id.name);
            if is_essential(edit, skill, root.scope()) {
                return Err(problem);
            }
            problems.push(problem);
            blocked.push(skill.id.clone());
        }
        if blocked.is_empty() || !reconciliation.leave_alone(|skill, _| blocked.contains(&skill.id)) {
            return Ok(problems);
        }
    }
}

/// A `move`, for one, must not remove what it can't put elsewhere. No command needs another agent's copy.
fn is_essential(edit: &Edit, skill: &SkillFacts, scope: Scope) -> bool {
    edit.all_or_nothing && edit.subjects.contains(&skill.id.name) && scope != Scope::CopyTo
}

/// Whether entries can be made and removed in each folder that was asked about.
#[derive(Default)]
struct Folders(HashMap<PathBuf, Result<()>>);

impl Folders {
    fn check_skill(&mut self, root: &Path, outcome: &Outcome) -> Result<()> {
        if !outcome.ops.is_empty() {
            check_no_file_in_the_way(root)?;
        }
        for op in &outcome.ops {
            self.check_op(op)?;
        }
        // A personal file is not put where git would see it.
        if let Some(file) = outcome.record.as_ref().and_then(changed_exclude_file) {
            self.check_parent(&file)?;
            if let Err(error) = std::fs::File::open(&file)
                && file.exists()
            {
                return Err(unwritable(&file, &error));
            }
        }
        Ok(())
    }

    fn check_op(&mut self, op: &Op) -> Result<()> {
        match &op.verb {
            Verb::Tidy => return Ok(()),
            Verb::Rename(to) => self.check_parent(to)?,
            // To move a folder elsewhere is to write its `..`.
            Verb::Remove if op.path.is_dir() && !op.path.is_symlink() => self.check(&op.path)?,
            Verb::Remove | Verb::Put | Verb::Replace => {}
        }
        self.check_parent(&op.path)
    }

    fn check_parent(&mut self, path: &Path) -> Result<()> {
        self.check(path.parent().unwrap_or(path))
    }

    /// A folder that is missing is made in the nearest one that is there.
    fn check(&mut self, folder: &Path) -> Result<()> {
        let ask = || {
            let existing = folder.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(folder);
            paths::check_folder_writable(existing).map_err(|error| unwritable(existing, &error))
        };
        self.0.entry(folder.to_owned()).or_insert_with(ask).clone()
    }
}

fn changed_exclude_file(change: &RecordChange) -> Option<PathBuf> {
    let [before, after] = [&change.before, &change.after]
        .map(|record| record.as_ref().map_or(&[][..], |record| &record.git_excluded[..]));
    if before == after { None } else { git_folder::exclude_file(change.root.project.as_deref()?) }
}

fn check_no_file_in_the_way(root: &Path) -> Result<()> {
    match root.ancestors().find(|ancestor| paths::occupied(ancestor)) {
        Some(file) if !file.is_dir() => {
            let path = file.display();
            let message = t!("{path} can't be written to, since it is not a folder", "{path} 不是文件夹，无法写入");
            Err(Problem::new(ErrorKind::Io, message).hint(t!("move that file away", "请移走该文件")))
        }
        _ => Ok(()),
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> Problem {
    let path = path.display();
    let cure = match error.kind() {
        std::io::ErrorKind::ReadOnlyFilesystem => t!("mount it for writing", "请以可写方式挂载"),
        _ => t!("check the owner and permissions of that path", "请检查该路径的所有者和权限"),
    };
    Problem::new(ErrorKind::Io, t!("{path} can't be written: {error}", "无法写入 {path}：{error}")).hint(cure)
}
