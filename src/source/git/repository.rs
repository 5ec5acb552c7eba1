//! The cache's shallow, partial copy of one remote repository. Nothing is ever checked out.

use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::process::{self};
use crate::base::ErrorKind;
use crate::base::problem::optional;
use crate::base::{Digest, HashSet, Problem, Remedy, Result, limits, t, url};
use crate::source::is_object_id;
use crate::source::network::RemoteAccess;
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
        fs_err::create_dir_all(self.folder.join("objects"))?;
        let lock = fs_err::File::create(self.folder.with_extension("lock"))?;
        lock.file().lock()?;
        fs_err::create_dir_all(self.folder.join("refs"))?;
        for (name, text) in [("config", CONFIG), ("HEAD", "ref: refs/heads/none\n")] {
            if !std::fs::read(self.folder.join(name)).is_ok_and(|old| old.starts_with(text.as_bytes())) {
                fs_err::write(self.folder.join(name), text)?;
            }
        }
        // Left by a fetch that was killed.
        optional(fs_err::remove_file(self.folder.join("shallow.lock")))?;
        Ok(lock)
    }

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
        process::over_network(
            self.remote,
            self.address,
            process::git_in(&self.folder),
            &[&fetch, arguments].concat(),
            input,
        )
        .map(drop)
    }

    /// Runs `fetch`, and once more from nothing if what is cached turns out to be damaged.
    pub(super) fn healing<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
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
        self.healing(|| self.fetch_once(reference.unwrap_or("HEAD"), eager))
    }

    fn fetch_once(&self, wanted: &str, eager: bool) -> Result<String> {
        let _lock = self.lock()?;
        let filter = if eager { "--filter=blob:limit=64k" } else { "--filter=blob:none" };
        let local = format!("refs/wanted/{}", Digest::of(wanted));
        optional(fs_err::remove_file(self.folder.join(format!("{local}.lock"))))?;
        let looks_like_commit = wanted.len() >= 7 && wanted.bytes().all(|byte| byte.is_ascii_hexdigit());
        let name = match self.run_fetch(&["--depth=1", filter, "origin", &format!("+{wanted}:{local}")], Vec::new()) {
            Ok(()) => local.as_str(),
            // A short id, or a server that gives out only the tips of its branches: search the history.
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
        let id = process::local(self.git().args(["rev-parse", "--verify", &format!("{name}^{{commit}}")]), Vec::new());
        let id = id.map(|id| String::from_utf8_lossy(&id).trim().to_owned());
        id.ok().filter(|id| is_object_id(id)).ok_or_else(|| self.missing(wanted))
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
        let lines = |ids: &[&str]| ids.iter().flat_map(|id| [id, "\n"]).collect::<String>().into_bytes();
        let listing = process::local(
            self.git().args([
                "rev-list",
                "--objects",
                "--no-object-names",
                "--missing=print",
                &format!("{commit}^{{tree}}"),
            ]),
            Vec::new(),
        )?;
        let listing = String::from_utf8_lossy(&listing);
        let absent: HashSet<_> = listing.lines().filter_map(|line| line.strip_prefix('?')).collect();
        let missing: Vec<_> = ids.iter().copied().filter(|id| absent.contains(id)).collect();
        if !missing.is_empty() {
            let _lock = self.lock()?;
            match self.run_fetch(&["--no-write-fetch-head", "--filter=blob:none", "--stdin", "origin"], lines(&missing))
            {
                // A server that filters, but gives out no single files.
                Err(problem) if problem.kind == ErrorKind::MissingRef => {
                    self.run_fetch(&["--refetch", "--no-filter", "--depth=1", "origin", commit], Vec::new())?
                }
                other => other?,
            }
        }
        let mut child =
            process::spawn(self.git().args(["cat-file", "--batch", "--buffer"]).stderr(Stdio::null()), lines(ids))?;
        let mut output = BufReader::with_capacity(
            64 << 10,
            child.stdout.take().ok_or_else(|| io::Error::from(io::ErrorKind::BrokenPipe))?,
        );
        let read = ids.iter().try_for_each(|id| {
            let mut header = String::new();
            output.read_line(&mut header)?;
            let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
            let damaged = || {
                Problem::new(ErrorKind::Git, t!("the cached repository lacks object {id}", "缓存的仓库缺少对象 {id}"))
            };
            let size = size.ok_or_else(damaged)?;
            if size > limits::UNPACKED_BYTES {
                return Err(limits::too_large(limits::UNPACKED_BYTES));
            }
            spool.add(id, &mut (&mut output).take(size))?;
            output.read_exact(&mut [0]).map_err(|_| damaged())
        });
        drop(output);
        child.wait()?;
        read
    }

    /// Reads into `spool`, under `key`, the content that an LFS pointer stands for.
    pub(super) fn smudge(&self, pointer: Vec<u8>, key: &str, spool: &Spool) -> Result<()> {
        let mut command = process::git_in(&self.folder);
        process::prepare_for_network(self.remote, &mut command);
        if let Ok(route) = self.remote.route(self.address) {
            command.env("DSH_SKILLS_REMOTE", route).arg("--config-env=remote.origin.url=DSH_SKILLS_REMOTE");
        }
        let mut child =
            process::spawn(command.args(["lfs", "smudge"]).current_dir(&self.folder).stderr(Stdio::null()), pointer)?;
        child.stdout.take().map(|mut content| spool.add(key, &mut content)).transpose()?;
        if child.wait()?.success() {
            Ok(())
        } else {
            Err(Problem::new(ErrorKind::Lfs, t!("Git LFS could not fetch a file", "Git LFS 无法获取文件")))
        }
    }
}
