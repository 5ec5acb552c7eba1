//! Writes a skill from its text, or changes part of one.

use super::draft::Pen;
use super::own::Belongings;
use super::remove::withdraw;
use super::saving::Saving;
use super::survey::{Survey, read_only, unknown};
use super::{Engine, Options, Report, Target};
use crate::base::ErrorKind;
use crate::base::content::{Content, NewFile};
use crate::base::{Digest, Problem, Result, Text, limits, paths, t};
use crate::host::frontmatter::judge;
use crate::host::rewrite::SkillText;
use crate::host::scan::Entry;
use crate::host::{MAIN, Scope, name, repair};
use crate::manifest::State;
use crate::manifest::edit::source_fields;
use crate::manifest::set::Role;
use crate::plan::{Action, Change, Side};
use crate::source::Network;
use crate::transaction::{Item, Op};

/// The text of a skill. In a change, only the parts that are given are touched.
#[derive(Clone, Debug, Default)]
pub struct Authored {
    /// The skill's name.
    pub name: String,
    /// What it does, as the model sees it in every request.
    pub description: Option<String>,
    /// When to use it. An empty one removes the key.
    pub when_to_use: Option<String>,
    /// The Markdown below the frontmatter.
    pub content: Option<String>,
}

impl Authored {
    fn keys(&self) -> impl Iterator<Item = (&'static str, &String)> {
        [("description", &self.description), ("whenToUse", &self.when_to_use)]
            .into_iter()
            .filter_map(|(key, value)| Some((key, value.as_ref()?)))
    }

    fn applied_to(&self, bytes: &[u8]) -> Result<NewFile> {
        let write = || {
            let (mut file, _): (SkillText, _) = repair::mend_as(bytes, &self.name)?;
            self.keys().try_for_each(|(key, value)| {
                if value.is_empty() { file.remove(key) } else { file.set(key, &value.as_str().into()) }
            })?;
            self.content.iter().try_for_each(|content| file.set_body(&content.replace('\0', "")))?;
            judge(file.text.as_bytes()).map(|_| NewFile::of(file.text))
        };
        let file = write().map_err(|reason: Text| {
            Problem::new(
                ErrorKind::Frontmatter,
                t!("dsh would not load the result", "dsh 将无法加载结果").because(&reason),
            )
        })?;
        if file.size > limits::TEXT_BYTES { Err(limits::too_large(limits::TEXT_BYTES)) } else { Ok(file) }
    }
}

fn quietly() -> Options {
    Options { narrow: true, network: Network::Offline, ..Options::default() }
}

impl Engine {
    /// Creates a skill. Where a manifest governs the scope, it is declared, with its source in `my-skills/`.
    pub fn create(&self, skill: &Authored, scope: Scope) -> Result<Report> {
        let name = &skill.name;
        name::check(name)?;
        let files = vec![(MAIN.to_owned(), skill.applied_to(b"---\n---\n")?)];
        self.run_edit(&format!("create {name}"), &quietly(), |draft| {
            draft.extra.all_or_nothing = true;
            draft.set_aside();
            draft.edit(self, |survey, pen| {
                let place = survey.place(scope)?;
                let (here, scope) = (&survey.places.all[place], survey.scope(place));
                if survey.holds(place, name) || survey.scans[place].holds(name) {
                    return Err(Problem::new(
                        ErrorKind::Exists,
                        t!("the {scope} scope has `{name}` already", "{scope} 范围中已有 `{name}`"),
                    )
                    .hint(t!("modify it, or choose another name", "请修改它，或换一个名称")));
                }
                let by_role =
                    survey.view.manifests.iter().find(|loaded| (loaded.role == Role::Found) == scope.in_project());
                let Some(by) = by_role.or(here.rules.0.first().map(|(by, _)| *by)) else {
                    pen.extra.ops.push(Op::put(here.root.join(name), Item::Folder(files.clone())));
                    pen.extra.report.changes.push(Change::new(Action::Install, scope, &here.root, name, Vec::new()));
                    return Ok(());
                };
                let spot = survey.spot_in(by, place, name)?;
                let spec = Belongings { files: files.clone(), flat: false, left_out: Vec::new() }
                    .settle(pen, survey.env, by, name);
                let mut fields = source_fields(&spec);
                fields.extend(
                    here.rules
                        .state(name, None)
                        .filter(|rule| rule.state != State::Enabled)
                        .map(|_| ("state", State::Enabled.key())),
                );
                pen.editor(by)?.set_fields(&spot.keys, name, fields);
                pen.extra.names.push(name.clone());
                Ok(())
            })
        })
    }

    /// Changes a skill's text: in its source or its patch if it has one, and otherwise where it is.
    pub fn modify(&self, skill: &Authored, scope: Scope) -> Result<Report> {
        let name = &skill.name;
        self.run_edit(&format!("modify {name}"), &Options { side: Side::Theirs, ..quietly() }, |draft| {
            draft.extra.all_or_nothing = true;
            draft.policy.only = Some([name.clone()].into_iter().collect());
            let root = draft.edit(self, |survey, _| Ok(survey.places.all[survey.place(scope)?].root.clone()))?;
            let saving = self.study(draft, &Options::default(), None, |study| {
                study
                    .slots
                    .iter()
                    .find(|slot| study.inputs.places.all[slot.place].root == root)
                    .and_then(|slot| Saving::of(&study, slot))
                    .transpose()
            })?;
            draft.set_aside();
            draft.edit(self, |survey, pen| rewrite(survey, pen, skill, scope, saving))
        })
    }

    /// Removes the skill of exactly this name from exactly this scope, without touching the network.
    pub fn delete(&self, name: &str, scope: Scope) -> Result<Report> {
        self.run_edit(&format!("delete {name}"), &quietly(), |draft| {
            let members = self.memberships(draft)?;
            draft.open(self, &Target::default())?;
            draft.edit(self, |survey, pen| {
                withdraw(survey, pen, &members, find(survey, name, scope)?.0, name, &Target::default())
            })
        })
    }
}

/// The copy of `name` in `scope`, or the reason that there is none to change.
fn find<'s>(survey: &'s Survey, name: &str, scope: Scope) -> Result<(usize, &'s Entry)> {
    let place = survey.place(scope)?;
    if let Some(entry) = survey.copies(place, name).min_by_key(|entry| !entry.on) {
        return Ok((place, entry));
    }
    Err(
        match survey
            .places
            .current
            .iter()
            .find(|&&other| survey.copies(other, name).next().is_some())
            .map(|&other| survey.scope(other))
        {
            Some(Scope::Bundled) => read_only(Scope::Bundled).blocking(name),
            Some(other) => Problem::new(
                ErrorKind::NotFound,
                t!(
                    "`{name}` is not in the {scope} scope, but in {other}",
                    "`{name}` 不在 {scope} 范围中，而在 {other} 中"
                ),
            ),
            None => unknown(name, survey.entries().map(|(_, entry)| entry.name())),
        },
    )
}

fn rewrite(survey: &Survey, pen: &mut Pen, skill: &Authored, scope: Scope, saving: Option<Saving>) -> Result<()> {
    let (name, (place, entry)) = (&skill.name, find(survey, &skill.name, scope)?);
    let root = &survey.places.all[place].root;
    let bytes = Content::File(entry.main(root)).bytes(limits::SKILL_FILE_BYTES)?;
    let file = skill.applied_to(&bytes)?;
    if entry.linked {
        let real = paths::real(&entry.main(root));
        return Err(Problem::new(
            ErrorKind::Conflict,
            t!("`{name}` is a link, and nothing is written through one", "`{name}` 是链接，不会透过它写入"),
        )
        .hint(t!("edit {path} itself", "请直接编辑 {path}", path = real.display())));
    }
    let Some(mut saving) = saving else {
        pen.extra.ops.push(Op::write(entry.main(root), Some(Digest::of(bytes)), file));
        pen.extra.report.changes.push(Change::new(Action::Update, survey.scope(place), root, name, Vec::new()));
        return Ok(());
    };
    if let Some((key, _)) = skill.keys().find(|(key, _)| saving.recipe.overrides.iter().any(|(other, _)| other == key))
    {
        return Err(Problem::new(
            ErrorKind::Overridden,
            t!("the manifest overrides `{key}` of `{name}`", "清单覆盖了 `{name}` 的 `{key}`"),
        )
        .hint(t!("change `frontmatter` on its entry", "请修改其条目中的 `frontmatter`")));
    }
    if saving.is_outdated {
        return Err(Problem::new(
            ErrorKind::Conflict,
            t!("the source of `{name}` has changes that are not applied yet", "`{name}` 的来源有尚未应用的改动"),
        )
        .hint(t!("run `dsh-skills apply` first", "请先运行 `dsh-skills apply`")));
    }
    saving.set(MAIN, file);
    saving.save(survey, pen)
}
