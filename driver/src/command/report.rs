//! `wavefit report`: each kernel's figures, stock beside wavefit.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::Status;
use super::options::MeasureOptions;
use super::selection::Selection;
use crate::input::Sides;
use crate::render::{self, page::Span};
use crate::system::console;

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit report kernels.hip -- -Iinclude
  wavefit report build/libkernels.so --sort scratch_bytes --top 20
  wavefit report ~/.triton/cache --format json > report.json")]
pub struct Arguments {
    /// Sources, IR, assembly, code objects, host binaries, JSON reports or directories; `-` is stdin
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    measuring: MeasureOptions,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Csv,
    /// The findings alone, for code review
    Sarif,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments {
        paths,
        format,
        measuring,
        selection,
    } = arguments;
    let mut report = measuring.measure(&measuring.compiler()?, paths, Sides::Both);
    if report.kernels.is_empty() {
        return Ok(Status::Untrusted);
    }
    selection.patterns.filter([&mut report.kernels])?;
    let status = Status::of(report.errors.is_empty(), !measuring.passes.denies(&report));

    if let Some(figure) = selection.sort {
        let badness = |value| figure.loss(0, value);
        report
            .kernels
            .sort_by_key(|kernel| Reverse(kernel.figures.get(figure).map(badness)));
    }
    if let Some(top) = selection.top.filter(|&top| top < report.kernels.len()) {
        console::note(format_args!(
            "showing {top} of {} kernels",
            report.kernels.len()
        ));
        report.kernels.truncate(top);
    }
    let page = || {
        let mut page = render::report::page(&report, selection.sort.is_none());
        let worst = (report.kernels.iter())
            .filter(|kernel| kernel.figures.uses_scratch() || kernel.figures.has_spills())
            .min_by_key(|kernel| Reverse(kernel.figures.scratch_bytes));
        if let Some(kernel) = worst {
            let command = measuring.explain_command(kernel, paths);
            page.line(["For causes and remedies: ".into(), Span::name(command)]);
        }
        page
    };
    match format {
        Format::Text => console::print(&page().text())?,
        Format::Markdown => console::print(&page().markdown())?,
        Format::Json => console::print_bytes(render::json::report(&report).as_bytes())?,
        Format::Sarif => console::print_bytes(render::sarif::findings(&report).as_bytes())?,
        Format::Csv => console::print_bytes(render::csv::report(&report)?.as_bytes())?,
    }
    Ok(status)
}
