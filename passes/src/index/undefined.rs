//! Gives every lane a value in the vectors that have a run-time index.
//!
//! llc 22 crashes on an indexed move into or out of registers of which some were never written, or
//! miscompiles it. instcombine makes such vectors, by putting poison in the lanes that nothing
//! reads. A `freeze` does not write a register, so each such lane becomes zero where it starts.
//! That is legal because undef and poison may be replaced by any value.

use foldhash::HashSet;

use crate::llvm::{Builder, Function, Op, Value};

/// A lane of a vector, or lane 0 of a scalar.
type Lane = (Value, u32);

/// Returns whether it changed anything.
pub fn define_lanes(function: &Function) -> bool {
    let mut pending: Vec<_> = (function.instructions())
        .filter(|&user| user.is_lane_access() && has_runtime_index(user))
        .flat_map(|user| all_lanes(user, 0))
        .collect();
    let (mut seen, mut shuffled, mut changed) = (HashSet::default(), Vec::new(), false);
    while let Some((user, position, lane)) = pending.pop() {
        let value = user.operand(position);
        if is_undefined_constant((value, lane)) {
            let zero = value.ty().scalar().zero();
            let build = Builder::before(function, function.entry().terminator());
            let defined = match value.ty().lanes() {
                Some(_) => build.insert(value, zero, build.i32(lane.into())),
                None => zero,
            };
            user.set_operand(position, defined);
            changed = true;
        } else if value.is_instruction() && seen.insert((value, lane)) {
            match sources((value, lane)) {
                Some(sources) => pending.extend(sources),
                None => shuffled.push((value, lane)),
            }
        }
    }
    for &(shuffle, lane) in &shuffled {
        let next = shuffle.next().expect("a shuffle does not end its block");
        let build = Builder::before(function, next);
        let zero = shuffle.ty().scalar().zero();
        let defined = build.insert(shuffle, zero, build.i32(lane.into()));
        shuffle.replace_with(defined);
        defined.set_operand(0, shuffle);
        changed = true;
    }
    if changed {
        function.forget_analyses();
    }
    changed
}

fn has_runtime_index(user: Value) -> bool {
    matches!(user.op(), Op::Extract(vector, index) | Op::Insert(vector, _, index)
        if !index.is_constant() && vector.ty().lanes().is_some())
}

fn is_undefined_constant((value, lane): Lane) -> bool {
    match value.ty().lanes() {
        Some(_) if !value.is_constant() || value.is_constant_expression() => false,
        Some(_) => value.constant_lane(lane).is_some_and(Value::is_undefined),
        None => value.is_undefined(),
    }
}

/// A lane of an operand: the user, the operand's position, and the lane.
type Source = (Value, u32, u32);

fn all_lanes(user: Value, position: u32) -> Vec<Source> {
    let length = user.operand(position).ty().lanes().unwrap_or(1);
    (0..length).map(|lane| (user, position, lane)).collect()
}

/// The lanes that this one may be a copy of. Absent if a shuffle's mask leaves it undefined.
fn sources((value, lane): Lane) -> Option<Vec<Source>> {
    let same_lane = |position| (value, position, lane);
    Some(match value.op() {
        Op::Phi | Op::Freeze => (0..value.operands().count() as u32)
            .map(same_lane)
            .collect(),
        Op::Select(..) => vec![same_lane(1), same_lane(2)],
        Op::BitCast(_) => all_lanes(value, 0),
        Op::Insert(_, _, index) => match index.as_unsigned() {
            Some(written) if written == u64::from(lane) => vec![(value, 1, 0)],
            Some(_) => vec![same_lane(0)],
            None => vec![same_lane(0), (value, 1, 0)],
        },
        Op::Extract(vector, index) => (index.as_unsigned().into_iter())
            .filter(|&read| Some(read) < vector.ty().lanes().map(u64::from))
            .map(|read| (value, 0, read as u32))
            .collect(),
        Op::Shuffle if value.ty().lanes().is_some() => {
            let (vector, lane) = value.shuffled_lanes()[lane as usize]?;
            vec![(value, u32::from(vector != value.operand(0)), lane as u32)]
        }
        _ => Vec::new(),
    })
}
