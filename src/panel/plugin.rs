//! Sets up the thin dsh plugin that shows the panel and offers the agent tool.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::assets;
use crate::base::{Problem, Result, Text, t};
use crate::engine::Engine;
use crate::tool;

pub(super) const PACKAGE: &str = "dsh-skills-plugin";
/// The plugin whose tool has the same name as ours.
const RIVAL: &str = "dsh-skill-manage";

pub(crate) struct Plugin<'a> {
    pub engine: &'a Engine,
    pub profile: &'a str,
    /// The `dsh` program.
    pub dsh: &'a Path,
}

impl Plugin<'_> {
    /// The packages in the profile.
    fn packages(&self) -> Vec<String> {
        let file = self.engine.env().dsh_home.join("profiles").join(self.profile).join("package.json");
        let package: Value =
            std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        package["dependencies"].as_object().into_iter().flat_map(|packages| packages.keys().cloned()).collect()
    }

    fn dsh(&self, verb: &str, package: &str) -> Result<()> {
        let (env, program) = (self.engine.env(), self.dsh.display());
        let output = Command::new(self.dsh)
            .args(["plugin", "--profile", self.profile, verb, package])
            .env("DSH_HOME", &env.dsh_home)
            .output()
            .map_err(|error| {
                Problem::new("plugin", t!("{program} can't be started: {error}", "无法启动 {program}：{error}")).hint(
                    t!(
                        "name dsh's program with --dsh, or use `dsh-skills ui`, which needs no plugin",
                        "请用 --dsh 指定 dsh 程序，或使用无需插件的 `dsh-skills ui`"
                    ),
                )
            })?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
        Err(Problem {
            excerpt: Some(said),
            ..Problem::new("plugin", t!("`dsh plugin {verb}` failed", "`dsh plugin {verb}` 执行失败"))
        }
        .hint(t!("it needs pnpm on PATH", "它需要 PATH 中有 pnpm")))
    }

    pub fn install(&self) -> Result<Text> {
        let (env, profile) = (self.engine.env(), self.profile);
        if let Some(rival) = self.packages().iter().find(|package| package.rsplit('/').next() == Some(RIVAL)) {
            return Err(Problem::new("plugin", t!("the {profile} profile has {rival}, whose tool is also called skill_manage", "{profile} 配置中已有 {rival}，它的工具也叫 skill_manage")).hint(t!(
                "to switch, run `dsh plugin --profile {profile} remove {rival}` and then this command again; your skills stay as they are, on or off",
                "如要切换，请先运行 `dsh plugin --profile {profile} remove {rival}`，再重新运行本命令；现有技能及其开关状态保持不变"
            )));
        }
        let folder = env.dsh_home.join(PACKAGE);
        fs_err::create_dir_all(&folder)?;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let tool = json!({"name": tool::NAME, "description": tool::DESCRIPTION, "parameters": tool::schema(false)});
        let settings = json!({"tool": tool, "program": text(&std::env::current_exe()?), "dshHome": text(&env.dsh_home), "manifest": self.engine.named_manifest().map(text)});
        for (name, text) in assets::plugin()
            .into_iter()
            .chain([("settings.json", format!("{settings:#}\n")), (".gitignore", "*\n".into())])
        {
            fs_err::write(folder.join(name), text)?;
        }
        self.dsh("add", &text(&folder))?;
        Ok(t!(
            "The plugin is in dsh's {profile} profile. Restart dsh, and open Settings → Skills.",
            "插件已安装到 dsh 的 {profile} 配置。请重启 dsh，然后打开“设置 → 技能”。"
        ))
    }

    pub fn uninstall(&self) -> Result<Text> {
        let profile = self.profile;
        if self.packages().iter().any(|package| package == PACKAGE) {
            self.dsh("remove", PACKAGE)?;
        }
        Ok(t!(
            "The plugin is not in dsh's {profile} profile any more. Your skills are as they were.",
            "已从 dsh 的 {profile} 配置中移除插件。技能保持不变。"
        ))
    }
}
