//! `doctor`: why dsh does not show a skill, and the cure.

use std::path::{Path, PathBuf};

use super::conclude::deed;
use super::list::Status;
use super::survey::Survey;
use super::{Engine, Listing, Options, Report};
use crate::base::ErrorKind;
use crate::base::content::{Content, NewFile};
use crate::base::text::some_of;
use crate::base::{Digest, Problem, Result, Text, limits, paths, problem, t};
use crate::host::frontmatter::{DESCRIPTION_UNITS, folded, judge};
use crate::host::rewrite::SkillText;
use crate::host::scan::Entry;
use crate::host::{MAIN, Scope, name, repair};
use crate::manifest::set::ManifestSet;
use crate::plan::{Action, Change};
use crate::source::{Network, discover, tree};
use crate::state::StoredState;
use crate::transaction::history::Run;
use crate::transaction::{Op, Transaction};

/// One thing that the doctor found.
#[derive(Clone)]
pub struct Finding {
    /// What it is, and the cure.
    pub problem: Problem,
    /// Whether dsh misses a skill because of it.
    pub loses_skill: bool,
    fix: Option<(Op, Change)>,
}

impl Finding {
    /// Whether [`Engine::cure`] deals with it.
    pub fn is_fixable(&self) -> bool {
        self.fix.is_some()
    }
}

/// What the doctor found in the current project.
pub struct Diagnosis {
    /// The roots and their skills.
    pub listing: Listing,
    /// Those that lose a skill come first.
    pub findings: Vec<Finding>,
}

impl Engine {
    /// Looks for everything that keeps a skill from dsh, or makes it less than it was meant to be.
    pub fn diagnose(&self) -> Diagnosis {
        let mut diagnosis = self.examine();
        let warn = |problem| Finding { problem, loses_skill: false, fix: None };
        match self.apply(&[], &Options { dry_run: true, network: Network::Offline, ..Options::default() }) {
            Ok(report) => {
                let pending: Vec<_> = report
                    .changes
                    .iter()
                    .filter(|change| change.action != Action::Adopt)
                    .map(|change| &change.name)
                    .collect();
                let problem = Problem::new(
                    ErrorKind::Pending,
                    t!(
                        "the manifest has changes to {list} that are not applied",
                        "清单对 {list} 的更改尚未应用",
                        list = some_of(&pending)
                    ),
                );
                let is_missed = !report.catalog.appear.is_empty();
                diagnosis.findings.extend((!pending.is_empty()).then(|| Finding {
                    loses_skill: is_missed,
                    ..warn(problem.hint(t!("run `dsh-skills apply`", "请运行 `dsh-skills apply`")))
                }));
                let is_offered = |name: &String| {
                    diagnosis.listing.skills.iter().any(|skill| skill.name == *name && skill.status != Status::Shadowed)
                };
                let own = report.problems.into_iter().filter(|problem| problem.kind != ErrorKind::CatalogHazard);
                let found: Vec<_> = own
                    .map(|problem| Finding {
                        loses_skill: problem.name.as_ref().is_some_and(|name| !is_offered(name)),
                        ..warn(problem)
                    })
                    .collect();
                diagnosis.findings.extend(found);
            }
            Err(problem) => diagnosis.findings.extend((problem.kind != ErrorKind::NoManifest).then(|| warn(problem))),
        }
        let is_relative = |value: &str| !Path::new(value).is_absolute();
        let is_expanded = |value: &str| value.trim().is_empty() || value.starts_with('~');
        let agents = self.env.var("DSH_AGENTS_HOME").is_some_and(|value| is_relative(value) && !is_expanded(value));
        let bundled = self.env.var("DSH_BUNDLED_SKILL_DIR").is_some_and(is_relative);
        for (key, is_suspect) in [("DSH_AGENTS_HOME", agents), ("DSH_BUNDLED_SKILL_DIR", bundled)] {
            if is_suspect {
                let problem = Problem::new(
                    ErrorKind::Environment,
                    t!(
                        "dsh takes {key} literally, from the folder that it starts in",
                        "dsh 会按字面理解 {key}，并以其启动目录为基准"
                    ),
                );
                diagnosis.findings.push(warn(
                    problem.hint(t!("set it to an absolute path, or unset it", "请将它设为绝对路径，或取消设置")),
                ));
            }
        }
        diagnosis.findings.sort_by_key(|finding| !finding.loses_skill);
        diagnosis
    }

    /// Cures what is plain, as one run that can be undone.
    pub fn cure(&self, options: &Options) -> Result<Report> {
        let writer = (!options.dry_run).then(|| self.writer()).transpose()?;
        let (ops, changes): (Vec<_>, Vec<_>) =
            self.examine().findings.into_iter().filter_map(|finding| finding.fix).unzip();
        let mut run = Run::now(&self.env.dsh_home, "doctor --fix");
        (run.changes, run.for_user, run.manifests) =
            (changes.iter().map(deed).collect(), true, self.file.iter().map(|file| paths::real(file)).collect());
        let (state, _) = StoredState::load(&StoredState::path(&self.env))?;
        let transaction = (!ops.is_empty()).then(|| Transaction::plain(ops, state, Some(run)));
        let (report, catalog) = self.catalog_across(|| {
            self.commit(writer.as_ref(), Report { dry_run: options.dry_run, changes, ..Report::default() }, transaction)
        });
        Ok(Report { catalog, ..report? })
    }

    fn examine(&self) -> Diagnosis {
        self.begin();
        let (view, applied, sources) = (ManifestSet::default(), StoredState::default(), self.sources(Network::Offline));
        let survey = Survey::new(self, &view, &applied, &applied.machine.layers, &sources);
        let mut doctor = Doctor { survey: &survey, findings: Vec::new() };
        for &place in &survey.places.current {
            let scan = &survey.scans[place];
            for hazard in &scan.hazards {
                let fix = hazard.is_dead_link.then(|| doctor.unlink(place, &hazard.path)).flatten();
                doctor.findings.push(Finding { problem: hazard.problem.clone(), loses_skill: true, fix });
            }
            let root = &survey.places.all[place].root;
            let others = scan
                .others
                .iter()
                .map(|name| root.join(name))
                .filter(|path| !scan.hazards.iter().any(|hazard| hazard.path.starts_with(path)));
            others.for_each(|path| doctor.stray(place, &path));
        }
        survey.entries().filter(|(_, entry)| entry.on).for_each(|(place, entry)| doctor.skill(place, entry));
        Diagnosis { findings: doctor.findings, listing: survey.listing() }
    }
}

struct Doctor<'s, 'a> {
    survey: &'s Survey<'a>,
    findings: Vec<Finding>,
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| {
        !path.file_name().and_then(|name| name.to_str()).is_some_and(|name| name == ".git" || tree::is_generated(name))
    });
    paths.sort_unstable();
    paths
}

fn nested(folder: &Path, depth: usize) -> Option<PathBuf> {
    let mut folders = children(folder).into_iter().filter(|path| depth > 0 && path.is_dir() && !path.is_symlink());
    folders.find_map(|inner| Some(inner.join(MAIN)).filter(|main| main.is_file()).or_else(|| nested(&inner, depth - 1)))
}

impl Doctor<'_, '_> {
    fn note(&mut self, kind: ErrorKind, path: &Path, loses_skill: bool, message: Text, hint: Text) -> &mut Finding {
        self.findings.push_mut(Finding {
            problem: Problem::new(kind, message).within(self.survey.env.show(path)).hint(hint),
            loses_skill,
            fix: None,
        })
    }

    /// Nothing is fixed in the bundled root, or through a link.
    fn fix(&self, place: usize, op: Op, details: Vec<Text>) -> Option<(Op, Change)> {
        let (root, scope) = (&self.survey.places.all[place].root, self.survey.scope(place));
        let name = op.path.strip_prefix(root).ok()?.iter().next()?.to_string_lossy();
        let change = Change::new(Action::Repair, scope, root, name.trim_end_matches(".md"), details);
        (scope != Scope::Bundled && !op.path.parent().is_some_and(Path::is_symlink)).then_some((op, change))
    }

    fn unlink(&self, place: usize, path: &Path) -> Option<(Op, Change)> {
        self.fix(
            place,
            Op::remove(path.to_owned(), Vec::new()),
            vec![t!("removed a link that leads nowhere", "已移除无效的链接")],
        )
    }

    fn misnamed(&mut self, place: usize, path: &Path, right: &str) {
        let fix = self.fix(
            place,
            Op::rename(path.to_owned(), path.with_file_name(right)),
            vec![t!("renamed to {right}", "已重命名为 {right}")],
        );
        self.note(
            ErrorKind::Misnamed,
            path,
            true,
            t!("dsh looks only for the exact name {right}", "dsh 只识别确切的文件名 {right}"),
            t!("rename it", "请重命名"),
        )
        .fix = fix.filter(|_| !path.with_file_name(right).exists());
    }

    /// Something in a root that dsh does not take for a skill.
    fn stray(&mut self, place: usize, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let lower = name.to_lowercase();
        let is_main = |path: &PathBuf| {
            path.file_name().is_some_and(|name| {
                ["skill.md", "skill.md.txt", "skill.md.md", "skills.md"]
                    .iter()
                    .any(|main| name.eq_ignore_ascii_case(main))
            })
        };
        let is_dead = |path: &Path| path.is_symlink() && !path.exists();
        if let Some(link) = [path.to_owned(), path.join(MAIN)].iter().find(|path| is_dead(path)) {
            let target = paths::real(link);
            self.note(
                ErrorKind::DeadLink,
                link,
                true,
                t!(
                    "this links to {target}, which does not exist",
                    "该链接指向的 {target} 不存在",
                    target = target.display()
                ),
                t!("restore its target, or delete the link", "请恢复目标，或删除该链接"),
            );
        } else if let Some(main) = children(path).into_iter().find(|path| is_main(path) && path.is_file()) {
            self.misnamed(place, &main, MAIN);
        } else if let Some(main) = nested(path, 4).filter(|_| !name.starts_with(".dsh-skills-")) {
            let hint = t!(
                "move the skill up, or install it with `dsh-skills add {folder}`",
                "请将技能上移一层，或用 `dsh-skills add {folder}` 安装",
                folder = self.survey.env.show(path)
            );
            let own_name = Content::File(main.clone())
                .bytes(limits::SKILL_FILE_BYTES)
                .ok()
                .and_then(|bytes| repair::intended_name(&bytes));
            let is_lost = own_name.is_none_or(|name| self.survey.winner(&name).is_none());
            let hint = if is_lost {
                hint
            } else {
                t!("dsh has another copy of it, so this one can go", "dsh 已有它的另一个副本，这一份可以删除")
            };
            self.note(
                ErrorKind::Nested,
                &main,
                is_lost,
                t!("dsh looks only one folder deep", "dsh 只查找一层文件夹"),
                hint,
            );
        } else if lower.ends_with(".md") && !name.ends_with(".md") && path.is_file() && !discover::is_companion(&name) {
            self.misnamed(place, path, &format!("{}.md", &name[..name.len() - 3]));
        } else if [".zip", ".skill", ".tar.gz"].iter().any(|ending| lower.ends_with(ending)) {
            let hint = t!(
                "install it with `dsh-skills add {file}`",
                "请用 `dsh-skills add {file}` 安装",
                file = self.survey.env.show(path)
            );
            self.note(ErrorKind::Archive, path, false, t!("dsh does not open archives", "dsh 不会打开压缩包"), hint);
        }
    }

    fn skill(&mut self, place: usize, entry: &Entry) {
        let root = &self.survey.places.all[place].root;
        let (path, skill) = (entry.main(root), self.survey.skill(place, entry));
        let bytes = Content::File(path.clone()).bytes(limits::SKILL_FILE_BYTES).unwrap_or_default();
        let loops = |path: &PathBuf| {
            path.is_symlink() && std::fs::metadata(path).is_err_and(|error| !problem::is_absent(&error))
        };
        for link in children(&entry.path(root)).into_iter().filter(loops) {
            let fix = self.unlink(place, &link);
            self.note(
                ErrorKind::LinkLoop,
                &link,
                false,
                t!("this link loops, which stops dsh from watching for changes", "该链接形成循环，dsh 将无法监视变化"),
                t!("delete the link", "请删除该链接"),
            )
            .fix = fix;
        }
        let head = match &entry.verdict {
            Ok(head) => head,
            Err(reason) => {
                let fix = self.mend(place, entry, &path, &bytes);
                return self
                    .note(
                        ErrorKind::Invalid,
                        &path,
                        true,
                        reason.clone(),
                        t!("correct the frontmatter", "请修正 frontmatter"),
                    )
                    .fix = fix;
            }
        };
        if let (Status::Shadowed, Some(reason)) = (skill.status, &skill.reason) {
            // A copy that a plugin beats is lost too, since its owner may not know of the other.
            let is_same_root = self.survey.winner(&head.name).is_some_and(|(at, _)| at == place);
            let message =
                t!("another skill is called `{name}` too", "另一个技能也叫 `{name}`", name = head.name).because(reason);
            self.note(
                ErrorKind::Duplicate,
                &path,
                is_same_root,
                message,
                t!(
                    "remove or rename one of them, unless that is what you want",
                    "如非有意如此，请移除或重命名其中一个"
                ),
            );
        }
        let units: usize = folded(&head.description).map(char::len_utf16).sum();
        if head.model && units > DESCRIPTION_UNITS {
            let message = t!(
                "the model sees only {DESCRIPTION_UNITS} of the description's {units} characters",
                "描述共 {units} 个字符，模型只能看到前 {DESCRIPTION_UNITS} 个"
            );
            self.note(
                ErrorKind::LongDescription,
                &path,
                false,
                message,
                t!("put what matters first, or shorten it", "请把重点放在前面，或缩短描述"),
            );
        }
        let file = SkillText { text: String::from_utf8_lossy(&bytes).into_owned() };
        if file.text.contains(&format!("description: {} #", head.description)) {
            self.note(
                ErrorKind::CutDescription,
                &path,
                false,
                t!("YAML ends the description at ` #`", "YAML 会在 ` #` 处截断描述"),
                t!("put the description in quotes", "请为描述加上引号"),
            );
        }
        let keys: Vec<_> = if file.text.contains("when_to_use") || file.text.contains("when-to-use") {
            file.table()
        } else {
            Vec::new()
        };
        if let Some((key, _)) = keys.iter().find(|(key, _)| ["when_to_use", "when-to-use"].contains(&key.as_str())) {
            self.note(
                ErrorKind::IgnoredKey,
                &path,
                false,
                t!("dsh ignores `{key}`", "dsh 会忽略 `{key}`"),
                t!("write `whenToUse`", "请写成 `whenToUse`"),
            );
        }
    }

    /// A repair must not take the name from a skill that dsh offers now.
    fn mend(&self, place: usize, entry: &Entry, path: &Path, bytes: &[u8]) -> Option<(Op, Change)> {
        let name = repair::intended_name(bytes).or_else(|| name::slug(entry.name()))?;
        let (file, fixes) = repair::mend_as(bytes, &name).ok()?;
        let is_taken = self.survey.copies(place, &name).any(|other| other.head().is_some());
        judge(file.text.as_bytes()).ok().filter(|_| !entry.linked && !is_taken)?;
        self.fix(place, Op::write(path.to_owned(), Some(Digest::of(bytes)), NewFile::of(file.text)), fixes)
    }
}
