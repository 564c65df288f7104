//! Counts the instructions in a kernel's bytes, leaving out the padding that an assembler adds.

use std::ops::Range;

use super::counts::{Counter, Operation};
use super::encoding::Family;

const NOP: u32 = 0xbf80_0000;
const CODE_END: u32 = 0xbf9f_0000;

/// What LLVM aligns a loop to, in words. Kernels, and the code after a preload header, start on a multiple.
const ALIGNMENT: usize = 16;

/// The code without the filler that follows it, for a symbol that does not say how long it is.
pub fn without_trailing_filler(code: &[u8]) -> &[u8] {
    let is_code = |word: &[u8; 4]| ![0, NOP, CODE_END].contains(&u32::from_le_bytes(*word));
    &code[..code
        .as_chunks()
        .0
        .iter()
        .rposition(is_code)
        .map_or(0, |last| 4 * (last + 1))]
}

/// `None` if the bytes are not a sequence of instructions.
pub fn count(code: &[u8], family: Family) -> Option<Counter> {
    let (words, []) = code.as_chunks() else {
        return None;
    };
    let word = |at: usize| words.get(at).map_or(0, |&word| u32::from_le_bytes(word));
    let mut counter = Counter::default();
    let mut branch_targets = Vec::new();
    // Each run of `s_nop 0`, and whether the code before it runs into it.
    let mut nop_runs: Vec<(Range<usize>, bool)> = Vec::new();
    let (mut at, mut falls_through) = (0, true);
    while at < words.len() {
        if word(at) == NOP {
            let start = at;
            while word(at) == NOP {
                at += 1;
            }
            nop_runs.push((start..at, falls_through));
            continue;
        }
        let instruction = family.decode([word(at), word(at + 1), word(at + 2)])?;
        at += instruction.words;
        falls_through = instruction.falls_through;
        branch_targets.extend(
            instruction
                .branch
                .and_then(|distance| at.checked_add_signed(distance.into())),
        );
        counter.add(instruction.operation);
    }
    if at > words.len() {
        return None;
    }

    // A nop that waits out a hazard is reached, and stands in the block of the instruction after it.
    // Padding ends where an aligned block begins, which may be with such a nop. Code runs into
    // padding only from gfx10 on: before that, LLVM does not align loops.
    branch_targets.sort_unstable();
    for (run, is_reached) in nop_runs {
        let first_target = branch_targets.partition_point(|&target| target < run.start);
        let block = branch_targets
            .get(first_target)
            .copied()
            .filter(|&target| target <= run.end);
        let end = if is_reached {
            block.filter(|_| family >= Family::Gfx10)
        } else {
            block.or(Some(run.end))
        };
        let padding_end = end.filter(|end| end % ALIGNMENT == 0);
        for _ in padding_end.unwrap_or(run.start)..run.end {
            counter.add(Operation::Other);
        }
    }
    Some(counter)
}
