//! Measures every input, in parallel. One that fails is recorded, and the rest go on.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::forms::Covered;
use super::triton::{self, Companion};
use super::{Input, Kind, Program, discover};
use crate::gate::baseline;
use crate::isa::Reading;
use crate::isa::assembly::Assembly;
use crate::isa::binary::{self, NotLinked};
use crate::model::{Failure, Kernel, Report, Target};
use crate::system::{console, files};
use crate::toolchain::{Build, Compiler, NotForAmdGpu};

#[derive(Clone, Copy, PartialEq)]
pub enum Sides {
    Stock,
    WithPasses,
    Both,
}

pub type OwnBuild<'a> = dyn Fn(&Program, &[Target]) -> Result<Report> + Sync + 'a;

pub struct Request<'a> {
    pub compiler: &'a Compiler,
    /// What to compile for, and what to keep of compiled code. Empty leaves it to each input.
    pub targets: &'a [Target],
    pub sides: Sides,
    /// Builds each source or IR file, in place of `sides`.
    pub own_build: Option<&'a OwnBuild<'a>>,
    pub count_instructions: bool,
}

pub fn measure(paths: &[PathBuf], request: &Request) -> Report {
    let (inputs, errors) = discover(paths);
    let parts = measure_each_kernel_once(&inputs, request);
    let mut report = Report {
        errors,
        ..Report::default()
    };
    let mut barren = Vec::new();
    for (input, mut part) in inputs.iter().zip(parts) {
        if part.kernels.is_empty() && part.errors.is_empty() && !input.discovered {
            barren.push(&input.name);
        }
        part.kernels
            .retain(|kernel| Target::selects(request.targets, &kernel.target));
        if part.kernels.is_empty() {
            part.toolchain.clear();
        }
        report.absorb(part);
    }
    if !report.kernels.is_empty() {
        for name in barren {
            console::warning(format_args!("{name}: no kernel found"));
        }
    }
    if report.errors.is_empty() {
        report
            .errors
            .extend(nothing_found(&report, paths, request.targets));
    }
    report
}

/// A report for each input.
fn measure_each_kernel_once(inputs: &[Input], request: &Request) -> Vec<Report> {
    let progress = console::progress("measuring", inputs.len());
    let mut parts: Vec<Report> = inputs.iter().map(|_| Report::default()).collect();
    let measure_where = |parts: &mut [Report], wanted: &(dyn Fn(&Input) -> bool + Sync)| {
        // One input a task: their sizes differ too much to share them out in advance.
        let pairs = inputs.par_iter().zip(parts).with_max_len(1);
        pairs
            .filter(|(input, _)| wanted(input))
            .for_each(|(input, part)| {
                *part = measure_one(input, request).unwrap_or_else(|error| failed(input, &error));
                progress.inc(1);
            });
    };
    let needs_compiling = |input: &Input| matches!(input.kind, Kind::Source(_) | Kind::Ir);
    measure_where(&mut parts, &|input| !needs_compiling(input));
    let covered = Covered::new(inputs, &parts);
    measure_where(&mut parts, &|input| {
        needs_compiling(input) && !covered.program(input)
    });

    let covered = Covered::new(inputs, &parts);
    let is_fresh = |input: &&Input| input.kind != Kind::Saved;
    let fresh: HashSet<&str> = inputs
        .iter()
        .filter(is_fresh)
        .map(|input| input.name.as_str())
        .collect();
    for (input, part) in inputs.iter().zip(&mut parts) {
        // A report saved in a directory does not repeat the files beside it.
        let is_repeat = |kernel: &Kernel| {
            input.discovered && input.kind == Kind::Saved && fresh.contains(kernel.file.as_str())
        };
        part.kernels
            .retain(|kernel| !covered.kernel(input, kernel) && !is_repeat(kernel));
    }
    parts
}

/// Measuring nothing must not look like measuring no fault.
fn nothing_found(report: &Report, paths: &[PathBuf], targets: &[Target]) -> Option<Failure> {
    let absent = |target: &&Target| {
        report
            .kernels
            .iter()
            .all(|kernel| kernel.target != target.processor)
    };
    let message = match targets.iter().find(absent) {
        Some(target) => format!("no kernel found for {target}"),
        None if report.kernels.is_empty() => "no kernel found".into(),
        None => return None,
    };
    let names: Vec<String> = paths.iter().map(|path| super::name_of(path)).collect();
    Some(Failure {
        file: names.join(", "),
        message,
    })
}

fn failed(input: &Input, error: &anyhow::Error) -> Report {
    Report {
        errors: vec![Failure::new(&input.name, error)],
        ..Report::default()
    }
}

fn measure_one(input: &Input, request: &Request) -> Result<Report> {
    let measured = match input.kind {
        Kind::Source(_) | Kind::Ir => compile(input, request),
        Kind::Assembly | Kind::Binary => read_compiled(input, request),
        Kind::Saved => return read_saved(input),
    };
    let mut report = match measured {
        // A build directory is full of such files.
        Err(error)
            if input.discovered && (error.is::<NotForAmdGpu>() || error.is::<NotLinked>()) =>
        {
            Report::default()
        }
        measured => measured?,
    };
    let mut copies = HashMap::new();
    for kernel in &mut report.kernels {
        kernel.file.insert_str(0, &input.name);
        let key = (
            kernel.file.clone(),
            kernel.name.clone(),
            kernel.target.clone(),
            kernel.variant.clone(),
        );
        let count = copies
            .entry(key)
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if *count > 1 {
            kernel.add_to_variant(&format!("#{count}"));
        }
    }
    Ok(report)
}

fn read_compiled(input: &Input, request: &Request) -> Result<Report> {
    let bytes = input.bytes()?;
    let Companion { launch, variant } = triton::companion(&input.path)?;
    let mut report = if input.kind == Kind::Binary {
        binary::read(
            &bytes,
            Reading {
                launch,
                count_instructions: request.count_instructions,
            },
        )?
    } else {
        let text = files::text(&bytes);
        let assembly = Assembly::parse(&text)?;
        let kernels = assembly.kernels(launch)?;
        // Assembly ends with its metadata, even where it has no kernel.
        ensure!(
            assembly.has_metadata(),
            "the assembly has no `.amdgpu_metadata`: is it cut short, or not for an AMD GPU?"
        );
        let toolchain = assembly
            .producers
            .iter()
            .map(|&producer| producer.to_owned())
            .collect();
        Report {
            kernels,
            toolchain,
            ..Report::default()
        }
    };
    if let Some(variant) = variant {
        report
            .kernels
            .iter_mut()
            .for_each(|kernel| kernel.add_to_variant(&variant));
    }
    Ok(report)
}

fn read_saved(input: &Input) -> Result<Report> {
    let bytes = input.bytes()?;
    let text = files::text(&bytes);
    if input.discovered && !baseline::is_report(&text) {
        return Ok(Report::default());
    }
    baseline::parse(&text)
}

fn compile(input: &Input, request: &Request) -> Result<Report> {
    let program = Program::load(request.compiler, input)?;
    if let Some(own_build) = request.own_build {
        return own_build(&program, request.targets);
    }
    let parts: Vec<Result<Report>> = (program.targets(request.targets).par_iter())
        .map(|target| {
            compile_for(
                input,
                &program.build(request.compiler, target)?,
                request.sides,
            )
        })
        .collect();
    let mut report = Report::default();
    for part in parts {
        report.absorb(part.unwrap_or_else(|error| failed(input, &error)));
    }
    // A broken source fails in the same way for every target.
    report.errors.truncate(1);
    Ok(report)
}

fn compile_for(input: &Input, build: &Build, sides: Sides) -> Result<Report> {
    let context = || format!("cannot compile for {}", build.target);
    let mut report = match sides {
        Sides::Stock => build.stock().with_context(context)?.report,
        Sides::WithPasses => build.with_passes(&[]).with_context(context)?.report,
        Sides::Both => {
            let (stock, with_passes) = build.both().with_context(context)?;
            let mut report = with_passes.report;
            match stock
                .with_context(|| format!("compiles for {} only with the passes", build.target))
            {
                Ok(stock) => report.set_stock(&stock.report),
                Err(error) => report.absorb(failed(input, &error)),
            }
            report
        }
    };
    report.add_features_to_variants(&build.target);
    Ok(report)
}
