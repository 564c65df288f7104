//! Facts about AMD GPUs.

use crate::llvm::Function;

pub const FLAT: u32 = 0;
pub const PRIVATE: u32 = 5;

/// The widest register class. A run-time index into a longer vector goes through the stack.
pub const WIDEST_VECTOR_BITS: i64 = 32 * 32;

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

/// The VGPRs that a lane may use, given the function's launch bounds and the occupancy it asks for.
pub fn vgpr_limit(function: &Function) -> i64 {
    const SIMDS_PER_WORK_GROUP: u64 = 4;
    const ADDRESSABLE: u64 = 256;
    let processor = processor(function);
    let has_agpr_pool = ["gfx90a", "gfx94", "gfx95", "gfx9-4"]
        .iter()
        .any(|p| processor.starts_with(p));
    // Per 64 lanes. A wave of 32 has twice the registers, and a work group twice the waves.
    let pool = if has_agpr_pool || generation(&processor) >= 10 {
        512
    } else {
        256
    };

    let number = |attribute: &str, position: usize| {
        function
            .attribute(attribute)?
            .split(',')
            .nth(position)?
            .trim()
            .parse::<u64>()
            .ok()
    };
    let threads = number("amdgpu-flat-work-group-size", 1).unwrap_or(1024);
    let mut waves_wanted = number("amdgpu-waves-per-eu", 0).unwrap_or(1);
    if generation(&processor) >= 10 {
        waves_wanted = waves_wanted.div_ceil(2);
    }
    let waves = threads
        .div_ceil(64 * SIMDS_PER_WORK_GROUP)
        .max(waves_wanted)
        .max(1);
    (pool / waves).min(ADDRESSABLE) as i64
}
