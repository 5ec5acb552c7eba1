//! The manifests as a run would leave them, and whatever else an edit wants done in that run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::survey::{Survey, Target};
use super::{Engine, Report};
use crate::base::ErrorKind;
use crate::base::{Digest, Problem, Result, Text, paths, t};
use crate::manifest::edit::Editor;
use crate::manifest::set::{ManifestFile, ManifestSet, Role};
use crate::plan::Carried;
use crate::resolve::patch::Patch;
use crate::resolve::supply::Policy;
use crate::source::{Network, Source, Sources};
use crate::state::{Pause, StoredState};
use crate::transaction::{Op, Staging};

pub(super) struct Draft {
    pub view: ManifestSet,
    pub applied: StoredState,
    /// The layers switched by hand, after this run.
    pub layers: BTreeMap<String, bool>,
    pub policy: Policy,
    pub sources: Sources,
    pub extra: Extra,
    /// Present in the last study of a run that may write.
    pub staging: Option<Staging>,
    is_set_aside: bool,
}

#[derive(Default)]
pub(super) struct Extra {
    /// Writes outside the roots' plan, made before it.
    pub ops: Vec<Op>,
    /// The sources that those writes create, by path.
    pub stand_ins: Vec<(PathBuf, Arc<Source>)>,
    /// The skills in existing sources that they change, by path.
    pub rewritten: Vec<(PathBuf, Arc<Source>)>,
    pub patches: Vec<Patch>,
    pub evicted: Vec<(PathBuf, String)>,
    pub carried: Vec<Carried>,
    /// The skills that the edit is about.
    pub names: Vec<String>,
    /// Whether to call the run off if one of those skills can't be installed.
    pub all_or_nothing: bool,
    /// The start of the run's report.
    pub report: Report,
}

/// Collects the edits of one pass over a survey.
pub(super) struct Pen<'d> {
    editors: Vec<(PathBuf, Option<Editor>)>,
    pub extra: &'d mut Extra,
}

impl Pen<'_> {
    /// Makes the run reconcile this manifest.
    pub fn touch(&mut self, loaded: &ManifestFile) -> usize {
        self.editors.iter().position(|(path, _)| path == loaded.path()).unwrap_or_else(|| {
            self.editors.push((loaded.path().to_owned(), None));
            self.editors.len() - 1
        })
    }

    pub fn editor(&mut self, loaded: &ManifestFile) -> Result<&mut Editor> {
        let index = self.touch(loaded);
        match &mut self.editors[index].1 {
            Some(editor) => Ok(editor),
            none => Ok(none.insert(Editor::new(&loaded.manifest.document.text)?)),
        }
    }

    pub fn note(&mut self, note: Text) {
        self.extra.report.notes.push(note);
    }
}

impl Draft {
    /// What `undo` reversed for a manifest that still reads as it did then.
    pub fn pause(&self, loaded: &ManifestFile) -> Option<&Pause> {
        let pause = self.applied.machine.pauses.get(loaded.path())?;
        (pause.manifest == Digest::of(&loaded.manifest.document.text)).then_some(pause)
    }

    pub fn load(engine: &Engine, network: Network) -> Result<Self> {
        let state = StoredState::path(&engine.env);
        let (view, (applied, ())) = rayon::join(
            || ManifestSet::load(&engine.env, engine.file.as_deref()),
            || rayon::join(|| StoredState::load(&state), || engine.caches.readings.load()),
        );
        let (view, (applied, is_damaged)) = (view?, applied?);
        let mut extra = Extra::default();
        if is_damaged {
            extra.report.notes.push(t!(
                "{path} was damaged; skills that match their source are adopted again",
                "{path} 已损坏；与来源一致的技能会被重新接管",
                path = state.display()
            ));
        }
        Ok(Self {
            view,
            layers: applied.machine.layers.clone(),
            applied,
            policy: Policy::default(),
            sources: engine.sources(network),
            extra,
            staging: None,
            is_set_aside: false,
        })
    }

    /// Readies the draft for an edit: missing manifests are started, and none is reconciled until it is touched.
    pub fn open(&mut self, engine: &Engine, target: &Target) -> Result<()> {
        let env = &engine.env;
        let refused = std::mem::take(&mut self.view.problems).pop();
        let has =
            |view: &ManifestSet, path: &Path| view.manifests.iter().any(|loaded| loaded.path() == paths::real(path));
        let own = engine.file.clone().unwrap_or_else(|| env.user_manifest());
        if !has(&self.view, &own) {
            let role = if paths::real(&own) == paths::real(&env.user_manifest()) { Role::User } else { Role::Named };
            self.view.manifests.push(ManifestFile::start(env, &own, role)?);
        }
        let project = env.project().join("skills.toml");
        if target.shared && engine.file.is_none() && !has(&self.view, &project) {
            self.view
                .manifests
                .insert(0, refused.map_or_else(|| ManifestFile::start(env, &project, Role::Found), Err)?);
        }
        self.set_aside();
        Ok(())
    }

    /// Leaves every manifest that exists alone until it is touched.
    pub fn set_aside(&mut self) {
        self.view.problems.clear();
        if !std::mem::replace(&mut self.is_set_aside, true) {
            self.view.manifests.iter_mut().for_each(|loaded| loaded.active = false);
        }
    }

    /// One pass of edits. A later pass sees the manifests as this one leaves them.
    pub fn edit<T>(&mut self, engine: &Engine, pass: impl FnOnce(&Survey, &mut Pen) -> Result<T>) -> Result<T> {
        let mut pen = Pen { editors: Vec::new(), extra: &mut self.extra };
        let result = pass(&Survey::new(engine, &self.view, &self.applied, &self.layers, &self.sources), &mut pen)?;
        for (path, editor) in pen.editors {
            for loaded in self.view.manifests.iter_mut().filter(|loaded| loaded.path() == path).collect::<Vec<_>>() {
                editor.as_ref().map(|editor| loaded.rewrite(&engine.env, editor.text())).transpose()?;
                loaded.active = true;
                if loaded.edited && loaded.manifest.document.on_disk.is_some() && !is_writable(&path) {
                    return Err(Problem::new(
                        ErrorKind::ReadOnly,
                        t!("{path} is read-only", "{path} 是只读的", path = path.display()),
                    )
                    .hint(t!(
                        "make the change where that file comes from, then run `dsh-skills apply`",
                        "请在该文件的出处修改，再运行 `dsh-skills apply`"
                    )));
                }
            }
        }
        Ok(result)
    }

    /// Refuses to go on without a manifest.
    pub fn require_manifest(&mut self, engine: &Engine) -> Result<()> {
        if !self.view.manifests.is_empty() {
            return Ok(());
        }
        let path = engine.file.clone().unwrap_or_else(|| engine.env.user_manifest());
        Err(self.view.problems.pop().unwrap_or_else(|| {
            Problem::new(
                ErrorKind::NoManifest,
                t!("there is no manifest at {path}", "{path} 处没有清单", path = path.display()),
            )
            .hint(t!(
                "start one with `dsh-skills init`, or take over your skills with `dsh-skills import`",
                "请用 `dsh-skills init` 新建，或用 `dsh-skills import` 接管现有技能"
            ))
        }))
    }
}

/// Whether the file, if there is one, and its folder are meant to be written, and may be.
pub(super) fn is_writable(path: &Path) -> bool {
    let folder = path.parent().filter(|folder| folder.exists());
    #[cfg(unix)]
    let is_allowed = folder.is_none_or(|folder| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok());
    #[cfg(not(unix))]
    let is_allowed = folder.is_none_or(Path::is_dir);
    is_allowed && !std::fs::metadata(path).is_ok_and(|meta| meta.permissions().readonly())
}
