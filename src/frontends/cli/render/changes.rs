//! The rows of a report: which changes get a row of their own, and which fold into one.

use console::style;

use super::cells::{action, one_line, thousands};
use crate::base::text::some_of;
use crate::base::{HashMap, t};
use crate::frontends::cli::language::{lang, shown};
use crate::{Action, Change, Lang, Scope, Text};

/// Up to this many alike changes keep their own rows.
const MOST_UNFOLDED: usize = 5;

/// One change, or many alike changes in one root.
pub(super) struct Row<'a> {
    pub changes: Vec<&'a Change>,
}

/// One row for each change.
pub(super) fn unfolded(changes: &[Change]) -> Vec<Row<'_>> {
    changes.iter().map(|change| Row { changes: vec![change] }).collect()
}

/// The rows without `copy-to` copies that only repeat another row, and with alike changes folded into the first.
pub(super) fn folded(changes: &[Change]) -> Vec<Row<'_>> {
    let mut originals = HashMap::<&str, Vec<&Change>>::default();
    for change in changes.iter().filter(|change| change.scope != Scope::CopyTo) {
        originals.entry(&change.name).or_default().push(change);
    }
    let is_repeat = |change: &Change| {
        change.scope == Scope::CopyTo
            && originals.get(change.name.as_str()).is_some_and(|originals| repeats(change, originals))
    };
    let changes: Vec<_> = changes.iter().filter(|change| !is_repeat(change)).collect();

    let mut groups = HashMap::<_, Vec<&Change>>::default();
    for &change in changes.iter().filter(|change| can_fold(change)) {
        groups.entry(Likeness::of(change)).or_default().push(change);
    }
    groups.retain(|_, group| group.len() > MOST_UNFOLDED);
    let mut rows = Vec::new();
    for change in changes {
        match groups.get_mut(&Likeness::of(change)) {
            Some(group) if can_fold(change) => {
                // The group's first change takes all of it, and leaves nothing for the others.
                if !group.is_empty() {
                    rows.push(Row { changes: std::mem::take(group) });
                }
            }
            _ => rows.push(Row { changes: vec![change] }),
        }
    }
    rows
}

/// What changes must share to fold into one row.
#[derive(PartialEq, Eq, Hash)]
struct Likeness<'a> {
    root: &'a std::path::Path,
    action: &'static str,
    source: Option<&'a str>,
    remarks: Vec<&'a str>,
}

impl<'a> Likeness<'a> {
    fn of(change: &'a Change) -> Self {
        let remarks = remarks(change).map(Text::en).collect();
        Self { root: &change.root, action: change.action.key(), source: change.source.as_deref(), remarks }
    }
}

/// A change's details, without the two that are routine: its address within the source, and how many files change.
/// Any other detail counts as a remark, so that a new kind is never hidden by mistake.
fn remarks(change: &Change) -> impl Iterator<Item = &Text> {
    // The address comes first, and is the only detail that is not translated.
    let has_address =
        change.source.is_some() && change.details.first().is_some_and(|first| first.en() == first.get(Lang::Zh));
    let is_file_count = |detail: &Text| match detail.en().split_once(' ') {
        Some((count, "file" | "files")) => count.parse::<usize>().is_ok(),
        _ => false,
    };
    change.details.iter().skip(usize::from(has_address)).filter(move |detail| !is_file_count(detail))
}

/// Whether an action leaves every existing file's content alone, so that its remarks can't be about a loss.
fn is_harmless(action: Action) -> bool {
    matches!(action, Action::Install | Action::Enable | Action::Disable)
}

/// Flags, and anything that may be about the user's own edits or files, keep their row.
fn can_fold(change: &Change) -> bool {
    if !change.flags.is_empty() {
        return false;
    }
    is_harmless(change.action) || (change.source.is_some() && remarks(change).next().is_none())
}

/// Whether the change to a copy says nothing that the changes to the skill itself don't.
fn repeats(copy: &Change, originals: &[&Change]) -> bool {
    let has_new_flag = copy.flags.iter().any(|flag| !originals.iter().any(|original| original.flags.contains(flag)));
    let has_new_remark =
        remarks(copy).any(|remark| !originals.iter().any(|original| original.details.contains(remark)));
    !has_new_flag && (is_harmless(copy.action) || !has_new_remark)
}

impl Row<'_> {
    pub fn is_folded(&self) -> bool {
        self.changes.len() > 1
    }

    /// The row's lines as cells: the action, the skill and the details, and then one line for each flag.
    pub fn lines(&self) -> Vec<Vec<String>> {
        let first = self.changes[0];
        if self.is_folded() {
            let names: Vec<_> = self.changes.iter().map(|change| &change.name).collect();
            let mut shared: Vec<_> = first.source.iter().map(Text::raw).collect();
            shared.extend(remarks(first).cloned());
            let mut details = Text::raw(some_of(&names));
            if !shared.is_empty() {
                details = Text::list(&shared).because(&details);
            }
            let count = t!("{count} skills", "{count} 个技能", count = thousands(names.len()));
            return vec![vec![action(first.action), shown(&count), one_line(details.get(lang()))]];
        }
        let mut lines = vec![vec![action(first.action), one_line(&first.name), details(first)]];
        for flag in &first.flags {
            lines.push(vec![
                String::new(),
                String::new(),
                style(format!("! {}", shown(flag))).yellow().bold().to_string(),
            ]);
        }
        lines
    }
}

fn details(change: &Change) -> String {
    one_line(Text::list(&change.details).get(lang()))
}

/// One change as a line of the daemon's log.
pub(crate) fn log_line(change: &Change) -> String {
    let line = format!("{}  {}  {}  {}", action(change.action), change.scope, one_line(&change.name), details(change));
    line.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Updates of the skills `s0`, `s1` and so on from one source.
    fn updates(count: usize) -> Vec<Change> {
        let update = |index| Change {
            action: Action::Update,
            scope: Scope::Global,
            root: "skills".into(),
            name: format!("s{index}"),
            source: Some("obra/superpowers".into()),
            details: vec![Text::raw(format!("obra/superpowers/s{index}@1a2b")), t!("{index} files", "{index} 个文件")],
            flags: Vec::new(),
            reverts_toggle: false,
        };
        (0..count).map(update).collect()
    }

    fn sizes(changes: &[Change]) -> Vec<usize> {
        folded(changes).iter().map(|row| row.changes.len()).collect()
    }

    #[test]
    fn many_changes_of_one_action_and_source_fold() {
        assert_eq!(sizes(&updates(5)), [1; 5]);
        let changes = updates(7);
        assert_eq!(folded(&changes)[0].lines()[0][1..], ["7 skills", "obra/superpowers: s0, s1, s2, s3, s4 (+2)"]);
    }

    #[test]
    fn flags_edits_and_other_sources_keep_their_rows() {
        let mut changes = updates(10);
        changes[0].flags.push(Text::raw("new scripts"));
        changes[7].details.push(t!("merged with your edit", "已与你的修改合并"));
        changes[8].source = Some("other/source".into());
        changes[9].action = Action::Restore;
        assert_eq!(sizes(&changes), [1, 6, 1, 1, 1]);
    }

    #[test]
    fn a_copy_has_a_row_only_if_it_has_something_of_its_own_to_say() {
        let mut changes = updates(1);
        changes.push(Change { scope: Scope::CopyTo, root: "copies".into(), ..changes[0].clone() });
        assert_eq!(sizes(&changes), [1]);
        assert_eq!(sizes(&changes[1..]), [1]);
        changes[1].details.push(t!("your edits go to history", "你的修改已存入历史"));
        assert_eq!(sizes(&changes), [1, 1]);
    }
}
