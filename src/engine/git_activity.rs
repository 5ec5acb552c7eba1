//! Finds the repositories in which git is in the middle of something, and keeps the daemon out of them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::api::Report;
use crate::base::{HashSet, paths, t};
use crate::reconcile::Reconciliation;

/// What git keeps in its folder while each of its commands is unfinished. The first match names the command.
const MARKERS: [(&str, &str); 8] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick / revert"),
    ("BISECT_LOG", "bisect"),
];
/// A merge writes its files first and its marker afterwards, and holds this meanwhile.
const INDEX_LOCK: &str = "index.lock";
/// An index lock that is older than this was left by a crash.
const LONGEST_INDEX_LOCK: Duration = Duration::from_secs(10);

/// One repository that git is at work in.
struct Busy {
    repository: PathBuf,
    /// The file that goes when git is done.
    marker: PathBuf,
    /// `None` if git is only writing files, which is over in a moment.
    command: Option<&'static str>,
}

impl Busy {
    fn find(repository: &Path) -> Option<Self> {
        let git = crate::base::git_folder::of_worktree(repository);
        let busy = |marker, command| Some(Self { repository: repository.to_owned(), marker, command });
        if let Some((marker, command)) = MARKERS.iter().find(|(marker, _)| git.join(marker).exists()) {
            return busy(git.join(marker), Some(*command));
        }
        let lock = git.join(INDEX_LOCK);
        let age = lock.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        if age < LONGEST_INDEX_LOCK { busy(lock, None) } else { None }
    }
}

/// What one pass of the daemon has to wait for.
#[derive(Default)]
pub(super) struct GitActivity {
    repositories: Vec<Busy>,
    /// The real paths of the manifests in those repositories, whether or not they exist just now.
    manifests: HashSet<PathBuf>,
}

impl GitActivity {
    /// Looks at the repositories that hold these manifests, or the links to them.
    pub fn look_at_manifests(&mut self, manifests: &[PathBuf]) {
        for path in manifests {
            let real = paths::real(path);
            if self.look_at(&real) || self.look_at(path) {
                self.manifests.insert(real);
            }
        }
    }

    /// Returns whether git is at work in the repository that holds `path`.
    fn look_at(&mut self, path: &Path) -> bool {
        let Some(repository) = paths::repository(path) else { return false };
        if self.repositories.iter().any(|busy| busy.repository == repository) {
            return true;
        }
        let Some(busy) = Busy::find(repository) else { return false };
        self.repositories.push(busy);
        true
    }

    pub fn is_busy(&self) -> bool {
        !self.repositories.is_empty()
    }

    pub fn holds_manifest(&self, real_path: &Path) -> bool {
        self.manifests.contains(real_path)
    }

    /// Leaves alone the skills that such a manifest has a say in, and those whose root is in such a repository.
    pub fn hold_back(&mut self, reconciliation: &mut Reconciliation) {
        let changing: HashSet<_> = reconciliation
            .iter()
            .filter(|(_, outcome)| !outcome.ops.is_empty())
            .map(|(skill, _)| skill.id.root)
            .collect();
        let roots = &reconciliation.workspace.roots;
        let busy_roots: Vec<_> = changing.into_iter().filter(|&root| self.look_at(&roots[root].path)).collect();
        if !self.is_busy() {
            return;
        }
        reconciliation.leave_alone(|skill, _| {
            busy_roots.contains(&skill.id.root) || skill.owners().any(|owner| self.holds_manifest(&owner.path))
        });
    }

    /// Says what the daemon waits for, and has it woken when that ends.
    pub fn add_to(&self, report: &mut Report) {
        for busy in &self.repositories {
            report.watch_targets.paths.push(busy.marker.clone());
            let path = busy.repository.display();
            match busy.command {
                Some(command) => report.notes.push(t!(
                    "waiting for `git {command}` in {path} to be finished or aborted",
                    "正在等待 {path} 中的 `git {command}` 完成或中止"
                )),
                None => report.watch_targets.postponed = true,
            }
        }
    }
}
