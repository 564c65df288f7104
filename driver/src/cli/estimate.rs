//! `wavefit estimate`: where each kernel's time goes.

use anyhow::Result;
use clap::Args;
use wavefit::render::Format;
use wavefit::{Report, Status};

use super::options::{MeasureOptions, Paths, Printer};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit estimate kernels.hip --kernel 'blur*' --block 16,16 --grid 256,256 --arg 2=4096
  wavefit estimate -p build --gpu MI300A
  wavefit estimate build/libkernels.so --kernel 'gemm*' --format html > time.html")]
pub struct Arguments {
    #[command(flatten)]
    files: Paths,
    /// The form of the output
    #[arg(short, long, default_value = "text", value_parser = Printer::parser(Format::estimate))]
    format: Printer<Report>,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (mut request, _) = arguments.measuring.request(&arguments.files.paths, None)?;
    request.build.clone_from(&arguments.files.build);
    request.with_registers = arguments.format.is("html");
    let report = wavefit::estimate(&request)?;
    arguments
        .format
        .print(&report, &arguments.measuring.view(&request))?;
    Ok(report.status())
}
