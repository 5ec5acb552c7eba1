//! `merge`, with a shell command as the editor.

use crate::edits::{LIVE, UPSTREAM, add_upstream, colliding, publish, with_upstream};
use crate::support::{Outcome, World, skill};

/// An editor that keeps both sides' lines.
pub const KEEP_BOTH: &str = "sh -c 'grep -v \"^[<=>]\\{7\\}\" \"$0\" > \"$0.new\"; mv \"$0.new\" \"$0\"'";

fn merge(world: &World, editor: &str) -> Outcome {
    Outcome::of(world.command("merge a").env("EDITOR", editor))
}

fn with_both() -> String {
    skill("a").replace("two", "mine\ntheirs").replace("six", "news")
}

#[test]
fn the_result_is_installed_with_its_update_and_can_be_undone() {
    for is_captured in [false, true] {
        let world = colliding(is_captured);
        let before = world.snapshot();
        world.ok("merge a --dry-run").says("SKILL.md");
        assert_eq!(world.snapshot(), before);
        merge(&world, KEEP_BOTH).exits(0);
        assert_eq!(world.read(LIVE), with_both());
        assert!(world.ok("update --json").changes().is_empty());
        assert_eq!(world.run("plan --check").code == 0, is_captured);
        world.ok("merge a").says("no conflict");
        world.ok("undo");
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn markers_and_broken_frontmatter_never_reach_the_skill_and_the_work_is_kept() {
    let world = colliding(true);
    let before = world.snapshot();
    merge(&world, "true").exits(1).says("conflict markers");
    merge(&world, "false").exits(1).says("`false` failed");
    merge(&world, "sh -c 'echo first try >> \"$0\"'").exits(1).says("your work is kept");
    assert_eq!(world.snapshot(), before);
    merge(&world, KEEP_BOTH).exits(0);
    assert_eq!(world.read(LIVE), with_both() + "first try\n");

    for is_captured in [false, true] {
        let world = colliding(is_captured);
        let before = world.snapshot();
        merge(&world, "sh -c 'echo nothing > \"$0\"'").exits(1).says("dsh would drop");
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn edits_that_the_patch_lacks_are_settled_in_the_same_go() {
    let world = World::new();
    world.write(UPSTREAM, skill("a"));
    world.write("up/a/other.md", "text\n");
    add_upstream(&world);
    world.replace(LIVE, "two", "mine");
    world.ok("capture");
    world.replace(LIVE, "four", "unsaved");
    world.write(".dsh/skills/a/other.md", "my text\n");
    world.write("up/a/other.md", "their text\n");
    publish(&world, "two", "theirs");
    merge(&world, KEEP_BOTH).exits(0);
    assert_eq!(world.read(LIVE), skill("a").replace("two", "mine\ntheirs").replace("four", "unsaved"));
    assert_eq!(world.read(".dsh/skills/a/other.md"), "my text\ntheir text\n");
}

#[test]
fn an_edit_made_while_the_editor_is_open_is_not_overwritten() {
    let world = colliding(false);
    merge(&world, &format!("echo meanwhile >> ~/{LIVE}; {KEEP_BOTH}")).exits(1).says("in the meantime");
    assert!(world.read(LIVE).ends_with("meanwhile\n"));
}

#[test]
fn gits_merge_tool_gets_all_three_versions() {
    let world = colliding(false);
    let tool =
        "cat \\\"$BASE\\\" > ~/base; diff \\\"$LOCAL\\\" \\\"$REMOTE\\\" > ~/diff; cp \\\"$REMOTE\\\" \\\"$MERGED\\\"";
    world
        .write(".gitconfig", format!("[merge]\ntool = t\n[mergetool \"t\"]\ntrustExitCode = true\ncmd = \"{tool}\"\n"));
    world.ok("merge a");
    assert_eq!(world.read("base"), skill("a"));
    assert!(world.read("diff").contains("< mine\n---\n> theirs"));
    assert_eq!(world.read(LIVE), world.read(UPSTREAM));
    world.ok("plan --check");
}

#[test]
fn a_binary_conflict_points_to_the_sides() {
    let world = World::new();
    world.sourced("a");
    world.write(".dsh/src/a/image", "\0base");
    world.ok("apply");
    world.write(".dsh/src/a/image", "\0theirs");
    world.write(".dsh/skills/a/image", "\0mine");
    merge(&world, "true").exits(1).says("not text").says("--keep-mine");
}

#[test]
fn a_private_edit_does_not_reach_the_patch() {
    let world = World::new();
    world.write(UPSTREAM, skill("a"));
    world.write("up/a/settings", "one\ntwo\nthree\n");
    add_upstream(&world);
    world.replace(".dsh/skills/a/settings", "one", "mine");
    world.ok("capture");
    world.replace(".dsh/skills/a/settings", "three", "SECRET");
    crate::support::chmod(&world.path(".dsh/skills/a/settings"), 0o600);
    world.replace("up/a/settings", "one", "theirs");
    world.commit("up");
    merge(&world, KEEP_BOTH).exits(1).says("is private");
    world.ok("update a --keep-mine");
    assert_eq!(world.read(".dsh/skills/a/settings"), "mine\ntwo\nSECRET\n");
    assert!(!world.read(".dsh/patches/a.patch").contains("SECRET"));
}

#[test]
fn copies_in_two_scopes_are_settled_in_turn() {
    let world = with_upstream(&skill("a"));
    world.ok("copy a --to agents");
    world.replace(LIVE, "two", "global");
    world.replace(".agents/skills/a/SKILL.md", "two", "agents");
    world.ok("capture");
    publish(&world, "two", "theirs");
    merge(&world, KEEP_BOTH).exits(1).says("dsh-skills merge a");
    merge(&world, KEEP_BOTH).exits(0);
    assert!(world.read(LIVE).contains("global\ntheirs"));
    assert!(world.read(".agents/skills/a/SKILL.md").contains("agents\ntheirs"));
    world.ok("plan --check --locked");
}

#[test]
fn the_sources_deletion_of_a_file_can_be_accepted() {
    for (is_captured, editor) in [(false, "rm"), (true, "rm"), (false, "cp /dev/null")] {
        let world = World::new();
        world.write(UPSTREAM, skill("a"));
        world.write("up/a/old.md", "text\n");
        add_upstream(&world);
        world.write(".dsh/skills/a/old.md", "my text\n");
        if is_captured {
            world.ok("capture");
        }
        world.delete("up/a/old.md");
        world.commit("up");
        merge(&world, editor).exits(0);
        assert!(!world.has(".dsh/skills/a/old.md"));
        world.ok("plan --check --locked");
    }
}
