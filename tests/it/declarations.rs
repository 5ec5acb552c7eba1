//! Every command sees the same declaration of a skill, wherever its source and its state are written.

use std::time::Duration;

use serde_json::Value;

use crate::support::serve::Server;
use crate::support::{MANIFEST, World, skill};

/// The status of the copy of a skill in one scope, or `missing`.
fn status(world: &World, scope: &str, name: &str) -> String {
    let list = world.ok("list --json").json();
    let is_wanted = |skill: &&Value| skill["name"] == name && skill["scope"] == scope;
    let copy = list["skills"].as_array().unwrap().iter().find(is_wanted);
    copy.map_or("missing", |skill| skill["status"].as_str().unwrap()).to_owned()
}

/// A home in which `a` and `b` are installed as a collection with this state.
fn with_collection(state: &str) -> World {
    let world = World::new();
    world.skills("many", "a b");
    world.ok(&format!("add ../many --all --state {state}"));
    world
}

/// A home in which `a` is installed by an entry with this state.
fn with_entry(state: &str) -> World {
    let world = World::new();
    world.skills(".dsh/src", "a");
    world.ok(&format!("add ../.dsh/src/a --state {state}"));
    world
}

fn assert_member_keeps_state(command: &str) {
    for state in ["manual", "disabled"] {
        let world = with_collection(state);
        world.ok(&format!("{command} a --to workspace"));
        assert_eq!(status(&world, "workspace", "a"), state);
        world.ok("plan --check");
        // The manifest alone must give the same result.
        world.delete("project/.dsh/skills/a");
        world.ok("apply");
        assert_eq!(status(&world, "workspace", "a"), state);
    }
}

#[test]
fn a_moved_member_keeps_the_state_of_its_collection() {
    assert_member_keeps_state("move");
}

#[test]
fn a_copied_member_keeps_the_state_of_its_collection() {
    assert_member_keeps_state("copy");
}

#[test]
fn capture_records_that_a_member_of_a_disabled_collection_was_turned_on() {
    let world = with_collection("disabled");
    world.rename(".dsh/skills/a/SKILL.md.disabled", ".dsh/skills/a/SKILL.md");
    world.ok("capture");
    world.ok("apply");
    assert_eq!(world.offered(), "a");
}

#[test]
fn enable_keeps_a_skill_whose_entry_lost_its_source() {
    let world = with_entry("enabled");
    world.write(".dsh/skills/a/notes.md", "mine");
    world.declare("a = \"disabled\"");
    world.ok("apply");
    world.ok("enable a");
    assert_eq!(world.offered(), "a");
    world.ok("apply");
    assert_eq!(world.offered(), "a");
    assert_eq!(world.read(".dsh/skills/a/notes.md"), "mine");
}

#[test]
fn disable_also_turns_off_a_higher_entry_that_is_not_yet_installed() {
    let world = with_entry("enabled");
    let pending = "[workspaces.\"~/project\".skills]\na = { path = \"src/a\" }\n";
    world.write(MANIFEST, world.read(MANIFEST) + pending);
    world.ok("disable a");
    assert_eq!(world.offered(), "");
    world.ok("apply");
    assert_eq!(world.offered(), "");
}

#[test]
fn a_manual_skill_is_still_manual_after_off_and_on() {
    for world in [with_entry("manual"), with_collection("manual")] {
        world.ok("disable a");
        assert_eq!(status(&world, "global", "a"), "disabled");
        world.ok("enable a");
        assert_eq!(status(&world, "global", "a"), "manual");
        world.ok("plan --check");
    }
}

#[test]
fn a_manual_skill_that_is_turned_off_here_is_manual_when_a_second_machine_turns_it_on() {
    let first = with_entry("manual");
    first.ok("disable a");
    let second = World::new();
    second.skills(".dsh/src", "a");
    second.write(MANIFEST, first.read(MANIFEST));
    second.ok("apply");
    assert_eq!(status(&second, "global", "a"), "disabled");
    second.ok("enable a");
    assert_eq!(status(&second, "global", "a"), "manual");
}

#[test]
fn enabling_a_manual_skill_in_a_workspace_tells_the_model_of_it_only_there() {
    let mut world = with_entry("manual");
    world.ok("enable a --scope workspace");
    assert_eq!(status(&world, "workspace", "a"), "active");
    world.ok("plan --check");
    world.cwd = world.path(".dsh");
    assert_eq!(status(&world, "global", "a"), "manual");
}

#[test]
fn adding_a_known_collection_with_another_state_changes_its_state() {
    let world = with_collection("enabled");
    for (state, expected) in [("manual", "manual"), ("disabled", "disabled"), ("enabled", "active")] {
        world.ok(&format!("add ../many --all --state {state}"));
        assert_eq!([status(&world, "global", "a"), status(&world, "global", "b")], [expected; 2]);
        assert_eq!(world.read(MANIFEST).matches("[[global.collections]]").count(), 1);
        world.ok("plan --check");
    }
}

#[test]
fn move_keeps_the_credentials_in_an_address() {
    let world = World::new();
    world.write("served/a.md", skill("a"));
    let server = Server::start(world.path("served"));
    let address = server.url.replace("://", "://me:secret@") + "/private/a.md?token=hidden";
    world.declare(&format!("a = {{ url = \"{address}\" }}"));
    world.ok("apply");
    world.ok("move a --to agents");
    assert!(world.read(MANIFEST).contains(&address), "{}", world.read(MANIFEST));
    world.ok("update");
    assert_eq!(status(&world, "agents", "a"), "active");
}

#[test]
fn move_keeps_both_the_flat_and_the_folder_copy_of_a_name() {
    let world = World::new();
    world.write(".dsh/skills/a/SKILL.md", skill("a") + "the folder copy\n");
    world.write(".dsh/skills/a.md", skill("a") + "the flat copy\n");
    // To refuse the move is as good as to take both along.
    world.run("move a --to agents");
    let mut live = world.snapshot();
    live.retain(|path, _| path.starts_with(".dsh/skills/") || path.starts_with(".agents/skills/"));
    for text in ["the folder copy", "the flat copy"] {
        assert!(live.values().any(|content| content.contains(text)), "{text} is not in {:?}", live.keys());
    }
}

#[test]
fn a_dry_run_of_undo_predicts_the_catalog_where_masks_come_and_go() {
    let (mask, unmask) = ("disable a --scope workspace", "enable a --scope workspace");
    let cases: [(&[&str], &str); 4] = [
        (&[mask], "a b"),
        (&[mask, unmask], "b"),
        (&[mask, "disable a --scope global"], "b"),
        (&[mask, "remove a --scope global --yes"], "b"),
    ];
    for (commands, offered) in cases {
        let world = World::new();
        world.sourced("a b");
        world.ok("apply");
        for command in commands {
            world.ok(command);
        }
        let predicted = world.ok("undo --dry-run --json").json();
        let real = world.ok("undo --json").json();
        assert_eq!(world.offered(), offered, "after {commands:?}");
        assert_eq!(predicted["catalog"], real["catalog"], "after {commands:?}");
        assert_eq!(predicted["catalog"]["offered"], offered.split(' ').count(), "after {commands:?}");
    }
}

#[test]
fn show_names_the_line_of_the_right_collection_when_one_path_begins_with_the_other() {
    for [first, second] in [["src", "src2"], ["src2", "src"]] {
        let world = World::new();
        world.skills(&format!(".dsh/{first}"), "a b");
        world.skills(&format!(".dsh/{second}"), "c d");
        let collections = [first, second].map(|path| format!("[[global.collections]]\npath = \"{path}\"\n"));
        world.write(MANIFEST, collections.concat());
        world.ok("apply");
        for (name, lines) in [("a", [1, 2]), ("c", [3, 4])] {
            let decided_by = world.ok(&format!("show {name} --json")).json()["decided_by"].to_string();
            let is_right = lines.iter().any(|line| decided_by.contains(&format!("skills.toml:{line}")));
            assert!(is_right, "{name} is declared in lines {lines:?}, not by {decided_by}");
        }
    }
}

#[test]
fn a_folder_works_both_as_a_member_and_on_its_own_once_the_caches_are_warm() {
    let (as_member, on_its_own) = ("add ../many --all", "add ../many/a --scope workspace");
    let cases = [[as_member, on_its_own], [on_its_own, as_member]].map(|commands| {
        let world = World::new();
        world.skills("many", "a b");
        (world, commands)
    });
    // Files that have only just changed are not cached.
    std::thread::sleep(Duration::from_secs(3));
    for (world, commands) in cases {
        for command in commands {
            world.ok(command);
        }
        world.ok("plan --check");
        assert_eq!(world.read(".dsh/skills/a/SKILL.md"), skill("a"));
        assert_eq!(world.read("project/.dsh/skills/a/SKILL.md"), skill("a"));
    }
}

/// Starts a server on loopback whose skill quotes the request for it, and returns its address.
fn start_echo_server() -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let address = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let response = tiny_http::Response::from_string(skill("x") + request.url());
            request.respond(response).unwrap();
        }
    });
    address
}

#[test]
fn addresses_that_differ_only_in_an_author_parameter_are_two_downloads() {
    let (world, server) = (World::new(), start_echo_server());
    let entries = ["ann", "bob"].map(|name| format!("{name} = {{ url = \"{server}/x.md?author={name}\" }}"));
    world.declare(&entries.join("\n"));
    world.ok("apply");
    for name in ["ann", "bob"] {
        let parameter = format!("?author={name}");
        assert!(world.read(&format!(".dsh/skills/{name}.md")).contains(&parameter), "{name} has another's text");
        assert!(world.read(".dsh/skills.lock").contains(&parameter), "{}", world.read(".dsh/skills.lock"));
    }
}

#[test]
fn add_keeps_an_author_parameter_in_the_address() {
    let (world, server) = (World::new(), start_echo_server());
    let address = format!("{server}/x.md?author=ann");
    world.ok(&format!("add {address}"));
    assert!(world.read(MANIFEST).contains(&address), "{}", world.read(MANIFEST));
    assert!(world.read(".dsh/skills/x.md").contains("?author=ann"));
}

/// Renames the project's folder, applies before and after the manifest is corrected, and expects no change.
fn rename_project(world: &mut World) {
    world.rename("project", "renamed");
    world.cwd = world.path("renamed");
    assert!(world.ok("apply --json").changes().is_empty());
    world.replace(MANIFEST, "~/project\"", "~/renamed\"");
    assert!(world.ok("apply --json").changes().is_empty());
}

#[test]
fn a_mask_in_a_renamed_project_is_lifted_when_its_line_goes() {
    let mut world = with_entry("enabled");
    world.commit("project");
    world.ok("disable a --scope workspace");
    rename_project(&mut world);
    assert_eq!(world.offered(), "");
    world.replace(MANIFEST, "a = \"disabled\"", "");
    world.ok("apply");
    assert_eq!(world.offered(), "a");
    assert!(!world.read("renamed/.git/info/exclude").contains(".dsh/skills"));
}

#[test]
fn a_skill_in_a_renamed_project_is_still_updated_and_removed() {
    let mut world = World::new();
    world.skills(".dsh/src", "a");
    world.commit("project");
    let entry = "a = { path = \"src/a\" }";
    world.write(MANIFEST, format!("[workspaces.\"~/project\".skills]\n{entry}\n"));
    world.ok("apply");
    world.replace("project/.dsh/skills/a/SKILL.md", "one", "mine");
    rename_project(&mut world);
    world.replace(".dsh/src/a/SKILL.md", "seven", "theirs");
    world.ok("apply");
    assert_eq!(
        world.read("renamed/.dsh/skills/a/SKILL.md"),
        skill("a").replace("one", "mine").replace("seven", "theirs")
    );
    world.replace(MANIFEST, entry, "");
    world.ok("apply --force");
    assert_eq!(world.offered(), "");
    assert!(!world.read("renamed/.git/info/exclude").contains(".dsh/skills"));
}

#[test]
fn a_change_in_a_lower_scope_settles_the_mask_of_a_projects_manifest() {
    let world = World::new();
    world.skills("src", "a");
    world.ok("add ../src/a --shared --state disabled");
    world.ok("add ../src/a --scope global");
    assert_eq!(world.offered(), "");
    world.ok("plan --check");

    world.ok("disable a --scope global");
    assert!(!world.has("project/.dsh/skills/_a.off.md"));
    world.ok("plan --check");

    world.ok("enable a --scope global");
    world.ok("remove a --scope workspace --yes");
    assert_eq!(world.offered(), "a");
    world.ok("plan --check");
}

#[test]
fn a_command_leaves_nothing_pending_that_it_caused_in_another_manifest() {
    let world = with_entry("manual");
    world.ok("enable a --scope workspace --shared");
    assert_eq!(status(&world, "workspace", "a"), "active");
    world.ok("plan --check");
}

#[test]
fn a_command_does_not_apply_what_another_manifest_had_pending() {
    let world = with_entry("enabled");
    world.skills("project/src", "a");
    world.write("project/skills.toml", "[workspace.skills]\na = { path = \"src/a\" }\n");
    world.ok("disable a --scope global");
    assert!(!world.has("project/.dsh/skills/a"));
}

#[test]
fn a_layer_that_enables_a_skill_overrules_that_it_was_manual() {
    let world = with_entry("manual");
    world.write(MANIFEST, world.read(MANIFEST) + "\"a*\" = \"disabled\"\n");
    world.ok("disable a");
    world.write(MANIFEST, world.read(MANIFEST) + "[layers.work.global.skills]\na = \"enabled\"\n");
    world.ok("layer on work");
    assert_eq!(status(&world, "global", "a"), "active");
}

#[test]
fn a_move_does_not_turn_the_sources_news_into_an_edit() {
    let world = with_entry("enabled");
    world.replace(".dsh/src/a/SKILL.md", "one", "news");
    world.ok("move a --to agents");
    assert!(world.read(".agents/skills/a/SKILL.md").contains("news"));
    world.ok("plan --check");

    world.replace(".dsh/src/a/SKILL.md", "four", "more news");
    world.write(".agents/skills/a/notes.md", "mine");
    assert_eq!(world.fails("move a --to global --json").codes(), ["pending"]);
}

#[test]
fn a_manual_skill_that_is_copied_into_a_project_can_be_enabled_there() {
    let world = with_entry("manual");
    world.ok("move a --to workspace --shared");
    assert_eq!(world.read("project/my-skills/a/SKILL.md"), skill("a"));
    assert_eq!(status(&world, "workspace", "a"), "manual");
    world.ok("enable a");
    assert_eq!(status(&world, "workspace", "a"), "active");
}

#[test]
fn a_projects_copy_of_a_lower_skill_keeps_its_own_files_through_toggles() {
    let world = with_entry("disabled");
    world.ok("enable a --scope workspace");
    world.write("project/.dsh/skills/a/notes.md", "mine");
    for (line, offered) in [("disable a", ""), ("enable a", "a"), ("enable a --scope global", "a"), ("apply", "a")] {
        world.ok(line);
        assert_eq!(world.offered(), offered, "{line}");
        assert!(world.has("project/.dsh/skills/a/notes.md"), "{line}");
    }
}

#[test]
fn add_replaces_a_projects_source_only_when_forced() {
    let world = World::new();
    world.write("project/src/a/SKILL.md", skill("a") + "the team's\n");
    world.skills("many", "a b");
    world.ok("add src/a --shared");
    assert_eq!(world.fails("add ../many/a --scope workspace --json").codes(), ["exists"]);
    world.ok("add ../many --all --scope workspace").says("a: excluded");
    assert!(world.read("project/.dsh/skills/a/SKILL.md").contains("the team's"));
    world.ok("add ../many/a --scope workspace --force");
    assert_eq!(world.read("project/.dsh/skills/a/SKILL.md"), skill("a"));
}

#[test]
fn a_copy_that_is_kept_in_place_of_the_sources_is_still_made_manual() {
    let world = World::new();
    world.skills(".dsh/src", "a");
    world.write(".dsh/skills/a/SKILL.md", skill("a") + "mine\n");
    world.ok("add ../.dsh/src/a --state manual --keep-mine");
    assert_eq!(status(&world, "global", "a"), "manual");
    assert!(world.read(".dsh/skills/a/SKILL.md").ends_with("mine\n"));
}

#[test]
fn a_layer_switch_settles_the_mask_of_a_projects_manifest() {
    let world = World::new();
    world.skills(".dsh/src", "a");
    world.write(MANIFEST, "[layers.work.global.skills]\na = { path = \"src/a\" }\n");
    world.ok("add ../.dsh/src/a --shared --state disabled");
    world.ok("layer on work");
    assert_eq!(world.offered(), "");
    world.ok("plan --check");
}

#[test]
fn a_teams_skill_under_a_personal_pattern_stays_moved() {
    let world = World::new();
    world.skills("project/.agents/skills", "a");
    world.commit("project");
    world.write(MANIFEST, "[workspaces.\"~/project\".agents.skills]\n\"*\" = \"enabled\"\n");
    world.ok("move a --to workspace");
    world.ok("plan --check");
    assert_eq!(world.git("project", "status --short"), "");
}

#[test]
fn a_renamed_project_is_followed_although_its_only_skill_is_broken() {
    let mut world = with_entry("enabled");
    world.commit("project");
    world.ok("move a --to workspace");
    world.delete("project/.dsh/skills/a/SKILL.md");
    world.rename("project", "renamed");
    world.cwd = world.path("renamed");
    world.replace(MANIFEST, "~/project\"", "~/renamed\"");
    assert_eq!(world.ok("apply --json").changes(), ["restore workspace a"]);
    assert_eq!(world.read("renamed/.git/info/exclude").matches("# dsh-skills: ").count(), 1);
}

#[test]
fn a_projects_copy_of_a_manual_skill_stays_offered_when_the_original_is_disabled() {
    let world = with_entry("manual");
    world.ok("enable a --scope workspace");
    world.ok("disable a --scope global");
    assert_eq!(status(&world, "workspace", "a"), "active");
}
