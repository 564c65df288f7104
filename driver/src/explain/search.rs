//! Chooses the trials: each setting that fits a cause, alone; then, if none is enough, all of them
//! together, less those that turn out not to matter.

use std::sync::Arc;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::message::{Frame, Object, Obstacle, SlotKind};
use anyhow::Result;
use rayon::prelude::*;

use super::plan::Plan;
use super::registers::{threads_per_wave, vgprs_for_threads, waves_for_threads};
use super::stock::Stock;
use super::trial::{Trial, Trials};
use crate::judge::Judge;
use crate::model::Kernel;
use crate::model::explanation::{CauseKind, RemedyKind};
use crate::toolchain::Build;
use amdgpu::setting::{DROP_VOLATILE, INLINE, MAX_GATE, Setting, UNROLL};

/// The settings that fit a kernel's causes.
pub struct Options {
    /// Worth trying alone, the quickest to compile first.
    single: Vec<Setting>,
    /// These, and settings that one of them may make possible.
    together: Plan,
    /// Each leaves more registers than the one before.
    threads: Vec<Setting>,
    waves: Vec<Setting>,
    /// Whether more registers alone might help.
    short_of_registers: bool,
    /// Whether the causes are such that no single setting can end the scratch.
    needs_several: bool,
    pub callees: Vec<String>,
}

impl Options {
    pub fn of(stock: &Stock, kernel: &Kernel, build: &Build) -> Result<Options> {
        let compiler = &build.job.compiler;
        let is_watched = compiler.shows_frames(build.runner);
        let frame = stock.frame(&kernel.name)?;
        let frames = stock.reachable(frame);
        let objects: Vec<&Object> = (frames.iter())
            .flat_map(|frame| stock.in_memory(frame))
            .collect();
        let any = |test: fn(&Object) -> bool| objects.iter().any(|object| test(object));
        let kept_by = |reasons: &[Obstacle]| {
            (objects.iter()).any(|object| reasons.contains(&object.kept_by.reason))
        };
        let has = |kind| kernel.causes().iter().any(|cause| cause.kind == kind);

        let volatile = any(|object| object.is_volatile).then_some(DROP_VOLATILE);
        let callees = worth_inlining(&frames, &objects);
        let inline = (!callees.is_empty()).then_some(INLINE);
        let gate = (objects.iter().filter_map(|object| object.elements))
            .filter(|&elements| elements <= MAX_GATE)
            .max()
            .map(Setting::MaxElements);
        let is_unknown = !is_watched && (has(CauseKind::Array) || has(CauseKind::Callee));
        let promotable = kept_by(&[
            Obstacle::RuntimeIndex,
            Obstacle::NotSplit,
            Obstacle::PassedToCall,
            Obstacle::OverGate,
        ]) || has(CauseKind::Temporary)
            || is_unknown;
        // The passes also anchor computations, which frees registers.
        let passes_may_help =
            promotable || has(CauseKind::VgprSpills) || kernel.causes().is_empty();
        let can_unroll = any(|object| object.can_unroll);
        let single = [
            volatile,
            passes_may_help.then_some(Setting::Passes),
            gate,
            can_unroll.then_some(UNROLL),
            inline,
        ];
        let has_arrays = any(|object| object.is_array);
        // An array that a call keeps in memory meets the size gate next, once the call is inlined.
        let passed = objects.iter().filter(|object| !object.callees.is_empty());
        let later_gate = (passed
            .filter_map(|object| u32::try_from(object.bytes?.div_ceil(4)).ok()))
        .filter(|words| (DEFAULT_MAX_ELEMENTS + 1..=MAX_GATE).contains(words))
        .max()
        .map(Setting::MaxElements);
        let together = [
            volatile,
            (can_unroll || has_arrays && inline.is_some()).then_some(UNROLL),
            inline,
            gate.max(later_gate)
                .or((has_arrays || passes_may_help).then_some(Setting::Passes)),
        ];

        let is_possible = |setting: &Setting| match *setting {
            Setting::Passes | Setting::MaxElements(_) => compiler.passes(build.runner).is_ok(),
            UNROLL | DROP_VOLATILE => is_watched,
            _ => true,
        };
        let bounds = frame.bounds;
        let block_waves = waves_for_threads(kernel, bounds.max_threads);
        // The largest block for each number of registers. A stated launch must still be allowed.
        let mut threads = Vec::from_iter(
            (1..=block_waves)
                .rev()
                .map(|waves| waves * threads_per_wave(kernel)),
        );
        threads.dedup_by_key(|threads| vgprs_for_threads(kernel, *threads));
        let fewest = kernel
            .launch
            .block_size
            .unwrap_or(0)
            .max(bounds.min_threads);
        let spills = |frame: &&Frame| frame.slots.iter().any(|slot| slot.kind == SlotKind::Spill);
        let more_waves = kernel
            .next_step()
            // The bound that asks for them also names the largest block, so that must reach them.
            .filter(|step| kernel.causes().is_empty() && step.1.is_multiple_of(block_waves))
            .map(|step| Setting::WavesPerEu(step.1));
        Ok(Options {
            callees,
            single: single
                .into_iter()
                .chain([more_waves])
                .flatten()
                .filter(is_possible)
                .collect(),
            together: together.into_iter().flatten().filter(is_possible).collect(),
            threads: (threads
                .into_iter()
                .skip(1)
                .filter(|&threads| threads >= fewest))
            .map(Setting::BlockSize)
            .collect(),
            waves: (block_waves..bounds.min_waves)
                .rev()
                .map(Setting::WavesPerEu)
                .collect(),
            needs_several: any(|object| object.is_volatile) && any(|object| !object.is_volatile),
            short_of_registers: frames.iter().any(spills)
                || has(CauseKind::VgprSpills)
                || (has(CauseKind::SgprSpills) && bounds.min_waves > block_waves)
                || kept_by(&[Obstacle::RuntimeIndex, Obstacle::OverBudget]),
        })
    }
}

/// The callees that are given an array, or that have a frame of their own.
fn worth_inlining(frames: &[&Frame], objects: &[&Object]) -> Vec<String> {
    let is_given_one = |name| objects.iter().any(|object| object.callees.contains(name));
    (frames.iter().skip(1))
        .filter(|frame| frame.bytes > 0 || is_given_one(&frame.function))
        .map(|frame| frame.function.clone())
        .collect()
}

/// The trials that helped, best first.
pub fn remedies(trials: &Trials, options: &Options) -> Vec<Arc<Trial>> {
    if options.needs_several {
        run_ahead(trials, options);
    }
    let mut series: Vec<&[Setting]> = options.single.chunks(1).collect();
    if options.short_of_registers {
        series.splice(0..0, [&options.threads[..], &options.waves[..]]);
    }
    let mut found: Vec<_> = (series.par_iter().with_max_len(1))
        .filter_map(|settings| bisect(trials, &Plan::default(), settings))
        .collect();
    if !found.iter().any(|trial| trials.is_enough(trial)) {
        let beats_all = |combined: &Arc<Trial>| {
            let rank = trials.rank(combined);
            found.iter().all(|single| rank < trials.rank(single))
        };
        let combined = combine(trials, options).filter(beats_all);
        found.extend(combined.map(|combined| minimize(trials, combined)));
    }
    found.retain(|trial| trials.helped(trial));
    // A higher gate is no remedy of its own where the default does as well.
    let plain = found.iter().find(|t| t.plan.kind() == RemedyKind::Passes);
    let plain = plain.map(|trial| trials.rank(trial));
    found
        .retain(|trial| trial.plan.kind() != RemedyKind::Gate || plain != Some(trials.rank(trial)));
    let judge = Judge::for_explain(trials.kernel).then_by_waves();
    found.sort_by_key(|trial| (judge.rank(&trial.after), trial.plan.kind()));
    found
}

/// In a large kernel the time may not last for all trials, so these go first: the passes, which
/// are quick and mostly help, then the combination that may end the scratch. `trials` keeps the results.
fn run_ahead(trials: &Trials, options: &Options) {
    let is_quick =
        |setting: &&Setting| matches!(setting, Setting::Passes | Setting::MaxElements(_));
    for setting in options.single.iter().filter(is_quick) {
        trials.run(&Plan::default().with(*setting));
    }
    combine(trials, options);
}

/// Adds to `base` the first of `settings` that is enough, or else the best one tried. Each must go
/// further than the one before.
fn bisect(trials: &Trials, base: &Plan, settings: &[Setting]) -> Option<Arc<Trial>> {
    let mut tried = Vec::new();
    let mut open = 0..settings.len();
    while !open.is_empty() {
        let position = open.start + open.len() / 2;
        let trial = trials.run(&base.with(settings[position]));
        if trial.as_ref().is_some_and(|trial| trials.is_enough(trial)) {
            open.end = position;
        } else {
            open.start = position + 1;
        }
        tried.extend(trial.map(|trial| (position, trial)));
    }
    let best = tried.into_iter().min_by_key(|(position, trial)| {
        let shortfall = (!trials.is_enough(trial)).then(|| trials.rank(trial));
        (shortfall, *position)
    });
    best.map(|(_, trial)| trial)
}

fn combine(trials: &Trials, options: &Options) -> Option<Arc<Trial>> {
    let plain = trials.run(&options.together);
    if plain.as_ref().is_some_and(|trial| trials.is_enough(trial)) {
        return plain;
    }
    // Where a bound alone left spills in memory, promoting arrays as well will not end them.
    let inlines = !options.callees.is_empty();
    let still_spills = |setting: &Setting| {
        let alone = trials.known(&Plan::default().with(*setting));
        !inlines && alone.is_some_and(|t| t.after.uses_scratch() && t.after.vgpr_spills > Some(0))
    };
    let roomy = match options.threads.split_last() {
        None => bisect(trials, &options.together, &options.waves),
        Some((_, larger)) => {
            let hopeless = larger.iter().rposition(still_spills).map_or(0, |at| at + 1);
            // A request for many waves would keep the cap where it is.
            let base = if options.waves.is_empty() {
                options.together.clone()
            } else {
                options.together.with(Setting::WavesPerEu(1))
            };
            bisect(trials, &base, &options.threads[hopeless..])
        }
    };
    (plain.into_iter().chain(roomy)).min_by_key(|trial| trials.rank(trial))
}

/// Leaves out each setting without which the result is as good.
fn minimize(trials: &Trials, mut best: Arc<Trial>) -> Arc<Trial> {
    for setting in best.plan.clone().settings() {
        let fewer = trials.run(
            &best
                .plan
                .settings()
                .filter(|&other| other != setting)
                .collect(),
        );
        let as_good = |fewer: &Arc<Trial>| trials.rank(fewer) <= trials.rank(&best);
        if let Some(fewer) = fewer.filter(as_good) {
            best = fewer;
        }
    }
    best
}
