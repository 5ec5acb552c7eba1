//! dsh's own catalog, as the judge.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{Outcome, Running, World, eventually, strings};

fn command(world: &World) -> Option<Command> {
    let mut command = world.program("node");
    command.arg(Path::new(&std::env::var_os("DSH_CATALOG")?).join("catalog.mjs")).arg("--cwd").arg(&world.cwd);
    Some(command)
}

/// `None` where dsh is not installed.
pub fn catalog(world: &World) -> Option<Value> {
    Some(Outcome::of(&mut command(world)?).exits(0).json())
}

pub fn offered(catalog: &Value) -> Vec<Value> {
    let is_offered = |skill: &&Value| skill["modelInvocable"] == true || skill["userInvocable"] == true;
    catalog["skills"].as_array().unwrap().iter().filter(is_offered).cloned().collect()
}

/// What our list and dsh's catalog must agree on.
pub fn summary(skills: &[Value]) -> BTreeSet<[String; 4]> {
    let row = |skill: &Value| {
        let model = skill["modelInvocable"] == true || skill["status"] == "active";
        let text = |key: &str| skill[key].as_str().unwrap().to_owned();
        // dsh names the file behind any link.
        let path = dunce::canonicalize(text("path")).map_or(text("path"), |real| real.display().to_string());
        [text("name"), text("description"), path, model.to_string()]
    };
    skills.iter().map(row).collect()
}

/// A dsh that keeps running, and learns of changes from its own watcher alone.
pub struct Live(Running);

impl Live {
    pub fn start(world: &World) -> Self {
        let running = Running::start(command(world).expect("DSH_CATALOG is not set").arg("--watch"));
        running.wait_for("skills");
        Self(running)
    }

    #[track_caller]
    pub fn comes_to(&self, key: &str, expected: &str) {
        eventually(expected, || {
            let mut values =
                strings(&offered(&serde_json::from_str(self.0.lines().last().unwrap()).unwrap()).into(), key);
            values.sort();
            values.join(" ") == expected
        });
    }
}
