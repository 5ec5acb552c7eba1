//! `move` and `copy` between scopes. The skill keeps its source, its pin, its state, its edits and its own files.

use std::path::Path;

use toml_edit::InlineTable;

use super::remove::withdraw;
use super::vendor::SkillFiles;
use crate::api::{Relocation, Target};
use crate::base::text::some_of;
use crate::base::{ErrorKind, HashMap, Problem, Remedy, Result, paths, t};
use crate::host::frontmatter::NO_MODEL;
use crate::host::scan::Entry;
use crate::host::{Scope, name};
use crate::manifest::State;
use crate::manifest::edit::{Editor, TableChange, source_fields};
use crate::manifest::set::Role;
use crate::reconcile::Reconciliation;
use crate::reconcile::desired::Presence;
use crate::reconcile::desired::recipe::Recipe;
use crate::reconcile::observe::SkillFacts;
use crate::source::Spec;
use crate::transaction::Item;
use crate::workspace::{
    CarriedSkill, Declaration, DeclaredSource, Edit, Removal, RootId, SkillId, SkillName, Table, Workspace,
};

/// With `is_move`, the original goes.
pub(crate) fn relocate(workspace: &Workspace, relocation: &Relocation, is_move: bool) -> Result<Edit> {
    let to = workspace.destination(&relocation.to)?;
    let manifest = workspace.default_manifest(relocation.to.shared)?;
    let mut roots = workspace.roots.current.clone();
    roots.retain(|&root| relocation.from.is_none_or(|scope| workspace.roots[root].scope() == scope));

    let mut edit = Edit { all_or_nothing: true, ..Edit::default() };
    let names = workspace.select(&roots, &relocation.names)?;
    let pending = Reconciliation::of_pending(workspace, Some(names.iter().cloned().collect()));
    let facts_by_id: HashMap<_, _> = pending.skills.iter().map(|skill| (&skill.id, skill)).collect();
    for name in names {
        name::check(&name)?;
        check_is_free(workspace, to, &name)?;
        let origin = roots.iter().find_map(|&root| Some((root, workspace.main_copy(root, &name)?)));
        let (from, entry) = origin.ok_or_else(|| {
            Problem::new(ErrorKind::NotFound, t!("it is not installed", "尚未安装"))
                .remedy(Remedy::ApplyFirst)
                .blocking(&name)
        })?;
        let table = workspace.table_in(manifest, to, &name)?;
        let declaration = workspace.declaration(from, &name);
        let facts = facts_by_id.get(&SkillId { root: from, name: name.clone() });
        let outdated = facts.filter(|skill| is_outdated(skill));
        if outdated.is_some_and(|skill| skill.has_users_work(workspace)) {
            let message = t!("its source has changes that are not applied yet", "它的来源有尚未应用的改动");
            return Err(Problem::new(ErrorKind::Pending, message).remedy(Remedy::ApplyFirst).blocking(&name));
        }
        let is_current = outdated.is_none();
        let recipe = facts.and_then(|skill| skill.desired.recipe());
        let mover = Mover { workspace, name: &name, from, to, entry, declaration, recipe, table, is_move, is_current };
        mover.write(&mut edit)?;
    }
    Ok(edit)
}

/// A copy that lags behind its source can't be carried along, since the lag would then pass for the user's edit.
fn is_outdated(skill: &SkillFacts) -> bool {
    match (skill.install(), &skill.desired.presence) {
        (Some(install), Presence::Install(recipe)) => install.recipe != recipe.digest(),
        (Some(_), Presence::Blocked(problem)) => problem.kind == ErrorKind::NameClash,
        _ => false,
    }
}

fn check_is_free(workspace: &Workspace, to: RootId, name: &str) -> Result<()> {
    let is_absent = workspace.declaration(to, name).state() == Some(State::Absent);
    let is_member = workspace.declaration(to, name).source().is_some_and(|source| source.membership.is_some());
    let is_vacated = is_absent && !is_member && workspace.copies(to, name).next().is_none();
    if !workspace.has_skill(to, name) || is_vacated {
        return Ok(());
    }
    let scope = workspace.roots[to].scope();
    let message = t!("the {scope} scope has a skill of this name", "{scope} 范围中已有同名技能");
    Err(Problem::new(ErrorKind::Exists, message).blocking(name).hint(t!(
        "remove that one first; to have another manifest declare the same skill, move its line there",
        "请先移除那一个；如果只是想换一份清单来声明它，把那一行移过去即可"
    )))
}

/// One skill on its way from one root to another.
struct Mover<'a> {
    workspace: &'a Workspace,
    name: &'a SkillName,
    from: RootId,
    to: RootId,
    /// The copy that goes.
    entry: &'a Entry,
    /// How it is declared where it is now.
    declaration: Declaration<'a>,
    recipe: Option<&'a Recipe>,
    /// Where it is to be declared.
    table: Table,
    is_move: bool,
    /// Whether the copy has all of its source's changes.
    is_current: bool,
}

impl Mover<'_> {
    fn write(&self, edit: &mut Edit) -> Result<()> {
        let Self { workspace, name, .. } = *self;
        let mut fields = self.source_fields(edit).map_err(|problem| problem.blocking(name))?;
        fields.extend(self.state().map(|state| ("state", state.key())));
        edit.change(&self.table, TableChange::RemoveEntry { name: name.to_string() });
        edit.set_fields(&self.table, name, fields);
        edit.subjects.insert(name.clone());
        edit.carried.extend(self.carried().map(|carried| (SkillId { root: self.to, name: name.clone() }, carried)));
        if !self.is_move {
            return Ok(());
        }

        let others = workspace.copies(self.from, name).filter(|other| other.file_name != self.entry.file_name);
        let others: Vec<_> =
            others.map(|other| workspace.env.show(&other.path(&workspace.roots[self.from].dsh_path))).collect();
        if !others.is_empty() {
            edit.notes.push(t!(
                "{name} has another copy, which stays: {list}",
                "{name} 还有另一个副本，保留在原处：{list}",
                list = some_of(&others)
            ));
        }
        let removal = Removal::OneCopy(self.entry.file_name.clone());
        withdraw(workspace, edit, SkillId { root: self.from, name: name.clone() }, &Target::default(), removal)
    }

    /// The state to write, so that the skill is on, off or manual as it was.
    fn state(&self) -> Option<State> {
        let is_off = !self.entry.on || self.workspace.roots[self.from].scan.is_masked(self.name);
        let state = match self.declaration.rule().map(|rule| rule.state) {
            None if is_off => State::Disabled,
            None if self.declaration.source().is_none()
                && self.entry.head().is_some_and(|head| head.user && !head.model) =>
            {
                State::Manual
            }
            None | Some(State::Absent) => State::Enabled,
            Some(state) => state,
        };
        // `enabled` goes without saying, unless a pattern at the destination says otherwise.
        let patterns = self.workspace.declaration(self.to, self.name).rules;
        let is_default =
            state == State::Enabled && patterns.iter().all(|rule| rule.is_exact || rule.state == State::Enabled);
        if is_default { None } else { Some(state) }
    }

    /// The keys of an entry that gives the same files. A skill without a source that the entry can use gets a copy as one.
    fn source_fields(&self, edit: &mut Edit) -> Result<InlineTable> {
        let Self { workspace, name, .. } = *self;
        let file = &workspace.manifests[self.table.manifest];
        // A project's own manifest can't read outside the project.
        let can_read = |path: &Path| file.role != Role::Found || paths::real(path).starts_with(file.folder());
        let patch = self.declaration.patch();
        let usable = self
            .declaration
            .source()
            .filter(|source| source.spec.local.as_deref().into_iter().chain(patch).all(can_read));
        let Some(source) = usable else {
            let mut copy =
                SkillFiles::read(&workspace.sources, &self.entry.path(&workspace.roots[self.from].path), name)?;
            let mut overrides = None;
            if let Some(recipe) = self.recipe.filter(|_| self.declaration.source().is_some()) {
                recipe.take_back_overrides(&mut copy.files)?;
                overrides = self.overrides()?;
            }
            let mut fields = source_fields(&copy.add_to_my_skills(workspace, edit, self.table.manifest, name));
            fields.extend(overrides.map(|overrides| ("frontmatter", overrides)));
            return Ok(fields);
        };

        let spec = source.spec_of_skill().written_from(file.folder(), &workspace.env);
        if let Some(pin) = workspace.pin(name, &source) {
            workspace.sources.assume(&spec, pin.revision());
        }
        let mut fields = source_fields(&spec);
        self.keep_credentials(edit, &source, &spec, &mut fields)?;
        fields.extend(
            patch.map(|patch| ("patch", Spec::of_path(patch).written_from(file.folder(), &workspace.env).public())),
        );
        fields.extend(self.overrides()?.map(|overrides| ("frontmatter", overrides)));
        Ok(fields)
    }

    /// Credentials that the user typed into a manifest stay in that manifest, and reach no other.
    fn keep_credentials(
        &self,
        edit: &mut Edit,
        source: &DeclaredSource,
        spec: &Spec,
        fields: &mut InlineTable,
    ) -> Result<()> {
        if spec.written == spec.public() {
            return Ok(());
        }
        if source.manifest() == self.table.manifest {
            fields.insert(spec.kind.key(), spec.written.as_str().into());
        } else if self.is_move && source.membership.is_none() {
            let message = t!(
                "its address holds credentials, which would be lost, since they are not written to another manifest",
                "它的地址含有凭据；凭据不会写入另一份清单，因此会丢失"
            );
            return Err(Problem::new(ErrorKind::Secret, message).hint(t!(
                "copy the skill instead, or first take the credentials out of the address",
                "请改为复制该技能，或先从地址中去掉凭据"
            )));
        } else {
            edit.notes.push(t!("the credentials in the address were not saved", "地址中的凭据未被保存"));
        }
        Ok(())
    }

    /// The entry's `frontmatter` as it is written, with the key that keeps a disabled skill manual.
    fn overrides(&self) -> Result<Option<InlineTable>> {
        let mut overrides = InlineTable::new();
        for (line, _) in self.declaration.entries.iter().rev().filter(|(_, entry)| !entry.frontmatter.is_empty()) {
            let manifests = &self.workspace.manifests;
            let fields =
                Editor::new(manifests[line.section.manifest].text())?.fields(&manifests[line.section].keys, self.name);
            overrides
                .extend(fields.get("frontmatter").and_then(|keys| keys.as_inline_table()).cloned().unwrap_or_default());
        }
        if self.declaration.state() == Some(State::Disabled) && self.declaration.is_manual_when_on() {
            overrides.insert(NO_MODEL, true.into());
        }
        overrides.fmt();
        Ok(if overrides.is_empty() { None } else { Some(overrides) })
    }

    /// The folder comes along as it is, unless that would put its private files where a team's git sees them.
    fn carried(&self) -> Option<CarriedSkill> {
        let (from, to) = (&self.workspace.roots[self.from], &self.workspace.roots[self.to]);
        let is_shared = to.scope().in_project() && self.table.keys[0] != "workspaces";
        if is_shared || !self.is_current || self.entry.head().is_none() || from.scope() == Scope::Bundled {
            return None;
        }
        let path = self.entry.path(&from.path);
        let item = if !self.entry.linked {
            Item::Copy(path)
        } else if self.is_move && path.is_symlink() {
            Item::Link(paths::real(&path))
        } else {
            return None;
        };
        Some(CarriedSkill { item, flat: self.entry.flat, on: self.entry.on })
    }
}
