//! One kernel's search: which settings to try next, and which result to choose.
//!
//! It climbs. Each move is tried on top of those that have lowered the pressure so far. The limit
//! is a number of trials, so the answer does not depend on how busy the machine is.

use std::cmp::Ordering;
use std::collections::VecDeque;

use amdgpu::setting::{MAX_RECOMPUTED, SWITCHES, Setting};

use super::limits::Limits;
use crate::judge::Judge;
use crate::model::pressure::HolderKind;
use crate::model::tuning::Candidate;
use crate::model::{Figures, Kernel, Resource};

/// The pass works from an estimate, so it is asked for a little more than is needed.
const SPARE_VGPRS: u32 = 2;

/// Each is tried on top of the moves that have helped.
enum Move {
    Add(Vec<Setting>),
    /// Ask the compiler for the next step.
    AskForWaves,
    /// Compute again as many values as the next step needs.
    Recompute,
}

/// What the first build of a kernel shows about the settings that could help it.
pub struct Hints {
    /// The most registers that an array which the passes left in memory would take.
    pub largest_array: Option<u32>,
    /// Settings bind only the kernel, so none gets it under the VGPRs of what it calls.
    pub callee_vgprs: u32,
}

pub struct Search<'a> {
    /// The stock kernel.
    pub kernel: Kernel,
    limits: &'a Limits,
    judge: Judge,
    /// Whether a setting has any effect with this compiler.
    is_possible: &'a dyn Fn(Setting) -> bool,
    callee_vgprs: u32,
    /// How many moves, from the first on, are against scratch of any kind.
    first_moves: usize,
    /// What there is without a search: stock, or the passes where they do no harm.
    start: Candidate,
    /// The settings with the lowest pressure so far.
    base: Candidate,
    moves: VecDeque<Move>,
    pub trials: Vec<Candidate>,
    /// All that has been asked for, whether or not it compiled.
    asked: Vec<Vec<Setting>>,
}

fn named(names: &str) -> Vec<Setting> {
    names
        .split(' ')
        .map(|name| name.parse().expect("the name of a setting"))
        .collect()
}

/// Whether registers, and nothing else, keep it from the next step.
pub fn is_limited_by_registers(kernel: &Kernel) -> bool {
    let mut limits = kernel
        .occupancy_limit
        .iter()
        .flat_map(|limit| &limit.limited_by);
    kernel.next_step().is_some()
        && limits.all(|each| matches!(each, Resource::Vgpr | Resource::Sgpr))
}

/// SGPRs spill to VGPRs, and only those to memory.
fn spills_to_memory(figures: &Figures) -> bool {
    figures.uses_scratch() && figures.vgpr_spills > Some(0)
}

/// Allowing a high cost is no wish to pay it, where a cheaper setting does as well.
fn is_cheap(candidate: &Candidate) -> bool {
    Limits::default().afford(candidate)
}

impl<'a> Search<'a> {
    pub fn new(
        kernel: Kernel,
        start: Candidate,
        is_possible: &'a dyn Fn(Setting) -> bool,
        hints: Hints,
        limits: &'a Limits,
    ) -> Search<'a> {
        let figures = &start.after;
        let mut moves = VecDeque::new();
        let allowed = kernel
            .allocation
            .as_ref()
            .map(|own| (own.min_workgroup_size, own.max_workgroup_size));
        if let Some(size) = kernel.launch.block_size
            && allowed.is_some_and(|(fewest, most)| fewest == 1 && size < most)
            && figures.uses_scratch()
        {
            moves.push_back(Move::Add(vec![Setting::BlockSize(size)]));
        }
        let largest_array = hints.largest_array.filter(|_| figures.uses_scratch());
        moves.extend(largest_array.map(|elements| Move::Add(vec![Setting::MaxElements(elements)])));
        if spills_to_memory(figures) && limits.trade_waves {
            moves.push_back(Move::Add(vec![Setting::WavesPerEu(1)]));
        }
        let mut search = Search {
            kernel,
            limits,
            judge: limits.judge(),
            is_possible,
            callee_vgprs: hints.callee_vgprs,
            first_moves: moves.len(),
            base: start.clone(),
            start,
            moves,
            trials: Vec::new(),
            asked: Vec::new(),
        };
        if search.shortfall(&search.start.after).is_some() {
            (search.moves).extend(against_pressure(
                &search.kernel,
                is_possible(Setting::Recompute(1)),
            ));
        }
        search
    }

    /// The next settings to measure, if any are worth it.
    pub fn next(&mut self) -> Option<Vec<Setting>> {
        while self.asked.len() < self.limits.trials && !self.is_done() {
            let added = match self.moves.pop_front()? {
                Move::Add(added) => added,
                Move::AskForWaves => match self.with(&self.best().after).next_step() {
                    Some((_, waves)) if !self.base.after.has_spills() => {
                        vec![Setting::WavesPerEu(waves)]
                    }
                    _ => continue,
                },
                Move::Recompute => match self.shortfall(&self.base.after) {
                    Some(vgprs @ 1..) => {
                        let recompute =
                            Setting::Recompute((vgprs + SPARE_VGPRS).min(MAX_RECOMPUTED));
                        vec![recompute, named("no-machine-licm")[0]]
                    }
                    _ => continue,
                },
            };
            let is_kept = |old: &&Setting| {
                let is_replaced = |new| {
                    !matches!(new, &Setting::Switch(_))
                        && std::mem::discriminant(new) == std::mem::discriminant(*old)
                };
                let needs_passes = matches!(added[0], Setting::MaxElements(_));
                !(added.iter().any(is_replaced) || **old == Setting::NoPasses && needs_passes)
            };
            let kept = self.base.settings.iter().filter(is_kept);
            let mut settings = Vec::from_iter(kept.chain(&added).copied());
            settings.sort();
            settings.dedup();
            if !self.asked.contains(&settings) && added.into_iter().all(self.is_possible) {
                self.asked.push(settings.clone());
                return Some(settings);
            }
        }
        None
    }

    pub fn record(&mut self, trial: Candidate) {
        let asks_for_waves = trial
            .settings
            .iter()
            .any(|each| matches!(each, Setting::WavesPerEu(2..)));
        if !asks_for_waves && self.is_progress(&trial) {
            self.base = trial.clone();
        }
        // A compiler that gave one step for the asking often gives the next.
        if asks_for_waves && self.beats(&trial, self.best()) {
            self.moves.push_front(Move::AskForWaves);
        }
        self.trials.push(trial);
    }

    /// Whether later moves should build on it.
    fn is_progress(&self, trial: &Candidate) -> bool {
        let (base, after) = (&self.base.after, &trial.after);
        // Nothing built on that could be chosen, since later moves hardly free SGPRs.
        let starts_spills =
            self.kernel.figures.sgpr_spills == Some(0) && after.sgpr_spills > Some(0);
        let is_worth_its_cost =
            is_cheap(trial) || self.judge.prefers(after, base) && self.shortfall(after).is_some();
        self.limits.judge().for_progress().prefers(after, base)
            && self.limits.afford(trial)
            && is_worth_its_cost
            && !starts_spills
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

    fn is_done(&self) -> bool {
        let best = self.best();
        let has_more_to_try = best.after.uses_scratch() && self.asked.len() < self.first_moves;
        !has_more_to_try && is_cheap(best) && self.shortfall(&best.after).is_none()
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

    fn order(&self, a: &Candidate, b: &Candidate) -> Ordering {
        self.judge.order((&a.after, a.cost), (&b.after, b.cost))
    }

    fn beats(&self, trial: &Candidate, other: &Candidate) -> bool {
        self.limits.allow(&self.kernel.figures, trial)
            && self.judge.prefers(&trial.after, &other.after)
    }

    /// Those that may be chosen and gain something, best first, and last of all the start.
    pub fn ranked(&self) -> Vec<&Candidate> {
        let gains = |each: &&Candidate| self.beats(each, &self.start);
        let mut ranked = Vec::from_iter(self.trials.iter().filter(gains));
        ranked.sort_by(|a, b| self.order(a, b));
        ranked.push(&self.start);
        ranked
    }

    pub fn best(&self) -> &Candidate {
        self.ranked()[0]
    }

    /// The best that only its cost rules out, if that has more waves or ends the scratch.
    pub fn too_costly(&self) -> Option<&Candidate> {
        let best = &self.best().after;
        let is_missed = |each: &&Candidate| {
            let ends_scratch = best.uses_scratch() && !each.after.uses_scratch();
            (self.judge.compare(&self.kernel.figures, &each.after, None)).is_harmless()
                && self.judge.prefers(&each.after, best)
                && (ends_scratch || each.after.occupancy > best.occupancy)
        };
        self.trials
            .iter()
            .filter(is_missed)
            .min_by(|a, b| self.order(a, b))
    }
}

/// Those that helped most corpus kernels come first. A new switch is tried before these, until it is given a place.
const ORDER: &str = "recompute, waves, no-slsr, scheduler=iterative-minreg, no-clauses no-clustering, \
    no-scheduler, waves, anchor, recompute, waves, no-vectorizer, scheduler=iterative-maxocc, \
    no-machine-licm sink, no-machine-cse";
/// Before that comes what the kernel's peak suggests: what loops hoist, or else what the scheduler does.
const FIRST_IN_A_LOOP: &str = "waves, no-machine-licm trackers, no-lsr";
const FIRST_ELSEWHERE: &str = "waves, trackers";
const WITHOUT_SWITCHES: &str =
    "waves, scheduler=iterative-minreg, waves, scheduler=iterative-maxocc";

fn against_pressure(kernel: &Kernel, has_switches: bool) -> Vec<Move> {
    let mut holders = kernel.pressure.iter().flat_map(|each| &each.holders);
    let is_in_loop =
        holders.any(|each| matches!(each.kind, HolderKind::Hoisted | HolderKind::AcrossLoop));
    let named_lists = [ORDER, FIRST_IN_A_LOOP].map(|list| list.split([' ', ',']));
    let is_new = |name: &&str| {
        named_lists
            .clone()
            .into_iter()
            .flatten()
            .all(|it| it != *name)
    };
    let new = SWITCHES.iter().map(|each| each.name).filter(is_new);
    let lists = match (has_switches, is_in_loop) {
        (false, _) => vec![WITHOUT_SWITCHES],
        (true, true) => [FIRST_IN_A_LOOP]
            .into_iter()
            .chain(new)
            .chain([ORDER])
            .collect(),
        (true, false) => [FIRST_ELSEWHERE]
            .into_iter()
            .chain(new)
            .chain([ORDER])
            .collect(),
    };
    let to_move = |names| match names {
        "waves" => Move::AskForWaves,
        "recompute" => Move::Recompute,
        _ => Move::Add(named(names)),
    };
    Vec::from_iter(lists.iter().flat_map(|list| list.split(", ")).map(to_move))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate(settings: Vec<Setting>, vgpr_spills: u32, sgpr_spills: u32) -> Candidate {
        let after = Figures {
            scratch_bytes: Some(4 * vgpr_spills),
            vgpr_spills: Some(vgpr_spills),
            sgpr_spills: Some(sgpr_spills),
            ..Figures::default()
        };
        Candidate {
            settings,
            after,
            cost: 1.0,
        }
    }

    #[test]
    fn later_trials_build_on_one_that_helped_unless_it_spills_sgprs() {
        for (sgpr_spills, is_built_on) in [(0, true), (200, false)] {
            let (limits, start) = (Limits::default(), candidate(Vec::new(), 20, 0));
            let kernel = Kernel {
                figures: start.after.clone(),
                ..Kernel::default()
            };
            let hints = Hints {
                largest_array: None,
                callee_vgprs: 0,
            };
            let mut search = Search::new(kernel, start, &|_| true, hints, &limits);
            let first = search.next().unwrap();
            search.record(candidate(first.clone(), 10, sgpr_spills));
            assert_eq!(search.next().unwrap().contains(&first[0]), is_built_on);
        }
    }
}
