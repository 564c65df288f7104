//! Right IR that llc 22 gets wrong, put in forms that mean the same and that it handles.

use foldhash::HashSet;

use crate::llvm::{Builder, Function, GepStep, Op, Type, Value};

/// `-global-isel` stops at a bitcast of `bfloat`s, unless it is to or from as many `i16`s.
pub fn split_bfloat_casts(function: &Function) {
    let as_integers = |ty: Type| {
        let half = function.integer(16);
        ty.scalar()
            .is_bfloat()
            .then(|| ty.lanes().map_or(half, |lanes| half.vector(lanes)))
    };
    for cast in Vec::from_iter(function.instructions()) {
        if let Op::BitCast(source) = cast.op()
            && let Some(between) = as_integers(source.ty()).or(as_integers(cast.ty()))
            && !source.is_constant()
            && ![source.ty(), cast.ty()].contains(&between)
        {
            cast.retype_operand(Builder::before(function, cast).reinterpret(source, between));
        }
    }
}

/// llc folds a negative offset from a flat pointer to a private object into the object's place in
/// the frame, and loses the carry into the high half. A hidden zero keeps the two apart.
pub fn hide_frame_offsets(function: &Function) -> bool {
    let casts = function
        .instructions()
        .filter(|&it| is_cast_of_frame(it) && steps_back(function, it));
    let casts = Vec::from_iter(casts);
    for (&cast, number) in casts.iter().zip(0..) {
        let build = Builder::before(function, cast);
        cast.set_operand(
            0,
            build.offset(cast.operand(0), build.hidden(0, number), false),
        );
    }
    !casts.is_empty()
}

fn is_cast_of_frame(value: Value) -> bool {
    let is_cast = matches!(value.op(), Op::AddressSpaceCast(_))
        || value.calls_intrinsic("llvm.amdgcn.addrspacecast.nonnull");
    let base = |it: &Value| {
        (it.is_gep() && it.operands().skip(1).all(Value::is_constant)).then(|| it.operand(0))
    };
    is_cast && std::iter::successors(Some(value.operand(0)), base).any(Value::is_alloca)
}

/// Whether a chain of GEPs from it has a negative constant.
fn steps_back(function: &Function, pointer: Value) -> bool {
    let (mut pending, mut seen) = (vec![pointer], HashSet::default());
    while let Some(next) = pending.pop() {
        for gep in next
            .users()
            .filter(|&user| user.is_gep() && seen.insert(user))
        {
            let steps = function.gep_steps(gep).unwrap_or_default();
            if steps
                .iter()
                .any(|step| matches!(step, GepStep::Constant(..0)))
            {
                return true;
            }
            pending.push(gep);
        }
    }
    false
}
