//! `wavefit registers`: which source lines hold the registers and the LDS.

use anyhow::Result;
use clap::Args;
use wavefit::model::pressure::Held;
use wavefit::render::View;
use wavefit::{Report, Status};

use super::options::{OneTarget, Printer};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit registers kernels.hip --kernel 'attention*'
  wavefit registers kernels.hip -- -g
  wavefit registers ~/.triton/cache --kernel 'matmul*'")]
pub struct Arguments {
    #[command(flatten)]
    printer: Printer<Report<Held>>,
    #[command(flatten)]
    inputs: OneTarget,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let request = arguments.inputs.request()?;
    let report = wavefit::registers(&request)?;
    arguments.printer.print(&report, &View::new(&request))?;
    Ok(report.status())
}
