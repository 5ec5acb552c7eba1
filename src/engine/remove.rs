//! `remove`: takes a skill out of a scope, and out of the manifests.

use super::draft::Pen;
use super::membership::Membership;
use super::reconcile::command;
use super::survey::{Survey, read_only};
use super::{Engine, Options, Report, Target};
use crate::base::Result;
use crate::host::Scope;
use crate::manifest::State;
use crate::state::Via;

impl Engine {
    /// Removes skills to history, with their declarations. No source is deleted.
    pub fn remove(&self, names: &[String], target: &Target, options: &Options) -> Result<Report> {
        self.run_edit(&command("remove", names), options, |draft| {
            let members = self.memberships(draft)?;
            draft.open(self, target)?;
            draft.edit(self, |survey, pen| {
                let places =
                    survey.targeted(target)?.map_or_else(|| survey.places.current.clone(), |place| vec![place]);
                for name in survey.select(&places, names)? {
                    let holder = places
                        .iter()
                        .find(|&&place| survey.holds(place, &name))
                        .or_else(|| places.iter().find(|&&place| survey.knows(place, &name)));
                    let &place = holder.ok_or_else(|| read_only(Scope::Plugin).blocking(&name))?;
                    withdraw(survey, pen, &members, place, &name, target)?;
                }
                Ok(())
            })
        })
    }
}

/// Takes a skill out of a place, with every line that would bring it back.
pub(super) fn withdraw(
    survey: &Survey,
    pen: &mut Pen,
    members: &[Membership],
    place: usize,
    name: &str,
    target: &Target,
) -> Result<()> {
    let (here, own) = (&survey.places.all[place], survey.own_manifest(target)?);
    if here.info.scope == Scope::Bundled {
        return Err(read_only(Scope::Bundled).blocking(name));
    }
    pen.touch(own);
    pen.extra.names.push(name.into());
    // What the team tracks is only masked by a personal removal.
    let is_personal = target.scope.is_some_and(Scope::in_project) && !target.shared;
    let is_teams = is_personal && survey.copies(place, name).any(|entry| here.is_tracked(&entry.path("".as_ref())));
    pen.extra.evicted.extend((!is_teams).then(|| (here.root.clone(), name.into())));
    // With --scope and without --shared, the team's manifest stays as it is, and the user's overrules it.
    let may_edit = |path: &std::path::Path| target.scope.is_none() || path == own.path();
    let mut is_still_declared = is_teams;
    for (by, section, entry) in here.rules.entries(name) {
        if may_edit(by.path()) {
            pen.editor(by)?.remove(&section.keys, name);
        } else {
            is_still_declared |= entry.state != Some(State::Absent);
        }
    }
    let memberships: Vec<_> = members.iter().filter(|member| member.name == name && member.root == here.root).collect();
    for member in &memberships {
        match survey.view.manifests.iter().find(|loaded| loaded.path() == member.manifest && may_edit(loaded.path())) {
            Some(by) => pen.editor(by)?.exclude(&member.section, member.index, &member.own_name),
            None => is_still_declared = true,
        }
    }
    // A collection that can't be read just now would still bring it back.
    is_still_declared |= memberships.is_empty() && survey.is_installed_via(place, name, Via::Collection);
    if is_still_declared {
        let spot = survey.spot_in(own, place, name)?;
        pen.editor(own)?.set_state(&spot.keys, name, Some(State::Absent));
    }
    Ok(())
}
