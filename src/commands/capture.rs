//! `capture`: saves local edits into a local source or a patch, and other programs' toggles into the manifest.

use super::save_edits::{EditedSkill, note_not_captured};
use super::shared_source::{EditedCopy, SharedSource, add_copy};
use super::toggle::switch_skill;
use crate::api::{Action, Change, Target};
use crate::base::content::{Content, NewFile};
use crate::base::stamp::is_executable;
use crate::base::{ErrorKind, HashSet, Problem, Result, paths, t};
use crate::host::{MAIN, Scope};
use crate::reconcile::Reconciliation;
use crate::reconcile::desired::recipe::Recipe;
use crate::reconcile::observe::SkillFacts;
use crate::reconcile::plan::Outcome;
use crate::source::secrets::stays_out;
use crate::workspace::{Edit, SkillId, Workspace};

/// Saves the edits and toggles of all skills, or of those named. `NAME/FILE` also takes a new file.
pub(crate) fn capture(workspace: &Workspace, typed: &[String]) -> Result<Edit> {
    let typed: Vec<_> = typed.iter().map(|word| word.replace('\\', "/")).collect();
    let new_files: Vec<_> = typed.iter().filter_map(|word| word.split_once('/')).collect();
    let names: Vec<_> = typed.iter().filter_map(|word| word.split('/').next()).map(String::from).collect();
    let mut only = None;
    if !names.is_empty() {
        let everywhere: Vec<_> = workspace.roots.ids().collect();
        only = Some(workspace.select(&everywhere, &names)?.into_iter().collect::<HashSet<_>>());
    }

    let pending = Reconciliation::of_pending(workspace, only.clone());
    let mut edit = Edit::default();
    let mut sources: Vec<SharedSource> = Vec::new();
    let mut unfound = new_files.clone();
    for (skill, outcome) in pending.iter() {
        let in_copy = |&&(name, file): &&(&str, &str)| name == &*skill.id.name && has_file(workspace, skill, file);
        let named: Vec<_> = new_files.iter().filter(in_copy).map(|(_, file)| *file).collect();
        unfound.retain(|named| !in_copy(&named));
        if outcome.edited.is_empty() && named.is_empty() {
            continue;
        }
        let read = read_edits(&pending, &mut edit, skill, outcome, &named);
        if let Err(problem) = read.and_then(|copy| add_copy(workspace, &mut sources, skill, copy)) {
            edit.problems.push(problem.blocking(&skill.id.name));
        }
    }
    for (name, file) in unfound {
        edit.problems.push(no_such_file(file).blocking(name));
    }
    for source in sources {
        source.save(workspace, &mut edit);
    }
    capture_toggles(&pending, &mut edit, |skill| only.as_ref().is_none_or(|names| names.contains(&skill.name)));
    edit.narrow_to_subjects();
    Ok(edit)
}

fn no_such_file(file: &str) -> Problem {
    Problem::new(
        ErrorKind::Usage,
        t!("`{file}` is not a file in the skill's folder", "`{file}` 不是该技能文件夹中的文件"),
    )
}

/// Whether an installed copy has a file that its source could take.
fn has_file(workspace: &Workspace, skill: &SkillFacts, typed: &str) -> bool {
    let (Some(site), Some(path)) = (&skill.observed.installed_at, paths::confined(typed)) else { return false };
    let is_flat = site.flat || skill.desired.recipe().is_some_and(|recipe| recipe.skill.tree.flat);
    (!is_flat || path == MAIN) && site.file(&workspace.roots[skill.id.root].path, &path).is_file()
}

/// The skill whose declaration gives a copy its source: itself, the one that `copy-to` copies, or one in a lower scope.
fn declared_skill<'p>(pending: &'p Reconciliation, skill: &SkillFacts) -> Option<(&'p SkillId, &'p Recipe)> {
    let workspace = &pending.workspace;
    let root = &workspace.roots[skill.id.root];
    let copied_from = root.copies_from.iter().map(|(from, _)| from);
    let mut roots = [&skill.id.root].into_iter().chain(copied_from).chain(&root.below);
    let &declaring = roots.find(|&&root| workspace.declaration(root, &skill.id.name).source().is_some())?;
    let id = SkillId::new(declaring, &skill.id.name);
    let (declared, _) = pending.get(&id)?;
    Some((&declared.id, declared.desired.recipe()?))
}

/// Reads a copy's edited files, and the new ones that are `named`.
fn read_edits(
    pending: &Reconciliation,
    edit: &mut Edit,
    skill: &SkillFacts,
    outcome: &Outcome,
    named: &[&str],
) -> Result<EditedCopy> {
    let workspace = &pending.workspace;
    if let Some(problem) = outcome.problem.as_ref().filter(|_| outcome.is_stuck) {
        return Err(problem.clone());
    }
    let sourceless = || {
        let message = t!("the edit is in a copy that has no source of its own", "修改位于一个没有独立来源的副本中");
        Problem::new(ErrorKind::NotCaptured, message)
            .hint(t!("make the edit in the skill that it was copied from", "请在被复制的那个技能中修改"))
    };
    let (id, declared_recipe) = declared_skill(pending, skill).ok_or_else(sourceless)?;
    let (recipe, site) = skill.desired.recipe().zip(skill.observed.installed_at.as_ref()).ok_or_else(sourceless)?;
    let mut edited = EditedSkill::new(workspace, id, recipe)?.ok_or_else(sourceless)?;
    let declared = EditedSkill::new(workspace, id, declared_recipe)?.ok_or_else(sourceless)?;
    let root = &workspace.roots[skill.id.root].path;

    let mut secrets = Vec::new();
    for typed in outcome.edited.iter().map(String::as_str).chain(named.iter().copied()) {
        let path = paths::confined(typed).ok_or_else(|| no_such_file(typed))?;
        let on_disk = site.file(root, &path);
        let meta = fs_err::metadata(&on_disk).ok().filter(|meta| meta.is_file()).ok_or_else(|| no_such_file(typed))?;
        // If the source has moved on as well, what is saved is the merge of the two.
        let file = match skill.observed.three_way().and_then(|files| files.merged.get(&path)) {
            Some(merged) => merged.clone(),
            None => NewFile::measure(Content::File(on_disk), is_executable(&meta))?,
        };
        let is_new = !edited.files.iter().any(|(other, _)| *other == path);
        if stays_out(&site.path(root), &path, &file.content, is_new) {
            secrets.push(path);
        } else if !edited.changed.contains(&path) {
            edited.set_file(&path, file);
        }
    }
    let reason =
        t!("secrets and git-ignored files stay out of the dotfiles", "机密文件和被 git 忽略的文件不会进入 dotfiles");
    note_not_captured(edit, &skill.id.name, &secrets, reason);
    Ok(EditedCopy { edited, declared })
}

/// Writes to the manifests what other programs have switched, for the skills that `is_wanted` accepts.
pub(crate) fn capture_toggles(pending: &Reconciliation, edit: &mut Edit, is_wanted: impl Fn(&SkillId) -> bool) {
    let workspace = &pending.workspace;
    for (skill, on) in toggles(pending).into_iter().filter(|(skill, _)| is_wanted(skill)) {
        if let Err(problem) = switch_skill(workspace, edit, &skill, &Target::default(), on) {
            edit.problems.push(problem);
            continue;
        }
        let detail = match on {
            true => t!("enabled, now in the manifest", "已启用，并写入清单"),
            false => t!("disabled, now in the manifest", "已停用，并写入清单"),
        };
        let root = &workspace.roots[skill.root];
        edit.changes.push(Change::new(Action::Capture, root.scope(), &root.path, &skill.name, vec![detail]));
    }
}

/// Declared skills that something switched against the manifest, and undeclared global ones that are off. Each comes
/// with whether it is on now.
fn toggles(pending: &Reconciliation) -> Vec<(SkillId, bool)> {
    let mut toggles = Vec::new();
    for (skill, outcome) in pending.iter() {
        if let Some(reverting) = outcome.reverted_toggle() {
            toggles.push((skill.id.clone(), reverting.action == Action::Disable));
        }
    }
    let workspace = &pending.workspace;
    let planned: HashSet<_> = pending.skills.iter().map(|skill| &skill.id).collect();
    let mut seen = HashSet::default();
    for (root, entry) in workspace.current_entries() {
        let Some(head) = entry.head().filter(|_| !entry.on && workspace.roots[root].scope() == Scope::Global) else {
            continue;
        };
        let skill = SkillId::new(root, &head.name);
        let is_all_off = workspace.roots[root].scan.named(&head.name).all(|copy| !copy.on);
        // A copy that is off while dsh offers another from below is no sign that the name is unwanted.
        let is_offered_below =
            workspace.offered(&workspace.roots[root].below, &head.name, &Default::default()).is_some();
        if is_all_off && !is_offered_below && !planned.contains(&skill) && seen.insert(&head.name) {
            toggles.push((skill, false));
        }
    }
    toggles
}
