//! One kernel's search: which settings to try next. The judge says which result to choose.
//!
//! It climbs. Each move is tried on top of those that have helped so far. The limit is a number of
//! trials, so the answer does not depend on how busy the machine is.

use std::collections::VecDeque;

use amdgpu::setting::{MAX_RECOMPUTED, Setting};
use amdgpu::tuning::{Subject, Tuning};

use super::limits::Limits;
use super::moves::{self, Move, named};
use super::untuned::Untuned;
use crate::judge::Judge;
use crate::judge::search::is_cheap;
use crate::model::tuning::{InSource, Tuned};
use crate::model::{Figures, Kernel, Trial};

/// The pass works from an estimate, so it is asked for a little more than is needed.
const SPARE_VGPRS: u32 = 2;
/// A search for time stops freeing registers after so many trials in a row that led nowhere.
const MAX_IDLE: usize = 4;

pub struct Search<'a> {
    pub stock: Kernel,
    pub subject: Subject,
    most_trials: usize,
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
    trials: Vec<Trial>,
    /// How many moves against pressure there have been since the last progress.
    idle: usize,
    /// All that has been asked for, whether or not it compiled.
    asked: Vec<Vec<Setting>>,
}

/// The stock kernel, and the build to start from. `stock` is absent if the passes changed nothing.
fn start(untuned: Kernel, stock: Option<Kernel>, limits: &Limits) -> (Kernel, Trial) {
    let Some(mut stock) = stock.filter(|stock| stock.figures != untuned.figures) else {
        let start = Trial::new(untuned.clone(), Vec::new(), &untuned);
        return (untuned, start);
    };
    stock.pressure.clone_from(&untuned.pressure);
    let mut start = Trial::new(untuned, vec![Setting::Passes], &stock);
    let judge = limits.judge(start.ratios.time.is_some());
    if !judge.accepts_passes(&stock, &start) {
        start = Trial::new(stock.clone(), vec![Setting::NoPasses], &stock);
    }
    (stock, start)
}

impl<'a> Search<'a> {
    pub fn new(
        untuned: Untuned,
        stock: Option<Kernel>,
        is_possible: &'a dyn Fn(Setting) -> bool,
        limits: &Limits,
        earlier: &Tuning,
    ) -> Search<'a> {
        let (stock, start) = start(untuned.kernel, stock, limits);
        let judge = limits.judge(start.ratios.time.is_some());
        let timed = judge.ranks_by_time.then_some(&start.kernel);
        let has_switches = is_possible(Setting::Recompute(1));
        let (question, mut answers) = (Some(limits.question(&stock)), earlier.entries.iter());
        let answer = answers.find(|old| old.search == question && old.is_for(&untuned.subject));
        Search {
            moves: moves::plan(
                &stock,
                start.figures(),
                timed,
                &untuned.hints,
                limits,
                has_switches,
            ),
            stock,
            subject: untuned.subject,
            most_trials: limits.most_trials(),
            judge,
            is_possible,
            callee_vgprs: untuned.hints.callee_vgprs,
            base: start.clone(),
            start,
            known: answer.map(|entry| entry.settings.clone()),
            idle: 0,
            trials: Vec::new(),
            asked: Vec::new(),
        }
    }

    /// Whether its choice is that of an earlier search.
    pub fn is_resumed(&self) -> bool {
        self.known.as_ref() == Some(&self.best().settings)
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
        while self.asked.len() < self.most_trials {
            let next = self.moves.pop_front()?;
            let is_against_pressure = !matches!(next, Move::Add(_) | Move::AgainstScratch(_));
            let Some(added) = self.settings_for(next) else {
                continue;
            };
            let mut settings = self.base.settings.clone();
            for new in &added {
                let voids = |old| old == Setting::NoPasses && new.needs_passes();
                settings.retain(|&old| !new.replaces(old) && !voids(old));
            }
            settings.extend(&added);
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
        let (best, base) = (self.best(), self.base.figures());
        let is_too_dear = !self.judge.ranks_by_time && !is_cheap(best);
        let is_short = self.shortfall(best.figures()).is_some() || is_too_dear;
        match next {
            Move::Add(added) => Some(added),
            Move::AgainstScratch(setting) => best.figures().uses_scratch().then(|| vec![setting]),
            _ if !is_short || self.judge.ranks_by_time && self.idle >= MAX_IDLE => None,
            Move::AgainstPressure(added) => Some(added),
            Move::AskForWaves => {
                let (_, waves) = self.with_registers(best.figures()).next_step()?;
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
        let is_request = |setting: &Setting| matches!(setting, Setting::WavesPerEu(2..));
        let can_go_on = self.shortfall(trial.figures()).is_some();
        if trial.settings.iter().any(is_request) {
            // A compiler that gave one step for the asking often gives the next.
            if self.beats(&trial, self.best()) {
                self.moves.push_front(Move::AskForWaves);
                self.idle = 0;
            }
        } else if self
            .judge
            .is_progress(&self.stock, [&self.start, &self.base, &trial], can_go_on)
        {
            (self.base, self.idle) = (trial.clone(), 0);
        }
        self.trials.push(trial);
    }

    /// The stock kernel as it would be with the registers of those figures.
    fn with_registers(&self, figures: &Figures) -> Kernel {
        let mut own = self.stock.figures.clone();
        (own.vgpr, own.sgpr) = (figures.vgpr, figures.sgpr);
        self.stock.with_figures(&own)
    }

    /// The VGPRs that must go to end the spills, or else for the next step. Absent if no setting
    /// could gain anything.
    fn shortfall(&self, figures: &Figures) -> Option<u32> {
        if figures.spills_to_memory() {
            return figures.vgpr_spills;
        }
        let kernel = self.with_registers(figures);
        let (step, _) = kernel.next_step()?;
        let is_reachable = figures.vgpr?.saturating_sub(step.vgpr) >= self.callee_vgprs;
        (is_reachable && kernel.is_limited_by_registers()).then_some(step.vgpr)
    }

    fn beats(&self, trial: &Trial, other: &Trial) -> bool {
        self.judge.allows(&self.stock, &self.start, trial) && self.judge.is_gain(trial, other)
    }

    /// Those that may be chosen and gain something, best first, and last of all the start.
    pub fn ranked(&self) -> Vec<&Trial> {
        let gains = |trial: &&Trial| self.beats(trial, &self.start);
        let mut ranked = Vec::from_iter(self.trials.iter().filter(gains));
        ranked.sort_by(|one, other| self.judge.order(one, other));
        ranked.push(&self.start);
        ranked
    }

    fn best(&self) -> &Trial {
        self.ranked()[0]
    }

    pub fn finish(mut self, chosen: Trial) -> Tuned {
        let is_missed = |trial: &&Trial| self.judge.regrets(&self.stock, self.best(), trial);
        let missed = self.trials.iter().filter(is_missed);
        let too_costly = missed
            .min_by(|one, other| self.judge.order(one, other))
            .cloned();
        let (in_source, is_resumed) = (
            self.ranked().into_iter().find_map(in_source),
            self.is_resumed(),
        );
        self.trials.retain(|_| !is_resumed);
        Tuned {
            kernel: self.stock,
            chosen,
            trials: self.trials,
            too_costly,
            in_source,
            file_flags: Vec::new(),
            subject: self.subject,
            was_searched: !self.asked.is_empty() || self.known.is_some(),
            is_resumed,
        }
    }
}

/// Absent unless attributes in the source can give all of its settings.
fn in_source(trial: &Trial) -> Option<InSource> {
    let mut attributes = Vec::new();
    for setting in &trial.settings {
        attributes.push(match setting {
            Setting::NoPasses => continue,
            Setting::WavesPerEu(waves) => format!("amdgpu_waves_per_eu({waves})"),
            Setting::BlockSize(size) => format!("amdgpu_flat_work_group_size(1, {size})"),
            _ => return None,
        });
    }
    (!attributes.is_empty()).then(|| InSource {
        attributes: format!("__attribute__(({}))", attributes.join(", ")),
        after: trial.figures().clone(),
    })
}
