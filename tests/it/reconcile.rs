//! States, scopes, masks, pruning, and the reverting of what is no longer declared.

use crate::support::{MANIFEST, World, skill};

#[test]
fn plan_shows_and_apply_does() {
    let world = World::new();
    world.skills(".dsh/src", "a");
    world.write(".dsh/src/b.md", skill("b"));
    world.skills(".dsh/skills", "c");
    world.declare("a = { path = \"src/a\" }\nb = { path = \"src/b.md\", state = \"disabled\" }\nc = \"disabled\"");
    let before = world.snapshot();
    let plan = world.ok("plan --json");
    assert_eq!(plan.changes(), ["install global a", "install global b", "disable global c"]);
    assert_eq!(
        (&plan.json()["catalog"]["appear"][0], &plan.json()["catalog"]["vanish"][0]),
        (&"a".into(), &"c".into())
    );
    world.run("plan --check --diff").exits(3).says("+description: About a.").says("dsh will offer 1 skill (+1 -1)");
    assert_eq!(world.snapshot(), before);
    assert_eq!(world.ok("apply --json").changes(), plan.changes());
    assert!(world.has(".dsh/skills/b.md.disabled") && world.has(".dsh/skills/c/SKILL.md.disabled"));
    assert_eq!(world.offered(), "a");
    world.ok("plan --check").says("3 unchanged");
}

#[test]
fn what_was_done_for_a_declaration_goes_with_it() {
    let mut world = World::new();
    world.set("DSH_BUNDLED_SKILL_DIR", world.path("bundled"));
    world.skills("bundled", "built-in");
    world.skills(".dsh/skills", "hand off");
    world.rename(".dsh/skills/off/SKILL.md", ".dsh/skills/off/SKILL.md.disabled");
    world.skills(".dsh/src", "a");
    world.declare("");
    let before = world.snapshot();
    world.declare("a = { path = \"src/a\" }\n\"*\" = \"disabled\"");
    world.ok("apply");
    assert_eq!(world.offered(), "");
    assert!(world.has(".dsh/skills/_built-in.off.md"));
    world.declare("");
    world.ok("apply");
    assert_eq!(world.snapshot(), before);
}

#[test]
fn the_state_comes_from_the_layer_then_the_name_then_the_longest_pattern_then_the_later_line() {
    let world = World::new();
    world.skills(".dsh/skills", "lark-a lark-b lark-doc-x lark-ok other");
    let base =
        "\"lark-doc-*\" = \"enabled\"\n\"lark-*\" = \"disabled\"\nlark-ok = \"enabled\"\n\"lar*-b\" = \"enabled\"\n";
    world.declare(&format!("{base}[layers.one.global.skills]\n\"*-ok\" = \"disabled\"\nother = \"disabled\"\n[layers.two.global.skills]\n\"o*\" = \"enabled\""));
    world.ok("apply");
    assert_eq!(world.offered(), "lark-b lark-doc-x lark-ok other");
    world.ok("layer on one");
    assert_eq!(world.offered(), "lark-b lark-doc-x");
    world.ok("layer on two");
    assert_eq!(world.offered(), "lark-b lark-doc-x other");
}

#[test]
fn a_mask_hides_what_a_rename_would_let_through() {
    let world = World::new();
    world.skills(".dsh/skills", "a b");
    world.skills(".agents/skills", "a c");
    world.write(".dsh/skills/b.bak/SKILL.md", skill("b"));
    world.declare("a = \"disabled\"\nb = \"disabled\"\nc = \"disabled\"");
    world.ok("apply").says("hides the agents copy here");
    assert_eq!(world.offered(), "");
    assert!(world.has(".agents/skills/c/SKILL.md"), "other agents keep their skill");
    world.declare("");
    world.ok("apply");
    assert_eq!(world.offered(), "a b c");
}

#[test]
fn off_everywhere_and_on_in_one_project() {
    let world = World::new();
    world.skills(".dsh/src", "a");
    world.skills(".dsh/skills", "b");
    world.declare("a = { path = \"src/a\", state = \"disabled\" }\nb = \"disabled\"");
    world.write("project/skills.toml", "[workspace.skills]\na = \"enabled\"\nb = \"enabled\"\n");
    world.ok("apply");
    assert_eq!(world.offered(), "a b");
    assert!(world.has(".dsh/skills/b/SKILL.md.disabled") && world.has("project/.dsh/skills/b/SKILL.md"));
    world.ok("plan --check");
    world.sourced("a");
    assert_eq!(
        world.ok("apply --json").changes(),
        ["enable global a", "enable global b", "remove workspace a", "remove workspace b"]
    );
}

#[test]
fn enabled_needs_a_skill_and_disabled_does_not() {
    let world = World::new();
    world.skills(".dsh/skills", "review");
    world.declare("reveiw = \"enabled\"\nghost = \"disabled\"\ngone = \"absent\"");
    assert_eq!(world.fails("apply --json").says("skills.toml:2").says("did you mean `review`?").codes(), ["not-found"]);
}

#[test]
fn installed_leaves_the_switch_to_others() {
    let world = World::new();
    world.skills(".dsh/src", "a");
    world.declare("a = { path = \"src/a\", state = \"installed\" }");
    world.ok("apply");
    world.rename(".dsh/skills/a/SKILL.md", ".dsh/skills/a/SKILL.md.disabled");
    world.replace(".dsh/src/a/SKILL.md", "one", "ONE");
    assert_eq!(world.ok("apply --json").changes(), ["update global a"]);
    assert!(world.read(".dsh/skills/a/SKILL.md.disabled").contains("ONE"));
    assert_eq!(world.offered(), "");
}

#[test]
fn absent_and_prune_remove_to_history_and_spare_what_is_declared() {
    let world = World::new();
    world.skills(".dsh/skills", "named matched stray unwanted");
    world.write(".dsh/skills/.system/SKILL.md", skill("system"));
    world.write(".dsh/skills/README.md", "# mine\n");
    world.declare("unwanted = \"absent\"");
    assert_eq!(world.ok("apply --json").changes(), ["remove global unwanted"]);
    world.write(MANIFEST, "[global]\nprune = true\n[global.skills]\nnamed = \"installed\"\n\"match*\" = \"enabled\"\n");
    assert_eq!(world.ok("apply --json").changes(), ["remove global matched", "remove global stray"]);
    assert!(
        world.has(".dsh/skills/.system/SKILL.md") && world.has(".dsh/skills/README.md") && world.keeps("About stray.")
    );
}

#[test]
fn one_manifest_never_removes_what_another_installed_or_declares() {
    let world = World::new();
    world.sourced("a shared");
    world.skills(".dsh/skills", "named stray");
    world.write(MANIFEST, world.read(MANIFEST) + "named = \"enabled\"\n");
    world.skills("other", "b shared");
    world.write("other/skills.toml", "[global.skills]\nb = { path = \"b\" }\nshared = { path = \"shared\" }\n");
    world.ok("apply -f ../other/skills.toml");
    world.ok("apply");
    world.write("other/skills.toml", "[global]\nprune = true\n");
    assert_eq!(world.ok("apply -f ../other/skills.toml --json").changes(), ["remove global b", "remove global stray"]);
    world.write("other/skills.toml", "[global.skills]\na = \"absent\"\n");
    world.fails("apply -f ../other/skills.toml").says("installed this skill");
    assert_eq!(world.offered(), "a named shared");
}

#[test]
fn moving_a_manifest_orphans_nothing() {
    let world = World::new();
    world.skills("old", "a b");
    world.write("old/skills.toml", "[global.skills]\na = { path = \"a\" }\nb = { path = \"b\" }\n");
    world.ok("apply -f ../old/skills.toml");
    world.rename("old", "new");
    world.write("new/skills.toml", "[global.skills]\na = { path = \"a\" }\n");
    assert_eq!(world.ok("apply -f ../new/skills.toml --json").changes(), ["remove global b"]);
}

#[test]
fn a_copied_dsh_home_leaves_the_original_alone() {
    let mut world = World::new();
    world.sourced("a");
    world.ok("apply");
    world.write("copy/dsh-skills/state", std::fs::read(world.path(".dsh/dsh-skills/state")).unwrap());
    world.write("copy/skills.toml", "version = 1\n");
    world.set("DSH_HOME", world.path("copy"));
    world.ok("apply");
    assert!(world.has(".dsh/skills/a/SKILL.md"));
}

#[test]
fn a_problem_blocks_only_its_own_skill_and_removes_nothing() {
    let world = World::new();
    world.sourced("a b");
    world.skills(".dsh/many", "c");
    world.write(MANIFEST, world.read(MANIFEST) + "[global]\nprune = true\n[[global.collections]]\npath = \"many\"\n");
    world.ok("apply");
    world.delete(".dsh/src/a");
    world.delete(".dsh/many");
    world.replace(".dsh/src/b/SKILL.md", "one", "ONE");
    let outcome = world.fails("apply --json");
    assert_eq!(
        (outcome.changes(), outcome.codes()),
        (vec!["update global b".to_owned()], vec!["source-missing".to_owned(); 2])
    );
    assert_eq!(world.offered(), "a b c");
}

#[test]
fn the_home_folder_as_a_project_is_one_root() {
    let mut world = World::new();
    world.sourced("a");
    world.cwd = world.home.clone();
    world.ok("apply");
    world.ok("disable a");
    assert_eq!(crate::support::strings(&world.ok("list --json").json()["skills"], "scope"), ["global"]);
    assert!(!world.has(".dsh/skills/_a.off.md"));
}

#[test]
fn a_stray_copy_that_beats_ours_is_a_problem() {
    let world = World::new();
    world.sourced("b");
    world.ok("apply");
    world.write(".dsh/skills/a-backup/SKILL.md", skill("b"));
    world.fails("apply").says("a-backup instead");
}

#[test]
fn personal_workspace_settings_leave_git_status_clean() {
    let mut world = World::new();
    world.skills("project/.dsh/skills", "team old");
    world.commit("project");
    world.skills(".dsh/src", "mine");
    world.write(".dsh/src/flat.md", skill("flat"));
    world.skills(".dsh/skills", "pdf");
    let exclude = world.read("project/.git/info/exclude");
    let lines = "team = \"disabled\"\nold = \"absent\"\npdf = \"disabled\"\nmine = { path = \"src/mine\" }\nflat = { path = \"src/flat.md\", state = \"disabled\" }";
    world.write(
        MANIFEST,
        format!("[workspaces.\"~/project\".skills]\n{lines}\n[workspaces.\"~/elsewhere\".skills]\nx = \"enabled\"\n"),
    );
    world.write("project/skills.toml", "[workspace.skills]\nteam = \"enabled\"\n");
    world.commit("project");
    world.ok("apply");
    assert_eq!((world.offered().as_str(), world.git("project", "status --porcelain").as_str()), ("mine", ""));
    assert!(!world.has("elsewhere"));
    world.cwd = world.home.clone();
    world.write(MANIFEST, "version = 1\n");
    world.ok("apply");
    assert_eq!(
        (world.read("project/.git/info/exclude"), world.git("project", "status --porcelain")),
        (exclude, String::new())
    );
}

#[test]
fn copy_to_keeps_another_agents_folder_in_step() {
    let world = World::new();
    world.skills(".dsh/src", "a");
    world.write(".dsh/src/b.md", skill("b"));
    world.skills(".claude/skills", "theirs");
    let skills = "[global.skills]\na = { path = \"src/a\" }\nb = { path = \"src/b.md\" }\n";
    world.write(MANIFEST, format!("[global]\nprune = true\ncopy-to = [\"~/.claude/skills\"]\n{skills}"));
    world.ok("apply");
    assert_eq!(world.read(".claude/skills/b/SKILL.md"), skill("b"));
    world.ok("disable a");
    assert!(world.has(".claude/skills/a/SKILL.md.disabled"));
    world.write(MANIFEST, skills);
    world.ok("apply");
    assert!(!world.has(".claude/skills/a") && !world.has(".claude/skills/b") && world.has(".claude/skills/theirs"));
}

#[test]
fn a_layer_follows_its_condition_until_it_is_switched() {
    let mut world = World::new();
    world.skills(".dsh/src", "a b c");
    let layer = |name, when: &str| {
        format!("[layers.{name}]\nwhen = {when}\n[layers.{name}.global.skills]\n{name} = {{ path = \"src/{name}\" }}\n")
    };
    let here = format!("{{ os = \"{}\", host = \"*\" }}", std::env::consts::OS);
    world.write(
        MANIFEST,
        layer("a", &here) + &layer("b", "{ env = { TEAM = \"sh*\" } }") + &layer("c", "{ host = \"no-such-*\" }"),
    );
    world.ok("apply");
    assert_eq!(world.offered(), "a");
    world.set("TEAM", "shop");
    world.ok("layer off a");
    assert_eq!(world.offered(), "b");
    assert_eq!(world.ok("layer list --json").json()["layers"][0]["active"], false);
    world.ok("layer auto a");
    assert_eq!(world.offered(), "a b");
}
