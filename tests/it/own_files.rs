//! Edits and own files outlast a declaration that goes, a source that changes shape, and a manifest that is lost.

use crate::support::{MANIFEST, World, skill, snapshot};

const MAIN: &str = ".dsh/skills/a/SKILL.md";
const OWN: &str = ".dsh/skills/a/.env";
const LINE: &str = "a = { path = \"src/a\" }";

fn add_users_work(world: &World, folder: &str) {
    world.replace(&format!("{folder}/SKILL.md"), "one", "mine");
    world.write(&format!("{folder}/.env"), "KEY");
}

/// A home in which `a` had an edit and an own file when its line was deleted.
fn undeclared() -> World {
    let world = World::new();
    world.sourced("a");
    world.ok("apply");
    add_users_work(&world, ".dsh/skills/a");
    #[cfg(unix)]
    [MAIN, OWN].iter().for_each(|path| crate::support::chmod(&world.path(path), 0o600));
    world.declare("");
    world.ok("apply").says("kept for its return").says(".env");
    assert!(!world.has(".dsh/skills/a"));
    world
}

/// Pushes every earlier run out of history.
fn fill_history(world: &World) {
    world.skills(".dsh/skills", "filler");
    let engine = world.engine();
    for _ in 0..51 {
        let switch = || vec![dsh_skills::Switch { names: vec!["filler".into()], ..Default::default() }];
        for request in [dsh_skills::Request::Disable(switch()), dsh_skills::Request::Enable(switch())] {
            engine.run(&request, &dsh_skills::Options::default()).unwrap();
        }
    }
}

#[test]
fn a_skill_comes_back_merged_with_its_modes_after_gc() {
    let world = undeclared();
    world.ok("gc --keep 0");
    world.replace(".dsh/src/a/SKILL.md", "seven", "SEVEN");
    world.write(".dsh/src/a/new/file", "new");
    world.declare("a = { path = \"./src/a\" }");
    let predicted = world.ok("apply --dry-run --json").json()["changes"].clone();
    assert_eq!(world.ok("apply --json").json()["changes"], predicted);
    assert_eq!(world.read(MAIN), skill("a").replace("one", "mine").replace("seven", "SEVEN"));
    assert_eq!((world.read(OWN), world.read(".dsh/skills/a/new/file")), ("KEY".into(), "new".into()));
    #[cfg(unix)]
    for path in [MAIN, OWN] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&world.path(path).metadata().unwrap()) & 0o777, 0o600);
    }
    assert!(world.ok("apply --json").changes().is_empty());
}

#[test]
fn a_skill_that_comes_back_to_a_collision_is_a_conflict() {
    let world = undeclared();
    world.replace(".dsh/src/a/SKILL.md", "one", "theirs");
    world.declare(LINE);
    for _ in 0..2 {
        assert_eq!(world.run("apply --json").codes(), ["conflict"]);
        assert!(world.read(MAIN).contains("mine") && world.has(OWN));
    }
    world.ok("apply --force");
    assert!(world.read(MAIN).contains("theirs") && world.has(OWN));
}

#[test]
fn undo_takes_back_the_return_and_the_leaving() {
    let world = undeclared();
    let shelf = || snapshot(&world.path(".dsh/dsh-skills/shelf"));
    let before = shelf();
    world.declare("a = { path = \"src/a\", state = \"disabled\" }");
    world.ok("apply");
    assert!(world.has(OWN) && world.offered().is_empty());
    world.ok("undo");
    assert!(!world.has(".dsh/skills/a") && shelf() == before);
    world.ok("undo");
    assert!(world.read(MAIN).contains("mine") && world.has(OWN) && shelf().is_empty());
}

#[test]
fn another_source_inherits_nothing_and_the_first_still_gets_its_own() {
    let world = undeclared();
    world.skills(".dsh/other", "a");
    world.declare("a = { path = \"other/a\" }");
    world.ok("apply");
    assert!(world.read(MAIN) == skill("a") && !world.has(OWN));
    for line in ["", LINE] {
        world.declare(line);
        world.ok("apply");
    }
    assert!(world.has(OWN));
}

#[test]
fn absent_drops_what_was_waiting() {
    let world = undeclared();
    for line in ["a = \"absent\"", LINE] {
        world.declare(line);
        world.ok("apply");
    }
    assert!(world.read(MAIN) == skill("a") && !world.has(OWN) && world.keeps("KEY"));
}

#[test]
fn own_files_join_a_copy_that_has_taken_the_place() {
    let world = undeclared();
    world.skills(".dsh/skills", "a");
    world.declare(LINE);
    world.ok("apply").says("to history: your SKILL.md");
    assert!(world.has(OWN) && world.keeps("mine"));
}

#[test]
fn a_member_and_its_copy_come_back_unless_they_were_removed_on_purpose() {
    let world = World::new();
    let folders = [".dsh/skills/a", "copies/a"];
    world.skills(".dsh/all", "a b");
    world.write(MANIFEST, "[global]\nprune = true\ncopy-to = [\"~/copies\"]\ncollections = [{ path = \"all\" }]\n");
    world.ok("apply");
    folders.iter().for_each(|folder| add_users_work(&world, folder));
    world.rename(".dsh/all/a", "away");
    world.ok("apply");
    assert!(folders.iter().all(|folder| !world.has(folder)));
    world.rename("away", ".dsh/all/a");
    world.ok("apply");
    assert!(folders.iter().all(|folder| world.has(&format!("{folder}/.env"))));

    let manifest = world.read(MANIFEST);
    world.ok("remove a");
    world.write(MANIFEST, manifest);
    world.ok("apply");
    assert!(folders.iter().all(|folder| world.has(folder) && !world.has(&format!("{folder}/.env"))));
}

#[test]
fn a_remote_skill_in_a_layer_comes_back_at_a_later_commit() {
    let world = World::new();
    world.skills("repo", "a");
    world.commit("repo");
    world.write(MANIFEST, "[layers.work.global.skills]\na = { git = \"../repo\", subdir = \"a\" }\n");
    world.ok("layer on work");
    add_users_work(&world, ".dsh/skills/a");
    world.ok("layer off work");
    world.replace("repo/a/SKILL.md", "seven", "SEVEN");
    world.commit("repo");
    world.delete(".dsh/skills.lock");
    world.ok("layer on work");
    assert!(world.has(OWN) && world.read(MAIN).contains("mine") && world.read(MAIN).contains("SEVEN"));
}

#[test]
fn a_change_of_shape_names_each_own_file_that_leaves() {
    let world = World::new();
    world.sourced("a b");
    world.write(".dsh/src/a/data/x", "x");
    world.ok("apply");
    let own: Vec<_> = (0..8).flat_map(|n| [format!("a/data/mine{n}"), format!("b/yours{n}")]).collect();
    own.iter().for_each(|path| world.write(&format!(".dsh/skills/{path}"), path));
    world.delete(".dsh/src/a/data");
    world.write(".dsh/src/a/data", "a file");
    world.rename(".dsh/src/b/SKILL.md", ".dsh/src/b.md");
    world.replace(MANIFEST, "src/b", "src/b.md");
    own.iter().fold(world.ok("apply"), |outcome, path| outcome.says(&path[2..]));
    assert!(own.iter().all(|path| world.keeps(path)));
}

#[test]
fn trimming_drops_only_what_a_source_still_holds() {
    let world = World::new();
    world.skills(".dsh/all", "gone edited intact");
    world.skills("repo", "remote");
    world.commit("repo");
    let entry = "[global.skills]\nremote = { git = \"../repo\", subdir = \"remote\" }\n";
    world.write(MANIFEST, format!("[[global.collections]]\npath = \"all\"\n{entry}"));
    world.ok("apply");
    world.delete(".dsh/all/gone");
    world.replace(".dsh/all/edited/SKILL.md", "About", "On");
    world.ok("remove intact remote");
    fill_history(&world);
    assert!(["gone", "edited", "remote"].iter().all(|name| world.keeps(&format!("About {name}"))));
    assert!(!world.keeps("About intact"));
}

#[test]
fn a_manifest_that_is_started_afresh_removes_nothing() {
    for comments in [None, Some(""), Some("# my skills")] {
        for line in ["init", "import", "import a", "disable a", "add ../.dsh/src/a", "remove a", "capture"] {
            let world = World::new();
            world.sourced("a b c");
            world.ok("disable c");
            add_users_work(&world, ".dsh/skills/b");
            let (manifest, before) = (world.read(MANIFEST), snapshot(&world.path(".dsh/skills/b")));
            match comments {
                Some(text) => world.write(MANIFEST, text),
                None => world.delete(MANIFEST),
            }
            world.ok(line);
            world.run("apply");
            assert_eq!(snapshot(&world.path(".dsh/skills/b")), before, "{line}");
            assert!(world.has(".dsh/skills/c/SKILL.md.disabled"), "{line}");
            assert!(comments.is_none_or(|text| world.read(MANIFEST).starts_with(text)), "{line}");
            if line == "import" {
                assert!(world.read(MANIFEST).contains("\nb = "));
            } else {
                world.write(MANIFEST, manifest);
                world.ok("apply");
                assert_eq!(snapshot(&world.path(".dsh/skills/b")), before, "{line}");
            }
        }
    }
}

#[test]
fn import_works_again_after_its_manifest_is_lost() {
    let world = World::new();
    world.skills(".dsh/skills", "a b");
    world.ok("import");
    add_users_work(&world, ".dsh/skills/a");
    world.delete(MANIFEST);
    world.ok("import");
    world.ok("apply");
    assert!(["\na = ", "\nb = "].iter().all(|line| world.read(MANIFEST).contains(line)));
    assert!(world.has(OWN) && world.read(MAIN).contains("mine"));
}

#[test]
fn a_projects_lost_manifest_removes_nothing() {
    for line in ["init --shared", "disable a --shared", "disable a --scope workspace", "add src/a --scope workspace"] {
        let world = World::new();
        world.skills("project/src", "a b");
        world.ok("add src --all --shared");
        world.delete("project/skills.toml");
        world.ok(line);
        world.ok("apply");
        assert!(world.has("project/.dsh/skills/b/SKILL.md") && world.has("project/.dsh/skills/a"), "{line}");
    }
}
