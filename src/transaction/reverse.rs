//! The operations that take a finished run back.

use std::path::{Path, PathBuf};

use super::journal::{Journal, Step};
use super::op::{Item, Op, Verb};
use super::{credentials, history};
use crate::base::ErrorKind;
use crate::base::document::Document;
use crate::base::{Digest, Problem, Result, lines, paths, t};
use crate::state::Delta;

pub(crate) struct Reversal {
    pub ops: Vec<Op>,
    /// What the run did to the state, still in its own direction.
    pub delta: Delta,
    /// Files that the user has since edited at the very lines that the run wrote. They stay.
    pub left: Vec<PathBuf>,
}

pub(crate) fn reverse(state_dir: &Path, id: u64) -> Result<Reversal> {
    let run = history::folder(state_dir, id);
    let Some(Journal { mut steps, delta }) = Journal::read(&run)? else {
        return Err(Problem::new(
            ErrorKind::History,
            t!("the journal of run {id} is damaged", "第 {id} 次运行的日志已损坏"),
        )
        .hint(t!(
            "what it displaced is in {folder}; move that folder away to undo earlier runs",
            "它替换下来的文件在 {folder}；移走该文件夹后可撤销更早的运行",
            folder = run.display()
        )));
    };
    // The last step wrote the state, which is taken back through the delta instead.
    steps.pop();
    let mut reversal = Reversal { ops: Vec::new(), delta, left: Vec::new() };
    for step in steps.iter().rev() {
        match later_edit(step)? {
            Some((written, current)) => match unmerge(&step.kept(&run), &written, &current)? {
                Some(merged) => {
                    reversal.ops.push(Op::save(&merged).rebuildable(step.op.new.rebuildable, step.op.old.rebuildable))
                }
                None => reversal.left.push(current.path),
            },
            None => {
                if let Some(op) = inverse(step, step.kept(&run)) {
                    reversal.ops.push(op);
                }
            }
        }
        reversal.ops.extend(step.created_folders.iter().cloned().map(Op::tidy));
    }
    Ok(reversal)
}

fn inverse(Step { op, .. }: &Step, kept: PathBuf) -> Option<Op> {
    let (path, verb, item) = match &op.verb {
        Verb::Put => (op.path.clone(), Verb::Remove, None),
        // Nothing is kept for a step that was passed over.
        Verb::Replace | Verb::Remove if !paths::occupied(&kept) => return None,
        Verb::Replace => (op.path.clone(), Verb::Replace, Some(Item::Copy(kept))),
        Verb::Remove => (op.path.clone(), Verb::Put, Some(Item::Copy(kept))),
        Verb::Rename(to) => (to.clone(), Verb::Rename(op.path.clone()), None),
        Verb::Tidy => return None,
    };
    Some(Op { path, verb, old: op.new.clone(), strict: true, new: op.old.clone(), document: None, item })
}

/// A document as the journal has it and as it is now, if the two differ, be it only by credentials.
fn later_edit(step: &Step) -> Result<Option<(Document, Document)>> {
    let Some(bytes) = &step.op.document else { return Ok(None) };
    let written = Document::decode(&step.op.path, bytes)?;
    match Document::read(&step.op.path)? {
        Some(current) if current.on_disk != written.on_disk => Ok(Some((written, current))),
        _ => Ok(None),
    }
}

/// `current` without the step's own edit, unless that touches what the user typed.
fn unmerge(kept: &Path, written: &Document, current: &Document) -> Result<Option<Document>> {
    let Some(before) = Document::read_verbatim(kept)? else { return Ok(None) };
    let mut before = credentials::restored(&before, current);
    let written = credentials::restored(written, current);
    if current.on_disk == Some(Digest::of(written.encode())) {
        before.path = current.path.clone();
        before.on_disk = current.on_disk;
        return Ok(Some(before));
    }
    let before = before.with_lf();
    let [base, mine, theirs] = [&written, current, &before].map(|document| document.text.as_bytes());
    let merged = lines::merge(base, mine, theirs, lines::Collisions::Refuse);
    Ok(merged.and_then(|bytes| String::from_utf8(bytes).ok()).map(|text| current.with_text(text)))
}
