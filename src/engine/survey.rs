//! The roots as they are, beside the manifests, for an edit to work out where its lines go.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Engine;
use crate::base::ErrorKind;
use crate::base::pattern::{Patterns, is_pattern};
use crate::base::text::did_you_mean;
use crate::base::{Env, Problem, Result, paths, t};
use crate::host::scan::{Entry, Scan};
use crate::host::{Scope, name};
use crate::manifest::Section;
use crate::manifest::set::{ManifestFile, ManifestSet, Role};
use crate::resolve::Places;
use crate::source::Sources;
use crate::state::{Install, Record, StoredState, Via};

/// Where an edit goes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    /// The scope; by default, the one that the skill is declared or found in.
    pub scope: Option<Scope>,
    /// Write the project's own manifest, and not the user's.
    pub shared: bool,
}

pub(super) struct Survey<'a> {
    pub env: &'a Env,
    pub view: &'a ManifestSet,
    pub applied: &'a StoredState,
    pub sources: &'a Sources,
    pub places: Places<'a>,
    /// One for each place.
    pub scans: Vec<Scan>,
}

/// A table of a manifest, which need not exist yet.
pub(super) struct Spot<'a> {
    pub loaded: &'a ManifestFile,
    pub keys: Vec<String>,
    pub section: Option<&'a Section>,
}

pub(super) fn scan_all(engine: &Engine, places: &Places) -> Vec<Scan> {
    places.all.par_iter().map(|place| Scan::read(&place.root, place.read_as, &engine.caches.readings)).collect()
}

impl<'a> Survey<'a> {
    pub fn new(
        engine: &'a Engine,
        view: &'a ManifestSet,
        applied: &'a StoredState,
        layers: &BTreeMap<String, bool>,
        sources: &'a Sources,
    ) -> Self {
        let places = Places::new(&engine.env, view, applied, layers);
        Self { env: &engine.env, view, applied, sources, scans: scan_all(engine, &places), places }
    }

    pub fn scope(&self, place: usize) -> Scope {
        self.places.all[place].info.scope
    }

    pub fn place(&self, scope: Scope) -> Result<usize> {
        self.places
            .of_scope(self.env, scope)
            .filter(|_| Scope::WRITABLE.contains(&scope))
            .ok_or_else(|| read_only(scope))
    }

    /// The place that a target names, if it names one.
    pub fn targeted(&self, target: &Target) -> Result<Option<usize>> {
        target.scope.or(target.shared.then_some(Scope::Workspace)).map(|scope| self.place(scope)).transpose()
    }

    pub fn record(&self, place: usize, name: &str) -> Option<&'a Record> {
        self.applied.records(&self.places.all[place].info.id).get(name).map(|record| &**record)
    }

    pub fn install(&self, place: usize, name: &str) -> Option<&'a Install> {
        self.record(place, name)?.install.as_ref()
    }

    pub fn is_installed_via(&self, place: usize, name: &str, via: Via) -> bool {
        self.install(place, name).is_some_and(|install| install.via == via)
    }

    /// A name's copies in one place, without masks.
    pub fn copies(&self, place: usize, name: &str) -> impl Iterator<Item = &Entry> + use<'_, 'a> {
        self.scans[place].named(name).filter(|entry| !entry.is_mask())
    }

    /// Whether a name is on disk or declared in a place.
    pub fn knows(&self, place: usize, name: &str) -> bool {
        self.scans[place].named(name).next().is_some() || self.places.all[place].rules.entries(name).next().is_some()
    }

    /// Whether a name has files, or a source, in a place.
    pub fn holds(&self, place: usize, name: &str) -> bool {
        self.copies(place, name).next().is_some()
            || self.places.all[place].rules.entries(name).any(|(.., entry)| entry.source.is_some())
    }

    /// The skills in `places` that names and patterns stand for. Each must stand for at least one.
    pub fn select(&self, places: &[usize], typed: &[String]) -> Result<Vec<String>> {
        let known = || {
            let on_disk = places.iter().flat_map(|&place| &self.scans[place].entries).map(Entry::name);
            let sections = places.iter().flat_map(|&place| &self.places.all[place].rules.0);
            let declared = sections.flat_map(|(_, section)| section.exact_entries()).map(|entry| entry.key.as_str());
            on_disk.chain(declared).chain(self.places.plugin_skills.by_name.keys().map(String::as_str))
        };
        let mut names = BTreeSet::new();
        for typed in typed {
            let matched: Vec<_> = if is_pattern(typed) {
                let pattern = Patterns::new([typed])?;
                known().filter(|name| pattern.is_match(name) && name::is_valid(name)).collect()
            } else {
                Some(typed.as_str())
                    .filter(|name| {
                        self.places.plugin_skills.offers(name) || places.iter().any(|&place| self.knows(place, name))
                    })
                    .into_iter()
                    .collect()
            };
            if matched.is_empty() {
                return Err(unknown(typed, known()));
            }
            names.extend(matched);
        }
        Ok(names.into_iter().map(String::from).collect())
    }

    /// The manifest that edits go to when no other declares the skill.
    pub fn own_manifest(&self, target: &Target) -> Result<&'a ManifestFile> {
        let shared = self.view.manifests.first().filter(|_| target.shared);
        shared
            .or(self.view.manifests.last())
            .ok_or_else(|| Problem::new(ErrorKind::NoManifest, t!("there is no manifest", "没有清单")))
    }

    /// Where to write about `name`: in the manifest that declares it, unless the target says otherwise.
    pub fn spot(&self, place: usize, name: &str, target: &Target) -> Result<Spot<'a>> {
        let own = self.own_manifest(target)?;
        let by_entry = self.places.all[place].rules.entries(name).next().map(|(by, ..)| by);
        let by_record = || {
            self.view.manifests.iter().find(|loaded| {
                self.record(place, name).is_some_and(|record| record.owners().any(|owner| owner.path == loaded.path()))
            })
        };
        let declarer = by_entry.or_else(by_record).filter(|_| target.scope.is_none() && !target.shared);
        self.spot_in(declarer.unwrap_or(own), place, name)
    }

    /// The table, outside any layer, in which a manifest speaks of a place.
    pub fn spot_in(&self, loaded: &'a ManifestFile, place: usize, name: &str) -> Result<Spot<'a>> {
        let info = &self.places.all[place].info;
        let sections = self.places.all[place]
            .rules
            .0
            .iter()
            .filter(|(by, section)| std::ptr::eq(*by, loaded) && section.layer.is_none());
        if let Some(&(_, section)) = sections.min_by_key(|(_, section)| section.entry(name).is_none()) {
            return Ok(Spot { loaded, keys: section.keys.clone(), section: Some(section) });
        }
        let keys = match &info.project {
            None if loaded.role == Role::Found => {
                return Err(Problem::new(
                    ErrorKind::Usage,
                    t!(
                        "a project's manifest can't change the {scope} scope",
                        "项目清单不能修改 {scope} 范围",
                        scope = info.scope
                    ),
                )
                .hint(t!("leave out --shared", "请去掉 --shared")));
            }
            Some(project) if loaded.role == Role::User || paths::real(loaded.manifest.project()) != *project => {
                let agents = (info.scope == Scope::WorkspaceAgents).then(|| "agents".to_owned());
                ["workspaces".to_owned(), self.env.show(project)].into_iter().chain(agents).collect()
            }
            _ => vec![info.scope.key().to_owned()],
        };
        Ok(Spot { loaded, keys, section: None })
    }
}

pub(super) fn unknown<'n>(typed: &str, known: impl Iterator<Item = &'n str>) -> Problem {
    Problem::new(ErrorKind::NotFound, t!("no skill is called `{typed}`", "没有名为 `{typed}` 的技能")).hint(
        did_you_mean(typed, known)
            .unwrap_or_else(|| t!("`dsh-skills list` shows the skills here", "`dsh-skills list` 可列出此处的技能")),
    )
}

pub(super) fn read_only(scope: Scope) -> Problem {
    Problem::new(
        ErrorKind::ReadOnly,
        t!("skills in the {scope} scope are never changed", "{scope} 范围中的技能不会被修改"),
    )
    .hint(t!("it can be disabled instead", "可以改为停用它"))
}
