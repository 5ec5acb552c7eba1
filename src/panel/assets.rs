//! The panel's files, embedded so that installing the program needs no Node.

/// In the order in which they import each other.
const MODULES: [&str; 5] = [
    include_str!("../../panel/src/strings.js"),
    include_str!("../../panel/src/dom.js"),
    include_str!("../../panel/src/dialogs.js"),
    include_str!("../../panel/src/cards.js"),
    include_str!("../../panel/src/panel.js"),
];

/// The modules and one entry point as a single script, which is the form that dsh loads. Each import
/// stands on one line, and no two modules declare the same name.
fn bundle(entry: &str) -> String {
    let lines = MODULES.into_iter().chain([entry]).flat_map(str::lines).filter(|line| !line.starts_with("import "));
    let code: Vec<_> = lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
    let style = serde_json::Value::from(include_str!("../../panel/src/panel.css"));
    format!("(() => {{\n'use strict'\nconst STYLE = {style}\n{}\n}})()\n", code.join("\n"))
}

pub(super) const PAGE: &str = include_str!("../../panel/src/page.html");

pub(super) fn page_script() -> String {
    bundle(include_str!("../../panel/src/page.js"))
}

/// The plugin's files by name, but for its settings.
pub(super) fn plugin() -> [(&'static str, String); 4] {
    let package = serde_json::json!({
        "name": super::plugin::PACKAGE,
        "version": env!("CARGO_PKG_VERSION"),
        "private": true,
        "type": "module",
        "main": "index.js",
        "exports": {".": "./index.js", "./client": "./client.js", "./package.json": "./package.json"},
        "dsh": {"bundle": {"patch": "./cordis.patch.yml"}, "client": {"platform": "web"}},
    });
    [
        ("package.json", format!("{package:#}\n")),
        ("cordis.patch.yml", format!("- insert:\n    - id: dsh-skills\n      name: {}\n", super::plugin::PACKAGE)),
        ("index.js", include_str!("../../panel/plugin/index.js").into()),
        ("client.js", bundle(include_str!("../../panel/plugin/client.js"))),
    ]
}
