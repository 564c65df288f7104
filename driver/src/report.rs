//! From paths to measured kernels.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::discover::Found;
use crate::isa::Keep;
use crate::model::Report;
use crate::request::Request;
use crate::sources;
use crate::toolchain::{Build, Cache, DebugInfo, Job, Recipe};

/// Each kernel's figures. Sources and IR are built both with the passes and without.
///
/// An input that cannot be measured is listed in the report's `errors`, and the others go on.
pub fn report(request: &Request) -> Result<Report> {
    let mut report = measure(request, &request.paths, Purpose::Report)?;
    request.kernels.filter([&mut report.kernels])?;
    report.denied = denied(request, &report);
    sources::read_for_findings(&mut report);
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
    let keep = if request.resources_only {
        Keep::Resources
    } else {
        Keep::Counts
    };
    let (found, mut jobs) = Found::read(request, paths, baseline, keep);
    // Only the passes have findings to place.
    for job in jobs
        .iter_mut()
        .filter(|job| is_stock(request, job, purpose) || why_no_passes(request, job).is_some())
    {
        job.debug_info = DebugInfo::AsGiven;
    }
    let cache = Cache::open();
    let mut report = found.with(&jobs, |job| measure_job(request, job, &cache, purpose))?;
    if purpose != Purpose::Report {
        report.keep_shipped();
    }
    Ok(report)
}

/// A check guards what the build ships. A report also shows what the passes would make of that.
fn is_stock(request: &Request, job: &Job, purpose: Purpose) -> bool {
    request.stock || job.ships_as_stock && purpose != Purpose::Report
}

/// With a compiler that the passes do not fit, a kernel is measured as that compiler builds it.
fn why_no_passes(request: &Request, job: &Job) -> Option<anyhow::Error> {
    let may_lack_them = !request.stock && (job.compiler.own.is_some() || !cfg!(feature = "plugin"));
    may_lack_them.then(|| job.compiler.passes(&request.runner).err())?
}

fn measure_job(request: &Request, job: &Job, cache: &Cache, purpose: Purpose) -> Result<Report> {
    let (is_stock, beside_stock) = (is_stock(request, job, purpose), purpose == Purpose::Report);
    let build = Build::new(job, &request.runner)?;
    let why = (!is_stock).then(|| why_no_passes(request, job)).flatten();
    if !is_stock && why.is_none() {
        if let Some(why) = &job.unreadable_tuning {
            bail!("{why}");
        }
        let purpose = match (beside_stock, job.ships_as_stock) {
            (true, true) => "both, and stock ships",
            (true, false) => "both",
            (false, _) => "passes",
        };
        return cache.get_or_measure(&build, purpose, || with_passes(&build, beside_stock));
    }
    let as_shipped = Recipe {
        in_one_step: true,
        ..Recipe::stock(job)
    };
    let mut report =
        cache.get_or_measure(&build, "stock", || Ok(build.run(&as_shipped)?.report))?;
    if let Some(why) = why {
        ensure!(
            !request.asks_for_passes(),
            "--passes, --deny, --max-elements and --tuning need the passes, but {why}"
        );
        (report.caveats).insert(format!(
            "these figures are {}'s own, without the passes: {why}",
            job.compiler.name
        ));
    }
    Ok(report)
}

fn with_passes(build: &Build, beside_stock: bool) -> Result<Report> {
    let (job, recipe) = (build.job, Recipe::with_passes(build.job));
    if !beside_stock {
        return Ok(build.run(&recipe)?.with_findings(job));
    }
    let (stock, with_passes) = build.run_beside_stock(&recipe)?;
    let mut report = with_passes.with_findings(job);
    match stock.with_context(|| format!("compiles for {} only with the passes", job.target)) {
        Ok(stock) if job.ships_as_stock => report.set_shipped_stock(&stock.report),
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
