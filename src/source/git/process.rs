//! Runs git: never with a shell, never waiting on a prompt that nobody sees, and never past a stall.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};

use crate::base::ErrorKind;
use crate::base::{HashSet, Problem, Result, Text, t, url};
use crate::source::network::{self, RemoteAccess};

/// What a hook inherits from the repository that runs it.
const INHERITED: [&str; 12] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_QUARANTINE_PATH",
    "GIT_IMPLICIT_WORK_TREE",
];

pub(super) fn git() -> Command {
    let mut command = Command::new("git");
    INHERITED.iter().fold(&mut command, Command::env_remove).env("LC_ALL", "C").env("LANGUAGE", "C");
    command.args(["-c", "protocol.ext.allow=never", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=no-hooks"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(super) fn git_in(repository: &Path) -> Command {
    let mut command = git();
    command.arg("--git-dir").arg(repository).args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
    command
}

/// Starts git and feeds it `input` from another thread, so that neither pipe can fill up.
pub(super) fn spawn(command: &mut Command, input: Vec<u8>) -> Result<Child> {
    let mut child = command.spawn().map_err(|error| {
        Problem::new(ErrorKind::NoGit, t!("git can't be started: {error}", "无法启动 git：{error}"))
            .hint(t!("install git and put it on PATH", "请安装 git 并将其加入 PATH"))
    })?;
    if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
        std::thread::spawn(move || stdin.write_all(&input));
    }
    Ok(child)
}

/// The output of a command that stays on this machine.
pub(super) fn local(command: &mut Command, input: Vec<u8>) -> Result<Vec<u8>> {
    let output = spawn(command, input)?.wait_with_output()?;
    if output.status.success() { Ok(output.stdout) } else { Err(failed(&String::from_utf8_lossy(&output.stderr))) }
}

fn reason(stderr: &str) -> String {
    let mut lines = stderr.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let line = lines
        .clone()
        .find(|line| ["fatal:", "error:", "ssh:"].iter().any(|mark| line.starts_with(mark)))
        .or_else(|| lines.next_back());
    url::redact_all(line.unwrap_or_default().trim_start_matches("fatal: "))
}

fn failed(stderr: &str) -> Problem {
    Problem::new(ErrorKind::Git, t!("git failed", "git 执行失败").because(&Text::raw(reason(stderr))))
}

/// Settings for a command that contacts a server.
pub(super) fn prepare_for_network(remote: &RemoteAccess, command: &mut Command) {
    command
        .env("GIT_HTTP_LOW_SPEED_LIMIT", "1")
        .env("GIT_HTTP_LOW_SPEED_TIME", remote.env.stall().as_secs().to_string());
    if !remote.env.interactive {
        command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
        if remote.env.var("SSH_ASKPASS_REQUIRE").is_none() {
            command.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        }
    }
}

/// The output of a command that contacts `address`, which it is given as the remote `origin`.
pub(super) fn over_network(
    remote: &RemoteAccess,
    address: &str,
    mut command: Command,
    arguments: &[&str],
    input: Vec<u8>,
) -> Result<Vec<u8>> {
    let address = remote.route(address)?;
    prepare_for_network(remote, &mut command);
    // Through the environment, credentials in the address remote neither a file nor the process list.
    command.env("DSH_SKILLS_REMOTE", &address).arg("--config-env=remote.origin.url=DSH_SKILLS_REMOTE").args(arguments);
    let mut child = spawn(&mut command, input)?;
    let (mut stdout, mut stderr) =
        child.stdout.take().zip(child.stderr.take()).ok_or_else(|| io::Error::from(io::ErrorKind::BrokenPipe))?;
    let output = std::thread::spawn(move || {
        let mut bytes = Vec::new();
        stdout.read_to_end(&mut bytes).map(|_| bytes)
    });
    let (sender, chunks) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = stderr.read(&mut buffer)
            && sender.send(String::from_utf8_lossy(&buffer[..count]).into_owned()).is_ok()
        {}
    });
    let (mut said, mut transfer) = (String::new(), None);
    loop {
        match chunks.recv_timeout(remote.env.stall()) {
            Ok(chunk) => {
                // The bar appears only once git speaks, so that it never paints over a password prompt.
                if let Some((percent, transfer)) =
                    percentage(&chunk).zip(transfer.get_or_insert_with(|| remote.transfer(&address)).as_ref())
                {
                    transfer.advance(percent, Some(100));
                }
                said += &chunk;
            }
            Err(RecvTimeoutError::Disconnected) => break,
            // An ssh connection that is kept for sharing holds the pipe open after git has gone.
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_some() => break,
            Err(RecvTimeoutError::Timeout) if remote.env.interactive && said.is_empty() => {}
            Err(RecvTimeoutError::Timeout) => {
                child.kill().and_then(|()| child.wait())?;
                return Err(network::stalled(&address, remote.env.stall()));
            }
        }
    }
    if !child.wait()?.success() {
        return Err(explain(remote, &address, &said));
    }
    Ok(output.join().unwrap_or_else(|_| Ok(Vec::new()))?)
}

fn percentage(chunk: &str) -> Option<u64> {
    chunk.rsplit_once("Receiving objects:")?.1.split('%').next()?.trim().parse().ok()
}

fn explain(remote: &RemoteAccess, address: &str, stderr: &str) -> Problem {
    let lower = stderr.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    if says(&["couldn't find remote ref", "not our ref", "unadvertised object"]) {
        Problem::new(ErrorKind::MissingRef, Text::raw(reason(stderr)))
    } else if says(&[
        "authentication failed",
        "could not read username",
        "could not read password",
        "permission denied (",
        "host key verification",
        "error: 401",
        "error: 403",
    ]) {
        network::denied(address)
    } else if says(&["operation too slow"]) {
        network::stalled(address, remote.env.stall())
    } else if says(&["early eof", "unexpected disconnect", "transfer closed", "rpc failed"]) {
        network::cut_short(address)
    } else if says(&["' not found", "repository not found", "does not appear to be a git repository"]) {
        network::not_found(address)
    } else if says(&["unable to access", "unable to connect", "ssh: ", "could not read from remote"]) {
        network::unreachable(address, reason(stderr))
    } else {
        failed(stderr)
    }
}

/// The names of a repository's branches and tags.
pub(crate) fn remote_refs(remote: &RemoteAccess, address: &str) -> Result<Vec<String>> {
    let repository = super::Repository::new(remote, address);
    let _lock = repository.lock()?;
    let listing = over_network(
        remote,
        address,
        git_in(&repository.folder),
        &["ls-remote", "--heads", "--tags", "--refs", "origin"],
        Vec::new(),
    )?;
    let name = |line: &str| Some(line.split_once('\t')?.1.splitn(3, '/').nth(2)?.to_owned());
    Ok(String::from_utf8_lossy(&listing).lines().filter_map(name).collect())
}

/// The names in `folder` under which the surrounding repository tracks any file.
pub(crate) fn tracked_in(folder: &Path) -> Result<HashSet<String>> {
    let listing = local(git().arg("-C").arg(folder).args(["ls-files", "-z"]), Vec::new())?;
    Ok(String::from_utf8_lossy(&listing)
        .split_terminator('\0')
        .filter_map(|path| path.split('/').next())
        .map(String::from)
        .collect())
}
