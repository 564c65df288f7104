//! A message with underlined source lines, in the manner of rustc.

use std::collections::HashMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::model::Location;
use crate::text::printable;

/// The text of source files, by the names that locations give them.
pub type Sources = HashMap<String, String>;

/// Empty if the file is gone, or has no such line.
pub fn source_line<'a>(sources: &'a Sources, file: &str, line: u32) -> &'a str {
    let mut lines = sources.get(file).map_or("", String::as_str).lines();
    lines.nth((line as usize).wrapping_sub(1)).unwrap_or("")
}

/// Something to underline.
pub struct Mark<'a> {
    pub location: &'a Location,
    /// The word to underline, if the line has it; otherwise the one at the location's column.
    pub word: Option<&'a str>,
    pub label: String,
    pub is_primary: bool,
}

pub struct Diagnostic<'a> {
    pub level: Level<'static>,
    pub title: String,
    pub marks: Vec<Mark<'a>>,
    /// Each is a heading and its text.
    pub notes: Vec<(&'static str, String)>,
}

impl Diagnostic<'_> {
    pub fn render(&self, sources: &Sources) -> String {
        let mut group = Group::with_title(self.level.clone().primary_title(printable(&self.title)));
        let mut marks: Vec<&Mark> = self.marks.iter().collect();
        marks.sort_by_key(|mark| !mark.is_primary);
        let mut files: Vec<&str> = Vec::new();
        for mark in &marks {
            if !files.contains(&mark.location.file.as_str()) {
                files.push(&mark.location.file);
            }
        }
        let mut unshown = Vec::new();
        for file in files {
            let source = sources.get(file).map_or("", String::as_str);
            let mut annotations = Vec::new();
            for mark in marks.iter().filter(|mark| mark.location.file == file) {
                let kind = if mark.is_primary {
                    AnnotationKind::Primary
                } else {
                    AnnotationKind::Context
                };
                match mark.span(source) {
                    Some(span) => annotations.push(kind.span(span).label(&mark.label)),
                    None => unshown.push(mark),
                }
            }
            if !annotations.is_empty() {
                let snippet = Snippet::source(source).path(printable(file));
                group = group.element(snippet.annotations(annotations));
            }
        }
        if let Some(Mark { location, .. }) =
            unshown.first().filter(|_| marks.len() == unshown.len())
        {
            let origin = Origin::path(printable(&location.file)).line(location.line as usize);
            group = group.element(origin);
        }
        let places = unshown.iter().map(
            |Mark {
                 location, label, ..
             }| {
                (
                    "at",
                    format!("{}:{}: {label}", location.file, location.line),
                )
            },
        );
        for (heading, text) in places.chain(self.notes.iter().cloned()) {
            group = group.element(Level::NOTE.with_name(heading).message(printable(&text)));
        }
        Renderer::styled().render(&[group]) + "\n"
    }
}

impl Mark<'_> {
    /// `None` if the file no longer has the line.
    fn span(&self, source: &str) -> Option<Range<usize>> {
        let mut lines = source.split_inclusive('\n');
        let before = lines
            .by_ref()
            .take((self.location.line as usize).checked_sub(1)?);
        let line_start: usize = before.map(str::len).sum();
        let line = lines.next()?.trim_end();
        let indent = line.len() - line.trim_start().len();
        let column = (self.location.column as usize).saturating_sub(1);
        let from =
            Some(column.max(indent)).filter(|&at| at < line.len() && line.is_char_boundary(at));
        let from = from.unwrap_or(indent);

        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let named = self.word.and_then(|word| {
            let stands_alone = |&(at, _): &(usize, &str)| {
                !line[..at].ends_with(is_word) && !line[at + word.len()..].starts_with(is_word)
            };
            let found = line.match_indices(word).filter(stands_alone);
            let (at, _) = found.min_by_key(|&(at, _)| at.abs_diff(from))?;
            Some(at..at + word.len())
        });
        let token = || {
            let rest = &line[from..];
            let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
            Some(from..from + length.max(rest.chars().next()?.len_utf8()))
        };
        let span = named.or_else(token)?;
        Some(line_start + span.start..line_start + span.end)
    }
}
