//! The `wavefit` command. The library does the work.

mod cli;

use std::panic;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use wavefit::{NothingMeasured, Status};

fn main() -> ExitCode {
    let command_line = cli::CommandLine::parse();
    let run = || -> Result<u8> {
        wavefit::system::watch_signals().context("cannot watch for signals")?;
        command_line.run()
    };
    let status = match panic::catch_unwind(panic::AssertUnwindSafe(run)) {
        Ok(Ok(status)) => status,
        // The causes were shown as they came up.
        Ok(Err(error)) if error.is::<NothingMeasured>() => Status::Untrusted as u8,
        Ok(Err(error)) => {
            cli::console::error(format_args!("{error:#}"));
            Status::Untrusted as u8
        }
        Err(_) => Status::Untrusted as u8,
    };
    ExitCode::from(status)
}
