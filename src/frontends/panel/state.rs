//! Everything that the panel shows. Reading it never uses the network.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

use crate::api::wire::{self, Reader};
use crate::base::{Digest, HashMap, HashSet, paths};
use crate::engine::WatchTargets;
use crate::frontends::watch::changes::Changes;
use crate::host::plugin_skills::PluginSkills;
use crate::host::storage;
use crate::manifest::set::ManifestSet;
use crate::{Action, Engine, Env, ErrorKind, Listing, Network, Options, Report, Request, Scope, Skill, Status};

/// How many problems the panel shows above its list.
const PROBLEMS: usize = 20;

/// The projects that the panel may look at and change.
pub(super) struct Projects {
    /// The project that the program was started in, if that is one, and then dsh's workspaces.
    pub known: Vec<PathBuf>,
    /// Always one of `known`.
    pub chosen: Option<PathBuf>,
}

impl Projects {
    pub fn find(env: &Env, wanted: Option<PathBuf>) -> Self {
        let mut known = Vec::new();
        let own = env.project();
        if own != env.home && [".git", ".dsh", "skills.toml"].iter().any(|mark| own.join(mark).exists()) {
            known.push(own.to_owned());
        }
        known.extend(storage::workspaces(env));
        let mut seen = HashSet::default();
        known.retain(|project| seen.insert(paths::real(project)));
        Self { chosen: wanted.filter(|project| known.contains(project)), known }
    }
}

/// Everything that the panel shows.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub(super) struct State<'a> {
    project: Option<Cow<'a, str>>,
    projects: Vec<ProjectChoice<'a>>,
    roots: Vec<Section>,
    offered: usize,
    tokens: usize,
    /// How many changes of the manifest are not applied.
    pending: usize,
    problems: Vec<wire::Problem<'a>>,
    /// The command that Undo would reverse.
    undo: Option<String>,
    skills: Vec<Card<'a>>,
    /// A digest of the other fields.
    revision: String,
}

/// One entry of the project menu.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct ProjectChoice<'a> {
    path: Cow<'a, str>,
    label: String,
}

/// The heading over one scope's cards.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Section {
    scope: wire::Scope,
    label: String,
}

/// A skill, with the positions of its switches.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Card<'a> {
    #[serde(flatten)]
    skill: wire::Skill<'a>,
    on: bool,
    /// Whether it is off in the chosen project alone.
    off_here: bool,
    /// Its edited files.
    modified: Option<&'a [String]>,
}

impl<'a> Card<'a> {
    fn new(skill: &'a Skill, modified: Option<&'a [String]>, reader: Reader) -> Self {
        let off_here = !skill.scope.in_project() && skill.masked_in.is_some_and(Scope::in_project);
        Self {
            skill: wire::Skill::new(skill, reader),
            on: skill.status != Status::Disabled || off_here,
            off_here,
            modified,
        }
    }
}

/// Reads the state, and has `changes` watch what it depends on. It is null if its revision is still `since`.
pub(super) fn read(
    engine: &Engine,
    changes: &Changes,
    projects: &Projects,
    reader: Reader,
    since: Option<&str>,
) -> Value {
    let env = engine.env();
    let options = Options { dry_run: true, network: Network::Offline, ..Options::default() };
    let mut plan = engine.run(&Request::Apply { names: Vec::new() }, &options).unwrap_or_else(Report::from);
    let listing = engine.list("");
    changes.follow(env.cwd.clone(), watch_targets(engine, &listing, std::mem::take(&mut plan.watch_targets)));

    // A source that is not downloaded yet is a pending change, and no problem.
    let to_fetch = plan.problems.extract_if(.., |problem| problem.kind == ErrorKind::NotCached).count();
    // The panel works without a manifest, and the listing has the hazards already.
    plan.problems.retain(|problem| ![ErrorKind::NoManifest, ErrorKind::CatalogHazard].contains(&problem.kind));
    let problems = listing.problems.iter().chain(&plan.problems).take(PROBLEMS);

    let edits: HashMap<_, _> =
        plan.modified.iter().map(|skill| ((skill.scope, skill.name.as_str()), skill.files.as_slice())).collect();
    let cards = listing
        .skills
        .iter()
        .map(|skill| Card::new(skill, edits.get(&(skill.scope, skill.name.as_str())).copied(), reader));
    let mut roots: Vec<_> =
        listing.roots.iter().map(|(scope, path)| Section { scope: (*scope).into(), label: env.show(path) }).collect();
    roots.push(Section { scope: wire::Scope::Plugin, label: String::new() });

    let mut state = State {
        project: projects.chosen.as_deref().map(Path::to_string_lossy),
        projects: projects
            .known
            .iter()
            .map(|path| ProjectChoice { path: path.to_string_lossy(), label: env.show(path) })
            .collect(),
        roots,
        offered: listing.skills.iter().filter(|skill| skill.offered).count(),
        tokens: listing.tokens(),
        pending: to_fetch + plan.changes.iter().filter(|change| change.action != Action::Adopt).count(),
        problems: problems.map(|problem| wire::Problem::new(problem, reader)).collect(),
        undo: engine.undoable().ok().flatten().map(|run| run.command),
        skills: cards.collect(),
        revision: String::new(),
    };
    state.revision = Digest::of(serde_json::to_string(&state).unwrap_or_default()).to_string();
    if since == Some(&state.revision) { Value::Null } else { wire::to_value(state) }
}

/// Adds what the rest of the state depends on to what the plan depends on.
fn watch_targets(engine: &Engine, listing: &Listing, mut targets: WatchTargets) -> WatchTargets {
    let env = engine.env();
    for manifest in ManifestSet::paths(env, engine.named_manifest()) {
        targets.paths.push(paths::real(&manifest));
        targets.paths.push(manifest);
    }
    targets.paths.extend([storage::workspaces_file(env), PluginSkills::path(env)]);
    for (_, root) in &listing.roots {
        targets.paths.push(root.clone());
        targets.folders.push(root.clone());
    }
    targets.folders.extend(engine.folders_in_use());
    targets
}
