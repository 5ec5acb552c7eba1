//! Which manifests a command reads, and the ids by which the rest of the program names their parts.

use std::ops::Index;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::lock::Lock;
use super::model::{Manifest, Section};
use super::trust;
use crate::base::document::Document;
use crate::base::{Digest, Env, ErrorKind, Problem, Remedy, Result, paths, t};

/// A manifest of a [`ManifestSet`]. A greater one is stronger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ManifestId(usize);

/// One scope's table in a manifest. It is valid until that manifest is edited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SectionId {
    pub manifest: ManifestId,
    index: usize,
}

/// Where an entry or a collection is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    pub section: SectionId,
    /// In bytes from the start of the manifest.
    pub offset: usize,
}

/// How a manifest came to be read, which decides how far it is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// `$DSH_HOME/skills.toml`, or the file that it links to.
    User,
    /// Named with `-f`.
    Named,
    /// Merely found in the project, and so confined to it.
    Found,
}

/// A manifest with its lock.
#[derive(Clone)]
pub(crate) struct ManifestFile {
    pub manifest: Arc<Manifest>,
    pub role: Role,
    /// Whether the text differs from the file's, because this run edits it.
    pub is_edited: bool,
    pub lock: Arc<Lock>,
    /// The digest of the lock file, if there is one.
    pub lock_on_disk: Option<Digest>,
}

impl ManifestFile {
    /// The manifest at `path`; `None` if nothing is there.
    fn read(env: &Env, path: &Path, role: Role) -> Result<Option<Self>> {
        let real = paths::real(path);
        if role == Role::Found {
            trust::check_path(env, path, &real)?;
        }
        match Document::read(&real)? {
            Some(document) => Self::new(env, document, role).map(Some),
            None if path.is_symlink() => {
                let (link, target) = (path.display(), real.display());
                let message = t!("{link} links to {target}, which does not exist", "{link} 指向的 {target} 不存在");
                Err(Problem::new(ErrorKind::Manifest, message).remedy(Remedy::RelinkManifest))
            }
            None => Ok(None),
        }
    }

    /// A manifest that does not exist yet. It is written only if it is edited.
    fn start(env: &Env, path: &Path, role: Role) -> Result<Self> {
        Self::new(env, Document::new(paths::real(path), "version = 1\n".into()), role)
    }

    fn new(env: &Env, document: Document, role: Role) -> Result<Self> {
        let manifest = Manifest::parse(env, document)?;
        if role == Role::Found {
            trust::check_manifest(env, &manifest)?;
        }
        let (lock, lock_on_disk) = match Document::read(&Lock::path(manifest.folder()))? {
            Some(document) => (Lock::parse(&document)?, document.on_disk),
            None => (Lock::default(), None),
        };
        Ok(Self { manifest: manifest.into(), role, is_edited: false, lock: lock.into(), lock_on_disk })
    }

    /// The real path, behind any link.
    pub fn path(&self) -> &Path {
        self.manifest.path()
    }

    /// The folder that relative paths go by.
    pub fn folder(&self) -> &Path {
        self.manifest.folder()
    }

    pub fn text(&self) -> &str {
        &self.manifest.document.text
    }

    /// Whether the file is on disk.
    pub fn exists(&self) -> bool {
        self.manifest.document.on_disk.is_some()
    }

    /// Whether the file is missing, or holds nothing but comments. Such a manifest asks for no removal.
    pub fn is_blank(&self) -> bool {
        !self.exists() || self.manifest.is_blank
    }

    /// The comments of a blank file, as lines that more can follow.
    pub fn comments(&self) -> String {
        if !self.manifest.is_blank || self.text().trim().is_empty() {
            return String::new();
        }
        format!("{}\n", self.text().trim_end())
    }

    /// The text that an edit starts from. A blank file gets its version, below its comments.
    pub fn text_to_edit(&self) -> String {
        if self.manifest.is_blank { self.comments() + "version = 1\n" } else { self.text().to_owned() }
    }

    /// The reason that a blank file is not applied.
    pub fn blank_problem(&self) -> Option<Problem> {
        self.manifest.is_blank.then(|| {
            let message = t!("the manifest is blank, so nothing was changed", "清单为空，未做任何更改");
            Problem::new(ErrorKind::Manifest, message).within(self.path().display()).remedy(Remedy::StartManifest)
        })
    }
}

/// The manifests of one run.
#[derive(Clone, Default)]
pub(crate) struct ManifestSet {
    /// Weakest first.
    files: Vec<ManifestFile>,
    /// Under `-f`, the usual manifests. What they declare is spared from pruning, and that is all.
    pub bystanders: Vec<ManifestFile>,
    /// Why the project's manifest was left out.
    pub refused: Option<Problem>,
    /// Where the strongest manifest is looked for, whether or not it is there.
    pub expected_at: PathBuf,
}

impl ManifestSet {
    /// The paths at which [`ManifestSet::load`] looks for a manifest, weakest first.
    pub fn paths(env: &Env, file: Option<&Path>) -> Vec<PathBuf> {
        match file {
            Some(file) => vec![file.to_owned()],
            None => vec![env.project().join("skills.toml"), env.user_manifest()],
        }
    }

    /// Reads `file` alone, or else the project's manifest and the user's. Any of them may be missing.
    pub fn load(env: &Env, file: Option<&Path>) -> Result<Self> {
        match file {
            Some(file) => Self::load_one(env, file, role_of_named(env, file)),
            None => Self::load_usual(env),
        }
    }

    /// Reads a file that is about to become the user's manifest, or starts it.
    pub fn load_as_users(env: &Env, file: &Path) -> Result<Self> {
        let mut set = Self::load_one(env, file, Role::User)?;
        if set.files.is_empty() {
            set.files.push(ManifestFile::start(env, file, Role::User)?);
        }
        Ok(set)
    }

    fn load_one(env: &Env, file: &Path, role: Role) -> Result<Self> {
        let mut set = Self {
            files: ManifestFile::read(env, file, role)?.into_iter().collect(),
            expected_at: file.to_owned(),
            ..Self::default()
        };
        if set.sections().any(|(_, section)| section.prune == Some(true)) {
            set.bystanders = Self::load_usual(env).unwrap_or_default().files;
            set.bystanders.retain(|other| other.path() != paths::real(file));
        }
        Ok(set)
    }

    fn load_usual(env: &Env) -> Result<Self> {
        let mut set = Self { expected_at: env.user_manifest(), ..Self::default() };
        let project = env.project().join("skills.toml");
        if paths::occupied(&project) && paths::real(&project) != paths::real(&env.user_manifest()) {
            match ManifestFile::read(env, &project, Role::Found) {
                Ok(file) => set.files.extend(file),
                Err(problem) => set.refused = Some(problem),
            }
        }
        set.files.extend(ManifestFile::read(env, &env.user_manifest(), Role::User)?);
        Ok(set)
    }

    /// Starts the manifests that an edit may write to: `file` or the user's, and with `shared` the project's.
    pub fn start_missing(&mut self, env: &Env, file: Option<&Path>, shared: bool) -> Result<()> {
        let own = file.map_or_else(|| env.user_manifest(), Path::to_owned);
        if self.find(&paths::real(&own)).is_none() {
            self.files.push(ManifestFile::start(env, &own, role_of_named(env, &own))?);
        }
        let project = env.project().join("skills.toml");
        if shared && file.is_none() && self.find(&paths::real(&project)).is_none() {
            if let Some(refusal) = self.refused.take() {
                return Err(refusal);
            }
            self.files.insert(0, ManifestFile::start(env, &project, Role::Found)?);
        }
        Ok(())
    }

    /// Takes on a manifest's edited text, which must pass the same checks as text read from disk.
    pub fn rewrite(&mut self, env: &Env, id: ManifestId, text: String) -> Result<()> {
        let file = &mut self.files[id.0];
        if text != file.text() {
            let document = file.manifest.document.with_text(text);
            *file = ManifestFile { is_edited: true, ..ManifestFile::new(env, document, file.role)? };
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Weakest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (ManifestId, &ManifestFile)> {
        self.files.iter().enumerate().map(|(index, file)| (ManifestId(index), file))
    }

    /// The manifest with this real path.
    pub fn find(&self, path: &Path) -> Option<ManifestId> {
        self.iter().find(|(_, file)| file.path() == path).map(|(id, _)| id)
    }

    /// The sections of all the manifests, those of inactive layers too.
    pub fn sections(&self) -> impl Iterator<Item = (SectionId, &Section)> {
        self.iter().flat_map(|(manifest, file)| {
            let sections = file.manifest.sections.iter().enumerate();
            sections.map(move |(index, section)| (SectionId { manifest, index }, section))
        })
    }

    /// The name of the layer that a section is in.
    pub fn layer_of(&self, section: SectionId) -> Option<&str> {
        Some(&self[section.manifest].manifest.layers[self[section].layer?].name)
    }

    /// `file:line`, for messages.
    pub fn position(&self, line: Line) -> String {
        self[line.section.manifest].manifest.document.position(line.offset)
    }
}

fn role_of_named(env: &Env, file: &Path) -> Role {
    if paths::real(file) == paths::real(&env.user_manifest()) { Role::User } else { Role::Named }
}

impl Index<ManifestId> for ManifestSet {
    type Output = ManifestFile;

    fn index(&self, id: ManifestId) -> &ManifestFile {
        &self.files[id.0]
    }
}

impl Index<SectionId> for ManifestSet {
    type Output = Section;

    fn index(&self, id: SectionId) -> &Section {
        &self[id.manifest].manifest.sections[id.index]
    }
}
