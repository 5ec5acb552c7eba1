//! The user's settings for settling conflicts, which git knows.

use std::path::Path;
use std::process::{Command, Stdio};

use super::process::{git, local};
use crate::base::Result;

/// One of git's settings, such as `core.editor`.
pub(crate) fn setting(key: &str) -> Option<String> {
    let value = local(git().args(["config", "--get", key]), Vec::new()).ok()?;
    Some(String::from_utf8(value).ok()?.trim().to_owned())
}

/// Makes `folder` a repository in which each file is unmerged, given its base and both sides. Returns the command that
/// opens the user's merge tool on them.
pub(crate) fn mergetool<'a>(folder: &Path, files: impl Iterator<Item = (&'a str, [&'a [u8]; 3])>) -> Result<Command> {
    let git_here = |arguments: &[&str]| {
        let mut command = git();
        command.current_dir(folder).args(["-c", "core.autocrlf=false"]).args(arguments);
        command
    };
    local(&mut git_here(&["init", "--quiet"]), Vec::new())?;
    let mut entries = String::new();
    for (path, versions) in files {
        entries += &format!("0 {:040}\t{path}\0", 0);
        for (stage, text) in (1..).zip(versions) {
            let id = local(&mut git_here(&["hash-object", "-w", "--stdin"]), text.to_vec())?;
            entries += &format!("100644 {} {stage}\t{path}\0", String::from_utf8_lossy(&id).trim());
        }
    }
    local(&mut git_here(&["update-index", "-z", "--index-info"]), entries.into())?;

    let mut command = git_here(&["mergetool", "--no-prompt"]);
    // The tool is for a person, and so keeps their locale.
    for key in ["LC_ALL", "LANGUAGE"] {
        command.env(key, std::env::var_os(key).unwrap_or_default());
    }
    command.stdin(Stdio::inherit()).stdout(std::io::stderr()).stderr(Stdio::inherit());
    Ok(command)
}
