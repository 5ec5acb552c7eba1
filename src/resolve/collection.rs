//! Which skills a collection stands for.

use std::sync::Arc;

use super::supply::{Policy, Refresh, unpinned};
use crate::base::ErrorKind;
use crate::base::pattern::Patterns;
use crate::base::text::did_you_mean;
use crate::base::{HashSet, Problem, Result, t};
use crate::host::name;
use crate::manifest::set::ManifestFile;
use crate::manifest::{Collection, Section};
use crate::source::discover::Found;
use crate::source::{Kind, Source, Sources};

pub(crate) struct Expansion {
    pub source: Arc<Source>,
    pub deep: bool,
    /// Each under its installed name.
    pub members: Vec<(String, Found)>,
    pub problems: Vec<Problem>,
}

pub(super) fn expand(
    sources: &Sources,
    policy: &Policy,
    by: &ManifestFile,
    section: &Section,
    collection: &Collection,
) -> Result<Expansion> {
    let spec = &collection.source;
    let pin = by.lock.collection(&section.id(), spec).filter(|_| !matches!(policy.refresh, Refresh::All));
    if pin.is_none() && spec.kind != Kind::Path && policy.locked {
        return Err(unpinned(by));
    }
    let eager = spec.subdir.is_empty() && collection.include.is_none();
    let expansion = members(sources.get(spec, pin.map(|pin| pin.revision()), eager)?, collection)?;
    // Updating every member by name is updating the collection.
    if pin.is_some()
        && !expansion.members.is_empty()
        && expansion.members.iter().all(|(name, _)| policy.refresh.covers(name))
    {
        return members(sources.get(spec, None, eager)?, collection);
    }
    Ok(expansion)
}

fn members(source: Arc<Source>, collection: &Collection) -> Result<Expansion> {
    let subdir = &collection.source.subdir;
    let mut layout = source.layout(subdir, !collection.include_paths.is_empty())?;
    // Below a skill at the very top, `include` can only mean the skills inside it.
    let reaches_inside = collection.include.is_some()
        && layout.skills.iter().any(|found| found.path == *subdir && !found.unusual && !found.main.is_empty());
    let deep = reaches_inside || !collection.include_paths.is_empty();
    if reaches_inside {
        layout = source.layout(subdir, true)?;
    }
    let mut expansion = Expansion { source, deep, members: Vec::new(), problems: Vec::new() };
    let path_of = |found: &Found| {
        found.path.strip_prefix(subdir.as_str()).unwrap_or(&found.path).trim_start_matches('/').to_owned()
    };
    for found in &layout.skills {
        let (path, own_name) = (path_of(found), found.name.as_deref().unwrap_or_default());
        let name = format!("{}{own_name}", collection.prefix);
        let named = |patterns: &Patterns| patterns.is_match(own_name) || patterns.is_match(&name);
        let is_usual = !found.unusual || (reaches_inside && !path.starts_with('.'));
        let included = collection.include_paths.is_match(&path)
            || (is_usual
                && collection.include.as_ref().is_none_or(|include| named(include) || include.is_match(&path)));
        if !included || named(&collection.exclude) || collection.exclude.is_match(&path) {
            continue;
        }
        if found.name.is_some() && name::check(&name).is_ok() {
            expansion.members.push((name, found.clone()));
        } else {
            expansion.problems.push(
                Problem::new(
                    ErrorKind::Name,
                    t!("the skill in `{path}` has no name that dsh accepts", "`{path}` 中的技能没有 dsh 可接受的名称"),
                )
                .hint(t!(
                    "exclude it, and give it an entry of its own with `subdir = \"{full}\"`",
                    "请将其排除，并为它单独写一个带 `subdir = \"{full}\"` 的条目",
                    full = found.path
                )),
            );
        }
    }
    let offered: HashSet<_> =
        layout.skills.iter().flat_map(|found| found.name.iter().cloned().chain([path_of(found)])).collect();
    let is_offered = |name: &str| {
        offered.contains(name) || name.strip_prefix(&collection.prefix).is_some_and(|name| offered.contains(name))
    };
    for name in collection.include_names.iter().filter(|name| !is_offered(name)) {
        let problem = Problem::new(
            ErrorKind::NotInSource,
            t!("`include` names `{name}`, which the source does not have", "`include` 中的 `{name}` 在来源中不存在"),
        );
        expansion.problems.push(problem.hint(did_you_mean(name, offered.iter().map(String::as_str))));
    }
    Ok(expansion)
}
