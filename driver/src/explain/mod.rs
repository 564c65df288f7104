//! `explain`: what slows each kernel down in the stock build, and remedies that were measured.
//!
//! `stock` gathers the facts, and `causes` accounts for the bytes. `search` and `for_time` choose which
//! edits to try, `trials` keeps what they gave, and `advice` puts that into words.

mod advice;
mod built;
mod causes;
mod for_time;
mod launch;
mod registers;
mod search;
mod stock;
mod trials;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use crate::containers::{MachineCode, Visitor};
use crate::discover::{Found, survey, without_spare_defaults};
use crate::experiment::Experiment;
use crate::judge::{gains_by_waves, remedies};
use crate::measure::{launches, pressure, time};
use crate::model::explanation::{
    Attempt, CauseKind, Explained, Explanation, Outcome, Remedy, RemedyKind,
};
use crate::model::{Kernel, Report, SlowdownKind};
use crate::request::Request;
use crate::toolchain::{Build, DebugInfo, Job, Origin};
use crate::{sources, tune};
use stock::Stock;
use trials::Trials;

/// How many kernels without scratch are explained, of those built and of each file compiled.
const NEAREST: usize = 5;
/// How many kernels of a file get trials though nothing is wrong with them, the costliest first.
const COSTLIEST: usize = 10;
/// How many built kernels get an estimate, the worst first.
const MOST_TIMED: usize = 200;

/// Explains each kernel as its compiler builds it by itself.
///
/// `time_limit` is the CPU time that all of one kernel's trials may use.
pub fn explain(request: &Request, time_limit: Duration) -> Result<Report<Explained>> {
    let chosen = survey(request, &request.paths, None).map(|all| Chosen::among(request, all));
    let visit: Visitor = &|code, kernels| {
        let analysed = match &chosen {
            Some(chosen) => chosen.analyse(request, code, kernels, !time_limit.is_zero()),
            None => Chosen::among(request, kernels.to_vec()).analyse(
                request,
                code,
                kernels,
                !time_limit.is_zero(),
            ),
        };
        if let Err(error) = analysed {
            let warning = format!("its registers were not analysed, nor its time: {error:#}");
            request.runner.observer.warning(&warning);
        }
        Ok(())
    };
    let (found, mut jobs) = Found::read(request, &request.paths, None, Some(visit));
    without_spare_defaults(&mut jobs, request);
    for job in &mut jobs {
        // A linker cannot be watched.
        if let Origin::Command(invocation) = &mut job.origin {
            invocation.generate_at_once();
        }
        // The remarks name only variables that have debug info.
        if !job.compiler.shows_frames(&request.runner) {
            job.debug_info = DebugInfo::Full;
        }
    }
    let explain = |job: &Job| explain_job(request, job, time_limit);
    let mut report = found.with(&jobs, explain, built::from_metadata)?;
    request.kernels.filter([&mut report.kernels])?;
    launches::verify(request, report.measured())?;
    for Explained {
        kernel,
        explanation,
    } in &mut report.kernels
    {
        explanation.remedies.extend(launch::remedy(kernel));
        remedies::drop_the_outdone(&mut explanation.remedies);
        remedies::put_fastest_first(&mut explanation.remedies);
    }
    sources::read(&mut report, Explained::files);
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
        kernels.sort_by_cached_key(|kernel| (kernel.usage.is_none(), kernel.severity()));
        let for_time = kernels.iter().take(MOST_TIMED).map(identity).collect();
        let mut all = Vec::from_iter(kernels.into_iter().map(built::from_metadata));
        let worth_it = worth_analysing(request, &mut all).into_iter();
        Chosen {
            for_registers: worth_it.map(|kernel| identity(kernel)).collect(),
            for_time,
        }
    }

    fn analyse(
        &self,
        request: &Request,
        code: MachineCode,
        kernels: &mut [Kernel],
        tries_launches: bool,
    ) -> Result<()> {
        let timed = kernels
            .iter_mut()
            .filter(|kernel| self.for_time.contains(&identity(kernel)));
        time::add_and_try(&request.runner, code, timed, tries_launches);
        let mut wanted = Vec::from_iter(kernels);
        wanted.retain(|kernel| self.for_registers.contains(&identity(kernel)));
        pressure::add(&request.runner, code, &mut wanted)
    }
}

/// Those with scratch or spills, and the few below full occupancy that take the most time, or else are nearest to a step.
/// With `--kernel` it is all that are below.
fn worth_analysing<'a>(request: &Request, all: &'a mut [Explained]) -> Vec<&'a mut Kernel> {
    let chosen = all
        .iter_mut()
        .filter(|found| request.kernels.matches(&found.kernel));
    let (troubled, mut others): (Vec<_>, Vec<_>) =
        chosen.partition(|found| !found.causes().is_empty());
    others.retain(|other| other.kernel.distance_to_step().is_some());
    others.sort_by_key(|other| {
        (
            Reverse(other.kernel.total_seconds().map(f64::to_bits)),
            other.kernel.distance_to_step(),
        )
    });
    if request.kernels.is_everything() {
        others.truncate(NEAREST);
    }
    Vec::from_iter(troubled.into_iter().chain(others).map(Explained::as_mut))
}

fn explain_job(request: &Request, job: &Job, time_limit: Duration) -> Result<Report<Explained>> {
    let (mut build, mut only) = (Build::new(job, &request.runner)?, Vec::new());
    let unexplained = |kernel| {
        Some(Explained {
            kernel,
            explanation: Explanation::default(),
        })
    };
    // A kernel's share of a program's time needs the other kernels too.
    let is_narrowed = !request.kernels.is_everything() && request.launches.observed.is_none();
    if is_narrowed && job.compiler.shows_frames(&request.runner) {
        let named = |name| Kernel {
            name,
            target: job.target.processor.clone(),
            ..Kernel::default()
        };
        let mut symbols = Vec::from_iter(build.symbols()?.into_iter().map(named));
        let chosen = request.kernels.choose(&mut symbols).into_iter();
        only.extend(chosen.map(|kernel| kernel.name.clone()));
        if only.is_empty() {
            // They are filtered out later, but show that this file is not one without kernels.
            return Ok(Report::of(symbols).convert(unexplained));
        }
        build.narrow(&only)?;
    }
    let (stock, mut compiled) = Stock::build(&build, only)?;
    let mut report = std::mem::take(&mut compiled.report).convert(unexplained);
    let is_chosen = |found: &&mut Explained| request.kernels.matches(&found.kernel);
    for explained in report.kernels.iter_mut().filter(is_chosen) {
        add_causes(explained, &stock, &build, time_limit)?;
    }
    let chosen = report
        .kernels
        .iter_mut()
        .filter(|found| is_chosen(found) || found.kernel.usage.is_some())
        .map(AsMut::as_mut);
    time::add_and_try(
        &request.runner,
        compiled.code(),
        chosen,
        !time_limit.is_zero(),
    );
    report.kernels.iter_mut().for_each(blame_moved_arrays);
    let worth_it = worth_analysing(request, &mut report.kernels);
    pressure::add_with_lds(&build, compiled.code(), worth_it)?;

    let mut troubled = Vec::from_iter(&mut report.kernels);
    troubled.retain(|found| request.kernels.matches(&found.kernel) && !time_limit.is_zero());
    troubled.sort_by_cached_key(|found| found.kernel.by_time());
    let mut others = 0..if request.kernels.is_everything() {
        COSTLIEST
    } else {
        usize::MAX
    };
    troubled.retain(|found| found.has_trouble() || others.next().is_some());
    let step = (request.runner.observer).progress("trying remedies", troubled.len());
    troubled
        .into_par_iter()
        .with_max_len(1)
        .try_for_each(|explained| {
            add_remedies(explained, &stock, Experiment::new(&build, time_limit)).map(|()| step())
        })?;
    Ok(report)
}

/// The compiler reads the dispatch packet to give each thread its part of an array that it moved to LDS.
fn blame_moved_arrays(explained: &mut Explained) {
    let has_moved = explained.has_cause(CauseKind::LdsArray);
    let slowdowns = explained.kernel.slowdowns_mut();
    for slowdown in
        slowdowns.filter(|found| has_moved && found.kind == SlowdownKind::DispatchPacket)
    {
        slowdown.message += ", to place a private array that the compiler moved to LDS";
        slowdown.advice.clear();
    }
}

fn add_causes(
    explained: &mut Explained,
    stock: &Stock,
    build: &Build,
    time_limit: Duration,
) -> Result<()> {
    let (kernel, compiler) = (&explained.kernel, &build.job.compiler);
    let frame = stock.frame(&kernel.name)?;
    let is_short_of_lds = kernel.distance_to_step().is_some() && !kernel.is_limited_by_registers();
    explained.explanation = Explanation {
        location: frame.location.clone(),
        causes: causes::of_kernel(stock, kernel)?,
        register_cap: Some(registers::cap(kernel, frame)),
        asked_waves: frame.bounds.min_waves,
        untried: if time_limit.is_zero() {
            "No remedy was tried, since --time-limit is 0."
        } else if is_short_of_lds && !kernel.figures.uses_scratch() && !kernel.figures.has_spills()
        {
            "No compiler setting frees LDS. Smaller arrays, or another block size, give more waves."
        } else {
            "None of the remedies that wavefit knows fits these causes, so none was tried."
        },
        ..Explanation::default()
    };
    let in_memory = [CauseKind::Array, CauseKind::Variable, CauseKind::Callee];
    if in_memory.iter().any(|&kind| explained.has_cause(kind))
        && !compiler.shows_frames(build.runner)
    {
        let limits = &mut explained.explanation.limits;
        limits.push(format!(
            "Finding the use that keeps a variable in memory, unrolling and dropping `volatile` need a plugin inside the compiler's code generator, and none fits {}.",
            compiler.name
        ));
        if let Err(why) = compiler.passes(build.runner) {
            limits.push(format!("wavefit's passes were not tried: {why}."));
        }
    }
    Ok(())
}

fn add_remedies(explained: &mut Explained, stock: &Stock, experiment: Experiment) -> Result<()> {
    let (kernel, build) = (&explained.kernel, experiment.build);
    let trials = Trials::new(experiment, explained);
    let is_for_waves = explained.causes().is_empty();
    let is_short = !is_for_waves || kernel.pressure.is_some() && kernel.is_limited_by_registers();
    let mut helpful = Vec::new();
    if is_short {
        helpful = search::remedies(&trials, &search::Options::of(stock, explained, build)?);
    }
    // Tuning is for a kernel that is short of waves, or whose spills nothing has ended.
    let still_spills = explained.has_cause(CauseKind::VgprSpills)
        && helpful
            .iter()
            .all(|tried| tried.trial.figures().uses_scratch());
    let may_tune = is_short && build.job.compiler.passes(build.runner).is_ok();
    // Ending the scratch changes the kernel so much that other trials on the old one would say little.
    let ends_scratch =
        kernel.figures.uses_scratch() && helpful.iter().any(|tried| trials.is_enough(tried));
    let for_time = if ends_scratch {
        Vec::new()
    } else {
        for_time::remedies(&trials, stock)?
    };
    for tried in for_time {
        if helpful.iter().all(|other| other.edits != tried.edits) {
            helpful.push(tried);
        }
    }
    let mut found = Vec::from_iter(
        helpful
            .iter()
            .map(|tried| advice::remedy(&trials, stock, tried)),
    );
    let mut tried = advice::attempts(&trials);
    if may_tune && (still_spills || is_for_waves && gains_by_waves(kernel)) {
        match tuning(&trials.experiment, kernel) {
            Ok(remedy) => found.extend(remedy),
            Err(attempt) => tried.push(attempt),
        }
    }
    let settled = for_time::settled(&trials);
    (explained.explanation.remedies, explained.explanation.tried) = (found, tried);
    for slowdown in explained.kernel.slowdowns_mut() {
        slowdown
            .advice
            .retain(|piece| !settled.contains(&piece.means));
    }
    Ok(())
}

/// It fails if the search could not be finished, and found nothing.
fn tuning(experiment: &Experiment, kernel: &Kernel) -> Result<Option<Remedy>, Attempt> {
    let chosen = tune::one_kernel(experiment, &kernel.name);
    let (outcome, error) = match chosen.map(|trial| advice::tuning(kernel, trial?)) {
        Ok(None) | Err(_) if experiment.is_out_of_time() => (Outcome::OutOfTime, None),
        Ok(remedy) => return Ok(remedy),
        Err(error) => (Outcome::Failed, Some(format!("{error:#}"))),
    };
    Err(Attempt {
        kind: RemedyKind::Tuning,
        message: "tune the compiler for this kernel".into(),
        outcome,
        scratch_bytes: None,
        ratio_alone: None,
        error,
    })
}
