//! `wavefit record`: a program's launches, with no GPU.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use wavefit::system::Runner;
use wavefit::{Program, Status};

use super::console::Console;

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit record -o launches.json -- build/solver input.txt
  wavefit estimate build/solver --launches launches.json")]
pub struct Arguments {
    /// Where to write the launches. The program's data goes beside it, to FILE.program-data
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    program: Program,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut runner = Runner::default();
    runner.observer = Arc::new(Console::default());
    wavefit::record(&runner, &arguments.program, &arguments.output)
}
