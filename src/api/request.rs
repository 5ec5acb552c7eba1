//! What can be asked of the engine.

use std::path::PathBuf;

use super::conflict::Conflict;
use crate::host::Scope;
use crate::manifest::State;

/// Something that changes skills or manifests. Each request is one run, which can be planned first and undone later.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Request {
    /// Makes the disk what the manifests say.
    Apply {
        /// The skills or patterns to reconcile. None means all.
        names: Vec<String>,
    },
    /// Moves pins to what their sources hold now, and applies.
    Update {
        /// The skills or patterns whose pins move. None means all.
        names: Vec<String>,
    },
    /// Declares skills from a source, and installs them.
    Add {
        /// What to add.
        addition: Addition,
        /// Where to declare it; by default in the global scope.
        target: Target,
    },
    /// Turns skills on.
    Enable(Vec<Switch>),
    /// Turns skills off.
    Disable(Vec<Switch>),
    /// Removes skills to history, with their declarations. No source is deleted.
    Remove {
        /// The skills or patterns.
        names: Vec<String>,
        /// Where to remove them; by default in the highest scope that has them.
        target: Target,
    },
    /// Stops managing skills, and leaves their files as they are.
    Forget {
        /// The skills or patterns. `None` means all.
        names: Option<Vec<String>>,
        /// Where to forget them; by default in every scope.
        target: Target,
    },
    /// Moves skills to another scope.
    Move(Relocation),
    /// Copies skills to another scope.
    Copy(Relocation),
    /// Declares the skills that are installed already, or copies in another agent's.
    Import {
        /// The skills or patterns to take. None means all.
        names: Vec<String>,
        /// The other agent's folder.
        from: Option<PathBuf>,
        /// Where to declare them; by default in the global scope.
        target: Target,
    },
    /// Saves local edits to their source or a patch, and other programs' toggles to the manifest.
    Capture {
        /// The skills to save. None means all, and `NAME/FILE` also takes a new file.
        names: Vec<String>,
    },
    /// Takes the results of a conflict from [`Engine::conflict`](crate::Engine::conflict). Markers are refused.
    Merge(Conflict),
    /// Starts a manifest, unless it exists.
    Init {
        /// Whether it is the project's, and not the user's.
        shared: bool,
    },
    /// Makes a file the user's manifest, starting it if it is not there, and applies it.
    Link {
        /// The manifest, or its folder.
        file: PathBuf,
    },
    /// Switches a layer on this machine, and applies.
    SwitchLayer {
        /// The layer.
        name: String,
        /// `None` lets the layer's `when` decide again.
        on: Option<bool>,
    },
    /// Writes a new skill. Where a manifest governs the scope, it is declared, with its source in `my-skills/`.
    Create {
        /// Its text.
        skill: Authored,
        /// Where it goes.
        scope: Scope,
    },
    /// Changes a skill's text: in its source or its patch if it has one, and otherwise where it is.
    Modify {
        /// The parts to change.
        skill: Authored,
        /// Where it is.
        scope: Scope,
    },
    /// Removes the skill of exactly this name from exactly this scope.
    Delete {
        /// The skill.
        name: String,
        /// Where it is.
        scope: Scope,
    },
    /// Reverses the last run.
    Undo,
    /// Cures what the doctor finds plain.
    Repair,
}

/// Skills to turn on or off in one place.
#[derive(Clone, Debug, Default)]
pub struct Switch {
    /// The skills or patterns.
    pub names: Vec<String>,
    /// Where to switch them; by default wherever that decides what dsh offers.
    pub target: Target,
}

/// Skills to move or copy. They keep their source, pin, edits and own files.
#[derive(Clone, Debug, Default)]
pub struct Relocation {
    /// The skills or patterns.
    pub names: Vec<String>,
    /// Where they are; by default in the highest scope that has them.
    pub from: Option<Scope>,
    /// Where they go.
    pub to: Target,
}

/// Where an edit goes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    /// The scope; by default, the one that the skill is declared or found in.
    pub scope: Option<Scope>,
    /// Write the project's own manifest, and not the user's.
    pub shared: bool,
}

/// What to add.
#[derive(Clone, Debug, Default)]
pub struct Addition {
    /// A folder, `.md`, archive, URL, git address, `owner/repo` or GitHub tree link.
    pub source: String,
    /// The branch, tag or commit of a git source.
    pub reference: Option<String>,
    /// The folder within the source.
    pub subdir: Option<String>,
    /// The skills to take, by name, pattern or path.
    pub skills: Vec<String>,
    /// Take every skill, now and in later updates, as a collection.
    pub all: bool,
    /// The name to install a single skill under.
    pub name: Option<String>,
    /// Put before each name.
    pub prefix: String,
    /// The state to declare.
    pub state: Option<State>,
    /// Whether the source is a file that will not stay where it is, and so must be copied.
    pub is_transient: bool,
}

/// The text of a skill. In a change, only the parts that are given are touched.
#[derive(Clone, Debug, Default)]
pub struct Authored {
    /// The skill's name.
    pub name: String,
    /// What it does, as the model sees it in every request.
    pub description: Option<String>,
    /// When to use it. An empty one removes the key.
    pub when_to_use: Option<String>,
    /// The Markdown below the frontmatter.
    pub content: Option<String>,
}
