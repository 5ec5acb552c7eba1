//! Uses the engine as a library, in a throwaway home: `cargo run --example library`.

use dsh_skills::{Authored, Engine, Env, Options, Scope, Target};

/// Creates a skill, turns it off, undoes that, and tells what dsh offers after each step.
pub fn tour() -> Result<Vec<String>, Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    // `Env::from_process()` is the real home.
    let engine = Engine::new(Env::new(home.path().into(), home.path().into(), []));
    let options = Options::default();
    let skill = Authored {
        name: "haiku".into(),
        description: Some("Answers in a haiku.".into()),
        content: Some("Five syllables, seven, five.".into()),
        ..Authored::default()
    };
    engine.init(false, &options)?;
    let reports = [
        engine.create(&skill, Scope::Global)?,
        engine.disable(&["haiku".into()], &Target::default(), &options)?,
        engine.undo(&options)?,
    ];
    let changes =
        reports.iter().flat_map(|report| report.changes.iter().map(|change| (change, report.catalog.offered)));
    Ok(changes
        .map(|(change, offered)| format!("{} {}: dsh offers {offered}", change.action.key(), change.name))
        .collect())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("{}", tour()?.join("\n"));
    Ok(())
}
