//! Works out which source a person means by what they typed or pasted.

use super::spec::is_scp;
use super::{Kind, RemoteAccess, Spec, git};
use crate::base::ErrorKind;
use crate::base::{Problem, Result, paths, t};
use crate::host::MAIN;

const DOWNLOADS: [&str; 5] = [".zip", ".skill", ".tar.gz", ".tgz", ".md"];

/// The source that `typed` means: a path, a URL, a link to a page of a repository, or `owner/repo`.
pub(crate) fn interpret(remote: &RemoteAccess, typed: &str) -> Result<Spec> {
    Ok(Spec { is_typed: true, ..classify(remote, typed)? })
}

fn classify(remote: &RemoteAccess, typed: &str) -> Result<Spec> {
    let env = &remote.env;
    let new = |kind, written: &str| Spec::new(kind, written, &env.home, &env.cwd);
    let path = env.path(typed.replace('\\', "/"));
    if path.exists() {
        let is_bare = path.extension().is_some_and(|extension| extension == "git") && path.join("HEAD").is_file();
        let folder = if path.ends_with(MAIN) { path.parent().unwrap_or(&path) } else { &path };
        return if is_bare { new(Kind::Git, &paths::slashed(&path)) } else { Ok(Spec::of_path(folder)) };
    }
    let page = typed.split(['?', '#']).next().unwrap_or(typed).trim_end_matches('/');
    let is_download = DOWNLOADS.iter().any(|ending| page.to_lowercase().ends_with(ending));
    if typed.starts_with("http://") || typed.starts_with("https://") {
        let marks = ["/-/tree/", "/-/blob/", "/tree/", "/blob/"].into_iter().filter_map(|mark| page.split_once(mark));
        return match marks
            .filter(|(repository, _)| repository.matches('/').count() >= 3)
            .min_by_key(|(repository, _)| repository.len())
        {
            Some((repository, rest)) => tree_link(remote, new(Kind::Git, repository)?, rest),
            None if is_download || typed.contains('?') && !page.starts_with("https://github.com/") => {
                new(Kind::Url, typed)
            }
            None => new(Kind::Git, page),
        };
    }
    if typed.contains("://") || is_scp(typed) {
        return new(Kind::Git, typed);
    }
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let (short, reference) = typed
        .trim_start_matches("github.com/")
        .split_once('@')
        .map_or((typed.trim_start_matches("github.com/"), None), |(short, reference)| (short, Some(reference)));
    let mut parts = short.splitn(3, '/');
    match (parts.next(), parts.next()) {
        (Some(owner), Some(repository))
            if is_word(owner) && is_word(repository) && !is_download && !env.cwd.join(owner).exists() =>
        {
            let mut spec = new(Kind::Git, &format!("https://github.com/{owner}/{repository}"))?;
            spec.set_subdir(parts.next().unwrap_or_default())?;
            reference.map(|reference| spec.set_ref(reference)).transpose()?;
            Ok(spec)
        }
        _ => Err(Problem::new(
            ErrorKind::SourceMissing,
            t!("{path} does not exist", "{path} 不存在", path = path.display()),
        )
        .hint(t!(
            "give a folder, a .md, an archive, a URL, a git address or owner/repo",
            "请给出文件夹、.md、压缩包、URL、git 地址或 owner/repo"
        ))),
    }
}

/// In `tree/fix/x/skills/y`, only the remote knows where the branch ends and the folder begins.
fn tree_link(remote: &RemoteAccess, mut spec: Spec, rest: &str) -> Result<Spec> {
    let rest = percent_encoding::percent_decode_str(rest).decode_utf8_lossy();
    let refs = git::remote_refs(remote, &spec.address())?;
    let known = paths::parents(&rest).chain([&*rest]).rfind(|prefix| refs.iter().any(|name| name == prefix));
    let reference = known.unwrap_or_else(|| rest.split('/').next().unwrap_or_default());
    spec.set_ref(reference)?;
    spec.set_subdir(rest[reference.len()..].trim_end_matches(MAIN).trim_matches('/'))?;
    Ok(spec)
}
