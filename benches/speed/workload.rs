//! Seeded skills, and homes to install them in.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fastrand::Rng;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_dsh-skills");
const FILES: [&str; 7] = [
    "LICENSE.txt",
    "references/api.md",
    "references/guide.md",
    "references/faq.md",
    "scripts/run.py",
    "scripts/lib.py",
    "assets/template.html",
];

pub fn name(index: usize) -> String {
    format!("skill-{index:05}")
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Made-up words, which compress about as well as prose.
pub fn prose(random: &mut Rng, bytes: usize) -> String {
    let mut text = String::with_capacity(bytes + 16);
    while text.len() < bytes {
        let mut word = Rng::with_seed((random.f64().powi(4) * 4000.0) as u64);
        text.extend((0..word.usize(2..10)).map(|_| word.lowercase()));
        text.push(if random.u8(..12) == 0 { '\n' } else { ' ' });
    }
    text
}

/// A `SKILL.md` and `extra` other files, of 7.5 kB on average.
pub fn skill(index: usize, extra: usize) -> Vec<(String, String)> {
    let mut random = Rng::with_seed(index as u64);
    let description = prose(&mut random, 200).replace('\n', " ");
    let mut body = || {
        let bytes = random.usize(2000..13_000);
        prose(&mut random, bytes)
    };
    let main = format!("---\nname: {}\ndescription: {description}\nlicense: MIT\n---\n\n{}", name(index), body());
    let path = |number: usize| {
        FILES.get(number).map_or_else(|| format!("data/{}/{number}.txt", number / 100), |path| path.to_string())
    };
    [("SKILL.md".into(), main)].into_iter().chain((0..extra).map(|number| (path(number), body()))).collect()
}

pub fn folders(folder: &Path, count: usize, extra: usize) {
    (0..count).for_each(|index| {
        skill(index, extra).iter().for_each(|(path, text)| write(&folder.join(name(index)).join(path), text))
    });
}

pub fn zips(folder: &Path, count: usize) {
    for index in 0..count {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (path, text) in skill(index, 7) {
            zip.start_file(format!("{}/{path}", name(index)), zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        write(&folder.join(name(index) + ".zip"), zip.finish().unwrap().into_inner());
    }
}

/// One entry for each skill, with its source at `<folder>/<name><ending>`.
pub fn entries_named(folder: &Path, names: &[String], ending: &str) -> String {
    let line = |name| format!("{name} = {{ path = '{}/{name}{ending}' }}\n", folder.display());
    "[global.skills]\n".to_owned() + &names.iter().map(line).collect::<String>()
}

/// [`entries_named`], for generated skills.
pub fn entries(folder: &Path, count: usize, ending: &str) -> String {
    entries_named(folder, &(0..count).map(name).collect::<Vec<_>>(), ending)
}

pub struct Home(pub PathBuf);

impl Home {
    pub fn new(path: PathBuf) -> Self {
        fs::create_dir_all(path.join("project/.git")).unwrap();
        Self(path)
    }

    pub fn declare(&self, manifest: impl AsRef<[u8]>) {
        write(&self.0.join(".dsh/skills.toml"), manifest);
    }

    pub fn root(&self) -> PathBuf {
        self.0.join(".dsh/skills")
    }

    /// The words of `line` are split at spaces.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).env_clear().envs(std::env::var("PATH").map(|path| ("PATH", path)));
        command
            .env("HOME", &self.0)
            .env("KASETTO_NO_UPDATE_CHECK", "1")
            .current_dir(self.0.join("project"))
            .stdin(Stdio::null());
        command
    }

    pub fn output(&self, program: &str, line: &str) -> String {
        let output = self.command(program, line).output().unwrap();
        assert!(output.status.success(), "{program} {line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Commits everything in a folder.
    pub fn commit(&self, folder: &Path) {
        for line in [
            "init -q",
            "config uploadpack.allowFilter true",
            "add -A",
            "-c user.name=Bench -c user.email=bench@example.com -c gc.auto=0 commit -qm all",
            "repack -adq",
        ] {
            self.output("git", &format!("-C {} {line}", folder.display()));
        }
    }

    /// Moves away all that was installed or cached. Deleting it now would slow the next writes.
    pub fn reset(&self) {
        let attic = tempfile::tempdir_in(&self.0).unwrap().keep();
        for (number, path) in [
            ".dsh/skills",
            ".dsh/dsh-skills",
            ".dsh/skills.lock",
            ".cache",
            ".local",
            "clone",
            ".config/kasetto/kasetto.lock",
        ]
        .iter()
        .enumerate()
        {
            let _absent = fs::rename(self.0.join(path), attic.join(number.to_string()));
        }
        self.output("sync", "");
    }

    /// Fails unless the root holds the same files as `source`.
    pub fn check(&self, source: &Path) {
        self.output("diff", &format!("-rq -x .git {} {}", source.display(), self.root().display()));
    }
}
