//! `wavefit check`: a build against its committed baseline.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use wavefit::check::NoBaseline;
use wavefit::text::shell_line;
use wavefit::{Comparison, Status};

use super::options::{MeasureOptions, Paths, Printer};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit check -p build --baseline wavefit-baseline.json
  wavefit check build/libkernels.so --baseline wavefit-baseline.json --update
  wavefit check build/libkernels.so --baseline wavefit-baseline.json
  wavefit check reports/ --baseline wavefit-baseline.json --format junit > wavefit.xml")]
pub struct Arguments {
    #[command(flatten)]
    files: Paths,
    /// The figures to hold the kernels to
    #[arg(short, long, value_name = "FILE")]
    baseline: PathBuf,
    /// Accept the present figures: write them to the baseline
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    printer: Printer<Comparison>,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let baseline = &arguments.baseline;
    let (request, policy) = arguments
        .measuring
        .request(&arguments.files, Some(baseline))?;
    let comparison = match arguments.update {
        true => wavefit::update(&request, baseline, &policy),
        false => wavefit::check(&request, baseline, &policy),
    };
    let comparison = comparison.map_err(|error| match error.is::<NoBaseline>() {
        true => anyhow!("{error} with\n  {}", update_command()),
        false => error,
    })?;
    let mut view = arguments.measuring.view(&request);
    view.update_command = Some(update_command());
    arguments.printer.print(&comparison, &view)?;
    Ok(comparison.status)
}

/// This run's command line with `--update`, for a person to run, and so without its format.
fn update_command() -> String {
    let (mut given, mut words) = (env::args_os().skip(1).peekable(), Vec::new());
    while let Some(word) = given.next_if(|word| word != "--") {
        match word.to_str() {
            Some("-f" | "--format") => drop(given.next()),
            Some(joined) if joined.starts_with("--format=") => {}
            _ => words.push(word),
        }
    }
    words.push("--update".into());
    words.extend(given);
    format!("wavefit {}", shell_line(words))
}
