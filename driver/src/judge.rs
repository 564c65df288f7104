//! The one definition of "better": a comparison of two builds of a kernel, and an order among builds.
//!
//! Commands differ only in the limits that they give it, and all of those are here:
//!
//! | | May not get worse | May be given up | Ranks by |
//! |---|---|---|---|
//! | `compile`, `cc`, `report` | time, scratch, waves, spills | waves and spills, for time; under a raised gate, all but scratch, for memory | |
//! | `tune` | time, scratch, stack, LDS; instructions beyond `--max-cost` | | time |
//! | `tune --aim waves` | waves, scratch, stack, spills, LDS; instructions beyond `--max-cost` | with `--trade-waves`, waves for all the scratch; the passes' instructions, for memory | scratch, waves, instructions |
//! | `explain` | nothing: losses are listed | | stack, scratch, LDS; then spills or waves, if that was all the trouble |
//! | `check`, `diff` | what the policy says | all but the stack and VGPR spills, for half the scratch; waves that cost no time | |
//! | Triton's `explain` | nothing | | launching at all, scratch, waves |
//!
//! Time is the estimate. Where there is none, `compile` allows 2% more instructions, and `tune` aims at waves.
//! The plugin alone compares nothing, so it ships what the passes give.

use std::cmp::Ordering;

use serde::Deserialize;

use crate::model::Figure::{self, *};
use crate::model::timing::Estimate;
use crate::model::{Figures, Kernel};

/// Any loss in these is a regression, unless the policy says otherwise.
#[rustfmt::skip]
const CHECKED: [Figure; 7] = [ScratchBytes, DynamicStack, Occupancy, VgprSpills, SgprSpills, LdsBytes, Vgpr];

/// A smaller change in estimated time, either way, is within the model's error.
const NOISE: f64 = 0.05;

/// A build that has a choice takes none whose estimate rises by more.
const HARM: f64 = 0.02;
/// Two builds that differ in nothing that matters are this close.
const ROUNDING: f64 = 0.005;
/// How many per cent more instructions waves are worth, unless the user says.
const USUAL_COST: f64 = 5.0;

/// What a build costs, as multiples of what another does.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Loop-weighted.
    pub instructions: Option<f64>,
    pub time: Option<Times>,
}

#[derive(Clone, Copy)]
pub struct Times {
    /// For the grid, or else with the GPU full.
    pub whole: f64,
    /// For the grid, or else for one work-group.
    pub alone: f64,
}

impl Times {
    pub const SAME: Times = Times {
        whole: 1.0,
        alone: 1.0,
    };

    pub fn of(new: &Estimate, old: &Estimate) -> Option<Times> {
        let whole = new.ratio(old)?;
        let has_grid = new.seconds.and(old.seconds).is_some();
        let alone = if has_grid {
            whole
        } else {
            new.cycles_alone / old.cycles_alone
        };
        Some(Times { whole, alone })
    }

    fn over(self, other: Times) -> Times {
        Times {
            whole: self.whole / other.whole,
            alone: self.alone / other.alone,
        }
    }

    /// Whether one rises, and the other does not fall by more.
    fn is_harmful(self) -> bool {
        self.whole.max(self.alone) > 1.0 + HARM && self.whole * self.alone > 1.0
    }

    fn is_gain(self) -> bool {
        Pace::of(self.whole) == Pace::Faster && !self.is_harmful()
    }
}

/// What a ratio of two estimates says.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Pace {
    Faster,
    Same,
    Slower,
}

impl Pace {
    pub fn of(ratio: f64) -> Pace {
        match ratio - 1.0 {
            change if change < -NOISE => Pace::Faster,
            change if change > NOISE => Pace::Slower,
            _ => Pace::Same,
        }
    }
}

/// How much worse a figure may get.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Tolerance {
    Absolute(u64),
    Percent(f64),
    /// The figure is only information.
    Any,
}

/// What another figure's loss can be the price of.
#[derive(Clone, Copy)]
enum Gain {
    LessMemory,
    MoreWaves,
    HalfTheScratch,
    NoScratch,
    LessTime,
    NoMoreTime,
}

/// What a rank lowers.
#[derive(Clone, Copy)]
enum Aim {
    Launching,
    Better(Figure),
    FewerSpills,
}

#[derive(Default)]
pub struct Judge {
    tolerances: Vec<(Figure, Tolerance)>,
    trades: Vec<(Gain, Vec<Figure>)>,
    /// Whether the estimate may not rise, and whether it is what ranks builds.
    heeds_time: bool,
    ranks_by_time: bool,
    /// The most loop-weighted instructions that the new build may have, as a multiple of the old one's.
    max_cost: Option<f64>,
    /// What a higher cost may be the price of.
    cost_buys: Option<Gain>,
    /// The most important first.
    aims: Vec<Aim>,
}

/// What became of a figure, beyond its tolerance.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Gain,
    Loss,
    /// A loss that is the price of a gain.
    Price,
    /// It is known on one side only.
    Unmeasured,
    NeverMeasured,
}

pub struct Ruling {
    /// In the order of the judge's tolerances.
    pub changes: Vec<(Figure, Change)>,
    pub costs_too_much: bool,
    pub is_slower: bool,
}

fn strictly(figures: &[Figure]) -> Vec<(Figure, Tolerance)> {
    Vec::from_iter(figures.iter().map(|&each| (each, Tolerance::Absolute(0))))
}

impl Judge {
    pub fn for_compile(is_gate_raised: bool) -> Judge {
        let mut judge = Judge {
            tolerances: strictly(&[Occupancy, ScratchBytes, VgprSpills, SgprSpills]),
            trades: vec![
                (Gain::LessMemory, vec![Instructions]),
                (Gain::MoreWaves, vec![Instructions]),
                (Gain::NoMoreTime, vec![Instructions]),
                (Gain::LessTime, vec![Occupancy, VgprSpills, SgprSpills]),
            ],
            heeds_time: true,
            cost_buys: is_gate_raised.then_some(Gain::LessMemory),
            ..Judge::default()
        };
        judge
            .tolerances
            .push((Instructions, Tolerance::Percent(2.0)));
        // Raising the gate asks to pay for less scratch with registers, and SGPRs spill to registers.
        (judge.trades)
            .extend(is_gate_raised.then(|| (Gain::LessMemory, vec![Occupancy, SgprSpills])));
        judge
    }

    pub fn for_time(max_cost_percent: Option<f64>) -> Judge {
        Judge {
            tolerances: strictly(&[ScratchBytes, DynamicStack, LdsBytes]),
            heeds_time: true,
            ranks_by_time: true,
            max_cost: max_cost_percent.map(|percent| 1.0 + percent / 100.0),
            ..Judge::default()
        }
    }

    pub fn for_waves(max_cost_percent: Option<f64>, trades_waves: bool) -> Judge {
        Judge {
            tolerances: strictly(&[
                Occupancy,
                ScratchBytes,
                DynamicStack,
                VgprSpills,
                SgprSpills,
                LdsBytes,
            ]),
            trades: Vec::from_iter(trades_waves.then(|| (Gain::NoScratch, vec![Occupancy]))),
            max_cost: Some(1.0 + max_cost_percent.unwrap_or(USUAL_COST) / 100.0),
            aims: vec![Aim::Better(ScratchBytes), Aim::Better(Occupancy)],
            ..Judge::default()
        }
    }

    /// The same limits for the passes alone, which may cost more where they save memory.
    pub fn for_passes(mut self) -> Judge {
        self.cost_buys = Some(Gain::LessMemory);
        self
    }

    /// The order of `for_waves`, made finer, so that it also shows progress towards a step.
    pub fn for_progress() -> Judge {
        let mut judge = Judge::for_waves(None, false);
        (judge.aims).extend([VgprSpills, Vgpr, SgprSpills, Sgpr].map(Aim::Better));
        judge
    }

    /// For the remedies of a kernel whose causes are known.
    pub fn for_explain(kernel: &Kernel) -> Judge {
        let mut aims = Vec::from([DynamicStack, ScratchBytes, LdsBytes].map(Aim::Better));
        aims.extend((!kernel.has_arrays_in_memory()).then_some(Aim::FewerSpills));
        aims.extend(kernel.causes().is_empty().then_some(Aim::Better(Occupancy)));
        Judge {
            tolerances: strictly(&[Occupancy, LdsBytes, VgprSpills]),
            aims,
            ..Judge::default()
        }
    }

    /// The same order, with waves to decide between equals.
    pub fn then_by_waves(mut self) -> Judge {
        self.aims.push(Aim::Better(Occupancy));
        self
    }

    /// `stated` gives the policy's own tolerance for a figure.
    pub fn for_check(stated: impl Fn(Figure) -> Option<Tolerance>) -> Judge {
        let usual = |figure| CHECKED.contains(&figure).then_some(Tolerance::Absolute(0));
        let tolerance = |&figure| Some((figure, stated(figure).or(usual(figure))?));
        let is_price = |figure: &Figure| !matches!(figure, DynamicStack | VgprSpills);
        let prices = Figure::ALL.iter().copied().filter(is_price).collect();
        Judge {
            tolerances: Figure::ALL.iter().filter_map(tolerance).collect(),
            trades: vec![(Gain::HalfTheScratch, prices)],
            ..Judge::default()
        }
    }

    /// Its order is the `rank` of a report's JSON.
    pub fn for_configurations() -> Judge {
        Judge {
            aims: vec![
                Aim::Launching,
                Aim::Better(ScratchBytes),
                Aim::Better(Occupancy),
            ],
            ..Judge::default()
        }
    }

    /// How much of a figure a kernel may lose. `None` if the figure is only information.
    pub fn allowance(&self, figure: Figure, old: u64) -> Option<u64> {
        match self.tolerances.iter().find(|each| each.0 == figure)?.1 {
            Tolerance::Absolute(amount) => Some(amount),
            Tolerance::Percent(percent) => Some((old as f64 * percent / 100.0) as u64),
            Tolerance::Any => None,
        }
    }

    /// `cost` is that of `new`, against `old`.
    pub fn compare(&self, old: &Figures, new: &Figures, cost: Cost) -> Ruling {
        let is_price = |figure| {
            let mut trades = self.trades.iter();
            trades.any(|(gain, prices)| prices.contains(&figure) && gain.is_made(old, new, cost))
        };
        let change = |&(figure, _): &(Figure, _)| {
            let allowance = self.allowance(figure, old.get(figure).unwrap_or(0))?;
            let change = match (old.get(figure), new.get(figure)) {
                (Some(old), Some(new)) => match figure.loss(old, new) {
                    loss if loss.unsigned_abs() <= allowance => return None,
                    ..0 => Change::Gain,
                    _ if is_price(figure) => Change::Price,
                    _ => Change::Loss,
                },
                (None, None) => Change::NeverMeasured,
                _ => Change::Unmeasured,
            };
            Some((figure, change))
        };
        let is_paid_for = self
            .cost_buys
            .is_some_and(|gain| gain.is_made(old, new, cost));
        // A lone work-group's time is the rougher estimate: stand-ins for data can send two builds down
        // different paths. It does not count against a build that saves memory, or as large a share of its code.
        let code = new
            .instructions
            .zip(old.instructions)
            .map(|(new, old)| f64::from(new) / f64::from(old));
        let is_slower = |time: Times| {
            let is_excused = Gain::LessMemory.is_made(old, new, cost)
                || code.is_some_and(|code| code * time.alone <= 1.0);
            self.ranks_by_time && time.whole > 1.0 + ROUNDING
                || time.is_harmful() && (time.whole > 1.0 + HARM || !is_excused)
        };
        let is_over = |(cost, most)| cost > most;
        Ruling {
            changes: self.tolerances.iter().filter_map(change).collect(),
            costs_too_much: cost.instructions.zip(self.max_cost).is_some_and(is_over)
                && !is_paid_for,
            is_slower: self.heeds_time
                && cost.time.is_some_and(is_slower)
                && (self.ranks_by_time || !is_paid_for),
        }
    }

    pub fn ranks_by_time(&self) -> bool {
        self.ranks_by_time
    }

    /// Less is better.
    pub fn rank(&self, figures: &Figures) -> Vec<i64> {
        let badness = |figure: Figure| figure.loss(0, figures.get(figure).unwrap_or(0));
        let of_aim = |aim: &Aim| match *aim {
            Aim::Launching => i64::from(figures.occupancy == Some(0)),
            Aim::Better(figure) => badness(figure),
            Aim::FewerSpills => badness(VgprSpills) + badness(SgprSpills),
        };
        self.aims.iter().map(of_aim).collect()
    }

    /// Puts the better of two builds first. Their costs are against the same third one.
    pub fn order(&self, a: (&Figures, Cost), b: (&Figures, Cost)) -> Ordering {
        let price = |cost: Cost| {
            let time = cost.time.map(|time| time.whole);
            if self.ranks_by_time {
                time
            } else {
                cost.instructions
            }
            .unwrap_or(f64::INFINITY)
        };
        (self.rank(a.0).cmp(&self.rank(b.0))).then(price(a.1).total_cmp(&price(b.1)))
    }

    /// Whether `new` is enough better to be taken. Their costs are against the same third build.
    pub fn is_gain(&self, new: (&Figures, Cost), old: (&Figures, Cost)) -> bool {
        match self.ranks_by_time {
            true => new
                .1
                .time
                .zip(old.1.time)
                .is_some_and(|(new, old)| new.over(old).is_gain()),
            false => self.prefers(new.0, old.0),
        }
    }

    pub fn prefers(&self, new: &Figures, old: &Figures) -> bool {
        self.rank(new) < self.rank(old)
    }
}

impl Gain {
    fn is_made(self, old: &Figures, new: &Figures, cost: Cost) -> bool {
        let pair = |figure| old.get(figure).zip(new.get(figure));
        let improves =
            |figure: Figure| pair(figure).is_some_and(|(old, new)| figure.loss(old, new) < 0);
        match self {
            Gain::LessMemory => improves(ScratchBytes) || improves(LdsBytes),
            Gain::LessTime => cost.time.is_some_and(Times::is_gain),
            Gain::NoMoreTime => cost.time.is_some_and(|time| !time.is_harmful()),
            Gain::MoreWaves => improves(Occupancy),
            Gain::HalfTheScratch => {
                let is_halved =
                    pair(ScratchBytes).is_some_and(|(old, new)| old > 0 && new <= old / 2);
                is_halved && new.dynamic_stack != Some(true)
            }
            Gain::NoScratch => old.uses_scratch() && !new.uses_scratch() && new.occupancy > Some(0),
        }
    }
}

impl Ruling {
    pub fn figures(&self, wanted: Change) -> impl Iterator<Item = Figure> {
        let changes = self.changes.iter().filter(move |each| each.1 == wanted);
        changes.map(|each| each.0)
    }

    pub fn has(&self, change: Change) -> bool {
        self.figures(change).next().is_some()
    }

    /// Whether no figure is worse with nothing gained for it, or cannot be shown not to be.
    pub fn is_harmless(&self) -> bool {
        !self.has(Change::Loss) && !self.has(Change::Unmeasured) && !self.is_slower
    }

    pub fn is_acceptable(&self) -> bool {
        self.is_harmless() && !self.costs_too_much
    }
}
