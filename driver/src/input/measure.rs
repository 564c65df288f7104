//! Measures every input, in parallel. One that fails is recorded, and the rest go on.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::{Input, Kind, Program, discover};
use crate::isa::Launch;
use crate::isa::assembly::Assembly;
use crate::model::{Failure, Report, Target};
use crate::system::{console, files};
use crate::toolchain::{Build, Compiler, NotForAmdGpu};

#[derive(Clone, Copy, PartialEq)]
pub enum Sides {
    Stock,
    #[expect(dead_code, reason = "for `check`")]
    WithPasses,
    Both,
}

pub struct Request<'a> {
    pub compiler: &'a Compiler,
    /// What to compile for, and what to keep of compiled code. Empty leaves it to each input.
    pub targets: &'a [Target],
    pub sides: Sides,
}

pub fn measure(paths: &[PathBuf], request: &Request) -> Report {
    let (inputs, errors) = discover(paths);
    let progress = console::progress("measuring", inputs.len());
    let parts: Vec<Report> = (inputs.par_iter())
        .map(|input| {
            let part = measure_one(input, request).unwrap_or_else(|error| failed(input, &error));
            progress.inc(1);
            part
        })
        .collect();
    drop(progress);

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
    let mut report = match input.kind {
        Kind::Source(_) | Kind::Ir => compile(input, request)?,
        Kind::Assembly => {
            let bytes = input.bytes()?;
            let text = files::text(&bytes);
            let assembly = Assembly::parse(&text)?;
            let toolchain = assembly
                .producers
                .iter()
                .map(|&producer| producer.to_owned())
                .collect();
            Report {
                kernels: assembly.kernels(Launch::default())?,
                toolchain,
                ..Report::default()
            }
        }
        Kind::Binary | Kind::Saved => bail!("wavefit cannot read this kind of file yet"),
    };
    let mut copies = HashMap::new();
    for kernel in &mut report.kernels {
        kernel.file.clone_from(&input.name);
        let key = (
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

fn compile(input: &Input, request: &Request) -> Result<Report> {
    let program = match Program::load(request.compiler, input) {
        Err(error) if input.discovered && error.is::<NotForAmdGpu>() => {
            return Ok(Report::default());
        }
        program => program?,
    };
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
    if !build.target.features.is_empty() {
        let features = build.target.features.join(":");
        report
            .kernels
            .iter_mut()
            .for_each(|kernel| kernel.add_to_variant(&features));
    }
    Ok(report)
}
