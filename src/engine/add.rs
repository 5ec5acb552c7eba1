//! `add`: from what was typed to the lines that declare it.

use std::path::Path;
use std::sync::Arc;

use toml_edit::InlineTable;

use super::draft::Pen;
use super::own::{Belongings, free_path};
use super::survey::Survey;
use super::{Engine, Options, Report, Target};
use crate::base::ErrorKind;
use crate::base::content::{Content, NewFile};
use crate::base::pattern::Patterns;
use crate::base::text::{did_you_mean, some_of};
use crate::base::{Digest, HashSet, Problem, Result, Text, paths, t, url};
use crate::host::{Scope, name};
use crate::manifest::State;
use crate::manifest::edit::source_fields;
use crate::manifest::set::{ManifestFile, Role};
use crate::plan::Side;
use crate::source::discover::Found;
use crate::source::secrets::is_secret;
use crate::source::{Kind, Source, Sources, Spec, address};
use crate::transaction::{Item, Op};

/// What to add.
#[derive(Clone, Debug, Default)]
pub struct Addition {
    /// A folder, `.md`, archive, URL, git address, `owner/repo` or GitHub tree link.
    pub source: String,
    /// The branch, tag or commit of a git source.
    pub reference: Option<String>,
    /// The folder within the source.
    pub subdir: Option<String>,
    /// The skills to take, by name, pattern or path.
    pub skills: Vec<String>,
    /// Take every skill, now and in later updates, as a collection.
    pub all: bool,
    /// The name to install a single skill under.
    pub name: Option<String>,
    /// Put before each name.
    pub prefix: String,
    /// The state to declare.
    pub state: Option<State>,
    /// Whether the source is a file that will not stay where it is, and so must be copied.
    pub is_transient: bool,
}

/// One skill that a source offers.
#[derive(Clone, Debug)]
pub struct Offer {
    /// The name that it would get.
    pub name: String,
    /// Its path within the source.
    pub path: String,
    /// Empty if it has none that can be read.
    pub description: String,
}

struct Opened {
    spec: Spec,
    source: Arc<Source>,
    /// The unusual ones too.
    skills: Vec<Found>,
}

impl Opened {
    fn new(sources: &Sources, addition: &Addition) -> Result<Self> {
        let mut spec = address::interpret(&sources.remote, &addition.source)?;
        if let Some(reference) = &addition.reference {
            if spec.kind == Kind::Url {
                return Err(usage(t!("--ref goes with a git source", "--ref 只能用于 git 来源")));
            }
            spec.kind = Kind::Git;
            spec.set_ref(reference)?;
        }
        addition.subdir.as_ref().map(|subdir| spec.set_subdir(subdir)).transpose()?;
        let source = sources.get(&spec, None, addition.all && spec.subdir.is_empty())?;
        let skills = source.layout(&spec.subdir, true)?.skills.clone();
        Ok(Self { spec, source, skills })
    }

    fn usual(&self) -> Vec<&Found> {
        self.skills.iter().filter(|found| !found.unusual).collect()
    }

    fn pick(&self, addition: &Addition) -> Result<Vec<&Found>> {
        let (usual, mut picked) = (self.usual(), Vec::<&Found>::new());
        let names: Vec<_> = usual.iter().map(|found| found.name.as_deref().unwrap_or(&found.path)).collect();
        for typed in &addition.skills {
            let pattern = Patterns::new([typed])?;
            let fits = |found: &&Found| {
                found.path == *typed
                    || pattern.is_match(found.name.as_deref().unwrap_or_default())
                    || (typed.contains('/') && pattern.is_match(&found.path))
            };
            let mut matched: Vec<_> = usual.iter().copied().filter(fits).collect();
            if matched.is_empty() {
                matched.extend(self.skills.iter().filter(fits));
            }
            if matched.is_empty() {
                return Err(Problem::new(
                    ErrorKind::NotInSource,
                    t!(
                        "the source has no skill `{typed}`, only {list}",
                        "来源中没有技能 `{typed}`，只有 {list}",
                        list = some_of(&names)
                    ),
                )
                .hint(did_you_mean(typed, names)));
            }
            matched.retain(|found| !picked.iter().any(|other| other.path == found.path));
            picked.extend(matched);
        }
        if addition.skills.is_empty() && usual.len() > 1 && !addition.all {
            let (count, list) = (usual.len(), names.join(", "));
            return Err(Problem::new(
                ErrorKind::Choose,
                t!("the source has {count} skills: {list}", "来源中有 {count} 个技能：{list}"),
            )
            .hint(t!(
                "take them all with --all, or some with --skill NAME",
                "用 --all 全部添加，或用 --skill NAME 添加其中几个"
            )));
        }
        Ok(if addition.skills.is_empty() { usual } else { picked })
    }
}

fn usage(message: Text) -> Problem {
    Problem::new(ErrorKind::Usage, message)
}

impl Engine {
    /// The skills that [`Engine::add`] could take from a source.
    pub fn offers(&self, addition: &Addition, options: &Options) -> Result<Vec<Offer>> {
        let opened = Opened::new(&self.sources(options.network), addition)?;
        let usual = opened.usual();
        let offer = |(found, description): (&&Found, String)| {
            Some(Offer { name: found.name.clone()?, path: found.path.clone(), description })
        };
        Ok(usual.iter().zip(opened.source.descriptions(&usual)?).filter_map(offer).collect())
    }

    /// Declares skills from a source, in `global` by default, and installs them.
    pub fn add(&self, addition: &Addition, target: &Target, options: &Options) -> Result<Report> {
        // Replacing one skill is no reason to reset the edits in others.
        let options = Options { narrow: options.narrow || options.side != Side::Neither, ..options.clone() };
        let shown = if addition.is_transient {
            addition.source.rsplit(['/', '\\']).next().unwrap_or_default()
        } else {
            &addition.source
        };
        let picks = addition
            .skills
            .iter()
            .map(|skill| format!(" --skill {skill}"))
            .take(5)
            .chain((addition.all && !addition.is_transient).then(|| " --all".into()));
        self.run_edit(&format!("add {shown}{}", picks.collect::<String>()), &options, |draft| {
            let members = self.memberships(draft)?;
            draft.open(self, target)?;
            draft.edit(self, |survey, pen| {
                let place = survey.targeted(target)?.map_or_else(|| survey.place(Scope::Global), Ok)?;
                let opened = Opened::new(survey.sources, addition)?;
                let picked = opened.pick(addition)?;
                let supplied = members
                    .iter()
                    .filter(|member| member.root == survey.places.all[place].root)
                    .map(|member| member.name.as_str())
                    .collect();
                let by = survey.own_manifest(target)?;
                Adder { survey, pen, by, place, addition, supplied, is_forced: options.side == Side::Source }
                    .add(&opened, &picked)
            })
        })
    }
}

struct Adder<'r, 'a, 'd> {
    survey: &'r Survey<'a>,
    pen: &'r mut Pen<'d>,
    by: &'a ManifestFile,
    place: usize,
    addition: &'r Addition,
    /// The names that collections supply in the place already.
    supplied: HashSet<&'r str>,
    is_forced: bool,
}

impl Adder<'_, '_, '_> {
    fn add(&mut self, opened: &Opened, picked: &[&Found]) -> Result<()> {
        let (addition, survey) = (self.addition, self.survey);
        if addition.name.is_some() && picked.len() > 1 {
            return Err(usage(t!("--name is for one skill", "--name 只能用于单个技能"))
                .hint(t!("use --prefix for several", "多个技能请用 --prefix")));
        }
        self.pen.touch(self.by);
        let unusual: Vec<_> = opened
            .skills
            .iter()
            .filter(|found| found.unusual && !picked.iter().any(|other| other.name == found.name))
            .map(|found| &found.path)
            .collect();
        if !unusual.is_empty() {
            self.pen.note(t!(
                "the source also has skills in {list}; `--skill PATH` takes one",
                "来源中还有位于 {list} 的技能；可用 `--skill PATH` 添加",
                list = some_of(&unusual)
            ));
        }
        if url::redact(&addition.source) != addition.source {
            self.pen.note(t!("the credentials in the address were not saved", "地址中的凭据未被保存"));
        }
        let spec = self.home_for(opened)?;
        if let Some(spec) = spec.as_ref().filter(|_| addition.all && addition.skills.is_empty() && picked.len() > 1) {
            return self.collection(spec, picked);
        }
        self.pen.extra.all_or_nothing = true;
        for found in picked {
            let own_name = addition.name.as_ref().or(found.name.as_ref());
            let unnamed = || {
                Problem::new(
                    ErrorKind::Name,
                    t!("the skill has no name that dsh accepts", "该技能没有 dsh 可接受的名称"),
                )
                .hint(t!("give it one with --name", "请用 --name 指定名称"))
            };
            let name = format!("{}{}", addition.prefix, own_name.ok_or_else(unnamed)?);
            name::check(&name)?;
            let spec = match &spec {
                Some(spec) if opened.usual().len() == 1 && !found.unusual => spec.clone(),
                Some(spec) => Spec { subdir: found.path.clone(), ..spec.clone() },
                None => {
                    let belongings = match opened.source.local(&found.path).filter(|_| opened.source.is_folder()) {
                        Some(path) => Belongings::read(survey.sources, &path, &name),
                        None => Belongings::sift(&opened.source, &*opened.source.tree(found)?, &name, |_| false),
                    };
                    belongings.map_err(|problem| problem.blocking(&name))?.settle(self.pen, survey.env, self.by, &name)
                }
            };
            self.entry(&name, &spec)?;
        }
        Ok(())
    }

    /// The source as the manifest will name it; `None` if its skills must be copied to `my-skills/`.
    fn home_for(&mut self, opened: &Opened) -> Result<Option<Spec>> {
        let (folder, env) = (self.by.manifest.folder(), self.survey.env);
        let Some(real) = opened.spec.local.as_deref().map(paths::real) else { return Ok(Some(opened.spec.clone())) };
        let at =
            |path: &Path| Spec { subdir: opened.spec.subdir.clone(), ..Spec::of_path(path) }.written_from(folder, env);
        let is_in_root = self.survey.places.all.iter().any(|place| real.starts_with(&place.root));
        if opened.spec.kind == Kind::Git {
            return Ok(Some(opened.spec.clone().written_from(folder, env)));
        } else if real.starts_with(folder) && !is_in_root && !self.addition.is_transient {
            return Ok(Some(at(&real)));
        } else if opened.source.is_folder() {
            return Ok((!is_in_root && !self.addition.is_transient && self.by.role != Role::Found)
                .then(|| at(opened.spec.local.as_deref().unwrap_or(&real))));
        }
        let secrets: Vec<_> = opened
            .source
            .everything()?
            .into_iter()
            .filter(|(path, content)| is_secret(path, content))
            .map(|(path, _)| path)
            .collect();
        if !secrets.is_empty() {
            self.pen.note(t!(
                "the archive holds {list}, so it is unpacked to my-skills and not copied to vendor",
                "压缩包含有 {list}，因此解压到 my-skills，而不复制到 vendor",
                list = some_of(&secrets)
            ));
            return Ok(None);
        }
        let (file, file_name) = (
            NewFile::measure(Content::File(real.clone()), false)?,
            real.file_name().unwrap_or_default().to_string_lossy(),
        );
        let (stem, ending) =
            file_name.split_at(file_name.trim_end_matches(".gz").rfind('.').unwrap_or(file_name.len()));
        let path = free_path(self.pen, &folder.join("vendor"), stem, ending, |path| {
            Digest::of_file(path).is_ok_and(|digest| digest == file.digest)
        });
        if !paths::occupied(&path) {
            self.pen.extra.ops.push(Op::put(path.clone(), Item::File(file)));
            self.pen.extra.stand_ins.push((path.clone(), opened.source.clone()));
        }
        Ok(Some(at(&path)))
    }

    fn fields(&self, spec: &Spec) -> InlineTable {
        let mut fields = source_fields(spec);
        fields.extend(self.addition.state.iter().map(|state| ("state", state.key())));
        fields
    }

    fn entry(&mut self, name: &str, spec: &Spec) -> Result<()> {
        let spot = self.survey.spot_in(self.by, self.place, name)?;
        let existing = spot.section.and_then(|section| section.entry(name));
        let other =
            existing.and_then(|entry| entry.source.as_ref()).filter(|old| old.id() != spec.id() && !self.is_forced);
        if other.is_some() || self.supplied.contains(name) || self.pen.extra.names.iter().any(|taken| taken == name) {
            let hint = match other {
                Some(_) => t!(
                    "give it another name with --name, or replace that one with --force",
                    "请用 --name 换个名称，或用 --force 替换"
                ),
                None => t!("give it another name with --name or --prefix", "请用 --name 或 --prefix 换个名称"),
            };
            return Err(Problem::new(
                ErrorKind::Exists,
                match other {
                    Some(old) => t!("{source} gives this name already", "{source} 已提供同名技能", source = old.id()),
                    None => t!(
                        "a collection, or another skill of this source, has this name",
                        "某个集合或该来源中的另一个技能已使用此名称"
                    ),
                },
            )
            .blocking(name)
            .hint(hint));
        }
        if let Some(rule) = self.survey.places.all[self.place]
            .rules
            .state(name, None)
            .filter(|rule| !rule.exact && self.addition.state.is_none())
        {
            self.pen.note(t!(
                "{position} makes {name} `{state}`",
                "{position} 使 {name} 的状态为 `{state}`",
                position = rule.position(),
                state = rule.state.key()
            ));
        }
        let fields = self.fields(spec);
        let editor = self.pen.editor(self.by)?;
        if existing.is_some_and(|entry| entry.state == Some(State::Absent)) {
            editor.set_state(&spot.keys, name, None);
        }
        editor.set_fields(&spot.keys, name, fields);
        self.pen.extra.names.push(name.into());
        Ok(())
    }

    fn collection(&mut self, spec: &Spec, skills: &[&Found]) -> Result<()> {
        let (spot, prefix) = (self.survey.spot_in(self.by, self.place, "")?, &self.addition.prefix);
        let names = skills.iter().filter_map(|found| found.name.as_ref());
        self.pen.extra.names.extend(names.clone().map(|name| format!("{prefix}{name}")));
        if spot.section.is_some_and(|section| {
            section.collections.iter().any(|old| old.source.id() == spec.id() && old.prefix == *prefix)
        }) {
            self.pen.note(t!("the manifest has this collection already", "清单中已有该集合"));
            return Ok(());
        }
        let is_taken = |name: &str| {
            self.supplied.contains(name)
                || spot.section.and_then(|section| section.entry(name)).is_some_and(|entry| entry.source.is_some())
        };
        let taken: Vec<_> = names.filter(|name| is_taken(&format!("{prefix}{name}"))).collect();
        let mut fields = self.fields(spec);
        fields.extend((!prefix.is_empty()).then_some(("prefix", prefix.as_str())));
        if !taken.is_empty() {
            self.pen.note(t!(
                "{list}: excluded, since the manifest has that name already; --prefix would take both",
                "{list}：清单中已有同名技能，故排除；用 --prefix 可两者都保留",
                list = some_of(&taken)
            ));
            fields.insert("exclude", taken.into_iter().collect::<toml_edit::Array>().into());
        }
        self.pen.editor(self.by)?.add_collection(&spot.keys, fields);
        Ok(())
    }
}
