//! dsh's verdict on one skill file: what it loads, or why it drops the file.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::name;
use super::yaml::{self, Field, Value};
use crate::base::{Text, limits, t};

/// dsh cuts a description here, counting UTF-16 units.
pub(crate) const DESCRIPTION_UNITS: usize = 500;
pub(crate) const NO_MODEL: &str = "disable-model-invocation";
pub(crate) const USER: &str = "user-invocable";
/// Spellings that make dsh drop a skill, each with the key that it wants.
pub(super) const MISSPELLED: [(&str, &str); 3] =
    [("disableModelInvocation", NO_MODEL), ("modelInvocable", NO_MODEL), ("userInvocable", USER)];

/// What dsh takes from a skill's frontmatter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    pub name: String,
    pub description: String,
    /// Whether the model is told of the skill.
    pub model: bool,
    /// Whether the user can call it as a `/command`.
    pub user: bool,
    /// What it adds to every request.
    pub tokens: usize,
}

impl Head {
    pub fn new(name: String, description: String, model: bool, user: bool) -> Self {
        let tokens = if model { tokens(&name, &description) } else { 0 };
        Self { name, description, model, user, tokens }
    }

    /// Whether the model or the user can call the skill.
    pub fn offered(&self) -> bool {
        self.model || self.user
    }
}

/// The head, or the reason that dsh drops the file.
pub(crate) type Verdict = Result<Head, Text>;

/// Judges a file in a writable root.
pub(crate) fn judge(bytes: &[u8]) -> Verdict {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(t!("the file is UTF-16, and dsh reads only UTF-8", "文件是 UTF-16 编码，dsh 只读取 UTF-8"));
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        t!("line {line} is not valid UTF-8", "第 {line} 行不是有效的 UTF-8")
    })?;
    if bytes[..bytes.len().min(8192)].contains(&0) {
        return Err(t!(
            "the file holds a NUL byte, so dsh takes it for binary",
            "文件含有 NUL 字节，dsh 视其为二进制文件"
        ));
    }
    judge_text(text.strip_prefix('\u{feff}').unwrap_or(text))
}

/// Judges decoded text. Bundled skills are decoded without any check, and keep their byte order mark.
pub(crate) fn judge_text(text: &str) -> Verdict {
    let fields = parse(&text[fences(text)?.yaml])?;
    let field = |key| fields.iter().find(|field| field.key == key);
    let string = |key| match field(key) {
        None => Err(t!("the frontmatter has no `{key}`", "frontmatter 缺少 `{key}`")),
        Some(Field { value: Value::String(text), .. }) if !text.is_empty() => Ok(text.clone()),
        Some(field @ Field { value: Value::String(_) | Value::Null, .. }) => {
            Err(at(field, t!("`{key}` is empty", "`{key}` 为空")))
        }
        Some(field) => {
            Err(at(field, t!("`{key}` is not a string; put it in quotes", "`{key}` 不是字符串；请加上引号")))
        }
    };
    let name = string("name")?;
    let description = string("description")?;
    if let Some(field) = field("name")
        && !name::is_valid(&name)
    {
        return Err(at(
            field,
            t!(
                "the name `{name}` is not lower-case letters, digits and single hyphens",
                "名称 `{name}` 不是由小写字母、数字和单个连字符组成"
            ),
        ));
    }
    for (wrong, right) in MISSPELLED {
        if let Some(field) = field(wrong) {
            return Err(at(
                field,
                t!("`{wrong}` is not supported; dsh wants `{right}`", "不支持 `{wrong}`；dsh 要求 `{right}`"),
            ));
        }
    }
    let flag = |key, default| match field(key) {
        None => Ok(default),
        Some(field) => boolean(&field.value)
            .ok_or_else(|| at(field, t!("`{key}` must be true or false", "`{key}` 必须是 true 或 false"))),
    };
    Ok(Head::new(name, description, !flag(NO_MODEL, false)?, flag(USER, true)?))
}

/// The description's characters with white space folded, as the model gets them before the cut.
pub(crate) fn folded(description: &str) -> impl Iterator<Item = char> {
    description.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1)
}

/// By DeepSeek's rule of thumb: 0.3 tokens for an English character, and 0.6 for a Chinese one.
fn tokens(name: &str, description: &str) -> usize {
    let tenths: usize = folded(description).take(DESCRIPTION_UNITS).map(|c| if c.is_ascii() { 3 } else { 6 }).sum();
    (3 * ("- ``: \n".len() + name.len()) + tenths).div_ceil(10)
}

/// Byte ranges of a file that has frontmatter.
pub(crate) struct Parts {
    pub yaml: Range<usize>,
    pub body: usize,
}

/// Finds the `---` lines around the frontmatter, as strictly as dsh does.
pub(crate) fn fences(text: &str) -> Result<Parts, Text> {
    let is_fence = |line: &str| matches!(line, "---\n" | "---\r\n" | "---\r" | "---");
    let mut lines = text.split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    if !is_fence(first) {
        return Err(if text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']).starts_with("---") {
            t!(
                "line 1 must be exactly `---`, with no blank line, space or mark around it",
                "第 1 行必须恰好是 `---`，前后不能有空行、空格或其他标记"
            )
        } else {
            t!(
                "there is no frontmatter: the file must begin with `---`, `name:`, `description:` and `---`",
                "没有 frontmatter：文件开头必须依次是 `---`、`name:`、`description:` 和 `---`"
            )
        });
    }
    let mut end = first.len();
    for line in lines {
        if is_fence(line) {
            return Ok(Parts { yaml: first.len()..end, body: end + line.len() });
        }
        end += line.len();
    }
    Err(t!("no line of exactly `---` closes the frontmatter", "frontmatter 没有以恰好为 `---` 的行结束"))
}

pub(super) fn parse(yaml: &str) -> Result<Vec<Field>, Text> {
    if yaml.len() > limits::FRONTMATTER_BYTES {
        let limit = limits::FRONTMATTER_BYTES >> 10;
        return Err(t!("the frontmatter is over the limit of {limit} KiB", "frontmatter 超过上限 {limit} KiB"));
    }
    yaml::fields(yaml).map_err(|error| {
        position(error.line, error.column).because(&t!("bad YAML", "YAML 有误").because(&error.reason))
    })
}

/// A position in the YAML, which counts from 0, as one in the file, which counts from 1 and begins with `---`.
fn position(line: usize, column: usize) -> Text {
    t!("line {line}, column {column}", "第 {line} 行第 {column} 列", line = line + 2, column = column + 1)
}

fn at(field: &Field, reason: Text) -> Text {
    position(field.line, field.column).because(&reason)
}

/// The truth value that dsh sees in a field, if it sees one.
pub(super) fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(value) => Some(*value),
        Value::Number(number) => (*number == 1.0 || *number == 0.0).then_some(*number == 1.0),
        Value::String(text) => match text.to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Some(true),
            "0" | "false" | "no" | "off" => Some(false),
            _ => None,
        },
        _ => None,
    }
}
