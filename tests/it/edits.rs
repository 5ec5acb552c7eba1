//! An edit lands where it was made, on every machine, or is a conflict.

use std::fs;

use fastrand::Rng;

use crate::properties::seeds;
use crate::support::serve::Server;
use crate::support::{MANIFEST, Outcome, World, skill};

pub const LIVE: &str = ".dsh/skills/a/SKILL.md";
pub const UPSTREAM: &str = "up/a/SKILL.md";
const SECTIONS: &str =
    "\n## Test\n\nRun reset.\n\nAsk first.\n\n## Production\n\nRun migrate.\n\nAsk first.\n\n## End\n";

/// Commits `~/up`, and installs its skill `a`.
pub fn add_upstream(world: &World) {
    world.commit("up");
    world.declare("a = { git = \"../up\", subdir = \"a\" }");
    world.ok("apply");
}

pub fn with_upstream(text: &str) -> World {
    let world = World::new();
    world.write(UPSTREAM, text);
    add_upstream(&world);
    world
}

pub fn publish(world: &World, from: &str, to: &str) {
    world.write(UPSTREAM, world.read(UPSTREAM).replacen(from, to, 1));
    world.commit("up");
}

/// Both sides change line two, and upstream also line six.
pub fn colliding(is_captured: bool) -> World {
    let world = with_upstream(&skill("a"));
    world.replace(LIVE, "two", "mine");
    if is_captured {
        world.ok("capture");
    }
    publish(&world, "two", "theirs");
    publish(&world, "six", "news");
    world
}

/// Runs a command on a machine whose dsh home is `~/second`, and which shares the manifest.
fn on_second(world: &World, line: &str) -> Outcome {
    Outcome::of(world.command(line).arg("-f").arg(world.path(MANIFEST)).env("DSH_HOME", world.path("second")))
}

/// Replaces the patch by its plain diff, as one written by hand is.
fn strip_comments(world: &World) {
    let patch = world.read(".dsh/patches/a.patch");
    world.write(
        ".dsh/patches/a.patch",
        patch.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect::<String>(),
    );
    world.ok("apply");
}

#[test]
fn a_captured_edit_never_moves_to_a_like_line() {
    for is_plain in [false, true] {
        for (from, to) in [("Ask first.", "Ask the team."), ("## Test\n\nRun reset.\n\nAsk first.\n\n", "")] {
            let world = with_upstream(&(skill("a") + SECTIONS));
            world.write(LIVE, world.read(LIVE).replacen("Ask first.", "No need to ask.", 1));
            world.ok("capture");
            if is_plain {
                strip_comments(&world);
            }
            publish(&world, from, to);
            let before = world.snapshot();
            assert_eq!(world.fails("update --json").codes(), ["patch-conflict"]);
            assert_eq!(world.snapshot(), before);
        }
    }
}

#[test]
fn a_plain_diff_is_checked_against_what_it_was_last_applied_to() {
    let section = "1\n2\n3\nAsk first.\n4\n5\n6\n";
    let world = with_upstream(&format!("{}Test\n{section}Production\n{section}", skill("a")));
    world.write(LIVE, world.read(LIVE).replacen("Ask first.", "No need to ask.", 1));
    world.ok("capture");
    strip_comments(&world);
    publish(&world, "Ask first.", "Ask the team.");
    assert_eq!(world.fails("update --json").codes(), ["patch-conflict"]);
    world.ok("update --keep-mine");
    assert!(world.read(LIVE).ends_with(&format!("No need to ask.\n4\n5\n6\nProduction\n{section}")));
}

#[test]
fn a_plain_diff_follows_changes_around_it_and_being_taken_in() {
    let world = with_upstream(&skill("a"));
    world.replace(LIVE, "four", "mine");
    world.ok("capture");
    strip_comments(&world);
    publish(&world, "two", "TWO\nmore");
    world.ok("update");
    on_second(&world, "apply --locked").exits(0);
    assert_eq!(world.read(LIVE), skill("a").replace("two", "TWO\nmore").replace("four", "mine"));
    assert_eq!(world.read("second/skills/a/SKILL.md"), world.read(LIVE));
    publish(&world, "four", "mine");
    world.ok("update");
    assert_eq!(world.read(LIVE), world.read(UPSTREAM));
}

#[test]
fn keep_mine_takes_the_sources_other_lines() {
    for is_captured in [false, true] {
        let world = colliding(is_captured);
        world.fails("update").says("dsh-skills merge a");
        world.ok("update --keep-mine");
        assert_eq!(world.read(LIVE), skill("a").replace("two", "mine").replace("six", "news"));
    }
}

#[test]
fn a_new_machine_gets_the_skill_although_its_patch_and_pin_collide() {
    let world = with_upstream(&skill("a"));
    world.replace(LIVE, "two", "mine");
    world.ok("capture");
    let (manifest, patch) = (world.read(MANIFEST), world.read(".dsh/patches/a.patch"));
    publish(&world, "two", "theirs");
    publish(&world, "six", "news");
    world.ok("update --force");
    world.write(MANIFEST, manifest);
    world.write(".dsh/patches/a.patch", patch);

    let expected = skill("a").replace("two", "mine").replace("six", "news");
    for _ in 0..2 {
        assert_eq!(on_second(&world, "apply --json").exits(1).codes(), ["patch-conflict"]);
        assert_eq!(world.read("second/skills/a/SKILL.md"), expected);
    }
    on_second(&world, "apply --keep-mine").exits(0);
    on_second(&world, "plan --check --locked").exits(0);
    assert_eq!(world.read("second/skills/a/SKILL.md"), expected);
}

#[test]
fn a_patch_holds_files_without_a_diff_beside_others() {
    let world = World::new();
    world.write(UPSTREAM, skill("a"));
    world.write("up/a/converted.bat", "one\n");
    add_upstream(&world);
    let files = [("__init__.py", ""), ("converted.bat", "one\r\n"), ("image", "\0\x01"), ("z.md", "text\n")];
    for (name, text) in files {
        world.write(&format!(".dsh/skills/a/{name}"), text);
    }
    world.ok("capture a/__init__.py a/image a/z.md");
    on_second(&world, "apply --locked").exits(0);
    for (name, text) in files {
        assert_eq!(world.read(&format!("second/skills/a/{name}")), text);
    }
}

#[test]
fn a_member_that_is_enabled_against_its_collection_stays_on_when_it_gets_a_patch() {
    let world = World::new();
    world.skills("up", "a b");
    world.commit("up");
    world.write(MANIFEST, "[[global.collections]]\ngit = \"../up\"\nstate = \"disabled\"\n");
    world.ok("enable a");
    world.replace(LIVE, "two", "mine");
    world.ok("capture");
    assert_eq!(world.offered(), "a");
}

#[test]
fn a_damaged_patch_is_named_and_changes_nothing() {
    let world = with_upstream(&skill("a"));
    world.replace(LIVE, "two", "mine");
    world.ok("capture");
    let patch = world.read(".dsh/patches/a.patch");
    for (text, cause) in [
        (format!("{patch}<<<<<<< HEAD\n"), "conflict markers"),
        (patch.replace("\"version\":2", "\"version\":3"), "newer dsh-skills"),
        (patch.replace("-two", "-other"), "do not fit together"),
    ] {
        world.write(".dsh/patches/a.patch", text);
        world.fails("apply").says(cause);
        assert_eq!(world.read(LIVE), skill("a").replace("two", "mine"));
    }
}

/// `a` from a local folder, in two scopes and with `copy-to`.
fn with_three_copies() -> (World, [&'static str; 3]) {
    let world = World::new();
    world.skills(".dsh/src", "a");
    let entry = "a = { path = \"src/a\" }";
    let copy_to = "[global]\ncopy-to = [\"~/.claude/skills\"]";
    world.write(MANIFEST, format!("{copy_to}\n[global.skills]\n{entry}\n[agents.skills]\n{entry}\n"));
    world.ok("apply");
    (world, [".dsh/skills/a", ".agents/skills/a", ".claude/skills/a"])
}

#[test]
fn capture_merges_the_edits_and_new_files_of_all_copies() {
    let (world, copies) = with_three_copies();
    for (copy, line) in copies.iter().zip(["one", "four", "seven"]) {
        world.replace(&format!("{copy}/SKILL.md"), line, &line.to_uppercase());
    }
    world.write(".claude/skills/a/notes.md", "notes");
    world.ok("capture a/notes.md");
    let expected = skill("a").replace("one", "ONE").replace("four", "FOUR").replace("seven", "SEVEN");
    for copy in copies.iter().chain([&".dsh/src/a"]) {
        assert_eq!(world.read(&format!("{copy}/SKILL.md")), expected);
        assert_eq!(world.read(&format!("{copy}/notes.md")), "notes");
    }
    world.ok("plan --check");
}

#[test]
fn capture_names_copies_that_collide_and_saves_neither() {
    for file in ["SKILL.md", "notes.md"] {
        let (world, copies) = with_three_copies();
        for copy in &copies[..2] {
            world.write(&format!("{copy}/{file}"), skill("a").replace("four", copy));
        }
        let before = world.snapshot();
        world.fails(&format!("capture a/{file}")).says("collide").says(file).says(".agents");
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn capture_saves_a_copy_to_edit_of_a_remote_skill_in_its_patch() {
    let world = with_upstream(&skill("a"));
    world.replace(MANIFEST, "[global.skills]", "[global]\ncopy-to = [\"~/.claude/skills\"]\n[global.skills]");
    world.ok("apply");
    world.replace(".claude/skills/a/SKILL.md", "one", "ONE");
    world.replace(LIVE, "six", "SIX");
    world.ok("capture");
    assert_eq!(world.read(LIVE), skill("a").replace("one", "ONE").replace("six", "SIX"));
    assert_eq!(world.read(".claude/skills/a/SKILL.md"), world.read(LIVE));
    world.ok("plan --check");
}

#[test]
fn a_teams_clone_with_converted_line_endings_is_in_order() {
    let mut world = World::new();
    world.write(UPSTREAM, skill("a"));
    world.commit("up");
    world.skills("project/src", "b");
    world.commit("project");
    let server = Server::start(world.home.clone());
    world.ok(&format!("add {}/up --shared --skill a", server.url));
    world.ok("add src/b --shared");
    world.skills("local", "c");
    world.commit("local");
    let address =
        format!("file:///{}", world.path("local").to_str().unwrap().trim_start_matches('/').replace('\\', "/"));
    Outcome::of(world.command("add --shared").arg(address)).exits(0);
    assert!(world.has("project/my-skills/c/SKILL.md"));
    world.commit("project");
    world.git("", "clone -q -c core.autocrlf=true project clone");
    world.cwd = world.path("clone");
    assert!(world.read("clone/.dsh/skills/a/SKILL.md").contains("\r\n"));

    world.ok("apply --locked");
    world.ok("plan --check --locked");
    assert_eq!(world.git("clone", "status --short"), "");
    publish(&world, "six", "news");
    world.ok("update");
    world.ok("plan --check --locked");
    assert!(world.read("clone/.dsh/skills/a/SKILL.md").contains("news"));
}

/// Lines that are told apart by their number, with the endings and bytes that real files have.
fn random_lines(random: &mut Rng, tag: &str, count: usize) -> Vec<Vec<u8>> {
    let all: [&[u8]; 3] = [b"\n", b"\r\n", b"\r"];
    let endings = random.choice([&all[..1], &all[1..2], &all[2..], &all[..]]).unwrap();
    let fillers: [&[u8]; 8] = [b"", b"", b"", "中文".as_bytes(), b"\xd6\xd0", b"\0", b"--- a/x", b"\xef\xbb\xbf"];
    let filler = random.choice(fillers).unwrap();
    let line = |number| [filler, format!("{tag}{number}").as_bytes(), random.choice(endings).unwrap()].concat();
    (0..count).map(line).collect()
}

#[test]
fn any_edit_of_any_file_survives_capture_a_second_machine_and_an_update_or_is_a_conflict() {
    for seed in seeds(16) {
        let mut random = Rng::with_seed(seed);
        let world = World::new();
        let name = random.choice(["data.txt", "ref/说明 1.md", "__init__.py"]).unwrap();
        let read = |folder: &str| fs::read(world.path(&format!("{folder}/a/{name}"))).unwrap();
        let count = random.choice([0, 1, 12, 12, 12, 12]).unwrap();
        let base = random_lines(&mut random, "base", count);
        world.write(UPSTREAM, skill("a"));
        if count > 0 || random.bool() {
            world.write(&format!("up/a/{name}"), base.concat());
        }
        add_upstream(&world);

        let mut change = |tag: &str| {
            let start = random.usize(0..=count);
            let range = start..random.usize(start..=count.min(start + 2));
            let added = random.usize(0..3);
            (range, random_lines(&mut random, tag, added))
        };
        let (mine, theirs) = (change("mine"), change("theirs"));
        let with = |changes: &[&(std::ops::Range<usize>, Vec<Vec<u8>>)]| {
            let (mut lines, mut changes) = (base.clone(), changes.to_vec());
            changes.sort_by_key(|(range, _)| std::cmp::Reverse((range.start, range.end)));
            for (range, new) in changes {
                lines.splice(range.clone(), new.clone());
            }
            lines.concat()
        };
        world.write(&format!(".dsh/skills/a/{name}"), with(&[&mine]));
        Outcome::of(world.command("capture").arg(format!("a/{name}"))).exits(0);
        if world.has(".dsh/patches") && seed % 2 == 0 {
            world.write(".dsh/patches/a.patch", world.read(".dsh/patches/a.patch").replace('\n', "\r\n"));
        }
        on_second(&world, "apply --locked").exits(0);
        assert_eq!(read("second/skills"), with(&[&mine]), "seed {seed}");

        world.write(&format!("up/a/{name}"), with(&[&theirs]));
        world.commit("up");
        let update = world.run("update --json");
        let are_apart = mine.0.end < theirs.0.start || theirs.0.end < mine.0.start;
        let is_binary = [with(&[]), with(&[&mine]), with(&[&theirs])].iter().any(|bytes| bytes.contains(&0));
        if update.code != 0 {
            assert_eq!(update.codes(), ["patch-conflict"], "seed {seed}");
            assert!(!are_apart || is_binary, "seed {seed}");
            assert_eq!(read(".dsh/skills"), with(&[&mine]), "seed {seed}");
        } else if are_apart {
            assert_eq!(read(".dsh/skills"), with(&[&mine, &theirs]), "seed {seed}");
        } else {
            let (result, edit) = (read(".dsh/skills"), mine.1.concat());
            assert!(edit.is_empty() || result.windows(edit.len()).any(|part| part == edit), "seed {seed}");
        }
        on_second(&world, "apply --locked").exits(0);
        assert_eq!(read("second/skills"), read(".dsh/skills"), "seed {seed}");
    }
}

#[test]
fn an_older_copy_in_another_agents_folder_is_not_taken_for_an_edit() {
    let world = World::new();
    world.skills(".claude/skills", "a");
    world.write(LIVE, skill("a") + "mine\n");
    world.write(MANIFEST, "[global]\ncopy-to = [\"~/.claude/skills\"]\n");
    assert_eq!(world.fails("import --json").codes(), ["conflict"]);
    world.run("capture");
    assert!(world.read(LIVE).ends_with("mine\n") && world.read(".dsh/my-skills/a/SKILL.md").ends_with("mine\n"));
}

#[test]
fn own_files_are_named_when_they_leave_and_not_when_they_move() {
    let world = with_upstream(&skill("a"));
    world.write(".dsh/skills/a/notes.md", "mine");
    assert!(!world.ok("move a --to agents --dry-run").out.contains("history"));
    world.ok("undo").says("to history with it: notes.md");
}
