//! The daemon, with real file events.

use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use crate::support::{MANIFEST, Outcome, Running, World, dsh, eventually, skill};

const ON: &str = ".dsh/skills/a/SKILL.md";
const OFF: &str = ".dsh/skills/a/SKILL.md.disabled";
const DISABLED: &str = "a = { path = \"src/a\", state = \"disabled\" }";

fn start(world: &World, flags: &str) -> Running {
    let daemon = Running::start(&mut world.command(format!("watch --json {flags}").trim()));
    daemon.wait_for("\"watching\"");
    daemon
}

fn watching(flags: &str) -> (World, Running) {
    let world = World::new();
    world.sourced("a");
    let daemon = start(&world, flags);
    (world, daemon)
}

#[track_caller]
fn until_there(world: &World, path: &str) {
    eventually(path, || world.has(path));
}

#[track_caller]
fn until_reads(world: &World, path: &str, text: &str) {
    eventually(text, || std::fs::read_to_string(world.path(path)).is_ok_and(|content| content.contains(text)));
}

/// Long enough for the daemon to have done whatever it was going to.
fn linger() {
    std::thread::sleep(Duration::from_millis(1500));
}

/// Windows has no signals, and there the daemon is killed.
fn stop(mut daemon: Running, signal: &str) {
    if cfg!(windows) {
        return;
    }
    Outcome::of(std::process::Command::new("kill").args([signal, &daemon.child.id().to_string()])).exits(0);
    assert_eq!(daemon.child.wait().unwrap().code(), Some(0));
}

#[cfg(unix)]
#[test]
fn every_save_is_seen_also_by_rename_behind_a_link() {
    let world = World::new();
    world.skills("dotfiles/src", "a");
    world.link(MANIFEST, world.path("dotfiles/skills.toml"));
    let daemon = start(&world, "");
    for (state, path) in [("enabled", ON), ("disabled", OFF), ("enabled", ON), ("disabled", OFF)] {
        world.write("dotfiles/.swap", format!("[global.skills]\na = {{ path = \"src/a\", state = \"{state}\" }}\n"));
        world.rename("dotfiles/.swap", "dotfiles/skills.toml");
        until_there(&world, path);
    }
    linger();
    assert_eq!((daemon.count("\"change\""), world.engine().history().count()), (4, 4));
    world.fails("watch").says("another `dsh-skills watch`");
    world.ok("service status").says("a watcher is running");
    stop(daemon, "-INT");
}

#[test]
fn sources_and_drift_are_followed_and_edits_are_left_alone() {
    for flags in ["", "--poll"] {
        let (world, daemon) = watching(flags);
        world.replace(ON, "one", "mine");
        world.write(".dsh/src/a/new/deep/file", "1");
        until_there(&world, ".dsh/skills/a/new/deep/file");
        world.write(".dsh/src/a/new/deep/file", "2");
        until_reads(&world, ".dsh/skills/a/new/deep/file", "2");
        world.delete(".dsh/skills/a/new");
        until_there(&world, ".dsh/skills/a/new/deep/file");
        world.rename(ON, OFF);
        until_reads(&world, ON, "mine");
        stop(daemon, "-TERM");
    }
}

#[test]
fn folders_that_go_and_come_back_are_watched_again() {
    let (world, daemon) = watching("");
    for text in ["first", "second"] {
        world.delete(".dsh/src");
        daemon.wait_for("source-missing");
        world.write(".dsh/src/a/SKILL.md", skill("a") + text);
        until_reads(&world, ON, text);
        world.rename(".dsh/skills", &format!(".dsh/{text}"));
        until_reads(&world, ON, text);
    }
    world.write("project/skills.toml", "[workspace.skills]\n\"late-*\" = \"disabled\"\n");
    linger();
    std::fs::create_dir_all(world.path("project/.dsh/skills/late-one")).unwrap();
    linger();
    world.skills("project/.dsh/skills", "late-one");
    until_there(&world, "project/.dsh/skills/late-one/SKILL.md.disabled");
}

#[test]
fn a_broken_manifest_keeps_the_last_good_state_and_is_logged_once() {
    let (world, daemon) = watching("");
    for _ in 0..3 {
        world.write(MANIFEST, "");
        std::thread::sleep(Duration::from_millis(500));
    }
    daemon.wait_for("blank");
    assert_eq!(daemon.count("blank"), 1);
    world.delete(MANIFEST);
    linger();
    world.write(MANIFEST, "[global.skills]\na = { pa");
    linger();
    assert!(world.has(ON));
    world.declare(DISABLED);
    until_there(&world, OFF);
}

#[test]
fn a_removal_waits_until_the_manifest_has_stood_for_a_second() {
    let (world, _daemon) = watching("");
    world.write(".dsh/src/a/scripts/run.py", "");
    until_there(&world, ".dsh/skills/a/scripts/run.py");
    world.skills(".dsh/src", "b");
    let saved = Instant::now();
    world.declare("b = { path = \"src/b\" }");
    until_there(&world, ".dsh/skills/b");
    eventually("the removal", || !world.has(ON));
    assert!(saved.elapsed() >= Duration::from_secs(1));
}

#[test]
fn what_undo_reversed_stays_so_until_the_manifest_changes_also_across_a_restart() {
    let (world, daemon) = watching("");
    world.declare(DISABLED);
    until_there(&world, OFF);
    world.ok("undo");
    linger();
    stop(daemon, "-TERM");
    let _daemon = start(&world, "");
    linger();
    assert!(world.has(ON));
    world.declare(&format!("{DISABLED} # really"));
    until_there(&world, OFF);
}

#[test]
fn a_fight_is_backed_off_from_with_one_message() {
    let (world, daemon) = watching("");
    eventually("a truce", || {
        let _lost_the_race = std::fs::rename(world.path(ON), world.path(OFF));
        std::thread::sleep(Duration::from_millis(200));
        daemon.count("keeps changing") > 0
    });
    let _off_already = std::fs::rename(world.path(ON), world.path(OFF));
    linger();
    assert!(world.has(OFF) && daemon.count("keeps changing") == 1);
}

#[test]
fn with_record_other_tools_toggles_go_to_the_manifest() {
    let (world, daemon) = watching("--record");
    let before = world.read(MANIFEST);
    world.rename(ON, OFF);
    until_reads(&world, MANIFEST, DISABLED);
    world.rename(OFF, ON);
    eventually("the line to go", || world.read(MANIFEST) == before);
    assert_eq!(daemon.count("\"enable\"") + daemon.count("\"disable\""), 0);
}

#[test]
fn a_source_that_is_down_is_retried_and_holds_up_nothing_and_no_pin_moves() {
    let (origin, server) = crate::remote::upstream();
    origin.write("www/m.md", skill("m"));
    server.counters.is_down.store(true, SeqCst);
    let (world, daemon) = watching("");
    let remote = format!("b = {{ git = \"{0}/repo\" }}\nm = {{ url = \"{0}/stall/m.md\" }}", server.url);
    world.declare(&format!("{DISABLED}\n{remote}"));
    until_there(&world, OFF);
    daemon.wait_for("unreachable");
    server.counters.is_down.store(false, SeqCst);
    until_there(&world, ".dsh/skills/b");
    eventually("the pin", || world.has(".dsh/skills.lock"));
    let lock = world.read(".dsh/skills.lock");
    origin.replace("www/repo/skills/b/SKILL.md", "one", "moved");
    origin.commit("www/repo");
    world.declare(&format!("a = {{ path = \"src/a\" }}\n{remote}"));
    until_there(&world, ON);
    assert_eq!(world.read(".dsh/skills.lock"), lock);
}

#[cfg(target_os = "linux")]
#[test]
fn no_watch_is_spent_on_node_modules() {
    let world = World::new();
    world.sourced("a");
    world.ok("apply");
    (0..200).for_each(|index| {
        [".dsh/src/a", ".dsh/skills/a"]
            .iter()
            .for_each(|folder| world.write(&format!("{folder}/node_modules/{index}/x.js"), ""))
    });
    let daemon = start(&world, "");
    let descriptors = crate::support::snapshot(format!("/proc/{}/fdinfo", daemon.child.id()).as_ref());
    assert!((5..30).contains(&descriptors.values().map(|info| info.matches("inotify wd").count()).sum::<usize>()));
}

#[cfg(target_os = "linux")]
#[test]
fn events_lost_to_an_overflow_are_made_up_for() {
    let (world, daemon) = watching("");
    let signal = |name: &str| {
        Outcome::of(std::process::Command::new("kill").args([name, &daemon.child.id().to_string()])).exits(0)
    };
    let capacity: usize =
        std::fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    signal("-STOP");
    world.write(".dsh/noise-0", "");
    (0..capacity.min(200_000))
        .for_each(|index| world.rename(&format!(".dsh/noise-{}", index % 2), &format!(".dsh/noise-{}", 1 - index % 2)));
    world.replace(".dsh/src/a/SKILL.md", "one", "unseen");
    signal("-CONT");
    until_reads(&world, ON, "unseen");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs user namespaces"]
fn exhausted_inotify_limits_fall_back_to_polling() {
    let world = World::new();
    world.sourced("a");
    let script = "echo 3 > /proc/sys/user/max_inotify_watches && exec \"$0\" watch --json";
    let daemon = Running::start(world.program("unshare").args(["-Ur", "sh", "-c", script, crate::support::PROGRAM]));
    daemon.wait_for("polling instead");
    world.declare(DISABLED);
    until_there(&world, OFF);
}

#[test]
#[ignore = "needs DSH_CATALOG"]
fn a_save_reaches_a_running_dsh() {
    let (world, _daemon) = watching("");
    let dsh = dsh::Live::start(&world);
    dsh.comes_to("name", "a");
    world.declare(DISABLED);
    dsh.comes_to("name", "");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "takes a minute"]
fn a_soak_ends_converged_with_no_edit_lost_and_no_growth() {
    let (world, mut random) = (World::new(), fastrand::Rng::with_seed(1));
    let names: Vec<_> = (0..20).map(|index| format!("s{index}")).collect();
    world.sourced(&names.join(" "));
    names.iter().for_each(|name| world.write(&format!(".dsh/src/{name}/notes.txt"), ""));
    let (mut daemon, mut edits, mut samples, mut runs) = (start(&world, ""), Vec::new(), Vec::new(), Vec::new());
    let footprint = |daemon: &Running| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", daemon.child.id())).unwrap();
        let kilobytes: usize =
            status.split("RssAnon:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
        (kilobytes, std::fs::read_dir(format!("/proc/{}/fd", daemon.child.id())).unwrap().count())
    };
    for step in 0..5000 {
        let name = &names[random.usize(..names.len())];
        let main = world.path(&format!(".dsh/skills/{name}/SKILL.md"));
        match random.u8(..20) {
            0..8 => {
                let line = |name: &String| {
                    format!(
                        "{name} = {{ path = \"src/{name}\", state = \"{}\" }}\n",
                        ["enabled", "disabled", "manual"][random.usize(..3)]
                    )
                };
                let kept = 16 + step / 300 % 5;
                world.declare(&names[..kept].iter().map(line).collect::<String>());
            }
            8..11 => _ = std::fs::rename(&main, main.with_extension("md.disabled")),
            11..15 => world.write(&format!(".dsh/src/{name}/SKILL.md"), format!("{}step {step}\n", skill(name))),
            15..19 => {
                use std::io::Write;
                if let Ok(mut notes) = std::fs::File::options().append(true).open(main.with_file_name("notes.txt")) {
                    writeln!(notes, "edit {step}.").unwrap();
                    edits.push(format!("edit {step}."));
                }
            }
            _ => runs.push(Running::start(
                world
                    .command(if random.bool() { "apply".into() } else { format!("disable {name}") }.as_str())
                    .stderr(std::process::Stdio::null()),
            )),
        }
        runs.retain_mut(|run| run.child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(random.u64(..16)));
        if step < 2000 && step % 250 == 249 {
            drop(daemon);
            daemon = start(&world, "");
        } else if step == 3000 || step == 4999 {
            linger();
            samples.push(footprint(&daemon));
        }
    }
    runs.iter_mut().for_each(|run| drop(run.child.wait()));
    world.write(MANIFEST, world.read(MANIFEST) + "# the end\n");
    eventually("convergence", || {
        world.engine().plan().is_ok_and(|plan| plan.changes.is_empty() && plan.problems.is_empty())
    });
    let everything: String = crate::support::snapshot(&world.path(".dsh"))
        .into_iter()
        .filter(|(path, _)| path.ends_with("notes.txt"))
        .map(|(_, text)| text)
        .collect();
    assert_eq!(edits.iter().find(|edit| !everything.contains(*edit)), None);
    println!("{} edits kept; memory in kB and descriptors: {samples:?}", edits.len());
    assert!(samples[1].0 < samples[0].0 + 1500 && samples[1].1 <= samples[0].1, "{samples:?}");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs systemd-analyze"]
fn the_service_carries_dsh_home_whatever_it_holds() {
    let mut world = World::new();
    world.set("DSH_HOME", world.path("100% \"dsh\" $HOME & <more>"));
    world.write("bin/systemctl", "#!/bin/sh\necho \"$@\" >> \"$HOME/calls\"\n");
    crate::support::chmod(&world.path("bin/systemctl"), 0o755);
    world.set("PATH", format!("{}:/usr/bin:/bin", world.path("bin").display()));
    Outcome::of(world.command("service install --record -f").arg(world.path("50% off/skills.toml"))).exits(0);
    let unit = ".config/systemd/user/dsh-skills.service";
    let verdict = Outcome::of(
        world
            .program("systemd-analyze")
            .args(["verify", "--user"])
            .arg(world.path(unit))
            .env("XDG_RUNTIME_DIR", &world.home)
            .env("SYSTEMD_LOG_LEVEL", "debug"),
    )
    .exits(0);
    verdict
        .says(&format!("Environment: DSH_HOME={}", world.path("100% \"dsh\" $HOME & <more>").display()))
        .says("50% off/skills.toml");
    assert_eq!(world.read("calls"), "--user daemon-reload\n--user enable dsh-skills\n--user restart dsh-skills\n");
    let copy = world.path("100% \"dsh\" $HOME & <more>/dsh-skills/service/dsh-skills");
    assert!(
        world.read(unit).contains("/dsh-skills/service/dsh-skills")
            && !world.read(unit).contains(crate::support::PROGRAM)
    );
    // A later release replaces the copy with its first change.
    std::fs::write(&copy, "").unwrap();
    std::fs::write(copy.with_file_name("version"), "0.1.9").unwrap();
    world.ok("init");
    Outcome::of(world.program(&copy).arg("--version")).exits(0).says(env!("CARGO_PKG_VERSION"));
    world.ok("service status").says("is installed");
    world.ok("service uninstall");
    assert!(!world.has(unit));
    world.ok("service install --print launchd").says("100% \"dsh\" $HOME &amp; &lt;more&gt;</string>");
    let task = world.ok("service install --print task-scheduler").out;
    let packed = task.split("--packed ").nth(1).unwrap().split('<').next().unwrap();
    let daemon = Running::start(
        world.command(&format!("--packed {packed}")).env_remove("DSH_HOME").stderr(std::process::Stdio::null()),
    );
    daemon.wait_for("watching ~/100% \"dsh\" $HOME & <more>/skills.toml");
}

#[test]
fn a_skill_is_followed_again_where_undo_left_disk_and_manifest_agreeing() {
    let (world, _daemon) = watching("");
    world.ok("disable a");
    world.ok("undo");
    world.replace(".dsh/src/a/SKILL.md", "one", "later");
    until_reads(&world, ON, "later");
}
