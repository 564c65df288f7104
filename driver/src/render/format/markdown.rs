//! Pages as Markdown, the way GitHub shows it.

use anyhow::Result;

use crate::check::Comparison;
use crate::model::Report;
use crate::render::page::{Align, Block, Page, Span, Table};
use crate::render::{View, comparison, report};
use crate::text::printable;

pub fn report(report: &Report, view: &View) -> Result<String> {
    Ok(page(&report::page(report, view)))
}

pub fn comparison(comparison: &Comparison, view: &View) -> Result<String> {
    Ok(page(&comparison::page(comparison, view, true)))
}

fn page(blocks: &Page) -> String {
    let line = |spans: &[Span]| spans.iter().map(span).collect::<String>() + "\n";
    let mut page = String::new();
    let mut in_list = false;
    for block in blocks.flattened() {
        let text = match block {
            Block::Line(spans) => line(spans),
            Block::Item(spans) => format!("- {}", line(spans)),
            Block::Table(rows) => table(rows),
            Block::Code(lines) => lines
                .iter()
                .map(|line| format!("    {}\n", printable(line)))
                .collect(),
            Block::Verdict(verdict) => span(verdict) + "\n",
            Block::Gap
            | Block::Kernel(_)
            | Block::Listing(_)
            | Block::Lead(_)
            | Block::Verbatim(_)
            | Block::Figure(_) => continue,
        };
        let is_item = matches!(block, Block::Item(_));
        if !(page.is_empty() || in_list && is_item) {
            page.push('\n');
        }
        page += &text;
        in_list = is_item;
    }
    within_a_comment(page)
}

/// GitHub refuses a comment of over 65,536 characters. The end is kept, since it has the verdict.
fn within_a_comment(page: String) -> String {
    const HEAD_BYTES: usize = 55_000;
    const TAIL_BYTES: usize = 9_000;
    if page.len() <= HEAD_BYTES + TAIL_BYTES {
        return page;
    }
    let bytes = page.as_bytes();
    let head = memchr::memrchr(b'\n', &bytes[..HEAD_BYTES]).unwrap_or(0);
    let tail = page.len() - TAIL_BYTES;
    let tail = memchr::memmem::find(&bytes[tail..], b"\n\n").map_or(page.len(), |at| tail + at);
    let note = "**Some lines are left out here, to fit a comment.** `--format html` has them all.";
    format!("{}\n\n{note}{}", &page[..head], &page[tail..])
}

fn table(table: &Table) -> String {
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = |align| if align == Align::Right { "--:" } else { ":--" };
    let head = |&(title, align): &(&str, _)| (title.to_owned(), rule(align).to_owned());
    let (titles, rules) = table.columns.iter().map(head).unzip();
    let rows = table.rows.iter().map(|row| row.iter().map(span).collect());
    [titles, rules].into_iter().chain(rows).map(row).collect()
}

fn span(span: &Span) -> String {
    let is_bold = span.style.get_effects().contains(anstyle::Effects::BOLD);
    match &*span.text {
        "" => String::new(),
        text if span.is_name => code(text),
        text if is_bold => format!("**{}**", escape(text)),
        text => escape(text),
    }
}

/// Text that stays text: no markup, HTML or table cell starts inside it.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A name in code style, where it also cannot mention a user or link to an issue.
fn code(text: &str) -> String {
    if text.contains(['`', '|', '<', '>', '\\', '[']) {
        format!("<code>{}</code>", escape(text))
    } else {
        format!("`{}`", printable(text))
    }
}
