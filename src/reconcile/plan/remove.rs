//! Plans the removal of a skill. Whatever is removed goes to history.

use super::planner::Planner;
use crate::api::Action;
use crate::base::{Result, Text, t};
use crate::host::OFF;
use crate::manifest::State;
use crate::reconcile::desired::Eviction;
use crate::reconcile::observe::{Shelf, Site, own_files};
use crate::state::Via;
use crate::transaction::Op;
use crate::workspace::Removal;

impl Planner<'_> {
    /// Removes what we installed, unless another manifest wants it too and so takes it over.
    pub fn uninstall(&mut self) -> Result<()> {
        // The copy of a lower scope's skill is not needed any more, but the user's work in it stays in use.
        let is_inherited = self.facts.install().is_some_and(|install| install.via == Via::Inherited);
        if is_inherited && self.facts.desired.is_named && matches!(self.facts.observed.shelf, Shelf::Takes { .. }) {
            return Ok(());
        }
        let owners = self.context.owners;
        let heir = self.record.claims.iter().find(|claim| claim.has_source && owners.is_left_alone(&claim.owner));
        if let (Some(install), Some(heir)) = (&mut self.record.install, heir) {
            install.owner = heir.owner.clone();
            self.record.hold = None;
        } else if self.remove_install()? {
            let details = self.losses(self.facts.observed.own_files.clone());
            self.report(Action::Remove, details);
        }
        Ok(())
    }

    /// Removes copies whoever put them there. What a team tracks, a personal removal only masks.
    pub fn evict(&mut self, eviction: &Eviction) -> Result<()> {
        if let Some(install) = &self.record.install {
            self.check_may_override(&install.owner)?;
        }
        let is_pruned = *eviction == Eviction::Pruned;
        let is_personal = if is_pruned { self.facts.desired.has_personal_files } else { self.has_personal_state };
        let sites = self.copies.iter().map(|copy| copy.site.clone());
        let (teams, mut going): (Vec<_>, Vec<_>) = sites.partition(|site| is_personal && self.is_tracked(site));
        match eviction {
            // Nobody asked for that very skill to go, so a source is passed over in silence.
            Eviction::Pruned => going.retain(|site| !self.holds_source(site)),
            Eviction::Asked(Removal::OneCopy(file_name)) => {
                going.retain(|site| site.file_name == *file_name);
                // The other copies stay as they are, on or off.
                if let Some(hold) = &mut self.record.hold {
                    hold.renamed.clear();
                }
            }
            Eviction::Asked(Removal::AllCopies) => {}
        }

        let surprises = self.surprises(&going);
        for site in &going {
            self.remove_copy(site)?;
        }
        let mut is_removed = !going.is_empty();
        if teams.is_empty() {
            is_removed |= self.remove_install()?;
        } else {
            self.state = Some(State::Disabled);
            self.has_personal_state = true;
        }
        if is_removed {
            let mut details = self.losses(surprises);
            if self.facts.desired.is_carried_away {
                details.clear();
            }
            if is_pruned && self.facts.install().is_none() {
                details.insert(0, t!("not declared, and `prune` is on", "未声明，且已开启 `prune`"));
            }
            self.report(Action::Remove, details);
        }
        Ok(())
    }

    /// What goes that the skill's name would not lead the user to expect: their own files, and further copies.
    fn surprises(&self, going: &[Site]) -> Vec<String> {
        let expected = match self.facts.install() {
            Some(install) => Some(&install.file_name),
            None => {
                going.first().map(|site| &site.file_name).filter(|name| name.trim_end_matches(".md") == self.name())
            }
        };
        let further = going.iter().map(|site| &site.file_name).filter(|name| Some(*name) != expected);
        self.facts.observed.own_files.iter().chain(further).cloned().collect()
    }

    /// The report's words for what leaves with a skill.
    pub fn losses(&mut self, mut files: Vec<String>) -> Vec<Text> {
        let mut details = Vec::new();
        if let Some(shelved) = self.shelved_files() {
            files.retain(|path| !self.facts.observed.own_files.contains(path));
            details.push(shelved);
        }
        details.extend(own_files::leaving(&files));
        if !std::mem::take(&mut self.outcome.edited).is_empty() {
            details.push(t!("your edits go to history", "你的修改已存入历史"));
        }
        details
    }

    /// Removes our install, or forgets it if it is gone already. Returns whether anything was there.
    pub fn remove_install(&mut self) -> Result<bool> {
        let Some(install) = &self.record.install else { return Ok(false) };
        let file_name = install.file_name.clone();
        let site = self.facts.observed.installed_at.as_ref();
        if let Some(site) = site {
            self.remove_copy(site)?;
        }
        self.record.install = None;
        self.set_git_excluded(&file_name, false);
        Ok(site.is_some())
    }

    pub fn remove_copy(&mut self, site: &Site) -> Result<()> {
        self.check_no_source(site)?;
        self.shelve(site)?;
        let root = self.context.root;
        let install = self.record.install.take_if(|install| install.file_name == site.file_name);
        self.record.git_excluded.retain(|path| path.split('/').next() != Some(&site.file_name));

        // History may drop the installed files later, for as long as their source can give them again.
        let installed = install.iter().flat_map(|install| &*install.files);
        let mut op = Op::remove(site.path(root), installed.map(|file| (site.inner(&file.path), file.digest)).collect());
        op.old.source = install.and_then(|install| install.local);
        self.outcome.ops.push(op);

        let has_twin = self.copies.iter().any(|copy| copy.site.file_name == site.file_name && copy.has_twin);
        if site.flat && has_twin {
            self.outcome.ops.push(Op::remove(root.join([&site.file_name, OFF].concat()), Vec::new()));
        }
        self.copies.retain(|copy| copy.site.file_name != site.file_name);
        Ok(())
    }
}
