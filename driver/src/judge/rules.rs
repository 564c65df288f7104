//! A comparison of two builds of a kernel, and an order among builds, under a command's limits.

use super::time::{self, HARM, ROUNDING};
use crate::model::Figure::{self, *};
use crate::model::{Figures, Ratio, Ratios};

/// How much worse a figure may get.
#[derive(Clone, Copy, serde::Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Tolerance {
    Absolute(u64),
    Percent(f64),
    /// The figure is only information.
    Any,
}

/// What another figure's loss can be the price of.
#[derive(Clone, Copy)]
pub(super) enum Gain {
    LessMemory,
    MoreWaves,
    HalfTheScratch,
    NoScratch,
    LessTime,
    NoMoreTime,
}

/// What a rank lowers.
#[derive(Clone, Copy)]
pub(super) enum Criterion {
    Launching,
    Better(Figure),
    FewerSpills,
}

#[derive(Clone, Default)]
pub struct Judge {
    pub(super) tolerances: Vec<(Figure, Tolerance)>,
    pub(super) trades: Vec<(Gain, Vec<Figure>)>,
    /// Whether the estimate may not rise.
    pub(super) heeds_time: bool,
    pub ranks_by_time: bool,
    /// The most loop-weighted instructions that the new build may have, as a multiple of the old one's.
    pub(super) max_weight: Option<f64>,
    /// Whether less scratch or LDS is worth any number of instructions.
    pub(super) pays_for_memory: bool,
    /// The most important first.
    pub(super) criteria: Vec<Criterion>,
}

/// What became of a figure, beyond its tolerance.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Gain,
    Loss,
    /// A loss that is the price of a gain.
    Price,
    /// It is known on one side only.
    Unmeasured,
}

pub(super) struct Ruling {
    /// In the order of the judge's tolerances.
    pub effects: Vec<(Figure, Effect)>,
    pub costs_too_much: bool,
    pub is_slower: bool,
}

pub(super) fn strictly(figures: &[Figure]) -> Vec<(Figure, Tolerance)> {
    let without_tolerance = |&figure| (figure, Tolerance::Absolute(0));
    figures.iter().map(without_tolerance).collect()
}

impl Tolerance {
    /// How much of a figure a kernel may lose. `None` if the figure is only information.
    pub fn allowance(self, old: u64) -> Option<u64> {
        match self {
            Tolerance::Absolute(amount) => Some(amount),
            Tolerance::Percent(percent) => Some((old as f64 * percent / 100.0) as u64),
            Tolerance::Any => None,
        }
    }
}

impl Judge {
    /// `ratios` are those of `new`, against `old`.
    pub(super) fn compare(&self, old: &Figures, new: &Figures, ratios: Ratios) -> Ruling {
        let is_made = |gain: Gain| gain.is_made(old, new, ratios.time);
        let is_price = |figure| {
            let mut trades = self.trades.iter();
            trades.any(|(gain, prices)| prices.contains(&figure) && is_made(*gain))
        };
        let effect = |&(figure, tolerance): &(Figure, Tolerance)| {
            let allowance = tolerance.allowance(old.get(figure).unwrap_or(0))?;
            let effect = match (old.get(figure), new.get(figure)) {
                (Some(old), Some(new)) => match figure.loss(old, new) {
                    loss if loss.unsigned_abs() <= allowance => return None,
                    ..0 => Effect::Gain,
                    _ if is_price(figure) => Effect::Price,
                    _ => Effect::Loss,
                },
                (None, None) => return None,
                _ => Effect::Unmeasured,
            };
            Some((figure, effect))
        };
        let is_paid_for = self.pays_for_memory && is_made(Gain::LessMemory);
        let is_slower = ratios
            .time
            .is_some_and(|time| self.is_slower(old, new, time));
        Ruling {
            effects: self.tolerances.iter().filter_map(effect).collect(),
            costs_too_much: self.is_too_heavy(ratios) && !is_paid_for,
            is_slower: self.heeds_time && is_slower && (self.ranks_by_time || !is_paid_for),
        }
    }

    pub(super) fn is_too_heavy(&self, ratios: Ratios) -> bool {
        self.max_weight.is_some() && ratios.weight > self.max_weight
    }

    fn is_slower(&self, old: &Figures, new: &Figures, time: Ratio) -> bool {
        // A lone work-group's time is the rougher estimate: stand-ins for data can send two builds down
        // different paths. It does not count against a build that saves memory, or as large a share of its code.
        let is_shorter = |(new, old)| f64::from(new) / f64::from(old) * time.alone <= 1.0;
        let is_excused = Gain::LessMemory.is_made(old, new, None)
            || new
                .instructions
                .zip(old.instructions)
                .is_some_and(is_shorter);
        self.ranks_by_time && time.whole > 1.0 + ROUNDING
            || time::is_harmful(time) && (time.whole > 1.0 + HARM || !is_excused)
    }

    /// Less is better.
    pub fn rank(&self, figures: &Figures) -> Vec<i64> {
        let badness = |figure: Figure| figure.loss(0, figures.get(figure).unwrap_or(0));
        let score = |criterion: &Criterion| match *criterion {
            Criterion::Launching => i64::from(figures.occupancy == Some(0)),
            Criterion::Better(figure) => badness(figure),
            Criterion::FewerSpills => badness(VgprSpills) + badness(SgprSpills),
        };
        self.criteria.iter().map(score).collect()
    }

    pub(super) fn prefers(&self, new: &Figures, old: &Figures) -> bool {
        self.rank(new) < self.rank(old)
    }
}

impl Gain {
    fn is_made(self, old: &Figures, new: &Figures, time: Option<Ratio>) -> bool {
        let pair = |figure| old.get(figure).zip(new.get(figure));
        let improves =
            |figure: Figure| pair(figure).is_some_and(|(old, new)| figure.loss(old, new) < 0);
        match self {
            Gain::LessMemory => improves(ScratchBytes) || improves(LdsBytes),
            Gain::LessTime => time.is_some_and(time::is_gain),
            Gain::NoMoreTime => time.is_some_and(|time| !time::is_harmful(time)),
            Gain::MoreWaves => improves(Occupancy),
            Gain::HalfTheScratch => {
                let is_halved = |(old, new)| old > 0 && new <= old / 2;
                pair(ScratchBytes).is_some_and(is_halved) && new.dynamic_stack != Some(true)
            }
            Gain::NoScratch => old.uses_scratch() && !new.uses_scratch() && new.occupancy > Some(0),
        }
    }
}

impl Ruling {
    pub fn figures(&self, wanted: Effect) -> impl Iterator<Item = Figure> {
        let effects = self.effects.iter();
        effects.filter_map(move |&(figure, effect)| (effect == wanted).then_some(figure))
    }

    pub fn has(&self, effect: Effect) -> bool {
        self.figures(effect).next().is_some()
    }

    /// Whether no figure is worse with nothing gained for it, or cannot be shown not to be.
    pub fn is_harmless(&self) -> bool {
        !self.has(Effect::Loss) && !self.has(Effect::Unmeasured) && !self.is_slower
    }
}
