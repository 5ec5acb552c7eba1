//! Things in a root that dsh does not take for a skill, although they were meant as one.

use std::path::{Path, PathBuf};

use super::symptom::{Fix, Symptom, children};
use crate::base::content::Content;
use crate::base::{ErrorKind, Remedy, limits, paths, t};
use crate::host::{MAIN, repair};
use crate::source::discover;
use crate::transaction::Op;
use crate::workspace::{Root, Workspace};

/// What people call the file that has to be `SKILL.md`, in any case.
const MISSPELT_MAINS: [&str; 4] = ["skill.md", "skill.md.txt", "skill.md.md", "skills.md"];
const ARCHIVE_ENDINGS: [&str; 3] = [".zip", ".skill", ".tar.gz"];
/// How far down a folder is searched for a skill.
const NESTING: usize = 4;

pub(super) fn examine(workspace: &Workspace, root: &Root, name: &str) -> Option<Symptom> {
    let (env, path) = (&workspace.env, root.path.join(name));
    let lower = name.to_lowercase();

    if let Some(link) = [path.clone(), path.join(MAIN)].iter().find(|path| path.is_symlink() && !path.exists()) {
        let target = paths::real(link);
        let message = t!(
            "this links to {target}, which does not exist",
            "该链接指向的 {target} 不存在",
            target = target.display()
        );
        let advice = t!("restore its target, or delete the link", "请恢复目标，或删除该链接");
        return Some(Symptom::loss(env, ErrorKind::DeadLink, link, message, advice));
    }
    let is_misspelt = |file: &PathBuf| {
        MISSPELT_MAINS.iter().any(|main| file.file_name().unwrap_or_default().eq_ignore_ascii_case(main))
    };
    if let Some(main) = children(&path).into_iter().find(|file| is_misspelt(file) && file.is_file()) {
        return Some(misnamed(workspace, root, &main, MAIN));
    }
    // A run stages its files in such a folder.
    if !name.starts_with(".dsh-skills-")
        && let Some(main) = find_nested(&path, NESTING)
    {
        return Some(nested(workspace, &path, &main));
    }
    if lower.ends_with(".md") && !name.ends_with(".md") && path.is_file() && !discover::is_companion(name) {
        return Some(misnamed(workspace, root, &path, &format!("{}.md", &name[..name.len() - ".md".len()])));
    }
    if ARCHIVE_ENDINGS.iter().any(|ending| lower.ends_with(ending)) {
        let mut symptom = Symptom::warning(
            env,
            ErrorKind::Archive,
            &path,
            t!("dsh does not open archives", "dsh 不会打开压缩包"),
            Default::default(),
        );
        symptom.problem = symptom.problem.remedy(Remedy::AddPath { path: env.show(&path), name: None });
        return Some(symptom);
    }
    None
}

fn misnamed(workspace: &Workspace, root: &Root, path: &Path, right: &str) -> Symptom {
    let message = t!("dsh looks only for the exact name {right}", "dsh 只识别确切的文件名 {right}");
    let mut symptom = Symptom::loss(&workspace.env, ErrorKind::Misnamed, path, message, t!("rename it", "请重命名"));
    let renamed = path.with_file_name(right);
    if !renamed.exists() {
        symptom.fix =
            Fix::new(root, Op::rename(path.to_owned(), renamed), vec![t!("renamed to {right}", "已重命名为 {right}")]);
    }
    symptom
}

fn find_nested(folder: &Path, depth: usize) -> Option<PathBuf> {
    if depth == 0 {
        return None;
    }
    let mut folders = children(folder).into_iter().filter(|path| path.is_dir() && !path.is_symlink());
    folders.find_map(
        |inner| if inner.join(MAIN).is_file() { Some(inner.join(MAIN)) } else { find_nested(&inner, depth - 1) },
    )
}

fn nested(workspace: &Workspace, folder: &Path, main: &Path) -> Symptom {
    let message = t!("dsh looks only one folder deep", "dsh 只查找一层文件夹");
    let advice = t!("dsh has another copy of it, so this one can go", "dsh 已有它的另一个副本，这一份可以删除");
    let mut symptom = Symptom::warning(&workspace.env, ErrorKind::Nested, main, message, advice);

    let name = Content::File(main.to_owned())
        .bytes(limits::SKILL_FILE_BYTES)
        .ok()
        .and_then(|bytes| repair::intended_name(&bytes));
    if name.is_none_or(|name| workspace.winner(&workspace.roots.current, &name, &Default::default()).is_none()) {
        symptom.loses_skill = true;
        symptom.problem = symptom.problem.remedy(Remedy::AddPath { path: workspace.env.show(folder), name: None });
    }
    symptom
}
