//! A home that a released version wrote opens whole, and each of its runs can be undone.
//!
//! `tests/data/format-1-undo` is a home as 0.1.0 left it after the commands in `RUNS`, less its caches, its lock file
//! and its `.gitignore`. Never regenerate it. Before the fifth run, `merged` was edited and its source changed; before
//! the sixth, `patched` was edited; before the last, `removed` got a `notes.txt`.

use std::path::Path;

use sha2::{Digest, Sha256};

use crate::support::pack::patched;
use crate::support::{MANIFEST, World, skill, snapshot, strings};

/// The home folder in which the fixture was made. Its state and its journals hold this path.
const ORIGINAL_HOME: &str = "/tmp/format-1-undo-XXXXXX";
/// The newest comes first.
const RUNS: [&str; 8] = [
    "remove removed",
    "disable first",
    "capture patched",
    "apply",
    "add ../many --all",
    "add ../.dsh/vendor/patched.tar.gz",
    "add ../src/removed",
    "add ../src/merged",
];

/// The state and each journal begin with `DSKL`, their format's version, and a checksum of the rest.
fn correct_checksum(bytes: &mut [u8]) {
    let version = u32::from_le_bytes(bytes[4..8].try_into().unwrap());
    let mut checksum = crc32fast::Hasher::new_with_initial(version);
    checksum.update(&bytes[12..]);
    bytes[8..12].copy_from_slice(&checksum.finalize().to_le_bytes());
}

/// Copies the fixture to a home whose path is as long as the original's, because postcard stores its length.
fn released_home() -> World {
    let parent = dunce::canonicalize("/tmp").unwrap();
    let name_length = ORIGINAL_HOME.len() - parent.as_os_str().len() - "/".len();
    let folder = tempfile::Builder::new().prefix("").rand_bytes(name_length).tempdir_in(parent).unwrap();
    let home = folder.path().to_owned();
    let world = World::at(folder, home);

    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/format-1-undo");
    let read = |path: &str| std::fs::read(fixture.join(path)).unwrap();
    let relocate = |bytes| patched(bytes, ORIGINAL_HOME.as_bytes(), world.home.to_str().unwrap().as_bytes());
    // The excludes name the project, and a journal holds their digest.
    let excludes = read("project/dot-git/info/exclude");
    let (old_digest, new_digest) = (Sha256::digest(&excludes), Sha256::digest(relocate(excludes)));
    for (path, _) in snapshot(&fixture).iter().filter(|(_, content)| *content != "<folder>") {
        let mut bytes = relocate(read(path));
        if path.ends_with("/state") || path.ends_with("/journal") {
            bytes = patched(bytes, &old_digest, &new_digest);
            correct_checksum(&mut bytes);
        }
        // Git can't store a folder that is called `.git`.
        world.write(&path.replace("dot-git", ".git"), bytes);
    }
    world
}

#[test]
fn it_opens_whole() {
    let world = released_home();
    assert_eq!(world.offered(), "merged patched second");
    assert_eq!(strings(&world.ok("history --json").json()["runs"], "command"), RUNS);
    let before = world.snapshot();
    let apply = world.ok("apply --json");
    assert_eq!(apply.changes(), [""; 0]);
    assert_eq!(strings(&apply.json()["modified"], "name"), ["merged"]);
    assert_eq!(world.snapshot(), before);

    // A merge needs the stored text that the edit was made on.
    world.replace("src/merged/SKILL.md", "four", "FOUR");
    world.ok("apply");
    assert_eq!(world.read(".dsh/skills/merged/SKILL.md"), world.read("src/merged/SKILL.md").replace("one", "mine"));

    // Only what is known to be ours is taken away with its declaration.
    world.write(MANIFEST, "version = 1\n");
    world.ok("apply --force");
    assert_eq!(world.offered(), "");
    assert!(!world.has("project/.dsh/skills/_first.off.md"));
}

#[test]
fn it_is_undone_run_by_run_to_nothing() {
    let world = released_home();

    world.ok("undo");
    assert_eq!(world.offered(), "merged patched removed second");
    assert_eq!(world.read(".dsh/skills/removed/notes.txt"), "notes of my own\n");

    world.ok("undo");
    assert_eq!(world.offered(), "first merged patched removed second");
    assert!(!world.has("project/.git/info/exclude") || world.read("project/.git/info/exclude").is_empty());

    world.ok("undo");
    assert!(!world.has(".dsh/patches") && !world.read(MANIFEST).contains("patch ="));
    assert_eq!(world.read(".dsh/skills/patched/SKILL.md"), skill("patched").replace("two", "patched line"));

    world.ok("undo");
    assert_eq!(world.read(".dsh/skills/merged/SKILL.md"), skill("merged").replace("one", "mine"));

    world.ok("undo");
    assert_eq!(world.offered(), "merged patched removed");

    // These three skills were changed by hand after they were installed, so undoing their installs needs force.
    for offered in ["merged removed", "merged", ""] {
        world.ok("undo --force");
        assert_eq!(world.offered(), offered);
    }
    assert_eq!(world.fails("undo --json").codes(), ["nothing-to-undo"]);
    for path in [MANIFEST, ".dsh/skills", "project/.dsh"] {
        assert!(!world.has(path), "{path} is still there");
    }
    for text in ["patched line", "notes of my own", "mine"] {
        assert!(world.keeps(text), "history has lost `{text}`");
    }
}
