//! What an instruction is known not to do.
//!
//! Each test lists what is allowed. So a callee, assembly, or an intrinsic that a later LLVM adds
//! fails it, and the pass that asked declines.

use crate::llvm::{Op, Value};

/// LLVM says that these may do anything, to keep them in order. They only wait, stop or give hints.
const INERT: [&str; 12] = [
    "llvm.amdgcn.s.barrier",
    "llvm.amdgcn.wave.barrier",
    "llvm.amdgcn.sched.",
    "llvm.amdgcn.iglp.opt",
    "llvm.amdgcn.s.setprio",
    "llvm.amdgcn.s.sleep",
    "llvm.amdgcn.s.wait",
    "llvm.amdgcn.s.nop",
    "llvm.experimental.noalias.scope.decl",
    "llvm.sideeffect",
    "llvm.assume",
    "llvm.trap",
];

fn is_inert(call: Value) -> bool {
    call.assembly().is_some_and(|text| text.is_empty())
        || INERT.iter().any(|name| call.calls_intrinsic(name))
}

/// Whether no lane sees another lane's operands.
pub fn stays_in_lane(instruction: Value) -> bool {
    !instruction.is_call()
        || is_inert(instruction)
        || instruction.is_intrinsic() && !instruction.effects().is_convergent
}

/// Whether arithmetic rounds after it as it did before.
pub fn keeps_float_mode(instruction: Value) -> bool {
    if !instruction.is_call() || is_inert(instruction) {
        return true;
    }
    let effects = instruction.effects();
    instruction.assembly().is_none()
        && (!effects.has_side_effects
            || instruction.is_intrinsic() && effects.only_through_arguments)
}

/// Whether it cannot read and write one place in a single step, as a compare-and-swap does.
pub fn never_swaps(instruction: Value) -> bool {
    match instruction.op() {
        Op::AtomicUpdate { .. } => false,
        Op::Call(_) => {
            let effects = instruction.effects();
            is_inert(instruction)
                || instruction.is_intrinsic() && !(effects.reads_memory && effects.writes_memory)
        }
        _ => true,
    }
}
