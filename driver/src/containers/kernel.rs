//! A kernel's figures, from its metadata, its descriptor and its instructions.

use amdgpu::{Gpu, Processor};
use anyhow::{Result, bail, ensure};
use isa::graph::Graph;
use isa::instruction::{Function, Operation};
use isa::metadata::Entry;

use crate::model::{Allocation, Figures, Kernel, Target};

/// What the kernel descriptor says. The hardware goes by this, and not by the metadata.
#[derive(Clone, Copy, Default)]
pub struct Descriptor {
    /// More than the kernel uses, when it asks for few waves.
    pub vgpr: u32,
    pub sgpr: u32,
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub wgp_mode: bool,
}

/// The unit in which a descriptor counts SGPRs.
pub const SGPR_GRANULE: u32 = 8;

/// The kernel with its resources and occupancy, but without instruction counts.
pub fn described<A>(entry: &Entry<A>, target: &Target, descriptor: &Descriptor) -> Result<Kernel> {
    let (Some(_), Some(_), Some(scratch_bytes), Some(lds_bytes)) =
        (entry.vgpr, entry.sgpr, entry.scratch_bytes, entry.lds_bytes)
    else {
        bail!(
            "the metadata of `{}` lacks a register count or a segment size",
            entry.name()
        );
    };
    ensure!(
        descriptor.scratch_bytes <= scratch_bytes,
        "`{}` has more scratch in its descriptor than in its metadata",
        entry.name()
    );
    let lds_bytes = lds_bytes.max(descriptor.lds_bytes);
    let required = (entry.required_workgroup_size)
        .and_then(|sizes| sizes.into_iter().try_fold(1, u32::checked_mul))
        .filter(|&size| size > 0);
    let max_workgroup_size = required.or(entry.max_workgroup_size);
    let allocation = || {
        let gpu = gpu(entry, target, descriptor.wgp_mode)?;
        let round = |count: u32, granule| count.max(1).checked_next_multiple_of(granule);
        let counted_sgprs = gpu.processor.sgprs.map(|_| descriptor.sgpr);
        Some(Allocation {
            wave_size: gpu.wave_size,
            wgp_mode: gpu.wgp_mode,
            reserved_vgpr: round(descriptor.vgpr, gpu.descriptor_granule())?,
            reserved_sgpr: counted_sgprs.map_or(Some(0), |count| round(count, SGPR_GRANULE))?,
            static_lds_bytes: lds_bytes,
            needs_dynamic_lds: false,
            min_workgroup_size: required.unwrap_or(1),
            max_workgroup_size: max_workgroup_size?,
            likely_workgroup_size: None,
        })
    };
    let mut kernel = Kernel {
        name: entry.name().to_owned(),
        target: target.processor.clone(),
        target_features: target.features.clone(),
        max_workgroup_size,
        allocation: allocation(),
        figures: Figures {
            vgpr: entry.vgpr,
            agpr: entry.agpr,
            sgpr: entry.sgpr,
            vgpr_spills: entry.vgpr_spills,
            sgpr_spills: entry.sgpr_spills,
            scratch_bytes: entry.scratch_bytes,
            dynamic_stack: entry.dynamic_stack,
            lds_bytes: Some(lds_bytes),
            ..Figures::default()
        },
        ..Kernel::default()
    };
    kernel.update_occupancy();
    Ok(kernel)
}

/// `wgp_mode` is the descriptor's bit.
pub fn gpu<A>(entry: &Entry<A>, target: &Target, wgp_mode: bool) -> Option<Gpu> {
    let processor = *target.facts()?;
    // From gfx13 on, code does not record its mode, so the default is assumed.
    let wgp_mode = wgp_mode || processor.generation >= 13;
    Some(Gpu {
        processor,
        wave_size: entry.wave_size.filter(|size| [32, 64].contains(size))?,
        wgp_mode: wgp_mode && processor.has_wgp_mode,
    })
}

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
    let accesses = isa::scratch::accesses(function, processor, figures.uses_scratch());
    for &(_, direction) in &accesses {
        scratch[direction as usize] += 1;
    }
    if !accesses.is_empty() {
        let graph = Graph::of(function);
        let in_loops = accesses
            .iter()
            .filter(|(at, _)| !graph.loops_around(*at).is_empty());
        kernel.scratch_in_loops = Some(in_loops.count() as u32);
    }
    figures.instructions = Some(function.instructions.len() as u32);
    [figures.scratch_loads, figures.scratch_stores] = scratch.map(Some);
    [figures.ds_reads, figures.ds_writes] = lds.map(Some);
    figures.matrix_instructions = Some(matrix);
    figures.flat_accesses = Some(flat[0] + flat[1]);
    figures.folded_flat_offsets = Some(flat[1]);
}
