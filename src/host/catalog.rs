//! Which copy of a name dsh serves.

use std::cmp::Ordering;

use icu_collator::Collator;
use icu_locale_core::Locale;

use super::scan::{Entry, Scan};

/// The order of a root's entries: JavaScript's `localeCompare` in the user's locale.
///
/// This takes ICU's data for each locale. In Chinese, for one, `技能` sorts before `a`, and in English after it.
pub(crate) fn collate(locale: &str, a: &str, b: &str) -> Ordering {
    let tag = locale.split(['.', '@']).next().unwrap_or_default().replace('_', "-");
    let locale = tag.parse().unwrap_or(Locale::UNKNOWN);
    Collator::try_new(locale.into(), Default::default()).map_or_else(|_| a.cmp(b), |collator| collator.compare(a, b))
}

/// The entry that holds `name` within one root.
pub(crate) fn winner<'a>(locale: &str, scan: &'a Scan, name: &str) -> Option<&'a Entry> {
    scan.named(name)
        .filter(|entry| entry.on && entry.head().is_some())
        .min_by(|a, b| collate(locale, &a.file_name, &b.file_name))
}
