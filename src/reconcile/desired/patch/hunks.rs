//! Applies the hunks of a unified diff, where there is no doubt about their place.

use diffy::Line;

/// One change, with the unchanged lines around it.
#[derive(Clone)]
pub(super) struct Hunk {
    /// The line, counted from 0, at which the hunk starts in the old and in the new text.
    starts: (usize, usize),
    before: Vec<String>,
    pub old: Vec<String>,
    pub new: Vec<String>,
    after: Vec<String>,
}

impl Hunk {
    pub fn new(hunk: &diffy::Hunk<str>) -> Self {
        let all = hunk.lines();
        let is_context = |line: &&Line<str>| matches!(line, Line::Context(_));
        let (before, rest) = all.split_at(all.iter().take_while(is_context).count());
        let (changed, after) = rest.split_at(rest.len() - rest.iter().rev().take_while(is_context).count());
        let old_side = |lines: &[Line<str>]| side(lines, |line| !matches!(line, Line::Insert(_)));
        Self {
            starts: (hunk.old_range().start().saturating_sub(1), hunk.new_range().start().saturating_sub(1)),
            before: old_side(before),
            old: old_side(changed),
            new: side(changed, |line| !matches!(line, Line::Delete(_))),
            after: old_side(after),
        }
    }

    pub fn reversed(&self) -> Self {
        Self { starts: (self.starts.1, self.starts.0), old: self.new.clone(), new: self.old.clone(), ..self.clone() }
    }

    /// The line at which the old lines start in a text, which is not before `first`.
    ///
    /// The source may have changed the outer context. What is left of it must still single out one place.
    fn locate(&self, lines: &[&str], first: usize) -> Option<usize> {
        let whole = (self.before.len(), self.after.len());
        let stated = self.starts.0 + self.before.len();
        if stated >= first && self.fits(lines, stated, whole) {
            return Some(stated);
        }
        // Context beyond the usual three lines is all or nothing, which bounds the search.
        let amounts = |all: usize| (all.min(1)..all.min(4)).chain([all]);
        let mut contexts: Vec<_> = amounts(whole.0).flat_map(|a| amounts(whole.1).map(move |b| (a, b))).collect();
        contexts.sort_by_key(|(before, after)| std::cmp::Reverse(before + after));
        for context in contexts.into_iter().filter(|&context| context == whole || self.has_words(context)) {
            let mut places = (0..=lines.len()).filter(|&at| self.fits(lines, at, context));
            if let Some(at) = places.next() {
                let is_certain = places.next().is_none() && at >= first && self.keeps_order(lines, at);
                return is_certain.then_some(at);
            }
        }
        None
    }

    /// Whether the old lines are at `at`, with so many lines of context before and after them.
    fn fits(&self, lines: &[&str], at: usize, (before, after): (usize, usize)) -> bool {
        let expected = self.before[self.before.len() - before..].iter().chain(&self.old).chain(&self.after[..after]);
        let end = at + self.old.len() + after;
        let Some(found) = at.checked_sub(before).and_then(|start| lines.get(start..end)) else { return false };
        // A hunk with no context on one side is anchored to that end of the file.
        let is_anchored = (before > 0 || at == 0) && (after > 0 || end == lines.len());
        is_anchored && expected.eq(found)
    }

    /// Blank lines are everywhere, so they are no evidence of a place.
    fn has_words(&self, (before, after): (usize, usize)) -> bool {
        self.before.iter().rev().take(before).chain(&self.after[..after]).any(|line| !line.trim().is_empty())
    }

    /// Whether each line of context that the text still has is on its own side of `at`.
    fn keeps_order(&self, lines: &[&str], at: usize) -> bool {
        let is_in = |part: &[&str], line: &String| part.contains(&line.as_str()) || !lines.contains(&line.as_str());
        self.before.iter().all(|line| is_in(&lines[..at], line))
            && self.after.iter().all(|line| is_in(&lines[at..], line))
    }
}

fn side(lines: &[Line<str>], is_in_it: impl Fn(&&Line<str>) -> bool) -> Vec<String> {
    let text_of = |(Line::Context(text) | Line::Delete(text) | Line::Insert(text)): &Line<str>| (*text).to_owned();
    lines.iter().filter(is_in_it).map(text_of).collect()
}

/// The text with every hunk that has a certain place, and the hunks that have none.
pub(super) fn apply<'h>(text: &str, hunks: &'h [Hunk]) -> (String, Vec<&'h Hunk>) {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let (mut result, mut done, mut unplaced) = (String::new(), 0, Vec::new());
    for hunk in hunks {
        let Some(at) = hunk.locate(&lines, done) else {
            unplaced.push(hunk);
            continue;
        };
        result.extend(lines[done..at].iter().copied());
        result.extend(hunk.new.iter().map(String::as_str));
        done = at + hunk.old.len();
    }
    (result + &lines[done..].concat(), unplaced)
}

/// Whether the text has the hunk's change already, because the source has taken it in.
pub(super) fn is_applied(text: &str, hunk: &Hunk) -> bool {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    hunk.reversed().locate(&lines, 0).is_some()
}
