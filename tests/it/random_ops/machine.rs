//! The home that the steps are taken in: a dotfiles repository, two projects and some sources.
//!
//! Paths are relative to the home. Whatever is written by hand holds a marker such as `MARK12X` or `SECRET12X`, by
//! which it can be found again wherever the program puts it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;

use crate::support::{Outcome, PROGRAM, World, chmod, is_executable};

const STATE_FOLDER: &str = ".dsh/dsh-skills";
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A broken promise.
pub struct Fault {
    pub kind: String,
    pub detail: String,
}

pub type Checked<T = ()> = Result<T, Fault>;

/// Fails with a fault of this kind unless the condition holds, or the kind is one to pass over.
pub fn require(holds: bool, kind: &str, detail: impl Display) -> Checked {
    let skipped = std::env::var("DSH_SKILLS_TEST_SKIP").unwrap_or_default();
    if holds || skipped.split(',').any(|start| !start.is_empty() && kind.starts_with(start)) {
        return Ok(());
    }
    Err(Fault { kind: kind.to_owned(), detail: detail.to_string() })
}

/// The content of each file by its path.
pub type Files = BTreeMap<String, String>;

pub fn markers<'a>(contents: impl IntoIterator<Item = &'a String>) -> BTreeSet<String> {
    let words = contents.into_iter().flat_map(|content| content.split(|letter: char| !letter.is_ascii_alphanumeric()));
    let is_marker = |word: &&str| (word.starts_with("MARK") || word.starts_with("SECRET")) && word.ends_with('X');
    words.filter(is_marker).map(str::to_owned).collect()
}

/// A skill that is long enough for edits to be merged.
pub fn long_skill(name: &str) -> String {
    let body: String = (0..24).map(|number| format!("line {number}\n")).collect();
    format!("---\nname: {name}\ndescription: about {name}\n---\n{body}")
}

/// What a command answered with `--json`.
pub struct Answer {
    pub code: i32,
    pub json: Value,
}

impl Answer {
    /// The items of a list, which is empty if the document doesn't have it.
    pub fn list(&self, key: &str) -> &[Value] {
        self.json[key].as_array().map_or(&[], Vec::as_slice)
    }

    /// Each change as `action root name`, sorted.
    pub fn changes(&self) -> Vec<String> {
        let line = |change: &Value| ["action", "root", "name"].map(|key| change[key].as_str().unwrap()).join(" ");
        let mut lines: Vec<_> = self.list("changes").iter().map(line).collect();
        lines.sort();
        lines
    }

    /// Whether there is neither a change nor a problem.
    pub fn is_clean(&self) -> bool {
        self.list("changes").is_empty() && self.list("problems").is_empty()
    }
}

impl Display for Answer {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "exit {}", self.code)?;
        for change in self.changes() {
            write!(out, "; {change}")?;
        }
        for problem in self.list("problems") {
            write!(out, "; problem {}: {}", problem["code"], problem["message"])?;
        }
        Ok(())
    }
}

pub struct Machine {
    pub world: World,
    pub dotfiles: String,
    pub dotfile_commits: usize,
    pub projects: [String; 2],
    /// Which of the projects commands run in.
    pub current: usize,
    /// The markers that existed after the last change by hand. No command may lose one.
    pub markers: BTreeSet<String>,
    pub transcript: Vec<String>,
}

impl Machine {
    pub fn new() -> Self {
        let world = World::new();
        world.write(".gitconfig", "[init]\ntemplateDir =\n");
        for folder in ["src/la", "src/lb", "up/ga", "up/gb", "coll/ca", "coll/cb"] {
            let (_, name) = folder.split_once('/').unwrap();
            world.write(&format!("{folder}/SKILL.md"), long_skill(name));
            world.write(&format!("{folder}/ref/a.md"), long_skill("ref").strip_prefix("---\n").unwrap());
            world.write(&format!("{folder}/run.sh"), "#!/bin/sh\n");
            chmod(&world.path(&format!("{folder}/run.sh")), 0o755);
        }
        world.write("src/flat.md", long_skill("flat"));
        world.write("dot/skills.toml", "version = 1\n\n[layers.w]\n");
        for folder in ["dot", "p0", "p1"] {
            world.git(folder, "init -q");
        }
        world.commit("up");
        world.ok("init --link ../dot/skills.toml");
        Self {
            world,
            dotfiles: "dot".to_owned(),
            dotfile_commits: 0,
            projects: ["p0", "p1"].map(str::to_owned),
            current: 0,
            markers: BTreeSet::new(),
            transcript: Vec::new(),
        }
    }

    pub fn enter_project(&mut self, index: usize) {
        self.current = index;
        self.world.cwd = self.world.path(self.project());
    }

    pub fn project(&self) -> &str {
        &self.projects[self.current]
    }

    pub fn home(&self) -> &str {
        self.world.home.to_str().unwrap()
    }

    pub fn manifest(&self) -> String {
        format!("{}/skills.toml", self.dotfiles)
    }

    pub fn root(&self, scope: &str) -> String {
        match scope {
            "workspace" => format!("{}/.dsh/skills", self.project()),
            "workspace-agents" => format!("{}/.agents/skills", self.project()),
            "global" => ".dsh/skills".to_owned(),
            _ => ".agents/skills".to_owned(),
        }
    }

    /// Returns `None` if the command doesn't end in time.
    fn run_with_time_limit(&self, arguments: &[&str]) -> Option<Outcome> {
        let mut errors = tempfile::tempfile().unwrap();
        let mut command = self.world.program(PROGRAM);
        command.args(arguments).arg("--json").stdout(Stdio::piped()).stderr(errors.try_clone().unwrap());
        let mut child = command.spawn().unwrap();
        let stdout = child.stdout.take().unwrap();
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(std::io::read_to_string(stdout).unwrap()));
        let out = receiver.recv_timeout(TIME_LIMIT).ok();
        if out.is_none() {
            child.kill().unwrap();
        }
        let code = child.wait().unwrap().code().unwrap_or(-1);
        let mut err = String::new();
        errors.rewind().and_then(|()| errors.read_to_string(&mut err)).unwrap();
        Some(Outcome { code, out: out?, err })
    }

    /// Runs a command without adding it to the transcript.
    pub fn ask(&self, arguments: &[&str]) -> Checked<Answer> {
        let line = arguments.join(" ");
        let Some(outcome) = self.run_with_time_limit(arguments) else {
            return Err(Fault { kind: "hang".to_owned(), detail: line });
        };
        if !(0..=3).contains(&outcome.code) || outcome.err.contains("panicked") {
            return Err(Fault { kind: "panic".to_owned(), detail: format!("{line}: {}", outcome.err) });
        }
        let answer = Answer { code: outcome.code, json: outcome.json() };
        let has_io_error = answer.list("problems").iter().any(|problem| problem["code"] == "io");
        require(!has_io_error, "io-error", format_args!("{line}: {answer}"))?;
        Ok(answer)
    }

    pub fn run(&mut self, arguments: &[&str]) -> Checked<Answer> {
        let answer = self.ask(arguments)?;
        self.transcript.push(format!("[{}] dsh-skills {}  # {answer}", self.project(), arguments.join(" ")));
        Ok(answer)
    }

    /// Links the user's manifest to the one in the dotfiles, from outside any project.
    pub fn link_manifest(&mut self) -> Checked {
        let manifest = format!("{}/{}", self.home(), self.manifest());
        self.run(&["-C", "..", "init", "--link", &manifest]).map(drop)
    }

    /// The skills that dsh offers in the current project, by name.
    pub fn offered(&self) -> Checked<BTreeMap<String, Value>> {
        let answer = self.ask(&["list"])?;
        let offered = answer.list("skills").iter().filter(|skill| skill["offered"] == true);
        Ok(offered.map(|skill| (skill["name"].as_str().unwrap().to_owned(), skill.clone())).collect())
    }

    /// The files at or below a path. The program's state and cache are left out, and so is all of git's but the excludes.
    pub fn files(&self, top: &str) -> Files {
        let mut files = Files::new();
        let mut pending = vec![self.world.path(top)];
        while let Some(path) = pending.pop() {
            let relative = path.strip_prefix(&self.world.home).unwrap().to_str().unwrap().to_owned();
            if relative == ".cache" || relative == STATE_FOLDER {
                continue;
            }
            if path.ends_with(".git") {
                pending.push(path.join("info/exclude"));
            } else if let Ok(target) = path.read_link() {
                files.insert(relative, format!("<link to {}>", target.display()));
            } else if let Ok(entries) = path.read_dir() {
                pending.extend(entries.map(|entry| entry.unwrap().path()));
            } else if let Ok(bytes) = std::fs::read(&path) {
                // To git, an empty list of excludes is the same as none.
                if bytes.is_empty() && path.ends_with("info/exclude") {
                    continue;
                }
                let mode = if is_executable(&path) { "<executable>" } else { "" };
                files.insert(relative, String::from_utf8_lossy(&bytes).into_owned() + mode);
            }
        }
        files
    }

    pub fn all_files(&self) -> Files {
        self.files("")
    }

    /// The markers that the user could still get back, be it from history.
    pub fn surviving_markers(&self) -> BTreeSet<String> {
        let mut files = self.all_files();
        files.extend(self.files(&format!("{STATE_FOLDER}/history")));
        files.extend(self.files(&format!("{STATE_FOLDER}/kept")));
        files.retain(|path, _| !path.ends_with("/journal") && !path.ends_with("/run.json"));
        markers(files.values())
    }
}
