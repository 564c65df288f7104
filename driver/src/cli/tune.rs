//! `wavefit tune`: searches each kernel's compiler settings, and writes them to a file to build with.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use wavefit::model::tuning::Tuned;
use wavefit::render::View;
use wavefit::{Limits, Report, Status, Target};

use super::console;
use super::options::{InputOptions, Paths, Printer, ToolOptions};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit tune -p build -o wavefit-tuning.json
  wavefit tune kernels.hip -o wavefit-tuning.json --target gfx942,gfx950 -- -Iinclude
  wavefit tune -p build -o part-2.json --shard 2/4
  wavefit tune --merge part-*.json -o wavefit-tuning.json")]
pub struct Arguments {
    #[command(flatten)]
    files: Paths,
    /// The tuning file. Its entries for other kernels and targets are kept
    #[arg(short, long, value_name = "TUNING")]
    output: PathBuf,
    /// Tune for these GPUs [default: what each input names, else gfx942]
    #[arg(short, long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<Target>,
    #[command(flatten)]
    limits: Limits,
    /// Search nothing: the paths are the tuning files of such parts, to put into the output
    #[arg(long, conflicts_with_all = ["shard", "again", "benchmark", "build"])]
    merge: bool,
    #[command(flatten)]
    printer: Printer<Report<Tuned>>,
    #[command(flatten)]
    inputs: InputOptions,
    #[command(flatten)]
    tools: ToolOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    if arguments.merge {
        let added = wavefit::merge_tunings(&arguments.files.paths, &arguments.output)?;
        let line = format!(
            "{}: {added} of its entries are new\n",
            arguments.output.display()
        );
        console::print(line.as_bytes(), false)?;
        return Ok(Status::Fine);
    }
    let mut request = (arguments.tools).request(&arguments.files.paths, &arguments.targets)?;
    request.build.clone_from(&arguments.files.build);
    arguments.inputs.apply(&mut request, None)?;
    let report = wavefit::tune(&request, &arguments.limits, &arguments.output)?;
    arguments.printer.print(&report, &View::new(&request))?;
    Ok(report.status())
}
