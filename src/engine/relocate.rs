//! `move` and `copy` between scopes. The skill keeps its source, its pin, its edits and its own files.

use toml_edit::InlineTable;

use super::draft::Pen;
use super::membership::Membership;
use super::own::Belongings;
use super::reconcile::command;
use super::remove::withdraw;
use super::survey::{Spot, Survey};
use super::{Engine, Options, Report, Target};
use crate::base::ErrorKind;
use crate::base::{Problem, Result, paths, t};
use crate::host::scan::Entry;
use crate::host::{Scope, name};
use crate::manifest::State;
use crate::manifest::edit::source_fields;
use crate::manifest::set::Role;
use crate::plan::Carried;
use crate::source::Spec;
use crate::transaction::Item;

impl Engine {
    /// Moves skills from the scope `from`, by default the highest that has them, to `to`.
    pub fn move_to(&self, names: &[String], from: Option<Scope>, to: &Target, options: &Options) -> Result<Report> {
        self.relocate(names, from, to, options, true)
    }

    /// Like [`Engine::move_to`], but the original stays.
    pub fn copy_to(&self, names: &[String], from: Option<Scope>, to: &Target, options: &Options) -> Result<Report> {
        self.relocate(names, from, to, options, false)
    }

    fn relocate(
        &self,
        names: &[String],
        from: Option<Scope>,
        target: &Target,
        options: &Options,
        is_move: bool,
    ) -> Result<Report> {
        self.run_edit(&command(if is_move { "move" } else { "copy" }, names), options, |draft| {
            let members = self.memberships(draft)?;
            draft.open(self, target)?;
            draft.extra.all_or_nothing = true;
            draft.edit(self, |survey, pen| {
                let to = survey.targeted(target)?.map_or_else(|| survey.place(Scope::Global), Ok)?;
                let places: Vec<_> = survey
                    .places
                    .current
                    .iter()
                    .copied()
                    .filter(|&place| from.is_none_or(|scope| survey.scope(place) == scope))
                    .collect();
                for name in survey.select(&places, names)? {
                    name::check(&name)?;
                    if survey.holds(to, &name) {
                        let problem = Problem::new(
                            ErrorKind::Exists,
                            t!(
                                "the {scope} scope has a skill of this name",
                                "{scope} 范围中已有同名技能",
                                scope = survey.scope(to)
                            ),
                        );
                        return Err(problem.blocking(&name).hint(t!("remove that one first; to have another manifest declare the same skill, move its line there", "请先移除那一个；如果只是想换一份清单来声明它，把那一行移过去即可")));
                    }
                    let origin = places
                        .iter()
                        .find_map(|&place| Some((place, survey.copies(place, &name).min_by_key(|entry| !entry.on)?)));
                    let missing = || {
                        Problem::new(ErrorKind::NotFound, t!("it is not installed", "尚未安装"))
                            .blocking(&name)
                            .hint(t!("run `dsh-skills apply` first", "请先运行 `dsh-skills apply`"))
                    };
                    let (from, entry) = origin.ok_or_else(missing)?;
                    let spot = survey.spot_in(survey.own_manifest(target)?, to, &name)?;
                    let fields = declaration(survey, pen, &members, from, entry, &name, &spot)
                        .map_err(|problem| problem.blocking(&name))?;
                    let editor = pen.editor(spot.loaded)?;
                    editor.set_state(&spot.keys, &name, None);
                    editor.set_fields(&spot.keys, &name, fields);
                    carry(survey, pen, (from, to), entry, &spot, is_move);
                    pen.extra.names.push(name.clone());
                    if is_move {
                        withdraw(survey, pen, &members, from, &name, &Target::default())?;
                    }
                }
                Ok(())
            })
        })
    }
}

/// The entry that gives the same skill at `spot`.
fn declaration(
    survey: &Survey,
    pen: &mut Pen,
    members: &[Membership],
    from: usize,
    entry: &Entry,
    name: &str,
    spot: &Spot,
) -> Result<InlineTable> {
    let (place, folder) = (&survey.places.all[from], spot.loaded.manifest.folder());
    let own = place.rules.entries(name).find_map(|(by, section, entry)| {
        let spec = entry.source.as_ref()?;
        Some((spec, by.lock.skill(&section.id(), name, spec).map(|pin| pin.revision())))
    });
    let member = || {
        members
            .iter()
            .find(|member| member.name == name && member.root == place.root)
            .map(|member| (&member.spec, member.revision.as_deref()))
    };
    let patch = place.rules.entries(name).find_map(|(.., entry)| entry.patch.as_deref());
    // The project's own manifest can't read outside the project, so it gets a copy.
    let can_reach = |path: &std::path::Path| spot.loaded.role != Role::Found || paths::real(path).starts_with(folder);
    let mut fields = match own
        .or_else(member)
        .filter(|(spec, _)| spec.local.as_deref().into_iter().chain(patch).all(can_reach))
    {
        Some((spec, revision)) => {
            revision.into_iter().for_each(|revision| survey.sources.assume(spec, revision));
            let mut fields = source_fields(&spec.clone().written_from(folder, survey.env));
            fields.extend(patch.map(|patch| ("patch", Spec::of_path(patch).written_from(folder, survey.env).public())));
            if let Some((by, section, _)) = place.rules.entries(name).find(|(.., entry)| !entry.frontmatter.is_empty())
            {
                fields.extend(
                    pen.editor(by)?
                        .fields(&section.keys, name)
                        .remove("frontmatter")
                        .map(|overrides| ("frontmatter", overrides)),
                );
            }
            fields
        }
        None => source_fields(&Belongings::read(survey.sources, &entry.path(&place.root), name)?.settle(
            pen,
            survey.env,
            spot.loaded,
            name,
        )),
    };
    let is_off = !entry.on || survey.scans[from].is_masked(name);
    let state = place.rules.state(name, None).map(|rule| rule.state).or(is_off.then_some(State::Disabled));
    fields.extend(
        state.filter(|state| !matches!(state, State::Enabled | State::Absent)).map(|state| ("state", state.key())),
    );
    Ok(fields)
}

/// Brings the folder along as it is, unless that would put its private files where a team's git sees them.
fn carry(survey: &Survey, pen: &mut Pen, (from, to): (usize, usize), entry: &Entry, spot: &Spot, is_move: bool) {
    let path = entry.path(&survey.places.all[from].root);
    let is_shared = survey.scope(to).in_project() && spot.keys[0] != "workspaces";
    let item = match path.is_symlink() {
        _ if is_shared || entry.head().is_none() || survey.scope(from) == Scope::Bundled => return,
        true if is_move => Item::Link(paths::real(&path)),
        false if !entry.linked => Item::Copy(path),
        _ => return,
    };
    pen.extra.carried.push(Carried {
        root: survey.places.all[to].root.clone(),
        name: entry.name().into(),
        item,
        flat: entry.flat,
        on: entry.on,
    });
}
