//! The daemon, the panel and the agent tool, which lack the shell's variables.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::serve::{self, Server};
use crate::support::{MANIFEST, Outcome, Running, World, eventually, skill};

const RECORD: &str = ".dsh/dsh-skills/shell";

fn layered(when: &str) -> World {
    let world = World::new();
    world.skills(".dsh/src", "a b");
    let layer = "[layers.w.global.skills]\na = { path = \"src/a\" }";
    world.write(MANIFEST, format!("[layers.w]\nwhen = {{ env = \"{when}\" }}\n{layer}\n"));
    world
}

fn run_with(world: &World, line: &str, variables: &[(&str, &str)]) {
    Outcome::of(world.command(line).envs(variables.iter().copied())).exits(0);
}

#[test]
fn the_daemon_keeps_a_layer_as_the_shell_left_it_in_either_direction() {
    for (shell, daemons) in [("shop", ""), ("", "shop")] {
        let world = layered("TEAM=shop");
        let daemon = Running::start(world.command("watch --json").env("TEAM", daemons));
        daemon.wait_for("\"watching\"");
        run_with(&world, "apply", &[("TEAM", shell)]);
        // Once the daemon has installed and removed `b`, it has done any other removal too.
        let manifest = world.read(MANIFEST);
        world.write(MANIFEST, format!("{manifest}[global.skills]\nb = {{ path = \"src/b\" }}\n"));
        eventually("b comes", || world.has(".dsh/skills/b"));
        world.write(MANIFEST, manifest);
        eventually("b goes", || !world.has(".dsh/skills/b"));
        assert_eq!(world.has(".dsh/skills/a"), shell == "shop");
    }
}

#[test]
fn the_panel_and_the_tool_see_the_layers_that_the_shell_saw() {
    for (shell, dshs) in [("shop", ""), ("", "shop")] {
        let world = layered("TEAM");
        run_with(&world, "apply", &[("TEAM", shell)]);
        let call = |request: serde_json::Value| {
            let mut command = world.command("rpc");
            let mut child = command.env("TEAM", dshs).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            write!(child.stdin.take().unwrap(), "{request}").unwrap();
            serde_json::from_slice::<serde_json::Value>(&child.wait_with_output().unwrap().stdout).unwrap()
        };
        let arguments = json!({"action": "create", "name": "c", "description": "d", "content": "c"});
        call(json!({"method": "tool", "arguments": arguments, "folder": world.cwd}));
        assert_eq!(call(json!({"method": "diff"}))["value"]["changes"], json!([]));
        assert_eq!(world.offered(), if shell == "shop" { "a c" } else { "c" });
    }
}

#[test]
fn the_record_is_private_and_written_only_by_a_real_run_that_changes_it() {
    let world = layered("MY_TOKEN");
    let variables = [("MY_TOKEN", "hunter2"), ("OTHER", "hunter3")];
    run_with(&world, "apply --dry-run", &variables);
    assert!(!world.has(RECORD));
    run_with(&world, "apply", &variables);
    assert!(!String::from_utf8_lossy(&std::fs::read(world.path(RECORD)).unwrap()).contains("hunter"));
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let before = world.path(RECORD).metadata().unwrap();
        assert_eq!(before.mode() & 0o777, 0o600);
        run_with(&world, "apply", &variables);
        assert_eq!(world.path(RECORD).metadata().unwrap().ino(), before.ino());
    }
    world.write(RECORD, "damaged");
    run_with(&world, "apply", &variables);
    assert!(std::fs::read(world.path(RECORD)).unwrap().starts_with(b"DSKL"));
}

#[test]
fn the_daemon_fetches_through_the_shells_proxy_which_no_service_file_names() {
    let world = World::new();
    world.write("www/a.md", skill("a"));
    world.skills("www/repo", "b");
    world.commit("www/repo");
    let server = Server::start(world.path("www"));
    let proxy = server.url.replace("://", "://me:hunter2@");
    let mut install = world.command("service install --print systemd");
    let definition = Outcome::of(install.env("http_proxy", &proxy)).exits(0).out;
    assert!(!definition.contains("hunter2"), "{definition}");

    let origin = serve::dead();
    world.declare(&format!("a = {{ url = \"{origin}/a.md\" }}\nb = {{ git = \"{origin}/repo\" }}"));
    let _daemon = Running::start(&mut world.command("watch --json"));
    eventually("the download", || world.has(".dsh/skills/a/SKILL.md") || world.has(".dsh/skills/a.md"));
    eventually("the repository", || world.has(".dsh/skills/b/SKILL.md"));
}

#[cfg(unix)]
#[test]
fn the_daemon_uses_the_shells_ssh_command_and_agent() {
    let world = World::new();
    world.skills("repo", "a");
    world.commit("repo");
    world.write("agent", "");
    world.write("ssh.sh", "[ \"$SSH_AUTH_SOCK\" = \"$HOME/agent\" ] && exec git upload-pack \"$HOME/repo\"\n");
    world.declare("");
    let agent = world.path("agent");
    let variables = [
        ("GIT_SSH_COMMAND", "sh \"$HOME/ssh.sh\""),
        ("GIT_SSH_VARIANT", "simple"),
        ("SSH_AUTH_SOCK", agent.to_str().unwrap()),
    ];
    run_with(&world, "apply", &variables);
    world.declare("a = { git = \"ssh://127.0.0.1/repo\" }");
    let _daemon = Running::start(world.command("watch --json").env("GIT_SSH_COMMAND", "false"));
    eventually("a", || world.has(".dsh/skills/a/SKILL.md"));
}
