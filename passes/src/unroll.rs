//! `wavefit-unroll`: unrolls the loops that wait for loads, so that several turns' loads overlap.
//!
//! It acts only where it is told how often, as `wavefit tune` does. LLVM's unroller does the work and
//! answers for its legality. This chooses the loops, and leaves out those in which results could
//! round differently: llc fuses a product with a sum only within a block, and unrolling joins blocks.

use std::ffi::CStr;

use amdgpu::setting::UNROLL_BY;

use crate::fusion::{self, is_shared, may_produce, starts_a_link};
use crate::llvm::{Block, Function, Op, Remark, Severity, Value};
use crate::target::{FLAT, GLOBAL};

const PASS: &CStr = c"wavefit-unroll";
/// A longer loop has work enough to hide its loads, or too many registers to repeat.
const MAX_INSTRUCTIONS: usize = 200;

pub fn run(function: &Function) -> bool {
    let Some(count) = function.attribute(UNROLL_BY).and_then(|it| it.parse().ok()) else {
        return false;
    };
    // A linker may run the passes again.
    function.remove_attribute(UNROLL_BY);
    // Loads of different turns overlap only if no branch parts them.
    let mut loops = function.blocks();
    loops.retain(|&block| {
        function.may_unroll(block) && is_worth_it(block) && keeps_rounding(function, block)
    });
    for &header in loops.iter().filter(|_| function.wants_remarks(PASS)) {
        (Remark::new(Severity::Passed, PASS, "Unrolled"))
            .text("a loop is unrolled, so that its loads overlap")
            .emit(function, header.terminator());
    }
    function.unroll(&loops, count);
    true
}

fn is_worth_it(block: Block) -> bool {
    let is_far = |it: Value| matches!(it.op(), Op::Load(at) if matches!(at.ty().address_space(), Some(GLOBAL | FLAT)));
    block.instructions().count() <= MAX_INSTRUCTIONS
        && block.instructions().any(is_far)
        && block.instructions().all(|it| !it.effects().is_convergent)
}

/// No product may enter the loop, leave it or go round it on its way to a sum. In an outer loop, llc
/// could hoist the first turn's product away from its sum. And a sum before the loop could sink into
/// a new block, away from a product that others share.
fn keeps_rounding(function: &Function, block: Block) -> bool {
    let is_before = |other: &Block| *other != block && function.block_dominates(*other, block);
    let mut before = function
        .blocks()
        .into_iter()
        .filter(is_before)
        .flat_map(Block::instructions);
    if function.loops_around(block).count() > 1 && block.instructions().any(starts_a_link)
        || before.any(|it| may_produce(it) && starts_a_link(it) && is_shared(it))
    {
        return false;
    }
    let is_product = |value| fusion::origins(value).into_iter().any(may_produce);
    block.instructions().all(|value| {
        let is_across = |other: Value| value.is_phi() || other.block() != block;
        let mut inputs = value.operands().filter(|operand| operand.is_instruction());
        let takes_product = inputs.any(|input| is_product(input) && is_across(input));
        let gives_product = is_product(value) && value.users().any(is_across);
        !takes_product && !gives_product
    })
}
