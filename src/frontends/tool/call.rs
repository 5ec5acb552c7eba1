//! The agent tool `skill_manage`. Its answers and errors are sentences that a model can act on.

use serde_json::{Value, json};

use crate::base::ErrorKind;
use crate::base::text::Lang;
use crate::base::{Problem, Result, Text};
use crate::engine::{Authored, Engine, Options, Report, Target};
use crate::host::{Scope, frontmatter, name};
use crate::source::Network;

pub(crate) const NAME: &str = "skill_manage";
pub(crate) const DESCRIPTION: &str = "Create, modify, delete, list, enable or disable the user's skills. A skill is a named set of Markdown \
    instructions that you can load later. Every change is versioned and the user can undo it. This tool cannot download skills.";
const ACTIONS: [&str; 6] = ["create", "modify", "delete", "list", "enable", "disable"];
/// How many skills `list` names.
const LISTED: usize = 200;

/// The parameters' JSON Schema. Over MCP the chat's folder is not known, so it is one more parameter.
pub(crate) fn schema(with_workspace: bool) -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let mut schema = json!({
        "type": "object",
        "properties": {
            "action": {"type": "string", "enum": ACTIONS, "description": "modify changes only the parameters that you pass."},
            "name": text("The skill's name: lower-case letters, digits and single hyphens. For list, optional words to search for."),
            "description": text("One or two sentences on what the skill does and when it applies. Required for create."),
            "when_to_use": text("Optional extra guidance on when to load the skill."),
            "content": text("The whole Markdown body, without frontmatter. Required for create."),
            "scope": {"type": "string", "enum": ["global", "workspace"], "description": "global (the default) for every project, workspace for this project only."},
        },
        "required": ["action"],
    });
    if with_workspace {
        schema["properties"]["workspace"] =
            text("The absolute path of the chat's working folder. Required when scope is workspace.");
    }
    schema
}

/// Runs one call from the chat's `folder`, if that is known. Returns the answer, and whether anything changed.
pub(crate) fn call(engine: &Engine, arguments: &Value, folder: Option<&str>) -> Result<(String, bool), String> {
    run(engine, arguments, folder)
        .map_err(|problem| format!("{}.", problem.sentence(Lang::En).trim_end_matches(['.', '?'])))
}

fn refuse(sentence: String) -> Problem {
    Problem::new(ErrorKind::Usage, Text::raw(sentence))
}

fn run(engine: &Engine, arguments: &Value, folder: Option<&str>) -> Result<(String, bool)> {
    let text = |key: &str| match &arguments[key] {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.clone())),
        _ => Err(refuse(format!("`{key}` must be a string"))),
    };
    let given = |key: &str| text(key).map(|text| text.filter(|text| !text.trim().is_empty()));
    let action = given("action")?
        .filter(|action| ACTIONS.contains(&action.as_str()))
        .ok_or_else(|| refuse(format!("`action` must be one of {}", ACTIONS.join(", "))))?;
    let needed = |key: &str| given(key)?.ok_or_else(|| refuse(format!("`{action}` needs a non-empty `{key}`")));
    let scope = match given("scope")?.as_deref() {
        None => None,
        Some("global") => Some(Scope::Global),
        Some("workspace") => Some(Scope::Workspace),
        Some(other) => return Err(refuse(format!("`scope` must be global or workspace, not `{other}`"))),
    };
    let engine = match folder.map(std::path::Path::new) {
        Some(folder) if folder.is_absolute() && folder.is_dir() => engine.in_folder(folder),
        Some(folder) => {
            return Err(refuse(format!(
                "`workspace` must be the absolute path of an existing folder, and {} is not",
                folder.display()
            )));
        }
        None if scope == Some(Scope::Workspace) => {
            return Err(refuse(
                "scope workspace needs `workspace`, the absolute path of the chat's working folder".into(),
            ));
        }
        None => engine.in_folder(&engine.env().home),
    };
    if action == "list" {
        return Ok((list(&engine, &given("name")?.unwrap_or_default(), scope), false));
    }
    let name = needed("name")?;
    name::check(&name)?;
    let skill = Authored {
        name: name.clone(),
        description: given("description")?,
        when_to_use: text("when_to_use")?,
        content: given("content")?,
    };
    let (names, target) = ([name.clone()], Target { scope, shared: false });
    let (options, home) =
        (Options { narrow: true, network: Network::Offline, ..Options::default() }, scope.unwrap_or(Scope::Global));
    let report = match action.as_str() {
        "create" => needed("description").and(needed("content")).and_then(|_| engine.create(&skill, home))?,
        "modify" if skill.description.is_none() && skill.when_to_use.is_none() && skill.content.is_none() => {
            return Err(refuse("`modify` needs at least one of `description`, `when_to_use` and `content`".into()));
        }
        "modify" => engine.modify(&skill, home)?,
        "delete" => engine.delete(&name, home)?,
        "enable" => engine.enable(&names, &target, &options)?,
        _ => engine.disable(&names, &target, &options)?,
    };
    Ok((answer(&engine, &action, &name, &report)?, report.run.is_some()))
}

fn answer(engine: &Engine, action: &str, name: &str, report: &Report) -> Result<String> {
    if let Some(problem) = report.problems.iter().find(|problem| problem.name.as_deref() == Some(name)) {
        return Err(problem.clone());
    }
    let done = match report.run {
        Some(_) => {
            format!("Skill `{name}` was {}.", if action == "modify" { "modified".into() } else { format!("{action}d") })
        }
        None => format!("Skill `{name}` needed no change."),
    };
    let listing = engine.list(name);
    let copies: Vec<_> = listing.skills.iter().filter(|skill| skill.name == name).collect();
    Ok(match (copies.iter().find(|skill| skill.offered), copies.first()) {
        (Some(skill), _) => format!("{done} dsh offers it from the {} scope: {}", skill.scope, skill.path.display()),
        (None, Some(skill)) => {
            format!("{done} dsh does not offer it here: {}.", skill.reason.as_ref().map_or("it is disabled", Text::en))
        }
        (None, None) => format!("{done} The user can bring it back with `dsh-skills undo`."),
    })
}

fn list(engine: &Engine, query: &str, scope: Option<Scope>) -> String {
    let mut skills = engine.list(query).skills;
    skills.retain(|skill| scope.is_none_or(|scope| scope.in_project() == skill.scope.in_project()));
    let line = |skill: &crate::engine::Skill| {
        let about =
            skill.reason.as_ref().filter(|_| skill.description.is_empty()).map_or(&*skill.description, Text::en);
        format!(
            "- {} ({}, {}): {}\n",
            skill.name,
            skill.scope,
            skill.status.key(),
            frontmatter::folded(about).take(160).collect::<String>()
        )
    };
    let lines: String = skills.iter().take(LISTED).map(line).collect();
    match skills.len() {
        0 => "No skill matches.".into(),
        count if count > LISTED => format!("{lines}{} more; pass words in `name` to search.", count - LISTED),
        _ => lines,
    }
}
