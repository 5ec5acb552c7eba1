//! Copies files to beside a manifest, where they become a source.
//!
//! Invariant: no secret reaches the dotfiles. Whatever is left out is listed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::draft::Pen;
use crate::base::ErrorKind;
use crate::base::content::NewFile;
use crate::base::{Digest, Env, Problem, Result, paths, t};
use crate::host::{frontmatter, repair};
use crate::manifest::set::ManifestFile;
use crate::resolve::render::{main_bytes, unloadable};
use crate::resolve::supply::Goods;
use crate::source::secrets::{Ignored, holds_private_key, stays_out};
use crate::source::tree::Tree;
use crate::source::{Source, Sources, Spec};
use crate::transaction::{Item, Op};

/// A skill's files, ready to be written beside a manifest.
pub(super) struct Belongings {
    pub files: Vec<(String, NewFile)>,
    pub flat: bool,
    pub left_out: Vec<String>,
}

impl Belongings {
    /// Reads the skill at `path`, on or off. It must be one that dsh loads, or can be made to.
    pub fn read(sources: &Sources, path: &Path, name: &str) -> Result<Self> {
        let Goods { source, tree, .. } = Goods::only(sources.lenient(path))?;
        let ignored = Ignored::new(path, tree.files.iter().map(|file| file.path.as_str()));
        Self::sift(&source, &tree, name, |path| ignored.has(path))
    }

    pub fn sift(source: &Arc<Source>, tree: &Tree, name: &str, is_ignored: impl Fn(&str) -> bool) -> Result<Self> {
        let all = tree.files.iter().map(|file| (file.path.clone(), source.file(file)));
        let (left_out, files): (Vec<_>, Vec<_>) =
            all.partition(|(path, file)| stays_out(path, &file.content, &is_ignored));
        let main = main_bytes(&files)?;
        let (mended, _) = repair::mend_as(&main, name).map_err(unloadable)?;
        frontmatter::judge(mended.text.as_bytes()).map_err(|reason| unloadable(repair::blame(&main, reason)))?;
        if holds_private_key(&mended.text) {
            return Err(Problem::new(
                ErrorKind::Secret,
                t!("its SKILL.md holds a private key", "它的 SKILL.md 含有私钥"),
            )
            .hint(t!("move the key to a file of its own", "请将私钥移到单独的文件中")));
        }
        let left_out =
            left_out.into_iter().map(|(path, _)| path).chain(tree.left_out.iter().chain(&tree.missing).cloned());
        Ok(Self { files, flat: tree.flat, left_out: left_out.collect() })
    }

    /// Has the run write the files to `my-skills/`, and returns the source that they will be.
    pub fn settle(self, pen: &mut Pen, env: &Env, by: &ManifestFile, name: &str) -> Spec {
        let ending = if self.flat { ".md" } else { "" };
        let is_same = |path: &Path| {
            let matches = |(inner, file): &(String, NewFile)| {
                Digest::of_file(&if self.flat { path.into() } else { path.join(inner) })
                    .is_ok_and(|digest| digest == file.digest)
            };
            self.files.iter().all(matches)
        };
        let path = free_path(pen, &by.manifest.folder().join("my-skills"), name, ending, is_same);
        if !self.left_out.is_empty() {
            pen.note(t!(
                "{name}: not copied to my-skills: {list}",
                "{name}：未复制到 my-skills：{list}",
                list = self.left_out.join(", ")
            ));
        }
        if !paths::occupied(&path) {
            let item = match &self.files[..] {
                [(_, only)] if self.flat => Item::File(only.clone()),
                _ => Item::Folder(self.files.clone()),
            };
            pen.extra.ops.push(Op::put(path.clone(), item));
            pen.extra.stand_ins.push((path.clone(), stand_in(&path, self.files, self.flat)));
        }
        Spec::of_path(&path).written_from(by.manifest.folder(), env)
    }
}

/// The skill at `path` as it will be once the run has written it.
pub(super) fn stand_in(path: &Path, mut files: Vec<(String, NewFile)>, flat: bool) -> Arc<Source> {
    files.iter_mut().filter(|_| flat).for_each(|(inner, _)| inner.clear());
    Source::of_files(path, files)
}

/// `<folder>/<stem><ending>`, numbered if something else is there or is about to be.
pub(super) fn free_path(
    pen: &Pen,
    folder: &Path,
    stem: &str,
    ending: &str,
    is_same: impl Fn(&Path) -> bool,
) -> PathBuf {
    let mut number = 1;
    loop {
        let path =
            folder.join(if number == 1 { format!("{stem}{ending}") } else { format!("{stem}-{number}{ending}") });
        if (!paths::occupied(&path) || is_same(&path)) && !pen.extra.ops.iter().any(|op| op.path == path) {
            return path;
        }
        number += 1;
    }
}
