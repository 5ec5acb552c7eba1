//! Us against kasetto, `unzip` and `git`.

use std::cell::Cell;
use std::path::Path;

use crate::race::{Runner, race};
use crate::workload::{self, Home, PROGRAM};

/// Lets timestamps age, and caches fill, as they have by a user's next run.
pub fn settle(home: &Home, program: &str, line: &str) {
    for _ in 0..2 {
        std::thread::sleep(std::time::Duration::from_millis(1100));
        home.output(program, line);
    }
    home.output("sync", "");
}

fn fresh(home: &Home, program: &str, line: &str) -> std::process::Command {
    home.reset();
    home.command(program, line)
}

pub fn folders() {
    let kasetto = std::env::var("KASETTO").unwrap_or("kasetto".into());
    let has_kasetto =
        std::process::Command::new(&kasetto).arg("--version").env("KASETTO_NO_UPDATE_CHECK", "1").output().is_ok();
    if !has_kasetto {
        println!("kasetto is not installed, and is left out");
    }
    for count in [20, 1000] {
        let scratch = tempfile::tempdir().unwrap();
        let (source, [ours, theirs]) =
            (scratch.path().join("source"), ["ours", "theirs"].map(|name| Home::new(scratch.path().join(name))));
        workload::folders(&source, count, 7);
        ours.declare(workload::entries(&source, count, ""));
        let names: Vec<_> = (0..count).map(workload::name).collect();
        let config = format!(
            "destination: {}\nskills:\n  - source: {}\n    skills: [{}]\n",
            theirs.root().display(),
            source.display(),
            names.join(", ")
        );
        workload::write(&theirs.0.join(".config/kasetto/kasetto.yaml"), config);
        let race = |title: &str, rounds, runners: Vec<Runner>| {
            race(
                &format!("{title}, {count} skills"),
                rounds,
                &runners
                    .into_iter()
                    .filter(|runner| has_kasetto || !runner.name.contains("kasetto"))
                    .collect::<Vec<_>>(),
            );
        };
        workload::write(
            &theirs.0.join("by-hand"),
            format!("set -e; cd; mkdir -p .dsh; cp -r {} .dsh/skills; sync", source.display()),
        );
        let (we_have_it, they_have_it) = (|| ours.check(&source), || theirs.check(&source));
        race(
            "cold install from folders",
            7,
            vec![
                Runner { name: "dsh-skills apply", command: &|| fresh(&ours, PROGRAM, "apply"), check: &we_have_it },
                Runner { name: "cp -r, sync", command: &|| fresh(&theirs, "sh", "../by-hand"), check: &they_have_it },
                Runner {
                    name: "kasetto sync",
                    command: &|| fresh(&theirs, &kasetto, "sync --global"),
                    check: &they_have_it,
                },
            ],
        );
        ours.commit(&source);
        settle(&ours, PROGRAM, "apply");
        let status = format!("-C {} status", source.display());
        settle(&ours, "git", &status);
        let toggles = Cell::new(0);
        let toggle = || {
            ours.command(PROGRAM, ["disable skill-00007", "enable skill-00007"][toggles.replace(toggles.get() + 1) % 2])
        };
        race(
            "nothing to do",
            41,
            vec![
                Runner { name: "dsh-skills apply", command: &|| ours.command(PROGRAM, "apply"), check: &we_have_it },
                Runner {
                    name: "kasetto sync",
                    command: &|| theirs.command(&kasetto, "sync --global"),
                    check: &they_have_it,
                },
                Runner {
                    name: "git status, of one tree",
                    command: &|| ours.command("git", &status),
                    check: &|| assert!(ours.output("git", &status).contains("clean")),
                },
            ],
        );
        let lists_all = |home: &Home, program, line| assert!(home.output(program, line).contains(&names[count - 1]));
        race(
            "list",
            41,
            vec![
                Runner {
                    name: "dsh-skills list",
                    command: &|| ours.command(PROGRAM, "list"),
                    check: &|| lists_all(&ours, PROGRAM, "list"),
                },
                Runner {
                    name: "kasetto list",
                    command: &|| theirs.command(&kasetto, "list --global"),
                    check: &|| lists_all(&theirs, &kasetto, "list --global"),
                },
            ],
        );
        race(
            "one toggle",
            21,
            vec![
                Runner { name: "dsh-skills apply", command: &|| ours.command(PROGRAM, "apply"), check: &|| () },
                Runner {
                    name: "dsh-skills disable/enable",
                    command: &toggle,
                    check: &|| assert_eq!(ours.output(PROGRAM, "history -n 99").matches("able skill").count(), 44),
                },
            ],
        );
        sees_a_disguised_edit(&ours);
        let archives = scratch.path().join("zips");
        workload::zips(&archives, count);
        ours.declare(workload::entries(&archives, count, ".zip"));
        let unzip = || {
            let mut command =
                fresh(&theirs, "unzip", &format!("-q {}/*.zip -d {}", archives.display(), theirs.root().display()));
            command.stderr(std::process::Stdio::null());
            command
        };
        std::fs::create_dir_all(theirs.0.join(".dsh")).unwrap();
        race(
            "cold install from zips",
            7,
            vec![
                Runner { name: "dsh-skills apply", command: &|| fresh(&ours, PROGRAM, "apply"), check: &we_have_it },
                Runner { name: "unzip, in one process", command: &unzip, check: &they_have_it },
            ],
        );
    }
}

/// An edit that keeps the file's size and mtime.
fn sees_a_disguised_edit(home: &Home) {
    let path = home.root().join("skill-00003/scripts/run.py");
    let modified = path.metadata().unwrap().modified().unwrap();
    workload::write(&path, std::fs::read_to_string(&path).unwrap().to_uppercase());
    std::fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    assert!(home.output(PROGRAM, "apply").contains("modified"));
}

pub fn git() {
    let scratch = tempfile::tempdir().unwrap();
    let (repository, [ours, theirs]) =
        (scratch.path().join("repository"), ["ours", "theirs"].map(|name| Home::new(scratch.path().join(name))));
    let source = repository.join("skills");
    workload::folders(&source, 200, 7);
    ours.commit(&repository);
    let url = format!("file://{}", repository.display());
    let entries: String = (0..200)
        .map(workload::name)
        .map(|name| format!("{name} = {{ git = '{url}', subdir = 'skills/{name}' }}\n"))
        .collect();
    workload::write(
        &theirs.0.join("by-hand"),
        format!("set -e; cd; git clone -q --depth 1 {url} clone; mkdir -p .dsh; cp -r clone/skills .dsh/skills; sync"),
    );
    let declared = |manifest: &str| {
        ours.declare(manifest);
        fresh(&ours, PROGRAM, "apply")
    };
    let (collection, entries) =
        (format!("[[global.collections]]\ngit = '{url}'\n"), format!("[global.skills]\n{entries}"));
    let we_have_it = || ours.check(Path::new(&source));
    race(
        "200 skills from one repository",
        9,
        &[
            Runner { name: "dsh-skills, a collection", command: &|| declared(&collection), check: &we_have_it },
            Runner { name: "dsh-skills, 200 entries", command: &|| declared(&entries), check: &we_have_it },
            Runner {
                name: "git clone, cp -r, sync",
                command: &|| fresh(&theirs, "sh", "../by-hand"),
                check: &|| theirs.check(&source),
            },
        ],
    );
    settle(&ours, PROGRAM, "apply");
    let without_git = || {
        let mut command = ours.command(PROGRAM, "apply --locked");
        command.env("PATH", "");
        command
    };
    std::fs::remove_dir_all(repository.join(".git")).unwrap();
    race(
        "nothing to do, with no git on PATH and the repository gone",
        21,
        &[Runner { name: "dsh-skills apply --locked", command: &without_git, check: &we_have_it }],
    );
}
