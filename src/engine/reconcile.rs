//! One run from end to end: resolve, observe, plan, commit.

use super::draft::Draft;
use super::survey::{scan_all, unknown};
use super::{Engine, Options, Report, Watching};
use crate::base::ErrorKind;
use crate::base::cache::Invalidation;
use crate::base::content::EarlyStaging;
use crate::base::pattern::{Patterns, is_pattern};
use crate::base::{HashSet, Result, t, text};
use crate::observe::{self, Facts, Slot};
use crate::plan::{self, Context, Plan, Side};
use crate::resolve::supply::{Refresh, Supplies};
use crate::resolve::{Inputs, Places, Wants};
use crate::state::RootKey;
use crate::transaction::bases::Bases;
use crate::transaction::{self, Transaction, Writer};

/// How often a run is planned again because the disk changed under it.
const ATTEMPTS: usize = 3;

/// Everything that a run has worked out.
pub(super) struct Study<'r, 'a> {
    pub inputs: &'r Inputs<'r, 'a>,
    pub slots: &'r [Slot<'r, 'a>],
    pub bases: &'r Bases,
    pub paused: &'r HashSet<(RootKey, String)>,
    pub plan: Plan,
}

impl Engine {
    /// Makes the disk what the manifests say: all skills, or only those named.
    pub fn apply(&self, names: &[String], options: &Options) -> Result<Report> {
        self.run_edit(&command("apply", names), options, |draft| {
            draft.require_manifest(self)?;
            draft.policy.only = (!names.is_empty()).then(|| self.declared(draft, names)).transpose()?;
            self.settle_patches(draft, options.side)
        })
    }

    /// What [`Engine::apply`] would do.
    pub fn plan(&self) -> Result<Report> {
        self.apply(&[], &Options { dry_run: true, ..Options::default() })
    }

    /// Moves the pins of all skills, or of those named, to what their sources hold now.
    pub fn update(&self, names: &[String], options: &Options) -> Result<Report> {
        self.run_edit(&command("update", names), options, |draft| {
            draft.require_manifest(self)?;
            if names.is_empty() {
                draft.policy.refresh = Refresh::All;
            } else {
                draft.policy.only = Some(self.declared(draft, names)?).filter(|_| options.side != Side::Neither);
                draft.policy.refresh = Refresh::Named(Patterns::new(names)?);
            }
            self.settle_patches(draft, options.side)
        })
    }

    /// The skills of the manifests that names and patterns stand for.
    pub(super) fn declared(&self, draft: &Draft, typed: &[String]) -> Result<HashSet<String>> {
        self.study(draft, &Options::default(), None, |study| {
            let mut names = HashSet::default();
            for typed in typed {
                let pattern = Patterns::new(is_pattern(typed).then_some(typed))?;
                let matched: Vec<_> = study
                    .slots
                    .iter()
                    .map(|slot| slot.name)
                    .filter(|name| name == typed || pattern.is_match(name))
                    .collect();
                if matched.is_empty() {
                    return Err(unknown(typed, study.slots.iter().map(|slot| slot.name)));
                }
                names.extend(matched.into_iter().map(String::from));
            }
            Ok(names)
        })
    }

    /// A run whose side, if it has one, the user chose, so that history shows it.
    pub(super) fn run_edit(
        &self,
        command: &str,
        options: &Options,
        edit: impl Fn(&mut Draft) -> Result<()>,
    ) -> Result<Report> {
        self.attempt(&[command, options.side.flag()].concat(), options, None, edit)
    }

    pub(super) fn attempt(
        &self,
        command: &str,
        options: &Options,
        watching: Option<&Watching>,
        edit: impl Fn(&mut Draft) -> Result<()>,
    ) -> Result<Report> {
        let writer = (!options.dry_run).then(|| self.writer()).transpose()?;
        self.begin();
        let once = || {
            let mut draft = Draft::load(self, options.network)?;
            draft.policy.locked = options.locked;
            edit(&mut draft)?;
            if options.narrow {
                draft.policy.only = Some(draft.extra.names.iter().cloned().collect());
            }
            draft.staging = writer.as_ref().map(Writer::staging);
            let (report, transaction) = self
                .study(&draft, options, watching, |study| self.conclude(&draft, study, command, options, watching))?;
            let transaction =
                transaction.map(|transaction| Transaction { staging: draft.staging.take(), ..transaction });
            drop(draft);
            self.commit(writer.as_ref(), report, transaction)
        };
        let mut result = once();
        for _ in 1..ATTEMPTS {
            if !result.as_ref().is_err_and(|problem| problem.kind == ErrorKind::Stale) {
                break;
            }
            self.invalidate(&Invalidation::Discard);
            result = once();
        }
        if self.watched.is_none() {
            self.save_caches();
        }
        result
    }

    pub(super) fn commit(
        &self,
        writer: Option<&Writer>,
        mut report: Report,
        transaction: Option<Transaction>,
    ) -> Result<Report> {
        if writer.is_some_and(|writer| writer.recovered) {
            report.notes.insert(0, t!("an interrupted run was finished first", "已先完成一次被中断的运行"));
        } else if writer.is_none() && transaction::is_pending(&self.env.state_dir()) {
            report.notes.push(t!(
                "another run is under way or was interrupted; `dsh-skills apply` finishes it",
                "另一次运行正在进行或曾被中断；`dsh-skills apply` 会将其完成"
            ));
        }
        if let Some((writer, transaction)) = writer.zip(transaction) {
            let renamed = transaction
                .ops
                .iter()
                .filter_map(|op| if let transaction::Verb::Rename(to) = &op.verb { Some(to) } else { None });
            if self.watched.is_some() {
                self.invalidate(&Invalidation::paths(
                    transaction.ops.iter().map(|op| &op.path).chain(renamed).map(|path| path.as_path()),
                ));
            }
            report.run = writer.commit(transaction)?;
            self.state_moved();
        }
        Ok(report)
    }

    pub(super) fn study<T>(
        &self,
        draft: &Draft,
        options: &Options,
        watching: Option<&Watching>,
        then: impl FnOnce(Study) -> Result<T>,
    ) -> Result<T> {
        let Draft { view, applied, policy, sources, extra, .. } = draft;
        let caches = &self.caches;
        extra.stand_ins.iter().for_each(|(path, source)| sources.stand_in(path, source.clone()));
        let places = Places::new(&self.env, view, applied, &draft.layers);
        let intake = draft.staging.as_ref().map(|staging| staging as &dyn EarlyStaging);
        let (scans, supplies) = rayon::join(
            || (caches.drifts.load(), caches.sources.layouts.load(), scan_all(self, &places)).2,
            || (caches.sources.trees.load(), Supplies::gather(&places, sources, policy, intake)).1,
        );
        let supplies = supplies.with_rewritten(&extra.rewritten);
        let (places, scans, supplies) = (&places, &scans[..], &supplies);
        let inputs = Inputs {
            view,
            applied,
            places,
            scans,
            supplies,
            sources,
            policy,
            patches: &extra.patches,
            evicted: &extra.evicted,
        };
        let (wants, bases) = (Wants::new(&inputs), Bases::new(&self.env.state_dir()));
        let slots = observe::observe(&inputs, &wants, &caches.drifts, &bases, options.side == Side::Source);
        let context = Context {
            inputs: &inputs,
            owners: &wants.owners,
            facts: &Facts::new(&inputs),
            locale: &self.env.locale,
            side: options.side,
            carried: &extra.carried,
            paused: &watching.map(|watching| watching.paused(draft, places)).unwrap_or_default(),
            spare_toggles: watching.is_some_and(|watching| watching.spare_toggles),
            postpone_removals: watching.is_some_and(|watching| !watching.is_settled(view)),
        };
        then(Study {
            inputs: &inputs,
            slots: &slots,
            bases: &bases,
            paused: context.paused,
            plan: plan::plan(&context, &slots),
        })
    }
}

pub(super) fn command(verb: &str, words: &[String]) -> String {
    format!("{verb} {}", text::some_of(words).replace(", ", " ")).trim_end().to_owned()
}
