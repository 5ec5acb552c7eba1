//! Generates `panel/src/wire.d.ts` from the types that the panel sends and receives.

use std::collections::BTreeMap;

use ts_rs::{Config, TS, TypeVisitor};

use super::protocol::{Call, Review};
use super::state::State;
use crate::api::wire;

const REGENERATE: &str = "UPDATE_TYPES=1 cargo test --lib typescript";

/// The declarations of some types and of all that they refer to, by name.
struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Strings, lists and the like have no declaration of their own.
        if T::output_path().is_none() {
            return;
        }
        let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
        if self.by_name.insert(T::ident(&self.config), declaration).is_none() {
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_panels_types_are_fresh() {
    let mut declarations = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
    declarations.visit::<Call>();
    declarations.visit::<State>();
    declarations.visit::<wire::Details>();
    declarations.visit::<wire::Report>();
    declarations.visit::<Review>();
    let mut fresh = format!("// Generated from the program's Rust types by `{REGENERATE}`.\n");
    for declaration in declarations.by_name.values() {
        fresh.push('\n');
        fresh.extend(declaration.lines().map(|line| format!("{}\n", line.trim_end())));
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/panel/src/wire.d.ts");
    if std::env::var_os("UPDATE_TYPES").is_some() {
        std::fs::write(path, &fresh).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(committed == fresh, "{path} is stale; run `{REGENERATE}`");
}
