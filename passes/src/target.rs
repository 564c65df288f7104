//! What a function may use of its GPU. The hardware facts come from the `amdgpu` crate.

use amdgpu::message::Bounds;
use amdgpu::occupancy::Step;
use amdgpu::{Agprs, Gpu, MAX_WORKGROUP_SIZE, PROCESSORS, Processor};
use foldhash::HashSet;

use crate::llvm::{Function, RECORDS_IMPLIED_WAVES};
use crate::order::Order;

pub const FLAT: u32 = 0;
pub const LDS: u32 = 3;
pub const PRIVATE: u32 = 5;

/// Pointers to buffers have no integer form.
pub fn is_non_integral(address_space: u32) -> bool {
    (7..=9).contains(&address_space)
}

/// An unknown processor is taken for the oldest, which has the least of everything.
fn gpu(function: &Function) -> Gpu {
    let name = function.attribute("target-cpu");
    let processor = Processor::named(name.as_deref().unwrap_or("gfx942"));
    let features = function.attribute("target-features").unwrap_or_default();
    Gpu::with_features(processor.unwrap_or(&PROCESSORS[0]), &features)
}

fn bounds(function: &Function) -> Bounds {
    Bounds::from_attributes(|key| function.attribute(key))
}

pub fn max_flat_offset(function: &Function) -> i64 {
    gpu(function).processor.max_flat_offset()
}

/// The VGPRs that a lane may use, given the function's launch bounds and the occupancy it asks for.
/// It is compared with an estimate, so it is not rounded to the allocation granule.
pub fn vgpr_limit(function: &Function) -> i64 {
    let (gpu, bounds) = (gpu(function), bounds(function));
    let needed = bounds
        .max_threads
        .div_ceil(gpu.threads_per_wave_of_occupancy());
    let vgprs = gpu.processor.vgprs * 64 / gpu.wave_size / needed.max(bounds.min_waves);
    vgprs.min(gpu.processor.addressable_vgprs).into()
}

/// The longest vector to give llc with a run-time index. One of more than 32 registers would go
/// through the stack. Under a low limit it must be shorter still: llc needs up to twice its length
/// in a row, and stops with an error if there is no such place.
pub fn widest_vector_bits(function: &Function) -> i64 {
    match indexable_vgprs(function) {
        64.. => 32 * 32,
        40.. => 32 * 16,
        _ => 32 * 8,
    }
}

/// The parts that a longer vector is split into. llc may want two of them at once.
pub fn vector_part_bits(function: &Function) -> i64 {
    32 << (indexable_vgprs(function) / 3).clamp(8, 32).ilog2()
}

/// The optimiser says where AGPRs are not needed. Otherwise llc keeps half the registers for them.
fn indexable_vgprs(function: &Function) -> i64 {
    let has_no_agprs = function.attribute("amdgpu-agpr-alloc").as_deref() == Some("0")
        || function.attribute("amdgpu-no-agpr").is_some();
    let is_halved = gpu(function).processor.agprs == Agprs::Shared && !has_no_agprs;
    vgpr_limit(function) >> u32::from(is_halved)
}

/// Whether `amdgpu-waves-per-eu` is what the optimizer derives from the block size.
pub fn has_implied_waves(function: &Function) -> bool {
    let (gpu, threads) = (gpu(function), bounds(function).max_threads);
    let least = threads.div_ceil(gpu.threads_per_wave_of_occupancy());
    let implied = format!("{least},{}", gpu.processor.max_waves);
    RECORDS_IMPLIED_WAVES && function.attribute("amdgpu-waves-per-eu") == Some(implied)
}

pub fn vgprs_at_full_occupancy(function: &Function) -> i64 {
    let gpu = gpu(function);
    gpu.vgprs_for_waves(gpu.processor.max_waves).into()
}

/// The occupancy that `vgprs` registers and `lds_bytes` of LDS leave, and the most VGPRs that keep it.
pub fn occupancy_step(function: &Function, vgprs: i64, lds_bytes: i64) -> (u32, i64) {
    let gpu = gpu(function);
    let used = Step {
        vgpr: vgprs.min(vgpr_limit(function)) as u32,
        sgpr: 0,
        lds_bytes: lds_bytes.min(gpu.processor.lds_bytes.into()) as u32,
    };
    let threads = bounds(function).max_threads.clamp(1, MAX_WORKGROUP_SIZE);
    let asked = function.attribute("amdgpu-waves-per-eu");
    let most = asked.and_then(|range| range.split_once(',')?.1.trim().parse().ok());
    let waves = (gpu.estimate(used, &(1..=threads))).min(most.unwrap_or(u32::MAX));
    (waves, gpu.vgprs_for_waves(waves).into())
}

/// The LDS that the function itself names.
pub fn lds_bytes(function: &Function, order: &Order) -> i64 {
    let operands = order.instructions.iter().flat_map(|user| user.operands());
    let mut pending: Vec<_> = operands.collect();
    let (mut seen, mut bytes) = (HashSet::default(), 0i64);
    while let Some(value) = pending.pop() {
        if value.is_constant_expression() && seen.insert(value) {
            pending.extend(value.operands());
        } else if value.ty().address_space() == Some(LDS) && seen.insert(value) {
            let size = value
                .global_type()
                .and_then(|ty| function.allocation_size(ty));
            bytes = bytes.saturating_add(size.unwrap_or(0));
        }
    }
    bytes
}
