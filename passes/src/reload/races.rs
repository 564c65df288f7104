//! Which loads may be repeated though another wave could write the place in between.
//!
//! Such a write races with the first load, so the language promises nothing. But programs do race, and
//! rely on every use of the value seeing the same bits:
//!
//! ```text
//! old = *cell;  compare_and_swap(cell, old, f(old));      at = *queue;  if (at < size) out[at] = x;
//! ```
//!
//! So a value is loaded again only if all that is made of it is data that a kernel stores. It decides
//! no address and no integer branch, and all that can run after the load is known not to swap in
//! that kind of memory. The second covers every way to a swap: directly, through memory or by a branch.

use foldhash::{HashMap, HashSet};

use crate::llvm::{Block, Function, Op, Value};
use crate::order::Order;
use crate::target::{CONSTANT, GLOBAL, LDS, PRIVATE};
use crate::{known, planted};

pub struct Races<'a> {
    order: &'a Order,
    /// For global memory and for LDS: in each block, the last position from which a swap can follow.
    last_before_swap: [HashMap<Block, usize>; 2],
    steering: HashSet<Value>,
}

impl<'a> Races<'a> {
    pub fn of(function: &Function, order: &'a Order) -> Self {
        Races {
            order,
            last_before_swap: [GLOBAL, LDS].map(|space| last_before_swap(function, order, space)),
            steering: steering(order),
        }
    }

    pub fn are_harmless_to(&self, load: Value) -> bool {
        let is_from_lds = load.operand(0).ty().address_space() == Some(LDS);
        let last = self.last_before_swap[usize::from(is_from_lds)].get(&load.block());
        last.copied() < self.order.position(load)
            && (!self.steering.contains(&load) || planted::bug("reload-before-swap"))
    }
}

fn may_swap_in(function: &Function, instruction: Value, space: u32) -> bool {
    match instruction.op() {
        Op::AtomicUpdate { pointer, .. } => match pointer.ty().address_space() {
            Some(own @ (GLOBAL | LDS | PRIVATE)) => own == space,
            _ => true,
        },
        _ if planted::bug("reload-before-swap") => false,
        // Nothing is known of a caller.
        _ if instruction.is_return() => !function.is_kernel(),
        _ => !known::never_swaps(instruction),
    }
}

fn last_before_swap(function: &Function, order: &Order, space: u32) -> HashMap<Block, usize> {
    let mut last = HashMap::default();
    let mut pending = Vec::new();
    for (position, &instruction) in order.instructions.iter().enumerate() {
        if may_swap_in(function, instruction, space)
            && last.insert(instruction.block(), position).is_none()
        {
            pending.extend(instruction.block().predecessors());
        }
    }
    while let Some(block) = pending.pop() {
        if last.insert(block, usize::MAX) != Some(usize::MAX) {
            pending.extend(block.predecessors());
        }
    }
    last
}

/// The values that decide an address or an integer branch, directly or by way of memory.
fn steering(order: &Order) -> HashSet<Value> {
    let (mut addresses, mut conditions, mut stores) = (Vec::new(), Vec::new(), Vec::new());
    for &instruction in &order.instructions {
        let integers = || {
            instruction
                .operands()
                .filter(|input| !input.ty().is_float())
        };
        match instruction.op() {
            Op::Load(pointer) => addresses.push(pointer),
            Op::Store { value, pointer } => {
                addresses.push(pointer);
                stores.push((value, pointer.ty().address_space()));
            }
            _ if instruction.next().is_none() => conditions.extend(integers()),
            _ if instruction.touches_memory() => addresses.extend(integers()),
            _ => {}
        }
    }
    let mut found = HashSet::default();
    add_sources(&mut found, addresses, |_| true);
    // A test of floating-point numbers guards no address.
    add_sources(&mut found, conditions, |value| !value.compares_floats());
    while let Some(stored) = take_stores_that_are_read(&mut stores, &found) {
        add_sources(&mut found, stored, |_| true);
    }
    found
}

fn add_sources(found: &mut HashSet<Value>, mut pending: Vec<Value>, follows: fn(Value) -> bool) {
    while let Some(value) = pending.pop() {
        if value.is_instruction() && follows(value) && found.insert(value) {
            pending.extend(value.operands());
        }
    }
}

/// The values of the stores to a kind of memory from which one of `readers` loads. Absent if there are none.
fn take_stores_that_are_read(
    stores: &mut Vec<(Value, Option<u32>)>,
    readers: &HashSet<Value>,
) -> Option<Vec<Value>> {
    let loads = readers.iter().filter(|reader| reader.is_load());
    let read = HashSet::from_iter(loads.map(|load| load.operand(0).ty().address_space()));
    let is_apart = |space: &Option<u32>| matches!(*space, Some(GLOBAL | LDS | CONSTANT | PRIVATE));
    let may_meet = |space: &Option<u32>| {
        read.iter()
            .any(|other| other == space || !is_apart(other) || !is_apart(space))
    };
    let taken = Vec::from_iter(
        stores
            .extract_if(.., |(_, space)| may_meet(space))
            .map(|(value, _)| value),
    );
    (!taken.is_empty()).then_some(taken)
}
