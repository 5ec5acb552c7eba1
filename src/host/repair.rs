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
    let verdict = judge(bytes);
    let Err(reason) = verdict else {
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
    Some(mend(bytes).ok()?.0.table().into_iter().find(|(other, _)| other == key)?.1)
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
    fences(&text).err().filter(|_| !text.trim_start().starts_with("---")).unwrap_or(reason)
}

/// A file with no frontmatter gets an empty one, for overrides to fill.
fn mend_fences(text: &str) -> Option<String> {
    let text = if text.trim_end().contains('\n') { text.into() } else { text.replace('\r', "\n") };
    let text = text.trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace());
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    if lines.first().is_none_or(|first| first.trim_end() != "---") {
        return Some(format!("---\n---\n{text}"));
    }
    let find = |fence| lines.iter().skip(1).position(|line| line.trim_end() == fence);
    let close = find("---").or_else(|| find("..."))? + 1;
    let fence = if lines[0].ends_with("\r\n") { "---\r\n" } else { "---\n" };
    (lines[0], lines[close]) = (fence, fence);
    Some(lines.concat())
}

/// Splits `key: value`, allowing the colons that input methods and haste produce for dsh's own keys.
fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once([':', '：'])?;
    let regular = line[key.len()..].starts_with(':') && rest.starts_with(char::is_whitespace);
    let wordlike =
        !key.is_empty() && !key.starts_with('-') && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    (wordlike && (regular || matches!(key, "name" | "description"))).then(|| (key, rest.trim()))
}

/// The YAML cut before each top-level key. A quoted value runs on to its closing quote.
fn blocks(yaml: &str) -> Vec<String> {
    let lines: Vec<_> = yaml.split_inclusive('\n').collect();
    let last_closing = |quote| lines.iter().rposition(|line| line.trim_end().ends_with(quote));
    let closings = [('"', last_closing('"')), ('\'', last_closing('\''))];
    let (mut blocks, mut open) = (vec![String::new()], None);
    for (index, line) in lines.iter().enumerate() {
        match (open, split_key(line)) {
            (Some(quote), _) if line.trim_end().ends_with(quote) => open = None,
            (None, Some((_, value))) => {
                blocks.push(String::new());
                let runs_on = |(quote, last): &(char, Option<usize>)| {
                    value.starts_with(*quote) && !value[1..].contains(*quote) && *last > Some(index)
                };
                open = closings.into_iter().find(runs_on).map(|(quote, _)| quote);
            }
            _ => {}
        }
        blocks.last_mut().into_iter().for_each(|block| block.push_str(line));
    }
    blocks
}

fn mend_yaml(yaml: &str, fixes: &mut Vec<Text>) -> String {
    let newline = if yaml.contains("\r\n") { "\r\n" } else { "\n" };
    let mut seen = HashMap::<String, String>::default();
    let mut mended = String::new();
    let marked = |text: &str, mark| -> Vec<String> {
        text.split(mark)
            .skip(1)
            .map(|rest: &str| rest.chars().take_while(|c| c.is_alphanumeric() || "-_".contains(*c)).collect())
            .collect()
    };
    let anchors: HashSet<_> = marked(yaml, " &").into_iter().filter(|name| !name.is_empty()).collect();
    for block in blocks(yaml) {
        // An alias makes sense only with the rest of the document, so its block is not judged alone.
        let has_alias = marked(&block, "*").iter().any(|name| anchors.contains(name));
        let Some((key, value)) = block.split_inclusive('\n').next().and_then(split_key) else {
            mended += &block;
            continue;
        };
        // Of two different values for a key that dsh reads, neither is plainly the one meant.
        let matters = ["name", "description", frontmatter::NO_MODEL, frontmatter::USER].contains(&key);
        if seen.insert(key.into(), block.trim().into()).is_some_and(|first| first == block.trim() || !matters) {
            fixes.push(t!("commented out a second `{key}`", "已注释掉重复的 `{key}`"));
            mended.extend(block.split_inclusive('\n').map(|line| format!("# {line}")));
        } else if has_alias
            || yaml::fields(&block).is_ok_and(|fields| fields.first().is_some_and(|field| field.key == key))
        {
            mended += &block;
        } else {
            fixes.push(t!("quoted `{key}`", "已为 `{key}` 加上引号"));
            mended += &mend_block(key, value, &block, matters).replace('\n', newline);
        }
    }
    mended
}

fn mend_block(key: &str, value: &str, block: &str, is_scalar: bool) -> String {
    if value.is_empty() && !is_scalar {
        let nested = |text: &str| {
            let rest = text.trim_start_matches([' ', '\t', '-']);
            let lead = text[..text.len() - rest.len()].replace('\t', "  ");
            let whole = format!("{rest}\n");
            match split_key(&whole) {
                Some((key, value)) if yaml::fields(&whole).is_err() => lead + &line(key, &unquote(value)),
                _ => lead + &whole,
            }
        };
        return block.lines().map(nested).collect();
    }
    let is_header = value.len() <= 2 && value.starts_with(['|', '>']);
    let rest = block.lines().skip(1).filter(|line| !line.starts_with('#')).map(str::trim);
    let words: Vec<_> =
        [value].into_iter().filter(|_| !is_header).chain(rest).filter(|line| !line.is_empty()).collect();
    line(key, &unquote(&words.join(" ")))
}

/// The text inside the quotes that wrap it, if they do.
fn unquote(text: &str) -> Json {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    let double = inside('"').map(|inner| inner.replace("\\\"", "\""));
    double.or_else(|| inside('\'').map(|inner| inner.replace("''", "'"))).unwrap_or_else(|| text.into()).into()
}

fn mend_values(file: &mut SkillText, fixes: &mut Vec<Text>) -> Result<(), Text> {
    if matches!(file.value("description"), Some(Value::Number(_) | Value::Bool(_) | Value::Other))
        && let Some((key, written)) = file.table().into_iter().find(|(key, _)| key == "description")
    {
        file.set(&key, &written.split_whitespace().collect::<Vec<_>>().join(" ").into())?;
        fixes.push(t!("quoted `{key}`", "已为 `{key}` 加上引号"));
    }
    for (wrong, right) in MISSPELLED {
        let Some(flag) = file.value(wrong).as_ref().and_then(boolean) else { continue };
        let flag = flag != (wrong == "modelInvocable");
        if file.value(right).as_ref().is_none_or(|value| boolean(value) == Some(flag)) {
            file.remove(wrong)?;
            file.set(right, &flag.into())?;
            fixes.push(t!("wrote `{wrong}` as `{right}`", "已将 `{wrong}` 改写为 `{right}`"));
        }
    }
    Ok(())
}
