//! Wanted × observed × applied → operations, each skill on its own.
//!
//! The planner opens no file and reads no clock. A skill that can't be changed whole is not changed.

mod change;
mod files;
mod install;
mod skill;
mod switch;

use std::path::PathBuf;

pub use self::change::{Action, Catalog, Change};
use self::skill::Planner;
use crate::base::content::NewFile;
use crate::base::{HashMap, HashSet, Problem};
use crate::host::frontmatter::Head;
use crate::host::{Scope, catalog};
use crate::observe::{Facts, Slot};
use crate::resolve::{Inputs, Owners, Presence};
use crate::state::{RecordChange, RootKey};
use crate::transaction::{Item, Op};

/// Who wins where a local edit and the source disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Side {
    /// Edits are kept and merged, and a collision is a problem.
    #[default]
    Neither,
    /// The source wins, and the edits go to history.
    Source,
    /// Where the two collide, the edited file stays.
    Mine,
    /// Where the two collide, the source's file is taken. Other edits stay.
    Theirs,
}

impl Side {
    /// How the command line asks for it, after a space.
    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Source => " --force",
            Self::Mine => " --keep-mine",
            Self::Neither | Self::Theirs => "",
        }
    }
}

/// An existing skill that is to be put in a new root as it is, with its edits and its own files.
#[derive(Clone)]
pub(crate) struct Carried {
    pub root: PathBuf,
    pub name: String,
    pub item: Item,
    pub flat: bool,
    pub on: bool,
}

pub(crate) struct Context<'r, 'a> {
    pub inputs: &'r Inputs<'r, 'a>,
    pub owners: &'r Owners<'a>,
    pub facts: &'r Facts<'r, 'a>,
    pub locale: &'r str,
    pub side: Side,
    pub carried: &'r [Carried],
    /// Skills to leave exactly as they are.
    pub paused: &'r HashSet<(RootKey, String)>,
    /// Whether removals are left for a later run.
    pub postpone_removals: bool,
    /// Whether what another program switched stays so.
    pub spare_toggles: bool,
}

/// What is planned for one slot.
#[derive(Default)]
pub(crate) struct Outcome {
    pub ops: Vec<Op>,
    pub changes: Vec<Change>,
    pub problem: Option<Problem>,
    /// The files with a local edit that stays.
    pub edited: Vec<String>,
    /// The files in conflict.
    pub conflicts: Vec<String>,
    /// Source text to remember for merges, beyond what the operations write.
    pub bases: Vec<NewFile>,
    pub record: Option<RecordChange>,
    /// Whether its files stay as they are although the manifest asks otherwise.
    pub stuck: bool,
    pub postponed: bool,
}

pub(crate) struct Plan {
    /// One for each slot, in their order.
    pub outcomes: Vec<Outcome>,
    pub catalog: Catalog,
}

/// Who holds a name in one root.
#[derive(Clone, Copy)]
enum Holder<'r> {
    Nobody,
    Mask,
    Skill(&'r Head),
}

/// The holder of each name as planning goes on: the plan's, where it has changed anything, else the disk's.
struct Holders<'r, 'a> {
    context: &'r Context<'r, 'a>,
    planned: HashMap<(usize, &'r str), Holder<'r>>,
}

impl<'r> Holders<'r, '_> {
    fn on_disk(&self, place: usize, name: &str) -> Holder<'r> {
        let winner = catalog::winner(self.context.locale, &self.context.inputs.scans[place], name);
        match winner {
            Some(entry) if entry.is_mask() => Holder::Mask,
            winner => winner.and_then(|entry| entry.head()).map_or(Holder::Nobody, Holder::Skill),
        }
    }

    /// What dsh offers under a name from these places, winner first.
    fn offered(&self, chain: &[usize], name: &str, planned: bool) -> Option<&'r Head> {
        let holder = |&place: &usize| {
            self.planned.get(&(place, name)).copied().filter(|_| planned).unwrap_or_else(|| self.on_disk(place, name))
        };
        let places = self.context.inputs.places;
        let held =
            chain.iter().map(|place| (*place, holder(place))).find(|(_, holder)| !matches!(holder, Holder::Nobody));
        let head = match (held, places.plugin_skills.get(name)) {
            (None, plugin) => &plugin?.head,
            (Some((place, holder)), Some(plugin))
                if plugin.beats(places.all[place].info.scope, matches!(holder, Holder::Mask)) =>
            {
                &plugin.head
            }
            (Some((_, Holder::Skill(head))), _) => head,
            (Some(_), _) => return None,
        };
        head.offered().then_some(head)
    }

    fn catalog(&self) -> Catalog {
        let inputs = self.context.inputs;
        let chain = &inputs.places.current;
        let on_disk = chain
            .iter()
            .flat_map(|&place| &inputs.scans[place].entries)
            .filter_map(|entry| Some(entry.head()?.name.as_str()));
        let mut names: Vec<_> = on_disk.chain(self.planned.keys().map(|(_, name)| *name)).collect();
        names.extend(inputs.places.plugin_skills.by_name.keys().map(String::as_str));
        names.sort_unstable();
        names.dedup();
        let mut catalog = Catalog::default();
        for name in names {
            let tokens = |planned| self.offered(chain, name, planned).map(|head| head.tokens);
            let before = tokens(false);
            catalog.count(name, before, if self.planned.is_empty() { before } else { tokens(true) });
        }
        catalog
    }
}

pub(crate) fn plan<'r, 'a>(context: &'r Context<'r, 'a>, slots: &'r [Slot<'r, 'a>]) -> Plan {
    let mut holders = Holders { context, planned: HashMap::default() };
    // An entry belongs to the name that it was installed under, whatever its frontmatter says by now.
    let mut taken = HashMap::default();
    for (index, place) in context.inputs.places.all.iter().enumerate() {
        let installs = context
            .inputs
            .applied
            .records(&place.info.id)
            .iter()
            .filter_map(|(name, record)| Some((name, record.install.as_ref()?)));
        taken.extend(installs.map(|(name, install)| ((index, install.file_name.as_str()), name.as_str())));
    }
    for slot in slots.iter().filter(|_| context.side != Side::Neither) {
        if let Some(Ok(delivery)) = slot.delivery.as_deref() {
            taken.entry((slot.place, delivery.site.file_name.as_str())).or_insert(slot.name);
        }
    }
    let mut outcome_of = |slot: &'r Slot<'r, 'a>| {
        let place = &context.inputs.places.all[slot.place];
        if !context.paused.is_empty() && context.paused.contains(&(place.info.id.clone(), slot.name.to_owned())) {
            return Outcome { stuck: true, ..Outcome::default() };
        }
        let below = holders.offered(&place.below, slot.name, true).is_some();
        let (outcome, holder) = Planner::new(context, slot, &taken, below).plan();
        if context.postpone_removals
            && matches!(slot.want.presence, Presence::Drop | Presence::Evict { .. })
            && !outcome.ops.is_empty()
        {
            return Outcome { stuck: true, postponed: true, ..Outcome::default() };
        }
        if context.spare_toggles
            && outcome.changes.iter().any(|change| change.reverts_toggle && change.scope != Scope::CopyTo)
        {
            return Outcome { stuck: true, ..Outcome::default() };
        }
        if !outcome.ops.is_empty() {
            holders.planned.insert((slot.place, slot.name), holder);
        }
        outcome
    };
    let outcomes = slots.iter().map(&mut outcome_of).collect();
    Plan { outcomes, catalog: holders.catalog() }
}
