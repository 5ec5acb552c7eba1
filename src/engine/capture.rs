//! `capture`: saves local edits into a local source or a patch, and toggles into the manifest.

use std::path::PathBuf;

use super::draft::Draft;
use super::reconcile::{Study, command};
use super::saving::{Saving, skipped};
use super::toggle::set_state;
use super::{Engine, Options, Report, Target};
use crate::base::ErrorKind;
use crate::base::content::{Content, NewFile};
use crate::base::stamp::is_executable;
use crate::base::{HashSet, Problem, Result, paths, t};
use crate::host::{MAIN, Scope};
use crate::observe::Slot;
use crate::plan::{Action, Change, Outcome};
use crate::source::Network;
use crate::source::secrets::{Ignored, is_secret};

/// A switch that something else made.
struct Toggle {
    root: PathBuf,
    name: String,
    on: bool,
}

impl Engine {
    /// Saves the edits and toggles of all skills, or of those named. `NAME/FILE` also takes a new file.
    pub fn capture(&self, names: &[String], options: &Options) -> Result<Report> {
        let names: Vec<_> = names.iter().map(|typed| typed.replace('\\', "/")).collect();
        let (skills, new_files): (Vec<_>, Vec<_>) = names
            .iter()
            .map(|typed| {
                typed.split_once('/').map_or((typed.as_str(), None), |(name, file)| (name, Some((name, file))))
            })
            .unzip();
        let (skills, new_files): (Vec<_>, Vec<_>) =
            (skills.into_iter().map(String::from).collect(), new_files.into_iter().flatten().collect());
        self.run_edit(&command("capture", &names), &Options { narrow: true, ..options.clone() }, |draft| {
            if !skills.is_empty() {
                let chosen = draft.edit(self, |survey, _| {
                    survey.select(&(0..survey.places.all.len()).collect::<Vec<_>>(), &skills)
                })?;
                draft.policy.only = Some(chosen.into_iter().collect());
            }
            let (savings, toggles) = self.study(draft, &Options::default(), None, |study| {
                let slots = study.slots.iter().zip(&study.plan.outcomes);
                Ok((
                    slots
                        .filter_map(|(slot, outcome)| {
                            Some((slot.name.to_owned(), gather(&study, slot, outcome, &new_files)?))
                        })
                        .collect::<Vec<_>>(),
                    toggles(&study),
                ))
            })?;
            draft.open(self, &Target::default())?;
            draft.edit(self, |survey, pen| {
                for (name, gathered) in savings {
                    let saved = gathered.and_then(|(saving, secrets)| {
                        skipped(
                            pen,
                            &name,
                            &secrets,
                            t!(
                                "secrets and git-ignored files stay out of the dotfiles",
                                "机密文件和被 git 忽略的文件不会进入 dotfiles"
                            ),
                        );
                        if saving.changed.is_empty() { Ok(()) } else { saving.save(survey, pen) }
                    });
                    pen.extra.report.problems.extend(
                        saved
                            .err()
                            .map(|problem| if problem.name.is_some() { problem } else { problem.blocking(&name) }),
                    );
                }
                Ok(())
            })?;
            self.write_toggles(draft, toggles)
        })
    }

    /// Writes to the manifest what other programs have switched.
    pub(crate) fn record_toggles(&self, watching: &super::Watching) -> Result<Report> {
        self.attempt(
            "watch --record",
            &Options { narrow: true, network: Network::Deferred, ..Options::default() },
            Some(watching),
            |draft| {
                draft.require_manifest(self)?;
                let toggles = self.study(draft, &Options::default(), Some(watching), |study| Ok(toggles(&study)))?;
                draft.open(self, &Target::default())?;
                self.write_toggles(draft, toggles)
            },
        )
    }

    fn write_toggles(&self, draft: &mut Draft, toggles: Vec<Toggle>) -> Result<()> {
        if toggles.is_empty() {
            return Ok(());
        }
        draft.edit(self, |survey, pen| {
            for Toggle { root, name, on } in toggles {
                let Some(place) = survey.places.find(&root) else { continue };
                let detail = if on {
                    t!("enabled, now in the manifest", "已启用，并写入清单")
                } else {
                    t!("disabled, now in the manifest", "已停用，并写入清单")
                };
                match set_state(survey, pen, &[], place, &name, &Target::default(), on) {
                    Ok(()) => pen.extra.report.changes.push(Change::new(
                        Action::Capture,
                        survey.scope(place),
                        &root,
                        &name,
                        vec![detail],
                    )),
                    Err(problem) => {
                        pen.extra.names.pop();
                        pen.extra.report.problems.push(problem);
                    }
                }
            }
            Ok(())
        })
    }
}

/// Declared skills that something switched against the manifest, and undeclared global ones that are off.
fn toggles(study: &Study) -> Vec<Toggle> {
    let reverted = study
        .plan
        .outcomes
        .iter()
        .flat_map(|outcome| &outcome.changes)
        .filter(|change| change.reverts_toggle && change.scope != Scope::CopyTo);
    let mut toggles: Vec<_> = reverted
        .map(|change| Toggle {
            root: change.root.clone(),
            name: change.name.clone(),
            on: change.action == Action::Disable,
        })
        .collect();
    for (index, place) in
        study.inputs.places.all.iter().enumerate().filter(|(_, place)| place.info.scope == Scope::Global)
    {
        let scan = &study.inputs.scans[index];
        let planned: HashSet<_> = study.slots.iter().filter(|slot| slot.place == index).map(|slot| slot.name).collect();
        let is_off = |name: &&str| {
            study.inputs.policy.covers(name)
                && !planned.contains(name)
                && !study.paused.contains(&(place.info.id.clone(), (*name).into()))
                && scan.named(name).all(|entry| !entry.on)
        };
        let off = scan
            .entries
            .iter()
            .filter(|entry| !entry.on)
            .filter_map(|entry| Some(entry.head()?.name.as_str()))
            .filter(is_off);
        toggles.extend(off.map(|name| Toggle { root: place.root.clone(), name: name.into(), on: false }));
    }
    toggles
}

/// A slot's edits and named new files, and those of them that must not be saved.
fn gather(
    study: &Study,
    slot: &Slot,
    outcome: &Outcome,
    new_files: &[(&str, &str)],
) -> Option<Result<(Saving, Vec<String>)>> {
    let named: Vec<_> = new_files.iter().filter(|(name, _)| *name == slot.name).map(|(_, file)| *file).collect();
    if outcome.edited.is_empty() && named.is_empty() {
        return None;
    }
    if let Some(problem) = outcome.problem.as_ref().filter(|_| outcome.stuck) {
        return Some(Err(problem.clone()));
    }
    let is_copy = || {
        let problem = Problem::new(
            ErrorKind::NotCaptured,
            t!("the edit is in a copy that has no source of its own", "修改位于一个没有独立来源的副本中"),
        );
        Err(problem.hint(t!("make the edit in the scope that declares its source", "请在声明其来源的范围中修改")))
    };
    Some(Saving::of(study, slot).unwrap_or_else(is_copy).and_then(|mut saving| {
        let merged =
            slot.delivery.as_deref().and_then(|delivery| delivery.as_ref().ok()).map(|delivery| &delivery.merged);
        let ignored = Ignored::new(&saving.site.path(&saving.root), [".gitignore"].into_iter());
        let mut secrets = Vec::new();
        for typed in outcome.edited.iter().map(String::as_str).chain(named) {
            let outside = || {
                Problem::new(
                    ErrorKind::Usage,
                    t!("`{typed}` is not a file in the skill's folder", "`{typed}` 不是该技能文件夹中的文件"),
                )
            };
            let path = paths::confined(typed).filter(|path| !saving.site.flat || path == MAIN).ok_or_else(outside)?;
            let on_disk = saving.site.file(&saving.root, &path);
            let meta = fs_err::metadata(&on_disk).ok().filter(|meta| meta.is_file()).ok_or_else(outside)?;
            let file = merged
                .and_then(|merged| merged.get(&path).cloned())
                .map_or_else(|| NewFile::measure(Content::File(on_disk), is_executable(&meta)), Ok)?;
            let is_new = !saving.files.iter().any(|(other, _)| *other == path);
            if is_secret(&path, &file.content) || (is_new && ignored.has(&path)) {
                secrets.push(path);
            } else if !saving.changed.contains(&path) {
                saving.set(&path, file);
            }
        }
        Ok((saving, secrets))
    }))
}
