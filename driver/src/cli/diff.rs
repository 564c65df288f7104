//! `wavefit diff`: two builds, kernel by kernel.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use wavefit::{Comparison, Status};

use super::options::{MeasureOptions, Paths, Printer, observed};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit diff old/libkernels.so new/libkernels.so
  wavefit diff main.json branch.json --format markdown
  wavefit diff before/ after/ --kernel '*gemm*' --sort vgpr --top 10")]
pub struct Arguments {
    /// The earlier build: any file or directory that `report` reads, or a baseline
    old: PathBuf,
    /// The later build
    new: PathBuf,
    /// The recording or trace of the earlier build [default: that of --launches]
    #[arg(long, value_name = "FILE", requires = "launches")]
    old_launches: Vec<PathBuf>,
    #[command(flatten)]
    printer: Printer<Comparison>,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let files = Paths {
        paths: vec![arguments.new.clone()],
        build: None,
    };
    let (mut request, policy) = arguments.measuring.request(&files, None)?;
    request.old_launches = observed(&arguments.old_launches, &request)?;
    let comparison = wavefit::diff(&request, &arguments.old, &policy)?;
    let view = arguments.measuring.view(&request);
    arguments.printer.print(&comparison, &view)?;
    Ok(comparison.status)
}
