//! The first proof: an object of known size, and an offset whose every partial sum stays inside it.

use std::collections::HashMap;

use super::step_offsets;
use crate::llvm::{Function, Op, Value};
use crate::progression::Progression;

/// The GEPs that cannot leave their object, marked or not, in program order.
pub fn inside_known_objects(function: &Function) -> Vec<Value> {
    // For each pointer known to be inside an object: its offsets, and the object's size.
    let mut inside: HashMap<Value, (Progression, i128)> = HashMap::new();
    let mut geps = Vec::new();
    let is_pointer = |value: &Value| value.ty().address_space().is_some();
    for pointer in function.instructions().filter(is_pointer) {
        let (Op::Gep { base, .. } | Op::AddressSpaceCast(base)) = pointer.op() else {
            continue;
        };
        let known = inside.get(&base).copied().or_else(|| {
            let bytes = function.dereferenceable_bytes(base).min(i32::MAX as u64);
            (bytes > 0).then_some((Progression::single(0), bytes.into()))
        });
        let Some((start, size)) = known else { continue };
        if matches!(pointer.op(), Op::AddressSpaceCast(_)) {
            inside.insert(pointer, (start, size));
            continue;
        }
        let end = step_offsets(function, pointer).and_then(|steps| {
            (steps.into_iter()).try_fold(start, |sum, step| {
                Some(sum.plus(step)).filter(|sum| sum.lies_within(0, size))
            })
        });
        if let Some(end) = end {
            inside.insert(pointer, (end, size));
            geps.push(pointer);
        }
    }
    geps
}
