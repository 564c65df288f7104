//! The paths that a lane can take through a function.
//!
//! A lane that `exec` switches off skips instructions as if it had branched, and keeps its
//! registers. The compiler leaves the branch out around short stretches, so it is put back here.

use crate::isa::code::{Block, Function};
use crate::isa::instruction::Instruction;

pub struct Graph {
    pub blocks: Vec<Block>,
    pub predecessors: Vec<Vec<usize>>,
}

impl Graph {
    pub fn of(function: &Function) -> Graph {
        let blocks = function.blocks_with(&skips(&function.instructions));
        let mut predecessors = vec![Vec::new(); blocks.len()];
        for (number, block) in blocks.iter().enumerate() {
            (block.successors.iter()).for_each(|&next| predecessors[next].push(number));
        }
        Graph {
            blocks,
            predecessors,
        }
    }

    pub fn block_of(&self, instruction: usize) -> usize {
        (self.blocks).partition_point(|block| block.instructions.end <= instruction)
    }

    /// For each block, whether it is on a cycle with this one.
    pub fn cycle_through(&self, block: usize) -> Vec<bool> {
        let reached = |next: &dyn Fn(usize) -> Vec<usize>| {
            let (mut seen, mut pending) = (vec![false; self.blocks.len()], next(block));
            while let Some(at) = pending.pop() {
                if !std::mem::replace(&mut seen[at], true) {
                    pending.extend(next(at));
                }
            }
            seen
        };
        let after = reached(&|at| self.blocks[at].successors.clone());
        let before = reached(&|at| self.predecessors[at].clone());
        after.iter().zip(before).map(|(a, b)| *a && b).collect()
    }
}

/// From each instruction that switches lanes off with no branch, to the one that switches them on.
fn skips(instructions: &[Instruction]) -> Vec<(usize, usize)> {
    let (mut skips, mut open) = (Vec::new(), Vec::new());
    for (at, instruction) in instructions.iter().enumerate() {
        if instruction.branch.is_some() || !instruction.falls_through {
            open.clear();
        }
        if !instruction.arguments.starts_with("exec")
            && !instruction.mnemonic.contains("saveexec")
            && !instruction.is_any(&["v_cmpx"])
            || instruction.arguments.ends_with("-1")
        {
            continue;
        }
        let is_else = instruction.is_any(&["s_andn2_saveexec", "s_and_not1_saveexec"]);
        let widens = instruction.is_any(&["s_or_"]);
        if widens || is_else {
            skips.extend(open.iter().rev().take(MAX_NESTING).map(|&from| (from, at)));
            open.pop();
        }
        if !widens {
            open.push(at);
        }
    }
    skips
}

/// Masks are nested no deeper than this without a branch.
const MAX_NESTING: usize = 4;
