//! Which line decides a skill's state, among all the active sections that speak of one root.

use super::set::ManifestFile;
use super::{Entry, Section, State};

/// A line that gives a state.
#[derive(Clone, Copy)]
pub(crate) struct Rule<'a> {
    pub state: State,
    /// Whether it names the skill, rather than matching it.
    pub exact: bool,
    pub by: &'a ManifestFile,
    pub section: &'a Section,
    pub offset: usize,
}

impl Rule<'_> {
    /// `file:line`
    pub fn position(&self) -> String {
        self.by.manifest.document.position(self.offset)
    }
}

/// The active sections for one root, strongest first.
#[derive(Default)]
pub(crate) struct Rules<'a>(pub Vec<(&'a ManifestFile, &'a Section)>);

impl<'a> Rules<'a> {
    /// `from_collection` is the state, if any, of the collection that supplies the skill. It ranks
    /// below the other lines of its own section.
    pub fn state(&self, name: &str, from_collection: Option<Rule<'a>>) -> Option<Rule<'a>> {
        self.state_without(name, from_collection, None)
    }

    /// The rule that would decide if the entry for this name in `skipped` had no state.
    pub fn state_without(
        &self,
        name: &str,
        from_collection: Option<Rule<'a>>,
        skipped: Option<&Section>,
    ) -> Option<Rule<'a>> {
        self.0.iter().find_map(|&(by, section)| {
            let rule =
                |entry: &Entry, exact| Some(Rule { state: entry.state?, exact, by, section, offset: entry.offset });
            let exact = section.entry(name).filter(|_| !skipped.is_some_and(|skipped| std::ptr::eq(skipped, section)));
            let longest = || {
                section
                    .matching(name)
                    .filter(|entry| entry.state.is_some())
                    .max_by_key(|entry| (entry.key.len(), entry.offset))
            };
            exact
                .and_then(|entry| rule(entry, true))
                .or_else(|| rule(longest()?, false))
                .or(from_collection.filter(|rule| std::ptr::eq(rule.section, section)))
        })
    }

    /// The entries written for exactly this name, strongest first.
    pub fn entries(&self, name: &str) -> impl DoubleEndedIterator<Item = (&'a ManifestFile, &'a Section, &'a Entry)> {
        self.0.iter().filter_map(move |&(by, section)| Some((by, section, section.entry(name)?)))
    }

    /// The section that turns pruning on, if the strongest one that speaks of it does.
    pub fn pruner(&self) -> Option<(&'a ManifestFile, &'a Section)> {
        self.0
            .iter()
            .copied()
            .find(|(_, section)| section.prune.is_some())
            .filter(|(_, section)| section.prune == Some(true))
    }
}
