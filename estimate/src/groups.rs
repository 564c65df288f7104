//! Chooses the work-groups that stand for a whole grid.
//!
//! Only an axis whose number bears on what a group does is sampled. Where groups follow it evenly,
//! the ends and the middle are run, and then more wherever neighbours differ. Otherwise groups are
//! drawn from all over it, until they repeat or their mean settles.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use wave::dry::{Amount, Basis, ByGroup, Start, Trace, period};

use crate::code::Code;

/// The instructions that all samples may run, and those that are spent on groups which all seem equal.
const EFFORT: usize = 2_000_000;
const EFFORT_ON_EQUALS: usize = 30_000;
/// A group whose count is unsure is run again with no turn skipped, if that takes no more than this.
const FULL_RUN: usize = 200_000;
const LEAST_DRAWN: usize = 6;
const MOST_DRAWN_EQUALS: usize = 64;
/// The error at which sampling stops, and that above which the total is unsure. Each is a share of the total.
const SETTLED: f64 = 0.01;
const UNSURE: f64 = 0.03;
/// No more groups are run along an axis to find where their comparisons change.
const MOST_FOR_BORDERS: usize = 64;

pub struct Sample {
    pub group: [u32; 3],
    pub trace: Trace,
    /// Of all groups, those that it stands for.
    pub share: f64,
    pub amount: Amount,
}

pub struct Groups {
    pub samples: Vec<Sample>,
    pub are_settled: bool,
    /// The instructions that were run.
    pub effort: usize,
}

/// One group, or the mean of a row of them.
#[derive(Clone, Default)]
struct Probe {
    amount: Amount,
    by_group: ByGroup,
    /// By their places among the samples.
    shares: BTreeMap<usize, f64>,
}

/// By their numbers along one axis.
type Row = BTreeMap<u32, Probe>;

struct Sampler<'a> {
    code: &'a Code<'a>,
    start: &'a Start,
    groups: Groups,
    done: HashMap<[u32; 3], Probe>,
    by_group: ByGroup,
}

impl Groups {
    pub fn of_grid(code: &Code, start: &Start) -> Result<Groups> {
        let groups = Groups {
            samples: Vec::new(),
            are_settled: true,
            effort: 0,
        };
        let mut sampler = Sampler {
            code,
            start,
            groups,
            done: HashMap::new(),
            by_group: ByGroup::default(),
        };
        let middle = start.grid.map(|size| (size - 1) / 2);
        sampler.run(middle)?;
        // A guard may hide from one group what the others depend on.
        let mut whole = Probe::default();
        let mut plan = None;
        while plan != Some(sampler.plan()) {
            (plan, sampler.groups.are_settled) = (Some(sampler.plan()), true);
            whole = sampler.mean(3, middle)?;
        }
        let mut groups = sampler.groups;
        for (at, share) in whole.shares {
            groups.samples[at].share = share;
        }
        groups.samples.retain(|sample| sample.share > 0.0);
        Ok(groups)
    }

    pub fn just(code: &Code, start: &Start, group: [u32; 3]) -> Result<Groups> {
        let sample = Sample::of(code, start, group)?;
        Ok(Groups {
            effort: sample.trace.effort,
            samples: vec![sample],
            are_settled: true,
        })
    }
}

impl Sample {
    /// It stands for all groups, until it is given its share.
    fn of(code: &Code, start: &Start, group: [u32; 3]) -> Result<Sample> {
        let follow = |start: &Start| -> Result<Sample> {
            let trace = code.follow(start, (0..start.waves()).map(|number| (group, number)))?;
            Ok(Sample {
                group,
                amount: Amount::of(trace.events()),
                trace,
                share: 1.0,
            })
        };
        let sample = follow(start)?;
        let trace = &sample.trace;
        let is_unsure = trace.may_overlap || !trace.unsure_loops.is_empty();
        if is_unsure
            && sample.amount.0[0] <= FULL_RUN as f64
            && !trace
                .events()
                .any(|event| event.bearing().has(Basis::ASSUMED))
            && let Ok(full) = follow(&Start {
                in_full: Some(FULL_RUN),
                ..start.clone()
            })
        {
            return Ok(full);
        }
        Ok(sample)
    }
}

impl Probe {
    fn add(&mut self, share: f64, other: &Probe) {
        self.amount = self.amount.plus(share, other.amount);
        self.by_group.absorb(&other.by_group);
        for (&at, own) in &other.shares {
            *self.shares.entry(at).or_default() += share * own;
        }
    }
}

impl Sampler<'_> {
    /// For each axis, whether it is sampled, and whether as an uneven one.
    fn plan(&self) -> [(bool, bool); 3] {
        [0, 1, 2].map(|axis| {
            let matters = self.start.grid[axis] > 1 && self.by_group.matters_along(axis);
            (matters, matters && self.by_group.is_uneven_along(axis))
        })
    }

    fn run(&mut self, group: [u32; 3]) -> Result<Probe> {
        if let Some(probe) = self.done.get(&group) {
            return Ok(probe.clone());
        }
        let mut sample = Sample::of(self.code, self.start, group)?;
        let (amount, by_group) = (sample.amount, sample.trace.by_group.clone());
        self.by_group.absorb(&by_group);
        self.groups.effort += sample.trace.effort;
        sample.share = 0.0;
        let samples = &mut self.groups.samples;
        let at = samples
            .iter()
            .position(|other| other.amount == amount)
            .unwrap_or(samples.len());
        match samples.get_mut(at) {
            Some(equal) => equal.trace.share_doubts_of(sample.trace),
            None => samples.push(sample),
        }
        let probe = Probe {
            amount,
            by_group,
            shares: [(at, 1.0)].into(),
        };
        self.done.insert(group, probe.clone());
        Ok(probe)
    }

    /// Over the first so many axes. Along the others, it is at `group`.
    fn mean(&mut self, axes: usize, group: [u32; 3]) -> Result<Probe> {
        let Some(axis) = axes.checked_sub(1) else {
            return self.run(group);
        };
        let (matters, is_uneven) = self.plan()[axis];
        if !matters {
            return self.mean(axis, group);
        }
        let (size, mut row) = (self.start.grid[axis], Row::new());
        // No modulus takes two neighbours for the same.
        for number in [0, 1, (size - 1) / 2, size - 1] {
            self.add_to(&mut row, axis, group, number)?;
        }
        while let Some(next) = next_to_a_border(&row)
            .filter(|_| row.len() < MOST_FOR_BORDERS && self.groups.effort < EFFORT)
        {
            self.add_to(&mut row, axis, group, next)?;
        }
        if is_uneven && let Some(mean) = self.draw(&mut row, axis, group)? {
            return Ok(mean);
        }
        let mut open = gaps(&row);
        let error = |gaps: &[Gap]| gaps.iter().map(|gap| gap.error).sum::<f64>();
        while let Some(worst) = open
            .iter()
            .max_by(|one, other| one.error.total_cmp(&other.error))
            && error(&open) > SETTLED
            && self.groups.effort < EFFORT
        {
            self.add_to(&mut row, axis, group, worst.middle)?;
            open = gaps(&row);
        }
        self.groups.are_settled &= error(&open) <= UNSURE;
        Ok(interpolated(&row))
    }

    fn add_to(
        &mut self,
        row: &mut Row,
        axis: usize,
        mut group: [u32; 3],
        number: u32,
    ) -> Result<Amount> {
        group[axis] = number;
        let probe = self.mean(axis, group)?;
        let amount = probe.amount;
        row.insert(number, probe);
        Ok(amount)
    }

    /// Takes steps of the golden ratio round the axis, which meet all remainders alike.
    /// Returns the mean, unless the groups prove to lie on a curve.
    fn draw(&mut self, row: &mut Row, axis: usize, group: [u32; 3]) -> Result<Option<Probe>> {
        let size = u64::from(self.start.grid[axis]);
        let step = ((size as f64 * 0.618_034) as u64..)
            .find(|&step| are_coprime(step, size))
            .unwrap_or(1);
        let number = |at: usize| ((at as u64 + 1) * step % size) as u32;
        let chosen = BTreeSet::from_iter(row.keys().copied());
        let (mut drawn, mut next_look) = (Vec::new(), LEAST_DRAWN);
        let used = loop {
            drawn.push(self.add_to(row, axis, group, number(drawn.len()))?);
            let count = drawn.len();
            if count as u64 == size {
                break count;
            } else if count < next_look {
                continue;
            }
            next_look = count + count / 8;
            let mean = drawn.iter().fold(Amount::default(), |sum, &amount| {
                sum.plus(1.0 / count as f64, amount)
            });
            let deviation = root_mean_square(
                drawn
                    .iter()
                    .map(|amount| amount.distance(mean).share_of(mean)),
            );
            let sorted = Vec::from_iter(row.values().map(|probe| probe.amount));
            let roughness = root_mean_square(
                sorted
                    .windows(2)
                    .map(|pair| pair[0].distance(pair[1]).share_of(mean)),
            );
            let error = deviation * ((1.0 - count as f64 / size as f64) / count as f64).sqrt();
            let (period, is_spent) = (period(&drawn), self.groups.effort >= EFFORT);
            let repeats = if self.groups.effort < EFFORT / 4 {
                4
            } else {
                2
            };
            if deviation <= 2.0 * SETTLED {
                // An end that differs, or an equality that never held, hints at a rare kind of group.
                let equalities = interpolated(row).by_group.equalities;
                let is_suspect =
                    roughness > 4.0 * SETTLED || equalities.values().any(|was_met| !was_met);
                let is_enough = match is_suspect {
                    true => {
                        count >= 4 * MOST_DRAWN_EQUALS
                            || count >= 4 * LEAST_DRAWN && self.groups.effort >= EFFORT / 4
                    }
                    false => count >= MOST_DRAWN_EQUALS || self.groups.effort >= EFFORT_ON_EQUALS,
                };
                if is_enough || is_spent {
                    self.groups.are_settled &= is_enough || roughness < 1.0;
                    break count;
                }
            } else if (size as usize).saturating_mul(self.groups.effort / self.done.len())
                <= EFFORT / 8
            {
                // All of them can be run.
                next_look = usize::MAX;
            } else if repeats * period + LEAST_DRAWN <= count && size.is_multiple_of(period as u64)
            {
                return Ok(Some(equally(row, (0..period).map(number))));
            } else if count >= 4 * LEAST_DRAWN && roughness < 0.7 * deviation {
                return Ok(None);
            } else if count >= 8 * LEAST_DRAWN && error <= SETTLED || is_spent {
                self.groups.are_settled &= error <= UNSURE;
                break count;
            }
        };
        // The ends and the borders were chosen and not drawn, so they stand for themselves alone.
        let mut others = Vec::from_iter(
            (0..used)
                .map(number)
                .filter(|number| !chosen.contains(number)),
        );
        others.extend(others.is_empty().then(|| number(0)));
        let (mut mean, share) = (Probe::default(), chosen.len() as f64 / size as f64);
        mean.add(1.0 - share, &equally(row, others.into_iter()));
        mean.add(share, &equally(row, chosen.into_iter()));
        Ok(Some(mean))
    }
}

/// A group between two neighbours in which some comparison came out differently.
fn next_to_a_border(row: &Row) -> Option<u32> {
    let last = *row.keys().next_back()?;
    let differ = |one: &Probe, other: &Probe| {
        let mut outcomes = one.by_group.outcomes.iter();
        outcomes.any(|(site, own)| {
            other
                .by_group
                .outcomes
                .get(site)
                .is_some_and(|other| other != own)
        })
    };
    let mut pairs = row.iter().zip(row.iter().skip(1));
    let ((&low, _), (&high, _)) =
        pairs.find(|((low, before), (high, after))| *high - *low > 1 && differ(before, after))?;
    // Most borders are next to the end.
    Some(if high == last {
        last - 1
    } else {
        low.midpoint(high)
    })
}

/// The groups between two that were run.
struct Gap {
    /// How much of the row's total they leave open.
    error: f64,
    middle: u32,
}

fn gaps(row: &Row) -> Vec<Gap> {
    let points = Vec::from_iter(row);
    let last = *points[points.len() - 1].0;
    let mean = interpolated(row).amount;
    let slope = |at: usize| {
        let &[(low, before), (high, after)] = points.get(at..)?.first_chunk()?;
        Some(after.amount.with(before.amount, |after, before| {
            (after - before) / f64::from(high - low)
        }))
    };
    let gap = |at: usize| {
        let (low, high) = (*points[at].0, *points[at + 1].0);
        let (own, length) = (slope(at)?, f64::from(high - low));
        // On a straight line, the groups in between are known.
        let neighbours = [at.checked_sub(1), Some(at + 1)]
            .into_iter()
            .flatten()
            .filter_map(slope);
        let bend = neighbours
            .map(|other| other.distance(own).share_of(mean))
            .fold(0.0, f64::max);
        let rise = own.distance(Amount::default()).share_of(mean);
        let error = bend.min(rise) * length * (length - 1.0) / 2.0 / f64::from(last + 1);
        (high - low > 1).then_some(Gap {
            error,
            middle: low.midpoint(high),
        })
    };
    (0..points.len() - 1).filter_map(gap).collect()
}

/// Each group counts for itself, and for half of those between it and its neighbours.
fn interpolated(row: &Row) -> Probe {
    let numbers = Vec::from_iter(row.keys().map(|&number| f64::from(number)));
    let (size, mut mean) = (numbers[numbers.len() - 1] + 1.0, Probe::default());
    for (at, probe) in row.values().enumerate() {
        let low = at.checked_sub(1).map_or(-1.0, |before| numbers[before]);
        let high = numbers.get(at + 1).copied().unwrap_or(size);
        mean.add((high - low) / 2.0 / size, probe);
    }
    mean
}

fn equally(row: &Row, numbers: impl ExactSizeIterator<Item = u32>) -> Probe {
    let (share, mut mean) = (1.0 / numbers.len() as f64, Probe::default());
    numbers.for_each(|number| mean.add(share, &row[&number]));
    mean
}

fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(|value| value * value).sum::<f64>() / count).sqrt()
}

fn are_coprime(one: u64, other: u64) -> bool {
    if other == 0 {
        one == 1
    } else {
        are_coprime(other, one % other)
    }
}
