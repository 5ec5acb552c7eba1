//! Confines a project's manifest that was merely found to its project.

use std::path::{Path, PathBuf};

use super::lock::Lock;
use super::model::{Manifest, Section};
use crate::base::{Env, ErrorKind, Problem, Remedy, Result, Text, git_folder, paths, t};
use crate::host::Scope;
use crate::source::{Kind, Spec, git};

/// Accepts the path of a found manifest. `real` is where it leads.
pub(super) fn check_path(env: &Env, path: &Path, real: &Path) -> Result<()> {
    let refuse = |reason| Problem::new(ErrorKind::Untrusted, reason).within(path.display());
    Bounds::new(env).confine(real).map_err(|reason| refuse(reason).remedy(Remedy::TrustManifest))
}

/// Accepts a found manifest that reads and writes only its own project's files.
pub(super) fn check_manifest(env: &Env, manifest: &Manifest) -> Result<()> {
    let refuse = |offset, reason| {
        manifest.document.problem(ErrorKind::Untrusted, offset..offset, reason).remedy(Remedy::TrustManifest)
    };
    let bounds = Bounds::new(env);
    let check = |offset, path: &Path| bounds.confine(&paths::real(path)).map_err(|reason| refuse(offset, reason));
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
            bounds.confine_root(&paths::real(folder)).map_err(|reason| refuse(section.offset, reason))?;
        }
        for (offset, source) in sources(section) {
            bounds.confine_source(source).map_err(|reason| refuse(offset, reason))?;
        }
        for entry in &section.entries {
            entry.patch.iter().try_for_each(|patch| check(entry.offset, patch))?;
        }
    }
    Ok(())
}

/// The sources that a section reads, each with the offset of its line.
fn sources(section: &Section) -> impl Iterator<Item = (usize, &Spec)> {
    let of_entries = section.entries.iter().filter_map(|entry| Some((entry.offset, entry.source.as_ref()?)));
    of_entries.chain(section.collections.iter().map(|collection| (collection.offset, &collection.source)))
}

/// What a found manifest may reach. All paths are real ones.
struct Bounds {
    project: PathBuf,
    home: PathBuf,
    /// The folders in the project that are the user's and not the project's, such as the global root.
    users_own: Vec<PathBuf>,
}

impl Bounds {
    fn new(env: &Env) -> Self {
        let project = paths::real(env.project());
        let roots = [Scope::Global, Scope::Agents, Scope::Bundled].map(|scope| scope.root(env, &project));
        let own = roots.into_iter().flatten().chain([env.dsh_home.clone(), env.downloads()]);
        let is_in_project = |folder: &PathBuf| folder.starts_with(&project) && *folder != project;
        let users_own = own.map(|folder| paths::real(&folder)).filter(is_in_project).collect();
        Self { home: paths::real(&env.home), project, users_own }
    }

    /// Accepts a path that is inside the project, and neither among git's own files nor the user's.
    fn confine(&self, real: &Path) -> Result<(), Text> {
        match real.strip_prefix(&self.project) {
            Ok(_) if self.users_own.iter().any(|own| real.starts_with(own)) => Err(belongs_to_user(real)),
            Ok(inside) if !inside.iter().any(git_folder::is_its_name) => Ok(()),
            _ => Err(outside(real)),
        }
    }

    /// Accepts a folder that skills are written to.
    fn confine_root(&self, real: &Path) -> Result<(), Text> {
        // Where the project holds the home folder, being inside it keeps nothing private.
        if self.home.starts_with(&self.project) {
            return Err(belongs_to_user(&self.home));
        }
        match self.users_own.iter().find(|own| own.starts_with(real)) {
            Some(own) => Err(belongs_to_user(own)),
            None => self.confine(real),
        }
    }

    fn confine_source(&self, source: &Spec) -> Result<(), Text> {
        let Some(local) = &source.local else { return Ok(()) };
        self.confine(&paths::real(local))?;
        if source.kind != Kind::Git {
            return self.confine(&paths::real(&local.join(&source.subdir)));
        }
        // Git gets such an address as it is written, and a `..` after a link leads elsewhere than it seems to.
        if let Some(written) = source.written.strip_prefix("file://")
            && written.trim_matches('/') != paths::slashed(local).trim_matches('/')
        {
            return Err(t!(
                "a project's manifest may give a `file://` address only as a plain, full path",
                "项目清单中的 `file://` 地址只能是普通的完整路径"
            ));
        }
        git::way_out(&self.project, local).map_or(Ok(()), |path| Err(outside(&path)))
    }
}

fn outside(path: &Path) -> Text {
    t!(
        "a project's manifest may not reach {path}, outside the project's files",
        "项目清单不能访问项目文件之外的 {path}",
        path = path.display()
    )
}

fn belongs_to_user(path: &Path) -> Text {
    t!(
        "a project's manifest may not reach {path}, which is your own folder and no project's",
        "项目清单不能访问 {path}，那是你自己的文件夹，不属于任何项目",
        path = path.display()
    )
}
