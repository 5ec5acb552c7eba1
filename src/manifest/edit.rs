//! The smallest edits to a manifest's text. Comments, order and spacing stay as the user left them.

use toml_edit::{Array, ArrayOfTables, Decor, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

use super::model::State;
use crate::base::ErrorKind;
use crate::base::{Problem, Result, Text};
use crate::host::frontmatter::NO_MODEL;
use crate::source::Spec;

/// One change to a scope's table in a manifest.
#[derive(Clone)]
pub(crate) enum TableChange {
    /// Writes the state of a name or pattern, or with `None` drops it.
    SetState {
        key: String,
        state: Option<State>,
    },
    /// Sets keys of an entry, and keeps the others. A new source replaces the old one whole.
    SetFields {
        name: String,
        fields: InlineTable,
    },
    /// Drops one key of an entry, and the entry if that was its last.
    RemoveField {
        name: String,
        key: &'static str,
    },
    RemoveEntry {
        name: String,
    },
    /// Adds or drops the frontmatter key by which a disabled entry stays manual.
    KeepManual {
        name: String,
        is_kept: bool,
    },
    AddCollection(InlineTable),
    RemoveCollections,
    /// Adds a name to the `exclude` of the table's collection at `index`.
    Exclude {
        index: usize,
        name: String,
    },
    SetCollectionState {
        index: usize,
        state: State,
    },
}

/// A manifest's text while it is being changed.
pub(crate) struct Editor {
    document: DocumentMut,
}

/// A source as the keys of an entry. Credentials stay out.
pub(crate) fn source_fields(spec: &Spec) -> InlineTable {
    let mut fields = InlineTable::new();
    let optional = [
        ("ref", spec.reference.clone()),
        ("subdir", Some(spec.subdir.clone()).filter(|subdir| !subdir.is_empty())),
        ("sha256", spec.sha256.map(|digest| digest.to_string())),
    ];
    fields.insert(spec.kind.key(), spec.public().into());
    fields.extend(optional.into_iter().filter_map(|(key, value)| Some((key, value?))));
    fields
}

/// Sets a value, and keeps the spacing and the comment around the old one.
fn assign(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key) {
        Some(Item::Value(old)) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        _ => {
            // In `{ a = 1 }` the space before the brace belongs to the last value, and must move on with it.
            if let Some(last) = table.iter_mut().last().and_then(|(_, item)| item.as_value_mut())
                && raw(last.decor().suffix()) == " "
            {
                last.decor_mut().set_suffix("");
            }
            table.insert(key, Item::Value(value));
        }
    }
}

/// Removes a key from an entry, and hands the space before the closing brace to the key before it.
fn unassign(table: &mut dyn TableLike, key: &str) {
    let removed = table.remove(key).and_then(|item| item.into_value().ok());
    if removed.is_some_and(|value| raw(value.decor().suffix()) == " ")
        && let Some(last) = table.iter_mut().last().and_then(|(_, item)| item.as_value_mut())
    {
        last.decor_mut().set_suffix(" ");
    }
}

/// The `frontmatter` table of an entry, if it has one.
fn overrides_of<'a>(skills: &'a mut dyn TableLike, name: &str) -> Option<&'a mut dyn TableLike> {
    let entry = skills.get_mut(name)?.as_table_like_mut()?;
    if !entry.contains_key("frontmatter") {
        return None;
    }
    entry.get_mut("frontmatter")?.as_table_like_mut()
}

fn raw(text: Option<&RawString>) -> String {
    text.and_then(RawString::as_str).unwrap_or_default().to_owned()
}

/// Reaches what stands before an entry's first line, whether that is `a = …`, `a.b = …` or `[….a]`.
fn with_opening(table: &mut dyn TableLike, key: &str, reach: &mut dyn FnMut(&mut Decor)) {
    match table.get_key_value_mut(key) {
        Some((_, Item::Table(inner))) if inner.is_dotted() => {
            let first = inner.iter().next().map(|(key, _)| key.to_owned()).unwrap_or_default();
            with_opening(inner, &first, reach);
        }
        Some((_, Item::Table(inner))) => reach(inner.decor_mut()),
        Some((mut key, _)) => reach(key.leaf_decor_mut()),
        None => {}
    }
}

/// What stands after an entry's last line.
fn closing(item: &mut Item) -> Option<&mut Decor> {
    match item {
        Item::Table(inner) => closing(inner.iter_mut().last()?.1),
        item => item.as_value_mut().map(Value::decor_mut),
    }
}

impl Editor {
    pub fn new(text: &str) -> Result<Self> {
        let document = text
            .parse()
            .map_err(|error: toml_edit::TomlError| Problem::new(ErrorKind::Manifest, Text::raw(error.message())))?;
        Ok(Self { document })
    }

    pub fn text(&self) -> String {
        self.document.to_string()
    }

    /// Makes a change to the table at the path `section`, which is started if it is missing.
    pub fn apply(&mut self, section: &[String], change: &TableChange) {
        match change {
            TableChange::SetState { key, state } => self.set_state(section, key, *state),
            TableChange::SetFields { name, fields } => self.set_fields(section, name, fields.clone()),
            TableChange::RemoveField { name, key } => self.remove_field(section, name, key),
            TableChange::RemoveEntry { name } => self.remove(section, name),
            TableChange::KeepManual { name, is_kept: true } => self.keep_manual(section, name),
            TableChange::KeepManual { name, is_kept: false } => self.stop_keeping_manual(section, name),
            TableChange::AddCollection(fields) => self.add_collection(section, fields.clone()),
            TableChange::RemoveCollections => self.remove_collections(section),
            TableChange::Exclude { index, name } => self.exclude(section, *index, name),
            TableChange::SetCollectionState { index, state } => {
                if let Some(collection) = self.collection(section, *index) {
                    assign(collection, "state", state.key().into());
                }
            }
        }
    }

    fn keep_manual(&mut self, section: &[String], name: &str) {
        let mut is_done = false;
        self.with_skills(section, |skills| {
            if let Some(overrides) = overrides_of(skills, name) {
                assign(overrides, NO_MODEL, true.into());
                is_done = true;
            }
        });
        if !is_done {
            let overrides = InlineTable::from_iter([(NO_MODEL, true)]);
            self.set_fields(section, name, InlineTable::from_iter([("frontmatter", overrides)]));
        }
    }

    fn stop_keeping_manual(&mut self, section: &[String], name: &str) {
        self.with_skills(section, |skills| {
            let Some(overrides) = overrides_of(skills, name) else { return };
            unassign(overrides, NO_MODEL);
            if !overrides.is_empty() {
                return;
            }
            let Some(entry) = skills.get_mut(name) else { return };
            let is_inline = entry.is_inline_table();
            let Some(fields) = entry.as_table_like_mut() else { return };
            unassign(fields, "frontmatter");
            // An entry with nothing but a state goes back to its short form.
            if let Some(state) = fields.get("state").and_then(Item::as_str).map(String::from)
                && is_inline
                && fields.len() == 1
            {
                assign(skills, name, state.into());
            }
        });
    }

    /// The item at `keys`, with tables made on the way. The manifest was parsed, so each is a table.
    fn item<'a>(&mut self, keys: impl IntoIterator<Item = &'a str>) -> &mut Item {
        keys.into_iter().fold(self.document.as_item_mut(), |parent, key| {
            let fresh = if parent.is_inline_table() {
                Item::Value(InlineTable::new().into())
            } else {
                let mut table = Table::new();
                table.set_implicit(true);
                Item::Table(table)
            };
            parent[key].or_insert(fresh)
        })
    }

    fn with_skills(&mut self, section: &[String], edit: impl FnOnce(&mut dyn TableLike)) {
        if let Some(skills) = self.item(section.iter().map(String::as_str).chain(["skills"])).as_table_like_mut() {
            edit(skills);
        }
    }

    fn set_state(&mut self, section: &[String], name: &str, state: Option<State>) {
        let Some(state) = state else { return self.remove_field(section, name, "state") };
        self.with_skills(section, |skills| match skills.get_mut(name).and_then(Item::as_table_like_mut) {
            Some(entry) => assign(entry, "state", state.key().into()),
            None => assign(skills, name, state.key().into()),
        });
    }

    fn set_fields(&mut self, section: &[String], name: &str, mut fields: InlineTable) {
        self.with_skills(section, |skills| {
            if let Some(entry) = skills.get_mut(name).and_then(Item::as_table_like_mut) {
                let source = ["path", "url", "git", "ref", "subdir", "sha256"];
                if source.iter().any(|key| fields.contains_key(key)) {
                    for key in source.iter().filter(|key| !fields.contains_key(key)) {
                        unassign(entry, key);
                    }
                }
                for (key, value) in fields {
                    assign(entry, &key, value);
                }
                return;
            }
            // Even `enabled` is kept, since it may overrule a pattern or a collection.
            if let Some(state) = skills.get(name).and_then(Item::as_str) {
                fields.get_or_insert("state", state);
            }
            fields.fmt();
            assign(skills, name, fields.into());
        });
    }

    /// The keys of an entry that is a table.
    pub fn fields(&mut self, section: &[String], name: &str) -> InlineTable {
        let mut fields = None;
        self.with_skills(section, |skills| fields = skills.get(name).cloned());
        fields.and_then(|entry| entry.into_value().ok()?.as_inline_table().cloned()).unwrap_or_default()
    }

    fn remove_field(&mut self, section: &[String], name: &str, key: &str) {
        let mut is_spent = true;
        self.with_skills(section, |skills| {
            if let Some(entry) = skills.get_mut(name).and_then(Item::as_table_like_mut) {
                unassign(entry, key);
                is_spent = entry.is_empty();
            }
        });
        if is_spent {
            self.remove(section, name);
        }
    }

    /// Deletes an entry. Comments above it stay where they are.
    fn remove(&mut self, section: &[String], name: &str) {
        let item = self.item(section.iter().map(String::as_str).chain(["skills"]));
        let Some(skills) = item.as_table_like_mut() else { return };
        let is_line = |item: &Item| item.is_value() || item.as_table().is_some_and(Table::is_dotted);
        let lines: Vec<_> =
            skills.iter().filter(|(key, item)| is_line(item) || *key == name).map(|(key, _)| key.to_owned()).collect();
        let Some(index) = lines.iter().position(|key| key == name) else { return };
        let mut above = String::new();
        with_opening(skills, name, &mut |decor| above = raw(decor.prefix()).trim_end_matches([' ', '\t']).to_owned());
        skills.remove(name);
        if !above.contains('#') {
            return;
        }
        if let Some(next) = lines.get(index + 1) {
            return with_opening(skills, next, &mut |decor| decor.set_prefix(above.clone() + &raw(decor.prefix())));
        }
        let decor = match index.checked_sub(1) {
            Some(previous) => closing(&mut item[&lines[previous]]),
            None => item.as_table_mut().map(|table| {
                table.set_implicit(false);
                table.decor_mut()
            }),
        };
        if let Some(decor) = decor {
            decor.set_suffix(format!("{}\n{}", raw(decor.suffix()), above.trim_end()));
        }
    }

    fn add_collection(&mut self, section: &[String], fields: InlineTable) {
        let section = self.item(section.iter().map(String::as_str));
        let fresh =
            if section.is_inline_table() { Item::Value(Array::new().into()) } else { ArrayOfTables::new().into() };
        let collections = section["collections"].or_insert(fresh);
        if collections.is_table_like() {
            *collections = Item::Value(std::mem::take(collections).into_value().into_iter().collect::<Array>().into());
        }
        match collections {
            Item::ArrayOfTables(tables) => tables.push(fields.into_table()),
            Item::Value(Value::Array(array)) => array.push(fields),
            _ => {}
        }
    }

    /// Deletes all of a section's collections. The comments above them move to the end of the text.
    fn remove_collections(&mut self, section: &[String]) {
        let Some(table) = self.item(section.iter().map(String::as_str)).as_table_like_mut() else { return };
        let mut above = String::new();
        with_opening(table, "collections", &mut |decor| above = raw(decor.prefix()));
        if let Some(Item::ArrayOfTables(tables)) = table.remove("collections") {
            above.extend(tables.iter().map(|table| raw(table.decor().prefix())));
        }
        if above.contains('#') {
            let trailing = above + &raw(Some(self.document.trailing()));
            self.document.set_trailing(trailing);
        }
    }

    /// A lone collection may be written as a table instead of a list of one.
    fn collection(&mut self, section: &[String], index: usize) -> Option<&mut dyn TableLike> {
        let collections = self.item(section.iter().map(String::as_str).chain(["collections"]));
        let collection = if collections.is_table_like() { Some(collections) } else { collections.get_mut(index) };
        collection?.as_table_like_mut()
    }

    fn exclude(&mut self, section: &[String], index: usize, name: &str) {
        let Some(collection) = self.collection(section, index) else { return };
        if let Some(list) = collection.get_mut("exclude").and_then(Item::as_array_mut) {
            return list.push(name);
        }
        let single = collection.get("exclude").and_then(Item::as_str).map(String::from);
        assign(collection, "exclude", single.into_iter().chain([name.to_owned()]).collect::<Array>().into());
    }
}
