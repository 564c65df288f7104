//! What an anchor costs in time: it waits for its loads, so later ones cannot be under way beside them.

use super::groups::Group;
use super::slow_load::{comes_from_slow_load, is_slow_load};
use crate::llvm::{Function, Value};
use crate::order::Order;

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
