//! `init`: starts a manifest, or links the user's to one in their dotfiles.

use std::path::Path;

use crate::api::Side;
use crate::base::{ErrorKind, Problem, Result, paths, t};
use crate::transaction::{Item, Op};
use crate::workspace::{Edit, Workspace};

fn template(scope: &str) -> String {
    format!(
        "# The skills that dsh offers. After an edit, run `dsh-skills apply`.\n\
         #   review  = {{ path = \"my-skills/review\" }}\n\
         #   pdf     = {{ git = \"https://github.com/anthropics/skills\", subdir = \"skills/pdf\" }}\n\
         #   scratch = \"disabled\"\n\
         version = 1\n\n[{scope}.skills]\n"
    )
}

/// Starts the user's manifest, or with `shared` the project's, unless it says something already.
pub(crate) fn init(workspace: &Workspace, shared: bool) -> Result<Edit> {
    let manifest = workspace.default_manifest(shared)?;
    let file = &workspace.manifests[manifest];
    let mut edit = Edit::default();
    if !file.is_blank() {
        edit.notes.push(t!("{path} exists already", "{path} 已存在", path = workspace.env.show(file.path())));
    } else {
        edit.new_manifests.insert(manifest, file.comments() + &template(if shared { "workspace" } else { "global" }));
    }
    Ok(edit)
}

/// Links the user's manifest to `file`, which is the workspace's only manifest, and applies it.
pub(crate) fn link(workspace: &Workspace, file: &Path, is_forced: bool) -> Result<Edit> {
    let env = &workspace.env;
    let manifest = workspace.default_manifest(false)?;
    let (target, link) = (&workspace.manifests[manifest], env.user_manifest());
    let is_linked = paths::real(&link) == target.path();
    // `--force` is about the manifest that is in the way, and not about anyone's edits.
    let mut edit = Edit { reconciled: [manifest].into(), side: Some(Side::Neither), ..Edit::default() };

    if target.is_blank() {
        if !target.exists() && link.is_symlink() && !is_linked && !workspace.state.roots.is_empty() && !is_forced {
            let file = env.show(file);
            let message = t!(
                "{file} does not exist, and an empty manifest would manage none of your skills",
                "{file} 不存在，改用空清单后你的技能将不再受管理"
            );
            return Err(Problem::new(ErrorKind::NotFound, message)
                .hint(t!("check the path, or pass --force to start afresh", "请检查路径，或加上 --force 重新开始")));
        }
        edit.new_manifests.insert(manifest, target.comments() + &template("global"));
    }
    if is_linked {
        return Ok(edit);
    }

    let is_untouched = || std::fs::read_to_string(&link).is_ok_and(|text| text == template("global"));
    if link.is_file() && !link.is_symlink() && !is_forced && !is_untouched() {
        let (link, folder) = (env.show(&link), env.show(target.folder()));
        return Err(Problem::new(ErrorKind::Exists, t!("{link} is a manifest of its own", "{link} 已经是一份独立的清单")).hint(t!(
            "move it to {folder}, with its skills.lock, my-skills, vendor and patches, and run this again; or pass --force to send it to history",
            "请将它连同 skills.lock、my-skills、vendor 和 patches 一起移到 {folder} 后重试；或加上 --force 将它移入历史"
        )));
    }
    let link = paths::real(&env.dsh_home).join("skills.toml");
    if paths::occupied(&link) {
        edit.writes.push(Op::remove(link.clone(), Vec::new()));
    }
    edit.writes.push(Op::put(link, Item::Link(file.to_owned())));
    Ok(edit)
}
