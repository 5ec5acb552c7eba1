//! One skill's files, hashed and checked. The same checks serve every kind of source.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Seen;
use super::discover::Found;
use super::store::{Node, Store, loops, refused};
use crate::base::ErrorKind;
use crate::base::content::{EarlyStaging, Receiver};
use crate::base::{Digest, HashMap, Problem, Result, limits, paths, t};
use crate::host::frontmatter::{self, Head};
use crate::host::{MAIN, OFF};

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1";

/// Who takes copies of a skill's files as they are read, and the folder that it may be installed as.
pub(crate) type StagingTarget<'a> = (&'a dyn EarlyStaging, PathBuf);

#[derive(Serialize, Deserialize)]
pub(crate) struct SourceFile {
    /// Where it goes in the skill. The Markdown file is `SKILL.md`, also in a flat skill.
    pub path: String,
    /// What the source reads it by.
    pub key: String,
    pub digest: Digest,
    pub size: u64,
    pub executable: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tree {
    pub flat: bool,
    /// Sorted by path.
    pub files: Vec<SourceFile>,
    /// What the lock records. It covers LFS pointers as they are and no submodule, so it is the same
    /// on a machine that can't fetch them.
    pub digest: Digest,
    /// Changes with anything that is installed.
    pub identity: Digest,
    /// What dsh makes of the Markdown file, if it loads it as it is.
    pub head: Option<Head>,
    /// Submodules, LFS files and link targets that could not be had.
    pub missing: Vec<String>,
    /// Dependency folders that were not taken.
    pub left_out: Vec<String>,
}

/// What operating systems and git leave around.
pub(crate) fn is_litter(name: &str) -> bool {
    matches!(name, "__MACOSX" | ".DS_Store")
        || name.starts_with("._")
        || name.trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git")
}

/// Folders that a package manager or interpreter makes, and makes again.
pub(crate) fn is_generated(name: &str) -> bool {
    matches!(name, "node_modules" | "__pycache__" | ".venv")
}

/// Accepts a file name that this platform can store.
pub(crate) fn check_name(path: &str, name: &str) -> Result<()> {
    if name.contains(char::is_control) || name.len() > 255 || matches!(name, "." | "..") {
        return Err(refused(path, t!("the name is too long or holds control characters", "名称过长或含有控制字符")));
    }
    if cfg!(windows) && !exists_on_windows(name) {
        return Err(refused(path, t!("Windows can't store a file of this name", "Windows 不允许这样的文件名")));
    }
    Ok(())
}

fn exists_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
    let is_port = matches!(stem.as_bytes(), [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']);
    !(is_port
        || matches!(stem.as_str(), "con" | "prn" | "aux" | "nul" | "git~1")
        || name.ends_with(['.', ' '])
        || name.contains(['<', '>', ':', '"', '\\', '|', '?', '*']))
}

struct Listed {
    path: String,
    key: String,
    executable: bool,
    in_module: bool,
}

#[derive(Default)]
struct Walk {
    files: Vec<Listed>,
    entries: usize,
    missing: Vec<String>,
    left_out: Vec<String>,
}

/// Where the walk is: in which store, under which of its paths, and where that lands in the skill.
#[derive(Clone, Copy)]
struct At<'a> {
    store: &'a dyn Store,
    key_prefix: &'a str,
    source: &'a str,
    target: &'a str,
    links: usize,
}

impl Walk {
    fn folder(&mut self, at: At, mut seen: Option<&mut Seen>) -> Result<()> {
        if at.target.matches('/').count() >= limits::DEPTH {
            return Err(limits::exceeded(t!("nested too deep", "嵌套太深"), limits::DEPTH)
                .within(format!("{:.80}…", at.target)));
        }
        let mut folded = HashMap::default();
        for (name, node) in at.store.children(at.source, seen.as_deref_mut())? {
            let (source, target) = (paths::join(at.source, &name), paths::join(at.target, &name));
            if is_litter(&name) {
                continue;
            }
            if at.store.is_folder() && is_generated(&name) {
                self.left_out.extend((name != "__pycache__").then_some(target));
                continue;
            }
            check_name(&source, &name)?;
            if let Some(other) = folded.insert(name.to_lowercase(), name) {
                return Err(refused(&source, t!("only case tells it from `{other}`", "与 `{other}` 仅大小写不同")));
            }
            self.node(At { source: &source, target: &target, ..at }, node, seen.as_deref_mut())?;
        }
        Ok(())
    }

    fn node(&mut self, at: At, node: Node, mut seen: Option<&mut Seen>) -> Result<()> {
        self.entries += 1;
        if self.entries > limits::ENTRIES {
            return Err(limits::exceeded(t!("too many files in one skill", "单个技能的文件太多"), limits::ENTRIES));
        }
        match node {
            Node::Folder => self.folder(at, seen)?,
            Node::File { key, executable } => {
                let noted = seen.map(|seen| at.store.note(at.source, seen)).transpose()?.flatten();
                let (key, in_module) = ([at.key_prefix, &key].concat(), !at.key_prefix.is_empty());
                self.files.push(Listed {
                    path: at.target.into(),
                    key,
                    executable: noted.unwrap_or(executable),
                    in_module,
                });
            }
            Node::Link if at.links == 8 => return Err(loops(at.source)),
            Node::Link => match at.store.resolve(at.source, seen.as_deref_mut())? {
                Some((source, node)) => self.node(At { source: &source, links: at.links + 1, ..at }, node, seen)?,
                None => self.missing.push(at.target.into()),
            },
            Node::Module(_) => match at.store.module(at.source).filter(|_| at.links < 8) {
                Some((prefix, module)) => {
                    let (module, key_prefix): (Arc<dyn Store>, _) = (module, [at.key_prefix, &prefix].concat());
                    self.folder(
                        At { store: &*module, key_prefix: &key_prefix, source: "", links: at.links + 1, ..at },
                        None,
                    )?;
                }
                None => self.missing.push(at.target.into()),
            },
            Node::Special => return Err(refused(at.source, t!("it is not a regular file", "不是普通文件"))),
        }
        Ok(())
    }
}

fn walk(store: &dyn Store, found: &Found, mut seen: Option<&mut Seen>) -> Result<Walk> {
    let mut walk = Walk::default();
    let at = At { store, key_prefix: "", source: &found.path, target: "", links: 0 };
    if found.main.is_empty() {
        if let Some((_, node)) = store.resolve(&found.path, seen.as_deref_mut())? {
            walk.node(At { target: MAIN, ..at }, node, seen)?;
        }
        return Ok(walk);
    }
    walk.folder(at, seen)?;
    // The name `SKILL.md.disabled` is needed for turning the skill off.
    walk.files.retain(|file| file.path == found.main || file.path != [MAIN, OFF].concat());
    walk.files.iter_mut().filter(|file| file.path == found.main).for_each(|file| file.path = MAIN.into());
    walk.files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(walk)
}

/// The keys that [`read`] will read.
pub(super) fn needed(store: &dyn Store, found: &Found) -> Vec<String> {
    walk(store, found, None).unwrap_or_default().files.into_iter().map(|file| file.key).collect()
}

struct Hashed {
    file: SourceFile,
    is_pointer: bool,
    head: Option<Head>,
}

/// `receiver` gets the file, unless it is too large to hold in memory.
fn hash(store: &dyn Store, listed: &Listed, key: String, receiver: Option<&Receiver>) -> Result<Hashed> {
    let (keep, limit) = match receiver {
        _ if listed.path == MAIN => (usize::MAX, limits::SKILL_FILE_BYTES),
        Some(_) => (limits::TEXT_BYTES as usize, limits::UNPACKED_BYTES),
        None => (LFS_POINTER.len(), limits::UNPACKED_BYTES),
    };
    let (mut start, mut measured) = (Vec::new(), (Digest::default(), 0));
    let read = store.read(&key, &mut |reader| {
        measured = Digest::stream(&mut reader.take(limit + 1), |chunk| {
            start.extend_from_slice(&chunk[..chunk.len().min(keep - start.len())]);
            Ok(())
        })?;
        Ok(())
    });
    let (digest, size) = measured;
    read.map_err(Problem::from)
        .and(if size > limit { Err(limits::too_large(limit)) } else { Ok(()) })
        .map_err(|problem| problem.within(&listed.path))?;
    if let Some(receiver) = receiver.filter(|_| size <= limits::TEXT_BYTES) {
        receiver(&listed.path, digest, listed.executable, &start);
    }
    Ok(Hashed {
        is_pointer: size < 1024 && start.starts_with(LFS_POINTER),
        head: (listed.path == MAIN).then(|| frontmatter::judge(&start).ok()).flatten(),
        file: SourceFile { path: listed.path.clone(), key, digest, size, executable: listed.executable },
    })
}

pub(super) fn read(
    store: &dyn Store,
    found: &Found,
    seen: &mut Seen,
    bound_for: Option<StagingTarget>,
) -> Result<Tree> {
    let Walk { files: listed, mut missing, left_out, .. } = walk(store, found, Some(seen))?;
    let flat = found.main.is_empty();
    let receiver = bound_for.filter(|_| !flat).and_then(|(intake, folder)| {
        intake.expect(&folder, &listed.iter().map(|file| file.path.as_str()).collect::<Vec<_>>())
    });
    let total = AtomicU64::new(0);
    let counted = |hashed: Hashed| match total.fetch_add(hashed.file.size, Relaxed) + hashed.file.size {
        ..=limits::UNPACKED_BYTES => Ok(hashed),
        _ => Err(limits::too_large(limits::UNPACKED_BYTES)),
    };
    let read = |file: &Listed| counted(hash(store, file, file.key.clone(), receiver.as_ref())?);
    let mut hashed: Vec<_> = listed.par_iter().with_min_len(16).map(read).collect::<Result<_>>()?;
    let own = listed.iter().zip(&hashed).filter(|(listed, _)| !listed.in_module);
    let digest = Digest::of_list(own.map(|(listed, hashed)| (listed.path.as_str(), hashed.file.digest)));
    for (listed, hashed) in listed.iter().zip(&mut hashed).filter(|(_, hashed)| hashed.is_pointer) {
        match store.large_file(&listed.key).and_then(|key| hash(store, listed, key, None).ok()) {
            Some(content) => *hashed = counted(content)?,
            None => missing.push(listed.path.clone()),
        }
    }
    hashed.retain(|hashed| !hashed.is_pointer);
    let Some(main) = hashed.iter_mut().find(|hashed| hashed.file.path == MAIN) else {
        return Err(Problem::new(
            ErrorKind::NoSkill,
            t!(
                "its SKILL.md is a dead link, or a Git LFS pointer that git could not fetch",
                "SKILL.md 是失效的链接，或是 git 无法获取的 LFS 指针"
            ),
        )
        .hint(t!("mend the link, or install git-lfs", "请修复链接，或安装 git-lfs")));
    };
    let head = main.head.take();
    let files: Vec<_> = hashed.into_iter().map(|hashed| hashed.file).collect();
    let traits: Vec<_> = files.iter().map(|file| u8::from(file.executable)).chain([flat.into()]).collect();
    let identity =
        Digest::of_list(files.iter().map(|file| (file.path.as_str(), file.digest)).chain([("", Digest::of(traits))]));
    Ok(Tree { flat, files, digest, identity, head, missing, left_out })
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_that_windows_can_not_store() {
        for name in ["aux.md", "CON", "com1.txt", "a:b", "dot.", "space ", "what?"] {
            assert!(!super::exists_on_windows(name), "{name}");
        }
        for name in ["auxiliary.md", "com10", "说明.md", ".env"] {
            assert!(super::exists_on_windows(name), "{name}");
        }
    }
}
