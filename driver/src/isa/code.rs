//! The one representation of machine code: functions, their blocks and their instructions.

use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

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
        self.blocks_with(&[])
    }

    /// For each instruction, whether it is on a cycle.
    pub fn in_loops(&self) -> Vec<bool> {
        let blocks = self.blocks();
        let mut graph = DiGraphMap::<usize, ()>::new();
        for (number, block) in blocks.iter().enumerate() {
            graph.extend(block.successors.iter().map(|&next| (number, next)));
        }
        let mut in_loops = vec![false; self.instructions.len()];
        for members in kosaraju_scc(&graph) {
            if members.len() > 1 || graph.contains_edge(members[0], members[0]) {
                (members.iter())
                    .for_each(|&each| in_loops[blocks[each].instructions.clone()].fill(true));
            }
        }
        in_loops
    }

    /// The same as `blocks`, with further jumps from one instruction to another.
    pub fn blocks_with(&self, jumps: &[(usize, usize)]) -> Vec<Block> {
        let count = self.instructions.len();
        let mut starts = vec![0];
        starts.extend(jumps.iter().flat_map(|&(from, to)| [from + 1, to]));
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
        let mut blocks = Vec::from_iter((0..starts.len()).map(block));
        for &(from, to) in jumps {
            let source = starts.partition_point(|&start| start <= from) - 1;
            blocks[source].successors.extend(starts.binary_search(&to));
        }
        blocks
    }
}

#[cfg(test)]
mod tests {
    use amdgpu::Encoding;

    use super::*;
    use crate::isa::{assembly::Assembly, machine_code};

    fn shape(function: &Function) -> Vec<(Range<usize>, Vec<usize>)> {
        let blocks = function.blocks().into_iter();
        blocks
            .map(|block| (block.instructions, block.successors))
            .collect()
    }

    #[test]
    fn text_and_bytes_give_the_same_blocks() {
        let text = ".type k,@function\nk: s_mov_b32 s0, 0x1234\n\
                    .L1: s_barrier\n.Ltmp: s_cbranch_scc1 .L1\ns_endpgm";
        let words: [u32; 5] = [0xbe80_00ff, 0x1234, 0xbf8a_0000, 0xbf85_fffe, 0xbf81_0000];
        let bytes = words.map(u32::to_le_bytes).concat();
        let expected = [(0..1, vec![1]), (1..3, vec![1, 2]), (3..4, vec![])];
        assert_eq!(
            shape(&Assembly::parse(text).unwrap().functions[0]),
            expected
        );
        assert_eq!(
            shape(&machine_code::decode("k", &bytes, Encoding::Gfx9).unwrap()),
            expected
        );
    }

    #[test]
    fn a_long_branch_leads_to_its_label() {
        let text = ".type k,@function\nk: s_getpc_b64 s[0:1]\n.Lpost_getpc0:\n\
                    s_add_u32 s0, s0, (.L2-.Lpost_getpc0)&4294967295\n\
                    s_setpc_b64 s[0:1]\ns_barrier\n.L2: s_endpgm";
        let expected = [(0..3, vec![2]), (3..4, vec![2]), (4..5, vec![])];
        assert_eq!(
            shape(&Assembly::parse(text).unwrap().functions[0]),
            expected
        );
    }
}
