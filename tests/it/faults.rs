//! A crash, a full disk, a permission error and an I/O error at every write of every kind of run.
//!
//! `cargo test` strikes every fourth write; with `DSH_SKILLS_TEST_THOROUGH` set, each one.

use std::process::Stdio;

use crate::support::{MANIFEST, Outcome, Snapshot, World, skill, snapshot};

fn is_thorough() -> bool {
    std::env::var_os("DSH_SKILLS_TEST_THOROUGH").is_some()
}

/// A home in which `apply` installs, updates, merges, masks, renames and removes.
fn busy() -> World {
    let world = World::new();
    world.sourced("changed edited gone");
    world.write(".dsh/src/changed/old/file", "old");
    world.ok("apply");
    world.write(".dsh/skills/gone/notes", "precious notes");
    world.replace(".dsh/skills/edited/SKILL.md", "one", "precious edit");
    world.sourced("changed edited fresh");
    world.replace(".dsh/src/changed/SKILL.md", "one", "ONE");
    world.replace(".dsh/src/edited/SKILL.md", "seven", "SEVEN");
    world.rename(".dsh/src/changed/old", ".dsh/src/changed/new");
    world.skills(".dsh/skills", "hand");
    world.skills(".agents/skills", "hand");
    world.write(MANIFEST, world.read(MANIFEST) + "hand = \"disabled\"\n");
    world
}

/// A home in which `apply` creates two roots.
fn first() -> World {
    let world = World::new();
    world.sourced("a b c");
    world.write(MANIFEST, world.read(MANIFEST) + "[agents.skills]\nb = { path = \"src/b\" }\n");
    world
}

fn applied() -> World {
    let world = busy();
    world.ok("apply");
    world
}

fn strike(world: &World, line: &str, fault: &str) -> Option<Outcome> {
    Some(Outcome::of(world.command(line).env("DSH_SKILLS_FAULT", fault)))
        .filter(|outcome| outcome.err.contains("injected fault"))
}

/// Without what differs between two homes, and without folders, which hold no bytes.
fn files(world: &World) -> Snapshot {
    let files = world.snapshot().into_iter().filter(|(path, content)| {
        content != "<folder>" && !path.starts_with("repo") && !path.contains("/.dsh-skills-")
    });
    files
        .map(|(path, content)| {
            (path, content.lines().filter(|line| !line.starts_with("commit")).collect::<Vec<_>>().join("\n"))
        })
        .collect()
}

/// Takes the lock, which finishes an interrupted run, and changes nothing else.
const RECOVER: &str = "gc --keep 1000";

fn every_write(prepare: impl Fn() -> World + Sync, line: &str) {
    let (old, new) = {
        let world = prepare();
        let old = files(&world);
        world.ok(line);
        (old, files(&world))
    };
    let faults = [("crash", ""), ("full", "+"), ("denied", ""), ("io", "")];
    std::thread::scope(|scope| {
        for (offset, (kind, lasting)) in faults.into_iter().enumerate() {
            let (prepare, old, new) = (&prepare, &old, &new);
            scope.spawn(move || {
                for at in if is_thorough() { (1..1000).step_by(1) } else { (1 + offset..1000).step_by(4) } {
                    let (world, fault) = (prepare(), format!("{kind}:{at}{lasting}"));
                    let Some(outcome) = strike(&world, line, &fault) else {
                        return assert!(at > 4, "`{line}` hardly writes");
                    };
                    let (context, now) = (format!("{line} with {fault}: {}", outcome.err), files(&world));
                    for (path, content) in &now {
                        assert!(
                            old.get(path) == Some(content) || new.get(path) == Some(content),
                            "{path} is torn or stray; {context}"
                        );
                    }
                    assert!(
                        old.keys().all(|path| now.contains_key(path) || !new.contains_key(path)),
                        "a file is missing; {context}"
                    );
                    let is_whole = kind == "crash"
                        || outcome.code == 0
                        || outcome.err.contains("the next run will finish it")
                        || now == *old;
                    assert!(
                        is_whole && (kind == "crash" || outcome.code == 0 || outcome.err.contains("failed to write")),
                        "{context}"
                    );
                    world.ok(RECOVER);
                    assert!(files(&world) == *old || files(&world) == *new, "half done; {context}");
                    assert!(
                        !world.snapshot().keys().any(|path| path.contains("/.dsh-skills-"))
                            && !world.has(".dsh/dsh-skills/pending"),
                        "{context}"
                    );
                    if files(&world) != *new || old == new {
                        world.ok(line);
                    }
                    assert_eq!(files(&world), *new, "{context}");
                    for text in ["precious notes", "precious edit"]
                        .into_iter()
                        .filter(|text| old.values().any(|content| content.contains(text)))
                    {
                        assert!(
                            world.keeps(text) || new.values().any(|content| content.contains(text)),
                            "{text} is lost; {context}"
                        );
                    }
                }
            });
        }
    });
}

/// What `check` finds after a crash at each write of a run, and after a run that has none.
fn at_every_moment(prepare: impl Fn() -> World, line: &str, check: impl Fn(&World)) {
    for at in 1.. {
        let world = prepare();
        let crashed = strike(&world, line, &format!("crash:{at}"));
        check(&world);
        if crashed.is_none() {
            return assert!(at > 4, "`{line}` hardly writes");
        }
    }
}

/// dsh's watcher ignores a file for a moment after any event, a new link among them.
#[cfg(target_os = "linux")]
#[test]
fn a_file_is_not_touched_before_it_is_replaced() {
    use std::os::unix::fs::MetadataExt;
    let prepare = || {
        let world = World::new();
        world.sourced("a");
        world.ok("apply");
        world.replace(".dsh/src/a/SKILL.md", "one", "ONE");
        world
    };
    at_every_moment(prepare, "apply", |world| {
        let links = world.path(".dsh/skills/a/SKILL.md").metadata().unwrap().nlink();
        assert!(links == 1 || world.read(".dsh/skills/a/SKILL.md").contains("ONE"));
    });
}

/// dsh lists a new root before it watches it, and never watches a skill that arrived in between.
#[test]
fn a_new_root_arrives_with_all_its_skills() {
    at_every_moment(first, "apply", |world| {
        assert!(
            ["a", "b", "c"].iter().all(|name| world.has(&format!(".dsh/skills/{name}")) == world.has(".dsh/skills"))
        );
    });
}

#[test]
fn a_displaced_edit_outlives_a_crash_and_a_later_save_by_rename() {
    let edited = || {
        let world = World::new();
        world.sourced("a");
        world.ok("apply");
        world.replace(".dsh/src/a/SKILL.md", "one", "ONE");
        world.ok("apply");
        world.replace(".dsh/skills/a/SKILL.md", "seven", "precious edit");
        world
    };
    at_every_moment(edited, "undo --force", |world| {
        world.write("saved", world.read(".dsh/skills/a/SKILL.md") + "later edit\n");
        world.rename("saved", ".dsh/skills/a/SKILL.md");
        world.ok(RECOVER);
        for text in ["precious edit", "later edit"] {
            assert!(world.keeps(text) || world.read(".dsh/skills/a/SKILL.md").contains(text), "{text} is lost");
        }
    });
}

#[cfg(unix)]
#[test]
fn recovery_does_not_remove_what_the_run_itself_put_back() {
    let replaced = || {
        let world = World::new();
        world.sourced("a b");
        for name in ["a", "b"] {
            world.write(&format!("elsewhere/{name}/SKILL.md"), skill(name) + "linked\n");
            world.link(&format!(".dsh/skills/{name}"), world.path(&format!("elsewhere/{name}")));
        }
        world.ok("apply --force");
        world.delete(".dsh/skills");
        world
    };
    at_every_moment(replaced, "undo --force", |world| {
        world.ok(RECOVER);
        let is_undone = world.ok("history --json").json()["runs"].as_array().unwrap().len() == 2;
        assert_eq!([world.has(".dsh/skills/a"), world.has(".dsh/skills/b")], [is_undone; 2]);
    });
}

#[test]
fn a_first_apply_survives() {
    every_write(first, "apply");
}

#[test]
fn apply_survives() {
    every_write(busy, "apply");
}

#[test]
fn undo_survives() {
    every_write(applied, "undo");
}

#[test]
fn capture_survives() {
    every_write(applied, "capture");
}

#[test]
fn forget_survives() {
    every_write(applied, "forget --all");
}

#[test]
fn the_return_of_a_skill_survives() {
    let declared_again = || {
        let world = applied();
        world.replace(".dsh/src/gone/SKILL.md", "one", "ONE");
        world.write(MANIFEST, world.read(MANIFEST) + "gone = { path = \"src/gone\" }\n");
        world
    };
    every_write(declared_again, "apply");
}

#[test]
fn gc_survives() {
    every_write(applied, "gc --keep 1");
}

#[test]
fn import_survives() {
    let messy = || {
        let world = World::new();
        world.skills(".dsh/skills", "a");
        world.write(".dsh/skills/b/SKILL.md", "---\nname: B\ndescription: precious edit\n---\n");
        world
    };
    every_write(messy, "import");
}

#[test]
fn update_survives() {
    let outdated = || {
        let world = World::new();
        world.skills("repo", "a");
        world.commit("repo");
        world.declare("a = { git = \"../repo\" }");
        world.ok("apply");
        world.replace(".dsh/skills/a/SKILL.md", "one", "precious edit");
        world.replace("repo/a/SKILL.md", "seven", "SEVEN");
        world.commit("repo");
        world
    };
    every_write(outdated, "update");
}

/// The home of [`busy`], with `apply` cut off when it has changed some skills and not yet others.
fn interrupted() -> World {
    static WRITE: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    let crash =
        |at: usize| Some(busy()).filter(|world| strike(world, "apply", &format!("crash:{at}")).is_some()).unwrap();
    crash(
        *WRITE
            .get_or_init(|| (1..).find(|&at| crash(at).read(".dsh/skills/changed/SKILL.md").contains("ONE")).unwrap()),
    )
}

#[test]
fn recovery_itself_survives() {
    let (old, new) = (files(&busy()), files(&applied()));
    for fault in ["crash:N", "full:N+", "denied:N", "io:N"] {
        for at in (1..).step_by(if is_thorough() { 1 } else { 4 }) {
            let world = interrupted();
            if strike(&world, RECOVER, &fault.replace('N', &at.to_string())).is_none() {
                break;
            }
            world.ok(RECOVER);
            assert!(files(&world) == old || files(&world) == new, "{fault} at {at}");
            world.ok("apply");
            assert!(files(&world) == new && world.keeps("precious notes"), "{fault} at {at}");
        }
    }
}

#[test]
fn an_edit_made_after_a_crash_outlives_the_recovery() {
    let world = interrupted();
    world.replace(".dsh/skills/edited/SKILL.md", "three", "after the crash");
    world.ok("plan").says("interrupted");
    world.ok("apply").says("an interrupted run was finished");
    let text = world.read(".dsh/skills/edited/SKILL.md");
    assert!(text.contains("after the crash") && text.contains("precious edit") && text.contains("SEVEN"), "{text}");
}

#[test]
fn a_file_edited_between_plan_and_commit_is_planned_for_again() {
    use std::io::BufRead;
    let world = busy();
    // A new folder would be staged ahead of the plan, and be the first write.
    world.replace(MANIFEST, "src/fresh", "src/fresh/SKILL.md");
    let mut child = world
        .command("apply")
        .env("DSH_SKILLS_FAULT", "stop:1")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    world.replace(".dsh/skills/changed/SKILL.md", "seven", "just now");
    world.replace(".dsh/src/fresh/SKILL.md", "seven", "just now");
    assert!(child.wait().unwrap().success());
    assert_eq!(
        world.read(".dsh/skills/changed/SKILL.md"),
        skill("changed").replace("one", "ONE").replace("seven", "just now")
    );
    assert!(world.read(".dsh/skills/fresh.md").contains("just now"));
}

#[test]
fn random_kills_tear_nothing() {
    let (world, mut random) = (World::new(), fastrand::Rng::with_seed(1));
    let names: Vec<_> = (0..8).map(|index| format!("s{index}")).collect();
    world.sourced(&names.join(" "));
    let started = std::time::Instant::now();
    world.ok("apply");
    let mut longest = started.elapsed().as_micros() as u64;
    world.write(".dsh/skills/s0/notes", "precious notes");
    let (mut kills, wanted) = (0, if is_thorough() { 1000 } else { 30 });
    for round in 0.. {
        world.sourced(&names[..random.usize(4..=8)].join(" "));
        let body = |name: &str| format!("{}round {round}\n{}\nend\n", skill(name), "x".repeat(20_000));
        names.iter().for_each(|name| {
            ["SKILL.md", "data/more.md"]
                .iter()
                .for_each(|file| world.write(&format!(".dsh/src/{name}/{file}"), body(name)))
        });
        let mut child = world.command("apply").stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..longest)));
        let was_running = child.kill().and_then(|()| child.wait()).is_ok_and(|status| !status.success());
        // Keeps about one run in five finishing, so that the kills fall all over a run.
        (kills, longest) =
            if was_running { (kills + 1, longest + longest / 50) } else { (kills, longest - longest / 12) };
        for (path, content) in snapshot(&world.path(".dsh/skills")).iter().filter(|(path, _)| path.ends_with(".md")) {
            assert!(content.ends_with("\nend\n") || content.ends_with("seven\n"), "{path} is torn in round {round}");
        }
        assert!(names[..4].iter().all(|name| world.has(&format!(".dsh/skills/{name}/SKILL.md"))));
        if kills == wanted {
            break;
        }
    }
    world.ok("apply");
    world.ok("plan --check");
    assert_eq!(world.read(".dsh/skills/s0/notes"), "precious notes");
}

#[cfg(target_os = "linux")]
#[test]
fn a_root_on_another_filesystem_survives() {
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    let away = || {
        let world = busy();
        let root = tempfile::tempdir_in(elsewhere.path()).unwrap().keep().join("skills");
        Outcome::of(world.program("mv").arg(world.path(".dsh/skills")).arg(&root)).exits(0);
        world.link(".dsh/skills", &root);
        (world, root)
    };
    let (new, (world, root)) = (snapshot(&applied().path(".dsh/skills")), away());
    let old = snapshot(&root);
    world.ok("apply");
    world.ok("undo");
    assert_eq!(snapshot(&root), old);
    for at in (1..).step_by(if is_thorough() { 1 } else { 3 }) {
        let (world, root) = away();
        if strike(&world, "apply", &format!("crash:{at}")).is_none() {
            break;
        }
        let listed = world.engine().list("").skills;
        assert!(listed.iter().all(|skill| !skill.path.to_string_lossy().contains("/.dsh-skills-")), "write {at}");
        world.ok("apply");
        assert!(snapshot(&root) == new && world.keeps("precious notes"), "write {at}");
    }
}

#[cfg(unix)]
#[test]
fn a_user_without_rights_gets_a_clear_message_and_loses_nothing() {
    use std::os::unix::{fs::MetadataExt, process::CommandExt};
    const NOBODY: u32 = 65534;
    let world = busy();
    let is_root = world.home.metadata().unwrap().uid() == 0;
    let program = world.home.with_file_name("dsh-skills");
    Outcome::of(world.program("cp").arg(crate::support::PROGRAM).arg(&program)).exits(0);
    if is_root {
        Outcome::of(world.program("chown").args(["-R", "65534:65534"]).arg(world.home.parent().unwrap())).exits(0);
    }
    let run = |word: &str| {
        let mut command = world.program(&program);
        Outcome::of(if is_root { command.uid(NOBODY).gid(NOBODY) } else { &mut command }.arg(word))
    };
    crate::support::chmod(&world.path(".dsh/skills/hand"), 0o555);
    run("apply").exits(1).says("Permission denied").says("permissions of that path");
    assert!(world.has(".dsh/skills/hand/SKILL.md") && world.has(".dsh/skills/fresh/SKILL.md"));
    crate::support::chmod(&world.path(".dsh/skills/hand"), 0o755);
    run("apply").exits(0);
    crate::support::chmod(&world.path(".dsh/skills/fresh/SKILL.md"), 0o000);
    run("doctor").exits(1).says("fresh/SKILL.md: this can't be read");
}

#[cfg(unix)]
#[test]
fn a_merge_survives_a_fault_at_every_write() {
    let colliding = || {
        let mut world = World::new();
        world.sourced("a");
        world.ok("apply");
        world.replace(".dsh/skills/a/SKILL.md", "two", "precious edit");
        world.replace(".dsh/src/a/SKILL.md", "two", "theirs");
        world.set("EDITOR", crate::merge::KEEP_BOTH);
        world
    };
    every_write(colliding, "merge a");
}
