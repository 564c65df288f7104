//! One kernel's search: which settings to try next, and which result to choose.
//!
//! It climbs. Each move is tried on top of those that have helped so far. The limit is a number of
//! trials, so the answer does not depend on how busy the machine is.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use amdgpu::setting::{MAX_RECOMPUTED, Setting};

use super::limits::Limits;
use super::moves::{self, Hints, Move, is_limited_by_registers, named, spills_to_memory};
use crate::judge::{Cost, Judge, Pace, Times};
use crate::model::tuning::Candidate;
use crate::model::{Figures, Kernel, Timing};

/// The pass works from an estimate, so it is asked for a little more than is needed.
const SPARE_VGPRS: u32 = 2;
/// A trial that takes this share of the time is built on, since small gains can add up.
const PROMISING: f64 = 0.98;

/// A search for time stops freeing registers after so many trials in a row that led nowhere.
const MAX_IDLE: usize = 4;

/// One build of the kernel.
#[derive(Clone)]
pub struct Trial {
    pub candidate: Candidate,
    /// Against stock. Absent where there is no estimate.
    pub time: Option<Times>,
    pub timing: Option<Arc<Timing>>,
}

impl Trial {
    pub fn after(&self) -> &Figures {
        &self.candidate.after
    }

    pub fn cost(&self) -> Cost {
        Cost {
            instructions: Some(self.candidate.cost),
            time: self.time,
        }
    }

    pub fn scored(&self) -> (&Figures, Cost) {
        (self.after(), self.cost())
    }
}

pub struct Search<'a> {
    /// The stock kernel.
    pub kernel: Kernel,
    limits: &'a Limits,
    judge: Judge,
    /// Whether a setting has any effect with this compiler.
    is_possible: &'a dyn Fn(Setting) -> bool,
    callee_vgprs: u32,
    /// What there is without a search: stock, or the passes where they do no harm.
    start: Trial,
    /// The settings that later moves add to.
    base: Trial,
    moves: VecDeque<Move>,
    /// What an earlier search chose. If that still holds, it ends this one.
    known: Option<Vec<Setting>>,
    pub trials: Vec<Trial>,
    /// How many moves against pressure there have been since the last progress.
    idle: usize,
    /// All that has been asked for, whether or not it compiled.
    asked: Vec<Vec<Setting>>,
}

/// Allowing a high cost is no wish to pay it, where a cheaper setting does as well.
fn is_cheap(trial: &Trial) -> bool {
    let usual = Judge::for_waves(None, false);
    !usual
        .compare(trial.after(), trial.after(), trial.cost())
        .costs_too_much
}

impl<'a> Search<'a> {
    pub fn new(
        kernel: Kernel,
        start: Trial,
        is_possible: &'a dyn Fn(Setting) -> bool,
        hints: Hints,
        limits: &'a Limits,
    ) -> Search<'a> {
        let judge = limits.judge(start.time.is_some());
        let timing = start.timing.as_deref().filter(|_| judge.ranks_by_time());
        let has_switches = is_possible(Setting::Recompute(1));
        Search {
            moves: moves::plan(
                &kernel,
                (start.after(), timing),
                &hints,
                limits,
                has_switches,
            ),
            kernel,
            limits,
            judge,
            is_possible,
            callee_vgprs: hints.callee_vgprs,
            base: start.clone(),
            start,
            known: None,
            idle: 0,
            trials: Vec::new(),
            asked: Vec::new(),
        }
    }

    /// Takes over the answer of an earlier search of the same kernel.
    pub fn resume(&mut self, settings: Vec<Setting>) {
        self.known = Some(settings);
    }

    /// Whether its choice is that of an earlier search.
    pub fn is_resumed(&self) -> bool {
        self.known.as_ref() == Some(&self.best().candidate.settings)
    }

    /// Whether it had anything to try, now or earlier.
    pub fn has_searched(&self) -> bool {
        !self.asked.is_empty() || self.known.is_some()
    }

    /// The next settings to measure, if any are worth it.
    pub fn next(&mut self) -> Option<Vec<Setting>> {
        if self.is_resumed() {
            return None;
        }
        if let Some(known) = self.known.clone().filter(|_| self.asked.is_empty()) {
            self.asked.push(known.clone());
            return Some(known);
        }
        while self.asked.len() < self.limits.trials {
            let next = self.moves.pop_front()?;
            let is_against_pressure = !matches!(next, Move::Add(_) | Move::AgainstScratch(_));
            let Some(added) = self.settings_for(next) else {
                continue;
            };
            let is_kept = |old: &&Setting| {
                let needs_passes = added.iter().any(|new| new.needs_passes());
                !(added.iter().any(|new| new.replaces(**old))
                    || **old == Setting::NoPasses && needs_passes)
            };
            let kept = self.base.candidate.settings.iter().filter(is_kept);
            let mut settings = Vec::from_iter(kept.chain(&added).copied());
            settings.sort();
            settings.dedup();
            if !self.asked.contains(&settings) && added.into_iter().all(self.is_possible) {
                self.asked.push(settings.clone());
                self.idle += usize::from(is_against_pressure);
                return Some(settings);
            }
        }
        None
    }

    /// Absent if the move has nothing to gain by now.
    fn settings_for(&self, next: Move) -> Option<Vec<Setting>> {
        let (best, base) = (self.best(), self.base.after());
        let is_too_dear = !self.judge.ranks_by_time() && !is_cheap(best);
        let is_short = self.shortfall(best.after()).is_some() || is_too_dear;
        match next {
            Move::Add(added) => Some(added),
            Move::AgainstScratch(setting) => best.after().uses_scratch().then(|| vec![setting]),
            _ if !is_short || self.judge.ranks_by_time() && self.idle >= MAX_IDLE => None,
            Move::AgainstPressure(added) => Some(added),
            Move::AskForWaves => {
                let (_, waves) = self.with(best.after()).next_step()?;
                (!base.has_spills()).then(|| vec![Setting::WavesPerEu(waves)])
            }
            Move::Recompute => {
                let vgprs = self.shortfall(base).filter(|&vgprs| vgprs > 0)?;
                let recompute = Setting::Recompute((vgprs + SPARE_VGPRS).min(MAX_RECOMPUTED));
                Some(vec![recompute, named("no-machine-licm")[0]])
            }
        }
    }

    pub fn record(&mut self, trial: Trial) {
        let mut settings = trial.candidate.settings.iter();
        let asks_for_waves = settings.any(|each| matches!(each, Setting::WavesPerEu(2..)));
        if !asks_for_waves && self.is_progress(&trial) {
            (self.base, self.idle) = (trial.clone(), 0);
        }
        // A compiler that gave one step for the asking often gives the next.
        if asks_for_waves && self.beats(&trial, self.best()) {
            self.moves.push_front(Move::AskForWaves);
            self.idle = 0;
        }
        self.trials.push(trial);
    }

    /// Whether later moves should build on it.
    fn is_progress(&self, trial: &Trial) -> bool {
        let (base, after) = (self.base.after(), trial.after());
        let frees_registers = Judge::for_progress().prefers(after, base);
        if self
            .judge
            .compare(after, after, trial.cost())
            .costs_too_much
        {
            return false;
        }
        if self.judge.ranks_by_time() {
            let ratio = trial
                .time
                .zip(self.base.time)
                .map(|(new, old)| new.whole / old.whole);
            let is_on_the_way = |ratio| {
                frees_registers
                    && after.occupancy <= base.occupancy
                    && Pace::of(ratio) != Pace::Slower
            };
            return ratio.is_some_and(|ratio| {
                ratio <= PROMISING && self.is_allowed(trial) || is_on_the_way(ratio)
            });
        }
        // Nothing built on that could be chosen, since later moves hardly free SGPRs.
        let starts_spills =
            self.kernel.figures.sgpr_spills == Some(0) && after.sgpr_spills > Some(0);
        let is_worth_its_cost =
            is_cheap(trial) || self.judge.prefers(after, base) && self.shortfall(after).is_some();
        frees_registers && is_worth_its_cost && !starts_spills
    }

    /// The kernel as it would be with those figures.
    fn with(&self, figures: &Figures) -> Kernel {
        let mut kernel = Kernel {
            target: self.kernel.target.clone(),
            figures: figures.clone(),
            allocation: self.kernel.allocation.clone(),
            ..Kernel::default()
        };
        if let Some(own) = &mut kernel.allocation {
            (own.reserved_vgpr, own.reserved_sgpr) = (0, 0);
        }
        kernel.set_launch(self.kernel.launch);
        kernel
    }

    /// The VGPRs that must go to end the spills, or else for the next step. Absent if no setting
    /// could gain anything.
    fn shortfall(&self, figures: &Figures) -> Option<u32> {
        if spills_to_memory(figures) {
            return figures.vgpr_spills;
        }
        let kernel = self.with(figures);
        let (step, _) = kernel.next_step()?;
        let is_reachable = figures.vgpr?.saturating_sub(step.vgpr) >= self.callee_vgprs;
        (is_reachable && is_limited_by_registers(&kernel)).then_some(step.vgpr)
    }

    fn order(&self, a: &Trial, b: &Trial) -> Ordering {
        self.judge.order(a.scored(), b.scored())
    }

    fn is_allowed(&self, trial: &Trial) -> bool {
        let against = |old, cost| self.judge.compare(old, trial.after(), cost);
        // No gain within the model's error is worth scratch that the passes had ended.
        let keeps_gains = !self.judge.ranks_by_time()
            || against(self.start.after(), Cost::default()).is_harmless();
        keeps_gains && against(&self.kernel.figures, trial.cost()).is_acceptable()
    }

    fn beats(&self, trial: &Trial, other: &Trial) -> bool {
        self.is_allowed(trial) && self.judge.is_gain(trial.scored(), other.scored())
    }

    /// Those that may be chosen and gain something, best first, and last of all the start.
    pub fn ranked(&self) -> Vec<&Trial> {
        let gains = |each: &&Trial| self.beats(each, &self.start);
        let mut ranked = Vec::from_iter(self.trials.iter().filter(gains));
        ranked.sort_by(|a, b| self.order(a, b));
        ranked.push(&self.start);
        ranked
    }

    pub fn best(&self) -> &Trial {
        self.ranked()[0]
    }

    /// The best that only its instructions rule out, if that is faster, has more waves or ends the scratch.
    pub fn too_costly(&self) -> Option<&Trial> {
        let best = self.best();
        let is_missed = |each: &&Trial| {
            let ends_scratch = best.after().uses_scratch() && !each.after().uses_scratch();
            let ruling = self
                .judge
                .compare(&self.kernel.figures, each.after(), each.cost());
            ruling.is_harmless()
                && self.judge.is_gain(each.scored(), best.scored())
                && (self.judge.ranks_by_time()
                    || ends_scratch
                    || each.after().occupancy > best.after().occupancy)
        };
        self.trials
            .iter()
            .filter(is_missed)
            .min_by(|a, b| self.order(a, b))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trial(settings: Vec<Setting>, vgpr_spills: u32, sgpr_spills: u32) -> Trial {
        let after = Figures {
            scratch_bytes: Some(4 * vgpr_spills),
            vgpr_spills: Some(vgpr_spills),
            sgpr_spills: Some(sgpr_spills),
            ..Figures::default()
        };
        let candidate = Candidate {
            settings,
            after,
            cost: 1.0,
        };
        Trial {
            candidate,
            time: None,
            timing: None,
        }
    }

    #[test]
    fn later_trials_build_on_one_that_helped_unless_it_spills_sgprs() {
        for (sgpr_spills, is_built_on) in [(0, true), (200, false)] {
            let (limits, start) = (Limits::default(), trial(Vec::new(), 20, 0));
            let kernel = Kernel {
                figures: start.after().clone(),
                ..Kernel::default()
            };
            let mut search = Search::new(kernel, start, &|_| true, Hints::default(), &limits);
            let first = search.next().unwrap();
            search.record(trial(first.clone(), 10, sgpr_spills));
            assert_eq!(search.next().unwrap().contains(&first[0]), is_built_on);
        }
    }
}
