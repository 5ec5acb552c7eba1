//! Every skill that dsh finds here, with what dsh makes of it.

use std::path::PathBuf;

use crate::api::{Listing, Skill, Status};
use crate::base::{Text, t};
use crate::host::Scope;
use crate::host::frontmatter::Head;
use crate::host::plugin_skills::PluginSkill;
use crate::host::scan::Entry;
use crate::workspace::{Holder, RootId, Winner, Workspace};

pub(crate) fn listing(workspace: &Workspace) -> Listing {
    let roots = workspace.roots.current.iter().map(|&root| &workspace.roots[root]);
    let mut listing = Listing {
        skills: workspace.current_entries().map(|(root, entry)| describe(workspace, root, entry)).collect(),
        problems: roots.clone().flat_map(|root| &root.scan.hazards).map(|hazard| hazard.problem.clone()).collect(),
        roots: roots.map(|root| (root.scope(), root.dsh_path.clone())).collect(),
    };
    if workspace.is_catalog_down() {
        listing.skills.iter_mut().for_each(|skill| skill.offered = false);
    }
    listing.skills.extend(workspace.plugin_skills.by_name.values().map(|skill| describe_plugins(workspace, skill)));
    listing
}

/// Keeps the skills whose name or description holds every word of `query`.
pub(crate) fn filter(listing: &mut Listing, query: &str) {
    for word in query.split_whitespace().map(str::to_lowercase) {
        listing.skills.retain(|skill| {
            skill.name.to_lowercase().contains(&word) || skill.description.to_lowercase().contains(&word)
        });
    }
}

/// A copy in a root.
pub(super) fn describe(workspace: &Workspace, id: RootId, entry: &Entry) -> Skill {
    let root = &workspace.roots[id];
    let mut skill = unranked(entry.name(), entry.head(), root.scope(), entry.main(&root.dsh_path));
    match &entry.verdict {
        _ if !entry.on => {}
        Err(reason) => {
            skill.status = Status::Invalid;
            skill.reason = Some(reason.clone());
        }
        Ok(head) => {
            let is_winner = |winner: &Winner| match winner {
                Winner::Root(at, _) => {
                    *at == id
                        && workspace.winner_in(id, &head.name).is_some_and(|first| first.file_name == entry.file_name)
                }
                Winner::Plugin(_) => false,
            };
            rank(workspace, &mut skill, head, is_winner);
        }
    }
    skill
}

/// A skill that only dsh can see.
pub(super) fn describe_plugins(workspace: &Workspace, PluginSkill { head, path, .. }: &PluginSkill) -> Skill {
    let mut skill = unranked(&head.name, Some(head), Scope::Plugin, path.clone().unwrap_or_default());
    rank(workspace, &mut skill, head, |winner| matches!(winner, Winner::Plugin(_)));
    skill
}

/// A skill that counts as off until [`rank`] says otherwise.
fn unranked(name: &str, head: Option<&Head>, scope: Scope, path: PathBuf) -> Skill {
    Skill {
        name: name.into(),
        description: head.map(|head| head.description.clone()).unwrap_or_default(),
        tokens: head.map_or(0, |head| head.tokens),
        status: Status::Disabled,
        offered: false,
        reason: None,
        masked_in: None,
        scope,
        path,
    }
}

/// Gives a skill that dsh loads its status among the other copies of its name.
fn rank(workspace: &Workspace, skill: &mut Skill, head: &Head, is_this_copy: impl Fn(&Winner) -> bool) {
    let winner = workspace.winner(&workspace.roots.current, &head.name, &Default::default());
    let (status, reason): (Status, Option<Text>) = match winner.filter(|winner| !is_this_copy(winner)) {
        Some(Winner::Root(root, Holder::Mask)) => {
            let scope = workspace.roots[root].scope();
            skill.masked_in = Some(scope);
            (Status::Disabled, Some(t!("masked in {scope}", "在 {scope} 中被屏蔽")))
        }
        Some(Winner::Root(root, _)) => {
            let file = workspace.winner_in(root, &head.name).map(|entry| entry.main(&workspace.roots[root].dsh_path));
            let path = workspace.env.show(&file.unwrap_or_default());
            (Status::Shadowed, Some(t!("dsh takes {path}", "dsh 采用 {path}")))
        }
        Some(Winner::Plugin(_)) => {
            let reason = t!(
                "dsh takes the one from a plugin or `customSkillDirs`",
                "dsh 采用来自插件或 `customSkillDirs` 的同名技能"
            );
            (Status::Shadowed, Some(reason))
        }
        None if head.model => (Status::Active, None),
        None if head.user => (Status::Manual, None),
        None => {
            let reason =
                t!("its frontmatter hides it from the model and the user", "其 frontmatter 对模型和用户都隐藏了它");
            (Status::Disabled, Some(reason))
        }
    };
    skill.offered = matches!(status, Status::Active | Status::Manual);
    skill.status = status;
    skill.reason = reason;
}
