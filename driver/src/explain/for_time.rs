//! Chooses the trials that aim at time: the passes, `__restrict__`, unrolling, inlining and the compiler's options.

use std::sync::Arc;

use amdgpu::Agprs;
use amdgpu::llvm::Ability;
use anyhow::Result;
use estimate::Means;

use super::stock::Stock;
use super::trials::{Trials, Tried};
use crate::judge::remedies;
use crate::model::SlowdownKind::{AgprCopies, CasLoop, SerialLoads};
use crate::model::{Edit, Location, UNSAFE_ATOMICS};
use crate::toolchain::edit;

const MOST_LOOPS: usize = 8;
const MORE_UNROLLING: u32 = 8;

/// The trials that helped. All advice that a program can follow is tried.
pub fn remedies(trials: &Trials, stock: &Stock) -> Result<Vec<Arc<Tried>>> {
    let (explained, build) = (trials.explained, trials.experiment.build);
    let (kernel, compiler) = (&explained.kernel, &build.job.compiler);
    let Some(detail) = kernel.detail() else {
        return Ok(Vec::new());
    };
    let has = |kind| kernel.possible_slowdowns().any(|found| found.kind == kind);
    let advises = |means| {
        kernel
            .possible_slowdowns()
            .flat_map(|found| &found.advice)
            .any(|piece| piece.means == means)
    };
    let callees = stock
        .reachable(stock.frame(&kernel.name)?)
        .into_iter()
        .skip(1);
    let callees = Vec::from_iter(callees.map(|frame| frame.function.clone()));
    let (has_choice, is_optimized) = (
        kernel
            .gpu()
            .is_some_and(|gpu| gpu.processor.agprs == Agprs::Shared),
        build.job.optimize,
    );
    let single = [
        (!detail.roofline.is_reached() && compiler.passes(build.runner).is_ok())
            .then_some(Edit::Passes),
        (advises(Means::Inline) && !callees.is_empty()).then_some(Edit::Inline(callees)),
        (advises(Means::Waves) && explained.explanation.asked_waves < 2)
            .then_some(Edit::WavesPerEu(2)),
        (has(CasLoop)
            && advises(Means::Flag)
            && build
                .source()
                .is_some_and(|clang| !clang.has(UNSAFE_ATOMICS)))
        .then_some(Edit::UnsafeAtomics),
        (has(AgprCopies) && has_choice && is_optimized && compiler.can(Ability::ChoosesMatrixForm))
            .then_some(Edit::VgprForm),
    ];
    let mut found = Vec::from_iter(
        single
            .into_iter()
            .flatten()
            .filter_map(|edit| helpful(trials, edit)),
    );
    let is_tight = kernel.figures.vgpr_spills > Some(0) || kernel.is_limited_by_registers();
    if !is_optimized || !(is_tight || advises(Means::Restrict) || advises(Means::Unroll)) {
        return Ok(found);
    }
    let text = build.front_end_text()?;
    if advises(Means::Restrict) {
        found.extend(restrict(trials, text));
    }
    let loops = edit::loops(text, &kernel.name);
    if let Some(at) = detail
        .hottest_loop
        .as_ref()
        .and_then(|mix| mix.location.as_ref())
        && has(SerialLoads)
    {
        let same_line = loops.iter().filter(|place| place.line == at.line);
        found.extend(unroll(trials, same_line, MORE_UNROLLING));
    }
    if is_tight {
        found.extend(unroll(trials, loops.iter(), 1));
    }
    Ok(found)
}

/// The advice that trials have settled, one way or the other. It is no longer to be given as untried.
pub fn settled(trials: &Trials) -> Vec<Means> {
    let means = |edit: &Edit| match edit {
        Edit::Restrict(_) => Some(Means::Restrict),
        Edit::UnrollLoop(_, 2..) => Some(Means::Unroll),
        Edit::Inline(_) => Some(Means::Inline),
        Edit::WavesPerEu(2) => Some(Means::Waves),
        _ => None,
    };
    let asks_already = (trials.explained.explanation.asked_waves >= 2).then_some(Means::Waves);
    let has_source = trials.experiment.build.source().map(|_| Means::Flag);
    trials
        .endings()
        .keys()
        .flatten()
        .filter_map(means)
        .chain(asks_already)
        .chain(has_source)
        .collect()
}

fn helpful(trials: &Trials, edit: Edit) -> Option<Arc<Tried>> {
    trials.run([edit]).filter(|tried| trials.helped(tried))
}

/// All of the pointers first, and then without each that makes no difference.
fn restrict(trials: &Trials, text: &str) -> Option<Arc<Tried>> {
    let mut arguments = edit::aliasing_arguments(text, &trials.explained.kernel.name);
    arguments.first_key_value()?;
    let all = helpful(trials, Edit::Restrict(arguments.clone()))?;
    let mut best = all.clone();
    for place in arguments.clone().into_keys().rev() {
        let mut fewer = arguments.clone();
        fewer.remove(&place);
        if !fewer.is_empty()
            && let Some(tried) = helpful(trials, Edit::Restrict(fewer.clone()))
            && remedies::is_as_fast(&tried.trial, &all.trial)
        {
            (arguments, best) = (fewer, tried);
        }
    }
    Some(best)
}

/// The one loop that gains most.
fn unroll<'a>(
    trials: &Trials,
    loops: impl Iterator<Item = &'a Location>,
    count: u32,
) -> Option<Arc<Tried>> {
    let edits = loops
        .take(MOST_LOOPS)
        .map(|place| Edit::UnrollLoop(place.clone(), count));
    let helped = edits.filter_map(|edit| helpful(trials, edit));
    helped.min_by(|one, other| remedies::time(&one.trial).total_cmp(&remedies::time(&other.trial)))
}
