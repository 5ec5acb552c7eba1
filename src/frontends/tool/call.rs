//! Carries out one call of the tool, and words its answer.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::parameters::{Action, Parameters, refusal};
use crate::host::{frontmatter, name};
use crate::{
    Authored, Engine, Network, Options, Problem, Remedy, Report, Request, Result, Scope, Switch, Target, Text,
};

/// How many skills `list` names.
const LISTED: usize = 200;
/// How many characters of each description `list` shows.
const DESCRIPTION_CHARS: usize = 160;

/// The answer to a call that succeeded.
#[derive(Serialize)]
pub(crate) struct Reply {
    /// What the model reads.
    pub text: String,
    /// Whether the call made a run, after which dsh has to read its catalog again.
    #[serde(rename = "run")]
    pub has_changed: bool,
}

/// Runs one call from the chat's `folder`, if that is known. An error is a sentence for the model.
pub(crate) fn call(engine: &Engine, arguments: &Value, folder: Option<&str>) -> Result<Reply, String> {
    run(engine, arguments, folder).map_err(|problem| explain(&problem))
}

fn explain(problem: &Problem) -> String {
    let mut sentence = problem.message.en().to_owned();
    if let Some(hint) = problem.remedy.as_deref().and_then(Remedy::for_agent) {
        sentence = format!("{sentence}; {hint}");
    }
    format!("{}.", sentence.trim_end_matches(['.', '?']))
}

fn run(engine: &Engine, arguments: &Value, folder: Option<&str>) -> Result<Reply> {
    let parameters = Parameters::parse(arguments)?;
    let engine = engine_in(engine, folder, parameters.scope())?;
    let name = parameters.name.as_deref().unwrap_or_default();
    let Some(request) = request(&parameters)? else {
        return Ok(Reply { text: list(&engine, name, parameters.scope()), has_changed: false });
    };
    let report = engine.run(&request, &Options { narrow: true, network: Network::Offline, ..Options::default() })?;
    Ok(Reply { text: describe(&engine, parameters.action, name, &report)?, has_changed: report.run.is_some() })
}

/// The engine as it runs in the chat's folder, or outside any project if that is not known.
fn engine_in(engine: &Engine, folder: Option<&str>, scope: Option<Scope>) -> Result<Engine> {
    match folder.map(Path::new) {
        Some(folder) if folder.is_absolute() && folder.is_dir() => Ok(engine.in_folder(folder)),
        Some(folder) => Err(refusal(format!(
            "`workspace` must be the absolute path of an existing folder, and {} is not",
            folder.display()
        ))),
        None if scope == Some(Scope::Workspace) => {
            Err(refusal("scope workspace needs `workspace`, the absolute path of the chat's working folder"))
        }
        None => Ok(engine.in_folder(&engine.env().home)),
    }
}

/// What the call asks of the engine. `list` changes nothing, and so has no request.
fn request(parameters: &Parameters) -> Result<Option<Request>> {
    let required = |key: &str, value: &Option<String>| {
        value.clone().ok_or_else(|| refusal(format!("`{}` needs a non-empty `{key}`", parameters.action.verb())))
    };
    let checked_name = || -> Result<String> {
        let name = required("name", &parameters.name)?;
        name::check(&name)?;
        Ok(name)
    };
    let authored = |name| Authored {
        name,
        description: parameters.description.clone(),
        when_to_use: parameters.when_to_use.clone(),
        content: parameters.content.clone(),
    };
    let switch = |name| vec![Switch { names: vec![name], target: Target { scope: parameters.scope(), shared: false } }];
    let scope = parameters.scope().unwrap_or(Scope::Global);
    Ok(Some(match parameters.action {
        Action::List => return Ok(None),
        Action::Create => {
            let skill = authored(checked_name()?);
            required("description", &skill.description)?;
            required("content", &skill.content)?;
            Request::Create { skill, scope }
        }
        Action::Modify => {
            let skill = authored(checked_name()?);
            if skill.description.is_none() && skill.when_to_use.is_none() && skill.content.is_none() {
                return Err(refusal("`modify` needs at least one of `description`, `when_to_use` and `content`"));
            }
            Request::Modify { skill, scope }
        }
        Action::Delete => Request::Delete { name: checked_name()?, scope },
        Action::Enable => Request::Enable(switch(checked_name()?)),
        Action::Disable => Request::Disable(switch(checked_name()?)),
    }))
}

/// Says what happened to the skill, and whether dsh offers it now.
fn describe(engine: &Engine, action: Action, name: &str, report: &Report) -> Result<String> {
    if let Some(problem) = report.problems.iter().find(|problem| problem.name.as_deref() == Some(name)) {
        return Err(problem.clone());
    }
    let done = match action {
        _ if report.run.is_none() => format!("Skill `{name}` needed no change."),
        Action::Modify => format!("Skill `{name}` was modified."),
        _ => format!("Skill `{name}` was {}d.", action.verb()),
    };
    let mut copies = engine.list(name).skills;
    copies.retain(|skill| skill.name == name);
    if let Some(skill) = copies.iter().find(|skill| skill.offered) {
        return Ok(format!("{done} dsh offers it from the {} scope: {}", skill.scope, skill.path.display()));
    }
    Ok(match copies.first() {
        Some(skill) => {
            format!("{done} dsh does not offer it here: {}.", skill.reason.as_ref().map_or("it is disabled", Text::en))
        }
        None => format!("{done} The user can bring it back with `dsh-skills undo`."),
    })
}

fn list(engine: &Engine, query: &str, scope: Option<Scope>) -> String {
    let mut skills = engine.list(query).skills;
    if let Some(scope) = scope {
        skills.retain(|skill| skill.scope.in_project() == scope.in_project());
    }
    if skills.is_empty() {
        return "No skill matches.".into();
    }
    let mut text = String::new();
    for skill in skills.iter().take(LISTED) {
        let about = match &skill.reason {
            Some(reason) if skill.description.is_empty() => reason.en(),
            _ => &skill.description,
        };
        let about: String = frontmatter::folded(about).take(DESCRIPTION_CHARS).collect();
        text += &format!("- {} ({}, {}): {about}\n", skill.name, skill.scope, skill.status.key());
    }
    if skills.len() > LISTED {
        text += &format!("{} more; pass words in `name` to search.", skills.len() - LISTED);
    }
    text
}
