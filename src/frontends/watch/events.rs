//! Keeps a watch on each folder that matters, and sorts the events that matter from those that don't.
//!
//! On Linux each folder costs a watch, so none is recursive, and none is spent on `node_modules`. Windows
//! and macOS watch a whole tree for the same price. Windows must: a watch holds its folder open, and then
//! no folder above it can be renamed, so a skill with a subfolder could not be removed.

use std::path::{Path, PathBuf};

use notify::event::ModifyKind;
use notify::{Config, EventKind, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode, WatchPathConfig, Watcher};

use crate::base::{HashMap, HashSet, paths};
use crate::engine::WatchTargets;

/// Receives file events, on the watcher's own thread.
pub(super) type Handler = Box<dyn FnMut(notify::Result<notify::Event>) + Send>;

#[derive(Default)]
pub(super) struct Events {
    /// Where the watcher will send events. Taken when it starts.
    handler: Option<Handler>,
    watcher: Option<RecommendedWatcher>,
    /// By real path.
    watched: HashMap<PathBuf, Watched>,
    aliases: HashSet<PathBuf>,
    /// Whether one recursive watch serves all that is below a root or a source.
    by_tree: bool,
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

#[derive(Default)]
struct Watched {
    /// The other paths that the folder is known by.
    aliases: Vec<PathBuf>,
    /// Its own watch, unless one above serves it.
    held: Option<RecursiveMode>,
}

impl Watched {
    fn paths<'a>(&'a self, real: &'a PathBuf) -> impl Iterator<Item = &'a PathBuf> {
        self.aliases.iter().chain([real])
    }
}

impl Events {
    /// Without a handler, nothing is ever watched.
    pub fn new(handler: Option<Handler>) -> Self {
        Self { handler, by_tree: cfg!(any(windows, target_os = "macos")), ..Self::default() }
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
            let others = real
                .parent()
                .and_then(|parent| self.watched.get(parent))
                .into_iter()
                .flat_map(|parent| &parent.aliases);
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
    pub fn follow(
        &mut self,
        manifests: &[PathBuf],
        leads: Option<(WatchTargets, HashSet<PathBuf>)>,
    ) -> notify::Result<bool> {
        if let Some(handler) = self.handler.take() {
            self.watcher =
                Some(RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE))?);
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
        let mut ops = self.renew();
        ops.extend(self.hold());
        // A folder that has gone again, or that may not be read, is no reason to give up on the rest.
        while !ops.is_empty()
            && let Err(error) = watcher.update_paths(std::mem::take(&mut ops))
        {
            if matches!(error.source.kind, notify::ErrorKind::MaxFilesWatch) {
                return Err(error.source);
            }
            ops = error.remaining;
        }
        self.watcher = Some(watcher);
        Ok(!self.changed.is_empty())
    }

    /// Brings `watched` up to date. Returns the ends of the watches that are void.
    fn renew(&mut self) -> Vec<PathOp> {
        let holders: HashSet<_> = self.paths.iter().filter_map(|path| path.parent()).collect();
        let mut replaced = std::mem::take(&mut self.replaced);
        replaced.retain(|path| {
            self.folders.contains(path) || holders.contains(path.as_path()) || self.watched.contains_key(path)
        });
        let is_replaced =
            |path: &PathBuf| !replaced.is_empty() && path.ancestors().any(|ancestor| replaced.contains(ancestor));
        let is_wanted = |path: &PathBuf| self.folders.contains(path) || holders.contains(path.as_path());
        let is_void = |real: &PathBuf, folder: &mut Watched| {
            folder.paths(real).any(is_replaced) || !folder.paths(real).any(is_wanted)
        };
        let mut ops = Vec::new();
        for (real, Watched { aliases, held }) in self.watched.extract_if(is_void) {
            aliases.iter().for_each(|alias| _ = self.aliases.remove(alias));
            ops.extend(held.map(|_| PathOp::unwatch(real)));
        }
        for folder in self.folders.iter().map(PathBuf::as_path).chain(holders) {
            if self.watched.contains_key(folder) || self.aliases.contains(folder) || !folder.is_dir() {
                continue;
            }
            let real = paths::real(folder);
            let aliases = &mut self.watched.entry(real.clone()).or_default().aliases;
            if real != folder {
                aliases.push(folder.to_owned());
                self.aliases.insert(folder.to_owned());
            }
            self.changed.insert(folder.to_owned());
        }
        ops
    }

    /// Settles which watched folders get a watch of their own, and returns what that asks of the watcher.
    fn hold(&mut self) -> Vec<PathOp> {
        let is_tree = |path: &Path| {
            let folder = self.watched.get_key_value(path);
            folder.is_some_and(|(real, folder)| folder.paths(real).any(|path| self.folders.contains(path)))
        };
        let wanted = |real: &Path| match self.by_tree {
            true if real.ancestors().skip(1).any(is_tree) => None,
            true if is_tree(real) => Some(RecursiveMode::Recursive),
            _ => Some(RecursiveMode::NonRecursive),
        };
        let modes: Vec<_> = self.watched.keys().map(|real| wanted(real)).collect();
        let (mut ends, mut starts) = (Vec::new(), Vec::new());
        for ((real, folder), mode) in
            self.watched.iter_mut().zip(modes).filter(|((_, folder), mode)| folder.held != *mode)
        {
            ends.extend(std::mem::replace(&mut folder.held, mode).map(|_| PathOp::unwatch(real)));
            starts.extend(mode.map(|mode| PathOp::Watch(real.clone(), WatchPathConfig::new(mode))));
            self.changed.extend(folder.paths(real).cloned());
        }
        ends.into_iter().chain(starts).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn by_tree_no_folder_inside_a_root_or_a_source_is_held_and_a_deep_change_is_seen() {
        let scratch = tempfile::tempdir().unwrap();
        let root = paths::real(scratch.path()).join("root");
        let [skill, inner] = [root.join("a"), root.join("a").join("scripts")];
        std::fs::create_dir_all(&inner).unwrap();
        let (sender, inbox) = std::sync::mpsc::channel();
        let mut events = Events { by_tree: true, ..Events::new(Some(Box::new(move |event| drop(sender.send(event))))) };
        // The second round is a collection that gives way to an entry for one of its skills.
        for (top, folders) in [(&root, vec![&root, &skill, &inner]), (&skill, vec![&skill, &inner])] {
            let leads = WatchTargets { paths: vec![top.clone()], ..WatchTargets::default() };
            assert!(events.follow(&[], Some((leads, folders.into_iter().cloned().collect()))).unwrap());
            let below = events.watched.iter().filter(|(path, _)| path.starts_with(top));
            let held: Vec<_> = below.filter_map(|(path, folder)| Some((path, folder.held?))).collect();
            assert_eq!(held, [(top, RecursiveMode::Recursive)]);
            events.take();
            let file = inner.join(top.file_name().unwrap());
            std::fs::write(&file, "").unwrap();
            while !events.changed.contains(&file) {
                let Ok(event) = inbox.recv_timeout(std::time::Duration::from_secs(60)) else {
                    panic!("no event for {}", file.display())
                };
                events.note(event);
            }
            events.take();
        }
    }
}
