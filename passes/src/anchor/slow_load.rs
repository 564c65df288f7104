//! The loads that take hundreds of cycles.

use foldhash::HashSet;

use crate::llvm::{Function, Op, Value};
use crate::pressure::{Uniformity, registers};
use crate::target::{FLAT, GLOBAL};

/// Whether it is one, into VGPRs.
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
