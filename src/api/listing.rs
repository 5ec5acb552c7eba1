//! What the engine tells of skills, layers and sources without changing anything.

use std::path::PathBuf;

use crate::base::{Problem, Text};
use crate::host::Scope;

/// The skills that dsh finds in the current project.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// In dsh's order of scopes, then by file name.
    pub skills: Vec<Skill>,
    /// The folder of each scope.
    pub roots: Vec<(Scope, PathBuf)>,
    /// The entries that take out dsh's whole catalog.
    pub problems: Vec<Problem>,
}

impl Listing {
    /// The tokens that the offered skills add to every request.
    pub fn tokens(&self) -> usize {
        self.skills.iter().filter(|skill| skill.offered).map(|skill| skill.tokens).sum()
    }
}

/// One copy of a skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skill {
    /// Its frontmatter's name, or its file's if dsh drops it.
    pub name: String,
    /// As dsh parses it.
    pub description: String,
    /// Where it is.
    pub scope: Scope,
    /// Its Markdown file.
    pub path: PathBuf,
    /// What dsh does with it.
    pub status: Status,
    /// Whether dsh offers this very copy to the model or the user.
    pub offered: bool,
    /// What it adds to every request while it is active.
    pub tokens: usize,
    /// Why it is not active.
    pub reason: Option<Text>,
    /// The scope whose mask hides it.
    pub masked_in: Option<Scope>,
}

/// What dsh does with one copy of a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Offered to the model.
    Active,
    /// Offered only as a `/command`.
    Manual,
    /// Renamed off, or masked.
    Disabled,
    /// Another copy of the name wins.
    Shadowed,
    /// dsh drops it.
    Invalid,
}

impl Status {
    /// The status as JSON spells it.
    pub fn key(self) -> &'static str {
        ["active", "manual", "disabled", "shadowed", "invalid"][self as usize]
    }
}

/// Everything about one copy of a skill.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Details {
    /// What `list` says of it.
    pub skill: Skill,
    /// The source that it was installed from.
    pub origin: Option<String>,
    /// Its frontmatter, key by key.
    pub frontmatter: Vec<(String, String)>,
    /// The Markdown below the frontmatter.
    pub body: String,
    /// Its first files, each with its size. Dependency folders are not entered.
    pub files: Vec<(String, u64)>,
    /// The manifest lines and other copies that decide its status.
    pub decided_by: Vec<Text>,
}

/// One layer of a manifest.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct LayerInfo {
    /// Its name.
    pub name: String,
    /// Whether it is in force on this machine.
    pub active: bool,
    /// Whether it has a `when`.
    pub conditional: bool,
    /// Whether it was switched by hand, which beats its `when`.
    pub switched: bool,
}

/// One skill that a source offers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Offer {
    /// The name that it would get.
    pub name: String,
    /// Its path within the source.
    pub path: String,
    /// Empty if it has none that can be read.
    pub description: String,
}

/// What the doctor found in the current project.
#[non_exhaustive]
pub struct Diagnosis {
    /// The roots and their skills.
    pub listing: Listing,
    /// Those that lose a skill come first.
    pub findings: Vec<Finding>,
}

/// One thing that the doctor found.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What it is, and the cure.
    pub problem: Problem,
    /// Whether dsh misses a skill because of it.
    pub loses_skill: bool,
    pub(crate) is_fixable: bool,
}

impl Finding {
    /// Whether [`Request::Repair`](crate::Request::Repair) deals with it.
    pub fn is_fixable(&self) -> bool {
        self.is_fixable
    }
}
