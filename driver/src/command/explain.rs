//! `wavefit explain`: a cause for every byte of scratch, and remedies that were measured.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::Status;
use super::options::ToolOptions;
use super::selection::KernelPatterns;
use crate::explain::{self, Explainer};
use crate::input::{self, Request, Sides};
use crate::model::{Report, Target};
use crate::render::{self, snippet::Sources};
use crate::system::{console, files};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit explain kernels.hip -- -Iinclude
  wavefit explain kernels.bc --kernel 'attention*' --time-limit 300
  wavefit explain kernels.hip --format sarif > wavefit.sarif")]
pub struct Arguments {
    /// Sources, IR or directories; compiled code gives only what its metadata says; `-` is stdin
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Compile for this GPU, and read only its code [default: what each input names, else gfx942]
    #[arg(short, long)]
    target: Option<Target>,
    #[command(flatten)]
    patterns: KernelPatterns,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The compile time that one kernel's trials may use; 0 gives the causes alone
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    time_limit: u64,
    #[command(flatten)]
    tools: ToolOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let compiler = arguments.tools.compiler(None, true)?;
    let matcher = arguments.patterns.matcher();
    let explainer = Explainer {
        compiler: &compiler,
        wanted: (!arguments.patterns.is_everything()).then_some(&matcher),
        time_limit: Duration::from_secs(arguments.time_limit),
    };
    let request = Request {
        compiler: &compiler,
        targets: arguments.target.as_slice(),
        sides: Sides::Stock,
        own_build: Some(&|program, targets| explainer.explain(program, targets)),
        count_instructions: true,
    };
    let mut report = input::measure(&arguments.paths, &request);
    compiler.warn_of_missing_library(&report);
    for failure in &report.errors {
        console::error(format_args!("{}: {}", failure.file, failure.message));
    }
    if report.kernels.is_empty() {
        return Ok(Status::Untrusted);
    }
    arguments.patterns.filter([&mut report.kernels])?;
    for kernel in &mut report.kernels {
        if kernel.explanation.is_none() {
            kernel.explanation = Some(explain::from_metadata(kernel));
        }
    }
    match arguments.format {
        Format::Text => console::print(&render::explain::text(&report, &sources(&report)))?,
        Format::Json => console::print_bytes(render::json::report(&report).as_bytes())?,
        Format::Sarif => console::print_bytes(render::sarif::explanations(&report).as_bytes())?,
    }
    Ok(Status::of(report.errors.is_empty(), true))
}

/// The source files that the explanations point into. One that is gone is shown by name alone.
fn sources(report: &Report) -> Sources {
    let explanations = report.kernels.iter().flat_map(|k| &k.explanation);
    let mut sources = Sources::new();
    for location in explanations.flat_map(|explanation| explanation.locations()) {
        let path = Path::new(&location.file);
        if !sources.contains_key(&location.file)
            && path.is_file()
            && let Ok(text) = files::read_text(path)
        {
            sources.insert(location.file.clone(), text);
        }
    }
    sources
}
