//! The one representation of machine code: functions, their blocks and their instructions.

use std::ops::Range;

use super::instruction::Instruction;

pub struct Function<'a> {
    pub name: &'a str,
    /// Without the padding that an assembler adds.
    pub instructions: Vec<Instruction<'a>>,
}

/// Instructions that run one after the other.
pub struct Block {
    pub instructions: Range<usize>,
    pub successors: Vec<usize>,
}

impl Function<'_> {
    /// In program order, so the first is the entry. There is at least one.
    pub fn blocks(&self) -> Vec<Block> {
        let count = self.instructions.len();
        let mut starts = vec![0];
        for (at, instruction) in self.instructions.iter().enumerate() {
            starts.extend(instruction.branch.map(|target| target as usize));
            if instruction.branch.is_some() || !instruction.falls_through {
                starts.push(at + 1);
            }
        }
        starts.retain(|&start| start == 0 || start < count);
        starts.sort_unstable();
        starts.dedup();

        let block = |number: usize| {
            let instructions = starts[number]..starts.get(number + 1).copied().unwrap_or(count);
            let last = self.instructions[instructions.clone()].last();
            let branch = last.and_then(|last| last.branch).map(|at| at as usize);
            let next = last
                .filter(|last| last.falls_through)
                .map(|_| instructions.end);
            let targets = branch.into_iter().chain(next);
            let successors = targets.flat_map(|at| starts.binary_search(&at)).collect();
            Block {
                instructions,
                successors,
            }
        };
        (0..starts.len()).map(block).collect()
    }
}
