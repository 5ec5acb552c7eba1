//! Keeps the credentials that a user typed into a document out of history's copies of it.
//!
//! Invariant: a copy lacks only what the live document has, and `undo` takes it back from there.

use std::io;
use std::path::Path;

use super::journal::Step;
use super::{Op, Verb, disk};
use crate::base::document::Document;
use crate::base::{HashMap, url};

/// Ends an address whose credentials were left out.
const WITHHELD: &str = "#credentials-withheld";

/// The addresses in a text that have credentials, each by its form without them.
fn credentialed(text: &str) -> HashMap<String, &str> {
    url::addresses(text).map(|full| (url::redact(full), full)).filter(|(bare, full)| bare != full).collect()
}

/// `None` if there is nothing to leave out.
fn withheld(copy: &Document, live: &Document) -> Option<Vec<u8>> {
    let known = Some(credentialed(&live.text)).filter(|known| !known.is_empty())?;
    let text = url::map_addresses(&copy.text, |full| match url::redact(full) {
        bare if known.get(&bare) == Some(&full) => bare + WITHHELD,
        _ => full.into(),
    });
    (text != copy.text).then(|| copy.with_text(text).encode())
}

/// A copy with the credentials that `live` has by now.
pub(super) fn restored(copy: &Document, live: &Document) -> Document {
    let known = credentialed(&live.text);
    let restore = |bare| known.get(bare).copied().unwrap_or(bare).to_owned();
    copy.with_text(url::map_addresses(&copy.text, |address| {
        address.strip_suffix(WITHHELD).map_or_else(|| address.into(), restore)
    }))
}

/// A patch is not rebuildable: it holds a skill's text, which history keeps as it is.
fn written(op: &Op) -> Option<Document> {
    Document::decode(&op.path, op.document.as_ref().filter(|_| op.verb == Verb::Replace && op.old.rebuildable)?).ok()
}

pub(super) fn are_withheld(op: &Op) -> bool {
    written(op).is_some_and(|written| written.text.contains(WITHHELD))
}

/// Leaves them out of the journal's copy of what an operation writes.
pub(super) fn withhold_written(op: &mut Op) {
    if let Some(bytes) = written(op).and_then(|written| withheld(&written, &written)) {
        op.document = Some(bytes);
    }
}

/// Leaves them out of what a step displaced, once it can't be rolled back any more.
pub(super) fn withhold_kept(step: &Step, run: &Path) -> io::Result<()> {
    let read = |path: &Path| Document::read_verbatim(path).ok().flatten();
    let copy = || withheld(&read(&step.kept(run))?, &read(&step.op.path)?);
    are_withheld(&step.op).then(copy).flatten().map_or(Ok(()), |bytes| disk::rewrite(&step.kept(run), &bytes))
}
