//! The text of `doctor`.

use std::path::Path;

use console::style;

use super::cells::{one_line, thousands};
use super::problem::labelled;
use crate::base::text::plural;
use crate::base::{paths, t};
use crate::frontends::cli::language::{say, shown};
use crate::frontends::cli::stream::Stream;
use crate::frontends::table::{GAP, columns};
use crate::{Diagnosis, Env, Finding, Listing, Remedy, Scope, Skill};

/// How many of the costliest skills are named.
const COSTLIEST: usize = 5;

/// The offered skills that add the most tokens to each request.
pub(crate) fn costliest(listing: &Listing) -> Vec<&Skill> {
    let mut skills: Vec<_> = listing.skills.iter().filter(|skill| skill.offered && skill.tokens > 0).collect();
    skills.sort_by_key(|skill| std::cmp::Reverse(skill.tokens));
    skills.truncate(COSTLIEST);
    skills
}

pub(crate) fn diagnosis(env: &Env, diagnosis: &Diagnosis) -> String {
    let listing = &diagnosis.listing;
    let roots: Vec<_> = listing.roots.iter().map(|(scope, root)| root_row(env, listing, *scope, root)).collect();
    let mut out = format!("{}\n{}", style(say("roots", "技能目录")).bold(), columns(&roots, GAP));
    let costs: Vec<_> =
        costliest(listing).iter().map(|skill| vec![one_line(&skill.name), skill.tokens.to_string()]).collect();
    if !costs.is_empty() {
        let title = t!(
            "costliest, of about {tokens} tokens per request",
            "开销最大的技能（每次请求共约 {tokens} 个 token）",
            tokens = thousands(listing.tokens())
        );
        out += &format!("\n{}\n{}", style(shown(&title)).bold(), columns(&costs, GAP));
    }
    let mut out = Stream::Out.fit(out);
    out.extend(diagnosis.findings.iter().map(finding));
    let verdict = match diagnosis.findings.iter().filter(|finding| finding.loses_skill).count() {
        0 => t!("No skill is lost to dsh.", "没有技能被 dsh 遗漏。"),
        lost => t!("{lost} thing{s} to cure.", "有 {lost} 处需要处理。", s = plural(lost)),
    };
    format!("{out}\n{}\n", shown(&verdict))
}

fn root_row(env: &Env, listing: &Listing, scope: Scope, root: &Path) -> Vec<String> {
    let mut path = env.show(root);
    let real = env.show(&paths::real(root));
    if real != path {
        path += &format!(" → {real}");
    }
    let count = listing.skills.iter().filter(|skill| skill.scope == scope).count();
    let note = if root.is_dir() {
        t!("{count} skill{s}", "{count} 个技能", s = plural(count))
    } else {
        t!("not there", "不存在")
    };
    vec![scope.to_string(), one_line(&path), style(shown(&note)).dim().to_string()]
}

fn finding(finding: &Finding) -> String {
    let label =
        if finding.loses_skill { style(say("lost", "缺失")).red() } else { style(say("warning", "警告")).yellow() };
    let mut problem = finding.problem.clone();
    if finding.is_fixable() {
        problem = problem.remedy(Remedy::Repair);
    }
    format!("\n{}", labelled(label.bold(), &problem, Stream::Out))
}
