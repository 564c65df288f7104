//! The values that an offset can take, as `first, first + step, ..., last`.

use crate::llvm::IntegerFacts;

/// `step` is zero exactly when there is one value.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Progression {
    pub first: i128,
    pub last: i128,
    pub step: i128,
}

pub fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Progression {
    pub fn single(value: i128) -> Self {
        Self {
            first: value,
            last: value,
            step: 0,
        }
    }

    /// The values in `low..=high` that leave the same remainder by `step` as `example`.
    pub fn congruent(example: i128, step: i128, low: i128, high: i128) -> Option<Self> {
        if step == 0 {
            return (low..=high)
                .contains(&example)
                .then_some(Self::single(example));
        }
        let first = low + (example - low).rem_euclid(step);
        let last = high - (high - example).rem_euclid(step);
        (first <= last).then_some(Self {
            first,
            last,
            step: if first == last { 0 } else { step },
        })
    }

    /// An integer's values. Without facts, those of its low 64 bits.
    pub fn of(facts: Option<IntegerFacts>) -> Self {
        let anything = Self {
            first: i64::MIN.into(),
            last: i64::MAX.into(),
            step: 1,
        };
        let known = facts.and_then(|facts| {
            let step = 1 << (facts.zeros | facts.ones).trailing_ones();
            Self::congruent(facts.ones.into(), step, facts.min.into(), facts.max.into())
        });
        known.unwrap_or(anything)
    }

    pub fn count(self) -> i128 {
        (self.last - self.first) / self.step.max(1) + 1
    }

    pub fn lies_within(self, low: i128, high: i128) -> bool {
        low <= self.first && self.last <= high
    }

    pub fn within(self, low: i128, high: i128) -> Option<Self> {
        let (low, high) = (low.max(self.first), high.min(self.last));
        Self::congruent(self.first, self.step, low, high)
    }

    /// The multiples of a small number.
    pub fn multiples_of(self, factor: i128) -> Option<Self> {
        let example = (0..factor)
            .map(|n| self.first + n * self.step)
            .find(|n| n % factor == 0)?;
        let step = self.step * factor / gcd(self.step, factor);
        Self::congruent(example, step, self.first, self.last)
    }

    pub fn times(self, factor: i128) -> Self {
        let (a, b) = (self.first * factor, self.last * factor);
        Self {
            first: a.min(b),
            last: a.max(b),
            step: self.step * factor.abs(),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            first: self.first + other.first,
            last: self.last + other.last,
            step: gcd(self.step, other.step),
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            step: gcd(gcd(self.step, other.step), self.first - other.first),
        }
    }

    pub fn fits_i32(self) -> bool {
        self.lies_within(i32::MIN.into(), i32::MAX.into())
    }

    /// Every `i32` that these values, or more with their step, can wrap to.
    /// Only the power of two in the step survives wrapping.
    pub fn wrapped(self) -> Self {
        let (low, high) = (i32::MIN.into(), i32::MAX.into());
        Self::congruent(self.first, gcd(self.step, 1 << 32), low, high)
            .expect("an i32 has every remainder")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn members(values: Progression) -> Vec<i128> {
        (0..values.count())
            .map(|n| values.first + n * values.step)
            .collect()
    }

    fn small() -> impl Iterator<Item = Progression> {
        (-5..5).flat_map(|first| {
            (1..7).flat_map(move |step| {
                (0..4).filter_map(move |n| {
                    Progression::congruent(first, step, first, first + n * step)
                })
            })
        })
    }

    #[test]
    fn narrowing_keeps_exactly_the_matching_values() {
        for values in small() {
            let kept = |keep: fn(&i128) -> bool| {
                members(values).into_iter().filter(keep).collect::<Vec<_>>()
            };
            let listed = |narrowed: Option<Progression>| narrowed.map(members).unwrap_or_default();
            assert_eq!(listed(values.within(-1, 6)), kept(|n| (-1..=6).contains(n)));
            assert_eq!(listed(values.multiples_of(4)), kept(|n| n % 4 == 0));
        }
    }

    #[test]
    fn arithmetic_loses_no_value() {
        for (a, b) in small().flat_map(|a| small().step_by(7).map(move |b| (a, b))) {
            let (sum, union) = (members(a.times(-3).plus(b)), members(a.union(b)));
            for (x, y) in members(a)
                .into_iter()
                .flat_map(|x| members(b).into_iter().map(move |y| (x, y)))
            {
                assert!(sum.contains(&(y - 3 * x)) && union.contains(&x) && union.contains(&y));
            }
        }
    }

    #[test]
    fn wrapping_forgets_odd_factors() {
        let offsets = Progression::of(None)
            .times(12)
            .plus(Progression::single(2))
            .wrapped();
        assert_eq!(offsets.within(0, 12).map(members), Some(vec![2, 6, 10]));
    }
}
