//! One skill in full.

use std::path::Path;

use serde_json::{Value, json};

use super::draft::Draft;
use super::survey::{Survey, unknown};
use super::{Engine, Skill};
use crate::base::content::Content;
use crate::base::text::Lang;
use crate::base::{Result, Text, document, limits, paths, t, url};
use crate::host::frontmatter::fences;
use crate::host::{Scope, repair};
use crate::manifest::set::ManifestSet;
use crate::source::Network;
use crate::source::tree::{is_generated, is_litter};
use crate::state::StoredState;

/// How many of a skill's files are listed.
const FILES: usize = 500;

/// Everything about one copy of a skill.
#[derive(Clone, Debug)]
pub struct Details {
    /// What `list` says of it.
    pub skill: Skill,
    /// The source that it was installed from.
    pub origin: Option<String>,
    /// Its frontmatter, key by key.
    pub frontmatter: Vec<(String, String)>,
    /// The Markdown below the frontmatter.
    pub body: String,
    /// Its first files, each with its size. Dependency folders are not entered.
    pub files: Vec<(String, u64)>,
    /// The manifest lines and other copies that decide its status.
    pub decided_by: Vec<Text>,
}

impl Details {
    /// The details as JSON, with their sentences in `lang`.
    pub fn json(&self, lang: Lang) -> Value {
        let mut document = self.skill.json(lang);
        document["frontmatter"] =
            self.frontmatter.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
        document["origin"] = json!(self.origin);
        document["body"] = self.body.as_str().into();
        document["files"] = self.files.iter().map(|(path, size)| json!({"path": path, "size": size})).collect();
        document["decided_by"] = self.decided_by.iter().map(|text| text.get(lang)).collect();
        document
    }
}

impl Engine {
    /// The copy of `name` in `scope`; by default the one that dsh offers, or else the highest.
    pub fn show(&self, name: &str, scope: Option<Scope>) -> Result<Details> {
        self.begin();
        let (view, applied) = Draft::load(self, Network::Offline)
            .map_or_else(|_| (ManifestSet::default(), StoredState::default()), |draft| (draft.view, draft.applied));
        let sources = self.sources(Network::Offline);
        let survey = Survey::new(self, &view, &applied, &applied.machine.layers, &sources);
        let copies = survey
            .entries()
            .filter(|(place, entry)| entry.name() == name && scope.is_none_or(|scope| survey.scope(*place) == scope));
        let best = copies
            .map(|(place, entry)| (place, entry, survey.skill(place, entry)))
            .min_by_key(|(.., skill)| !skill.offered);
        let plugins = survey.places.plugin_skills.get(name).map(|skill| survey.plugin_skill(skill));
        let is_wanted = |skill: &Skill| scope.map_or(skill.offered || best.is_none(), |scope| scope == Scope::Plugin);
        if let Some(skill) = plugins.filter(is_wanted) {
            let (frontmatter, body) = read_text(&skill.path).unwrap_or_default();
            let decided_by = skill
                .reason
                .iter()
                .cloned()
                .chain([t!("it comes from a plugin or `customSkillDirs`", "它来自插件或 `customSkillDirs`")])
                .collect();
            return Ok(Details { skill, origin: None, frontmatter, body, files: Vec::new(), decided_by });
        }
        let (place, entry, skill) =
            best.ok_or_else(|| unknown(name, survey.entries().map(|(_, entry)| entry.name())))?;
        let (frontmatter, body) = read_text(&skill.path)?;
        let mut files = Vec::new();
        list_files(
            &entry.path(&survey.places.all[place].root),
            if entry.flat { &entry.file_name } else { "" },
            &mut files,
        );
        let mut decided_by: Vec<_> = skill.reason.iter().cloned().collect();
        for &at in survey.places.current.iter().take_while(|&&at| at != place).chain([&place]) {
            let rules = &survey.places.all[at].rules;
            let sourced =
                rules.entries(name).find(|(.., entry)| entry.source.is_some()).map(|(by, _, entry)| (by, entry.offset));
            let collected = || {
                let origin = &survey.record(at, name)?.install.as_ref()?.origin;
                let all = rules
                    .0
                    .iter()
                    .flat_map(|&(by, section)| section.collections.iter().map(move |collection| (by, collection)));
                all.filter(|(_, all)| origin.starts_with(all.source.label(Some("")).as_str()))
                    .map(|(by, all)| (by, all.offset))
                    .next()
            };
            if let Some((by, offset)) =
                rules.state(name, None).map(|rule| (rule.by, rule.offset)).or(sourced).or_else(collected)
            {
                let document = &by.manifest.document;
                let line =
                    url::redact_all(document.text.lines().nth(document.line(offset) - 1).unwrap_or_default().trim());
                decided_by.push(Text::raw(format!("{}:{}: {line}", self.env.show(by.path()), document.line(offset))));
            }
        }
        if decided_by.is_empty() {
            decided_by.push(t!("no manifest declares it", "没有清单声明它"));
        }
        let install = survey.install(place, name);
        let origin =
            install.filter(|install| install.file_name == entry.file_name).map(|install| install.origin.clone());
        Ok(Details { skill, origin, frontmatter, body, files, decided_by })
    }
}

/// A skill file's frontmatter, key by key, and its body.
fn read_text(path: &Path) -> Result<(Vec<(String, String)>, String)> {
    let bytes = Content::File(path.to_owned()).bytes(limits::SKILL_FILE_BYTES)?;
    let (frontmatter, text) = match repair::mend(&bytes) {
        Ok((file, _)) => (file.table(), file.text),
        Err(_) => {
            (Vec::new(), document::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned()))
        }
    };
    let text = text.trim_start_matches('\u{feff}');
    let body = fences(text).ok().filter(|_| !frontmatter.is_empty()).map_or(text, |parts| &text[parts.body..]);
    Ok((frontmatter, body.trim().to_owned()))
}

fn list_files(path: &Path, shown: &str, files: &mut Vec<(String, u64)>) {
    let Ok(meta) = std::fs::metadata(path) else { return };
    if !meta.is_dir() {
        return files.push((shown.to_owned(), meta.len()));
    }
    if !shown.is_empty() && (path.is_symlink() || is_generated(paths::last(shown))) {
        return files.push((format!("{shown}/"), 0));
    }
    let mut names: Vec<_> = std::fs::read_dir(path)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort_unstable();
    for name in names.iter().filter(|name| !is_litter(name)) {
        if files.len() < FILES {
            list_files(&path.join(name), &paths::join(shown, name), files);
        }
    }
}
