//! `wavefit explain`: a cause for every byte of scratch, and remedies that were measured.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use wavefit::model::explanation::Explained;
use wavefit::render::View;
use wavefit::{Report, Status};

use super::options::{OneTarget, Printer};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit explain -p build
  wavefit explain kernels.hip -- -Iinclude
  wavefit explain kernels.bc --kernel 'attention*' --time-limit 300
  wavefit explain kernels.hip --format sarif > wavefit.sarif")]
pub struct Arguments {
    #[command(flatten)]
    printer: Printer<Report<Explained>>,
    /// The CPU time that one kernel's trials may use; 0 gives the causes alone
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    time_limit: u64,
    #[command(flatten)]
    inputs: OneTarget,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let request = arguments.inputs.request()?;
    let report = wavefit::explain(&request, Duration::from_secs(arguments.time_limit))?;
    arguments.printer.print(&report, &View::new(&request))?;
    Ok(report.status())
}
