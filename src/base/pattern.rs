//! Name patterns: `*`, `?`, `[a-c]` and `{a,b}`. A slash is a character like any other.

use aho_corasick::AhoCorasick;

use super::error_kind::ErrorKind;
use super::limits;
use super::problem::{Problem, Result};
use super::text::t;

const SPECIAL: [char; 4] = ['*', '?', '[', '{'];
/// Below this many patterns, trying each is quicker than building an index.
const FEW: usize = 16;

pub(crate) fn is_pattern(text: &str) -> bool {
    text.contains(SPECIAL)
}

#[derive(Clone, Default)]
pub(crate) struct Patterns {
    globs: Vec<String>,
    /// Finds, in a name, the literal text that each pattern needs, so that few have to be tried.
    index: Option<AhoCorasick>,
}

/// Hides the slashes from the matcher, which would stop a `*` at them.
fn unslashed(text: &str) -> String {
    text.replace('/', "\0")
}

/// The longest text that every match of a pattern holds.
fn literal(glob: &str) -> &str {
    let plain = glob.split(['[', '{', '\\', '!']).next().unwrap_or_default();
    plain.split(['*', '?']).max_by_key(|run| run.len()).unwrap_or_default()
}

impl Patterns {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let bad = |reason: &dyn std::fmt::Display| {
            Problem::new(ErrorKind::Pattern, t!("bad pattern: {reason}", "模式有误：{reason}"))
        };
        let checked = |pattern: &str| {
            if pattern.len() > limits::PATTERN_BYTES {
                let limit = limits::PATTERN_BYTES;
                return Err(Problem::new(
                    ErrorKind::Pattern,
                    t!("a pattern is over the limit of {limit} bytes", "模式超过上限 {limit} 字节"),
                ));
            }
            fast_glob::validate(pattern).map(|()| unslashed(pattern)).map_err(|error| bad(&error))
        };
        let globs: Vec<_> = patterns.into_iter().map(|pattern| checked(pattern.as_ref())).collect::<Result<_>>()?;
        if globs.len() < FEW {
            return Ok(Self { globs, index: None });
        }
        let index = AhoCorasick::new(globs.iter().map(|glob| literal(glob))).map_err(|error| bad(&error))?;
        Ok(Self { globs, index: Some(index) })
    }

    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    pub fn is_match(&self, name: &str) -> bool {
        !self.matching(name).is_empty()
    }

    /// The positions of the patterns that match.
    pub fn matching(&self, name: &str) -> Vec<usize> {
        if self.is_empty() {
            return Vec::new();
        }
        let name = unslashed(name);
        let mut candidates: Vec<_> = match &self.index {
            Some(index) => index.find_overlapping_iter(&name).map(|found| found.pattern().as_usize()).collect(),
            None => (0..self.globs.len()).collect(),
        };
        candidates.sort_unstable();
        candidates.dedup();
        candidates.retain(|&at| fast_glob::glob_match(&self.globs[at], &name));
        candidates
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_and_many_patterns_match_alike() {
        let patterns = ["*", "lark-*", "*-doc", "l?rk-[a-d]*", "{x,lark}-doc", "old/*", "lark"];
        for padding in [0, FEW] {
            let set = Patterns::new(patterns.into_iter().chain(vec!["never*"; padding])).unwrap();
            assert_eq!(set.matching("lark-doc"), [0, 1, 2, 3, 4]);
            assert_eq!(set.matching("old/deep/skill"), [0, 5]);
        }
        assert!(Patterns::new(["[a"]).is_err() && Patterns::new(["{a"]).is_err());
    }
}
