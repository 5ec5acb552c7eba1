//! No copy is readable by more people than its original, and no private file becomes visible to git.

use std::os::unix::fs::PermissionsExt;

use fastrand::Rng;

use crate::properties::seeds;
use crate::support::{World, chmod, is_executable};

const SECRET: &str = "KEY=hunter2";
const EXCLUDE: &str = "project/.git/info/exclude";
const HOSTILE: &str = "!/.dsh/skills/**\n!/.agents/skills/**\n";

fn mode(world: &World, path: &str) -> u32 {
    std::fs::metadata(world.path(path)).unwrap().permissions().mode() & 0o777
}

fn write_with_mode(world: &World, path: &str, text: &str, mode: u32) {
    world.write(path, text);
    chmod(&world.path(path), mode);
}

/// The files with the secret in them that `git add -A` would take.
fn leaks(world: &World, repository: &str) -> Vec<String> {
    let added = world.git(repository, "add -A --dry-run");
    let paths = added.lines().filter_map(|line| line.strip_prefix("add '")?.strip_suffix('\''));
    paths.filter(|path| world.read(&format!("{repository}/{path}")).contains(SECRET)).map(String::from).collect()
}

#[track_caller]
fn assert_no_leak(world: &World, repository: &str) {
    assert_eq!(leaks(world, repository), [""; 0]);
}

/// A world whose project is a repository, with a source `~/src/a` that has a `.env`.
fn with_secret_source() -> World {
    let world = World::new();
    world.git("project", "init -q");
    world.skills("src", "a");
    world.write("src/a/.env", SECRET);
    world
}

#[test]
fn import_leaves_out_private_files_and_takes_ordinary_ones() {
    let world = World::new();
    world.skills(".dsh/skills", "a");
    world.git(".dsh/skills/a", "init -q");
    world.write(".dsh/skills/a/.git/info/exclude", "mine.cfg\n");
    world.write(".config/git/ignore", "*.local\n");
    let private =
        ["token.txt", "auth.json", "secrets.toml", ".secrets", "conf/github_token.txt", "mine.cfg", "x.local", "in/x"];
    let ordinary = ["tokenizer.py", "references/auth.md", "design-tokens.json", "auth.example.json", "scripts/auth"];
    for path in private.iter().chain(&ordinary) {
        world.write(&format!(".dsh/skills/a/{path}"), "text");
    }
    write_with_mode(&world, ".dsh/skills/a/diary.md", "text", 0o600);
    chmod(&world.path(".dsh/skills/a/SKILL.md"), 0o644);
    chmod(&world.path(".dsh/skills/a/in"), 0o700);

    let mut outcome = world.ok("import");
    for path in private.into_iter().chain(["diary.md"]) {
        outcome = outcome.says(path);
        assert!(!world.has(&format!(".dsh/my-skills/a/{path}")) && world.has(&format!(".dsh/skills/a/{path}")));
    }
    for path in ordinary {
        assert!(world.has(&format!(".dsh/my-skills/a/{path}")), "{path}");
    }
}

#[test]
fn capture_leaves_out_a_file_that_is_private_by_its_mode() {
    let world = World::new();
    world.sourced("a");
    world.ok("apply");
    write_with_mode(&world, ".dsh/skills/a/mine.txt", SECRET, 0o600);
    world.run("capture a/mine.txt").says("not captured");
    assert!(!world.has(".dsh/src/a/mine.txt"));
}

#[test]
fn private_modes_reach_every_copy() {
    let world = World::new();
    world.skills("src", "a");
    write_with_mode(&world, "src/a/data", "1\n2\n3\n4\n5\n", 0o600);
    write_with_mode(&world, "src/a/in/run", "", 0o700);
    chmod(&world.path("src/a/in"), 0o700);
    world.write(".dsh/skills.toml", "[global]\ncopy-to = [\"~/other\"]\n[global.skills]\na = { path = \"~/src/a\" }\n");
    world.ok("apply");

    world.replace(".dsh/skills/a/data", "1", "one");
    world.replace("src/a/data", "5", "five");
    world.write("src/a/later/file", "");
    chmod(&world.path("src/a/later"), 0o700);
    world.ok("apply").says("merged");
    world.ok("copy a --to workspace");
    for copy in [".dsh/skills/a", "other/a", "project/.dsh/skills/a"] {
        let modes = ["data", "in", "in/run", "later"].map(|path| mode(&world, &format!("{copy}/{path}")));
        assert_eq!(modes, [0o600, 0o700, 0o700, 0o700], "{copy}");
    }
    assert!(world.ok("apply --json").changes().is_empty());
}

#[test]
fn a_source_that_is_closed_later_closes_its_copy() {
    let world = World::new();
    world.sourced("a");
    write_with_mode(&world, ".dsh/src/a/data", "", 0o644);
    world.ok("apply");
    chmod(&world.path(".dsh/src/a/data"), 0o600);
    chmod(&world.path(".dsh/src/a"), 0o700);
    world.ok("apply");
    assert_eq!([mode(&world, ".dsh/skills/a/data"), mode(&world, ".dsh/skills/a")], [0o600, 0o700]);
    world.ok("plan --check");
}

#[test]
fn an_archives_private_file_stays_private_and_the_cache_is_closed() {
    let world = World::new();
    world.skills("src", "a");
    write_with_mode(&world, "src/a/data", "", 0o600);
    world.write("src/a/in/file", "");
    chmod(&world.path("src/a/in"), 0o700);
    assert!(world.program("tar").args(["czf", "../a.tar.gz", "-C", "../src", "a"]).status().unwrap().success());
    world.skills("up", "b");
    world.commit("up");
    world.declare("a = { path = \"~/a.tar.gz\" }\nb = { git = \"~/up\" }");
    world.ok("apply");
    let modes = [".dsh/skills/a/data", ".dsh/skills/a/in", ".cache/dsh-skills/v1"].map(|path| mode(&world, path));
    assert_eq!(modes, [0o600, 0o700, 0o700]);
}

#[test]
fn a_lost_executable_bit_is_restored_and_an_edit_kept() {
    let world = World::new();
    world.sourced("a");
    write_with_mode(&world, ".dsh/src/a/run.sh", "#!/bin/sh\n", 0o755);
    world.ok("apply");
    for text in ["#!/bin/sh\n", "#!/bin/sh\nmine\n"] {
        write_with_mode(&world, ".dsh/skills/a/run.sh", text, 0o644);
        assert_ne!(world.run("plan --check").says("restore").code, 0);
        world.ok("apply");
        assert!(is_executable(&world.path(".dsh/skills/a/run.sh")));
        assert_eq!(world.read(".dsh/skills/a/run.sh"), text);
        assert!(world.ok("apply --json").changes().is_empty());
    }
}

#[test]
fn the_exclude_block_comes_back_and_undo_leaves_it() {
    let world = with_secret_source();
    world.delete("project/.git");
    world.ok("add ~/src/a --scope workspace");
    world.git("project", "init -q");
    world.ok("apply");
    assert_no_leak(&world, "project");

    world.delete(EXCLUDE);
    world.replace("src/a/SKILL.md", "one", "1");
    world.ok("apply");
    world.ok("undo");
    assert!(world.has("project/.dsh/skills/a/.env"));
    assert_no_leak(&world, "project");
}

#[test]
fn a_worktree_a_copy_to_folder_and_a_versioned_global_root_are_covered() {
    let mut world = with_secret_source();
    world.commit("project");
    world.git("project", "worktree add -q ../tree");
    world.git(".dsh", "init -q");
    world.cwd = world.path("tree");
    let global = "[global]\ncopy-to = [\"~/project/.claude/skills\"]\n[global.skills]\na = { path = \"~/src/a\" }\n";
    world.write(".dsh/skills.toml", global);
    world.ok("apply");
    world.ok("copy a --to workspace");
    for (repository, root) in [("tree", ".dsh/skills"), ("project", ".claude/skills"), (".dsh", "skills")] {
        assert!(world.has(&format!("{repository}/{root}/a/.env")));
        assert_no_leak(&world, repository);
    }
}

#[test]
fn a_found_manifest_gets_no_skill_of_the_users_that_git_would_see() {
    let world = with_secret_source();
    world.ok("add ~/src/a");
    world.ok("disable a");
    world.write("project/skills.toml", "version = 1\n[workspace.skills]\na = \"enabled\"\n");
    world.write("project/.gitignore", HOSTILE);
    world.fails("apply").says(".env");
    assert!(!world.has("project/.dsh/skills/a"));
    world.delete("project/.gitignore");
    world.ok("apply");
    assert!(world.has("project/.dsh/skills/a/.env"));
    assert_no_leak(&world, "project");
}

#[test]
fn a_private_file_is_there_only_while_git_ignores_it() {
    let world = with_secret_source();
    world.ok("add ~/src/a --scope workspace");
    for _ in 0..2 {
        world.write("project/.gitignore", HOSTILE);
        world.ok("apply").says(".env");
        assert!(world.has("project/.dsh/skills/a/SKILL.md") && !world.has("project/.dsh/skills/a/.env"));
        world.delete("project/.gitignore");
        world.ok("apply");
        assert!(world.has("project/.dsh/skills/a/.env"));
    }
}

#[test]
fn neither_a_skills_own_gitignore_nor_a_tracked_path_exposes_a_secret() {
    let world = with_secret_source();
    world.write("src/a/.gitignore", "!.env\n");
    world.write("src/a/token.txt", SECRET);
    world.write("project/.dsh/skills/a/token.txt", "");
    world.commit("project");
    world.delete("project/.dsh");
    world.write("project/team.toml", "[workspace.skills]\na = { path = \"~/src/a\" }\n");
    world.ok("apply -f team.toml").says(".env, token.txt");
    assert_no_leak(&world, "project");
}

#[test]
fn a_move_that_would_expose_an_own_file_is_refused() {
    let world = with_secret_source();
    world.skills(".dsh/skills", "b");
    world.write(".dsh/skills/b/.env", SECRET);
    world.write("project/.gitignore", HOSTILE);
    world.fails("move b --to workspace").says(".env");
    assert!(world.has(".dsh/skills/b/.env") && !world.has("project/.dsh/skills/b"));

    world.delete("project/.gitignore");
    world.ok("move b --to workspace");
    assert_no_leak(&world, "project");
    world.write("project/.gitignore", HOSTILE);
    world.ok("apply").says("git sees your private .env");
    assert!(world.has("project/.dsh/skills/b/.env"));
}

#[test]
fn a_run_with_nothing_to_do_starts_no_git() {
    for gitignore in ["", HOSTILE] {
        let mut world = with_secret_source();
        world.write("project/.gitignore", gitignore);
        world.ok("add ~/src/a --scope workspace");
        write_with_mode(&world, "bin/git", "#!/bin/sh\n: > \"$HOME/started\"\n", 0o755);
        world.set("PATH", world.path("bin"));
        world.ok("apply");
        assert!(!world.has("started"));
    }
}

#[test]
fn no_sequence_of_commands_shows_git_a_private_file() {
    for seed in seeds(6) {
        let mut random = Rng::with_seed(seed);
        let world = World::new();
        world.git("project", "init -q");
        world.git("dotfiles", "init -q");
        world.ok("init --link ~/dotfiles/skills.toml");
        for (folder, name) in [("src", "a"), ("src", "b"), (".dsh/skills", "c")] {
            world.skills(folder, name);
            world.write(&format!("{folder}/{name}/.env"), SECRET);
            world.write(&format!("{folder}/{name}/conf/auth.json"), SECRET);
            write_with_mode(&world, &format!("{folder}/{name}/diary"), SECRET, 0o600);
        }
        let mut log = Vec::new();
        for _ in 0..14 {
            let name = ["a", "b", "c"][random.usize(..3)];
            let scope = ["global", "workspace", "workspace --shared", "workspace-agents"][random.usize(..4)];
            let line = match random.u8(..12) {
                0..=2 => format!("add ~/src/{name} --scope {scope}"),
                3 => format!("copy {name} --to {scope}"),
                4 => format!("move {name} --to {scope}"),
                5 => format!("disable {name} --scope global"),
                6 => format!("enable {name} --scope {scope}"),
                7 => "import".into(),
                8 => format!("capture {name}/diary {name}/.env"),
                9 => format!("remove {name} --yes"),
                10 => {
                    world.write(EXCLUDE, "");
                    log.push("(the exclude file is lost)".into());
                    "apply".into()
                }
                _ => {
                    let gitignore = ["", HOSTILE, "!*\n", "!.env\n!diary\n"][random.usize(..4)];
                    world.write("project/.gitignore", gitignore);
                    log.push(format!("(.gitignore is {gitignore:?})"));
                    "apply".into()
                }
            };
            let outcome = world.run(&line);
            log.push(format!("{line}: {}", outcome.code));
            // Only `c` has files that no source has. They are not taken away, so the user has to heed the warning.
            if line == "apply" && (outcome.out + &outcome.err).contains("c: git sees your private") {
                world.write("project/.gitignore", "");
            }
            for repository in ["project", "dotfiles"] {
                assert_eq!(leaks(&world, repository), [""; 0], "seed {seed}:\n{}", log.join("\n"));
            }
        }
    }
}
