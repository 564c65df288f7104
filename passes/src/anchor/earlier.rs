//! Which computations may move back to the block that loads their last input.

use foldhash::HashMap;

use super::groups::Delayed;
use crate::llvm::{Block, Function, Value};

/// When a value is at hand. The blocks that dominate a use are in program order, so the greater
/// of two is the later.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Ready {
    block: usize,
    /// Whether that is because something is loaded there.
    is_loaded: bool,
}

/// The earlier block is in the same loop and always leads to the computation's own, so it would run
/// no more often there. Users come before operands.
pub fn hoistable(function: &Function) -> Vec<Delayed> {
    let blocks = function.blocks();
    if blocks.len() == 1 {
        return Vec::new();
    }
    let numbers: HashMap<Block, usize> = blocks.iter().copied().zip(0..).collect();
    let innermost_loop = |block| function.loops_around(block).next();
    let (mut earlier, mut found) = (HashMap::<Value, Ready>::default(), Vec::new());
    for (here, &late) in blocks.iter().enumerate() {
        for value in late.instructions() {
            if here == 0 || !may_run_anywhere(value) {
                continue;
            }
            let ready = |input: Value| {
                let effects = || input.effects();
                earlier.get(&input).copied().unwrap_or_else(|| Ready {
                    // An invoke's result is not there before the end of its block.
                    block: input.next().map_or(here, |_| numbers[&input.block()]),
                    is_loaded: effects().reads_memory || effects().is_convergent,
                })
            };
            let inputs = value.operands().filter(|input| input.is_instruction());
            let last = inputs.map(ready).max().unwrap_or_default();
            let early = blocks[last.block];
            let runs_as_often = || {
                innermost_loop(early) == innermost_loop(late)
                    && function.post_dominates(late, early)
            };
            if last.block != here && (!last.is_loaded || runs_as_often()) {
                earlier.insert(value, last);
                found.extend(last.is_loaded.then_some(Delayed { value, early, late }));
            }
        }
    }
    found.reverse();
    found
}

fn may_run_anywhere(value: Value) -> bool {
    let effects = value.effects();
    let is_pure = !(effects.reads_memory || effects.has_side_effects || effects.is_convergent);
    is_pure && effects.is_safe_to_speculate && value.uses_up_to(1) > 0
}
