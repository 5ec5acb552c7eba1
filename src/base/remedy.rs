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
    /// The same where a file can't be merged by hand.
    ChooseWholeSide {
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

/// A button that the panel shows beside a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Button {
    /// Opens the pending changes with their diff, and offers to apply them.
    Review,
    /// Runs the doctor's repairs.
    Repair,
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
                    "see both sides with `dsh-skills {review} --diff`, then run `dsh-skills merge {name}`, or `dsh-skills {run}` with --force for the source's side or --keep-mine for yours",
                    "用 `dsh-skills {review} --diff` 查看双方的改动，再运行 `dsh-skills merge {name}`，或运行 `dsh-skills {run}`：加 --force 采用来源的版本，加 --keep-mine 保留你的版本"
                )
            }
            Self::ChooseWholeSide { name, is_update } => t!(
                "run `dsh-skills {verb} {name}` with --force for the source's side or --keep-mine for yours",
                "请运行 `dsh-skills {verb} {name}`：加 --force 采用来源的版本，加 --keep-mine 保留你的版本",
                verb = if *is_update { "update" } else { "apply" }
            ),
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

    /// The remedy for someone in the panel, or `None` if there is nothing that they can do from there.
    pub(crate) fn in_panel(&self) -> Option<Text> {
        Some(match self {
            Self::Advice(text) if names_a_command(text) => return None,
            Self::Advice(text) => text.clone(),
            Self::ApplyFirst => t!("apply the pending changes first", "请先应用待应用的更改"),
            Self::ApplyOnline => t!("apply the pending changes with the network on", "请在联网状态下应用待应用的更改"),
            Self::RelinkManifest => t!("if the file moved, put it back", "如果文件已移动，请将它放回原处"),
            Self::TrustManifest => t!("none of this manifest was applied", "该清单未被应用"),
            Self::Repair => t!("this can be repaired, and Undo reverses the repair", "此问题可以修复，修复后也可撤销"),
            Self::CorrectOrRepair => t!("correct the file, or try a repair", "请修正该文件，或尝试修复"),
            Self::CorrectOrDiscardEdit(_) => t!("correct your edit", "请修正你的修改"),
            Self::CorrectKeyOrUpdate(key) => t!("check `{key}` in the manifest", "请检查清单中的 `{key}`"),
            Self::ChooseSide { .. } | Self::ChooseWholeSide { .. } => t!(
                "compare both sides, then edit your copy so that they agree",
                "请比较双方的改动，再修改你的副本使两者一致"
            ),
            Self::CompareWithCopy(_) => t!(
                "compare the two, and delete that copy if you want the source's",
                "请比较两者；如要采用来源的版本，请删除该副本"
            ),
            Self::ClearObstacle(_) => t!("move it out of the way", "请将它移走"),
            Self::TakeOver => t!("change it in that manifest", "请在该清单中修改"),
            Self::ForceUndo => {
                t!("nothing was undone; reverse that later change first", "未撤销任何内容；请先还原之后的改动")
            }
            Self::MoveSourceOut => t!("keep sources outside dsh's skill folders", "请将来源放在 dsh 的技能目录之外"),
            Self::ChooseName | Self::ChooseNameOrReplace => {
                t!("to keep both, change `name` in its SKILL.md", "如要同时保留两者，请修改其 SKILL.md 中的 `name`")
            }
            Self::AddPath { name: None, .. } => {
                t!("add it as a .zip with the Add button", "请用“添加”按钮以 .zip 形式添加它")
            }
            Self::SwitchLayerOff(_) => t!("change that line of the manifest", "请修改清单中的该行"),
            Self::DisableInstead => t!("you can turn it off instead", "可以改为停用它"),
            Self::ListSkills
            | Self::ApplyUnlocked
            | Self::StartManifest
            | Self::ReviewUpdate(_)
            | Self::UpdateAll
            | Self::PickSkills
            | Self::AddPath { name: Some(_), .. } => return None,
        })
    }

    /// The panel's button that carries out the remedy, or starts it.
    pub(crate) fn button(&self) -> Option<Button> {
        match self {
            Self::ApplyFirst | Self::ApplyOnline | Self::ChooseSide { .. } | Self::CompareWithCopy(_) => {
                Some(Button::Review)
            }
            Self::Repair | Self::CorrectOrRepair => Some(Button::Repair),
            _ => None,
        }
    }

    /// The remedy for a model that calls the agent tool, which speaks only English. It is `None` if the model can
    /// do nothing about the problem but report it.
    pub(crate) fn for_agent(&self) -> Option<&str> {
        Some(match self {
            Self::Advice(text) if names_a_command(text) => return None,
            Self::Advice(text) => text.en(),
            Self::ListSkills => "call this tool with `action` list to see the names",
            Self::ChooseName | Self::ChooseNameOrReplace => "pass another `name`",
            Self::DisableInstead => "pass `action` disable to turn it off instead",
            Self::ApplyFirst | Self::ApplyOnline => "ask the user to apply the manifest's pending changes first",
            Self::ChooseSide { .. } | Self::ChooseWholeSide { .. } | Self::CompareWithCopy(_) => {
                "ask the user which version to keep"
            }
            Self::SwitchLayerOff(_) => "ask the user to change that line",
            Self::ApplyUnlocked
            | Self::StartManifest
            | Self::RelinkManifest
            | Self::TrustManifest
            | Self::Repair
            | Self::CorrectOrRepair
            | Self::CorrectOrDiscardEdit(_)
            | Self::ReviewUpdate(_)
            | Self::UpdateAll
            | Self::CorrectKeyOrUpdate(_)
            | Self::ClearObstacle(_)
            | Self::TakeOver
            | Self::ForceUndo
            | Self::MoveSourceOut
            | Self::PickSkills
            | Self::AddPath { .. } => return None,
        })
    }
}

/// Whether advice names one of our commands or flags, and so is of use only on a command line.
fn names_a_command(advice: &Text) -> bool {
    let advice = advice.en();
    advice.contains("`dsh-skills ")
        || advice
            .split([' ', '`'])
            .any(|word| word.strip_prefix("--").is_some_and(|flag| flag.starts_with(char::is_alphabetic)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_command_line_is_told_of_commands_and_flags() {
        let name = || "pdf".to_owned();
        for remedy in [
            Remedy::Advice(Text::raw("leave out --shared")),
            Remedy::Advice(Text::raw("run `dsh-skills apply`")),
            Remedy::ListSkills,
            Remedy::ApplyFirst,
            Remedy::TrustManifest,
            Remedy::Repair,
            Remedy::CorrectOrDiscardEdit(name()),
            Remedy::ChooseSide { name: name(), is_update: true },
            Remedy::CompareWithCopy(name()),
            Remedy::ForceUndo,
            Remedy::ChooseNameOrReplace,
            Remedy::SwitchLayerOff(name()),
        ] {
            assert!(names_a_command(&remedy.on_command_line()), "{remedy:?}");
            assert!(!remedy.in_panel().is_some_and(|hint| names_a_command(&hint)), "{remedy:?}");
            assert!(!remedy.for_agent().is_some_and(|hint| names_a_command(&Text::raw(hint))), "{remedy:?}");
        }
    }

    #[test]
    fn plain_advice_reaches_every_reader() {
        let advice = Text::raw("start the file with `---`");
        let remedy = Remedy::Advice(advice.clone());
        assert_eq!(remedy.for_agent(), Some(advice.en()));
        assert_eq!(remedy.in_panel(), Some(advice));
    }
}
