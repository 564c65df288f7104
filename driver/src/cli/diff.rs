//! `wavefit diff`: two builds, kernel by kernel.

use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use clap::Args;
use wavefit::{Policy, Status};

use super::check::Judging;
use super::options::MeasureOptions;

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
    judging: Judging,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments {
        old,
        new,
        judging,
        measuring,
    } = arguments;
    let policy = Policy::find(judging.config.as_deref(), None)?;
    let request = measuring.request(slice::from_ref(new))?;
    let comparison = wavefit::diff(&request, old, &policy)?;
    (judging.format).print(&comparison, &measuring.view(&request))?;
    Ok(comparison.status)
}
