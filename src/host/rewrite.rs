//! Changes single frontmatter keys and leaves every other byte of the file alone.

use std::ops::Range;

use serde_json::Value as Json;

use super::frontmatter::{fences, parse};
use super::yaml::{self, Value};
use crate::base::{Text, t};

/// `key: value` as YAML that dsh reads back as exactly that value.
pub(crate) fn line(key: &str, value: &Json) -> String {
    let scalar = |text: &str| {
        let plain = serde_yaml::to_string(text).unwrap_or_default();
        let faithful =
            |fields: Vec<yaml::Field>| fields.first().is_some_and(|field| field.value == Value::String(text.into()));
        if plain.lines().count() == 1 && yaml::fields(&format!("k: {plain}")).is_ok_and(faithful) {
            return plain.trim_end().to_owned();
        }
        // JSON is valid YAML, and keeps any text on one line, away from the closing fence.
        Json::from(text).to_string()
    };
    format!("{}: {}\n", scalar(key), value.as_str().map_or_else(|| value.to_string(), scalar))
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

impl SkillText {
    /// The fields, and where the frontmatter ends.
    fn spans(&self) -> Result<(Vec<Span>, usize), Text> {
        let bom = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
        let yaml = fences(&self.text[bom..])?.yaml;
        let yaml = yaml.start + bom..yaml.end + bom;
        let lines: Vec<_> = self.text[yaml.clone()].split_inclusive('\n').collect();
        let is_filler =
            |line: &str, indent: usize| line.trim().is_empty() || line.find('#').is_some_and(|at| at <= indent);
        if lines.iter().all(|line| is_filler(line, 0)) {
            return Ok((Vec::new(), yaml.end));
        }
        let mut starts = vec![yaml.start];
        lines.iter().for_each(|line| starts.push(starts[starts.len() - 1] + line.len()));
        let fields = parse(&self.text[yaml.clone()])?;
        let ends: Vec<_> = fields.iter().skip(1).map(|next| next.line).chain([lines.len()]).collect();
        let span = |(field, end): (yaml::Field, usize)| {
            let mut end = end.min(lines.len());
            let first = field.line.min(end);
            while end > first + 1 && is_filler(lines[end - 1], field.column) {
                end -= 1;
            }
            Span { key: field.key, value: field.value, range: starts[first]..starts[end], indent: field.column }
        };
        Ok((fields.into_iter().zip(ends).map(span).collect(), yaml.end))
    }

    /// Each key with its value as text: strings as dsh reads them, the rest as written.
    pub fn table(&self) -> Vec<(String, String)> {
        let shown = |span: Span| match span.value {
            Value::String(text) => (span.key, text),
            _ => (span.key, self.text[span.range].split_once(':').map_or("", |split| split.1).trim().to_owned()),
        };
        self.spans().map(|(spans, _)| spans.into_iter().map(shown).collect()).unwrap_or_default()
    }

    pub(super) fn value(&self, key: &str) -> Option<Value> {
        self.spans().ok()?.0.into_iter().find(|span| span.key == key).map(|span| span.value)
    }

    pub fn set(&mut self, key: &str, value: &Json) -> Result<(), Text> {
        let same = match (self.value(key), value) {
            (Some(Value::String(old)), Json::String(new)) => old == *new,
            (Some(Value::Bool(old)), Json::Bool(new)) => old == *new,
            _ => false,
        };
        if same { Ok(()) } else { self.splice(key, &line(key, value)) }
    }

    pub fn remove(&mut self, key: &str) -> Result<(), Text> {
        self.splice(key, "")
    }

    /// Makes `key` read as it does in `other`, or go if `other` lacks it.
    pub fn restore(&mut self, key: &str, other: &SkillText) -> Result<(), Text> {
        let span = other.spans()?.0.into_iter().find(|span| span.key == key);
        self.splice(
            key,
            &span.map(|span| other.text[span.range].trim_start().replace("\r\n", "\n")).unwrap_or_default(),
        )
    }

    pub fn set_body(&mut self, body: &str) -> Result<(), Text> {
        let newline = self.newline();
        self.text.truncate(self.spans()?.1);
        self.text += &format!("---{newline}{newline}{}{newline}", body.trim_matches(['\r', '\n']));
        Ok(())
    }

    fn newline(&self) -> &'static str {
        if self.text.split('\n').next().is_some_and(|first| first.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    fn splice(&mut self, key: &str, written: &str) -> Result<(), Text> {
        self.unflow()?;
        let (spans, end) = self.spans()?;
        let indent = if written.is_empty() { 0 } else { spans.first().map_or(0, |span| span.indent) };
        let first = spans.first().map_or(end, |span| span.range.start);
        let fresh = if key == "name" { first..first } else { end..end };
        let range = spans.into_iter().find(|span| span.key == key).map_or(fresh, |span| span.range);
        let written = " ".repeat(indent) + &written.replace('\n', self.newline());
        self.text.replace_range(range, &written);
        Ok(())
    }

    /// Rewrites a `{…}` frontmatter with one key per line, which is the form that can be edited.
    fn unflow(&mut self) -> Result<(), Text> {
        let (start, end) = (self.text.find('\n').map_or(0, |at| at + 1), self.spans()?.1);
        if self.text[start..end].trim_start().starts_with('{') {
            let map: serde_json::Map<String, Json> = serde_yaml::from_str(&self.text[start..end])
                .map_err(|error| t!("bad YAML: {error}", "YAML 有误：{error}"))?;
            let lines: String = map.iter().map(|(key, value)| line(key, value)).collect();
            self.text.replace_range(start..end, &lines.replace('\n', self.newline()));
        }
        Ok(())
    }
}
