// Generated from the program's Rust types by `UPDATE_TYPES=1 cargo test --lib typescript`.

/**
 * What happens to a skill.
 */
export type Action = "install" | "update" | "restore" | "adopt" | "remove" | "enable" | "disable" | "repair" | "capture" | "forget";

/**
 * A button that the panel shows beside a problem.
 */
export type Button = "review" | "repair";

/**
 * What the panel or the plugin asks for.
 */
export type Call = { "method": "state", since: string | null, } | { "method": "switch", skills: Array<SwitchedSkill>, on: boolean, here: boolean, } | { "method": "remove", name: string, scope: Scope, } | { "method": "relocate", name: string, scope: Scope, to: Scope, keep: boolean, } | { "method": "add", file_name: string, data: string, scope: Scope, replace: boolean, } | { "method": "show", name: string, scope: Scope, } | { "method": "diff" } | { "method": "apply", plan: number | null, } | { "method": "undo" } | { "method": "repair" } | { "method": "changes", since: Revision | null, } | { "method": "close" } | { "method": "ping" } | { "method": "plugin_skills", plugin: string, skills: object[], } | { "method": "tool", arguments: unknown, folder: string | null, };

/**
 * A skill, with the positions of its switches.
 */
export type Card = { on: boolean,
/**
 * Whether it is off in the chosen project alone.
 */
off_here: boolean,
/**
 * Its edited files.
 */
modified: Array<string> | null, name: string, description: string, scope: Scope, path: string, status: Status, offered: boolean, tokens: number, reason: string | null, masked_in: Scope | null, };

/**
 * What dsh offers after a run, and how that differs from before.
 */
export type Catalog = { offered: number, appear: Array<string>, vanish: Array<string>, tokens: number, tokens_before: number, };

/**
 * One thing that a run does to one skill.
 */
export type Change = { action: Action, scope: Scope, name: string, root: string, detail: string, flags: Array<string>, source: string | null, };

/**
 * Everything about one copy of a skill.
 */
export type Details = { frontmatter: Array<FrontmatterField>, origin: string | null,
/**
 * Markdown on the command line, and HTML in the panel.
 */
body: string, files: Array<SkillFile>, decided_by: Array<string>, name: string, description: string, scope: Scope, path: string, status: Status, offered: boolean, tokens: number, reason: string | null, masked_in: Scope | null, };

/**
 * One key of a skill's frontmatter.
 */
export type FrontmatterField = { key: string, value: string, };

/**
 * An installed skill with local edits.
 */
export type Modified = { scope: Scope, name: string, files: Array<string>, };

/**
 * Something that stopped a command, or blocked one skill.
 */
export type Problem = { code: string, message: string, name: string | null, excerpt: string | null,
/**
 * What the reader can do about it.
 */
hint: string | null,
/**
 * The panel's button that does so.
 */
button?: Button, };

/**
 * One entry of the project menu.
 */
export type ProjectChoice = { path: string, label: string, };

/**
 * What a run did, or would do.
 */
export type Report = { changes: Array<Change>, problems: Array<Problem>, catalog: Catalog, modified: Array<Modified>, notes: Array<string>, unchanged: number, files: Array<string>, diff: string | null, run: number | null, };

/**
 * The result of [`Call::Diff`].
 */
export type Review = {
/**
 * What to send with [`Call::Apply`].
 */
plan: number, changes: Array<Change>, problems: Array<Problem>, catalog: Catalog, modified: Array<Modified>, notes: Array<string>, unchanged: number, files: Array<string>, diff: string | null, run: number | null, };

/**
 * Two counts of changes.
 */
export type Revision = {
/**
 * Changes to anything that a panel shows.
 */
files: number,
/**
 * Runs that may have changed what dsh offers, by any process.
 */
catalog: number, };

/**
 * A place where skills live.
 */
export type Scope = "workspace" | "workspace-agents" | "global" | "agents" | "bundled" | "copy-to" | "plugin";

/**
 * The heading over one scope's cards.
 */
export type Section = { scope: Scope, label: string, };

/**
 * One of a skill's files, with its size in bytes.
 */
export type SkillFile = { path: string, size: number, };

/**
 * Everything that the panel shows.
 */
export type State = { project: string | null, projects: Array<ProjectChoice>, roots: Array<Section>, offered: number, tokens: number,
/**
 * How many changes of the manifest are not applied.
 */
pending: number, problems: Array<Problem>,
/**
 * The command that Undo would reverse.
 */
undo: string | null, skills: Array<Card>,
/**
 * A digest of the other fields.
 */
revision: string, };

/**
 * What dsh does with one copy of a skill.
 */
export type Status = "active" | "manual" | "disabled" | "shadowed" | "invalid";

/**
 * A skill whose switch was clicked.
 */
export type SwitchedSkill = { name: string, scope: Scope, masked_in: Scope | null, };
