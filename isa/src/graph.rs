//! A function's control-flow graph and its loops. Counts, frames, liveness and cost all use this one.

use std::ops::Range;

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use super::instruction::MaskChange::{Else, Narrows, Other, Widens};
use super::instruction::{Function, Instruction};

/// How often a loop is taken to run, where nothing better is known.
const TURNS: f64 = 8.0;

pub struct Graph {
    /// In program order, so the first is the entry. There is at least one.
    pub blocks: Vec<Block>,
}

/// Instructions that run one after the other.
#[derive(Default)]
pub struct Block {
    pub instructions: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
    /// The loops around it, the outermost first, each by the block at which its turns start.
    pub loops: Vec<usize>,
}

impl Graph {
    /// The paths that a wave can take.
    pub fn of(function: &Function) -> Graph {
        Graph::with_jumps(&function.instructions, Vec::new())
    }

    /// The paths that a lane can take. One that `exec` switches off skips instructions as if it had
    /// branched. The compiler leaves the branch out around short stretches, so it is put back here.
    pub fn of_lanes(function: &Function) -> Graph {
        Graph::with_jumps(&function.instructions, skips(&function.instructions))
    }

    fn with_jumps(instructions: &[Instruction], mut jumps: Vec<(usize, usize)>) -> Graph {
        let (count, mut starts) = (instructions.len(), vec![0]);
        for (at, instruction) in instructions.iter().enumerate() {
            jumps.extend(instruction.branch.map(|target| (at, target as usize)));
            starts.extend((!instruction.falls_through()).then_some(at + 1));
        }
        starts.extend(jumps.iter().flat_map(|&(from, to)| [from + 1, to]));
        starts.retain(|&start| start == 0 || start < count);
        starts.sort_unstable();
        starts.dedup();
        let lasts = starts[1..].iter().map(|start| start - 1);
        jumps.extend(
            lasts
                .filter(|&at| instructions[at].falls_through())
                .map(|at| (at, at + 1)),
        );

        let ends = starts[1..].iter().chain([&count]);
        let block = |(&start, &end)| Block {
            instructions: start..end,
            ..Block::default()
        };
        let blocks = starts.iter().zip(ends).map(block).collect();
        let mut graph = Graph { blocks };
        for (from, to) in jumps.into_iter().filter(|jump| jump.1 < count) {
            let (from, to) = (graph.block_of(from), graph.block_of(to));
            graph.blocks[from].successors.push(to);
            graph.blocks[to].predecessors.push(from);
        }
        graph.find_loops();
        graph
    }

    /// A loop is a strongly connected component. Without the edges to its header, its inner loops remain.
    fn find_loops(&mut self) {
        let mut pending = vec![(Vec::from_iter(0..self.blocks.len()), None)];
        while let Some((region, header)) = pending.pop() {
            let mut edges = DiGraphMap::<usize, ()>::new();
            for &from in &region {
                let next = self.blocks[from].successors.iter();
                edges.extend(next.filter(|&&to| Some(to) != header).map(|&to| (from, to)));
            }
            for mut members in kosaraju_scc(&edges) {
                if members.len() > 1 || edges.contains_edge(members[0], members[0]) {
                    members.sort_unstable();
                    let is_outside = |block| members.binary_search(block).is_err();
                    let is_entry =
                        |&&at: &&usize| self.blocks[at].predecessors.iter().any(is_outside);
                    let entry = *members.iter().find(is_entry).unwrap_or(&members[0]);
                    // A loop may be entered at its inner loop. Its turns then start where it goes back to that.
                    let mut latches = self.blocks[entry].predecessors.clone();
                    latches.retain(|latch| members.binary_search(latch).is_ok());
                    let header = match latches[..] {
                        [one, other] | [other, one] if one == entry => other,
                        _ => entry,
                    };
                    members
                        .iter()
                        .for_each(|&at| self.blocks[at].loops.push(header));
                    pending.push((members, Some(header)));
                }
            }
        }
    }

    pub fn block_of(&self, instruction: usize) -> usize {
        (self.blocks).partition_point(|block| block.instructions.end <= instruction)
    }

    pub fn loops_around(&self, instruction: usize) -> &[usize] {
        &self.blocks[self.block_of(instruction)].loops
    }

    /// A model of what the function costs to run: its instructions, each weighted by the loops around it.
    pub fn weight(&self) -> f64 {
        let weight =
            |block: &Block| block.instructions.len() as f64 * TURNS.powi(block.loops.len() as i32);
        self.blocks.iter().map(weight).sum()
    }
}

/// From each instruction that switches lanes off with no branch, to the one that switches them on.
fn skips(instructions: &[Instruction]) -> Vec<(usize, usize)> {
    let (mut skips, mut open) = (Vec::new(), Vec::new());
    for (at, instruction) in instructions.iter().enumerate() {
        if instruction.branch.is_some() || !instruction.falls_through() {
            open.clear();
        }
        let change = instruction.mask_change();
        if let Some(Widens | Else) = change {
            skips.extend(open.iter().rev().take(MAX_NESTING).map(|&from| (from, at)));
            open.pop();
        }
        if let Some(Narrows | Else | Other) = change {
            open.push(at);
        }
    }
    skips
}

/// Masks are nested no deeper than this without a branch.
const MAX_NESTING: usize = 4;

#[cfg(test)]
mod tests {
    use amdgpu::Encoding;

    use super::*;
    use crate::{assembly::Assembly, machine_code};

    fn shape(function: &Function) -> Vec<(Range<usize>, Vec<usize>)> {
        let blocks = Graph::of(function).blocks.into_iter();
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
    fn a_loop_that_is_entered_at_its_inner_loop_is_still_two() {
        let text = ".type k,@function\nk: s_branch .L2\n.L1: s_barrier\n.L2: s_cbranch_scc1 .L2\n\
                    s_cbranch_scc1 .L1\ns_endpgm";
        let graph = Graph::of(&Assembly::parse(text).unwrap().functions[0]);
        assert_eq!([1, 2, 3].map(|at| graph.loops_around(at).len()), [1, 2, 1]);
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

    #[test]
    fn each_level_of_loop_counts_eight_times_in_text_and_in_bytes() {
        let text = ".type k,@function\nk: s_barrier\n.L1: s_barrier\n.L2: s_cbranch_scc1 .L2\n\
                    s_cbranch_scc1 .L1\ns_endpgm";
        let words: [u32; 5] = [
            0xbf8a_0000,
            0xbf8a_0000,
            0xbf85_ffff,
            0xbf85_fffd,
            0xbf81_0000,
        ];
        let bytes = words.map(u32::to_le_bytes).concat();
        let decoded = machine_code::decode("k", &bytes, Encoding::Gfx9).unwrap();
        for function in [&Assembly::parse(text).unwrap().functions[0], &decoded] {
            assert_eq!(Graph::of(function).weight(), 1.0 + 8.0 + 64.0 + 8.0 + 1.0);
        }
    }
}
