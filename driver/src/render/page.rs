//! What to say, written once and shown on a terminal, as Markdown or in a browser.

use std::fmt::Write;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::style::{BAD, BOLD, DIM};
use crate::model::{Failure, Kernel};
use crate::text::printable;

/// A run of text. Whatever it holds is shown as it is, never taken for markup.
#[derive(Clone, Default)]
pub struct Span {
    pub text: String,
    pub style: Style,
    pub is_name: bool,
}

impl Span {
    /// A kernel, a path or a command.
    pub fn name(text: impl Into<String>) -> Span {
        Span {
            is_name: true,
            ..Span::from(text.into())
        }
    }

    pub fn styled(text: impl Into<String>, style: Style) -> Span {
        Span {
            text: text.into(),
            style,
            is_name: false,
        }
    }

    fn text(&self) -> String {
        format!("{0}{1}{0:#}", self.style, printable(&self.text))
    }
}

impl<T: Into<String>> From<T> for Span {
    fn from(text: T) -> Span {
        Span::styled(text, Style::new())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

pub struct Table {
    pub columns: Vec<(&'static str, Align)>,
    pub rows: Vec<Vec<Span>>,
}

pub enum Block {
    Line(Vec<Span>),
    Item(Vec<Span>),
    Table(Table),
    /// Lines to copy as they are.
    Code(Vec<String>),
    Gap,
    /// All that is said of one kernel. A browser shows that where the kernel is opened.
    Kernel(Page),
    /// Kernels in a table, or advice on how to list them. A browser has a list of its own, and folds this away.
    Listing(Page),
    /// The outcome, which a browser shows first.
    Verdict(Span),
    /// The gist, or what to do next. A browser shows it right after the outcome.
    Lead(Page),
    /// Text that is laid out already, such as source lines with marks under them.
    Verbatim(String),
    /// Only a browser draws these.
    Figure(serde_json::Value),
}

#[derive(Default)]
pub struct Page(pub Vec<Block>);

impl Page {
    pub fn line(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.0.push(Block::Line(spans.into_iter().collect()));
    }

    /// An indented line; in Markdown, an item of a list.
    pub fn item(&mut self, spans: impl IntoIterator<Item = Span>) {
        self.0.push(Block::Item(spans.into_iter().collect()));
    }

    /// An indented line that matters less.
    pub fn aside(&mut self, text: impl Into<String>) {
        self.item([Span::styled(text, DIM)]);
    }

    pub fn table(&mut self, table: Table) {
        self.0.push(Block::Table(table));
    }

    pub fn figure(&mut self, data: serde_json::Value) {
        self.0.push(Block::Figure(data));
    }

    pub fn code(&mut self, lines: Vec<String>) {
        self.0.push(Block::Code(lines));
    }

    pub fn kernel(&mut self, describe: impl FnOnce(&mut Page)) {
        let mut page = Page::default();
        describe(&mut page);
        self.0.push(Block::Kernel(page));
    }

    pub fn listing(&mut self, list: impl FnOnce(&mut Page)) {
        let mut page = Page::default();
        list(&mut page);
        self.0.push(Block::Listing(page));
    }

    pub fn lead(&mut self, say: impl FnOnce(&mut Page)) {
        let mut page = Page::default();
        say(&mut page);
        self.0.push(Block::Lead(page));
    }

    /// Its blocks, with those of each kernel and listing in their place.
    pub fn flattened(&self) -> Vec<&Block> {
        let inner = self.0.iter().flat_map(|block| match block {
            Block::Kernel(page) | Block::Listing(page) | Block::Lead(page) => page.flattened(),
            other => vec![other],
        });
        inner.collect()
    }

    /// Says that a result is partial, since stdout is often kept without stderr.
    pub fn incomplete(&mut self, errors: &[Failure]) {
        for Failure { file, .. } in errors {
            let label = Span::styled("Incomplete:", BAD);
            self.lead(|page| page.line([label, " could not measure ".into(), Span::name(file)]));
        }
    }

    /// The kernel's name, what follows it, and where it is from.
    pub fn heading(&mut self, kernel: &Kernel, rest: &str) {
        let title = Span::styled(format!("`{}`{rest}", kernel.title()), BOLD);
        let origin = format!(" ({}, {})", kernel.file, kernel.target);
        self.line([title, origin.into()]);
    }

    pub fn verdict(&mut self, verdict: Span) {
        self.0.push(Block::Verdict(verdict));
    }

    /// An empty line, except at the top or after another.
    pub fn gap(&mut self) {
        if !matches!(self.0.last(), None | Some(Block::Gap)) {
            self.0.push(Block::Gap);
        }
    }

    pub fn text(&self) -> String {
        let line = |spans: &[Span]| spans.iter().map(Span::text).collect::<String>() + "\n";
        let blocks = self.0.iter().map(|block| match block {
            Block::Line(spans) => line(spans),
            Block::Item(spans) => format!("  {}", line(spans)),
            Block::Table(table) => table.text(),
            Block::Code(lines) => lines
                .iter()
                .map(|line| format!("  {}\n", printable(line)))
                .collect(),
            Block::Gap => "\n".into(),
            Block::Kernel(page) | Block::Listing(page) | Block::Lead(page) => page.text(),
            Block::Verdict(span) => span.text() + "\n",
            Block::Verbatim(text) => text.clone(),
            Block::Figure(_) => String::new(),
        });
        blocks.collect()
    }
}

impl Table {
    pub fn width(&self) -> usize {
        let widest = |column: usize| self.rows.iter().map(|row| row[column].text.width()).max();
        let columns = self.columns.iter().enumerate();
        columns
            .map(|(at, column)| 2 + widest(at).unwrap_or(0).max(column.0.len()))
            .sum()
    }

    fn text(&self) -> String {
        let header: Vec<Span> = self
            .columns
            .iter()
            .map(|&(title, _)| Span::styled(title, DIM))
            .collect();
        let rows = || [&header].into_iter().chain(&self.rows);
        let width = |cell: &Span| printable(&cell.text).width();
        let widths: Vec<usize> = (0..header.len())
            .map(|column| rows().map(|row| width(&row[column])).max().unwrap_or(0))
            .collect();
        let mut text = String::new();
        for row in rows() {
            let mut line = String::new();
            for ((cell, &(_, align)), full) in row.iter().zip(&self.columns).zip(&widths) {
                let padding = " ".repeat(full - width(cell));
                let _ = match align {
                    Align::Left => write!(line, "  {}{padding}", cell.text()),
                    Align::Right => write!(line, "  {padding}{}", cell.text()),
                };
            }
            text += line.trim_end();
            text.push('\n');
        }
        text
    }
}
