//! `wavefit report`: each kernel's figures, stock beside wavefit.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use wavefit::{Report, Status};

use super::options::{MeasureOptions, Printer};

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
    #[arg(short, long, default_value = "text", value_parser = Printer::parser(|f| f.report))]
    format: Printer<Report>,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (request, _) = arguments.measuring.request(&arguments.paths, None)?;
    let report = wavefit::report(&request)?;
    let all = report.kernels.len();
    if let Some(top) = arguments.measuring.top.filter(|&top| top < all) {
        (request.runner.observer).note(&format!("showing {top} of {all} kernels"));
    }
    (arguments.format).print(&report, &arguments.measuring.view(&request))?;
    Ok(report.status())
}
