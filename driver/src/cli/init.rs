//! `wavefit init`: sets a project up for the check.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use wavefit::Status;
use wavefit::text::shell_line;

use super::console;
use super::options::{MeasureOptions, Paths};

const BASELINE: &str = "wavefit-baseline.json";

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit init build/libkernels.so
  wavefit init -p build")]
pub struct Arguments {
    #[command(flatten)]
    files: Paths,
    /// Where to write the first baseline; wavefit.toml goes beside it
    #[arg(short, long, value_name = "FILE", default_value = BASELINE)]
    baseline: PathBuf,
    #[command(flatten)]
    measuring: MeasureOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let (request, _) = arguments
        .measuring
        .request(&arguments.files, Some(&arguments.baseline))?;
    let first = wavefit::init(&request, &arguments.baseline)?;
    if !first.errors.is_empty() {
        return Ok(Status::Untrusted);
    }
    let mut words = Vec::from_iter(env::args_os().skip(2));
    if !words.iter().any(|word| {
        word.to_string_lossy().starts_with("-b") || word.to_string_lossy().starts_with("--baseline")
    }) {
        words.splice(0..0, ["--baseline".into(), BASELINE.into()]);
    }
    let snippet = format!(
        "# Commit the baseline and wavefit.toml, and run this step after your build. It is for GitHub Actions;\n\
         # anywhere else, run the same command without --format.\n\
         - name: Check the GPU kernels\n  run: |\n    wavefit check --format markdown {} >> \"$GITHUB_STEP_SUMMARY\"\n",
        shell_line(words)
    );
    console::print(snippet.as_bytes(), false)?;
    if first.status == Status::Failed {
        (request.runner.observer).warning("the check fails already; run it to see why");
    }
    Ok(Status::Fine)
}
