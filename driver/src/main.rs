//! The `wavefit` command. Each module below imports only those listed after it:
//! `command`, `render`, `explain`, `input`, `gate`, `toolchain`, `isa`, then `model`, `system` and `yaml`.

mod command;
mod explain;
mod gate;
mod input;
mod isa;
mod model;
mod render;
mod system;
mod toolchain;
mod yaml;

use std::panic;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use command::{CommandLine, Status};
use system::{cleanup, console};

fn main() -> ExitCode {
    let command_line = CommandLine::parse();
    let run = || -> Result<Status> {
        cleanup::watch_signals().context("cannot watch for signals")?;
        command_line.run()
    };
    let status = match panic::catch_unwind(run) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            console::error(format_args!("{error:#}"));
            Status::Untrusted
        }
        Err(_) => Status::Untrusted,
    };
    if let Some(directory) = cleanup::finish() {
        console::note(format_args!(
            "the commands' files are kept in {}",
            directory.display()
        ));
    }
    ExitCode::from(status as u8)
}
