//! What `tune` may choose, and what it builds on. Every trial is held against the stock kernel.

use std::cmp::Ordering;

use super::rules::{Criterion, Gain, Judge, strictly};
use super::time::{self, Pace};
use crate::model::Figure::*;
use crate::model::{Kernel, Ratio, Ratios, Trial};

/// How many per cent more instructions waves are worth, unless the user says.
const USUAL_COST: f64 = 5.0;
/// A trial that takes this share of the time is built on, since small gains can add up.
const PROMISING: f64 = 0.98;

/// Allowing a high cost is no wish to pay it, where a cheaper setting does as well.
pub fn is_cheap(trial: &Trial) -> bool {
    !Judge::for_waves(None, false).is_too_heavy(trial.ratios)
}

impl Judge {
    pub fn for_time(max_cost_percent: Option<f64>) -> Judge {
        Judge {
            tolerances: strictly(&[ScratchBytes, DynamicStack, LdsBytes]),
            heeds_time: true,
            ranks_by_time: true,
            max_weight: max_cost_percent.map(|percent| 1.0 + percent / 100.0),
            ..Judge::default()
        }
    }

    pub fn for_waves(max_cost_percent: Option<f64>, trades_waves: bool) -> Judge {
        let memory = [ScratchBytes, DynamicStack, LdsBytes];
        Judge {
            tolerances: strictly(&[memory, [Occupancy, VgprSpills, SgprSpills]].concat()),
            trades: Vec::from_iter(trades_waves.then(|| (Gain::NoScratch, vec![Occupancy]))),
            max_weight: Some(1.0 + max_cost_percent.unwrap_or(USUAL_COST) / 100.0),
            criteria: [ScratchBytes, Occupancy].map(Criterion::Better).into(),
            ..Judge::default()
        }
    }

    /// Whether a trial is within the limits.
    pub fn accepts(&self, stock: &Kernel, trial: &Trial) -> bool {
        let ruling = self.compare(&stock.figures, trial.figures(), trial.ratios);
        ruling.is_harmless() && !ruling.costs_too_much
    }

    /// A build has the passes without a tuning, so no limit on instructions brings back scratch that they end.
    pub fn accepts_passes(mut self, stock: &Kernel, with_passes: &Trial) -> bool {
        self.pays_for_memory = true;
        self.accepts(stock, with_passes)
    }

    /// Whether a search that began at `start` may end at `trial`.
    pub fn allows(&self, stock: &Kernel, start: &Trial, trial: &Trial) -> bool {
        // No gain within the model's error is worth scratch that the passes had ended.
        let since_start = self.compare(start.figures(), trial.figures(), Ratios::default());
        (!self.ranks_by_time || since_start.is_harmless()) && self.accepts(stock, trial)
    }

    /// Whether `new` is enough better to be taken.
    pub fn is_gain(&self, new: &Trial, old: &Trial) -> bool {
        if !self.ranks_by_time {
            return self.prefers(new.figures(), old.figures());
        }
        let times = new.ratios.time.zip(old.ratios.time);
        let ends_scratch = old.figures().uses_scratch() && !new.figures().uses_scratch();
        let is_free = |time: Ratio| time.most().max(time.alone) <= 1.0 + time::ROUNDING;
        times.is_some_and(|(new, old)| {
            time::is_gain(new.over(old)) || ends_scratch && is_free(new.over(old))
        })
    }

    /// Puts the better of two trials first.
    pub fn order(&self, one: &Trial, other: &Trial) -> Ordering {
        let price = |trial: &Trial| match self.ranks_by_time {
            true => trial.time_ratio().unwrap_or(f64::INFINITY),
            false => trial.ratios.weight.unwrap_or(f64::INFINITY),
        };
        let by_rank = self.rank(one.figures()).cmp(&self.rank(other.figures()));
        by_rank.then(price(one).total_cmp(&price(other)))
    }

    /// Whether later moves should build on `trial`, in place of `base`. `can_go_on` says that it has more to gain.
    pub fn is_progress(
        &self,
        stock: &Kernel,
        [start, base, trial]: [&Trial; 3],
        can_go_on: bool,
    ) -> bool {
        let (before, after) = (base.figures(), trial.figures());
        // This order is finer, so that it also shows progress towards a step.
        let mut finer = Judge::for_waves(None, false);
        finer
            .criteria
            .extend([VgprSpills, Vgpr, SgprSpills, Sgpr].map(Criterion::Better));
        let frees_registers = finer.prefers(after, before);
        if self.is_too_heavy(trial.ratios) {
            return false;
        }
        if self.ranks_by_time {
            let is_on_the_way = frees_registers && after.occupancy <= before.occupancy;
            return trial
                .time_ratio()
                .zip(base.time_ratio())
                .is_some_and(|(new, old)| {
                    new / old <= PROMISING && self.allows(stock, start, trial)
                        || is_on_the_way && Pace::of(new / old) != Pace::Slower
                });
        }
        // Nothing built on that could be chosen, since later moves hardly free SGPRs.
        let starts_spills = stock.figures.sgpr_spills == Some(0) && after.sgpr_spills > Some(0);
        let is_worth_its_cost = is_cheap(trial) || self.prefers(after, before) && can_go_on;
        frees_registers && is_worth_its_cost && !starts_spills
    }

    /// Whether only its instructions rule `trial` out, though it is faster than `best`, has more waves or ends the scratch.
    pub fn regrets(&self, stock: &Kernel, best: &Trial, trial: &Trial) -> bool {
        let (chosen, after) = (best.figures(), trial.figures());
        let ends_scratch = chosen.uses_scratch() && !after.uses_scratch();
        let ruling = self.compare(&stock.figures, after, trial.ratios);
        ruling.is_harmless()
            && self.is_gain(trial, best)
            && (self.ranks_by_time || ends_scratch || after.occupancy > chosen.occupancy)
    }
}

/// The first is the untuned build. It comes last, after those that took less time, the fastest first.
pub fn by_measured_time(mut timed: Vec<(f64, Trial)>) -> Vec<Trial> {
    let (to_beat, untuned) = timed.remove(0);
    timed.retain(|(time, _)| *time < to_beat);
    timed.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    timed
        .into_iter()
        .map(|(_, trial)| trial)
        .chain([untuned])
        .collect()
}
