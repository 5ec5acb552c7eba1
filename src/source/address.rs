//! Works out which source a person means by what they typed or pasted.

use super::git;
use super::network::RemoteAccess;
use super::spec::{Kind, Spec, is_scp};
use crate::base::ErrorKind;
use crate::base::{Problem, Result, paths, t};
use crate::host::MAIN;

/// The endings of what is downloaded as a file, and not cloned.
const DOWNLOAD_ENDINGS: [&str; 5] = [".zip", ".skill", ".tar.gz", ".tgz", ".md"];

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
    let is_download = DOWNLOAD_ENDINGS.iter().any(|ending| page.to_lowercase().ends_with(ending));
    if typed.starts_with("http://") || typed.starts_with("https://") {
        if let Some((repository, rest)) = split_tree_link(page) {
            return tree_link(remote, new(Kind::Git, repository)?, rest);
        }
        // GitHub adds queries such as `?tab=readme` to a repository's own page.
        let query_selects_file = typed.contains('?') && !page.starts_with("https://github.com/");
        return if is_download || query_selects_file { new(Kind::Url, typed) } else { new(Kind::Git, page) };
    }
    if typed.contains("://") || is_scp(typed) {
        return new(Kind::Git, typed);
    }

    // What remains may be `owner/repo`, followed by `/subdir` and `@ref`.
    let shorthand = typed.trim_start_matches("github.com/");
    let (location, reference) = match shorthand.split_once('@') {
        Some((location, reference)) => (location, Some(reference)),
        None => (shorthand, None),
    };
    let mut parts = location.splitn(3, '/');
    let owner = parts.next().unwrap_or_default();
    let repository = parts.next().unwrap_or_default();
    let is_shorthand = is_github_name(owner) && is_github_name(repository) && !is_download;
    if !is_shorthand || env.cwd.join(owner).exists() {
        let message = t!("{path} does not exist", "{path} 不存在", path = path.display());
        return Err(Problem::new(ErrorKind::SourceMissing, message).hint(t!(
            "give a folder, a .md, an archive, a URL, a git address or owner/repo",
            "请给出文件夹、.md、压缩包、URL、git 地址或 owner/repo"
        )));
    }
    let mut spec = new(Kind::Git, &format!("https://github.com/{owner}/{repository}"))?;
    spec.set_subdir(parts.next().unwrap_or_default())?;
    if let Some(reference) = reference {
        spec.set_ref(reference)?;
    }
    Ok(spec)
}

fn is_github_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// Splits a link to a folder or file on GitHub or GitLab into the repository, and the branch and path.
fn split_tree_link(page: &str) -> Option<(&str, &str)> {
    ["/-/tree/", "/-/blob/", "/tree/", "/blob/"]
        .into_iter()
        .filter_map(|mark| page.split_once(mark))
        .filter(|(repository, _)| repository.matches('/').count() >= 3)
        .min_by_key(|(repository, _)| repository.len())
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
