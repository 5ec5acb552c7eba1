//! Our model of dsh against dsh's own verdicts.

use serde_json::Value;

use crate::support::{World, dsh};

pub fn public_data(file: &str) -> Vec<Value> {
    let folder =
        std::path::PathBuf::from(std::env::var_os("DSH_SKILLS_TEST_DATA").expect("DSH_SKILLS_TEST_DATA is not set"));
    std::fs::read_to_string(folder.join(file))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[cfg(target_os = "linux")]
#[test]
fn list_agrees_with_the_recorded_catalogs() {
    let mut disagreements = Vec::new();
    for line in include_str!("../data/host-cases.jsonl").lines() {
        let mut world = World::new();
        let case: Value = serde_json::from_str(&line.replace("$C", world.home.to_str().unwrap())).unwrap();
        world.delete("project");
        for (path, file) in case["files"].as_object().unwrap() {
            match (file["text"].as_str(), file["hex"].as_str(), file["link"].as_str()) {
                (Some(text), ..) => world.write(path, text),
                (_, Some(digits), _) => world.write(path, hex::decode(digits).unwrap()),
                (.., Some(target)) => world.link(path, target),
                _ => std::fs::create_dir_all(world.path(path)).unwrap(),
            }
        }
        world.set("HOME", world.path("home"));
        case["env"].as_object().unwrap().iter().for_each(|(key, value)| world.set(key, value.as_str().unwrap()));
        world.cwd = world.path(case["cwd"].as_str().unwrap());
        std::fs::create_dir_all(&world.cwd).unwrap();
        let is_link = world.cwd.is_symlink();
        let listed = crate::support::Outcome::of(
            world.command("list --json").args(["-C", world.cwd.to_str().unwrap()].iter().filter(|_| is_link)),
        )
        .json();
        let mut ours = listed["skills"].as_array().unwrap().clone();
        ours.retain(|skill| skill["offered"] == true);
        let is_down = case["dsh"]["hang"] == true
            || (case["dsh"]["complete"] == false && case["dsh"]["skills"] == Value::Array(Vec::new()));
        let agrees = match is_down {
            true => {
                ours.is_empty()
                    && listed["problems"][0]["message"]
                        .as_str()
                        .is_some_and(|message| message.contains("/.dsh/skills/a"))
            }
            false => dsh::summary(&ours) == dsh::summary(&dsh::offered(&case["dsh"])),
        };
        disagreements.extend((!agrees).then(|| case["case"].to_string()));
    }
    assert_eq!(disagreements, [""; 0]);
}

#[test]
#[ignore = "needs DSH_SKILLS_TEST_DATA"]
fn list_agrees_with_dsh_on_public_frontmatter() {
    for case in public_data("real-frontmatter.jsonl") {
        let world = World::new();
        world.write(".dsh/skills/a/SKILL.md", case["head"].as_str().unwrap());
        let listed = world.engine().list("").to_json(dsh_skills::Lang::En);
        let (ours, theirs) = (&listed["skills"][0], &case["dsh"]);
        if theirs.is_null() {
            assert_eq!(ours["status"], "invalid", "{case}");
        } else {
            assert_eq!(
                (&ours["name"], &ours["description"]),
                (&theirs["name"], &theirs["description"]),
                "{}",
                ours["reason"]
            );
            assert_eq!(ours["status"] == "active", theirs["modelInvocable"] == true, "{case}");
            assert_eq!(ours["offered"], theirs["modelInvocable"] == true || theirs["userInvocable"] == true, "{case}");
        }
    }
}

#[test]
#[ignore = "needs DSH_CATALOG"]
fn a_running_dsh_follows_every_kind_of_change() {
    let world = World::new();
    world.sourced("a b");
    let dsh = dsh::Live::start(&world);
    let step = |line: &str, descriptions: &str| {
        world.ok(line);
        dsh.comes_to("description", descriptions);
    };
    step("apply", "About a. About b.");
    world.replace(".dsh/src/a/SKILL.md", "About a.", "A2");
    step("apply", "A2 About b.");
    step("disable a", "About b.");
    step("enable a", "A2 About b.");
    step("disable b --scope workspace", "A2");
    step("remove a", "");
    step("undo", "A2");
    step("undo", "A2 About b.");
    world.replace(".dsh/src/a/SKILL.md", "A2", "A3");
    step("apply", "A3 About b.");
    step("undo", "A2 About b.");
}

#[cfg(unix)]
#[test]
#[ignore = "needs DSH_CATALOG"]
fn a_running_dsh_follows_a_link_that_becomes_a_folder() {
    let world = World::new();
    world.sourced("a");
    world.write("elsewhere/SKILL.md", crate::support::skill("a").replace("About a.", "Linked"));
    world.link(".dsh/skills/a", world.path("elsewhere"));
    let dsh = dsh::Live::start(&world);
    world.ok("apply --force");
    dsh.comes_to("description", "About a.");
    world.replace(".dsh/src/a/SKILL.md", "About a.", "Later");
    world.ok("apply");
    dsh.comes_to("description", "Later");
}

#[test]
fn list_groups_searches_and_gives_reasons() {
    let world = World::new();
    world.skills(".dsh/skills", "alpha beta");
    world.skills("project/.dsh/skills", "alpha");
    world.write(".dsh/skills/bad/SKILL.md", "---\nname: bad\ndescription: Use when: x\n---\n");
    world.write(".dsh/skills/loud.md", "---\nname: loud\ndescription: \"a\\e[2Jb\"\n---\n");
    let listed =
        world.ok("list").says("workspace  ~/project/.dsh/skills").says("shadowed").says("line 3, column 22: bad YAML");
    assert!(!listed.out.contains('\u{1b}'));
    assert_eq!(crate::support::strings(&world.ok("list BET --json").json()["skills"], "name"), ["beta"]);
}

#[test]
fn chinese_costs_more_than_english_and_long_descriptions_are_cut() {
    let world = World::new();
    for (name, description) in
        [("aa", "x".repeat(100)), ("bb", "技".repeat(100)), ("cc", "x".repeat(500)), ("dd", "x".repeat(5000))]
    {
        world.write(&format!(".dsh/skills/{name}.md"), format!("---\nname: {name}\ndescription: {description}\n---\n"));
    }
    let tokens: Vec<_> = world.engine().list("").skills.iter().map(|skill| skill.tokens).collect();
    assert_eq!(tokens, [33, 63, 153, 153]);
}
