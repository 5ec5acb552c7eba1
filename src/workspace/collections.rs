//! Which skills each collection stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::ids::{RootId, SkillName};
use super::pins::{PinPolicy, Refresh, lock_outdated};
use super::roots::{Root, Roots};
use crate::base::pattern::Patterns;
use crate::base::text::did_you_mean;
use crate::base::{ErrorKind, HashSet, Problem, Result, t};
use crate::host::name;
use crate::manifest::Collection;
use crate::manifest::set::{ManifestFile, ManifestSet, SectionId};
use crate::source::discover::Found;
use crate::source::{Kind, Source, Sources};

/// A collection in force, and what came of reading its source.
pub(crate) struct ReadCollection {
    pub root: RootId,
    pub section: SectionId,
    /// Its position among the section's collections.
    pub index: usize,
    /// `None` if it can't be read, in which case nothing is known of its members.
    pub source: Option<Arc<Source>>,
    /// By installed name. A source can hold one name more than once.
    pub members: BTreeMap<SkillName, Vec<Member>>,
    pub problems: Vec<Problem>,
}

/// A skill that a collection offers.
pub(crate) struct Member {
    pub source: Arc<Source>,
    pub found: Found,
    /// Whether it took a deep search of the source to find the collection's members.
    pub is_deep: bool,
}

/// Reads the collections of every section in force.
pub(super) fn read_all(
    manifests: &ManifestSet,
    roots: &Roots,
    sources: &Sources,
    pins: &PinPolicy,
) -> Vec<ReadCollection> {
    let mut collections = Vec::new();
    for (root, Root { sections, .. }) in roots.iter() {
        for &section in sections {
            for index in 0..manifests[section].collections.len() {
                let (members, problems) = Default::default();
                collections.push(ReadCollection { root, section, index, source: None, members, problems });
            }
        }
    }
    collections.par_iter_mut().with_max_len(1).for_each(|read| {
        let section = &manifests[read.section];
        let file = &manifests[read.section.manifest];
        if let Err(problem) = read.fill(file, &section.id(), &section.collections[read.index], sources, pins) {
            read.source = None;
            read.members.clear();
            read.problems = vec![problem];
        }
    });
    collections
}

impl ReadCollection {
    fn fill(
        &mut self,
        file: &ManifestFile,
        section: &str,
        collection: &Collection,
        sources: &Sources,
        pins: &PinPolicy,
    ) -> Result<()> {
        let spec = &collection.source;
        let pin = match pins.refresh {
            Refresh::All => None,
            _ => file.lock.collection(section, spec),
        };
        if pin.is_none() && spec.kind != Kind::Path && pins.is_locked {
            return Err(lock_outdated(file));
        }
        let takes_everything = spec.subdir.is_empty() && collection.include.is_none();
        self.list_members(sources.get(spec, pin.map(|pin| pin.revision()), takes_everything)?, collection)?;

        // Updating every member by name is updating the collection.
        let updates_all = !self.members.is_empty() && self.members.keys().all(|name| pins.refresh.covers(name));
        if pin.is_some() && updates_all {
            self.list_members(sources.get(spec, None, takes_everything)?, collection)?;
        }
        Ok(())
    }

    fn list_members(&mut self, source: Arc<Source>, collection: &Collection) -> Result<()> {
        let subdir = &collection.source.subdir;
        let mut is_deep = !collection.include_paths.is_empty();
        let mut layout = source.layout(subdir, is_deep)?;
        // Below a skill at the very top, `include` can only mean the skills inside it.
        let is_top = |found: &Found| found.path == *subdir && !found.unusual && !found.main.is_empty();
        let reaches_inside = collection.include.is_some() && layout.skills.iter().any(is_top);
        if reaches_inside {
            is_deep = true;
            layout = source.layout(subdir, true)?;
        }

        self.members.clear();
        self.problems.clear();
        for found in layout.skills.iter().filter(|found| is_taken(collection, found, reaches_inside)) {
            match installed_name(collection, found) {
                Some(name) if name::check(&name).is_ok() => {
                    let member = Member { source: source.clone(), found: found.clone(), is_deep };
                    self.members.entry(name.as_str().into()).or_default().push(member);
                }
                _ => self.problems.push(nameless(collection, found)),
            }
        }
        self.problems.extend(unmatched_includes(collection, &layout.skills));
        self.source = Some(source);
        Ok(())
    }
}

fn installed_name(collection: &Collection, found: &Found) -> Option<String> {
    Some(format!("{}{}", collection.prefix, found.name.as_ref()?))
}

/// A skill's path as `include` and `exclude` write it, which is below the collection's `subdir`.
pub(super) fn path_in<'a>(collection: &Collection, found: &'a Found) -> &'a str {
    found.path.strip_prefix(&collection.source.subdir).unwrap_or(&found.path).trim_start_matches('/')
}

/// Whether `include` and `exclude` let a skill of the source in.
fn is_taken(collection: &Collection, found: &Found, reaches_inside: bool) -> bool {
    let path = path_in(collection, found);
    let own_name = found.name.as_deref().unwrap_or_default();
    let matches = |patterns: &Patterns| {
        !patterns.is_empty()
            && [own_name, &format!("{}{own_name}", collection.prefix), path].iter().any(|text| patterns.is_match(text))
    };
    let is_usual = !found.unusual || (reaches_inside && !path.starts_with('.'));
    let is_included =
        collection.include_paths.is_match(path) || (is_usual && collection.include.as_ref().is_none_or(matches));
    is_included && !matches(&collection.exclude)
}

fn nameless(collection: &Collection, found: &Found) -> Problem {
    let (path, full) = (path_in(collection, found), &found.path);
    let message = t!("the skill in `{path}` has no name that dsh accepts", "`{path}` 中的技能没有 dsh 可接受的名称");
    Problem::new(ErrorKind::Name, message).hint(t!(
        "exclude it, and give it an entry of its own with `subdir = \"{full}\"`",
        "请将其排除，并为它单独写一个带 `subdir = \"{full}\"` 的条目"
    ))
}

/// A problem for each plain name in `include` that the source does not have.
fn unmatched_includes(collection: &Collection, skills: &[Found]) -> Vec<Problem> {
    if collection.include_names.is_empty() {
        return Vec::new();
    }
    let names = skills.iter().filter_map(|found| found.name.as_deref());
    let offered: HashSet<_> = names.chain(skills.iter().map(|found| path_in(collection, found))).collect();
    let is_offered = |name: &str| {
        offered.contains(name) || name.strip_prefix(&collection.prefix).is_some_and(|name| offered.contains(name))
    };
    let problem = |name: &String| {
        let message =
            t!("`include` names `{name}`, which the source does not have", "`include` 中的 `{name}` 在来源中不存在");
        Problem::new(ErrorKind::NotInSource, message).hint(did_you_mean(name, offered.iter().copied()))
    };
    collection.include_names.iter().filter(|name| !is_offered(name)).map(problem).collect()
}
