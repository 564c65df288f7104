//! `wavefit tune`: searches each kernel's compiler settings, and writes them to a file to build with.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use wavefit::render::View;
use wavefit::{Limits, Report, Status, Target};

use super::options::{InputOptions, Paths, Printer, ToolOptions};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit tune -p build -o wavefit-tuning.json
  wavefit tune kernels.hip -o wavefit-tuning.json --target gfx942,gfx950 -- -Iinclude")]
pub struct Arguments {
    #[command(flatten)]
    files: Paths,
    /// The tuning file. Its entries for other kernels and targets are kept
    #[arg(short, long, value_name = "TUNING")]
    output: PathBuf,
    /// Tune for these GPUs [default: what each input names, else gfx942]
    #[arg(short, long = "target", value_name = "TARGET", value_delimiter = ',')]
    targets: Vec<Target>,
    /// How many per cent more loop-weighted instructions a kernel may have
    #[arg(long, value_name = "PERCENT", default_value_t = Limits::default().max_cost_percent)]
    max_cost: f64,
    /// Allow fewer waves where that ends a kernel's scratch
    #[arg(long)]
    trade_waves: bool,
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
    ensure!(arguments.max_cost >= 0.0, "--max-cost must be 0 or more");
    let mut request = (arguments.tools).request(&arguments.files.paths, &arguments.targets)?;
    request.build.clone_from(&arguments.files.build);
    arguments.inputs.apply(&mut request, None)?;
    let mut limits = Limits::default();
    (limits.max_cost_percent, limits.trials) = (arguments.max_cost, arguments.trials);
    (limits.trade_waves, limits.benchmark) = (arguments.trade_waves, arguments.benchmark.clone());
    let report = wavefit::tune(&request, &limits, &arguments.output)?;
    arguments.format.print(&report, &View::new(&request))?;
    Ok(report.status())
}
