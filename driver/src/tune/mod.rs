//! `tune`: for each kernel, the compiler settings that give the least estimated time.
//!
//! `untuned` makes the first build, `moves` lists what to try, `search` climbs for one kernel, and
//! `batch` runs many searches in step.

mod batch;
mod benchmark;
mod file;
mod limits;
mod moves;
mod search;
mod untuned;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use amdgpu::tuning::{Entry, Tuning};
use anyhow::{Context, Result, ensure};
use derive_more::{AsMut, AsRef};
use rayon::prelude::*;

use crate::discover::{Found, without_spare_defaults};
use crate::experiment::Experiment;
use crate::flags;
use crate::measure::launches;
use crate::model::tuning::Tuned;
use crate::model::{Kernel, Report, Trial};
use crate::request::Request;
use crate::text::count;
use crate::toolchain::{Build, DebugInfo, Ending, Job, Recipe};
pub use file::merge_tunings;
pub use limits::{Aim, Limits, Shard};
use untuned::Untuned;

/// Kernels of about so many instructions in all share a compile. More would leave CPUs idle.
const BATCH_INSTRUCTIONS: u32 = 20_000;

/// Any kernel of the inputs. Those that are not tuned show that their file is not one without kernels.
#[derive(AsRef, AsMut)]
struct Seen {
    #[as_ref]
    #[as_mut]
    kernel: Kernel,
    tuned: Option<Tuned>,
}

fn not_tuned(kernel: Kernel) -> Seen {
    let tuned = None;
    Seen { kernel, tuned }
}

/// Searches each kernel's settings. They replace the entries that `output` has for it.
pub fn tune(request: &Request, limits: &Limits, output: &Path) -> Result<Report<Tuned>> {
    let (observer, max_cost) = (&request.runner.observer, limits.max_cost_percent);
    ensure!(
        max_cost.unwrap_or(0.0) >= 0.0,
        "--max-cost must be 0 or more"
    );
    // A bad file is refused before the long work.
    let mut earlier = file::read(output)?;
    earlier.entries.retain(|_| !limits.again);
    let (found, mut jobs) = Found::read(request, &request.paths, None, None);
    without_spare_defaults(&mut jobs, request);
    for job in jobs.iter_mut().filter(|_| !request.launches.need_types()) {
        // Lines would only slow the trials.
        job.debug_info = DebugInfo::AsGiven;
    }
    let tune_all = || {
        found.with(
            &jobs,
            |job| tune_job(request, limits, &earlier, job),
            not_tuned,
        )
    };
    let mut report = match limits.benchmark {
        // Nothing else may run beside a benchmark.
        Some(_) => (rayon::ThreadPoolBuilder::new().num_threads(1).build()?).install(tune_all),
        None => tune_all(),
    }?;
    request.kernels.filter([&mut report.kernels])?;
    launches::verify(request, report.measured())?;
    let why = "it is compiled already, and `tune` needs its source or IR";
    request.refuse(&mut report, |seen| {
        seen.kernel.size.is_none().then_some(why)
    })?;
    let report = report.convert(|Seen { kernel, tuned }| Some(Tuned { kernel, ..tuned? }));
    if !report.errors.is_empty() {
        observer.note(&format!("{} is left as it was", output.display()));
        return Ok(report);
    }
    if let resumed @ 1.. = report
        .kernels
        .iter()
        .filter(|tuned| tuned.is_resumed)
        .count()
    {
        let kernels = count(resumed, "kernel");
        observer.note(&format!(
            "the file's answer still holds for {kernels}; --again searches anew"
        ));
    }
    let entries = report.kernels.iter().map(|tuned| Entry {
        file: Some(tuned.kernel.file.clone()),
        search: tuned.was_searched.then(|| limits.question(&tuned.kernel)),
        ..Entry::new(&tuned.subject, &tuned.chosen.settings)
    });
    let is_whole = request.kernels.is_everything() && limits.shard.is_none();
    file::update(output, entries.collect(), is_whole)?;
    Ok(report)
}

fn tune_job(
    request: &Request,
    limits: &Limits,
    earlier: &Tuning,
    job: &Job,
) -> Result<Report<Seen>> {
    let runner = &request.runner;
    job.compiler
        .passes(runner)
        .context("`tune` needs the plugin")?;
    if job.is_relocatable() {
        job.compiler.check_tunes_relocatable()?;
    }
    let build = Build::new(job, runner)?;
    let experiment = Experiment::new(&build, Duration::MAX);
    let is_chosen =
        |kernel: &Kernel| request.kernels.matches(kernel) && limits.covers(&kernel.name);
    let mut first = untuned::build(&experiment, limits, &[], is_chosen)?;
    let calls_elsewhere = |first: &mut Untuned| {
        job.is_relocatable() && first.kernel.figures.dynamic_stack == Some(true)
    };
    for untuned in first.chosen.extract_if(.., calls_elsewhere) {
        let (name, why) = (
            untuned.kernel.readable_name(),
            "what it calls is known only when the build links",
        );
        first
            .report
            .caveats
            .insert(format!("`{name}` is not tuned: {why}"));
    }

    if request.launches.observed.is_some() {
        first
            .chosen
            .sort_by_cached_key(|untuned| untuned.kernel.by_time());
    }
    let batches = batches(first.chosen, limits);
    let step = runner.observer.progress("tuning", batches.len());
    let run = |batch| {
        batch::tune(&experiment, limits, earlier, batch, first.patience).inspect(|_| step())
    };
    let tuned: Result<Vec<_>> = batches.into_par_iter().with_max_len(1).map(run).collect();
    let mut tuned = tuned?.concat();
    // A linker would apply them to other files too.
    if first.report.kernels.is_empty() && job.linked_later().is_none() {
        let flags = file_flags(&experiment, limits, &tuned)?;
        for kernel in &mut tuned {
            kernel.file_flags = flags::for_gpu_code(&flags, build.has_host_code());
        }
    }
    let mut report = first.report.convert(|kernel| Some(not_tuned(kernel)));
    let seen = |tuned: Tuned| Seen {
        kernel: tuned.kernel.clone(),
        tuned: Some(tuned),
    };
    report.kernels.splice(..0, tuned.into_iter().map(seen));
    Ok(report)
}

/// For `explain`: what a search with the usual limits chooses for one kernel.
pub(crate) fn one_kernel(experiment: &Experiment, name: &str) -> Result<Option<Trial>> {
    let (limits, earlier) = (Limits::default(), Tuning::default());
    let first = untuned::build(experiment, &limits, &[name.into()], |kernel| {
        kernel.name == name
    })?;
    let mut tuned = batch::tune(experiment, &limits, &earlier, first.chosen, first.patience)?;
    Ok(tuned.pop().map(|tuned| tuned.chosen))
}

fn batches(kernels: Vec<Untuned>, limits: &Limits) -> Vec<Vec<Untuned>> {
    let (mut batches, mut size) = (vec![Vec::new()], 0);
    for untuned in kernels {
        if size >= BATCH_INSTRUCTIONS {
            batches.push(Vec::new());
            size = 0;
        }
        if moves::is_promising(&untuned.kernel, limits) {
            size += untuned.kernel.figures.instructions.unwrap_or(0);
        }
        let last = batches.len() - 1;
        batches[last].push(untuned);
    }
    batches
}

/// The flags that most kernels chose, if they help the whole file and hurt none of it. That is one more
/// compile of all its kernels, so it is done only where the search worked on a good part of them.
fn file_flags(experiment: &Experiment, limits: &Limits, kernels: &[Tuned]) -> Result<Vec<String>> {
    let (mut votes, mut searched, mut all) = (BTreeMap::<Vec<_>, u32>::new(), 0, 0);
    for tuned in kernels {
        let instructions = tuned.kernel.figures.instructions.unwrap_or(0);
        all += instructions;
        searched += instructions * u32::from(!tuned.trials.is_empty());
        let flags = tuned
            .chosen
            .settings
            .iter()
            .flat_map(|setting| setting.flag());
        *votes.entry(flags.collect()).or_default() += 1;
    }
    votes.remove(&Vec::new());
    let favourite = votes.into_iter().max_by_key(|(_, votes)| *votes);
    let Some((flags, _)) = favourite.filter(|_| 2 * searched >= all) else {
        return Ok(Vec::new());
    };
    let recipe = Recipe {
        llvm_options: flags.clone(),
        ..Recipe::default()
    };
    let stock = Vec::from_iter(kernels.iter().map(|tuned| tuned.kernel.clone()));
    let Ending::Built(round) = experiment.run(recipe, &stock)? else {
        return Ok(Vec::new());
    };
    let (mut helps, mut hurts) = (false, false);
    for (stock, trial) in stock.iter().zip(&round.trials) {
        let judge = limits.judge(trial.ratios.time.is_some());
        helps |= judge.is_gain(trial, &Trial::new(stock.clone(), Vec::new(), stock));
        hurts |= !judge.accepts(stock, trial);
    }
    Ok(if helps && !hurts { flags } else { Vec::new() })
}
