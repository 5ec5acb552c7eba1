//! Aligned columns of text for a terminal.

/// A cell that is wider than this pushes its own row to the right, and not the whole column.
pub(crate) const WIDEST_COLUMN: usize = 48;
/// What stands between two columns.
pub(crate) const GAP: &str = "  ";

/// The columns that text takes on a terminal. Colours take none, and a Chinese character takes two.
pub(crate) fn width(text: &str) -> usize {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain { text.len() } else { console::measure_text_width(text) }
}

/// Aligns rows of cells, with one line for each row.
pub(crate) fn columns(rows: &[Vec<String>], indent: &str) -> String {
    let mut widths = Vec::new();
    for row in rows {
        let Some((_, padded)) = row.split_last() else { continue };
        widths.resize(widths.len().max(padded.len()), 0);
        for (cell, widest) in padded.iter().zip(&mut widths) {
            *widest = width(cell).min(WIDEST_COLUMN).max(*widest);
        }
    }
    let mut out = String::new();
    for row in rows {
        if let Some((last, padded)) = row.split_last() {
            out += indent;
            for (cell, widest) in padded.iter().zip(&widths) {
                out += cell;
                out.extend(std::iter::repeat_n(' ', widest.saturating_sub(width(cell))));
                out += GAP;
            }
            out += last;
        }
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
    out
}
