//! What caps a kernel's VGPRs.

use super::stock::Frame;
use crate::model::explanation::{CapSource, RegisterCap};

/// What LLVM assumes of a kernel that has no launch bound.
pub const DEFAULT_THREADS: u32 = 1024;
/// A work-group of this size puts one wave on each SIMD, and so leaves a thread the most registers.
pub const THREADS_PER_ROUND: u32 = 256;

/// A kernel's launch bound and waves-per-EU request.
pub struct Bounds {
    pub min_threads: u32,
    pub max_threads: u32,
    pub min_waves: u32,
}

impl Bounds {
    pub fn of(frame: &Frame) -> Bounds {
        let number = |list: &str, position| list.split(',').nth(position)?.trim().parse().ok();
        Bounds {
            min_threads: number(&frame.work_group_size, 0).unwrap_or(1),
            max_threads: number(&frame.work_group_size, 1).unwrap_or(DEFAULT_THREADS),
            min_waves: number(&frame.waves_per_eu, 0).unwrap_or(1),
        }
    }

    /// The waves that the largest work-group puts on one SIMD.
    pub fn waves_for_threads(&self) -> u32 {
        self.max_threads.div_ceil(THREADS_PER_ROUND).max(1)
    }
}

pub fn cap(frame: &Frame) -> RegisterCap {
    let bounds = Bounds::of(frame);
    let (set_by, why) = if !frame.num_vgpr.is_empty() {
        let why = format!("the kernel asks for `amdgpu_num_vgpr({})`", frame.num_vgpr);
        (CapSource::NumVgpr, why)
    } else if bounds.min_waves > bounds.waves_for_threads() {
        let why = format!("the kernel asks for {} waves per SIMD", bounds.min_waves);
        (CapSource::WavesPerEu, why)
    } else if bounds.waves_for_threads() > 1 {
        (CapSource::LaunchBound, for_threads(bounds.max_threads))
    } else {
        let why = "that is all the hardware gives a thread".into();
        (CapSource::Hardware, why)
    };
    described(frame.vgpr_limit, set_by, &why)
}

pub fn for_threads(threads: u32) -> String {
    let default = if threads == DEFAULT_THREADS {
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
