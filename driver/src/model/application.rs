//! A whole program's time on the GPU: each kernel's share, and what ran that is not among the kernels.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::observed::{Observed, Source};
use super::{Kernel, readable_name};

/// An estimate that is off by more than this factor is pointed out.
pub const LARGE_GAP: f64 = 2.0;

#[derive(Clone, Debug, Serialize)]
pub struct Application {
    /// The one that it ran on, or else one that it has kernels for.
    pub target: String,
    pub total_seconds: f64,
    /// The part of that which a trace has.
    pub measured_seconds: f64,
    pub measured_on: Option<String>,
    /// Whether a trace is from another processor than `target`.
    #[serde(skip)]
    pub is_measured_elsewhere: bool,
    /// Kernels that are launched, and have neither a measured time nor an estimate.
    pub untimed_kernels: usize,
    /// The costliest first.
    pub unmatched: Vec<Unmatched>,
    pub caveats: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unmatched {
    pub name: String,
    pub calls: u64,
    /// Only a trace has these.
    pub total_seconds: Option<f64>,
    pub share: Option<f64>,
}

impl Kernel {
    pub fn calls(&self) -> Option<u64> {
        let stored = || Some(self.estimate()?.total.as_ref()?.calls);
        self.usage
            .as_ref()
            .map(|usage| usage.calls())
            .or_else(stored)
    }

    /// For all of its calls.
    pub fn estimated_seconds(&self) -> Option<f64> {
        Some(self.estimate()?.total.as_ref()?.seconds)
    }

    pub fn measured_seconds(&self) -> Option<f64> {
        self.usage.as_ref()?.measured_seconds
    }

    /// Measured, or else estimated.
    pub fn total_seconds(&self) -> Option<f64> {
        self.measured_seconds().or(self.estimated_seconds())
    }

    /// The estimate over the measured time, if they are far apart.
    pub fn gap(&self) -> Option<f64> {
        let ratio = self.estimated_seconds()? / self.measured_seconds()?;
        (ratio.is_normal() && !(1.0 / LARGE_GAP..=LARGE_GAP).contains(&ratio)).then_some(ratio)
    }

    /// Sorts the costliest first: by the total, or else by the time of one grid or one work-group.
    pub fn by_time(&self) -> impl Ord + use<> {
        let timing = self.estimate().map(|estimate| estimate.timing);
        let times = [
            self.total_seconds(),
            self.calls().map(|calls| calls as f64),
            timing.and_then(|own| own.seconds),
            timing.map(|own| own.cycles),
        ];
        std::cmp::Reverse(times.map(|time| time.map(f64::to_bits)))
    }
}

impl Application {
    /// It also gives each kernel its share, of the time on its own target. A copy of a kernel has none.
    pub fn of(observed: &Observed, kernels: Vec<&mut Kernel>) -> Application {
        let mut by_target = BTreeMap::<String, Vec<&mut Kernel>>::new();
        for kernel in kernels {
            by_target
                .entry(kernel.target.clone())
                .or_default()
                .push(kernel);
        }
        let all = by_target
            .into_iter()
            .map(|(target, kernels)| Application::on(target, observed, kernels));
        let is_other =
            |application: &Application| Some(&application.target) != observed.processor.as_ref();
        all.min_by_key(|application| (is_other(application), application.unmatched.len()))
            .expect("there are kernels")
    }

    fn on(target: String, observed: &Observed, mut kernels: Vec<&mut Kernel>) -> Application {
        let mut taken = HashSet::new();
        kernels.retain(|kernel| {
            let sources = kernel
                .usage
                .as_ref()
                .map_or(&[][..], |usage| &usage.sources);
            let is_first =
                !sources.is_empty() && sources.iter().all(|source| !taken.contains(source));
            taken.extend(sources.iter().filter(|_| is_first).cloned());
            is_first
        });
        let mut unmatched = Vec::new();
        for (at, traced) in observed.traced.iter().enumerate() {
            let shapes = traced
                .shapes
                .iter()
                .zip(0..)
                .filter(|&(_, place)| !taken.contains(&Source::Traced(at, place)));
            let (calls, seconds) = shapes.fold((0, 0.0), |(calls, seconds), (timed, _)| {
                (calls + timed.calls, seconds + timed.seconds)
            });
            let name = readable_name(traced.name.strip_suffix(".kd").unwrap_or(&traced.name));
            unmatched.extend((calls > 0).then_some(Unmatched {
                name,
                calls,
                total_seconds: Some(seconds),
                share: None,
            }));
        }
        // A trace has these already, under some other name.
        for (symbol, all) in observed
            .recorded
            .iter()
            .filter(|_| observed.traced.is_empty())
        {
            let left = all
                .iter()
                .zip(0..)
                .filter(|&(_, at)| !taken.contains(&Source::Recorded(symbol.clone(), at)));
            let calls = left
                .flat_map(|(recorded, _)| &recorded.launches)
                .map(|counted| counted.calls.count as u64)
                .sum();
            unmatched.extend((calls > 0).then(|| Unmatched {
                name: readable_name(symbol),
                calls,
                total_seconds: None,
                share: None,
            }));
        }
        let elsewhere: f64 = unmatched.iter().flat_map(|other| other.total_seconds).sum();
        let sum = |time: fn(&Kernel) -> Option<f64>| {
            kernels.iter().flat_map(|kernel| time(kernel)).sum::<f64>() + elsewhere + 0.0
        };
        let (total_seconds, measured_seconds) =
            (sum(Kernel::total_seconds), sum(Kernel::measured_seconds));
        let share =
            |seconds: Option<f64>| Some(seconds? / total_seconds).filter(|share| share.is_finite());
        unmatched
            .iter_mut()
            .for_each(|other| other.share = share(other.total_seconds));
        unmatched.sort_by_key(|other| {
            std::cmp::Reverse((other.total_seconds.map(f64::to_bits), other.calls))
        });
        kernels
            .iter_mut()
            .for_each(|kernel| kernel.share = share(kernel.total_seconds()));
        Application {
            is_measured_elsewhere: observed.traced_gpu.is_some()
                && observed.processor.as_ref() != Some(&target),
            target,
            total_seconds,
            measured_seconds,
            measured_on: observed.traced_gpu.clone(),
            untimed_kernels: kernels
                .iter()
                .filter(|kernel| kernel.total_seconds().is_none())
                .count(),
            unmatched,
            caveats: observed.caveats.clone(),
        }
    }
}
