//! Data that a released version stored opens, whole.
//!
//! `tests/data/format-1` is a dsh home as 0.1.0 left it, made in `/tmp/format-1`. Never regenerate it.

use crate::support::{World, snapshot, strings};

fn stored() -> World {
    let world = World::new();
    let fixture = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format-1");
    for (path, _) in snapshot(&fixture).iter().filter(|(_, content)| *content != "<folder>") {
        world.write(&format!(".dsh/{path}"), std::fs::read(fixture.join(path)).unwrap());
    }
    world
}

#[test]
fn format_1_opens() {
    let world = stored();
    assert_eq!(world.offered(), "local");
    assert_eq!(world.ok("layer list --json").json()["layers"][0]["active"], true);
    assert!(world.ok("show remote --json").json()["origin"].as_str().unwrap().starts_with("../repo@"));
    // The pinned repository is not here, and that is the only problem: the lock needs no change.
    let plan = world.fails("plan --locked --offline --json");
    assert_eq!((plan.codes(), plan.changes()), (vec!["not-cached".to_owned(); 2], vec![]));
    assert_eq!(
        strings(&world.ok("history --json").json()["runs"], "command"),
        ["layer on quiet", "remove old", "apply"]
    );
    assert!(world.ok("history 2 --json").out.contains("/skills/old") && world.keeps("notes of my own"));
    world.replace(".dsh/src/local/SKILL.md", "seven", "SEVEN");
    world.fails("apply --offline").says("merged with your edit");
    world.write(crate::support::MANIFEST, "version = 1\n");
    assert_eq!(
        world.ok("apply --json").changes(),
        ["enable global hand", "remove global local", "remove global member", "remove global remote"]
    );
}

#[test]
fn a_later_format_is_refused_and_left_as_it_is() {
    let world = stored();
    let mut state = std::fs::read(world.path(".dsh/dsh-skills/state")).unwrap();
    let mut checksum = crc32fast::Hasher::new_with_initial(2);
    checksum.update(&state[12..]);
    state.splice(4..12, [2u32.to_le_bytes(), checksum.finalize().to_le_bytes()].concat());
    world.write(".dsh/dsh-skills/state", &state);
    assert_eq!(world.fails("apply --json").codes(), ["newer-format"]);
    assert_eq!(std::fs::read(world.path(".dsh/dsh-skills/state")).unwrap(), state);
    world.replace(".dsh/dsh-skills/history/000003/run.json", "\"version\": 1", "\"version\": 2");
    assert_eq!(world.fails("undo --json").codes(), ["newer-format"]);
}

#[test]
fn a_patch_of_format_2_merges_into_a_later_source() {
    let world = World::new();
    world.write(".dsh/src/a/SKILL.md", "---\nname: a\ndescription: About a.\n---\n\none\ntwo\nthree\nnews\n");
    world.write(".dsh/src/a/run.bat", "x\n");
    world.write(".dsh/a.patch", include_bytes!("../data/patch-2.patch"));
    world.declare("a = { path = \"src/a\", patch = \"a.patch\" }");
    world.ok("apply");
    assert!(world.read(".dsh/skills/a/SKILL.md").ends_with("mine\ntwo\nthree\nnews\n"));
    assert_eq!(world.read(".dsh/skills/a/run.bat"), "x\r\ny\r\n");
    assert_eq!(world.read(".dsh/skills/a/image"), "\0\x01");
}

#[test]
fn a_shelf_label_of_format_1_brings_its_skill_back() {
    let world = World::new();
    world.write(".dsh/src/b/SKILL.md", "---\nname: b\ndescription: About b.\n---\n");
    world.declare("b = { path = \"src/b\" }");
    world.ok("apply");
    world.write(".dsh/skills/b/notes.md", "mine");
    world.declare("");
    world.ok("apply");
    let mut places = std::fs::read_dir(world.path(".dsh/dsh-skills/shelf/b-global")).unwrap();
    let label = places.next().unwrap().unwrap().path().join(".label");
    std::fs::write(label, include_bytes!("../data/shelf-label-1")).unwrap();
    world.declare("b = { path = \"src/b\" }");
    world.ok("apply");
    assert_eq!(world.read(".dsh/skills/b/notes.md"), "mine");
    world.ok("plan --check");
}
