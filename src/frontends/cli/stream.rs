//! Standard output and standard error, and how wide they are.

use std::io::Write;

use super::wrap::{self, LongWords};

/// A narrower width is taken for a mistake, and nothing is wrapped.
const NARROWEST: usize = 20;

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Out,
    Err,
}

impl Stream {
    /// The terminal's width, or else `COLUMNS`. A pipe or a file has none, so that paths in it stay whole.
    pub fn width(self) -> Option<usize> {
        let terminal = match self {
            Self::Out => console::Term::stdout(),
            Self::Err => console::Term::stderr(),
        };
        let width = match terminal.size_checked() {
            Some((_rows, columns)) => usize::from(columns),
            None => std::env::var("COLUMNS").ok()?.parse().ok()?,
        };
        if width < NARROWEST { None } else { Some(width) }
    }

    /// Wraps text to the stream's width.
    pub fn fit(self, text: String) -> String {
        self.fit_with(text, LongWords::Break)
    }

    pub fn fit_with(self, text: String, long_words: LongWords) -> String {
        match self.width() {
            Some(width) => wrap::fit(&text, width, long_words),
            None => text,
        }
    }

    /// Writes text as it is. A closed pipe is the reader's choice, and no error.
    pub fn write(self, text: &str) {
        let _closed = match self {
            Self::Out => std::io::stdout().write_all(text.as_bytes()),
            Self::Err => std::io::stderr().write_all(text.as_bytes()),
        };
    }
}
