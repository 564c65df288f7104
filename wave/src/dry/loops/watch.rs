//! Runs the turns of an uneven loop one by one, until it is clear how many make a fair sample.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet, FxHasher};

use super::Seen;
use crate::dry::{Amount, Event, period};

/// The instructions to watch: at least, while turns repeat in no order, and while something rare is awaited.
const BRIEFLY: usize = 4_000;
const LONGER: usize = 30_000;
const LONGEST: usize = 120_000;
const LEAST_TURNS: usize = 12;
/// The instructions in a sample, where turns have no period.
const SAMPLE: usize = 2_000;

pub struct Watch {
    first_event: usize,
    turn_start: usize,
    /// A hash of what each turn did.
    turns: Vec<u64>,
    outcomes: FxHasher,
    next_look: usize,
    equalities: FxHashMap<usize, Equality>,
}

/// A test such as `i % 1000 == 0`.
struct Equality {
    first_gap: Option<i128>,
    has_moved: bool,
    was_met: bool,
}

pub struct Stride {
    pub turns: u64,
    /// If not, something happens too rarely for a sample to hold it.
    pub is_fair: bool,
}

impl Watch {
    pub fn new(event: usize) -> Watch {
        Watch {
            first_event: event,
            turn_start: event,
            turns: Vec::new(),
            outcomes: FxHasher::default(),
            next_look: 4,
            equalities: FxHashMap::default(),
        }
    }

    pub fn see(&mut self, site: usize, seen: &Seen, is_bent: bool) {
        if !is_bent {
            seen.outcomes().hash(&mut self.outcomes);
        } else if seen.test.is_equality() {
            let first_gap = seen.first_gap();
            let fresh = Equality {
                first_gap,
                has_moved: false,
                was_met: false,
            };
            let equality = self.equalities.entry(site).or_insert(fresh);
            equality.has_moved |= equality.first_gap != first_gap;
            equality.was_met |= seen.is_met();
        }
    }

    /// Returns the turns in a sample, once it has seen enough.
    pub fn end_turn(&mut self, events: &[Event]) -> Option<Stride> {
        let amount = Amount::of(&events[self.turn_start..]).0.map(f64::to_bits);
        let outcomes = std::mem::take(&mut self.outcomes).finish();
        self.turns.push(FxBuildHasher.hash_one((amount, outcomes)));
        self.turn_start = events.len();
        let (count, watched) = (self.turns.len(), events.len() - self.first_event);
        if count < self.next_look || watched < BRIEFLY || count < LEAST_TURNS && watched < LONGER {
            return None;
        }
        self.next_look = count + count / 4;
        // The first turns often differ, as when they find the caches empty.
        let recent = &self.turns[count / 4..];
        let period = Some(period(recent)).filter(|period| 3 * period <= recent.len());
        let changes = recent.windows(2).filter(|pair| pair[0] != pair[1]).count();
        let is_awaited = |equality: &Equality| equality.has_moved && !equality.was_met;
        let is_rare = self.equalities.values().any(is_awaited)
            || period.is_none() && changes < 16.min(recent.len() / 4);
        let never_repeats = 4 * FxHashSet::from_iter(recent).len() > 3 * recent.len();
        let enough = match () {
            _ if is_rare => LONGEST,
            _ if period.is_some() || never_repeats => BRIEFLY,
            _ => LONGER,
        };
        // A multiple of 12 holds whole periods of the usual ripples, such as the remainders of unrolling.
        let filling = match SAMPLE * count / watched {
            few @ ..12 => 1 << few.max(1).ilog2(),
            many => many / 12 * 12,
        };
        (watched >= enough).then_some(Stride {
            turns: period.unwrap_or(filling) as u64,
            is_fair: !is_rare,
        })
    }
}
