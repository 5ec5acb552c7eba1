//! Every interface, at three sizes and in several shapes. Medians in ms.

use std::path::Path;

use crate::race::{median, peak, time};
use crate::workload::{self, Home, PROGRAM};

/// Each row is repeatable, or is reversed by the row after it. `rpc` rows are the panel's and the agent tool's.
const ROWS: [&str; 19] = [
    "apply",
    "plan --diff",
    "update",
    "list",
    "list --json",
    "show skill-00000",
    "doctor",
    "capture",
    "history",
    "disable skill-00000",
    "enable skill-00000",
    "remove skill-00000",
    "undo",
    "move skill-00000 --to workspace",
    "undo --json",
    r#"rpc {"method":"state"}"#,
    r#"rpc {"method":"tool","arguments":{"action":"create","name":"new","description":"d","content":"c"}}"#,
    r#"rpc {"method":"tool","arguments":{"action":"modify","name":"new","content":"d"}}"#,
    r#"rpc {"method":"tool","arguments":{"action":"delete","name":"new"}}"#,
];

/// Writes a shape's sources, and returns its manifest.
fn shape(kind: &str, count: usize, source: &Path, home: &Home) -> String {
    match kind {
        "flat" => (0..count).for_each(|index| {
            workload::write(&source.join(workload::name(index) + ".md"), &workload::skill(index, 0)[0].1)
        }),
        "files" => workload::folders(source, 1, count - 1),
        _ => workload::folders(source, count, 7),
    }
    match kind {
        "flat" => workload::entries(source, count, ".md"),
        "files" => workload::entries(source, 1, ""),
        "git" => {
            home.commit(source);
            format!("[[global.collections]]\ngit = '{}'\n", source.display())
        }
        "patterns" => {
            workload::entries(source, count, "")
                + &(1..count).map(|index| format!("\"s*-{index:05}*\" = 'installed'\n")).collect::<String>()
        }
        _ => workload::entries(source, count, ""),
    }
}

pub fn run() {
    let shapes = [
        ("folders", 20),
        ("folders", 1000),
        ("folders", 10_000),
        ("flat", 1000),
        ("git", 1000),
        ("patterns", 1000),
        ("clutter", 1000),
        ("files", 1000),
        ("files", 10_000),
    ];
    let mut columns = Vec::new();
    for (kind, count) in shapes {
        let scratch = tempfile::tempdir().unwrap();
        let (source, home) = (scratch.path().join("source"), Home::new(scratch.path().join("home")));
        home.declare(shape(kind, count, &source, &home));
        let cold = || {
            home.reset();
            home.command(PROGRAM, "apply")
        };
        let mut column = vec![peak(&cold()).unwrap_or(f64::NAN), time(cold())];
        if kind == "clutter" {
            (0..20_000).for_each(|index| {
                workload::write(&home.root().join(format!("skill-00001/node_modules/{}/{index}.js", index / 10)), "x")
            });
            (0..120)
                .for_each(|round| drop(home.output(PROGRAM, ["disable skill-00002", "enable skill-00002"][round % 2])));
        }
        crate::peers::settle(&home, PROGRAM, "apply");
        let run = |row: &&str| {
            let Some(request) = row.strip_prefix("rpc ") else { return time(home.command(PROGRAM, row)) };
            let (mut command, file) = (home.command(PROGRAM, "rpc"), scratch.path().join("request"));
            workload::write(&file, request);
            command.stdin(std::fs::File::open(file).unwrap());
            let time = time(command);
            assert_eq!(home.root().join("new").exists(), request.contains("create") || request.contains("modify"));
            time
        };
        let rounds: Vec<Vec<_>> = (0..3).map(|_| ROWS.iter().map(run).collect()).collect();
        column.extend((0..ROWS.len()).map(|row| median(rounds.iter().map(|round| round[row]).collect())));
        columns.push(column);
    }
    println!("{:<34}{}", "", shapes.map(|(kind, _)| format!("{kind:>9}")).concat());
    println!("{:<34}{}", "", shapes.map(|(_, count)| format!("{count:>9}")).concat());
    for (index, row) in ["cold install, peak MB", "cold install"].iter().chain(&ROWS).enumerate() {
        let label = row.split_once("\"action\":").map_or(row.to_string(), |(_, rest)| format!("tool {}", &rest[1..7]));
        println!("{label:<34}{}", columns.iter().map(|column| format!("{:>9.0}", column[index])).collect::<String>());
    }
}
