//! `tune`: for each kernel, the compiler settings that give the least scratch and the most waves.
//!
//! `search` decides for one kernel, `batch` runs many searches in step, and `measure` compiles.

mod batch;
mod file;
mod limits;
mod measure;
mod search;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;

use crate::discover::{Found, without_spare_defaults};
use crate::isa::Keep;
use crate::model::tuning::Candidate;
use crate::model::{Kernel, Report};
use crate::request::Request;
use crate::toolchain::{Build, DebugInfo, Job, Recipe};
use crate::{flags, pressure};
pub use limits::Limits;
use measure::{FirstBuild, Untuned};
pub(crate) use search::is_limited_by_registers;

/// Kernels of about so many instructions in all share a compile. More would leave CPUs idle.
const BATCH_INSTRUCTIONS: u32 = 20_000;

/// A report whose kernels have `tuned`. Their entries replace those that `output` has for them.
pub fn tune(request: &Request, limits: &Limits, output: &Path) -> Result<Report> {
    // A bad file is refused before the long work.
    file::read(output)?;
    let (found, mut jobs) = Found::read(request, &request.paths, None, Keep::Resources);
    without_spare_defaults(&mut jobs, request);
    // Lines would only slow the trials.
    jobs.iter_mut()
        .for_each(|job| job.debug_info = DebugInfo::AsGiven);
    let tune_all = || found.with(&jobs, |job| tune_job(request, job, limits));
    let mut report = match limits.benchmark {
        // Nothing else may run beside a benchmark.
        Some(_) => (rayon::ThreadPoolBuilder::new().num_threads(1).build()?).install(tune_all),
        None => tune_all(),
    }?;
    request.kernels.filter([&mut report.kernels])?;

    let (tuned, built): (Vec<_>, Vec<_>) = report
        .kernels
        .drain(..)
        .partition(|each| each.tuned.is_some());
    report.kernels = tuned;
    for file in std::collections::BTreeSet::from_iter(built.iter().map(|kernel| &kernel.file)) {
        let failed = Report::failed(
            file,
            &anyhow!("it is compiled already, and `tune` needs its source or IR"),
        );
        request.runner.observer.error(&failed.errors[0].to_string());
        report.absorb(failed);
    }
    if report.errors.is_empty() {
        file::update(output, &report.kernels, request.kernels.is_everything())?;
    } else {
        (request.runner.observer).note(&format!("{} is left as it was", output.display()));
    }
    Ok(report)
}

fn tune_job(request: &Request, job: &Job, limits: &Limits) -> Result<Report> {
    job.compiler
        .passes(&request.runner)
        .context("`tune` needs the plugin")?;
    let build = Build::new(job, &request.runner)?;
    let (mut untuned, first, mut report) = measure::untuned(&build, &[])?;
    let calls_elsewhere = |it: &mut Untuned| {
        job.is_relocatable() && it.measured.kernel.figures.dynamic_stack == Some(true)
    };
    for each in untuned.extract_if(.., calls_elsewhere) {
        report.caveats.insert(format!(
            "`{}` is not tuned: what it calls is known only when the build links",
            each.measured.kernel.readable_name()
        ));
    }
    let (chosen, others): (Vec<_>, Vec<_>) = untuned
        .into_iter()
        .partition(|each| request.kernels.matches(&each.measured.kernel));
    let weights = Vec::from_iter(chosen.iter().map(|each| each.measured.weight));
    let mut kernels = search(request, &build, chosen, first, limits)?;
    // A linker would apply them to other files too.
    if others.is_empty() && job.linked_later().is_none() {
        add_file_flags(&build, &mut kernels, &weights, limits);
    }
    kernels.extend(others.into_iter().map(|each| each.measured.kernel));
    Ok(Report { kernels, ..report })
}

/// For `explain`: these kernels with their `tuned`.
pub(crate) fn some_kernels(
    request: &Request,
    build: &Build,
    names: &[String],
) -> Result<Vec<Kernel>> {
    let (untuned, first, _) = measure::untuned(build, names)?;
    search(request, build, untuned, first, &Limits::default())
}

fn search(
    request: &Request,
    build: &Build,
    mut untuned: Vec<Untuned>,
    first: FirstBuild,
    limits: &Limits,
) -> Result<Vec<Kernel>> {
    let may_gain =
        |kernel: &Kernel| kernel.figures.uses_scratch() || is_limited_by_registers(kernel);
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
    let run = |kernels| batch::tune(build, kernels, limits, first.patience).inspect(|_| step());
    let tuned: Result<Vec<_>> = batches.into_par_iter().with_max_len(1).map(run).collect();
    Ok(tuned?.into_iter().flatten().collect())
}

/// Tries the flags that most kernels chose on the whole file. That is one more compile of all its
/// kernels, so it is done only where the search worked on a good part of them.
fn add_file_flags(build: &Build, kernels: &mut [Kernel], weights: &[f64], limits: &Limits) {
    let (mut votes, mut searched, mut all) = (BTreeMap::<_, (u32, _)>::new(), 0, 0);
    for tuned in kernels.iter().flat_map(|kernel| &kernel.tuned) {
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
        return;
    };
    // Flags that make the compiler fail are no help.
    let Ok(compiled) = build.run(&Recipe {
        settings,
        ..Recipe::default()
    }) else {
        return;
    };
    let (mut helps, mut hurts) = (false, false);
    for ((kernel, weight), measured) in kernels.iter().zip(weights).zip(measure::kernels(&compiled))
    {
        let candidate = Candidate {
            settings: Vec::new(),
            after: measured.kernel.figures,
            cost: measured.weight / weight,
        };
        helps |= limits.judge().prefers(&candidate.after, &kernel.figures);
        hurts |= !limits.allow(&kernel.figures, &candidate);
    }
    for tuned in kernels
        .iter_mut()
        .flat_map(|kernel| &mut kernel.tuned)
        .filter(|_| helps && !hurts)
    {
        tuned.file_flags = flags::for_gpu_code(&flags, build.has_host_code());
    }
}
