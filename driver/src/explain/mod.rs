//! `explain`: the causes of each kernel's scratch in the stock build, and remedies that were measured.
//!
//! `stock` gathers the facts, `causes` accounts for the bytes, `search` chooses which edits to try,
//! `trial` compiles them, and `advice` puts the ones that helped into words.

mod advice;
mod built;
mod causes;
mod edits;
mod plan;
mod registers;
mod search;
mod stock;
mod trial;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use crate::discover::{Found, survey, without_spare_defaults};
use crate::isa::Keep;
use crate::judge::Pace;
use crate::model::explanation::{Cause, CauseKind, Explanation, Remedy};
use crate::model::pressure::Code;
use crate::model::{Kernel, Report, Timing};
use crate::request::Request;
use crate::time::{self, Depth};
use crate::toolchain::{Build, DebugInfo, Job, Program};
use crate::{pressure, sources, tune};
use stock::Stock;
use trial::Trials;

/// How many kernels without scratch are explained, of those built and of each file compiled.
const NEAREST: usize = 5;
/// How many built kernels get an estimate, the worst first.
const MOST_TIMED: usize = 200;

/// A report whose kernels have explanations, as their compiler builds them by itself.
///
/// `time_limit` is the CPU time that one kernel's trials may use.
pub fn explain(request: &Request, time_limit: Duration) -> Result<Report> {
    let chosen = survey(request, &request.paths, Keep::Counts)
        .map(|kernels| Chosen::among(request, kernels));
    let visit = |code: &Code, kernels: &mut [Kernel]| {
        if let Err(error) = analyse_built(request, code, kernels, chosen.as_ref()) {
            (request.runner.observer).warning(&format!(
                "its registers were not analysed, nor its time: {error:#}"
            ));
        }
        Ok(())
    };
    let (found, mut jobs) = Found::read(request, &request.paths, None, Keep::Code(&visit));
    without_spare_defaults(&mut jobs, request);
    for job in &mut jobs {
        // A linker cannot be watched.
        if let Program::Command(invocation) = &mut job.program {
            invocation.generate_at_once();
        }
        // The remarks name only variables that have debug info.
        if !job.compiler.shows_frames(&request.runner) {
            job.debug_info = DebugInfo::Full;
        }
    }
    let mut report = found.with(&jobs, |job| explain_job(request, job, time_limit))?;
    request.kernels.filter([&mut report.kernels])?;
    for kernel in report
        .kernels
        .iter_mut()
        .filter(|k| k.explanation.is_none())
    {
        kernel.explanation = Some(built::from_metadata(kernel).into());
    }
    sources::read(&mut report);
    Ok(report)
}

/// The built kernels to look into, by symbol and target. A library is read one code object at a
/// time, so they are chosen in a first reading.
struct Chosen {
    for_registers: HashSet<(String, String)>,
    for_time: HashSet<(String, String)>,
}

fn identity(kernel: &Kernel) -> (String, String) {
    (kernel.name.clone(), kernel.target.clone())
}

impl Chosen {
    fn among(request: &Request, mut kernels: Vec<Kernel>) -> Chosen {
        kernels.sort_by_cached_key(Kernel::severity);
        let for_time = kernels.iter().take(MOST_TIMED).map(identity).collect();
        kernels
            .iter_mut()
            .for_each(|kernel| kernel.explanation = Some(built::from_metadata(kernel).into()));
        let for_registers = worth_analysing(request, kernels.iter_mut())
            .into_iter()
            .map(|each| identity(each))
            .collect();
        Chosen {
            for_registers,
            for_time,
        }
    }
}

fn analyse_built(
    request: &Request,
    code: &Code,
    kernels: &mut [Kernel],
    chosen: Option<&Chosen>,
) -> Result<()> {
    let own = chosen
        .is_none()
        .then(|| Chosen::among(request, kernels.to_vec()));
    let Some(chosen) = chosen.or(own.as_ref()) else {
        return Ok(());
    };
    let wanted = kernels
        .iter_mut()
        .filter(|each| chosen.for_time.contains(&identity(each)));
    time::add(
        request,
        code,
        &mut Vec::from_iter(wanted),
        &|_| None,
        Depth::Detail,
    )?;
    let wanted = kernels
        .iter_mut()
        .filter(|each| chosen.for_registers.contains(&identity(each)));
    pressure::analyse_code(request, code, &mut Vec::from_iter(wanted))
}

fn explain_job(request: &Request, job: &Job, time_limit: Duration) -> Result<Report> {
    let mut build = Build::new(job, &request.runner)?;
    let mut only = Vec::new();
    let shows_frames = job.compiler.shows_frames(&request.runner);
    if shows_frames && !request.kernels.is_everything() {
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

    let (mut stock, mut report) = Stock::build(&build, only)?;
    for kernel in report
        .kernels
        .iter_mut()
        .filter(|k| request.kernels.matches(k))
    {
        let frame = stock.frame(&kernel.name)?;
        kernel.explanation = Some(Box::new(Explanation {
            location: frame.location.clone(),
            causes: causes::of_kernel(&stock, kernel)?,
            register_cap: Some(registers::cap(kernel, frame)),
            untried: if time_limit.is_zero() {
                "No remedy was tried, since --time-limit is 0."
            } else if kernel.distance_to_step().is_some()
                && !kernel.figures.uses_scratch()
                && !kernel.figures.has_spills()
                && !tune::is_limited_by_registers(kernel)
            {
                "No compiler setting frees LDS. Smaller arrays, or another block size, give more waves."
            } else {
                "None of the remedies that wavefit knows fits these causes, so none was tried."
            },
            ..Explanation::default()
        }));
        if !shows_frames {
            add_limits(kernel, &build);
        }
    }

    time::add_from_assembly(
        request,
        &stock.assembly,
        &mut report.kernels,
        &|_| None,
        Depth::Detail,
    )?;
    let chosen = worth_analysing(request, report.kernels.iter_mut());
    pressure::analyse_build(request, &build, std::mem::take(&mut stock.assembly), chosen)?;

    let mut troubled: Vec<_> = (report.kernels.iter_mut())
        .filter(|kernel| !time_limit.is_zero() && kernel.pressure.is_some())
        .filter(|kernel| !kernel.causes().is_empty() || tune::is_limited_by_registers(kernel))
        .collect();
    let step = (request.runner.observer).progress("trying remedies", troubled.len());
    (troubled.par_iter_mut().with_max_len(1)).try_for_each(|kernel| {
        add_remedies(request, &build, &stock, kernel, time_limit).map(|()| step())
    })?;
    if job.compiler.passes(&request.runner).is_ok() {
        add_tunings(request, &build, troubled);
    }
    let is_explained = |kernel: &&mut Kernel| {
        kernel.explanation.is_some() && kernel.has_something_to_explain() && !time_limit.is_zero()
    };
    (report
        .kernels
        .par_iter_mut()
        .with_max_len(1)
        .filter(is_explained))
    .try_for_each(|kernel| {
        edits::add(request, &build, kernel, time_limit).map(|()| put_fastest_first(kernel))
    })?;
    Ok(report)
}

/// A remedy goes before others if its estimate is clearly lower. Otherwise the order stays.
fn put_fastest_first(kernel: &mut Kernel) {
    let timing = kernel.timing().unwrap_or_default();
    let ratio = |remedy: &Remedy| timing.after_remedies.get(&remedy.message)?.time_ratio;
    let remedies = &mut kernel.explanation.get_or_insert_default().remedies;
    for at in 1..remedies.len() {
        let is_behind = |other: &Remedy| {
            let ratios = ratio(&remedies[at]).zip(ratio(other));
            ratios.is_some_and(|(own, other)| Pace::of(own / other) == Pace::Faster)
        };
        let passed = remedies[..at]
            .iter()
            .rev()
            .take_while(|other| is_behind(other))
            .count();
        remedies[at - passed..=at].rotate_right(1);
    }
}

/// For the kernels that are short of waves, and those whose spills nothing has ended.
fn add_tunings(request: &Request, build: &Build, mut kernels: Vec<&mut Kernel>) {
    kernels.retain(|kernel| {
        let mut remedies = kernel.explanation.iter().flat_map(|each| &each.remedies);
        let is_cured = remedies.any(|remedy| !remedy.after.uses_scratch());
        let spills = kernel
            .causes()
            .iter()
            .any(|cause| cause.kind == CauseKind::VgprSpills);
        kernel.causes().is_empty() && tune::gains_by_waves(kernel.timing().as_deref())
            || spills && !is_cured
    });
    if kernels.is_empty() {
        return;
    }
    let names = Vec::from_iter(kernels.iter().map(|kernel| kernel.name.clone()));
    let found = tune::some_kernels(request, build, &names).unwrap_or_else(|error| {
        (request.runner.observer).warning(&format!(
            "{}: tuning was not tried: {error:#}",
            build.job.name
        ));
        Vec::new()
    });
    for kernel in kernels {
        let found = found.iter().find(|each| each.name == kernel.name);
        let remedy = found.and_then(|each| advice::tuning(each.tuned.as_deref()?));
        if let Some((remedy, found)) = remedy.zip(found) {
            let after = Timing::clone(&found.timing().unwrap_or_default());
            kernel
                .edit_timing(|own| drop(own.after_remedies.insert(remedy.message.clone(), after)));
            kernel
                .explanation
                .get_or_insert_default()
                .remedies
                .push(remedy);
        }
    }
}

/// Says what a plugin in the compiler would have added.
fn add_limits(kernel: &mut Kernel, build: &Build) {
    let compiler = &build.job.compiler;
    let is_in_memory = |cause: &Cause| {
        matches!(
            cause.kind,
            CauseKind::Array | CauseKind::Variable | CauseKind::Callee
        )
    };
    if kernel.causes().iter().any(is_in_memory)
        && let Some(explanation) = &mut kernel.explanation
    {
        explanation.limits.push(format!(
            "Finding the use that keeps a variable in memory, unrolling and dropping `volatile` need a plugin inside the compiler's code generator, and none fits {}.",
            compiler.name
        ));
        let no_passes = compiler.passes(build.runner).err();
        (explanation.limits)
            .extend(no_passes.map(|why| format!("wavefit's passes were not tried: {why}.")));
    }
}

fn add_remedies(
    request: &Request,
    build: &Build,
    stock: &Stock,
    kernel: &mut Kernel,
    limit: Duration,
) -> Result<()> {
    let options = search::Options::of(stock, kernel, build)?;
    let trials = Trials::new(request, build, kernel, &options.callees, limit);
    let helpful = search::remedies(&trials, &options);
    let remedies = Vec::from_iter(helpful.iter().map(|it| advice::remedy(&trials, stock, it)));
    let tried = trials.attempts(|plan| advice::message(&trials, plan));
    let after = remedies
        .iter()
        .zip(&helpful)
        .map(|(remedy, trial)| (remedy.message.clone(), trial.timing.clone()));
    kernel.edit_timing(|own| own.after_remedies.extend(after));
    if let Some(explanation) = &mut kernel.explanation {
        (explanation.remedies, explanation.tried) = (remedies, tried);
    }
    Ok(())
}

/// Those with scratch or spills, and the few below full occupancy that are nearest to a step.
/// With `--kernel` it is all that are below.
fn worth_analysing<'a>(
    request: &Request,
    kernels: impl Iterator<Item = &'a mut Kernel>,
) -> Vec<&'a mut Kernel> {
    let chosen = kernels.filter(|kernel| request.kernels.matches(kernel));
    let (mut troubled, mut others): (Vec<_>, Vec<_>) =
        chosen.partition(|kernel| !kernel.causes().is_empty());
    others.retain(|kernel| kernel.distance_to_step().is_some());
    others.sort_by_key(|kernel| kernel.distance_to_step());
    if request.kernels.is_everything() {
        others.truncate(NEAREST);
    }
    troubled.append(&mut others);
    troubled
}
