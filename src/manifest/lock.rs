//! `skills.lock`: what each remote source resolved to.
//!
//! Invariant: the bytes depend on the pins alone. No clock, machine path, mirror or credential.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::fields;
use crate::base::ErrorKind;
use crate::base::document::Document;
use crate::base::{Digest, Problem, Result, Text, frame, t};
use crate::source::{Kind, Spec, is_object_id};

const VERSION: i64 = 1;
const HEADER: &str = "# Written by dsh-skills. Commit it beside skills.toml.\n";

/// The revision that one skill or collection is held at, with the source that it was resolved from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pin {
    git: Option<String>,
    url: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    subdir: Option<String>,
    commit: Option<String>,
    sha256: Option<String>,
    /// Of the skill's files. A collection has none.
    digest: Option<String>,
}

impl Pin {
    pub fn new(spec: &Spec, revision: &str, digest: Option<Digest>) -> Self {
        let if_kind = |kind, value: &str| (spec.kind == kind).then(|| value.to_owned());
        Self {
            git: if_kind(Kind::Git, &spec.public()),
            url: if_kind(Kind::Url, &spec.public()),
            reference: spec.reference.clone(),
            subdir: Some(spec.subdir.clone()).filter(|subdir| !subdir.is_empty()),
            commit: if_kind(Kind::Git, revision),
            sha256: if_kind(Kind::Url, revision),
            digest: digest.map(|digest| format!("sha256:{digest}")),
        }
    }

    /// The commit, or the archive's digest.
    pub fn revision(&self) -> &str {
        self.commit.as_deref().or(self.sha256.as_deref()).unwrap_or_default()
    }

    pub fn digest(&self) -> Option<Digest> {
        Digest::parse(self.digest.as_deref()?)
    }

    /// Whether the pin was made for this source as it is now written. Credentials play no part in that.
    pub fn is_for(&self, spec: &Spec) -> bool {
        let revision = spec.sha256.map_or_else(|| self.revision().to_owned(), |sha256| sha256.to_string());
        *self == Self { digest: self.digest.clone(), ..Self::new(spec, &revision, None) }
    }
}

/// Pins by section, then by skill name or collection key.
pub(crate) type Pins = BTreeMap<String, BTreeMap<String, Pin>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lock {
    version: i64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub collections: Pins,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skills: Pins,
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, collections: Pins::new(), skills: Pins::new() }
    }
}

impl Lock {
    pub fn path(folder: &Path) -> PathBuf {
        folder.join("skills.lock")
    }

    pub fn parse(document: &Document) -> Result<Self> {
        let restore = || {
            t!(
                "restore it from version control, or delete it to pin everything afresh",
                "请从版本库恢复，或删除它以重新锁定全部来源"
            )
        };
        let lock: Result<Self, _> = toml::from_str(&document.text);
        // Another version may have another shape, so its number is looked for in the plain table.
        if !lock.as_ref().is_ok_and(|lock| lock.version == VERSION) {
            let version =
                document.text.parse::<toml::Table>().ok().and_then(|table| table.get("version")?.as_integer());
            if let Some(version) = version
                && version != VERSION
            {
                return Err(frame::too_new(&document.path, version));
            }
        }
        let lock = lock.map_err(|error| {
            let problem = fields::syntax(document, ErrorKind::Lock, &error);
            if problem.remedy.is_some() { problem } else { problem.hint(restore()) }
        })?;
        for (is_skill, pins) in [(false, &lock.collections), (true, &lock.skills)] {
            let is_valid = |pin: &Pin| is_object_id(pin.revision()) && pin.digest().is_some() == is_skill;
            if let Some((name, _)) = pins.values().flatten().find(|(_, pin)| !is_valid(pin)) {
                let message =
                    t!("the pin of `{name}` lacks a valid commit or digest", "`{name}` 的锁定项缺少有效的提交号或摘要");
                return Err(Problem::new(ErrorKind::Lock, message).within(document.path.display()).hint(restore()));
            }
        }
        Ok(lock)
    }

    pub fn text(&self) -> Result<String> {
        let text = toml::to_string(self).map_err(|error| Problem::new(ErrorKind::Lock, Text::raw(error)))?;
        Ok([HEADER, &text].concat())
    }

    /// Takes back every pin of `older` that this lock lacks, and says whether there was any.
    pub fn fill_from(&mut self, older: &Lock) -> bool {
        let mut lacked = false;
        for (own, old) in [(&mut self.skills, &older.skills), (&mut self.collections, &older.collections)] {
            for (section, pins) in old {
                for (name, pin) in pins {
                    if let Entry::Vacant(vacant) = own.entry(section.clone()).or_default().entry(name.clone()) {
                        vacant.insert(pin.clone());
                        lacked = true;
                    }
                }
            }
        }
        lacked
    }

    pub fn skill(&self, section: &str, name: &str, spec: &Spec) -> Option<&Pin> {
        self.skills.get(section)?.get(name).filter(|pin| pin.is_for(spec))
    }

    pub fn collection(&self, section: &str, spec: &Spec) -> Option<&Pin> {
        self.collections.get(section)?.get(&spec.id()).filter(|pin| pin.is_for(spec))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(url: &str) -> Spec {
        Spec::new(Kind::Url, url, "/".as_ref(), "/".as_ref()).unwrap()
    }

    #[test]
    fn a_pin_outlives_a_rotated_credential_but_not_another_parameter() {
        let pin = Pin::new(&spec("https://me:old@h/a?author=one&token=old"), &"0".repeat(64), None);
        assert_eq!(pin.url.as_deref(), Some("https://h/a?author=one"));
        assert!(pin.is_for(&spec("https://me:new@h/a?author=one&token=new")));
        assert!(!pin.is_for(&spec("https://me:old@h/a?author=two&token=old")));
    }

    #[test]
    fn a_pin_that_lacks_a_parameter_is_read_but_not_used() {
        let zeros = "0".repeat(64);
        let text =
            format!("version = 1\n[skills.global.a]\nurl = 'https://h/a'\nsha256 = '{zeros}'\ndigest = '{zeros}'\n");
        let lock = Lock::parse(&Document::new("skills.lock".into(), text)).unwrap();
        assert!(lock.skill("global", "a", &spec("https://h/a")).is_some());
        assert!(lock.skill("global", "a", &spec("https://h/a?author=one")).is_none());
    }
}
