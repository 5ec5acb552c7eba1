//! A layer's condition. Every part that is given must hold.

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
        let system = |item: &Field| match item.string()? {
            os if SYSTEMS.contains(&os) => Ok(os.to_owned()),
            os => Err(item.bad_value(t!("unknown system `{os}`", "未知的系统 `{os}`")).hint(
                did_you_mean(os, SYSTEMS)
                    .unwrap_or_else(|| t!("use linux, macos or windows", "请使用 linux、macos 或 windows")),
            )),
        };
        let hosts = |field: &Field| {
            Patterns::new(field.strings()?.iter().map(|host| host.to_lowercase()))
                .map_err(|problem| field.blame(problem))
        };
        let variable = |field: &Field, name: &str, values: Vec<&str>| {
            Ok((name.to_owned(), Patterns::new(values).map_err(|problem| field.blame(problem))?))
        };
        let variables = |field: &Field| match field.table() {
            Ok(fields) => fields.iter().map(|field| variable(field, field.key, field.strings()?)).collect(),
            Err(_) => {
                let split = field.strings()?.into_iter().map(|text| text.split_once('=').unwrap_or((text, "*")));
                split.map(|(name, value)| variable(field, name, vec![value])).collect()
            }
        };
        Ok(Self {
            os: record.read("os", |field| field.items().iter().map(system).collect())?,
            host: record.read("host", hosts)?,
            env: record.read("env", variables)?.unwrap_or_default(),
        })
    }

    pub fn holds(&self, env: &Env) -> bool {
        let host = env.host.to_lowercase();
        let short = host.split('.').next().unwrap_or_default();
        self.os.as_ref().is_none_or(|systems| systems.iter().any(|os| os == std::env::consts::OS))
            && self.host.as_ref().is_none_or(|hosts| hosts.is_match(&host) || hosts.is_match(short))
            && self
                .env
                .iter()
                .all(|(name, values)| env.var(name).is_some_and(|value| !value.is_empty() && values.is_match(value)))
    }
}
