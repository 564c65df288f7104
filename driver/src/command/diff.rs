//! `wavefit diff`: two builds, kernel by kernel.

use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use clap::Args;

use super::Status;
use super::judging::Judging;
use super::options::MeasureOptions;
use crate::input::Sides;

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
    let policy = judging.policy(None)?;
    let compiler = measuring.compiler()?;
    let [mut old, mut new] = [old, new]
        .map(|path| measuring.measure(&compiler, slice::from_ref(path), Sides::WithPasses));
    if old.kernels.is_empty() || new.kernels.is_empty() {
        return Ok(Status::Untrusted);
    }
    judging
        .selection
        .patterns
        .filter([&mut old.kernels, &mut new.kernels])?;
    let comparison = judging.compare([&old, &new], &policy, &measuring.targets);
    judging.print(&comparison, |_| {})?;
    let denied = measuring.passes.denies(&new);
    Ok(Status::of(
        comparison.is_complete(),
        comparison.passes() && !denied,
    ))
}
