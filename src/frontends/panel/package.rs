//! Builds the npm package `dsh-skills`, which is both dsh's plugin and the command.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::base::t;
use crate::frontends::tool;
use crate::{ErrorKind, Problem, Result};

pub(super) const NAME: &str = "dsh-skills";
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The files that are the same in every build of the package.
const FILES: [(&str, &str); 7] = [
    ("index.js", include_str!("../../../panel/dist/index.js")),
    ("client.js", include_str!("../../../panel/dist/client.js")),
    ("command.js", include_str!("../../../panel/dist/command.js")),
    ("locale/en.json", include_str!("../../../packaging/npm/locale/en.json")),
    ("locale/zh.json", include_str!("../../../packaging/npm/locale/zh.json")),
    ("README.md", include_str!("../../../README.md")),
    LICENCE,
];
const LICENCE: (&str, &str) = ("LICENSE", include_str!("../../../LICENSE"));
/// The platforms that the program is published for, by Node's names for the system and the chip.
const PLATFORMS: [&str; 5] = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"];

/// The program, built for one platform.
pub(super) struct Program {
    platform: String,
    path: PathBuf,
}

impl Program {
    /// The program that is running.
    pub fn current() -> Result<Self> {
        let system = match std::env::consts::OS {
            "macos" => "darwin",
            "windows" => "win32",
            other => other,
        };
        let chip = match std::env::consts::ARCH {
            _ if cfg!(windows) => "x64",
            "x86_64" => "x64",
            "aarch64" => "arm64",
            other => other,
        };
        Ok(Self { platform: format!("{system}-{chip}"), path: std::env::current_exe()? })
    }
}

fn program_file(platform: &str) -> &'static str {
    if platform.starts_with("win32") { "dsh-skills.exe" } else { "dsh-skills" }
}

/// An npm tarball. The same files always give the same bytes.
struct Tarball(tar::Builder<flate2::write::GzEncoder<Vec<u8>>>);

impl Tarball {
    fn new(manifest: &Value) -> Result<Self> {
        let mut tarball = Self(tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default())));
        tarball.add("package.json", format!("{manifest:#}\n").as_bytes(), false)?;
        Ok(tarball)
    }

    fn add(&mut self, path: &str, bytes: &[u8], is_executable: bool) -> Result<()> {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(if is_executable { 0o755 } else { 0o644 });
        // npm gives every file this time, since some tools take zero for an error.
        header.set_mtime(499_162_500);
        header.set_uid(0);
        header.set_gid(0);
        Ok(self.0.append_data(&mut header, format!("package/{path}"), bytes)?)
    }

    fn finish(self) -> Result<Vec<u8>> {
        Ok(self.0.into_inner()?.finish()?)
    }
}

/// The main package. It carries `programs`, or without any depends on the platforms' packages.
/// With `named_manifest`, the plugin reads that manifest alone.
pub(super) fn main_package(programs: &[Program], named_manifest: Option<&Path>) -> Result<Vec<u8>> {
    let mut manifest: Value =
        serde_json::from_str(include_str!("../../../packaging/npm/package.json")).map_err(std::io::Error::from)?;
    manifest["version"] = VERSION.into();
    if programs.is_empty() {
        manifest["optionalDependencies"] =
            PLATFORMS.iter().map(|platform| (format!("{NAME}-{platform}"), VERSION)).collect();
    }
    let mut row = json!({"id": "skill-manager", "name": NAME});
    if let Some(file) = named_manifest {
        row["config"] = json!({"manifest": file.to_string_lossy()});
    }
    let tool = json!({"name": tool::NAME, "description": tool::DESCRIPTION, "parameters": tool::schema()});

    let mut tarball = Tarball::new(&manifest)?;
    // JSON is valid YAML, and keeps any path intact.
    tarball.add("cordis.patch.yml", format!("{:#}\n", json!([{"insert": [row]}])).as_bytes(), false)?;
    tarball.add("tool.json", format!("{tool:#}\n").as_bytes(), false)?;
    for (path, text) in FILES {
        tarball.add(path, text.as_bytes(), text.starts_with("#!"))?;
    }
    for Program { platform, path } in programs {
        tarball.add(&format!("programs/{platform}/{}", program_file(platform)), &fs_err::read(path)?, true)?;
    }
    tarball.finish()
}

/// The optional dependency that holds one platform's program.
fn platform_package(Program { platform, path }: &Program) -> Result<Vec<u8>> {
    let (system, chip) = platform.split_once('-').unwrap_or_default();
    let mut manifest = json!({
        "name": format!("{NAME}-{platform}"),
        "version": VERSION,
        "description": format!("The dsh-skills program for {platform}"),
        "license": "MIT",
        "os": [system],
        "cpu": [chip],
        "preferUnplugged": true,
    });
    match system {
        "linux" => manifest["libc"] = json!(["glibc"]),
        // Windows on Arm runs the x64 program.
        "win32" => manifest["cpu"] = json!(["x64", "arm64"]),
        _ => {}
    }
    let mut tarball = Tarball::new(&manifest)?;
    tarball.add(LICENCE.0, LICENCE.1.as_bytes(), false)?;
    tarball.add(program_file(platform), &fs_err::read(path)?, true)?;
    tarball.finish()
}

/// Writes every tarball that the programs in `built/PLATFORM/` allow to `folder`, and returns their paths.
pub(crate) fn pack_all(built: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    let programs: Vec<_> = PLATFORMS
        .into_iter()
        .map(|platform| Program { platform: platform.into(), path: built.join(platform).join(program_file(platform)) })
        .filter(|program| program.path.is_file())
        .collect();
    if programs.is_empty() {
        let built = built.display();
        return Err(Problem::new(ErrorKind::NotFound, t!("{built} holds no program", "{built} 中没有程序"))
            .hint(t!("run `packaging/pack`", "请运行 `packaging/pack`")));
    }
    let mut tarballs = vec![
        (format!("{NAME}-{VERSION}.tgz"), main_package(&[], None)?),
        (format!("{NAME}-{VERSION}-complete.tgz"), main_package(&programs, None)?),
    ];
    for program in &programs {
        tarballs.push((format!("{NAME}-{}-{VERSION}.tgz", program.platform), platform_package(program)?));
    }
    fs_err::create_dir_all(folder)?;
    let mut written = Vec::new();
    for (name, bytes) in tarballs {
        fs_err::write(folder.join(&name), bytes)?;
        written.push(folder.join(name));
    }
    Ok(written)
}
