//! Which manifests a command reads, and how far each is trusted.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::lock::Lock;
use super::{Manifest, Section};
use crate::base::ErrorKind;
use crate::base::document::Document;
use crate::base::{Digest, Env, Problem, Result, Text, paths, t};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// `$DSH_HOME/skills.toml`, or the file that it links to.
    User,
    /// Named with `-f`.
    Named,
    /// Merely found in the project, and so confined to it.
    Found,
}

#[derive(Clone)]
pub(crate) struct ManifestFile {
    pub manifest: Arc<Manifest>,
    pub role: Role,
    /// Whether this run reconciles it. One that is not still has a say in what the others may do.
    pub active: bool,
    /// Whether the text differs from the file's, because this run edits it.
    pub edited: bool,
    pub lock: Arc<Lock>,
    /// The digest of the lock file, if there is one.
    pub lock_on_disk: Option<Digest>,
}

impl ManifestFile {
    /// The manifest at `path`; `None` if nothing is there.
    pub fn read(env: &Env, path: &Path, role: Role) -> Result<Option<Self>> {
        let real = paths::real(path);
        if role == Role::Found {
            confine(env, &real)
                .map_err(|reason| untrusted(Problem::new(ErrorKind::Untrusted, reason).within(path.display())))?;
        }
        match Document::read(&real)? {
            Some(document) => Self::new(env, document, role).map(Some),
            None if path.is_symlink() => {
                let (link, target) = (path.display(), real.display());
                Err(Problem::new(
                    ErrorKind::Manifest,
                    t!("{link} links to {target}, which does not exist", "{link} 指向的 {target} 不存在"),
                )
                .hint(t!(
                    "if the file moved, run `dsh-skills init --link FILE`",
                    "如果文件已移动，请运行 `dsh-skills init --link FILE`"
                )))
            }
            None => Ok(None),
        }
    }

    /// A manifest that does not exist yet.
    pub fn start(env: &Env, path: &Path, role: Role) -> Result<Self> {
        Self::new(env, Document::new(paths::real(path), "version = 1\n".into()), role)
    }

    fn new(env: &Env, document: Document, role: Role) -> Result<Self> {
        let manifest = Manifest::parse(env, document)?;
        if role == Role::Found {
            check_trust(env, &manifest).map_err(untrusted)?;
        }
        let lock = Document::read(&Lock::path(manifest.folder()))?;
        Ok(Self {
            manifest: manifest.into(),
            role,
            active: true,
            edited: false,
            lock: lock.as_ref().map(Lock::parse).transpose()?.unwrap_or_default().into(),
            lock_on_disk: lock.and_then(|lock| lock.on_disk),
        })
    }

    /// Takes on edited text, which must pass the same checks as text read from disk.
    pub fn rewrite(&mut self, env: &Env, text: String) -> Result<()> {
        if text != self.manifest.document.text {
            *self = Self { edited: true, ..Self::new(env, self.manifest.document.with_text(text), self.role)? };
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        self.manifest.path()
    }
}

/// The manifests of one run, weakest first.
#[derive(Clone, Default)]
pub(crate) struct ManifestSet {
    pub manifests: Vec<ManifestFile>,
    /// Under `-f`, the usual manifests. What they declare is spared from pruning, and that is all.
    pub bystanders: Vec<ManifestFile>,
    /// Why the project's manifest was left out.
    pub problems: Vec<Problem>,
}

impl ManifestSet {
    /// The paths at which [`ManifestSet::load`] looks for a manifest.
    pub fn paths(env: &Env, file: Option<&Path>) -> Vec<PathBuf> {
        file.map_or_else(|| vec![env.project().join("skills.toml"), env.user_manifest()], |file| vec![file.to_owned()])
    }

    /// Reads `file` alone, or else the project's manifest and the user's. Any of them may be missing.
    pub fn load(env: &Env, file: Option<&Path>) -> Result<Self> {
        let user = paths::real(&env.user_manifest());
        let mut view = Self::default();
        if let Some(file) = file {
            let role = if paths::real(file) == user { Role::User } else { Role::Named };
            view.manifests.extend(ManifestFile::read(env, file, role)?);
            if view
                .manifests
                .iter()
                .flat_map(|loaded| &loaded.manifest.sections)
                .any(|section| section.prune == Some(true))
            {
                view.bystanders = Self::load(env, None).map(|usual| usual.manifests).unwrap_or_default();
                view.bystanders.retain(|loaded| loaded.path() != paths::real(file));
            }
            return Ok(view);
        }
        let project = env.project().join("skills.toml");
        if paths::occupied(&project) && paths::real(&project) != user {
            match ManifestFile::read(env, &project, Role::Found) {
                Ok(loaded) => view.manifests.extend(loaded),
                Err(problem) => view.problems.push(problem),
            }
        }
        view.manifests.extend(ManifestFile::read(env, &env.user_manifest(), Role::User)?);
        Ok(view)
    }

    pub fn active(&self) -> impl Iterator<Item = &ManifestFile> {
        self.manifests.iter().filter(|loaded| loaded.active)
    }
}

fn untrusted(problem: Problem) -> Problem {
    problem.hint(t!(
        "none of this manifest was applied. If you trust it, pass `-f skills.toml`, or make it your own with `dsh-skills init --link skills.toml`",
        "该清单未被应用。如果信任它，请加上 `-f skills.toml`，或用 `dsh-skills init --link skills.toml` 将其设为你的清单"
    ))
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

fn check_trust(env: &Env, manifest: &Manifest) -> Result<()> {
    let refuse = |offset, reason| manifest.document.problem(ErrorKind::Untrusted, offset..offset, reason);
    let check = |offset, path: &Path| confine(env, &paths::real(path)).map_err(|reason| refuse(offset, reason));
    check(0, &Lock::path(manifest.folder()))?;
    for section @ Section { offset, .. } in &manifest.sections {
        if !section.scope.in_project() || section.named_project.is_some() {
            let id = section.id();
            return Err(refuse(*offset, t!("a project's manifest may not change `{id}`", "项目清单不能修改 `{id}`")));
        }
        for folder in section.root(env, manifest).iter().chain(section.copy_to.iter().flatten()) {
            check(*offset, folder)?;
        }
        let entries = section.entries.iter().map(|entry| (entry.offset, entry.source.as_ref(), entry.patch.as_ref()));
        for (offset, source, patch) in
            entries.chain(section.collections.iter().map(|all| (all.offset, Some(&all.source), None)))
        {
            let local = source.and_then(|source| Some(source.local.as_ref()?.join(&source.subdir)));
            local.iter().chain(patch).try_for_each(|path| check(offset, path))?;
        }
    }
    Ok(())
}
