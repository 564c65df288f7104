//! What a function may use of its GPU. The hardware facts come from the `amdgpu` crate.

use amdgpu::message::Bounds;
use amdgpu::{Gpu, PROCESSORS, Processor};

use crate::llvm::Function;

pub const FLAT: u32 = 0;
pub const LDS: u32 = 3;
pub const PRIVATE: u32 = 5;

/// The widest register class. A run-time index into a longer vector goes through the stack.
pub const WIDEST_VECTOR_BITS: i64 = 32 * 32;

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

/// The largest work-group that the launch bounds allow.
pub fn max_threads(function: &Function) -> i64 {
    bounds(function).max_threads.into()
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

pub fn vgprs_at_full_occupancy(function: &Function) -> i64 {
    let gpu = gpu(function);
    gpu.vgprs_for_waves(gpu.processor.max_waves).into()
}

/// An estimate of the LDS that a kernel which uses `used` bytes can take before it loses occupancy.
pub fn spare_lds(function: &Function, used: i64) -> i64 {
    let gpu = gpu(function);
    let total = i64::from(gpu.shared_lds_bytes());
    let threads = i64::from(gpu.processor.max_waves * gpu.threads_per_wave_of_occupancy());
    let groups = (threads / max_threads(function)).min(total / used.max(1));
    (total / groups.max(1)).min(gpu.processor.lds_bytes.into()) - used
}
