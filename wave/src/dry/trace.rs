//! What a dry run gives.

use std::collections::{BTreeMap, BTreeSet};

use isa::access::Unit;

use super::basis::{AXES, Counters};
use super::loops::Seen;
use super::{Basis, Touch, TouchedLine};
use crate::access::Space;

/// An instruction that ran.
#[derive(Clone, Debug)]
pub struct Event {
    /// Its place in the program.
    pub site: usize,
    /// How many times it counts.
    pub weight: f64,
    /// How many lanes were on.
    pub lanes: u32,
    /// That of its address if it has one, and else of its sources.
    pub basis: Basis,
    /// Whether it decides which lanes or instructions run.
    pub steers: bool,
    pub touch: Option<Box<Touch>>,
}

#[derive(Default)]
pub struct Trace {
    pub waves: Vec<Vec<Event>>,
    /// Those of the turns that were run, in the order in which they were first touched.
    pub lines: Vec<TouchedLine>,
    /// The loops whose turns could not be counted.
    pub unsure_loops: BTreeSet<usize>,
    /// Whether skipped turns may have touched the same bytes, so that their count is unsure.
    pub may_overlap: bool,
    /// Whether a branch went against an assumed value, to reach the work.
    pub was_steered: bool,
    pub by_group: ByGroup,
    /// If that was asked for: a digest of each word that was stored to global memory and its address, in any order.
    pub stored: u64,
    /// The instructions that were really run.
    pub effort: usize,
}

/// How the number of a work-group bears on what it does.
#[derive(Clone, Default)]
pub struct ByGroup {
    pub(super) axes: Counters,
    pub(super) uneven_axes: Counters,
    /// For each comparison whose sides follow it evenly, a bit for each of less, equal and greater that came out.
    pub outcomes: BTreeMap<usize, u8>,
    /// For each test of equality that follows it unevenly, whether the sides were ever equal.
    pub equalities: BTreeMap<usize, bool>,
}

/// How much some events do: instructions, and bytes that their group had not touched before.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount(pub [f64; 2]);

impl ByGroup {
    pub fn matters_along(&self, axis: usize) -> bool {
        self.axes >> axis & 1 == 1
    }

    /// If not, two groups whose comparisons agree have only their like between them.
    pub fn is_uneven_along(&self, axis: usize) -> bool {
        self.uneven_axes >> axis & 1 == 1
    }

    pub(super) fn note(&mut self, basis: Basis) {
        self.axes |= basis.axes();
        self.uneven_axes |= basis.axes() & basis.uneven();
    }

    pub(super) fn see(&mut self, site: usize, seen: &Seen) {
        let (basis, is_equality) = (seen.basis, seen.test.is_equality());
        self.note(basis);
        if basis.uneven() & AXES == 0 {
            let outcomes = self.outcomes.entry(site).or_default();
            *outcomes |= seen.outcomes();
            // Whether a loop steps over an equality is a matter of remainders.
            if is_equality && *outcomes == Seen::LESS_AND_GREATER {
                self.note(basis.bent_by(AXES));
            }
        } else if is_equality {
            *self.equalities.entry(site).or_default() |= seen.is_met();
        }
    }

    pub fn absorb(&mut self, other: &ByGroup) {
        self.axes |= other.axes;
        self.uneven_axes |= other.uneven_axes;
        for (&site, outcomes) in &other.outcomes {
            *self.outcomes.entry(site).or_default() |= outcomes;
        }
        for (&site, was_met) in &other.equalities {
            *self.equalities.entry(site).or_default() |= was_met;
        }
    }
}

impl Amount {
    /// Bytes at addresses that come from data are left out, since they are chance.
    pub fn of<'e>(events: impl IntoIterator<Item = &'e Event>) -> Amount {
        let (mut instructions, mut bytes) = (0.0, 0.0);
        for event in events {
            instructions += event.weight;
            if let Some(touch) = event
                .touch
                .as_ref()
                .filter(|_| !event.basis.has(Basis::DATA))
            {
                bytes += event.weight * f64::from(touch.new_bytes);
            }
        }
        Amount([instructions, bytes])
    }

    pub fn with(self, other: Amount, combine: impl Fn(f64, f64) -> f64) -> Amount {
        Amount([0, 1].map(|part| combine(self.0[part], other.0[part])))
    }

    pub fn distance(self, other: Amount) -> Amount {
        self.with(other, |one, other| (one - other).abs())
    }

    pub fn plus(self, factor: f64, other: Amount) -> Amount {
        self.with(other, |sum, added| sum + factor * added)
    }

    /// The larger of its two shares of a whole.
    pub fn share_of(self, whole: Amount) -> f64 {
        let shares = self.with(whole, |part, whole| part / whole.max(1e-9));
        shares.0[0].max(shares.0[1])
    }
}

impl Event {
    /// What it rests on, as far as that bears on the time.
    pub fn bearing(&self) -> Basis {
        match self.touch.as_deref() {
            None if self.steers => self.basis,
            Some(touch) if touch.space == Space::Lds => self.basis.without(Basis::SKIPPED),
            Some(touch) if touch.space == Space::Global && touch.unit != Unit::Scalar => self.basis,
            _ => Basis::default(),
        }
    }
}

impl Trace {
    /// It now stands for the other too.
    pub fn share_doubts_of(&mut self, other: Trace) {
        self.unsure_loops.extend(other.unsure_loops);
        self.may_overlap |= other.may_overlap;
        self.was_steered |= other.was_steered;
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.waves.iter().flatten()
    }
}

/// The shortest period with which all of a sequence repeats. That is its length if it does not.
pub fn period<T: PartialEq>(sequence: &[T]) -> usize {
    let mut borders = vec![0; sequence.len()];
    for at in 1..sequence.len() {
        let mut border = borders[at - 1];
        while border > 0 && sequence[at] != sequence[border] {
            border = borders[border - 1];
        }
        borders[at] = border + usize::from(sequence[at] == sequence[border]);
    }
    sequence.len() - borders.last().unwrap_or(&0)
}
