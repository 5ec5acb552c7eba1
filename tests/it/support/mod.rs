//! A throwaway home with a project in it, and ways to run the program there.

pub mod dsh;
pub mod pack;
pub mod serve;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use dsh_skills::{Engine, Env};
use serde_json::Value;

pub const MANIFEST: &str = ".dsh/skills.toml";
pub const PROGRAM: &str = env!("CARGO_BIN_EXE_dsh-skills");

pub fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}.\n---\n\none\ntwo\nthree\nfour\nfive\nsix\nseven\n")
}

pub struct World {
    _folder: tempfile::TempDir,
    /// Paths in tests are relative to this. It has a space and Chinese in its name.
    pub home: PathBuf,
    pub cwd: PathBuf,
    pub vars: Vec<(String, String)>,
}

pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let outcome =
            Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) };
        assert!(!outcome.err.contains("panicked"), "{}", outcome.err);
        outcome
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no `{text}` in:\n{}{}", self.out, self.err);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {}{}", self.out, self.err))
    }

    /// Each change as `action scope name`.
    pub fn changes(&self) -> Vec<String> {
        let line = |change: &Value| ["action", "scope", "name"].map(|key| change[key].as_str().unwrap()).join(" ");
        self.json()["changes"].as_array().unwrap().iter().map(line).collect()
    }

    pub fn codes(&self) -> Vec<String> {
        strings(&self.json()["problems"], "code")
    }
}

pub fn strings(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(folder.path()).unwrap().join("my 家");
        Self::at(folder, home)
    }

    /// A world with this home, which is `folder` or lies in it.
    pub fn at(folder: tempfile::TempDir, home: PathBuf) -> Self {
        let cwd = home.join("project");
        fs::create_dir_all(cwd.join(".git")).unwrap();
        let text = |path: PathBuf| path.to_str().unwrap().to_owned();
        let mut vars = vec![("HOME".into(), text(home.clone())), ("USERPROFILE".into(), text(home.clone()))];
        vars.push(("DSH_SKILLS_CACHE".into(), text(home.join(".cache/dsh-skills"))));
        vars.extend([("GIT_CONFIG_NOSYSTEM", "1"), ("LANG", "C.UTF-8")].map(|(key, value)| (key.into(), value.into())));
        vars.extend(std::env::vars().filter(|(key, _)| {
            ["PATH", "SYSTEMROOT", "TMP", "TEMP"].contains(&&*key.to_uppercase()) || key.starts_with("WINE")
        }));
        Self { _folder: folder, home, cwd, vars }
    }

    pub fn set(&mut self, key: &str, value: impl AsRef<Path>) {
        self.vars.push((key.into(), value.as_ref().to_str().unwrap().into()));
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.home.join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn replace(&self, path: &str, from: &str, to: &str) {
        assert!(self.read(path).contains(from), "no `{from}` in {path}");
        self.write(path, self.read(path).replacen(from, to, 1));
    }

    pub fn has(&self, path: &str) -> bool {
        fs::symlink_metadata(self.path(path)).is_ok()
    }

    pub fn delete(&self, path: &str) {
        fs::remove_file(self.path(path)).or_else(|_| fs::remove_dir_all(self.path(path))).unwrap();
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    #[cfg(unix)]
    pub fn link(&self, path: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    /// Writes `<folder>/<name>/SKILL.md` for each name.
    pub fn skills(&self, folder: &str, names: &str) {
        names.split(' ').for_each(|name| self.write(&format!("{folder}/{name}/SKILL.md"), skill(name)));
    }

    /// Writes the user's manifest with these lines under `[global.skills]`.
    pub fn declare(&self, lines: &str) {
        self.write(MANIFEST, format!("[global.skills]\n{lines}\n"));
    }

    /// Gives each name a source in `.dsh/src`, and declares just those.
    pub fn sourced(&self, names: &str) {
        self.skills(".dsh/src", names);
        self.declare(
            &names
                .split(' ')
                .map(|name| format!("{name} = {{ path = \"src/{name}\" }}"))
                .collect::<Vec<_>>()
                .join("\n"),
        );
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.vars.iter().cloned()).current_dir(&self.cwd).stdin(Stdio::null());
        command
    }

    /// The words of `line` are split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(line.split(' '));
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Outcome {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub fn fails(&self, line: &str) -> Outcome {
        self.run(line).exits(1)
    }

    pub fn engine(&self) -> Engine {
        Engine::new(Env::new(self.home.clone(), self.cwd.clone(), self.vars.clone()))
    }

    #[track_caller]
    pub fn git(&self, folder: &str, line: &str) -> String {
        fs::create_dir_all(self.path(folder)).unwrap();
        let settings = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
            "-c",
            "protocol.file.allow=always",
        ];
        Outcome::of(
            self.program("git")
                .current_dir(self.path(folder))
                .args(settings)
                .args(line.split(' ').map(|word| word.replace('␣', " "))),
        )
        .exits(0)
        .out
        .trim()
        .to_owned()
    }

    /// Commits everything in `folder`, which becomes a repository if it is none. Returns the commit.
    pub fn commit(&self, folder: &str) -> String {
        for line in ["init -q", "config uploadpack.allowFilter true", "add -A", "commit -q --allow-empty -m change"] {
            self.git(folder, line);
        }
        self.git(folder, "rev-parse HEAD")
    }

    /// The names that dsh offers, sorted and joined with spaces.
    #[track_caller]
    pub fn offered(&self) -> String {
        let mut skills = self.run("list --json").json()["skills"].as_array().unwrap().clone();
        skills.retain(|skill| skill["offered"] == true);
        if let Some(catalog) = dsh::catalog(self) {
            assert_eq!(dsh::summary(&skills), dsh::summary(&dsh::offered(&catalog)), "we and dsh disagree");
        }
        let mut names = strings(&skills.into(), "name");
        names.sort();
        names.join(" ")
    }

    /// Everything in the home folder but our own state and cache.
    pub fn snapshot(&self) -> Snapshot {
        let mut all = snapshot(&self.home);
        all.retain(|path, _| !path.starts_with(".dsh/dsh-skills") && !path.starts_with(".cache") && path != ".dsh");
        all
    }

    /// Whether history keeps a file with this text.
    pub fn keeps(&self, text: &str) -> bool {
        let state = snapshot(&self.path(".dsh/dsh-skills"));
        state.iter().any(|(path, content)| {
            (path.starts_with("history") || path.starts_with("kept"))
                && path.contains("/old/")
                && content.contains(text)
        })
    }
}

/// Each path with its content, or with what else it is.
pub type Snapshot = BTreeMap<String, String>;

pub fn snapshot(folder: &Path) -> Snapshot {
    let (mut all, mut pending) = (Snapshot::new(), vec![folder.to_owned()]);
    while let Some(path) = pending.pop() {
        let Ok(meta) = fs::symlink_metadata(&path) else { continue };
        let content = if meta.is_symlink() {
            format!("<link to {}>", fs::read_link(&path).unwrap().display())
        } else if meta.is_dir() {
            pending.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
            "<folder>".into()
        } else {
            String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned()
                + if is_executable(&path) { "<executable>" } else { "" }
        };
        all.insert(path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/"), content);
    }
    all
}

pub fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return fs::metadata(path).is_ok_and(|meta| std::os::unix::fs::MetadataExt::mode(&meta) & 0o100 != 0);
    #[cfg(not(unix))]
    return path.as_os_str().is_empty();
}

#[cfg(unix)]
pub fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode)).unwrap();
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A child process whose output is collected line by line, and that ends with the test.
pub struct Running {
    pub child: std::process::Child,
    lines: std::sync::Arc<std::sync::Mutex<Vec<String>>>,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        use std::io::BufRead;
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, lines) = (child.stdout.take().unwrap(), std::sync::Arc::<std::sync::Mutex<Vec<_>>>::default());
        let sink = lines.clone();
        std::thread::spawn(move || {
            std::io::BufReader::new(stdout)
                .lines()
                .map_while(Result::ok)
                .for_each(|line| sink.lock().unwrap().push(line))
        });
        Self { child, lines }
    }

    pub fn lines(&self) -> Vec<String> {
        self.lines.lock().unwrap().clone()
    }

    pub fn count(&self, text: &str) -> usize {
        self.lines().iter().filter(|line| line.contains(text)).count()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        eventually(text, || self.count(text) > 0);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let lines = self.lines();
            eprintln!("its last output:\n{}", lines[lines.len().saturating_sub(20)..].join("\n"));
        }
        let _ended = self.child.kill().and_then(|()| self.child.wait());
    }
}
