//! `import`: takes over skills that are installed already, here or for another agent.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::draft::Pen;
use super::list::is_meant_as_skill;
use super::own::Belongings;
use super::reconcile::command;
use super::survey::{Survey, unknown};
use super::{Engine, Options, Report, Target};
use crate::base::ErrorKind;
use crate::base::content::Content;
use crate::base::document::Document;
use crate::base::pattern::Patterns;
use crate::base::text::some_of;
use crate::base::{Problem, Result, limits, paths, t};
use crate::host::scan::{Entry, Scan};
use crate::host::{MAIN, Scope, catalog, name, repair};
use crate::manifest::State;
use crate::manifest::edit::source_fields;
use crate::plan::Side;
use crate::resolve::render::unloadable;
use crate::source::{Kind, Spec};

/// The lock of `npx skills`.
#[derive(Default, Deserialize)]
struct ForeignLock {
    #[serde(default)]
    skills: BTreeMap<String, ForeignPin>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ForeignPin {
    source: String,
    source_type: String,
    source_url: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    skill_path: Option<String>,
}

impl Engine {
    /// Declares the undeclared skills of a scope (`global` by default), or copies in those of the
    /// folder `from`. `names` may narrow them down.
    pub fn import(&self, names: &[String], from: Option<&Path>, target: &Target, options: &Options) -> Result<Report> {
        // A copy that has parted from its recorded origin stays as it is, as a local edit.
        let options = Options { side: Side::Mine, narrow: true, ..options.clone() };
        self.attempt(&command("import", names), &options, None, |draft| {
            draft.open(self, target)?;
            draft.edit(self, |survey, pen| {
                let place = survey.targeted(target)?.map_or_else(|| survey.place(Scope::Global), Ok)?;
                pen.touch(survey.own_manifest(target)?);
                let from = from
                    .map(|from| paths::real(&self.env.path(from)))
                    .filter(|from| *from != survey.places.all[place].root);
                from.as_ref().map(fs_err::read_dir).transpose()?;
                let foreign = from.as_ref().map(|from| Scan::read(from, Scope::Global, &self.caches.readings));
                let (root, scan) = from
                    .as_ref()
                    .zip(foreign.as_ref())
                    .unwrap_or((&survey.places.all[place].root, &survey.scans[place]));
                let mut importer = Importer {
                    survey,
                    pen,
                    place,
                    target,
                    origins: self.foreign_origins(survey, place),
                    in_place: from.is_none(),
                };
                let mut candidates = candidates(&self.env.locale, root, scan);
                let doubles = scan.entries.iter().filter(|entry| {
                    is_meant_as_skill(entry)
                        && entry.head().is_some()
                        && !std::ptr::eq(candidates[entry.name()], *entry)
                });
                let folders = scan.others.iter().filter(|name| !name.starts_with('.') && !root.join(name).is_file());
                let passed: Vec<_> =
                    doubles.map(|entry| &entry.file_name).chain(folders).filter(|_| names.is_empty()).collect();
                if !passed.is_empty() {
                    importer.pen.note(t!(
                        "not imported, since dsh does not offer them: {list}; `dsh-skills doctor` says why",
                        "未导入（dsh 不会提供它们）：{list}；`dsh-skills doctor` 可说明原因",
                        list = some_of(&passed)
                    ));
                }
                let patterns = Patterns::new(names)?;
                if let Some(typed) = names.iter().find(|typed| {
                    Patterns::new([typed]).is_ok_and(|one| !candidates.keys().any(|name| one.is_match(name)))
                }) {
                    return Err(unknown(typed, candidates.keys().map(String::as_str)));
                }
                candidates.retain(|name, _| names.is_empty() || patterns.is_match(name));
                for (name, entry) in candidates {
                    if let Err(problem) = importer.take(root, entry, &name) {
                        importer.pen.note(t!("{name} was left as it is", "{name} 保持原样").because(&problem.message));
                    }
                }
                let others =
                    survey.places.current.iter().filter(|&&other| {
                        from.is_none() && target.scope.is_none() && survey.scope(other) == Scope::Agents
                    });
                for count in others
                    .map(|&other| {
                        survey.scans[other]
                            .entries
                            .iter()
                            .filter(|entry| survey.record(other, entry.name()).is_none())
                            .count()
                    })
                    .filter(|count| *count > 0)
                {
                    pen.note(t!(
                        "the agents scope has {count} more; `dsh-skills import --scope agents` takes them",
                        "agents 范围中还有 {count} 个；可用 `dsh-skills import --scope agents` 接管"
                    ));
                }
                Ok(())
            })
        })
    }

    /// The git origins that `npx skills` recorded, by skill name.
    fn foreign_origins(&self, survey: &Survey, place: usize) -> BTreeMap<String, Spec> {
        let env = &self.env;
        let agents = Scope::Agents.root(env, &env.home).map(|root| root.with_file_name(".skill-lock.json"));
        let state = env.var("XDG_STATE_HOME").map(|state| Path::new(state).join("skills/.skill-lock.json"));
        let project = survey.places.all[place].info.project.as_ref().map(|project| project.join("skills-lock.json"));
        let files = [Some(env.home.join(".agents/.skill-lock.json")), agents, state, project].into_iter().flatten();
        let locks =
            files.filter_map(|file| serde_json::from_str::<ForeignLock>(&Document::read(&file).ok()??.text).ok());
        let origin = |(name, pin): (String, ForeignPin)| {
            let url = pin
                .source_url
                .or_else(|| (pin.source_type == "github").then(|| format!("https://github.com/{}", pin.source)))?;
            let mut spec = Spec::new(Kind::Git, &url, &env.home, &env.cwd)
                .ok()
                .filter(|_| ["github", "gitlab", "git"].contains(&pin.source_type.as_str()))?;
            spec.set_subdir(pin.skill_path.unwrap_or_default().trim_end_matches(MAIN)).ok()?;
            pin.reference.map(|reference| spec.set_ref(&reference)).transpose().ok()?;
            Some((name::slug(&name)?, spec))
        };
        locks.flat_map(|lock| lock.skills).filter_map(origin).collect()
    }
}

/// One copy for each name: the one that dsh takes, or else one that is off or broken.
fn candidates<'s>(locale: &str, root: &Path, scan: &'s Scan) -> BTreeMap<String, &'s Entry> {
    let mut candidates = BTreeMap::new();
    let (valid, broken): (Vec<_>, Vec<_>) =
        scan.entries.iter().filter(|entry| is_meant_as_skill(entry)).partition(|entry| entry.head().is_some());
    for entry in valid {
        let winner = catalog::winner(locale, scan, entry.name()).filter(|winner| !winner.is_mask());
        candidates.entry(entry.name().to_owned()).or_insert(winner.unwrap_or(entry));
    }
    for entry in broken {
        // Its folder's name, so that it is repaired where it stands.
        let intended = || repair::intended_name(&Content::File(entry.main(root)).bytes(limits::SKILL_FILE_BYTES).ok()?);
        let name = name::slug(entry.name()).or_else(intended);
        candidates.entry(name.unwrap_or_else(|| entry.name().to_owned())).or_insert(entry);
    }
    candidates
}

struct Importer<'i, 'a, 'd> {
    survey: &'i Survey<'a>,
    pen: &'i mut Pen<'d>,
    place: usize,
    target: &'i Target,
    origins: BTreeMap<String, Spec>,
    /// Whether the skills are in the target scope already.
    in_place: bool,
}

impl Importer<'_, '_, '_> {
    fn take(&mut self, root: &Path, entry: &Entry, name: &str) -> Result<()> {
        let (survey, place) = (self.survey, self.place);
        let rules = &survey.places.all[place].rules;
        if let Some(ours) = survey.copies(place, name).next().filter(|_| !self.in_place) {
            let (theirs, ours) = (entry.path(root), ours.path(&survey.places.all[place].root));
            let digests = |path: &Path| {
                Some(
                    Belongings::read(survey.sources, path, name)
                        .ok()?
                        .files
                        .into_iter()
                        .map(|(path, file)| (path, file.digest))
                        .collect::<Vec<_>>(),
                )
            };
            if digests(&theirs) != digests(&ours) {
                let [theirs, ours] = [theirs, ours].map(|path| survey.env.show(&path));
                let problem = Problem::new(
                    ErrorKind::NameClash,
                    t!("{theirs} differs from {ours}, and was not imported", "{theirs} 与 {ours} 不同，未导入"),
                );
                self.pen.extra.report.problems.push(problem.blocking(name).hint(t!(
                    "`dsh-skills add {theirs} --name {name}-2` takes it too",
                    "可用 `dsh-skills add {theirs} --name {name}-2` 另行添加"
                )));
            }
            return Ok(());
        }
        let is_managed = survey.install(place, name).is_some();
        if is_managed
            || rules.entries(name).any(|(.., entry)| entry.source.is_some() || entry.state == Some(State::Absent))
        {
            return Ok(());
        }
        name::check(name)?;

        if let Some(reason) = entry.verdict.as_ref().err().filter(|_| entry.linked && self.in_place) {
            return Err(unloadable(reason.clone()));
        }
        let spot = survey.spot_in(survey.own_manifest(self.target)?, place, name)?;
        let (folder, real) = (spot.loaded.manifest.folder(), paths::real(&entry.path(root)));
        let belongings = Belongings::read(survey.sources, &entry.path(root), name)?;
        let is_in_dotfiles =
            real.starts_with(folder) && !survey.places.all.iter().any(|place| real.starts_with(&place.root));
        let spec = match self.origins.get(name) {
            Some(origin) => origin.clone(),
            None if is_in_dotfiles => Spec::of_path(&real).written_from(folder, survey.env),
            None => {
                if entry.linked && self.in_place {
                    self.pen.note(t!("{name} stays a link, and my-skills has a copy; after an edit behind the link, `dsh-skills capture` updates it",
                        "{name} 仍是链接，my-skills 中有它的副本；在链接目标处修改后，可用 `dsh-skills capture` 更新副本"));
                }
                belongings.settle(self.pen, survey.env, spot.loaded, name)
            }
        };
        let mut fields = source_fields(&spec);
        let is_off = !entry.on || (self.in_place && survey.scans[place].is_masked(name));
        if is_off && rules.state(name, None).is_none() {
            fields.insert("state", State::Disabled.key().into());
        }
        self.pen.editor(spot.loaded)?.set_fields(&spot.keys, name, fields);
        self.pen.extra.names.push(name.into());
        Ok(())
    }
}
