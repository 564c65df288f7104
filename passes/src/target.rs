//! Facts about AMD GPUs.

use crate::llvm::Function;

pub const FLAT: u32 = 0;
pub const LDS: u32 = 3;
pub const PRIVATE: u32 = 5;

/// The widest register class. A run-time index into a longer vector goes through the stack.
pub const WIDEST_VECTOR_BITS: i64 = 32 * 32;

/// One wave of 64 on each of a compute unit's four SIMDs.
const THREADS_PER_WAVE_STEP: i64 = 256;
const MAX_WAVES: i64 = 8;

/// Pointers to buffers have no integer form.
pub fn is_non_integral(address_space: u32) -> bool {
    (7..=9).contains(&address_space)
}

fn processor(function: &Function) -> String {
    function
        .attribute("target-cpu")
        .unwrap_or_else(|| "gfx942".into())
}

/// 9 for gfx942, 11 for gfx1100.
fn generation(processor: &str) -> u32 {
    let name = processor.strip_prefix("gfx").unwrap_or_default();
    let digits = if name.starts_with('1') { 2 } else { 1 };
    name.get(..digits)
        .and_then(|number| number.parse().ok())
        .unwrap_or(0)
}

/// The largest offset that a flat instruction can hold.
pub fn max_flat_offset(function: &Function) -> i64 {
    match generation(&processor(function)) {
        ..=8 => 0,
        10 => (1 << 11) - 1,
        9 | 11 => (1 << 12) - 1,
        12.. => (1 << 23) - 1,
    }
}

/// One of the numbers in an attribute such as `"amdgpu-waves-per-eu"="2,4"`.
fn number_in(function: &Function, attribute: &str, position: usize) -> Option<i64> {
    let number: u32 = function
        .attribute(attribute)?
        .split(',')
        .nth(position)?
        .trim()
        .parse()
        .ok()?;
    Some(number.max(1).into())
}

/// The largest work group that the launch bounds allow.
pub fn max_threads(function: &Function) -> i64 {
    number_in(function, "amdgpu-flat-work-group-size", 1).unwrap_or(1024)
}

/// The VGPRs that a lane of a wave of 64 shares with the other waves of its SIMD.
/// A wave of 32 has twice the registers, and a work group twice the waves.
fn vgpr_pool(processor: &str) -> i64 {
    let has_agprs = ["gfx90a", "gfx94", "gfx95", "gfx9-4"]
        .iter()
        .any(|p| processor.starts_with(p));
    if has_agprs || generation(processor) >= 10 {
        512
    } else {
        256
    }
}

/// The VGPRs that a lane may use, given the function's launch bounds and the occupancy it asks for.
pub fn vgpr_limit(function: &Function) -> i64 {
    const ADDRESSABLE: i64 = 256;
    let processor = processor(function);
    let wanted = number_in(function, "amdgpu-waves-per-eu", 0).unwrap_or(1);
    let wanted = if generation(&processor) >= 10 {
        (wanted + 1) / 2
    } else {
        wanted
    };
    let needed = (max_threads(function) + THREADS_PER_WAVE_STEP - 1) / THREADS_PER_WAVE_STEP;
    (vgpr_pool(&processor) / needed.max(wanted)).min(ADDRESSABLE)
}

pub fn vgprs_at_full_occupancy(function: &Function) -> i64 {
    vgpr_pool(&processor(function)) / MAX_WAVES
}

/// An estimate of the LDS that a kernel which uses `used` bytes can take before it loses occupancy.
pub fn spare_lds(function: &Function, used: i64) -> i64 {
    let total = if processor(function) == "gfx950" {
        160 << 10
    } else {
        64 << 10
    };
    let groups =
        (MAX_WAVES * THREADS_PER_WAVE_STEP / max_threads(function)).min(total / used.max(1));
    total / groups.max(1) - used
}
