//! From a source's files to the installed ones: repair and name, then the patch, then overrides.
//!
//! Invariant: a skill that needs none of these is installed byte for byte, and what is rendered, dsh loads.

use serde_json::Value;

use super::Place;
use super::patch::Patch;
use super::supply::{Goods, Supply};
use crate::base::ErrorKind;
use crate::base::content::NewFile;
use crate::base::text::some_of;
use crate::base::{Digest, Problem, Result, Text, limits, t};
use crate::host::frontmatter::{Head, NO_MODEL, USER, judge};
use crate::host::rewrite::SkillText;
use crate::host::{MAIN, repair};
use crate::manifest::State;
use crate::state::Via;

/// A skill's files by path, sorted.
pub(crate) type Files = Vec<(String, NewFile)>;

/// Everything that decides a skill's installed files.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub name: String,
    pub goods: Goods,
    /// The source, for people to read.
    pub origin: String,
    pub via: Via,
    pub patch: Option<Patch>,
    pub overrides: Vec<(String, Value)>,
}

/// A skill as it is to be installed.
pub(crate) struct Rendered {
    /// Sorted by path.
    pub files: Vec<(String, NewFile)>,
    pub head: Head,
    /// What was repaired or left out.
    pub notes: Vec<Text>,
}

pub(crate) fn unloadable(reason: Text) -> Problem {
    Problem::new(ErrorKind::Frontmatter, t!("dsh would drop its SKILL.md", "dsh 会丢弃它的 SKILL.md").because(&reason))
        .hint(t!(
            "correct the source, or override the key with `frontmatter = {{ … }}` on its entry",
            "请修正来源，或在条目上用 `frontmatter = {{ … }}` 覆盖该键"
        ))
}

impl Recipe {
    pub(super) fn plain(name: &str, goods: Goods, origin: String, via: Via) -> Self {
        Self { name: name.into(), goods, origin, via, patch: None, overrides: Vec::new() }
    }

    /// A stronger section's `frontmatter` keys and `patch` win over a weaker one's.
    pub(super) fn declared(
        name: &str,
        goods: Goods,
        supply: &Supply,
        place: &Place,
        state: Option<State>,
        via: Via,
        drafts: &[Patch],
    ) -> Result<Self> {
        let origin = supply.spec.label(goods.source.revision.as_deref());
        let mut recipe = Self::plain(name, goods, origin, via);
        recipe
            .overrides
            .extend(place.rules.entries(name).rev().flat_map(|(.., entry)| entry.frontmatter.iter().cloned()));
        recipe.patch = place
            .rules
            .entries(name)
            .find_map(|(.., entry)| entry.patch.as_deref())
            .map(|path| Patch::read(path, drafts))
            .transpose()?;
        if state == Some(State::Manual) {
            recipe.overrides.push((NO_MODEL.into(), true.into()));
            recipe
                .overrides
                .extend(recipe.goods.tree.head.as_ref().filter(|head| !head.user).map(|_| (USER.into(), true.into())));
        }
        Ok(recipe)
    }

    /// Other agents know only folders.
    pub fn is_flat(&self) -> bool {
        self.goods.tree.flat && self.via != Via::CopyTo
    }

    /// Equal digests mean equal installed files.
    pub fn digest(&self) -> Digest {
        let identity = self.goods.tree.identity;
        if self.patch.is_none() && self.overrides.is_empty() {
            return identity;
        }
        let overrides = Digest::of(serde_json::to_vec(&self.overrides).unwrap_or_default());
        Digest::of_list(
            [("files", identity), ("overrides", overrides)]
                .into_iter()
                .chain(self.patch.as_ref().map(|patch| ("patch", patch.digest()))),
        )
    }

    /// The files as the source has them.
    pub fn raw(&self) -> Vec<(String, NewFile)> {
        self.goods.tree.files.iter().map(|file| (file.path.clone(), self.goods.source.file(file))).collect()
    }

    /// The files repaired and named, which is what a patch applies to.
    pub fn mended(&self) -> Result<(Files, Vec<Text>)> {
        let (mut files, mut notes) = (self.raw(), Vec::new());
        if self.goods.tree.head.as_ref().is_none_or(|head| head.name != self.name) {
            let (mended, fixes) = repair::mend_as(&main_bytes(&files)?, &self.name).map_err(unloadable)?;
            set_main(&mut files, &mended);
            notes = fixes;
        }
        Ok((files, notes))
    }

    /// The files with the patch applied, which is what overrides apply to.
    pub fn patched(&self) -> Result<(Files, Vec<Text>)> {
        let (mut files, notes) = self.mended()?;
        if let Some(patch) = &self.patch
            && let rejected @ [_, ..] = &patch.apply(&mut files)?[..]
        {
            return Err(patch.collision(rejected));
        }
        Ok((files, notes))
    }

    /// The recipe with only the hunks of its patch that still fit, and the files in which others don't.
    pub fn salvaged(&self) -> Result<(Self, Vec<String>)> {
        let Some(patch) = &self.patch else { return Ok((self.clone(), Vec::new())) };
        let (before, _) = self.mended()?;
        let mut after = before.clone();
        let rejected = patch.apply(&mut after)?;
        Ok((Self { patch: Some(Patch::between(patch.path.clone(), &before, &after).0), ..self.clone() }, rejected))
    }

    pub fn render(&self) -> Result<Rendered> {
        let tree = &self.goods.tree;
        let (mut files, mut notes) = self.patched()?;
        if !self.overrides.is_empty() {
            edit_main(&mut files, |file| self.overrides.iter().try_for_each(|(key, value)| file.set(key, value)))?;
        }
        let head = match &tree.head {
            Some(head) if head.name == self.name && self.digest() == tree.identity => head.clone(),
            _ => match self.check(&main_bytes(&files)?) {
                Ok(head) => head,
                Err(reason) => return Err(unloadable(repair::blame(&main_bytes(&self.raw())?, reason))),
            },
        };
        if !tree.missing.is_empty() {
            notes.push(t!(
                "without {list}, which could not be fetched",
                "缺少无法获取的 {list}",
                list = some_of(&tree.missing)
            ));
        }
        if !tree.left_out.is_empty() {
            notes.push(t!("without {list}", "不含 {list}", list = some_of(&tree.left_out)));
        }
        Ok(Rendered { files, head, notes })
    }

    /// dsh's verdict on a Markdown file that is to be this skill's.
    pub fn check(&self, bytes: &[u8]) -> Result<Head, Text> {
        let head = judge(bytes)?;
        if head.name == self.name {
            Ok(head)
        } else {
            Err(t!("its name would be `{name}`", "它的名称会变成 `{name}`", name = head.name))
        }
    }
}

pub(crate) fn main_bytes(files: &[(String, NewFile)]) -> Result<Vec<u8>> {
    let main = files
        .iter()
        .find(|(path, _)| path == MAIN)
        .ok_or_else(|| unloadable(t!("the file is missing", "文件不存在")))?;
    main.1.content.bytes(limits::SKILL_FILE_BYTES)
}

pub(crate) fn edit_main(
    files: &mut [(String, NewFile)],
    edit: impl FnOnce(&mut SkillText) -> Result<(), Text>,
) -> Result<()> {
    let mut file = SkillText { text: String::from_utf8_lossy(&main_bytes(files)?).into_owned() };
    edit(&mut file).map_err(unloadable)?;
    set_main(files, &file);
    Ok(())
}

pub(crate) fn set_main(files: &mut [(String, NewFile)], file: &SkillText) {
    files.iter_mut().filter(|(path, _)| path == MAIN).for_each(|(_, main)| *main = main.with(file.text.as_str()));
}
