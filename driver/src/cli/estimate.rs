//! `wavefit estimate`: where each kernel's time goes.

use anyhow::Result;
use clap::Args;
use wavefit::model::Estimated;
use wavefit::{Report, Status};

use super::options::{MeasureOptions, Paths, Printer};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit estimate kernels.hip --kernel 'blur*' --block 16,16 --grid 256,256 --arg width=4096
  wavefit estimate -p build --gpu MI300A
  wavefit estimate build/libkernels.so --kernel 'gemm*' --format html > time.html")]
pub struct Arguments {
    #[command(flatten)]
    files: Paths,
    #[command(flatten)]
    printer: Printer<Report<Estimated>>,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (mut request, _) = arguments.measuring.request(&arguments.files, None)?;
    request.with_registers = arguments.printer.format == "html";
    let report = wavefit::estimate(&request)?;
    arguments
        .printer
        .print(&report, &arguments.measuring.view(&request))?;
    Ok(report.status())
}
