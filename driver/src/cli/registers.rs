//! `wavefit registers`: which source lines hold the registers and the LDS.

use anyhow::Result;
use clap::Args;
use wavefit::render::View;
use wavefit::{Report, Status, Target};

use super::options::{InputOptions, Paths, Printer, ToolOptions};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit registers kernels.hip --kernel 'attention*'
  wavefit registers kernels.hip -- -g
  wavefit registers ~/.triton/cache --kernel 'matmul*'")]
pub struct Arguments {
    #[command(flatten)]
    files: Paths,
    /// Compile for this GPU, and read only its code [default: what each input names, else gfx942]
    #[arg(short, long)]
    target: Option<Target>,
    #[command(flatten)]
    inputs: InputOptions,
    /// The form of the output
    #[arg(short, long, default_value = "text", value_parser = Printer::parser(|f| f.registers))]
    format: Printer<Report>,
    #[command(flatten)]
    tools: ToolOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let mut request =
        (arguments.tools).request(&arguments.files.paths, arguments.target.as_slice())?;
    request.build.clone_from(&arguments.files.build);
    arguments.inputs.apply(&mut request, None)?;
    let report = wavefit::registers(&request)?;
    arguments.format.print(&report, &View::new(&request))?;
    Ok(report.status())
}
