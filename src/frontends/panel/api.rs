//! The calls that the panel and the plugin make. A request is one JSON object, and so is its answer.

use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::ErrorKind;
use crate::base::text::Lang;
use crate::base::{Digest, HashMap, HashSet, Problem, Result, Text, limits, paths, t};
use crate::engine::{Addition, Engine, Options, Report, ReportedSkill, Skill, Status, Target};
use crate::frontends::watch::changes::{Changes, Revision};
use crate::frontends::{markdown, tool};
use crate::host::plugin_skills::PluginSkills;
use crate::host::{Scope, storage};
use crate::manifest::set::ManifestSet;
use crate::plan::{Action, Side};
use crate::source::{Network, tree};

/// The largest upload, in base64 and with the rest of its request.
pub(crate) const REQUEST_BYTES: u64 = limits::UPLOAD_BYTES / 3 * 4 + (1 << 20);

#[derive(Deserialize)]
struct Request {
    /// Comes back with the answer, so that several requests can be open at once.
    id: Option<u64>,
    #[serde(default)]
    lang: Lang,
    project: Option<PathBuf>,
    #[serde(flatten)]
    call: Call,
}

/// A card of the panel.
#[derive(Deserialize)]
struct Card {
    name: String,
    scope: Scope,
    masked_in: Option<Scope>,
}

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
enum Call {
    /// `since` is the revision that the caller has already.
    State {
        since: Option<String>,
    },
    /// With `here`, in the chosen project alone.
    Switch {
        skills: Vec<Card>,
        on: bool,
        here: bool,
    },
    Remove {
        name: String,
        scope: Scope,
    },
    Relocate {
        name: String,
        scope: Scope,
        to: Scope,
        keep: bool,
    },
    Add {
        file_name: String,
        data: String,
        scope: Scope,
        replace: bool,
    },
    Show {
        name: String,
        scope: Scope,
    },
    /// Waits for a change after the revision that the caller has.
    Changes {
        since: Option<Revision>,
    },
    /// The panel has been closed.
    Close,
    /// Shows that the program works.
    Ping,
    /// The skills that only dsh can see, as reported by the plugin whose file is `plugin`.
    PluginSkills {
        plugin: PathBuf,
        skills: Vec<ReportedSkill>,
    },
    Diff,
    Apply,
    Undo,
    Tool {
        arguments: Value,
        folder: Option<String>,
    },
}

/// Answers the calls of any number of panels.
pub(crate) struct Api {
    engine: Engine,
    changes: Changes,
}

impl Api {
    pub fn new(engine: &Engine) -> Self {
        Self { engine: engine.in_folder(&engine.env().cwd), changes: Changes::start(engine.env()) }
    }

    /// Answers `{"value": …}` or `{"problem": …}`.
    pub fn answer(&self, request: &[u8]) -> Value {
        #[derive(Default, Deserialize)]
        struct Numbered {
            id: Option<u64>,
        }
        let (id, lang, result) = match serde_json::from_slice::<Request>(request) {
            Ok(request) => (request.id, request.lang, dispatch(self, request)),
            Err(error) => {
                let Numbered { id } = serde_json::from_slice(request).unwrap_or_default();
                (id, Lang::En, Err(Problem::new(ErrorKind::Usage, Text::raw(error))))
            }
        };
        let mut answer = match result {
            Ok(value) => Value::from_iter([("value", value)]),
            Err(problem) => json!({"problem": problem.json(lang)}),
        };
        if let Some(id) = id {
            answer["id"] = id.into();
        }
        answer
    }

    /// Ends the calls that wait for a change.
    pub fn stop(&self) {
        self.changes.stop();
    }
}

/// dsh's workspaces, after the project that we were started in if that is one.
fn projects(engine: &Engine) -> Vec<PathBuf> {
    let env = engine.env();
    let own = Some(env.project().to_owned()).filter(|project| {
        *project != env.home && [".git", ".dsh", "skills.toml"].iter().any(|mark| project.join(mark).exists())
    });
    let mut seen = HashSet::default();
    own.into_iter().chain(storage::workspaces(env)).filter(|project| seen.insert(paths::real(project))).collect()
}

fn dispatch(Api { engine, changes }: &Api, Request { lang, project, call, .. }: Request) -> Result<Value> {
    let known = projects(engine);
    let project = project.filter(|project| known.contains(project));
    // A page that has outlived its project may look at another one, but must not change it.
    let project = if matches!(call, Call::State { .. }) { project.or_else(|| known.first().cloned()) } else { project };
    let here = engine.in_folder(project.as_deref().unwrap_or(&engine.env().home));
    let narrow = Options { narrow: true, network: Network::Offline, ..Options::default() };
    let target = |scope: Scope| match project.is_none() && scope.in_project() {
        true => Err(Problem::new(ErrorKind::Usage, t!("no project is chosen", "尚未选择项目"))),
        false => Ok(Target { scope: Some(scope), shared: false }),
    };
    let report = match call {
        Call::Changes { since } => return Ok(json!(changes.wait(since))),
        Call::Close => {
            changes.release();
            return Ok(Value::Null);
        }
        Call::Ping => return Ok(Value::Null),
        Call::PluginSkills { plugin, skills } => {
            engine.store_plugin_skills(plugin, skills)?;
            let root = Scope::Global.root(engine.env(), &engine.env().home).unwrap_or_default();
            return Ok(json!({"global_root": root.to_string_lossy()}));
        }
        Call::State { since } => {
            return Ok(state(&here.followed(), changes, &known, project.as_deref(), lang, since.as_deref()));
        }
        Call::Show { name, scope } => {
            let details = here.show(&name, Some(scope))?;
            let mut document = details.json(lang);
            document["body"] = markdown::to_html(&details.body).into();
            return Ok(document);
        }
        Call::Tool { arguments, folder } => {
            return tool::call(engine, &arguments, folder.as_deref())
                .map(|(text, run)| json!({"text": text, "run": run}))
                .map_err(|reason| Problem::new(ErrorKind::Tool, Text::raw(reason)));
        }
        Call::Switch { skills, on, here: is_local } => {
            let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
            for card in skills {
                let scope = match card.scope {
                    _ if is_local => Some(Scope::Workspace),
                    Scope::Workspace | Scope::WorkspaceAgents => None,
                    Scope::Agents if on && card.masked_in != Some(Scope::Global) => Some(Scope::Agents),
                    _ => Some(Scope::Global),
                };
                target(scope.unwrap_or(card.scope))?;
                groups.entry(scope).or_default().push(card.name);
            }
            here.switch_each(
                &groups.into_iter().map(|(scope, names)| (Target { scope, shared: false }, names)).collect::<Vec<_>>(),
                on,
                &narrow,
            )?
        }
        Call::Remove { name, scope } => target(scope).and_then(|_| here.delete(&name, scope))?,
        Call::Relocate { name, scope, to, keep: true } => here.copy_to(&[name], Some(scope), &target(to)?, &narrow)?,
        Call::Relocate { name, scope, to, keep: false } => here.move_to(&[name], Some(scope), &target(to)?, &narrow)?,
        Call::Add { file_name, data, scope, replace } => upload(
            &here,
            &file_name,
            &data,
            &target(scope)?,
            &Options { side: if replace { Side::Source } else { Side::Neither }, ..narrow },
        )?,
        Call::Diff => here.apply(&[], &Options { dry_run: true, diff: true, ..Options::default() })?,
        Call::Apply => here.apply(&[], &Options::default())?,
        Call::Undo => here.undo(&Options::default())?,
    };
    Ok(report.json(lang))
}

fn upload(engine: &Engine, file_name: &str, data: &str, target: &Target, options: &Options) -> Result<Report> {
    let file_name = paths::last(file_name.rsplit('\\').next().unwrap_or_default());
    if ![".zip", ".skill", ".tar.gz", ".tgz", ".md"].iter().any(|ending| file_name.to_lowercase().ends_with(ending)) {
        return Err(Problem::new(
            ErrorKind::BadArchive,
            t!(
                "{file_name} is not a .zip, .skill, .tar.gz or .md",
                "{file_name} 不是 .zip、.skill、.tar.gz 或 .md 文件"
            ),
        ));
    }
    tree::check_name(file_name, file_name)?;
    let bytes = BASE64_STANDARD.decode(data).map_err(|error| Problem::new(ErrorKind::Usage, Text::raw(error)))?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(file_name);
    fs_err::write(&path, bytes)?;
    engine.add(
        &Addition { source: path.to_string_lossy().into_owned(), all: true, is_transient: true, ..Addition::default() },
        target,
        options,
    )
}

/// Everything that the panel shows. It never uses the network.
fn state(
    engine: &Engine,
    changes: &Changes,
    known: &[PathBuf],
    project: Option<&Path>,
    lang: Lang,
    since: Option<&str>,
) -> Value {
    let env = engine.env();
    let mut plan = engine
        .apply(&[], &Options { dry_run: true, network: Network::Offline, ..Options::default() })
        .unwrap_or_else(Report::from);
    let listing = engine.list("");
    let mut leads = std::mem::take(&mut plan.watch_targets);
    let manifests = ManifestSet::paths(env, engine.named_manifest());
    leads.paths.extend(manifests.iter().map(|path| paths::real(path)).chain(manifests.clone()));
    leads.paths.extend([storage::workspaces_file(env), PluginSkills::path(env)]);
    leads.folders.extend(listing.roots.iter().map(|(_, root)| root.clone()).chain(engine.folders_in_use()));
    leads.paths.extend(listing.roots.iter().map(|(_, root)| root.clone()));
    changes.follow(env.cwd.clone(), leads);
    let to_fetch = plan.problems.extract_if(.., |problem| problem.kind == ErrorKind::NotCached).count();
    plan.problems.retain(|problem| ![ErrorKind::NoManifest, ErrorKind::CatalogHazard].contains(&problem.kind));
    let edits: HashMap<_, _> =
        plan.modified.iter().map(|modified| ((modified.scope, modified.name.as_str()), &modified.files)).collect();
    let card = |skill: &Skill| {
        let is_off_here = !skill.scope.in_project() && skill.masked_in.is_some_and(Scope::in_project);
        let mut card = skill.json(lang);
        card["on"] = (skill.status != Status::Disabled || is_off_here).into();
        card["off_here"] = is_off_here.into();
        card["modified"] = json!(edits.get(&(skill.scope, skill.name.as_str())));
        card
    };
    let mut state = json!({
        "project": project.map(Path::to_string_lossy),
        "projects": known.iter().map(|path| json!({"path": path.to_string_lossy(), "label": env.show(path)})).collect::<Vec<_>>(),
        "roots": listing.roots.iter().map(|(scope, path)| json!({"scope": scope, "label": env.show(path)})).chain([json!({"scope": Scope::Plugin, "label": ""})]).collect::<Vec<_>>(),
        "offered": listing.skills.iter().filter(|skill| skill.offered).count(),
        "tokens": listing.tokens(),
        "pending": to_fetch + plan.changes.iter().filter(|change| change.action != Action::Adopt).count(),
        "problems": listing.problems.iter().chain(&plan.problems).take(20).map(|problem| problem.json(lang)).collect::<Vec<_>>(),
        "undo": engine.undoable().ok().flatten().map(|run| run.command),
    });
    state["skills"] = listing.skills.iter().map(card).collect();
    let revision = Digest::of(state.to_string()).to_string();
    if since == Some(&revision) {
        return Value::Null;
    }
    state["revision"] = revision.into();
    state
}
