//! `import`: takes over skills that are installed already, here or for another agent.

use std::collections::BTreeMap;
use std::path::Path;

use super::npx_lock;
use super::vendor::SkillFiles;
use crate::api::{Side, Target};
use crate::base::content::Content;
use crate::base::text::some_of;
use crate::base::{Digest, ErrorKind, Problem, Remedy, Result, limits, paths, t};
use crate::host::scan::{Entry, Scan};
use crate::host::{Scope, catalog, name, repair};
use crate::manifest::State;
use crate::manifest::edit::source_fields;
use crate::manifest::set::ManifestId;
use crate::reconcile::desired::recipe::unloadable;
use crate::source::Spec;
use crate::workspace::{Edit, RootId, Workspace, is_meant_as_skill, select_names};

/// Declares the undeclared skills of the targeted scope, or copies in those of the folder `from`.
pub(crate) fn import(workspace: &Workspace, names: &[String], from: Option<&Path>, target: &Target) -> Result<Edit> {
    let root = workspace.destination(target)?;
    let manifest = workspace.default_manifest(target.shared)?;
    let own = &workspace.roots[root];
    let folder = from.map_or_else(|| own.path.clone(), |from| paths::real(&workspace.env.path(from)));
    let is_in_place = folder == own.path;
    let scan = if is_in_place {
        own.scan.clone()
    } else {
        fs_err::read_dir(&folder)?;
        Scan::read(&folder, Scope::Global, &workspace.caches.readings).into()
    };

    // A copy that has parted from its recorded origin stays as it is, as a local edit.
    let edit = Edit { reconciled: [manifest].into(), side: Some(Side::Mine), ..Edit::default() };
    let origins = npx_lock::origins(&workspace.env, own.info.project.as_deref());
    let mut importer = Importer { workspace, root, manifest, folder: &folder, is_in_place, origins, edit };
    let mut candidates = candidates(&workspace.env.locale, &folder, &scan);
    if names.is_empty() {
        importer.note_passed_over(&scan, &candidates);
    } else {
        let chosen = select_names(&candidates.keys().map(String::as_str).collect(), names)?;
        candidates.retain(|name, _| chosen.contains(name.as_str()));
    }
    for (name, entry) in candidates {
        if let Err(problem) = importer.import(entry, &name) {
            importer.edit.notes.push(t!("{name} was left as it is", "{name} 保持原样").because(&problem.message));
        }
    }
    if is_in_place && target.scope.is_none() {
        importer.note_agents_scope();
    }
    importer.edit.narrow_to_subjects();
    Ok(importer.edit)
}

/// One copy for each name: the one that dsh takes, or else one that is off or broken.
fn candidates<'s>(locale: &str, folder: &Path, scan: &'s Scan) -> BTreeMap<String, &'s Entry> {
    let mut candidates = BTreeMap::new();
    let skills = scan.entries.iter().filter(|entry| is_meant_as_skill(entry));
    let (valid, broken): (Vec<_>, Vec<_>) = skills.partition(|entry| entry.head().is_some());
    for entry in valid {
        let winner = catalog::winner(locale, scan, entry.name()).filter(|winner| !winner.is_mask());
        candidates.entry(entry.name().to_owned()).or_insert(winner.unwrap_or(entry));
    }
    for entry in broken {
        // A broken skill goes by its folder's name, so that it is repaired where it stands.
        let intended =
            || repair::intended_name(&Content::File(entry.main(folder)).bytes(limits::SKILL_FILE_BYTES).ok()?);
        let name = name::slug(entry.name()).or_else(intended).unwrap_or_else(|| entry.name().to_owned());
        candidates.entry(name).or_insert(entry);
    }
    candidates
}

struct Importer<'a> {
    workspace: &'a Workspace,
    /// Where the skills are to be.
    root: RootId,
    manifest: ManifestId,
    /// Where they are now.
    folder: &'a Path,
    /// Whether those two are the same.
    is_in_place: bool,
    origins: BTreeMap<String, Spec>,
    edit: Edit,
}

impl Importer<'_> {
    fn import(&mut self, entry: &Entry, name: &str) -> Result<()> {
        let Self { workspace, root, .. } = *self;
        if !self.is_in_place
            && let Some(ours) = workspace.main_copy(root, name)
        {
            self.compare_with_ours(entry, ours, name);
            return Ok(());
        }
        let declaration = workspace.declaration(root, name);
        let is_installed = workspace.install(root, name).is_some_and(|install| !workspace.has_let_go(&install.owner));
        let is_managed = is_installed || declaration.source().is_some();
        if is_managed || declaration.state() == Some(State::Absent) {
            return Ok(());
        }
        name::check(name)?;
        // A repair would have to be written through the link.
        if let Err(reason) = &entry.verdict
            && entry.linked
            && self.is_in_place
        {
            return Err(unloadable(reason.clone()));
        }

        let table = workspace.table_in(self.manifest, root, name)?;
        let mut fields = source_fields(&self.source_for(entry, name)?);
        let is_off = !entry.on || (self.is_in_place && workspace.roots[root].scan.is_masked(name));
        if is_off && declaration.rule().is_none() {
            fields.insert("state", State::Disabled.key().into());
        }
        self.edit.set_fields(&table, name, fields);
        self.edit.subjects.insert(name.into());
        Ok(())
    }

    /// The skill's recorded origin, or the folder in the dotfiles that it links to, or else a copy in `my-skills/`.
    fn source_for(&mut self, entry: &Entry, name: &str) -> Result<Spec> {
        let workspace = self.workspace;
        let path = entry.path(self.folder);
        let files = SkillFiles::read(&workspace.sources, &path, name)?;
        if let Some(origin) = self.origins.get(name) {
            return Ok(origin.clone());
        }
        let (dotfiles, real) = (workspace.manifests[self.manifest].folder(), paths::real(&path));
        if real.starts_with(dotfiles) && !workspace.roots.contain(&real) {
            return Ok(Spec::of_path(&real).written_from(dotfiles, &workspace.env));
        }
        if entry.linked && self.is_in_place {
            self.edit.notes.push(t!(
                "{name} stays a link, and my-skills has a copy; after an edit behind the link, `dsh-skills capture` updates it",
                "{name} 仍是链接，my-skills 中有它的副本；在链接目标处修改后，可用 `dsh-skills capture` 更新副本"
            ));
        }
        Ok(files.add_to_my_skills(workspace, &mut self.edit, self.manifest, name))
    }

    /// Another agent's copy of a skill that we have is a problem only if it differs.
    fn compare_with_ours(&mut self, theirs: &Entry, ours: &Entry, name: &str) {
        let workspace = self.workspace;
        let (theirs, ours) = (theirs.path(self.folder), ours.path(&workspace.roots[self.root].path));
        let digest = |path: &Path| {
            let files = SkillFiles::read(&workspace.sources, path, name).ok()?.files;
            Some(Digest::of_list(files.iter().map(|(path, file)| (path.as_str(), file.digest))))
        };
        if digest(&theirs) != digest(&ours) {
            let (theirs, ours) = (workspace.env.show(&theirs), workspace.env.show(&ours));
            let message = t!("{theirs} differs from {ours}, and was not imported", "{theirs} 与 {ours} 不同，未导入");
            let remedy = Remedy::AddPath { path: theirs, name: Some(format!("{name}-2")) };
            self.edit.problems.push(Problem::new(ErrorKind::NameClash, message).remedy(remedy).blocking(name));
        }
    }

    /// Names the second copies of skills, and the folders that are no skill.
    fn note_passed_over(&mut self, scan: &Scan, candidates: &BTreeMap<String, &Entry>) {
        let valid = scan.entries.iter().filter(|entry| is_meant_as_skill(entry) && entry.head().is_some());
        let doubles = valid.filter(|entry| candidates[entry.name()].file_name != entry.file_name);
        let folders = scan.others.iter().filter(|name| !name.starts_with('.') && !self.folder.join(name).is_file());
        let passed: Vec<_> = doubles.map(|entry| &entry.file_name).chain(folders).collect();
        if !passed.is_empty() {
            self.edit.notes.push(t!(
                "not imported, since dsh does not offer them: {list}; `dsh-skills doctor` says why",
                "未导入（dsh 不会提供它们）：{list}；`dsh-skills doctor` 可说明原因",
                list = some_of(&passed)
            ));
        }
    }

    fn note_agents_scope(&mut self) {
        let workspace = self.workspace;
        let is_unmanaged_agents = |(root, entry): &(RootId, &Entry)| {
            workspace.roots[*root].scope() == Scope::Agents && workspace.record(*root, entry.name()).is_none()
        };
        let count = workspace.current_entries().filter(is_unmanaged_agents).count();
        if count > 0 {
            self.edit.notes.push(t!(
                "the agents scope has {count} more; `dsh-skills import --scope agents` takes them",
                "agents 范围中还有 {count} 个；可用 `dsh-skills import --scope agents` 接管"
            ));
        }
    }
}
