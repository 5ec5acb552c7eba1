//! The cache's shallow, partial copy of one remote repository. Nothing is ever checked out.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::process;
use crate::base::ErrorKind;
use crate::base::problem::optional;
use crate::base::{Digest, HashSet, Problem, Remedy, Result, file_lock, limits, t, url};
use crate::source::network::RemoteAccess;
use crate::source::spec::is_object_id;
use crate::source::spool::Spool;

/// Written by hand, which saves starting `git init` and `git config`. It holds no address, so git
/// can't fetch a missing object behind our back.
const CONFIG: &str = "[core]\n\trepositoryformatversion = 1\n\tbare = true\n[fetch]\n\tunpackLimit = 1\n[remote \"origin\"]\n\tpromisor = true\n\tpartialclonefilter = blob:none\n";

pub(crate) struct Repository<'a> {
    remote: &'a RemoteAccess,
    address: &'a str,
    pub(super) folder: PathBuf,
}

impl<'a> Repository<'a> {
    /// Addresses that differ only in credentials share a folder. That is safe, because git names objects
    /// by their content, and each address is asked for its own branches.
    pub fn new(remote: &'a RemoteAccess, address: &'a str) -> Self {
        Self { remote, address, folder: remote.cached("git", &url::redact(address)) }
    }

    /// Waits until no other process is fetching here, and makes the repository if it is not there.
    pub(super) fn lock(&self) -> Result<fs_err::File> {
        self.remote.route(self.address)?;
        self.remote.create_cache()?;
        fs_err::create_dir_all(self.folder.join("objects"))?;
        let lock = fs_err::File::create(self.folder.with_extension("lock"))?;
        file_lock::lock(&lock)?;
        fs_err::create_dir_all(self.folder.join("refs"))?;
        for (name, text) in [("config", CONFIG), ("HEAD", "ref: refs/heads/none\n")] {
            if !std::fs::read(self.folder.join(name)).is_ok_and(|old| old.starts_with(text.as_bytes())) {
                fs_err::write(self.folder.join(name), text)?;
            }
        }
        // A fetch that was killed leaves this file behind.
        optional(fs_err::remove_file(self.folder.join("shallow.lock")))?;
        Ok(lock)
    }

    /// A git command on the cached repository that can't reach the network.
    pub(super) fn git(&self) -> Command {
        let mut command = process::git_in(&self.folder);
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
        command
    }

    fn run_fetch(&self, arguments: &[&str], input: Vec<u8>) -> Result<()> {
        // Having a commit is not having its files, so the server is told of none when files are asked for.
        let negotiation =
            if input.is_empty() { "fetch.negotiationAlgorithm=default" } else { "fetch.negotiationAlgorithm=noop" };
        let fetch = [
            "-c",
            negotiation,
            "-c",
            "core.fsync=none",
            "fetch",
            "--progress",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-auto-gc",
        ];
        let arguments = [&fetch, arguments].concat();
        process::over_network(self.remote, self.address, process::git_in(&self.folder), &arguments, input)?;
        Ok(())
    }

    /// Runs `attempt`. If the cached repository turns out to be damaged, deletes it and tries once more.
    pub(super) fn retry_if_damaged<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(problem) if problem.kind == ErrorKind::Git && self.remote.route(self.address).is_ok() => {
                let lock = self.lock()?;
                optional(fs_err::remove_dir_all(&self.folder))?;
                drop(lock);
                attempt()
            }
            result => result,
        }
    }

    /// Fetches one commit's folders, and returns its id. Small files come along if `eager`; the rest
    /// wait until they are asked for.
    pub fn fetch(&self, reference: Option<&str>, eager: bool) -> Result<String> {
        self.retry_if_damaged(|| self.fetch_once(reference.unwrap_or("HEAD"), eager))
    }

    fn fetch_once(&self, wanted: &str, eager: bool) -> Result<String> {
        let _lock = self.lock()?;
        let filter = if eager { "--filter=blob:limit=64k" } else { "--filter=blob:none" };
        let local = format!("refs/wanted/{}", Digest::of(wanted));
        optional(fs_err::remove_file(self.folder.join(format!("{local}.lock"))))?;
        let looks_like_commit = wanted.len() >= 7 && wanted.bytes().all(|byte| byte.is_ascii_hexdigit());
        let name = match self.run_fetch(&["--depth=1", filter, "origin", &format!("+{wanted}:{local}")], Vec::new()) {
            Ok(()) => local.as_str(),
            // The id is short, or the server gives out only the tips of its branches, so the history is searched.
            Err(problem) if problem.kind == ErrorKind::MissingRef && looks_like_commit => {
                let everything = [
                    "--depth=2147483647",
                    "--filter=blob:none",
                    "origin",
                    "+refs/heads/*:refs/all/heads/*",
                    "+refs/tags/*:refs/all/tags/*",
                ];
                self.run_fetch(&everything, Vec::new())?;
                wanted
            }
            Err(problem) if problem.kind == ErrorKind::MissingRef => return Err(self.missing(wanted)),
            Err(problem) => return Err(problem),
        };
        let output =
            process::local(self.git().args(["rev-parse", "--verify", &format!("{name}^{{commit}}")]), Vec::new());
        let id = String::from_utf8_lossy(&output.unwrap_or_default()).trim().to_owned();
        if is_object_id(&id) { Ok(id) } else { Err(self.missing(wanted)) }
    }

    fn missing(&self, wanted: &str) -> Problem {
        let public = url::redact(self.address);
        Problem::new(
            ErrorKind::MissingRef,
            t!("{public} has no branch, tag or commit `{wanted}`", "{public} 中没有分支、标签或提交 `{wanted}`"),
        )
        .remedy(Remedy::CorrectKeyOrUpdate("ref"))
    }

    /// Reads files into `spool`, fetching in one request those that the cache lacks.
    pub(super) fn load(&self, commit: &str, ids: &[&str], spool: &Spool) -> Result<()> {
        self.fetch_missing(commit, ids)?;
        let mut command = self.git();
        command.args(["cat-file", "--batch", "--buffer"]).stderr(Stdio::null());
        let mut child = process::spawn(&mut command, one_per_line(ids))?;
        let stdout = child.stdout.take().ok_or_else(|| io::Error::from(io::ErrorKind::BrokenPipe))?;
        let mut output = BufReader::with_capacity(64 << 10, stdout);
        let result = ids.iter().try_for_each(|id| read_object(&mut output, id, spool));
        // Closing the pipe ends git, also if it has more to write.
        drop(output);
        child.wait()?;
        result
    }

    /// Fetches those of a commit's files that the cache lacks.
    fn fetch_missing(&self, commit: &str, ids: &[&str]) -> Result<()> {
        let tree = format!("{commit}^{{tree}}");
        let arguments = ["rev-list", "--objects", "--no-object-names", "--missing=print", &tree];
        let objects = process::local(self.git().args(arguments), Vec::new())?;
        let objects = String::from_utf8_lossy(&objects);
        let absent: HashSet<_> = objects.lines().filter_map(|line| line.strip_prefix('?')).collect();
        let missing: Vec<_> = ids.iter().copied().filter(|id| absent.contains(id)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let arguments = ["--no-write-fetch-head", "--filter=blob:none", "--stdin", "origin"];
        match self.run_fetch(&arguments, one_per_line(&missing)) {
            // The server filters, but gives out no single files.
            Err(problem) if problem.kind == ErrorKind::MissingRef => {
                self.run_fetch(&["--refetch", "--no-filter", "--depth=1", "origin", commit], Vec::new())
            }
            result => result,
        }
    }

    /// Reads into `spool`, under `key`, the content that an LFS pointer stands for.
    pub(super) fn load_large_file(&self, pointer: Vec<u8>, key: &str, spool: &Spool) -> Result<()> {
        let mut command = process::git_in(&self.folder);
        process::prepare_for_network(self.remote, &mut command);
        if let Ok(route) = self.remote.route(self.address) {
            process::set_origin(&mut command, &route);
        }
        let mut child =
            process::spawn(command.args(["lfs", "smudge"]).current_dir(&self.folder).stderr(Stdio::null()), pointer)?;
        if let Some(mut content) = child.stdout.take() {
            spool.add(key, &mut content)?;
        }
        if child.wait()?.success() {
            Ok(())
        } else {
            Err(Problem::new(ErrorKind::Lfs, t!("Git LFS could not fetch a file", "Git LFS 无法获取文件")))
        }
    }
}

fn one_per_line(ids: &[&str]) -> Vec<u8> {
    ids.iter().flat_map(|id| [id, "\n"]).collect::<String>().into_bytes()
}

/// Spools one object from `git cat-file --batch`, which writes `<id> <type> <size>`, the bytes, and a newline.
fn read_object(output: &mut impl BufRead, id: &str, spool: &Spool) -> Result<()> {
    let damaged =
        || Problem::new(ErrorKind::Git, t!("the cached repository lacks object {id}", "缓存的仓库缺少对象 {id}"));
    let mut header = String::new();
    output.read_line(&mut header)?;
    let last_word = header.trim_end().rsplit(' ').next().unwrap_or_default();
    let size = last_word.parse().map_err(|_| damaged())?;
    if size > limits::UNPACKED_BYTES {
        return Err(limits::too_large(limits::UNPACKED_BYTES));
    }
    spool.add(id, &mut output.by_ref().take(size))?;
    output.read_exact(&mut [0]).map_err(|_| damaged())
}

/// The names of a repository's branches and tags.
pub(crate) fn remote_refs(remote: &RemoteAccess, address: &str) -> Result<Vec<String>> {
    let repository = Repository::new(remote, address);
    let _lock = repository.lock()?;
    let arguments = ["ls-remote", "--heads", "--tags", "--refs", "origin"];
    let output = process::over_network(remote, address, process::git_in(&repository.folder), &arguments, Vec::new())?;
    // Each line is an id, a tab, and `refs/heads/<name>` or `refs/tags/<name>`.
    let name = |line: &str| {
        let (_, reference) = line.split_once('\t')?;
        reference.splitn(3, '/').nth(2).map(String::from)
    };
    Ok(String::from_utf8_lossy(&output).lines().filter_map(name).collect())
}
