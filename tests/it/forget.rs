//! `forget` takes skills out of the manifests and leaves every file as it is.

use crate::support::{MANIFEST, World, snapshot};

/// An entry, a remote skill that is off and two members, all pruned and copied.
fn managed() -> World {
    let world = World::new();
    world.skills(".dsh/src", "a");
    world.skills(".dsh/all", "m1 m2");
    world.skills("repo", "far");
    world.commit("repo");
    world.write(
        MANIFEST,
        "[global]\nprune = true\ncopy-to = [\"~/copies\"]\n\n[global.skills]\n\"*\" = \"enabled\"\n\
         a = { path = \"src/a\" }\nfar = { git = \"../repo\", subdir = \"far\", state = \"disabled\" }\n\n\
         # my collection\n[[global.collections]]\npath = \"all\"\n",
    );
    world.ok("apply");
    world.replace(".dsh/skills/a/SKILL.md", "one", "mine");
    world
}

fn skills(world: &World) -> [crate::support::Snapshot; 2] {
    [".dsh/skills", "copies"].map(|folder| snapshot(&world.path(folder)))
}

#[test]
fn forgotten_skills_stay_as_they_are() {
    for line in ["forget a far m*", "forget --all"] {
        let world = managed();
        let (before, everything) = (skills(&world), world.snapshot());
        let predicted = world.ok(&format!("{line} --dry-run --json")).changes();
        assert_eq!(world.snapshot(), everything);
        assert_eq!(world.ok(&format!("{line} --json")).changes(), predicted);
        assert!(predicted.contains(&"forget global far".into()) && predicted.contains(&"forget copy-to a".into()));

        let manifest = world.read(MANIFEST);
        assert!(!manifest.contains("far") && !manifest.contains("src/a") && manifest.contains("# my collection"));
        assert!(!world.read(".dsh/skills.lock").contains("far"));
        world.replace(".dsh/all/m1/SKILL.md", "one", "ONE");
        assert!(world.ok("apply --json").changes().is_empty());
        assert_eq!(skills(&world), before);
    }
}

#[test]
fn undo_manages_a_skill_again() {
    let world = managed();
    let before = world.snapshot();
    world.ok("forget --all");
    world.ok("undo");
    assert_eq!(world.snapshot(), before);
    world.replace(".dsh/src/a/SKILL.md", "seven", "SEVEN");
    world.ok("apply").says("merged with your edit");
}

#[test]
fn a_forgotten_skill_can_be_imported_switched_and_removed() {
    let world = managed();
    world.ok("forget a m1 m2");
    world.fails("forget a").says("nothing to forget");
    world.fails("forget nothing").says("no skill is called");
    world.run("forget").exits(2);
    world.ok("import m1");
    world.ok("disable m2");
    world.ok("remove a");
    assert_eq!(world.offered(), "m1");
    assert!(world.read(MANIFEST).contains("my-skills/m1"));
}

#[test]
fn a_removed_skill_of_a_lost_manifest_leaves_nothing_to_forget() {
    let world = World::new();
    world.sourced("a b");
    world.ok("apply");
    world.delete(MANIFEST);
    world.ok("remove a");
    assert_eq!(world.ok("forget --all --json").changes(), ["forget global b"]);
}

#[test]
fn one_scope_is_forgotten_and_git_still_sees_nothing() {
    let world = World::new();
    world.git("project", "init -q");
    world.sourced("a");
    world.write(".dsh/src/a/.env", "KEY=1");
    world.ok("add ../.dsh/src/a --scope workspace");
    assert_eq!(world.ok("forget a --scope workspace --json").changes(), ["forget workspace a"]);
    world.ok("apply");
    assert!(world.has("project/.dsh/skills/a/.env") && world.read(MANIFEST).contains("src/a"));
    assert_eq!(world.git("project", "status --porcelain"), "");
}
