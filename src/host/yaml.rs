//! The top-level fields of a YAML document, typed and judged as dsh's parser (npm `yaml`, 1.2 core) does.
//!
//! Aliases are counted and never expanded, so time and memory are linear in the text.

use std::borrow::Cow;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use crate::base::{HashMap, HashSet, Text, t};

/// dsh's parser refuses a document in which aliases multiply further than this.
const ALIAS_LIMIT: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    /// A list, a map, or a tagged value that is none of the above.
    Other,
}

pub(super) struct Field {
    pub key: String,
    pub value: Value,
    /// Where the key is; both count from 0.
    pub line: usize,
    pub column: usize,
}

/// Why the document can't be read, and where; both count from 0.
pub(super) struct Error {
    pub reason: Text,
    pub line: usize,
    pub column: usize,
}

fn error(at: &Marker, reason: Text) -> Error {
    Error { reason, line: at.line().saturating_sub(1), column: at.col() }
}

/// The commonest fault of all deserves plainer words than the parser's.
fn explain(info: &str) -> Text {
    match info.starts_with("mapping values are not allowed") {
        true => t!("a value that holds `: ` must be in quotes", "含有 `: ` 的值必须加引号"),
        false => Text::raw(info),
    }
}

/// A list or map whose end has not been read yet.
struct OpenCollection {
    /// The id of its anchor, or 0 if it has none.
    anchor: usize,
    start: Marker,
    /// The most that aliases multiply any value in it.
    weight: usize,
    /// The keys so far, if it is a map.
    keys: Option<HashSet<String>>,
    /// The key whose value comes next.
    key: Option<(Value, Marker)>,
}

/// A value that aliases can refer to.
struct Anchor {
    value: Value,
    weight: usize,
    uses: usize,
}

/// The fields of `text`, which must be a map.
pub(super) fn fields(text: &str) -> Result<Vec<Field>, Error> {
    read(text).or_else(|error| match join_surrogates(text) {
        Some(joined) => read(&joined),
        None => Err(error),
    })
}

fn read(text: &str) -> Result<Vec<Field>, Error> {
    let mut fields = Vec::new();
    let mut stack = Vec::<OpenCollection>::new();
    let mut anchors = HashMap::<usize, Anchor>::default();
    let mut documents = 0;
    let mut is_map = false;
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|cause| error(cause.marker(), explain(cause.info())))?;
        let (value, anchor, weight, start) = match event {
            Event::DocumentStart(_) if documents > 0 => {
                return Err(error(&span.start, t!("a second document begins", "出现了第二个文档")));
            }
            Event::DocumentStart(_) => {
                documents += 1;
                continue;
            }
            Event::MappingStart(anchor, _) | Event::SequenceStart(anchor, _) => {
                let keys = matches!(event, Event::MappingStart(..)).then(HashSet::default);
                is_map |= stack.is_empty() && keys.is_some();
                stack.push(OpenCollection { anchor, start: span.start, weight: 0, keys, key: None });
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let Some(open) = stack.pop() else { continue };
                (Value::Other, open.anchor, open.weight, open.start)
            }
            Event::Scalar(text, style, anchor, tag) => (scalar(text, style, tag.as_deref()), anchor, 1, span.start),
            Event::Alias(id) => {
                let anchor = anchors.entry(id).or_insert(Anchor { value: Value::Other, weight: 1, uses: 1 });
                anchor.uses += 1;
                if anchor.uses * anchor.weight > ALIAS_LIMIT {
                    return Err(error(
                        &span.start,
                        t!("aliases repeat a value over {ALIAS_LIMIT} times", "别名重复引用超过 {ALIAS_LIMIT} 次"),
                    ));
                }
                (anchor.value.clone(), 0, anchor.uses * anchor.weight, span.start)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, Anchor { value: value.clone(), weight, uses: 1 });
        }
        let is_top_level = stack.len() == 1;
        let Some(open) = stack.last_mut() else { continue };
        open.weight = open.weight.max(weight);
        let Some(keys) = &mut open.keys else { continue };
        match open.key.take() {
            None if value != Value::Other && !keys.insert(format!("{value:?}")) => {
                let key = if let Value::String(key) = value { key } else { format!("{value:?}") };
                return Err(error(&start, t!("the key `{key}` appears twice", "键 `{key}` 重复")));
            }
            None => open.key = Some((value, start)),
            Some((Value::String(key), at)) if is_top_level => {
                fields.push(Field { key, value, line: at.line().saturating_sub(1), column: at.col() });
            }
            Some(_) => {}
        }
    }
    if is_map {
        Ok(fields)
    } else {
        Err(Error { reason: t!("expected `key: value` lines", "应为 `键: 值` 形式的行"), line: 0, column: 0 })
    }
}

fn scalar(text: Cow<str>, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    let core = tag.filter(|tag| tag.is_yaml_core_schema()).map(|tag| tag.suffix.as_str());
    match (core, plain(&text)) {
        (Some("binary" | "timestamp"), _) => Value::Other,
        (Some("null"), Some(value @ Value::Null))
        | (Some("bool"), Some(value @ Value::Bool(_)))
        | (Some("int" | "float"), Some(value @ Value::Number(_))) => value,
        (None, Some(value)) if tag.is_none() && style == ScalarStyle::Plain => value,
        _ => Value::String(text.into_owned()),
    }
}

/// What the core schema makes of an unquoted scalar, unless that is a string.
fn plain(text: &str) -> Option<Value> {
    let radix = |prefix, radix| {
        let mut digits = text.strip_prefix(prefix).filter(|digits: &&str| !digits.is_empty())?.chars();
        digits.try_fold(0.0, |sum, digit| Some(sum * f64::from(radix) + f64::from(digit.to_digit(radix)?)))
    };
    let decimal = || {
        // Rust also parses words such as `inf`, which YAML takes for strings.
        let is_numeric = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
        if is_numeric { text.parse().ok() } else { None }
    };
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Value::Number(f64::NAN),
        _ if matches!(text.strip_prefix(['+', '-']).unwrap_or(text), ".inf" | ".Inf" | ".INF") => {
            Value::Number(f64::INFINITY)
        }
        _ => Value::Number(radix("0x", 16).or_else(|| radix("0o", 8)).or_else(decimal)?),
    })
}

/// Rewrites `\ud83d\ude00`, which JavaScript reads as one character and saphyr refuses, as `\U0001F600`.
fn join_surrogates(text: &str) -> Option<String> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut joined = String::new();
    let mut done = 0;
    for (at, _) in text.match_indices("\\u") {
        if let (Some(high @ 0xd800..=0xdbff), Some(low)) = (unit(at), unit(at + 6))
            && let Some(Ok(c)) = char::decode_utf16([high, low]).next()
        {
            joined += &format!("{}\\U{:08X}", &text[done..at], u32::from(c));
            done = at + 12;
        }
    }
    (done > 0).then(|| joined + &text[done..])
}
