//! What a run did, or would do.

use std::collections::BTreeMap;
use std::path::Path;

use console::style;

use super::cells::{one_line, scope_heading, thousands};
use super::changes::{self, Row};
use crate::base::text::{plural, printable, some_of};
use crate::base::{HashSet, t};
use crate::frontends::cli::language::{lang, say, shown};
use crate::frontends::cli::stream::Stream;
use crate::frontends::table::columns;
use crate::{Action, Engine, Env, Modified, Problem, Report, Scope, Text};

/// How much of a report is spelled out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// What this run did. The standing edits and problems of other skills are only counted.
    ThisRun,
    /// Also the standing edits and problems of every skill, as `plan` shows them.
    AllSkills,
    /// All that, with no row folded.
    Everything,
}

/// A report, divided into what is listed and what is only counted.
pub(crate) struct View<'a> {
    report: &'a Report,
    rows: Vec<Row<'a>>,
    edits: Vec<&'a Modified>,
    problems: Vec<&'a Problem>,
    other_edits: usize,
    other_problems: usize,
}

impl<'a> View<'a> {
    pub fn new(report: &'a Report, detail: Detail) -> Self {
        let rows = match detail {
            Detail::Everything => changes::unfolded(&report.changes),
            Detail::ThisRun | Detail::AllSkills => changes::folded(&report.changes),
        };
        let mut view =
            Self { report, rows, edits: Vec::new(), problems: Vec::new(), other_edits: 0, other_problems: 0 };

        // The run is about the skills that its request named, and those that it changed.
        let mut concerned: HashSet<&String> = report.subjects.iter().flatten().collect();
        concerned.extend(report.changes.iter().map(|change| &change.name));
        let is_listed = |name: &String| detail != Detail::ThisRun || concerned.contains(name);

        let updates = report.changes.iter().filter(|change| change.action == Action::Update);
        let updated: HashSet<_> = updates.map(|change| (&change.name, &change.root)).collect();
        for skill in &report.modified {
            if !is_listed(&skill.name) {
                view.other_edits += 1;
            } else if !updated.contains(&(&skill.name, &skill.root)) {
                // An update's own row says what became of the edit.
                view.edits.push(skill);
            }
        }
        for problem in &report.problems {
            match &problem.name {
                // A request without subjects is about every skill, so each problem is one of its own failures.
                Some(name) if report.subjects.is_some() && !is_listed(name) => view.other_problems += 1,
                _ => view.problems.push(problem),
            }
        }
        view
    }

    /// The problems to print on standard error.
    pub fn problems(&self) -> impl Iterator<Item = &'a Problem> {
        self.problems.iter().copied()
    }

    /// The text for standard output.
    pub fn text(&self, engine: &Engine) -> String {
        let report = self.report;
        let mut out = self.tables(engine.env());
        if self.rows.iter().any(Row::is_folded) {
            out +=
                &format!("{}\n", style(say("--verbose gives each skill a row", "加上 --verbose 可逐个列出技能")).dim());
        }
        if !report.files.is_empty() {
            let files: Vec<_> = report.files.iter().map(|file| one_line(&engine.env().show(file))).collect();
            let verb = if report.dry_run { say("would change", "将更改") } else { say("changed", "已更改") };
            out += &format!("{}\n", style(format!("{verb} {}", some_of(&files))).dim());
        }
        for note in report.notes.iter().chain(&self.count_of_others(engine)) {
            out += &format!("{}: {}\n", style(say("note", "注意")).cyan(), shown(note));
        }
        let mut out = Stream::Out.fit(out);
        if !report.diff.is_empty() {
            out += "\n";
            out.extend(report.diff.lines().map(diff_line));
        }
        if !out.is_empty() {
            out += "\n";
        }
        out + &Stream::Out.fit(summary(report))
    }

    /// One table for each root, with the user's scopes before the project's.
    fn tables(&self, env: &Env) -> String {
        let mut tables = BTreeMap::<_, Vec<Vec<String>>>::new();
        let key = |scope: Scope, root: &'a Path| (scope.in_project(), scope, root);
        for row in &self.rows {
            let change = row.changes[0];
            tables.entry(key(change.scope, &change.root)).or_default().extend(row.lines());
        }
        for skill in &self.edits {
            let label = style(say("* modified", "* 已修改")).magenta().to_string();
            let line = vec![label, one_line(&skill.name), one_line(&some_of(&skill.files))];
            tables.entry(key(skill.scope, &skill.root)).or_default().push(line);
        }
        tables
            .into_iter()
            .map(|((_, scope, root), lines)| scope_heading(env, scope, root) + &columns(&lines, "  "))
            .collect()
    }

    /// The one line that stands for what is not listed.
    fn count_of_others(&self, engine: &Engine) -> Option<Text> {
        let mut counts = Vec::new();
        if let count @ 1.. = self.other_edits {
            counts.push(t!("{count} skill{s} with local edits", "{count} 个技能有本地修改", s = plural(count)));
        }
        if let count @ 1.. = self.other_problems {
            counts.push(t!("{count} problem{s} with other skills", "其他技能有 {count} 个问题", s = plural(count)));
        }
        if counts.is_empty() {
            return None;
        }
        let plan = match engine.named_manifest() {
            Some(file) if file.to_string_lossy().contains(' ') => format!("dsh-skills plan -f \"{}\"", file.display()),
            Some(file) => format!("dsh-skills plan -f {}", file.display()),
            None => "dsh-skills plan".to_owned(),
        };
        Some(t!(
            "{counts}; see `{plan}`",
            "{counts}；详见 `{plan}`",
            counts = Text::list(&counts).get(lang()).to_owned()
        ))
    }
}

/// A diff is never wrapped, so that it can still be applied.
fn diff_line(line: &str) -> String {
    let plain = style(printable(line));
    let coloured = match line.chars().next() {
        Some('+') => plain.green(),
        Some('-') => plain.red(),
        Some('@') => plain.cyan(),
        _ => plain,
    };
    format!("{coloured}\n")
}

/// A gain and a loss as ` (+2 -1)`, or nothing if both are zero.
fn difference(gain: usize, loss: usize) -> String {
    match (gain, loss) {
        (0, 0) => String::new(),
        (_, 0) => format!(" (+{})", thousands(gain)),
        (0, _) => format!(" (-{})", thousands(loss)),
        _ => format!(" (+{} -{})", thousands(gain), thousands(loss)),
    }
}

/// What dsh offers after the run, and what that costs.
fn summary(report: &Report) -> String {
    let catalog = &report.catalog;
    let mut out = String::new();
    if report.dry_run && !catalog.appear.is_empty() {
        out += &format!("{}: {}\n", say("appear", "新增"), some_of(&catalog.appear));
    }
    if report.dry_run && !catalog.vanish.is_empty() {
        out += &format!("{}: {}\n", say("vanish", "消失"), some_of(&catalog.vanish));
    }
    let verb = if report.dry_run { say("will offer", "将提供") } else { say("offers", "现提供") };
    let skills = difference(catalog.appear.len(), catalog.vanish.len());
    let sentence = if catalog.offered == 0 {
        // Without the plugin's report, dsh may have skills that no folder of ours shows.
        t!("dsh {verb} no skill from its skill folders{skills}.", "dsh 的技能目录{verb} 0 个技能{skills}。")
    } else {
        t!(
            "dsh {verb} {offered} skill{s}{skills}, about {tokens} tokens per request{cost}.",
            "dsh {verb} {offered} 个技能{skills}，每次请求约 {tokens} 个 token{cost}。",
            offered = thousands(catalog.offered),
            s = plural(catalog.offered),
            tokens = thousands(catalog.tokens),
            cost = difference(
                catalog.tokens.saturating_sub(catalog.tokens_before),
                catalog.tokens_before.saturating_sub(catalog.tokens)
            ),
        )
    };
    out += sentence.get(lang());
    if report.unchanged > 0 {
        out += &shown(&t!(" {count} unchanged.", "{count} 个未变。", count = thousands(report.unchanged)));
    }
    out + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn only_the_subjects_edits_and_problems_are_listed() {
        let edit =
            |name: &str| Modified { scope: Scope::Global, root: "skills".into(), name: name.into(), files: Vec::new() };
        let problem = || Problem::new(ErrorKind::Conflict, Text::raw("conflict"));
        let mut report = Report {
            subjects: Some(vec!["mine".into()]),
            modified: vec![edit("mine"), edit("other")],
            problems: vec![problem(), problem().blocking("mine"), problem().blocking("other")],
            ..Report::default()
        };
        let counts = |view: View| [view.edits.len(), view.other_edits, view.problems.len(), view.other_problems];
        assert_eq!(counts(View::new(&report, Detail::ThisRun)), [1, 1, 2, 1]);
        assert_eq!(counts(View::new(&report, Detail::AllSkills)), [2, 0, 3, 0]);
        report.subjects = None;
        assert_eq!(counts(View::new(&report, Detail::ThisRun)), [0, 2, 3, 0]);
    }
}
