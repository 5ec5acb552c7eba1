//! A problem, with its excerpt and its hint.

use console::style;

use crate::Problem;
use crate::base::text::printable;
use crate::frontends::cli::language::{say, shown};
use crate::frontends::cli::stream::Stream;

/// A problem for standard error.
pub(crate) fn error(problem: &Problem) -> String {
    labelled(style(say("error", "错误")).red().bold().for_stderr(), problem, Stream::Err)
}

/// A problem after a label such as "warning", wrapped for `stream`.
pub(super) fn labelled(label: impl std::fmt::Display, problem: &Problem, stream: Stream) -> String {
    let mut out = stream.fit(format!("{label}: {}\n", shown(&problem.message)));
    if let Some(excerpt) = &problem.excerpt {
        // An excerpt points at a column of the line above, so it is never wrapped.
        out += &format!("{}\n", printable(excerpt));
    }
    if let Some(remedy) = &problem.remedy {
        out += &stream.fit(format!("  {}: {}\n", say("hint", "提示"), shown(&remedy.on_command_line())));
    }
    out
}
