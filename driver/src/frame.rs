//! Each function's stack frame, with a check of the accesses to it.

use std::path::Path;

use amdgpu::message;
use anyhow::{Context, Result, bail, ensure};
use isa::assembly::Assembly;
use isa::frame::{self, map::FrameMap};
use rayon::prelude::*;

use crate::discover::{self, Input, Kind, Planner};
use crate::model::{Frames, Status, Target};
use crate::request::Request;
use crate::system::files;
use crate::text::printable;
use crate::toolchain::{Build, Recipe, Watch};

/// Maps the frames of one source, IR or assembly file.
pub fn frames(request: &Request) -> Result<Frames> {
    let [path] = &request.paths[..] else {
        bail!("give one file to map");
    };
    let file = discover::name_of(path);
    let functions = of_file(request, path).with_context(|| file.clone())?;
    let unchecked = Vec::from_iter(functions.iter().filter(|frame| frame.is_unchecked()));
    for frame in &unchecked {
        request.runner.observer.error(&format!(
            "{file}: the assembly does not give the frame size of `{}`, so its accesses were not checked against it",
            printable(&frame.name)
        ));
    }
    let is_sound = functions.iter().all(|frame| frame.faults.is_empty());
    let status = Status::of(unchecked.is_empty(), is_sound);
    Ok(Frames { functions, status })
}

fn of_file(request: &Request, path: &Path) -> Result<Vec<FrameMap>> {
    let input = Input::open(path)?;
    match input.kind {
        Kind::Assembly => read(&files::text(&input.bytes()?), request.targets.first(), &[]),
        Kind::Ir | Kind::Source(_) => {
            let job = Planner::new(request).jobs(&input)?.remove(0);
            let mut recipe = match request.stock {
                true => Recipe::default(),
                false => Recipe::with_passes(&job),
            };
            recipe.watch = Watch::Frames;
            let compiled = Build::new(&job, &request.runner)?.run(&recipe)?;
            read(&compiled.assembly, None, &Vec::from_iter(compiled.frames()))
        }
        _ => bail!(
            "`frame` reads LLVM IR, assembly, or a HIP or OpenCL source, and this is none of them"
        ),
    }
}

fn read(
    text: &str,
    requested: Option<&Target>,
    layouts: &[&message::Frame],
) -> Result<Vec<FrameMap>> {
    let mut parts = Assembly::parse_all(text)?;
    let is_requested = |part: &Assembly| {
        part.target
            .as_ref()
            .is_none_or(|built| requested.is_none_or(|wanted| built.agrees_with(wanted)))
    };
    if parts.iter().any(is_requested) {
        parts.retain(is_requested);
    }
    let frames = parts
        .iter()
        .map(|part| of_assembly(part, requested, layouts));
    Ok(frames
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .collect())
}

fn of_assembly(
    assembly: &Assembly,
    requested: Option<&Target>,
    layouts: &[&message::Frame],
) -> Result<Vec<FrameMap>> {
    let target = assembly.target.as_ref().or(requested);
    let target = target.context("the assembly does not name its target: give --target")?;
    if let Some(requested) = requested {
        let is_same = requested.agrees_with(target);
        ensure!(is_same, "the assembly is for {target}, not for {requested}");
    }
    let processor = (target.facts()).with_context(|| format!("unknown target `{target}`"))?;
    ensure!(
        !assembly.functions.is_empty(),
        "no kernel found, nor any other function"
    );

    let frames = assembly.functions.par_iter().map(|function| {
        // llc gives a private function's symbol this prefix.
        let names = [function.name, function.name.trim_start_matches(".L")];
        let layout = layouts
            .iter()
            .copied()
            .find(|layout| names.contains(&&*layout.function));
        let target = target.to_string();
        FrameMap {
            target,
            ..frame::read(assembly, function, processor, layout)
        }
    });
    Ok(frames.collect())
}
