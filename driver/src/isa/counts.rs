//! Counts a kernel's instructions by kind.

use std::collections::BTreeSet;

use amdgpu::Processor;

use super::graph::Graph;
use super::instruction::{Function, Operation};
use crate::model::frame::Transfer;
use crate::model::{Figures, Kernel};

/// Adds the counts to figures that already hold the metadata's.
pub fn count(function: &Function, processor: Option<&Processor>, kernel: &mut Kernel) {
    let figures = &mut kernel.figures;
    let (mut scratch, mut lds, mut flat, mut matrix) = ([0; 2], [0; 2], [0; 2], 0);
    for instruction in &function.instructions {
        match instruction.operation {
            Operation::Lds(direction) => lds[direction as usize] += 1,
            Operation::Flat { has_offset } => flat[usize::from(has_offset)] += 1,
            Operation::Matrix => matrix += 1,
            _ => {}
        }
    }
    let accesses = scratch_accesses(function, processor, figures);
    for &(_, direction) in &accesses {
        scratch[direction as usize] += 1;
    }
    if !accesses.is_empty() {
        let graph = Graph::of(function);
        kernel.scratch_in_loops = Some(
            accesses
                .iter()
                .filter(|each| !graph.loops_around(each.0).is_empty())
                .count() as u32,
        );
    }
    figures.instructions = Some(function.instructions.len() as u32);
    [figures.scratch_loads, figures.scratch_stores] = scratch.map(Some);
    [figures.ds_reads, figures.ds_writes] = lds.map(Some);
    figures.matrix_instructions = Some(matrix);
    figures.flat_accesses = Some(flat[0] + flat[1]);
    figures.folded_flat_offsets = Some(flat[1]);
}

/// The instructions that load from scratch or store to it, by index.
pub fn scratch_accesses(
    function: &Function,
    processor: Option<&Processor>,
    figures: &Figures,
) -> Vec<(usize, Transfer)> {
    let through = |buffer: Option<u32>| {
        let operations = function.instructions.iter().map(|each| each.operation);
        Vec::from_iter(
            operations
                .enumerate()
                .filter_map(|(at, operation)| match operation {
                    Operation::Scratch(direction) => Some((at, direction)),
                    Operation::Buffer(direction, sgpr) if Some(sgpr) == buffer => {
                        Some((at, direction))
                    }
                    _ => None,
                }),
        )
    };
    let flat = through(None);
    let has_stack = figures.scratch_bytes != Some(0) || figures.dynamic_stack == Some(true);
    let may_be_buffer = processor.is_some_and(|processor| !processor.only_flat_scratch);
    match flat.is_empty() && has_stack && may_be_buffer {
        true => through(scratch_descriptor(function)),
        false => flat,
    }
}

/// The first SGPR of the buffer that is a kernel's scratch: the one that it moves on to its own wave.
pub fn scratch_descriptor(kernel: &Function) -> Option<u32> {
    let operations = || kernel.instructions.iter().map(|each| each.operation);
    let buffers: BTreeSet<u32> = operations()
        .filter_map(|operation| match operation {
            Operation::Buffer(_, sgpr) => Some(sgpr),
            _ => None,
        })
        .collect();
    operations().find_map(|operation| match operation {
        Operation::AddToSgpr(sgpr) => buffers.get(&sgpr).copied(),
        _ => None,
    })
}
