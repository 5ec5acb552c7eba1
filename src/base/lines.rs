//! Line-based diff and three-way merge.

use std::time::Duration;

use similar::{TextDiff, TextMerge};

/// A unified diff under the two given headings.
pub(crate) fn diff(old_name: &str, old: &str, new_name: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(old, new);
    diff.unified_diff().header(old_name, new_name).to_string()
}

/// Both sides' changes to `base`, or `None` if they collide. Converted line endings are no change.
pub(crate) fn merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let [base_crlf, ours_crlf, theirs_crlf] = [base, ours, theirs].map(|text| text.contains("\r\n"));
    let converted = base_crlf != ours_crlf || base_crlf != theirs_crlf;
    let [base, ours, theirs] =
        [base, ours, theirs].map(|text| if converted { text.replace("\r\n", "\n") } else { text.into() });
    let merge = TextMerge::from_lines(base.as_str(), ours.as_str(), theirs.as_str());
    if merge.is_conflicted() {
        return None;
    }
    let mut bytes = Vec::new();
    merge.to_writer(&mut bytes).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    Some(if converted && !base_crlf { text.replace('\n', "\r\n") } else { text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn converted_line_endings_do_not_conflict() {
        assert_eq!(merge("a\nb\nc\n", "A\r\nb\r\nc\r\n", "a\nb\nC\n").as_deref(), Some("A\r\nb\r\nC\r\n"));
        assert_eq!(merge("a\n", "b\n", "c\n"), None);
    }
}
