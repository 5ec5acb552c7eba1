//! The calls that the panel and the plugin make. A request is one JSON object, and so is its answer.

use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::text::Lang;
use crate::base::{Digest, HashMap, HashSet, Problem, Result, Text, limits, paths, t};
use crate::engine::{Addition, Engine, Options, Report, Skill, Status, Target};
use crate::host::{Scope, storage};
use crate::plan::{Action, Side};
use crate::source::{NOT_CACHED, Network, tree};
use crate::{markdown, tool};

/// The largest upload, in base64 and with the rest of its request.
pub(crate) const REQUEST_BYTES: u64 = limits::UPLOAD_BYTES / 3 * 4 + (1 << 20);

#[derive(Deserialize)]
struct Request {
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
    Diff,
    Apply,
    Undo,
    Tool {
        arguments: Value,
        folder: Option<String>,
    },
}

/// Answers `{"value": …}` or `{"problem": …}`.
pub(crate) fn answer(engine: &Engine, request: &[u8]) -> Value {
    let request = serde_json::from_slice::<Request>(request).map_err(|error| Problem::new("usage", Text::raw(error)));
    let lang = request.as_ref().map_or(Lang::En, |request| request.lang);
    let (key, value) = request
        .and_then(|request| dispatch(engine, request))
        .map_or_else(|problem| ("problem", problem.json(lang)), |value| ("value", value));
    Value::Object([(key.into(), value)].into_iter().collect())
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

fn dispatch(engine: &Engine, Request { lang, project, call }: Request) -> Result<Value> {
    let known = projects(engine);
    let project = project.filter(|project| known.contains(project));
    // A page that has outlived its project may look at another one, but must not change it.
    let project = if matches!(call, Call::State { .. }) { project.or_else(|| known.first().cloned()) } else { project };
    let here = engine.in_folder(project.as_deref().unwrap_or(&engine.env().home));
    let narrow = Options { narrow: true, network: Network::Offline, ..Options::default() };
    let target = |scope: Scope| match project.is_none() && scope.in_project() {
        true => Err(Problem::new("usage", t!("no project is chosen", "尚未选择项目"))),
        false => Ok(Target { scope: Some(scope), shared: false }),
    };
    let report = match call {
        Call::State { since } => return Ok(state(&here, &known, project.as_deref(), lang, since.as_deref())),
        Call::Show { name, scope } => {
            let details = here.show(&name, Some(scope))?;
            let mut document = details.json(lang);
            document["body"] = markdown::to_html(&details.body).into();
            return Ok(document);
        }
        Call::Tool { arguments, folder } => {
            return tool::call(engine, &arguments, folder.as_deref())
                .map(|(answer, _)| answer.into())
                .map_err(|reason| Problem::new("tool", Text::raw(reason)));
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
            "bad-archive",
            t!(
                "{file_name} is not a .zip, .skill, .tar.gz or .md",
                "{file_name} 不是 .zip、.skill、.tar.gz 或 .md 文件"
            ),
        ));
    }
    tree::check_name(file_name, file_name)?;
    let bytes = BASE64_STANDARD.decode(data).map_err(|error| Problem::new("usage", Text::raw(error)))?;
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
fn state(engine: &Engine, known: &[PathBuf], project: Option<&Path>, lang: Lang, since: Option<&str>) -> Value {
    let env = engine.env();
    let mut plan = engine
        .apply(&[], &Options { dry_run: true, network: Network::Offline, ..Options::default() })
        .unwrap_or_else(Report::from);
    let listing = engine.list("");
    let to_fetch = plan.problems.extract_if(.., |problem| problem.code == NOT_CACHED).count();
    plan.problems.retain(|problem| !["no-manifest", "catalog-hazard"].contains(&problem.code));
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
        "roots": listing.roots.iter().map(|(scope, path)| json!({"scope": scope, "label": env.show(path)})).collect::<Vec<_>>(),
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
