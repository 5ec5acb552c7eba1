//! Opens files in the user's editor or merge tool, and waits for it to close.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::t;
use crate::source::git;
use crate::{ConflictedFile, Env, ErrorKind, Problem, Result, Text};

const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };

fn named_editor(env: &Env) -> Option<&str> {
    env.var("VISUAL").or(env.var("EDITOR"))
}

/// Whether the user has set up a merge tool, and no editor.
pub(super) fn prefers_merge_tool(env: &Env) -> bool {
    named_editor(env).is_none() && git::setting("merge.tool").is_some()
}

/// Opens one file after the other, since not every editor takes several.
pub(super) fn open(env: &Env, files: &[PathBuf]) -> Result<()> {
    let chosen = named_editor(env).map(String::from).or_else(|| git::setting("core.editor"));
    let editor = chosen.as_deref().unwrap_or(DEFAULT_EDITOR);
    for file in files {
        wait_for(editor_command(editor).arg(file), editor)?;
    }
    Ok(())
}

/// As for git, the editor is a shell command, and the file is its last argument.
fn editor_command(editor: &str) -> Command {
    if cfg!(unix) {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{editor} \"$@\""), editor]);
        return command;
    }
    // Windows has no such shell. A backslash there is part of a path, and `code` stands for `code.cmd`.
    let mut words = match Path::new(editor).is_file() {
        true => vec![editor.to_owned()],
        false => shlex::split(&editor.replace('\\', "\\\\")).unwrap_or_default(),
    }
    .into_iter();
    let program = words.next().unwrap_or_default();
    let mut command = Command::new(which::which(&program).unwrap_or_else(|_| program.into()));
    command.args(words);
    command
}

/// Has `git mergetool` open the files below `folder`, so that every tool that git knows works.
pub(super) fn open_merge_tool(folder: &Path, files: &[ConflictedFile]) -> Result<()> {
    let versions = files.iter().map(|file| (file.path.as_str(), [&file.base[..], &file.mine, &file.theirs]));
    wait_for(&mut git::mergetool(folder, versions)?, "git mergetool")
}

fn wait_for(command: &mut Command, name: &str) -> Result<()> {
    let cause = match command.status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => Text::raw(status),
        Err(error) => Text::raw(error),
    };
    let message = t!(
        "`{name}` failed; `EDITOR` chooses the editor, and git's `merge.tool` the merge tool",
        "`{name}` 运行失败；编辑器由 `EDITOR` 指定，合并工具由 git 的 `merge.tool` 指定"
    );
    Err(Problem::new(ErrorKind::Environment, message.because(&cause)))
}
