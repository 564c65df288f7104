//! `wavefit better`: which of a kernel's configurations beat the present one.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use wavefit::render::View;
use wavefit::{Report, Status};

use super::options::{OneTarget, Printer};

#[derive(Args)]
#[command(
    after_help = "The first PATH is the present configuration. Each PATH holds one kernel.

Example:
  wavefit better now.hsaco more-warps.hsaco --resized half-tile.hsaco"
)]
pub struct Arguments {
    /// A configuration in which a block does another amount of work
    #[arg(long, value_name = "PATH")]
    resized: Vec<PathBuf>,
    #[command(flatten)]
    printer: Printer<Report>,
    #[command(flatten)]
    inputs: OneTarget,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let request = arguments.inputs.request()?;
    let report = wavefit::better(&request, &arguments.resized)?;
    arguments.printer.print(&report, &View::new(&request))?;
    Ok(report.status())
}
