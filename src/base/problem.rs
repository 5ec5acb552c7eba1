//! The one error type: what went wrong, where, and what cures it.

use std::{fmt, io};

use super::error_kind::ErrorKind;
use super::remedy::Remedy;
use super::text::{Lang, Text, t};

/// The result of any operation of this library.
pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Something that stopped a command, or blocked one skill.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// What kind of problem it is.
    pub kind: ErrorKind,
    /// What happened and where.
    pub message: Text,
    /// What cures it.
    pub remedy: Option<Box<Remedy>>,
    /// The skill that it blocks.
    pub name: Option<String>,
    /// The offending lines of a file, rendered.
    pub excerpt: Option<String>,
}

impl Problem {
    pub(crate) fn new(kind: ErrorKind, message: Text) -> Self {
        Self { kind, message, remedy: None, name: None, excerpt: None }
    }

    pub(crate) fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    /// Adds advice that holds wherever it is read. Advice that names a command or a flag needs a [`Remedy`] of its own.
    pub(crate) fn hint(self, advice: impl Into<Option<Text>>) -> Self {
        match advice.into() {
            Some(advice) => self.remedy(Remedy::Advice(advice)),
            None => self,
        }
    }

    /// Puts `context`, such as a path, before the message.
    pub(crate) fn within(mut self, context: impl ToString) -> Self {
        self.message = Text::raw(context).because(&self.message);
        self
    }

    /// Ties the problem to the skill that it blocks.
    pub(crate) fn blocking(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self.within(name) }
    }

    /// The message and its cure as one string.
    pub fn sentence(&self, lang: Lang) -> String {
        let message = self.message.get(lang);
        match &self.remedy {
            Some(remedy) => format!("{message}{}{}", lang.pick("; ", "；"), remedy.on_command_line().get(lang)),
            None => message.to_owned(),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sentence(Lang::En))
    }
}

impl std::error::Error for Problem {}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        let error = match error.downcast::<Problem>() {
            Ok(problem) => return problem,
            Err(error) => error,
        };
        let hint = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Some(t!("free some disk space and try again", "请释放磁盘空间后重试"))
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                Some(t!("check the owner and permissions of that path", "请检查该路径的所有者和权限"))
            }
            _ => None,
        };
        Self::new(ErrorKind::Io, Text::raw(error)).hint(hint)
    }
}

impl From<Problem> for io::Error {
    fn from(problem: Problem) -> Self {
        Self::other(problem)
    }
}

/// Whether an error only says that nothing is at the path.
pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// Turns "nothing is there" into `None`, and keeps every other error.
pub(crate) fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_absent(&error) => Ok(None),
        other => other.map(Some),
    }
}
