//! One skill's files, hashed and checked. The same checks serve every kind of source.

use std::io::Read;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::found::Found;
use super::recorder::StatRecorder;
use super::store::{Node, Store, link_loops, refused};
use crate::base::ErrorKind;
use crate::base::content::{EarlyStaging, FileSink};
use crate::base::privacy::{Barred, Privacy};
use crate::base::stamp::is_executable;
use crate::base::{Digest, HashMap, Problem, Result, limits, paths, t};
use crate::host::frontmatter::{self, Head};
use crate::host::{MAIN, OFF};

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1";
/// How many links and submodules may lie on the way to one file.
const MAX_HOPS: usize = 8;

/// Where copies of a skill's files go as they are read, and the folder that it may be installed as.
pub(crate) type StagingTarget<'a> = (&'a dyn EarlyStaging, PathBuf);

/// One file of a skill, as its source has it.
#[derive(Serialize, Deserialize)]
pub(crate) struct SourceFile {
    /// Where it goes in the skill. The Markdown file is `SKILL.md`, also in a flat skill.
    pub path: String,
    /// What the source reads it by.
    pub key: String,
    pub digest: Digest,
    pub size: u64,
    pub executable: bool,
    pub privacy: Privacy,
}

/// The files of one skill in a source.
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
    if cfg!(windows) && !is_valid_on_windows(name) {
        return Err(refused(path, t!("Windows can't store a file of this name", "Windows 不允许这样的文件名")));
    }
    Ok(())
}

fn is_valid_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_lowercase();
    let is_port = matches!(stem.as_bytes(), [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']);
    let is_reserved = is_port || matches!(stem.as_str(), "con" | "prn" | "aux" | "nul" | "git~1");
    let has_bad_character = name.ends_with(['.', ' ']) || name.contains(['<', '>', ':', '"', '\\', '|', '?', '*']);
    !is_reserved && !has_bad_character
}

/// A file that the walk found, and that is not read yet.
struct ListedFile {
    path: String,
    key: String,
    executable: bool,
    privacy: Privacy,
    in_submodule: bool,
}

/// Lists one skill's files, following links and entering submodules.
#[derive(Default)]
struct Walk {
    files: Vec<ListedFile>,
    entries: usize,
    missing: Vec<String>,
    left_out: Vec<String>,
}

/// Where the walk is.
#[derive(Clone, Copy)]
struct Position<'a> {
    store: &'a dyn Store,
    /// Turns a key of `store` into one of the outermost store. It is empty outside submodules.
    key_prefix: &'a str,
    /// The path in `store`.
    source: &'a str,
    /// The path in the installed skill.
    target: &'a str,
    /// How many links and submodules led here.
    hops: usize,
    /// Who is barred from the folders on the way.
    above: Privacy,
}

impl Walk {
    fn folder(&mut self, at: Position, mut recorder: Option<&mut StatRecorder>) -> Result<()> {
        if at.target.matches('/').count() >= limits::DEPTH {
            let problem = limits::exceeded(t!("nested too deep", "嵌套太深"), limits::DEPTH);
            return Err(problem.within(format!("{:.80}…", at.target)));
        }
        let at = Position { above: at.above.enter(at.store.barred_from(at.source)), ..at };
        let mut by_lower_case = HashMap::default();
        for (name, node) in at.store.children(at.source, recorder.as_deref_mut())? {
            if is_litter(&name) {
                continue;
            }
            let source = paths::join(at.source, &name);
            let target = paths::join(at.target, &name);
            if at.store.is_folder() && is_generated(&name) {
                // Python remakes its cache unasked, so nobody needs to hear of that one.
                if name != "__pycache__" {
                    self.left_out.push(target);
                }
                continue;
            }
            check_name(&source, &name)?;
            if let Some(other) = by_lower_case.insert(name.to_lowercase(), name) {
                return Err(refused(&source, t!("only case tells it from `{other}`", "与 `{other}` 仅大小写不同")));
            }
            self.node(Position { source: &source, target: &target, ..at }, node, recorder.as_deref_mut())?;
        }
        Ok(())
    }

    fn node(&mut self, at: Position, node: Node, mut recorder: Option<&mut StatRecorder>) -> Result<()> {
        self.entries += 1;
        if self.entries > limits::ENTRIES {
            return Err(limits::exceeded(t!("too many files in one skill", "单个技能的文件太多"), limits::ENTRIES));
        }
        let hops = at.hops + 1;
        match node {
            Node::Folder => self.folder(at, recorder)?,
            Node::File { key, mut executable, mut privacy } => {
                if let Some(recorder) = recorder
                    && let Some(meta) = at.store.record_file(at.source, recorder)?
                {
                    executable = is_executable(&meta);
                    privacy = Privacy::of_file(Barred::of(&meta));
                }
                self.files.push(ListedFile {
                    path: at.target.into(),
                    key: [at.key_prefix, &key].concat(),
                    executable,
                    privacy: privacy.placed_in(at.above),
                    in_submodule: !at.key_prefix.is_empty(),
                });
            }
            Node::Link if hops > MAX_HOPS => return Err(link_loops(at.source)),
            Node::Link => match at.store.resolve(at.source, recorder.as_deref_mut())? {
                Some((source, node)) => self.node(Position { source: &source, hops, ..at }, node, recorder)?,
                None => self.missing.push(at.target.into()),
            },
            Node::Module(_) => match at.store.module(at.source) {
                Some((prefix, module)) if hops <= MAX_HOPS => {
                    let key_prefix = [at.key_prefix, &prefix].concat();
                    self.folder(Position { store: &*module, key_prefix: &key_prefix, source: "", hops, ..at }, None)?;
                }
                _ => self.missing.push(at.target.into()),
            },
            Node::Special => return Err(refused(at.source, t!("it is not a regular file", "不是普通文件"))),
        }
        Ok(())
    }
}

fn walk(store: &dyn Store, found: &Found, mut recorder: Option<&mut StatRecorder>) -> Result<Walk> {
    let mut walk = Walk::default();
    let start = Position { store, key_prefix: "", source: &found.path, target: "", hops: 0, above: Privacy::default() };
    if found.is_flat() {
        if let Some((_, node)) = store.resolve(&found.path, recorder.as_deref_mut())? {
            walk.node(Position { target: MAIN, ..start }, node, recorder)?;
        }
        return Ok(walk);
    }
    walk.folder(start, recorder)?;
    // The name `SKILL.md.disabled` is needed for turning the skill off.
    let disabled_main = [MAIN, OFF].concat();
    walk.files.retain(|file| file.path == found.main || file.path != disabled_main);
    if let Some(main) = walk.files.iter_mut().find(|file| file.path == found.main) {
        main.path = MAIN.into();
    }
    walk.files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(walk)
}

/// The keys that [`read`] will read.
pub(super) fn files_needed(store: &dyn Store, found: &Found) -> Vec<String> {
    walk(store, found, None).unwrap_or_default().files.into_iter().map(|file| file.key).collect()
}

struct HashedFile {
    file: SourceFile,
    is_lfs_pointer: bool,
    /// The frontmatter, if this is a `SKILL.md` that dsh loads.
    head: Option<Head>,
}

/// Reads the file under `key` once. `sink` gets its bytes, unless it is too large to hold in memory.
fn hash(store: &dyn Store, listed: &ListedFile, key: String, sink: Option<&FileSink>) -> Result<HashedFile> {
    let is_main = listed.path == MAIN;
    let size_limit = if is_main { limits::SKILL_FILE_BYTES } else { limits::UNPACKED_BYTES };
    let bytes_to_keep = if is_main {
        usize::MAX
    } else if sink.is_some() {
        limits::TEXT_BYTES as usize
    } else {
        LFS_POINTER.len()
    };

    let mut kept = Vec::new();
    let mut measured = (Digest::default(), 0);
    let read = store.read(&key, &mut |reader| {
        measured = Digest::stream(&mut reader.take(size_limit + 1), |chunk| {
            let room = bytes_to_keep - kept.len();
            kept.extend_from_slice(&chunk[..chunk.len().min(room)]);
            Ok(())
        })?;
        Ok(())
    });
    read.map_err(|error| Problem::from(error).within(&listed.path))?;
    let (digest, size) = measured;
    if size > size_limit {
        return Err(limits::too_large(size_limit).within(&listed.path));
    }

    if let Some(sink) = sink
        && size <= limits::TEXT_BYTES
    {
        sink(&listed.path, digest, listed.executable, listed.privacy.file, &kept);
    }
    Ok(HashedFile {
        is_lfs_pointer: size < 1024 && kept.starts_with(LFS_POINTER),
        head: if is_main { frontmatter::judge(&kept).ok() } else { None },
        file: SourceFile {
            path: listed.path.clone(),
            key,
            digest,
            size,
            executable: listed.executable,
            privacy: listed.privacy,
        },
    })
}

/// Lists, checks and hashes one skill's files. With a `staging_target`, they are staged as they are read.
pub(super) fn read(
    store: &dyn Store,
    found: &Found,
    recorder: &mut StatRecorder,
    staging_target: Option<StagingTarget>,
) -> Result<Tree> {
    let Walk { files: listed, mut missing, left_out, .. } = walk(store, found, Some(recorder))?;
    let flat = found.is_flat();
    let sink = match staging_target {
        Some((staging, folder)) if !flat => {
            let paths: Vec<_> = listed.iter().map(|file| file.path.as_str()).collect();
            staging.begin_folder(&folder, &paths)
        }
        _ => None,
    };
    let total_size = AtomicU64::new(0);
    let count_size = |hashed: HashedFile| {
        let total = total_size.fetch_add(hashed.file.size, Relaxed) + hashed.file.size;
        if total > limits::UNPACKED_BYTES { Err(limits::too_large(limits::UNPACKED_BYTES)) } else { Ok(hashed) }
    };
    let read = |file: &ListedFile| count_size(hash(store, file, file.key.clone(), sink.as_ref())?);
    let mut hashed: Vec<_> = listed.par_iter().with_min_len(16).map(read).collect::<Result<_>>()?;

    // The lock's digest is taken before the LFS pointers are replaced by their content.
    let outside_submodules = listed.iter().zip(&hashed).filter(|(listed, _)| !listed.in_submodule);
    let digest = Digest::of_list(outside_submodules.map(|(listed, hashed)| (listed.path.as_str(), hashed.file.digest)));
    for (listed, hashed) in listed.iter().zip(&mut hashed) {
        if !hashed.is_lfs_pointer {
            continue;
        }
        match store.large_file(&listed.key).and_then(|key| hash(store, listed, key, None).ok()) {
            Some(content) => *hashed = count_size(content)?,
            None => missing.push(listed.path.clone()),
        }
    }
    hashed.retain(|hashed| !hashed.is_lfs_pointer);

    let Some(main) = hashed.iter_mut().find(|hashed| hashed.file.path == MAIN) else {
        let message = t!(
            "its SKILL.md is a dead link, or a Git LFS pointer that git could not fetch",
            "SKILL.md 是失效的链接，或是 git 无法获取的 LFS 指针"
        );
        let hint = t!("mend the link, or install git-lfs", "请修复链接，或安装 git-lfs");
        return Err(Problem::new(ErrorKind::NoSkill, message).hint(hint));
    };
    let head = main.head.take();
    let files: Vec<_> = hashed.into_iter().map(|hashed| hashed.file).collect();
    Ok(Tree { flat, identity: identity(&files, flat), files, digest, head, missing, left_out })
}

/// A digest of the files' paths, contents and executable bits, and of the skill's shape.
fn identity(files: &[SourceFile], flat: bool) -> Digest {
    let mut flags: Vec<_> = files.iter().map(|file| u8::from(file.executable)).collect();
    flags.push(flat.into());
    let contents = files.iter().map(|file| (file.path.as_str(), file.digest));
    Digest::of_list(contents.chain([("", Digest::of(flags))]))
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_that_windows_can_not_store() {
        for name in ["aux.md", "CON", "com1.txt", "a:b", "dot.", "space ", "what?"] {
            assert!(!super::is_valid_on_windows(name), "{name}");
        }
        for name in ["auxiliary.md", "com10", "说明.md", ".env"] {
            assert!(super::is_valid_on_windows(name), "{name}");
        }
    }
}
