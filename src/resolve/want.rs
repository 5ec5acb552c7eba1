//! What is wanted of each name in each root: whether it is there, from where, and whether it is on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::render::Recipe;
use super::supply::{Policy, Supplies, Supply};
use super::{Owners, Place, Places, inherit};
use crate::base::ErrorKind;
use crate::base::{Problem, t};
use crate::host::Scope;
use crate::host::scan::Scan;
use crate::manifest::set::{ManifestFile, ManifestSet, Role};
use crate::manifest::{Rule, Section, State};
use crate::source::Sources;
use crate::state::{Record, StoredState, Via};

/// What is to become of a skill's files.
pub(crate) enum Presence {
    /// Whatever is there stays.
    Keep,
    /// These files are to be there.
    Install(Box<Recipe>),
    /// Its source can't be had, so whatever is there stays.
    Blocked(Problem),
    /// What we installed goes, because nothing declares it any more.
    Drop,
    /// Every copy goes: the skill is absent, or pruned.
    Evict { pruned: bool },
}

pub(crate) struct Want<'a> {
    pub presence: Presence,
    /// The line that gives it a state. Without one, a skill with a source is enabled.
    pub rule: Option<Rule<'a>>,
    pub state: Option<State>,
    /// The manifest that this is done for.
    pub by: Option<&'a ManifestFile>,
    /// The same, for the on or off part of it.
    pub switched_by: Option<&'a ManifestFile>,
    /// Whether the project's `git status` must not show the files, and the mask.
    pub private_files: bool,
    pub private_state: bool,
    /// What is wrong with its lines, without that keeping anything from being done.
    pub complaint: Option<Problem>,
    pub record: Option<&'a Arc<Record>>,
    /// The active manifests that declare it by name, each with whether it gives a source.
    pub claims: Vec<(&'a ManifestFile, bool)>,
}

pub(crate) struct Wants<'a> {
    /// For each place, by name.
    pub by_place: Vec<BTreeMap<String, Want<'a>>>,
    pub owners: Owners<'a>,
}

/// Everything that decides what is wanted.
pub(crate) struct Inputs<'r, 'a> {
    pub view: &'a ManifestSet,
    pub applied: &'a StoredState,
    pub places: &'r Places<'a>,
    pub scans: &'r [Scan],
    pub supplies: &'r Supplies<'a>,
    pub sources: &'r Sources,
    pub policy: &'r Policy,
    /// Patches that this run is about to write.
    pub patches: &'r [super::patch::Patch],
    /// Skills to remove this once, by root and name, although no line says `absent`.
    pub evicted: &'r [(std::path::PathBuf, String)],
}

impl<'a> Wants<'a> {
    pub fn new(inputs: &Inputs<'_, 'a>) -> Self {
        let Inputs { places, applied, supplies, .. } = *inputs;
        let mut wants = Self { by_place: Vec::new(), owners: Owners::new(inputs.view) };
        for (place, supplies) in places.all.iter().zip(&supplies.by_place) {
            for (name, record) in applied.records(&place.info.id) {
                let strangers: Vec<_> = record.owners().filter(|owner| wants.owners.find(owner).is_none()).collect();
                let declarer =
                    || supplies.get(name).map(|supply| supply.by).or_else(|| Some(place.rules.entries(name).next()?.0));
                strangers
                    .into_iter()
                    .filter_map(|owner| Some((owner, declarer()?)))
                    .for_each(|(owner, by)| wants.owners.meet(owner, by));
            }
        }
        for (index, place) in places.all.iter().enumerate() {
            let names = wants.names(inputs, index);
            let decided =
                names.into_iter().filter_map(|name| Some((name.to_owned(), wants.decide(inputs, index, name)?)));
            wants.by_place.push(if place.info.scope == Scope::Bundled { BTreeMap::new() } else { decided.collect() });
        }
        wants
    }

    /// Every name that something might be wanted of.
    fn names<'r>(&self, inputs: &Inputs<'r, 'a>, index: usize) -> BTreeSet<&'r str>
    where
        'a: 'r,
    {
        let place = &inputs.places.all[index];
        let sections = || place.rules.0.iter().filter(|(by, _)| by.active).map(|(_, section)| *section);
        let mut names: Vec<&str> = inputs.applied.records(&place.info.id).keys().map(String::as_str).collect();
        names.extend(sections().flat_map(|section| section.exact_entries()).map(|entry| entry.key.as_str()));
        names.extend(inputs.evicted.iter().filter(|(root, _)| *root == place.root).map(|(_, name)| name.as_str()));
        let mut supplied = vec![index];
        supplied.extend(place.copies_from.iter().map(|(from, _)| *from));
        if sections().any(|section| section.has_patterns() || section.prune == Some(true)) {
            let scanned = [&index].into_iter().chain(&place.below).flat_map(|&at| &inputs.scans[at].entries);
            names.extend(scanned.filter_map(|entry| Some(entry.head()?.name.as_str())));
            supplied.extend(&place.below);
        }
        names.extend(supplied.into_iter().flat_map(|at| inputs.supplies.by_place[at].keys()).map(String::as_str));
        names.into_iter().filter(|name| inputs.policy.covers(name)).collect()
    }

    fn decide(&self, inputs: &Inputs<'_, 'a>, index: usize, name: &str) -> Option<Want<'a>> {
        let place = &inputs.places.all[index];
        let own = inputs.supplies.by_place[index].get(name);
        let copied = || {
            place.copies_from.iter().find_map(|&(from, by)| Some((from, by, inputs.supplies.by_place[from].get(name)?)))
        };
        // A copy for another agent follows the lines of the scope that it is copied from.
        let (origin, by, supply) = match (own, own.is_none().then(copied).flatten()) {
            (_, Some((from, by, supply))) if supply.goods.is_some() => {
                (&inputs.places.all[from], Some(by), Some(supply))
            }
            _ => (place, own.map(|supply| supply.by), own),
        };
        let rule =
            place.rules.state(name, own.and_then(Supply::rule)).or_else(|| origin.rules.state(name, supply?.rule()));
        let record = inputs.applied.records(&place.info.id).get(name);
        let is_personal = |section: &Section| section.named_project.is_some() && place.info.project.is_some();
        let mut want = Want {
            presence: Presence::Keep,
            complaint: None,
            rule,
            state: rule.map(|rule| rule.state).or(supply.map(|_| State::Enabled)),
            by: by.or(rule.map(|rule| rule.by)),
            switched_by: rule.map(|rule| rule.by).or(by),
            private_files: supply.is_some_and(|supply| is_personal(supply.section)),
            private_state: rule.is_some_and(|rule| is_personal(rule.section)),
            record,
            claims: claims(place, name, own),
        };
        let is_evicted = inputs.evicted.iter().any(|(root, evicted)| *root == place.root && evicted == name);
        let is_ours = record.is_some_and(|record| record.owners().any(|owner| self.owners.is_active(owner)));
        let is_asked = [want.by, want.switched_by].into_iter().flatten().any(|by| by.active);
        want.presence = match (supply, supply.and_then(|supply| supply.goods.as_ref())) {
            _ if is_evicted || (want.state == Some(State::Absent) && is_asked) => Presence::Evict { pruned: false },
            (Some(supply), Some(goods)) => {
                let via = via(supply, !std::ptr::eq(origin, place));
                let recipe = goods
                    .clone()
                    .and_then(|goods| Recipe::declared(name, goods, supply, origin, want.state, via, inputs.patches));
                recipe.map_or_else(Presence::Blocked, |recipe| Presence::Install(recipe.into()))
            }
            (Some(_), None) => Presence::Keep,
            (None, _) => self.unsourced(inputs, index, name, &mut want),
        };
        (is_asked || is_ours || !matches!(want.presence, Presence::Keep)).then_some(want)
    }

    fn unsourced(&self, inputs: &Inputs<'_, 'a>, index: usize, name: &str, want: &mut Want<'a>) -> Presence {
        let place = &inputs.places.all[index];
        let install = want.record.and_then(|record| record.install.as_ref());
        let feeds_this = |at: usize| at == index || place.copies_from.iter().any(|(from, _)| *from == at);
        // An unreadable collection may well offer this name, so nothing is concluded from its absence.
        if inputs.supplies.collections.iter().any(|expanded| feeds_this(expanded.place) && expanded.result.is_err())
            && install.is_none_or(|install| matches!(install.via, Via::Collection | Via::CopyTo))
        {
            want.state = want.state.or(install.map(|_| State::Installed));
            want.rule = want.rule.map(|rule| Rule { exact: false, ..rule });
            return Presence::Keep;
        }
        let exact = want.rule.filter(|rule| rule.exact && rule.by.active);
        if let Some(rule) = exact.filter(|rule| rule.state == State::Enabled)
            && let Some(recipe) = inherit::recipe(inputs, self, index, name, install)
        {
            (want.by, want.private_files) =
                (Some(rule.by), place.info.project.is_some() && rule.by.role != Role::Named);
            return recipe.map_or_else(Presence::Blocked, |recipe| Presence::Install(recipe.into()));
        }
        let is_named = place.rules.entries(name).next().is_some()
            || place.bystanders.iter().any(|section| section.entry(name).is_some());
        let is_ours = install.is_none_or(|install| self.owners.is_active(&install.owner));
        let is_claimed = || {
            want.record.is_some_and(|record| record.claims.iter().any(|claim| self.owners.stands_apart(&claim.owner)))
        };
        want.complaint = needs_source(place, name, exact).filter(|_| is_ours && place.dormant_source(name).is_none());
        match (install, place.rules.pruner()) {
            _ if !is_ours => Presence::Keep,
            // `name = "disabled"` in place of a source still declares the skill.
            (Some(install), ..) if install.via == Via::Entry && is_named => Presence::Keep,
            (_, Some((by, section))) if by.active && !is_named && !is_claimed() => {
                (want.by, want.private_files) = (Some(by), section.named_project.is_some());
                Presence::Evict { pruned: true }
            }
            (Some(_), ..) => Presence::Drop,
            (None, ..) => Presence::Keep,
        }
    }
}

fn via(supply: &Supply, is_copy: bool) -> Via {
    match (&supply.member, supply.section.layer) {
        _ if is_copy => Via::CopyTo,
        (Some(_), _) => Via::Collection,
        (None, Some(_)) => Via::Layer,
        (None, None) => Via::Entry,
    }
}

fn claims<'a>(place: &Place<'a>, name: &str, supply: Option<&Supply<'a>>) -> Vec<(&'a ManifestFile, bool)> {
    let named = place.rules.entries(name).filter(|(.., entry)| entry.state != Some(State::Absent));
    let named = named.map(|(by, _, entry)| (by, entry.source.is_some()));
    supply.map(|supply| (supply.by, true)).into_iter().chain(named).filter(|(by, _)| by.active).collect()
}

/// `manual`, `frontmatter` and `patch` change the installed copy, so there must be something to install.
fn needs_source(place: &Place, name: &str, exact: Option<Rule>) -> Option<Problem> {
    let tailored = place
        .rules
        .entries(name)
        .find(|(by, _, entry)| by.active && (entry.patch.is_some() || !entry.frontmatter.is_empty()));
    let position = exact
        .filter(|rule| rule.state == State::Manual)
        .map(|rule| rule.position())
        .or_else(|| tailored.map(|(by, _, entry)| by.manifest.document.position(entry.offset)))?;
    let problem = Problem::new(
        ErrorKind::NeedsSource,
        t!("`manual`, `frontmatter` and `patch` need a source", "`manual`、`frontmatter` 和 `patch` 需要有来源"),
    );
    Some(problem.within(position).hint(t!(
        "give it `path`, `url` or `git`; if a collection has renamed or dropped `{name}`, rename or delete the line",
        "请为它指定 `path`、`url` 或 `git`；如果集合中的 `{name}` 已改名或删除，请相应地修改或删除该行"
    )))
}

impl Want<'_> {
    /// The recipe, if one is to be installed.
    pub fn recipe(&self) -> Option<&Recipe> {
        if let Presence::Install(recipe) = &self.presence { Some(recipe) } else { None }
    }
}
