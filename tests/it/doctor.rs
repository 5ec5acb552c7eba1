//! Why doesn't dsh show my skill?

use crate::support::{World, strings};

#[test]
fn a_healthy_home_shows_its_roots_and_its_costliest_skills() {
    let world = World::new();
    world.skills(".dsh/skills", "a");
    world.write(".dsh/skills/README.md", "# mine\n");
    world.write(
        ".dsh/skills/long.md",
        format!("---\nname: long\ndescription: {}\nwhen_to_use: x\n---\n", "word ".repeat(120)),
    );
    world.write(".dsh/skills/cut.md", "---\nname: cut\ndescription: fix #12 bugs\n---\n");
    world.skills(".agents/skills", "a");
    world.ok("doctor").says("~/project/.agents/skills").says("No skill is lost");
    let report = world.ok("doctor --json");
    assert_eq!(report.codes(), ["cut-description", "long-description", "ignored-key", "duplicate"]);
    assert_eq!(strings(&report.json()["costliest"], "name")[0], "long");
}

#[cfg(target_os = "linux")]
#[test]
fn each_lost_skill_is_explained_and_the_plain_ones_are_cured_undoably() {
    let world = World::new();
    world.write(".dsh/skills/colon/SKILL.md", "---\nname: colon\ndescription: Use when: x\n---\n");
    world.write(".dsh/skills/empty/SKILL.md", "# nothing\n");
    world.write(".dsh/skills/lower/skill.md", crate::support::skill("lower"));
    world.skills(".dsh/skills/pack/skills", "deep");
    world.skills(".dsh/skills", "twice");
    world.write(".dsh/skills/twice.bak/SKILL.md", crate::support::skill("twice"));
    world.link(".dsh/skills/loop", "loop");
    world.link(".dsh/skills/through", "twice/SKILL.md/x");
    let before = world.snapshot();
    world.fails("list").says("loop: this link loops").says("makes dsh hang");
    let codes = world.fails("doctor --json").says("line 3, column 22").codes();
    assert_eq!(codes, ["catalog-hazard", "catalog-hazard", "misnamed", "nested", "invalid", "invalid", "duplicate"]);
    assert_eq!(world.fails("doctor --fix --json").codes(), ["nested", "invalid", "duplicate"]);
    assert_eq!(world.offered(), "colon lower twice");
    world.ok("undo");
    assert_eq!(world.snapshot(), before);
}
