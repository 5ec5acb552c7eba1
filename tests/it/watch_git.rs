//! The daemon, while git is in the middle of something.

use crate::support::{Running, World, eventually};

fn declare(world: &World, file: &str, scope: &str, name: &str) {
    world.write(file, format!("[{scope}.skills]\n{name} = {{ path = \"src/{name}\" }}\n"));
}

/// A repository in `folder` whose branches `main` and `other` collide in the file `note`.
fn colliding(world: &World, folder: &str) {
    let note = format!("{folder}/note");
    world.write(&note, "base\n");
    world.commit(folder);
    for (checkout, text) in [("checkout -qb other", "other\n"), ("checkout -q main", "main\n")] {
        world.git(folder, checkout);
        world.write(&note, text);
        world.commit(folder);
    }
}

/// Runs a git command that is expected to stop halfway.
fn begin(world: &World, folder: &str, line: &str) {
    let mut git = world.program("git");
    git.current_dir(world.path(folder)).args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
    git.args(line.split(' ')).output().unwrap();
}

fn watch(world: &World) -> Running {
    let daemon = Running::start(&mut world.command("watch --json"));
    daemon.wait_for("\"watching\"");
    daemon
}

#[cfg(unix)]
#[test]
fn a_linked_manifest_waits_for_each_command_and_is_then_applied() {
    for (line, end) in [
        ("rebase other", "rebase --quit"),
        ("merge other", "merge --quit"),
        ("cherry-pick other", "cherry-pick --quit"),
        ("revert --no-edit other", "revert --quit"),
        ("am ../mail", "am --quit"),
        ("bisect start", "bisect reset"),
    ] {
        let world = World::new();
        world.skills("dot/src", "a");
        declare(&world, "dot/skills.toml", "global", "a");
        world.link(crate::support::MANIFEST, world.path("dot/skills.toml"));
        colliding(&world, "dot");
        world.write("mail", world.git("dot", "format-patch -1 --stdout other") + "\n");
        begin(&world, "dot", line);

        let daemon = watch(&world);
        daemon.wait_for(&format!("waiting for `git {}`", line.split(' ').next().unwrap()));
        assert!(!world.has(".dsh/skills/a"), "{line}");
        world.git("dot", end);
        eventually(end, || world.has(".dsh/skills/a/SKILL.md"));
    }
}

#[test]
fn a_worktree_waits_while_the_users_manifest_goes_on() {
    let mut world = World::new();
    world.skills("team/src", "a c");
    declare(&world, "team/skills.toml", "workspace", "a");
    colliding(&world, "team");
    world.git("team", "worktree add -q ../tree other");
    world.cwd = world.path("tree");
    let daemon = watch(&world);
    assert!(world.has("tree/.dsh/skills/a"));

    begin(&world, "tree", "rebase main");
    declare(&world, "tree/skills.toml", "workspace", "c");
    world.sourced("b");
    eventually("b", || world.has(".dsh/skills/b"));
    daemon.wait_for("waiting for `git rebase`");
    assert!(world.has("tree/.dsh/skills/a") && !world.has("tree/.dsh/skills/c"));
    world.git("tree", "rebase --quit");
    eventually("the project", || world.has("tree/.dsh/skills/c") && !world.has("tree/.dsh/skills/a"));
}

#[test]
fn conflict_markers_in_the_manifest_are_waited_out() {
    let world = World::new();
    world.sourced("a");
    colliding(&world, ".dsh");
    begin(&world, ".dsh", "merge other");
    world.declare("<<<<<<< HEAD");
    let daemon = watch(&world);
    daemon.wait_for("waiting for `git merge`");
    assert_eq!(daemon.count("\"problem\""), 0);
    world.sourced("a");
    world.git(".dsh", "merge --quit");
    eventually("a", || world.has(".dsh/skills/a"));
}
