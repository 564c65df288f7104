//! Which of `explain`'s trials are remedies, and in what order. Each is held against the stock kernel.

use super::rules::{Criterion, Effect, Judge, strictly};
use super::time::Pace;
use crate::model::Figure::{self, *};
use crate::model::explanation::{Explained, Remedy};
use crate::model::{Kernel, Trial};

/// An edit of fewer lines is as good if it takes at most this multiple of the time.
const AS_GOOD: f64 = 1.01;

/// For the remedies of a kernel whose causes are known.
pub fn judge(explained: &Explained) -> Judge {
    let mut criteria = Vec::from([DynamicStack, ScratchBytes, LdsBytes].map(Criterion::Better));
    if !explained.has_arrays_in_memory() {
        criteria.push(Criterion::FewerSpills);
    }
    if explained.causes().is_empty() {
        criteria.push(Criterion::Better(Occupancy));
    }
    Judge {
        criteria,
        ..Judge::default()
    }
}

/// Less is better. Waves decide between equals.
pub fn final_rank(explained: &Explained, trial: &Trial) -> Vec<i64> {
    let mut judge = judge(explained);
    judge.criteria.push(Criterion::Better(Occupancy));
    judge.rank(trial.figures())
}

/// For a trial against scratch, spills or a lack of waves.
pub fn helps(explained: &Explained, trial: &Trial) -> bool {
    let is_only_for_waves = explained.causes().is_empty();
    let gains_time = (trial.ratios.time).is_none_or(|ratio| Pace::of_all(ratio) == Pace::Faster);
    judge(explained).prefers(trial.figures(), &explained.kernel.figures)
        && (gains_time || !is_only_for_waves)
}

/// Whether the kernel's worst trouble is gone, and was not just moved to LDS.
pub fn is_enough(explained: &Explained, trial: &Trial) -> bool {
    let (before, after) = (&explained.kernel.figures, trial.figures());
    let lds_to_free = explained.moved_to_lds() * u32::from(!before.uses_scratch());
    !after.uses_scratch()
        && (explained.has_arrays_in_memory() || !after.has_spills())
        && after.lds_bytes.unwrap_or(0) + lds_to_free <= before.lds_bytes.unwrap_or(0)
}

/// For a trial that aims at time.
pub fn saves_time(kernel: &Kernel, trial: &Trial) -> bool {
    trial.figures().scratch_bytes <= kernel.figures.scratch_bytes
        && trial
            .ratios
            .time
            .is_some_and(|ratio| Pace::of_all(ratio) == Pace::Faster)
}

/// Whether a smaller edit gives all that a larger one does.
pub fn is_as_fast(smaller: &Trial, larger: &Trial) -> bool {
    time(smaller) <= time(larger) * AS_GOOD
        && smaller.kernel.round_trips() <= larger.kernel.round_trips()
}

/// Less is better.
pub fn time(trial: &Trial) -> f64 {
    trial.time_ratio().unwrap_or(f64::INFINITY)
}

/// The figures that get worse, which a remedy lists as its costs.
pub fn losses(kernel: &Kernel, trial: &Trial) -> Vec<Figure> {
    let tolerances = strictly(&[Occupancy, LdsBytes, VgprSpills]);
    let judge = Judge {
        tolerances,
        ..Judge::default()
    };
    let ruling = judge.compare(&kernel.figures, trial.figures(), trial.ratios);
    ruling.figures(Effect::Loss).collect()
}

/// A remedy goes before others if its estimate is clearly lower. Otherwise the order stays.
pub fn put_fastest_first(remedies: &mut [Remedy]) {
    for at in 1..remedies.len() {
        let is_behind = |other: &&Remedy| {
            let ratios = remedies[at]
                .trial
                .time_ratio()
                .zip(other.trial.time_ratio());
            ratios.is_some_and(|(time, other)| Pace::of(time / other) == Pace::Faster)
        };
        let passed = remedies[..at].iter().rev().take_while(is_behind).count();
        remedies[at - passed..=at].rotate_right(1);
    }
}

/// One that costs time is only worth showing if nothing else removes as much scratch.
pub fn drop_the_outdone(remedies: &mut Vec<Remedy>) {
    let is_slower = |remedy: &Remedy| remedy.trial.time_ratio().map(Pace::of) == Some(Pace::Slower);
    let scratch = |remedy: &Remedy| remedy.trial.figures().scratch_bytes;
    let least = remedies
        .iter()
        .filter(|remedy| !is_slower(remedy))
        .map(scratch)
        .min();
    remedies
        .retain(|remedy| !is_slower(remedy) || least.is_none_or(|least| scratch(remedy) < least));
}
