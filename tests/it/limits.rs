//! Input past a stated limit is refused with little memory and little work.

use crate::support::pack::{tar_gz, zip};
use crate::support::{MANIFEST, Outcome, PROGRAM, World, skill};

/// At most 256 MB of data and 20 s of CPU, in a build that is not optimised.
fn capped(world: &World, word: &str) -> Outcome {
    Outcome::of(
        world
            .program("sh")
            .args(["-c", "ulimit -d 262144; ulimit -t 20; exec \"$0\" \"$1\"", PROGRAM, word])
            .env("RAYON_NUM_THREADS", "2"),
    )
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    std::io::Write::write_all(&mut encoder, bytes).and_then(|()| encoder.finish()).unwrap()
}

fn header(name: &str, kind: tar::EntryType, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_path(name).unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

#[test]
fn sources_past_a_limit_are_refused() {
    let frontmatter = |yaml: &str| format!("---\nname: a\ndescription: d\n{yaml}\n---\n").into_bytes();
    let laughs: String = (1..30)
        .map(|level| format!("l{level}: &l{level} [{}]\n", vec![format!("*l{}", level - 1); 9].join(",")))
        .collect();
    let bomb = |kind| [gzip(&header("bomb", kind, 8 << 30)), gzip(&[b'a'; 1 << 20]).repeat(8 << 10)].concat();
    let cases = [
        ("a.tgz", bomb(tar::EntryType::Regular), "bomb: too large"),
        ("a.tgz", bomb(tar::EntryType::GNULongName), "too large"),
        ("a.tgz", gzip(&header("d/", tar::EntryType::Directory, 0).repeat(1000)).repeat(1000), "too many entries"),
        ("a.zip", zip(&[("SKILL.md", &skill("a")), (&"d/".repeat(30_000), "")]), "nested too deep"),
        (
            "a.tgz",
            tar_gz(&[
                ("SKILL.md", &skill("a")),
                ("a/x@", "../b"),
                ("a/y@", "../b"),
                ("b/x@", "../a"),
                ("b/y@", "../a"),
            ]),
            "loops",
        ),
        ("a.md", [frontmatter(""), vec![b'x'; 17 << 20]].concat(), "16 MiB"),
        ("a.md", frontmatter(&"# comment\n".repeat(30_000)), "256 KiB"),
        ("a.md", frontmatter(&format!("l0: &l0 x\n{laughs}")), "over 100 times"),
    ];
    for (file, bytes, said) in cases {
        let world = World::new();
        world.write(&format!(".dsh/{file}"), bytes);
        world.declare(&format!("a = {{ path = \"{file}\" }}"));
        capped(&world, "apply").exits(1).says(said);
        assert!(!world.has(".dsh/skills"));
    }
}

#[test]
fn deep_nesting_huge_manifests_and_huge_downloads_are_refused() {
    let (origin, server) = crate::remote::upstream();
    origin.write("www/a.zip", "");
    let world = World::new();
    world.write(".dsh/skills/a.md", format!("---\nname: a\ndescription: d\nx: {}\n---\n", "[".repeat(200_000)));
    capped(&world, "list").exits(0).says("invalid");
    for (manifest, said) in [
        ("# comment\n".repeat(1 << 20), "8 MiB"),
        (format!("x = {}", "[".repeat(1_000_000)), "skills.toml:1"),
        (format!("[global.skills]\n\"{}\" = \"disabled\"", "{a,".repeat(100_000) + &"}".repeat(100_000)), "pattern"),
        (format!("[global.skills]\nb = {{ url = \"{}/huge/a.zip\" }}", server.url), "1024 MiB"),
    ] {
        world.write(MANIFEST, manifest);
        assert!(capped(&world, "apply").exits(1).says(said).err.len() < 2000);
    }
}

#[test]
fn a_large_file_is_streamed() {
    let world = World::new();
    world.sourced("a");
    std::fs::File::create(world.path(".dsh/src/a/model.bin")).unwrap().set_len(300 << 20).unwrap();
    capped(&world, "apply").exits(0);
    assert_eq!(world.path(".dsh/skills/a/model.bin").metadata().unwrap().len(), 300 << 20);
}
