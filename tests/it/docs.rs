//! The commands and manifests that the docs, the help and `examples/` show.

use std::path::{Path, PathBuf};

use crate::support::serve::Server;
use crate::support::{MANIFEST, Outcome, PROGRAM, World, snapshot};

#[allow(dead_code, reason = "its `main` is for `cargo run`")]
#[path = "../../examples/library.rs"]
mod library;

/// Commands that keep running, or that change the system. Other tests run them.
const SERVERS: [&str; 5] = ["watch", "ui", "mcp", "service", "plugin"];

fn own(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(own("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().unwrap() == "md");
    docs.chain(["README.md", "README.zh-CN.md"].map(own))
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn blocks(language: &str) -> Vec<String> {
    let of_page = |(_, text): (_, String)| {
        text.split(&format!("```{language}\n"))
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    pages().into_iter().flat_map(of_page).collect()
}

/// A home with the program on `PATH`, and a copy of an example at `folder`.
fn with_example(example: &str, folder: &str) -> World {
    let mut world = World::new();
    world.set("PATH", format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap()));
    Outcome::of(world.program("cp").arg("-R").arg(own(&format!("examples/{example}/."))).arg(world.path(folder)))
        .exits(0);
    world
}

fn shell(world: &World, script: &str) -> Outcome {
    Outcome::of(world.program("sh").args(["-exc", script]))
}

#[test]
fn the_commands_in_the_docs_run() {
    let github = World::new();
    github.skills("obra/superpowers/skills", "brainstorming writing-plans");
    github.skills("anthropics/skills/skills", "pdf docx");
    ["obra/superpowers", "anthropics/skills"].iter().for_each(|repository| drop(github.commit(repository)));
    let server = Server::start(github.home.clone());
    for block in blocks("sh").iter().filter(|block| block.starts_with("dsh-skills")) {
        let mut world = with_example("quickstart", ".dsh");
        world.set("DSH_SKILLS_GITHUB_MIRROR", &server.url);
        world.skills(".claude/skills", "theirs");
        if block.contains("init --link") {
            world.delete(MANIFEST);
        }
        shell(&world, &SERVERS.iter().fold(block.clone(), |script, word| only_parsed(&script, word))).exits(0);
    }
}

fn only_parsed(script: &str, word: &str) -> String {
    let line = |line: &str| match line.starts_with(&format!("dsh-skills {word}")) {
        true => format!("{} --help\n", line.split('#').next().unwrap()),
        false => format!("{line}\n"),
    };
    script.lines().map(line).collect()
}

#[test]
fn the_manifests_in_the_docs_are_valid() {
    for manifest in blocks("toml").into_iter().chain([std::fs::read_to_string(own("skills.toml.example")).unwrap()]) {
        let world = with_example("quickstart", ".dsh");
        world.write(MANIFEST, &manifest);
        let codes = world.run("plan --offline --json").codes();
        assert!(codes.iter().all(|code| code == "not-cached" || code == "source-missing"), "{codes:?}\n{manifest}");
    }
}

#[test]
fn the_readmes_show_the_real_plan_and_the_demo_runs() {
    let mut world = with_example("quickstart", ".dsh");
    for (block, locale) in blocks("console").iter().zip(["C", "zh_CN.UTF-8"]) {
        world.set("LANG", locale);
        assert_eq!(*block, format!("$ dsh-skills plan\n{}", world.ok("plan").out));
    }
    let (world, examples) = (World::new(), snapshot(&own("examples")));
    Outcome::of(world.program("sh").arg(own("examples/demo.sh")).env("DSH_SKILLS", PROGRAM))
        .exits(0)
        .says("dsh offers 2 of these 3");
    assert_eq!((snapshot(&own("examples")), world.has(".dsh")), (examples, false));
}

#[test]
fn links_in_the_docs_lead_somewhere() {
    for (path, text) in pages() {
        for target in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap())
            .filter(|target| !target.starts_with("http"))
        {
            assert!(path.parent().unwrap().join(target).exists(), "{target} in {}", path.display());
        }
    }
}

#[test]
fn every_help_has_an_example_that_parses_and_a_man_page() {
    let world = with_example("quickstart", ".dsh");
    world.ok("man ~/man");
    let pages: Vec<_> = snapshot(&world.path("man"))
        .into_keys()
        .filter_map(|page| Some(page.strip_suffix(".1")?.replacen("dsh-skills", "", 1).replace('-', " ")))
        .collect();
    assert!(pages.len() > 30, "{pages:?}");
    for words in pages {
        let help = shell(&world, &format!("dsh-skills {words} --help")).exits(0).says("Examples:").out;
        for example in help.split("Examples:\n").nth(1).unwrap().lines() {
            shell(&world, &format!("{} --help", example.split('>').next().unwrap())).exits(0);
        }
    }
}

#[test]
fn the_shell_completes_skill_names() {
    let world = with_example("quickstart", ".dsh");
    world.ok("apply");
    world.ok("completions bash").says("DSH_SKILLS_COMPLETE");
    assert_eq!(
        Outcome::of(world.command("-- dsh-skills disable re").env("DSH_SKILLS_COMPLETE", "fish")).out.trim(),
        "review"
    );
}

#[test]
fn every_message_has_a_chinese_wording_with_the_same_values() {
    let mut count = 0;
    for (path, source) in snapshot(&own("src")) {
        for call in source
            .split("t!(")
            .collect::<Vec<_>>()
            .windows(2)
            .filter(|pair| !pair[0].ends_with(char::is_alphanumeric))
            .map(|pair| pair[1].replace("\\\"", ""))
        {
            let [_, english, _, chinese, ..] = call.splitn(5, '"').collect::<Vec<_>>()[..] else { continue };
            let values = |text: &str| {
                text.split('{')
                    .skip(1)
                    .map(|rest| rest.split('}').next().unwrap().to_owned())
                    .filter(|name| name != "s")
                    .collect::<std::collections::BTreeSet<_>>()
            };
            assert!(!chinese.is_ascii() && values(english) == values(chinese), "{path}: {english}");
            count += 1;
        }
    }
    assert!(count > 300, "{count}");
}

#[test]
fn the_dotfiles_example_applies_after_each_pull() {
    let (upstream, mut world) = (with_example("dotfiles", "dotfiles"), with_example("quickstart", "unused"));
    upstream.commit("dotfiles");
    Outcome::of(world.program("git").arg("clone").args([upstream.path("dotfiles"), world.path("dotfiles")])).exits(0);
    world.cwd = world.path("dotfiles");
    shell(&world, "./install.sh").exits(0);
    assert_eq!(world.offered(), "commit");
    upstream.replace("dotfiles/dsh/.dsh/skills.toml", "commit.md\" }", "commit.md\", state = \"disabled\" }");
    upstream.commit("dotfiles");
    world.git("dotfiles", "pull -q");
    assert_eq!(world.offered(), "");
}

#[test]
#[ignore = "needs stow and chezmoi"]
fn the_dotfiles_example_works_with_stow_and_chezmoi() {
    for script in ["stow --no-folding --target ~ dsh && dsh-skills apply", "chezmoi apply --source ."] {
        let mut world = with_example("dotfiles", "dotfiles");
        world.cwd = world.path("dotfiles");
        assert!(pages().iter().any(|(_, text)| text.contains(script)));
        shell(&world, script).exits(0);
        assert_eq!(world.offered(), "commit");
        world.ok("disable commit");
        assert!(world.read("dotfiles/dsh/.dsh/skills.toml").contains("disabled"));
    }
}

#[test]
fn the_team_example_passes_its_check_on_a_fresh_clone_until_the_source_moves() {
    let world = with_example("team", "project");
    world.ok("plan --check --locked --diff");
    world.skills("project/skills", "new");
    world.run("plan --check --locked --diff").exits(3);
}

#[test]
fn the_library_example_runs() {
    assert_eq!(
        library::tour().unwrap(),
        ["install haiku: dsh offers 1", "disable haiku: dsh offers 0", "enable haiku: dsh offers 1"]
    );
}

#[test]
fn the_manual_lists_every_error_code_once() {
    let rows = include_str!("../../docs/errors.md").lines().filter_map(|line| line.strip_prefix("| `"));
    let mut listed: Vec<_> = rows.map(|row| row.split('`').next().unwrap()).collect();
    let mut codes: Vec<_> = dsh_skills::ErrorKind::ALL.iter().map(|kind| kind.code()).collect();
    listed.sort_unstable();
    codes.sort_unstable();
    assert_eq!(listed, codes);
}
