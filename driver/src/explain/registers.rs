//! What caps a kernel's VGPRs.

use amdgpu::message::Frame;
use amdgpu::{Gpu, MAX_WORKGROUP_SIZE};

use crate::model::explanation::{CapSource, RegisterCap};
use crate::model::{Kernel, Resource};

/// A work-group of this size puts one wave on each SIMD. Each further one leaves a thread fewer registers.
pub fn threads_per_wave(kernel: &Kernel) -> u32 {
    (kernel.gpu()).map_or(MAX_WORKGROUP_SIZE, Gpu::threads_per_wave_of_occupancy)
}

/// The waves that a work-group puts on one SIMD.
pub fn waves_for_threads(kernel: &Kernel, threads: u32) -> u32 {
    threads.div_ceil(threads_per_wave(kernel)).max(1)
}

/// The VGPRs that a thread can have in a block of this size.
pub fn vgprs_for_threads(kernel: &Kernel, threads: u32) -> Option<u32> {
    let waves = waves_for_threads(kernel, threads);
    Some(kernel.gpu()?.vgprs_for_waves(waves))
}

/// Whether a smaller block would leave a thread more registers.
pub fn is_bound_by_threads(kernel: &Kernel, threads: u32) -> bool {
    vgprs_for_threads(kernel, threads) < vgprs_for_threads(kernel, 1)
}

pub fn cap(kernel: &Kernel, frame: &Frame) -> RegisterCap {
    let bounds = frame.bounds;
    let for_waves = |waves| Some(kernel.gpu()?.vgprs_for_waves(waves));
    let (set_by, why) = if let Some(vgprs) = bounds.vgprs {
        let why = format!("the kernel asks for `amdgpu_num_vgpr({vgprs})`");
        (CapSource::NumVgpr, why)
    } else if for_waves(bounds.min_waves) < vgprs_for_threads(kernel, bounds.max_threads) {
        let mut why = format!("the kernel asks for {} waves per SIMD", bounds.min_waves);
        if let Some(waves) = kernel.figures.occupancy
            && waves < bounds.min_waves
            && kernel.is_limited_by(Resource::Lds)
        {
            why += &format!(", though its LDS allows only {waves}");
        }
        (CapSource::WavesPerEu, why)
    } else if is_bound_by_threads(kernel, bounds.max_threads) {
        (CapSource::LaunchBound, for_threads(bounds.max_threads))
    } else {
        let why = "that is all the hardware gives a thread".into();
        (CapSource::Hardware, why)
    };
    // Only the plugin sees the allocator's own limit.
    let waves = waves_for_threads(kernel, bounds.max_threads).max(bounds.min_waves);
    let by_bounds = bounds.vgprs.or(for_waves(waves));
    let seen = Some(frame.vgpr_limit).filter(|&limit| limit > 0);
    described(seen.or(by_bounds).unwrap_or(0), set_by, &why)
}

pub fn for_threads(threads: u32) -> String {
    let default = if threads == MAX_WORKGROUP_SIZE {
        " (HIP's default)"
    } else {
        ""
    };
    format!("a block may have {threads} threads{default}")
}

pub fn described(vgpr: u32, set_by: CapSource, why: &str) -> RegisterCap {
    RegisterCap {
        vgpr,
        set_by,
        message: format!("{vgpr} VGPRs allowed, because {why}"),
    }
}
