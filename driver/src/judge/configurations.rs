//! Which of a kernel's configurations are better than the present one.

use super::rules::{Criterion, Judge};
use super::time::HARM;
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

/// For the grid, or else for one work-group on a full GPU.
fn time(kernel: &Kernel) -> Option<f64> {
    Some(kernel.estimate()?.timing.time())
}

/// The best first.
pub fn better(present: &Kernel, mut others: Vec<Configuration>) -> Vec<Kernel> {
    let has_grid = present
        .estimate()
        .is_some_and(|estimate| estimate.grid.is_some());
    // With no grid, nothing says how many groups of another size there are.
    let is_timed = |other: &Configuration| has_grid || !other.is_resized;
    others.retain(|other| {
        let has_scratch = other.kernel.figures.scratch_bytes > Some(0);
        // With no grid, groups share no data in the cache, and their traffic can hide the cost of scratch.
        let may_gain_unseen = !has_grid && present.figures.scratch_bytes > Some(0) && !has_scratch;
        match time(&other.kernel).zip(time(present)) {
            _ if other.kernel.figures.occupancy == Some(0) => false,
            _ if !is_timed(other) => !has_scratch,
            Some((new, old)) if may_gain_unseen => new < old * (1.0 + HARM),
            Some((new, old)) => {
                // Under the least kind assumption, some gain must remain.
                let ratio = other.kernel.time_against(present);
                new < old * (1.0 - LEAST_GAIN)
                    && ratio.is_none_or(|ratio| ratio.most() * new / old < ratio.whole)
            }
            None => rank(&other.kernel) < rank(present),
        }
    });
    others.sort_by_key(|other| rank(&other.kernel));
    // Of those whose estimates are too close to tell apart, the one with the lower rank comes first.
    let mut ordered = Vec::new();
    while !others.is_empty() {
        let time = |other: &Configuration| time(&other.kernel).filter(|_| is_timed(other));
        let least = others.iter().filter_map(time).fold(f64::INFINITY, f64::min);
        let is_close = |other| time(other).is_some_and(|time| time * (1.0 - LEAST_GAIN) <= least);
        let next = others.iter().position(is_close).unwrap_or(0);
        ordered.push(others.remove(next).kernel);
    }
    ordered
}
