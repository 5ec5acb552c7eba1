//! What a person should see before trusting new instructions: the diff, scripts, and hidden characters.

use std::path::Path;

use super::reconcile::Study;
use crate::base::content::{Content, NewFile};
use crate::base::limits::SKILL_FILE_BYTES;
use crate::base::stamp::under;
use crate::base::text::{is_invisible, some_of};
use crate::base::{Env, HashSet, lines, paths, t};
use crate::host::{MAIN, OFF};
use crate::observe::{Site, Slot};
use crate::plan::Outcome;
use crate::resolve::render::Recipe;
use crate::transaction::Verb;
use crate::transaction::bases::Bases;

const SCRIPTS: [&str; 17] =
    ["sh", "bash", "zsh", "fish", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "ps1", "bat", "cmd", "vbs", "exe"];

/// Flags the changes of a plan, and writes its diff if that is wanted.
pub(super) fn annotate(env: &Env, study: &mut Study, mut diff: Option<&mut String>) {
    for (slot, outcome) in study.slots.iter().zip(&mut study.plan.outcomes) {
        let (mut scripts, mut hidden) = (Vec::new(), Vec::new());
        let root = &study.inputs.places.all[slot.place].root;
        for op in &outcome.ops {
            let removed =
                op.old.files.iter().filter(|_| op.verb == Verb::Remove).map(|(path, _)| (path.as_str(), None));
            let unknown =
                [("", None), (MAIN, None)].into_iter().filter(|_| op.verb == Verb::Remove && op.old.files.is_empty());
            let written = op.item.iter().flat_map(|item| item.files()).map(|(path, file)| (path, Some(file)));
            for (inner, new) in removed.chain(unknown).chain(written) {
                let path = under(&op.path, inner);
                let old = (op.verb != Verb::Put && path.is_file()).then(|| Content::File(path.clone()).text());
                let text = new.map(|file| file.content.text());
                let short = paths::slashed(path.strip_prefix(root).unwrap_or(&path));
                scripts.extend(
                    new.filter(|file| is_script(&path, file, text.as_ref().and_then(Option::as_deref)))
                        .map(|_| short.clone()),
                );
                hidden.extend(
                    new.filter(|file| hides_text(old.as_ref().and_then(Option::as_deref), file)).map(|_| short),
                );
                diff.iter_mut()
                    .for_each(|diff| **diff += &file_diff(&env.show(&path), ["", ""], old.clone(), text.clone()));
            }
        }
        if let Some(change) = outcome.changes.first_mut() {
            change.flags.extend(
                (!scripts.is_empty()).then(|| {
                    t!("new or changed scripts: {list}", "新增或改动的脚本：{list}", list = some_of(&scripts))
                }),
            );
            change.flags.extend((!hidden.is_empty()).then(|| {
                t!("invisible Unicode in {list}", "{list} 中含有不可见的 Unicode 字符", list = some_of(&hidden))
            }));
        }
        if let Some(diff) = &mut diff {
            let site = slot.install().map(|install| Site::of(install, &study.inputs.scans[slot.place]));
            **diff += &slot
                .rejected_recipe()
                .and_then(|recipe| rejected_patch(env, root, site.as_ref(), recipe))
                .unwrap_or_default();
            **diff += &both_sides(env, root, site, slot, outcome, study.bases);
        }
    }
}

fn is_script(path: &Path, file: &NewFile, text: Option<&str>) -> bool {
    let extension = path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).unwrap_or_default();
    let is_prose = extension == "md" || OFF.ends_with(&extension) && !extension.is_empty();
    SCRIPTS.contains(&extension.as_str())
        || (file.executable && !is_prose)
        || text.is_some_and(|text| text.starts_with("#!"))
}

/// Whether a line that is new holds a character that a reader would not see.
fn hides_text(old: Option<&str>, new: &NewFile) -> bool {
    let Some(text) = new.content.bytes(SKILL_FILE_BYTES).ok().and_then(|bytes| String::from_utf8(bytes).ok()) else {
        return false;
    };
    let known: HashSet<_> = old.into_iter().flat_map(str::lines).collect();
    text.trim_start_matches('\u{feff}').lines().any(|line| line.contains(is_invisible) && !known.contains(line))
}

/// Each side is `None` if there is no file, and `Some(None)` if it is not text.
fn file_diff(name: &str, labels: [&str; 2], old: Option<Option<String>>, new: Option<Option<String>>) -> String {
    let heading =
        |side: &Option<_>, label: &str| if side.is_some() { format!("{name}{label}") } else { "/dev/null".into() };
    let (from, to) = (heading(&old, labels[0]), heading(&new, labels[1]));
    match old.unwrap_or(Some(String::new())).zip(new.unwrap_or(Some(String::new()))) {
        Some((old, new)) => lines::diff(&from, &old, &to, &new),
        None => format!("Binary files {from} and {to} differ\n"),
    }
}

/// The patch as it stands, and each file that it no longer fits against the source's.
fn rejected_patch(env: &Env, root: &Path, site: Option<&Site>, recipe: &Recipe) -> Option<String> {
    let (mut diff, (salvaged, rejected)) = (recipe.patch.as_ref()?.text.clone(), recipe.salvaged().ok()?);
    let theirs = salvaged.render().ok()?.files;
    for (path, file) in rejected.iter().filter_map(|path| Some((path, site?.file(root, path)))) {
        let source = theirs.iter().find(|(other, _)| other == path).map(|(_, file)| file.content.text());
        diff +=
            &file_diff(&env.show(&file), [" (yours)", " (source)"], Some(Content::File(file.clone()).text()), source);
    }
    Some(diff)
}

/// Local edits against what was installed and, where they collide, the source's changes against the same.
fn both_sides(env: &Env, root: &Path, site: Option<Site>, slot: &Slot, outcome: &Outcome, bases: &Bases) -> String {
    let delivery = slot.delivery.as_deref().and_then(|delivery| delivery.as_ref().ok());
    let Some(site) = site.or_else(|| Some(delivery?.site.clone())) else { return String::new() };
    let mut diff = String::new();
    for path in outcome.conflicts.iter().chain(outcome.edited.iter().filter(|path| !outcome.conflicts.contains(path))) {
        let (file, is_conflict) = (site.file(root, path), outcome.conflicts.contains(path));
        let yours = file.is_file().then(|| Content::File(file.clone()).text());
        let theirs =
            || delivery?.rendered.files.iter().find(|(other, _)| other == path).map(|(_, file)| file.content.text());
        let base = slot
            .install()
            .and_then(|install| install.files.iter().find(|owned| owned.path == *path))
            .and_then(|owned| bases.get(owned.digest));
        let name = env.show(&file);
        if base.is_some() || !is_conflict {
            diff += &file_diff(&name, [" (installed)", " (yours)"], Some(base.clone()), yours.clone());
        }
        diff += &match base {
            _ if !is_conflict => String::new(),
            Some(_) => file_diff(&name, [" (installed)", " (source)"], Some(base), theirs()),
            None => file_diff(&name, [" (yours)", " (source)"], yours, theirs()),
        };
    }
    diff
}
