//! How skills and roots are named within one run.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// The name that a skill goes by. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SkillName(Arc<str>);

impl From<&str> for SkillName {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl Deref for SkillName {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for SkillName {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for SkillName {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SkillName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A root of a workspace. It stays valid in every workspace that is derived from that one by an edit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RootId(pub(super) usize);

/// One name in one root, which is the unit that is declared, planned and recorded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SkillId {
    pub root: RootId,
    pub name: SkillName,
}

impl SkillId {
    pub fn new(root: RootId, name: &str) -> Self {
        Self { root, name: name.into() }
    }
}
