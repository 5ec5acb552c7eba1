//! Every editing command against every kind of declaration, in each state.
//!
//! The snapshots record what the program does, which is not always what it should do. Each cell starts from a fresh
//! home, in which the skill `a` is declared and applied.

use std::fmt::Write;

use rayon::prelude::*;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::support::{MANIFEST, Outcome, World};

const MANIFESTS: [(&str, &str); 2] = [("user", MANIFEST), ("project", "project/skills.toml")];
/// Stands for a declaration that gives no state.
const UNSTATED: &str = "unstated";
const STATES: [&str; 6] = [UNSTATED, "enabled", "disabled", "installed", "manual", "absent"];
const GLOBAL_ROOT: &str = ".dsh/skills";
const PROJECT_ROOT: &str = "project/.dsh/skills";

/// A way to declare the skill `a`, whose source is `~/project/src/a`.
struct Kind {
    name: &'static str,
    states: &'static [&'static str],
    /// The folder that the skill is installed in.
    root: &'static str,
    /// The arguments with which `add` declares the skill again.
    addition: &'static str,
    declare: fn(&World, &str),
}

/// The text that adds a state to an inline table.
fn state_key(state: &str) -> String {
    if state == UNSTATED { String::new() } else { format!(", state = \"{state}\"") }
}

fn entry(table: &str, path: &str, state: &str) -> String {
    format!("[{table}.skills]\na = {{ path = \"{path}\"{} }}\n", state_key(state))
}

/// Turns the skill on if it is off, and off if it is on, as another tool would. Returns whether it is there.
fn toggle_by_hand(world: &World, root: &str) -> bool {
    let (on, off) = (format!("{root}/a/SKILL.md"), format!("{root}/a/SKILL.md.disabled"));
    match (world.has(&on), world.has(&off)) {
        (true, _) => world.rename(&on, &off),
        (false, true) => world.rename(&off, &on),
        (false, false) => return false,
    }
    true
}

/// Each setting in the two manifests, on a line with its manifest and its table, so that a move shows in a diff.
fn settings(world: &World) -> String {
    let mut text = String::new();
    for (owner, path) in MANIFESTS.iter().filter(|(_, path)| world.has(path)) {
        let manifest = world.read(path);
        let mut table = "";
        for line in manifest.lines() {
            if line.starts_with('[') {
                table = line;
            } else if !line.is_empty() && !table.is_empty() {
                writeln!(text, "{owner} {table} {line}").unwrap();
            }
        }
    }
    text
}

/// The exit code, the changes and the problem codes, on one line.
fn summary(outcome: &Outcome) -> String {
    let mut parts = vec![format!("exit {}", outcome.code)];
    if outcome.json()["changes"].is_array() {
        parts.extend(outcome.changes());
    }
    parts.extend(outcome.codes().iter().map(|code| format!("problem {code}")));
    parts.join(", ")
}

/// The scope and the status of each copy of the skill.
fn listing(world: &World) -> String {
    let describe = |skill: &Value| {
        let mut text = format!("{} {}", skill["scope"].as_str().unwrap(), skill["status"].as_str().unwrap());
        if let Some(scope) = skill["masked_in"].as_str() {
            write!(text, " (masked in {scope})").unwrap();
        }
        text
    };
    let list = world.run("list --json").json();
    let skills = list["skills"].as_array().unwrap();
    let copies: Vec<_> = skills.iter().filter(|skill| skill["name"] == "a").map(describe).collect();
    if copies.is_empty() { "nothing".to_owned() } else { copies.join(", ") }
}

/// What `list` and `plan` say now.
fn standing(world: &World) -> String {
    let plan = world.run("plan --check --json");
    let verdict = match plan.code {
        0 => "clean".to_owned(),
        _ if plan.json()["modified"].as_array().is_some_and(|skills| !skills.is_empty()) => {
            format!("NOT CLEAN: {}, locally modified", summary(&plan))
        }
        _ => format!("NOT CLEAN: {}", summary(&plan)),
    };
    format!("list: {}; plan: {verdict}", listing(world))
}

impl Kind {
    fn prepare(&self, state: &str) -> World {
        let world = World::new();
        world.skills("project/src", "a b");
        world.write(MANIFEST, "version = 1\n");
        (self.declare)(&world, state);
        world.ok("apply");
        world
    }

    fn commands(&self) -> Vec<String> {
        let other_scope = if self.root == GLOBAL_ROOT { "workspace" } else { "global" };
        vec![
            "enable a".to_owned(),
            "disable a".to_owned(),
            "enable a --scope workspace".to_owned(),
            "disable a --scope workspace".to_owned(),
            "remove a --yes".to_owned(),
            format!("move a --to {other_scope}"),
            format!("copy a --to {other_scope}"),
            "capture".to_owned(),
            format!("add {}", self.addition),
        ]
    }

    fn cell(&self, state: &str, command: &str) -> String {
        let world = self.prepare(state);
        let mut title = format!("[{state}] {command}");
        if command == "capture" {
            if !toggle_by_hand(&world, self.root) {
                return String::new();
            }
            title += ", after a toggle by hand";
        }
        let before = settings(&world);
        let mut text = format!("{title}\n    {}\n", summary(&world.run(&format!("{command} --json"))));
        let after = settings(&world);
        for change in TextDiff::from_lines(&before, &after).iter_all_changes() {
            if change.tag() != ChangeTag::Equal {
                write!(text, "    {} {}", change.tag(), change.value()).unwrap();
            }
        }
        writeln!(text, "    {}", standing(&world)).unwrap();
        text
    }

    /// How things stand in one state, and then what each command makes of that.
    fn section(&self, state: &str) -> String {
        let world = self.prepare(state);
        let heading = format!("======== {state} ========\n{}{}\n\n", settings(&world), standing(&world));
        let cells: String = self.commands().par_iter().map(|command| self.cell(state, command)).collect();
        heading + &cells
    }

    fn assert_matches(&self) {
        let sections: Vec<_> = self.states.iter().map(|state| self.section(state)).collect();
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(format!("matrix-{}", self.name), sections.join("\n"));
        });
    }
}

#[test]
fn an_entry() {
    let declare = |world: &World, state: &str| world.write(MANIFEST, entry("global", "~/project/src/a", state));
    Kind { name: "entry", states: &STATES, root: GLOBAL_ROOT, addition: "src/a", declare }.assert_matches();
}

#[test]
fn an_entry_without_a_source() {
    let declare = |world: &World, state: &str| {
        world.skills(GLOBAL_ROOT, "a");
        world.declare(&format!("a = \"{state}\""));
    };
    let states = &["enabled", "disabled", "installed", "absent"];
    Kind { name: "entry-without-source", states, root: GLOBAL_ROOT, addition: "src/a", declare }.assert_matches();
}

#[test]
fn a_pattern() {
    let declare = |world: &World, state: &str| {
        world.declare(&format!("a = {{ path = \"~/project/src/a\" }}\n\"a*\" = \"{state}\""));
    };
    Kind { name: "pattern", states: &STATES[1..], root: GLOBAL_ROOT, addition: "src/a", declare }.assert_matches();
}

#[test]
fn a_member_of_a_collection() {
    let declare = |world: &World, state: &str| {
        let state_line = if state == UNSTATED { String::new() } else { format!("state = \"{state}\"\n") };
        world.write(MANIFEST, format!("[[global.collections]]\npath = \"~/project/src\"\n{state_line}"));
    };
    Kind { name: "collection", states: &STATES, root: GLOBAL_ROOT, addition: "src --all", declare }.assert_matches();
}

#[test]
fn an_entry_in_an_active_layer() {
    let declare = |world: &World, state: &str| {
        let entry = entry("layers.work.global", "~/project/src/a", state);
        world.write(MANIFEST, format!("[layers.work]\nwhen = {{ env = \"HOME\" }}\n{entry}"));
    };
    Kind { name: "layer", states: &STATES, root: GLOBAL_ROOT, addition: "src/a", declare }.assert_matches();
}

#[test]
fn an_entry_in_the_manifest_of_a_project() {
    let declare = |world: &World, state: &str| world.write("project/skills.toml", entry("workspace", "src/a", state));
    let addition = "src/a --scope workspace --shared";
    Kind { name: "project", states: &STATES, root: PROJECT_ROOT, addition, declare }.assert_matches();
}

#[test]
fn an_entry_in_a_named_workspace() {
    let declare = |world: &World, state: &str| {
        world.write(MANIFEST, entry("workspaces.\"~/project\"", "~/project/src/a", state));
    };
    let addition = "src/a --scope workspace";
    Kind { name: "named-workspace", states: &STATES, root: PROJECT_ROOT, addition, declare }.assert_matches();
}

#[test]
fn an_undeclared_skill() {
    let declare = |world: &World, state: &str| {
        world.skills(GLOBAL_ROOT, "a");
        if state == "off" {
            toggle_by_hand(world, GLOBAL_ROOT);
        }
    };
    Kind { name: "undeclared", states: &["on", "off"], root: GLOBAL_ROOT, addition: "src/a", declare }.assert_matches();
}
