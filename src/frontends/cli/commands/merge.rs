//! `merge`: lets the user settle a conflict in a scratch copy, and sends the result to the engine.

use std::path::{Path, PathBuf};

use super::change;
use crate::base::content::Content;
use crate::base::stamp::under;
use crate::base::text::some_of;
use crate::base::{Digest, limits, t};
use crate::frontends::cli::editor;
use crate::frontends::cli::output::{Exit, Output};
use crate::{Conflict, Engine, Env, Options, Problem, Request, Result};

pub(super) fn merge(engine: &Engine, name: &str, wants_tool: bool, options: &Options, output: Output) -> Result<Exit> {
    let env = engine.env();
    let Some(mut conflict) = engine.conflict(name, options)? else {
        return Ok(output.sentence(&t!("{name} has no conflict.", "{name} 没有冲突。"), ()));
    };
    let paths: Vec<_> = conflict.files.iter().map(|file| file.path.clone()).collect();
    if options.dry_run {
        let list = some_of(&paths);
        return Ok(output.sentence(&t!("{name} has conflicts in {list}.", "{name} 的 {list} 存在冲突。"), ()));
    }

    let scratch = write_scratch_copy(env, &conflict)?;
    let mut settle = || {
        let paths: Vec<_> = paths.iter().map(|path| under(&scratch, path)).collect();
        if wants_tool || editor::prefers_merge_tool(env) {
            editor::open_merge_tool(&scratch, &conflict.files)?;
        } else {
            editor::open(env, &paths)?;
        }
        for (file, path) in conflict.files.iter_mut().zip(paths) {
            let is_deleted = file.theirs.is_empty() && !path.exists();
            file.result = if is_deleted { Vec::new() } else { Content::File(path).bytes(limits::SKILL_FILE_BYTES)? };
        }
        change::run(engine, &Request::Merge(conflict.clone()), options, output)
    };
    let exit = settle().map_err(|problem| resumable(problem, env, name, &scratch))?;
    // The merge is complete even if an editor still holds the folder.
    let _ = fs_err::remove_dir_all(&scratch);
    Ok(exit)
}

/// The folder's name follows from the conflict, so a second try finds the work of the first.
fn write_scratch_copy(env: &Env, conflict: &Conflict) -> Result<PathBuf> {
    let digest = Digest::of_list(conflict.files.iter().map(|file| (file.path.as_str(), Digest::of(&file.result))));
    let folder = env.state_dir().join("merge").join(format!("{}-{digest:.8}", conflict.name));
    let mut builder = std::fs::DirBuilder::new();
    builder.recursive(true);
    // A skill's files may be private.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    for file in &conflict.files {
        let path = under(&folder, &file.path);
        builder.create(path.parent().unwrap_or(&folder))?;
        if !path.exists() {
            fs_err::write(path, &file.result)?;
        }
    }
    Ok(folder)
}

fn resumable(problem: Problem, env: &Env, name: &str, scratch: &Path) -> Problem {
    let folder = env.show(scratch);
    problem.hint(t!(
        "nothing was changed, and your work is kept in {folder}; run `dsh-skills merge {name}` to go on",
        "未做任何更改，你的修改保存在 {folder}；运行 `dsh-skills merge {name}` 可继续"
    ))
}
