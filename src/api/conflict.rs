//! A conflict, in the form in which a person settles it.

/// The files of one skill in which the user's edits and the source collide.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conflict {
    /// The skill.
    pub name: String,
    /// Whether the source's side comes with an update, so that settling it moves the pin.
    pub is_update: bool,
    /// The files.
    pub files: Vec<ConflictedFile>,
}

/// One file of a [`Conflict`]. A version that does not exist is empty.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ConflictedFile {
    /// Its path in the skill.
    pub path: String,
    /// The text that both sides started from.
    pub base: Vec<u8>,
    /// The user's text.
    pub mine: Vec<u8>,
    /// The source's text.
    pub theirs: Vec<u8>,
    /// Both sides' changes, with conflict markers. Replace it by the settled text.
    pub result: Vec<u8>,
}
