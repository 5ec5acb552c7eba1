//! What the command line's text lists, counts, folds and wraps, and the debug log.

use crate::support::{MANIFEST, World};

#[test]
fn a_run_counts_standing_edits_and_plan_lists_them() {
    let world = World::new();
    world.sourced("a b c");
    world.ok("apply");
    world.replace(".dsh/skills/a/SKILL.md", "one", "mine");
    for line in ["disable b", "apply", "update"] {
        let run = world.ok(line).says("1 skill with local edits; see `dsh-skills plan`");
        assert!(!run.out.contains("* modified"), "{}", run.out);
    }
    world.ok("plan").says("* modified  a");
    world.ok("apply --verbose").says("* modified  a");
    assert_eq!(world.ok("apply --json").json()["modified"][0]["name"], "a");
}

#[test]
fn many_alike_rows_fold_until_verbose() {
    let world = World::new();
    world.skills(".dsh/skills", "a b c d e f g");
    let rows = |line| world.ok(line).out.matches("- disable").count();
    world.ok("disable * --dry-run").says("- disable  7 skills  a, b, c, d, e (+2)").says("--verbose");
    assert_eq!(rows("disable * --dry-run"), 1);
    assert_eq!(rows("disable * --dry-run --verbose"), 7);
    assert_eq!(world.ok("disable * --dry-run --json").changes().len(), 7);
}

#[test]
fn a_copy_is_no_second_row_unless_it_is_the_only_change() {
    let world = World::new();
    world.skills(".dsh/src", "a");
    world.write(MANIFEST, "[global]\ncopy-to = [\"~/.claude/skills\"]\n[global.skills]\na = { path = \"src/a\" }\n");
    let has_copy_row = |line| world.ok(line).out.contains("copy-to");
    assert!(has_copy_row("plan --verbose"));
    assert!(!has_copy_row("apply"));
    world.delete(".claude/skills/a");
    assert!(has_copy_row("apply"));
    world.replace(".dsh/src/a/SKILL.md", "one", "new");
    for line in ["apply", "disable a", "enable a", "remove a"] {
        assert!(!has_copy_row(line), "{line}");
    }
}

#[test]
fn text_fits_the_width_in_both_languages() {
    let name = "a-skill-with-a-name-that-is-about-as-long-as-dsh-allows-it-to-be";
    for locale in ["C", "zh_CN.UTF-8"] {
        let mut world = World::new();
        world.set("LANG", locale);
        world.set("COLUMNS", "80");
        world.sourced(&format!("{name} b"));
        let text = format!("---\nname: b\ndescription: {}\n---\n{}\n", "很长的描述，".repeat(30), "word ".repeat(50));
        world.write(".dsh/src/b/SKILL.md", text);
        world.skills(".dsh/skills", "b");
        let show = format!("show {name}");
        for line in
            ["plan", "apply", "doctor", "apply --force", "list", "show b", &show, "history", "--help", "add --help"]
        {
            let run = world.run(line);
            for printed in run.out.lines().chain(run.err.lines()) {
                assert!(console::measure_text_width(printed) <= 80, "{line}: {printed}");
            }
        }
    }
}

#[test]
fn nothing_is_wrapped_in_a_pipe() {
    let world = World::new();
    let source = format!("src/{}/a", "long-folder-".repeat(10));
    world.write(&format!(".dsh/{source}/SKILL.md"), crate::support::skill("a"));
    world.declare(&format!("a = {{ path = \"{source}\" }}"));
    world.ok("plan").says(&source);
}

#[test]
fn the_help_groups_the_commands_in_both_languages() {
    let mut world = World::new();
    world.ok("--help").says("Look at skills:\n  list ").says("Go back:\n  undo ");
    world.set("LANG", "zh_CN.UTF-8");
    world.ok("help").says("查看技能：\n  list ").says("回退：\n  undo ");
}

#[test]
fn the_debug_log_goes_to_standard_error_only_when_asked_for() {
    let mut world = World::new();
    assert_eq!(world.ok("list --json").err, "");
    world.set("DSH_SKILLS_LOG", "debug");
    let run = world.ok("list --json");
    assert!(run.err.contains("DEBUG") && run.json()["skills"].is_array(), "{}", run.err);
}
