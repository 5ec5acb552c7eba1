//! How history names a request: as the command line that would make it.

use crate::api::{Addition, Options, Request, Side};
use crate::base::Env;
use crate::base::text::some_of;

/// How many of an addition's picks are named.
const NAMED_PICKS: usize = 5;

pub(super) fn label(request: &Request, options: &Options, env: &Env) -> String {
    let with_names =
        |verb: &str, names: &[String]| format!("{verb} {}", some_of(names).replace(", ", " ")).trim_end().to_owned();
    let command = match request {
        Request::Apply { names } => with_names("apply", names),
        Request::Update { names } => with_names("update", names),
        Request::Add { addition, .. } => add(addition),
        Request::Enable(switches) | Request::Disable(switches) => {
            let names: Vec<_> = switches.iter().flat_map(|switch| switch.names.clone()).collect();
            with_names(if matches!(request, Request::Enable(_)) { "enable" } else { "disable" }, &names)
        }
        Request::Remove { names, .. } => with_names("remove", names),
        Request::Forget { names: Some(names), .. } => with_names("forget", names),
        Request::Forget { names: None, .. } => "forget --all".into(),
        Request::Move(relocation) => with_names("move", &relocation.names),
        Request::Copy(relocation) => with_names("copy", &relocation.names),
        Request::Import { names, .. } => with_names("import", names),
        Request::Capture { names } => with_names("capture", names),
        Request::Merge(conflict) => format!("merge {}", conflict.name),
        Request::Init { .. } => "init".into(),
        Request::Link { file } => format!("init --link {}", env.show(&env.path(file))),
        Request::SwitchLayer { name, on: Some(true) } => format!("layer on {name}"),
        Request::SwitchLayer { name, on: Some(false) } => format!("layer off {name}"),
        Request::SwitchLayer { name, on: None } => format!("layer auto {name}"),
        Request::Create { skill, .. } => format!("create {}", skill.name),
        Request::Modify { skill, .. } => format!("modify {}", skill.name),
        Request::Delete { name, .. } => format!("delete {name}"),
        Request::Undo => "undo".into(),
        Request::Repair => "doctor --fix".into(),
    };
    match options.side {
        Side::Source => command + " --force",
        Side::Mine => command + " --keep-mine",
        Side::Neither | Side::Theirs => command,
    }
}

fn add(addition: &Addition) -> String {
    // An upload's temporary folder means nothing to the user.
    if addition.is_transient {
        return format!("add {}", addition.source.rsplit(['/', '\\']).next().unwrap_or_default());
    }
    let picks: String = addition.skills.iter().take(NAMED_PICKS).map(|skill| format!(" --skill {skill}")).collect();
    format!("add {}{picks}{}", addition.source, if addition.all { " --all" } else { "" })
}
