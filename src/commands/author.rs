//! Writes a skill from its text, or changes part of one.

use super::remove::find_copy;
use super::save_edits::EditedSkill;
use super::vendor::SkillFiles;
use crate::api::{Action, Authored, Change, Side};
use crate::base::content::{Content, NewFile};
use crate::base::{Digest, ErrorKind, Problem, Remedy, Result, Text, limits, paths, t};
use crate::host::frontmatter::judge;
use crate::host::{MAIN, Scope, name, repair};
use crate::manifest::State;
use crate::manifest::edit::source_fields;
use crate::manifest::set::Role;
use crate::reconcile::Reconciliation;
use crate::transaction::{Item, Op};
use crate::workspace::{Edit, SkillId, Workspace};

/// Where a manifest governs the scope, the new skill is declared, with its source in `my-skills/`.
pub(crate) fn create(workspace: &Workspace, skill: &Authored, scope: Scope) -> Result<Edit> {
    let name = &*skill.name;
    name::check(name)?;
    let files = vec![(MAIN.to_owned(), rewritten(b"---\n---\n", skill)?)];
    let id = workspace.root_of(scope)?;
    let root = &workspace.roots[id];
    if workspace.has_skill(id, name) || root.scan.holds(name) {
        let message = t!("the {scope} scope has `{name}` already", "{scope} 范围中已有 `{name}`", scope = root.scope());
        return Err(Problem::new(ErrorKind::Exists, message)
            .hint(t!("modify it, or choose another name", "请修改它，或换一个名称")));
    }

    let mut edit = Edit { all_or_nothing: true, subjects: [name.into()].into(), ..Edit::default() };
    // A project's skill belongs in the project's manifest, and any other in the user's.
    let natural = workspace.manifests.iter().find(|(_, file)| (file.role == Role::Found) == root.scope().in_project());
    let governing = natural.map(|(manifest, _)| manifest).or(root.sections.first().map(|section| section.manifest));
    if let Some(manifest) = governing {
        let files = SkillFiles { files, flat: false, left_out: Vec::new() };
        let mut fields = source_fields(&files.add_to_my_skills(workspace, &mut edit, manifest, name));
        if workspace.declaration(id, name).rule().is_some_and(|rule| rule.state != State::Enabled) {
            fields.insert("state", State::Enabled.key().into());
        }
        edit.set_fields(&workspace.table_in(manifest, id, name)?, name, fields);
    } else {
        edit.writes.push(Op::put(root.path.join(name), Item::Folder(files)));
        edit.changes.push(Change::new(Action::Install, root.scope(), &root.path, name, Vec::new()));
    }
    edit.narrow_to_subjects();
    Ok(edit)
}

/// The change goes to the skill's source or its patch if it has one, and otherwise to the file where it is.
pub(crate) fn modify(workspace: &Workspace, skill: &Authored, scope: Scope) -> Result<Edit> {
    let name = &*skill.name;
    let (root_id, entry) = find_copy(workspace, name, scope)?;
    let (root, id) = (&workspace.roots[root_id], SkillId::new(root_id, name));
    let main = entry.main(&root.path);
    let bytes = Content::File(main.clone()).bytes(limits::SKILL_FILE_BYTES)?;
    let file = rewritten(&bytes, skill)?;
    if entry.linked {
        let message = t!("`{name}` is a link, and nothing is written through one", "`{name}` 是链接，不会透过它写入");
        let real = paths::real(&main);
        return Err(Problem::new(ErrorKind::Conflict, message).hint(t!(
            "edit {path} itself",
            "请直接编辑 {path}",
            path = real.display()
        )));
    }

    // The new text includes any edit to the file, so it wins over that.
    let mut edit =
        Edit { all_or_nothing: true, side: Some(Side::Theirs), subjects: [id.name.clone()].into(), ..Edit::default() };
    edit.narrow_to_subjects();
    let pending = Reconciliation::of_pending(workspace, edit.only.clone());
    let facts = pending.skills.iter().find(|facts| facts.id == id);
    let sourced = match facts {
        Some(facts) => EditedSkill::of_install(workspace, facts)?,
        None => None,
    };
    let Some(mut edited) = sourced else {
        edit.writes.push(Op::write(main, Some(Digest::of(bytes)), file));
        edit.changes.push(Change::new(Action::Update, root.scope(), &root.path, name, Vec::new()));
        return Ok(edit);
    };

    if let Some((key, _)) =
        frontmatter_keys(skill).find(|(key, _)| edited.recipe.overrides.iter().any(|(other, _)| other == key))
    {
        let message = t!("the manifest overrides `{key}` of `{name}`", "清单覆盖了 `{name}` 的 `{key}`");
        return Err(Problem::new(ErrorKind::Overridden, message)
            .hint(t!("change `frontmatter` on its entry", "请修改其条目中的 `frontmatter`")));
    }
    if workspace.install(root_id, name).is_none_or(|install| install.recipe != edited.recipe.digest()) {
        let message =
            t!("the source of `{name}` has changes that are not applied yet", "`{name}` 的来源有尚未应用的改动");
        return Err(Problem::new(ErrorKind::Conflict, message).remedy(Remedy::ApplyFirst));
    }
    edited.set_file(MAIN, file);
    edited.save(workspace, &mut edit)?;
    Ok(edit)
}

/// The frontmatter keys that are given, each with its value.
fn frontmatter_keys(skill: &Authored) -> impl Iterator<Item = (&'static str, &str)> {
    let keys = [("description", &skill.description), ("whenToUse", &skill.when_to_use)];
    keys.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?)))
}

/// A skill's Markdown file with the given parts replaced.
fn rewritten(bytes: &[u8], skill: &Authored) -> Result<NewFile> {
    let rewrite = || -> Result<NewFile, Text> {
        let (mut file, _) = repair::mend_as(bytes, &skill.name)?;
        for (key, value) in frontmatter_keys(skill) {
            if value.is_empty() {
                file.remove(key)?;
            } else {
                file.set(key, &value.into())?;
            }
        }
        if let Some(content) = &skill.content {
            file.set_body(&content.replace('\0', ""))?;
        }
        judge(file.text.as_bytes())?;
        Ok(NewFile::of(file.text))
    };
    let unloadable = |reason| {
        Problem::new(ErrorKind::Frontmatter, t!("dsh would not load the result", "dsh 将无法加载结果").because(&reason))
    };
    let file = rewrite().map_err(unloadable)?;
    if file.size > limits::TEXT_BYTES {
        return Err(limits::too_large(limits::TEXT_BYTES));
    }
    Ok(file)
}
