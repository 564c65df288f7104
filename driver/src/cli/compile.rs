//! `wavefit compile`: builds one input, and never delivers a kernel that is worse than stock's.

use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Result, ensure};
use clap::Args;
use wavefit::system::files;
use wavefit::{Output, Status, Target};

use super::console;
use super::options::{LaunchFiles, PassOptions, ToolOptions, observed};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit compile kernel.ll -o kernel.s
  wavefit compile kernels.hip -o kernels.hsaco --target gfx950 -- -Iinclude")]
pub struct Arguments {
    /// LLVM IR, or a HIP or OpenCL source; `-` is stdin
    input: PathBuf,
    /// Its extension picks the form: .ll, .bc, .s, .o or .hsaco; `-` is assembly on stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The GPU [default: what the input names, else gfx942]
    #[arg(short, long)]
    target: Option<Target>,
    #[command(flatten)]
    passes: PassOptions,
    #[command(flatten)]
    tools: ToolOptions,
    #[command(flatten)]
    files: LaunchFiles,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { input, output, .. } = arguments;
    let form = Output::of(output)?;
    let [read, written] = [input, output].map(|path| path.canonicalize().ok());
    ensure!(
        read.is_none() || read != written,
        "{}: the output would overwrite the input",
        output.display()
    );

    let mut request =
        (arguments.tools).request(slice::from_ref(input), arguments.target.as_slice())?;
    arguments.passes.apply(&mut request)?;
    request.launches.observed = observed(&arguments.files.launches, &request)?;
    match wavefit::compile(&request, form)? {
        None => return Ok(Status::Failed),
        Some(bytes) if output == Path::new("-") => console::print(&bytes, false)?,
        Some(bytes) => files::replace(output, &bytes)?,
    }
    Ok(Status::Fine)
}
