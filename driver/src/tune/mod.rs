//! `tune`: for each kernel, the compiler settings that give the least scratch and the most waves.
//!
//! `search` decides for one kernel, `batch` runs many searches in step, and `measure` compiles.

mod batch;
mod limits;
mod measure;
mod search;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use amdgpu::tuning::{Entry, Tuning};
use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;

use crate::discover::Found;
use crate::isa::Keep;
use crate::model::tuning::Candidate;
use crate::model::{Kernel, Report};
use crate::pressure;
use crate::request::Request;
use crate::system::files;
use crate::toolchain::{Build, DebugInfo, Job, Recipe, TuningFile};
pub use limits::Limits;
use measure::{FirstBuild, Untuned};
pub(crate) use search::is_limited_by_registers;

/// Kernels of about so many instructions in all share a compile. More would leave CPUs idle.
const BATCH_INSTRUCTIONS: u32 = 20_000;

/// A report whose kernels have `tuned`. Their entries replace those that `output` has for them.
pub fn tune(request: &Request, limits: &Limits, output: &Path) -> Result<Report> {
    let has_contents = output.metadata().is_ok_and(|file| file.len() > 0);
    let old = has_contents.then(|| TuningFile::read(output)).transpose()?;
    let (found, mut jobs) = Found::read(request, &request.paths, None, Keep::Resources);
    if request.targets.is_empty() {
        jobs.dedup_by(|later, first| {
            later.name == first.name && first.program.targets().is_empty()
        });
    }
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
    if !report.kernels.is_empty() {
        let tuning = merged(
            old.map(|file| file.tuning).unwrap_or_default(),
            &report.kernels,
        );
        files::replace(output, tuning.text().as_bytes())?;
    }
    Ok(report)
}

fn merged(mut tuning: Tuning, kernels: &[Kernel]) -> Tuning {
    let found = Vec::from_iter(kernels.iter().flat_map(|kernel| &kernel.tuned));
    let key = |subject: &amdgpu::tuning::Subject| (subject.kernel.clone(), subject.target.clone());
    let examined: HashSet<_> = found.iter().map(|each| key(&each.subject)).collect();
    let has_settings = found.iter().filter(|each| !each.settings.is_empty());
    let with_settings: HashSet<_> = has_settings.map(|each| key(&each.subject)).collect();
    tuning
        .entries
        .retain(|entry| !examined.contains(&key(&entry.subject)));
    // A namesake in another file gets an empty entry, or it would be taken for a changed kernel.
    let kept = found
        .into_iter()
        .filter(|each| with_settings.contains(&key(&each.subject)));
    (tuning.entries).extend(kept.map(|each| Entry {
        subject: each.subject.clone(),
        settings: each.settings.clone(),
    }));
    tuning
}

fn tune_job(request: &Request, job: &Job, limits: &Limits) -> Result<Report> {
    job.compiler
        .passes(&request.runner)
        .context("`tune` needs the plugin")?;
    let build = Build::new(job, &request.runner)?;
    let (untuned, first, report) = measure::untuned(&build, &[])?;
    let (chosen, others): (Vec<_>, Vec<_>) = untuned
        .into_iter()
        .partition(|each| request.kernels.matches(&each.measured.kernel));
    let weights = Vec::from_iter(chosen.iter().map(|each| each.measured.weight));
    let mut kernels = search(request, &build, chosen, first, limits)?;
    if others.is_empty() {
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
        tuned.file_flags = flags
            .iter()
            .flat_map(|flag| ["-mllvm".to_owned(), flag.clone()])
            .collect();
    }
}
