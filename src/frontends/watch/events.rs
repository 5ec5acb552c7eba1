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

/// What happened to the watched files between two looks.
#[derive(Default)]
pub(super) struct Batch {
    /// The paths that changed.
    pub paths: HashSet<PathBuf>,
    /// Whether one of them is a manifest.
    pub is_manifest_touched: bool,
    /// Whether the system lost events, so that anything may have changed.
    pub is_incomplete: bool,
}

/// The watches, and the events that they have brought.
#[derive(Default)]
pub(super) struct Events {
    /// Where the watcher will send events. Taken when it starts.
    handler: Option<Handler>,
    watcher: Option<RecommendedWatcher>,
    /// By real path.
    watched: HashMap<PathBuf, Watched>,
    /// The aliases of all the watched folders.
    aliases: HashSet<PathBuf>,
    /// Whether one recursive watch serves all that is below a root or a source.
    by_tree: bool,
    /// Folders in which every name matters.
    folders: HashSet<PathBuf>,
    /// Single paths that matter, with the folders above them.
    paths: HashSet<PathBuf>,
    manifests: Vec<PathBuf>,
    batch: Batch,
    /// Paths at which a folder came or went, so that the watches at and below them are no longer valid.
    replaced: HashSet<PathBuf>,
}

/// A folder whose events are wanted.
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

    /// Adds an event to the batch if it matters, and returns whether it does.
    pub fn record(&mut self, event: notify::Result<notify::Event>) -> bool {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            self.replaced.extend(self.watched.keys().cloned());
            self.batch.is_incomplete = true;
            return true;
        };
        if event.kind.is_access() {
            return false;
        }
        let is_structural =
            matches!(event.kind, EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        let mut paths: Vec<_> = event.paths.into_iter().flat_map(|real| self.with_aliases(real)).collect();
        paths.retain(|path| self.matters(path));
        let matters = !paths.is_empty();
        for path in paths {
            self.batch.is_manifest_touched |= self.manifests.contains(&path);
            if is_structural {
                self.replaced.insert(path.clone());
            }
            self.batch.paths.insert(path);
        }
        matters
    }

    /// A real path, and the same entry under each other path that its folder is known by.
    fn with_aliases(&self, real: PathBuf) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        if let Some(folder) = real.parent().and_then(|parent| self.watched.get(parent))
            && let Some(name) = real.file_name()
        {
            paths.extend(folder.aliases.iter().map(|alias| alias.join(name)));
        }
        paths.push(real);
        paths
    }

    fn matters(&self, path: &Path) -> bool {
        let is_our_scratch = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".dsh-skills-"));
        let is_target = self.paths.contains(path) || path.parent().is_some_and(|parent| self.folders.contains(parent));
        is_target && !is_our_scratch
    }

    /// Whether the present batch has an event for a manifest.
    pub fn is_manifest_touched(&self) -> bool {
        self.batch.is_manifest_touched
    }

    /// What has happened since the last call.
    pub fn take(&mut self) -> Batch {
        std::mem::take(&mut self.batch)
    }

    /// Replaces what is to be watched by `targets` and `folders`. [`Self::update_watches`] puts that into effect.
    pub fn set_targets(&mut self, targets: WatchTargets, folders: HashSet<PathBuf>) {
        self.folders = folders;
        self.folders.extend(targets.folders);
        self.paths.clear();
        for path in &targets.paths {
            self.add_path(path);
        }
    }

    /// Makes a path matter, and the folders above it too, since it comes and goes with any of them.
    fn add_path(&mut self, path: &Path) {
        for ancestor in path.ancestors() {
            if self.paths.contains(ancestor) {
                break;
            }
            self.paths.insert(ancestor.to_owned());
        }
    }

    /// Watches the targets and these manifests. Returns whether a folder went unwatched until now, in which case it
    /// counts as changed. After an error, nothing is watched any more.
    pub fn update_watches(&mut self, manifests: &[PathBuf]) -> notify::Result<bool> {
        if let Some(handler) = self.handler.take() {
            self.watcher =
                Some(RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE))?);
        }
        let Some(mut watcher) = self.watcher.take() else { return Ok(false) };
        self.manifests = manifests.iter().flat_map(|path| [path.clone(), paths::real(path)]).collect();
        for manifest in self.manifests.clone() {
            self.add_path(&manifest);
        }
        let mut ops = self.refresh_folders();
        ops.extend(self.assign_watches());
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
        Ok(!self.batch.paths.is_empty())
    }

    /// Brings `watched` up to date. Returns the operations that end the watches which are no longer valid.
    fn refresh_folders(&mut self) -> Vec<PathOp> {
        let parents: HashSet<_> = self.paths.iter().filter_map(|path| path.parent()).collect();
        let mut replaced = std::mem::take(&mut self.replaced);
        replaced.retain(|path| {
            self.folders.contains(path) || parents.contains(path.as_path()) || self.watched.contains_key(path)
        });
        let is_replaced =
            |path: &PathBuf| !replaced.is_empty() && path.ancestors().any(|ancestor| replaced.contains(ancestor));
        let is_wanted = |path: &PathBuf| self.folders.contains(path) || parents.contains(path.as_path());
        let is_stale = |real: &PathBuf, folder: &mut Watched| {
            folder.paths(real).any(is_replaced) || !folder.paths(real).any(is_wanted)
        };
        let mut ops = Vec::new();
        for (real, Watched { aliases, held }) in self.watched.extract_if(is_stale) {
            for alias in &aliases {
                self.aliases.remove(alias);
            }
            if held.is_some() {
                ops.push(PathOp::unwatch(real));
            }
        }
        for folder in self.folders.iter().map(PathBuf::as_path).chain(parents) {
            if self.watched.contains_key(folder) || self.aliases.contains(folder) || !folder.is_dir() {
                continue;
            }
            let real = paths::real(folder);
            let aliases = &mut self.watched.entry(real.clone()).or_default().aliases;
            if real != folder {
                aliases.push(folder.to_owned());
                self.aliases.insert(folder.to_owned());
            }
            self.batch.paths.insert(folder.to_owned());
        }
        ops
    }

    /// Settles which watched folders get a watch of their own, and returns what that asks of the watcher.
    fn assign_watches(&mut self) -> Vec<PathOp> {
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
        let mut ends = Vec::new();
        let mut starts = Vec::new();
        for ((real, folder), mode) in self.watched.iter_mut().zip(modes) {
            if folder.held == mode {
                continue;
            }
            if folder.held.is_some() {
                ends.push(PathOp::unwatch(real));
            }
            if let Some(mode) = mode {
                starts.push(PathOp::Watch(real.clone(), WatchPathConfig::new(mode)));
            }
            folder.held = mode;
            self.batch.paths.extend(folder.paths(real).cloned());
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
            let targets = WatchTargets { paths: vec![top.clone()], ..WatchTargets::default() };
            events.set_targets(targets, folders.into_iter().cloned().collect());
            assert!(events.update_watches(&[]).unwrap());
            let below = events.watched.iter().filter(|(path, _)| path.starts_with(top));
            let held: Vec<_> = below.filter_map(|(path, folder)| Some((path, folder.held?))).collect();
            assert_eq!(held, [(top, RecursiveMode::Recursive)]);
            events.take();
            let file = inner.join(top.file_name().unwrap());
            std::fs::write(&file, "").unwrap();
            while !events.batch.paths.contains(&file) {
                let Ok(event) = inbox.recv_timeout(std::time::Duration::from_secs(60)) else {
                    panic!("no event for {}", file.display())
                };
                events.record(event);
            }
            events.take();
        }
    }
}
