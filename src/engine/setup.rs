//! `init`: starts a manifest, or links the user's to one in their dotfiles.

use std::path::Path;

use super::{Engine, Options, Report, Target};
use crate::base::ErrorKind;
use crate::base::{Problem, Result, paths, t};
use crate::manifest::set::Role;
use crate::plan::Side;
use crate::transaction::{Item, Op};

fn template(scope: &str) -> String {
    format!(
        "# The skills that dsh offers. After an edit, run `dsh-skills apply`.\n\
         #   review  = {{ path = \"my-skills/review\" }}\n\
         #   pdf     = {{ git = \"https://github.com/anthropics/skills\", subdir = \"skills/pdf\" }}\n\
         #   scratch = \"disabled\"\n\
         version = 1\n\n[{scope}.skills]\n"
    )
}

impl Engine {
    /// Starts the user's manifest, or with `shared` the project's, unless it exists.
    pub fn init(&self, shared: bool, options: &Options) -> Result<Report> {
        self.run_edit("init", options, |draft| {
            draft.open(self, &Target { scope: None, shared })?;
            let Some(loaded) =
                (if shared { draft.view.manifests.first_mut() } else { draft.view.manifests.last_mut() })
            else {
                return Ok(());
            };
            if loaded.manifest.document.on_disk.is_some() {
                draft.extra.report.notes.push(t!(
                    "{path} exists already",
                    "{path} 已存在",
                    path = self.env.show(loaded.path())
                ));
                return Ok(());
            }
            loaded.rewrite(&self.env, template(if shared { "workspace" } else { "global" }))
        })
    }

    /// Makes `file` the user's manifest, starting it if it is not there, and applies it.
    pub fn link(&self, file: &Path, options: &Options) -> Result<Report> {
        let file = Some(self.env.path(file))
            .map(|path| if path.is_dir() { path.join("skills.toml") } else { path })
            .unwrap_or_default();
        let (engine, link) = (self.in_folder(&self.env.cwd).with_manifest(&file), self.env.user_manifest());
        let is_forced = options.side == Side::Source;
        engine.run_edit(&format!("init --link {}", self.env.show(&file)), &Options { side: Side::Neither, ..options.clone() }, |draft| {
            draft.open(&engine, &Target::default())?;
            let Some(loaded) = draft.view.manifests.last_mut() else { return Ok(()) };
            if loaded.manifest.document.on_disk.is_none() {
                if link.is_symlink() && paths::real(&link) != loaded.path() && !draft.applied.roots.is_empty() && !is_forced {
                    let file = self.env.show(&file);
                    return Err(Problem::new(ErrorKind::NotFound, t!("{file} does not exist, and an empty manifest would remove your skills", "{file} 不存在，改用空清单会移除你的技能"))
                        .hint(t!("check the path, or pass --force to start afresh", "请检查路径，或加上 --force 重新开始")));
                }
                loaded.rewrite(&self.env, template("global"))?;
            }
            (loaded.role, loaded.active) = (Role::User, true);
            if paths::real(&link) == loaded.path() {
                return Ok(());
            }
            let is_untouched = || std::fs::read_to_string(&link).is_ok_and(|text| text == template("global"));
            if link.is_file() && !link.is_symlink() && !is_forced && !is_untouched() {
                let (link, folder) = (self.env.show(&link), self.env.show(loaded.manifest.folder()));
                return Err(Problem::new(ErrorKind::Exists, t!("{link} is a manifest of its own", "{link} 已经是一份独立的清单")).hint(t!(
                    "move it to {folder}, with its skills.lock, my-skills, vendor and patches, and run this again; or pass --force to send it to history",
                    "请将它连同 skills.lock、my-skills、vendor 和 patches 一起移到 {folder} 后重试；或加上 --force 将它移入历史"
                )));
            }
            let link = paths::real(&self.env.dsh_home).join("skills.toml");
            draft.extra.ops.extend(paths::occupied(&link).then(|| Op::remove(link.clone(), Vec::new())));
            draft.extra.ops.push(Op::put(link, Item::Link(file.clone())));
            Ok(())
        })
    }
}
