//! The second proof: an address is inside its object wherever an access to it has run or must run.
//!
//! Volatile accesses, prefetches and copies, which may be empty, are no evidence.

use std::iter::once;

use foldhash::{HashMap, HashSet};

use crate::llvm::{Block, Function, GepStep, Op, Value};

/// How many earlier accesses, and how many later blocks, one question may look at.
const SEARCH_LIMIT: usize = 32;
/// Constant offsets are followed only while their sums are far from wrapping.
const MAX_OFFSET: i128 = 1 << 30;

/// A pointer with its constant GEPs summed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub root: Value,
    pub offset: i64,
}

/// A load, store or atomic update.
pub struct Access {
    pub instruction: Value,
    pub operand: u32,
    pub is_volatile: bool,
}

impl Access {
    fn of(function: &Function, instruction: Value) -> Option<Self> {
        let (operand, is_volatile, ty) = match instruction.op() {
            Op::Load(_) => (0, instruction.is_volatile(), instruction.ty()),
            Op::Store { value, .. } => (1, instruction.is_volatile(), value.ty()),
            Op::AtomicUpdate { volatile, .. } => (0, volatile, instruction.ty()),
            _ => return None,
        };
        (function.allocation_size(ty)? > 0).then_some(Self {
            instruction,
            operand,
            is_volatile,
        })
    }

    pub fn pointer(&self) -> Value {
        self.instruction.operand(self.operand)
    }
}

pub struct Evidence<'a> {
    function: &'a Function,
    pub accesses: Vec<Access>,
    addresses: HashMap<Value, Address>,
    from_integers: HashSet<Value>,
    /// Each instruction's segment: a part of a block in which, if one instruction runs, all do.
    segments: HashMap<Value, u32>,
    in_segment: HashSet<(Address, u32)>,
    accessed_by: HashMap<Address, Vec<Value>>,
}

impl<'a> Evidence<'a> {
    pub fn collect(function: &'a Function) -> Self {
        let mut evidence = Self {
            function,
            accesses: Vec::new(),
            addresses: HashMap::default(),
            from_integers: HashSet::default(),
            segments: HashMap::default(),
            in_segment: HashSet::default(),
            accessed_by: HashMap::default(),
        };
        let mut segment = 0;
        for instruction in function.instructions() {
            evidence.segments.insert(instruction, segment);
            let is_from_integer = match instruction.op() {
                Op::IntegerToPointer => true,
                Op::Gep { base, .. } | Op::AddressSpaceCast(base) => evidence.is_from_integer(base),
                _ => false,
            };
            evidence
                .from_integers
                .extend(is_from_integer.then_some(instruction));
            if let Some(bytes) = constant_step(function, instruction) {
                let mut address = evidence.address(instruction.operand(0));
                if (i128::from(address.offset) + i128::from(bytes)).abs() < MAX_OFFSET {
                    address.offset += bytes;
                    evidence.addresses.insert(instruction, address);
                }
            }
            if let Some(access) = Access::of(function, instruction) {
                if !access.is_volatile {
                    evidence.record(access.pointer(), instruction, segment);
                }
                evidence.accesses.push(access);
            }
            if instruction.next().is_none() || !instruction.always_continues() {
                segment += 1;
            }
        }
        evidence
    }

    /// Such a pointer may be based on several objects.
    fn is_from_integer(&self, pointer: Value) -> bool {
        self.from_integers.contains(&pointer)
            || (pointer.is_constant() && pointer.global_type().is_none())
    }

    fn record(&mut self, pointer: Value, access: Value, segment: u32) {
        // An inbounds GEP vouches for its base too, but only if its offset is not zero.
        let vouches = inbounds_step(self.function, pointer).is_some_and(|bytes| bytes != 0);
        for pointer in once(pointer).chain(vouches.then(|| pointer.operand(0))) {
            let address = self.address(pointer);
            let has_one_object = !self.is_from_integer(pointer);
            if has_one_object && self.in_segment.insert((address, segment)) {
                self.accessed_by.entry(address).or_default().push(access);
            }
        }
    }

    pub fn address(&self, pointer: Value) -> Address {
        self.addresses.get(&pointer).copied().unwrap_or(Address {
            root: pointer,
            offset: 0,
        })
    }

    /// Whether `address` is inside its object in every defined run that reaches `at`.
    pub fn is_inside(&self, address: Address, at: Value) -> bool {
        let (Some(accessed_by), Some(&segment)) =
            (self.accessed_by.get(&address), self.segments.get(&at))
        else {
            return false;
        };
        let ends_block = segment == self.segments[&at.block().terminator()];
        self.in_segment.contains(&(address, segment))
            || accessed_by
                .iter()
                .take(SEARCH_LIMIT)
                .any(|&access| self.function.dominates(access, at))
            || (ends_block
                && self.must_follow(address, at.block(), at.block(), &mut SEARCH_LIMIT.clone()))
    }

    /// Whether every path from the end of `block` comes to an access before it can stop or loop.
    fn must_follow(
        &self,
        address: Address,
        origin: Block,
        block: Block,
        budget: &mut usize,
    ) -> bool {
        let leaves = block.terminator().always_continues() && block.successors().next().is_some();
        leaves
            && block.successors().all(|next| {
                // A path that loops back above the origin may compute other pointers there.
                if *budget == 0 || self.function.block_dominates(next, origin) {
                    return false;
                }
                *budget -= 1;
                let segment = self.segments[&next.first()];
                self.in_segment.contains(&(address, segment))
                    || (segment == self.segments[&next.terminator()]
                        && self.must_follow(address, origin, next, budget))
            })
    }
}

/// The bytes that a GEP with constant indices adds.
fn constant_step(function: &Function, gep: Value) -> Option<i64> {
    if !matches!(gep.op(), Op::Gep { .. }) || !gep.operands().skip(1).all(Value::is_constant) {
        return None;
    }
    let bytes = function.gep_steps(gep)?.into_iter().map(|step| match step {
        GepStep::Constant(bytes) if bytes.abs() < MAX_OFFSET => Some(bytes as i64),
        _ => None,
    });
    bytes.sum()
}

/// The bytes that an inbounds GEP with constant indices adds.
pub fn inbounds_step(function: &Function, gep: Value) -> Option<i64> {
    matches!(gep.op(), Op::Gep { inbounds: true, .. }).then(|| constant_step(function, gep))?
}
