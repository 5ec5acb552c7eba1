//! What dsh should offer, worked out from the manifests by the documented rules and without the program's code.

use toml::Value;

use super::generator::{GIT_SKILLS, MEMBERS, SCOPES, is_in_project};
use super::machine::{Checked, Machine, require};

#[derive(Debug)]
pub enum Expected {
    NotOffered,
    /// A copy is offered, but the manifests don't say which.
    Offered,
    /// The copy that is installed from a source in this scope is offered.
    OfferedFrom {
        scope: &'static str,
        is_manual: bool,
    },
    /// The manifests leave it to what is on the disk.
    Unsettled,
}

/// What the tables of one scope say about one name.
#[derive(Default)]
struct Declaration<'a> {
    state: Option<&'a str>,
    /// Whether the state is given under the exact name, and not by a pattern or a collection.
    is_state_exact: bool,
    has_source: bool,
}

fn lookup<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

fn items<'a>(table: &'a Value, key: &str) -> &'a [Value] {
    table.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// An entry is either a state or a table that may have one.
fn state_of(entry: &Value) -> Option<&str> {
    entry.get("state").unwrap_or(entry).as_str()
}

fn has_member(collection: &Value, name: &str) -> bool {
    let members = if collection.get("git").is_some() { GIT_SKILLS } else { MEMBERS };
    let excludes = |pattern: &Value| fast_glob::glob_match(pattern.as_str().unwrap(), name);
    members.contains(&name) && !items(collection, "exclude").iter().any(excludes)
}

pub struct Model<'a> {
    machine: &'a Machine,
    project_manifest: Option<Value>,
    /// The user's manifest, and then its layer if that is active.
    user_levels: Vec<Value>,
}

impl<'a> Model<'a> {
    pub fn read(machine: &'a Machine) -> Checked<Self> {
        let parse = |path: &str| Value::Table(machine.world.read(path).parse().unwrap());
        let mut user_levels = vec![parse(&machine.manifest())];
        if machine.ask(&["layer", "list"])?.list("layers").iter().any(|layer| layer["active"] == true) {
            user_levels.push(user_levels[0]["layers"]["w"].clone());
        }
        let path = format!("{}/skills.toml", machine.project());
        let project_manifest = machine.world.has(&path).then(|| parse(&path));
        Ok(Self { machine, project_manifest, user_levels })
    }

    /// The tables of a scope. A later one wins.
    fn tables(&self, scope: &str) -> Vec<&Value> {
        if !is_in_project(scope) {
            return self.user_levels.iter().filter_map(|level| level.get(scope)).collect();
        }
        let mut tables = Vec::from_iter(self.project_manifest.as_ref().and_then(|manifest| manifest.get(scope)));
        for level in &self.user_levels {
            for home in ["~", self.machine.home()] {
                let workspace = lookup(level, &["workspaces", &format!("{home}/{}", self.machine.project())]);
                tables.extend(if scope == "workspace" {
                    workspace
                } else {
                    workspace.and_then(|table| table.get("agents"))
                });
            }
        }
        tables
    }

    fn declaration(&self, scope: &str, name: &str) -> Declaration<'_> {
        let mut declaration = Declaration::default();
        for table in self.tables(scope) {
            let collection = items(table, "collections").iter().rfind(|collection| has_member(collection, name));
            let pattern = lookup(table, &["skills", &format!("{}*", &name[..1])]);
            let entry = lookup(table, &["skills", name]);
            let entry_has_source =
                entry.is_some_and(|entry| ["path", "git", "url"].iter().any(|key| entry.get(key).is_some()));
            declaration.has_source |= collection.is_some() || entry_has_source;
            if let Some(state) = [entry, pattern, collection].into_iter().flatten().find_map(state_of) {
                declaration.state = Some(state);
                declaration.is_state_exact = entry.and_then(state_of).is_some();
            }
        }
        declaration
    }

    /// Goes down the scopes until one decides. A mask that no declaration asks for is a fault, unless the team has
    /// committed it.
    pub fn expected(&self, name: &str) -> Checked<Expected> {
        let world = &self.machine.world;
        for scope in SCOPES {
            let root = self.machine.root(scope);
            let mask_name = format!("_{name}.off.md");
            let is_masked = world.has(&format!("{root}/{mask_name}"));
            let declaration = self.declaration(scope, name);
            match declaration.state {
                Some("disabled") => return Ok(Expected::NotOffered),
                Some("installed") => return Ok(Expected::Unsettled),
                Some("absent") if is_masked => return Ok(Expected::Unsettled),
                Some("absent") => continue,
                state if declaration.has_source => {
                    return Ok(Expected::OfferedFrom { scope, is_manual: state == Some("manual") });
                }
                Some("enabled") if declaration.is_state_exact => return Ok(Expected::Offered),
                _ => {}
            }
            if is_masked {
                let is_committed = world.git(self.machine.project(), "ls-files").contains(&mask_name);
                require(is_committed, "stale-mask", format_args!("{root}/{mask_name}"))?;
            }
            if is_masked || world.has(&format!("{root}/{name}/SKILL.md")) || world.has(&format!("{root}/{name}.md")) {
                return Ok(Expected::Unsettled);
            }
        }
        Ok(Expected::NotOffered)
    }
}
