//! Decodes a function's bytes, leaving out the padding that an assembler adds.

use std::ops::Range;

use amdgpu::Encoding;

use super::encoding;
use super::instruction::{Flow, Function, Instruction};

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
pub fn decode<'a>(name: &'a str, code: &[u8], encoding: Encoding) -> Option<Function<'a>> {
    let (words, []) = code.as_chunks() else {
        return None;
    };
    let word = |at: usize| words.get(at).map_or(0, |&word| u32::from_le_bytes(word));
    let mut instructions = Vec::with_capacity(words.len());
    let mut branch_targets = Vec::new();
    // Each run of `s_nop 0`, and whether the code before it runs into it.
    let mut nop_runs: Vec<(Range<usize>, bool)> = Vec::new();
    let (mut at, mut falls_through) = (0, true);
    while at < words.len() {
        if word(at) == NOP {
            let start = at;
            while word(at) == NOP {
                instructions.push(Instruction {
                    position: 4 * at as u32,
                    ..Instruction::default()
                });
                at += 1;
            }
            nop_runs.push((start..at, falls_through));
            continue;
        }
        let decoded = encoding::decode(encoding, [word(at), word(at + 1), word(at + 2)])?;
        let (position, next) = (4 * at as u32, at + decoded.words);
        let target = (decoded.branch).and_then(|words| next.checked_add_signed(words.into()));
        (at, falls_through) = (next, decoded.falls_through);
        branch_targets.extend(target);
        instructions.push(Instruction {
            operation: decoded.operation,
            // A position, until the padding is gone.
            branch: target.map(|target| 4 * target as u32),
            flow: if falls_through {
                Flow::Next
            } else {
                Flow::Jump
            },
            position,
            ..Instruction::default()
        });
    }
    if at > words.len() {
        return None;
    }

    // A nop that waits out a hazard is reached, and stands in the block of the instruction after it.
    // Padding ends where an aligned block begins, which may be with such a nop. Code runs into
    // padding only from gfx10 on: before that, LLVM does not align loops.
    branch_targets.sort_unstable();
    for (run, is_reached) in nop_runs.into_iter().rev() {
        let first_target = branch_targets.partition_point(|&target| target < run.start);
        let block = branch_targets
            .get(first_target)
            .copied()
            .filter(|&target| target <= run.end);
        let end = if is_reached {
            block.filter(|_| encoding >= Encoding::Gfx10)
        } else {
            block.or(Some(run.end))
        };
        if let Some(end) = end.filter(|end| end % ALIGNMENT == 0) {
            let first = index_of(&instructions, 4 * run.start as u32);
            instructions.drain(first..first + end - run.start);
        }
    }
    for at in 0..instructions.len() {
        if let Some(target) = instructions[at].branch {
            instructions[at].branch = Some(index_of(&instructions, target) as u32);
        }
    }
    Some(Function { name, instructions })
}

fn index_of(instructions: &[Instruction], position: u32) -> usize {
    instructions.partition_point(|instruction| instruction.position < position)
}
