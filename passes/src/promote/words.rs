//! The words of an alias set being promoted, and reads and writes of any bytes in them.
//!
//! Each word is an alloca of its own until LLVM builds SSA form for all of them.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use super::footprint::Footprint;
use super::plan::Plan;
use crate::llvm::{Builder, Function, Value};
use crate::planted;
use crate::shifter::{Patch, Window, shifted_down};

/// Where an access lands at run time.
pub struct Place {
    pub footprint: Footprint,
    /// Which of the footprint's choices.
    pub choice: Value,
    /// How many bits into its first word.
    pub shift: Value,
    pub bytes: i64,
}

impl Place {
    fn window(&self) -> Option<Window> {
        self.footprint.overlaps_itself().then_some(Window {
            choice: self.choice,
            choices: self.footprint.choices as usize,
            stride: self.footprint.stride as usize,
            length: self.footprint.length as usize,
        })
    }

    /// The words that its window moves over.
    fn row(&self) -> impl Iterator<Item = i64> {
        (self.footprint.first..).take(self.window().map_or(0, |window| window.span()))
    }
}

/// The values of some words at one moment.
pub type Snapshot = BTreeMap<i64, Value>;

pub struct Words<'a> {
    plan: &'a Plan,
    pub word_bytes: i64,
    pub slots: BTreeMap<i64, Value>,
}

impl<'a> Words<'a> {
    pub fn new(function: &Function, plan: &'a Plan) -> Self {
        let build = Builder::before(function, function.entry().first());
        let slot = |&word: &i64| (word, build.alloca(plan.word));
        let slots = plan.words.iter().map(slot).collect();
        let words = Self {
            plan,
            word_bytes: function.store_size(plan.word),
            slots,
        };
        // A straddling access also names the word after the last, which no object owns.
        words.reset(&build, 0..plan.pointers.bytes() + words.word_bytes);
        words
    }

    fn get(&self, build: &Builder, word: i64) -> Value {
        build.load(self.plan.word, self.slots[&word], 4)
    }

    fn set(&self, build: &Builder, word: i64, value: Value) {
        build.store(value, self.slots[&word], 4);
    }

    /// Lets a debugger find the object at these bytes in the words.
    pub fn describe(&self, alloca: Value, bytes: Range<i64>) {
        for (&word, slot) in self.slots.range(bytes.start / self.word_bytes..) {
            let start = word * self.word_bytes;
            if bytes.contains(&start) {
                let size = self.word_bytes.min(bytes.end - start);
                slot.describe_as_part_of(alloca, start - bytes.start, size);
            }
        }
    }

    /// Forgets what these bytes held.
    pub fn reset(&self, build: &Builder, bytes: Range<i64>) {
        let words =
            bytes.start / self.word_bytes..(bytes.end + self.word_bytes - 1) / self.word_bytes;
        for (&word, _) in self.slots.range(words) {
            // llc can crash on a run-time index into a vector with undef lanes.
            let is_zeroed = self.plan.shared.contains(&word) || self.plan.indexed.contains(&word);
            let ty = self.plan.word;
            self.set(build, word, if is_zeroed { ty.zero() } else { ty.undef() });
        }
    }

    /// Whether what is written here must be frozen first.
    pub fn is_shared(&self, footprint: &Footprint) -> bool {
        footprint
            .words()
            .any(|word| self.plan.shared.contains(&word))
    }

    pub fn snapshot(&self, build: &Builder, footprint: &Footprint) -> Snapshot {
        let mut snapshot = Snapshot::new();
        let row = self
            .plan
            .indexed
            .iter()
            .copied()
            .filter(|_| self.takes_row(footprint));
        for word in footprint.words().chain(row) {
            snapshot
                .entry(word)
                .or_insert_with(|| self.get(build, word));
        }
        snapshot
    }

    fn takes_row(&self, footprint: &Footprint) -> bool {
        self.plan.is_one_row && footprint.choices > 1
    }

    fn window(&self, place: &Place) -> Option<Window> {
        place.window().filter(|_| !self.takes_row(&place.footprint))
    }

    /// The words among which an access's `nth` is, and its index among them.
    fn column(&self, build: &Builder, place: &Place, nth: i64) -> (Vec<i64>, Value) {
        let footprint = &place.footprint;
        if !self.takes_row(footprint) {
            return (footprint.column(nth).collect(), place.choice);
        }
        let row = Vec::from_iter(self.plan.indexed.iter().copied());
        let strides = build.multiply(place.choice, build.i32(footprint.stride));
        let index = build.add(strides, build.i32(footprint.first + nth - row[0]));
        (row, index)
    }

    /// The bytes at `place`, from the start of the first word on. Anything may follow them.
    pub fn read(&self, build: &Builder, place: &Place, from: &Snapshot) -> Vec<Value> {
        let pick = |nth| {
            let (words, index) = self.column(build, place, nth);
            match Vec::from_iter(words.iter().map(|word| from[word]))[..] {
                [only] => only,
                ref column => build.extract(build.gather(column), index),
            }
        };
        let touched = match self.window(place) {
            Some(window) => {
                window.read(build, &Vec::from_iter(place.row().map(|word| from[&word])))
            }
            None => (0..place.footprint.length).map(pick).collect(),
        };
        let shift = match planted::bug("byte-order") && place.bytes == 1 {
            true => build.and(build.not(place.shift), build.i32(24)),
            false => place.shift,
        };
        shifted_down(build, &touched, shift, self.count(place))
    }

    /// Writes the first `place.bytes` of `data`.
    pub fn write(&self, build: &Builder, place: &Place, data: &[Value]) {
        if planted::bug("dropped-store") && place.footprint.choices > 1 {
            return;
        }
        let patch =
            (!place.footprint.is_whole).then(|| Patch::new(build, data, place.bytes, place.shift));
        let new = |nth: usize, old: &dyn Fn() -> Value| match &patch {
            Some(patch) => patch.apply(build, nth, old),
            None => data[nth],
        };
        let Some(window) = self.window(place) else {
            for nth in 0..place.footprint.length {
                self.update(build, place, nth, |old| new(nth as usize, old));
            }
            return;
        };
        let mut row = Vec::from_iter(place.row().map(|word| self.get(build, word)));
        let old = OnceCell::new();
        let old = |nth: usize| old.get_or_init(|| window.read(build, &row))[nth];
        let data = Vec::from_iter((0..window.length).map(|nth| new(nth, &|| old(nth))));
        window.write(build, &mut row, &data);
        (place.row().zip(row)).for_each(|(word, value)| self.set(build, word, value));
    }

    /// Replaces the access's `nth` word. `change` may ask for its old value.
    fn update(
        &self,
        build: &Builder,
        place: &Place,
        nth: i64,
        change: impl Fn(&dyn Fn() -> Value) -> Value,
    ) {
        let (column, index) = self.column(build, place, nth);
        if let [only] = column[..] {
            return self.set(build, only, change(&|| self.get(build, only)));
        }
        let old: Vec<_> = column.iter().map(|&word| self.get(build, word)).collect();
        let old = build.gather(&old);
        let changed = change(&|| build.extract(old, index));
        let new = build.insert(old, changed, index);
        for (lane, word) in (0..).zip(column) {
            self.set(build, word, build.lane(new, lane));
        }
    }

    /// How many words the bytes themselves fill.
    pub fn count(&self, place: &Place) -> usize {
        ((place.bytes + self.word_bytes - 1) / self.word_bytes) as usize
    }
}
