//! Chooses the trials against scratch, spills and a lack of waves: each edit that fits a cause, alone;
//! then, if none is enough, all of them together, less those that turn out not to matter.

use std::sync::Arc;

use amdgpu::DEFAULT_MAX_ELEMENTS;
use amdgpu::message::{Frame, Object, Obstacle, SlotKind};
use amdgpu::setting::MAX_GATE;
use anyhow::Result;
use rayon::prelude::*;

use super::registers::{threads_per_wave, vgprs_for_threads, waves_for_threads};
use super::stock::Stock;
use super::trials::{Trials, Tried};
use crate::judge::remedies::final_rank;
use crate::model::explanation::{CauseKind, Explained};
use crate::model::{Edit, Edits};
use crate::toolchain::{Build, Ending};

/// The edits that fit a kernel's causes.
pub struct Options {
    /// Worth trying alone, the quickest to compile first.
    single: Vec<Edit>,
    /// These, and edits that one of them may make possible.
    together: Edits,
    /// Each leaves more registers than the one before.
    threads: Vec<Edit>,
    waves: Vec<Edit>,
    /// Whether more registers alone might help.
    short_of_registers: bool,
    /// Whether the causes are such that no single edit can end the scratch.
    needs_several: bool,
    inlines: bool,
}

impl Options {
    pub fn of(stock: &Stock, explained: &Explained, build: &Build) -> Result<Options> {
        use Obstacle::{NotSplit, OverBudget, OverGate, PassedToCall, RuntimeIndex};
        let (kernel, compiler) = (&explained.kernel, &build.job.compiler);
        let is_watched = compiler.shows_frames(build.runner);
        let frame = stock.frame(&kernel.name)?;
        let frames = stock.reachable(frame);
        let objects = Vec::from_iter(frames.iter().flat_map(|frame| stock.in_memory(frame)));
        let any = |test: fn(&Object) -> bool| objects.iter().any(|object| test(object));
        let kept_by = |reasons: &[_]| {
            objects
                .iter()
                .any(|object| reasons.contains(&object.kept_by.reason))
        };
        let (has, is_for_waves) = (
            |kind| explained.has_cause(kind),
            explained.causes().is_empty(),
        );

        let volatile = any(|object| object.is_volatile).then_some(Edit::DropVolatile);
        let callees = worth_inlining(&frames, &objects);
        let inlines = !callees.is_empty();
        let inline = inlines.then_some(Edit::Inline(callees));
        let sizes = objects.iter().filter_map(|object| object.elements);
        let gate = sizes.filter(|&elements| elements <= MAX_GATE).max();
        let is_unknown = !is_watched && (has(CauseKind::Array) || has(CauseKind::Callee));
        let promotable = kept_by(&[RuntimeIndex, NotSplit, PassedToCall, OverGate])
            || has(CauseKind::Temporary)
            || is_unknown;
        // The passes also anchor computations, which frees registers.
        let passes_may_help = promotable || has(CauseKind::VgprSpills) || is_for_waves;
        let (can_unroll, has_arrays) = (any(|array| array.can_unroll), any(|array| array.is_array));

        let bounds = frame.bounds;
        let block_waves = waves_for_threads(kernel, bounds.max_threads);
        // The bound that asks for more waves also names the largest block, so that must reach them.
        let more_waves = kernel
            .next_step()
            .map(|(_, waves)| waves)
            .filter(|waves| is_for_waves && waves.is_multiple_of(block_waves));
        let single = [
            volatile.clone(),
            passes_may_help.then_some(Edit::Passes),
            gate.map(Edit::Gate),
            can_unroll.then_some(Edit::UnrollIndexing),
            inline.clone(),
            more_waves.map(Edit::WavesPerEu),
        ];

        // An array that a call keeps in memory meets the size gate next, once the call is inlined.
        let passed = objects.iter().filter(|object| !object.callees.is_empty());
        let words = passed.filter_map(|object| u32::try_from(object.bytes?.div_ceil(4)).ok());
        let later_gate =
            words.filter(|words| (DEFAULT_MAX_ELEMENTS + 1..=MAX_GATE).contains(words));
        let passes = (has_arrays || passes_may_help).then_some(Edit::Passes);
        let together = [
            volatile,
            (can_unroll || has_arrays && inlines).then_some(Edit::UnrollIndexing),
            inline,
            later_gate.chain(gate).max().map(Edit::Gate).or(passes),
        ];
        let is_possible = |edit: &Edit| match edit {
            Edit::Passes | Edit::Gate(_) => compiler.passes(build.runner).is_ok(),
            Edit::UnrollIndexing | Edit::DropVolatile => is_watched,
            _ => true,
        };

        // The largest block for each number of registers. A stated launch must still be allowed.
        let mut threads = Vec::from_iter(
            (1..=block_waves)
                .rev()
                .map(|waves| waves * threads_per_wave(kernel)),
        );
        threads.dedup_by_key(|threads| vgprs_for_threads(kernel, *threads));
        let fewest = bounds.min_threads.max(
            kernel
                .largest_block()
                .or(kernel.launch.block_size)
                .unwrap_or(0),
        );
        let smaller = threads.into_iter().skip(1).filter(|&size| size >= fewest);
        let spills = |frame: &&Frame| frame.slots.iter().any(|slot| slot.kind == SlotKind::Spill);
        Ok(Options {
            single: single.into_iter().flatten().filter(is_possible).collect(),
            together: together.into_iter().flatten().filter(is_possible).collect(),
            threads: smaller.map(Edit::LaunchBound).collect(),
            waves: Vec::from_iter((block_waves..bounds.min_waves).rev().map(Edit::WavesPerEu)),
            needs_several: any(|object| object.is_volatile) && any(|object| !object.is_volatile),
            short_of_registers: frames.iter().any(spills)
                || has(CauseKind::VgprSpills)
                || (has(CauseKind::SgprSpills) && bounds.min_waves > block_waves)
                || kept_by(&[RuntimeIndex, OverBudget]),
            inlines,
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
pub fn remedies(trials: &Trials, options: &Options) -> Vec<Arc<Tried>> {
    // In a large kernel the time may not last for all trials, so these go first: the passes, which
    // are quick and mostly help, then the combination that may end the scratch.
    if options.needs_several {
        for edit in options.single.iter().filter(|edit| edit.brings_passes()) {
            trials.run([edit.clone()]);
        }
        combine(trials, options);
    }
    let mut series: Vec<&[Edit]> = options.single.chunks(1).collect();
    if options.short_of_registers {
        series.splice(0..0, [&options.threads[..], &options.waves[..]]);
    }
    let mut found: Vec<_> = (series.par_iter().with_max_len(1))
        .filter_map(|edits| bisect(trials, &Edits::new(), edits))
        .collect();
    if !found.iter().any(|tried| trials.is_enough(tried))
        && let Some(combined) = combine(trials, options)
        && found
            .iter()
            .all(|single| trials.rank(&combined) < trials.rank(single))
    {
        found.push(minimize(trials, combined));
    }
    found.retain(|tried| trials.helped(tried));
    // A higher gate is no remedy of its own where the default does as well.
    let plain = found
        .iter()
        .find(|tried| tried.edits == [Edit::Passes].into());
    let plain = plain.map(|tried| trials.rank(tried));
    let is_gate = |edits: &Edits| matches!(Vec::from_iter(edits)[..], [Edit::Gate(_)]);
    found.retain(|tried| !is_gate(&tried.edits) || plain != Some(trials.rank(tried)));
    found.sort_by_key(|tried| {
        let rank = final_rank(trials.explained, &tried.trial);
        (rank, tried.edits.len(), tried.edits.clone())
    });
    found
}

/// Adds to `base` the first of `edits` that is enough, or else the best one tried. Each must go
/// further than the one before.
fn bisect(trials: &Trials, base: &Edits, edits: &[Edit]) -> Option<Arc<Tried>> {
    let (mut all, mut open) = (Vec::new(), 0..edits.len());
    while !open.is_empty() {
        let position = open.start + open.len() / 2;
        let tried = trials.run(base.iter().chain([&edits[position]]).cloned());
        if tried.as_ref().is_some_and(|tried| trials.is_enough(tried)) {
            open.end = position;
        } else {
            open.start = position + 1;
        }
        all.extend(tried.map(|tried| (position, tried)));
    }
    let best = all.into_iter().min_by_key(|(position, tried)| {
        let shortfall = (!trials.is_enough(tried)).then(|| trials.rank(tried));
        (shortfall, *position)
    });
    best.map(|(_, tried)| tried)
}

fn combine(trials: &Trials, options: &Options) -> Option<Arc<Tried>> {
    let mut base = options.together.clone();
    let plain = trials.run(base.clone());
    if plain.as_ref().is_some_and(|tried| trials.is_enough(tried)) {
        return plain;
    }
    // Where a bound alone left spills in memory, promoting arrays as well will not end them.
    let still_spills = |bound: &Edit| match trials.endings().get(&[bound.clone()].into()) {
        Some(Ending::Built(alone)) => !options.inlines && alone.trial.figures().spills_to_memory(),
        _ => false,
    };
    let roomy = match options.threads.split_last() {
        None => bisect(trials, &base, &options.waves),
        Some((_, larger)) => {
            let hopeless = larger.iter().rposition(still_spills).map_or(0, |at| at + 1);
            // A request for many waves would keep the cap where it is.
            base.extend((!options.waves.is_empty()).then_some(Edit::WavesPerEu(1)));
            bisect(trials, &base, &options.threads[hopeless..])
        }
    };
    (plain.into_iter().chain(roomy)).min_by_key(|tried| trials.rank(tried))
}

/// Leaves out each edit without which the result is as good.
fn minimize(trials: &Trials, mut best: Arc<Tried>) -> Arc<Tried> {
    for edit in best.edits.clone() {
        let fewer = trials.run(&best.edits - &[edit].into());
        if let Some(fewer) = fewer.filter(|fewer| trials.rank(fewer) <= trials.rank(&best)) {
            best = fewer;
        }
    }
    best
}
