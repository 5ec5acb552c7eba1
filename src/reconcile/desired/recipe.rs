//! From a source's files to the installed ones: first repair and name, then the patch, then the overrides.
//!
//! Invariant: a skill that needs none of these is installed byte for byte, and what is rendered, dsh loads.

use serde_json::Value;

use super::files::set_file;
use super::files::{Files, find_file};
use super::patch::{Patch, PatchConflict};
use super::sourced::SourcedSkill;
use crate::base::content::NewFile;
use crate::base::lines::Collisions;
use crate::base::text::some_of;
use crate::base::{Digest, ErrorKind, Problem, Result, Text, limits, t};
use crate::host::frontmatter::{Head, NO_MODEL, USER, judge};
use crate::host::rewrite::SkillText;
use crate::host::{MAIN, repair};
use crate::state::Via;

/// Everything that decides a skill's installed files.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub name: String,
    pub skill: SourcedSkill,
    /// The source, for people to read.
    pub origin: String,
    pub via: Via,
    pub patch: Option<Patch>,
    /// The entry's `frontmatter` keys.
    pub overrides: Vec<(String, Value)>,
    pub is_manual: bool,
}

/// A skill as it is to be installed.
pub(crate) struct Rendered {
    pub files: Files,
    pub head: Head,
    /// What was repaired or left out.
    pub notes: Vec<Text>,
}

impl Recipe {
    /// The source's files under a name, and nothing more.
    pub fn plain(name: &str, skill: SourcedSkill, origin: String, via: Via) -> Self {
        Self { name: name.into(), skill, origin, via, patch: None, overrides: Vec::new(), is_manual: false }
    }

    /// Other agents know only folders.
    pub fn is_flat(&self) -> bool {
        self.skill.tree.flat && self.via != Via::CopyTo
    }

    /// The frontmatter keys that the manifest decides, with those that make a skill manual.
    pub fn all_overrides(&self) -> Vec<(String, Value)> {
        let mut overrides = self.overrides.clone();
        if self.is_manual {
            overrides.push((NO_MODEL.into(), true.into()));
            if self.skill.tree.head.as_ref().is_some_and(|head| !head.user) {
                overrides.push((USER.into(), true.into()));
            }
        }
        overrides
    }

    /// Equal digests mean equal installed files. The state stores this, so its formula must not change.
    pub fn digest(&self) -> Digest {
        let overrides = self.all_overrides();
        if self.patch.is_none() && overrides.is_empty() {
            return self.skill.tree.identity;
        }
        let overrides = Digest::of(serde_json::to_vec(&overrides).unwrap_or_default());
        let mut parts = vec![("files", self.skill.tree.identity), ("overrides", overrides)];
        parts.extend(self.patch.as_ref().map(|patch| ("patch", patch.digest())));
        Digest::of_list(parts)
    }

    /// The files as the source has them.
    pub fn source_files(&self) -> Files {
        self.skill.tree.files.iter().map(|file| (file.path.clone(), self.skill.source.file(file))).collect()
    }

    /// Whether dsh loads the source's Markdown file, as it is, under this name.
    pub fn needs_no_repair(&self) -> bool {
        self.skill.tree.head.as_ref().is_some_and(|head| head.name == self.name)
    }

    /// The files repaired and named, which is what a patch applies to, and what was repaired.
    pub fn repaired(&self) -> Result<(Files, Vec<Text>)> {
        let mut files = self.source_files();
        if self.needs_no_repair() {
            return Ok((files, Vec::new()));
        }
        let (repaired, fixes) = repair::mend_as(&main_bytes(&files)?, &self.name).map_err(unloadable)?;
        set_main(&mut files, &repaired);
        Ok((files, fixes))
    }

    /// The files with the patch applied, which is what overrides apply to, and what was repaired.
    pub fn patched(&self) -> Result<(Files, Vec<Text>)> {
        let (mut files, notes) = self.repaired()?;
        if let Some(patch) = &self.patch {
            let conflicts = patch.apply(&mut files)?;
            if !conflicts.is_empty() {
                return Err(patch.collision(&conflicts));
            }
        }
        Ok((files, notes))
    }

    /// The files in which the patch and the source collide.
    pub fn patch_conflicts(&self) -> Result<Vec<PatchConflict>> {
        match &self.patch {
            Some(patch) => patch.apply(&mut self.repaired()?.0),
            None => Ok(Vec::new()),
        }
    }

    /// The recipe with its patch made anew on today's source. `settle` gives each file that has a conflict.
    pub fn rebased(&self, settle: impl Fn(&PatchConflict) -> Result<Option<NewFile>>) -> Result<Self> {
        let Some(patch) = &self.patch else { return Ok(self.clone()) };
        let (before, _) = self.repaired()?;
        let mut after = before.clone();
        for conflict in patch.apply(&mut after)? {
            set_file(&mut after, &conflict.versions.path, settle(&conflict)?);
        }
        Ok(Self { patch: Some(Patch::between(patch.path.clone(), &before, &after)?), ..self.clone() })
    }

    /// The recipe with the user's lines wherever they collide and have a place.
    pub fn rebased_as_far_as_possible(&self) -> Result<Self> {
        self.rebased(|conflict| {
            Ok(conflict.settle(Collisions::TakeMine).unwrap_or_else(|_| conflict.versions.theirs.clone()))
        })
    }

    /// Sets the frontmatter keys that the manifest decides.
    pub fn apply_overrides(&self, files: &mut Files) -> Result<()> {
        let overrides = self.all_overrides();
        if overrides.is_empty() {
            return Ok(());
        }
        edit_main(files, |file| overrides.iter().try_for_each(|(key, value)| file.set(key, value)))
    }

    /// Gives the keys that the manifest overrides their own values again, so that the files can become a source.
    pub fn take_back_overrides(&self, files: &mut Files) -> Result<()> {
        let overrides = self.all_overrides();
        if overrides.is_empty() {
            return Ok(());
        }
        let before = main_text(&self.patched()?.0)?;
        edit_main(files, |file| overrides.iter().try_for_each(|(key, _)| file.restore(key, &before)))
    }

    pub fn render(&self) -> Result<Rendered> {
        let tree = &self.skill.tree;
        let (mut files, mut notes) = self.patched()?;
        self.apply_overrides(&mut files)?;
        let head = match &tree.head {
            Some(head) if head.name == self.name && self.digest() == tree.identity => head.clone(),
            _ => match self.check(&main_bytes(&files)?) {
                Ok(head) => head,
                Err(reason) => return Err(unloadable(repair::blame(&main_bytes(&self.source_files())?, reason))),
            },
        };
        if !tree.missing.is_empty() {
            let list = some_of(&tree.missing);
            notes.push(t!("without {list}, which could not be fetched", "缺少无法获取的 {list}"));
        }
        if !tree.left_out.is_empty() {
            notes.push(t!("without {list}", "不含 {list}", list = some_of(&tree.left_out)));
        }
        Ok(Rendered { files, head, notes })
    }

    /// dsh's verdict on a Markdown file that is to be this skill's.
    pub fn check(&self, bytes: &[u8]) -> Result<Head, Text> {
        let head = judge(bytes)?;
        if head.name != self.name {
            return Err(t!("its name would be `{name}`", "它的名称会变成 `{name}`", name = head.name));
        }
        Ok(head)
    }
}

pub(crate) fn unloadable(reason: Text) -> Problem {
    let message = t!("dsh would drop its SKILL.md", "dsh 会丢弃它的 SKILL.md").because(&reason);
    Problem::new(ErrorKind::Frontmatter, message).hint(t!(
        "correct the source, or override the key with `frontmatter = {{ … }}` on its entry",
        "请修正来源，或在条目上用 `frontmatter = {{ … }}` 覆盖该键"
    ))
}

pub(crate) fn main_bytes(files: &[(String, NewFile)]) -> Result<Vec<u8>> {
    let main = find_file(files, MAIN).ok_or_else(|| unloadable(t!("the file is missing", "文件不存在")))?;
    main.content.bytes(limits::SKILL_FILE_BYTES)
}

fn main_text(files: &[(String, NewFile)]) -> Result<SkillText> {
    Ok(SkillText { text: String::from_utf8_lossy(&main_bytes(files)?).into_owned() })
}

pub(crate) fn edit_main(
    files: &mut [(String, NewFile)],
    edit: impl FnOnce(&mut SkillText) -> Result<(), Text>,
) -> Result<()> {
    let mut file = main_text(files)?;
    edit(&mut file).map_err(unloadable)?;
    set_main(files, &file);
    Ok(())
}

fn set_main(files: &mut [(String, NewFile)], file: &SkillText) {
    if let Some((_, main)) = files.iter_mut().find(|(path, _)| path == MAIN) {
        *main = main.with(file.text.as_str());
    }
}
