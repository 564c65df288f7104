//! `wavefit diff`: two builds, kernel by kernel.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use wavefit::{Comparison, Status};

use super::options::{MeasureOptions, Paths, Printer};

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
    let (request, policy) = arguments.measuring.request(&files, None)?;
    let comparison = wavefit::diff(&request, &arguments.old, &policy)?;
    let view = arguments.measuring.view(&request);
    arguments.printer.print(&comparison, &view)?;
    Ok(comparison.status)
}
