//! Vectors of 8-bit and 16-bit lanes, as the words that they fill.
//!
//! llc gives each such lane a register of its own from block to block. A loop that indexes words would
//! pack and unpack all of them in every turn, so the phis and selects on the way carry words too.

use foldhash::HashMap;

use crate::llvm::{Builder, Function, Op, Type, Value};

/// The lanes are frozen, so that one's poison does not spread to its word.
pub fn to_words(build: &Builder, vector: Value) -> Value {
    let (function, ty) = (build.function, vector.ty());
    let count = (function.bits(ty) as u32).div_ceil(32);
    let lanes = count * 32 / function.bits(ty.scalar()) as u32;
    let padded = build.freeze(build.slice(vector, 0, lanes));
    build.reinterpret(padded, function.i32().vector(count))
}

pub fn from_words(build: &Builder, words: Value, ty: Type) -> Value {
    let lanes = build.function.bits(words.ty()) / build.function.bits(ty.scalar());
    let padded = build.reinterpret(words, ty.scalar().vector(lanes as u32));
    build.slice(padded, 0, ty.lanes().expect("a vector"))
}

fn is_narrow(function: &Function, ty: Type) -> bool {
    ty.lanes().is_some() && [8, 16].contains(&function.bits(ty.scalar()))
}

fn is_words(value: Value) -> bool {
    value.ty().lanes().is_some() && value.ty().scalar().integer_bits() == Some(32)
}

/// Looks through a shuffle that only drops lanes at the end, or adds undefined ones.
fn unsliced(vector: Value) -> Value {
    let keeps_lanes = || {
        let (source, mut lanes) = (
            vector.operand(0),
            vector.shuffled_lanes().into_iter().enumerate(),
        );
        let length = source.ty().lanes().unwrap_or(0) as usize;
        lanes.all(|(lane, from)| from == (lane < length).then_some((source, lane)))
    };
    match vector.op() {
        Op::Shuffle if keeps_lanes() => vector.operand(0),
        _ => vector,
    }
}

/// The vector that [`to_words`] made this of.
fn packed_by(function: &Function, words: Value) -> Option<Value> {
    let Op::BitCast(frozen) = words.op() else {
        return None;
    };
    let is_packing =
        is_words(words) && is_narrow(function, frozen.ty()) && matches!(frozen.op(), Op::Freeze);
    is_packing.then(|| unsliced(frozen.operand(0)))
}

/// The words that [`from_words`] made this of.
fn unpacked_from(vector: Value) -> Option<Value> {
    match unsliced(vector).op() {
        Op::BitCast(words) if is_words(words) => Some(words),
        _ => None,
    }
}

/// Every packing takes the words themselves, where its vector is only a choice among packed ones.
pub fn carry_as_words(function: &Function) {
    let packings = function
        .instructions()
        .filter_map(|words| Some((words, packed_by(function, words)?)));
    let mut carrier = Carrier {
        function,
        twins: HashMap::default(),
        carried: Vec::new(),
    };
    let packings = Vec::from_iter(
        packings.filter(|&(_, vector)| is_carried(vector) || unpacked_from(vector).is_some()),
    );
    for &(packing, vector) in &packings {
        let build = Builder::before(function, packing);
        let words = carrier.words_of(&build, vector);
        if words.ty() == packing.ty() {
            packing.replace_with(build.freeze(words));
        }
    }
    if !packings.is_empty() {
        carrier.finish();
    }
}

/// Whether it is a phi or a select that chooses a whole vector.
fn is_carried(vector: Value) -> bool {
    match vector.op() {
        Op::Select(condition, ..) => condition.ty().lanes().is_none(),
        // Nothing can be put between an `invoke` and its phi.
        Op::Phi => {
            (vector.incoming().into_iter()).all(|(value, from)| value != from.terminator())
                && vector.block().has_room()
        }
        _ => false,
    }
}

struct Carrier<'a> {
    function: &'a Function,
    /// For each phi or select, the one that chooses among words.
    twins: HashMap<Value, Value>,
    /// The same phis and selects, in the order in which they were met.
    carried: Vec<Value>,
}

impl Carrier<'_> {
    fn words_of(&mut self, build: &Builder, vector: Value) -> Value {
        let count = (self.function.bits(vector.ty()) as u32).div_ceil(32);
        let ty = self.function.i32().vector(count);
        if !is_carried(vector) {
            let known = unpacked_from(vector).filter(|words| words.ty() == ty);
            return known.unwrap_or_else(|| to_words(build, vector));
        }
        *self.twins.entry(vector).or_insert_with(|| {
            self.carried.push(vector);
            let build = Builder::before(self.function, vector);
            match vector.is_phi() {
                true => build.phi(ty),
                false => build.marker(ty.poison()),
            }
        })
    }

    /// Gives the twins their operands, and has all other users read the twins.
    fn finish(mut self) {
        let mut next = 0;
        while let Some(&old) = self.carried.get(next) {
            next += 1;
            let twin = self.twins[&old];
            if let Op::Select(condition, yes, no) = old.op() {
                let build = Builder::before(self.function, twin);
                let [yes, no] = [yes, no].map(|arm| self.words_of(&build, arm));
                twin.set_operand(0, build.select(condition, yes, no));
                continue;
            }
            // A block with two edges to the phi must give the same value on both.
            let mut given = HashMap::default();
            for (value, from) in old.incoming() {
                let build = Builder::before(self.function, from.terminator());
                let words = *given
                    .entry(from)
                    .or_insert_with(|| self.words_of(&build, value));
                twin.add_incoming(words, from);
            }
        }
        for &old in &self.carried {
            let after =
                std::iter::successors(Some(old), |each| each.next()).find(|each| !each.is_phi());
            let build = Builder::before(self.function, after.expect("a block has a terminator"));
            old.replace_with(from_words(&build, self.twins[&old], old.ty()));
        }
        self.function.erase(&self.carried);
    }
}
