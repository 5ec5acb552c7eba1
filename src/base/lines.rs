//! Line-based diff and three-way merge. The merge takes text in any encoding that has no NUL bytes.

use std::time::Duration;

use bstr::ByteSlice;
use similar::{Algorithm, MergeResolution, TextDiff, TextMerge};

/// A unified diff under the two given headings.
pub(crate) fn diff(old_name: &str, old: &str, new_name: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(old, new);
    diff.unified_diff().header(old_name, new_name).to_string()
}

/// What a merge does with lines that both sides changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Collisions {
    Refuse,
    TakeMine,
    TakeTheirs,
    /// Both versions are written between conflict markers.
    Mark,
}

/// How all the lines of a text end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Endings {
    Lf,
    Crlf,
}

impl Endings {
    /// `None` if the text has both kinds.
    pub fn of(text: &[u8]) -> Option<Self> {
        match text.find_iter("\r\n").count() {
            0 => Some(Self::Lf),
            count if count == text.find_iter("\n").count() => Some(Self::Crlf),
            _ => None,
        }
    }

    /// The text with these endings.
    pub fn apply(self, text: &[u8]) -> Vec<u8> {
        let with_lf = text.replace("\r\n", "\n");
        match self {
            Self::Lf => with_lf,
            Self::Crlf => with_lf.replace("\n", "\r\n"),
        }
    }
}

/// Both sides' changes to `base`, or `None` if they collide and that is refused. A side that converted the line endings
/// has changed no line by that.
pub(crate) fn merge(base: &[u8], mine: &[u8], theirs: &[u8], collisions: Collisions) -> Option<Vec<u8>> {
    match [base, mine, theirs].map(Endings::of) {
        [Some(of_base), Some(of_mine), Some(of_theirs)] => {
            let [base, mine, theirs] = [base, mine, theirs].map(|text| Endings::Lf.apply(text));
            let endings = if of_mine == of_base { of_theirs } else { of_mine };
            Some(endings.apply(&merge_unambiguously(&base, &mine, &theirs, collisions)?))
        }
        _ => merge_unambiguously(base, mine, theirs, collisions),
    }
}

/// Among repeated lines, a diff has to guess which one was deleted, and an edit could land on the other. Read from the
/// bottom up it guesses the other way, so a clean merge counts only if both readings agree.
fn merge_unambiguously(base: &[u8], mine: &[u8], theirs: &[u8], collisions: Collisions) -> Option<Vec<u8>> {
    let Some(merged) = merge_lines(base, mine, theirs, Collisions::Refuse) else {
        return merge_lines(base, mine, theirs, collisions);
    };
    let upwards = merge_lines(&upside_down(base), &upside_down(mine), &upside_down(theirs), Collisions::Refuse);
    if upwards == Some(upside_down(&merged)) { Some(merged) } else { merge_lines(b"", mine, theirs, collisions) }
}

/// The lines in reverse order. A last line without an ending gets one that no other line has.
fn upside_down(text: &[u8]) -> Vec<u8> {
    let mut reversed = Vec::with_capacity(text.len() + 2);
    for line in text.split_inclusive(|&byte| byte == b'\n').rev() {
        reversed.extend_from_slice(line);
        if !line.ends_with(b"\n") {
            reversed.extend_from_slice(b"\0\n");
        }
    }
    reversed
}

fn merge_lines(base: &[u8], mine: &[u8], theirs: &[u8], collisions: Collisions) -> Option<Vec<u8>> {
    let mut merge = TextMerge::configure().algorithm(Algorithm::Patience).merge_lines(base, mine, theirs);
    let mut merged = Vec::new();
    if collisions == Collisions::Mark {
        merge.labels("base", "yours", "source").to_writer(&mut merged).ok()?;
        return Some(merged);
    }
    for region in merge.regions() {
        let is_theirs = match (region.resolution(), collisions) {
            (MergeResolution::Conflict, Collisions::Refuse) => return None,
            (MergeResolution::Conflict, Collisions::TakeTheirs) | (MergeResolution::Theirs, _) => true,
            _ => false,
        };
        if is_theirs {
            merged.extend(region.theirs_range().filter_map(|index| merge.theirs_line(index)).flatten());
        } else {
            merged.extend(region.ours_range().filter_map(|index| merge.ours_line(index)).flatten());
        }
    }
    Some(merged)
}

/// Whether `result` has conflict markers beyond those that its versions have as their own text.
pub(crate) fn has_new_markers(result: &[u8], base: &[u8], mine: &[u8], theirs: &[u8]) -> bool {
    ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].into_iter().any(|marker| {
        let is_marker = |line: &&[u8]| line.split(u8::is_ascii_whitespace).next() == Some(marker.as_bytes());
        let [in_result, in_base, in_mine, in_theirs] =
            [result, base, mine, theirs].map(|text| text.lines().filter(is_marker).count());
        in_result > in_mine + in_theirs.saturating_sub(in_base) && in_result > in_theirs
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, mine: &str, theirs: &str, collisions: Collisions) -> Option<String> {
        merge(base.as_bytes(), mine.as_bytes(), theirs.as_bytes(), collisions).map(|text| text.to_str_lossy().into())
    }

    #[test]
    fn converted_line_endings_do_not_conflict() {
        let result = merged("a\nb\nc\n", "A\r\nb\r\nc\r\n", "a\nb\nC\n", Collisions::Refuse);
        assert_eq!(result.as_deref(), Some("A\r\nb\r\nC\r\n"));
    }

    #[test]
    fn a_side_is_taken_only_where_lines_collide() {
        let with = |collisions| merged("a\nb\nc\nd\ne\n", "1\nb\nC\nd\ne\n", "2\nb\nc\nd\nE\n", collisions);
        assert_eq!(with(Collisions::Refuse), None);
        assert_eq!(with(Collisions::TakeMine).as_deref(), Some("1\nb\nC\nd\nE\n"));
        assert_eq!(with(Collisions::TakeTheirs).as_deref(), Some("2\nb\nC\nd\nE\n"));
    }

    #[test]
    fn an_edit_does_not_move_to_a_like_line_when_its_own_is_deleted() {
        let base = "Ask.\nTest\nAsk.\nProduction\n";
        assert_eq!(merged(base, "Go.\nTest\nAsk.\nProduction\n", "Ask.\nProduction\n", Collisions::Refuse), None);
    }
}
