//! Runs the searches of some kernels in step, so that each round is one compile.

use std::process::Command;
use std::time::Duration;

use amdgpu::llvm::Ability;
use amdgpu::tuning::{Entry, Setting, Subject, Tuning};
use anyhow::{Context, Result};

use super::limits::Limits;
use super::measure::{self, Measured, Untuned};
use super::search::{Search, Trial};
use super::{Found, Task};
use crate::model::Kernel;
use crate::model::tuning::{Candidate, InSource, Tuned};
use crate::system::files;
use crate::time::{self, Depth};
use crate::toolchain::{Build, Recipe};

/// How many of a kernel's best candidates a benchmark chooses among, besides the untuned one.
const BENCHMARKED: usize = 3;

struct Member<'a> {
    search: Search<'a>,
    subject: Subject,
    stock_weight: f64,
}

fn entry(subject: &Subject, settings: &[Setting]) -> Entry {
    Entry {
        subject: subject.clone(),
        settings: settings.to_vec(),
        file: None,
        search: None,
    }
}

/// A build of a kernel, against stock's.
pub fn trial(
    settings: Vec<Setting>,
    built: Measured,
    (stock, stock_weight): (&Kernel, f64),
) -> Trial {
    Trial {
        time: time::change(&built.kernel, stock.timing().as_deref()),
        timing: built.kernel.timing(),
        candidate: Candidate {
            settings,
            after: built.kernel.figures,
            cost: built.weight / stock_weight,
        },
    }
}

/// Returns the kernels with their stock figures and their `tuned`.
pub fn tune(
    task: &Task,
    build: &Build,
    kernels: Vec<Untuned>,
    patience: Duration,
) -> Result<Vec<Found>> {
    let Task {
        request, limits, ..
    } = *task;
    let names = Vec::from_iter(kernels.iter().map(|each| each.subject.kernel.clone()));
    let untuned = time::among(&Vec::from_iter(
        kernels.iter().map(|each| each.measured.kernel.clone()),
    ));
    let mut recipe = Recipe::default();
    let mut measure = |entries: &[Entry], cpu_limit, verifies| {
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        if recipe.part.is_none() {
            recipe.part = Some(build.part(&names)?);
        }
        (recipe.cpu_limit, recipe.verifies) = (cpu_limit, verifies);
        // Only a build that a search may start from needs more than its time.
        let depth = if cpu_limit.is_some() {
            Depth::Time
        } else {
            Depth::Detail
        };
        measure::each(request, build, &recipe, entries, (&untuned, depth))
    };

    let rewritten = kernels.iter().filter(|each| each.is_rewritten);
    let without = |each: &Untuned| entry(&each.subject, &[Setting::NoPasses]);
    let mut stocks = measure(&Vec::from_iter(rewritten.map(without)), None, false)?.into_iter();
    let compiler = &build.job.compiler;
    let is_possible = |setting: Setting| match setting.needs() {
        Some(Ability::HooksCodeGenerator) => build.job.hooks_code_generator(build.runner),
        other => other.is_none_or(|ability| compiler.can(ability)),
    };
    let member = |each: Untuned| {
        let stock = each.is_rewritten.then(|| stocks.next()).flatten().flatten();
        let mut member = member(each, stock, &is_possible, limits);
        if let Some(settings) = task.earlier_answer(&member.subject, &member.search.kernel) {
            member.search.resume(settings);
        }
        member
    };
    let mut members = Vec::from_iter(kernels.into_iter().map(member));

    loop {
        let asking = members
            .iter_mut()
            .filter_map(|each| Some((each.search.next()?, each)));
        let (entries, asking): (Vec<_>, Vec<_>) = asking
            .map(|(settings, each)| (entry(&each.subject, &settings), each))
            .unzip();
        if entries.is_empty() {
            break;
        }
        let results = measure(&entries, Some(patience), false)?;
        for ((member, entry), measured) in asking.into_iter().zip(entries).zip(results) {
            if let Some(measured) = measured {
                let stock = (&member.search.kernel, member.stock_weight);
                member.search.record(trial(entry.settings, measured, stock));
            }
        }
    }

    // Each choice is built once more, with LLVM's machine verifier. One that fails gives way to the next.
    let mut choices = members
        .iter()
        .map(|each| ranked(build, each, limits))
        .collect::<Result<Vec<_>>>()?;
    let mut open = Vec::from_iter(
        (0..members.len()).filter(|&at| choices[at].len() > 1 && !members[at].search.is_resumed()),
    );
    while !open.is_empty() {
        let entries = Vec::from_iter(
            open.iter()
                .map(|&at| entry(&members[at].subject, &choices[at][0].candidate.settings)),
        );
        let mut results = measure(&entries, None, true)?.into_iter();
        open.retain(|&at| {
            let is_same = results
                .next()
                .flatten()
                .is_some_and(|each| each.kernel.figures == *choices[at][0].after());
            if !is_same {
                choices[at].remove(0);
            }
            !is_same && choices[at].len() > 1
        });
    }
    Ok(members
        .into_iter()
        .zip(choices)
        .map(|(member, mut choices)| result(member, choices.remove(0)))
        .collect())
}

fn member<'a>(
    untuned: Untuned,
    stock: Option<Measured>,
    is_possible: &'a dyn Fn(Setting) -> bool,
    limits: &'a Limits,
) -> Member<'a> {
    let Untuned {
        measured,
        subject,
        hints,
        ..
    } = untuned;
    let stock_weight = stock
        .as_ref()
        .map_or(measured.weight, |stock| stock.weight)
        .max(1.0);
    let own = measured.kernel.clone();
    let stock = stock.filter(|stock| stock.kernel.figures != own.figures);
    let (kernel, start) = match stock {
        None => {
            let mut start = trial(Vec::new(), measured, (&own, stock_weight));
            start.candidate.cost = 1.0;
            (own, start)
        }
        Some(stock) => {
            let kernel = Kernel {
                pressure: own.pressure,
                ..stock.kernel.clone()
            };
            let with_passes = trial(vec![Setting::Passes], measured, (&kernel, stock_weight));
            // A build has the passes without a tuning, so no limit on instructions brings back scratch that they end.
            let judge = limits.judge(with_passes.time.is_some()).for_passes();
            match judge
                .compare(&kernel.figures, with_passes.after(), with_passes.cost())
                .is_acceptable()
            {
                true => (kernel, with_passes),
                false => {
                    let start = trial(vec![Setting::NoPasses], stock, (&kernel, stock_weight));
                    (kernel, start)
                }
            }
        }
    };
    Member {
        search: Search::new(kernel, start, is_possible, hints, limits),
        subject,
        stock_weight,
    }
}

/// What to choose, in order. The last is the untuned kernel.
fn ranked(build: &Build, member: &Member, limits: &Limits) -> Result<Vec<Trial>> {
    let mut ranked = Vec::from_iter(member.search.ranked().into_iter().cloned());
    let Some(command) = limits
        .benchmark
        .as_ref()
        .filter(|_| ranked.len() > 1 && !member.search.is_resumed())
    else {
        return Ok(ranked);
    };
    let last = ranked.len() - 1;
    ranked.drain(BENCHMARKED.min(last)..last);
    let mut timed = Vec::new();
    for trial in ranked.iter().rev() {
        let tuning = Tuning {
            entries: vec![entry(&member.subject, &trial.candidate.settings)],
        };
        let path = build.file("tuning.json");
        files::write(&path, tuning.text())?;
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).env("WAVEFIT_TUNING", path);
        shell
            .env("WAVEFIT_KERNEL", &member.subject.kernel)
            .env("WAVEFIT_TARGET", &member.subject.target);
        let output = build
            .runner
            .run(&mut shell)
            .context("the benchmark did not run")?
            .stdout;
        let time = output
            .lines()
            .last()
            .and_then(|line| line.trim().parse::<f64>().ok())
            .filter(|time| time.is_finite());
        timed.push((
            time.context("the benchmark's last line of output must be a number, such as a time")?,
            trial.clone(),
        ));
    }
    // What is no quicker than the untuned kernel is of no use.
    let untuned = timed.remove(0);
    timed.retain(|each| each.0 < untuned.0);
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(timed
        .into_iter()
        .chain([untuned])
        .map(|each| each.1)
        .collect())
}

fn result(member: Member, chosen: Trial) -> Found {
    let attribute = |setting: &Setting| match setting {
        Setting::WavesPerEu(waves) => Some(format!("amdgpu_waves_per_eu({waves})")),
        Setting::BlockSize(size) => Some(format!("amdgpu_flat_work_group_size(1, {size})")),
        _ => None,
    };
    let in_source = member
        .search
        .ranked()
        .into_iter()
        .find_map(|Trial { candidate, .. }| {
            let settings = candidate
                .settings
                .iter()
                .filter(|&&each| each != Setting::NoPasses);
            let list = settings
                .map(attribute)
                .collect::<Option<Vec<_>>>()
                .filter(|list| !list.is_empty())?;
            Some(InSource {
                attributes: format!("__attribute__(({}))", list.join(", ")),
                after: candidate.after.clone(),
            })
        });
    let too_costly = member
        .search
        .too_costly()
        .map(|trial| trial.candidate.clone());
    let was_searched = member.search.has_searched();
    let is_resumed = member.search.is_resumed();
    let Search {
        mut kernel,
        mut trials,
        ..
    } = member.search;
    trials.retain(|_| !is_resumed);
    let (stock, whole) = (kernel.clone(), |trial: &Trial| {
        trial.time.map(|time| time.whole)
    });
    let mut timing = chosen.timing.as_deref().cloned().unwrap_or_default();
    (timing.time_ratio, timing.trial_time_ratios) =
        (whole(&chosen), trials.iter().map(whole).collect());
    timing.old_estimate = stock.timing().and_then(|old| old.estimate.clone());
    kernel.set_timing(timing);
    kernel.pressure = None;
    kernel.tuned = Some(Box::new(Tuned {
        before: kernel.figures.clone(),
        after: chosen.candidate.after,
        settings: chosen.candidate.settings,
        cost: chosen.candidate.cost,
        trials: trials.into_iter().map(|trial| trial.candidate).collect(),
        too_costly,
        in_source,
        file_flags: Vec::new(),
        subject: member.subject,
    }));
    Found {
        kernel,
        stock,
        stock_weight: member.stock_weight,
        was_searched,
        is_resumed,
    }
}
