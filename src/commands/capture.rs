//! `capture`: saves local edits into a local source or a patch, and other programs' toggles into the manifest.

use super::save_edits::{EditedSkill, note_not_captured};
use super::toggle::switch_skill;
use crate::api::{Action, Change, Target};
use crate::base::content::{Content, NewFile};
use crate::base::stamp::is_executable;
use crate::base::{ErrorKind, HashSet, Problem, Result, paths, t};
use crate::host::{MAIN, Scope};
use crate::reconcile::Reconciliation;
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
    for (skill, outcome) in pending.iter() {
        let named: Vec<_> =
            new_files.iter().filter(|(name, _)| *name == &*skill.id.name).map(|(_, file)| *file).collect();
        if outcome.edited.is_empty() && named.is_empty() {
            continue;
        }
        match capture_files(workspace, &mut edit, skill, outcome, &named) {
            Ok(()) => {}
            Err(problem) if problem.name.is_some() => edit.problems.push(problem),
            Err(problem) => edit.problems.push(problem.blocking(&skill.id.name)),
        }
    }
    capture_toggles(&pending, &mut edit, |skill| only.as_ref().is_none_or(|names| names.contains(&skill.name)));
    edit.narrow_to_subjects();
    Ok(edit)
}

/// Saves a skill's edited files, and the new ones that are `named`.
fn capture_files(
    workspace: &Workspace,
    edit: &mut Edit,
    skill: &SkillFacts,
    outcome: &Outcome,
    named: &[&str],
) -> Result<()> {
    if let Some(problem) = outcome.problem.as_ref().filter(|_| outcome.is_stuck) {
        return Err(problem.clone());
    }
    let (Some(mut edited), Some(site)) = (EditedSkill::of_install(workspace, skill)?, &skill.observed.installed_at)
    else {
        let message = t!("the edit is in a copy that has no source of its own", "修改位于一个没有独立来源的副本中");
        return Err(Problem::new(ErrorKind::NotCaptured, message)
            .hint(t!("make the edit in the scope that declares its source", "请在声明其来源的范围中修改")));
    };
    let root = &workspace.roots[skill.id.root].path;

    let mut secrets = Vec::new();
    for typed in outcome.edited.iter().map(String::as_str).chain(named.iter().copied()) {
        let no_such_file = || {
            Problem::new(
                ErrorKind::Usage,
                t!("`{typed}` is not a file in the skill's folder", "`{typed}` 不是该技能文件夹中的文件"),
            )
        };
        let path = paths::confined(typed).filter(|path| !site.flat || path == MAIN).ok_or_else(no_such_file)?;
        let on_disk = site.file(root, &path);
        let meta = fs_err::metadata(&on_disk).ok().filter(|meta| meta.is_file()).ok_or_else(no_such_file)?;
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
    if edited.changed.is_empty() { Ok(()) } else { edited.save(workspace, edit) }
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
