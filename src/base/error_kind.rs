//! The kinds of problem, each with the stable code that JSON output gives it.

/// Declares the enum and its codes together, so that each kind is written once.
macro_rules! error_kinds {
    ($($(#[doc = $doc:literal])* $kind:ident = $code:literal,)*) => {
        /// What kind of thing went wrong. Later releases may add kinds, and never change a code.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[doc = $doc])* $kind,)*
        }

        impl ErrorKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The kind's code in JSON output.
            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$kind => $code,)*
                }
            }
        }
    };
}

error_kinds! {
    // The command line, or a request.
    /// An argument is missing, unknown or not allowed here.
    Usage = "usage",
    /// No skill, layer, run or remote address of that name exists.
    NotFound = "not-found",
    /// The name is taken.
    Exists = "exists",
    /// dsh does not accept the name.
    Name = "name",
    /// A name pattern is malformed.
    Pattern = "pattern",
    /// The source has several skills, and none was picked.
    Choose = "choose",
    /// Another line of a manifest would override the edit.
    Overridden = "overridden",
    /// The file or scope is not meant to be changed.
    ReadOnly = "read-only",
    /// The edit was made, but dsh still does not do what was asked.
    NoEffect = "no-effect",

    // Manifests and locks.
    /// There is no manifest.
    NoManifest = "no-manifest",
    /// The manifest is invalid.
    Manifest = "manifest",
    /// A project's manifest reaches beyond its project.
    Untrusted = "untrusted",
    /// A state or key needs a source, and the entry has none.
    NeedsSource = "needs-source",
    /// Two sources, or two skills of one source, give the same name.
    NameClash = "name-clash",
    /// The lock is invalid.
    Lock = "lock",
    /// The lock would change, and that was forbidden.
    LockOutdated = "lock-outdated",
    /// A skill's content differs from its pin.
    LockMismatch = "lock-mismatch",
    /// This machine's settings are invalid.
    Config = "config",
    /// A text file is in no encoding that can be read.
    Encoding = "encoding",

    // Sources.
    /// The address is not valid.
    Source = "source",
    /// A local source or patch does not exist.
    SourceMissing = "source-missing",
    /// A source lies in a root, or a root in a source.
    SourceOverlap = "source-overlap",
    /// The source lacks the skill or folder.
    NotInSource = "not-in-source",
    /// The source holds no skill.
    NoSkill = "no-skill",
    /// An entry of the source is refused.
    UnsafeSource = "unsafe-source",
    /// The archive is damaged or of an unknown kind.
    BadArchive = "bad-archive",
    /// A download has another SHA-256 than expected.
    Checksum = "checksum",
    /// A limit on size, count or nesting is exceeded.
    Limit = "limit",
    /// The network is needed, and may not be used.
    NotCached = "not-cached",
    /// The server can't be reached.
    Unreachable = "unreachable",
    /// The server wants another login.
    LoginRefused = "login-refused",
    /// The transfer made no progress.
    Stalled = "stalled",
    /// The transfer broke off.
    CutShort = "cut-short",
    /// git can't be started.
    NoGit = "no-git",
    /// git failed.
    Git = "git",
    /// The repository has no such branch, tag or commit.
    MissingRef = "missing-ref",
    /// Git LFS can't fetch a file.
    Lfs = "lfs",

    // Skills.
    /// dsh would drop the skill's Markdown file.
    Frontmatter = "frontmatter",
    /// The change collides with an edit, or with something in the way.
    Conflict = "conflict",
    /// The patch can't be read.
    Patch = "patch",
    /// The patch and the source change the same lines.
    PatchConflict = "patch-conflict",
    /// dsh takes another copy in the same root.
    Shadowed = "shadowed",
    /// The edit can't be saved.
    NotCaptured = "not-captured",
    /// The skill holds a secret that must not be copied.
    Secret = "secret",
    /// An entry of a root takes out dsh's whole catalog.
    CatalogHazard = "catalog-hazard",

    // Runs.
    /// A file can't be read or written.
    Io = "io",
    /// The disk changed between the plan and the commit.
    Stale = "stale",
    /// The run was cut short, and the next one finishes it.
    Unfinished = "unfinished",
    /// History has no run to undo.
    NothingToUndo = "nothing-to-undo",
    /// A run's journal is damaged.
    History = "history",
    /// A later release wrote the stored data.
    NewerFormat = "newer-format",
    /// A variable is missing or has a doubtful value.
    Environment = "environment",

    // Findings of the doctor.
    /// The manifest has changes that are not applied.
    Pending = "pending",
    /// dsh drops the skill.
    Invalid = "invalid",
    /// Another skill has the same name.
    Duplicate = "duplicate",
    /// The file's name is not the one that dsh looks for.
    Misnamed = "misnamed",
    /// The skill lies too deep.
    Nested = "nested",
    /// An archive lies in a root.
    Archive = "archive",
    /// A link's target is missing.
    DeadLink = "dead-link",
    /// A link loops inside a skill's folder.
    LinkLoop = "link-loop",
    /// The model sees only the start of the description.
    LongDescription = "long-description",
    /// YAML ends the description early.
    CutDescription = "cut-description",
    /// dsh ignores a misspelt key.
    IgnoredKey = "ignored-key",

    // Servers.
    /// Another daemon watches the manifest.
    AlreadyWatching = "already-watching",
    /// The daemon can't handle signals.
    Signal = "signal",
    /// The service manager failed.
    Service = "service",
    /// The port can't be used.
    Listen = "listen",
    /// The plugin can't be installed or run.
    Plugin = "plugin",
    /// The agent tool refused the call.
    Tool = "tool",
    /// The MCP connection failed.
    Mcp = "mcp",
}
