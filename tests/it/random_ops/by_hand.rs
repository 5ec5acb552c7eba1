//! The changes that a user, git or another tool makes between commands.

use fastrand::Rng;

use super::checks::nothing_is_lost;
use super::generator::{Change, GIT_SKILLS, MEMBERS, SCOPES, Step, one_in, pick};
use super::machine::{Checked, Machine, long_skill};

pub fn perform(machine: &mut Machine, change: Change, step: &Step) -> Checked {
    let mut hand = Hand { machine, step, random: step.random() };
    if let Some(description) = hand.make(change) {
        machine.transcript.push(description);
    }
    machine.markers = machine.surviving_markers();
    if change == Change::MoveDotfiles {
        machine.link_manifest()?;
        nothing_is_lost(machine)?;
    }
    Ok(())
}

/// Each change returns its line for the transcript, or `None` if there was nothing to make it to.
struct Hand<'a> {
    machine: &'a mut Machine,
    step: &'a Step,
    random: Rng,
}

impl Hand<'_> {
    fn make(&mut self, change: Change) -> Option<String> {
        match change {
            Change::WriteEntry => self.write_entry(),
            Change::DeleteLine => self.delete_line(),
            Change::SetOption if one_in(&mut self.random, 3) => self.put_line(&self.table(), "prune", "true"),
            Change::SetOption => self.put_line("global", "copy-to", "[\"~/.claude/skills\"]"),
            Change::EditSource => self.edit_source(),
            Change::EditUpstream => self.edit_upstream(),
            Change::EditInstalled => {
                let skill = self.installed()?;
                self.insert_line(&skill, &self.marker("MARK"))
            }
            Change::AddOwnFile => self.add_own_file(),
            Change::AddSecret => self.add_secret(),
            Change::DeleteInstalled => self.delete_installed(),
            Change::MakeSkill => self.make_skill(),
            Change::Toggle => self.toggle(),
            Change::CommitDotfiles => {
                self.machine.dotfile_commits += 1;
                self.commit(&self.machine.dotfiles)
            }
            Change::RestoreDotfiles => self.restore_dotfiles(),
            Change::MoveDotfiles => self.move_dotfiles(),
            Change::MoveProject => self.move_project(),
            Change::CommitProject => self.commit(self.machine.project()),
        }
    }

    fn marker(&self, kind: &str) -> String {
        format!("{kind}{}X", self.step.number)
    }

    fn pick_existing(&mut self, mut paths: Vec<String>) -> Option<String> {
        paths.retain(|path| self.machine.world.path(path).exists());
        self.random.choice(paths)
    }

    /// One of the installed copies of the step's skill.
    fn installed(&mut self) -> Option<String> {
        let mut roots = SCOPES.map(|scope| self.machine.root(scope)).to_vec();
        roots.push(".claude/skills".to_owned());
        let name = self.step.name;
        let forms = |root: &String| ["", ".md", ".md.disabled"].map(|ending| format!("{root}/{name}{ending}"));
        self.pick_existing(roots.iter().flat_map(forms).collect())
    }

    fn installed_folder(&mut self) -> Option<String> {
        self.installed().filter(|path| self.machine.world.path(path).is_dir())
    }

    /// The table of the step's scope in the user's manifest.
    fn table(&self) -> String {
        match self.step.scope {
            "workspace" => format!("workspaces.\"~/{}\"", self.machine.project()),
            "workspace-agents" => format!("workspaces.\"~/{}\".agents", self.machine.project()),
            scope => scope.to_owned(),
        }
    }

    fn read_lines(&self, path: &str) -> Vec<String> {
        self.machine.world.read(path).lines().map(str::to_owned).collect()
    }

    /// Sets a key in the user's manifest, unless the result would not be TOML.
    fn put_line(&self, table: &str, key: &str, value: &str) -> Option<String> {
        let mut lines = self.read_lines(&self.machine.manifest());
        let header = format!("[{table}]");
        if !lines.contains(&header) {
            lines.extend([String::new(), header.clone()]);
        }
        let start = lines.iter().position(|line| *line == header)? + 1;
        let mut body = lines[start..].iter().take_while(|line| !line.starts_with('['));
        if let Some(offset) = body.position(|line| line.starts_with(&format!("{key} "))) {
            lines.remove(start + offset);
        }
        lines.insert(start, format!("{key} = {value}"));
        let text = lines.join("\n") + "\n";
        text.parse::<toml::Table>().ok()?;
        self.machine.world.write(&self.machine.manifest(), text);
        Some(format!("manifest: {header} {key} = {value}"))
    }

    /// The keys that give the step's skill its source.
    fn source_keys(&self) -> Option<String> {
        Some(match self.step.name {
            "ha" => return None,
            "flat" => "path = \"~/src/flat.md\"".to_owned(),
            name if GIT_SKILLS.contains(&name) => {
                format!("git = \"file://{}/up\", subdir = \"{name}\"", self.machine.home())
            }
            name if MEMBERS.contains(&name) => format!("path = \"~/coll/{name}\""),
            name => format!("path = \"~/src/{name}\""),
        })
    }

    /// The quoted key of a pattern that matches the step's skill.
    fn pattern_key(&self) -> String {
        format!("\"{}*\"", &self.step.name[..1])
    }

    fn write_entry(&mut self) -> Option<String> {
        let layer = if one_in(&mut self.random, 4) { "layers.w." } else { "" };
        let table = format!("{layer}{}.skills", self.table());
        if one_in(&mut self.random, 5) {
            let state = pick(&mut self.random, &["\"enabled\"", "\"disabled\""]);
            return self.put_line(&table, &self.pattern_key(), state);
        }
        let state = pick(&mut self.random, &["enabled", "enabled", "disabled", "manual", "installed", "absent"]);
        let needs_source = state == "manual";
        let value = match self.source_keys() {
            Some(source) if needs_source || self.random.bool() => format!("{{ {source}, state = \"{state}\" }}"),
            None if needs_source => return None,
            _ => format!("\"{state}\""),
        };
        self.put_line(&table, self.step.name, &value)
    }

    fn delete_line(&mut self) -> Option<String> {
        let mut lines = self.read_lines(&self.machine.manifest());
        let keys = [self.step.name, "prune", "copy-to", &self.pattern_key()].map(|key| format!("{key} "));
        let has_key = |index: &usize| keys.iter().any(|key| lines[*index].starts_with(key));
        let candidates: Vec<_> = (0..lines.len()).filter(has_key).collect();
        let deleted = lines.remove(self.random.choice(candidates)?);
        self.machine.world.write(&self.machine.manifest(), lines.join("\n") + "\n");
        Some(format!("manifest: delete {deleted}"))
    }

    /// Inserts a line at one of four places in the body of one of a skill's Markdown files.
    fn insert_line(&mut self, skill: &str, text: &str) -> Option<String> {
        let is_markdown = |path: &String| path.ends_with(".md") || path.ends_with(".md.disabled");
        let files: Vec<_> = self.machine.files(skill).into_keys().filter(is_markdown).collect();
        let file = self.random.choice(files)?;
        let mut lines = self.read_lines(&file);
        let body_start = lines.iter().rposition(|line| line == "---").map_or(0, |fence| fence + 1);
        let index = lines.len().min(body_start + pick(&mut self.random, &[0, 7, 14, 21]));
        lines.insert(index, text.to_owned());
        self.machine.world.write(&file, lines.join("\n") + "\n");
        Some(format!("insert {text} after line {index} of {file}"))
    }

    fn edit_source(&mut self) -> Option<String> {
        let name = self.step.name;
        let source = self.pick_existing(vec![
            format!("src/{name}"),
            format!("src/{name}.md"),
            format!("coll/{name}"),
            format!("{}/my-skills/{name}", self.machine.dotfiles),
            format!("{}/my-skills/{name}", self.machine.project()),
        ])?;
        self.insert_line(&source, &self.marker("MARK"))
    }

    fn edit_upstream(&mut self) -> Option<String> {
        if !GIT_SKILLS.contains(&self.step.name) {
            return None;
        }
        let skill = format!("up/{}", self.step.name);
        let text = format!("upstream {}", self.step.number);
        let references = format!("{skill}/ref");
        let description = if one_in(&mut self.random, 4) {
            self.machine.world.write(&format!("{skill}/notes.md"), text + "\n");
            format!("write {skill}/notes.md")
        } else if one_in(&mut self.random, 9) && self.machine.world.has(&references) {
            self.machine.world.delete(&references);
            format!("rm -r {references}")
        } else {
            self.insert_line(&skill, &text)?
        };
        self.machine.world.commit("up");
        Some(description + ", and commit")
    }

    fn append(&self, file: &str, line: &str) -> Option<String> {
        let world = &self.machine.world;
        let text = if world.has(file) { world.read(file) } else { String::new() };
        world.write(file, format!("{text}{line}\n"));
        Some(format!("append {line} to {file}"))
    }

    fn add_own_file(&mut self) -> Option<String> {
        let folder = self.installed_folder()?;
        let file = pick(&mut self.random, &["notes.md", "ref/mine.md", "out/x.md"]);
        self.append(&format!("{folder}/{file}"), &self.marker("MARK"))
    }

    /// A secret is never put in a project by hand, so any that turns up there was put there by the program.
    fn add_secret(&mut self) -> Option<String> {
        let folder = self.installed_folder().filter(|folder| !folder.starts_with(self.machine.project()))?;
        self.append(&format!("{folder}/.env"), &self.marker("SECRET"))
    }

    fn delete_installed(&mut self) -> Option<String> {
        let skill = self.installed()?;
        let mut paths: Vec<_> = self.machine.files(&skill).into_keys().collect();
        paths.push(skill);
        let path = pick(&mut self.random, &paths);
        self.machine.world.delete(&path);
        Some(format!("rm -r {path}"))
    }

    fn make_skill(&self) -> Option<String> {
        let folder = format!("{}/{}", self.machine.root(self.step.scope), self.step.name);
        if self.machine.world.has(&folder) {
            return None;
        }
        let marker = self.marker("MARK");
        self.machine.world.write(&format!("{folder}/SKILL.md"), format!("{}{marker}\n", long_skill(self.step.name)));
        Some(format!("make the skill {folder} with {marker}"))
    }

    fn toggle(&mut self) -> Option<String> {
        let folder = self.installed_folder()?;
        let (on, off) = (format!("{folder}/SKILL.md"), format!("{folder}/SKILL.md.disabled"));
        match (self.machine.world.has(&on), self.machine.world.has(&off)) {
            (true, false) => self.rename(&on, &off),
            (false, true) => self.rename(&off, &on),
            _ => None,
        }
    }

    fn rename(&self, from: &str, to: &str) -> Option<String> {
        self.machine.world.rename(from, to);
        Some(format!("mv {from} {to}"))
    }

    fn commit(&self, folder: &str) -> Option<String> {
        self.machine.world.commit(folder);
        Some(format!("commit everything in {folder}"))
    }

    fn restore_dotfiles(&mut self) -> Option<String> {
        let age = self.random.choice(0..self.machine.dotfile_commits)?;
        let line = format!("restore -s HEAD~{age} -- .");
        self.machine.world.git(&self.machine.dotfiles, &line);
        Some(format!("[{}] git {line}", self.machine.dotfiles))
    }

    fn move_dotfiles(&mut self) -> Option<String> {
        let old = std::mem::replace(&mut self.machine.dotfiles, format!("dot{}", self.step.number));
        self.rename(&old, &self.machine.dotfiles)
    }

    fn move_project(&mut self) -> Option<String> {
        let index = self.machine.current;
        let new = format!("p{index}-{}", self.step.number);
        let old = std::mem::replace(&mut self.machine.projects[index], new.clone());
        let mut text = self.machine.world.read(&self.machine.manifest());
        for end in ['"', '/'] {
            text = text.replace(&format!("/{old}{end}"), &format!("/{new}{end}"));
        }
        self.machine.world.write(&self.machine.manifest(), text);
        Some(self.rename(&old, &new)? + ", and correct the manifest")
    }
}
