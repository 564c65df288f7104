//! Chooses the trials that aim at time: `__restrict__`, and more or less unrolling.

use std::sync::Arc;

use anyhow::Result;

use super::trials::{Trials, Tried};
use crate::judge::remedies;
use crate::model::SlowdownKind::{self, LostScalarLoad, NarrowAccess, SerialLoads};
use crate::model::{Edit, Location};
use crate::toolchain::edit;

const MOST_LOOPS: usize = 8;
const MORE_UNROLLING: u32 = 8;
/// These can come from a store that may alias.
const CURED_BY_RESTRICT: [SlowdownKind; 3] = [SerialLoads, NarrowAccess, LostScalarLoad];

/// The trials that helped.
pub fn remedies(trials: &Trials) -> Result<Vec<Arc<Tried>>> {
    let (kernel, build) = (&trials.explained.kernel, trials.experiment.build);
    let has = |kinds: &[_]| kernel.slowdowns().any(|found| kinds.contains(&found.kind));
    let is_tight = kernel.figures.vgpr_spills > Some(0) || kernel.is_limited_by_registers();
    if kernel.estimate().is_none() || !build.job.optimize || !(is_tight || has(&CURED_BY_RESTRICT))
    {
        return Ok(Vec::new());
    }
    let (text, mut found) = (build.front_end_text()?, Vec::new());
    if has(&CURED_BY_RESTRICT) {
        found.extend(restrict(trials, text));
    }
    let loops = edit::loops(text, &kernel.name);
    let hottest = kernel
        .detail()
        .and_then(|detail| detail.hottest_loop.as_ref());
    if let Some(at) = hottest.and_then(|mix| mix.location.as_ref())
        && has(&[SerialLoads])
    {
        let same_line = loops.iter().filter(|place| place.line == at.line);
        found.extend(unroll(trials, same_line, MORE_UNROLLING));
    }
    if is_tight {
        found.extend(unroll(trials, loops.iter(), 1));
    }
    Ok(found)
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
