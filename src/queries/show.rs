//! One skill in full.

use std::path::Path;

use super::list::{describe, describe_plugins};
use crate::api::{Details, Skill};
use crate::base::content::Content;
use crate::base::{Result, Text, document, limits, paths, t, url};
use crate::host::frontmatter::fences;
use crate::host::scan::Entry;
use crate::host::{Scope, repair};
use crate::source::tree::{is_generated, is_litter};
use crate::workspace::{RootId, Workspace, unknown_skill};

/// How many of a skill's files are listed.
const LISTED_FILES: usize = 500;

/// The copy of `name` in `scope`; by default the one that dsh offers, or else the highest.
pub(crate) fn show(workspace: &Workspace, name: &str, scope: Option<Scope>) -> Result<Details> {
    let in_roots = workspace.current_entries().filter(|(_, entry)| entry.name() == name);
    let mut copies: Vec<_> =
        in_roots.map(|(root, entry)| (describe(workspace, root, entry), Some((root, entry)))).collect();
    copies.extend(workspace.plugin_skills.get(name).map(|skill| (describe_plugins(workspace, skill), None)));
    copies.retain(|(skill, _)| scope.is_none_or(|scope| skill.scope == scope));

    match copies.into_iter().min_by_key(|(skill, _)| !skill.offered) {
        Some((skill, Some((root, entry)))) => show_copy(workspace, skill, root, entry),
        Some((skill, None)) => {
            // A plugin's skill need not have a file.
            let (frontmatter, body) = read_text(&skill.path).unwrap_or_default();
            let mut decided_by: Vec<_> = skill.reason.iter().cloned().collect();
            decided_by.push(t!("it comes from a plugin or `customSkillDirs`", "它来自插件或 `customSkillDirs`"));
            Ok(Details { skill, origin: None, frontmatter, body, files: Vec::new(), decided_by })
        }
        None => Err(unknown_skill(name, workspace.current_entries().map(|(_, entry)| entry.name()))),
    }
}

fn show_copy(workspace: &Workspace, skill: Skill, root: RootId, entry: &Entry) -> Result<Details> {
    let (frontmatter, body) = read_text(&skill.path)?;
    let mut files = Vec::new();
    list_files(&entry.path(&workspace.roots[root].path), if entry.flat { &entry.file_name } else { "" }, &mut files);

    let mut decided_by: Vec<_> = skill.reason.iter().cloned().collect();
    let higher = workspace.roots.current.iter().copied().take_while(|&other| other != root);
    decided_by.extend(higher.chain([root]).filter_map(|at| deciding_line(workspace, at, &skill.name)));
    if decided_by.is_empty() {
        decided_by.push(t!("no manifest declares it", "没有清单声明它"));
    }
    let install = workspace.install(root, &skill.name).filter(|install| install.file_name == entry.file_name);
    Ok(Details { origin: install.map(|install| install.origin.clone()), skill, frontmatter, body, files, decided_by })
}

/// The line that gives a name its state in a root, or else its source, with its position.
fn deciding_line(workspace: &Workspace, root: RootId, name: &str) -> Option<Text> {
    let declaration = workspace.declaration(root, name);
    let line = declaration.rule().map(|rule| rule.line).or(declaration.source().map(|source| source.line))?;
    let file = &workspace.manifests[line.section.manifest];
    let number = file.manifest.document.line(line.offset);
    let text = url::redact_all(file.text().lines().nth(number - 1).unwrap_or_default().trim());
    Some(Text::raw(format!("{}:{number}: {text}", workspace.env.show(file.path()))))
}

/// A skill file's frontmatter, key by key, and its body.
fn read_text(path: &Path) -> Result<(Vec<(String, String)>, String)> {
    let bytes = Content::File(path.to_owned()).bytes(limits::SKILL_FILE_BYTES)?;
    let Ok((file, _)) = repair::mend(&bytes) else {
        let text = document::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
        return Ok((Vec::new(), text.trim().to_owned()));
    };
    let frontmatter = file.table();
    let text = file.text.trim_start_matches('\u{feff}');
    let body = match fences(text) {
        Ok(parts) if !frontmatter.is_empty() => &text[parts.body..],
        _ => text,
    };
    Ok((frontmatter, body.trim().to_owned()))
}

/// Links and dependency folders are named, and not entered.
fn list_files(path: &Path, shown: &str, files: &mut Vec<(String, u64)>) {
    let Ok(meta) = std::fs::metadata(path) else { return };
    if !meta.is_dir() {
        files.push((shown.to_owned(), meta.len()));
        return;
    }
    if !shown.is_empty() && (path.is_symlink() || is_generated(paths::last(shown))) {
        files.push((format!("{shown}/"), 0));
        return;
    }
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    for name in names.iter().filter(|name| !is_litter(name)) {
        if files.len() < LISTED_FILES {
            list_files(&path.join(name), &paths::join(shown, name), files);
        }
    }
}
