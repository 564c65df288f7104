//! What caps a kernel's VGPRs.

use amdgpu::MAX_WORKGROUP_SIZE;
use amdgpu::message::{Bounds, Frame};

use crate::model::explanation::{CapSource, RegisterCap};

/// A work-group of this size puts one wave on each SIMD, and so leaves a thread the most registers.
pub const THREADS_PER_ROUND: u32 = 256;

/// The waves that the largest work-group puts on one SIMD.
pub fn waves_for_threads(bounds: Bounds) -> u32 {
    bounds.max_threads.div_ceil(THREADS_PER_ROUND).max(1)
}

pub fn cap(frame: &Frame) -> RegisterCap {
    let bounds = frame.bounds;
    let (set_by, why) = if let Some(vgprs) = bounds.vgprs {
        let why = format!("the kernel asks for `amdgpu_num_vgpr({vgprs})`");
        (CapSource::NumVgpr, why)
    } else if bounds.min_waves > waves_for_threads(bounds) {
        let why = format!("the kernel asks for {} waves per SIMD", bounds.min_waves);
        (CapSource::WavesPerEu, why)
    } else if waves_for_threads(bounds) > 1 {
        (CapSource::LaunchBound, for_threads(bounds.max_threads))
    } else {
        let why = "that is all the hardware gives a thread".into();
        (CapSource::Hardware, why)
    };
    described(frame.vgpr_limit, set_by, &why)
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
