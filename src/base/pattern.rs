//! Name patterns: `*`, `?`, `[a-c]` and `{a,b}`.

use globset::{Glob, GlobSet};

use super::{Problem, Result, t};

pub(crate) fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

#[derive(Clone, Default)]
pub(crate) struct Patterns(GlobSet);

impl Patterns {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let patterns: Vec<_> = patterns.into_iter().collect();
        if patterns.iter().any(|pattern| pattern.as_ref().len() > super::limits::PATTERN_BYTES) {
            let limit = super::limits::PATTERN_BYTES;
            return Err(Problem::new(
                "pattern",
                t!("a pattern is over the limit of {limit} bytes", "模式超过上限 {limit} 字节"),
            ));
        }
        let globs: Result<Vec<_>, _> = patterns.into_iter().map(|pattern| Glob::new(pattern.as_ref())).collect();
        globs.and_then(GlobSet::new).map(Self).map_err(|error| {
            Problem::new("pattern", t!("bad pattern: {reason}", "模式有误：{reason}", reason = error.kind()))
        })
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_match(&self, name: &str) -> bool {
        !self.is_empty() && self.0.is_match(name)
    }

    /// The positions of the patterns that match.
    pub fn matching(&self, name: &str) -> Vec<usize> {
        if self.is_empty() { Vec::new() } else { self.0.matches(name) }
    }
}
