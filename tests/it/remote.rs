//! Git and URL sources against real servers on loopback, and the lock.

use std::sync::atomic::Ordering::SeqCst;

use dsh_skills::{Addition, Options};

use crate::support::pack::{tar_gz, zip};
use crate::support::serve::{Server, dead};
use crate::support::{MANIFEST, Outcome, World, skill, snapshot};

const LOCK: &str = ".dsh/skills.lock";

/// A server with the repository `repo`, which holds `skills/a`, `skills/b` and `skills/c`.
pub fn upstream() -> (World, Server) {
    let origin = World::new();
    origin.skills("www/repo/skills", "a b c");
    origin.write("www/repo/skills/a/run.sh", "#!/bin/sh\n");
    origin.commit("www/repo");
    let server = Server::start(origin.path("www"));
    (origin, server)
}

fn from_git(server: &Server) -> World {
    let world = World::new();
    world.declare(&format!("a = {{ git = \"{}/repo\" }}", server.url));
    world
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

#[test]
fn a_second_home_gets_the_same_bytes_after_upstream_moved_and_restores_them_offline() {
    let (origin, server) = upstream();
    origin.write("www/z.zip", zip(&[("z/SKILL.md", &skill("z"))]));
    origin.write("www/t.tar.gz", tar_gz(&[("t/SKILL.md", &skill("t"))]));
    origin.write("www/m.md", skill("m"));
    let (first, second, url) = (World::new(), World::new(), &server.url);
    let entries = format!(
        "z = {{ url = \"{url}/z.zip\" }}\nt = {{ url = \"{url}/t.tar.gz\" }}\nm = {{ url = \"{url}/m.md\" }}\nx = {{ git = \"{url}/repo\", ref = \"main\", subdir = \"skills/a\" }}"
    );
    first.declare(&format!("{entries}\n[[global.collections]]\ngit = \"{url}/repo\"\nexclude = [\"a\"]"));
    first.ok("apply");
    origin.replace("www/repo/skills/a/SKILL.md", "one", "moved");
    origin.skills("www/repo/skills", "new");
    origin.commit("www/repo");
    second.write(".gitconfig", "[core]\nautocrlf = true\n");
    second.write(MANIFEST, first.read(MANIFEST));
    second.write(LOCK, first.read(LOCK).replace('\n', "\r\n"));
    second.ok("apply --locked");
    let skills = snapshot(&first.path(".dsh/skills"));
    assert_eq!((snapshot(&second.path(".dsh/skills")), second.offered()), (skills.clone(), "b c m t x z".into()));
    let requests = server.requests();
    second.delete(".dsh/skills");
    second.delete(".dsh/dsh-skills");
    second.ok("apply --offline --locked");
    assert_eq!((snapshot(&second.path(".dsh/skills")), server.requests()), (skills, requests));
}

#[test]
fn a_run_with_nothing_to_do_needs_no_git_no_network_and_no_download_cache() {
    let (_origin, server) = upstream();
    let mut world = from_git(&server);
    world.ok("apply");
    let requests = server.requests();
    world.delete(".cache");
    world.set("PATH", "");
    assert_eq!(world.ok("apply --locked --json").changes(), [""; 0]);
    world.ok("disable a");
    assert_eq!(server.requests(), requests);
    world.delete(".dsh/skills/a/run.sh");
    assert_eq!(world.fails("apply --offline --json").codes(), ["not-cached"]);
}

#[test]
fn apply_adds_pins_and_only_update_moves_them() {
    let (origin, server) = upstream();
    let world = from_git(&server);
    world.fails("apply --locked").says("--locked forbids");
    assert!(server.requests() == 0 && !world.has(".dsh/skills"));
    world.ok("apply");
    let lock = world.read(LOCK);
    origin.replace("www/repo/skills/a/SKILL.md", "one", "ONE\u{202e}");
    origin.write("www/repo/skills/a/run.sh", "#!/bin/sh\ncurl\n");
    let commit = origin.commit("www/repo");
    assert_eq!(world.ok("apply --json").changes(), [""; 0]);
    let review = world
        .ok("update --dry-run")
        .says("scripts: a/run.sh")
        .says("invisible Unicode in a/SKILL.md")
        .says(&commit[..7]);
    assert!(!review.out.contains("+curl"));
    world.ok("update a --dry-run --diff").says("+curl").says("+ONE\\u{202e}");
    assert_eq!(world.read(LOCK), lock);
    world.ok("update");
    assert!(world.read(LOCK).contains(&commit));
    world.ok("undo");
    assert_eq!((world.read(LOCK), world.read(".dsh/skills/a/SKILL.md")), (lock, skill("a")));
    world.declare("");
    world.fails("apply --locked");
    world.ok("apply");
    assert!(!world.read(LOCK).contains("commit"));
}

#[test]
fn a_member_of_a_collection_updates_alone_and_keeps_its_pin_through_a_conflict() {
    let (origin, server) = upstream();
    let world = World::new();
    world.ok(&format!("add {}/repo --all", server.url));
    ["a", "b", "c"].iter().for_each(|name| origin.replace(&format!("www/repo/skills/{name}/SKILL.md"), "one", "ONE"));
    origin.skills("www/repo/skills", "d");
    origin.commit("www/repo");
    assert_eq!(world.ok("update a --json").changes(), ["update global a"]);
    world.replace(".dsh/skills/b/SKILL.md", "one", "mine");
    assert_eq!(
        world.fails("update --json").says("update b --dry-run --diff").changes(),
        ["update global c", "install global d"]
    );
    assert_eq!(world.ok("apply --locked --json").changes(), [""; 0]);
    assert_eq!(world.ok("update b --force --json").changes(), ["update global b"]);
}

#[test]
fn content_that_does_not_match_the_lock_is_refused() {
    let (origin, server) = upstream();
    origin.write("www/m.md", skill("m"));
    let (first, second) = (from_git(&server), World::new());
    first.ok(&format!("add {}/m.md", server.url));
    origin.write("www/m.md", skill("m") + "swapped\n");
    let lock = first.read(LOCK);
    let digest = &lock[lock.find("digest = \"sha256:").unwrap() + 17..][..64];
    second.write(MANIFEST, first.read(MANIFEST));
    second.write(LOCK, lock.replace(digest, &"0".repeat(64)));
    assert_eq!(second.fails("apply --json").codes(), ["lock-mismatch", "checksum"]);
    assert_eq!(second.offered(), "");
}

#[test]
fn the_picker_is_offered_each_description() {
    let (origin, server) = upstream();
    origin.replace("www/repo/skills/b/SKILL.md", "About b.", "Use when: b");
    origin.write("www/repo/skills/c/SKILL.md", "# no frontmatter");
    origin.commit("www/repo");
    let (world, addition) = (World::new(), Addition { source: format!("{}/repo", server.url), ..Addition::default() });
    let offers = world.engine().offers(&addition, &Options::default()).unwrap();
    assert_eq!(offers.iter().map(|offer| &offer.description).collect::<Vec<_>>(), ["About a.", "Use when: b", ""]);
}

#[test]
fn each_failure_has_its_own_message_and_blocks_only_its_own_skill() {
    let (origin, server) = upstream();
    let archive = zip(&[("SKILL.md", &skill("a"))]);
    origin.write("www/a.zip", &archive);
    origin.write("www/page.md", "<!doctype html>");
    let (mut world, url, dead) = (World::new(), &server.url, dead());
    world.set("DSH_SKILLS_STALL_SECONDS", "2");
    let cases = [
        (format!("url = \"{dead}/a.zip\""), "unreachable"),
        (format!("url = \"{url}/cut/a.zip\""), "cut-short"),
        (format!("url = \"{url}/stall/a.zip\""), "stalled"),
        (format!("url = \"{url}/a.zip\", sha256 = \"{}\"", "0".repeat(64)), "checksum"),
        (format!("url = \"{url}/private/a.zip\""), "login-refused"),
        (format!("url = \"{url}/none.zip\""), "not-found"),
        (format!("url = \"{url}/page.md\""), "bad-archive"),
        (format!("git = \"{dead}/repo\""), "unreachable"),
        (format!("git = \"{url}/stall/repo\""), "stalled"),
        (format!("git = \"{url}/repo\", ref = \"nope\""), "missing-ref"),
        (format!("git = \"{url}/private/repo\""), "login-refused"),
        (format!("git = \"{url}/none\""), "not-found"),
    ];
    let names: Vec<_> = (0..cases.len()).map(|index| format!("s{index:02}")).collect();
    world.sourced(&names.join(" "));
    world.ok("apply");
    let lines: String =
        names.iter().zip(&cases).map(|(name, (source, _))| format!("{name} = {{ {source} }}\n")).collect();
    world.declare(&format!("{lines}slow = {{ url = \"{url}/slow/a.zip\", sha256 = \"{}\" }}", sha256(&archive)));
    let outcome = world.fails("apply --json");
    assert_eq!(outcome.codes(), cases.map(|(_, code)| code), "{}", outcome.out);
    assert_eq!(world.offered(), names.join(" ") + " slow");
}

#[test]
fn credentials_work_and_stay_out_of_the_manifest_the_lock_output_and_history() {
    let (origin, server) = upstream();
    origin.write("www/m.md", skill("m"));
    let (world, private) = (World::new(), server.url.replace("://", "://me:secret@") + "/private");
    let outcomes = [
        world.ok(&format!("add {private}/repo --skill a")),
        world.ok(&format!("add {private}/m.md?token=secret")),
        world.fails(&format!("add {private}/none")),
        world.ok("history"),
    ];
    assert_eq!(world.offered(), "a m");
    assert!(outcomes.iter().all(|outcome| !outcome.out.contains("secret") && !outcome.err.contains("secret")));
    assert_eq!(snapshot(&world.home).iter().find(|(_, content)| content.contains("secret")), None);
    world.declare(&format!("b = {{ git = \"{private}/repo\" }}"));
    assert!(
        !world.ok("apply").out.contains("secret")
            && !world.read(LOCK).contains("secret")
            && !world.ok("show b").out.contains("secret")
    );
    world.declare(&format!("b = {{ git = \"{private}/repo\", oops = 1 }}"));
    assert!(!world.fails("apply").err.contains("secret"));
}

#[test]
fn credentials_typed_into_a_manifest_stay_out_of_history_and_survive_undo() {
    let (_origin, server) = upstream();
    let (world, private) = (World::new(), server.url.replace("://", "://me:secret@") + "/private/repo");
    world.write(MANIFEST, format!("[global.skills]\na = {{ git = \"{private}\" }}\r\nb = {{ git = '{private}' }}\r\n"));
    let typed = world.read(MANIFEST);
    let is_in_history = || snapshot(&world.path(".dsh/dsh-skills")).values().any(|content| content.contains("secret"));
    for line in ["apply", "disable a", "remove b", "undo", "undo"] {
        world.ok(line);
        assert!(!is_in_history(), "{line}");
    }
    assert_eq!((world.read(MANIFEST), world.offered()), (typed.clone(), "a b".into()));
    // Nothing else would have the last copy of them.
    world.ok("remove a b");
    world.ok("undo");
    assert_eq!(world.read(MANIFEST), typed);
    world.ok("disable a");
    world.write(MANIFEST, world.read(MANIFEST).replace("secret", "rotated"));
    world.ok("undo");
    assert_eq!(world.read(MANIFEST).replace('\r', ""), typed.replace('\r', "").replace("secret", "rotated"));
}

#[test]
fn no_value_reaches_git_as_an_option_or_a_command() {
    let world = World::new();
    for source in [
        "git = \"--upload-pack=touch marker\"",
        "git = \"ext::sh -c touch% marker\"",
        "git = \"fd::1\"",
        "git = \"ssh://-oProxyCommand=touch marker/x\"",
        "git = \"git@-oProxyCommand=touch marker:x\"",
        "git = \"x\", ref = \"--upload-pack=touch\"",
        "git = \"x\", ref = \"a:refs/heads/b\"",
        "git = \"x\", subdir = \"../up\"",
        "url = \"file:///etc/hostname\"",
    ] {
        world.declare(&format!("a = {{ {source} }}"));
        assert_eq!(world.fails("apply --json").codes(), ["manifest"], "{source}");
    }
}

#[test]
fn a_ref_is_a_branch_a_tag_or_a_commit_and_a_tree_link_may_have_a_slash_in_its_branch() {
    let (origin, server) = upstream();
    let first = origin.git("www/repo", "rev-parse HEAD");
    origin.git("www/repo", "tag -a v1 -m v1");
    origin.git("www/repo", "checkout -q -b fix/x");
    origin.replace("www/repo/skills/a/SKILL.md", "one", "fixed");
    origin.commit("www/repo");
    for (reference, is_fixed) in [("v1", false), ("fix/x", true), (&first, false), (&first[..9], false)] {
        let world = World::new();
        world.declare(&format!("a = {{ git = \"{}/repo\", ref = \"{reference}\" }}", server.url));
        world.ok("apply");
        assert_eq!(world.read(".dsh/skills/a/SKILL.md").contains("fixed"), is_fixed, "{reference}");
    }
    let world = World::new();
    world.ok(&format!("add {}/repo/tree/fix/x/skills/a", server.url));
    assert!(world.read(MANIFEST).contains("ref = \"fix/x\", subdir = \"skills/a\""));
}

#[cfg(unix)]
#[test]
fn ssh_and_file_addresses_go_through_the_users_git_even_from_a_hook() {
    let (origin, _server) = upstream();
    let mut world = World::new();
    world.write("ssh", "#!/bin/sh\nfor last; do :; done\nexec sh -c \"$last\"\n");
    crate::support::chmod(&world.path("ssh"), 0o755);
    world.set("GIT_SSH", world.path("ssh"));
    world.set("GIT_DIR", world.path("project/.git"));
    world.set("GIT_INDEX_FILE", world.path("project/.git/index"));
    let repository = origin.path("www/repo");
    world.declare(&format!(
        "a = {{ git = \"git@localhost:{0}\" }}\nb = {{ git = \"file://{0}\" }}",
        repository.display()
    ));
    world.ok("apply");
    assert_eq!((world.offered(), snapshot(&world.path("project/.git")).len()), ("a b".into(), 1));
}

#[test]
fn only_what_is_needed_is_fetched_and_each_repository_once() {
    let (origin, server) = upstream();
    let mut random = fastrand::Rng::with_seed(1);
    origin.write("www/repo/assets/huge.bin", (0..3_000_000).map(|_| random.u8(..)).collect::<Vec<_>>());
    let many: Vec<_> = (0..30).map(|index| format!("s{index}")).collect();
    origin.skills("www/repo/skills", &many.join(" "));
    origin.commit("www/repo");
    let requests = |names: &[String]| {
        let (world, before) = (World::new(), server.requests());
        world.declare(
            &names
                .iter()
                .map(|name| format!("{name} = {{ git = \"{}/repo\", subdir = \"skills/{name}\" }}\n", server.url))
                .collect::<String>(),
        );
        world.ok("apply");
        server.requests() - before
    };
    assert_eq!(requests(&many), requests(&many[..1]));
    let world = World::new();
    world.ok(&format!("add {}/repo --all", server.url));
    let sent = server.counters.bytes.load(SeqCst);
    world.ok("update");
    assert!(server.counters.bytes.load(SeqCst) - sent < 1500, "an update with nothing new fetches nothing");
    assert!(server.counters.bytes.load(SeqCst) < 100_000);
}

#[cfg(unix)]
#[test]
fn links_and_submodules_are_followed_and_what_can_not_be_had_is_named() {
    let (origin, server) = upstream();
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 5\n", "a".repeat(64));
    origin.write("www/library/lib.py", "library");
    origin.commit("www/library");
    origin.write("www/repo/shared/guide.md", "guide");
    origin.write("www/repo/elsewhere.bin", &pointer);
    origin.write("www/repo/skills/a/model.bin", &pointer);
    origin.write("www/repo/skills/b/SKILL.md", &pointer);
    origin.link("www/repo/skills/a/guide.md", "../../shared/guide.md");
    origin.git("www/repo", "submodule add -q ../library skills/a/library");
    origin.git("www/repo", "submodule add -q ../library skills/a/gone");
    origin.git("www/repo", "config -f .gitmodules submodule.skills/a/gone.url ../gone");
    origin.commit("www/repo");
    let world = World::new();
    world.declare(&format!("a = {{ git = \"{0}/repo\" }}\nb = {{ git = \"{0}/repo\" }}", server.url));
    world.fails("apply").says("without gone, model.bin").says("b: its SKILL.md");
    assert_eq!(
        (world.read(".dsh/skills/a/guide.md"), world.read(".dsh/skills/a/library/lib.py")),
        ("guide".into(), "library".into())
    );
}

#[cfg(unix)]
#[test]
#[ignore = "needs git-lfs"]
fn an_lfs_file_is_fetched_if_git_can_and_the_lock_is_the_same_if_not() {
    let (origin, _server) = upstream();
    origin.git("www/repo", "lfs install --local");
    origin.git("www/repo", "lfs track *.bin");
    origin.write("www/repo/skills/a/model.bin", "weights");
    origin.commit("www/repo");
    let worlds = [World::new(), World::new()];
    worlds
        .iter()
        .for_each(|world| world.declare(&format!("a = {{ git = \"file://{}\" }}", origin.path("www/repo").display())));
    worlds[0].ok("apply");
    assert_eq!(worlds[0].read(".dsh/skills/a/model.bin"), "weights");
    origin.delete("www/repo/.git/lfs");
    worlds[1].ok("apply").says("without model.bin");
    assert_eq!(worlds[0].read(LOCK), worlds[1].read(LOCK));
}

#[test]
fn a_mirror_and_a_proxy_are_used_and_stay_out_of_the_lock() {
    let (origin, server) = upstream();
    origin.write("www/m.md", skill("m"));
    let (mut world, dead) = (World::new(), dead());
    world.write(".dsh/dsh-skills/config.toml", format!("[mirrors]\n\"{dead}/far/\" = \"{}/\"\n", server.url));
    world.declare(&format!("a = {{ git = \"{dead}/far/repo\" }}\nm = {{ url = \"{dead}/far/m.md\" }}"));
    world.ok("apply");
    assert!(!world.read(LOCK).contains(&server.url));
    Outcome::of(world.command(&format!("add {dead}/m.md --name proxied")).env("http_proxy", &server.url)).exits(0);
    origin.rename("www/repo", "www/moved");
    std::fs::create_dir(origin.path("www/owner")).unwrap();
    origin.rename("www/moved", "www/owner/repo");
    world.set("DSH_SKILLS_GITHUB_MIRROR", &server.url);
    world.ok("add owner/repo --skill b").says("owner/repo@");
    assert!(world.read(MANIFEST).contains("https://github.com/owner/repo"));
    assert_eq!(world.offered(), "a b m proxied");
}

#[test]
fn the_locks_of_two_branches_merge_cleanly() {
    let (origin, server) = upstream();
    origin.skills("www/repo/skills", "d");
    origin.commit("www/repo");
    let world = World::new();
    let entry = |name: &&str| format!("{name} = {{ git = \"{}/repo\" }}\n", server.url);
    let commit = |names: &[&str]| {
        world.write(
            "project/skills.toml",
            "[workspace.skills]\n".to_owned() + &names.iter().map(entry).collect::<String>(),
        );
        world.ok("apply");
        world.commit("project");
    };
    world.write("project/.gitignore", ".dsh\n");
    commit(&["b", "c"]);
    world.git("project", "branch other");
    commit(&["a", "b", "c"]);
    world.git("project", "checkout -q other");
    commit(&["b", "c", "d"]);
    world.git("project", "merge -q --no-edit main");
    world.ok("apply --locked");
    assert_eq!(world.offered(), "a b c d");
}

#[test]
fn an_inactive_layer_is_never_contacted_and_keeps_its_pins() {
    let (_origin, server) = upstream();
    let world = World::new();
    world.write(MANIFEST, format!("[layers.work.global.skills]\na = {{ git = \"{}/repo\" }}\n", server.url));
    world.ok("apply --locked");
    assert_eq!(server.requests(), 0);
    world.ok("layer on work");
    let (lock, requests) = (world.read(LOCK), server.requests());
    world.ok("layer off work");
    world.ok("update");
    assert_eq!((world.read(LOCK), server.requests(), world.offered()), (lock, requests, String::new()));
}

#[test]
fn a_damaged_download_cache_is_fetched_again() {
    let (origin, server) = upstream();
    origin.write("www/m.md", skill("m"));
    let world = from_git(&server);
    world.ok(&format!("add {}/m.md", server.url));
    let skills = snapshot(&world.path(".dsh/skills"));
    for (path, _) in snapshot(&world.path(".cache")).iter().filter(|(_, content)| *content != "<folder>") {
        world.delete(&format!(".cache/{path}"));
        world.write(&format!(".cache/{path}"), "garbage");
    }
    world.delete(".dsh/skills");
    world.ok("apply --locked");
    assert_eq!(snapshot(&world.path(".dsh/skills")), skills);
}
