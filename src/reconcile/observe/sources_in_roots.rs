//! Finds the sources and manifests that lie inside a root, since changing those entries would change them.

use std::path::{Path, PathBuf};

use crate::base::stamp::under;
use crate::base::{HashMap, HashSet, paths};
use crate::reconcile::desired::SourcedSkills;
use crate::source::Source;
use crate::workspace::Workspace;

/// Every path in a root that is, or holds, a source or a manifest.
pub(super) fn find(workspace: &Workspace, sourced: &SourcedSkills) -> HashSet<PathBuf> {
    let inputs = local_inputs(workspace, sourced);
    // Most sources are siblings, so each parent is resolved only once.
    let mut real_parents = HashMap::<&Path, PathBuf>::default();
    let mut found = HashSet::default();
    for path in &inputs {
        let real = match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) if !path.is_symlink() => {
                real_parents.entry(parent).or_insert_with(|| paths::real(parent)).join(name)
            }
            _ => paths::real(path),
        };
        if workspace.roots.contain(&real) {
            found.extend(real.ancestors().map(Path::to_owned));
        }
    }
    found
}

/// The manifests, their local sources, and the skills within those, any of which may be a link into a root.
fn local_inputs(workspace: &Workspace, sourced: &SourcedSkills) -> HashSet<PathBuf> {
    let mut inputs = HashSet::default();
    let manifests = workspace.manifests.iter().map(|(_, file)| file).chain(&workspace.manifests.bystanders);
    for file in manifests {
        inputs.insert(file.path().to_owned());
        let specs = file.manifest.sections.iter().flat_map(|section| section.sources());
        inputs.extend(specs.filter_map(|spec| Some(under(spec.local.as_ref()?, &spec.subdir))));
    }
    // What is inside an archive has no path of its own to resolve.
    let is_folder = |source: &Source| source.local("").is_some_and(|path| !path.is_file());
    for collection in workspace.collections.iter().filter(|read| read.source.as_deref().is_some_and(is_folder)) {
        inputs
            .extend(collection.members.values().flatten().filter_map(|member| member.source.local(&member.found.path)));
    }
    for skill in sourced.iter().filter_map(|(.., result)| result.as_ref().ok()) {
        if let Some(path) = skill.local_path()
            && !inputs.contains(&path)
            && is_folder(&skill.source)
        {
            inputs.insert(path);
        }
    }
    inputs
}

/// Whether a root lies inside a source's folder.
pub(super) fn holds_root(source: &Path, root: &Path) -> bool {
    // The names alone rule out most sources, without resolving their paths.
    let shares_name = root.iter().any(|part| source.file_name().is_none_or(|name| name == part));
    (shares_name || source.is_symlink()) && root.starts_with(paths::real(source))
}
