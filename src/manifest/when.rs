//! A layer's condition. Every part that is given must hold.

use std::path::Path;

use super::fields::Field;
use crate::base::pattern::Patterns;
use crate::base::text::did_you_mean;
use crate::base::{Env, Result, t};

pub(super) const KEYS: [&str; 3] = ["os", "host", "env"];
const SYSTEMS: [&str; 6] = ["linux", "macos", "windows", "freebsd", "openbsd", "android"];

pub(crate) struct When {
    os: Option<Vec<String>>,
    host: Option<Patterns>,
    /// Variables that must be set and not empty, each with the values allowed.
    env: Vec<(String, Patterns)>,
}

impl When {
    pub(super) fn parse(field: &Field) -> Result<Self> {
        let record = field.record(&KEYS)?;
        Ok(Self {
            os: record.read("os", |field| field.items().iter().map(system).collect())?,
            host: record.read("host", hosts)?,
            env: record.read("env", variables)?.unwrap_or_default(),
        })
    }

    /// Whether the condition holds on this machine. A host matches by its full name or its first part.
    pub fn holds(&self, env: &Env, manifest: &Path) -> bool {
        let host = env.host.to_lowercase();
        let short_host = host.split('.').next().unwrap_or_default();
        let os_matches = self.os.as_ref().is_none_or(|systems| systems.iter().any(|os| os == std::env::consts::OS));
        let host_matches = self.host.as_ref().is_none_or(|hosts| hosts.is_match(&host) || hosts.is_match(short_host));
        let variable_matches = |name| env.layer_var(manifest, name).is_some_and(|value| self.allows(name, value));
        os_matches && host_matches && self.variables().all(variable_matches)
    }

    /// The names of the variables that it asks about.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.env.iter().map(|(name, _)| name.as_str())
    }

    /// Whether it can hold with this value of a variable.
    pub fn allows(&self, variable: &str, value: &str) -> bool {
        let mut asked = self.env.iter().filter(|(name, _)| name == variable);
        asked.all(|(_, values)| !value.is_empty() && values.is_match(value))
    }
}

fn system(field: &Field) -> Result<String> {
    let os = field.string()?;
    if SYSTEMS.contains(&os) {
        return Ok(os.to_owned());
    }
    let hint = did_you_mean(os, SYSTEMS)
        .unwrap_or_else(|| t!("use linux, macos or windows", "请使用 linux、macos 或 windows"));
    Err(field.bad_value(t!("unknown system `{os}`", "未知的系统 `{os}`")).hint(hint))
}

fn hosts(field: &Field) -> Result<Patterns> {
    field.patterns(field.strings()?.iter().map(|host| host.to_lowercase()))
}

/// Reads `env`, which is a table of names with their values, or strings of the form `NAME` or `NAME=value`.
fn variables(field: &Field) -> Result<Vec<(String, Patterns)>> {
    let mut variables = Vec::new();
    if let Ok(table) = field.table() {
        for variable in table {
            variables.push((variable.key.to_owned(), variable.patterns(variable.strings()?)?));
        }
    } else {
        for text in field.strings()? {
            let (name, value) = text.split_once('=').unwrap_or((text, "*"));
            variables.push((name.to_owned(), field.patterns([value])?));
        }
    }
    Ok(variables)
}
