//! What the model is told of the tool, and how its arguments are read.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{ErrorKind, Problem, Result, Scope, Text};

pub(crate) const NAME: &str = "skill_manage";
pub(crate) const DESCRIPTION: &str = "Create, modify, delete, list, enable or disable the user's skills. A skill is a named set of Markdown \
    instructions that you can load later. Every change is versioned and the user can undo it. This tool cannot download skills.";

/// The tool's parameters. The model reads the comment on each field as its description.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Parameters {
    /// modify changes only the parameters that you pass.
    pub action: Action,
    /// The skill's name: lower-case letters, digits and single hyphens. For list, optional words to search for.
    pub name: Option<String>,
    /// One or two sentences on what the skill does and when it applies. Required for create.
    pub description: Option<String>,
    /// Optional extra guidance on when to load the skill.
    pub when_to_use: Option<String>,
    /// The whole Markdown body, without frontmatter. Required for create.
    pub content: Option<String>,
    /// global (the default) for every project, workspace for this project only.
    scope: Option<ToolScope>,
}

/// Over MCP the chat's folder is not known, so it is one more parameter.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct McpParameters {
    #[serde(flatten)]
    common: Parameters,
    /// The absolute path of the chat's working folder. Required when scope is workspace.
    workspace: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    Create,
    Modify,
    Delete,
    List,
    Enable,
    Disable,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ToolScope {
    Global,
    Workspace,
}

/// The JSON Schema of the parameters inside dsh.
pub(crate) fn schema() -> Value {
    plain_schema::<Parameters>()
}

/// The JSON Schema of the parameters over MCP.
pub(crate) fn mcp_schema() -> Value {
    plain_schema::<McpParameters>()
}

/// A schema in the subset that every model's API accepts: it has no references, and each property has one type.
fn plain_schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    for key in ["$schema", "title", "description"] {
        schema.remove(key);
    }
    let mut schema = schema.to_value();
    for property in schema["properties"].as_object_mut().into_iter().flat_map(Map::values_mut) {
        // An `Option` gives the type `[T, "null"]`. That it is not in `required` says enough.
        if let Some(first) = property["type"].get(0).cloned() {
            property["type"] = first;
        }
        if let Some(Value::Array(values)) = property.get_mut("enum") {
            values.retain(|value| !value.is_null());
        }
    }
    schema
}

/// A mistake in the model's arguments.
pub(super) fn refusal(sentence: impl ToString) -> Problem {
    Problem::new(ErrorKind::Usage, Text::raw(sentence))
}

impl Parameters {
    /// Reads the model's arguments. Unknown ones are ignored, and a blank one counts as not given.
    pub fn parse(arguments: &Value) -> Result<Self> {
        let schema = schema();
        let properties = &schema["properties"];
        let mut given = Value::Object(Map::new());
        for key in properties.as_object().into_iter().flat_map(Map::keys) {
            match &arguments[key] {
                Value::Null => {}
                // A blank `when_to_use` is kept, because it asks for the key to be removed.
                Value::String(text) if text.trim().is_empty() && key != "when_to_use" => {}
                Value::String(text) => given[key] = text.as_str().into(),
                _ => return Err(refusal(format!("`{key}` must be a string"))),
            }
        }
        let choices = |key: &str| -> Vec<_> {
            properties[key]["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
        };
        if Action::deserialize(&given["action"]).is_err() {
            return Err(refusal(format!("`action` must be one of {}", choices("action").join(", "))));
        }
        if let Some(scope) = given["scope"].as_str()
            && !choices("scope").contains(&scope)
        {
            return Err(refusal(format!("`scope` must be {}, not `{scope}`", choices("scope").join(" or "))));
        }
        serde_json::from_value(given).map_err(refusal)
    }

    pub fn scope(&self) -> Option<Scope> {
        self.scope.map(|scope| match scope {
            ToolScope::Global => Scope::Global,
            ToolScope::Workspace => Scope::Workspace,
        })
    }
}

impl Action {
    /// The action as the model spells it.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Modify => "modify",
            Self::Delete => "delete",
            Self::List => "list",
            Self::Enable => "enable",
            Self::Disable => "disable",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_schema_is_flat_and_requires_only_the_action() {
        for (schema, count) in [(schema(), 6), (mcp_schema(), 7)] {
            assert_eq!(schema.as_object().unwrap().len(), 3, "{schema}");
            assert_eq!(schema["type"], "object");
            assert_eq!(schema["required"], json!(["action"]));
            assert_eq!(schema["properties"]["scope"]["enum"], json!(["global", "workspace"]));
            let properties = schema["properties"].as_object().unwrap();
            assert_eq!(properties.len(), count);
            assert!(
                properties.values().all(|property| property["type"] == "string" && property["description"].is_string())
            );
        }
    }
}
