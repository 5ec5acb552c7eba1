//! Copies files to beside a manifest, where they become a source.
//!
//! Invariant: no secret reaches the dotfiles. Whatever is left out is listed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::content::{Content, NewFile};
use crate::base::{Digest, ErrorKind, Problem, Result, paths, t};
use crate::host::{frontmatter, repair};
use crate::manifest::set::ManifestId;
use crate::reconcile::desired::SourcedSkill;
use crate::reconcile::desired::files::Files;
use crate::reconcile::desired::recipe::{main_bytes, unloadable};
use crate::source::secrets::{Secrets, holds_private_key};
use crate::source::tree::Tree;
use crate::source::{Source, Sources, Spec};
use crate::transaction::{Item, Op};
use crate::workspace::{Edit, Workspace};

/// A skill's files, ready to be written beside a manifest.
pub(super) struct SkillFiles {
    pub files: Files,
    pub flat: bool,
    pub left_out: Vec<String>,
}

impl SkillFiles {
    /// Reads the skill at `path`, on or off. It must be one that dsh loads, or can be made to.
    pub fn read(sources: &Sources, path: &Path, name: &str) -> Result<Self> {
        let SourcedSkill { source, tree, .. } = SourcedSkill::whole(sources.lenient(path))?;
        Self::without_secrets(&source, &tree, name, Some(path))
    }

    /// `folder` is where the skill is, if it is on this machine.
    pub fn without_secrets(source: &Arc<Source>, tree: &Tree, name: &str, folder: Option<&Path>) -> Result<Self> {
        let verdicts = Secrets::of_tree(folder, tree);
        let all = tree.files.iter().map(|file| (file.path.clone(), source.file(file)));
        let (secrets, files): (Files, Files) = all.partition(|(path, file)| verdicts.has(path, file));

        let main = main_bytes(&files)?;
        let (repaired, _) = repair::mend_as(&main, name).map_err(unloadable)?;
        frontmatter::judge(repaired.text.as_bytes()).map_err(|reason| unloadable(repair::blame(&main, reason)))?;
        if holds_private_key(&repaired.text) {
            return Err(Problem::new(
                ErrorKind::Secret,
                t!("its SKILL.md holds a private key", "它的 SKILL.md 含有私钥"),
            )
            .hint(t!("move the key to a file of its own", "请将私钥移到单独的文件中")));
        }
        let mut left_out: Vec<_> = secrets.into_iter().map(|(path, _)| path).collect();
        left_out.extend(tree.left_out.iter().chain(&tree.missing).cloned());
        Ok(Self { files, flat: tree.flat, left_out })
    }

    /// Has the run write the files to `my-skills/`, and returns the source that they will be.
    pub fn add_to_my_skills(self, workspace: &Workspace, edit: &mut Edit, manifest: ManifestId, name: &str) -> Spec {
        let folder = workspace.manifests[manifest].folder();
        let ending = if self.flat { ".md" } else { "" };
        let path = free_path(edit, &folder.join("my-skills"), name, ending, |path| self.are_at(path));
        if !self.left_out.is_empty() {
            let list = self.left_out.join(", ");
            edit.notes.push(t!("{name}: not copied to my-skills: {list}", "{name}：未复制到 my-skills：{list}"));
        }
        if !paths::occupied(&path) {
            let item = match &self.files[..] {
                [(_, only)] if self.flat => Item::File(only.clone()),
                _ => Item::Folder(self.files.clone()),
            };
            edit.writes.push(Op::put(path.clone(), item));
            edit.new_sources.insert(path.clone(), future_source(&path, self.files, self.flat));
        }
        Spec::of_path(&path).written_from(folder, &workspace.env)
    }

    /// Whether `path` has all these files already.
    fn are_at(&self, path: &Path) -> bool {
        self.files.iter().all(|(inner, file)| {
            let on_disk = if self.flat { path.to_owned() } else { path.join(inner) };
            Digest::of_file(&on_disk).is_ok_and(|digest| digest == file.digest)
        })
    }
}

/// Has the run copy an archive to `vendor/`, unless it is there already, and returns its path there.
pub(super) fn add_archive(edit: &mut Edit, folder: &Path, archive: &Path, source: &Arc<Source>) -> Result<PathBuf> {
    let file = NewFile::measure(Content::File(archive.to_owned()), false)?;
    let file_name = archive.file_name().unwrap_or_default().to_string_lossy();
    let (stem, ending) = file_name.split_at(file_name.trim_end_matches(".gz").rfind('.').unwrap_or(file_name.len()));
    let is_same = |path: &Path| Digest::of_file(path).is_ok_and(|digest| digest == file.digest);
    let path = free_path(edit, &folder.join("vendor"), stem, ending, is_same);
    if !paths::occupied(&path) {
        edit.writes.push(Op::put(path.clone(), Item::File(file)));
        edit.new_sources.insert(path.clone(), source.clone());
    }
    Ok(path)
}

/// The skill at `path` as it will be once the run has written it.
pub(super) fn future_source(path: &Path, mut files: Files, flat: bool) -> Arc<Source> {
    // A flat skill's one file is the source itself.
    if flat && let [(inner, _)] = &mut files[..] {
        inner.clear();
    }
    Source::of_files(path, files)
}

/// `<folder>/<stem><ending>`, numbered if something else is there or is about to be.
pub(super) fn free_path(
    edit: &Edit,
    folder: &Path,
    stem: &str,
    ending: &str,
    is_same: impl Fn(&Path) -> bool,
) -> PathBuf {
    let mut path = folder.join(format!("{stem}{ending}"));
    for number in 2.. {
        let is_planned = edit.new_sources.contains_key(&path) || edit.changed_patches.contains_key(&path);
        if !is_planned && (!paths::occupied(&path) || is_same(&path)) {
            break;
        }
        path = folder.join(format!("{stem}-{number}{ending}"));
    }
    path
}
