//! Gathers the edits of all copies of one source, so that it is written once.

use super::save_edits::EditedSkill;
use crate::base::text::some_of;
use crate::base::{ErrorKind, Problem, Result, t};
use crate::reconcile::observe::SkillFacts;
use crate::workspace::{Edit, SkillName, Workspace};

/// The edits that are saved to one source or patch, from all the copies that follow it.
pub(super) struct SharedSource {
    name: SkillName,
    /// It gathers the edits.
    merged: EditedSkill,
    /// The copies whose edits it has taken in, each with its path.
    copies: Vec<(String, EditedSkill)>,
    collision: Option<Problem>,
}

impl SharedSource {
    /// Saves all the edits, or none if two collide.
    pub fn save(self, workspace: &Workspace, edit: &mut Edit) {
        let saved = match self.collision {
            Some(problem) => Err(problem),
            None if self.merged.changed.is_empty() => return,
            None => self.merged.save(workspace, edit),
        };
        match saved {
            Ok(()) => self.copies.iter().for_each(|(_, copy)| copy.follow(edit)),
            Err(problem) => edit.problems.push(problem.blocking(&self.name)),
        }
    }
}

/// One copy with its edits, and the skill that declares its source, as its recipe gives it.
pub(super) struct EditedCopy {
    pub edited: EditedSkill,
    pub declared: EditedSkill,
}

/// Merges a copy's edits with those of the other copies of its source.
pub(super) fn add_copy(
    workspace: &Workspace,
    sources: &mut Vec<SharedSource>,
    skill: &SkillFacts,
    copy: EditedCopy,
) -> Result<()> {
    let source = match sources.iter().position(|source| source.merged.shares_source_with(&copy.declared)) {
        Some(index) => &mut sources[index],
        None => {
            let name = skill.id.name.clone();
            sources.push_mut(SharedSource { name, merged: copy.declared, copies: Vec::new(), collision: None })
        }
    };
    let colliding = source.merged.absorb(&copy.edited)?;
    let path = workspace.env.show(&workspace.roots[skill.id.root].path.join(&*skill.id.name));
    source.copies.push((path, copy.edited));
    if !colliding.is_empty() {
        let copies = some_of(&source.copies.iter().map(|(path, _)| path.clone()).collect::<Vec<_>>());
        let list = some_of(&colliding);
        let message = t!(
            "the edits to {list} in {copies} collide, so none was saved",
            "{copies} 中对 {list} 的修改互相冲突，因此均未保存"
        );
        let hint = t!("make those lines the same in each copy", "请让各副本中的这些行保持一致");
        source.collision = Some(Problem::new(ErrorKind::NotCaptured, message).hint(hint));
    }
    Ok(())
}
