//! From the text of `skills.toml` to a [`Manifest`]. Nothing unknown is ignored.

use std::path::{Path, PathBuf};

use super::fields::{self, Field, Record, backslash_hint};
use super::model::{Collection, Entry, Layer, Manifest, Section, State};
use super::when::When;
use crate::base::ErrorKind;
use crate::base::document::Document;
use crate::base::pattern::{Patterns, is_pattern};
use crate::base::text::did_you_mean;
use crate::base::{Digest, Env, HashMap, Problem, Result, paths, t, url};
use crate::host::{Scope, name};
use crate::source::{Kind, SourceId, Spec};

// These are the keys that each kind of table may hold.
const TOP: [&str; 7] = ["version", "global", "agents", "workspace", "workspace-agents", "workspaces", "layers"];
const LAYER: [&str; 6] = ["when", "global", "agents", "workspace", "workspace-agents", "workspaces"];
const SECTION: [&str; 4] = ["prune", "copy-to", "skills", "collections"];
const PROJECT: [&str; 5] = ["prune", "copy-to", "skills", "collections", "agents"];
const ENTRY: [&str; 9] = ["path", "url", "git", "ref", "subdir", "sha256", "state", "frontmatter", "patch"];
const COLLECTION: [&str; 10] =
    ["path", "url", "git", "ref", "subdir", "sha256", "state", "include", "exclude", "prefix"];

impl Manifest {
    pub fn parse(env: &Env, document: Document) -> Result<Self> {
        let value = fields::parse(&document, ErrorKind::Manifest)?;
        let root = Field::root(&document, &value);
        check_version(&root)?;
        let is_blank = root.table()?.is_empty();
        let top = root.record(&TOP)?;

        let mut parser = Parser { env, folder: document.path.parent().unwrap_or(&document.path), sections: Vec::new() };
        parser.scopes(&top, &[], None)?;
        let mut layers = Vec::new();
        for field in top.read("layers", Field::table)?.unwrap_or_default() {
            let record = field.record(&LAYER)?;
            parser.scopes(&record, &["layers", field.key], Some(layers.len()))?;
            layers.push(Layer { name: field.key.into(), when: record.read("when", When::parse)? });
        }
        let sections = parser.sections;
        // The parsed value borrows from the document.
        drop(value);
        Ok(Self { document, sections, layers, is_blank })
    }
}

/// Refuses a manifest that is of another version, before its keys are looked at.
fn check_version(root: &Field) -> Result<()> {
    let fields = root.table()?;
    let Some(field) = fields.iter().find(|field| field.key == "version") else { return Ok(()) };
    let version = field.json()?;
    if version == 1 {
        return Ok(());
    }
    let hint = if version.as_u64().is_some_and(|version| version > 1) {
        t!("upgrade dsh-skills", "请升级 dsh-skills")
    } else {
        t!("write the number 1, without quotes", "请写数字 1，不要加引号")
    };
    Err(field.bad_value(t!("this release reads only `version = 1`", "当前版本只能读取 `version = 1`")).hint(hint))
}

struct Parser<'a> {
    env: &'a Env,
    /// The manifest's folder, which relative paths start from.
    folder: &'a Path,
    sections: Vec<Section>,
}

/// What a section's table header says about it.
struct Header<'a> {
    /// The dotted keys, such as `layers.work.global`.
    keys: Vec<&'a str>,
    layer: Option<usize>,
    scope: Scope,
    /// The project, for a section under `workspaces`.
    named_project: Option<PathBuf>,
}

impl Parser<'_> {
    /// Reads the sections at the top of the manifest or in one layer. `above` are the keys that lead there.
    fn scopes(&mut self, record: &Record, above: &[&str], layer: Option<usize>) -> Result<()> {
        for field in record.fields() {
            if let Some(scope) = Scope::from_key(field.key) {
                let keys = [above, &[field.key]].concat();
                self.section(field, &SECTION, Header { keys, layer, scope, named_project: None })?;
            }
        }
        for project in record.read("workspaces", Field::table)?.unwrap_or_default() {
            let folder = self.path(&project, project.key)?;
            let header = |scope, below: &[&'static str]| Header {
                keys: [above, &["workspaces", project.key], below].concat(),
                layer,
                scope,
                named_project: Some(folder.clone()),
            };
            self.section(&project, &PROJECT, header(Scope::Workspace, &[]))?;
            if let Some(agents) = project.record(&PROJECT)?.get("agents") {
                self.section(agents, &SECTION, header(Scope::WorkspaceAgents, &["agents"]))?;
            }
        }
        Ok(())
    }

    fn section(&mut self, field: &Field, known_keys: &[&str], header: Header) -> Result<()> {
        let record = field.record(known_keys)?;
        let skills = record.read("skills", Field::table)?.unwrap_or_default();
        let entries: Vec<_> = skills.iter().map(|field| self.entry(field)).collect::<Result<_>>()?;
        let (pattern_entries, exact): (Vec<_>, Vec<_>) =
            (0..entries.len()).partition(|&index| is_pattern(&entries[index].key));
        let patterns = Patterns::new(pattern_entries.iter().map(|&index| &entries[index].key)).map_err(|problem| {
            let culprit = skills.iter().find(|field| Patterns::new([field.key]).is_err());
            culprit.unwrap_or(field).bad_key(problem.message)
        })?;
        let collections = record.read("collections", |field| self.collections(field))?;
        self.sections.push(Section {
            keys: header.keys.into_iter().map(String::from).collect(),
            offset: field.key_span.start,
            layer: header.layer,
            scope: header.scope,
            named_project: header.named_project,
            prune: record.read("prune", Field::boolean)?,
            copy_to: record.read("copy-to", |field| self.real_paths(field))?,
            collections: collections.unwrap_or_default(),
            exact: exact.into_iter().map(|index| (entries[index].key.clone(), index)).collect(),
            entries,
            pattern_entries,
            patterns,
        });
        Ok(())
    }

    /// One line of a `skills` table: a name or pattern, with a state or a table of details.
    fn entry(&self, field: &Field) -> Result<Entry> {
        let key = field.key;
        if !is_pattern(key) {
            name::check(key).map_err(|problem| Problem { remedy: problem.remedy, ..field.bad_key(problem.message) })?;
        }
        let entry = Entry { key: key.into(), offset: field.key_span.start, ..Entry::default() };
        if key == "prune" && field.boolean().is_ok() {
            return Err(field
                .bad_key(t!("`prune` is in the table of skills", "`prune` 写在了技能表中"))
                .hint(t!("put it under the scope itself, such as [global]", "请将它写在范围本身之下，例如 [global]")));
        }
        if field.value.get_ref().as_table().is_none() {
            return Ok(Entry { state: Some(state(field)?), ..entry });
        }
        let record = field.record(&ENTRY)?;
        if is_pattern(key)
            && let Some(extra) = record.fields().iter().find(|field| field.key != "state")
        {
            return Err(extra.bad_key(t!("a pattern can only have a state", "模式只能指定状态")).hint(t!(
                "for many skills from one source, use a collection with `include`",
                "要从一个来源安装多个技能，请使用带 `include` 的 collections"
            )));
        }
        let overrides = |field: &Field| field.table()?.iter().map(frontmatter_override).collect();
        Ok(Entry {
            source: self.source(&record)?,
            state: record.read("state", state)?,
            frontmatter: record.read("frontmatter", overrides)?.unwrap_or_default(),
            patch: record.read("patch", |field| self.path(field, field.string()?))?,
            ..entry
        })
    }

    /// One section's collections, each with a key of its own in the lock if its source is another one.
    fn collections(&self, field: &Field) -> Result<Vec<Collection>> {
        let mut sources_by_key = HashMap::<String, Vec<SourceId>>::default();
        let mut collections = Vec::new();
        for item in field.items() {
            let mut collection = self.collection(&item)?;
            let spec = &mut collection.source;
            if spec.local.is_none() {
                let lookalikes = sources_by_key.entry(spec.id()).or_default();
                let id = spec.source_id();
                if !lookalikes.contains(&id) {
                    lookalikes.push(id);
                }
                spec.lookalikes_before = lookalikes.iter().take_while(|other| **other != id).count();
            }
            collections.push(collection);
        }
        Ok(collections)
    }

    fn collection(&self, field: &Field) -> Result<Collection> {
        let record = field.record(&COLLECTION)?;
        let Some(source) = self.source(&record)? else {
            return Err(
                field.bad_value(t!("a collection needs `path`, `url` or `git`", "集合需要 `path`、`url` 或 `git`"))
            );
        };
        let patterns = |field: &Field| field.patterns(field.strings()?);
        let path_patterns =
            |field: &Field| field.patterns(field.strings()?.into_iter().filter(|text| text.contains('/')));
        let included = record.read("include", Field::strings)?.unwrap_or_default();
        Ok(Collection {
            offset: field.value.span().start,
            source,
            include: record.read("include", patterns)?,
            include_paths: record.read("include", path_patterns)?.unwrap_or_default(),
            include_names: included.into_iter().filter(|name| !is_pattern(name)).map(String::from).collect(),
            exclude: record.read("exclude", patterns)?.unwrap_or_default(),
            prefix: record.read("prefix", prefix)?.unwrap_or_default(),
            state: record.read("state", state)?,
        })
    }

    /// The source that an entry or collection gives, if it gives one.
    fn source(&self, record: &Record) -> Result<Option<Spec>> {
        let mut given = Kind::ALL.into_iter().filter_map(|kind| Some((kind, record.get(kind.key())?)));
        let first = given.next();
        if let Some((_, second)) = given.next() {
            return Err(second
                .bad_key(t!("give only one of `path`, `url` and `git`", "`path`、`url` 和 `git` 只能给出一个"))
                .hint(t!("a folder within a source is `subdir`", "来源中的文件夹请用 `subdir`")));
        }
        let kind = first.map(|(kind, _)| kind);
        let options = [
            ("ref", kind == Some(Kind::Git), "`git`"),
            ("sha256", kind == Some(Kind::Url), "`url`"),
            ("subdir", kind.is_some(), "`path` / `url` / `git`"),
        ];
        for (key, is_allowed, needed) in options {
            if !is_allowed && let Some(field) = record.get(key) {
                return Err(field.bad_key(t!("`{key}` goes with {needed}", "`{key}` 需要与 {needed} 一起使用")));
            }
        }
        let Some((kind, field)) = first else { return Ok(None) };
        let written = without_controls(field, field.string()?)?;
        let mut spec = Spec::new(kind, written, &self.env.home, self.folder).map_err(|problem| field.blame(problem))?;
        if let Some(field) = record.get("ref") {
            spec.set_ref(field.string()?).map_err(|problem| field.blame(problem))?;
        }
        if let Some(field) = record.get("subdir") {
            spec.set_subdir(without_controls(field, field.string()?)?).map_err(|problem| field.blame(problem))?;
        }
        spec.sha256 = record.read("sha256", sha256)?;
        Ok(Some(spec))
    }

    /// A path that `field` gives, made absolute.
    fn path(&self, field: &Field, written: &str) -> Result<PathBuf> {
        let written = without_controls(field, written)?.replace('\\', "/");
        Ok(paths::expand(&self.env.home, self.folder, &written))
    }

    /// A list of paths, with their links resolved.
    fn real_paths(&self, field: &Field) -> Result<Vec<PathBuf>> {
        let mut real = Vec::new();
        for item in field.items() {
            real.push(paths::real(&self.path(&item, item.string()?)?));
        }
        Ok(real)
    }
}

/// Refuses control characters, which TOML makes of the backslash in `"my-skills\review"`.
fn without_controls<'a>(field: &Field, text: &'a str) -> Result<&'a str> {
    if text.contains(char::is_control) {
        let message = t!("a backslash in double quotes made a control character", "双引号中的反斜杠被解析成了控制字符");
        return Err(field.bad_value(message).hint(backslash_hint()));
    }
    Ok(text)
}

fn frontmatter_override(field: &Field) -> Result<(String, serde_json::Value)> {
    if field.key == "name" {
        return Err(field
            .bad_key(t!("the name can't be overridden here", "不能在此覆盖名称"))
            .hint(t!("the entry's key is the installed name", "条目的键就是安装后的名称")));
    }
    Ok((field.key.to_owned(), field.json()?))
}

fn prefix(field: &Field) -> Result<String> {
    let prefix = field.string()?;
    if !name::is_valid(&format!("{prefix}x")) {
        let message =
            t!("a prefix is lower-case letters, digits and single hyphens", "前缀只能包含小写字母、数字和单个连字符");
        return Err(field.bad_value(message));
    }
    Ok(prefix.to_owned())
}

fn sha256(field: &Field) -> Result<Digest> {
    Digest::parse(field.string()?)
        .ok_or_else(|| field.bad_value(t!("`sha256` is 64 hexadecimal digits", "`sha256` 应为 64 位十六进制数")))
}

fn state(field: &Field) -> Result<State> {
    let written = field.value.get_ref().as_str().unwrap_or_default();
    State::ALL.into_iter().find(|state| state.key() == written).ok_or_else(|| {
        let hint = did_you_mean(written, State::ALL.map(State::key)).unwrap_or_else(|| {
            t!("write \"enabled\", \"disabled\", \"installed\", \"manual\", \"absent\", or a source such as {{ path = \"…\" }}",
               "请写 \"enabled\"、\"disabled\"、\"installed\"、\"manual\"、\"absent\"，或 {{ path = \"…\" }} 这样的来源")
        });
        let shown = url::redact_all(field.document.text.get(field.value.span()).unwrap_or_default());
        field.bad_value(t!("{shown} is not a state", "{shown} 不是有效的状态")).hint(hint)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn collections_that_differ_only_in_a_secret_have_their_own_keys_in_the_lock() {
        let text = ["one", "two", "one"].map(|key| format!("[[global.collections]]\nurl = 'https://h/a?key={key}'\n"));
        let env = Env::new("/home".into(), "/home".into(), []);
        let manifest = Manifest::parse(&env, Document::new("/home/skills.toml".into(), text.concat())).unwrap();
        let keys: Vec<_> = manifest.sections[0].collections.iter().map(|collection| collection.source.id()).collect();
        assert_eq!(keys, ["https://h/a", "https://h/a (2)", "https://h/a"]);
    }

    #[test]
    fn the_schema_has_exactly_the_keys_that_are_parsed() {
        let schema: serde_json::Value = serde_json::from_str(crate::manifest::SCHEMA).unwrap();
        let tables: [(&str, &[&str]); 7] = [
            ("", &TOP),
            ("/definitions/layer", &LAYER),
            ("/definitions/when", &crate::manifest::when::KEYS),
            ("/definitions/scope", &SECTION),
            ("/definitions/project", &PROJECT),
            ("/definitions/entry", &ENTRY),
            ("/definitions/collection", &COLLECTION),
        ];
        for (pointer, keys) in tables {
            let properties = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap();
            assert_eq!(properties.keys().collect::<Vec<_>>(), keys, "{pointer}");
        }
    }
}
