//! `explain`: the causes of each kernel's scratch in the stock build, and remedies that were measured.
//!
//! `stock` gathers the facts, `causes` accounts for the bytes, `search` chooses which edits to try,
//! `trial` compiles them, and `advice` puts the ones that helped into words.

mod advice;
mod built;
mod causes;
mod edit;
mod registers;
mod search;
mod stock;
mod trial;

use std::env;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::discover::Found;
use crate::model::explanation::Explanation;
use crate::model::{Kernel, Report};
use crate::request::Request;
use crate::system::files;
use crate::toolchain::{Build, Job};
use stock::Stock;
use trial::Trials;

/// A report whose kernels have explanations, as stock LLVM builds them for one target.
///
/// `time_limit` is the compile time that one kernel's trials may use.
pub fn explain(request: &Request, time_limit: Duration) -> Result<Report> {
    let (found, mut jobs) = Found::read(request, &request.paths, None);
    jobs.dedup_by(|later, first| later.name == first.name);
    let results = jobs.par_iter().with_max_len(1).map(|job| {
        let result = explain_job(request, job, time_limit);
        (
            job,
            result.with_context(|| format!("cannot compile for {}", job.target)),
        )
    });
    let mut report = found.into_report(results.collect())?;
    request.kernels.filter([&mut report.kernels])?;
    for kernel in report
        .kernels
        .iter_mut()
        .filter(|k| k.explanation.is_none())
    {
        kernel.explanation = Some(built::from_metadata(kernel));
    }
    read_sources(&mut report);
    Ok(report)
}

fn explain_job(request: &Request, job: &Job, time_limit: Duration) -> Result<Report> {
    let mut build = Build::new(job, &request.runner)?;
    let mut only = Vec::new();
    if !request.kernels.is_everything() {
        let named = |name| Kernel {
            name,
            target: job.target.processor.clone(),
            ..Kernel::default()
        };
        let (kept, kernels): (Vec<_>, Vec<_>) = (build.symbols()?.into_iter().map(named))
            .partition(|kernel| request.kernels.matches(kernel));
        if kept.is_empty() {
            // They are filtered out later, but show that this file is not one without kernels.
            return Ok(Report {
                kernels,
                ..Report::default()
            });
        }
        only.extend(kept.into_iter().map(|kernel| kernel.name));
        build.narrow(&only)?;
    }

    let (stock, mut report) = Stock::build(&build, &only)?;
    for kernel in &mut report.kernels {
        let frame = stock.frame(&kernel.name)?;
        kernel.explanation = Some(Explanation {
            location: frame.location.clone(),
            causes: causes::of_kernel(&stock, kernel)?,
            register_cap: Some(registers::cap(kernel, frame)),
            untried: if time_limit.is_zero() {
                "No remedy was tried, since --time-limit is 0."
            } else {
                "None of the remedies that wavefit knows fits these causes, so none was tried."
            },
            ..Explanation::default()
        });
    }

    let mut troubled: Vec<_> = (report.kernels.iter_mut())
        .filter(|kernel| !time_limit.is_zero() && !kernel.causes().is_empty())
        .collect();
    let step = (request.runner.observer).progress("trying remedies", troubled.len());
    (troubled.par_iter_mut().with_max_len(1))
        .try_for_each(|kernel| add_remedies(&build, &stock, kernel, time_limit).map(|()| step()))?;
    Ok(report)
}

fn add_remedies(build: &Build, stock: &Stock, kernel: &mut Kernel, limit: Duration) -> Result<()> {
    let trials = Trials::new(build, kernel, limit);
    let helpful = search::remedies(&trials, &search::Options::of(stock, kernel)?);
    let remedies = (helpful.iter())
        .map(|trial| advice::remedy(stock, kernel, trial))
        .collect();
    let tried = trials.attempts();
    if let Some(explanation) = &mut kernel.explanation {
        (explanation.remedies, explanation.tried) = (remedies, tried);
    }
    Ok(())
}

/// Names files from the current directory, and reads them. One that is gone is shown by name alone.
fn read_sources(report: &mut Report) {
    let here = env::current_dir().unwrap_or_default();
    let explanations = report.kernels.iter_mut().flat_map(|k| &mut k.explanation);
    for location in explanations.flat_map(Explanation::locations) {
        let path = Path::new(&location.file);
        location.file = path
            .strip_prefix(&here)
            .unwrap_or(path)
            .display()
            .to_string();
        let path = Path::new(&location.file);
        if !report.sources.contains_key(&location.file)
            && path.is_file()
            && let Ok(text) = files::read_text(path)
        {
            report.sources.insert(location.file.clone(), text);
        }
    }
}
