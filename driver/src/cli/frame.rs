//! `wavefit frame`: shows each function's stack frame, and checks the accesses to it.

use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use clap::Args;
use wavefit::model::Frames;
use wavefit::render::View;
use wavefit::{Status, Target};

use super::options::{Printer, ToolOptions};

#[derive(Args)]
#[command(after_help = "Examples:
  wavefit frame kernel.ll --target gfx90a
  wavefit frame kernel.s --format json

Exits with 1 if an immediate does not fit its encoding, or a fixed access lies outside the frame.")]
pub struct Arguments {
    /// LLVM IR, AMDGPU assembly, or a HIP or OpenCL source; `-` is stdin
    input: PathBuf,
    /// The GPU [default: what the input names, else gfx942]
    #[arg(short, long)]
    target: Option<Target>,
    #[command(flatten)]
    printer: Printer<Frames>,
    /// Leave wavefit's passes out
    #[arg(long)]
    stock: bool,
    #[command(flatten)]
    tools: ToolOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let paths = slice::from_ref(&arguments.input);
    let mut request = arguments
        .tools
        .request(paths, arguments.target.as_slice())?;
    request.stock = arguments.stock;
    let frames = wavefit::frames(&request)?;
    arguments.printer.print(&frames, &View::new(&request))?;
    Ok(frames.status)
}
