//! What cures a problem, as data. A terminal, the panel and the agent tool each word it for their own reader.

use super::text::{Text, t};

/// What the reader can do about a problem.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Something to do outside this program, such as correcting a file. It reads the same everywhere.
    Advice(Text),
    /// Look up the skills' names.
    ListSkills,
    /// Apply the manifest first.
    ApplyFirst,
    /// Apply the manifest with the network on.
    ApplyOnline,
    /// Apply the manifest while the lock may change, and commit the lock.
    ApplyUnlocked,
    /// Start a manifest, or import the installed skills.
    StartManifest,
    /// Link the user's manifest to where it is now.
    RelinkManifest,
    /// Consent to the project's manifest.
    TrustManifest,
    /// Let the doctor repair it.
    Repair,
    /// Correct the file by hand, or try the doctor's repair.
    CorrectOrRepair,
    /// Correct the local edit to this skill, or discard it.
    CorrectOrDiscardEdit(String),
    /// Review what an update of this skill brings.
    ReviewUpdate(String),
    /// Move every pin.
    UpdateAll,
    /// Correct this key of the manifest, or move the pin if what it pinned has changed.
    CorrectKeyOrUpdate(&'static str),
    /// Look at both sides of a conflict in this skill, and choose one.
    ChooseSide {
        /// The skill.
        name: String,
        /// Whether the source's side comes with an update.
        is_update: bool,
    },
    /// Compare this skill with the copy that is in its place, and keep or replace that.
    CompareWithCopy(String),
    /// Move what is in this skill's way to history.
    ClearObstacle(String),
    /// Change the skill in the manifest that installed it, or take it over.
    TakeOver,
    /// Undo all the same, and send the later change to history.
    ForceUndo,
    /// Keep sources outside the roots.
    MoveSourceOut,
    /// Take all the source's skills, or pick some.
    PickSkills,
    /// Install the skill under another name.
    ChooseName,
    /// Install the skill under another name, or replace the one that has it.
    ChooseNameOrReplace,
    /// Add the skill at this path.
    AddPath {
        /// The folder or archive.
        path: String,
        /// The name to give it, if its own is taken.
        name: Option<String>,
    },
    /// Change the overriding line, or switch this layer off.
    SwitchLayerOff(String),
    /// Disable the skill, since it can't be changed.
    DisableInstead,
}

impl Remedy {
    /// The remedy for someone at a terminal. JSON output and `Display` use this wording too.
    pub fn on_command_line(&self) -> Text {
        match self {
            Self::Advice(text) => text.clone(),
            Self::ListSkills => t!("`dsh-skills list` shows the skills here", "`dsh-skills list` 可列出此处的技能"),
            Self::ApplyFirst => t!("run `dsh-skills apply` first", "请先运行 `dsh-skills apply`"),
            Self::ApplyOnline => {
                t!("run `dsh-skills apply` with the network on", "请在联网状态下运行 `dsh-skills apply`")
            }
            Self::ApplyUnlocked => t!(
                "run `dsh-skills apply` without --locked, and commit the lock",
                "请不带 --locked 运行 `dsh-skills apply`，并提交锁文件"
            ),
            Self::StartManifest => t!(
                "start one with `dsh-skills init`, or take over your skills with `dsh-skills import`",
                "请用 `dsh-skills init` 新建，或用 `dsh-skills import` 接管现有技能"
            ),
            Self::RelinkManifest => t!(
                "if the file moved, run `dsh-skills init --link FILE`",
                "如果文件已移动，请运行 `dsh-skills init --link FILE`"
            ),
            Self::TrustManifest => t!(
                "none of this manifest was applied. If you trust it, pass `-f skills.toml`, or make it your own with `dsh-skills init --link skills.toml`",
                "该清单未被应用。如果信任它，请加上 `-f skills.toml`，或用 `dsh-skills init --link skills.toml` 将其设为你的清单"
            ),
            Self::Repair => t!("`dsh-skills doctor --fix` cures this", "`dsh-skills doctor --fix` 可修复此问题"),
            Self::CorrectOrRepair => t!(
                "correct the file, or try `dsh-skills doctor --fix`",
                "请修正该文件，或尝试 `dsh-skills doctor --fix`"
            ),
            Self::CorrectOrDiscardEdit(name) => t!(
                "correct your edit, or discard it with `dsh-skills apply {name} --force`",
                "请修正你的修改，或用 `dsh-skills apply {name} --force` 放弃它"
            ),
            Self::ReviewUpdate(name) => t!(
                "review it with `dsh-skills update {name} --dry-run --diff`",
                "请用 `dsh-skills update {name} --dry-run --diff` 审查"
            ),
            Self::UpdateAll => t!("run `dsh-skills update` without names", "请运行不带名称的 `dsh-skills update`"),
            Self::CorrectKeyOrUpdate(key) => t!(
                "correct `{key}`; if what was pinned has changed or is gone, run `dsh-skills update`",
                "请更正 `{key}`；如果锁定的内容已改变或不存在，请运行 `dsh-skills update`"
            ),
            Self::ChooseSide { name, is_update } => {
                let (review, run) = match is_update {
                    true => (format!("update {name} --dry-run"), format!("update {name}")),
                    false => (format!("plan {name}"), format!("apply {name}")),
                };
                t!(
                    "see both sides with `dsh-skills {review} --diff`, then run `dsh-skills {run}` with --force for the source's side or --keep-mine for yours",
                    "用 `dsh-skills {review} --diff` 查看双方的改动，再运行 `dsh-skills {run}`：加 --force 采用来源的版本，加 --keep-mine 保留你的版本"
                )
            }
            Self::CompareWithCopy(name) => t!(
                "compare with `dsh-skills plan {name} --diff`; --force moves what differs to history, --keep-mine keeps it as a local edit",
                "用 `dsh-skills plan {name} --diff` 比较；--force 会将不同之处移入历史，--keep-mine 会将其保留为本地修改"
            ),
            Self::ClearObstacle(name) => t!(
                "`dsh-skills apply {name} --force` moves it to history",
                "`dsh-skills apply {name} --force` 会将它移入历史"
            ),
            Self::TakeOver => {
                t!("change it there, or pass --force to take it over", "请在该清单中修改，或加上 --force 接管")
            }
            Self::ForceUndo => t!(
                "nothing was undone; with --force, that later change goes to history",
                "未撤销任何内容；加上 --force 会将之后的改动移入历史"
            ),
            Self::MoveSourceOut => t!(
                "keep sources outside dsh's skill folders; `dsh-skills import` copies a skill out for you",
                "请将来源放在 dsh 的技能目录之外；`dsh-skills import` 可代为复制"
            ),
            Self::PickSkills => t!(
                "take them all with --all, or some with --skill NAME",
                "用 --all 全部添加，或用 --skill NAME 添加其中几个"
            ),
            Self::ChooseName => t!("give it another name with --name or --prefix", "请用 --name 或 --prefix 换个名称"),
            Self::ChooseNameOrReplace => t!(
                "give it another name with --name, or replace that one with --force",
                "请用 --name 换个名称，或用 --force 替换"
            ),
            Self::AddPath { path, name: None } => {
                t!("install it with `dsh-skills add {path}`", "请用 `dsh-skills add {path}` 安装")
            }
            Self::AddPath { path, name: Some(name) } => t!(
                "`dsh-skills add {path} --name {name}` takes it too",
                "可用 `dsh-skills add {path} --name {name}` 另行添加"
            ),
            Self::SwitchLayerOff(layer) => t!(
                "change that line, or run `dsh-skills layer off {layer}`",
                "请修改该行，或运行 `dsh-skills layer off {layer}`"
            ),
            Self::DisableInstead => t!("it can be disabled instead", "可以改为停用它"),
        }
    }
}
