//! Answers the calls of the panel and the plugin.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use super::protocol::{Answer, Call, Envelope, MaskFolder, Outcome, Review, SwitchedSkill};
use super::reviewed::ReviewedPlan;
use super::state::{self, Projects};
use super::upload::Upload;
use crate::api::wire::{self, Reader, to_value};
use crate::base::t;
use crate::frontends::watch::changes::Changes;
use crate::frontends::{markdown, tool};
use crate::{
    Engine, ErrorKind, Lang, Network, Options, Problem, Relocation, Request, Result, Scope, Side, Switch, Target, Text,
};

/// Answers the calls of any number of panels.
pub(crate) struct Api {
    engine: Engine,
    changes: Changes,
    reviewed: ReviewedPlan,
}

impl Api {
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.in_folder(&engine.env().cwd),
            changes: Changes::start(engine.env()),
            reviewed: ReviewedPlan::default(),
        }
    }

    /// Answers a request with one line of JSON: `{"value": …}` or `{"problem": …}`.
    pub fn answer(&self, request: &[u8]) -> String {
        match serde_json::from_slice::<Envelope>(request) {
            Ok(Envelope { id, lang, project, call }) => encode(id, lang, &self.dispatch(call, project, lang)),
            Err(error) => {
                // Even a malformed request gets its id back, or its caller would wait for ever.
                let request: Value = serde_json::from_slice(request).unwrap_or_default();
                encode(request["id"].as_u64(), Lang::En, &Err(Problem::new(ErrorKind::Usage, Text::raw(error))))
            }
        }
    }

    /// Ends the calls that wait for a change.
    pub fn stop(&self) {
        self.changes.stop();
    }

    fn dispatch(&self, call: Call, project: Option<PathBuf>, lang: Lang) -> Result<Value> {
        let reader = Reader::Panel(lang);
        let mut projects = Projects::find(self.engine.env(), project);
        // A page that has outlived its project may look at another one, but must not change it.
        if matches!(call, Call::State { .. }) && projects.chosen.is_none() {
            projects.chosen = projects.known.first().cloned();
        }
        let engine = self.engine.in_folder(projects.chosen.as_deref().unwrap_or(&self.engine.env().home));
        let run = |request: Request, options: Options| {
            let report = engine.run(&request, &options)?;
            Ok(to_value(wire::Report::new(&report, reader)))
        };
        // A click changes only the skills that it is about, and never waits for the network.
        let click = Options { narrow: true, network: Network::Offline, ..Options::default() };
        match call {
            Call::Diff => {
                let everything = Request::Apply { names: Vec::new() };
                let plan = engine.prepare(&everything, &Options { diff: true, ..Options::default() })?;
                let report = plan.report().clone();
                Ok(to_value(Review { report: wire::Report::new(&report, reader), plan: self.reviewed.keep(plan) }))
            }
            Call::Apply { plan: Some(number) } => {
                let report = engine.commit(self.reviewed.take(number)?)?;
                Ok(to_value(wire::Report::new(&report, reader)))
            }
            Call::Apply { plan: None } => run(Request::Apply { names: Vec::new() }, Options::default()),
            Call::Undo => run(Request::Undo, Options::default()),
            Call::Repair => run(Request::Repair, Options::default()),
            Call::Switch { skills, on, here } => {
                let switches = switches(&projects, skills, on, here)?;
                run(if on { Request::Enable(switches) } else { Request::Disable(switches) }, click)
            }
            Call::Remove { name, scope } => {
                require_project(&projects, scope)?;
                run(Request::Delete { name, scope }, click)
            }
            Call::Relocate { name, scope, to, keep } => {
                require_project(&projects, to)?;
                let relocation = Relocation { names: vec![name], from: Some(scope), to: target(Some(to)) };
                run(if keep { Request::Copy(relocation) } else { Request::Move(relocation) }, click)
            }
            Call::Add { file_name, data, scope, replace } => {
                require_project(&projects, scope)?;
                let upload = Upload::save(&file_name, &data)?;
                let side = if replace { Side::Source } else { Side::Neither };
                let request = Request::Add { addition: upload.addition(), target: target(Some(scope)) };
                run(request, Options { side, ..click }).map_err(|mut problem| {
                    // A refused upload leaves no pending change and no file for a button to work on.
                    problem.remedy.take_if(|remedy| remedy.button().is_some());
                    problem
                })
            }
            Call::State { since } => {
                let engine = self.engine.in_folder(&engine.env().cwd).followed();
                Ok(state::read(&engine, &self.changes, &projects, reader, since.as_deref()))
            }
            Call::Show { name, scope } => {
                let details = engine.show(&name, Some(scope))?;
                let html = markdown::to_html(&details.body);
                let mut document = wire::Details::new(&details, reader);
                document.body = &html;
                Ok(to_value(document))
            }
            Call::Changes { since } => Ok(to_value(self.changes.wait(since))),
            Call::Close => {
                self.changes.release();
                Ok(Value::Null)
            }
            Call::Ping => Ok(Value::Null),
            Call::PluginSkills { plugin, skills } => {
                self.engine.store_plugin_skills(plugin, skills)?;
                let env = self.engine.env();
                let root = Scope::Global.root(env, &env.home).unwrap_or_default();
                Ok(to_value(MaskFolder { global_root: root.to_string_lossy().into_owned() }))
            }
            Call::Tool { arguments, folder } => match tool::call(&self.engine, &arguments, folder.as_deref()) {
                Ok(reply) => Ok(to_value(reply)),
                Err(reason) => Err(Problem::new(ErrorKind::Tool, Text::raw(reason))),
            },
        }
    }
}

fn encode(id: Option<u64>, lang: Lang, result: &Result<Value>) -> String {
    let outcome = match result {
        Ok(value) => Outcome::Value(value),
        Err(problem) => Outcome::Problem(wire::Problem::new(problem, Reader::Panel(lang))),
    };
    serde_json::to_string(&Answer { outcome, id }).unwrap_or_default()
}

/// The panel never writes a project's shared manifest unless that declares the skill already.
fn target(scope: Option<Scope>) -> Target {
    Target { scope, shared: false }
}

/// Refuses to change a project's scope while no project is chosen.
fn require_project(projects: &Projects, scope: Scope) -> Result<()> {
    if scope.in_project() && projects.chosen.is_none() {
        return Err(Problem::new(ErrorKind::Usage, t!("no project is chosen", "尚未选择项目")));
    }
    Ok(())
}

/// Groups skills by the scope in which they are switched. With `here`, that is the chosen project's.
fn switches(projects: &Projects, skills: Vec<SwitchedSkill>, on: bool, here: bool) -> Result<Vec<Switch>> {
    let mut names_by_scope = BTreeMap::<_, Vec<_>>::new();
    for skill in skills {
        let scope = match skill.scope {
            _ if here => Some(Scope::Workspace),
            Scope::Workspace | Scope::WorkspaceAgents => None,
            Scope::Agents if on && skill.masked_in != Some(Scope::Global) => Some(Scope::Agents),
            _ => Some(Scope::Global),
        };
        require_project(projects, scope.unwrap_or(skill.scope))?;
        names_by_scope.entry(scope).or_default().push(skill.name);
    }
    Ok(names_by_scope.into_iter().map(|(scope, names)| Switch { names, target: target(scope) }).collect())
}
