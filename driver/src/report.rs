//! From paths to measured kernels.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::discover::Found;
use crate::model::Report;
use crate::request::Request;
use crate::toolchain::{Build, Job};

/// Each kernel's figures. Sources and IR are built both with the passes and without.
///
/// An input that cannot be measured is listed in the report's `errors`, and the others go on.
pub fn report(request: &Request) -> Result<Report> {
    let mut report = measure(request, &request.paths, Purpose::Report)?;
    request.kernels.filter([&mut report.kernels])?;
    report.denied = denied(request, &report);
    Ok(report)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose<'a> {
    /// Stock's figures are wanted too.
    Report,
    Diff,
    /// Against this baseline, which is then no input.
    Check(&'a Path),
}

/// All kernels under `paths`, whatever their names.
pub(crate) fn measure(request: &Request, paths: &[PathBuf], purpose: Purpose) -> Result<Report> {
    let baseline = match purpose {
        Purpose::Check(baseline) => Some(baseline),
        _ => None,
    };
    let (found, mut jobs) = Found::read(request, paths, baseline);
    // Only the passes have findings to place.
    if request.stock {
        jobs.iter_mut().for_each(Job::drop_line_tables);
    }
    let step = request.runner.observer.progress("compiling", jobs.len());
    // One job a task: their sizes differ too much to share them out in advance.
    let results = jobs.par_iter().with_max_len(1).map(|job| {
        let result = measure_job(request, job, purpose == Purpose::Report);
        step();
        (job, result)
    });
    found.into_report(results.collect())
}

fn measure_job(request: &Request, job: &Job, beside_stock: bool) -> Result<Report> {
    let build = Build::new(job, &request.runner)?;
    let context = || format!("cannot compile for {}", job.target);
    if request.stock {
        return Ok(build.as_shipped().with_context(context)?);
    }
    if !beside_stock {
        return Ok(build.with_passes(&[]).with_context(context)?.report);
    }
    let (stock, with_passes) = build.both().with_context(context)?;
    let mut report = with_passes.report;
    match stock.with_context(|| format!("compiles for {} only with the passes", job.target)) {
        Ok(stock) => report.set_stock(&stock.report),
        Err(error) => report.absorb(Report::failed(&job.name, &error)),
    }
    Ok(report)
}

/// The findings that `--deny` refuses. The observer is told of each.
pub(crate) fn denied(request: &Request, report: &Report) -> Vec<String> {
    let denied = Vec::from_iter(report.warnings().into_iter().filter(|_| request.deny));
    for finding in &denied {
        (request.runner.observer).error(&format!("denied: {finding}"));
    }
    denied
}
