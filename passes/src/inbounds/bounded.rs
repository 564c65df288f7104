//! The first proof: an object of known size, and an offset whose every partial sum stays inside it.

use std::iter::successors;

use foldhash::{HashMap, HashSet};

use super::step_offsets;
use crate::llvm::{Function, Op, Value};
use crate::progression::Progression;

/// Those of `geps` that cannot leave their object.
pub fn inside_known_objects(function: &Function, geps: &[Value]) -> Vec<Value> {
    // For each pointer known to be inside an object: its offsets, and the object's size.
    let mut inside: HashMap<Value, (Progression, i128)> = HashMap::default();
    for pointer in with_bases(geps) {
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
        }
    }
    Vec::from_iter(geps.iter().copied().filter(|gep| inside.contains_key(gep)))
}

/// These pointers and those that they are derived from, each after its base.
fn with_bases(pointers: &[Value]) -> Vec<Value> {
    let base = |pointer: &Value| match pointer.op() {
        Op::Gep { base, .. } | Op::AddressSpaceCast(base) => Some(base),
        _ => None,
    };
    let (mut seen, mut all) = (HashSet::default(), Vec::new());
    for &pointer in pointers {
        let start = all.len();
        all.extend(successors(Some(pointer), base).take_while(|&each| seen.insert(each)));
        all[start..].reverse();
    }
    all
}
