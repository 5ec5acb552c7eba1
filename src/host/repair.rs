//! Mends a skill file that dsh would drop, where what its author meant is plain.
//!
//! Invariant: a file that dsh loads comes back byte for byte, and no field's words are changed.

use serde_json::Value as Json;

use super::frontmatter::{self, MISSPELLED, boolean, fences, judge};
use super::name;
use super::rewrite::{SkillText, line};
use super::yaml::{self, Value};
use crate::base::{HashMap, HashSet, Text, document, limits, t};

/// The file with its encoding, fences and YAML mended, and what was done. Its name may still be wrong.
pub(crate) fn mend(bytes: &[u8]) -> Result<(SkillText, Vec<Text>), Text> {
    let Err(reason) = judge(bytes) else {
        return Ok((SkillText { text: String::from_utf8_lossy(bytes).into_owned() }, Vec::new()));
    };
    let mut fixes = Vec::new();
    let decoded = document::decode(bytes)?;
    if str::from_utf8(bytes).is_err() {
        fixes.push(t!("converted to UTF-8", "已转为 UTF-8"));
    }
    let mut text = mend_fences(&decoded).ok_or_else(|| reason.clone())?;
    if text != decoded {
        fixes.push(t!("repaired the `---` lines", "已修复 `---` 行"));
    }
    let range = fences(&text)?.yaml;
    if range.len() > limits::FRONTMATTER_BYTES {
        return Err(reason);
    }
    if let Err(reason) = frontmatter::parse(&text[range.clone()])
        && !text[range.clone()].trim().is_empty()
    {
        let yaml = mend_yaml(&text[range.clone()], &mut fixes);
        frontmatter::parse(&yaml).map_err(|_| reason)?;
        text.replace_range(range, &yaml);
    }
    let mut file = SkillText { text };
    mend_values(&mut file, &mut fixes)?;
    Ok((file, fixes))
}

/// The name that a file asks for, made valid.
pub(crate) fn intended_name(bytes: &[u8]) -> Option<String> {
    if let Ok(head) = judge(bytes) {
        return Some(head.name);
    }
    name::slug(&intended(bytes, "name")?)
}

/// What a file means to give for a key of its frontmatter.
pub(crate) fn intended(bytes: &[u8], key: &str) -> Option<String> {
    let (file, _) = mend(bytes).ok()?;
    let (_, value) = file.table().into_iter().find(|(other, _)| other == key)?;
    Some(value)
}

/// [`mend`], and the skill is called `name`.
pub(crate) fn mend_as(bytes: &[u8], name: &str) -> Result<(SkillText, Vec<Text>), Text> {
    let (mut file, mut fixes) = mend(bytes)?;
    if file.value("name") != Some(Value::String(name.into())) {
        file.set("name", &name.into())?;
        fixes.push(t!("set the name to `{name}`", "名称已设为 `{name}`"));
    }
    Ok((file, fixes))
}

/// Why a file is still dropped after mending. For one that had no frontmatter at all, that is the reason.
pub(crate) fn blame(original: &[u8], reason: Text) -> Text {
    let text = document::decode(original).unwrap_or_default();
    match fences(&text) {
        Err(no_frontmatter) if !text.trim_start().starts_with("---") => no_frontmatter,
        _ => reason,
    }
}

/// The text with exact `---` lines around its frontmatter, or `None` if nothing closes that.
///
/// A file with no frontmatter gets an empty one, for overrides to fill.
fn mend_fences(text: &str) -> Option<String> {
    // A text without any LF has bare CRs for line endings.
    let text = if text.trim_end().contains('\n') { text.into() } else { text.replace('\r', "\n") };
    let text = text.trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace());
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    if lines.first().is_none_or(|first| first.trim_end() != "---") {
        return Some(format!("---\n---\n{text}"));
    }
    let find = |fence| lines.iter().skip(1).position(|line| line.trim_end() == fence);
    let close = find("---").or_else(|| find("..."))? + 1;
    let fence = if lines[0].ends_with("\r\n") { "---\r\n" } else { "---\n" };
    lines[0] = fence;
    lines[close] = fence;
    Some(lines.concat())
}

fn is_key_character(c: char) -> bool {
    c.is_alphanumeric() || c == '-' || c == '_'
}

/// Splits `key: value`. After `name` and `description`, the colon may be full-width or lack its space.
fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once([':', '：'])?;
    let is_key = !key.is_empty() && !key.starts_with('-') && key.chars().all(is_key_character);
    let has_proper_colon = line[key.len()..].starts_with(':') && rest.starts_with(char::is_whitespace);
    let is_required_key = matches!(key, "name" | "description");
    if is_key && (has_proper_colon || is_required_key) { Some((key, rest.trim())) } else { None }
}

/// The YAML cut before each top-level key. A quoted value runs on to its closing quote.
fn blocks(yaml: &str) -> Vec<String> {
    let lines: Vec<_> = yaml.split_inclusive('\n').collect();
    let last_line_ending_in = |quote| lines.iter().rposition(|line| line.trim_end().ends_with(quote));
    let quotes = ['"', '\''].map(|quote| (quote, last_line_ending_in(quote)));
    let mut blocks = Vec::new();
    let mut block = String::new();
    let mut open_quote = None;
    for (index, line) in lines.iter().enumerate() {
        if let Some(quote) = open_quote {
            if line.trim_end().ends_with(quote) {
                open_quote = None;
            }
        } else if let Some((_, value)) = split_key(line) {
            blocks.push(std::mem::take(&mut block));
            for (quote, last_line) in quotes {
                let is_left_open = value.starts_with(quote) && !value[1..].contains(quote);
                let is_closed_later = last_line.is_some_and(|last| last > index);
                if is_left_open && is_closed_later {
                    open_quote = Some(quote);
                }
            }
        }
        block.push_str(line);
    }
    blocks.push(block);
    blocks
}

/// The word that follows each `mark` in `text`, such as the name of an anchor after ` &`.
fn words_after<'a>(text: &'a str, mark: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(mark).skip(1).filter_map(|rest| rest.split(|c| !is_key_character(c)).next())
}

/// Comments out repeated keys, and quotes the values that are not valid YAML as they stand.
fn mend_yaml(yaml: &str, fixes: &mut Vec<Text>) -> String {
    let newline = if yaml.contains("\r\n") { "\r\n" } else { "\n" };
    let anchors: HashSet<_> = words_after(yaml, " &").filter(|name| !name.is_empty()).collect();
    let mut blocks_by_key = HashMap::<String, String>::default();
    let mut mended = String::new();
    for block in blocks(yaml) {
        let Some((key, value)) = block.split_inclusive('\n').next().and_then(split_key) else {
            mended += &block;
            continue;
        };
        let is_read_by_dsh = ["name", "description", frontmatter::NO_MODEL, frontmatter::USER].contains(&key);
        // Of two different values for a key that dsh reads, neither is plainly the one meant.
        let earlier = blocks_by_key.insert(key.into(), block.trim().into());
        let is_needless_repeat = earlier.is_some_and(|earlier| earlier == block.trim() || !is_read_by_dsh);
        // An alias makes sense only with the rest of the document, so its block is not judged alone.
        let has_alias = words_after(&block, "*").any(|name| anchors.contains(name));
        let is_valid = || yaml::fields(&block).is_ok_and(|fields| fields.first().is_some_and(|field| field.key == key));
        if is_needless_repeat {
            fixes.push(t!("commented out a second `{key}`", "已注释掉重复的 `{key}`"));
            mended.extend(block.split_inclusive('\n').map(|line| format!("# {line}")));
        } else if has_alias || is_valid() {
            mended += &block;
        } else {
            fixes.push(t!("quoted `{key}`", "已为 `{key}` 加上引号"));
            let is_nested = value.is_empty() && !is_read_by_dsh;
            let quoted = if is_nested {
                block.lines().map(quote_nested_line).collect()
            } else {
                quote_block(key, value, &block)
            };
            mended += &quoted.replace('\n', newline);
        }
    }
    mended
}

/// One line of a nested map or list, indented by spaces, and with its value quoted if it needs that.
fn quote_nested_line(text: &str) -> String {
    let rest = text.trim_start_matches([' ', '\t', '-']);
    let indent = text[..text.len() - rest.len()].replace('\t', "  ");
    let rest = format!("{rest}\n");
    match split_key(&rest) {
        Some((key, value)) if yaml::fields(&rest).is_err() => indent + &line(key, &unquote(value)),
        _ => indent + &rest,
    }
}

/// A block as one line, with all its words in one string. `value` is what its first line gives.
fn quote_block(key: &str, value: &str, block: &str) -> String {
    let is_block_indicator = value.len() <= 2 && value.starts_with(['|', '>']);
    let mut parts = if is_block_indicator { Vec::new() } else { vec![value] };
    parts.extend(block.lines().skip(1).filter(|line| !line.starts_with('#')).map(str::trim));
    parts.retain(|part| !part.is_empty());
    line(key, &unquote(&parts.join(" ")))
}

/// The text inside the quotes that wrap it, if they do.
fn unquote(text: &str) -> Json {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    if let Some(inner) = inside('"') {
        inner.replace("\\\"", "\"").into()
    } else if let Some(inner) = inside('\'') {
        inner.replace("''", "'").into()
    } else {
        text.into()
    }
}

/// Makes the description a string, and gives misspelt keys the spelling that dsh wants.
fn mend_values(file: &mut SkillText, fixes: &mut Vec<Text>) -> Result<(), Text> {
    if matches!(file.value("description"), Some(Value::Number(_) | Value::Bool(_) | Value::Other))
        && let Some((key, written)) = file.table().into_iter().find(|(key, _)| key == "description")
    {
        let words: Vec<_> = written.split_whitespace().collect();
        file.set(&key, &words.join(" ").into())?;
        fixes.push(t!("quoted `{key}`", "已为 `{key}` 加上引号"));
    }
    for (wrong, right) in MISSPELLED {
        let Some(written) = file.value(wrong).as_ref().and_then(boolean) else { continue };
        // This key says the opposite of the one that replaces it.
        let flag = if wrong == "modelInvocable" { !written } else { written };
        let is_contradicted = file.value(right).is_some_and(|value| boolean(&value) != Some(flag));
        if !is_contradicted {
            file.remove(wrong)?;
            file.set(right, &flag.into())?;
            fixes.push(t!("wrote `{wrong}` as `{right}`", "已将 `{wrong}` 改写为 `{right}`"));
        }
    }
    Ok(())
}
