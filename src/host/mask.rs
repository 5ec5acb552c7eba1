//! Masks: flat skills that win a name and offer it to nobody.

use super::frontmatter::{NO_MODEL, USER};
use super::rewrite::line;

/// The leading underscore sorts before every ordinary entry of a root.
pub(crate) fn file_name(name: &str) -> String {
    format!("_{name}.off.md")
}

pub(crate) fn text(name: &str) -> String {
    format!(
        "---\n{}description: Turned off by dsh-skills.\n{NO_MODEL}: true\n{USER}: false\n---\n",
        line("name", &name.into())
    )
}
