//! An alias set's pointers as run-time integers.

use foldhash::HashMap;

use super::alias_set::AliasSet;
use super::footprint::Footprint;
use super::offset::Offset;
use super::pointers::Pointers;
use super::uses::Access;
use super::words::Place;
use crate::llvm::{Builder, Function, Op, Predicate, Value};
use crate::planted;
use crate::progression::gcd;

/// Where the alias set pretends to live when its pointers are compared: far from any wrap-around.
const PRETENDED_ADDRESS: i64 = 1 << 30;

pub struct Addresses<'a> {
    function: &'a Function,
    pointers: &'a Pointers,
    /// For each base: its offset, and whether it points into the alias set.
    bases: HashMap<Value, (Value, Value)>,
}

impl<'a> Addresses<'a> {
    /// Gives each phi and select of pointers two twins: one chooses among the offsets, and the
    /// other says whether the pointer is in the alias set.
    pub fn new(function: &'a Function, set: &AliasSet, pointers: &'a Pointers) -> Self {
        let mut addresses = Self {
            function,
            pointers,
            bases: HashMap::default(),
        };
        let yes = function.integer(1).constant(1);
        for (object, bytes) in set.objects.iter().zip(&pointers.layout) {
            let start = function.i32().constant(bytes.start);
            addresses.bases.insert(object.alloca, (start, yes));
        }
        for &pointer in &set.pointers {
            let build = Builder::before(function, pointer);
            let (offset, inside) = match (pointer.op(), pointers.long_sum(pointer)) {
                (Op::Phi, _) => (build.phi(function.i32()), build.phi(yes.ty())),
                (Op::Select(condition, if_true, if_false), _) => {
                    // The twins must agree with each other and with the pointer.
                    let condition = match pointers.is_mixed(pointer) {
                        true => build.freeze(condition),
                        false => condition,
                    };
                    pointer.set_operand(0, condition);
                    let offsets = [if_true, if_false].map(|arm| addresses.offset_of(&build, arm));
                    let inside = [if_true, if_false].map(|arm| addresses.is_inside(arm));
                    (
                        build.select(condition, offsets[0], offsets[1]),
                        build.select(condition, inside[0], inside[1]),
                    )
                }
                (_, Some(sum)) => (
                    addresses.sum(&build, sum, 0, 1),
                    addresses.bases[&sum.base].1,
                ),
                _ => continue,
            };
            addresses.bases.insert(pointer, (offset, inside));
        }
        for &phi in set.pointers.iter().filter(|pointer| pointer.is_phi()) {
            // A block with two edges to the phi must give the same value on both.
            let mut given = HashMap::default();
            for (source, from) in phi.incoming() {
                let offset = *given.entry(from).or_insert_with(|| {
                    addresses.offset_of(&Builder::before(function, from.terminator()), source)
                });
                let twins = addresses.bases[&phi];
                twins.0.add_incoming(offset, from);
                twins.1.add_incoming(addresses.is_inside(source), from);
            }
        }
        addresses
    }

    /// Whether the pointer points into the alias set, as an `i1`.
    pub fn is_inside(&self, pointer: Value) -> Value {
        match self.pointers.offset(pointer) {
            Some(offset) if self.pointers.is_mixed(pointer) => self.bases[&offset.base].1,
            offset => self.function.integer(1).constant(offset.is_some().into()),
        }
    }

    /// Zero for a pointer from outside the alias set.
    fn offset_of(&self, build: &Builder, pointer: Value) -> Value {
        self.pointers
            .offset(pointer)
            .map_or(build.i32(0), |offset| self.sum(build, offset, 0, 1))
    }

    pub fn as_integer(&self, build: &Builder, pointer: Value) -> Value {
        build.add(self.offset_of(build, pointer), build.i32(PRETENDED_ADDRESS))
    }

    pub fn compare(&self, build: &Builder, predicate: Predicate, original: Value) -> Value {
        let [left, right] = [0, 1].map(|position| original.operand(position));
        let [first, second] = [left, right].map(|side| self.as_integer(build, side));
        let inside = build.compare(predicate, first, second);
        if self.pointers.is_private(left) && self.pointers.is_private(right) {
            return inside;
        }
        // Nothing else knows the alias set's address, so no pointer from outside equals one inside.
        let apart = inside.ty().constant((predicate == Predicate::NE).into());
        let outside = build.copy_of(original);
        let right_inside = self.is_inside(right);
        build.select(
            self.is_inside(left),
            build.select(right_inside, inside, apart),
            build.select(right_inside, apart, outside),
        )
    }

    /// The constant part of an offset, and its run-time values with their scales.
    fn terms(&self, offset: &Offset) -> (i64, Vec<(Value, i64)>) {
        let mut terms = Vec::from_iter(offset.terms.iter().map(|t| (t.value, t.scale.into())));
        let base = self.bases[&offset.base].0;
        terms.extend(base.as_signed().is_none().then_some((base, 1)));
        let constant = i64::from(offset.constant) + base.as_signed().unwrap_or(0);
        (constant, terms)
    }

    /// `(offset - origin) / divisor`, where `divisor` divides every scale.
    pub fn sum(&self, build: &Builder, offset: &Offset, origin: i64, divisor: i64) -> Value {
        let (constant, terms) = self.terms(offset);
        let scaled = terms.into_iter().map(|(value, scale)| {
            let value = build.resize_signed(value, self.function.i32());
            build.multiply(value, build.i32(scale / divisor))
        });
        let variable = scaled
            .reduce(|sum, term| build.add(sum, term))
            .unwrap_or(build.i32(0));
        build.add(variable, build.i32((constant - origin) / divisor))
    }

    /// Absent for an access that never runs.
    pub fn place(&self, build: &Builder, access: &Access, word_bytes: i64) -> Option<Place> {
        let (footprint, starts) = (Footprint::of(access, word_bytes)?, access.starts?);
        let (choice, shift) = match footprint.misalignment {
            Some(misalignment) if !access.is_runtime() || planted::bug("offset-as-zero") => {
                (build.i32(0), build.i32(8 * misalignment))
            }
            Some(misalignment) => {
                // Each scale is divided, and not their sum, so that `a[i]` is chosen by plain `i`.
                let (_, terms) = self.terms(&access.offset);
                let scales = terms.into_iter().map(|(_, scale)| scale.into());
                let divisor = if access.exact {
                    scales.fold(starts.step, gcd) as i64
                } else {
                    1
                };
                let steps = self.sum(build, &access.offset, starts.first as i64, divisor);
                let choice = build.divide_exactly(steps, starts.step as i64 / divisor);
                (choice, build.i32(8 * misalignment))
            }
            None => {
                let bytes = self.sum(build, &access.offset, footprint.first * word_bytes, 1);
                let misalignment = build.and(bytes, build.i32(3));
                let choice = build.shift_right(bytes, build.i32(2));
                (choice, build.shift_left(misalignment, build.i32(3)))
            }
        };
        Some(Place {
            footprint,
            choice,
            shift,
            bytes: access.width,
        })
    }
}
