//! `wavefit report`: each kernel's figures, stock beside wavefit.

use anyhow::Result;
use clap::Args;
use wavefit::{Report, Status};

use super::options::{MeasureOptions, Paths, Printer};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit report -p build
  wavefit report kernels.hip -- -Iinclude
  wavefit report build/libkernels.so --sort scratch_bytes --top 20
  wavefit report ~/.triton/cache --format json > report.json")]
pub struct Arguments {
    #[command(flatten)]
    files: Paths,
    /// The form of the output
    #[arg(short, long, default_value = "text", value_parser = Printer::parser(|f| f.report))]
    format: Printer<Report>,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (mut request, _) = arguments.measuring.request(&arguments.files.paths, None)?;
    request.build.clone_from(&arguments.files.build);
    let report = wavefit::report(&request)?;
    let all = report.kernels.len();
    if let Some(top) = arguments.measuring.top.filter(|&top| top < all) {
        (request.runner.observer).note(&format!("showing {top} of {all} kernels"));
    }
    (arguments.format).print(&report, &arguments.measuring.view(&request))?;
    Ok(report.status())
}
