//! What each command prints, as one transcript per theme in English, in Chinese and as JSON.
//!
//! After an intended change, run these tests with `INSTA_UPDATE=always` and read the diff of `snapshots/`.

use std::fmt::Write;

use crate::support::pack::zip;
use crate::support::{World, chmod, skill};

/// What differs from run to run, and the text that stands for it.
const VARYING: [(&str, &str); 5] = [
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?Z?", "[time]"),
    (r"\b[0-9a-f]{40}\b", "[commit]"),
    (r"@[0-9a-f]{7}\b", "@[commit]"),
    (r"\d+(\.\d+)? (B|[KM]i?B|kB)\b", "[size]"),
    (r#""bytes": \d+"#, r#""bytes": [size]"#),
];

struct Transcript {
    world: World,
    /// What is added to every command.
    flags: &'static str,
    text: String,
}

impl Transcript {
    fn new(locale: &str, flags: &'static str) -> Self {
        let mut world = World::new();
        world.set("LANG", locale);
        world.set("TZ", "UTC");
        Self { world, flags, text: String::new() }
    }

    /// Tells the reader of the transcript what was prepared for the commands that follow.
    fn note(&mut self, text: &str) {
        writeln!(self.text, "# {text}\n").unwrap();
    }

    /// Leaves only one program on the `PATH`: a script of this name that does nothing.
    fn stand_in_for(&mut self, program: &str) {
        let path = format!("bin/{program}");
        self.world.write(&path, "#!/bin/sh\n");
        chmod(&self.world.path(&path), 0o755);
        self.world.set("PATH", self.world.path("bin"));
    }

    /// Runs each command, and records its standard output, its standard error and its exit code.
    fn run(&mut self, lines: &[&str]) {
        for line in lines {
            let line = format!("{line}{}", self.flags);
            let outcome = self.world.run(&line);
            writeln!(self.text, "$ dsh-skills {line}").unwrap();
            for printed in outcome.out.lines() {
                writeln!(self.text, "{printed}").unwrap();
            }
            for printed in outcome.err.lines() {
                writeln!(self.text, "stderr| {printed}").unwrap();
            }
            writeln!(self.text, "[exit {}]\n", outcome.code).unwrap();
        }
    }

    fn assert_matches(self, name: &str) {
        let text = self.text.replace(self.world.home.to_str().unwrap(), "[home]");
        let text = text.replace(env!("CARGO_PKG_VERSION"), "[version]");
        insta::with_settings!({ filters => VARYING.to_vec(), omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name, text);
        });
    }
}

const LANGUAGES: [(&str, &str); 2] = [("en", "C.UTF-8"), ("zh", "zh_CN.UTF-8")];

/// Plays a theme in a fresh home for each language, and once more with `--json`.
fn assert_theme(name: &str, play: impl Fn(&mut Transcript)) {
    for (language, locale) in LANGUAGES {
        let mut transcript = Transcript::new(locale, "");
        play(&mut transcript);
        transcript.assert_matches(&format!("{name}-{language}"));
    }
    let mut transcript = Transcript::new("C.UTF-8", " --json");
    play(&mut transcript);
    transcript.assert_matches(&format!("{name}-json"));
}

#[test]
fn plan_and_apply() {
    assert_theme("apply", |shell| {
        shell.note("There is no manifest.");
        shell.run(&["plan", "apply"]);
        shell.note("The manifest declares a and b.");
        shell.world.sourced("a b");
        shell.run(&["plan", "plan --check", "apply a", "apply", "apply", "apply nothing"]);
        shell.note("The source of a has changed, and b is edited where it is installed.");
        shell.world.replace(".dsh/src/a/SKILL.md", "one", "ONE");
        shell.world.replace(".dsh/skills/b/SKILL.md", "seven", "mine");
        shell.run(&["plan --diff", "apply"]);
        shell.note("The source of b changes another line, and a is deleted by hand.");
        shell.world.replace(".dsh/src/b/SKILL.md", "one", "ONE");
        shell.world.delete(".dsh/skills/a");
        shell.run(&["apply"]);
        shell.note("The source of b changes the edited line.");
        shell.world.replace(".dsh/src/b/SKILL.md", "seven", "theirs");
        shell.run(&["apply", "apply --keep-mine --dry-run", "apply --force"]);
        shell.note("The manifest drops b, and names a source that does not exist.");
        shell.world.declare("a = { path = \"src/a\" }\nc = { path = \"src/c\" }");
        shell.run(&["apply"]);
        shell.note("The manifest has a misspelt state.");
        shell.world.declare("a = \"disabeld\"");
        shell.run(&["apply"]);
    });
}

#[test]
fn adding() {
    assert_theme("add", |shell| {
        shell.note("~/one holds a and b, ~/many holds c, d and e, and ~/notes.zip holds notes.");
        shell.world.skills("one", "a b");
        shell.world.skills("many", "c d e");
        shell.world.write("notes.zip", zip(&[("notes/SKILL.md", &skill("notes"))]));
        shell.run(&["add ../one/a --dry-run", "add ../one/a", "add ../one/a", "add ../one/b --state manual"]);
        shell.run(&["add ../many", "add ../many --skill nothing", "add ../many --all --prefix my-"]);
        shell.run(&["add ../many --skill c --scope workspace", "add ../notes.zip", "add ../missing"]);
        shell.note("~/broken has a SKILL.md without frontmatter.");
        shell.world.write("broken/SKILL.md", "Just text.\n");
        shell.run(&["add ../broken"]);
    });
}

#[test]
fn editing() {
    assert_theme("edit", |shell| {
        shell.note("a and b are installed from sources, and the two lark skills were put there by hand.");
        shell.world.sourced("a b");
        shell.world.skills(".dsh/skills", "lark-mail lark-docs");
        shell.world.ok("apply");
        shell.run(&["disable a", "disable a", "enable a", "disable lark-*", "enable lark-mial"]);
        shell.run(&["disable b --scope workspace", "enable b --scope workspace"]);
        shell.run(&[
            "copy a --to agents",
            "move b --to workspace",
            "move b --to workspace",
            "copy nothing --to agents",
        ]);
        shell.run(&["remove b --dry-run", "remove b --yes", "remove nothing --yes"]);
    });
}

#[test]
fn layers() {
    assert_theme("layer", |shell| {
        shell.note("The layer `work` turns a off.");
        shell.world.skills(".dsh/src", "a");
        shell.world.declare("a = { path = \"src/a\" }\n[layers.work.global.skills]\na = \"disabled\"");
        shell.world.ok("apply");
        shell.run(&["layer list", "layer on work", "layer list", "enable a", "layer off work", "layer auto work"]);
        shell.run(&["layer on wrok"]);
    });
}

#[test]
fn dotfiles() {
    assert_theme("dotfiles", |shell| {
        shell.note("a was put there by hand, with a .env file. Another agent has b.");
        shell.world.skills(".dsh/skills", "a");
        shell.world.write(".dsh/skills/a/.env", "KEY=1\n");
        shell.world.skills(".claude/skills", "b");
        shell.run(&["init --link ../dotfiles/skills.toml", "init", "init --shared"]);
        shell.run(&["import", "import", "import --from ../.claude/skills", "import nothing", "capture"]);
        shell.note("a is edited and has a new file, and b is turned off by hand.");
        shell.world.replace(".dsh/skills/a/SKILL.md", "two", "mine");
        shell.world.write(".dsh/skills/a/notes.md", "Notes.\n");
        shell.world.rename(".dsh/skills/b/SKILL.md", ".dsh/skills/b/SKILL.md.disabled");
        shell.run(&["capture --dry-run --diff", "capture", "capture a/notes.md", "capture a/.env", "capture nothing"]);
    });
}

#[test]
fn updating() {
    assert_theme("update", |shell| {
        shell.note("The manifest declares a from the repository ~/upstream.");
        shell.world.skills("upstream", "a");
        shell.world.commit("upstream");
        shell.world.declare("a = { git = \"../upstream\", subdir = \"a\" }");
        shell.run(&["apply --locked", "apply", "update"]);
        shell.note("Upstream changes a line and adds a script.");
        shell.world.replace("upstream/a/SKILL.md", "one", "ONE");
        shell.world.write("upstream/a/run.sh", "#!/bin/sh\n");
        chmod(&shell.world.path("upstream/a/run.sh"), 0o755);
        shell.world.commit("upstream");
        shell.run(&["update --dry-run --diff", "update", "update nothing"]);
        shell.note("a is edited where it is installed.");
        shell.world.replace(".dsh/skills/a/SKILL.md", "seven", "mine");
        shell.run(&["capture", "show a"]);
        shell.note("Upstream changes the same line.");
        shell.world.replace("upstream/a/SKILL.md", "seven", "theirs");
        shell.world.commit("upstream");
        shell.run(&["update", "update a --force"]);
        shell.note("The manifest declares an address that was never downloaded.");
        shell.world.declare("b = { url = \"http://127.0.0.1/b.zip\" }");
        shell.run(&["plan b --offline"]);
    });
}

#[test]
fn looking() {
    assert_theme("look", |shell| {
        shell.note("There are no skills.");
        shell.run(&["list", "doctor"]);
        shell.note("There is a skill of each status, and one that is masked in the project.");
        shell.world.sourced("active masked off");
        shell.world.skills("src", "command");
        shell.world.skills(".agents/skills", "active");
        for line in ["apply", "add ../src/command --state manual", "disable off", "disable masked --scope workspace"] {
            shell.world.ok(line);
        }
        shell.world.write(".dsh/skills/invalid/SKILL.md", skill("Not Valid"));
        shell.run(&["list", "list comm", "list nothing"]);
        shell.run(&["show active", "show off", "show masked", "show invalid", "show actvie"]);
        shell.run(&["doctor", "doctor --fix"]);
    });
}

#[test]
fn going_back() {
    assert_theme("history", |shell| {
        shell.note("Nothing has been run.");
        shell.run(&["history", "undo", "gc"]);
        shell.note("a and b were installed, a was turned off, and b was removed.");
        shell.world.sourced("a b");
        for line in ["apply", "disable a", "remove b --yes"] {
            shell.world.ok(line);
        }
        shell.run(&["history", "history 3", "history 9", "undo --dry-run", "undo", "history"]);
        shell.note("The second run is undone too, and b is edited by hand.");
        shell.world.ok("undo");
        shell.world.replace(".dsh/skills/b/SKILL.md", "one", "mine");
        shell.run(&["undo", "undo --force", "gc --keep 1 --dry-run", "gc --all"]);
    });
}

#[test]
fn setting_up() {
    assert_theme("setup", |shell| {
        shell.run(&["man ../man", "completions bash"]);
        shell.note("`dsh` is a stand-in that always succeeds, and the profile `headless` has a rival plugin.");
        shell.stand_in_for("dsh");
        shell.world.write(".dsh/profiles/headless/package.json", r#"{"dependencies": {"dsh-skill-manage": "1.0.0"}}"#);
        shell.run(&["plugin install --profile headless", "plugin install --profile web"]);
        shell.note("The profile `web` lists the plugin.");
        shell.world.write(".dsh/profiles/web/package.json", r#"{"dependencies": {"dsh-skills": "1.0.0"}}"#);
        shell.run(&["plugin uninstall --profile web"]);
    });
}

/// Each system has its own service manager, and this transcript is systemd's.
#[cfg(target_os = "linux")]
#[test]
fn the_service() {
    assert_theme("service", |shell| {
        shell.note("`systemctl` is a stand-in that always succeeds.");
        shell.world.sourced("a");
        shell.stand_in_for("systemctl");
        shell.run(&["service status", "service install", "service status", "service uninstall"]);
    });
}

#[test]
fn bad_usage() {
    assert_theme("usage", |shell| {
        shell.run(&["aply", "apply --forse", "move a", "move a --to nowhere", "apply --force --keep-mine"]);
        shell.run(&["plan -f missing.toml", "list -C missing"]);
    });
}

#[test]
fn help() {
    let commands = "plan apply list show add enable disable remove move copy init import update capture layer undo \
        history gc doctor watch service ui plugin mcp completions man schema";
    for (language, locale) in LANGUAGES {
        let mut shell = Transcript::new(locale, "");
        shell.run(&["--version", "--help"]);
        for command in commands.split(' ').chain(["layer on", "service install", "plugin install"]) {
            shell.run(&[&format!("{command} --help")]);
        }
        shell.assert_matches(&format!("help-{language}"));
    }
}
