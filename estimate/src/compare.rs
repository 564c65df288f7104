//! One estimate as a multiple of another, for the same work.

use amdgpu::text::list;

use crate::given::DEFAULTS;
use crate::launch::volume;
use crate::result::{Estimate, Timing};
use crate::total::Total;

/// Two counts of results that are this close are of the same work. Skipped turns make them inexact.
const SAME_RESULTS: f64 = 1.25;

/// One build's time as a multiple of another's.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    /// Under the usual defaults: for all launches or for the grid, or else for the same results with the GPU full.
    pub whole: f64,
    /// For the grid, or else for one work-group.
    pub alone: f64,
    /// For as many threads, whatever they write.
    pub by_thread: f64,
    /// `whole` under each set of defaults, and then by another measure of work if there is doubt. NaN where unknown.
    tried: [f64; DEFAULTS.len() + 1],
}

impl Ratio {
    /// Under the assumption that is kindest to the new build.
    pub fn least(self) -> f64 {
        self.tried.into_iter().fold(self.whole, f64::min)
    }

    pub fn most(self) -> f64 {
        self.tried.into_iter().fold(self.whole, f64::max)
    }

    /// Of two builds, whose ratios are to the same third one.
    pub fn over(self, other: Ratio) -> Ratio {
        Ratio {
            whole: self.whole / other.whole,
            alone: self.alone / other.alone,
            by_thread: self.by_thread / other.by_thread,
            tried: std::array::from_fn(|at| self.tried[at] / other.tried[at]),
        }
    }
}

impl PartialEq for Ratio {
    fn eq(&self, other: &Ratio) -> bool {
        self.tried.map(f64::to_bits) == other.tried.map(f64::to_bits)
    }
}

fn is_near(one: f64, other: f64) -> bool {
    one <= SAME_RESULTS * other && other <= SAME_RESULTS * one
}

impl Estimate {
    /// What keeps it from being compared with an older one, as a clause.
    pub fn why_not_against(&self, old: &Estimate) -> Option<String> {
        let given = |side: &Estimate, other: &Estimate| {
            let own = side
                .arguments
                .iter()
                .filter(|value| !other.arguments.contains(value));
            Some(list(&Vec::from_iter(own)))
                .filter(|text| !text.is_empty())
                .unwrap_or("nothing instead".into())
        };
        let launch = |side: &Estimate| match side.grid {
            Some(grid) => format!("{} blocks of {} threads", volume(grid), volume(side.block)),
            None => "no grid".into(),
        };
        let results = |side: &Estimate| side.grid.map(|grid| volume(grid) * side.timing.results);
        let is_same_work = match results(self).zip(results(old)) {
            // The program's work is the same, however it shares that out.
            _ if self.total.is_some() && old.total.is_some() => true,
            Some((new, old)) if new > 0.0 && (new / old - 1.0).abs() <= 0.05 => true,
            Some(_) => (self.grid, self.block) == (old.grid, old.block),
            None => self.grid == old.grid,
        };
        let has_same_arguments = self.arguments.len() == old.arguments.len()
            && self
                .arguments
                .iter()
                .all(|value| old.arguments.contains(value));
        let cause = if self.model != old.model {
            "is from another version of wavefit's model".into()
        } else if self.gpu != old.gpu {
            format!("is for the {}, and the new for the {}", old.gpu, self.gpu)
        } else if !has_same_arguments {
            format!(
                "was given {}, and the new {}",
                given(old, self),
                given(self, old)
            )
        } else if !is_same_work {
            format!(
                "is for {}, and the new for {}, which is other work",
                launch(old),
                launch(self)
            )
        } else {
            return None;
        };
        Some(format!("the old estimate {cause}"))
    }

    /// `None` if the two are not for the same work.
    pub fn against(&self, old: &Estimate) -> Option<Ratio> {
        if self.why_not_against(old).is_some() {
            return None;
        }
        let threads = volume(self.block) / volume(old.block);
        let results = |new: &Timing, old: &Timing| {
            Some(new.results / old.results).filter(|ratio| ratio.is_normal())
        };
        let for_same_work = |new: &Timing, old: &Timing| {
            let work = match results(new, old) {
                _ if new.seconds.is_some() => 1.0,
                Some(results) if !is_near(results, threads) => results,
                _ => threads,
            };
            new.running() / old.running() / work
        };
        let (after, before) = (&self.timing, &old.timing);
        let totals = self.total.as_ref().zip(old.total.as_ref());
        let (plain, whole) = match totals {
            Some((new, old)) => (new.seconds / old.seconds, new.seconds / old.seconds),
            None => (
                after.running() / before.running(),
                for_same_work(after, before),
            ),
        };
        let by_thread = if after.seconds.is_some() {
            plain
        } else {
            plain / threads
        };
        let mut tried = [whole; DEFAULTS.len() + 1];
        for (at, ratio) in tried[1..DEFAULTS.len()].iter_mut().enumerate() {
            let under = |side: &Estimate| {
                side.alternatives
                    .get(at)
                    .copied()
                    .unwrap_or(Some(side.timing))
            };
            let seconds = |total: &Total| total.alternatives.get(at).copied().flatten();
            let found = match totals {
                Some((new, old)) => seconds(new).zip(seconds(old)).map(|(new, old)| new / old),
                None => under(self)
                    .zip(under(old))
                    .map(|(new, old)| for_same_work(&new, &old)),
            };
            *ratio = found.unwrap_or(f64::NAN);
        }
        tried[DEFAULTS.len()] = match results(after, before) {
            // The same grid no longer covers as much.
            Some(results)
                if self.grid.is_some() && self.grid == old.grid && results * SAME_RESULTS < 1.0 =>
            {
                plain / results
            }
            // A block that sums up what its threads read has as many results, whatever its size.
            Some(results) if is_near(results, 1.0) => by_thread,
            _ => whole,
        };
        let alone = if after.seconds.is_some() {
            plain
        } else {
            after.cycles_alone / before.cycles_alone
        };
        Some(Ratio {
            whole,
            alone,
            by_thread,
            tried,
        })
    }
}
