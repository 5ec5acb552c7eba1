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
        let globs: Result<Vec<_>, _> = patterns.into_iter().map(|pattern| Glob::new(pattern.as_ref())).collect();
        globs
            .and_then(GlobSet::new)
            .map(Self)
            .map_err(|error| Problem::new("pattern", t!("bad pattern: {error}", "模式有误：{error}")))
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
