//! The agent tool over MCP and the plugin's calls, and the guards of the panel's server.

use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{MANIFEST, Running, World, eventually, skill};

fn rpc(world: &World, request: Value) -> Value {
    let mut child = world.command("rpc").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    write!(child.stdin.take().unwrap(), "{request}").unwrap();
    serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap()
}

/// The tool's answer, or its error after `error: `.
fn tool(world: &World, arguments: Value) -> String {
    let answer = rpc(world, json!({"method": "tool", "arguments": arguments, "folder": world.cwd}));
    answer["value"]["text"]
        .as_str()
        .map_or_else(|| format!("error: {}", answer["problem"]["message"].as_str().unwrap()), String::from)
}

#[track_caller]
fn does(world: &World, arguments: Value) {
    let answer = tool(world, arguments);
    assert!(answer.starts_with("Skill "), "{answer}");
}

#[test]
fn a_created_skill_is_declared_where_a_manifest_governs_and_else_written_straight() {
    let world = World::new();
    let create = |name, scope| {
        does(&world, json!({"action": "create", "name": name, "description": "d", "content": "Body", "scope": scope}))
    };
    create("a", "global");
    create("b", "workspace");
    assert!(!world.has(MANIFEST) && world.has("project/.dsh/skills/b/SKILL.md"));
    world.write(MANIFEST, "[global]\nprune = true\n[global.skills]\n\"*\" = \"disabled\"\n");
    world.write("project/skills.toml", "version = 1\n");
    create("c", "global");
    create("d", "workspace");
    assert!(
        world.has(".dsh/my-skills/c/SKILL.md")
            && world.read("project/skills.toml").contains("d = { path = \"my-skills/d\" }")
    );
    world.ok("apply");
    assert_eq!(world.offered(), "b c d");
    does(&world, json!({"action": "disable", "name": "c"}));
    does(&world, json!({"action": "delete", "name": "d", "scope": "workspace"}));
    assert_eq!(tool(&world, json!({"action": "list"})), "- b (workspace, active): d\n- c (global, disabled): d\n");
}

#[test]
fn any_text_makes_valid_yaml() {
    let world = World::new();
    let texts = [
        "Use when: x # y",
        "007",
        "null",
        " lead",
        "a\n---\nb\n",
        "\"q\" 'r' \\",
        "*a &b !c",
        "技能：😀",
        "tab\there\r\n",
        "\u{85}\u{2028}\u{7f}\u{1b}",
        "- x",
        "1e3",
    ];
    for (index, text) in texts.iter().enumerate() {
        does(
            &world,
            json!({"action": "create", "name": format!("{index:02}"), "description": text, "when_to_use": text, "content": "---\nBody"}),
        );
    }
    assert_eq!(
        world.engine().list("").skills.iter().map(|skill| skill.description.as_str()).collect::<Vec<_>>(),
        texts
    );
    assert_eq!(world.offered().split(' ').count(), texts.len());
}

#[test]
fn modify_changes_only_what_was_passed_wherever_the_skill_comes_from() {
    let world = World::new();
    let text = |name: &str| format!("---\nname: {name}\ndescription: old\nlicense:   MIT # keep\n---\n\nBody\n");
    world.write(".dsh/skills/hand/SKILL.md", text("hand"));
    world.write(".dsh/src/local/SKILL.md", text("local"));
    world.write(".dsh/src/local/extra.txt", "extra");
    world.write(".dsh/packed.zip", crate::support::pack::zip(&[("SKILL.md", &text("packed"))]));
    world.declare("local = { path = \"src/local\" }\npacked = { path = \"packed.zip\" }");
    world.ok("apply");
    world.replace(".dsh/skills/local/SKILL.md", "Body", "Edited");
    for name in ["hand", "local", "packed"] {
        does(&world, json!({"action": "modify", "name": name, "content": "New"}));
        does(&world, json!({"action": "modify", "name": name, "description": "new"}));
        assert_eq!(
            world.read(&format!(".dsh/skills/{name}/SKILL.md")),
            text(name).replace("old", "new").replace("Body", "New")
        );
    }
    assert!(
        world.read(".dsh/src/local/SKILL.md").contains("New")
            && world.has(".dsh/patches/packed.patch")
            && world.has(".dsh/skills/local/extra.txt")
    );
    world.ok("plan --check");
}

#[test]
fn errors_tell_the_model_what_to_do() {
    let mut world = World::new();
    world.set("DSH_BUNDLED_SKILL_DIR", world.path("bundled"));
    world.skills("bundled", "built-in");
    world.skills(".dsh/skills", "a");
    let before = world.snapshot();
    for (arguments, said) in [
        (json!({"action": "install"}), "must be one of create, modify"),
        (json!({"action": "create", "name": "x", "content": "c"}), "needs a non-empty `description`"),
        (json!({"action": "create", "name": "My Skill", "description": "d", "content": "c"}), "write `my-skill`"),
        (json!({"action": "create", "name": "a", "description": "d", "content": "c"}), "modify it"),
        (json!({"action": "delete", "name": "../a"}), "does not accept"),
        (json!({"action": "disable", "name": "*"}), "does not accept"),
        (json!({"action": "delete", "name": "a", "scope": "workspace"}), "but in global"),
        (json!({"action": "modify", "name": "a"}), "at least one of"),
        (json!({"action": "modify", "name": "built-in", "content": "c"}), "never changed"),
        (json!({"action": "delete", "name": "built-in"}), "never changed"),
        (json!({"action": "delete", "name": 7}), "must be a string"),
    ] {
        let answer = tool(&world, arguments);
        assert!(answer.starts_with("error: ") && answer.contains(said), "{answer}");
    }
    assert_eq!(world.snapshot(), before);
}

#[test]
fn the_mcp_server_lists_and_runs_the_tool() {
    let world = World::new();
    let mut server = Running::start(world.command("mcp").stdin(Stdio::piped()));
    let mut input = server.child.stdin.take().unwrap();
    let mut call = |method: &str, params: Value| {
        let id = server.lines().len();
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).unwrap();
        eventually(method, || server.lines().len() > id);
        if id == 0 {
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
        }
        serde_json::from_str::<Value>(&server.lines()[id]).unwrap()["result"].clone()
    };
    call(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}),
    );
    assert_eq!(call("tools/list", json!({}))["tools"][0]["name"], "skill_manage");
    let mut arguments =
        json!({"action": "create", "name": "a", "description": "d", "content": "c", "scope": "workspace"});
    assert_eq!(call("tools/call", json!({"name": "skill_manage", "arguments": arguments}))["isError"], true);
    world.write("project/deep/file", "");
    arguments["workspace"] = json!(world.path("project/deep"));
    assert_eq!(call("tools/call", json!({"name": "skill_manage", "arguments": arguments}))["isError"], false);
    assert!(world.has("project/.dsh/skills/a/SKILL.md"));
}

#[test]
fn the_mcp_server_negotiates_a_version_and_outlives_bad_messages() {
    let world = World::new();
    let request =
        |method: &str, params: Value| json!({"jsonrpc": "2.0", "id": "x", "method": method, "params": params});
    let messages = [
        request("initialize", json!({"protocolVersion": "2024-11-05"})).to_string(),
        request("initialize", json!({"protocolVersion": "2099-01-01"})).to_string(),
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled"}).to_string(),
        "not JSON".into(),
        "7".into(),
        request("resources/list", json!({})).to_string(),
        request("tools/call", json!({"name": "other"})).to_string(),
        json!([request("ping", json!({}))]).to_string(),
    ];
    let mut child = world.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "{}", messages.join("\n")).unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let answers: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers[0]["result"]["protocolVersion"], "2024-11-05");
    assert_eq!(answers[1]["result"]["protocolVersion"], "2025-11-25");
    let codes: Vec<_> = answers[2..6].iter().map(|answer| answer["error"]["code"].clone()).collect();
    assert_eq!(codes, [-32700, -32600, -32601, -32602]);
    assert_eq!(answers[6..], [json!([{"jsonrpc": "2.0", "id": "x", "result": {}}])]);
}

#[test]
fn the_panel_gets_message_and_hint_apart_and_is_told_of_no_flag() {
    let world = World::new();
    world.skills(".dsh/skills", "review");
    let problem = &rpc(&world, json!({"method": "show", "name": "reveiw", "scope": "global"}))["problem"];
    assert_eq!(problem["message"], "no skill is called `reveiw`");
    assert_eq!(problem["hint"], "did you mean `review`?");
    world.sourced("review");
    world.replace(".dsh/skills/review/SKILL.md", "one", "mine");
    let problem = &rpc(&world, json!({"method": "state"}))["value"]["problems"][0];
    assert_eq!(problem["code"], "conflict");
    assert!(!problem.to_string().contains("--force"), "{problem}");
}

#[test]
fn apply_after_review_does_what_was_shown_or_nothing() {
    let world = World::new();
    world.write(".dsh/skills/a/SKILL.md", skill("a"));
    world.write(".dsh/skills/b/SKILL.md", skill("b"));
    world.write(MANIFEST, "[global.skills]\na = \"disabled\"\n");
    let mut child = world.command("rpc").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = serde_json::Deserializer::from_reader(child.stdout.take().unwrap()).into_iter::<Value>();
    let mut requests = child.stdin.take().unwrap();
    let mut call = |request: Value| {
        writeln!(requests, "{request}").unwrap();
        answers.next().unwrap().unwrap()
    };

    let outdated = call(json!({"method": "diff"}))["value"]["plan"].clone();
    world.write(MANIFEST, "[global.skills]\na = \"disabled\"\nb = \"absent\"\n");
    assert_eq!(call(json!({"method": "apply", "plan": outdated}))["problem"]["code"], "stale");
    assert_eq!(world.offered(), "a b");

    let review = call(json!({"method": "diff"}))["value"].clone();
    assert_eq!(call(json!({"method": "apply", "plan": outdated}))["problem"]["code"], "stale");
    let applied = call(json!({"method": "apply", "plan": review["plan"]}));
    assert_eq!(applied["value"]["changes"], review["changes"]);
    assert_eq!(world.offered(), "");
    drop(requests);
    child.wait().unwrap();
}

#[test]
fn the_panels_repair_mends_a_skill_and_can_be_undone() {
    let world = World::new();
    world.write(".dsh/skills/a/SKILL.md", "---\nname: a\ndescription: Use when: x\n---\n");
    assert_eq!(rpc(&world, json!({"method": "repair"}))["value"]["changes"][0]["action"], "repair");
    assert_eq!(world.offered(), "a");
    rpc(&world, json!({"method": "undo"}));
    assert_eq!(world.offered(), "");
}

#[test]
fn the_panel_knows_dshs_workspaces_and_changes_no_other_folder() {
    let mut world = World::new();
    world.skills(".dsh/skills", "a");
    world.write("project/deep/file", "");
    world.write("unknown/file", "");
    world.write(
        ".dsh/storages/workspace.json",
        json!({"tables": {"workspaces": {"1": {"path": world.path("project/deep")}}}}).to_string(),
    );
    world.cwd = world.home.clone();
    let state = rpc(&world, json!({"method": "state"}))["value"].clone();
    assert_eq!(state["projects"][0]["label"], "~/project");
    assert_eq!(rpc(&world, json!({"method": "state", "since": state["revision"]})), json!({"value": null}));
    let off_in = |folder| {
        rpc(
            &world,
            json!({"method": "switch", "project": world.path(folder), "skills": [state["skills"][0]], "on": false, "here": true}),
        )
    };
    assert_eq!(off_in("unknown")["problem"]["code"], "usage");
    assert_eq!(off_in("project")["value"]["changes"][0]["scope"], "workspace");
    let card = &rpc(&world, json!({"method": "state"}))["value"]["skills"][0];
    assert_eq!((&card["on"], &card["off_here"]), (&json!(true), &json!(true)));
}

#[test]
fn the_ui_wants_its_token_its_host_and_its_origin() {
    let world = World::new();
    world.write(".dsh/skills/a.md", skill("a"));
    let server = Running::start(&mut world.command("ui"));
    server.wait_for("http://");
    let line = server.lines().remove(0);
    let (host, rest) = line.split_once("http://").unwrap().1.split_once("/#").unwrap();
    let (own, token) =
        (format!("Host: {host}\r\n"), format!("Authorization: Bearer {}\r\n", rest.split(' ').next().unwrap()));
    let post = |headers: String| {
        let (mut stream, mut response) = (std::net::TcpStream::connect(host).unwrap(), String::new());
        write!(
            stream,
            "POST /api HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: 18\r\n\r\n{{\"method\":\"state\"}}"
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].to_owned(), response.contains("About a."))
    };
    assert!(host.starts_with("127.0.0.1:"));
    assert_eq!(post(format!("{own}{token}Origin: http://{host}\r\n")), ("200".into(), true));
    assert_eq!(post(format!("{own}Authorization: Bearer guess\r\n")), ("401".into(), false));
    assert_eq!(post(format!("{own}{token}Origin: http://example.com\r\n")), ("403".into(), false));
    assert_eq!(post(format!("Host: example.com\r\n{token}")), ("403".into(), false));
}

#[test]
fn plugin_install_says_how_to_switch_from_the_plugin_with_the_same_tool() {
    let world = World::new();
    world.write(".dsh/profiles/web/package.json", r#"{"dependencies": {"dsh-skill-manage": "1.0.0"}}"#);
    world.fails("plugin install --profile web").says("dsh plugin --profile web remove dsh-skill-manage");
}

#[test]
fn plugin_install_says_what_to_paste_where_no_command_can_install() {
    let world = World::new();
    for line in ["plugin install --profile desktop", "plugin install --dsh no-such-dsh"] {
        let answer = world.ok(&format!("{line} --json")).json();
        let tarball = answer["paste"].as_str().unwrap();
        assert!(answer["done"] == false && std::path::Path::new(tarball).is_file());
        world.ok(line).says(&format!("\n{tarball}\n"));
    }
}

#[test]
fn a_disabled_name_that_no_root_holds_is_masked_and_zero_is_not_claimed() {
    let world = World::new();
    world.declare("office-docx = \"disabled\"");
    assert!(!world.ok("apply").out.contains("offers 0") && world.has(".dsh/skills/_office-docx.off.md"));
    world.declare("");
    world.ok("apply");
    assert!(!world.has(".dsh/skills/_office-docx.off.md"));
}
