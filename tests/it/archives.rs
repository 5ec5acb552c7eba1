//! Local sources in every layout, and the ones that must be refused.

use crate::support::pack::{patched, tar_gz, zip};
use crate::support::{MANIFEST, World, is_executable, skill, snapshot};

fn with_archive(file: &str, bytes: Vec<u8>) -> World {
    let world = World::new();
    world.write(&format!(".dsh/{file}"), bytes);
    world.declare(&format!("a = {{ path = \"{file}\" }}"));
    world
}

#[test]
fn every_layout_gives_the_same_skill() {
    let (a, b) = (skill("a"), skill("b"));
    let layouts: [&[(&str, &str)]; 6] = [
        &[("SKILL.md", &a), ("bin/run.sh*", "x")],
        &[("one/two/SKILL.md", &a), ("one/two/bin/run.sh*", "x"), ("one/README.md", "")],
        &[("./a/SKILL.md", &a), ("./a/bin/run.sh*", "x"), ("./b/SKILL.md", &b)],
        &[
            ("a/SKILL.md", &a),
            ("a/bin/run.sh*", "x"),
            ("__MACOSX/a/._SKILL.md", ""),
            ("a/._x", ""),
            ("a/.DS_Store", ""),
        ],
        &[("a\\SKILL.md", &a), ("a\\bin\\run.sh*", "x")],
        &[("a/SKILL.md", &a), ("a/bin@", "../shared"), ("shared/run.sh*", "x")],
    ];
    for entries in layouts {
        for (file, bytes) in [("a.zip", zip(entries)), ("a.skill", zip(entries)), ("a.tar.gz", tar_gz(entries))] {
            let world = with_archive(file, bytes);
            world.ok("apply");
            let installed = snapshot(&world.path(".dsh/skills"));
            assert_eq!(
                installed.keys().collect::<Vec<_>>(),
                ["", "a", "a/SKILL.md", "a/bin", "a/bin/run.sh"],
                "{entries:?}"
            );
            assert_eq!(
                (&installed["a/SKILL.md"], is_executable(&world.path(".dsh/skills/a/bin/run.sh"))),
                (&a, cfg!(unix))
            );
            world.ok("plan --check");
        }
    }
}

#[test]
fn one_engine_reads_an_archive_afresh_once_it_is_replaced() {
    let world = with_archive("a.zip", Vec::new());
    let engine = world.engine();
    for round in 10..30 {
        world.write(".dsh/a.zip", zip(&[("SKILL.md", &skill("a")), ("round", &round.to_string())]));
        assert_eq!(engine.apply(&[], &Default::default()).unwrap().problems, []);
        assert_eq!(world.read(".dsh/skills/a/round"), round.to_string());
    }
}

#[test]
fn a_lone_markdown_file_is_a_flat_skill_and_can_become_a_folder() {
    let world = with_archive("a.zip", zip(&[("wrap/notes.md", &skill("a")), ("wrap/README.md", "")]));
    world.ok("apply");
    assert_eq!(world.read(".dsh/skills/a.md"), skill("a"));
    world.write(".dsh/a.zip", zip(&[("SKILL.md", &skill("a"))]));
    assert_eq!(world.ok("apply --json").changes(), ["update global a"]);
    assert!(!world.has(".dsh/skills/a.md") && world.offered() == "a");
}

#[test]
fn gbk_names_are_decoded_and_contents_are_not() {
    for name in ["说明", "使用说明", "参考资料模板"] {
        let gbk = encoding_rs::GBK.encode(name).0;
        let stand_in = "Z".repeat(gbk.len());
        let world = with_archive(
            "a.zip",
            patched(zip(&[("SKILL.md", &skill("a")), (&format!("{stand_in}.txt"), "内容")]), stand_in.as_bytes(), &gbk),
        );
        world.ok("apply");
        assert_eq!(world.read(&format!(".dsh/skills/a/{name}.txt")), "内容");
    }
}

#[test]
fn unsafe_archives_are_refused_by_entry_and_nothing_is_written() {
    let a = skill("a");
    let with = |extra: &[(&str, &str)]| {
        [&[("SKILL.md", a.as_str())], extra]
            .concat()
            .iter()
            .map(|(name, text)| (name.to_string(), text.to_string()))
            .collect::<Vec<_>>()
    };
    let cases = [
        ("../evil", with(&[("../evil", "")])),
        ("/etc/evil", with(&[("/etc/evil", "")])),
        ("evil", with(&[("C:\\evil", "")])),
        ("out", with(&[("out@", "../../secret")])),
        ("abs", with(&[("abs@", "/etc/hostname")])),
        ("round", with(&[("round@", "round")])),
        ("self", with(&[("self@", ".")])),
        ("Notes.txt", with(&[("Notes.txt", ""), ("notes.txt", "")])),
        ("both", with(&[("both", ""), ("both/inner", "")])),
    ];
    let mut archives = Vec::new();
    for (entry, entries) in &cases {
        let entries: Vec<_> = entries.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        archives.extend([(*entry, zip(&entries)), (*entry, tar_gz(&entries))]);
    }
    archives.push(("twice", patched(zip(&[("SKILL.md", &a), ("twice", "1"), ("TWICE", "2")]), b"TWICE", b"twice")));
    archives.push(("twice", tar_gz(&[("SKILL.md", &a), ("twice", "1"), ("twice", "2")])));
    for (entry, bytes) in archives {
        let world = with_archive("a.zip", bytes);
        let before = world.snapshot();
        assert_eq!(world.fails("apply --json").says(entry).codes(), ["unsafe-source"]);
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn damaged_archives_and_lying_sizes_are_refused() {
    let good = zip(&[("SKILL.md", &skill("a")), ("data", &"0".repeat(0x0001_2345))]);
    let sized = |size: u32| patched(good.clone(), &0x0001_2345u32.to_le_bytes(), &size.to_le_bytes());
    let tar = tar_gz(&[("SKILL.md", &skill("a")), ("data", &"0123456789".repeat(9999))]);
    for (bytes, said) in [
        (sized(0xf000_0000), "data: too large"),
        (sized(10), "data"),
        (good[..good.len() / 2].to_vec(), "damaged"),
        (tar[..tar.len() / 2].to_vec(), "damaged"),
        (b"Rar!".to_vec(), "not a folder"),
    ] {
        let world = with_archive("a.zip", bytes);
        world.fails("apply").says(said);
        assert!(!world.has(".dsh/skills"));
    }
}

#[test]
fn a_skill_of_ten_thousand_files_installs() {
    let names: Vec<_> = (0..10_000).map(|index| format!("data/{}/{index}.txt", index % 100)).collect();
    let a = skill("a");
    let world = with_archive(
        "a.tar.gz",
        tar_gz(
            &names
                .iter()
                .map(|name| (name.as_str(), name.as_str()))
                .chain([("SKILL.md", a.as_str())])
                .collect::<Vec<_>>(),
        ),
    );
    world.ok("apply");
    assert_eq!(
        snapshot(&world.path(".dsh/skills/a/data")).values().filter(|content| content.ends_with(".txt")).count(),
        10_000
    );
}

#[cfg(unix)]
#[test]
fn a_folders_links_may_reach_its_repository_and_no_further() {
    let world = World::new();
    world.skills("repo/skills", "a");
    world.write("repo/.git/config", "token");
    world.write("repo/shared.txt", "shared");
    world.write("repo/skills/a/node_modules/x.js", "");
    world.link("repo/skills/a/shared.txt", "../../shared.txt");
    world.declare("a = { path = \"~/repo/skills/a\" }");
    world.ok("apply").says("without node_modules");
    world.write("repo/shared.txt", "changed");
    world.ok("apply");
    assert!(
        world.read(".dsh/skills/a/shared.txt") == "changed" && !world.path(".dsh/skills/a/shared.txt").is_symlink()
    );
    for target in ["../../.git/config", "../../../.dsh/skills.toml"] {
        world.link("repo/skills/a/leak", target);
        world.fails("apply").says("`leak` is refused");
        world.delete("repo/skills/a/leak");
    }
}

#[test]
fn a_collection_finds_the_usual_skills_and_can_reach_the_rest() {
    let world = World::new();
    world.skills(".dsh/all/skills", "a writing-x");
    world.skills(".dsh/all/skills/a/examples", "inner");
    world.skills(".dsh/all/deprecated", "old");
    world.skills(".dsh/all/tests", "fixture");
    world.skills(".dsh/all/.claude/skills", "dotted");
    world.write(".dsh/top/SKILL.md", skill("top"));
    world.skills(".dsh/top", "below");
    for (lines, expected) in [
        ("path = \"all\"", "a old writing-x"),
        ("path = \"all\"\nexclude = [\"writing-*\", \"deprecated/*\"]\nprefix = \"sp-\"", "sp-a"),
        ("path = \"all\"\ninclude = [\"a\", \"tests/*\"]", "a fixture"),
        ("path = \"all\"\nsubdir = \".claude\"", "dotted"),
        ("path = \"top\"", "top"),
        ("path = \"top\"\ninclude = [\"*\"]\nexclude = [\"top\"]", "below"),
    ] {
        world.write(MANIFEST, format!("[[global.collections]]\n{lines}\n"));
        world.ok("apply");
        assert_eq!(world.offered(), expected, "{lines}");
    }
    world.write(MANIFEST, "[[global.collections]]\npath = \"all\"\ninclude = [\"writng-x\"]\n");
    world.fails("plan").says("did you mean `writing-x`?");
}

#[test]
#[ignore = "needs DSH_SKILLS_TEST_DATA"]
fn public_repositories_give_the_expected_number_of_skills() {
    let expected = [
        ("obra/superpowers", 14),
        ("wshobson/agents", 181),
        ("github/awesome-copilot", 402),
        ("pbakaus/impeccable", 1),
        ("blader/humanizer", 1),
    ];
    let layouts = crate::host::public_data("repo-layouts.jsonl");
    for (repository, count) in expected {
        let (world, layout) = (World::new(), layouts.iter().find(|layout| layout["repo"] == repository).unwrap());
        let files = layout["files"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|file| file["mode"] != "120000" && file["mode"] != "160000");
        files.for_each(|file| world.write(&format!("project/source/{}", file["path"].as_str().unwrap()), ""));
        let addition = dsh_skills::Addition { source: "source".into(), ..Default::default() };
        assert_eq!(world.engine().offers(&addition, &Default::default()).unwrap().len(), count, "{repository}");
    }
}
