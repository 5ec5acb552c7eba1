//! Us against kasetto, `unzip` and `git`.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;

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

fn fresh(home: &Home, program: &str, line: &str) -> Command {
    home.reset();
    home.command(program, line)
}

/// One set of skills, with a home for us and one for the peers.
struct Contest {
    scratch: tempfile::TempDir,
    source: PathBuf,
    names: Vec<String>,
    ours: Home,
    theirs: Home,
    kasetto: String,
    has_kasetto: bool,
}

pub fn generated() {
    for count in [20, 1000] {
        let contest = Contest::new(|source| workload::folders(source, count, 7));
        contest.first_install();
        contest.at_rest();
        contest.toggle();
        contest.disguised_edit();
        contest.zips();
    }
}

pub fn real() {
    let Ok(folder) = std::env::var("SKILLS") else { return println!("SKILLS is not set") };
    let contest = Contest::new(|source| {
        assert!(Command::new("cp").arg("-rL").arg(folder).arg(source).status().unwrap().success())
    });
    contest.first_install();
    contest.at_rest();
}

impl Contest {
    /// `fill` creates a folder of skills at the path that it is given.
    fn new(fill: impl FnOnce(&Path)) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let source = scratch.path().join("source");
        let [ours, theirs] = ["ours", "theirs"].map(|name| Home::new(scratch.path().join(name)));
        fill(&source);
        let mut names: Vec<_> =
            source.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        ours.declare(workload::entries_named(&source, &names, ""));
        let config = format!(
            "destination: {}\nskills:\n  - source: {}\n    skills: [{}]\n",
            theirs.root().display(),
            source.display(),
            names.join(", ")
        );
        workload::write(&theirs.0.join(".config/kasetto/kasetto.yaml"), config);
        let kasetto = std::env::var("KASETTO").unwrap_or("kasetto".into());
        let has_kasetto = theirs.command(&kasetto, "--version").output().is_ok();
        if !has_kasetto {
            println!("kasetto is not installed, and is left out");
        }
        Self { scratch, source, names, ours, theirs, kasetto, has_kasetto }
    }

    fn race(&self, title: &str, rounds: usize, mut runners: Vec<Runner>) {
        runners.retain(|runner| self.has_kasetto || !runner.name.contains("kasetto"));
        race(&format!("{title}, {} skills", self.names.len()), rounds, &runners);
    }

    fn first_install(&self) {
        let Self { source, ours, theirs, kasetto, .. } = self;
        workload::write(
            &theirs.0.join("by-hand"),
            format!("set -e; cd; mkdir -p .dsh; cp -r {} .dsh/skills; sync", source.display()),
        );
        let check = &|| theirs.check(source);
        self.race(
            "cold install from folders",
            7,
            vec![
                Runner {
                    name: "dsh-skills apply",
                    command: &|| fresh(ours, PROGRAM, "apply"),
                    check: &|| ours.check(source),
                },
                Runner { name: "cp -r, sync", command: &|| fresh(theirs, "sh", "../by-hand"), check },
                Runner { name: "kasetto sync", command: &|| fresh(theirs, kasetto, "sync --global"), check },
            ],
        );
    }

    fn at_rest(&self) {
        let Self { source, names, ours, theirs, kasetto, .. } = self;
        ours.commit(source);
        settle(ours, PROGRAM, "apply");
        let status = format!("-C {} status", source.display());
        settle(ours, "git", &status);
        self.race(
            "nothing to do",
            41,
            vec![
                Runner {
                    name: "dsh-skills apply",
                    command: &|| ours.command(PROGRAM, "apply"),
                    check: &|| ours.check(source),
                },
                Runner {
                    name: "kasetto sync",
                    command: &|| theirs.command(kasetto, "sync --global"),
                    check: &|| theirs.check(source),
                },
                Runner {
                    name: "git status, of one tree",
                    command: &|| ours.command("git", &status),
                    check: &|| assert!(ours.output("git", &status).contains("clean")),
                },
            ],
        );
        let lists_all =
            |home: &Home, program, line| assert!(home.output(program, line).contains(names.last().unwrap()));
        self.race(
            "list",
            41,
            vec![
                Runner {
                    name: "dsh-skills list",
                    command: &|| ours.command(PROGRAM, "list"),
                    check: &|| lists_all(ours, PROGRAM, "list"),
                },
                Runner {
                    name: "kasetto list",
                    command: &|| theirs.command(kasetto, "list --global"),
                    check: &|| lists_all(theirs, kasetto, "list --global"),
                },
            ],
        );
    }

    fn toggle(&self) {
        let (ours, toggles) = (&self.ours, Cell::new(0));
        let toggle = || {
            ours.command(PROGRAM, ["disable skill-00007", "enable skill-00007"][toggles.replace(toggles.get() + 1) % 2])
        };
        self.race(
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
    }

    /// An edit that keeps the file's size and mtime must be seen.
    fn disguised_edit(&self) {
        let path = self.ours.root().join("skill-00003/scripts/run.py");
        let modified = path.metadata().unwrap().modified().unwrap();
        workload::write(&path, std::fs::read_to_string(&path).unwrap().to_uppercase());
        std::fs::File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
        assert!(self.ours.output(PROGRAM, "plan").contains("modified"));
    }

    fn zips(&self) {
        let Self { source, names, ours, theirs, .. } = self;
        let archives = self.scratch.path().join("zips");
        workload::zips(&archives, names.len());
        ours.declare(workload::entries_named(&archives, names, ".zip"));
        let unzip = || {
            let mut command =
                fresh(theirs, "unzip", &format!("-q {}/*.zip -d {}", archives.display(), theirs.root().display()));
            command.stderr(std::process::Stdio::null());
            command
        };
        std::fs::create_dir_all(theirs.0.join(".dsh")).unwrap();
        self.race(
            "cold install from zips",
            7,
            vec![
                Runner {
                    name: "dsh-skills apply",
                    command: &|| fresh(ours, PROGRAM, "apply"),
                    check: &|| ours.check(source),
                },
                Runner { name: "unzip, in one process", command: &unzip, check: &|| theirs.check(source) },
            ],
        );
    }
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
