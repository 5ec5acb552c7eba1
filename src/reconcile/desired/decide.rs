//! From a skill's declaration and its record to what is wanted of it.

use std::collections::{BTreeMap, BTreeSet};

use super::inherit;
use super::patch::Patch;
use super::recipe::Recipe;
use super::skill::{Desired, DesiredSkills, Eviction, Presence};
use super::sourced::{SourcedSkill, SourcedSkills};
use crate::api::Side;
use crate::base::{ErrorKind, Problem, Result, t};
use crate::host::Scope;
use crate::manifest::State;
use crate::manifest::set::{ManifestId, Role, SectionId};
use crate::reconcile::owners::Owners;
use crate::state::{Claim, Owner, Record, Via};
use crate::workspace::{Declaration, DeclaredSource, Edit, Removal, RootId, SkillId, Workspace};

/// What is wanted of every name that this run has a reason to look at.
pub(crate) fn decide_all(
    workspace: &Workspace,
    edit: &Edit,
    sourced: &SourcedSkills,
    owners: &Owners,
) -> DesiredSkills {
    let mut decider = Decider { workspace, edit, sourced, owners, decided: DesiredSkills::new() };
    // Lower roots come first, since a higher one may copy a skill that is off in them.
    for (id, root) in workspace.roots.iter() {
        if root.scope() == Scope::Bundled {
            continue;
        }
        let decide = |name: &str| {
            let skill = SkillId::new(id, name);
            let desired = decider.decide(&skill)?;
            Some((skill.name, desired))
        };
        let in_root: BTreeMap<_, _> = decider.candidates(id).into_iter().filter_map(decide).collect();
        decider.decided.insert(id, in_root);
    }
    decider.decided
}

struct Decider<'w> {
    workspace: &'w Workspace,
    edit: &'w Edit,
    sourced: &'w SourcedSkills,
    owners: &'w Owners,
    /// The roots that are done.
    decided: DesiredSkills,
}

/// The declaration that a skill's files follow. For a `copy-to` copy, that is the one in the root that it is copied from.
struct Origin<'d, 'w> {
    root: RootId,
    declaration: &'d Declaration<'w>,
    source: DeclaredSource<'w>,
    /// The manifest that the files are there for.
    manifest: ManifestId,
}

impl<'w> Decider<'w> {
    /// Every name that something might be wanted of in a root.
    fn candidates(&self, id: RootId) -> BTreeSet<&'w str> {
        let Self { workspace, edit, .. } = *self;
        let root = &workspace.roots[id];
        let mut names: Vec<&str> = workspace.records(id).keys().map(String::as_str).collect();
        names.extend(workspace.declared_names(id));
        names.extend(root.copies_from.iter().flat_map(|&(from, _)| workspace.declared_names(from)));
        names.extend(edit.removals.keys().filter(|skill| skill.root == id).map(|skill| &*skill.name));

        names.extend(edit.followed.iter().map(|name| &**name));

        // A pattern, or pruning, bears on whatever is here, and a pattern also on what shows through from below.
        let reaches_any_name = |&section: &SectionId| {
            let table = &workspace.manifests[section];
            edit.reconciles(section.manifest) && (table.has_patterns() || table.prune == Some(true))
        };
        if root.sections.iter().any(reaches_any_name) {
            for &other in [&id].into_iter().chain(&root.below) {
                let heads = workspace.roots[other].scan.entries.iter().filter_map(|entry| entry.head());
                names.extend(heads.map(|head| head.name.as_str()));
                names.extend(workspace.declared_names(other));
            }
            names.extend(workspace.plugin_skills.by_name.keys().map(String::as_str));
        }
        names.into_iter().filter(|name| edit.covers(name)).collect()
    }

    /// `None` if the skill is none of this run's business.
    fn decide(&self, skill: &SkillId) -> Option<Desired> {
        let Self { workspace, edit, .. } = *self;
        let owners = self.owners.for_name(&skill.name);
        let declaration = workspace.declaration(skill.root, &skill.name);
        let copied = self.copied_declaration(skill, &declaration);
        let record = workspace.record(skill.root, &skill.name);
        let is_wanted_again = declaration.is_declared() || copied.is_some() || edit.subjects.contains(&skill.name);
        if record.is_some_and(Record::is_forgotten) && !is_wanted_again {
            return None;
        }
        let origin = match &copied {
            Some((root, manifest, declaration)) => {
                declaration.source().map(|source| Origin { root: *root, declaration, source, manifest: *manifest })
            }
            None => declaration.source().map(|source| Origin {
                root: skill.root,
                declaration: &declaration,
                source,
                manifest: source.manifest(),
            }),
        };

        let rule = declaration.rule().or_else(|| origin.as_ref()?.declaration.rule());
        let source_manifest = origin.as_ref().map(|origin| origin.manifest);
        let rule_manifest = rule.map(|rule| rule.line.section.manifest);
        let mut desired = Desired {
            state: rule.map(|rule| rule.state).or(source_manifest.map(|_| State::Enabled)),
            is_named: rule.is_some_and(|rule| rule.is_exact),
            is_sourceless: origin.is_none() && workspace.dormant_layer(skill.root, &skill.name).is_none(),
            files_owner: source_manifest.or(rule_manifest).and_then(|manifest| owners.of(manifest)),
            state_owner: rule_manifest.or(source_manifest).and_then(|manifest| owners.of(manifest)),
            has_personal_files: origin
                .as_ref()
                .is_some_and(|origin| self.is_personal(skill.root, origin.source.line.section)),
            has_personal_state: rule.is_some_and(|rule| self.is_personal(skill.root, rule.line.section)),

            claims: self.claims(&skill.name, &declaration),
            carried: edit.carried.get(skill).cloned(),
            is_carried_away: edit.removals.contains_key(skill) && self.is_carried(&skill.name),
            side: self.own_side(skill.root),
            resolutions: edit.resolutions.get(skill).cloned().unwrap_or_default(),
            ..Desired::default()
        };

        let is_asked = [source_manifest, rule_manifest]
            .into_iter()
            .flatten()
            .any(|manifest| edit.reconciles_name(manifest, &skill.name));
        desired.presence = if let Some(removal) = edit.removals.get(skill) {
            Presence::Evict(Eviction::Asked(removal.clone()))
        } else if is_asked && desired.state == Some(State::Absent) {
            Presence::Evict(Eviction::Asked(Removal::AllCopies))
        } else if let Some(origin) = &origin {
            self.presence_from_source(skill, origin)
        } else {
            self.presence_without_source(skill, &declaration, &mut desired)
        };

        desired.is_removed_on_purpose = match desired.presence {
            Presence::Evict(Eviction::Asked(_)) => true,
            Presence::Uninstall | Presence::Evict(Eviction::Pruned) => self.is_original_removed(skill),
            Presence::Keep | Presence::Install(_) | Presence::Blocked(_) => false,
        };

        let is_recorded = record.is_some_and(|record| record.owners().any(|owner| owners.is_reconciled(owner)));
        let is_due = is_asked || is_recorded;
        if is_due || !matches!(desired.presence, Presence::Keep) { Some(desired) } else { None }
    }

    /// Whether a command or `absent` removes the skill from a root whose `copy-to` names this one.
    fn is_original_removed(&self, copy: &SkillId) -> bool {
        self.workspace.roots[copy.root].copies_from.iter().any(|&(from, _)| {
            self.edit.removals.contains_key(&SkillId::new(from, &copy.name))
                || self.workspace.declaration(from, &copy.name).state() == Some(State::Absent)
        })
    }

    fn is_carried(&self, name: &str) -> bool {
        self.workspace.roots.ids().any(|root| self.edit.carried.contains_key(&SkillId::new(root, name)))
    }

    /// `import` keeps what it finds as the user's edit. In another agent's folder, that may well be an older copy.
    fn own_side(&self, root: RootId) -> Option<Side> {
        let is_copy = self.workspace.roots[root].scope() == Scope::CopyTo;
        (is_copy && self.edit.side == Some(Side::Mine)).then_some(Side::Neither)
    }

    /// The declaration in the root whose `copy-to` brings this skill here, and the manifest that has the `copy-to`.
    fn copied_declaration(&self, skill: &SkillId, own: &Declaration) -> Option<(RootId, ManifestId, Declaration<'w>)> {
        if own.source().is_some() {
            return None;
        }
        let mut feeds = self.workspace.roots[skill.root].copies_from.iter().copied();
        let (from, manifest) = feeds.find(|&(from, manifest)| {
            self.edit.reconciles_name(manifest, &skill.name) && self.sourced.get(from, &skill.name).is_some()
        })?;
        Some((from, manifest, self.workspace.declaration(from, &skill.name)))
    }

    /// Whether a section is the user's own for a project, as opposed to the team's.
    fn is_personal(&self, root: RootId, section: SectionId) -> bool {
        self.workspace.manifests[section].named_project.is_some() && self.workspace.roots[root].info.project.is_some()
    }

    fn claims(&self, name: &str, declaration: &Declaration) -> Vec<Claim> {
        let by_source = declaration.source().map(|source| (source.manifest(), true));
        let entries = declaration.entries.iter().filter(|(_, entry)| entry.state != Some(State::Absent));
        let by_entries = entries.map(|(line, entry)| (line.section.manifest, entry.source.is_some()));

        let mut claimants: Vec<_> = by_source.into_iter().chain(by_entries).collect();
        claimants.dedup_by_key(|(manifest, _)| *manifest);
        claimants.retain(|(manifest, _)| self.edit.reconciles_name(*manifest, name));
        let claim =
            |(manifest, has_source)| Some(Claim { owner: Owner::clone(&*self.owners.of(manifest)?), has_source });
        claimants.into_iter().filter_map(claim).collect()
    }

    fn presence_from_source(&self, skill: &SkillId, origin: &Origin) -> Presence {
        match self.sourced.get(origin.root, &skill.name) {
            Some(Ok(files)) => presence_of(self.recipe(skill, origin, files)),
            Some(Err(problem)) => Presence::Blocked(problem.clone()),
            None => Presence::Keep,
        }
    }

    fn recipe(&self, skill: &SkillId, origin: &Origin, files: &SourcedSkill) -> Result<Recipe> {
        let Origin { source, declaration, .. } = origin;
        let via = if origin.root != skill.root {
            Via::CopyTo
        } else if source.membership.is_some() {
            Via::Collection
        } else if self.workspace.manifests[source.line.section].layer.is_some() {
            Via::Layer
        } else {
            Via::Entry
        };
        let patch = match declaration.patch() {
            Some(path) => Some(match self.edit.changed_patches.get(path) {
                Some(text) => Patch::new(path.to_owned(), text.clone()),
                None => Patch::read(path)?,
            }),
            None => None,
        };
        let label = source.spec.label(files.source.revision.as_deref());
        let plain = Recipe::plain(&skill.name, files.clone(), label, via);
        Ok(Recipe { patch, overrides: declaration.overrides(), is_manual: declaration.is_manual_when_on(), ..plain })
    }

    fn presence_without_source(&self, skill: &SkillId, declaration: &Declaration, desired: &mut Desired) -> Presence {
        let Self { workspace, edit, .. } = *self;
        let (root, name) = (&workspace.roots[skill.root], &*skill.name);
        let owners = self.owners.for_name(name);
        let install = workspace.install(skill.root, name);

        if self.may_have_unread_source(skill) {
            desired.is_named = false;
            if install.is_some() {
                desired.state.get_or_insert(State::Installed);
            }
            return Presence::Keep;
        }

        if let Some(rule) = declaration.rule()
            && rule.is_exact
            && rule.state == State::Enabled
            && edit.reconciles_name(rule.line.section.manifest, name)
            && let Some(recipe) = inherit::recipe(workspace, owners, &self.decided, skill)
        {
            // The user's own skill is copied into a project, whose git must not get it.
            let role = workspace.manifests[rule.line.section.manifest].role;
            desired.has_personal_files = root.info.project.is_some() && role != Role::Named;
            return presence_of(recipe);
        }

        if install.is_some_and(|install| !owners.is_reconciled(&install.owner)) {
            return Presence::Keep;
        }
        if desired.is_sourceless {
            desired.complaint = self.needs_source(name, declaration);
        }

        // `name = "disabled"` in place of a source still declares the skill.
        let is_named = declaration.is_declared() || root.spared.iter().any(|spared| spared == name);
        if is_named && install.is_some_and(|install| install.via == Via::Entry) {
            return Presence::Keep;
        }
        let mut claims = workspace.record(skill.root, name).into_iter().flat_map(|record| &record.claims);
        let is_claimed = claims.any(|claim| owners.is_left_alone(&claim.owner));
        match workspace.pruning_section(skill.root) {
            Some(section) if edit.reconciles(section.manifest) && !is_named && !is_claimed => {
                desired.files_owner = owners.of(section.manifest);
                desired.has_personal_files = workspace.manifests[section].named_project.is_some();
                Presence::Evict(Eviction::Pruned)
            }
            _ if install.is_some() => Presence::Uninstall,
            _ => Presence::Keep,
        }
    }

    /// A collection that can't be read may well have this name, so nothing is concluded from its absence.
    fn may_have_unread_source(&self, skill: &SkillId) -> bool {
        let workspace = self.workspace;
        let feeds = workspace.roots[skill.root].copies_from.iter().map(|&(from, _)| from);
        let install = workspace.install(skill.root, &skill.name);
        install.is_none_or(|install| matches!(install.via, Via::Collection | Via::CopyTo))
            && feeds.chain([skill.root]).any(|root| workspace.has_unreadable_collection(root))
    }

    /// `manual`, `frontmatter` and `patch` change the installed copy, so there must be something to install.
    fn needs_source(&self, name: &str, declaration: &Declaration) -> Option<Problem> {
        let manual =
            declaration.rule().filter(|rule| rule.is_exact && rule.state == State::Manual).map(|rule| rule.line);
        let tailored =
            declaration.entries.iter().filter(|(_, entry)| entry.patch.is_some() || !entry.frontmatter.is_empty());
        let mut lines = manual.into_iter().chain(tailored.map(|(line, _)| *line));
        let line = lines.find(|line| self.edit.reconciles(line.section.manifest))?;

        let message =
            t!("`manual`, `frontmatter` and `patch` need a source", "`manual`、`frontmatter` 和 `patch` 需要有来源");
        Some(Problem::new(ErrorKind::NeedsSource, message).within(self.workspace.manifests.position(line)).hint(t!(
            "give it `path`, `url` or `git`; if a collection has renamed or dropped `{name}`, rename or delete the line",
            "请为它指定 `path`、`url` 或 `git`；如果集合中的 `{name}` 已改名或删除，请相应地修改或删除该行"
        )))
    }
}

fn presence_of(recipe: Result<Recipe>) -> Presence {
    match recipe {
        Ok(recipe) => Presence::Install(recipe.into()),
        Err(problem) => Presence::Blocked(problem),
    }
}
