//! What dsh will offer after operations that the planner did not make, such as those of an undo.

use std::collections::BTreeMap;
use std::path::Path;

use crate::api::Catalog;
use crate::base::content::Content;
use crate::base::stamp::under;
use crate::base::{HashMap, limits, paths};
use crate::host::catalog::collate;
use crate::host::frontmatter::{Head, judge};
use crate::host::scan::main_file;
use crate::host::{MAIN, OFF, mask};
use crate::transaction::{Item, Op, Verb};
use crate::workspace::{Holder, PlannedHolders, Root, SkillId, Workspace};

/// What dsh makes of each Markdown file in a root that it can load, on or off, by its path in the root.
type Heads = BTreeMap<String, Head>;

pub(crate) fn catalog_after_ops(workspace: &Workspace, ops: &[Op]) -> Catalog {
    let mut planned = PlannedHolders::default();
    let mut stays_down = false;
    for &id in &workspace.roots.current {
        let root = &workspace.roots[id];
        stays_down |= root.scan.hazards.iter().any(|hazard| !ops.iter().any(|op| hazard.path.starts_with(&op.path)));
        if !ops.iter().any(|op| op.path.starts_with(&root.path)) {
            continue;
        }
        for head in root.scan.entries.iter().filter_map(|entry| entry.head()) {
            planned.set(&SkillId::new(id, &head.name), Holder::Nobody);
        }
        for (name, holder) in holders(&heads_after(root, ops), &workspace.env.locale) {
            planned.set(&SkillId::new(id, name), holder);
        }
    }
    workspace.catalog_after(&planned, stays_down)
}

fn heads_after(root: &Root, ops: &[Op]) -> Heads {
    let entries = root.scan.entries.iter();
    let mut heads: Heads = entries
        .filter_map(|entry| Some((main_file(&entry.file_name, entry.flat, entry.on), entry.head()?.clone())))
        .collect();
    let inside = |path: &Path| path.strip_prefix(&root.path).ok().map(paths::slashed);
    for op in ops {
        let Some(path) = inside(&op.path) else { continue };
        // The path is a Markdown file itself, or a skill's folder with one in it.
        let inner_paths = ["", MAIN, &[MAIN, OFF].concat()].map(String::from);
        match (&op.verb, &op.item) {
            (Verb::Tidy, _) => {}
            (Verb::Rename(to), _) => {
                let head = heads.remove(&path).or_else(|| read_head(Content::File(op.path.clone())));
                heads.extend(inside(to).zip(head));
            }
            (_, item) => {
                for inner in inner_paths {
                    let full = paths::join(&path, &inner);
                    heads.remove(&full);
                    if is_loaded(full.trim_end_matches(OFF))
                        && let Some(head) =
                            item.as_ref().and_then(|item| content_of(item, &inner, &op.path)).and_then(read_head)
                    {
                        heads.insert(full, head);
                    }
                }
            }
        }
    }
    heads
}

/// Whether dsh reads the file at this path in a root.
fn is_loaded(path: &str) -> bool {
    match path.split_once('/') {
        Some((_, inner)) => inner == MAIN,
        None => path.ends_with(".md"),
    }
}

/// The file at `inner` within an item that is put at `destination`.
fn content_of(item: &Item, inner: &str, destination: &Path) -> Option<Content> {
    let target = match item {
        Item::Link(target) => target.clone(),
        Item::Copy(from) | Item::ChangedCopy(from, _) => std::fs::read_link(from).unwrap_or_else(|_| from.clone()),
        Item::File(_) | Item::Folder(_) => {
            return item.files().into_iter().find(|(path, _)| *path == inner).map(|(_, file)| file.content.clone());
        }
    };
    // A link's target goes by where the link will be.
    Some(Content::File(under(&paths::absolute(destination.parent()?, target), inner)))
}

fn read_head(content: Content) -> Option<Head> {
    judge(&content.bytes(limits::SKILL_FILE_BYTES).ok()?).ok()
}

fn holders<'a>(heads: &'a Heads, locale: &str) -> Vec<(&'a str, Holder)> {
    let mut winners = HashMap::<&str, (&str, &Head)>::default();
    for (path, head) in heads.iter().filter(|(path, _)| is_loaded(path)) {
        let file_name = path.split('/').next().unwrap_or(path);
        if winners.get(&*head.name).is_none_or(|(other, _)| collate(locale, file_name, other).is_lt()) {
            winners.insert(&head.name, (file_name, head));
        }
    }
    let holder = |(name, (file_name, head)): (&'a str, (&str, &Head))| {
        let is_mask = !head.offered() && file_name == mask::file_name(name);
        (name, if is_mask { Holder::Mask } else { Holder::Skill(head.into()) })
    };
    winners.into_iter().map(holder).collect()
}
