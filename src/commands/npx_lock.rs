//! Reads the locks of `npx skills`, which say where the skills that it installed came from.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::base::Env;
use crate::base::document::Document;
use crate::host::{MAIN, name};
use crate::source::{Kind, Spec};

#[derive(Default, Deserialize)]
struct NpxLock {
    #[serde(default)]
    skills: BTreeMap<String, NpxEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NpxEntry {
    source: String,
    source_type: String,
    source_url: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    skill_path: Option<String>,
}

/// The recorded git origins, by skill name. A project's lock beats the user's.
pub(super) fn origins(env: &Env, project: Option<&Path>) -> BTreeMap<String, Spec> {
    let mut files = vec![env.home.join(".agents/.skill-lock.json"), env.agents_home().join(".skill-lock.json")];
    files.extend(env.var("XDG_STATE_HOME").map(|state| Path::new(state).join("skills/.skill-lock.json")));
    files.extend(project.map(|project| project.join("skills-lock.json")));

    let read = |file: &_| serde_json::from_str::<NpxLock>(&Document::read(file).ok()??.text).ok();
    let entries = files.iter().filter_map(|file| read(file)).flat_map(|lock| lock.skills);
    entries.filter_map(|(name, entry)| Some((name::slug(&name)?, entry.into_spec(env)?))).collect()
}

impl NpxEntry {
    fn into_spec(self, env: &Env) -> Option<Spec> {
        let url = match (self.source_type.as_str(), self.source_url) {
            ("github" | "gitlab" | "git", Some(url)) => url,
            ("github", None) => format!("https://github.com/{}", self.source),
            _ => return None,
        };
        let mut spec = Spec::new(Kind::Git, &url, &env.home, &env.cwd).ok()?;
        spec.set_subdir(self.skill_path.unwrap_or_default().trim_end_matches(MAIN)).ok()?;
        if let Some(reference) = &self.reference {
            spec.set_ref(reference).ok()?;
        }
        Some(spec)
    }
}
