//! Keeps the credentials that a user typed into a document out of history's copies of it.
//!
//! Invariant: a copy lacks only what the live document has, and `undo` takes it back from there.

use std::io;
use std::path::Path;

use super::disk;
use super::journal::Step;
use super::op::{Op, Verb};
use crate::base::document::Document;
use crate::base::{HashMap, url};

/// Ends an address whose credentials were left out. Where several addresses look the same without
/// them, this stands for the last one, and the others add their position, as in `-0`.
const WITHHELD: &str = "#credentials-withheld";

/// Pairs each address in `text` that has credentials with the placeholder that stands for it in history.
fn placeholders(text: &str, redact: fn(&str) -> String) -> Vec<(&str, String)> {
    let mut lookalikes = HashMap::<String, Vec<&str>>::default();
    for address in url::addresses(text) {
        let redacted = redact(address);
        if redacted != address {
            let addresses = lookalikes.entry(redacted).or_default();
            addresses.retain(|other| *other != address);
            addresses.push(address);
        }
    }
    let mut pairs = Vec::new();
    for (redacted, addresses) in lookalikes {
        for (position, address) in addresses.iter().enumerate() {
            let is_last = position + 1 == addresses.len();
            let suffix = if is_last { String::new() } else { format!("-{position}") };
            pairs.push((*address, format!("{redacted}{WITHHELD}{suffix}")));
        }
    }
    pairs
}

/// The bytes of `copy` without the credentials that `live` has, or `None` if it holds none of them.
fn withheld(copy: &Document, live: &Document) -> Option<Vec<u8>> {
    let placeholders: HashMap<_, _> = placeholders(&live.text, url::redact).into_iter().collect();
    if placeholders.is_empty() {
        return None;
    }
    let text = url::map_addresses(&copy.text, |address| match placeholders.get(address) {
        Some(placeholder) => placeholder.clone(),
        None => address.to_owned(),
    });
    (text != copy.text).then(|| copy.with_text(text).encode())
}

/// A copy with the credentials that `live` has by now.
pub(super) fn restored(copy: &Document, live: &Document) -> Document {
    let mut addresses = HashMap::default();
    for redact in [url::redact_broadly, url::redact] {
        for (address, placeholder) in placeholders(&live.text, redact) {
            addresses.insert(placeholder, address);
        }
    }
    copy.with_text(url::map_addresses(&copy.text, |word| match word.rsplit_once(WITHHELD) {
        Some((redacted, _)) => addresses.get(word).copied().unwrap_or(redacted).to_owned(),
        None => word.to_owned(),
    }))
}

/// The document that an operation writes over an older one. A patch is not rebuildable and does not
/// count: it holds a skill's text, which history keeps as it is.
fn written_document(op: &Op) -> Option<Document> {
    if op.verb != Verb::Replace || !op.old.rebuildable {
        return None;
    }
    Document::decode(&op.path, op.document.as_ref()?).ok()
}

/// Whether the journal's copy of what an operation writes lacks credentials.
pub(super) fn are_withheld(op: &Op) -> bool {
    written_document(op).is_some_and(|written| written.text.contains(WITHHELD))
}

/// Leaves credentials out of the journal's copy of what an operation writes.
pub(super) fn withhold_written(op: &mut Op) {
    if let Some(written) = written_document(op)
        && let Some(bytes) = withheld(&written, &written)
    {
        op.document = Some(bytes);
    }
}

/// Leaves credentials out of what a step displaced. Call it once the step can't be rolled back any more.
pub(super) fn withhold_kept(step: &Step, run: &Path) -> io::Result<()> {
    if are_withheld(&step.op)
        && let Ok(Some(kept)) = Document::read_verbatim(&step.kept(run))
        && let Ok(Some(live)) = Document::read_verbatim(&step.op.path)
        && let Some(bytes) = withheld(&kept, &live)
    {
        disk::rewrite(&step.kept(run), &bytes)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document(text: &str) -> Document {
        Document::new("skills.toml".into(), text.into())
    }

    #[test]
    fn addresses_that_differ_only_in_a_secret_are_all_withheld_and_restored() {
        let live = document("a = 'https://h/x?key=one'\nb = 'https://h/x?key=two'\n");
        let copy = String::from_utf8(withheld(&live, &live).unwrap()).unwrap();
        assert!(!copy.contains("key="), "{copy}");
        assert_eq!(restored(&document(&copy), &live).text, live.text);
    }

    #[test]
    fn an_ordinary_parameter_that_history_lacks_is_restored() {
        let live = document("a = 'https://h/x?author=one'");
        assert_eq!(restored(&document("a = 'https://h/x#credentials-withheld'"), &live).text, live.text);
    }
}
