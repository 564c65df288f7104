//! Which of a kernel's configurations are better than the present one.

use super::rules::{Criterion, Judge};
use super::time::{HARM, Pace};
use crate::model::Figure::{Occupancy, ScratchBytes};
use crate::model::Kernel;

/// Twice what other commands ask of a gain, because the estimate ranks configurations less well: see docs/figures.md.
const LEAST_GAIN: f64 = 0.1;

pub struct Configuration {
    pub kernel: Kernel,
    /// Whether one of its work-groups does another amount of work than the present one's.
    pub is_resized: bool,
}

/// Less is better. This is the `rank` of a report's JSON.
pub fn rank(kernel: &Kernel) -> Vec<i64> {
    let [scratch, waves] = [ScratchBytes, Occupancy].map(Criterion::Better);
    let criteria = vec![Criterion::Launching, scratch, waves];
    Judge {
        criteria,
        ..Judge::default()
    }
    .rank(&kernel.figures)
}

impl Configuration {
    /// Its time over the present one's: for the grid, or else for the same results on a full GPU.
    fn time_over(&self, present: &Kernel) -> Option<f64> {
        let (new, old) = (self.kernel.estimate()?, present.estimate()?);
        // With no grid, only their results say how many groups of another size there are.
        match self.is_resized && old.grid.is_none() {
            true => Some(new.against(old)?.whole),
            false => Some(new.timing.time() / old.timing.time()),
        }
    }

    fn beats(&self, present: &Kernel) -> bool {
        let (new, old) = (&self.kernel.figures, &present.figures);
        if new.occupancy == Some(0) || old.occupancy == Some(0) {
            return new.occupancy != Some(0);
        }
        if present.estimate().is_none() {
            return rank(&self.kernel) < rank(present);
        }
        let Some(time) = self.time_over(present) else {
            return false;
        };
        // Under the least kind assumption, some gain must remain.
        let ratio = self.kernel.time_against(present);
        let is_sure = ratio.is_none_or(|ratio| ratio.most() * time < ratio.whole);
        time < 1.0 - LEAST_GAIN && is_sure || time < 1.0 + HARM && self.ends_costly_scratch(present)
    }

    /// With no grid, groups share no data in the cache, and on a full GPU their traffic hides the cost of scratch.
    /// One group alone shows it.
    fn ends_costly_scratch(&self, present: &Kernel) -> bool {
        let [new, old] = [&self.kernel, present].map(|side| side.figures.scratch_bytes);
        let has_no_grid = present.estimate().is_some_and(|own| own.grid.is_none());
        let time = match self.is_resized {
            true => self.time_over(present),
            false => self.kernel.time_against(present).map(|ratio| ratio.alone),
        };
        has_no_grid && old > Some(0) && new == Some(0) && time.map(Pace::of) == Some(Pace::Faster)
    }
}

/// The best first.
pub fn better(present: &Kernel, mut others: Vec<Configuration>) -> Vec<Kernel> {
    others.retain(|other| other.beats(present));
    others.sort_by_key(|other| rank(&other.kernel));
    // A kernel that cannot launch has no time, so one that does the same work stands in for it.
    let timed = others
        .iter()
        .filter(|other| other.kernel.estimate().is_some());
    let measure = match timed.min_by_key(|other| other.is_resized) {
        Some(other) if present.estimate().is_none() => other.kernel.clone(),
        _ => present.clone(),
    };
    let time = |other: &Configuration| other.time_over(&measure);
    // Of those whose estimates are too close to tell apart, the one with the lower rank comes first.
    let mut ordered = Vec::new();
    while !others.is_empty() {
        let least = others.iter().filter_map(time).fold(f64::INFINITY, f64::min);
        let is_close = |other| time(other).is_some_and(|time| time * (1.0 - LEAST_GAIN) <= least);
        let next = others.iter().position(is_close).unwrap_or(0);
        ordered.push(others.remove(next).kernel);
    }
    ordered
}
