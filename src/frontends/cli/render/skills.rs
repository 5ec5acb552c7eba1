//! The text of `list` and `show`.

use std::path::PathBuf;

use console::{Color, style};

use super::cells::{one_line, scope_heading, thousands};
use crate::base::t;
use crate::frontends::cli::language::{lang, say, shown};
use crate::frontends::cli::stream::Stream;
use crate::frontends::markdown;
use crate::frontends::table::{self, GAP, columns};
use crate::host::frontmatter::folded;
use crate::{Details, Env, Listing, Scope, Skill, Status};

/// How much of a description `list` shows where the output has no width.
const USUAL_DESCRIPTION: usize = 100;
/// How much of a description `list` shows, however long the names are.
const SHORTEST_DESCRIPTION: usize = 20;

fn status(status: Status) -> String {
    let label = |chinese, colour| style(say(status.key(), chinese)).fg(colour).to_string();
    match status {
        Status::Active => label("启用", Color::Green),
        Status::Manual => label("手动", Color::Cyan),
        Status::Disabled => label("停用", Color::Color256(8)),
        Status::Shadowed => label("被遮蔽", Color::Yellow),
        Status::Invalid => label("无效", Color::Red),
    }
}

pub(crate) fn listing(env: &Env, listing: &Listing) -> String {
    let mut out = String::new();
    for (scope, root) in listing.roots.iter().chain([&(Scope::Plugin, PathBuf::new())]) {
        let skills: Vec<_> = listing.skills.iter().filter(|skill| skill.scope == *scope).collect();
        if skills.is_empty() {
            continue;
        }
        let room = room_for_descriptions(&skills);
        let rows: Vec<_> = skills.iter().map(|skill| row(skill, room)).collect();
        out += &scope_heading(env, *scope, root);
        out += &columns(&rows, GAP);
    }
    let total = match listing.skills.len() {
        0 => t!(
            "No skills found in dsh's skill folders. `dsh-skills add` installs one.",
            "dsh 的技能目录中没有技能。可用 `dsh-skills add` 安装。"
        ),
        count => t!(
            "\ndsh offers {offered} of these {count}, about {tokens} tokens per request.",
            "\n共 {count} 个，dsh 提供其中 {offered} 个，每次请求约 {tokens} 个 token。",
            count = thousands(count),
            offered = thousands(listing.skills.iter().filter(|skill| skill.offered).count()),
            tokens = thousands(listing.tokens()),
        ),
    };
    Stream::Out.fit(out + total.get(lang()) + "\n")
}

/// The width that is left beside the statuses and names of these skills.
fn room_for_descriptions(skills: &[&Skill]) -> usize {
    let Some(width) = Stream::Out.width() else { return USUAL_DESCRIPTION };
    let names = skills.iter().map(|skill| table::width(&skill.name).min(table::WIDEST_COLUMN)).max().unwrap_or(0);
    let taken = "disabled".len() + names + 3 * GAP.len();
    width.saturating_sub(taken + 1).max(SHORTEST_DESCRIPTION)
}

/// A description is cut to `room`. The reason why a skill is not active takes its place, and is never cut.
fn row(skill: &Skill, room: usize) -> Vec<String> {
    let about = match &skill.reason {
        Some(reason) => one_line(reason.get(lang())),
        None => {
            let start: String = folded(&skill.description).take(room + 1).collect();
            console::truncate_str(&one_line(&start), room, "…").into_owned()
        }
    };
    vec![status(skill.status), one_line(&skill.name), style(about).dim().to_string()]
}

pub(crate) fn details(env: &Env, details: &Details) -> String {
    let skill = &details.skill;
    let row = |label: &str, value: String| vec![style(label).dim().to_string(), value];
    let mut facts = vec![row(say("status", "状态"), format!("{}  ({})", status(skill.status), skill.scope))];
    for reason in &details.decided_by {
        facts.push(row(say("because", "原因"), shown(reason)));
    }
    facts.push(row(say("path", "路径"), one_line(&env.show(&skill.path))));
    if let Some(origin) = &details.origin {
        facts.push(row(say("origin", "来源"), one_line(origin)));
    }
    let cost = t!(
        "about {tokens} tokens per request while active",
        "启用时每次请求约 {tokens} 个 token",
        tokens = skill.tokens
    );
    facts.push(row(say("cost", "开销"), shown(&cost)));

    let frontmatter = details
        .frontmatter
        .iter()
        .map(|(key, value)| row(&one_line(key), one_line(&folded(value).collect::<String>())));
    let files = details
        .files
        .iter()
        .map(|(path, size)| vec![one_line(path), style(indicatif::HumanBytes(*size)).dim().to_string()]);
    let mut out = section(&one_line(&skill.name), facts);
    out += &section("frontmatter", frontmatter.collect());
    out += &section(say("files", "文件"), files.collect());
    Stream::Out.fit(out + &markdown::to_terminal(&details.body) + "\n")
}

/// A table under a title, or nothing if it has no rows.
fn section(title: &str, rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() { String::new() } else { format!("{}\n{}\n", style(title).bold(), columns(&rows, GAP)) }
}
