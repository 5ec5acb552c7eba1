//! Prints a command's result as text or as JSON, and gives its exit code.

use serde::Serialize;

use super::language::shown;
use super::render;
use super::render::report::Detail;
use super::stream::Stream;
use super::wrap::LongWords;
use crate::api::wire::{self, Reader};
use crate::{Engine, ErrorKind, Problem, Report, Text};

/// The program's exit codes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Done = 0,
    Problem = 1,
    BadUsage = 2,
    /// `plan --check` found that disk and manifest differ.
    Differs = 3,
}

impl Exit {
    pub fn after(problems: &[Problem]) -> Self {
        if problems.is_empty() { Self::Done } else { Self::Problem }
    }
}

/// The global flags that decide what a result looks like.
#[derive(Clone, Copy)]
pub(super) struct Output {
    pub json: bool,
    pub verbose: bool,
}

impl Output {
    /// Prints a result that has no problems: `document` as JSON, or else what `text` returns.
    pub fn result(self, document: impl Serialize, text: impl FnOnce() -> String) -> Exit {
        /// Every JSON document has `problems`.
        #[derive(Serialize)]
        struct Success<T> {
            #[serde(flatten)]
            document: T,
            problems: [(); 0],
        }
        if self.json {
            print_json(&Success { document, problems: [] });
        } else {
            Stream::Out.write(&text());
        }
        Exit::Done
    }

    /// Prints a result that is one sentence. In JSON, that is the `message` after `fields`.
    pub fn sentence(self, sentence: &Text, fields: impl Serialize) -> Exit {
        #[derive(Serialize)]
        struct WithMessage<'a, T> {
            #[serde(flatten)]
            fields: T,
            message: &'a str,
        }
        let text = || Stream::Out.fit_with(shown(sentence) + "\n", LongWords::KeepWhole);
        self.result(WithMessage { fields, message: sentence.en() }, text)
    }

    /// Prints what a run did. The exit code counts every problem, also those that the text only counts.
    pub fn report(self, engine: &Engine, report: &Report, detail: Detail) -> Exit {
        if self.json {
            print_json(&wire::Report::new(report, Reader::SCRIPT));
        } else {
            let view = render::report::View::new(report, self.detail(detail));
            Stream::Out.write(&view.text(engine));
            print_problems(view.problems());
        }
        Exit::after(&report.problems)
    }

    /// How much of a report to show: everything with `--verbose`, and otherwise what the command usually shows.
    pub fn detail(self, usual: Detail) -> Detail {
        if self.verbose { Detail::Everything } else { usual }
    }

    /// Prints the problem that stopped a whole command.
    pub fn failure(self, problem: Problem) -> Exit {
        let exit = if problem.kind == ErrorKind::Usage { Exit::BadUsage } else { Exit::Problem };
        if self.json {
            print_json(&wire::Report::new(&Report::from(problem), Reader::SCRIPT));
        } else {
            print_problems([&problem]);
        }
        exit
    }
}

pub(super) fn print_json(document: &impl Serialize) {
    Stream::Out.write(&(serde_json::to_string_pretty(document).unwrap_or_default() + "\n"));
}

pub(super) fn print_problems<'a>(problems: impl IntoIterator<Item = &'a Problem>) {
    for problem in problems {
        Stream::Err.write(&render::problem::error(problem));
    }
}

/// Prints text that is meant for a file or another program, and so is neither wrapped nor JSON.
pub(super) fn print_verbatim(text: &str) -> Exit {
    Stream::Out.write(text);
    Exit::Done
}
