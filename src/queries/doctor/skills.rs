//! What is wrong with a skill that dsh does read.

use std::path::{Path, PathBuf};

use super::symptom::{Fix, Symptom, children};
use crate::api::Status;
use crate::base::content::{Content, NewFile};
use crate::base::{Digest, Env, ErrorKind, limits, problem, t};
use crate::host::frontmatter::{DESCRIPTION_UNITS, Head, folded, judge};
use crate::host::rewrite::SkillText;
use crate::host::scan::Entry;
use crate::host::{name, repair};
use crate::queries::list::describe;
use crate::transaction::Op;
use crate::workspace::{RootId, Winner, Workspace};

/// Spellings of `whenToUse` that dsh passes over.
const IGNORED_KEYS: [&str; 2] = ["when_to_use", "when-to-use"];

pub(super) fn examine(workspace: &Workspace, id: RootId, entry: &Entry) -> Vec<Symptom> {
    let (env, root) = (&workspace.env, &workspace.roots[id]);
    let path = entry.main(&root.path);
    let bytes = Content::File(path.clone()).bytes(limits::SKILL_FILE_BYTES).unwrap_or_default();
    let mut symptoms = Vec::new();

    let loops =
        |path: &PathBuf| path.is_symlink() && std::fs::metadata(path).is_err_and(|error| !problem::is_absent(&error));
    for link in children(&entry.path(&root.path)).into_iter().filter(loops) {
        let message =
            t!("this link loops, which stops dsh from watching for changes", "该链接形成循环，dsh 将无法监视变化");
        let symptom = Symptom::warning(env, ErrorKind::LinkLoop, &link, message, t!("delete the link", "请删除该链接"));
        symptoms.push(Symptom { fix: Fix::remove_link(root, &link), ..symptom });
    }
    match &entry.verdict {
        Ok(head) => {
            symptoms.extend(duplicate(workspace, id, entry, &path));
            symptoms.extend(frontmatter_warnings(env, &path, head, &bytes));
        }
        Err(reason) => {
            let advice = t!("correct the frontmatter", "请修正 frontmatter");
            let symptom = Symptom::loss(env, ErrorKind::Invalid, &path, reason.clone(), advice);
            symptoms.push(Symptom { fix: repair_frontmatter(workspace, id, entry, &bytes), ..symptom });
        }
    }
    symptoms
}

fn duplicate(workspace: &Workspace, root: RootId, entry: &Entry, path: &Path) -> Option<Symptom> {
    let skill = describe(workspace, root, entry);
    let (Status::Shadowed, Some(reason)) = (skill.status, &skill.reason) else { return None };
    let message =
        t!("another skill is called `{name}` too", "另一个技能也叫 `{name}`", name = skill.name).because(reason);
    let advice =
        t!("remove or rename one of them, unless that is what you want", "如非有意如此，请移除或重命名其中一个");
    // A copy in a higher scope is how one overrides a skill on purpose. Any other winner is an accident.
    let winner = workspace.winner(&workspace.roots.current, &skill.name, &Default::default());
    let is_on_purpose = matches!(winner, Some(Winner::Root(other, _)) if other != root);
    Some(Symptom {
        loses_skill: !is_on_purpose,
        ..Symptom::warning(&workspace.env, ErrorKind::Duplicate, path, message, advice)
    })
}

fn frontmatter_warnings(env: &Env, path: &Path, head: &Head, bytes: &[u8]) -> Vec<Symptom> {
    let mut symptoms = Vec::new();
    let mut warn = |kind, message, advice| symptoms.push(Symptom::warning(env, kind, path, message, advice));

    let units: usize = folded(&head.description).map(char::len_utf16).sum();
    if head.model && units > DESCRIPTION_UNITS {
        let message = t!(
            "the model sees only {DESCRIPTION_UNITS} of the description's {units} characters",
            "描述共 {units} 个字符，模型只能看到前 {DESCRIPTION_UNITS} 个"
        );
        warn(
            ErrorKind::LongDescription,
            message,
            t!("put what matters first, or shorten it", "请把重点放在前面，或缩短描述"),
        );
    }
    let file = SkillText { text: String::from_utf8_lossy(bytes).into_owned() };
    if file.text.contains(&format!("description: {} #", head.description)) {
        let message = t!("YAML ends the description at ` #`", "YAML 会在 ` #` 处截断描述");
        warn(ErrorKind::CutDescription, message, t!("put the description in quotes", "请为描述加上引号"));
    }
    // The search in the text spares most skills the parsing.
    let has_key = |key: &&str| file.text.contains(key) && file.table().iter().any(|(other, _)| other == key);
    if let Some(key) = IGNORED_KEYS.into_iter().find(has_key) {
        warn(
            ErrorKind::IgnoredKey,
            t!("dsh ignores `{key}`", "dsh 会忽略 `{key}`"),
            t!("write `whenToUse`", "请写成 `whenToUse`"),
        );
    }
    symptoms
}

/// A repair must not take the name from a skill that dsh offers now.
fn repair_frontmatter(workspace: &Workspace, id: RootId, entry: &Entry, bytes: &[u8]) -> Option<Fix> {
    let name = repair::intended_name(bytes).or_else(|| name::slug(entry.name()))?;
    let (file, fixes) = repair::mend_as(bytes, &name).ok()?;
    let is_taken = workspace.copies(id, &name).any(|other| other.head().is_some());
    if is_taken || entry.linked || judge(file.text.as_bytes()).is_err() {
        return None;
    }
    let root = &workspace.roots[id];
    Fix::new(root, Op::write(entry.main(&root.path), Some(Digest::of(bytes)), NewFile::of(file.text)), fixes)
}
