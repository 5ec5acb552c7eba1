//! `enable` and `disable`: the smallest edit to a manifest that reaches the state.

use crate::api::{Switch, Target};
use crate::base::pattern::{Patterns, is_pattern};
use crate::base::{ErrorKind, Problem, Remedy, Result, Text, t};
use crate::host::frontmatter::NO_MODEL;
use crate::host::{Scope, name};
use crate::manifest::edit::TableChange;
use crate::manifest::{Entry, State};
use crate::reconcile::Reconciliation;
use crate::state::Via;
use crate::workspace::{Declaration, Edit, RootId, Rule, SkillId, Table, Workspace};

pub(crate) fn toggle(workspace: &Workspace, switches: &[Switch], on: bool) -> Result<Edit> {
    let mut edit = Edit::default();
    for Switch { names, target } in switches {
        let skills = choose(workspace, names, target, on)?;
        let was_off = |skill: &SkillId| workspace.declaration(skill.root, &skill.name).state() == Some(State::Disabled);

        // A pattern is written, or dropped, as a pattern. Single lines then deal with whatever overrides it.
        for pattern in names.iter().filter(|name| is_pattern(name)) {
            write_pattern(workspace, &mut edit, pattern, &skills, target, on)?;
        }
        let edited = workspace.with_edit(&edit)?;
        for skill in &skills {
            // Dropping the pattern may have made it manual again, and a line of its own would undo that.
            let is_manual_again =
                on && was_off(skill) && edited.declaration(skill.root, &skill.name).state() == Some(State::Manual);
            if is_manual_again {
                edit.subjects.insert(skill.name.clone());
            } else {
                switch_skill(&edited, &mut edit, skill, target, on)?;
            }
            // With a scope, the command speaks of that scope, whatever a higher one does.
            let decides_offer = match target.scope {
                None => true,
                Some(scope) => on && scope == Scope::Workspace,
            };
            if decides_offer {
                edit.promises.push((skill.name.clone(), on));
            }
        }
    }
    Ok(edit)
}

/// The skills that are meant, each in the root in which to switch it.
fn choose(workspace: &Workspace, typed: &[String], target: &Target, on: bool) -> Result<Vec<SkillId>> {
    let targeted = workspace.targeted_root(target)?;
    let mut skills = Vec::new();
    for name in workspace.select(&workspace.roots.current, typed)? {
        let root = match targeted {
            Some(root) => root,
            None => deciding_root(workspace, &name, on)?,
        };
        skills.push(SkillId { root, name });
    }
    Ok(skills)
}

/// The root in which a switch decides what dsh offers here.
fn deciding_root(workspace: &Workspace, name: &str, on: bool) -> Result<RootId> {
    let highest = |is_it: &dyn Fn(RootId) -> bool| workspace.roots.current.iter().copied().find(|&root| is_it(root));
    let has_copy_on = |root| workspace.copies(root, name).any(|entry| entry.on);
    // What a manifest declares counts as on even if it is not installed yet, since this run installs it.
    let will_be_on = |root| {
        let declaration = workspace.declaration(root, name);
        let is_wanted = !matches!(declaration.state(), None | Some(State::Disabled | State::Absent));
        has_copy_on(root) || (is_wanted && declaration.is_declared())
    };
    let mentioning = || highest(&|root| workspace.mentions(root, name));
    let root = if on { mentioning() } else { highest(&will_be_on).or_else(mentioning) };
    let Some(root) = root else { return workspace.root_of(Scope::Global) };

    // An undeclared skill that other agents or the team share is turned off for dsh alone, by a mask above it.
    let is_managed = workspace.declaration(root, name).state().is_some() || workspace.record(root, name).is_some();
    match workspace.roots[root].scope() {
        Scope::Bundled => workspace.root_of(Scope::Global),
        // To enable a copy that is still on is to lift the global mask. One that is off is renamed where it is.
        Scope::Agents if !is_managed && (!on || has_copy_on(root)) => workspace.root_of(Scope::Global),
        Scope::WorkspaceAgents if !is_managed && !on => workspace.root_of(Scope::Workspace),
        _ => Ok(root),
    }
}

fn write_pattern(
    workspace: &Workspace,
    edit: &mut Edit,
    pattern: &str,
    skills: &[SkillId],
    target: &Target,
    on: bool,
) -> Result<()> {
    let matcher = Patterns::new([pattern])?;
    let mut done = Vec::new();
    for skill in skills.iter().filter(|skill| matcher.is_match(&skill.name)) {
        let table = workspace.table_for(skill.root, &skill.name, target)?;
        if done.contains(&(table.manifest, skill.root)) {
            continue;
        }
        done.push((table.manifest, skill.root));
        let mut entries = table.section.iter().flat_map(|&section| &workspace.manifests[section].entries);
        match (entries.find(|entry| entry.key == pattern).and_then(|entry| entry.state), on) {
            (Some(State::Disabled), true) => edit.set_state(&table, pattern, None),
            // A pattern that makes skills manual stays, so that they are manual again when they are turned on.
            (Some(State::Manual), false) | (_, true) => {}
            (_, false) => edit.set_state(&table, pattern, Some(State::Disabled)),
        }
    }
    Ok(())
}

/// Makes the manifests say that one skill is on, or off.
pub(super) fn switch_skill(
    workspace: &Workspace,
    edit: &mut Edit,
    skill: &SkillId,
    target: &Target,
    on: bool,
) -> Result<()> {
    let name = &*skill.name;
    name::check(name)?;
    let declaration = workspace.declaration(skill.root, name);
    let table = workspace.table_for(skill.root, name, target)?;
    let own_entry = declaration.entry_in(table.section);
    let own_state = own_entry.and_then(|entry| entry.state);

    // A manual skill that is turned off and on is still manual.
    let is_off = declaration.state() == Some(State::Disabled);
    let is_kept_manual = own_entry.is_some_and(keeps_manual) && declaration.source().is_some();
    let wanted = match on {
        false => State::Disabled,
        true if is_off && (is_kept_manual || declaration.is_manual_when_on()) => State::Manual,
        true => State::Enabled,
    };
    if let Some(rule) = declaration.rule()
        && rule.state != wanted
        && workspace.outranks(skill.root, rule.line.section, &table)
    {
        return Err(overridden(workspace, name, &rule));
    }
    edit.reconciled.insert(table.manifest);
    edit.subjects.insert(skill.name.clone());
    if declaration.rule().is_some_and(|rule| rule.state == wanted) {
        return Ok(());
    }

    let is_missing = on && !is_available(workspace, skill);
    if is_missing {
        edit.notes.push(missing_note(workspace, skill));
    }
    let remembers_manual = own_state == Some(State::Manual) && !on && declaration.source().is_some();
    // A line that enables what is not there would only make the manifest wrong.
    if remembers_manual || (!is_missing && needs_line(workspace, skill, &declaration, &table, wanted)) {
        edit.set_state(&table, name, Some(wanted));
    } else if own_state.is_some() {
        edit.set_state(&table, name, None);
    }
    if remembers_manual {
        edit.change(&table, TableChange::KeepManual { name: name.into(), is_kept: true });
    } else if is_kept_manual && on {
        edit.change(&table, TableChange::KeepManual { name: name.into(), is_kept: false });
    }
    Ok(())
}

/// `disabled` replaces `manual` in an entry, so the entry remembers that by the frontmatter key which means the same.
fn keeps_manual(entry: &Entry) -> bool {
    entry.state == Some(State::Disabled)
        && entry.frontmatter.iter().any(|(key, value)| key == NO_MODEL && *value == true)
}

/// Whether there is anything to turn on: a source, files, or a plugin's skill.
fn is_available(workspace: &Workspace, skill: &SkillId) -> bool {
    let name = &*skill.name;
    let will_have_it = |&root: &RootId| {
        let is_absent = root != skill.root && workspace.declaration(root, name).state() == Some(State::Absent);
        workspace.has_skill(root, name) && !is_absent
    };
    has_source(workspace, skill)
        || workspace.plugin_skills.offers(name)
        || workspace.roots.current.iter().any(will_have_it)
}

/// A member of a collection that can't be read just now still has its source.
fn has_source(workspace: &Workspace, skill: &SkillId) -> bool {
    let is_member = workspace.install(skill.root, &skill.name).is_some_and(|install| install.via == Via::Collection);
    workspace.declaration(skill.root, &skill.name).source().is_some()
        || (is_member && workspace.has_unreadable_collection(skill.root))
}

/// Whether the skill's own line in `table` has to give the state, or the skill has it without.
fn needs_line(workspace: &Workspace, skill: &SkillId, declaration: &Declaration, table: &Table, wanted: State) -> bool {
    let (root, name) = (skill.root, &*skill.name);
    let via = workspace.install(root, name).map(|install| install.via);
    let has_source = has_source(workspace, skill);

    if via == Some(Via::Inherited) && holds_users_work(workspace, skill) {
        return true;
    }
    // Without a source, the line may be all that keeps the skill from being uninstalled or pruned.
    let would_be_pruned = workspace.pruning_section(root).is_some() && workspace.copies(root, name).next().is_some();
    let is_only_declaration = !has_source && declaration.entry_in(table.section).is_some();
    if is_only_declaration && via != Some(Via::Inherited) && (via == Some(Via::Entry) || would_be_pruned) {
        return true;
    }
    let is_own_line = |rule: &&Rule| rule.is_exact && Some(rule.line.section) == table.section;
    match declaration.rules.iter().find(|rule| !is_own_line(rule)) {
        Some(rule) if rule.state == State::Enabled && wanted == State::Enabled => {
            !has_source && !is_on_without_line(workspace, skill, declaration)
        }
        Some(rule) => rule.state != wanted,
        None if wanted == State::Manual => true,
        None if wanted == State::Enabled => !has_source && !is_on_without_line(workspace, skill, declaration),
        // Without the line that made a copy here, the skill is as it is below.
        None => {
            via != Some(Via::Inherited)
                || workspace.offered(&workspace.roots[root].below, name, &Default::default()).is_some()
        }
    }
}

/// A copy of a lower scope's skill stays for as long as a line names it, if it has edits or own files.
fn holds_users_work(workspace: &Workspace, skill: &SkillId) -> bool {
    let pending = Reconciliation::of_pending(workspace, Some([skill.name.clone()].into_iter().collect()));
    pending.skills.iter().any(|facts| facts.id == *skill && facts.has_users_work(workspace))
}

/// Whether dsh would offer a skill that has no source here, once what we did to turn it off is reverted.
fn is_on_without_line(workspace: &Workspace, skill: &SkillId, declaration: &Declaration) -> bool {
    let (root, name) = (&workspace.roots[skill.root], &*skill.name);
    let hold = workspace.record(skill.root, name).and_then(|record| record.hold.as_ref());
    if root.scan.is_masked(name) && !hold.is_some_and(|hold| hold.masked) {
        return false;
    }
    // An install goes with its last line, so only other copies count.
    let installed = workspace.install(skill.root, name).map(|install| &install.file_name);
    let mut copies = workspace.copies(skill.root, name).filter(|entry| Some(&entry.file_name) != installed);
    if copies.any(|entry| entry.on || hold.is_some_and(|hold| hold.renamed.contains(&entry.file_name))) {
        return true;
    }
    // A skill that is manual below, and not off here, is being enabled for this scope, which takes a copy of its own.
    let lower =
        root.below.iter().map(|&lower| workspace.declaration(lower, name)).find(|lower| lower.state().is_some());
    let lower_state = lower.and_then(|lower| lower.state());
    if lower_state == Some(State::Manual) && declaration.state() != Some(State::Disabled) {
        return false;
    }
    lower_state != Some(State::Disabled) && workspace.offered(&root.below, name, &Default::default()).is_some()
}

fn missing_note(workspace: &Workspace, skill: &SkillId) -> Text {
    let name = &skill.name;
    match workspace.dormant_layer(skill.root, name) {
        Some(layer) => t!(
            "{name} is not installed; `dsh-skills layer on {layer}` may bring it",
            "{name} 尚未安装；`dsh-skills layer on {layer}` 也许能装上它"
        ),
        None => t!("{name} is not installed; add it first", "{name} 尚未安装；请先添加它"),
    }
}

pub(super) fn overridden(workspace: &Workspace, name: &str, rule: &Rule) -> Problem {
    let (position, state) = (workspace.manifests.position(rule.line), rule.state.key());
    let message = t!(
        "{position} sets it to `{state}`, which would override this edit",
        "{position} 将它设为 `{state}`，会覆盖这次修改"
    );
    let remedy = match workspace.manifests.layer_of(rule.line.section) {
        Some(layer) => Remedy::SwitchLayerOff(layer.into()),
        None => Remedy::Advice(t!("change that line", "请修改该行")),
    };
    Problem::new(ErrorKind::Overridden, message).remedy(remedy).blocking(name)
}
