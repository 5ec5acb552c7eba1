//! Wraps text that may hold colours, aligned columns and Chinese.

use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::frontends::table::{self, GAP};

/// A column with less room than this is too narrow to wrap in.
const NARROWEST_COLUMN: usize = 24;
/// Chinese punctuation that never starts a line.
const CLOSING: &str = "，。、；：！？）”’》…";
/// Chinese punctuation that never ends a line.
const OPENING: &str = "（“‘《";

/// What happens to a word, such as a path, that is longer than a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LongWords {
    Break,
    /// For what the reader has to copy. The terminal wraps it without adding a line break.
    KeepWhole,
}

/// Wraps each line that is wider than `width`. A row of a table goes on under its last column.
pub(super) fn fit(text: &str, width: usize, long_words: LongWords) -> String {
    let mut out = String::with_capacity(text.len());
    for line in text.lines() {
        if table::width(line) <= width {
            out += line;
        } else {
            let (columns, rest) = line.split_at(last_column(line, width));
            let indent = " ".repeat(table::width(columns));
            let options = Options::new(width)
                .initial_indent(columns)
                .subsequent_indent(&indent)
                .word_separator(WordSeparator::Custom(words))
                .word_splitter(WordSplitter::NoHyphenation)
                .break_words(long_words == LongWords::Break);
            out += &textwrap::fill(rest.trim_start_matches(' '), options);
        }
        out.push('\n');
    }
    out
}

/// The offset of the last column that leaves enough room to wrap in, or 0 if the line has no columns.
fn last_column(line: &str, width: usize) -> usize {
    let starts = line.rmatch_indices(GAP).map(|(offset, gap)| offset + gap.len());
    let mut starts = starts.filter(|&start| !line[start..].starts_with(' '));
    starts.find(|&start| table::width(&line[..start]) + NARROWEST_COLUMN <= width).unwrap_or(0)
}

/// Splits a line after spaces and between Chinese characters. Unicode's own rules would also split flags and paths,
/// at `-` and `/`.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let is_wide = |c: char| !c.is_ascii() && table::width(c.encode_utf8(&mut [0; 4])) > 1;
    let mut words = Vec::new();
    let mut start = 0;
    for (before, (offset, after)) in line.chars().zip(line.char_indices().skip(1)) {
        let is_boundary = after != ' ' && (before == ' ' || is_wide(before) || is_wide(after));
        if is_boundary && !OPENING.contains(before) && !CLOSING.contains(after) {
            words.push(Word::from(&line[start..offset]));
            start = offset;
        }
    }
    words.push(Word::from(&line[start..]));
    Box::new(words.into_iter())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_goes_on_under_its_last_column_and_flags_stay_whole() {
        let text = fit("  + add  pdf  keep your own edit with --keep-mine\n", 42, LongWords::Break);
        assert_eq!(text, "  + add  pdf  keep your own edit with\n              --keep-mine\n");
    }

    #[test]
    fn chinese_fills_the_line_and_no_line_starts_with_a_comma() {
        assert_eq!(fit("ab 一二三四，五六\n", 11, LongWords::Break), "ab 一二三\n四，五六\n");
    }

    #[test]
    fn a_long_word_can_be_kept_whole() {
        assert_eq!(fit("/a/long/path\n", 8, LongWords::KeepWhole), "/a/long/path\n");
        assert_eq!(fit("/a/long/path\n", 8, LongWords::Break), "/a/long/\npath\n");
    }
}
