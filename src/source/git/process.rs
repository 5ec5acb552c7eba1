//! Runs git: never with a shell, never waiting on a prompt that nobody sees, and never past a stall.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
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

/// A git command that speaks English, runs no hooks, and ignores any repository that we were started from.
pub(super) fn git() -> Command {
    let mut command = Command::new("git");
    for variable in INHERITED {
        command.env_remove(variable);
    }
    command.env("LC_ALL", "C").env("LANGUAGE", "C");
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
    if let Some(mut stdin) = child.stdin.take()
        && !input.is_empty()
    {
        std::thread::spawn(move || stdin.write_all(&input));
    }
    Ok(child)
}

/// The output of a command that stays on this machine.
pub(super) fn local(command: &mut Command, input: Vec<u8>) -> Result<Vec<u8>> {
    let output = spawn(command, input)?.wait_with_output()?;
    if output.status.success() { Ok(output.stdout) } else { Err(failed(&String::from_utf8_lossy(&output.stderr))) }
}

/// The line of git's output that says best why it failed, without credentials.
fn reason(stderr: &str) -> String {
    let lines: Vec<_> = stderr.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
    let is_error = |line: &&&str| ["fatal:", "error:", "ssh:"].iter().any(|mark| line.starts_with(mark));
    let line = lines.iter().find(is_error).or(lines.last()).copied().unwrap_or_default();
    url::redact_all(line.trim_start_matches("fatal: "))
}

fn failed(stderr: &str) -> Problem {
    Problem::new(ErrorKind::Git, t!("git failed", "git 执行失败").because(&Text::raw(reason(stderr))))
}

/// Settings for a command that contacts a server.
pub(super) fn prepare_for_network(remote: &RemoteAccess, command: &mut Command) {
    for (name, value) in &remote.env.shell.fetching {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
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

/// Makes `address` the remote `origin`. It goes through the environment, so that its credentials
/// reach neither a file nor the process list.
pub(super) fn set_origin(command: &mut Command, address: &str) {
    command.env("DSH_SKILLS_REMOTE", address).arg("--config-env=remote.origin.url=DSH_SKILLS_REMOTE");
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
    set_origin(&mut command, &address);
    let mut child = spawn(command.args(arguments), input)?;
    let (Some(mut stdout), Some(stderr)) = (child.stdout.take(), child.stderr.take()) else {
        return Err(io::Error::from(io::ErrorKind::BrokenPipe).into());
    };
    let output = std::thread::spawn(move || {
        let mut bytes = Vec::new();
        stdout.read_to_end(&mut bytes).map(|_| bytes)
    });
    let messages = follow_progress(remote, &address, &mut child, stderr)?;
    if !child.wait()?.success() {
        return Err(explain(remote, &address, &messages));
    }
    Ok(output.join().unwrap_or_else(|_| Ok(Vec::new()))?)
}

/// Collects git's messages until it is done, and shows its progress. If git stalls, it is killed.
fn follow_progress(remote: &RemoteAccess, address: &str, child: &mut Child, mut stderr: ChildStderr) -> Result<String> {
    let (sender, chunks) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(count @ 1..) = stderr.read(&mut buffer) {
            if sender.send(String::from_utf8_lossy(&buffer[..count]).into_owned()).is_err() {
                break;
            }
        }
    });
    let mut messages = String::new();
    let mut transfer = None;
    loop {
        match chunks.recv_timeout(remote.env.stall()) {
            Ok(chunk) => {
                // The bar appears only once git speaks, so that it never paints over a password prompt.
                if messages.is_empty() {
                    transfer = remote.transfer(address);
                }
                if let Some(transfer) = &transfer
                    && let Some(percent) = percentage(&chunk)
                {
                    transfer.advance(percent, Some(100));
                }
                messages += &chunk;
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(messages),
            // An ssh connection that is kept for sharing holds the pipe open after git has gone.
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_some() => return Ok(messages),
            // The user may be typing a password.
            Err(RecvTimeoutError::Timeout) if remote.env.interactive && messages.is_empty() => {}
            Err(RecvTimeoutError::Timeout) => {
                child.kill()?;
                child.wait()?;
                return Err(network::stalled(address, remote.env.stall()));
            }
        }
    }
}

fn percentage(chunk: &str) -> Option<u64> {
    chunk.rsplit_once("Receiving objects:")?.1.split('%').next()?.trim().parse().ok()
}

/// Works out from git's messages why a command that contacted `address` failed.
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

/// The names in `folder` under which the surrounding repository tracks any file.
pub(crate) fn tracked_in(folder: &Path) -> Result<HashSet<String>> {
    let listing = local(git().arg("-C").arg(folder).args(["ls-files", "-z"]), Vec::new())?;
    Ok(String::from_utf8_lossy(&listing)
        .split_terminator('\0')
        .filter_map(|path| path.split('/').next())
        .map(String::from)
        .collect())
}
