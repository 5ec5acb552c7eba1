//! Keeps a watch on each folder that matters, and sorts the events that matter from those that don't.
//!
//! No watch is recursive, so none is spent on `node_modules` or on anything else that we did not install.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use notify::event::ModifyKind;
use notify::{Config, EventKind, EventKindMask, PathOp, RecommendedWatcher, Watcher};

use super::Message;
use crate::base::{HashMap, HashSet, paths};
use crate::engine::Leads;

#[derive(Default)]
pub(super) struct Events {
    /// Where the watcher will send events. Taken when it starts.
    sender: Option<Sender<Message>>,
    watcher: Option<RecommendedWatcher>,
    /// Each watched folder by its real path, with the other paths that it is known by.
    watched: HashMap<PathBuf, Vec<PathBuf>>,
    aliases: HashSet<PathBuf>,
    /// Folders in which every name matters.
    folders: HashSet<PathBuf>,
    /// Single paths that matter, with the folders above them.
    paths: HashSet<PathBuf>,
    manifests: Vec<PathBuf>,
    changed: HashSet<PathBuf>,
    /// Paths at which a folder came or went, so that the watches at and below them are void.
    replaced: HashSet<PathBuf>,
    is_manifest_touched: bool,
    is_lost: bool,
}

impl Events {
    /// Without a sender, nothing is ever watched.
    pub fn new(sender: Option<Sender<Message>>) -> Self {
        Self { sender, ..Self::default() }
    }

    /// Says whether the event matters.
    pub fn note(&mut self, event: notify::Result<notify::Event>) -> bool {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            self.replaced.extend(self.watched.keys().cloned());
            self.is_lost = true;
            return true;
        };
        let is_structural =
            matches!(event.kind, EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        let mut matters = false;
        for real in event.paths.into_iter().filter(|_| !event.kind.is_access()) {
            let others = real.parent().and_then(|parent| self.watched.get(parent)).into_iter().flatten();
            let known_as: Vec<_> = others.filter_map(|alias| Some(alias.join(real.file_name()?))).collect();
            for path in known_as.into_iter().chain([real]) {
                let is_ours = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".dsh-skills-"));
                if !is_ours
                    && (self.paths.contains(&path) || path.parent().is_some_and(|parent| self.folders.contains(parent)))
                {
                    matters = true;
                    self.is_manifest_touched |= self.manifests.contains(&path);
                    self.replaced.extend(is_structural.then(|| path.clone()));
                    self.changed.insert(path);
                }
            }
        }
        matters
    }

    pub fn is_manifest_touched(&self) -> bool {
        self.is_manifest_touched
    }

    /// Since the last call: the paths that changed, whether a manifest was one, and whether events were lost.
    pub fn take(&mut self) -> (HashSet<PathBuf>, bool, bool) {
        use std::mem::take;
        (take(&mut self.changed), take(&mut self.is_manifest_touched), take(&mut self.is_lost))
    }

    /// Watches what the last good run depends on. Says whether a folder went unwatched until now, in
    /// which case it counts as changed. After an error, nothing is watched any more.
    pub fn follow(&mut self, manifests: &[PathBuf], leads: Option<(Leads, HashSet<PathBuf>)>) -> notify::Result<bool> {
        if let Some(sender) = self.sender.take() {
            let forward = move |event| drop(sender.send(Message::Event(event)));
            self.watcher =
                Some(RecommendedWatcher::new(forward, Config::default().with_event_kinds(EventKindMask::CORE))?);
        }
        let Some(mut watcher) = self.watcher.take() else { return Ok(false) };
        self.manifests = manifests.iter().flat_map(|path| [path.clone(), paths::real(path)]).collect();
        let mut singles = self.manifests.clone();
        if let Some((leads, folders)) = leads {
            self.paths.clear();
            self.folders = folders;
            self.folders.extend(leads.folders);
            singles.extend(leads.paths);
        }
        for path in &singles {
            let fresh: Vec<_> =
                path.ancestors().take_while(|path| !self.paths.contains(*path)).map(Path::to_owned).collect();
            self.paths.extend(fresh);
        }
        let is_behind = self.rewatch(&mut watcher)?;
        self.watcher = Some(watcher);
        Ok(is_behind)
    }

    fn rewatch(&mut self, watcher: &mut RecommendedWatcher) -> notify::Result<bool> {
        let holders: HashSet<_> = self.paths.iter().filter_map(|path| path.parent()).collect();
        let mut replaced = std::mem::take(&mut self.replaced);
        replaced.retain(|path| {
            self.folders.contains(path) || holders.contains(path.as_path()) || self.watched.contains_key(path)
        });
        let is_replaced =
            |path: &PathBuf| !replaced.is_empty() && path.ancestors().any(|ancestor| replaced.contains(ancestor));
        let is_wanted = |path: &PathBuf| self.folders.contains(path) || holders.contains(path.as_path());
        let is_void = |real: &PathBuf, aliases: &mut Vec<PathBuf>| {
            aliases.iter().chain([real]).any(is_replaced) || !aliases.iter().chain([real]).any(is_wanted)
        };
        let mut ops = Vec::new();
        for (real, aliases) in self.watched.extract_if(is_void) {
            aliases.iter().for_each(|alias| _ = self.aliases.remove(alias));
            ops.push(PathOp::unwatch(real));
        }
        let mut is_behind = false;
        for folder in self.folders.iter().map(PathBuf::as_path).chain(holders) {
            if self.watched.contains_key(folder) || self.aliases.contains(folder) || !folder.is_dir() {
                continue;
            }
            let real = paths::real(folder);
            ops.extend((!self.watched.contains_key(&real)).then(|| PathOp::watch_non_recursive(real.clone())));
            let aliases = self.watched.entry(real.clone()).or_default();
            if real != folder {
                aliases.push(folder.to_owned());
                self.aliases.insert(folder.to_owned());
            }
            self.changed.insert(folder.to_owned());
            is_behind = true;
        }
        // A folder that has gone again, or that may not be read, is no reason to give up on the rest.
        while !ops.is_empty()
            && let Err(error) = watcher.update_paths(std::mem::take(&mut ops))
        {
            if matches!(error.source.kind, notify::ErrorKind::MaxFilesWatch) {
                return Err(error.source);
            }
            ops = error.remaining;
        }
        Ok(is_behind)
    }
}
