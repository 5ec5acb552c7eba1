//! What makes two remote sources the same one.

use crate::base::{Digest, url};

/// The identity of a remote source: its address with every query parameter, and its branch or tag.
///
/// Sources with different ids are fetched separately. A secret parameter counts like any other, since
/// it may select the content. The login before the host does not count, since it only says who asks.
/// The id is a digest, so it can name a file in the cache without revealing a parameter.
///
/// It never goes into the lock, which must stay valid when a token is rotated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SourceId(Digest);

impl SourceId {
    pub(super) fn new(address: &str, reference: Option<&str>) -> Self {
        Self(Digest::of([&url::without_login(address), "\0", reference.unwrap_or_default()].concat()))
    }

    pub(super) fn digest(self) -> Digest {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_parameter_and_the_reference_count() {
        let id = |query: &str| SourceId::new(&format!("https://example.com/a{query}"), None);
        assert_ne!(id("?author=one"), id("?author=two"));
        assert_ne!(id("?key=one"), id("?key=two"));
        assert_ne!(id("?key=one"), id(""));
        assert_ne!(id(""), SourceId::new("https://example.com/a", Some("main")));
    }

    #[test]
    fn the_login_does_not_count() {
        assert_eq!(SourceId::new("https://me:pw@example.com/a", None), SourceId::new("https://example.com/a", None));
    }
}
