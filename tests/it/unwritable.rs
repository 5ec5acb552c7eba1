//! Folders that can't be written, and filesystems that refuse `chmod` or locks.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use crate::support::{MANIFEST, Outcome, PROGRAM, World, chmod, strings};

/// Runs the program as a user whom permissions bind, which root is not.
fn run(world: &World, line: &str) -> Outcome {
    const NOBODY: u32 = 65534;
    let is_root = world.home.parent().unwrap().metadata().unwrap().uid() == 0;
    if !is_root {
        return world.run(line);
    }
    let program = world.home.with_file_name("dsh-skills");
    if !program.exists() {
        Outcome::of(world.program("cp").arg(PROGRAM).arg(&program)).exits(0);
        chmod(world.home.parent().unwrap(), 0o755);
    }
    Outcome::of(world.program("chown").args(["-R", "65534:65534"]).arg(&world.home)).exits(0);
    Outcome::of(world.program(&program).uid(NOBODY).gid(NOBODY).args(line.split(' ')))
}

/// With `folder` read-only, `a` is blocked and `b` is installed, as a dry run says. Afterwards `a` follows.
#[track_caller]
fn blocks_only_a(world: &World, folder: &str) {
    std::fs::create_dir_all(world.path(folder)).unwrap();
    chmod(&world.path(folder), 0o555);
    let predicted = run(world, "apply --dry-run --json").exits(1);
    let applied = run(world, "apply --json").exits(1).says(&format!("{folder} can't be written")).says("permissions");
    assert_eq!(strings(&applied.json()["problems"], "name"), ["a"]);
    assert_eq!(predicted.json()["problems"], applied.json()["problems"]);
    assert_eq!(predicted.changes(), applied.changes());
    assert!(world.has(".dsh/skills/b/SKILL.md"));

    chmod(&world.path(folder), 0o755);
    let changes = run(world, "apply --json").exits(0).changes();
    assert!(!changes.is_empty() && changes.iter().all(|change| change.ends_with(" a")), "{changes:?}");
}

fn with_b(more: &str) -> World {
    let world = World::new();
    world.skills(".dsh/src", "a b");
    world.declare(&format!("b = {{ path = \"src/b\" }}\n{more}"));
    world
}

#[test]
fn a_root_a_copy_or_an_exclude_file_blocks_only_its_own_skills() {
    let a = "a = { path = \"src/a\" }";
    blocks_only_a(&with_b(&format!("[agents.skills]\n{a}")), ".agents/skills");
    blocks_only_a(&with_b(&format!("[agents]\ncopy-to = [\"~/other/skills\"]\n[agents.skills]\n{a}")), "other");
    blocks_only_a(&with_b("[workspaces.\"~/p\".skills]\na = \"disabled\""), "p");
    blocks_only_a(&with_b(&format!("[workspaces.\"~/project\".skills]\n{a}")), "project/.git/info");
}

#[test]
fn one_skills_folder_blocks_only_that_skill() {
    for next in ["a = { path = \"src/a\" }", "a = { path = \"src/a\", state = \"disabled\" }", ""] {
        let world = World::new();
        world.sourced("a");
        run(&world, "apply").exits(0);
        world.skills(".dsh/src", "b");
        world.replace(".dsh/src/a/SKILL.md", "one", "ONE");
        world.declare(&format!("b = {{ path = \"src/b\" }}\n{next}"));
        blocks_only_a(&world, ".dsh/skills/a");
    }
}

#[test]
fn a_file_in_a_roots_place_blocks_only_that_root() {
    let world = with_b("[agents.skills]\na = { path = \"src/a\" }");
    world.write(".agents", "");
    world.fails("apply").says("not a folder");
    assert!(world.has(".dsh/skills/b/SKILL.md"));
}

#[test]
fn a_move_to_a_root_that_cant_be_written_changes_nothing() {
    let world = with_b("");
    run(&world, "apply").exits(0);
    std::fs::create_dir(world.path(".agents")).unwrap();
    chmod(&world.path(".agents"), 0o555);
    let manifest = world.read(MANIFEST);
    run(&world, "move b --to agents").exits(1).says("can't be written");
    assert!(world.has(".dsh/skills/b/SKILL.md") && world.read(MANIFEST) == manifest);
}

/// Has these C functions fail with `errno` in every later run.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn refuse(world: &mut World, functions: &[&str], errno: &str) {
    let failing = functions.iter().map(|name| format!("int {name}() {{ errno = {errno}; return -1; }}\n"));
    world.write("refuse.c", format!("#include <errno.h>\n{}", failing.collect::<String>()));
    let library = world.home.with_file_name("refuse.so");
    Outcome::of(world.program("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(world.path("refuse.c")))
        .exits(0);
    world.set("LD_PRELOAD", library);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn without_chmod_a_run_works_unless_a_file_would_be_less_private() {
    let mut world = with_b("");
    refuse(&mut world, &["chmod", "fchmod"], "EPERM");
    world.ok("apply");
    world.ok("disable b");
    assert!(world.has(".dsh/skills/b/SKILL.md.disabled"));
    world.delete(".dsh/dsh-skills/.gitignore");
    chmod(&world.path(".dsh/dsh-skills"), 0o755);
    world.fails("enable b").says("refuses `chmod 700`");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn without_locks_the_message_says_so() {
    let mut world = with_b("");
    refuse(&mut world, &["flock"], "ENOLCK");
    for command in ["apply", "watch"] {
        world.fails(command).says("refuses to lock").says("local disk");
    }
}
