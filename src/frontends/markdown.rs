//! A skill's Markdown, rendered for a browser or a terminal.
//!
//! Invariant: the result runs no script, loads nothing, and holds no terminal control of the skill's.

use console::Style;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::base::text::printable;

fn parse(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// Raw HTML shows as text, an image as a link to it, and only web links stay links.
pub(crate) fn to_html(markdown: &str) -> String {
    let mut kept = Vec::new();
    let events = parse(markdown).filter_map(|event| match event {
        Event::Html(text) => Some(Event::Text(text)),
        Event::InlineHtml(text) => Some(Event::Code(text)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::CodeBlock)),
        Event::Start(Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id }) => {
            let is_web = dest_url.starts_with("https://") || dest_url.starts_with("http://");
            kept.push(is_web);
            is_web.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => kept.pop()?.then_some(Event::End(TagEnd::Link)),
        event => Some(event),
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

pub(crate) fn to_terminal(markdown: &str) -> String {
    let (mut out, mut styles, mut lists, mut links) =
        (String::new(), vec![Style::new()], Vec::<Option<u64>>::new(), Vec::new());
    let (mut table, mut in_code, mut quotes) = (Vec::<Vec<String>>::new(), false, 0);
    for event in parse(markdown) {
        let style = styles.last().cloned().unwrap_or_default();
        let margin = "│ ".repeat(quotes.min(8)) + &"  ".repeat(lists.len().min(16));
        let mut text = String::new();
        match event {
            Event::Start(Tag::Heading { .. }) => styles.push(style.bold().underlined()),
            Event::Start(Tag::Strong | Tag::TableHead) => styles.push(style.bold()),
            Event::Start(Tag::Emphasis) => styles.push(style.italic()),
            Event::Start(Tag::Strikethrough) => styles.push(style.strikethrough()),
            Event::End(TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::TableHead) => {
                _ = styles.pop()
            }
            Event::End(TagEnd::Heading(_)) => {
                styles.pop();
                text += "\n\n";
            }
            Event::Start(Tag::Paragraph) if out.ends_with('\n') || out.is_empty() => text = margin,
            Event::End(TagEnd::Paragraph) => text += if lists.is_empty() { "\n\n" } else { "\n" },
            Event::Start(Tag::BlockQuote(_)) => quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => in_code = true,
            Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock) => (in_code, text) = (false, "\n".into()),
            Event::Start(Tag::List(first)) => lists.push(first),
            Event::End(TagEnd::List(_)) => {
                lists.pop();
                text += if lists.is_empty() { "\n\n" } else { "" };
            }
            Event::Start(Tag::Item) => {
                let bullet = lists
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map_or("•".into(), |number| format!("{}.", std::mem::replace(number, *number + 1)));
                text = format!("{}{margin}{bullet} ", if out.ends_with('\n') || out.is_empty() { "" } else { "\n" });
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => links.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                text = format!(" ({})", style.dim().apply_to(printable(&links.pop().unwrap_or("".into()))))
            }
            Event::Start(Tag::Table(_)) | Event::Start(Tag::TableRow) => table.push(Vec::new()),
            Event::Start(Tag::TableCell) => table.last_mut().into_iter().for_each(|row| row.push(String::new())),
            Event::End(TagEnd::Table) => text = columns(&std::mem::take(&mut table), "") + "\n",
            Event::Text(code) | Event::Html(code) if in_code => {
                text = if out.ends_with('\n') || out.is_empty() { String::new() } else { "\n".into() };
                text.extend(
                    code.lines()
                        .map(|line| format!("{margin}    {}\n", style.clone().cyan().apply_to(printable(line)))),
                );
            }
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => {
                text = style.apply_to(printable(&words)).to_string()
            }
            Event::Code(code) => text = style.cyan().apply_to(printable(&code)).to_string(),
            Event::SoftBreak | Event::HardBreak => text = format!("\n{margin}"),
            Event::TaskListMarker(done) => text += if done { "[x] " } else { "[ ] " },
            Event::Rule => text += "────────\n\n",
            _ => {}
        }
        table.last_mut().and_then(|row| row.last_mut()).unwrap_or(&mut out).push_str(&text);
    }
    out.trim_end().replace("\n\n\n", "\n\n")
}

/// Rows of cells, aligned by the width that they take on a terminal.
pub(crate) fn columns(rows: &[Vec<String>], indent: &str) -> String {
    let width = |cell: &String| {
        if cell.bytes().all(|byte| byte.is_ascii_graphic()) { cell.len() } else { console::measure_text_width(cell) }
    };
    let mut widths = Vec::new();
    for row in rows {
        widths.resize(widths.len().max(row.len()), 0);
        row.iter()
            .zip(&mut widths)
            .take(row.len().saturating_sub(1))
            .for_each(|(cell, widest)| *widest = width(cell).min(48).max(*widest));
    }
    let mut out = String::new();
    for row in rows {
        out += indent;
        for (cell, widest) in row.iter().zip(&widths).take(row.len().saturating_sub(1)) {
            out += cell;
            out.extend(std::iter::repeat_n(' ', widest.saturating_sub(width(cell)) + 2));
        }
        out.extend(row.last().map(String::as_str));
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_runs_and_loads_nothing() {
        let html = to_html(
            "<script>x()</script>\n\n![a](https://example.com/a.png) [b](javascript:x()) <img src=x onerror=x()> [c](https://example.com)",
        );
        for forbidden in ["<script", "<img", "javascript:"] {
            assert!(!html.contains(forbidden), "{html}");
        }
        assert!(html.contains("<a href=\"https://example.com\">c</a>"), "{html}");
    }

    #[test]
    fn terminal_text_holds_no_escape_of_the_skill() {
        let text = to_terminal("# Title\n\n- one \u{1b}[2J\n- two\n\n| a | b |\n|---|---|\n| long | 2 |\n");
        assert_eq!(console::strip_ansi_codes(&text), "Title\n\n  • one \\u{1b}[2J\n  • two\n\na     b\nlong  2");
    }
}
