//! From a messy skills folder to a second machine.

#[cfg(unix)]
#[test]
fn a_messy_home_becomes_dotfiles_that_a_second_home_follows() {
    use crate::support::{MANIFEST, World, skill};

    let (origin, server) = crate::remote::upstream();
    let (first, second) = (World::new(), World::new());
    for index in 0..29 {
        let name = format!("s{index:02}");
        match index % 5 {
            0 | 1 => first.skills(".dsh/skills", &name),
            2 => first.write(
                &format!(".dsh/skills/{name}.md{}", if index % 2 == 0 { ".disabled" } else { "" }),
                skill(&name),
            ),
            3 => first.write(&format!(".dsh/skills/folder-{index}/SKILL.md.disabled"), skill(&name)),
            _ => {
                first.skills("elsewhere", &name);
                first.link(&format!(".dsh/skills/{name}"), first.path(&format!("elsewhere/{name}")));
            }
        }
    }
    first.write(".dsh/skills/Broken One/SKILL.md", "---\nname: Broken One\ndescription: Use when: x\n---\n");
    let (messy, offered) = (crate::support::snapshot(&first.path(".dsh/skills")), first.offered());
    first.git("dotfiles", "init -q");
    first.ok("init --link ~/dotfiles/dsh/skills.toml");
    assert_eq!(first.ok("import --json").changes().len(), 30);
    assert_eq!(first.offered(), format!("broken-one {offered}"));
    first.ok(&format!("add {}/repo --skill a", server.url));
    first.commit("dotfiles");

    second.git("", &format!("clone -q {} moved/dots", first.path("dotfiles").to_str().unwrap().replace(' ', "␣")));
    second.ok("init --link ~/moved/dots/dsh/skills.toml");
    assert_eq!(second.offered(), first.offered());

    first.replace(".dsh/skills/a/SKILL.md", "one", "mine");
    origin.replace("www/repo/skills/a/SKILL.md", "seven", "theirs");
    origin.commit("www/repo");
    first.ok("update").says("merged");
    first.ok("capture");
    first.commit("dotfiles");
    second.git("moved/dots", "pull -q");
    second.ok("apply --locked");
    assert_eq!(second.read(".dsh/skills/a/SKILL.md"), skill("a").replace("one", "mine").replace("seven", "theirs"));

    let everything = second.offered();
    second.write(MANIFEST, second.read(MANIFEST) + "\n[layers.focus.global.skills]\n\"s*\" = \"disabled\"\n");
    second.ok("layer on focus");
    assert_eq!(second.offered(), "a broken-one");
    second.ok("layer off focus");
    assert_eq!(second.offered(), everything);
    second.ok("undo");
    assert_eq!(second.offered(), "a broken-one");
    second.ok("plan --check");

    first.ok("undo");
    first.ok("undo");
    first.fails("undo").says("has changed in the meantime");
    first.ok("undo --force");
    first.ok("undo");
    first.ok("undo");
    assert_eq!((crate::support::snapshot(&first.path(".dsh/skills")), first.has(MANIFEST)), (messy, false));
}
