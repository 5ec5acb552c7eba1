//! Results as text for people. Whatever comes from a user or a skill passes through [`printable`].

use std::fmt::Write as _;
use std::io::Write as _;

use console::{Color, style};

use super::{lang, say};
use crate::base::text::{plural, printable, some_of};
use crate::base::{Env, HashSet, Problem, Text, paths, t};
use crate::engine::{Details, Diagnosis, LayerInfo, Listing, Report, Skill, Status};
use crate::frontends::markdown::{self, columns};
use crate::host::Scope;
use crate::host::frontmatter::folded;
use crate::plan::{Action, Catalog, Change};
use crate::transaction::history::{HistoryChange, Run};

/// A closed pipe is the reader's choice, and no error.
pub(super) fn to_stdout(text: &str) {
    let _closed = std::io::stdout().write_all(text.as_bytes());
}

pub(super) fn to_stderr(text: &str) {
    let _closed = std::io::stderr().write_all(text.as_bytes());
}

pub(super) fn shown(text: &Text) -> String {
    printable(text.get(lang())).into_owned()
}

fn line(text: &str) -> String {
    printable(text).replace('\n', "\\n")
}

pub(super) fn problem(problem: &Problem) -> String {
    labelled(problem, style(say("error", "错误")).red().bold().for_stderr().to_string())
}

fn labelled(problem: &Problem, label: String) -> String {
    let mut out = format!("{label}: {}\n", shown(&problem.message));
    out.extend(problem.excerpt.iter().map(|excerpt| format!("{}\n", printable(excerpt))));
    out.extend(
        problem
            .remedy
            .iter()
            .map(|remedy| format!("  {}: {}\n", say("hint", "提示"), shown(&remedy.on_command_line()))),
    );
    out
}

fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

fn heading(env: &Env, scope: Scope, root: &std::path::Path) -> String {
    let place = match scope {
        Scope::Plugin => say("from dsh's plugins and customSkillDirs", "来自 dsh 的插件和 customSkillDirs").into(),
        _ => line(&env.show(root)),
    };
    format!("{}  {}\n", style(scope).bold(), style(place).dim())
}

fn action(action: Action) -> String {
    let (sign, colour, chinese) = match action {
        Action::Install => ('+', Color::Green, "安装"),
        Action::Enable => ('+', Color::Green, "启用"),
        Action::Update => ('~', Color::Yellow, "更新"),
        Action::Restore => ('~', Color::Yellow, "恢复"),
        Action::Repair => ('~', Color::Yellow, "修复"),
        Action::Adopt => ('=', Color::Cyan, "接管"),
        Action::Capture => ('>', Color::Cyan, "保存"),
        Action::Remove => ('-', Color::Red, "移除"),
        Action::Disable => ('-', Color::Red, "停用"),
    };
    style(format!("{sign} {}", say(action.key(), chinese))).fg(colour).to_string()
}

/// One change, for a log.
pub(super) fn change(change: &Change) -> String {
    format!(
        "{}  {}  {}  {}",
        action(change.action),
        change.scope,
        line(&change.name),
        line(Text::list(&change.details).get(lang()))
    )
    .trim_end()
    .to_owned()
}

pub(super) fn report(env: &Env, report: &Report) -> String {
    let mut groups = std::collections::BTreeMap::<_, Vec<Vec<String>>>::new();
    for change in &report.changes {
        let rows = groups.entry((change.scope.in_project(), change.scope, &change.root)).or_default();
        rows.push(vec![action(change.action), line(&change.name), line(Text::list(&change.details).get(lang()))]);
        rows.extend(change.flags.iter().map(|flag| {
            vec![String::new(), String::new(), style(format!("! {}", shown(flag))).yellow().bold().to_string()]
        }));
    }
    let changed: HashSet<_> = report
        .changes
        .iter()
        .filter(|change| change.action == Action::Update)
        .map(|change| (&change.name, &change.root))
        .collect();
    for modified in report.modified.iter().filter(|modified| !changed.contains(&(&modified.name, &modified.root))) {
        let row = vec![
            style(say("* modified", "* 已修改")).magenta().to_string(),
            line(&modified.name),
            line(&some_of(&modified.files)),
        ];
        groups.entry((modified.scope.in_project(), modified.scope, &modified.root)).or_default().push(row);
    }
    let mut out: String =
        groups.into_iter().map(|((_, scope, root), rows)| heading(env, scope, root) + &columns(&rows, "  ")).collect();
    if !report.files.is_empty() {
        let files: Vec<_> = report.files.iter().map(|file| line(&env.show(file))).collect();
        let verb = if report.dry_run { say("would change", "将更改") } else { say("changed", "已更改") };
        let _ = writeln!(out, "{}", style(format!("{verb} {}", some_of(&files))).dim());
    }
    out.extend(report.notes.iter().map(|note| format!("{}: {}\n", style(say("note", "注意")).cyan(), shown(note))));
    if !report.diff.is_empty() {
        out += "\n";
        out.extend(report.diff.lines().map(|text| match text.chars().next() {
            Some('+') => format!("{}\n", style(printable(text)).green()),
            Some('-') => format!("{}\n", style(printable(text)).red()),
            Some('@') => format!("{}\n", style(printable(text)).cyan()),
            _ => format!("{}\n", printable(text)),
        }));
    }
    if !out.is_empty() {
        out += "\n";
    }
    out + &summary(&report.catalog, report.dry_run, report.unchanged)
}

fn summary(catalog: &Catalog, is_future: bool, unchanged: usize) -> String {
    let Catalog { offered, appear, vanish, tokens, tokens_before } = catalog;
    let parenthesized =
        |parts: Vec<String>| if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(" ")) };
    let signed = |plus: usize, minus: usize| {
        parenthesized(
            [('+', plus), ('-', minus)]
                .into_iter()
                .filter(|(_, count)| *count > 0)
                .map(|(sign, count)| format!("{sign}{}", grouped(count)))
                .collect(),
        )
    };
    let (skills, cost) = (
        signed(appear.len(), vanish.len()),
        signed(tokens.saturating_sub(*tokens_before), tokens_before.saturating_sub(*tokens)),
    );
    let mut out = String::new();
    for (label, names) in [(say("appear", "新增"), appear), (say("vanish", "消失"), vanish)]
        .into_iter()
        .filter(|(_, names)| !names.is_empty() && is_future)
    {
        let _ = writeln!(out, "{label}: {}", some_of(names));
    }
    let verb = if is_future { t!("will offer", "将提供") } else { t!("offers", "现提供") };
    let (s, offered, tokens, verb) = (plural(*offered), grouped(*offered), grouped(*tokens), verb.get(lang()));
    // Without the plugin's report, dsh may have skills that no folder of ours shows.
    let is_none = catalog.offered == 0;
    out += if is_none {
        t!("dsh {verb} no skill from its skill folders{skills}.", "dsh 的技能目录{verb} 0 个技能{skills}。")
    } else {
        t!(
            "dsh {verb} {offered} skill{s}{skills}, about {tokens} tokens per request{cost}.",
            "dsh {verb} {offered} 个技能{skills}，每次请求约 {tokens} 个 token{cost}。"
        )
    }
    .get(lang());
    out.extend(
        (unchanged > 0).then(|| shown(&t!(" {count} unchanged.", "{count} 个未变。", count = grouped(unchanged)))),
    );
    out + "\n"
}

fn status(status: Status) -> String {
    let (chinese, colour) = match status {
        Status::Active => ("启用", Color::Green),
        Status::Manual => ("手动", Color::Cyan),
        Status::Disabled => ("停用", Color::Color256(8)),
        Status::Shadowed => ("被遮蔽", Color::Yellow),
        Status::Invalid => ("无效", Color::Red),
    };
    style(say(status.key(), chinese)).fg(colour).to_string()
}

pub(super) fn listing(env: &Env, listing: &Listing) -> String {
    let width = console::Term::stdout().size_checked().map(|(_, columns)| usize::from(columns));
    let mut out = String::new();
    for (scope, root) in listing.roots.iter().chain([&(Scope::Plugin, Default::default())]) {
        let skills: Vec<_> = listing.skills.iter().filter(|skill| skill.scope == *scope).collect();
        let room = width.map(|width| {
            width.saturating_sub(15 + skills.iter().map(|skill| skill.name.len().min(48)).max().unwrap_or(0)).max(20)
        });
        let row = |skill: &&Skill| {
            let about = line(&skill.reason.as_ref().map_or_else(
                || folded(&skill.description).take(room.unwrap_or(100) + 1).collect(),
                |reason| reason.get(lang()).to_owned(),
            ));
            let about = if skill.reason.is_some() {
                about
            } else {
                console::truncate_str(&about, room.unwrap_or(100), "…").into_owned()
            };
            vec![status(skill.status), line(&skill.name), style(about).dim().to_string()]
        };
        if !skills.is_empty() {
            out += &heading(env, *scope, root);
            out += &columns(&skills.iter().map(row).collect::<Vec<_>>(), "  ");
        }
    }
    let (count, offered, tokens) = (
        listing.skills.len(),
        grouped(listing.skills.iter().filter(|skill| skill.offered).count()),
        grouped(listing.tokens()),
    );
    let total = match count {
        0 => t!(
            "No skills found in dsh's skill folders. `dsh-skills add` installs one.",
            "dsh 的技能目录中没有技能。可用 `dsh-skills add` 安装。"
        ),
        _ => t!(
            "\ndsh offers {offered} of these {count}, about {tokens} tokens per request.",
            "\n共 {count} 个，dsh 提供其中 {offered} 个，每次请求约 {tokens} 个 token。",
            count = grouped(count)
        ),
    };
    out + total.get(lang()) + "\n"
}

pub(super) fn details(env: &Env, details: &Details) -> String {
    let skill = &details.skill;
    let row = |label: &str, value: String| vec![style(label).dim().to_string(), value];
    let mut facts = vec![row(say("status", "状态"), format!("{}  ({})", status(skill.status), skill.scope))];
    facts.extend(details.decided_by.iter().map(|reason| row(say("because", "原因"), shown(reason))));
    facts.push(row(say("path", "路径"), line(&env.show(&skill.path))));
    facts.extend(details.origin.iter().map(|origin| row(say("origin", "来源"), line(origin))));
    facts.push(row(
        say("cost", "开销"),
        shown(&t!(
            "about {tokens} tokens per request while active",
            "启用时每次请求约 {tokens} 个 token",
            tokens = skill.tokens
        )),
    ));
    let frontmatter: Vec<_> = details
        .frontmatter
        .iter()
        .map(|(key, value)| row(&line(key), line(&folded(value).collect::<String>())))
        .collect();
    let files: Vec<_> = details
        .files
        .iter()
        .map(|(path, size)| vec![line(path), style(indicatif::HumanBytes(*size)).dim().to_string()])
        .collect();
    let sections =
        [(line(&skill.name), facts), ("frontmatter".into(), frontmatter), (say("files", "文件").into(), files)];
    let out: String = sections
        .iter()
        .filter(|(_, rows)| !rows.is_empty())
        .map(|(title, rows)| format!("{}\n{}\n", style(title).bold(), columns(rows, "  ")))
        .collect();
    out + &markdown::to_terminal(&details.body) + "\n"
}

pub(super) fn layers(layers: &[LayerInfo]) -> String {
    let row = |layer: &LayerInfo| {
        let why = match (layer.switched, layer.conditional) {
            (true, _) => say("switched on this machine", "已在本机手动设置"),
            (false, true) => say("by its `when`", "由 `when` 决定"),
            (false, false) => "",
        };
        vec![
            if layer.active { style(say("on", "启用")).green() } else { style(say("off", "停用")).dim() }.to_string(),
            line(&layer.name),
            why.into(),
        ]
    };
    if layers.is_empty() {
        say("The manifest has no layers.\n", "清单中没有层。\n").into()
    } else {
        columns(&layers.iter().map(row).collect::<Vec<_>>(), "")
    }
}

pub(super) fn history(runs: &[Run]) -> String {
    let row = |run: &Run| {
        let time = run.time.parse::<jiff::Timestamp>().map_or(run.time.clone(), |time| {
            time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
        });
        let deed = |deed: &HistoryChange| {
            format!(
                "{} {}",
                Action::from_key(&deed.action).map_or_else(|| line(&deed.action), action),
                line(&deed.name)
            )
        };
        let deeds = some_of(&run.changes.iter().map(deed).collect::<Vec<_>>());
        let command = run.undoes.map_or_else(|| line(&run.command), |id| format!("undo {id}"))
            + if run.undone { say(" (undone)", "（已撤销）") } else { "" };
        vec![style(run.id).bold().to_string(), style(time).dim().to_string(), command, deeds]
    };
    if runs.is_empty() {
        say("No runs yet.\n", "还没有运行记录。\n").into()
    } else {
        columns(&runs.iter().map(row).collect::<Vec<_>>(), "")
    }
}

/// The active skills that cost the most.
pub(super) fn costliest(listing: &Listing) -> Vec<&Skill> {
    let mut skills: Vec<_> = listing.skills.iter().filter(|skill| skill.offered && skill.tokens > 0).collect();
    skills.sort_by_key(|skill| std::cmp::Reverse(skill.tokens));
    skills.truncate(5);
    skills
}

pub(super) fn diagnosis(env: &Env, Diagnosis { listing, findings }: &Diagnosis) -> String {
    let root = |(scope, root): &(Scope, std::path::PathBuf)| {
        let (count, real) = (listing.skills.iter().filter(|skill| skill.scope == *scope).count(), paths::real(root));
        let note = if root.is_dir() {
            t!("{count} skill{s}", "{count} 个技能", s = plural(count))
        } else {
            t!("not there", "不存在")
        };
        let link = if env.show(&real) == env.show(root) { String::new() } else { format!(" → {}", env.show(&real)) };
        vec![scope.to_string(), line(&(env.show(root) + &link)), style(shown(&note)).dim().to_string()]
    };
    let mut out = format!(
        "{}\n{}",
        style(say("roots", "技能目录")).bold(),
        columns(&listing.roots.iter().map(root).collect::<Vec<_>>(), "  ")
    );
    let costs: Vec<_> =
        costliest(listing).iter().map(|skill| vec![line(&skill.name), skill.tokens.to_string()]).collect();
    if !costs.is_empty() {
        let title = t!(
            "costliest, of about {tokens} tokens per request",
            "开销最大的技能（每次请求共约 {tokens} 个 token）",
            tokens = grouped(listing.tokens())
        );
        let _ = write!(out, "\n{}\n{}", style(shown(&title)).bold(), columns(&costs, "  "));
    }
    for finding in findings {
        let label = if finding.loses_skill {
            style(say("lost", "缺失")).red()
        } else {
            style(say("warning", "警告")).yellow()
        };
        let fixable = finding
            .is_fixable()
            .then(|| t!("`dsh-skills doctor --fix` cures this", "`dsh-skills doctor --fix` 可修复此问题"));
        let _ = write!(out, "\n{}", labelled(&finding.problem.clone().hint(fixable), label.bold().to_string()));
    }
    let lost = findings.iter().filter(|finding| finding.loses_skill).count();
    let verdict = if lost == 0 {
        t!("No skill is lost to dsh.", "没有技能被 dsh 遗漏。")
    } else {
        t!("{lost} thing{s} to cure.", "有 {lost} 处需要处理。", s = plural(lost))
    };
    format!("{out}\n{}\n", verdict.get(lang()))
}
