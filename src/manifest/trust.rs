//! Confines a project's manifest that was merely found to its project.

use std::path::Path;

use super::lock::Lock;
use super::model::{Manifest, Section};
use crate::base::{Env, ErrorKind, Problem, Remedy, Result, Text, paths, t};

/// Accepts the path of a found manifest. `real` is where it leads.
pub(super) fn check_path(env: &Env, path: &Path, real: &Path) -> Result<()> {
    let refuse = |reason| Problem::new(ErrorKind::Untrusted, reason).within(path.display());
    confine(env, real).map_err(|reason| refuse(reason).remedy(Remedy::TrustManifest))
}

/// Accepts a found manifest that reads and writes only its own project's files.
pub(super) fn check_manifest(env: &Env, manifest: &Manifest) -> Result<()> {
    let refuse = |offset, reason| {
        manifest.document.problem(ErrorKind::Untrusted, offset..offset, reason).remedy(Remedy::TrustManifest)
    };
    let check = |offset, path: &Path| confine(env, &paths::real(path)).map_err(|reason| refuse(offset, reason));
    check(0, &Lock::path(manifest.folder()))?;
    for section in &manifest.sections {
        if !section.scope.in_project() || section.named_project.is_some() {
            let id = section.id();
            return Err(refuse(
                section.offset,
                t!("a project's manifest may not change `{id}`", "项目清单不能修改 `{id}`"),
            ));
        }
        for folder in section.root(env, manifest).iter().chain(section.copy_to.iter().flatten()) {
            check(section.offset, folder)?;
        }
        for (offset, path) in local_inputs(section) {
            check(offset, &path)?;
        }
    }
    Ok(())
}

/// The sources and patches on this machine that a section reads, each with the offset of its line.
fn local_inputs(section: &Section) -> Vec<(usize, std::path::PathBuf)> {
    let local = |spec: &crate::source::Spec| Some(spec.local.as_ref()?.join(&spec.subdir));
    let mut inputs = Vec::new();
    for entry in &section.entries {
        let paths = [entry.source.as_ref().and_then(local), entry.patch.clone()];
        inputs.extend(paths.into_iter().flatten().map(|path| (entry.offset, path)));
    }
    for collection in &section.collections {
        inputs.extend(local(&collection.source).map(|path| (collection.offset, path)));
    }
    inputs
}

/// Accepts a real path that is inside the project and outside git's own files.
fn confine(env: &Env, real: &Path) -> Result<(), Text> {
    let is_git =
        |part: &std::ffi::OsStr| part.to_string_lossy().trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git");
    match real.strip_prefix(paths::real(env.project())) {
        Ok(inside) if !inside.iter().any(is_git) => Ok(()),
        _ => Err(t!(
            "a project's manifest may not reach {path}, outside the project's files",
            "项目清单不能访问项目文件之外的 {path}",
            path = real.display()
        )),
    }
}
