//! Which of a skill's files must stay out of version control.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git;
use super::tree::{self, Tree};
use crate::base::content::{Content, NewFile};
use crate::base::privacy::{Barred, Privacy};
use crate::base::stamp::under;
use crate::base::{HashSet, git_folder, paths};
use crate::host::{MAIN, OFF};

const SECRET_NAMES: [&str; 23] = [
    ".secrets",
    ".secret",
    ".credentials",
    ".kube",
    "kubeconfig",
    ".dev.vars",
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
/// The last word in the name of a credential file.
const CREDENTIAL_WORDS: [&str; 20] = [
    "token",
    "auth",
    "oauth",
    "secret",
    "secrets",
    "credential",
    "credentials",
    "creds",
    "cookie",
    "cookies",
    "password",
    "passwords",
    "passwd",
    "apikey",
    "api_key",
    "api_keys",
    "access_key",
    "secret_key",
    "private_key",
    "service_account",
];
const DATA_ENDINGS: [&str; 12] =
    ["txt", "json", "yaml", "yml", "toml", "ini", "cfg", "conf", "properties", "csv", "pickle", "sqlite"];
const BARE_NAMES: [&str; 9] =
    ["token", "access_token", "api_token", "secret", "secrets", "password", "cookies", "apikey", "api_key"];
const DEPENDENCIES: [&str; 4] = ["venv", "site-packages", "bower_components", ".tox"];

/// Whether a file must stay out of version control, by its name or a private key in it.
pub(crate) fn is_secret(path: &str, content: &Content) -> bool {
    is_secret_path(path) || content.text().is_some_and(|text| holds_private_key(&text))
}

fn is_secret_path(path: &str) -> bool {
    let path = path.to_lowercase();
    path.split('/').any(is_secret_name) || is_credential_file(paths::last(&path))
}

/// Whether a file holds data, as opposed to code or prose, and is named for a credential: `github_token.txt`, but
/// neither `tokenizer.json` nor `auth.md`.
fn is_credential_file(name: &str) -> bool {
    let is_hidden = name.starts_with('.');
    let name = name.trim_start_matches('.');
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let stem = stem.trim_end_matches(".local").replace(['-', '.', ' '], "_");
    let is_named = |word: &&str| stem.strip_suffix(word).is_some_and(|rest| rest.is_empty() || rest.ends_with('_'));
    let is_sample = ["example", "sample", "template"].iter().any(|word| stem.contains(word));
    // Without an ending, `get-token` or `auth` is most likely a script.
    let is_data = DATA_ENDINGS.contains(&ending) || (ending.is_empty() && (is_hidden || BARE_NAMES.contains(&&*stem)));
    // `tokens.json` mostly holds a design's colours, or a model's vocabulary.
    let holds_tokens = stem == "tokens" && (is_hidden || ending == "txt");
    is_data && !is_sample && (holds_tokens || CREDENTIAL_WORDS.iter().any(is_named))
}

fn is_secret_name(name: &str) -> bool {
    let is_sample = [".example", ".sample", ".template", ".pub"].iter().any(|ending| name.ends_with(ending));
    let is_dependency = DEPENDENCIES.contains(&name) || tree::is_generated(name);
    let holds_credentials = SECRET_NAMES.contains(&name)
        || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || SECRET_BEGINNINGS.iter().any(|start| name.starts_with(start));
    !is_sample && (is_dependency || holds_credentials)
}

/// Whether a file is private by its name, or by being closed to people who may read the `SKILL.md`.
pub(crate) fn is_evidently_private(path: &str, privacy: Privacy, main: Barred) -> bool {
    path != MAIN && (privacy.within_skill().exceeds(main) || is_secret_path(path))
}

/// Who may not read a skill's `SKILL.md`.
pub(crate) fn main_privacy(tree: &Tree) -> Barred {
    tree.files.iter().find(|file| file.path == MAIN).map_or(Barred::NOBODY, |main| main.privacy.file)
}

/// Tells which files of one skill stay out of version control. Its `SKILL.md` never does.
pub(crate) struct Secrets {
    main: Barred,
    ignored: Option<Ignored>,
}

impl Secrets {
    /// `folder` is where the skill is, if it is on this machine.
    pub fn of_tree(folder: Option<&Path>, tree: &Tree) -> Self {
        let files = tree.files.iter().map(|file| file.path.as_str());
        let ignored = folder.filter(|folder| folder.is_dir()).map(|folder| Ignored::new(folder, files));
        Self { main: main_privacy(tree), ignored }
    }

    pub fn has(&self, path: &str, file: &NewFile) -> bool {
        let is_hidden_from_git = |ignored: &Ignored| ignored.has(path) || links_to_secret(&ignored.folder, path);
        path != MAIN
            && (file.privacy.within_skill().exceeds(self.main)
                || is_secret(path, &file.content)
                || self.ignored.as_ref().is_some_and(is_hidden_from_git))
    }
}

/// Whether the file `path` of the skill that is installed at `folder` must not be saved to where it is versioned.
///
/// `content` is what would be saved. Being git-ignored counts only for a file that `is_new` to the source.
pub(crate) fn stays_out(folder: &Path, path: &str, content: &Content, is_new: bool) -> bool {
    if path == MAIN {
        return is_secret(path, content);
    }
    let main = Barred::at(&folder.join(MAIN)).and(Barred::at(&folder.join([MAIN, OFF].concat())));
    Privacy::on_disk(folder, path).within_skill().exceeds(main)
        || is_secret(path, content)
        || links_to_secret(&paths::real(folder), path)
        || (is_new && Ignored::new(folder, [path].into_iter()).has(path))
}

/// Whether a file of the skill at the real path `folder` is only another name for a secret or git-ignored one.
fn links_to_secret(folder: &Path, path: &str) -> bool {
    let file = under(folder, path);
    let target = paths::real(&file);
    if target == file {
        return false;
    }
    let shared = folder.ancestors().find(|ancestor| target.starts_with(ancestor)).unwrap_or(folder);
    let inside = paths::slashed(target.strip_prefix(shared).unwrap_or(&target));
    is_secret_path(&inside) || Ignored::new(shared, [&*inside].into_iter()).has(&inside)
}

/// A key's header followed by its body, which a page that only mentions the header does not have.
pub(crate) fn holds_private_key(text: &str) -> bool {
    text.split("PRIVATE KEY-----").skip(1).any(|rest| {
        let body = rest.trim_start().trim_start_matches("\\n");
        body.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).count() >= 40
    })
}

/// The `.gitignore` and `info/exclude` files that speak of a skill's files, innermost first. Those above the skill count
/// unless they ignore it whole, as a home folder's or a project's does for dsh's own folders.
struct Ignored {
    rules: Vec<Gitignore>,
    folder: PathBuf,
    /// What git itself ignores, in a skill that is a repository.
    by_git: HashSet<String>,
}

impl Ignored {
    fn new<'a>(folder: &Path, files: impl Iterator<Item = &'a str>) -> Self {
        let folder = paths::real(folder);
        let files: Vec<_> = files.collect();
        let read_for = |base: &Path, file: &Path| {
            let mut builder = GitignoreBuilder::new(base);
            builder.add(file);
            builder.build().ok()
        };
        let read = |file: PathBuf| read_for(file.parent()?, &file);
        let holders: HashSet<_> = files.iter().flat_map(|path| paths::parents(path)).chain([""]).collect();
        let mut inside: Vec<_> = holders.into_iter().map(|inner| under(&folder, inner).join(".gitignore")).collect();
        inside.retain(|file| file.is_file());
        inside.sort_by_key(|file| std::cmp::Reverse(file.components().count()));
        let mut rules: Vec<_> = inside.into_iter().filter_map(read).collect();
        let repository = paths::repository(&folder).unwrap_or(&folder);
        let ancestors = folder.ancestors().skip(1).take_while(|ancestor| ancestor.starts_with(repository));
        let excludes = git_folder::exclude_file(repository).and_then(|file| read_for(repository, &file));
        let above = ancestors.filter_map(|ancestor| read(ancestor.join(".gitignore"))).chain(excludes);
        rules.extend(above.filter(|above| !above.matched_path_or_any_parents(folder.join(MAIN), false).is_ignore()));
        // Only git knows the user's own `core.excludesFile`.
        let by_git = if folder.join(".git").exists() { git::ignored(&folder, &files, None) } else { None };
        Self { rules, folder, by_git: by_git.unwrap_or_default() }
    }

    /// Whether git ignores a file of the skill. The innermost `.gitignore` that mentions it decides.
    fn has(&self, path: &str) -> bool {
        if self.by_git.contains(path) {
            return true;
        }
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
