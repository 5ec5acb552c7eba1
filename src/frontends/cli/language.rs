//! The language of this process's output. It is global because clap builds its help without any context.

use std::sync::OnceLock;

use crate::base::text::printable;
use crate::{Lang, Text};

static LANG: OnceLock<Lang> = OnceLock::new();

/// Chooses the language. Only the first call counts.
pub(super) fn set(lang: Lang) {
    LANG.get_or_init(|| lang);
}

pub(super) fn lang() -> Lang {
    LANG.get().copied().unwrap_or_default()
}

/// The one of two fixed wordings that is in the user's language.
pub(super) fn say<'a>(en: &'a str, zh: &'a str) -> &'a str {
    lang().pick(en, zh)
}

/// A message in the user's language, with any control characters spelled out.
pub(super) fn shown(text: &Text) -> String {
    printable(text.get(lang())).into_owned()
}
