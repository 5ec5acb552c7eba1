//! Puts the plugin into one of dsh's profiles, and takes it out again.
//!
//! The profile gets a tarball that carries this program, so the plugin does not depend on where the program is now.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::package::{self, NAME, Program, VERSION};
use crate::base::problem::optional;
use crate::base::{Digest, t};
use crate::{Engine, ErrorKind, Lang, Problem, Result, Text};

/// The plugin that release 0.1.0 installed, from a folder of that name in dsh's home.
const EARLIER_PLUGIN: &str = "dsh-skills-plugin";
/// The plugin whose tool has the same name as ours.
const CONFLICTING_PLUGIN: &str = "dsh-skill-manage";
/// The exit code of `dsh plugin` when it does not find pnpm.
const NO_PNPM: i32 = 127;

/// The plugin in one of dsh's profiles.
pub(crate) struct Plugin<'a> {
    pub engine: &'a Engine,
    pub profile: &'a str,
    /// The `dsh` program, as a path or as a name on `PATH`.
    pub dsh: &'a Path,
}

/// What came of asking for the plugin to be installed or removed.
pub(crate) struct Outcome {
    /// What happened, or what the user has to do.
    pub message: Text,
    /// Whether it is done. If not, the user has to finish it on dsh's Plugins page.
    pub is_done: bool,
    /// What to paste into that page.
    pub paste: Option<PathBuf>,
}

/// The packages in the profile whose folder this is.
fn packages(profile: &Path) -> Vec<String> {
    let bytes = std::fs::read(profile.join("package.json")).unwrap_or_default();
    let manifest: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    manifest["dependencies"].as_object().into_iter().flat_map(|packages| packages.keys().cloned()).collect()
}

impl Plugin<'_> {
    fn folder(&self) -> PathBuf {
        self.engine.env().dsh_home.join("profiles").join(self.profile)
    }

    fn has(&self, package: &str) -> bool {
        packages(&self.folder()).iter().any(|other| other == package)
    }

    /// Runs `dsh plugin`. Returns false if no command can change this profile on this machine.
    fn run_dsh(&self, verb: &str, argument: &str) -> Result<bool> {
        let env = self.engine.env();
        // The desktop app lets no command change its profile.
        if self.profile == "desktop" {
            return Ok(false);
        }
        let Ok(program) = which::which_in(self.dsh, env.var("PATH").or(env.var("Path")), &env.cwd) else {
            return Ok(false);
        };
        let failed = |said: String| {
            let problem =
                Problem::new(ErrorKind::Plugin, t!("`dsh plugin {verb}` failed", "`dsh plugin {verb}` 执行失败"));
            Problem { excerpt: Some(said), ..problem }
                .hint(t!("correct what dsh reports, and run this again", "请解决 dsh 报告的问题后重试"))
        };
        let output = Command::new(program)
            .args(["plugin", "--profile", self.profile, verb, argument])
            .env("DSH_HOME", &env.dsh_home)
            .output()
            .map_err(|error| failed(error.to_string()))?;
        match output.status.code() {
            Some(0) => Ok(true),
            Some(NO_PNPM) => Ok(false),
            _ => Err(failed(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned())),
        }
    }

    /// Fails if the profile has the other plugin whose tool has our name.
    fn check_tool_name_is_free(&self) -> Result<()> {
        let packages = packages(&self.folder());
        let profile = self.profile;
        let Some(other) = packages.iter().find(|package| package.rsplit('/').next() == Some(CONFLICTING_PLUGIN)) else {
            return Ok(());
        };
        let message = t!(
            "the {profile} profile has {other}, whose tool is also called skill_manage",
            "{profile} 配置中已有 {other}，它的工具也叫 skill_manage"
        );
        Err(Problem::new(ErrorKind::Plugin, message).hint(t!(
            "to switch, remove it on dsh's Plugins page or with `dsh plugin --profile {profile} remove {other}`, and run this again; your skills stay as they are, on or off",
            "如要切换，请先在 dsh 的“插件”页面或用 `dsh plugin --profile {profile} remove {other}` 移除它，再重新运行本命令；现有技能及其开关状态保持不变"
        )))
    }

    /// Installs or upgrades the plugin, or else says how the user can.
    pub fn install(&self) -> Result<Outcome> {
        self.check_tool_name_is_free()?;
        let bytes = package::main_package(&[Program::current()?], self.engine.named_manifest())?;
        // pnpm takes a tarball of the same name for the same content, so the name holds its digest.
        let file_name = format!("{NAME}-{VERSION}-{:.8}.tgz", Digest::of(&bytes));
        let tarball = self.folder().join(&file_name);
        fs_err::create_dir_all(self.folder())?;
        fs_err::write(&tarball, bytes)?;

        // pnpm runs in the profile's folder. On Windows, some releases of dsh split a longer path at its spaces.
        let is_done = self.remove(EARLIER_PLUGIN)? && self.run_dsh("add", &format!("file:{file_name}"))?;
        if !is_done {
            return Ok(Outcome { message: self.how_to_paste(&tarball), is_done, paste: Some(tarball) });
        }
        self.delete_unused_files(Some(&tarball))?;
        let message = t!(
            "The plugin is in dsh's {profile} profile. Restart dsh, and open Settings → Skills.",
            "插件已安装到 dsh 的 {profile} 配置。请重启 dsh，然后打开“设置 → 技能”。",
            profile = self.profile
        );
        Ok(Outcome { message, is_done, paste: None })
    }

    fn how_to_paste(&self, tarball: &Path) -> Text {
        let first = match self.has(EARLIER_PLUGIN) {
            true => t!("remove {EARLIER_PLUGIN}, then ", "先移除 {EARLIER_PLUGIN}，再"),
            false => Text::default(),
        };
        let tarball = tarball.display();
        Text::new(
            format!(
                "To finish, open Plugins in dsh's sidebar, {}choose Add plugin, and paste this:\n\n{tarball}\n\nThen choose Install, and Enable now.",
                first.en()
            ),
            format!(
                "还差一步：在 dsh 侧边栏打开“插件”，{}点击“添加插件”，粘贴以下内容：\n\n{tarball}\n\n然后点击“安装”和“立即启用”。",
                first.get(Lang::Zh)
            ),
        )
    }

    /// Returns whether the profile is now without the package.
    fn remove(&self, package: &str) -> Result<bool> {
        if !self.has(package) {
            return Ok(true);
        }
        // pnpm 10 never exits after removing a tarball's package whose folder is gone, so that is put back first.
        if package == NAME && !self.folder().join("node_modules").join(NAME).exists() {
            self.run_dsh("install", "--no-frozen-lockfile")?;
        }
        self.run_dsh("remove", package)
    }

    /// Removes the plugin, or else says how the user can.
    pub fn uninstall(&self) -> Result<Outcome> {
        if !(self.remove(EARLIER_PLUGIN)? && self.remove(NAME)?) {
            let message = t!(
                "To finish, open Plugins in dsh's sidebar, and remove {NAME} there. Your skills stay as they are.",
                "还差一步：请在 dsh 侧边栏打开“插件”，移除 {NAME}。技能保持不变。"
            );
            return Ok(Outcome { message, is_done: false, paste: None });
        }
        self.delete_unused_files(None)?;
        let message = t!(
            "The plugin is not in dsh's {profile} profile any more. Your skills are as they were.",
            "已从 dsh 的 {profile} 配置中移除插件。技能保持不变。",
            profile = self.profile
        );
        Ok(Outcome { message, is_done: true, paste: None })
    }

    /// Deletes our tarballs but the one `in_use`, and the earlier plugin's folder once no profile links to it.
    fn delete_unused_files(&self, in_use: Option<&Path>) -> Result<()> {
        let children = |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().flatten();
        for entry in children(&self.folder()) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(&format!("{NAME}-")) && name.ends_with(".tgz") && in_use != Some(&entry.path()) {
                fs_err::remove_file(entry.path())?;
            }
        }
        let home = &self.engine.env().dsh_home;
        let is_linked = children(&home.join("profiles"))
            .any(|profile| packages(&profile.path()).iter().any(|package| package == EARLIER_PLUGIN));
        if !is_linked {
            optional(fs_err::remove_dir_all(home.join(EARLIER_PLUGIN)))?;
        }
        Ok(())
    }
}
