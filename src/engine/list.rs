//! Every skill in the roots that dsh reads here, with what dsh makes of it.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Engine;
use super::survey::Survey;
use crate::base::text::Lang;
use crate::base::{Problem, Text, t};
use crate::host::frontmatter::Head;
use crate::host::plugin_skills::PluginSkill;
use crate::host::scan::Entry;
use crate::host::{Scope, catalog};
use crate::manifest::set::ManifestSet;
use crate::plan::Catalog;
use crate::source::Network;
use crate::source::discover::is_companion;
use crate::state::StoredState;

/// What dsh does with one copy of a skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Offered to the model.
    Active,
    /// Offered only as a `/command`.
    Manual,
    /// Renamed off, or masked.
    Disabled,
    /// Another copy of the name wins.
    Shadowed,
    /// dsh drops it.
    Invalid,
}

impl Status {
    /// The status as JSON spells it.
    pub fn key(self) -> &'static str {
        ["active", "manual", "disabled", "shadowed", "invalid"][self as usize]
    }
}

/// One copy of a skill.
#[derive(Clone, Debug)]
pub struct Skill {
    /// Its frontmatter's name, or its file's if dsh drops it.
    pub name: String,
    /// As dsh parses it.
    pub description: String,
    /// Where it is.
    pub scope: Scope,
    /// Its Markdown file.
    pub path: PathBuf,
    /// What dsh does with it.
    pub status: Status,
    /// Whether dsh offers this very copy to the model or the user.
    pub offered: bool,
    /// What it adds to every request while it is active.
    pub tokens: usize,
    /// Why it is not active.
    pub reason: Option<Text>,
    /// The scope whose mask hides it.
    pub masked_in: Option<Scope>,
}

impl Skill {
    /// The skill as JSON, with its reason in `lang`.
    pub fn json(&self, lang: Lang) -> Value {
        let Self { name, description, scope, path, status, offered, tokens, reason, masked_in } = self;
        json!({
            "name": name, "description": description, "scope": scope, "path": path.to_string_lossy(), "status": status.key(), "offered": offered,
            "tokens": tokens, "reason": reason.as_ref().map(|reason| reason.get(lang)), "masked_in": masked_in,
        })
    }
}

/// The skills that dsh finds in the current project.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// In dsh's order of scopes, then by file name.
    pub skills: Vec<Skill>,
    /// The folder of each scope.
    pub roots: Vec<(Scope, PathBuf)>,
    /// The entries that take out dsh's whole catalog.
    pub problems: Vec<Problem>,
}

impl Listing {
    /// The listing as JSON, with its sentences in `lang`.
    pub fn json(&self, lang: Lang) -> Value {
        let mut document = json!({
            "skills": [],
            "roots": self.roots.iter().map(|(scope, path)| json!({"scope": scope, "path": path.to_string_lossy()})).collect::<Vec<_>>(),
            "problems": self.problems.iter().map(|problem| problem.json(lang)).collect::<Vec<_>>(),
        });
        document["skills"] = self.skills.iter().map(|skill| skill.json(lang)).collect();
        document
    }

    /// The tokens that the offered skills add to every request.
    pub fn tokens(&self) -> usize {
        self.skills.iter().filter(|skill| skill.offered).map(|skill| skill.tokens).sum()
    }
}

impl Engine {
    /// The skills whose name or description holds every word of `query`. No manifest is read.
    pub fn list(&self, query: &str) -> Listing {
        self.begin();
        let applied = StoredState::default();
        let mut listing = Survey::new(
            self,
            &ManifestSet::default(),
            &applied,
            &applied.machine.layers,
            &self.sources(Network::Offline),
        )
        .listing();
        let words: Vec<_> = query.split_whitespace().map(str::to_lowercase).collect();
        listing.skills.retain(|skill| {
            words
                .iter()
                .all(|word| skill.name.to_lowercase().contains(word) || skill.description.to_lowercase().contains(word))
        });
        self.caches.readings.save();
        listing
    }

    /// What dsh offers after `change`, compared with before.
    pub(super) fn catalog_across<T>(&self, change: impl FnOnce() -> T) -> (T, Catalog) {
        let offered = || {
            let skills = self.list("").skills.into_iter().filter(|skill| skill.offered);
            skills.map(|skill| (skill.name, skill.tokens)).collect::<std::collections::BTreeMap<_, _>>()
        };
        let (before, result, after) = (offered(), change(), offered());
        let mut catalog = Catalog::default();
        for name in before.keys().chain(after.keys().filter(|name| !before.contains_key(*name))) {
            catalog.count(name, before.get(name).copied(), after.get(name).copied());
        }
        (result, catalog)
    }
}

/// Neither a mask, nor a README or the like that dsh passes over.
pub(super) fn is_meant_as_skill(entry: &Entry) -> bool {
    !(entry.is_mask() || (entry.flat && entry.head().is_none() && is_companion(&entry.file_name)))
}

impl Survey<'_> {
    pub fn listing(&self) -> Listing {
        let chain = &self.places.current;
        let problems: Vec<_> =
            chain.iter().flat_map(|&place| &self.scans[place].hazards).map(|hazard| hazard.problem.clone()).collect();
        let skills = self
            .entries()
            .map(|(place, entry)| self.skill(place, entry))
            .map(|skill| Skill { offered: skill.offered && problems.is_empty(), ..skill })
            .chain(self.places.plugin_skills.by_name.values().map(|skill| self.plugin_skill(skill)));
        Listing {
            skills: skills.collect(),
            roots: chain.iter().map(|&place| (self.scope(place), self.places.all[place].shown.clone())).collect(),
            problems,
        }
    }

    /// The entries that are, or were meant to be, skills.
    pub fn entries(&self) -> impl Iterator<Item = (usize, &Entry)> {
        let all = self
            .places
            .current
            .iter()
            .flat_map(|&place| self.scans[place].entries.iter().map(move |entry| (place, entry)));
        all.filter(|(_, entry)| is_meant_as_skill(entry))
    }

    /// The copy, or mask, that holds a name in the current project.
    pub fn winner(&self, name: &str) -> Option<(usize, &Entry)> {
        self.places
            .current
            .iter()
            .find_map(|&place| Some((place, catalog::winner(&self.env.locale, &self.scans[place], name)?)))
    }

    pub fn plugin_skill(&self, skill: &PluginSkill) -> Skill {
        let head = &skill.head;
        let rival = self.winner(&head.name).filter(|(at, winner)| !skill.beats(self.scope(*at), winner.is_mask()));
        let (status, reason) = self.standing(head, rival);
        Skill {
            name: head.name.clone(),
            description: head.description.clone(),
            scope: Scope::Plugin,
            path: skill.path.clone().unwrap_or_default(),
            status,
            offered: matches!(status, Status::Active | Status::Manual),
            tokens: head.tokens,
            reason,
            masked_in: rival.filter(|(_, winner)| winner.is_mask()).map(|(at, _)| self.scope(at)),
        }
    }

    /// The status of a copy that dsh loads, given the other copy or mask that wins its name.
    fn standing(&self, head: &Head, rival: Option<(usize, &Entry)>) -> (Status, Option<Text>) {
        match rival {
            Some((at, mask)) if mask.is_mask() => {
                (Status::Disabled, Some(t!("masked in {scope}", "在 {scope} 中被屏蔽", scope = self.scope(at))))
            }
            Some((at, winner)) => {
                let path = self.env.show(&winner.main(&self.places.all[at].shown));
                (Status::Shadowed, Some(t!("dsh takes {path}", "dsh 采用 {path}")))
            }
            None if head.model => (Status::Active, None),
            None if head.user => (Status::Manual, None),
            None => (
                Status::Disabled,
                Some(t!(
                    "its frontmatter hides it from the model and the user",
                    "其 frontmatter 对模型和用户都隐藏了它"
                )),
            ),
        }
    }

    /// Whether a skill that only dsh can see beats every copy of this name.
    pub fn loses_to_plugin(&self, name: &str) -> bool {
        let contest = self.places.plugin_skills.get(name).zip(self.winner(name));
        contest.is_some_and(|(skill, (at, winner))| skill.beats(self.scope(at), winner.is_mask()))
    }

    pub fn skill(&self, place: usize, entry: &Entry) -> Skill {
        let path_of = |place: usize, entry: &Entry| entry.main(&self.places.all[place].shown);
        let rival = self
            .winner(entry.name())
            .filter(|(_, winner)| entry.on && entry.head().is_some() && !std::ptr::eq(*winner, entry));
        let (status, reason) = match &entry.verdict {
            _ if !entry.on => (Status::Disabled, None),
            Err(reason) => (Status::Invalid, Some(reason.clone())),
            Ok(head) if self.loses_to_plugin(&head.name) => (
                Status::Shadowed,
                Some(t!(
                    "dsh takes the one from a plugin or `customSkillDirs`",
                    "dsh 采用来自插件或 `customSkillDirs` 的同名技能"
                )),
            ),
            Ok(head) => self.standing(head, rival),
        };
        Skill {
            name: entry.name().into(),
            description: entry.head().map(|head| head.description.clone()).unwrap_or_default(),
            scope: self.scope(place),
            path: path_of(place, entry),
            status,
            offered: matches!(status, Status::Active | Status::Manual),
            tokens: entry.head().map_or(0, |head| head.tokens),
            reason,
            masked_in: rival.filter(|(_, winner)| winner.is_mask()).map(|(at, _)| self.scope(at)),
        }
    }
}
