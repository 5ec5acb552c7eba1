//! Changes single frontmatter keys and leaves every other byte of the file alone.

use std::ops::Range;

use serde_json::Value as Json;

use super::frontmatter::{fences, parse};
use super::yaml::{self, Value};
use crate::base::{Text, t};

/// `key: value` as YAML that dsh reads back as exactly that value.
pub(crate) fn line(key: &str, value: &Json) -> String {
    let value = match value {
        Json::String(text) => scalar(text),
        other => other.to_string(),
    };
    format!("{}: {value}\n", scalar(key))
}

/// A string as one line of YAML, without quotes where it needs none.
fn scalar(text: &str) -> String {
    let plain = serde_yaml::to_string(text).unwrap_or_default();
    let reads_back = || {
        let fields = yaml::fields(&format!("k: {plain}")).unwrap_or_default();
        fields.first().is_some_and(|field| field.value == Value::String(text.into()))
    };
    if plain.lines().count() == 1 && reads_back() {
        return plain.trim_end().to_owned();
    }
    // JSON is valid YAML, and keeps any text on one line, away from the closing fence.
    Json::from(text).to_string()
}

/// A skill file whose frontmatter is valid YAML.
pub(crate) struct SkillText {
    pub text: String,
}

/// Where a field is written, without the blank lines and comments that follow it.
struct Span {
    key: String,
    value: Value,
    range: Range<usize>,
    indent: usize,
}

/// Where the fields of a frontmatter are in the file.
struct Fields {
    spans: Vec<Span>,
    /// Where the closing fence begins.
    end: usize,
}

impl Fields {
    fn find(self, key: &str) -> Option<Span> {
        self.spans.into_iter().find(|span| span.key == key)
    }
}

/// Whether a line is blank, or a comment that is indented no further than a key at `indent`.
fn is_blank_or_comment(line: &str, indent: usize) -> bool {
    line.trim().is_empty() || line.find('#').is_some_and(|at| at <= indent)
}

impl SkillText {
    fn fields(&self) -> Result<Fields, Text> {
        let bom = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
        let yaml = fences(&self.text[bom..])?.yaml;
        let yaml = yaml.start + bom..yaml.end + bom;
        let lines: Vec<_> = self.text[yaml.clone()].split_inclusive('\n').collect();
        if lines.iter().all(|line| is_blank_or_comment(line, 0)) {
            return Ok(Fields { spans: Vec::new(), end: yaml.end });
        }
        let mut offset = yaml.start;
        let mut line_starts = vec![offset];
        for line in &lines {
            offset += line.len();
            line_starts.push(offset);
        }
        let mut spans = Vec::new();
        let mut fields = parse(&self.text[yaml.clone()])?.into_iter().peekable();
        while let Some(field) = fields.next() {
            let mut end = fields.peek().map_or(lines.len(), |next| next.line.min(lines.len()));
            let first = field.line.min(end);
            while end > first + 1 && is_blank_or_comment(lines[end - 1], field.column) {
                end -= 1;
            }
            let range = line_starts[first]..line_starts[end];
            spans.push(Span { key: field.key, value: field.value, range, indent: field.column });
        }
        Ok(Fields { spans, end: yaml.end })
    }

    /// Each key with its value as text: strings as dsh reads them, the rest as written.
    pub fn table(&self) -> Vec<(String, String)> {
        let Ok(fields) = self.fields() else { return Vec::new() };
        let row = |span: Span| match span.value {
            Value::String(text) => (span.key, text),
            _ => {
                let (_, written) = self.text[span.range].split_once(':').unwrap_or_default();
                (span.key, written.trim().to_owned())
            }
        };
        fields.spans.into_iter().map(row).collect()
    }

    pub(super) fn value(&self, key: &str) -> Option<Value> {
        Some(self.fields().ok()?.find(key)?.value)
    }

    /// Gives `key` a value. If it has that value already, it stays as it is written.
    pub fn set(&mut self, key: &str, value: &Json) -> Result<(), Text> {
        let is_unchanged = match (self.value(key), value) {
            (Some(Value::String(old)), Json::String(new)) => old == *new,
            (Some(Value::Bool(old)), Json::Bool(new)) => old == *new,
            _ => false,
        };
        if is_unchanged { Ok(()) } else { self.replace_field(key, &line(key, value)) }
    }

    pub fn remove(&mut self, key: &str) -> Result<(), Text> {
        self.replace_field(key, "")
    }

    /// Makes `key` read as it does in `other`, or go if `other` lacks it.
    pub fn restore(&mut self, key: &str, other: &SkillText) -> Result<(), Text> {
        match other.fields()?.find(key) {
            Some(span) => self.replace_field(key, &other.text[span.range].trim_start().replace("\r\n", "\n")),
            None => self.remove(key),
        }
    }

    /// Replaces everything after the frontmatter.
    pub fn set_body(&mut self, body: &str) -> Result<(), Text> {
        let newline = self.newline();
        self.text.truncate(self.fields()?.end);
        self.text += &format!("---{newline}{newline}{}{newline}", body.trim_matches(['\r', '\n']));
        Ok(())
    }

    /// The line ending of the first line.
    fn newline(&self) -> &'static str {
        if self.text.split('\n').next().is_some_and(|first| first.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    /// Puts `written` in place of the field `key`. A new `name` goes first, and any other new field last.
    fn replace_field(&mut self, key: &str, written: &str) -> Result<(), Text> {
        self.expand_flow_style()?;
        let fields = self.fields()?;
        let first = fields.spans.first();
        let indent = match first {
            Some(first) if !written.is_empty() => first.indent,
            _ => 0,
        };
        let insert_at = match first {
            Some(first) if key == "name" => first.range.start,
            _ => fields.end,
        };
        let range = fields.find(key).map_or(insert_at..insert_at, |span| span.range);
        let written = " ".repeat(indent) + &written.replace('\n', self.newline());
        self.text.replace_range(range, &written);
        Ok(())
    }

    /// Rewrites a `{…}` frontmatter with one key per line, which is the form that can be edited.
    fn expand_flow_style(&mut self) -> Result<(), Text> {
        let start = self.text.find('\n').map_or(0, |at| at + 1);
        let end = self.fields()?.end;
        if self.text[start..end].trim_start().starts_with('{') {
            let map: serde_json::Map<String, Json> = serde_yaml::from_str(&self.text[start..end])
                .map_err(|error| t!("bad YAML: {error}", "YAML 有误：{error}"))?;
            let lines: String = map.iter().map(|(key, value)| line(key, value)).collect();
            self.text.replace_range(start..end, &lines.replace('\n', self.newline()));
        }
        Ok(())
    }
}
