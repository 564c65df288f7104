//! `wavefit diff`: two builds, kernel by kernel.

use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use clap::Args;
use wavefit::{Comparison, Status};

use super::options::{MeasureOptions, Printer};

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
    /// The form of the output
    #[arg(short, long, default_value = "text", value_parser = Printer::parser(|f| f.comparison))]
    format: Printer<Comparison>,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments {
        old,
        new,
        format,
        measuring,
    } = arguments;
    let (request, policy) = measuring.request(slice::from_ref(new), None)?;
    let comparison = wavefit::diff(&request, old, &policy)?;
    format.print(&comparison, &measuring.view(&request))?;
    Ok(comparison.status)
}
