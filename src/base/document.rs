//! A text file that people edit, and that we write back in the form they saved it in.

use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::content::Content;
use super::digest::Digest;
use super::error_kind::ErrorKind;
use super::problem::{Problem, Result, optional};
use super::text::{Text, t};
use super::{limits, url};

#[derive(Clone)]
pub(crate) struct Document {
    pub path: PathBuf,
    /// The text, with LF line endings and no byte order mark.
    pub text: String,
    /// The digest of the file on disk, if there is one.
    pub on_disk: Option<Digest>,
    bom: Option<&'static Encoding>,
    crlf: bool,
}

impl Document {
    /// A document that is not on disk yet.
    pub fn new(path: PathBuf, text: String) -> Self {
        Self { path, text, on_disk: None, bom: None, crlf: false }
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        Ok(Self::read_verbatim(path)?.map(Self::with_lf))
    }

    /// Unlike any other, this document's text has its line endings as they are, so mixed ones stay mixed.
    pub fn read_verbatim(path: &Path) -> Result<Option<Self>> {
        let Some(meta) = optional(fs_err::metadata(path))? else { return Ok(None) };
        if !meta.is_file() {
            return Err(Problem::new(ErrorKind::Io, t!("not a file", "不是文件")).within(path.display()));
        }
        let bytes = Content::File(path.to_owned()).bytes(limits::DOCUMENT_BYTES);
        bytes.and_then(|bytes| Self::verbatim(path, &bytes)).map(Some).map_err(|problem| problem.within(path.display()))
    }

    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self> {
        Self::verbatim(path, bytes).map(Self::with_lf)
    }

    /// Converts the text to LF line endings. [`Document::encode`] converts it back.
    pub fn with_lf(self) -> Self {
        if self.text.contains("\r\n") {
            Self { text: self.text.replace("\r\n", "\n"), crlf: true, ..self }
        } else {
            self
        }
    }

    fn verbatim(path: &Path, bytes: &[u8]) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            text: decode(bytes).map_err(|reason| Problem::new(ErrorKind::Encoding, reason))?,
            on_disk: Some(Digest::of(bytes)),
            bom: Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
            crlf: false,
        })
    }

    pub fn with_text(&self, text: String) -> Self {
        Self { path: self.path.clone(), text, ..*self }
    }

    /// The bytes to write, in the encoding and with the line endings that the file had.
    pub fn encode(&self) -> Vec<u8> {
        let bom = if self.bom.is_some() { "\u{feff}" } else { "" };
        let text = [bom, &if self.crlf { self.text.replace('\n', "\r\n") } else { self.text.clone() }].concat();
        match self.bom {
            Some(encoding) if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(encoding) if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }

    /// The line, counted from 1, that a byte offset is on.
    pub fn line(&self, offset: usize) -> usize {
        self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
    }

    /// `file:line` for a byte offset.
    pub fn position(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), self.line(offset))
    }

    /// A problem that shows file, line and the offending text.
    pub fn problem(&self, kind: ErrorKind, span: Range<usize>, message: Text) -> Problem {
        let span = self.text.floor_char_boundary(span.start)..self.text.ceil_char_boundary(span.end);
        let start = self.text[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let line = self.text[start..].lines().next().unwrap_or_default();
        let shown: String = url::redact_all(line).chars().take(400).collect();
        // In a line that was redacted or cut, the span no longer fits, so the whole line is marked.
        let marked =
            if shown == line { span.start - start..(span.end - start).min(line.len()) } else { 0..shown.len() };
        let snippet =
            Snippet::source(&shown).line_start(self.line(start)).annotation(AnnotationKind::Primary.span(marked));
        let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        Problem { excerpt: Some(excerpt), ..Problem::new(kind, message).within(self.position(span.start)) }
    }
}

/// UTF-8, or what a byte order mark announces.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, Text> {
    let (text, _, malformed) = UTF_8.decode(bytes);
    let Some(at) = text.find(|c| c == '\0' || (malformed && c == '\u{fffd}')) else { return Ok(text.into_owned()) };
    let line = text[..at].matches('\n').count() + 1;
    if text[at..].starts_with('\0') {
        return Err(t!(
            "line {line} holds a NUL character; delete it, or save the file as UTF-8",
            "第 {line} 行含有 NUL 字符；请删除它，或将文件另存为 UTF-8"
        ));
    }
    Err(t!(
        "line {line} is not UTF-8 text; save the file as UTF-8",
        "第 {line} 行不是 UTF-8 文本；请将文件另存为 UTF-8"
    ))
}
