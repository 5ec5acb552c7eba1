//! A manifest that was merely found reaches nothing outside its project, however a path is spelled.

use crate::support::World;

/// A world with a repository of the user's at `~/up`, which holds the skill `a`.
fn with_private_repository() -> World {
    let world = World::new();
    world.skills("up", "a");
    world.commit("up");
    world.git("project", "init -q");
    world
}

fn declare(world: &World, source: &str) {
    world.write("project/skills.toml", format!("version = 1\n[workspace.skills]\na = {{ {source} }}\n"));
}

#[track_caller]
fn assert_refused(world: &World, source: &str) {
    declare(world, source);
    let outcome = world.fails("apply --json");
    assert!(outcome.out.contains("untrusted"), "{source}: {}", outcome.out);
    assert!(!world.has("project/.dsh/skills/a"), "{source}");
}

#[test]
fn git_is_not_led_out_by_a_pointer_or_a_suffix() {
    let world = with_private_repository();
    world.write("project/pointer", "gitdir: ../up/.git\n");
    world.write("project/folder/.git", "gitdir: ../../up/.git\n");
    world.link("project/suffixed.git", "../up");
    world.link("project/linked/.git", "../../up/.git");
    world.link("project/door", "../up/a");
    world.write("project/roundabout", "gitdir: door/../.git\n");
    for name in ["pointer", "folder", "suffixed", "linked", "roundabout"] {
        assert_refused(&world, &format!("git = \"./{name}\""));
    }
    assert_refused(&world, &format!("git = \"file://{}/door/../../project/../up\"", world.cwd.display()));
    assert_refused(&world, &format!("git = \"file://{}/door/..\"", world.cwd.display()));
}

#[test]
fn a_repository_in_the_project_may_borrow_nothing() {
    let world = with_private_repository();
    for name in ["alternates", "common", "objects"] {
        world.git("project", &format!("clone -q --bare ../up {name}"));
    }
    declare(&world, "git = \"./common\"");
    world.ok("plan");

    world.write("project/alternates/objects/info/alternates", "../../../up/.git/objects\n");
    world.write("project/common/commondir", "../../up/.git\n");
    world.delete("project/objects/objects");
    world.link("project/objects/objects", "../../up/.git/objects");
    for name in ["alternates", "common", "objects"] {
        assert_refused(&world, &format!("git = \"./{name}\""));
    }
}

#[test]
fn a_submodule_does_not_lead_out() {
    let world = with_private_repository();
    world.skills("project/inner", "a");
    world.commit("project/inner");
    world.git("project/inner", "submodule add -q ../../up a/taken");
    world.commit("project/inner");
    declare(&world, "git = \"./inner\"");
    world.ok("apply").says("taken");
    assert!(!world.has("project/.dsh/skills/a/taken"));
}

#[test]
fn a_source_does_not_start_outside_and_come_back() {
    let world = with_private_repository();
    world.skills("project/src", "a");
    world.link("project/home", "..");
    assert_refused(&world, "path = \"home\", subdir = \"project/src/a\"");
}

#[test]
fn a_link_to_the_projects_own_secret_stays_out_of_git() {
    let world = with_private_repository();
    world.skills("project/src", "a");
    world.write("project/.gitignore", "/local.cfg\n");
    world.write("project/local.cfg", "SECRET");
    world.link("project/src/a/notes.txt", "../../local.cfg");
    declare(&world, "path = \"src/a\"");
    world.ok("apply");
    let added = world.git("project", "add -A --dry-run");
    assert!(added.contains(".dsh/skills/a/SKILL.md") && !added.contains(".dsh/skills/a/notes.txt"), "{added}");
}

#[test]
fn a_manifest_found_in_the_home_folder_is_refused_and_other_commands_work() {
    let mut world = World::new();
    world.cwd = world.home.clone();
    world.skills(".dsh/skills", "mine");
    world.skills("src", "b");
    world.write("skills.toml", "version = 1\n[workspace]\nprune = true\n");
    world.fails("apply").says("your own folder");
    for line in ["add src/b", "disable b", "enable b", "list"] {
        world.ok(line);
    }
    assert_eq!(world.offered(), "b mine");
}

#[test]
fn a_project_whose_root_is_the_global_one_is_refused() {
    let mut world = World::new();
    world.set("DSH_HOME", world.path("project/.dsh"));
    world.skills("project/.dsh/skills", "mine");
    world.write("project/skills.toml", "version = 1\n[workspace]\nprune = true\n");
    world.fails("apply").says("your own folder");
    assert!(world.has("project/.dsh/skills/mine/SKILL.md"));
}
