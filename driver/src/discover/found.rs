//! The inputs under some paths, from when built code is read until the jobs' results are in.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use super::forms::Covered;
use super::{Input, Kind, Planner, built, walk};
use crate::isa::binary::NotLinked;
use crate::model::{Failure, Kernel, Report, Target};
use crate::request::Request;
use crate::toolchain::{Job, NotForAmdGpu};

/// No input gave a kernel. The observer has been told of each cause.
#[derive(Debug, thiserror::Error)]
#[error("{}", Vec::from_iter(.0.iter().map(Failure::to_string)).join("\n"))]
pub struct NothingMeasured(pub Vec<Failure>);

pub struct Found<'a> {
    request: &'a Request,
    paths: &'a [PathBuf],
    inputs: Vec<Input>,
    /// What each input has given so far.
    parts: Vec<Report>,
    /// The paths that could not be opened.
    unopened: Report,
}

impl<'a> Found<'a> {
    /// Reads what is built, in parallel, and returns the jobs that build the rest.
    pub fn read(request: &'a Request, paths: &'a [PathBuf]) -> (Found<'a>, Vec<Job>) {
        let (inputs, unopened) = walk::walk(paths);
        let needs_compiling = |input: &Input| matches!(input.kind, Kind::Source(_) | Kind::Ir);
        let step = request.runner.observer.progress("measuring", inputs.len());
        let read = |input| {
            let part = (!needs_compiling(input)).then(|| built::read(input, request));
            step();
            part.map(|part| named(input, part)).unwrap_or_default()
        };
        let mut parts: Vec<Report> = inputs.par_iter().with_max_len(1).map(read).collect();

        let (covered, planner) = (Covered::new(&inputs, &parts), Planner::new(request));
        let pending = (inputs.par_iter().zip(&mut parts))
            .filter(|(input, _)| needs_compiling(input) && !covered.program(input));
        let jobs = pending.flat_map(|(input, part)| {
            planner.jobs(input).unwrap_or_else(|error| {
                *part = named(input, Err(error));
                Vec::new()
            })
        });
        let jobs = jobs.collect();
        (
            Found {
                request,
                paths,
                inputs,
                parts,
                unopened,
            },
            jobs,
        )
    }

    /// Puts the built kernels and the jobs' together, each kernel once.
    pub fn into_report(mut self, results: Vec<(&Job, Result<Report>)>) -> Result<Report> {
        self.add_results(results);
        self.drop_repeats();
        let (request, mut report) = (self.request, self.unopened);
        let mut barren = Vec::new();
        for (input, mut part) in self.inputs.iter().zip(self.parts) {
            if part.kernels.is_empty() && part.errors.is_empty() && !input.discovered {
                barren.push(format!("{}: no kernel found", input.name));
            }
            (part.kernels).retain(|kernel| Target::selects(&request.targets, &kernel.target));
            if part.kernels.is_empty() {
                part.toolchain.clear();
            }
            report.absorb(part);
        }
        if report.errors.is_empty() {
            (report.errors).extend(nothing_found(&report, self.paths, &request.targets));
        }

        let observer = &request.runner.observer;
        let barren = barren.iter().filter(|_| !report.kernels.is_empty());
        (barren.chain(&report.caveats)).for_each(|warning| observer.warning(warning));
        (report.errors.iter()).for_each(|failure| observer.error(&failure.to_string()));
        if report.kernels.is_empty() {
            return Err(NothingMeasured(report.errors).into());
        }
        Ok(report)
    }

    fn add_results(&mut self, results: Vec<(&Job, Result<Report>)>) {
        let names = self.inputs.iter().map(|input| &input.name);
        let positions: HashMap<&String, usize> = names.zip(0..).collect();
        for (job, mut result) in results {
            let at = positions[&job.name];
            if let Ok(report) = &mut result {
                report.add_features_to_variants(&job.target);
            }
            self.parts[at].absorb(named(&self.inputs[at], result));
            // A broken source fails in the same way for every target.
            self.parts[at].errors.truncate(1);
        }
    }

    fn drop_repeats(&mut self) {
        let covered = Covered::new(&self.inputs, &self.parts);
        let fresh = self.inputs.iter().filter(|input| input.kind != Kind::Saved);
        let fresh: HashSet<&str> = fresh.map(|input| input.name.as_str()).collect();
        for (input, part) in self.inputs.iter().zip(&mut self.parts) {
            // A report saved in a directory does not repeat the files beside it.
            let is_repeat = |kernel: &Kernel| {
                input.discovered && input.kind == Kind::Saved && fresh.contains(&*kernel.file)
            };
            (part.kernels).retain(|kernel| !covered.kernel(input, kernel) && !is_repeat(kernel));
        }
    }
}

/// Gives kernels their file, and numbers those that nothing else tells apart.
fn named(input: &Input, result: Result<Report>) -> Report {
    let mut report = match result {
        Ok(report) if input.kind == Kind::Saved => return report,
        Ok(report) => report,
        // A build directory is full of such files.
        Err(error)
            if input.discovered && (error.is::<NotForAmdGpu>() || error.is::<NotLinked>()) =>
        {
            return Report::default();
        }
        Err(error) => return Report::failed(&input.name, &error),
    };
    let mut copies = HashMap::new();
    for kernel in &mut report.kernels {
        kernel.file.insert_str(0, &input.name);
        let key = [&kernel.file, &kernel.name, &kernel.target].map(String::clone);
        let count = copies.entry((key, kernel.variant.clone())).or_insert(0);
        *count += 1;
        if *count > 1 {
            kernel.add_to_variant(&format!("#{count}"));
        }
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
