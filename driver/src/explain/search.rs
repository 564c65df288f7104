//! Chooses the trials: each edit that fits a cause, alone; then, if none is enough, all of them
//! together, less those that turn out not to matter.

use std::cmp::Reverse;
use std::sync::Arc;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::message::{Frame, Object, Obstacle, SlotKind};
use anyhow::Result;
use rayon::prelude::*;

use super::edit::{Edit, Plan};
use super::registers::{threads_per_wave, vgprs_for_threads, waves_for_threads};
use super::stock::Stock;
use super::trial::{Trial, Trials};
use crate::model::Kernel;
use crate::model::explanation::CauseKind;

/// No larger array fits in a thread's VGPRs.
const MAX_GATE: u32 = 256;

/// The edits that fit a kernel's causes.
pub struct Options {
    /// Worth trying alone, the quickest to compile first.
    single: Vec<Edit>,
    /// These, and edits that one of them may make possible.
    together: Plan,
    /// Each leaves more registers than the one before.
    threads: Vec<Edit>,
    waves: Vec<Edit>,
    /// Whether more registers alone might help.
    short_of_registers: bool,
    /// Whether the causes are such that no single edit can end the scratch.
    needs_several: bool,
}

impl Options {
    pub fn of(stock: &Stock, kernel: &Kernel, has_passes: bool) -> Result<Options> {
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

        let volatile = any(|object| object.is_volatile).then_some(Edit::DropVolatile);
        let inline = inlining(&frames, &objects);
        let gate = (objects.iter().filter_map(|object| object.elements))
            .filter(|&elements| elements <= MAX_GATE)
            .max()
            .map(Edit::Gate);
        let is_unknown =
            stock.unoptimized.is_some() && (has(CauseKind::Array) || has(CauseKind::Callee));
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
            volatile.clone(),
            passes_may_help.then_some(Edit::Passes),
            gate.clone(),
            can_unroll.then_some(Edit::Unroll),
            inline.clone(),
        ];
        let has_arrays = any(|object| object.is_array);
        // An array that a call keeps in memory meets the size gate next, once the call is inlined.
        let passed = objects.iter().filter(|object| !object.callees.is_empty());
        let later_gate = (passed
            .filter_map(|object| u32::try_from(object.bytes?.div_ceil(4)).ok()))
        .filter(|words| (DEFAULT_MAX_ELEMENTS + 1..=MAX_GATE).contains(words))
        .max()
        .map(Edit::Gate);
        let together = [
            volatile,
            (can_unroll || has_arrays && inline.is_some()).then_some(Edit::Unroll),
            inline,
            gate.max(later_gate)
                .or((has_arrays || passes_may_help).then_some(Edit::Passes)),
        ];

        let is_possible = |edit: &Edit| match edit {
            Edit::Passes | Edit::Gate(_) => has_passes,
            Edit::Unroll | Edit::DropVolatile => stock.unoptimized.is_none(),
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
            .filter(|_| kernel.causes().is_empty())
            .map(|step| Edit::MoreWaves(step.1));
        Ok(Options {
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
            .map(Edit::Threads)
            .collect(),
            waves: (block_waves..bounds.min_waves)
                .rev()
                .map(Edit::Waves)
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
fn inlining(frames: &[&Frame], objects: &[&Object]) -> Option<Edit> {
    let is_given_one = |name| objects.iter().any(|object| object.callees.contains(name));
    let callees: Vec<String> = (frames.iter().skip(1))
        .filter(|frame| frame.bytes > 0 || is_given_one(&frame.function))
        .map(|frame| frame.function.clone())
        .collect();
    (!callees.is_empty()).then_some(Edit::Inline(callees))
}

/// The trials that helped, best first.
pub fn remedies(trials: &Trials, options: &Options) -> Vec<Arc<Trial>> {
    if options.needs_several {
        run_ahead(trials, options);
    }
    let mut series: Vec<&[Edit]> = options.single.chunks(1).collect();
    if options.short_of_registers {
        series.splice(0..0, [&options.threads[..], &options.waves[..]]);
    }
    let mut found: Vec<_> = (series.par_iter().with_max_len(1))
        .filter_map(|edits| bisect(trials, &Plan::default(), edits))
        .collect();
    if !found.iter().any(|trial| trials.is_enough(trial)) {
        let beats_all = |combined: &Arc<Trial>| {
            let burden = trials.burden(&combined.after);
            found
                .iter()
                .all(|single| burden < trials.burden(&single.after))
        };
        let combined = combine(trials, options).filter(beats_all);
        found.extend(combined.map(|combined| minimize(trials, combined)));
    }
    found.retain(|trial| trials.helped(trial));
    // A higher gate is no remedy of its own where the default does as well.
    let plain = found.iter().find(|t| t.plan.edits() == [Edit::Passes]);
    let plain = plain.map(|trial| trials.burden(&trial.after));
    found.retain(|trial| {
        !matches!(trial.plan.edits(), [Edit::Gate(_)]) || plain != Some(trials.burden(&trial.after))
    });
    found.sort_by_key(|trial| {
        let (burden, waves) = (trials.burden(&trial.after), trial.after.occupancy);
        (burden, Reverse(waves), trial.plan.kind())
    });
    found
}

/// In a large kernel the time may not last for all trials, so these go first: the passes, which
/// are quick and mostly help, then the combination that may end the scratch. `trials` keeps the results.
fn run_ahead(trials: &Trials, options: &Options) {
    let is_quick = |edit: &&Edit| matches!(edit, Edit::Passes | Edit::Gate(_));
    for edit in options.single.iter().filter(is_quick) {
        trials.run(&Plan::default().with(edit.clone()));
    }
    combine(trials, options);
}

/// Adds to `base` the first of `edits` that is enough, or else the best one tried. Each must go
/// further than the one before.
fn bisect(trials: &Trials, base: &Plan, edits: &[Edit]) -> Option<Arc<Trial>> {
    let mut tried = Vec::new();
    let mut open = 0..edits.len();
    while !open.is_empty() {
        let position = open.start + open.len() / 2;
        let trial = trials.run(&base.with(edits[position].clone()));
        if trial.as_ref().is_some_and(|trial| trials.is_enough(trial)) {
            open.end = position;
        } else {
            open.start = position + 1;
        }
        tried.extend(trial.map(|trial| (position, trial)));
    }
    let best = tried.into_iter().min_by_key(|(position, trial)| {
        let shortfall = (!trials.is_enough(trial)).then(|| trials.burden(&trial.after));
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
    let inlines = (options.together.edits().iter()).any(|edit| matches!(edit, Edit::Inline(_)));
    let still_spills = |edit: &Edit| {
        let alone = trials.known(&Plan::default().with(edit.clone()));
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
                options.together.with(Edit::Waves(1))
            };
            bisect(trials, &base, &options.threads[hopeless..])
        }
    };
    (plain.into_iter().chain(roomy)).min_by_key(|trial| trials.burden(&trial.after))
}

/// Leaves out each edit without which the result is as good.
fn minimize(trials: &Trials, mut best: Arc<Trial>) -> Arc<Trial> {
    for edit in best.plan.clone().edits() {
        let fewer = trials.run(&best.plan.keeping(|other| other != edit));
        let as_good =
            |fewer: &Arc<Trial>| trials.burden(&fewer.after) <= trials.burden(&best.after);
        if let Some(fewer) = fewer.filter(as_good) {
            best = fewer;
        }
    }
    best
}
