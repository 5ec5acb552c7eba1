//! The names that dsh accepts for a skill.

use crate::base::ErrorKind;
use crate::base::{Problem, Result, t};

/// A name must also fit in a file name, with a mask's or a disabled file's affixes.
const LONGEST: usize = 200;

/// Whether `name` matches dsh's `^[a-z0-9]+(-[a-z0-9]+)*$`.
pub(crate) fn is_valid(name: &str) -> bool {
    name.split('-').all(|part| !part.is_empty() && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9')))
}

/// The valid name that `text` plainly means, such as `pdf-tools` for `PDF Tools`.
pub(crate) fn slug(text: &str) -> Option<String> {
    if text.chars().any(|c| c.is_alphanumeric() && !c.is_ascii()) {
        return None;
    }
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    Some(words.join("-").to_ascii_lowercase()).filter(|slug| !slug.is_empty() && slug.len() <= LONGEST)
}

/// Accepts a name that a skill can be installed under.
pub(crate) fn check(name: &str) -> Result<()> {
    if is_valid(name) && name.len() <= LONGEST {
        return Ok(());
    }
    let hint = match slug(name) {
        Some(slug) => t!("write `{slug}`", "请写成 `{slug}`"),
        None => t!(
            "use up to {LONGEST} lower-case ASCII letters, digits and single hyphens",
            "请使用小写英文字母、数字和单个连字符，最多 {LONGEST} 个字符"
        ),
    };
    Err(Problem::new(ErrorKind::Name, t!("dsh does not accept `{name}` as a skill name", "dsh 不接受技能名 `{name}`"))
        .hint(hint))
}
