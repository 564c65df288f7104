//! `wavefit tune`: searches each kernel's compiler settings, and writes them to a file to build with.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use wavefit::render::View;
use wavefit::{Aim, Limits, Report, Shard, Status, Target};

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
    /// The least estimated time, or the least scratch and then the most waves [default: time, but waves with the next two]
    #[arg(long, value_parser = ["time", "waves"])]
    aim: Option<String>,
    /// How many per cent more loop-weighted instructions a kernel may have [default: 5 for waves, any for time]
    #[arg(long, value_name = "PERCENT")]
    max_cost: Option<f64>,
    /// Allow fewer waves where that ends a kernel's scratch
    #[arg(long)]
    trade_waves: bool,
    /// Search kernels that the file has an answer for already
    #[arg(long)]
    again: bool,
    /// Tune only one part of the kernels, such as 2/4, so that several machines can share the search
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Search nothing: the paths are the tuning files of such parts, to put into the output
    #[arg(long, conflicts_with_all = ["shard", "again", "benchmark", "build"])]
    merge: bool,
    /// The most builds to try for one kernel
    #[arg(long, value_name = "N", default_value_t = Limits::default().trials)]
    trials: usize,
    /// Choose among the best by this shell command, which builds with $WAVEFIT_TUNING and prints a time
    #[arg(long, value_name = "COMMAND")]
    benchmark: Option<String>,
    /// The form of the output
    #[arg(short, long, default_value = "text", value_parser = Printer::parser(|f| f.tuning))]
    format: Printer<Report>,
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
    let max_cost = arguments.max_cost.unwrap_or(f64::INFINITY);
    ensure!(max_cost >= 0.0, "--max-cost must be 0 or more");
    let mut request = (arguments.tools).request(&arguments.files.paths, &arguments.targets)?;
    request.build.clone_from(&arguments.files.build);
    arguments.inputs.apply(&mut request, None)?;
    let mut limits = Limits::default();
    (limits.max_cost_percent, limits.trials) = (max_cost, arguments.trials);
    // Both of those say what waves are worth, and always have.
    let prices_waves = arguments.max_cost.is_some() || arguments.trade_waves;
    if arguments
        .aim
        .as_deref()
        .map_or(prices_waves, |aim| aim == "waves")
    {
        limits.aim = Aim::Waves;
    }
    (limits.again, limits.shard) = (arguments.again, arguments.shard);
    (limits.trade_waves, limits.benchmark) = (arguments.trade_waves, arguments.benchmark.clone());
    let report = wavefit::tune(&request, &limits, &arguments.output)?;
    arguments.format.print(&report, &View::new(&request))?;
    Ok(report.status())
}
