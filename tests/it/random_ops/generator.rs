//! Turns a seed into steps, and a step into the arguments of a command.

use fastrand::Rng;

/// The skills in the repository `~/up`.
pub const GIT_SKILLS: [&str; 2] = ["ga", "gb"];
/// The skills in the folder `~/coll`, which is added as a collection.
pub const MEMBERS: [&str; 2] = ["ca", "cb"];
/// `la`, `lb` and `flat` have their sources in `~/src`. `ha` has no source, and is only ever made by hand.
pub const NAMES: [&str; 8] = ["la", "lb", "flat", "ga", "gb", "ca", "cb", "ha"];
/// The scope that wins comes first.
pub const SCOPES: [&str; 4] = ["workspace", "workspace-agents", "global", "agents"];

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Add,
    Enable,
    Disable,
    Remove,
    Move,
    Copy,
    Import,
    Capture,
    Update,
    Layer,
    Undo,
    Apply,
    Doctor,
}

/// What a user or another tool does without the program.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    WriteEntry,
    DeleteLine,
    SetOption,
    EditSource,
    EditUpstream,
    EditInstalled,
    AddOwnFile,
    AddSecret,
    DeleteInstalled,
    MakeSkill,
    Toggle,
    CommitDotfiles,
    RestoreDotfiles,
    MoveDotfiles,
    MoveProject,
    CommitProject,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Run(Command),
    ByHand(Change),
}

/// How often each action is taken, relative to the others.
const WEIGHTS: [(Action, usize); 29] = [
    (Action::Run(Command::Add), 60),
    (Action::Run(Command::Enable), 25),
    (Action::Run(Command::Disable), 30),
    (Action::Run(Command::Remove), 20),
    (Action::Run(Command::Move), 25),
    (Action::Run(Command::Copy), 15),
    (Action::Run(Command::Import), 15),
    (Action::Run(Command::Capture), 20),
    (Action::Run(Command::Update), 15),
    (Action::Run(Command::Layer), 15),
    (Action::Run(Command::Undo), 15),
    (Action::Run(Command::Apply), 50),
    (Action::Run(Command::Doctor), 5),
    (Action::ByHand(Change::WriteEntry), 25),
    (Action::ByHand(Change::DeleteLine), 10),
    (Action::ByHand(Change::SetOption), 10),
    (Action::ByHand(Change::EditSource), 20),
    (Action::ByHand(Change::EditUpstream), 15),
    (Action::ByHand(Change::EditInstalled), 30),
    (Action::ByHand(Change::AddOwnFile), 25),
    (Action::ByHand(Change::AddSecret), 10),
    (Action::ByHand(Change::DeleteInstalled), 10),
    (Action::ByHand(Change::MakeSkill), 15),
    (Action::ByHand(Change::Toggle), 10),
    (Action::ByHand(Change::CommitDotfiles), 10),
    (Action::ByHand(Change::RestoreDotfiles), 10),
    (Action::ByHand(Change::MoveDotfiles), 3),
    (Action::ByHand(Change::MoveProject), 3),
    (Action::ByHand(Change::CommitProject), 5),
];

pub struct Step {
    pub number: usize,
    pub action: Action,
    pub name: &'static str,
    pub scope: &'static str,
    /// Whether a command is given `--scope`.
    pub names_scope: bool,
    /// Which of the two projects the step is taken in.
    pub project: usize,
    /// Whether a command is first tried as a dry run, and then run and undone.
    pub rehearses: bool,
    /// The seed of the step's smaller choices.
    seed: u64,
}

pub fn pick<T: Clone>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())].clone()
}

pub fn one_in(random: &mut Rng, count: u32) -> bool {
    random.u32(..count) == 0
}

pub fn is_in_project(scope: &str) -> bool {
    scope.starts_with("workspace")
}

/// Each seed favours some actions, leaves out others, and mostly keeps to a few names, so that its steps interact.
pub fn steps(seed: u64, count: usize) -> Vec<Step> {
    let random = &mut Rng::with_seed(seed);
    let mut names = NAMES.to_vec();
    random.shuffle(&mut names);
    names.truncate(pick(random, &[1, 2, 3, NAMES.len()]));
    let mut actions = Vec::new();
    for (action, weight) in WEIGHTS {
        let is_essential = matches!(action, Action::Run(Command::Add | Command::Apply));
        let factor = if is_essential { 1 } else { pick(random, &[0, 1, 1, 1, 3]) };
        actions.extend(std::iter::repeat_n(action, weight * factor));
    }
    let step = |number| Step {
        number,
        action: pick(random, &actions),
        name: pick(random, &names),
        scope: if one_in(random, 5) { "global" } else { pick(random, &SCOPES) },
        names_scope: random.f64() < 0.45,
        project: pick(random, &[0, 0, 0, 1]),
        rehearses: random.f64() < 0.3,
        seed: random.u64(..),
    };
    (0..count).map(step).collect()
}

impl Step {
    pub fn random(&self) -> Rng {
        Rng::with_seed(self.seed)
    }

    /// The arguments of a command, or `None` if it would add a skill that has no source.
    pub fn arguments(&self, command: Command, home: &str, random: &mut Rng) -> Option<Vec<String>> {
        let name = self.name;
        let is_shared = one_in(random, 4);
        let shared = |scope| if is_shared && is_in_project(scope) { "--shared" } else { "" };
        let scope =
            if self.names_scope { format!("--scope {} {}", self.scope, shared(self.scope)) } else { String::new() };
        let destination = pick(random, &SCOPES);
        let side = pick(random, &["", "", "", "", "--force", "--keep-mine"]);
        let line = match command {
            Command::Add => {
                let state = pick(random, &["", "", "", "--state disabled", "--state manual", "--state installed"]);
                format!("add {} {scope} {state}", source_to_add(name, random)?)
            }
            Command::Enable => format!("enable {name} {scope}"),
            Command::Disable => format!("disable {name} {scope}"),
            Command::Remove => format!("remove {name} --yes {scope}"),
            Command::Move => format!("move {name} --to {destination} {}", shared(destination)),
            Command::Copy => format!("copy {name} --to {destination} {}", shared(destination)),
            Command::Import => format!("import {scope}"),
            Command::Capture if one_in(random, 4) => "capture".to_owned(),
            Command::Capture => format!("capture {name}{}", pick(random, &["", "/notes.md", "/.env"])),
            Command::Update => format!("update {side}"),
            Command::Apply => format!("apply {side}"),
            Command::Layer => format!("layer {} w", pick(random, &["on", "off"])),
            Command::Undo => format!("undo {}", pick(random, &["", "", "", "--force"])),
            Command::Doctor => "doctor --fix".to_owned(),
        };
        // The home is filled in last, because its path has a space in it.
        Some(line.split_whitespace().map(|word| word.replace('~', home)).collect())
    }
}

fn source_to_add(name: &str, random: &mut Rng) -> Option<String> {
    Some(match name {
        "ha" => return None,
        "flat" => "~/src/flat.md".to_owned(),
        _ if MEMBERS.contains(&name) => "~/coll --all".to_owned(),
        _ if GIT_SKILLS.contains(&name) && one_in(random, 4) => "file://~/up --all".to_owned(),
        _ if GIT_SKILLS.contains(&name) => format!("file://~/up --skill {name}"),
        _ => format!("~/src/{name}"),
    })
}
