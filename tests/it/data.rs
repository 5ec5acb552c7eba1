//! Nothing is ever lost: edits, strangers' files, links, history and undo.

use std::fs;

use crate::support::{MANIFEST, World, skill};

const INSTALLED: &str = ".dsh/skills/a/SKILL.md";
const SOURCE: &str = ".dsh/src/a/SKILL.md";

fn installed() -> World {
    let world = World::new();
    world.sourced("a");
    world.write(".dsh/src/a/lib/tool.py", "print()\n");
    world.ok("apply");
    world
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen_and_kept() {
    let world = installed();
    for file in [INSTALLED, SOURCE] {
        std::thread::sleep(std::time::Duration::from_millis(60));
        world.run("plan");
        let modified = fs::metadata(world.path(file)).unwrap().modified().unwrap();
        world.replace(file, if file == SOURCE { "six" } else { "one" }, "NEW");
        fs::File::options().write(true).open(world.path(file)).unwrap().set_modified(modified).unwrap();
        world.run("plan --check").exits(3).says(if file == SOURCE { "merged with your edit" } else { "modified" });
    }
    world.ok("apply");
    assert_eq!(world.read(INSTALLED).matches("NEW").count(), 2);
}

#[test]
fn an_update_keeps_the_folder_the_edits_and_the_files_that_are_not_ours() {
    let world = installed();
    world.replace(INSTALLED, "one", "mine");
    world.write(".dsh/skills/a/.env", "KEY=1");
    world.write(".dsh/skills/a/node_modules/x/index.js", "x");
    world.delete(".dsh/src/a/lib");
    world.write(".dsh/src/a/lib", "now a file");
    world.ok("apply").says("your edit to SKILL.md kept");
    assert_eq!(
        (world.read(".dsh/skills/a/lib"), world.read(".dsh/skills/a/.env")),
        ("now a file".into(), "KEY=1".into())
    );
    world.delete(".dsh/skills/a/lib");
    assert_eq!(world.ok("apply --json").changes(), ["restore global a"]);
    world.ok("remove a").says("your edits go to history");
    assert!(world.keeps("mine") && world.keeps("KEY=1"));
    world.ok("undo");
    assert!(world.read(INSTALLED).contains("mine") && world.has(".dsh/skills/a/node_modules/x/index.js"));
}

#[test]
fn a_conflict_leaves_the_skill_whole_and_says_how_to_finish() {
    let world = installed();
    world.replace(INSTALLED, "one", "mine");
    world.replace(SOURCE, "one", "theirs");
    world.write(".dsh/src/a/new.txt", "new");
    let before = world.snapshot();
    world.fails("apply").says("dsh-skills plan a --diff").says("--keep-mine");
    assert_eq!(world.snapshot(), before);
    world.fails("plan a --diff").says("+mine").says("+theirs");
    world.ok("apply a --keep-mine");
    assert!(world.read(INSTALLED).contains("mine") && world.has(".dsh/skills/a/new.txt"));
    world.ok("apply --force");
    assert!(world.read(INSTALLED).contains("theirs") && world.keeps("mine"));
}

#[test]
fn an_edit_rides_through_updates_even_with_converted_line_endings() {
    let world = installed();
    world.write(INSTALLED, skill("a").replace("one", "mine").replace('\n', "\r\n"));
    for (from, to) in [("four", "FOUR"), ("seven", "SEVEN")] {
        world.replace(SOURCE, from, to);
        world.ok("apply").says("merged");
    }
    assert_eq!(world.read(INSTALLED), world.read(SOURCE).replace("one", "mine").replace('\n', "\r\n"));
}

#[test]
fn someone_elses_skill_is_adopted_if_identical_and_else_a_conflict() {
    let world = World::new();
    world.sourced("a b");
    world.write(".dsh/skills/other-folder/SKILL.md", skill("a"));
    world.write(".dsh/skills/b/SKILL.md", skill("b") + "theirs\n");
    let outcome = world.fails("apply --json");
    assert_eq!((outcome.changes(), outcome.codes()), (vec!["adopt global a".to_owned()], vec!["conflict".to_owned()]));
    assert!(!world.has(".dsh/skills/a"));
    world.ok("apply --force");
    assert!(world.keeps("theirs"));
}

#[test]
fn a_source_at_or_inside_its_destination_is_never_destroyed() {
    for source in ["skills/a", "skills/a/inner"] {
        let world = World::new();
        world.skills(".dsh/skills", "a");
        world.write(".dsh/skills/a/inner/SKILL.md", skill("a") + "inner\n");
        world.write(MANIFEST, format!("[global]\nprune = true\n[global.skills]\na = {{ path = \"{source}\" }}\n"));
        let before = world.snapshot();
        assert_eq!(world.fails("apply --force --json").codes(), ["source-overlap"]);
        assert_eq!(world.snapshot(), before);
    }
    let world = World::new();
    world.skills(".dsh/skills", "a");
    world.write(MANIFEST, "[global]\nprune = true\n[agents.skills]\nb = { path = \"skills/a\" }\n");
    world.ok("apply");
    assert_eq!(world.offered(), "a b");
    world.write("project/SKILL.md", skill("c"));
    world.write("project/skills.toml", "[workspace.skills]\nc = { path = \".\" }\n");
    assert_eq!(world.fails("apply --json").codes(), ["source-overlap"]);
}

#[cfg(unix)]
#[test]
fn nothing_is_written_through_a_linked_skill() {
    let world = World::new();
    world.skills("repository", "a b");
    world.link(".dsh/skills/a", world.path("repository/a"));
    world.link(".dsh/skills/b/SKILL.md", "../../../repository/b/SKILL.md");
    let repository = crate::support::snapshot(&world.path("repository"));
    world.ok("disable a b");
    assert_eq!(world.offered(), "");
    world.sourced("a");
    world.ok("apply");
    world.replace(SOURCE, "one", "ONE");
    world.fails("apply").says("nothing is written through it");
    world.ok("remove a b");
    assert!(!world.has(".dsh/skills/a"));
    world.ok("undo");
    assert!(world.path(".dsh/skills/a").is_symlink());
    world.ok("gc --all");
    assert_eq!(crate::support::snapshot(&world.path("repository")), repository);
}

#[cfg(unix)]
#[test]
fn a_linked_root_or_manifest_stays_a_link_and_a_read_only_manifest_applies() {
    let world = World::new();
    world.skills("dotfiles/src", "a");
    world.write("dotfiles/skills.toml", "[global.skills]\na = { path = \"src/a\" }\n");
    world.link(MANIFEST, "../dotfiles/skills.toml");
    world.link(".dsh/skills", world.path("not-yet/skills"));
    crate::support::chmod(&world.path("dotfiles/skills.toml"), 0o444);
    crate::support::chmod(&world.path("dotfiles/src/a/SKILL.md"), 0o444);
    world.ok("apply");
    assert!(!fs::metadata(world.path("not-yet/skills/a/SKILL.md")).unwrap().permissions().readonly());
    world.fails("disable a").says("read-only");
    crate::support::chmod(&world.path("dotfiles/skills.toml"), 0o600);
    world.ok("disable a");
    assert!(world.path(MANIFEST).is_symlink() && world.path(".dsh/skills").is_symlink());
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(world.path(MANIFEST)).unwrap()) & 0o777, 0o600);
}

#[test]
fn two_sources_of_one_name_are_a_problem_with_the_line_to_paste() {
    let world = World::new();
    world.skills(".dsh/one", "pdf-tools x");
    world.write(".dsh/two/pdf/SKILL.md", "---\nname: PDF Tools\ndescription: d\n---\n");
    world.write(MANIFEST, "[[global.collections]]\npath = \"one\"\n[[global.collections]]\npath = \"two\"\n");
    world.fails("apply").says("one/pdf-tools").says("two/pdf").says("exclude = [\"pdf-tools\"]");
    assert_eq!(world.offered(), "x");
    world.write(MANIFEST, world.read(MANIFEST) + "exclude = [\"pdf-tools\"]\n");
    world.ok("apply");
    assert_eq!(world.offered(), "pdf-tools x");
}

#[test]
fn a_file_and_its_disabled_twin_are_both_kept() {
    let world = World::new();
    world.skills(".dsh/skills", "a");
    world.write(".dsh/skills/a/SKILL.md.disabled", skill("a") + "twin\n");
    world.write(".dsh/skills/b.md", skill("b"));
    world.write(".dsh/skills/b.md.disabled", skill("b") + "twin\n");
    let before = crate::support::snapshot(&world.path(".dsh/skills"));
    world.ok("disable a b");
    assert_eq!(world.offered(), "");
    world.ok("enable a b");
    assert_eq!(crate::support::snapshot(&world.path(".dsh/skills")), before);
}

#[test]
fn of_what_is_staged_ahead_of_the_plan_only_what_it_asks_for_arrives() {
    let world = World::new();
    world.sourced("plain off renamed broken");
    world.replace(MANIFEST, "src/off\"", "src/off\", state = \"disabled\"");
    world.replace(".dsh/src/renamed/SKILL.md", "name: renamed", "name: other");
    world.write(".dsh/src/broken/SKILL.md", "no frontmatter");
    world.write(".dsh/src/plain/deep/large", "x".repeat(3 << 20));
    world.write(".dsh/src/plain/lfs/pointer", "version https://git-lfs.github.com/spec/v1\n");
    assert_eq!(world.fails("apply --json").codes(), ["frontmatter"]);
    let root = crate::support::snapshot(&world.path(".dsh/skills"));
    assert_eq!(
        root.keys().cloned().collect::<Vec<_>>().join(" "),
        " off off/SKILL.md.disabled plain plain/SKILL.md plain/deep plain/deep/large renamed renamed/SKILL.md"
    );
    assert_eq!((root["plain/deep/large"].len(), world.offered().as_str()), (3 << 20, "plain renamed"));
    world.write(".dsh/src/broken/SKILL.md", "still none");
    world.fails("apply");
    assert!(!world.has(".dsh/dsh-skills/pending") && !world.has(".dsh/skills/broken"));
}

#[test]
fn runs_at_once_all_end_right() {
    let world = World::new();
    let names = "a b c d e f g h";
    world.sourced(names);
    std::thread::scope(|scope| {
        for name in names.split(' ') {
            let world = &world;
            scope.spawn(move || world.ok(&format!("disable {name}")));
            scope.spawn(move || world.ok("apply"));
        }
    });
    assert_eq!((world.offered().as_str(), world.read(MANIFEST).matches("disabled").count()), ("", 8));
    world.ok("plan --check");
}

#[test]
fn undo_walks_back_and_never_overwrites_what_came_later() {
    let world = installed();
    world.replace(SOURCE, "one", "ONE");
    world.ok("apply");
    world.replace(INSTALLED, "two", "later");
    world.fails("undo").says("has changed in the meantime").says("--force");
    world.ok("undo --force").says("the manifest still asks");
    assert!(world.read(INSTALLED) == skill("a") && world.keeps("later"));
    world.ok("undo");
    assert!(!world.has(".dsh/skills"));
    world.fails("undo").says("nothing to undo");
    world.ok("history").says("(undone)");
}

#[test]
fn undo_takes_back_its_own_manifest_edit_and_leaves_the_users() {
    let world = World::new();
    world.sourced("a b c");
    world.ok("disable a");
    world.write(MANIFEST, world.read(MANIFEST) + "# typed later\n");
    world.ok("undo");
    assert!(world.read(MANIFEST).ends_with("# typed later\n") && !world.read(MANIFEST).contains("disabled"));
    world.ok("apply");
    world.ok("disable a");
    world.replace(MANIFEST, "\"disabled\" }", "\"disabled\" } # for now");
    world.ok("undo").says("was edited since").says("still asks");
    assert!(world.read(MANIFEST).contains("# for now"));
}

#[test]
fn undo_takes_the_last_run_of_the_manifests_in_view() {
    let mut world = installed();
    world.skills("other", "b");
    world.write("other/skills.toml", "[workspace.skills]\nb = { path = \"b\" }\n");
    world.cwd = world.path("other");
    world.ok("apply");
    world.cwd = world.path("project");
    assert_eq!(world.ok("undo --json").changes(), ["remove global a"]);
    assert!(world.has("other/.dsh/skills/b"));
}

#[test]
fn history_trims_itself_but_only_gc_takes_what_no_source_can_rebuild() {
    let world = installed();
    world.write(".dsh/skills/a/notes.txt", "irreplaceable");
    world.ok("remove a");
    world.sourced("last-copy");
    world.ok("apply");
    world.ok("remove last-copy");
    world.delete(".dsh/src/last-copy");
    world.skills(".dsh/skills", "b");
    let (engine, names, target, options) = (world.engine(), ["b".to_owned()], Default::default(), Default::default());
    for _ in 0..52 {
        engine.disable(&names, &target, &options).and_then(|_| engine.enable(&names, &target, &options)).unwrap();
    }
    assert_eq!(engine.history().count(), 100);
    assert!(world.keeps("irreplaceable") && world.keeps("About last-copy.") && !world.keeps("print()"));
    world.ok("gc --dry-run");
    assert!(world.keeps("irreplaceable"));
    world.ok("gc --keep 1");
    assert!(!world.keeps("irreplaceable"));
    world.ok("undo");
}

#[test]
fn gc_keeps_what_a_later_merge_needs() {
    let world = installed();
    world.ok("gc --all");
    world.replace(INSTALLED, "one", "mine");
    world.replace(SOURCE, "seven", "SEVEN");
    world.ok("apply").says("merged");
}

#[test]
fn damaged_or_deleted_state_and_caches_lose_nothing() {
    for damage in [None, Some(""), Some("DSKL\u{1}\0\0\0 garbage")] {
        let world = World::new();
        world.sourced("a b");
        world.ok("apply");
        world.replace(".dsh/skills/b/SKILL.md", "one", "mine");
        let before = world.snapshot();
        for (path, _) in crate::support::snapshot(&world.path(".dsh/dsh-skills"))
            .iter()
            .filter(|(_, content)| *content != "<folder>")
        {
            let path = format!(".dsh/dsh-skills/{path}");
            damage.map_or_else(|| world.delete(&path), |damage| world.write(&path, damage));
        }
        assert_eq!(world.fails("apply --json").changes(), ["adopt global a"]);
        world.ok("apply --keep-mine");
        world.ok("history");
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn a_name_that_changes_only_in_case_is_updated() {
    let world = installed();
    world.delete(".dsh/src/a/lib/tool.py");
    world.write(".dsh/src/a/lib/Tool.py", "print()\n");
    world.ok("apply");
    assert_eq!(
        world.snapshot().keys().filter(|path| path.starts_with(".dsh/skills/a/lib/")).collect::<Vec<_>>(),
        [".dsh/skills/a/lib/Tool.py"]
    );
}

#[test]
fn paths_may_pass_260_characters() {
    let world = installed();
    let deep = vec!["a-rather-long-folder-name"; 14].join("/");
    world.write(&format!(".dsh/src/a/{deep}/file.txt"), "deep");
    world.ok("apply");
    world.ok("remove a");
    world.ok("undo");
    assert_eq!(world.read(&format!(".dsh/skills/a/{deep}/file.txt")), "deep");
}
