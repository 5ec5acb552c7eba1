//! The three versions of one file that a merge needs, any of which may not exist.

use crate::base::Digest;
use crate::base::content::NewFile;
use crate::base::lines::{self, Collisions};
use crate::transaction::bases::Bases;

/// The file that both sides started from.
#[derive(Clone)]
pub(crate) enum Base {
    Absent,
    Text(Vec<u8>),
    /// A binary or very large file, or one whose text was not kept.
    Opaque(Digest),
}

impl Base {
    pub fn of(file: Option<&NewFile>) -> Self {
        let Some(file) = file else { return Self::Absent };
        file.content.lines().map_or(Self::Opaque(file.digest), Self::Text)
    }

    /// The file that was installed with this digest.
    pub fn installed(bases: &Bases, digest: Digest) -> Self {
        bases.get(digest).map_or(Self::Opaque(digest), Self::Text)
    }

    fn digest(&self) -> Option<Digest> {
        match self {
            Self::Absent => None,
            Self::Text(text) => Some(Digest::of(text)),
            Self::Opaque(digest) => Some(*digest),
        }
    }
}

#[derive(Clone)]
pub(crate) struct FileVersions {
    pub path: String,
    pub base: Base,
    pub mine: Option<NewFile>,
    pub theirs: Option<NewFile>,
}

/// The two sides collide, and nothing settles that.
pub(crate) struct Collision;

impl FileVersions {
    /// The file with both sides' changes; `None` if it is deleted.
    pub fn merge(&self, collisions: Collisions) -> Result<Option<NewFile>, Collision> {
        let [mine, theirs] = [&self.mine, &self.theirs].map(|side| side.as_ref().map(|file| file.digest));
        let base = self.base.digest();
        if mine == base || mine == theirs {
            return Ok(self.theirs.clone());
        }
        if theirs == base {
            return Ok(self.mine_with_their_mode());
        }
        // An edit and a deletion have no lines in common, but can still be shown between markers.
        let has_lines = (mine.is_some() && theirs.is_some()) || collisions == Collisions::Mark;
        if has_lines && let Some([base, mine, theirs]) = self.texts() {
            let merged = lines::merge(&base, &mine, &theirs, collisions).ok_or(Collision)?;
            return Ok(Some(self.file_with(merged)));
        }
        match collisions {
            Collisions::TakeMine => Ok(self.mine_with_their_mode()),
            Collisions::TakeTheirs => Ok(self.theirs.clone()),
            Collisions::Refuse | Collisions::Mark => Err(Collision),
        }
    }

    /// The base, mine and theirs, each empty if it is missing. `None` if a side can't be merged by lines.
    pub fn texts(&self) -> Option<[Vec<u8>; 3]> {
        let text_of = |side: &Option<NewFile>| side.as_ref().map_or(Some(Vec::new()), |file| file.content.lines());
        let base = match &self.base {
            Base::Text(text) => text.clone(),
            Base::Absent | Base::Opaque(_) => Vec::new(),
        };
        Some([base, text_of(&self.mine)?, text_of(&self.theirs)?])
    }

    /// The file with other bytes, and the mode that the source gives it.
    pub fn file_with(&self, bytes: Vec<u8>) -> NewFile {
        match self.theirs.as_ref().or(self.mine.as_ref()) {
            Some(file) => file.with(bytes),
            None => NewFile::of(bytes),
        }
    }

    fn mine_with_their_mode(&self) -> Option<NewFile> {
        let mine = self.mine.clone()?;
        Some(match &self.theirs {
            Some(theirs) => theirs.with_content_of(mine),
            None => mine,
        })
    }
}
