//! Finds a skill's private files, and withholds those that a repository around its root can't be made to ignore.

use std::path::Path;

use super::facts::SkillFacts;
use super::gitignores::Gitignores;
use super::three_way::ThreeWayFiles;
use crate::base::stamp::under;
use crate::base::text::some_of;
use crate::base::{ErrorKind, Problem, Result, Text, paths, t};
use crate::host::MAIN;
use crate::reconcile::desired::SourcedSkill;
use crate::reconcile::desired::files::find_file;
use crate::reconcile::desired::recipe::Recipe;
use crate::source::git;
use crate::source::secrets::{self, Secrets};
use crate::state::{Install, Via};
use crate::transaction::Item;
use crate::workspace::{Workspace, exclude_file};

/// The private files that an earlier run listed for the skill, by their path within it.
fn recorded(skill: &SkillFacts) -> impl Iterator<Item = &str> {
    let excluded = skill.record.iter().flat_map(|record| &record.git_excluded);
    excluded.filter_map(|path| Some(path.split_once('/')?.1))
}

fn is_installed(install: &Install, path: &str) -> bool {
    install.files.binary_search_by(|file| (*file.path).cmp(path)).is_ok()
}

/// Whether a `.gitignore` has come to expose an installed private file, or no longer exposes a withheld one.
pub(super) fn has_changed(root: &Path, skill: &SkillFacts, install: &Install, recipe: &Recipe) -> bool {
    let is_of_source = |path: &&str| recipe.skill.tree.files.binary_search_by(|file| (*file.path).cmp(path)).is_ok();
    let mut private = recorded(skill).filter(is_of_source).peekable();
    if private.peek().is_none() {
        return false;
    }
    let Some(top) = paths::repository(root) else { return !private.all(|path| is_installed(install, path)) };
    let folder = root.join(&install.file_name);
    let excluded_folder = skill.desired.has_personal_files.then_some(&*folder);
    let mut gitignores = Gitignores::new(top);
    private.any(|path| gitignores.ignore(&under(&folder, path), excluded_folder) != is_installed(install, path))
}

/// Fills in `files.secrets`, and takes those that git would see out of the wanted files.
pub(super) fn guard(
    workspace: &Workspace,
    skill: &SkillFacts,
    recipe: &Recipe,
    files: &mut ThreeWayFiles,
) -> Result<()> {
    let root = &workspace.roots[skill.id.root];
    let folder = files.site.path(&root.path);
    let top = paths::repository(&root.path);
    let is_at_risk = top.is_some() || root.info.project.is_some();

    let mut private = private_files(&recipe.skill, is_at_risk);
    let carried = skill.desired.carried.as_ref().map(|carried| &carried.item);
    if let Some(Item::Copy(original)) = carried {
        private.extend(private_files(&SourcedSkill::whole(workspace.sources.lenient(original))?, is_at_risk));
    }
    // A file that was private stays so for as long as it is there.
    private.extend(recorded(skill).filter(|path| paths::occupied(&under(&folder, path))).map(String::from));
    private.sort_unstable();
    private.dedup();
    private.retain(|path| path != MAIN);
    files.secrets = private;

    // A project's manifest gets the user's own skill only if git gets none of it.
    let is_asked_by_project = skill.desired.files_owner.as_ref().is_some_and(|owner| !owner.is_user);
    if let Some(top) = top
        && recipe.via == Via::Inherited
        && skill.desired.has_personal_files
        && is_asked_by_project
        && !files.exists
        && !Gitignores::new(top).ignore(&files.site.file(&root.path, MAIN), Some(&folder))
    {
        return Err(refusal(&[&[MAIN.to_owned()], &files.secrets[..]].concat()));
    }

    let Some(top) = top.filter(|_| !files.secrets.is_empty() && !folder.is_symlink()) else { return Ok(()) };
    let exposed = exposed(top, &folder, files, skill.desired.has_personal_files);
    if carried.is_some() && !exposed.is_empty() {
        return Err(refusal(&exposed));
    }
    for path in exposed {
        withhold(&folder, files, path);
    }
    Ok(())
}

/// The files of a local source that its own git would not get, or should not. Only a `thorough` search reads any.
fn private_files(skill: &SourcedSkill, thorough: bool) -> Vec<String> {
    let Some(folder) = skill.local_path() else { return Vec::new() };
    let files = &skill.tree.files;
    if !thorough {
        let main = secrets::main_privacy(&skill.tree);
        let evident = files.iter().filter(|file| secrets::is_evidently_private(&file.path, file.privacy, main));
        return evident.map(|file| file.path.clone()).collect();
    }
    let secrets = Secrets::of_tree(Some(&folder), &skill.tree);
    let private = files.iter().filter(|file| secrets.has(&file.path, &skill.source.file(file)));
    private.map(|file| file.path.clone()).collect()
}

/// The private files that git would see in `folder`, even with them listed in `.git/info/exclude`.
fn exposed(top: &Path, folder: &Path, files: &ThreeWayFiles, is_personal: bool) -> Vec<String> {
    let mut gitignores = Gitignores::new(top);
    for (path, file) in files.wanted.files.iter().filter(|(path, _)| paths::last(path) == ".gitignore") {
        let is_edit_kept = files.disk.get(path).is_some_and(|here| here.digest.is_some())
            && files.base.get(path).is_some_and(|base| base.digest == file.digest);
        if !is_edit_kept && let Some(parent) = under(folder, path).parent() {
            gitignores.assume(parent, &files.merged.get(path).unwrap_or(file).content);
        }
    }

    let inside = paths::slashed(folder.strip_prefix(top).unwrap_or(folder));
    let full: Vec<_> = files.secrets.iter().map(|path| paths::join(&inside, path)).collect();
    let full: Vec<_> = full.iter().map(String::as_str).collect();
    let excluded = full.iter().copied().chain(is_personal.then_some(&*inside));
    let patterns: String = excluded.map(exclude_file::line).collect();
    let by_git = git::ignored(top, &full, Some(&patterns));

    let mut exposed = Vec::new();
    for (path, full) in files.secrets.iter().zip(full) {
        let is_ignored = gitignores.ignore(&under(folder, path), is_personal.then_some(folder))
            && by_git.as_ref().is_none_or(|ignored| ignored.contains(full));
        if !is_ignored {
            exposed.push(path.clone());
        }
    }
    exposed
}

/// Sees to it that the source's file is not written. Our own untouched copy goes, and any other file there stays.
fn withhold(folder: &Path, files: &mut ThreeWayFiles, path: String) {
    let Some(wanted) = find_file(&files.wanted.files, &path) else { return };
    if let Some(on_disk) = files.disk.get(&path).and_then(|here| here.digest) {
        let is_tracked = git::is_tracked(folder, &path);
        // Somebody committed this very file on purpose.
        if is_tracked && on_disk == wanted.digest {
            return;
        }
        let is_untouched = !files.is_foreign && files.base.get(&path).is_some_and(|base| base.digest == on_disk);
        if is_tracked || !is_untouched {
            files.base.remove(&path);
        }
    }
    files.wanted.files.retain(|(other, _)| *other != path);
    files.withheld.push(path);
}

fn refusal(exposed: &[String]) -> Problem {
    let list = some_of(exposed);
    let message = t!("git would not ignore {list} at the destination", "在目标位置，git 不会忽略 {list}");
    Problem::new(ErrorKind::Secret, message).hint(cure())
}

fn cure() -> Text {
    t!(
        "delete the `!` line in .gitignore that brings it back, or stop tracking that path",
        "请删除 .gitignore 中将其重新包含的 `!` 行，或停止跟踪该路径"
    )
}

/// The user's own private files in the skill that a `.gitignore` has come to expose. No source has them, so they stay.
pub(super) fn exposed_own_files(root: &Path, skill: &SkillFacts, install: &Install) -> Vec<String> {
    let mut own = recorded(skill).filter(|path| !is_installed(install, path)).peekable();
    if own.peek().is_none() {
        return Vec::new();
    }
    let Some(top) = paths::repository(root) else { return Vec::new() };
    let folder = root.join(&install.file_name);
    let excluded_folder = skill.desired.has_personal_files.then_some(&*folder);
    let mut gitignores = Gitignores::new(top);
    let is_exposed = |path: &&str| {
        let file = under(&folder, path);
        paths::occupied(&file) && !gitignores.ignore(&file, excluded_folder)
    };
    own.filter(is_exposed).map(String::from).collect()
}

/// The report's notes on private files: those that the skill is installed without, and those that git sees.
pub(crate) fn exposure_notes(skill: &SkillFacts, is_stuck: bool) -> Vec<Text> {
    let name = &skill.id.name;
    let mut notes = Vec::new();
    if let Some(files) = skill.observed.three_way()
        && !files.withheld.is_empty()
        && !is_stuck
    {
        let list = files.withheld.join(", ");
        notes.push(t!(
            "{name}: {list} left out, since git would see what is private",
            "{name}：git 会看到私密内容，因此未安装 {list}"
        ));
    }
    if !skill.observed.exposed_own_files.is_empty() && !skill.desired.is_removal() {
        let list = skill.observed.exposed_own_files.join(", ");
        notes.push(t!("{name}: git sees your private {list}", "{name}：git 能看到你的私密文件 {list}"));
    }
    notes.iter().map(|note| note.because(&cure())).collect()
}
