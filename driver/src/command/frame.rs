//! `wavefit frame`: shows each function's stack frame, and checks the accesses to it.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use rayon::prelude::*;

use super::Status;
use super::options::ToolOptions;
use crate::input::{self, Input, Kind, Program};
use crate::isa::assembly::Assembly;
use crate::isa::frame;
use crate::model::Target;
use crate::model::frame::{Frame, Slot};
use crate::render;
use crate::render::text::printable;
use crate::system::{console, files};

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
    /// How to print the frames
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Leave wavefit's passes out
    #[arg(long)]
    stock: bool,
    #[command(flatten)]
    tools: ToolOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let file = input::name_of(&arguments.input);
    let frames = frames(arguments).with_context(|| file.clone())?;
    console::print(&match arguments.format {
        Format::Text => render::frame::page(&frames).text(),
        Format::Json => render::frame::json(&frames),
    })?;
    let mut complete = true;
    for frame in frames.iter().filter(|frame| frame.is_unchecked()) {
        console::error(format_args!(
            "{file}: the assembly does not give the frame size of `{}`, so its accesses were not checked against it",
            printable(&frame.name)
        ));
        complete = false;
    }
    Ok(Status::of(
        complete,
        frames.iter().all(|frame| frame.faults.is_empty()),
    ))
}

fn frames(arguments: &Arguments) -> Result<Vec<Frame>> {
    let compiler = arguments.tools.compiler(None, true)?;
    let input = Input::open(&arguments.input)?;
    match input.kind {
        Kind::Assembly => read(
            &files::text(&input.bytes()?),
            arguments.target.as_ref(),
            &HashMap::new(),
        ),
        Kind::Ir | Kind::Source(_) => {
            let program = Program::load(&compiler, &input)?;
            let build =
                program.build(&compiler, &program.targets(arguments.target.as_slice())[0])?;
            let side = if arguments.stock {
                build.stock()?
            } else {
                build.with_passes(&[])?
            };
            read(&side.assembly, None, &build.stack_slots(&side)?)
        }
        _ => bail!(
            "`frame` reads LLVM IR, assembly, or a HIP or OpenCL source, and this is none of them"
        ),
    }
}

fn read(
    text: &str,
    requested: Option<&Target>,
    slots: &HashMap<String, Vec<Slot>>,
) -> Result<Vec<Frame>> {
    let assembly = Assembly::parse(text)?;
    let target = assembly.target.as_ref().or(requested);
    let target = target.context("the assembly does not name its target: give --target")?;
    if let Some(requested) = requested {
        ensure!(
            requested.processor == target.processor,
            "the assembly is for {target}, not for {requested}"
        );
    }
    ensure!(target.generation().is_some(), "unknown target `{target}`");
    ensure!(
        !assembly.functions.is_empty(),
        "no kernel found, nor any other function"
    );
    let frames = assembly.functions.par_iter().map(|function| {
        // llc gives a private function's symbol this prefix.
        let listed = slots
            .get(function.name)
            .or_else(|| slots.get(function.name.strip_prefix(".L")?));
        frame::read(&assembly, function, target, listed.map(Vec::as_slice))
    });
    Ok(frames.collect())
}
