//! Tables of cases for the planner. They need no disk, since it reads none.

use std::path::Path;
use std::sync::Arc;

use super::planner::{Context, Outcome};
use super::skill::plan_skill;
use crate::api::Side;
use crate::base::content::NewFile;
use crate::base::{Digest, Text};
use crate::host::{MAIN, Scope};
use crate::manifest::State;
use crate::reconcile::desired::recipe::Recipe;
use crate::reconcile::desired::{Desired, Eviction, Presence, SourcedSkill};
use crate::reconcile::observe::{FileOnDisk, Mask, Observed, Site, SkillCopy, SkillFacts, ThreeWayFiles, Verdict};
use crate::reconcile::owners::{Owners, Standing};
use crate::source::Source;
use crate::state::{Claim, Hold, Install, OwnedFile, Owner, Record, RootInfo, RootKey, Via};
use crate::transaction::Verb;
use crate::workspace::{CatalogEntry, Removal, RootId, SkillId};

const TEXT: &str = "---\nname: a\ndescription: d\n---\n";

fn owner(name: &str) -> Owner {
    Owner { path: name.into(), is_user: false }
}

fn site(file_name: &str, on: bool) -> Site {
    Site { file_name: file_name.into(), flat: file_name.ends_with(".md"), on }
}

fn copy(file_name: &str, on: bool) -> SkillCopy {
    let verdict = Verdict::Loads(CatalogEntry { is_offered: true, tokens: 1 });
    SkillCopy { site: site(file_name, on), has_twin: false, is_linked: false, verdict }
}

/// The skill `a`, in a run that reconciles the manifest `ours` and knows nothing of `theirs`.
struct Case {
    facts: SkillFacts,
    record: Record,
    offered_below: Option<Scope>,
    side: Side,
}

impl Case {
    fn wanting(state: Option<State>) -> Self {
        let ours = state.map(|_| Arc::new(owner("ours")));
        let desired = Desired {
            state,
            is_named: state.is_some(),
            files_owner: ours.clone(),
            state_owner: ours,
            ..Desired::default()
        };
        let facts = SkillFacts {
            id: SkillId::new(RootId::default(), "a"),
            desired,
            record: None,
            observed: Observed::default(),
        };
        Self { facts, record: Record::default(), offered_below: None, side: Side::Neither }
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn copy(self, copy: SkillCopy) -> Self {
        self.with(|case| case.facts.observed.copies.push(copy))
    }

    fn presence(self, presence: Presence) -> Self {
        self.with(|case| case.facts.desired.presence = presence)
    }

    fn masked(self) -> Self {
        self.with(|case| case.facts.observed.mask = Mask::Present)
    }

    fn held_off(self, by: &str, renamed: &[&str], masked: bool) -> Self {
        let renamed = renamed.iter().map(|name| name.to_string()).collect();
        self.with(|case| case.record.hold = Some(Hold { owner: owner(by), on: false, renamed, masked }))
    }

    fn installed_by(self, by: &str) -> Self {
        let install = Install {
            owner: owner(by),
            via: Via::Entry,
            origin: String::new(),
            local: None,
            file_name: "a".into(),
            flat: false,
            recipe: Digest::default(),
            files: Arc::default(),
        };
        self.copy(copy("a", true)).with(|case| {
            case.record.install = Some(install);
            case.facts.observed.installed_at = Some(site("a", true));
        })
    }

    /// Wants the skill from a source. Its file `f` has these three texts, where an empty one is no file.
    fn sourced(self, base: &str, on_disk: &str, wanted: &str) -> Self {
        let mut files = vec![(MAIN.to_owned(), NewFile::of(TEXT))];
        if !wanted.is_empty() {
            files.push(("f".into(), NewFile::of(wanted)));
        }
        let skill = SourcedSkill::whole(Source::of_files(Path::new("source"), files)).unwrap();
        let recipe = Recipe::plain("a", skill, "source".into(), Via::Entry);
        let mut files = ThreeWayFiles::fresh(recipe.render().unwrap(), site("a", true));
        files.exists = !self.facts.observed.copies.is_empty();
        files.is_foreign = files.exists && self.record.install.is_none();
        for (path, base, on_disk) in [(MAIN, TEXT, TEXT), ("f", base, on_disk)] {
            if files.exists && !base.is_empty() {
                files
                    .base
                    .insert(path.into(), OwnedFile { path: path.into(), digest: Digest::of(base), executable: false });
            }
            if files.exists {
                let digest = (!on_disk.is_empty()).then(|| Digest::of(on_disk));
                files.disk.insert(path.into(), FileOnDisk { unconverted: None, digest, obstacle: None });
            }
        }
        self.presence(Presence::Install(recipe.into())).with(|case| case.facts.observed.files = Some(Ok(files).into()))
    }

    fn outcome(mut self) -> Outcome {
        self.facts.record = self.record.owners().next().map(|_| Arc::new(self.record.clone()));
        let owners =
            Owners::with_standings(vec![(owner("ours"), Standing::Reconciled), (owner("theirs"), Standing::Unread)]);
        let context = Context {
            root: Path::new(""),
            root_info: &RootInfo { key: RootKey::Global, scope: Scope::Global, project: None },
            offered_below: self.offered_below,
            owners: &owners,
            side: self.side,
            is_update: false,
            locale: "",
        };
        plan_skill(&self.facts, &context)
    }

    /// The operations, the reported actions and any problem, on one line.
    fn plan(self) -> String {
        let outcome = self.outcome();
        let mut words = Vec::new();
        for op in &outcome.ops {
            let verb = match op.verb {
                Verb::Put => "put",
                Verb::Replace => "replace",
                Verb::Remove => "remove",
                Verb::Rename(_) => "rename",
                Verb::Tidy => "tidy",
            };
            words.push(format!("{verb} {}", crate::base::paths::slashed(&op.path)));
        }
        words.extend(outcome.changes.iter().map(|change| format!("[{}]", change.action.key())));
        words.extend(outcome.problem.map(|problem| format!("!{}", problem.kind.code())));
        if outcome.is_missing {
            words.push("!missing".into());
        }
        words.join(", ")
    }
}

#[track_caller]
fn check<const N: usize>(table: [(&str, Case, &str); N]) {
    for (title, case, expected) in table {
        assert_eq!(case.plan(), expected, "{title}");
    }
}

#[test]
fn turning_off() {
    let off = || Case::wanting(Some(State::Disabled));
    let mask = "put _a.off.md, [disable]";
    check([
        ("a folder", off().copy(copy("a", true)), "rename a/SKILL.md, [disable]"),
        (
            "every copy",
            off().copy(copy("a", true)).copy(copy("a.md", true)),
            "rename a/SKILL.md, rename a.md, [disable]",
        ),
        ("off already", off().copy(copy("a", false)), ""),
        ("a lower copy", off().with(|case| case.offered_below = Some(Scope::Agents)), mask),
        ("a link", off().copy(SkillCopy { is_linked: true, ..copy("a", true) }), mask),
        ("a twin", off().copy(SkillCopy { has_twin: true, ..copy("a", true) }), mask),
        ("a source", off().copy(copy("a", true)).with(|case| case.facts.observed.sources.push("a".into())), mask),
        ("a team's", off().copy(copy("a", true)).with(|case| case.facts.desired.has_personal_state = true), mask),
        ("a name that may be a plugin's", off().with(|case| case.facts.desired.is_sourceless = true), mask),
        ("someone else's mask stays", off().copy(copy("a", false)).masked(), ""),
        (
            "our idle mask goes",
            off().copy(copy("a", false)).masked().held_off("ours", &[], true),
            "remove _a.off.md, [disable]",
        ),
        (
            "a file in the mask's way",
            off()
                .with(|case| case.offered_below = Some(Scope::Agents))
                .with(|case| case.facts.observed.mask = Mask::Obstructed),
            "!conflict",
        ),
    ]);
}

#[test]
fn turning_on() {
    let on = || Case::wanting(Some(State::Enabled));
    let broken = SkillCopy { verdict: Verdict::Dropped(Text::default()), ..copy("a", true) };
    check([
        ("a folder", on().copy(copy("a", false)), "rename a/SKILL.md.disabled, [enable]"),
        ("one copy is enough", on().copy(copy("a", false)).copy(copy("a.md", true)), ""),
        ("a mask", on().copy(copy("a", true)).masked(), "remove _a.off.md, [enable]"),
        ("from below", on().with(|case| case.offered_below = Some(Scope::Agents)), ""),
        ("nowhere", on(), "!missing"),
        ("broken", on().copy(broken), "!frontmatter"),
        ("behind a link", on().copy(SkillCopy { is_linked: true, ..copy("a", false) }), "!conflict"),
        ("another copy sorts first", on().installed_by("ours").copy(copy("0", true)), "!shadowed"),
    ]);
}

#[test]
fn a_state_that_goes_is_reverted() {
    let none = || Case::wanting(None);
    check([
        (
            "our rename",
            none().copy(copy("a", false)).held_off("ours", &["a"], false),
            "rename a/SKILL.md.disabled, [enable]",
        ),
        ("our mask", none().masked().held_off("ours", &[], true), "remove _a.off.md, [enable]"),
        ("what was off before us", none().copy(copy("a", false)).held_off("ours", &[], false), ""),
        ("another manifest's rename", none().copy(copy("a", false)).held_off("theirs", &["a"], false), ""),
        (
            "`installed` leaves it off",
            Case::wanting(Some(State::Installed)).copy(copy("a", false)).held_off("ours", &["a"], false),
            "",
        ),
    ]);
}

#[test]
fn only_a_switch_by_someone_else_counts_as_a_toggle() {
    let turned_on = || Case::wanting(Some(State::Disabled)).copy(copy("a", true));
    assert!(!turned_on().outcome().changes[0].reverts_toggle);
    assert!(turned_on().held_off("ours", &["a"], false).outcome().changes[0].reverts_toggle);
}

#[test]
fn removing() {
    let uninstall = || Case::wanting(None).installed_by("ours").presence(Presence::Uninstall);
    let evict = |eviction| {
        Case::wanting(None).copy(copy("a", true)).copy(copy("a.md", true)).presence(Presence::Evict(eviction))
    };
    let all = || Eviction::Asked(Removal::AllCopies);
    let is_source = |case: &mut Case| case.facts.observed.sources.push("a".into());
    let is_teams = |case: &mut Case| {
        case.facts.desired = Desired { has_personal_state: true, ..Case::wanting(Some(State::Absent)).facts.desired };
        case.facts.observed.tracked.push("a".into());
    };
    check([
        ("our install", uninstall(), "remove a, [remove]"),
        ("only our install", uninstall().copy(copy("a.md", true)), "remove a, [remove]"),
        (
            "one that another manifest wants",
            uninstall().with(|case| case.record.claims.push(Claim { owner: owner("theirs"), has_source: true })),
            "",
        ),
        ("every copy", evict(all()), "remove a, remove a.md, [remove]"),
        ("one copy", evict(Eviction::Asked(Removal::OneCopy("a.md".into()))), "remove a.md, [remove]"),
        ("a source, when asked", evict(all()).with(is_source), "!source-overlap"),
        ("a source, when pruning", evict(Eviction::Pruned).with(is_source), "remove a.md, [remove]"),
        (
            "another manifest's",
            Case::wanting(None).installed_by("theirs").presence(Presence::Evict(all())),
            "!conflict",
        ),
        (
            "a team's",
            Case::wanting(None).copy(copy("a", true)).with(is_teams).presence(Presence::Evict(all())),
            "put _a.off.md, [disable]",
        ),
    ]);
}

#[test]
fn following_a_source() {
    let on = || Case::wanting(Some(State::Enabled));
    let ours = |base, on_disk, wanted| on().installed_by("ours").sourced(base, on_disk, wanted);
    let side = |side| move |case: &mut Case| case.side = side;
    let merges = |case: &mut Case| {
        let files = case.facts.observed.files.as_mut().unwrap().as_mut().as_mut().unwrap();
        files.merged.insert("f".into(), NewFile::of("both"));
    };
    check([
        ("a first install", on().sourced("", "", "new"), "put a, [install]"),
        ("a changed file", ours("old", "old", "new"), "replace a/f, [update]"),
        ("a new file", ours("", "", "new"), "put a/f, [update]"),
        ("a dropped file", ours("old", "old", ""), "remove a/f, [update]"),
        ("an edit", ours("old", "mine", "old"), ""),
        ("an edit that merges", ours("old", "mine", "new").with(merges), "replace a/f, [update]"),
        ("an edit that collides", ours("old", "mine", "new"), "!conflict"),
        ("an edit to a dropped file", ours("old", "mine", ""), "!conflict"),
        ("an own file in a new one's way", ours("", "mine", "new"), "!conflict"),
        ("keeping mine", ours("old", "mine", "new").with(side(Side::Mine)), ""),
        ("taking the source's", ours("old", "mine", "old").with(side(Side::Source)), "replace a/f, [update]"),
        ("an identical stranger", on().copy(copy("a", true)).sourced("new", "new", "new"), "[adopt]"),
        ("a different stranger", on().copy(copy("a", true)).sourced("new", "other", "new"), "!conflict"),
        ("another manifest's", on().installed_by("theirs").sourced("old", "old", "new"), "!conflict"),
        (
            "a conflict still switches",
            Case::wanting(Some(State::Disabled)).installed_by("ours").sourced("old", "mine", "new"),
            "rename a/SKILL.md, [disable], !conflict",
        ),
    ]);
}
