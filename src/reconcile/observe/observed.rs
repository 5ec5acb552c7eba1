//! What the disk holds for one name in one root, as plain data.

use std::path::PathBuf;

use super::site::Site;
use super::three_way::ThreeWayFiles;
use crate::base::{Problem, Result, Text};
use crate::host::scan::Entry;
use crate::reconcile::desired::recipe::Recipe;
use crate::transaction::shelf::Label;
use crate::workspace::CatalogEntry;

#[derive(Default)]
pub(crate) struct Observed {
    /// The copies that count as this skill's. The one that we installed comes first.
    pub copies: Vec<SkillCopy>,
    pub mask: Mask,
    /// Where our install is, if anything is left there.
    pub installed_at: Option<Site>,
    /// The installed files that were edited.
    pub edited: Vec<String>,
    /// The user's own private files in it that git sees.
    pub exposed_own_files: Vec<String>,
    /// Present where files may have to be written.
    pub files: Option<Box<Result<ThreeWayFiles>>>,
    /// If a stand-in is installed because the patch collides: the declared recipe, and its problem.
    pub unsettled: Option<Box<(Recipe, Problem)>>,

    // These cost more to learn, so they are filled in only for a skill that may change.
    /// What our install's folders hold beside the installed files.
    pub own_files: Vec<String>,
    /// The file names in the root that are, or hold, a source or a manifest.
    pub sources: Vec<String>,
    /// The file names in the root that the project's git tracks.
    pub tracked: Vec<String>,
    pub shelf: Shelf,
}

/// The state of a name's mask file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Mask {
    #[default]
    Absent,
    Present,
    /// Another file has the mask's name.
    Obstructed,
}

/// One copy of a skill in a root.
#[derive(Clone)]
pub(crate) struct SkillCopy {
    pub site: Site,
    /// Whether a `.disabled` file stands beside the one that is on.
    pub has_twin: bool,
    /// Whether the copy, or its `SKILL.md`, is a link.
    pub is_linked: bool,
    pub verdict: Verdict,
}

/// What dsh makes of a copy while it is on.
#[derive(Clone)]
pub(crate) enum Verdict {
    Loads(CatalogEntry),
    /// Its frontmatter has been given another name.
    LoadsAsOther,
    Dropped(Text),
}

/// What the shelf means for a skill.
#[derive(Default)]
pub(crate) enum Shelf {
    #[default]
    Unused,
    /// The skill leaves with edits or own files. They go to `place`, where `stale` is in their way.
    Takes { place: PathBuf, stale: Vec<PathBuf> },
    /// The skill is removed on purpose, so what waits for it in this folder goes too.
    Drops(PathBuf),
    /// The skill is declared again.
    Returns(Box<Result<ShelvedSkill>>),
}

pub(crate) struct ShelvedSkill {
    /// The folder that stands in for its root.
    pub place: PathBuf,
    pub label: Label,
    pub site: Site,
    /// What dsh makes of it as it was shelved; `None` if it has no `SKILL.md`.
    pub copy: Option<SkillCopy>,
    pub own_files: Vec<String>,
    pub edited: Vec<String>,
    pub way_back: WayBack,
}

pub(crate) enum WayBack {
    /// It returns whole, and follows its source as any installed skill does.
    Whole(Box<ThreeWayFiles>),
    /// Another copy has its site, or its source has changed shape. Only these own files have room.
    Files(Vec<String>),
}

impl SkillCopy {
    pub fn of_entry(entry: &Entry, name: &str) -> Self {
        let verdict = match &entry.verdict {
            Ok(head) if head.name == name => Verdict::Loads(head.into()),
            Ok(_) => Verdict::LoadsAsOther,
            Err(reason) => Verdict::Dropped(reason.clone()),
        };
        Self { site: Site::of_entry(entry), has_twin: entry.twin, is_linked: entry.linked, verdict }
    }

    pub fn is_dropped(&self) -> bool {
        matches!(self.verdict, Verdict::Dropped(_))
    }

    /// What dsh loads from it under this skill's name, as it is now.
    pub fn loaded(&self) -> Option<CatalogEntry> {
        match self.verdict {
            Verdict::Loads(entry) if self.site.on => Some(entry),
            _ => None,
        }
    }
}

impl Observed {
    /// The three versions of each file, if they were needed and could be had.
    pub fn three_way(&self) -> Option<&ThreeWayFiles> {
        self.files.as_deref()?.as_ref().ok()
    }
}
