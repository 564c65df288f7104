//! Reads and writes of neighbouring words at a run-time position, which share one shifter.
//!
//! Choosing each of `n` words among `m` takes `n × m` selects. A shifter moves them all together,
//! by one bit of the position at a time, in about `m + n × log m`.
//!
//! A position that is out of range moves other words, which is a right answer wherever this is
//! used: there such an access is undefined, or gives poison. A `select` does not pass on the poison
//! of the arm that it rejects.

use crate::llvm::{Builder, Predicate, Value};
use crate::planted;

/// `length` words of a row, from word `choice × stride` on.
pub struct Window {
    /// An `i32`, less than `choices`.
    pub choice: Value,
    pub choices: usize,
    pub stride: usize,
    pub length: usize,
}

impl Window {
    /// The words that it can reach.
    pub fn span(&self) -> usize {
        (self.choices - 1) * self.stride + self.length
    }

    /// Each bit of the choice, from the lowest on: whether it is clear, and how far it moves.
    fn levels(&self, build: &Builder) -> Vec<(Value, usize)> {
        let level = |bit: u32| {
            let masked = build.and(self.choice, build.i32(1 << bit));
            let is_clear = build.compare(Predicate::EQ, masked, build.i32(0));
            (is_clear, self.stride << bit)
        };
        let bits = self.choices.next_power_of_two().ilog2();
        (0..bits).map(level).collect()
    }

    pub fn read(&self, build: &Builder, row: &[Value]) -> Vec<Value> {
        let mut words = row[..self.span()].to_vec();
        for (is_clear, distance) in self.levels(build).into_iter().rev() {
            // The lower bits can still move by all but one stride of this distance.
            let needed = (distance - self.stride + self.length).min(words.len());
            let moved = |at: usize| match words.get(at + distance) {
                Some(&further) => build.select(is_clear, words[at], further),
                None => words[at],
            };
            words = (0..needed).map(moved).collect();
        }
        words
    }

    pub fn write(&self, build: &Builder, row: &mut [Value], data: &[Value]) {
        let mut words = data.to_vec();
        for (is_clear, distance) in self.levels(build) {
            let moved = |at: usize| {
                let nearer = at.checked_sub(distance).map(|from| words[from]);
                match (words.get(at), nearer) {
                    (Some(&here), Some(nearer)) => build.select(is_clear, here, nearer),
                    (Some(&here), None) => here,
                    // Where no data can land, any word will do.
                    (None, nearer) => nearer.unwrap_or(data[0]),
                }
            };
            words = (0..self.span().min(words.len() + distance))
                .map(moved)
                .collect();
        }
        let start = build.multiply(self.choice, build.i32(self.stride as i64));
        let length = self.length as i64 - i64::from(planted::bug("short-window"));
        for (at, (old, new)) in (0..).zip(row.iter_mut().zip(words)) {
            // `at - start` is in the window just when `start - at + length - 1` is.
            let from_end = build.add(start, build.i32(length - 1 - at));
            let is_inside = build.compare(Predicate::ULT, from_end, build.i32(length));
            *old = build.select(is_inside, new, *old);
        }
    }
}

/// `count` words that start `shift` bits into the first of `words`.
pub fn shifted_down(build: &Builder, words: &[Value], shift: Value, count: usize) -> Vec<Value> {
    let word = |nth: usize| match words.get(nth + 1) {
        _ if shift.as_signed() == Some(0) => words[nth],
        Some(&next) => build.funnel_right(next, words[nth], shift),
        None => build.shift_right(words[nth], shift),
    };
    (0..count).map(word).collect()
}

/// Some bytes that are to be written from `shift` bits into a word on.
pub struct Patch {
    data: Vec<Value>,
    masks: Vec<Value>,
    shift: Value,
}

impl Patch {
    /// Takes the first `bytes` of `data`, which is not poison.
    pub fn new(build: &Builder, data: &[Value], bytes: i64, shift: Value) -> Patch {
        let mask = |nth: i64| build.i32((1 << (8 * (bytes - 4 * nth).min(4))) - 1);
        let masks = Vec::from_iter((0..(bytes + 3) / 4).map(mask));
        let masked = data.iter().zip(&masks);
        let data = masked.map(|(&word, &mask)| build.and(word, mask)).collect();
        Patch { data, masks, shift }
    }

    /// What the `nth` word becomes. `old` is asked for only if a part of it may stay.
    pub fn apply(&self, build: &Builder, nth: usize, old: &dyn Fn() -> Value) -> Value {
        let shifted = |words: &[Value]| {
            let word = words.get(nth).copied().unwrap_or(build.i32(0));
            match nth.checked_sub(1) {
                Some(previous) => build.funnel_left(word, words[previous], self.shift),
                None => build.shift_left(word, self.shift),
            }
        };
        let (new, mask) = (shifted(&self.data), shifted(&self.masks));
        match mask.as_signed() {
            Some(-1) => new,
            _ => build.or(build.and(old(), build.not(mask)), new),
        }
    }
}
