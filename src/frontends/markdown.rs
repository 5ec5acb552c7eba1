//! A skill's Markdown, rendered for a browser or a terminal.
//!
//! Invariant: the result runs no script, loads nothing, and holds no terminal control of the skill's.

use console::Style;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::table::columns;
use crate::base::text::printable;

fn parse(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// Raw HTML shows as text, an image as a link to it, and only web links stay links.
pub(crate) fn to_html(markdown: &str) -> String {
    // For each link that is open, this says whether its tags are kept.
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

/// Emphasis becomes the terminal's styles, and lists, quotes and tables become indented text.
pub(crate) fn to_terminal(markdown: &str) -> String {
    let mut writer = TerminalWriter::default();
    for event in parse(markdown) {
        writer.handle(event);
    }
    writer.out.trim_end().replace("\n\n\n", "\n\n")
}

/// The text so far, and the elements that are open at its end.
#[derive(Default)]
struct TerminalWriter {
    out: String,
    styles: Vec<Style>,
    /// For each open list, the number of its next item, or `None` if it has bullets.
    lists: Vec<Option<u64>>,
    /// The addresses of the open links.
    links: Vec<String>,
    /// The rows of the open table, which is written when it ends.
    table: Vec<Vec<String>>,
    quote_depth: usize,
    is_in_code: bool,
}

impl TerminalWriter {
    fn handle(&mut self, event: Event) {
        let style = self.style();
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(code) | Event::Html(code) if self.is_in_code => {
                self.start_line();
                let style = style.cyan();
                for line in code.lines() {
                    self.write(format!("{}    {}\n", self.margin(), style.apply_to(printable(line))));
                }
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.write(style.apply_to(printable(&text)))
            }
            Event::Code(code) => self.write(style.cyan().apply_to(printable(&code))),
            Event::SoftBreak | Event::HardBreak => self.write(format!("\n{}", self.margin())),
            Event::TaskListMarker(done) => self.write(if done { "[x] " } else { "[ ] " }),
            Event::Rule => self.write("────────\n\n"),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let style = self.style();
        match tag {
            Tag::Heading { .. } => self.styles.push(style.bold().underlined()),
            Tag::Strong | Tag::TableHead => self.styles.push(style.bold()),
            Tag::Emphasis => self.styles.push(style.italic()),
            Tag::Strikethrough => self.styles.push(style.strikethrough()),
            Tag::Paragraph if self.is_at_line_start() => self.write(self.margin()),
            Tag::BlockQuote(_) => self.quote_depth += 1,
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.is_in_code = true,
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let mut bullet = "•".to_owned();
                if let Some(Some(number)) = self.lists.last_mut() {
                    bullet = format!("{number}.");
                    *number += 1;
                }
                self.start_line();
                self.write(format!("{}{bullet} ", self.margin()));
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => self.links.push(dest_url.into_string()),
            Tag::Table(_) | Tag::TableRow => self.table.push(Vec::new()),
            Tag::TableCell => {
                if let Some(row) = self.table.last_mut() {
                    row.push(String::new());
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough | TagEnd::TableHead => {
                self.styles.pop();
            }
            TagEnd::Heading(_) => {
                self.styles.pop();
                self.write("\n\n");
            }
            TagEnd::Paragraph => self.write(if self.lists.is_empty() { "\n\n" } else { "\n" }),
            TagEnd::BlockQuote(_) => self.quote_depth -= 1,
            TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                self.is_in_code = false;
                self.write("\n");
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.write("\n\n");
                }
            }
            TagEnd::Link | TagEnd::Image => {
                let address = self.links.pop().unwrap_or_default();
                self.write(format!(" ({})", self.style().dim().apply_to(printable(&address))));
            }
            TagEnd::Table => {
                let rows = std::mem::take(&mut self.table);
                self.write(columns(&rows, "") + "\n");
            }
            _ => {}
        }
    }

    /// Adds text to the open cell of a table, or else to the output.
    fn write(&mut self, text: impl ToString) {
        let cell = self.table.last_mut().and_then(|row| row.last_mut());
        cell.unwrap_or(&mut self.out).push_str(&text.to_string());
    }

    fn style(&self) -> Style {
        self.styles.last().cloned().unwrap_or_default()
    }

    /// What starts each line. Its depth is limited, so that deep nesting can't blow up the output.
    fn margin(&self) -> String {
        "│ ".repeat(self.quote_depth.min(8)) + &"  ".repeat(self.lists.len().min(16))
    }

    fn is_at_line_start(&self) -> bool {
        self.out.is_empty() || self.out.ends_with('\n')
    }

    fn start_line(&mut self) {
        if !self.is_at_line_start() {
            self.write("\n");
        }
    }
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
