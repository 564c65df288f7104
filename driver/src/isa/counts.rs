//! Counts a kernel's instructions by kind.

use std::collections::BTreeSet;

use amdgpu::Processor;

use super::code::Function;
use super::instruction::Operation;
use crate::model::Figures;
use crate::model::frame::Transfer::{Load, Store};

/// Adds the counts to figures that already hold the metadata's.
pub fn count(function: &Function, processor: Option<&Processor>, figures: &mut Figures) {
    let (mut scratch, mut lds, mut flat, mut matrix) = ([0; 2], [0; 2], [0; 2], 0);
    for instruction in &function.instructions {
        match instruction.operation {
            Operation::Scratch(direction) => scratch[direction as usize] += 1,
            Operation::Lds(direction) => lds[direction as usize] += 1,
            Operation::Flat { has_offset } => flat[usize::from(has_offset)] += 1,
            Operation::Matrix => matrix += 1,
            _ => {}
        }
    }
    let has_stack = figures.scratch_bytes != Some(0) || figures.dynamic_stack == Some(true);
    let may_be_buffer = processor.is_some_and(|processor| !processor.only_flat_scratch);
    if has_stack
        && scratch == [0, 0]
        && may_be_buffer
        && let Some(sgpr) = scratch_descriptor(function)
    {
        scratch = [Load, Store].map(|direction| {
            let operations = function.instructions.iter().map(|each| each.operation);
            operations
                .filter(|&each| each == Operation::Buffer(direction, sgpr))
                .count() as u32
        });
    }
    figures.instructions = Some(function.instructions.len() as u32);
    [figures.scratch_loads, figures.scratch_stores] = scratch.map(Some);
    [figures.ds_reads, figures.ds_writes] = lds.map(Some);
    figures.matrix_instructions = Some(matrix);
    figures.flat_accesses = Some(flat[0] + flat[1]);
    figures.folded_flat_offsets = Some(flat[1]);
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
