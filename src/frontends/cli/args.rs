//! The command line's grammar and help, and what its flags mean to the engine.
//!
//! clap would show a doc comment here as English help, so the types have plain comments.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueHint};
use clap_complete::ArgValueCandidates;

use super::candidates;
use super::language::say;
use crate::frontends::watch::service::Manager;
use crate::{Network, Options, Relocation, Scope, Side, Switch, Target};

fn example(lines: &str) -> String {
    let lines: String = lines.lines().map(|line| format!("\n  dsh-skills {line}")).collect();
    format!("{}{lines}", say("Examples:", "示例："))
}

fn scopes() -> impl clap::builder::TypedValueParser<Value = Scope> {
    use clap::builder::TypedValueParser;
    clap::builder::PossibleValuesParser::new(Scope::WRITABLE.map(Scope::key))
        .map(|key| Scope::from_key(&key).unwrap_or(Scope::Global))
}

fn any_scope() -> impl clap::builder::TypedValueParser<Value = Scope> {
    use clap::builder::TypedValueParser;
    let keys = Scope::WRITABLE.into_iter().chain([Scope::Bundled, Scope::Plugin]).map(Scope::key);
    clap::builder::PossibleValuesParser::new(keys)
        .map(|key| Scope::from_key(&key).unwrap_or(if key == "plugin" { Scope::Plugin } else { Scope::Bundled }))
}

fn skills() -> ArgValueCandidates {
    ArgValueCandidates::new(candidates::skills)
}

#[derive(Parser)]
#[command(name = "dsh-skills", version, arg_required_else_help = true, after_help = example("import\nadd obra/superpowers --all\ndisable 'writing-*'\nundo"))]
#[command(about = say("Makes DeepSeek Harness offer exactly the skills that skills.toml declares", "让 DeepSeek Harness 恰好提供 skills.toml 所声明的技能"))]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[arg(short, long, global = true, display_order = 100, value_hint = ValueHint::FilePath, help = say("Read this manifest alone, and trust it", "只读取并信任这份清单"))]
    pub file: Option<PathBuf>,
    #[arg(short = 'C', long, global = true, display_order = 101, value_name = "DIR", value_hint = ValueHint::DirPath, help = say("Run as if started in this folder", "视为在该文件夹中运行"))]
    pub cwd: Option<PathBuf>,
    #[arg(long, global = true, display_order = 102, help = say("Print JSON", "输出 JSON"))]
    pub json: bool,
    #[arg(short, long, global = true, display_order = 103, help = say("Give every skill and copy a row of its own", "逐个列出每个技能及其副本"))]
    pub verbose: bool,
}

// The flags of a command that changes something, and can show that first.
#[derive(Args)]
pub(super) struct Preview {
    #[arg(long, help = say("Show what would happen, and change nothing", "只显示将要发生的事，不做更改"))]
    pub dry_run: bool,
    #[command(flatten)]
    pub reconcile: Reconcile,
}

// The flags of every command that reconciles.
#[derive(Args)]
pub(super) struct Reconcile {
    #[arg(long, help = say("Show the text diff", "显示文本差异"))]
    pub diff: bool,
    #[arg(long, help = say("Use only the download cache", "只使用下载缓存"))]
    pub offline: bool,
}

// Who wins where a local edit and the source disagree.
#[derive(Args)]
pub(super) struct Sides {
    #[arg(long, help = say("Take the source's side; local edits go to history", "以来源为准；本地修改存入历史"))]
    pub force: bool,
    #[arg(long, conflicts_with = "force", help = say("Where an edit and the source collide, keep the edit", "修改与来源冲突时保留修改"))]
    pub keep_mine: bool,
}

// Which scope and manifest an edit goes to.
#[derive(Args)]
pub(super) struct TargetFlags {
    #[arg(long, value_parser = scopes(), help = say("The scope to change", "要更改的范围"))]
    pub scope: Option<Scope>,
    #[arg(long, help = say("Write the project's own manifest, for the whole team", "写入项目自己的清单，供整个团队使用"))]
    pub shared: bool,
}

// Names that narrow a command which otherwise takes every skill.
#[derive(Args)]
pub(super) struct Subset {
    #[arg(value_name = "NAME", add = skills(), help = say("Only these skills; patterns work", "只处理这些技能；可使用模式"))]
    pub names: Vec<String>,
}

// The arguments of a command that edits the skills that it names.
#[derive(Args)]
pub(super) struct SkillArgs {
    #[arg(value_name = "NAME", required = true, add = skills(), help = say("Skills, or patterns in quotes", "技能名，或带引号的模式"))]
    pub names: Vec<String>,
    #[command(flatten)]
    pub target: TargetFlags,
    #[command(flatten)]
    pub preview: Preview,
}

// The arguments of `move` and `copy`.
#[derive(Args)]
pub(super) struct Transfer {
    #[command(flatten)]
    pub edit: SkillArgs,
    #[arg(long, value_parser = scopes(), help = say("The scope to put them in; --scope is where they are", "目标范围；--scope 是它们当前所在的范围"))]
    pub to: Scope,
}

#[derive(Args)]
pub(super) struct Add {
    #[arg(value_hint = ValueHint::AnyPath, help = say("A folder, .md, archive, URL, git address, owner/repo or GitHub tree link", "文件夹、.md、压缩包、URL、git 地址、owner/repo 或 GitHub 目录链接"))]
    pub source: String,
    #[arg(long = "skill", value_name = "NAME", value_delimiter = ',', help = say("Take this skill, by name, pattern or path; repeatable", "按名称、模式或路径选择技能；可重复"))]
    pub skills: Vec<String>,
    #[arg(long, conflicts_with = "skills", help = say("Take every skill, as a collection", "以集合的形式添加全部技能"))]
    pub all: bool,
    #[arg(long, help = say("Install one skill under this name", "以该名称安装单个技能"))]
    pub name: Option<String>,
    #[arg(long, help = say("Put this before each name", "为每个名称加上该前缀"))]
    pub prefix: Option<String>,
    #[arg(long = "ref", value_name = "REF", help = say("A branch, tag or commit", "分支、标签或提交号"))]
    pub reference: Option<String>,
    #[arg(long, value_name = "DIR", help = say("The folder within the source", "来源中的文件夹"))]
    pub subdir: Option<String>,
    #[arg(long, value_parser = ["enabled", "disabled", "installed", "manual"], help = say("The state to declare", "要声明的状态"))]
    pub state: Option<String>,
    #[command(flatten)]
    pub target: TargetFlags,
    #[command(flatten)]
    pub sides: Sides,
    #[command(flatten)]
    pub preview: Preview,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    #[command(about = say("Show what `apply` would do", "显示 `apply` 将要做的事"), after_help = example("plan --diff\nplan --check --locked"))]
    Plan {
        #[command(flatten)]
        subset: Subset,
        #[arg(long, help = say("Exit with 3 if disk and manifest differ", "磁盘与清单不一致时以 3 退出"))]
        check: bool,
        #[arg(long, help = say("Fail if skills.lock would change", "skills.lock 需要更改时报错"))]
        locked: bool,
        #[command(flatten)]
        sides: Sides,
        #[command(flatten)]
        reconcile: Reconcile,
    },
    #[command(about = say("Make the disk what the manifest says", "使磁盘与清单一致"), after_help = example("apply\napply --locked --offline"))]
    #[command(aliases = ["sync"])]
    Apply {
        #[command(flatten)]
        subset: Subset,
        #[arg(long, help = say("Fail if skills.lock would change", "skills.lock 需要更改时报错"))]
        locked: bool,
        #[command(flatten)]
        sides: Sides,
        #[command(flatten)]
        preview: Preview,
    },
    #[command(about = say("List the skills that dsh finds here", "列出 dsh 在此处能找到的技能"), after_help = example("list\nlist pdf"))]
    #[command(aliases = ["ls"])]
    List {
        #[arg(help = say("Words to look for in names and descriptions", "在名称和描述中查找的词"))]
        query: Vec<String>,
        #[arg(long, value_parser = any_scope(), help = say("Only this scope", "只看该范围"))]
        scope: Option<Scope>,
    },
    #[command(about = say("Show one skill, and what decides its status", "显示一个技能，以及决定其状态的原因"), after_help = example("show review"))]
    Show {
        #[arg(add = skills(), help = say("The skill", "技能名"))]
        name: String,
        #[arg(long, value_parser = any_scope(), help = say("The copy in this scope", "该范围中的副本"))]
        scope: Option<Scope>,
    },
    #[command(about = say("Declare and install skills from a source", "从来源声明并安装技能"), after_help = example("add ~/Downloads/notes.zip\nadd anthropics/skills --skill pdf\nadd obra/superpowers --all --prefix sp-"))]
    #[command(aliases = ["install"])]
    Add(Add),
    #[command(about = say("Turn skills on", "启用技能"), after_help = example("enable review 'lark-*'\nenable pdf --scope workspace"))]
    Enable(SkillArgs),
    #[command(about = say("Turn skills off", "停用技能"), after_help = example("disable review 'lark-*'\ndisable pdf --scope workspace"))]
    Disable(SkillArgs),
    #[command(about = say("Remove skills to history; their sources stay", "将技能移入历史；来源不会被删除"), after_help = example("remove review"))]
    #[command(aliases = ["uninstall", "rm"])]
    Remove {
        #[command(flatten)]
        edit: SkillArgs,
        #[arg(short, long, help = say("Don't ask", "不询问"))]
        yes: bool,
    },
    #[command(about = say("Stop managing skills, and leave their files as they are", "停止管理技能，文件保持原样"), after_help = example("forget review\nforget --all"))]
    Forget {
        #[arg(value_name = "NAME", required_unless_present = "all", add = skills(), help = say("Skills, or patterns in quotes", "技能名，或带引号的模式"))]
        names: Vec<String>,
        #[arg(long, conflicts_with = "names", help = say("Forget every skill", "停止管理所有技能"))]
        all: bool,
        #[command(flatten)]
        target: TargetFlags,
        #[command(flatten)]
        preview: Preview,
    },
    #[command(about = say("Move skills to another scope", "将技能移到另一个范围"), after_help = example("move review --to workspace"))]
    Move(Transfer),
    #[command(about = say("Copy skills to another scope", "将技能复制到另一个范围"), after_help = example("copy review --to workspace --shared"))]
    Copy(Transfer),
    #[command(about = say("Start a manifest, or link to one in your dotfiles", "新建清单，或链接到 dotfiles 中的清单"), after_help = example("init\ninit --link ~/dotfiles/dsh/skills.toml"))]
    Init {
        #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help = say("Make this file your manifest, and apply it", "将该文件设为你的清单并应用"))]
        link: Option<PathBuf>,
        #[arg(long, conflicts_with = "link", help = say("Start the project's own manifest", "新建项目自己的清单"))]
        shared: bool,
        #[arg(long, requires = "link", help = say("Send the present manifest to history", "将现有清单移入历史"))]
        force: bool,
        #[command(flatten)]
        preview: Preview,
    },
    #[command(about = say("Take over the skills that are installed already", "接管已经安装的技能"), after_help = example("import\nimport --from ~/.claude/skills"))]
    Import {
        #[command(flatten)]
        subset: Subset,
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help = say("Copy in another agent's skills", "从其他 agent 的文件夹复制技能"))]
        from: Option<PathBuf>,
        #[command(flatten)]
        target: TargetFlags,
        #[command(flatten)]
        preview: Preview,
    },
    #[command(about = say("Move the lock forward, and apply", "更新锁文件并应用"), after_help = example("update --dry-run --diff\nupdate pdf"))]
    Update {
        #[command(flatten)]
        subset: Subset,
        #[command(flatten)]
        sides: Sides,
        #[command(flatten)]
        preview: Preview,
    },
    #[command(about = say("Save local edits and toggles beside the manifest", "将本地修改和开关保存到清单旁"), after_help = example("capture\ncapture review/notes.md"))]
    Capture {
        #[arg(value_name = "NAME[/FILE]", add = skills(), help = say("Only these skills; a file is taken even if it is new", "只处理这些技能；指明的文件即使是新文件也会保存"))]
        names: Vec<String>,
        #[command(flatten)]
        preview: Preview,
    },
    #[command(about = say("Settle a conflict by hand, in your editor or merge tool", "在编辑器或合并工具中手动解决冲突"), after_help = example("merge review\nmerge review --tool"))]
    Merge {
        #[arg(add = skills(), help = say("The skill", "技能名称"))]
        name: String,
        #[arg(long, help = say("Use git's merge tool instead of the editor", "使用 git 的合并工具，而不是编辑器"))]
        tool: bool,
        #[command(flatten)]
        preview: Preview,
    },
    #[command(subcommand, about = say("Switch groups of declarations on this machine", "在本机开关成组的声明"), after_help = example("layer on work"))]
    Layer(Layer),
    #[command(about = say("Reverse the last run; repeat to walk back", "撤销上一次运行；重复执行可继续回退"), after_help = example("undo"))]
    Undo {
        #[arg(long, help = say("Send later edits to history instead of refusing", "将之后的修改移入历史，而不是拒绝撤销"))]
        force: bool,
        #[arg(long, help = say("Show what would happen, and change nothing", "只显示将要发生的事，不做更改"))]
        dry_run: bool,
    },
    #[command(about = say("List past runs, or show where one keeps what it replaced", "列出历史运行，或显示某次运行替换下来的文件"), after_help = example("history\nhistory 12"))]
    History {
        #[arg(help = say("A run's number", "运行编号"))]
        run: Option<u64>,
        #[arg(short = 'n', long, default_value_t = 20, help = say("How many runs to list", "列出的条数"))]
        limit: usize,
    },
    #[command(about = say("Delete old history for good", "永久删除较早的历史"), after_help = example("gc\ngc --all"))]
    Gc {
        #[arg(long, default_value_t = 10, value_name = "RUNS", help = say("How many runs stay undoable", "保留多少次可撤销的运行"))]
        keep: usize,
        #[arg(long, conflicts_with = "keep", help = say("Delete all history, and the download cache", "删除全部历史和下载缓存"))]
        all: bool,
        #[arg(long, help = say("Show what would happen, and change nothing", "只显示将要发生的事，不做更改"))]
        dry_run: bool,
    },
    #[command(about = say("Find out why dsh doesn't show a skill", "查明 dsh 为何不显示某个技能"), after_help = example("doctor\ndoctor --fix"))]
    Doctor {
        #[arg(long, help = say("Cure what is plain; `undo` reverses it", "修复意图明确的问题；可用 `undo` 撤销"))]
        fix: bool,
    },
    #[command(about = say("Keep applying as things change", "持续监视并应用更改"), after_help = example("watch\nwatch --record --json"))]
    Watch(Watch),
    #[command(subcommand, about = say("Run `watch` at login", "登录时自动运行 `watch`"), after_help = example("service install"))]
    Service(Service),
    #[command(about = say("Serve the settings panel on this machine", "在本机提供设置面板"), after_help = example("ui --port 7810"))]
    Ui {
        #[arg(long, default_value_t = 0, hide_default_value = true, help = say("The port; by default a free one", "端口；默认任选一个空闲端口"))]
        port: u16,
        #[arg(long, help = say("Don't open a browser", "不打开浏览器"))]
        no_open: bool,
    },
    #[command(subcommand, about = say("Put the panel and the agent tool inside dsh", "将面板和 agent 工具装入 dsh"), after_help = example("plugin install --profile web"))]
    Plugin(Plugin),
    #[command(about = say("Serve the agent tool over MCP on standard input and output", "通过标准输入输出以 MCP 提供 agent 工具"), after_help = example("mcp"))]
    Mcp,
    #[command(about = say("Print a shell's completion script", "输出 shell 补全脚本"), after_help = example("completions bash >> ~/.bashrc"))]
    Completions {
        #[arg(value_parser = ["bash", "zsh", "fish", "powershell", "elvish"], help = say("The shell", "shell 类型"))]
        shell: String,
    },
    #[command(about = say("Write the man pages to a folder", "将 man 手册写入文件夹"), after_help = example("man ~/.local/share/man/man1"))]
    Man {
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath, help = say("Where to write them", "写入的位置"))]
        folder: PathBuf,
    },
    #[command(about = say("Print the manifest's JSON Schema", "输出清单的 JSON Schema"), after_help = example("schema > skills.schema.json"))]
    Schema,
    /// Answers the plugin's calls on standard input and output.
    #[command(hide = true)]
    Rpc,
}

#[derive(Args)]
pub(super) struct LayerSwitch {
    #[arg(add = ArgValueCandidates::new(candidates::layers), help = say("The layer", "层的名称"))]
    pub name: String,
    #[command(flatten)]
    pub preview: Preview,
}

#[derive(Subcommand)]
pub(super) enum Layer {
    #[command(about = say("Put a layer in force", "启用一个层"), after_help = example("layer on work"))]
    On(LayerSwitch),
    #[command(about = say("Take a layer out of force", "停用一个层"), after_help = example("layer off work"))]
    Off(LayerSwitch),
    #[command(about = say("Let a layer's `when` decide again", "恢复由层的 `when` 决定"), after_help = example("layer auto work"))]
    Auto(LayerSwitch),
    #[command(about = say("List the layers", "列出所有层"), after_help = example("layer list"))]
    List,
}

#[derive(Args)]
pub(super) struct Watch {
    #[arg(long, help = say("Write other tools' toggles to the manifest instead of putting them back", "将其他工具所做的开关写入清单，而不是改回"))]
    pub record: bool,
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, default_missing_value = "1", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    #[arg(help = say("Look at intervals, for filesystems without events", "定时检查，适用于没有文件事件的文件系统"))]
    pub poll: Option<u64>,
}

#[derive(Subcommand)]
pub(super) enum Service {
    #[command(about = say("Install and start the service", "安装并启动服务"), after_help = example("service install --record\nservice install --print systemd"))]
    Install {
        #[command(flatten)]
        watch: Watch,
        #[arg(long, value_name = "MANAGER", help = say("Only print the definition for this service manager", "只输出该服务管理器所用的定义"))]
        print: Option<Manager>,
    },
    #[command(about = say("Stop and remove the service", "停止并移除服务"), after_help = example("service uninstall"))]
    Uninstall,
    #[command(about = say("Say whether it is installed and running", "显示服务是否已安装、是否在运行"), after_help = example("service status"))]
    Status,
}

#[derive(Args)]
pub(super) struct Profile {
    #[arg(long, default_value = "web", value_parser = ["web", "desktop", "headless"], help = say("dsh's profile", "dsh 的配置（profile）"))]
    pub profile: String,
    #[arg(long, value_name = "PROGRAM", default_value = "dsh", help = say("dsh's program", "dsh 程序"))]
    pub dsh: PathBuf,
}

#[derive(Subcommand)]
pub(super) enum Plugin {
    #[command(about = say("Add the plugin to a profile, or bring it up to date", "将插件加入某个配置，或更新插件"), after_help = example("plugin install --profile desktop"))]
    Install(Profile),
    #[command(about = say("Take the plugin out of a profile", "从某个配置中移除插件"), after_help = example("plugin uninstall --profile web"))]
    Uninstall(Profile),
    /// Writes the npm tarballs, for `packaging/pack`.
    #[command(hide = true)]
    Pack { programs: PathBuf, folder: PathBuf },
}

impl Reconcile {
    pub fn options(&self) -> Options {
        let network = if self.offline { Network::Offline } else { Network::Online };
        Options { diff: self.diff, network, ..Options::default() }
    }
}

impl Preview {
    pub fn options(&self) -> Options {
        Options { dry_run: self.dry_run, ..self.reconcile.options() }
    }
}

impl Sides {
    pub fn side(&self) -> Side {
        if self.keep_mine { Side::Mine } else { forced(self.force) }
    }
}

/// The side that `--force` stands for.
pub(super) fn forced(force: bool) -> Side {
    if force { Side::Source } else { Side::Neither }
}

impl TargetFlags {
    pub fn target(&self) -> Target {
        Target { scope: self.scope, shared: self.shared }
    }
}

impl SkillArgs {
    pub fn switch(&self) -> Switch {
        Switch { names: self.names.clone(), target: self.target.target() }
    }
}

impl Transfer {
    pub fn relocation(&self) -> Relocation {
        let to = Target { scope: Some(self.to), shared: self.edit.target.shared };
        Relocation { names: self.edit.names.clone(), from: self.edit.target.scope, to }
    }
}
