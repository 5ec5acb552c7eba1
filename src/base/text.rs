//! Messages in English and Simplified Chinese.
//!
//! A message is written once with both wordings, so the compiler rejects one that lacks either.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A language that messages are available in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lang {
    /// English, which JSON output always uses.
    #[default]
    En,
    /// Simplified Chinese.
    Zh,
}

impl Lang {
    /// The language for a locale tag such as `zh_CN.UTF-8`.
    pub fn of_locale(locale: &str) -> Self {
        if locale.starts_with("zh") { Self::Zh } else { Self::En }
    }

    /// The one of two wordings that is in this language.
    pub fn pick<T>(self, en: T, zh: T) -> T {
        if self == Self::En { en } else { zh }
    }
}

/// One message in every language. The interface that shows it picks the language.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text(Arc<(String, String)>);

/// Builds a [`Text`] from an English and a Chinese format string.
macro_rules! t {
    ($en:literal, $zh:literal $(, $key:ident = $value:expr)* $(,)?) => {{
        $(let $key = &$value;)*
        $crate::base::Text::new(format!($en), format!($zh))
    }};
}
pub(crate) use t;

impl Text {
    pub(crate) fn new(en: String, zh: String) -> Self {
        Self(Arc::new((en, zh)))
    }

    /// Text that reads the same in every language, such as a path.
    pub(crate) fn raw(text: impl ToString) -> Self {
        Self::new(text.to_string(), text.to_string())
    }

    /// The wording in `lang`.
    pub fn get(&self, lang: Lang) -> &str {
        lang.pick(&self.0.0, &self.0.1)
    }

    /// The English wording.
    pub fn en(&self) -> &str {
        self.get(Lang::En)
    }

    /// This message, a colon, and its cause.
    pub(crate) fn because(&self, cause: &Text) -> Self {
        Self::new(format!("{}: {}", self.0.0, cause.0.0), format!("{}：{}", self.0.1, cause.0.1))
    }

    /// The messages as one comma-separated list.
    pub(crate) fn list(parts: &[Text]) -> Self {
        let join = |lang, comma| parts.iter().map(|part| part.get(lang)).collect::<Vec<_>>().join(comma);
        Self::new(join(Lang::En, ", "), join(Lang::Zh, "，"))
    }
}

/// The English plural ending for `count` things.
pub(crate) fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// The first few names, and how many more there are.
pub(crate) fn some_of(names: &[impl AsRef<str>]) -> String {
    let shown = names.iter().take(5).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > 5 { format!("{shown} (+{})", names.len() - 5) } else { shown }
}

/// A hint naming the candidate that `typed` is probably a misspelling of.
pub(crate) fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<Text> {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&typed, candidate), candidate));
    let (_, near) = scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(suggestion(near))
}

pub(crate) fn suggestion(near: &str) -> Text {
    t!("did you mean `{near}`?", "是不是想写 `{near}`？")
}

/// Whether a character shows nothing, or reorders its neighbours, while a model still reads it.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
        | '\u{feff}' | '\u{e0000}'..='\u{e01ef}')
}

/// Text from users and skills, with control and invisible characters spelled out so that a terminal shows them.
pub(crate) fn printable(text: &str) -> std::borrow::Cow<'_, str> {
    let is_unsafe = |c: char| (c.is_control() && c != '\n' && c != '\t') || is_invisible(c);
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars().map(|c| if is_unsafe(c) { c.escape_unicode().to_string() } else { c.into() }).collect()
}
