//! What an anchor costs in time: it waits for its loads, so later ones cannot be under way beside them.

use foldhash::HashSet;

use super::groups::Group;
use crate::llvm::{Function, Op, Value};
use crate::order::Order;
use crate::pressure::{Uniformity, registers};
use crate::target::{FLAT, GLOBAL};

/// Whether it is a load into VGPRs that takes hundreds of cycles.
pub fn is_slow_load(function: &Function, value: Value) -> bool {
    matches!(value.op(), Op::Load(at) if matches!(at.ty().address_space(), Some(GLOBAL | FLAT)))
        && registers(function, value, Uniformity::Analysed) > 0
}

/// The value itself, or a phi or conversion of one.
pub fn comes_from_slow_load(function: &Function, value: Value) -> bool {
    let (mut pending, mut seen) = (vec![value], HashSet::default());
    while let Some(next) = pending.pop().filter(|_| seen.len() < 16) {
        if is_slow_load(function, next) {
            return true;
        }
        if next.is_phi() || next.only_converts() {
            pending.extend(
                next.operands()
                    .filter(|&it| it.is_instruction() && seen.insert(it)),
            );
        }
    }
    false
}

/// Whether one of its anchors would wait for memory before a load that stock starts without waiting.
pub fn adds_round_trip(function: &Function, order: &Order, group: &Group) -> bool {
    let position = |value| order.position(value).expect("it is reachable");
    let waits = |value: Value| {
        value
            .operands()
            .any(|it| it.is_instruction() && comes_from_slow_load(function, it))
    };
    let waiting = Vec::from_iter(group.members.iter().filter(|member| waits(member.value)));
    let first = waiting
        .iter()
        .map(|it| position(it.early.terminator()))
        .min();
    let last = waiting
        .iter()
        .map(|it| position(it.late.terminator()))
        .max();
    let between = first
        .zip(last)
        .and_then(|(first, last)| order.instructions.get(first..last));
    between
        .unwrap_or_default()
        .iter()
        .any(|&it| is_slow_load(function, it))
}
