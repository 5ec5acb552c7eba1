//! `enable` and `disable`: the smallest edit that reaches the state.

use super::draft::{Draft, Pen};
use super::membership::Membership;
use super::reconcile::command;
use super::survey::{Spot, Survey};
use super::{Engine, Options, Report, Target};
use crate::base::ErrorKind;
use crate::base::pattern::{Patterns, is_pattern};
use crate::base::{Problem, Result, t};
use crate::host::{Scope, catalog, name};
use crate::manifest::set::ManifestFile;
use crate::manifest::{Rule, State};
use crate::state::Via;

impl Engine {
    /// Turns skills on. Names may be patterns.
    pub fn enable(&self, names: &[String], target: &Target, options: &Options) -> Result<Report> {
        self.switch_each(&[(*target, names.to_vec())], true, options)
    }

    /// Turns skills off. Names may be patterns.
    pub fn disable(&self, names: &[String], target: &Target, options: &Options) -> Result<Report> {
        self.switch_each(&[(*target, names.to_vec())], false, options)
    }

    /// Switches skills that need different targets, in one run.
    pub(crate) fn switch_each(&self, groups: &[(Target, Vec<String>)], on: bool, options: &Options) -> Result<Report> {
        let names: Vec<_> = groups.iter().flat_map(|(_, names)| names.clone()).collect();
        self.run_edit(&command(if on { "enable" } else { "disable" }, &names), options, |draft| {
            groups.iter().try_for_each(|(target, names)| self.switch(draft, names, target, on))
        })
    }

    fn switch(&self, draft: &mut Draft, typed: &[String], target: &Target, on: bool) -> Result<()> {
        let has_stated_collection = |loaded: &ManifestFile| {
            loaded.manifest.sections.iter().flat_map(|section| &section.collections).any(|all| all.state.is_some())
        };
        let members =
            if draft.view.manifests.iter().any(has_stated_collection) { self.memberships(draft)? } else { Vec::new() };
        draft.open(self, target)?;
        let settle = |survey: &Survey, pen: &mut Pen, chosen: &[(usize, String)]| {
            chosen.iter().try_for_each(|(place, name)| set_state(survey, pen, &members, *place, name, target, on))
        };
        if !typed.iter().any(|typed| is_pattern(typed)) {
            return draft.edit(self, |survey, pen| settle(survey, pen, &choose(survey, typed, target, on)?));
        }
        // A pattern is written, or dropped, as a pattern. Single lines then deal with what overrides it.
        let chosen = draft.edit(self, |survey, pen| {
            let chosen = choose(survey, typed, target, on)?;
            for pattern in typed.iter().filter(|typed| is_pattern(typed)) {
                let matcher = Patterns::new([pattern])?;
                for (place, name) in chosen.iter().filter(|(_, name)| matcher.is_match(name)) {
                    let spot = survey.spot(*place, name, target)?;
                    if !on
                        || spot.section.is_some_and(|section| {
                            section
                                .entries
                                .iter()
                                .any(|entry| entry.key == *pattern && entry.state == Some(State::Disabled))
                        })
                    {
                        pen.editor(spot.loaded)?.set_state(&spot.keys, pattern, (!on).then_some(State::Disabled));
                    }
                }
            }
            Ok(chosen
                .into_iter()
                .map(|(place, name)| (survey.places.all[place].root.clone(), name))
                .collect::<Vec<_>>())
        })?;
        draft.edit(self, |survey, pen| {
            settle(
                survey,
                pen,
                &chosen
                    .into_iter()
                    .filter_map(|(root, name)| Some((survey.places.find(&root)?, name)))
                    .collect::<Vec<_>>(),
            )
        })
    }
}

/// The skills that are meant, each with the place in which to switch it.
fn choose(survey: &Survey, typed: &[String], target: &Target, on: bool) -> Result<Vec<(usize, String)>> {
    let chain = &survey.places.current;
    let (targeted, global) = (survey.targeted(target)?, survey.place(Scope::Global)?);
    let place_of = |name: &str| {
        let is_declared = |place: usize| {
            survey.places.all[place].rules.state(name, None).is_some() || survey.record(place, name).is_some()
        };
        let is_offered = |place: usize| survey.copies(place, name).any(|entry| entry.on);
        let deciding = match on {
            true => chain.iter().find(|&&place| survey.knows(place, name)),
            false => chain
                .iter()
                .find(|&&place| is_offered(place))
                .or_else(|| chain.iter().find(|&&place| survey.knows(place, name))),
        };
        // A skill that other agents or the team share is turned off for dsh alone, by a mask above it.
        match deciding.map(|&place| (place, survey.scope(place))) {
            Some((place, Scope::Agents)) if !is_declared(place) && (!on || is_offered(place)) => Ok(global),
            Some((place, Scope::WorkspaceAgents)) if !is_declared(place) && !on => survey.place(Scope::Workspace),
            Some((_, Scope::Bundled)) | None => Ok(global),
            Some((place, _)) => Ok(place),
        }
    };
    survey
        .select(chain, typed)?
        .into_iter()
        .map(|name| Ok((targeted.map_or_else(|| place_of(&name), Ok)?, name)))
        .collect()
}

fn overridden(name: &str, rule: &Rule) -> Problem {
    let (position, state) = (rule.position(), rule.state.key());
    let hint = match rule.section.layer.map(|layer| &rule.by.manifest.layers[layer].name) {
        Some(layer) => t!(
            "change that line, or run `dsh-skills layer off {layer}`",
            "请修改该行，或运行 `dsh-skills layer off {layer}`"
        ),
        None => t!("change that line", "请修改该行"),
    };
    Problem::new(
        ErrorKind::Overridden,
        t!(
            "{position} sets it to `{state}`, which would override this edit",
            "{position} 将它设为 `{state}`，会覆盖这次修改"
        ),
    )
    .blocking(name)
    .hint(hint)
}

/// Whether a rule ranks above everything in the spot's table.
fn outranks(survey: &Survey, place: usize, rule: &Rule, spot: &Spot) -> bool {
    let rank = |section| survey.places.all[place].rules.0.iter().position(|(_, other)| std::ptr::eq(*other, section));
    let order = |loaded| survey.view.manifests.iter().position(|other| std::ptr::eq(other, loaded));
    match spot.section {
        Some(section) => rank(rule.section) < rank(section),
        None => order(rule.by) >= order(spot.loaded),
    }
}

pub(super) fn set_state(
    survey: &Survey,
    pen: &mut Pen,
    members: &[Membership],
    place: usize,
    name: &str,
    target: &Target,
    on: bool,
) -> Result<()> {
    name::check(name)?;
    let (rules, spot) = (&survey.places.all[place].rules, survey.spot(place, name, target)?);
    let wanted = if on { State::Enabled } else { State::Disabled };
    pen.touch(spot.loaded);
    pen.extra.names.push(name.into());
    let member = members.iter().find(|member| member.name == name && member.root == survey.places.all[place].root);
    let from_collection = member.and_then(|member| {
        let &(by, section) =
            rules.0.iter().find(|(by, section)| by.path() == member.manifest && section.keys == member.section)?;
        Some(Rule { state: member.state?, exact: false, by, section, offset: section.collections[member.index].offset })
    });
    let current = rules.state(name, from_collection);
    match current {
        Some(rule) if rule.state == wanted => return Ok(()),
        Some(rule) if outranks(survey, place, &rule, &spot) => return Err(overridden(name, &rule)),
        _ => {}
    }
    let has_source = rules.entries(name).any(|(.., entry)| entry.source.is_some())
        || survey.is_installed_via(place, name, Via::Collection);
    let hold = survey.record(place, name).and_then(|record| record.hold.as_ref());
    let would_be_on = || {
        let is_masked = survey.scans[place].is_masked(name) && !hold.is_some_and(|hold| hold.masked);
        let is_on_here = survey
            .copies(place, name)
            .any(|entry| entry.on || hold.is_some_and(|hold| hold.renamed.contains(&entry.file_name)));
        let lower = survey.places.all[place]
            .below
            .iter()
            .find_map(|&at| catalog::winner(&survey.env.locale, &survey.scans[at], name));
        !is_masked && (is_on_here || lower.is_some_and(|entry| !entry.is_mask()))
    };
    // A line that enables what is not there would only make the manifest wrong.
    let is_plugins = survey.places.plugin_skills.offers(name);
    let is_missing =
        on && !has_source && !is_plugins && !survey.places.current.iter().any(|&at| survey.holds(at, name));
    if is_missing {
        pen.note(match survey.places.all[place].dormant_source(name) {
            Some(layer) => t!(
                "{name} is not installed; `dsh-skills layer on {layer}` may bring it",
                "{name} 尚未安装；`dsh-skills layer on {layer}` 也许能装上它"
            ),
            None => t!(
                "{name} is not installed; `dsh-skills add` installs a skill",
                "{name} 尚未安装；可用 `dsh-skills add` 安装"
            ),
        });
    }
    let is_inherited = survey.is_installed_via(place, name, Via::Inherited);
    let is_enough_to_drop = match rules.state_without(name, from_collection, spot.section) {
        _ if is_missing => true,
        Some(rule) => rule.state == wanted,
        None if on => has_source || is_plugins || would_be_on(),
        // Without the line that made a copy here, the skill is off as it is below.
        None => is_inherited,
    };
    if !is_enough_to_drop
        || spot.section.and_then(|section| section.entry(name)).is_some_and(|entry| entry.state.is_some())
    {
        pen.editor(spot.loaded)?.set_state(&spot.keys, name, (!is_enough_to_drop).then_some(wanted));
    }
    Ok(())
}
