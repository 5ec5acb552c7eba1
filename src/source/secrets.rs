//! Which of a skill's files must stay out of version control.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::tree;
use crate::base::content::Content;
use crate::base::paths;
use crate::host::MAIN;

const SECRET_NAMES: [&str; 17] = [
    ".envrc",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".htpasswd",
    ".ssh",
    ".aws",
    ".gnupg",
    "credentials",
    "credentials.json",
    "token.json",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
];
const SECRET_ENDINGS: [&str; 8] = [".env", ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore"];
const SECRET_BEGINNINGS: [&str; 6] = [".env.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "client_secret"];
const DEPENDENCIES: [&str; 4] = ["venv", "site-packages", "bower_components", ".tox"];

/// Whether a file must stay out of version control, by its name or a private key in it.
pub(crate) fn is_secret(path: &str, content: &Content) -> bool {
    path.to_lowercase().split('/').any(is_secret_name) || content.text().is_some_and(|text| holds_private_key(&text))
}

fn is_secret_name(name: &str) -> bool {
    let is_sample = [".example", ".sample", ".template", ".pub"].iter().any(|ending| name.ends_with(ending));
    let is_dependency = DEPENDENCIES.contains(&name) || tree::is_generated(name);
    let holds_credentials = SECRET_NAMES.contains(&name)
        || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || SECRET_BEGINNINGS.iter().any(|start| name.starts_with(start));
    !is_sample && (is_dependency || holds_credentials)
}

/// Whether a copy of a skill that is to be versioned leaves a file out. Its `SKILL.md` always goes along.
pub(crate) fn stays_out(path: &str, content: &Content, is_ignored: impl Fn(&str) -> bool) -> bool {
    path != MAIN && (is_secret(path, content) || is_ignored(path))
}

/// A key's header followed by its body, which a page that only mentions the header does not have.
pub(crate) fn holds_private_key(text: &str) -> bool {
    text.split("PRIVATE KEY-----").skip(1).any(|rest| {
        let body = rest.trim_start().trim_start_matches("\\n");
        body.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count() >= 40
    })
}

/// The `.gitignore` files that speak of a skill's files, innermost first. Those above the skill count
/// unless they ignore it whole, as a home folder's or a project's does for dsh's own folders.
pub(crate) struct Ignored {
    rules: Vec<Gitignore>,
    folder: PathBuf,
}

impl Ignored {
    pub fn new<'a>(folder: &Path, files: impl Iterator<Item = &'a str>) -> Self {
        let folder = paths::real(folder);
        let read = |file: PathBuf| {
            let mut builder = GitignoreBuilder::new(file.parent()?);
            builder.add(&file);
            builder.build().ok()
        };
        let mut inside: Vec<_> =
            files.filter(|path| paths::last(path) == ".gitignore").map(|path| folder.join(path)).collect();
        inside.sort_by_key(|file| std::cmp::Reverse(file.components().count()));
        let mut rules: Vec<_> = inside.into_iter().filter_map(read).collect();
        let repository = paths::repository(&folder).unwrap_or(&folder);
        for ancestor in folder.ancestors().skip(1).take_while(|ancestor| ancestor.starts_with(repository)) {
            if let Some(above) = read(ancestor.join(".gitignore"))
                && !above.matched_path_or_any_parents(folder.join(MAIN), false).is_ignore()
            {
                rules.push(above);
            }
        }
        Self { rules, folder }
    }

    /// Whether git ignores a file of the skill. The innermost `.gitignore` that mentions it decides.
    pub fn has(&self, path: &str) -> bool {
        let full = self.folder.join(path);
        for rules in self.rules.iter().filter(|rules| full.starts_with(rules.path())) {
            let verdict = rules.matched_path_or_any_parents(&full, false);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
        }
        false
    }
}
