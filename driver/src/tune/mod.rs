//! `tune`: for each kernel, the compiler settings that give the least estimated time.
//!
//! `moves` lists what to try, `search` decides for one kernel, `batch` runs many searches in step,
//! and `measure` compiles.

mod batch;
mod file;
mod limits;
mod measure;
mod moves;
mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use amdgpu::tuning::{Entry, Setting, Subject, Tuning};
use anyhow::{Context, Result, anyhow};
use md5::{Digest, Md5};
use rayon::prelude::*;

use crate::discover::{self, without_spare_defaults};
use crate::isa::Keep;
use crate::judge::{Cost, Times};
use crate::model::timing::MODEL;
use crate::model::{Kernel, Report};
use crate::request::Request;
use crate::text::count;
use crate::time::{self, Depth};
use crate::toolchain::{Build, DebugInfo, Job, Recipe};
use crate::{flags, pressure};
pub use file::merge_tunings;
pub use limits::{Aim, Limits, Shard};
use measure::{FirstBuild, Untuned};
pub(crate) use moves::{gains_by_waves, is_limited_by_registers};

/// Kernels of about so many instructions in all share a compile. More would leave CPUs idle.
const BATCH_INSTRUCTIONS: u32 = 20_000;

/// What all of a run's searches share.
struct Task<'a> {
    request: &'a Request,
    limits: &'a Limits,
    /// What the file held before.
    earlier: &'a Tuning,
}

/// What became of one kernel.
struct Found {
    /// With its `tuned`, and the timing of its choice.
    kernel: Kernel,
    stock: Kernel,
    stock_weight: f64,
    was_searched: bool,
    is_resumed: bool,
}

impl Task<'_> {
    /// A hash of all that a search's answer depends on, besides the kernel.
    fn question(&self, kernel: &Kernel) -> String {
        let Limits {
            aim,
            max_cost_percent,
            trade_waves,
            trials,
            benchmark,
            ..
        } = self.limits;
        let launch = (
            kernel.launch,
            self.request.dispatches.of(kernel, &Default::default()),
            &self.request.dispatches.gpu,
        );
        let limits = (aim, max_cost_percent, trade_waves, trials, benchmark);
        let hash = Md5::digest(format!(
            "{:?}",
            (env!("CARGO_PKG_VERSION"), MODEL, limits, launch)
        ));
        hash[..4].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn earlier_answer(&self, subject: &Subject, kernel: &Kernel) -> Option<Vec<Setting>> {
        let question = Some(self.question(kernel));
        let mut entries = self.earlier.entries.iter().filter(|_| !self.limits.again);
        let entry = entries.find(|entry| entry.search == question && entry.is_for(subject))?;
        Some(entry.settings.clone())
    }
}

/// A report whose kernels have `tuned`. Their entries replace those that `output` has for them.
pub fn tune(request: &Request, limits: &Limits, output: &Path) -> Result<Report> {
    // A bad file is refused before the long work.
    let task = Task {
        request,
        limits,
        earlier: &file::read(output)?,
    };
    let (found, mut jobs) = discover::Found::read(request, &request.paths, None, Keep::Resources);
    without_spare_defaults(&mut jobs, request);
    // Lines would only slow the trials.
    jobs.iter_mut()
        .for_each(|job| job.debug_info = DebugInfo::AsGiven);
    let outcomes = Mutex::new(Vec::new());
    let tune_all = || found.with(&jobs, |job| tune_job(&task, job, &outcomes));
    let mut report = match limits.benchmark {
        // Nothing else may run beside a benchmark.
        Some(_) => (rayon::ThreadPoolBuilder::new().num_threads(1).build()?).install(tune_all),
        None => tune_all(),
    }?;
    request.kernels.filter([&mut report.kernels])?;
    report.kernels.retain(|kernel| limits.covers(&kernel.name));

    let (tuned, built): (Vec<_>, Vec<_>) = report
        .kernels
        .drain(..)
        .partition(|each| each.tuned.is_some());
    report.kernels = tuned;
    for file in BTreeSet::from_iter(built.iter().map(|kernel| &kernel.file)) {
        let failed = Report::failed(
            file,
            &anyhow!("it is compiled already, and `tune` needs its source or IR"),
        );
        request.runner.observer.error(&failed.errors[0].to_string());
        report.absorb(failed);
    }
    if !report.errors.is_empty() {
        (request.runner.observer).note(&format!("{} is left as it was", output.display()));
        return Ok(report);
    }
    let outcomes = outcomes
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    if let resumed @ 1.. = outcomes
        .iter()
        .filter(|(_, is_resumed)| *is_resumed)
        .count()
    {
        let kernels = count(resumed, "kernel");
        (request.runner.observer).note(&format!(
            "the file's answer still holds for {kernels}; --again searches anew"
        ));
    }
    let searched = BTreeMap::from_iter(outcomes.into_iter().map(|(question, _)| question));
    let entry = |kernel: &Kernel| {
        let tuned = kernel.tuned.as_ref()?;
        Some(Entry {
            subject: tuned.subject.clone(),
            settings: tuned.settings.clone(),
            file: Some(kernel.file.clone()),
            search: searched.get(&tuned.subject).cloned(),
        })
    };
    let is_whole = request.kernels.is_everything() && limits.shard.is_none();
    file::update(
        output,
        report.kernels.iter().filter_map(entry).collect(),
        is_whole,
    )?;
    Ok(report)
}

/// For each kernel that was searched: the hash of the question, and whether the file had the answer.
type Outcomes = Mutex<Vec<((Subject, String), bool)>>;

fn tune_job(task: &Task, job: &Job, outcomes: &Outcomes) -> Result<Report> {
    let Task {
        request, limits, ..
    } = *task;
    job.compiler
        .passes(&request.runner)
        .context("`tune` needs the plugin")?;
    let build = Build::new(job, &request.runner)?;
    let is_chosen =
        |kernel: &Kernel| request.kernels.matches(kernel) && limits.covers(&kernel.name);
    let (mut chosen, first, mut report) = measure::untuned(request, &build, &[], is_chosen)?;
    let calls_elsewhere = |it: &mut Untuned| {
        job.is_relocatable() && it.measured.kernel.figures.dynamic_stack == Some(true)
    };
    for each in chosen.extract_if(.., calls_elsewhere) {
        report.caveats.insert(format!(
            "`{}` is not tuned: what it calls is known only when the build links",
            each.measured.kernel.readable_name()
        ));
    }
    let mut found = search(task, &build, chosen, first)?;
    // A linker would apply them to other files too.
    if found.len() == report.kernels.len() && job.linked_later().is_none() {
        add_file_flags(task, &build, &mut found)?;
    }
    let outcome = |each: &Found| {
        let subject = each
            .kernel
            .tuned
            .as_ref()
            .filter(|_| each.was_searched)?
            .subject
            .clone();
        Some(((subject, task.question(&each.stock)), each.is_resumed))
    };
    (outcomes.lock().unwrap_or_else(PoisonError::into_inner))
        .extend(found.iter().filter_map(outcome));
    // The others show that the file is not one without kernels.
    report.kernels.retain(|kernel| !is_chosen(kernel));
    report
        .kernels
        .splice(..0, found.into_iter().map(|each| each.kernel));
    Ok(report)
}

/// For `explain`: these kernels with their `tuned`.
pub(crate) fn some_kernels(
    request: &Request,
    build: &Build,
    names: &[String],
) -> Result<Vec<Kernel>> {
    let (untuned, first, _) =
        measure::untuned(request, build, names, |it| names.contains(&it.name))?;
    let task = Task {
        request,
        limits: &Limits::default(),
        earlier: &Tuning::default(),
    };
    Ok(search(&task, build, untuned, first)?
        .into_iter()
        .map(|each| each.kernel)
        .collect())
}

fn search(
    task: &Task,
    build: &Build,
    mut untuned: Vec<Untuned>,
    first: FirstBuild,
) -> Result<Vec<Found>> {
    let request = task.request;
    let may_gain = |kernel: &Kernel| moves::is_promising(kernel, task.limits);
    let kernels = untuned.iter_mut().map(|each| &mut each.measured.kernel);
    pressure::analyse_assembly(
        request,
        first.assembly,
        &mut Vec::from_iter(kernels.filter(|each| may_gain(each))),
    )?;

    let (mut batches, mut size) = (Vec::<Vec<Untuned>>::new(), BATCH_INSTRUCTIONS);
    for each in untuned {
        if size >= BATCH_INSTRUCTIONS {
            batches.push(Vec::new());
            size = 0;
        }
        let kernel = &each.measured.kernel;
        size += kernel
            .figures
            .instructions
            .filter(|_| may_gain(kernel))
            .unwrap_or(0);
        let last = batches.len() - 1;
        batches[last].push(each);
    }
    let step = request.runner.observer.progress("tuning", batches.len());
    let run = |kernels| batch::tune(task, build, kernels, first.patience).inspect(|_| step());
    let tuned: Result<Vec<_>> = batches.into_par_iter().with_max_len(1).map(run).collect();
    Ok(tuned?.into_iter().flatten().collect())
}

/// Tries the flags that most kernels chose on the whole file. That is one more compile of all its
/// kernels, so it is done only where the search worked on a good part of them.
fn add_file_flags(task: &Task, build: &Build, found: &mut [Found]) -> Result<()> {
    let (mut votes, mut searched, mut all) = (BTreeMap::<_, (u32, _)>::new(), 0, 0);
    for tuned in found.iter().flat_map(|each| &each.kernel.tuned) {
        let instructions = tuned.before.instructions.unwrap_or(0);
        all += instructions;
        searched += instructions * u32::from(!tuned.trials.is_empty());
        let with_flags = tuned
            .settings
            .iter()
            .filter_map(|&it| Some((it.flag()?, it)));
        let (flags, settings): (Vec<_>, Vec<_>) = with_flags.unzip();
        if !flags.is_empty() {
            votes.entry(flags).or_insert((0, settings)).0 += 1;
        }
    }
    let favourite = votes.into_iter().max_by_key(|(_, (votes, _))| *votes);
    let Some((flags, (_, settings))) = favourite.filter(|_| 2 * searched >= all) else {
        return Ok(());
    };
    // Flags that make the compiler fail are no help.
    let Ok(compiled) = build.run(&Recipe {
        settings,
        ..Recipe::default()
    }) else {
        return Ok(());
    };
    let stock = time::among(&Vec::from_iter(found.iter().map(|each| each.stock.clone())));
    let built = measure::kernels(task.request, &compiled, |_| true, (&stock, Depth::Time))?;
    let (mut helps, mut hurts) = (false, false);
    for (
        Found {
            stock,
            stock_weight,
            ..
        },
        built,
    ) in found.iter().zip(built)
    {
        let trial = batch::trial(Vec::new(), built, (stock, *stock_weight));
        let judge = task.limits.judge(trial.time.is_some());
        let same = Cost {
            instructions: Some(1.0),
            time: Some(Times::SAME),
        };
        helps |= judge.is_gain(trial.scored(), (&stock.figures, same));
        hurts |= !judge
            .compare(&stock.figures, trial.after(), trial.cost())
            .is_acceptable();
    }
    let all = found.iter_mut().flat_map(|each| &mut each.kernel.tuned);
    for tuned in all.filter(|_| helps && !hurts) {
        tuned.file_flags = flags::for_gpu_code(&flags, build.has_host_code());
    }
    Ok(())
}
