//! Follows one pointer, an alloca or a parameter, through its function. Reads only.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::declined::Declined;
use crate::llvm::{Function, GepStep, Op, Predicate, Shape, Type, Value};
use crate::order::Order;
use crate::progression::{Progression, gcd};
use crate::target::{FLAT, PRIVATE, is_non_integral};

const LOWEST: i128 = i32::MIN as i128;
const HIGHEST: i128 = i32::MAX as i128;
/// How often a phi's offsets may grow before a loop is assumed to take them anywhere.
const WIDEN_AFTER: u32 = 2;

/// What is done to some bytes.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Access {
    /// Offsets from the pointer that is followed.
    pub starts: Progression,
    pub width: i128,
    pub is_write: bool,
}

/// A call that is given the pointer, perhaps more than once.
pub struct Handover {
    pub call: Value,
    pub callee: Value,
    /// Each argument's position, and its offset from the pointer.
    pub arguments: Vec<(u32, i128)>,
}

/// Each list is in program order.
pub struct Trace {
    pub accesses: Vec<(Value, Access)>,
    pub handovers: Vec<Handover>,
    pub lifetime_starts: Vec<Value>,
    pub lifetime_ends: Vec<Value>,
    /// From the lowest to the highest offset that is computed, whether or not it is accessed.
    pub reach: Range<i128>,
    /// The most alignment that an access claims.
    pub align: u32,
}

impl Trace {
    /// The accesses, and then the calls.
    pub fn users(&self) -> impl Iterator<Item = Value> {
        let accesses = self.accesses.iter().map(|&(user, _)| user);
        accesses.chain(self.handovers.iter().map(|handover| handover.call))
    }

    pub fn is_used_in_loop(&self, function: &Function) -> bool {
        (self.users()).any(|user| function.loops_around(user.block()).next().is_some())
    }
}

/// The pointers computed from `root`, and the other instructions that use any, in program order.
pub fn derived(order: &Order, root: Value) -> (Vec<Value>, Vec<Value>) {
    let [mut pointers, mut users] = [const { BTreeSet::new() }; 2];
    let mut pending = vec![root];
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            match order.position(user) {
                Some(at) if passes_on(user) => pending.extend(pointers.insert(at).then_some(user)),
                at => users.extend(at),
            }
        }
    }
    let values = |set: BTreeSet<usize>| set.into_iter().map(|at| order.instructions[at]).collect();
    (values(pointers), values(users))
}

fn passes_on(user: Value) -> bool {
    matches!(user.ty().address_space(), Some(FLAT | PRIVATE))
        && matches!(
            user.op(),
            Op::Gep { .. } | Op::AddressSpaceCast(_) | Op::Phi | Op::Select(..)
        )
}

pub fn trace(function: &Function, order: &Order, root: Value) -> Result<Trace, Declined> {
    let (pointers, users) = derived(order, root);
    let mut tracer = Tracer {
        function,
        root,
        offsets: HashMap::from_iter([(root, Progression::single(0))]),
        trace: Trace {
            accesses: Vec::new(),
            handovers: Vec::new(),
            lifetime_starts: Vec::new(),
            lifetime_ends: Vec::new(),
            reach: 0..0,
            align: 1,
        },
    };
    tracer.settle(&pointers)?;
    users
        .into_iter()
        .try_for_each(|user| tracer.classify(user))?;
    Ok(tracer.trace)
}

struct Tracer<'a> {
    function: &'a Function,
    root: Value,
    /// A single offset is exact. Others are right modulo 2³².
    offsets: HashMap<Value, Progression>,
    trace: Trace,
}

/// The offsets with this stride and remainder that an `i32` can hold.
fn anywhere(example: i128, step: i128) -> Progression {
    Progression::congruent(example, step, LOWEST, HIGHEST).expect("the example fits, or wraps")
}

fn sources(pointer: Value) -> Vec<Value> {
    match pointer.op() {
        Op::Phi => pointer.operands().collect(),
        Op::Select(_, if_true, if_false) => vec![if_true, if_false],
        _ => vec![pointer.operand(0)],
    }
}

impl Tracer<'_> {
    /// Grows each pointer's offsets until they cover those of its sources.
    fn settle(&mut self, pointers: &[Value]) -> Result<(), Declined> {
        let positions: HashMap<_, _> = pointers.iter().copied().zip(0..).collect();
        let is_ours = |source: Value| source == self.root || positions.contains_key(&source);
        if !pointers.iter().flat_map(|&it| sources(it)).all(is_ours) {
            return Err(Declined::MixedPointer);
        }
        let mut growths = vec![0; pointers.len()];
        let mut pending: BTreeSet<usize> = (0..pointers.len()).collect();
        while let Some(position) = pending.pop_first() {
            let pointer = pointers[position];
            let known = (sources(pointer).into_iter()).filter_map(|it| self.offsets.get(&it));
            let from = known.copied().reduce(Progression::union);
            let mut offsets = from.expect("a source comes earlier in the program");
            if let Op::Gep { inbounds, .. } = pointer.op() {
                offsets = self.after_gep(pointer, offsets, inbounds)?;
            }
            if let Some(&old) = self.offsets.get(&pointer) {
                offsets = offsets.union(old);
                if offsets == old {
                    continue;
                }
                growths[position] += 1;
                if growths[position] >= WIDEN_AFTER && pointer.is_phi() {
                    offsets = anywhere(offsets.first, offsets.step);
                }
            }
            self.reach(offsets, 0);
            self.offsets.insert(pointer, offsets);
            pending.extend(pointer.users().filter_map(|user| positions.get(&user)));
        }
        Ok(())
    }

    fn after_gep(
        &mut self,
        gep: Value,
        mut sum: Progression,
        inbounds: bool,
    ) -> Result<Progression, Declined> {
        let steps = self.function.gep_steps(gep);
        for step in steps.ok_or(Declined::UnsupportedType)? {
            sum = sum.plus(match step {
                GepStep::Constant(bytes) => Progression::single(bytes),
                GepStep::Scaled { index, stride } => {
                    Progression::of(self.function.facts(index, gep)).times(stride.into())
                }
            });
            sum = match sum.within(LOWEST, HIGHEST) {
                // An inbounds GEP that wraps is poison.
                Some(fitting) if inbounds || fitting == sum => fitting,
                // Only a power of two in the stride survives wrapping.
                _ => anywhere(sum.first, gcd(sum.step, 1 << 16)),
            };
            self.reach(sum, 0);
        }
        Ok(sum)
    }

    fn reach(&mut self, starts: Progression, width: i128) {
        let Range { start, end } = self.trace.reach;
        self.trace.reach = start.min(starts.first)..end.max(starts.last + width);
    }

    fn classify(&mut self, user: Value) -> Result<(), Declined> {
        let is_ours = |value| self.offsets.contains_key(&value);
        match user.op() {
            Op::Store { value, .. } if is_ours(value) => return Err(Declined::Escapes),
            _ if user.is_volatile() => return Err(Declined::VolatileOrAtomic),
            Op::AtomicUpdate { .. } => return Err(Declined::VolatileOrAtomic),
            Op::Load(from) => self.typed(user, from, user.ty(), false)?,
            Op::Store { value, pointer } => self.typed(user, pointer, value.ty(), true)?,
            Op::Fill(length) => self.block(user, 0, length),
            Op::Copy(length) => (0..2).for_each(|position| self.block(user, position, length)),
            Op::Compare(_, left, right) if is_ours(left) && is_ours(right) => {}
            // An argument lies inside its object, so it is not null before or after the move.
            Op::Compare(Predicate::EQ | Predicate::NE, left, right)
                if (left == self.root || self.root.is_alloca() && is_ours(left))
                    && is_null(right) => {}
            Op::Compare(..) => return Err(Declined::AddressCompared),
            Op::LifetimeStart if self.root.is_alloca() => self.trace.lifetime_starts.push(user),
            _ if self.root.is_alloca() && ends_lifetime(user) => {
                self.trace.lifetime_ends.push(user)
            }
            Op::Call(callee) => self.hand_over(user, callee)?,
            _ => return Err(Declined::Escapes),
        }
        Ok(())
    }

    fn typed(&mut self, user: Value, at: Value, ty: Type, is_write: bool) -> Result<(), Declined> {
        if user.is_atomic() {
            return Err(Declined::VolatileOrAtomic);
        }
        if self.function.allocation_size(ty).is_none() || holds_buffer_pointer(ty) {
            return Err(Declined::UnsupportedType);
        }
        let access = Access {
            starts: self.offsets[&at],
            width: self.function.store_size(ty).into(),
            is_write,
        };
        self.record(user, access, user.alignment());
        Ok(())
    }

    /// One side of a fill or copy. The first is the one that is written.
    fn block(&mut self, user: Value, position: u32, length: Value) {
        let Some(&offsets) = self.offsets.get(&user.operand(position)) else {
            return;
        };
        let (starts, width) = match length.as_unsigned() {
            Some(bytes) => (offsets, bytes.into()),
            // Any byte up to the longest length. There are at least two, so that none is certain.
            None => {
                let lengths = Progression::of(self.function.facts(length, user));
                let is_known = lengths.lies_within(0, HIGHEST);
                let longest = if is_known { lengths.last } else { HIGHEST };
                let onwards = Progression::congruent(0, 1, 0, longest.max(2) - 1);
                (offsets.plus(onwards.expect("two bytes or more")), 1)
            }
        };
        let access = Access {
            starts,
            width,
            is_write: position == 0,
        };
        self.record(user, access, user.argument_alignment(position));
    }

    fn record(&mut self, user: Value, access: Access, align: u32) {
        self.reach(access.starts, access.width);
        self.trace.align = self.trace.align.max(align);
        self.trace.accesses.push((user, access));
    }

    fn hand_over(&mut self, call: Value, callee: Option<Value>) -> Result<(), Declined> {
        let callee = callee.filter(|callee| callee.has_body());
        let callee = callee.ok_or(Declined::UnknownCallee)?;
        let mut arguments = Vec::new();
        for (argument, position) in call.operands().zip(0..) {
            let Some(offsets) = self.offsets.get(&argument) else {
                continue;
            };
            if !(call.is_plain_call() && call.passes_pointer(position)) {
                return Err(Declined::UnusualCall);
            }
            if offsets.step != 0 {
                return Err(Declined::RuntimeArgument);
            }
            arguments.push((position, offsets.first));
        }
        self.trace.handovers.push(Handover {
            call,
            callee,
            arguments,
        });
        Ok(())
    }
}

fn ends_lifetime(user: Value) -> bool {
    let is_marker = |callee: Value| callee.name().starts_with("llvm.lifetime.end.");
    user.is_plain_call() && user.operands().last().is_some_and(is_marker)
}

/// The source language's null. The private address 0 is not that: an object can lie there.
fn is_null(pointer: Value) -> bool {
    let is_flat_null = |it: Value| it.ty().address_space() == Some(FLAT) && it == it.ty().zero();
    is_flat_null(pointer)
        || pointer.is_constant_expression() && pointer.operands().all(is_flat_null)
}

fn holds_buffer_pointer(ty: Type) -> bool {
    match ty.shape() {
        Shape::Pointer { address_space } => is_non_integral(address_space),
        Shape::Vector { element, .. } | Shape::Array { element, .. } => {
            holds_buffer_pointer(element)
        }
        Shape::Struct(fields) => fields.into_iter().any(holds_buffer_pointer),
        _ => false,
    }
}
