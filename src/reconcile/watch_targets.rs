//! Collects the paths on which a run's result depends.

use super::reconciliation::Reconciliation;
use crate::api::WatchTargets;
use crate::manifest::lock::Lock;
use crate::source::{Kind, Spec, tree};

/// The files that the stat caches have looked at are not among them; the caches list those themselves.
pub(crate) fn watch_targets(reconciliation: &Reconciliation) -> WatchTargets {
    let workspace = &reconciliation.workspace;
    let local_path = |spec: &Spec| if spec.kind == Kind::Path { spec.local.clone() } else { None };
    let mut targets = WatchTargets { missed: workspace.sources.remote.missed(), ..WatchTargets::default() };

    for (_, file) in workspace.manifests.iter() {
        targets.paths.extend([file.path().to_owned(), Lock::path(file.folder())]);
        targets.paths.extend(file.manifest.sections.iter().filter_map(|section| section.named_project.clone()));
    }
    for (_, root) in workspace.roots.iter() {
        targets.paths.extend([root.path.clone(), root.dsh_path.clone()]);
        targets.folders.push(root.path.clone());
        // A folder that is no skill yet may become one.
        let others = root.scan.others.iter().filter(|name| !name.starts_with('.') && !tree::is_generated(name));
        targets.folders.extend(others.map(|name| root.path.join(name)));

        for section in root.sections.iter().map(|&section| &workspace.manifests[section]) {
            targets.paths.extend(section.sources().filter_map(local_path));
            targets.paths.extend(section.entries.iter().filter_map(|entry| entry.patch.clone()));
            targets.folders.extend(section.collections.iter().filter_map(|collection| local_path(&collection.source)));
        }
    }
    // No cache knows the files of a source that could not be read.
    for (root, name, _) in reconciliation.sourced.iter().filter(|(.., result)| result.is_err()) {
        targets.folders.extend(workspace.declaration(root, name).source().and_then(|source| local_path(source.spec)));
    }
    targets
}
