//! One estimate for all of a kernel's launches.

use serde::{Deserialize, Serialize};

use crate::assumption::Assumption;
use crate::given::DEFAULTS;
use crate::grid::rounded;
use crate::result::Estimate;

/// Samples whose times lie this close together leave no doubt of the launches that they stand for.
const ALIKE: f64 = 1.02;
/// A launch with this share of the time adds its kinds of slowdown to those of the costliest.
const NOTABLE: f64 = 0.2;

/// How often a launch is made.
#[derive(Clone, Copy, Debug)]
pub struct Calls {
    /// It has a fraction where a trace's calls are shared out among recorded launches.
    pub count: f64,
    /// Whether some of those are of other launches, of about its size.
    pub is_sample: bool,
}

/// Stored files have these keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Total {
    pub calls: u64,
    pub seconds: f64,
    /// Under each of the other defaults.
    pub alternatives: Vec<Option<f64>>,
}

/// That of the launch whose calls take the most time, with the total of all. There is at least one.
pub fn of_launches(mut launches: Vec<(Estimate, Calls)>) -> Estimate {
    let cost = |(estimate, calls): &(Estimate, Calls)| {
        estimate.timing.seconds.unwrap_or(0.0) * calls.count
    };
    launches.sort_by(|one, other| cost(other).total_cmp(&cost(one)));
    let count = |is_counted: fn(&Estimate) -> bool| {
        let counted = launches.iter().filter(|(estimate, _)| is_counted(estimate));
        counted.map(|(_, calls)| calls.count).sum::<f64>()
    };
    let (calls, with_grid) = (count(|_| true), count(|estimate| estimate.grid.is_some()));
    // Calls with no grid are taken to be like the rest.
    let total = |alternative: Option<usize>| {
        let seconds = launches
            .iter()
            .filter(|(estimate, _)| estimate.grid.is_some())
            .map(|(estimate, calls)| {
                let other = alternative.and_then(|at| estimate.alternatives.get(at).copied());
                Some(other.unwrap_or(Some(estimate.timing))?.seconds? * calls.count)
            });
        Some(rounded(seconds.sum::<Option<f64>>()? * calls / with_grid)).filter(|_| with_grid > 0.0)
    };
    let mut whole = launches[0].0.clone();
    whole.total = total(None).map(|seconds| Total {
        calls: calls.round() as u64,
        seconds,
        alternatives: (0..DEFAULTS.len() - 1).map(Some).map(total).collect(),
    });
    let all: f64 = launches.iter().map(cost).sum();
    for launch @ (other, _) in &launches[1..] {
        for assumption in &other.assumed {
            whole.assume(
                assumption.clone(),
                format!("Another of its launches assumes {}.", assumption.noun()),
            );
        }
        let kinds = Vec::from_iter(
            whole
                .slowdowns
                .iter()
                .filter(|own| own.matters)
                .map(|own| own.kind),
        );
        let new = other
            .slowdowns
            .iter()
            .filter(|found| found.matters && !kinds.contains(&found.kind));
        whole
            .slowdowns
            .extend(new.filter(|_| cost(launch) >= NOTABLE * all).cloned());
    }
    let samples = launches.iter().filter(|(_, calls)| calls.is_sample);
    let times = samples.map(|(estimate, _)| estimate.timing.time());
    if times.clone().fold(0.0, f64::max) > ALIKE * times.fold(f64::INFINITY, f64::min) {
        whole.assume(
            Assumption::Launches,
            "It is launched in too many ways to keep all, so its total is from a sample.".into(),
        );
    }
    whole
}

impl Estimate {
    fn assume(&mut self, assumption: Assumption, sentence: String) {
        if !self.assumed.contains(&assumption) {
            self.assumed.push(assumption);
            self.detail
                .iter_mut()
                .for_each(|detail| detail.assumptions.push(sentence.clone()));
        }
    }
}
