//! What we install, dsh loads: repair, renaming, overrides and `manual`.

use crate::support::{MANIFEST, World, dsh, skill};

fn description(world: &World) -> String {
    world.engine().list("").skills[0].description.clone()
}

#[test]
fn a_plain_intent_is_repaired_in_the_installed_copy_alone() {
    let utf16: Vec<u8> = "\u{feff}---\r\nname: a\r\ndescription: 用于测试\r\n---\r\nBody\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let cases: [(&[u8], &str); 17] = [
        (b"---\nname: PDF Tools\ndescription: d\n---\nBody\n", "d"),
        (b"---\ndescription: d\n---\nBody\n", "d"),
        (b"---\nname: a\ndescription: Use when: x # y\n---\nBody\n", "Use when: x # y"),
        (b"---\nname: a\ndescription: \"one\ntwo: \"x\" three\"\nversion: 1\n---\nBody\n", "one two: \"x\" three"),
        (b"---\nname: a\ndescription: `x` y\nargument-hint: [a] [b]\n---\nBody\n", "`x` y"),
        (b"---\nname: a\ndescription: \"C:\\dir\"\n---\nBody\n", "C:\\dir"),
        (b"\n--- \nname: a\ndescription: d\n--- \nBody\n", "d"),
        (b"---\rname: a\rdescription: d\r---\rBody\r", "d"),
        (b"---\nname: a\ndescription: 42\n---\nBody\n", "42"),
        (b"---\nname: a\ndescription: d\ndescription: d\nuserInvocable: true\n---\nBody\n", "d"),
        (b"---\nname: a\ndescription: d\nmetadata:\n\tk: v: w\n---\nBody\n", "d"),
        (b"---\n{\"name\": \"B b\", \"description\": \"d\"}\n---\nBody\n", "d"),
        (b"---\n  name: B\n  description: d\n---\nBody\n", "d"),
        (b"\xef\xbb\xbf---\r\nname: B\r\ndescription: >-\r\n  one\r\n  two\r\n---\r\nBody\r\n", "one two"),
        ("---\nname：a\ndescription：用于测试\n---\nBody\n".as_bytes(), "用于测试"),
        (b"---\nname: a\nx: &d text\ndescription: *d\nhint: a: b\n---\nBody\n", "text"),
        (&utf16, "用于测试"),
    ];
    for (bytes, expected) in cases {
        let world = World::new();
        world.sourced("a");
        world.write(".dsh/src/a/SKILL.md", bytes);
        assert!(
            world.ok("apply --json").json()["changes"][0]["detail"].as_str().unwrap().contains(", "),
            "the plan tells of the repair"
        );
        assert_eq!((world.offered(), description(&world)), ("a".into(), expected.into()));
        assert!(world.read(".dsh/skills/a/SKILL.md").contains("\nBody"));
        assert_eq!(std::fs::read(world.path(".dsh/src/a/SKILL.md")).unwrap(), bytes);
        world.ok("plan --check");
    }
}

#[test]
fn an_unclear_intent_is_a_problem_with_dshs_reason() {
    let cases: [(&[u8], &str); 5] = [
        (b"# No frontmatter\n", "there is no frontmatter"),
        (b"---\nname: a\ndescription: d\ndescription: e\n---\n", "line 4, column 1"),
        (b"---\nname: a\ndescription: d\nuser-invocable: maybe\n---\n", "line 4, column 1"),
        (b"---\nname: a\ndescription: \xd3\xc3\n---\n", "line 3 is not UTF-8"),
        (b"---\nname: a\ndescription: d\n", "closes the frontmatter"),
    ];
    for (bytes, said) in cases {
        let world = World::new();
        world.sourced("a");
        world.write(".dsh/src/a/SKILL.md", bytes);
        world.fails("apply").says(said);
        assert!(!world.has(".dsh/skills/a"));
    }
}

#[test]
fn a_new_name_overrides_and_manual_touch_only_their_own_lines() {
    let world = World::new();
    world.write(
        ".dsh/src/SKILL.md",
        "---\n# comment\nname: a   # old\ndescription: |\n  long\n  text\n\nextra:   [1,  2]\n---\nBody\n",
    );
    world.declare("b = { path = \"src\", state = \"manual\", frontmatter = { description = \"x: y\\n---\\nz\" } }");
    world.ok("apply");
    let expected = "---\n# comment\nname: b\ndescription: \"x: y\\n---\\nz\"\n\nextra:   [1,  2]\ndisable-model-invocation: true\n---\nBody\n";
    assert_eq!((world.read(".dsh/skills/b/SKILL.md").as_str(), world.offered().as_str()), (expected, "b"));
    assert_eq!(world.ok("plan --check --json").json()["catalog"]["tokens"], 0);
    world.declare("b = { path = \"src\" }\nc = \"manual\"");
    assert_eq!(world.fails("apply --json").codes(), ["needs-source"]);
    assert_eq!(description(&world), "long\ntext\n");
}

#[test]
fn an_override_gives_a_file_without_frontmatter_one_and_reaches_a_collections_member() {
    let world = World::new();
    world.write(".dsh/all/a/SKILL.md", "# Plain\n");
    world.write(".dsh/all/b/SKILL.md", skill("b"));
    world.write(
        MANIFEST,
        "[[global.collections]]\npath = \"all\"\n[global.skills]\na = { frontmatter = { description = \"007\" } }\n",
    );
    world.ok("apply");
    assert_eq!((world.offered(), description(&world)), ("a b".into(), "007".into()));
}

#[test]
#[ignore = "needs DSH_SKILLS_TEST_DATA and DSH_CATALOG"]
fn public_frontmatter_is_repaired_or_installed_byte_for_byte() {
    let cases = crate::host::public_data("real-frontmatter.jsonl");
    let head = |case: &serde_json::Value| case["head"].as_str().unwrap().to_owned();
    let (dropped, mut sound): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case["dsh"].is_null());
    // A file with no description, or with none that it means, is not dropped for its name or its YAML.
    let dropped: Vec<_> = dropped
        .into_iter()
        .map(head)
        .filter(|text| {
            text.starts_with("---") && text.contains("\ndescription:") && !text.contains("description: \"\"\n")
        })
        .collect();
    let world = World::new();
    dropped.iter().enumerate().for_each(|(index, text)| world.write(&format!(".dsh/src/{index}.md"), text));
    world.declare(
        &(0..dropped.len()).map(|index| format!("s{index} = {{ path = \"src/{index}.md\" }}\n")).collect::<String>(),
    );
    world.run("apply");
    let loaded = dsh::catalog(&world).unwrap()["skills"].as_array().unwrap().clone();
    let words = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    let is_intact = |skill: &&serde_json::Value| {
        let text = &dropped[skill["name"].as_str().unwrap()[1..].parse::<usize>().unwrap()];
        let mut lines = text.split_once("\ndescription:").unwrap().1.lines();
        let is_next_key =
            |line: &&str| *line == "---" || line.split_once(':').is_some_and(|(key, _)| !key.contains(' '));
        let written: Vec<_> = lines.next().into_iter().chain(lines.take_while(|line| !is_next_key(line))).collect();
        words(skill["description"].as_str().unwrap()) == words(&written.join(" "))
    };
    let intact = loaded.iter().filter(is_intact).count();
    println!("{intact} of {} dropped frontmatters load with their description intact", dropped.len());
    assert!(intact * 100 >= dropped.len() * 95, "{intact} of {}", dropped.len());
    while !sound.is_empty() {
        let (world, mut batch) = (World::new(), std::collections::BTreeMap::new());
        sound.retain(|case| {
            let name = case["dsh"]["name"].as_str().unwrap();
            batch.contains_key(name) || batch.insert(name, head(case)).is_some()
        });
        batch.iter().for_each(|(name, text)| world.write(&format!(".dsh/all/{name}/SKILL.md"), text));
        world.declare(&batch.keys().map(|name| format!("{name} = {{ path = \"all/{name}\" }}\n")).collect::<String>());
        world.ok("apply");
        batch.iter().for_each(|(name, text)| assert_eq!(&world.read(&format!(".dsh/skills/{name}/SKILL.md")), text));
    }
}
