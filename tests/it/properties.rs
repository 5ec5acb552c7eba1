//! Properties over seeded random manifests and disks. `DSH_SKILLS_TEST_SEEDS=0..1000` picks other seeds.

use std::collections::BTreeSet;

use dsh_skills::{Options, Side};
use fastrand::Rng;

use crate::support::{MANIFEST, Snapshot, World, skill, snapshot};

const NAMES: [&str; 5] = ["a", "ab", "b", "c-1", "c-2"];
const ROOTS: [(&str, &str); 4] = [
    ("workspace", "project/.dsh/skills"),
    ("workspace-agents", "project/.agents/skills"),
    ("global", ".dsh/skills"),
    ("agents", ".agents/skills"),
];

pub fn seeds(default: u64) -> std::ops::Range<u64> {
    let range = std::env::var("DSH_SKILLS_TEST_SEEDS").unwrap_or(format!("0..{default}"));
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

fn scatter_skills(world: &World, random: &mut Rng) {
    for (_, root) in ROOTS {
        world.skills(root, "undeclared");
        for name in NAMES {
            match random.u8(..16) {
                0 => world.skills(root, name),
                1 => world.write(&format!("{root}/{name}/SKILL.md.disabled"), skill(name) + "other\n"),
                2 => world.write(&format!("{root}/{name}.md"), skill(name)),
                3 => world.write(&format!("{root}/{name}.md.disabled"), skill(name)),
                4 => world.write(&format!("{root}/{name}.bak/SKILL.md"), skill(name)),
                5 => world.write(&format!("{root}/{name}/SKILL.md"), "broken"),
                #[cfg(unix)]
                6 => {
                    world.skills("linked", name);
                    world.link(&format!("{root}/{name}"), world.path(&format!("linked/{name}")));
                }
                _ => {}
            }
        }
    }
}

fn change_sources(world: &World, random: &mut Rng) {
    for name in NAMES {
        let text = skill(name).replace("seven", ["seven", "seven", "7"][random.usize(..3)]);
        if world.has(&format!("project/src/{name}")) {
            world.delete(&format!("project/src/{name}"));
        }
        world.write(&format!("project/src/{name}/SKILL.md"), &text);
        world.write(&format!("project/src/{name}.md"), &text);
        world.write(
            &format!("project/src/{name}/{}", ["x", "x/y", "z/y/w"][random.usize(..3)]),
            random.u8(..2).to_string(),
        );
    }
}

/// Returns whether anything is pruned.
fn change_manifests(world: &World, random: &mut Rng) -> bool {
    let mut is_pruning = false;
    let mut section = |table: &str, base: &str| {
        let prune = random.u8(..12) == 0;
        is_pruning |= prune;
        let mut text = format!("[{table}]\nprune = {prune}\n[{table}.skills]\n");
        for name in NAMES {
            let state = ["enabled", "disabled", "disabled", "installed", "absent", "manual"][random.usize(..6)];
            text += &match random.u8(..10) {
                0 | 1 => format!("{name} = {{ path = \"{base}src/{name}\", state = \"{state}\" }}\n"),
                2 => format!("{name} = {{ path = \"{base}src/{name}{}\" }}\n", if random.bool() { ".md" } else { "" }),
                3 if state != "manual" => format!("{name} = \"{state}\"\n"),
                4 if name.len() == 1 => format!("\"{name}*\" = \"{state}\"\n"),
                _ => String::new(),
            };
        }
        text
    };
    world.write(
        MANIFEST,
        ["global", "agents", "workspaces.\"~/project\""].map(|table| section(table, "../project/")).concat(),
    );
    world.write("project/skills.toml", ["workspace", "workspace-agents"].map(|table| section(table, "")).concat());
    is_pruning
}

fn meddle(world: &World, random: &mut Rng) {
    for (path, content) in world.snapshot().iter().filter(|(path, _)| {
        ROOTS.iter().any(|(_, root)| path.starts_with(&format!("{root}/"))) && !path.contains("undeclared")
    }) {
        match random.u8(..24) {
            _ if content.starts_with('<') || !world.has(path) => {}
            0 => world.write(path, content.replace("one", "edited")),
            1 => world.delete(path),
            2 if path.ends_with(".md") && !world.has(&format!("{path}.disabled")) => {
                world.rename(path, &format!("{path}.disabled"))
            }
            _ => {}
        }
    }
}

fn undeclared(world: &World) -> Snapshot {
    world
        .snapshot()
        .into_iter()
        .filter(|(path, _)| {
            path.contains("undeclared") || path.starts_with("linked") || path.starts_with("project/src")
        })
        .collect()
}

#[test]
fn apply_converges_repeats_without_writing_and_is_undone_byte_for_byte() {
    for seed in seeds(40) {
        let (world, mut random) = (World::new(), Rng::with_seed(seed));
        scatter_skills(&world, &mut random);
        for round in 0..3 {
            change_sources(&world, &mut random);
            let is_pruning = change_manifests(&world, &mut random);
            meddle(&world, &mut random);
            let context =
                format!("seed {seed}, round {round}\n{}\n{}", world.read(MANIFEST), world.read("project/skills.toml"));
            let options = Options {
                side: [Side::Neither, Side::Neither, Side::Source, Side::Mine][random.usize(..4)],
                ..Options::default()
            };
            let apply = || world.engine().apply(&[], &options).unwrap_or_else(|problem| panic!("{problem}\n{context}"));
            let (before, bystanders) = (world.snapshot(), undeclared(&world));

            let report = apply();
            let after = world.snapshot();
            assert!(is_pruning || undeclared(&world) == bystanders, "{context}");
            assert_eq!(
                report.catalog.offered,
                world.engine().list("").skills.iter().filter(|skill| skill.offered).count(),
                "{}\n{:?}\n{context}",
                report.json(dsh_skills::Lang::En),
                world.engine().list("").skills
            );
            let state = || {
                (
                    std::fs::read(world.path(".dsh/dsh-skills/state")).ok(),
                    snapshot(&world.path(".dsh/dsh-skills/history")).len(),
                )
            };
            let (written, again) = (state(), apply());
            let json = |report: &dsh_skills::Report| report.json(dsh_skills::Lang::En);
            assert!(
                again.changes.is_empty(),
                "{}\nafter {}\n{context}\n{:?}",
                json(&again)["changes"],
                json(&report),
                before.keys()
            );
            assert!(world.snapshot() == after && state() == written, "{context}");

            if report.run.is_some() && random.bool() {
                world.engine().undo(&Options::default()).unwrap_or_else(|problem| panic!("{problem}\n{context}"));
                assert_eq!(world.snapshot(), before, "{context}");
                apply();
                assert_eq!(world.snapshot(), after, "{context}");
            }
        }
    }
}

#[test]
fn whatever_is_disabled_in_a_project_is_not_offered_there_and_comes_back_when_enabled() {
    for seed in seeds(20) {
        let (world, mut random) = (World::new(), Rng::with_seed(seed));
        scatter_skills(&world, &mut random);
        let offered = || {
            world
                .engine()
                .list("")
                .skills
                .into_iter()
                .filter(|skill| skill.offered)
                .map(|skill| skill.name)
                .collect::<Vec<_>>()
        };
        for name in offered() {
            let names = [name.clone()];
            world.engine().disable(&names, &Default::default(), &Default::default()).unwrap();
            assert!(!offered().contains(&name), "seed {seed}, {name}\n{}", world.read(MANIFEST));
            world.engine().enable(&names, &Default::default(), &Default::default()).unwrap();
            assert!(offered().contains(&name), "seed {seed}, {name}\n{}", world.read(MANIFEST));
        }
    }
}

/// Cuts, repeats and splices pieces of `seed` with the characters that parsers stumble on.
fn mutate(seed: &[u8], random: &mut Rng) -> Vec<u8> {
    const PIECES: [&str; 24] = [
        "\n", "\r", "\r\n", "---\n", ": ", "\"", "'", "\\", "\t", " ", "#", "{", "}", "[", "]", "&a ", "*a", "|", "? ",
        "技", "\u{feff}", "\u{85}", "name: ", "\\ud83d",
    ];
    let mut bytes = seed.to_vec();
    for _ in 0..random.usize(1..5) {
        let at = random.usize(..=bytes.len());
        let end = (at + random.usize(..12)).min(bytes.len());
        let piece = match random.u8(..5) {
            0 => Vec::new(),
            1 => bytes[at..end].repeat(2),
            2 => vec![random.u8(..)],
            _ => [PIECES[random.usize(..PIECES.len())].as_bytes(), &bytes[at..end]].concat(),
        };
        bytes.splice(at..end, piece);
    }
    bytes
}

#[test]
fn mutated_input_never_panics_and_what_is_installed_loads() {
    let main = "---\nname: Some Name\ndescription: \"Use when: x\"\nmetadata:\n  a: &a [1, {b: 2}]\n  c: |\n    text\nuserInvocable: true\n---\n# Body\n\none\ntwo\n";
    let patch = "--- a/SKILL.md\n+++ b/SKILL.md\n@@ -6,3 +6,3 @@\n one\n-two\n+TWO\n three\n--- /dev/null\n+++ b/new.md\n@@ -0,0 +1 @@\n+new\n";
    let entries = [("w/SKILL.md", main), ("w/link@", "SKILL.md"), ("w/bin/x*", "x")];
    let (zip, tar) = (crate::support::pack::zip(&entries), crate::support::pack::tar_gz(&entries));
    let manifest = "[global.skills]\na = { path = \"good\", frontmatter = { x = [1] } } # c\n\"b*\" = \"disabled\"\n[layers.l]\nwhen = { env = \"A=b\" }\n[[layers.l.global.collections]]\npath = \"good\"\n";
    for seed in seeds(10) {
        let (world, mut random, mut lines) = (World::new(), Rng::with_seed(seed), String::new());
        world.write(".dsh/good/SKILL.md", skill("good"));
        for index in 0..60 {
            let (file, bytes, entry) = match index % 6 {
                0 => ("zip", &zip[..], "path = \"FILE\""),
                1 => ("tgz", &tar[..], "path = \"FILE\""),
                2 => ("patch", patch.as_bytes(), "path = \"good\", patch = \"FILE\""),
                3 => (
                    "md",
                    main.as_bytes(),
                    "path = \"FILE\", state = \"manual\", frontmatter = { description = \"d\" }",
                ),
                _ => ("md", main.as_bytes(), "path = \"FILE\""),
            };
            world.write(&format!(".dsh/{index}.{file}"), mutate(bytes, &mut random));
            lines += &format!("s{index} = {{ {} }}\n", entry.replace("FILE", &format!("{index}.{file}")));
        }
        world.declare(&lines);
        let engine = world.engine();
        let report = engine
            .apply(&[], &Options { diff: true, ..Options::default() })
            .unwrap_or_else(|problem| panic!("seed {seed}: {problem}"));
        let changed = report.changes.iter().map(|change| &change.name);
        let accounted: BTreeSet<_> = changed.chain(report.problems.iter().flat_map(|problem| &problem.name)).collect();
        assert_eq!(accounted.len(), 60, "seed {seed}");
        assert_eq!(world.offered().split_whitespace().count(), report.catalog.offered, "seed {seed}");
        for _ in 0..20 {
            world.write(MANIFEST, mutate(manifest.as_bytes(), &mut random));
            let outcome = engine.disable(
                &["a".into()],
                &Default::default(),
                &Options { dry_run: true, narrow: true, ..Options::default() },
            );
            assert!(outcome.is_ok() || outcome.is_err_and(|problem| !problem.to_string().is_empty()));
        }
    }
}
