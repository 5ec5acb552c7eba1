//! Typed access to parsed TOML, with errors that point at the offending text.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::base::ErrorKind;
use crate::base::document::Document;
use crate::base::pattern::Patterns;
use crate::base::text::did_you_mean;
use crate::base::{Problem, Result, Text, t};

/// One key with its value.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub document: &'a Document,
    pub key: &'a str,
    pub key_span: Range<usize>,
    pub value: &'a Spanned<DeValue<'a>>,
}

/// Parses TOML, or says where it is broken.
pub(super) fn parse<'a>(document: &'a Document, kind: ErrorKind) -> Result<Spanned<DeValue<'a>>> {
    let table = DeTable::parse(&document.text).map_err(|error| syntax(document, kind, &error))?;
    Ok(Spanned::new(table.span(), DeValue::Table(table.into_inner())))
}

/// The problem with text that is not TOML, with a hint if its line shows a common mistake.
pub(super) fn syntax(document: &Document, kind: ErrorKind, error: &toml::de::Error) -> Problem {
    let span = error.span().unwrap_or(0..0);
    let line = document.text.lines().nth(document.line(span.start) - 1).unwrap_or_default();
    let hint = if document.text.lines().any(|line| line.starts_with("<<<<<<<")) {
        Some(t!("resolve the merge conflict in this file", "请先解决该文件中的合并冲突"))
    } else if line.contains(['“', '”', '‘', '’', '，', '＝']) {
        Some(t!("use plain ASCII quotes, commas and equals signs", "请使用英文半角的引号、逗号和等号"))
    } else if line.contains(['\u{a0}', '\u{3000}']) {
        Some(t!(
            "the line has a non-breaking or full-width space; type a plain one",
            "该行含有不换行空格或全角空格；请改用普通空格"
        ))
    } else if line.contains('\r') {
        Some(t!("save the file with LF or CRLF line endings", "请用 LF 或 CRLF 换行符保存文件"))
    } else if line.starts_with("```") {
        Some(t!("delete the Markdown fences around the text", "请删除文本前后的 Markdown 代码围栏"))
    } else if line.contains('\\') {
        Some(backslash_hint())
    } else if let Some((key, _)) = line.split_once('=')
        && key.contains('*')
        && !key.contains('"')
    {
        Some(t!("put a pattern in quotes: \"{key}\"", "模式需要加引号：\"{key}\"", key = key.trim()))
    } else {
        None
    };
    document.problem(kind, span, Text::raw(error.message().trim_end())).hint(hint)
}

pub(super) fn backslash_hint() -> Text {
    t!(
        "write paths with forward slashes, or in single quotes: 'C:\\skills\\review'",
        "路径请用正斜杠，或放在单引号中：'C:\\skills\\review'"
    )
}

impl<'a> Field<'a> {
    pub fn root(document: &'a Document, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { document, key: "", key_span: 0..0, value }
    }

    pub fn bad_key(&self, message: Text) -> Problem {
        self.document.problem(ErrorKind::Manifest, self.key_span.clone(), message)
    }

    pub fn bad_value(&self, message: Text) -> Problem {
        self.document.problem(ErrorKind::Manifest, self.value.span(), message)
    }

    /// A problem found elsewhere, pinned to this value.
    pub fn blame(&self, problem: Problem) -> Problem {
        Problem { remedy: problem.remedy, ..self.bad_value(problem.message) }
    }

    fn expected(&self, kind: Text) -> Problem {
        self.bad_value(
            t!("`{key}` has the wrong type; expected", "`{key}` 的类型不对，应为", key = self.key).because(&kind),
        )
    }

    /// The fields of a table, in the order written.
    pub fn table(&self) -> Result<Vec<Field<'a>>> {
        let DeValue::Table(table) = self.value.get_ref() else { return Err(self.expected(t!("a table", "表"))) };
        let field = |(key, value): (&'a Spanned<std::borrow::Cow<'a, str>>, _)| Field {
            document: self.document,
            key: key.get_ref(),
            key_span: key.span(),
            value,
        };
        let mut fields: Vec<_> = table.iter().map(field).collect();
        fields.sort_by_key(|field| field.key_span.start);
        Ok(fields)
    }

    /// The fields of a table that may hold only the given keys.
    pub fn record(&self, known: &[&str]) -> Result<Record<'a>> {
        let fields = self.table()?;
        let Some(unknown) = fields.iter().find(|field| !known.contains(&field.key)) else { return Ok(Record(fields)) };
        let key = unknown.key;
        let list = known.join(", ");
        let hint = did_you_mean(key, known.iter().copied())
            .unwrap_or_else(|| t!("the keys here are {list}", "此处可用的键：{list}"));
        Err(unknown.bad_key(t!("unknown key `{key}`", "未知的键 `{key}`")).hint(hint))
    }

    pub fn string(&self) -> Result<&'a str> {
        self.value.get_ref().as_str().ok_or_else(|| self.expected(t!("a string in quotes", "带引号的字符串")))
    }

    pub fn boolean(&self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected(t!("true or false", "true 或 false")))
    }

    /// The items of a list; any other value counts as a list of one.
    pub fn items(&self) -> Vec<Field<'a>> {
        match self.value.get_ref() {
            DeValue::Array(items) => {
                items.iter().map(|value| Field { value, key_span: value.span(), ..*self }).collect()
            }
            _ => vec![self.clone()],
        }
    }

    pub fn strings(&self) -> Result<Vec<&'a str>> {
        self.items().iter().map(Field::string).collect()
    }

    /// Compiles patterns that this field gives, and points at it if one is bad.
    pub fn patterns(&self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Patterns> {
        Patterns::new(patterns).map_err(|problem| self.blame(problem))
    }

    pub fn json(&self) -> Result<serde_json::Value> {
        let deserializer = toml::de::ValueDeserializer::from(self.value.clone());
        match self.value.get_ref() {
            DeValue::Datetime(date) => Ok(date.to_string().into()),
            _ => serde::Deserialize::deserialize(deserializer).map_err(|error| self.bad_value(Text::raw(error))),
        }
    }
}

/// The fields of a table whose keys are all known.
pub(super) struct Record<'a>(Vec<Field<'a>>);

impl<'a> Record<'a> {
    pub fn get(&self, key: &str) -> Option<&Field<'a>> {
        self.0.iter().find(|field| field.key == key)
    }

    /// Reads an optional field.
    pub fn read<T>(&self, key: &str, read: impl FnOnce(&Field<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn fields(&self) -> &[Field<'a>] {
        &self.0
    }
}
