//! Where each pointer of an alias set can point.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::alias_set::{self, AliasSet};
use super::declined::{Declined, Reason};
use super::offset::Offset;
use crate::llvm::{Function, Op, Value};
use crate::order::Order;
use crate::progression::Progression;
use crate::target::FLAT;

/// A longer sum becomes a base, which keeps deep GEP chains linear.
const MAX_TERMS: usize = 8;
/// How often a base's offsets may grow before a loop is assumed to take them anywhere.
const WIDEN_AFTER: u32 = 3;
/// Offsets into the alias set, and small steps past it, then stay clear of wrapping.
const MAX_BYTES: i64 = 1 << 28;

/// A pointer that other offsets count from.
#[derive(Clone, Default, PartialEq)]
struct Base {
    /// Absent while no path gives it a value.
    offsets: Option<Progression>,
    /// The bytes of the objects that it may be based on.
    home: Option<Range<i64>>,
    /// Whether it may also point to memory outside the alias set.
    mixed: bool,
}

pub struct Pointers {
    /// The bytes of each of the alias set's objects.
    pub layout: Vec<Range<i64>>,
    /// Whether flat pointers stay inside their objects, so that 32 bits of offset compare like 64.
    pub flat_is_inbounds: bool,
    offsets: HashMap<Value, Offset>,
    bases: HashMap<Value, Base>,
    long_sums: HashMap<Value, Offset>,
}

impl Pointers {
    pub fn trace(function: &Function, order: &Order, set: &AliasSet) -> Result<Self, Declined> {
        let mut pointers = Self {
            layout: lay_out(function, set)?,
            flat_is_inbounds: true,
            offsets: HashMap::default(),
            bases: HashMap::default(),
            long_sums: HashMap::default(),
        };
        for (object, bytes) in set.objects.iter().zip(&pointers.layout) {
            let offsets = Some(Progression::single(bytes.start.into()));
            let base = Base {
                offsets,
                home: Some(bytes.clone()),
                mixed: false,
            };
            pointers.bases.insert(object.alloca, base);
        }
        let mut merges = Vec::new();
        for &pointer in &set.pointers {
            let offset = pointers.follow(function, pointer)?;
            if offset.base == pointer && !pointers.bases.contains_key(&pointer) {
                pointers.bases.insert(pointer, Base::default());
                merges.push(pointer);
            }
            pointers.offsets.insert(pointer, offset);
        }
        pointers.settle(function, order, &merges);
        Ok(pointers)
    }

    fn follow(&mut self, function: &Function, pointer: Value) -> Result<Offset, Declined> {
        Ok(match pointer.op() {
            Op::AddressSpaceCast(from) | Op::Relabel(from) => self.offsets[&from].clone(),
            Op::Gep { base, inbounds } => {
                let steps = function
                    .gep_steps(pointer)
                    .ok_or(Reason::UnsupportedType.at(pointer))?;
                self.flat_is_inbounds &= inbounds || pointer.ty().address_space() != Some(FLAT);
                let offset = self.offsets[&base].clone().after_gep(steps, inbounds);
                if offset.terms.len() <= MAX_TERMS {
                    return Ok(offset);
                }
                self.long_sums.insert(pointer, offset);
                Offset::at(pointer)
            }
            _ => Offset::at(pointer),
        })
    }

    /// Grows the merges' bases until each covers all of its sources.
    fn settle(&mut self, function: &Function, order: &Order, merges: &[Value]) {
        let mut sources: Vec<Vec<(Offset, Value)>> = vec![Vec::new(); merges.len()];
        let mut dependents: HashMap<Value, Vec<usize>> = HashMap::default();
        for (position, merge) in merges.iter().enumerate() {
            for (source, at) in inputs(order, *merge) {
                if let Some(offset) = self.long_sums.get(merge).or(self.offset(source)) {
                    dependents.entry(offset.base).or_default().push(position);
                    sources[position].push((offset.clone(), at));
                } else if !source.is_undefined() {
                    self.bases.entry(*merge).or_default().mixed = true;
                }
            }
        }
        let mut growths = vec![0; merges.len()];
        let mut pending: BTreeSet<_> = (0..merges.len()).collect();
        while let Some(position) = pending.pop_first() {
            let merge = merges[position];
            let mut base = self.bases[&merge].clone();
            for (source, at) in &sources[position] {
                self.absorb(function, &mut base, source, *at);
            }
            if base != self.bases[&merge] {
                growths[position] += 1;
                if growths[position] > WIDEN_AFTER {
                    base.offsets = base.offsets.map(|offsets| self.widen(offsets));
                }
                self.bases.insert(merge, base);
                pending.extend(dependents.get(&merge).into_iter().flatten());
            }
        }
    }

    fn absorb(&self, function: &Function, base: &mut Base, source: &Offset, at: Value) {
        let from = &self.bases[&source.base];
        base.mixed |= from.mixed;
        if let Some(home) = &from.home {
            let known = base.home.as_ref().unwrap_or(home);
            base.home = Some(known.start.min(home.start)..known.end.max(home.end));
        }
        let end = self.bytes().into();
        let stays_inside =
            source.inbounds && from.offsets.is_some_and(|from| from.lies_within(0, end));
        let values = self.values(function, source, at);
        let offsets = values.and_then(|(offsets, _)| match stays_inside {
            true => offsets.within(0, end),
            false => Some(offsets),
        });
        if let Some(offsets) = offsets {
            base.offsets = Some(base.offsets.map_or(offsets, |known| known.union(offsets)));
        }
    }

    fn widen(&self, offsets: Progression) -> Progression {
        let end = self.bytes().into();
        Progression::congruent(offsets.first, offsets.step, 0, end)
            .filter(|_| offsets.lies_within(0, end))
            .unwrap_or_else(|| offsets.wrapped())
    }

    /// The offsets as `i32`s whenever `at` runs, and whether their sum is exact rather than wrapped.
    pub fn values(
        &self,
        function: &Function,
        offset: &Offset,
        at: Value,
    ) -> Option<(Progression, bool)> {
        let base = self.bases[&offset.base].offsets?;
        let sum = offset.values(function, base, self.bytes(), at)?;
        let is_exact = sum.fits_i32();
        Some((if is_exact { sum } else { sum.wrapped() }, is_exact))
    }

    pub fn bytes(&self) -> i64 {
        self.layout.last().map_or(0, |object| object.end)
    }

    /// Absent for a pointer from outside the alias set.
    pub fn offset(&self, pointer: Value) -> Option<&Offset> {
        self.offsets.get(&pointer)
    }

    /// The sum behind a GEP that became a base.
    pub fn long_sum(&self, pointer: Value) -> Option<&Offset> {
        self.long_sums.get(&pointer)
    }

    pub fn home(&self, offset: &Offset) -> Range<i64> {
        self.bases[&offset.base].home.clone().unwrap_or(0..0)
    }

    /// Whether it may point into the alias set or elsewhere.
    pub fn is_mixed(&self, pointer: Value) -> bool {
        self.offset(pointer)
            .is_some_and(|offset| self.bases[&offset.base].mixed)
    }

    /// Whether it can only point into the alias set.
    pub fn is_private(&self, pointer: Value) -> bool {
        self.offset(pointer).is_some() && !self.is_mixed(pointer)
    }
}

/// The pointers that flow into a base, each with the instruction at which it does.
fn inputs(order: &Order, merge: Value) -> Vec<(Value, Value)> {
    match merge.op() {
        Op::Phi => (merge.incoming().into_iter())
            .map(|(source, from)| (source, from.terminator()))
            .filter(|&(_, at)| order.position(at).is_some())
            .collect(),
        _ => (alias_set::sources(merge).into_iter().flatten())
            .map(|source| (source, merge))
            .collect(),
    }
}

fn lay_out(function: &Function, set: &AliasSet) -> Result<Vec<Range<i64>>, Declined> {
    // An alloca in a loop makes a new object each time, and a phi could keep the old one in reach.
    let has_phi = set.pointers.iter().any(|pointer| pointer.is_phi());
    // Padding costs lanes, so alignment is kept only where the program could notice it.
    let sees_addresses = (set.users.iter())
        .any(|user| matches!(user.op(), Op::Compare(..) | Op::PointerToInteger(_)));
    let mut layout: Vec<Range<i64>> = Vec::new();
    for object in &set.objects {
        let may_repeat = has_phi && object.alloca.block() != function.entry();
        let bytes = object.bytes.filter(|_| !may_repeat);
        let bytes = bytes.ok_or(Reason::DynamicAllocation.at(set.location()))?;
        // No word holds two objects, and an array of 8-byte words starts on one.
        let mut align = if bytes % 8 == 0 { 8 } else { 4 };
        if sees_addresses {
            align = i64::from(object.alloca.alignment()).max(align);
        }
        let start = layout
            .last()
            .map_or(0, |previous| (previous.end + align - 1) / align * align);
        if bytes.max(align) > MAX_BYTES - start {
            return Err(Reason::TooLarge.at(set.location()));
        }
        layout.push(start..start + bytes);
    }
    Ok(layout)
}
