//! Which instructions reach scratch.

use std::collections::BTreeSet;

use amdgpu::Processor;

use crate::access::Direction;
use crate::instruction::{Function, Operation};

/// The instructions that load from scratch or store to it, by index.
pub fn accesses(
    function: &Function,
    processor: Option<&Processor>,
    has_stack: bool,
) -> Vec<(usize, Direction)> {
    let through = |buffer: Option<u32>| {
        let access = |(at, operation)| match operation {
            Operation::Scratch(direction) => Some((at, direction)),
            Operation::Buffer(direction, sgpr) if Some(sgpr) == buffer => Some((at, direction)),
            _ => None,
        };
        let operations = function
            .instructions
            .iter()
            .map(|instruction| instruction.operation);
        Vec::from_iter(operations.enumerate().filter_map(access))
    };
    let flat = through(None);
    let may_be_buffer = processor.is_some_and(|processor| !processor.only_flat_scratch);
    match flat.is_empty() && has_stack && may_be_buffer {
        true => through(scratch_descriptor(function)),
        false => flat,
    }
}

/// The first SGPR of the buffer that is a kernel's scratch: the one that it moves on to its own wave.
pub fn scratch_descriptor(kernel: &Function) -> Option<u32> {
    let operations = || kernel.instructions.iter().map(|step| step.operation);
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
