//! A comparison of integers, and when its outcome will next change.

use crate::bits::{Column, extend, lanes};
use crate::comparison::Comparison;
use crate::dry::Basis;

/// An end that rests on data, or on a default, is nonsense if it is further off than this.
const MOST_TURNS_BY_DATA: u128 = 1 << 16;
const WIDEST_GAP_BY_DEFAULT: u128 = 1 << 30;

pub struct Seen {
    pub test: Comparison,
    pub lanes: u64,
    pub sides: Box<[Column; 2]>,
    pub basis: Basis,
}

impl Seen {
    pub const LESS_AND_GREATER: u8 = 0b101;

    fn gap(&self, lane: usize) -> i128 {
        let [a, b] = self.sides.each_ref().map(|side| side[lane]);
        match self.test.is_equality() {
            true => (extend(a.wrapping_sub(b), self.test.bits, true) as i64).into(),
            false => self.test.number(a) - self.test.number(b),
        }
    }

    /// In how many stretches its sides meet or cross in the first lane to do so.
    pub fn crossing(&self, before: &Seen) -> Option<u64> {
        self.crossing_among(before, Ord::min)
    }

    pub fn last_crossing(&self, before: &Seen) -> Option<u64> {
        self.crossing_among(before, Ord::max)
    }

    fn crossing_among(
        &self,
        before: &Seen,
        choose: impl Fn((u128, u128), (u128, u128)) -> (u128, u128),
    ) -> Option<u64> {
        let of_lane = |lane| {
            let (gap, slope) = (self.gap(lane), self.gap(lane) - before.gap(lane));
            let crossing = (slope != 0 && gap.signum() != slope.signum())
                .then(|| gap.unsigned_abs().div_ceil(slope.unsigned_abs()).max(1))?;
            // Registers move on one at a time, so a low half must not carry meanwhile.
            let carry = |side: usize| {
                let low = self.sides[side][lane] as u32;
                let step = low.wrapping_sub(before.sides[side][lane] as u32) as i32;
                (if step > 0 { !low } else { low })
                    .checked_div(step.unsigned_abs())
                    .filter(|_| self.test.bits == 64)
            };
            Some((
                crossing,
                (0..2)
                    .filter_map(carry)
                    .map(u128::from)
                    .fold(crossing, u128::min)
                    .max(1),
            ))
        };
        let (crossing, safe) = lanes(self.lanes & before.lanes)
            .filter_map(of_lane)
            .reduce(choose)?;
        let narrowest = lanes(self.lanes)
            .map(|lane| self.gap(lane).unsigned_abs())
            .min()?;
        let is_nonsense = self.basis.has(Basis::DATA) && crossing > MOST_TURNS_BY_DATA
            || self.basis.has(Basis::DEFAULTS) && narrowest > WIDEST_GAP_BY_DEFAULT;
        (!is_nonsense).then_some(safe.min(u64::MAX as u128 >> 16) as u64)
    }

    /// A bit for each of less, equal and greater that some lane has.
    pub fn outcomes(&self) -> u8 {
        lanes(self.lanes).fold(0, |all, lane| all | 1 << (self.gap(lane).signum() + 1))
    }

    pub fn is_met(&self) -> bool {
        self.outcomes() & 2 != 0
    }

    pub fn first_gap(&self) -> Option<i128> {
        lanes(self.lanes).next().map(|lane| self.gap(lane))
    }

    /// Whether this is what `earlier` and `later` lead to, `stretches` after the latter.
    pub fn follows(&self, earlier: &Seen, later: &Seen, stretches: u64) -> bool {
        lanes(self.lanes & earlier.lanes & later.lanes).all(|lane| {
            let slope = later.gap(lane) - earlier.gap(lane);
            self.gap(lane)
                == later
                    .gap(lane)
                    .wrapping_add(slope.wrapping_mul(stretches as i128))
        })
    }
}
