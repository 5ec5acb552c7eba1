//! The commands that edit the manifest: each makes the smallest edit, in one undoable run.

use crate::remote::upstream;
use crate::support::pack::zip;
use crate::support::{MANIFEST, World, skill, snapshot};

#[test]
fn toggles_keep_comments_and_order_and_leave_no_trace() {
    let world = World::new();
    world.skills(".dsh/src", "a b c");
    world.skills(".dsh/skills", "hand");
    let text = "# top\n[global.skills]\n# about a\na    = { path = \"src/a\" }   # trailing\nb.path = \"src/b\"\n\n[global.skills.c]\npath = \"src/c\" # here\n";
    world.write(MANIFEST, text);
    world.ok("disable a b c hand");
    assert!(world.read(MANIFEST).contains("a    = { path = \"src/a\", state = \"disabled\" }   # trailing\n"));
    assert_eq!(world.offered(), "");
    world.ok("enable a b c hand");
    assert_eq!((world.read(MANIFEST).as_str(), world.offered().as_str()), (text, "a b c hand"));
    world.ok("remove a");
    assert!(world.read(MANIFEST).contains("# top\n[global.skills]\n# about a\nb.path") && world.has(".dsh/src/a"));
    world.ok("remove b c");
    assert!(world.read(MANIFEST).contains("# about a"), "{}", world.read(MANIFEST));
}

#[test]
fn a_pattern_is_written_as_a_pattern() {
    let world = World::new();
    world.skills(".dsh/skills", "lark-a lark-b other");
    world.ok("disable lark-*");
    assert_eq!(world.read(MANIFEST), "version = 1\n\n[global.skills]\n\"lark-*\" = \"disabled\"\n");
    world.ok("enable lark-a");
    assert_eq!(world.offered(), "lark-a other");
    world.ok("disable lark-*");
    assert_eq!((world.offered().as_str(), world.read(MANIFEST).contains("lark-a")), ("other", false));
    world.ok("enable lark-*");
    assert_eq!((world.offered().as_str(), world.read(MANIFEST).contains("lark")), ("lark-a lark-b other", false));
    world.fails("disable othre").says("did you mean `other`?");
}

#[test]
fn a_skill_that_another_tool_turned_off_is_enabled_by_a_line() {
    let world = World::new();
    world.write(".dsh/skills/a.md.disabled", skill("a"));
    world.skills(".agents/skills", "shared");
    world.ok("enable a");
    world.ok("disable shared");
    assert!(world.read(MANIFEST).contains("a = \"enabled\"") && world.has(".agents/skills/shared/SKILL.md"));
    assert_eq!(world.offered(), "a");
    world.ok("enable shared");
    assert_eq!(world.offered(), "a shared");
}

#[test]
fn workspace_edits_are_personal_unless_shared() {
    let mut world = World::new();
    world.skills(".dsh/skills", "a b");
    world.commit("project");
    world.ok("disable a --scope workspace");
    assert!(world.read(MANIFEST).contains("[workspaces.\"~/project\".skills]\na = \"disabled\""));
    assert_eq!(world.git("project", "status --porcelain"), "");
    world.ok("disable b --shared");
    assert_eq!(world.read("project/skills.toml"), "version = 1\n\n[workspace.skills]\nb = \"disabled\"\n");
    assert_eq!(world.offered(), "");
    world.ok("show a").says("masked in workspace").says("~/.dsh/skills.toml:4: a = \"disabled\"");
    world.ok("enable b");
    assert!(!world.read("project/skills.toml").contains("b ="));
    world.cwd = world.home.join(".dsh");
    assert_eq!(world.offered(), "a b");
}

#[test]
fn an_edit_reconciles_only_its_own_manifest() {
    let world = World::new();
    world.sourced("a");
    world.skills("project", "b");
    world.write("project/skills.toml", "[workspace.skills]\nb = { path = \"b\" }\n");
    assert_eq!(world.ok("disable a --json").changes(), ["install global a"]);
}

#[test]
fn an_edit_that_a_layer_would_override_fails_and_names_the_line() {
    let world = World::new();
    world.skills(".dsh/skills", "a");
    world.write(MANIFEST, "[layers.quiet.global.skills]\n\"*\" = \"disabled\"\n");
    world.ok("layer on quiet");
    let before = world.snapshot();
    world.fails("enable a").says("skills.toml:2").says("layer off quiet");
    assert_eq!(world.snapshot(), before);
}

#[test]
fn remove_excludes_a_collections_member() {
    let world = World::new();
    world.skills(".dsh/all", "a b c");
    world.write(MANIFEST, "[[global.collections]]\npath = \"all\"\nprefix = \"x-\"\n");
    world.ok("apply");
    world.ok("remove x-a");
    world.ok("remove x-b");
    assert!(world.read(MANIFEST).ends_with("exclude = [\"a\", \"b\"]\n"), "{}", world.read(MANIFEST));
    world.ok("apply");
    assert_eq!(world.offered(), "x-c");
}

#[test]
fn add_starts_a_manifest_vendors_an_archive_and_is_one_undo() {
    let world = World::new();
    world.write("Downloads/技能 包.zip", zip(&[("x/SKILL.md", &skill("a"))]));
    world.skills("elsewhere", "b");
    world.write("elsewhere/c.md", skill("c"));
    let before = world.snapshot();
    crate::support::Outcome::of(world.command("add").arg(world.path("Downloads/技能 包.zip"))).exits(0);
    assert!(
        world.read(MANIFEST).contains("a = { path = \"vendor/技能 包.zip\" }") && world.has(".dsh/vendor/技能 包.zip")
    );
    world.ok("plan --check");
    world.ok("undo");
    assert_eq!(world.snapshot(), before);
    world.ok("add ../elsewhere/b/SKILL.md");
    world.ok("add ../elsewhere/c.md --name d --state manual");
    assert!(world.read(MANIFEST).contains("b = { path = \"~/elsewhere/b\" }"));
    world.fails("add ../elsewhere/c.md --name b").says("--force");
    assert_eq!(world.offered(), "b d");
}

#[test]
fn add_asks_which_of_several_and_changes_nothing_if_it_fails() {
    let world = World::new();
    world.skills("project/all", "a b c");
    world.skills("project/all/templates", "blank");
    world.write("project/broken/SKILL.md", "# no frontmatter\n");
    let before = world.snapshot();
    world.fails("add all").says("a, b, c").says("--all");
    world.fails("add broken").says("description");
    assert_eq!(world.snapshot(), before);
    world.ok("add all --skill a").says("templates/blank");
    world.ok("add all --all").says("a: excluded");
    world.ok("add all --skill templates/blank");
    assert_eq!(world.offered(), "a b blank c");
}

#[test]
fn no_secret_reaches_the_dotfiles() {
    let world = World::new();
    let key = format!("-----BEGIN PRIVATE KEY-----\n{}\n", "S3CRET".repeat(10));
    let secrets = [
        (".env", "S3CRET"),
        ("config/.env.local", "S3CRET"),
        ("id_rsa", "S3CRET"),
        ("deploy.txt", &key),
        ("out/log", "S3CRET"),
        ("node_modules/x.js", "S3CRET"),
    ];
    world.skills(".dsh/skills", "a");
    world.write(".dsh/skills/a/.gitignore", "out/\n");
    world.write(".dsh/skills/a/.env.example", "KEY=");
    secrets.iter().for_each(|(path, text)| world.write(&format!(".dsh/skills/a/{path}"), text));
    world.write("b.zip", zip(&[("SKILL.md", &skill("b")), (".env", "S3CRET")]));
    world.ok("import").says(".env, config/.env.local, deploy.txt, id_rsa, out/log, node_modules");
    world.ok("add ../b.zip").says(".env");
    world.write(".dsh/skills/a/notes.md", "notes");
    world.ok("capture");
    assert!(!world.has(".dsh/my-skills/a/notes.md"));
    world.ok("capture a/notes.md a/.env a/out/log").says("not captured: .env, out/log");
    assert!(
        world.has(".dsh/my-skills/a/notes.md")
            && world.has(".dsh/my-skills/a/.env.example")
            && world.has(".dsh/skills/a/.env")
            && !world.has(".dsh/vendor")
    );
    assert_eq!(snapshot(&world.path(".dsh/my-skills")).iter().find(|(_, content)| content.contains("S3CRET")), None);
}

#[test]
fn import_takes_recorded_origins_and_other_agents_folders() {
    let (_origin, server) = upstream();
    let world = World::new();
    world.skills(".agents/skills", "b c");
    world.replace(".agents/skills/c/SKILL.md", "one", "older");
    let pin = |name: &str| serde_json::json!({"sourceType": "git", "sourceUrl": format!("{}/repo", server.url), "skillPath": format!("skills/{name}/SKILL.md")});
    world.write(
        ".agents/.skill-lock.json",
        serde_json::json!({"version": 3, "skills": {"b": pin("b"), "c": pin("c")}}).to_string(),
    );
    world.skills(".claude/skills", "x");
    world.write(".claude/skills/PDF Tools/SKILL.md", "---\nname: PDF Tools\ndescription: d\n---\n");
    world.ok("import").says("import --scope agents");
    world.ok("import --scope agents").says("modified");
    assert!(
        world.read(MANIFEST).contains("/repo\", subdir = \"skills/b\" }")
            && world.read(".agents/skills/c/SKILL.md").contains("older")
    );
    let claude = snapshot(&world.path(".claude"));
    world.ok("import --from ~/.claude/skills");
    assert_eq!((world.offered().as_str(), snapshot(&world.path(".claude"))), ("b c pdf-tools x", claude));
    assert_eq!(world.ok("import --json").changes(), [""; 0]);
}

#[test]
fn move_and_copy_keep_the_pin_the_edits_and_the_private_files() {
    let (origin, server) = upstream();
    let world = World::new();
    world.commit("project");
    world.ok(&format!("add {}/repo --all", server.url));
    origin.replace("www/repo/skills/a/SKILL.md", "seven", "moved on");
    origin.commit("www/repo");
    world.replace(".dsh/skills/a/SKILL.md", "one", "mine");
    world.write(".dsh/skills/a/.env", "KEY=1");
    world.ok("move a --to workspace");
    assert_eq!(world.read("project/.dsh/skills/a/SKILL.md"), skill("a").replace("one", "mine"));
    assert!(world.has("project/.dsh/skills/a/.env") && !world.has(".dsh/skills/a"));
    assert_eq!(
        (world.ok("apply --locked --json").changes(), world.git("project", "status --porcelain")),
        (vec![], String::new())
    );
    world.write(".dsh/skills/hand.md.disabled", skill("hand"));
    world.ok("copy hand --to workspace-agents --shared");
    assert!(
        world.has("project/my-skills/hand.md")
            && world.has("project/.agents/skills/hand.md.disabled")
            && world.has(".dsh/skills/hand.md.disabled")
    );
    world.fails("copy b --to global").says("has a skill of this name");
    world.ok("undo");
    world.ok("undo");
    assert!(world.read(".dsh/skills/a/SKILL.md").contains("mine") && !world.has("project/.dsh"));
}

#[test]
fn capture_writes_an_edit_into_a_local_source_without_what_the_manifest_changed() {
    let world = World::new();
    world.skills(".dsh/all", "a b");
    world.write(
        MANIFEST,
        "[[global.collections]]\npath = \"all\"\nprefix = \"x-\"\n[global.skills]\nx-a = \"manual\"\n",
    );
    world.ok("apply");
    world.replace(".dsh/skills/x-a/SKILL.md", "About a.", "Better.");
    world.replace(".dsh/all/a/SKILL.md", "seven", "SEVEN");
    world.ok("capture");
    assert_eq!(world.read(".dsh/all/a/SKILL.md"), skill("a").replace("About a.", "Better.").replace("seven", "SEVEN"));
    world.ok("plan --check");
}

#[test]
fn a_patch_follows_upstream_until_they_collide() {
    let (origin, server) = upstream();
    let world = World::new();
    world.ok(&format!("add {}/repo --skill a", server.url));
    world.replace(".dsh/skills/a/SKILL.md", "three", "mine");
    world.write(".dsh/skills/a/my notes.md", "no newline");
    crate::support::Outcome::of(world.command("capture").arg("a/my notes.md")).exits(0).says("patches/a.patch");
    world.ok("plan --check");
    origin.replace("www/repo/skills/a/SKILL.md", "one", "zero\nONE");
    origin.commit("www/repo");
    world.ok("update");
    assert!(
        world.read(".dsh/skills/a/SKILL.md").contains("ONE\ntwo\nmine\n")
            && world.read(".dsh/skills/a/my notes.md") == "no newline"
    );
    origin.replace("www/repo/skills/a/SKILL.md", "three", "theirs");
    origin.commit("www/repo");
    let before = world.snapshot();
    world.fails("update").says("both change the same lines");
    assert_eq!(world.snapshot(), before);
    world.fails("update a --dry-run --diff").says("+mine").says("+theirs");
    world.ok("update a --keep-mine");
    assert!(
        world.read(".dsh/skills/a/SKILL.md").contains("mine") && world.read(".dsh/patches/a.patch").contains("-theirs")
    );
    world.ok("plan --check --locked");
    world.ok("undo");
    world.ok("update a --force");
    assert!(
        world.read(".dsh/skills/a/SKILL.md").contains("theirs")
            && world.has(".dsh/skills/a/my notes.md")
            && world.keeps("+mine")
    );
    world.ok("plan --check --locked");
}

#[test]
fn capture_records_the_toggles_of_other_tools() {
    let world = World::new();
    world.sourced("a b");
    world.skills(".dsh/skills", "hand");
    world.ok("disable b");
    world.rename(".dsh/skills/a/SKILL.md", ".dsh/skills/a/SKILL.md.disabled");
    world.rename(".dsh/skills/b/SKILL.md.disabled", ".dsh/skills/b/SKILL.md");
    world.rename(".dsh/skills/hand/SKILL.md", ".dsh/skills/hand/SKILL.md.disabled");
    world.ok("capture");
    assert_eq!(
        world.read(MANIFEST),
        "[global.skills]\na = { path = \"src/a\", state = \"disabled\" }\nb = { path = \"src/b\" }\nhand = \"disabled\"\n"
    );
    world.ok("plan --check");
}

#[test]
fn show_gives_frontmatter_body_files_origin_cost_and_the_deciding_line() {
    let world = World::new();
    world.sourced("a");
    world.write(".dsh/src/a/lib/x.py", "");
    world.write(".dsh/src/a/SKILL.md", "---\nname: a\ndescription: d\nlicense: MIT\n---\n# Title\n\n- **bold** item\n");
    world.ok("apply");
    ["license      MIT", "• bold item", "lib/x.py", "origin   src/a", "tokens per request", "skills.toml:2"]
        .iter()
        .fold(world.ok("show a"), |outcome, text| outcome.says(text));
}

#[cfg(unix)]
#[test]
fn init_link_keeps_an_existing_manifest_safe() {
    let world = World::new();
    world.ok("init");
    world.ok("init").says("exists already");
    world.ok("init --link ~/dotfiles/skills.toml");
    assert!(world.path(MANIFEST).is_symlink() && world.has("dotfiles/skills.toml"));
    world.ok("undo");
    world.sourced("a");
    world.fails("init --link ~/dotfiles/skills.toml").says("--force");
    world.ok("init --link ~/dotfiles/skills.toml --force");
    assert!(world.keeps("src/a"));
}

#[test]
fn a_teams_root_gets_no_secret_into_git_and_a_personal_removal_spares_its_files() {
    let world = World::new();
    world.skills("project/mine", "a");
    world.write("project/.gitignore", "/mine/a/private.txt\n/mine/a/.env\n");
    ["private.txt", ".env"].iter().for_each(|file| world.write(&format!("project/mine/a/{file}"), "S3CRET"));
    world.skills("project/.dsh/skills", "team");
    world.commit("project");
    world.ok("add mine/a --shared");
    world.commit("project");
    assert!(world.has("project/.dsh/skills/a/.env") && !world.git("project", "log -p").contains("S3CRET"));
    world.ok("remove team --scope workspace");
    assert_eq!((world.offered(), world.git("project", "status --porcelain")), ("a".into(), String::new()));
}

#[test]
fn what_else_goes_or_is_passed_over_is_named() {
    let world = World::new();
    world.skills(".dsh/skills", "a");
    world.write(".dsh/skills/a/.env", "");
    world.write(".dsh/skills/a.bak/SKILL.md", skill("a"));
    world.write(".claude/skills/a/SKILL.md", skill("a") + "different\n");
    world.ok("import").says("does not offer them: a.bak");
    world.fails("import --from ~/.claude/skills").says("~/.claude/skills/a differs from ~/.dsh/skills/a");
    world.ok("remove a").says("to history with it: .env, a.bak");
}

#[test]
fn lines_that_outlive_their_source_do_no_harm() {
    let world = World::new();
    world.skills(".dsh/all", "a b");
    world.write(MANIFEST, "[global.skills]\nb = \"manual\"\n[[layers.work.global.collections]]\npath = \"all\"\n");
    world.ok("layer on work");
    world.ok("disable a");
    world.ok("layer off work");
    world.fails("enable a").says("layer on work");
    world.ok("layer on work");
    world.delete(".dsh/all/b");
    assert_eq!(world.fails("apply --json").says("renamed or dropped").changes(), ["remove global b"]);
}

#[cfg(unix)]
#[test]
fn a_mistyped_link_removes_nothing() {
    let world = World::new();
    world.skills(".dsh/skills", "a");
    world.ok("init --link ~/dotfiles/skills.toml");
    world.ok("import");
    world.fails("init --link ~/dotfiles/skils.toml").says("does not exist");
    assert_eq!(world.offered(), "a");
}
