//! `add`: from a source that was typed to the lines that declare its skills.

use std::path::Path;

use super::toggle::overridden;
use super::vendor::{self, SkillFiles};
use crate::api::{Addition, Side, Target};
use crate::base::privacy::Barred;
use crate::base::text::some_of;
use crate::base::{ErrorKind, Problem, Remedy, Result, paths, t, url};
use crate::host::name;
use crate::manifest::State;
use crate::manifest::edit::{TableChange, source_fields};
use crate::manifest::set::{ManifestId, Role};
use crate::queries::offers::OpenedSource;
use crate::source::discover::Found;
use crate::source::secrets::is_secret;
use crate::source::{Kind, Spec};
use crate::workspace::{Declaration, Edit, RootId, Rule, Table, Workspace};

pub(crate) fn add(workspace: &Workspace, addition: &Addition, target: &Target, side: Side) -> Result<Edit> {
    let root = workspace.destination(target)?;
    let manifest = workspace.default_manifest(target.shared)?;
    let opened = OpenedSource::open(&workspace.sources, addition)?;
    let picked = opened.pick(addition)?;
    if addition.name.is_some() && picked.len() > 1 {
        return Err(Problem::new(ErrorKind::Usage, t!("--name is for one skill", "--name 只能用于单个技能"))
            .hint(t!("use --prefix for several", "多个技能请用 --prefix")));
    }

    let edit = Edit { reconciled: [manifest].into(), ..Edit::default() };
    let mut adder =
        Adder { workspace, addition, opened: &opened, root, manifest, may_replace: side == Side::Source, edit };
    adder.note_what_is_left_out(&picked);
    let is_collection = addition.all && addition.skills.is_empty() && picked.len() > 1;
    match adder.lasting_source()? {
        Some(spec) if is_collection => adder.add_collection(&spec, &picked)?,
        spec => {
            adder.edit.all_or_nothing = true;
            for found in picked {
                adder.add_skill(spec.as_ref(), found)?;
            }
        }
    }
    // Replacing one skill is no reason to reset the edits in others.
    if side != Side::Neither {
        adder.edit.narrow_to_subjects();
    }
    Ok(adder.edit)
}

struct Adder<'a> {
    workspace: &'a Workspace,
    addition: &'a Addition,
    opened: &'a OpenedSource,
    root: RootId,
    manifest: ManifestId,
    /// Whether an entry of the same name may be given this source instead of its own.
    may_replace: bool,
    edit: Edit,
}

fn is_same_source(one: &Spec, other: &Spec) -> bool {
    one.source_id() == other.source_id() && one.subdir == other.subdir
}

impl Adder<'_> {
    fn note_what_is_left_out(&mut self, picked: &[&Found]) {
        let unusual = self
            .opened
            .skills
            .iter()
            .filter(|found| found.unusual && !picked.iter().any(|other| other.name == found.name));
        let paths: Vec<_> = unusual.map(|found| &found.path).collect();
        if !paths.is_empty() {
            self.edit.notes.push(t!(
                "the source also has skills in {list}; `--skill PATH` takes one",
                "来源中还有位于 {list} 的技能；可用 `--skill PATH` 添加",
                list = some_of(&paths)
            ));
        }
        if url::redact(&self.addition.source) != self.addition.source {
            self.edit.notes.push(t!("the credentials in the address were not saved", "地址中的凭据未被保存"));
        }
    }

    /// The source as the manifest will name it; `None` if it won't last, so that its skills must go to `my-skills/`.
    fn lasting_source(&mut self) -> Result<Option<Spec>> {
        let Self { workspace, addition, opened, .. } = *self;
        let file = &workspace.manifests[self.manifest];
        let Some(local) = &opened.spec.local else { return Ok(Some(opened.spec.clone())) };
        if opened.spec.kind == Kind::Git {
            // A project's own manifest can't read a repository outside the project, and its team could not either.
            let is_usable = file.role != Role::Found || paths::real(local).starts_with(file.folder());
            return Ok(is_usable.then(|| opened.spec.clone().written_from(file.folder(), &workspace.env)));
        }
        let spec_at = |path: &Path| {
            Spec { subdir: opened.spec.subdir.clone(), ..Spec::of_path(path) }
                .written_from(file.folder(), &workspace.env)
        };

        let real = paths::real(local);
        let can_stay = !addition.is_transient && !workspace.roots.contain(&real);
        if can_stay && real.starts_with(file.folder()) {
            return Ok(Some(spec_at(&real)));
        }
        if opened.source.is_folder() {
            // A project's own manifest can't read outside the project.
            let is_usable = can_stay && file.role != Role::Found;
            return Ok(is_usable.then(|| spec_at(local)));
        }

        let secrets = opened
            .source
            .everything()?
            .into_iter()
            .filter(|(path, content, privacy)| is_secret(path, content) || privacy.overall() != Barred::NOBODY);
        let secrets: Vec<_> = secrets.map(|(path, ..)| path).collect();
        if !secrets.is_empty() {
            self.edit.notes.push(t!(
                "the archive holds {list}, so it is unpacked to my-skills and not copied to vendor",
                "压缩包含有 {list}，因此解压到 my-skills，而不复制到 vendor",
                list = some_of(&secrets)
            ));
            return Ok(None);
        }
        Ok(Some(spec_at(&vendor::add_archive(&mut self.edit, file.folder(), &real, &opened.source)?)))
    }

    /// Gives one skill an entry of its own.
    fn add_skill(&mut self, source: Option<&Spec>, found: &Found) -> Result<()> {
        let Self { workspace, addition, opened, .. } = *self;
        let own_name = addition.name.as_ref().or(found.name.as_ref()).ok_or_else(|| {
            Problem::new(ErrorKind::Name, t!("the skill has no name that dsh accepts", "该技能没有 dsh 可接受的名称"))
                .remedy(Remedy::ChooseName)
        })?;
        let name = &format!("{}{own_name}", addition.prefix);
        name::check(name)?;
        let spec = match source {
            Some(spec) if opened.usual().len() == 1 && !found.unusual => spec.clone(),
            Some(spec) => Spec { subdir: found.path.clone(), ..spec.clone() },
            None => {
                let files = self.read_files(found, name).map_err(|problem| problem.blocking(name))?;
                files.add_to_my_skills(workspace, &mut self.edit, self.manifest, name)
            }
        };

        let table = workspace.table_in(self.manifest, self.root, name)?;
        let declaration = workspace.declaration(self.root, name);
        self.check_name_is_free(name, &spec, &declaration, &table)?;
        let mut fields = source_fields(&spec);
        fields.extend(self.state_to_write(name, &declaration, &table)?.map(|state| ("state", state.key())));
        if declaration.entry_in(table.section).is_some_and(|entry| entry.state == Some(State::Absent)) {
            self.edit.set_state(&table, name, None);
        }
        self.edit.set_fields(&table, name, fields);
        self.edit.subjects.insert(name.as_str().into());
        Ok(())
    }

    fn read_files(&self, found: &Found, name: &str) -> Result<SkillFiles> {
        let source = &self.opened.source;
        match source.local(&found.path) {
            Some(path) if source.is_folder() => SkillFiles::read(&self.workspace.sources, &path, name),
            _ => SkillFiles::without_secrets(source, &*source.tree(found)?, name, None),
        }
    }

    /// The source that the project's manifest gives a name, if a line in the user's would replace it.
    fn teams_source<'d>(&self, declaration: &Declaration<'d>) -> Option<&'d Spec> {
        declaration.source().filter(|source| source.manifest() < self.manifest).map(|source| source.spec)
    }

    fn check_name_is_free(&self, name: &str, spec: &Spec, declaration: &Declaration, table: &Table) -> Result<()> {
        let own = declaration.entry_in(table.section).and_then(|entry| entry.source.as_ref());
        if let Some(old) = own.or(self.teams_source(declaration))
            && !is_same_source(old, spec)
            && !self.may_replace
        {
            let message = t!("{source} gives this name already", "{source} 已提供同名技能", source = old.id());
            return Err(Problem::new(ErrorKind::Exists, message).remedy(Remedy::ChooseNameOrReplace).blocking(name));
        }
        if declaration.sources.iter().any(|source| source.membership.is_some()) || self.edit.subjects.contains(name) {
            let message = t!(
                "a collection, or another skill of this source, has this name",
                "某个集合或该来源中的另一个技能已使用此名称"
            );
            return Err(Problem::new(ErrorKind::Exists, message).remedy(Remedy::ChooseName).blocking(name));
        }
        Ok(())
    }

    /// The state that was asked for, or else whatever it takes for an added skill not to be `absent`.
    fn state_to_write(&mut self, name: &str, declaration: &Declaration, table: &Table) -> Result<Option<State>> {
        let workspace = self.workspace;
        let is_replaced =
            |rule: &&Rule| rule.is_exact && Some(rule.line.section) == table.section && rule.state == State::Absent;
        let Some(rule) = declaration.rules.iter().find(|rule| !is_replaced(rule)) else {
            return Ok(self.addition.state);
        };
        let needed = self.addition.state.or((rule.state == State::Absent).then_some(State::Enabled));
        match needed {
            Some(state) if state != rule.state && workspace.outranks(self.root, rule.line.section, table) => {
                return Err(overridden(workspace, name, rule));
            }
            None if !rule.is_exact => {
                let (position, state) = (workspace.manifests.position(rule.line), rule.state.key());
                self.edit
                    .notes
                    .push(t!("{position} makes {name} `{state}`", "{position} 使 {name} 的状态为 `{state}`"));
            }
            _ => {}
        }
        Ok(needed)
    }

    fn add_collection(&mut self, spec: &Spec, skills: &[&Found]) -> Result<()> {
        let Self { workspace, addition, .. } = *self;
        let table = workspace.table_in(self.manifest, self.root, "")?;
        let installed_name = |own_name: &String| format!("{}{own_name}", addition.prefix);
        let own_names = || skills.iter().filter_map(|found| found.name.as_ref());
        self.edit.subjects.extend(own_names().map(|name| installed_name(name).as_str().into()));

        let existing = table.section.map_or(&[][..], |section| &workspace.manifests[section].collections);
        if let Some(index) =
            existing.iter().position(|old| is_same_source(&old.source, spec) && old.prefix == addition.prefix)
        {
            let old_state = existing[index].state.unwrap_or(State::Enabled);
            match addition.state.unwrap_or(if old_state == State::Absent { State::Enabled } else { old_state }) {
                state if state == old_state => {
                    self.edit.notes.push(t!("the manifest has this collection already", "清单中已有该集合"))
                }
                state => self.edit.change(&table, TableChange::SetCollectionState { index, state }),
            }
            return Ok(());
        }

        let mut fields = source_fields(spec);
        fields.extend(addition.state.map(|state| ("state", state.key())));
        if !addition.prefix.is_empty() {
            fields.insert("prefix", addition.prefix.as_str().into());
        }
        let is_taken = |own_name: &&String| {
            let declaration = workspace.declaration(self.root, &installed_name(own_name));
            let mut sources = declaration.sources.iter();
            self.teams_source(&declaration).is_some()
                || sources.any(|source| source.membership.is_some() || Some(source.line.section) == table.section)
        };
        let taken: Vec<_> = own_names().filter(is_taken).collect();
        if !taken.is_empty() {
            self.edit.notes.push(t!(
                "{list}: excluded, since the manifest has that name already; --prefix would take both",
                "{list}：清单中已有同名技能，故排除；用 --prefix 可两者都保留",
                list = some_of(&taken)
            ));
            fields.insert("exclude", taken.into_iter().collect::<toml_edit::Array>().into());
        }
        self.edit.change(&table, TableChange::AddCollection(fields));
        Ok(())
    }
}
