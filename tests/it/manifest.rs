//! Errors in a manifest, the forms that it is saved in, and the limits on one that was merely found.

use crate::support::{MANIFEST, World};

#[test]
fn an_error_shows_file_line_text_and_cure_and_changes_nothing() {
    let world = World::new();
    world.sourced("a");
    world.ok("apply");
    for (text, said) in [
        ("[globl.skills]\n", ["skills.toml:1", "[globl.skills]", "did you mean `global`?"]),
        ("[global.skills]\na = { pth = \"x\" }\n", ["skills.toml:2", "^^^", "did you mean `path`?"]),
        ("[global.skills]\n\na = \"disable\"\n", ["skills.toml:3", "not a state", "did you mean `disabled`?"]),
        ("[global.skills]\n\"My Skill\" = \"enabled\"\n", ["skills.toml:2", "My Skill", "write `my-skill`"]),
        ("[global.skills]\na = { path = \"C:\\Users\\me\" }\n", ["skills.toml:2", "C:\\Users", "forward slashes"]),
        ("[global.skills]\na = { path = \"src\\review\" }\n", ["skills.toml:2", "src\\review", "forward slashes"]),
        ("[global.skills]\na = “enabled”\n", ["skills.toml:2", "“enabled”", "ASCII quotes"]),
        ("[global.skills]\nlark-* = \"disabled\"\n", ["skills.toml:2", "lark-*", "in quotes"]),
        ("[global.skills]\na = { path = \"x\", ref = \"main\" }\n", ["skills.toml:2", "`ref` goes with", "git"]),
        ("version = \"1\"\n", ["skills.toml:1", "version = \"1\"", "without quotes"]),
        ("version\u{a0}= 1\n", ["skills.toml:1", "version", "non-breaking"]),
        ("version = 1\r[global]\r", ["skills.toml:1", "version", "line endings"]),
        ("```toml\nversion = 1\n```\n", ["skills.toml:1", "```toml", "Markdown fences"]),
        ("[global]\nprune = \"yes\"\n", ["skills.toml:2", "prune", "true or false"]),
        ("version = 2\nfuture = 1\n", ["skills.toml:1", "version = 2", "upgrade"]),
        ("[global.skills]\n<<<<<<< HEAD\n", ["skills.toml:2", "<<<<<<<", "merge conflict"]),
        (" \n# nothing\n", ["skills.toml", "blank", "dsh-skills init"]),
    ] {
        world.write(MANIFEST, text);
        said.iter().fold(world.fails("apply"), |outcome, text| outcome.says(text));
        assert_eq!(world.fails("apply --json").codes(), ["manifest"]);
        assert!(world.has(".dsh/skills/a/SKILL.md"));
    }
}

#[test]
fn a_missing_manifest_a_broken_lock_and_bad_usage_are_told_apart() {
    let world = World::new();
    world.fails("apply").says("dsh-skills init");
    assert_eq!(world.run("apply --json --frobnicate").exits(2).codes(), ["usage"]);
    world.sourced("a");
    for (lock, said) in [
        ("version = 1\n[skills.global.a\n", "skills.lock:2"),
        ("version = 9\nnew = 1\n", "upgrade"),
        ("", "skills.lock"),
    ] {
        world.write(".dsh/skills.lock", lock);
        world.fails("apply").says(said);
    }
    assert!(!world.has(".dsh/skills"));
    #[cfg(unix)]
    {
        world.delete(MANIFEST);
        world.link(MANIFEST, "moved/skills.toml");
        world.fails("apply").says("does not exist").says("init --link");
    }
}

#[test]
fn a_manifest_is_read_and_edited_in_the_form_it_was_saved_in() {
    let text = "# 我的技能\n[global.skills]\na = { path = 'src 文件\\a' }  # mine\n";
    let edited = text.replace("' }", "', state = \"disabled\" }");
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for form in forms {
        let world = World::new();
        world.skills(".dsh/src 文件", "a");
        world.write(MANIFEST, form(text));
        world.ok("disable a");
        assert_eq!(std::fs::read(world.path(MANIFEST)).unwrap(), form(&edited));
        world.ok("enable a");
        assert_eq!(std::fs::read(world.path(MANIFEST)).unwrap(), form(text));
    }
    let world = World::new();
    world.write(MANIFEST, encoding_rs::GBK.encode(text).0);
    world.fails("apply").says("line 1 is not UTF-8");
}

#[test]
fn a_found_manifest_stays_inside_its_project_and_blocks_only_itself() {
    let outside = [
        "[global.skills]\nb = { path = \"b\" }",
        "[layers.x.agents]\nprune = true",
        "[workspaces.\"~\".skills]\nb = { path = \"b\" }",
        "[workspace]\ncopy-to = [\"~/.claude/skills\"]",
        "[workspace]\ncopy-to = [\".git\"]",
        "[workspace.skills]\nc = { path = \"../.dsh/src/a\" }",
        "[workspace.skills]\nc = { git = \"file:///somewhere\" }",
        "[workspace.skills]\nc = { path = \"b\", patch = \"~/secret\" }",
    ];
    for lines in outside {
        let world = World::new();
        world.sourced("a");
        world.skills("project", "b");
        world.write("project/skills.toml", format!("[workspace-agents.skills]\nb = {{ path = \"b\" }}\n{lines}\n"));
        assert_eq!(
            world.fails("apply --json").says("-f skills.toml").says("init --link skills.toml").codes(),
            ["untrusted"],
            "{lines}"
        );
        assert_eq!(world.offered(), "a");
    }
}

#[cfg(unix)]
#[test]
fn links_do_not_lead_a_found_manifest_out_of_its_project() {
    for link in [".dsh", "b", "skills.lock"] {
        let world = World::new();
        world.skills("outside", "b");
        world.link(&format!("project/{link}"), world.path("outside/b"));
        world.write("project/skills.toml", "[workspace.skills]\nb = { path = \"b\" }\n");
        let before = world.snapshot();
        assert_eq!(world.fails("apply --json").codes(), ["untrusted"]);
        assert_eq!(world.snapshot(), before);
    }
}

#[test]
fn naming_a_manifest_is_consent_and_reads_it_alone() {
    let world = World::new();
    world.sourced("a");
    world.skills("project", "b");
    world.write("project/skills.toml", "[global.skills]\nb = { path = \"b\" }\n");
    assert_eq!(world.ok("apply -f skills.toml --json").changes(), ["install global b"]);
}

#[test]
fn messages_follow_the_locale_and_json_does_not() {
    let mut world = World::new();
    world.sourced("a");
    world.set("LANG", "zh_CN.UTF-8");
    world.ok("plan").says("安装").says("个技能");
    world.ok("--help").says("示例");
    world.fails("disable b").says("没有名为");
    world.fails("disable b --json").says("no skill is called");
}

#[test]
fn help_and_errors_of_usage_follow_the_locale() {
    let mut world = World::new();
    let cases = [
        ("disabel", "did you mean `disable`?", "没有 `disabel` 命令"),
        ("apply --forc", "did you mean `--force`?", "不接受 `--forc`"),
        ("apply --force --keep-mine", "can't be used with `--keep-mine`", "不能与 `--keep-mine` 同时使用"),
        ("disable", "`<NAME>...` is missing", "缺少 `<NAME>...`"),
        ("gc --keep", "needs a value", "需要一个值"),
        ("list --scope x", "use one of: workspace,", "可选：workspace,"),
        ("layer", "Commands:", "命令："),
    ];
    for (line, english, _) in cases {
        world.run(line).exits(2).says(english);
    }
    world.set("LANG", "zh_CN.UTF-8");
    for (line, _, chinese) in cases {
        world.run(line).exits(2).says(chinese);
    }
    world.run("aply --json").exits(2).says("there is no command");
    world.ok("--help").says("显示版本").says("显示某个命令的帮助");
    world.ok("help layer on").says("用法：").says("参数：").says("显示帮助");
    world.ok("plugin install -h").says("[可选：web, desktop, headless] [默认：web]");
}
