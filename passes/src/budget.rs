//! The register budget: how many VGPRs a function may take, and which of them cost a wave.
//!
//! Promotion, calls, indexing and anchoring each estimate what they need with `pressure`, and ask
//! here whether it fits. The hardware's facts come from the `amdgpu` crate.

use amdgpu::occupancy::Step;
use amdgpu::setting::WAVES;
use amdgpu::{Agprs, Gpu, MAX_WORKGROUP_SIZE};

use crate::llvm::Function;
use crate::target::{bounds, gpu};

/// The indices, arguments and temporaries that the estimate leaves out.
pub const UNSEEN_REGISTERS: i64 = 4;
/// The same around a run-time index, for which llc adds addresses and copies.
const UNSEEN_AT_AN_INDEX: i64 = 8;

pub struct Budget<'a> {
    function: &'a Function,
    gpu: Gpu,
    /// The VGPRs that a lane may use, given the launch bounds and the occupancy that is asked for.
    /// It is compared with an estimate, so it is not rounded to the allocation granule.
    pub limit: i64,
}

impl<'a> Budget<'a> {
    pub fn of(function: &'a Function) -> Self {
        let (gpu, bounds) = (gpu(function), bounds(function));
        let needed = (bounds.max_threads).div_ceil(gpu.threads_per_wave_of_occupancy());
        let vgprs = gpu.processor.vgprs * 64 / gpu.wave_size / needed.max(bounds.min_waves);
        Self {
            function,
            gpu,
            limit: vgprs.min(gpu.processor.addressable_vgprs).into(),
        }
    }

    /// The occupancy that growing from `before` VGPRs to `after` would lose, and the most VGPRs that
    /// keep it. At the last step there is no wave to lose, and only `limit` counts.
    pub fn step_lost(&self, before: i64, after: i64, lds_bytes: i64) -> Option<(u32, i64)> {
        let used = Step {
            vgpr: before.min(self.limit) as u32,
            sgpr: 0,
            lds_bytes: lds_bytes.min(self.gpu.processor.lds_bytes.into()) as u32,
        };
        let threads = (bounds(self.function).max_threads).clamp(1, MAX_WORKGROUP_SIZE);
        let asked = self.function.attribute(WAVES);
        let most = asked.and_then(|range| range.split_once(',')?.1.trim().parse().ok());
        let waves = (self.gpu.estimate(used, &(1..=threads))).min(most.unwrap_or(u32::MAX));
        let vgprs = i64::from(self.gpu.vgprs_for_waves(waves));
        (vgprs < after.min(self.limit)).then_some((waves, vgprs))
    }

    /// The estimate leaves out addresses, temporaries and gaps, so it only has to come near a step.
    pub fn is_near_first_step(&self, vgprs: i64) -> bool {
        4 * vgprs >= 3 * self.at_full_occupancy()
    }

    /// The same for the limit, or for the last VGPRs that leave a kernel several waves.
    pub fn is_near_spilling(&self, vgprs: i64) -> bool {
        8 * vgprs >= 7 * self.limit.min(2 * self.at_full_occupancy())
    }

    /// Whether going from one peak to the other ends a spill or clearly lessens it. Any change to a
    /// function that still spills has llc choose anew what to spill, and that can come out worse.
    pub fn is_relief(&self, before: i64, after: i64) -> bool {
        after <= self.limit || 2 * after <= before
    }

    /// How many VGPRs may wait for loads that overlap, where registers are short.
    pub fn for_loads_under_way(&self) -> i64 {
        self.limit / 4
    }

    /// A peak that leaves llc's scheduler room to have loads under way, without spilling.
    pub fn roomy(&self) -> i64 {
        self.limit * 3 / 8
    }

    pub fn roomy_at_full_occupancy(&self) -> i64 {
        self.at_full_occupancy().min(self.limit) * 3 / 8
    }

    /// How many VGPRs may be live at a run-time index, in a function with this peak, at no cost in
    /// waves. Once full occupancy is lost, the estimate is too rough to say how near the next loss
    /// is. Only a site well below the peak then counts as having room.
    pub fn free_at_an_index(&self, peak: i64) -> i64 {
        self.at_full_occupancy().max(peak * 2 / 3) - UNSEEN_AT_AN_INDEX
    }

    /// The longest vector to give llc with a run-time index. One of more than 32 registers would go
    /// through the stack. Under a low limit it must be shorter still: llc needs up to twice its length
    /// in a row, and stops with an error if there is no such place.
    pub fn widest_vector_bits(&self) -> i64 {
        match self.indexable() {
            64.. => 32 * 32,
            40.. => 32 * 16,
            _ => 32 * 8,
        }
    }

    /// The parts that a longer vector is split into. llc may want two of them at once.
    pub fn vector_part_bits(&self) -> i64 {
        32 << (self.indexable() / 3).clamp(8, 32).ilog2()
    }

    /// The optimiser says where AGPRs are not needed. Otherwise llc keeps half the registers for them.
    fn indexable(&self) -> i64 {
        let has_no_agprs = self.function.attribute("amdgpu-agpr-alloc").as_deref() == Some("0")
            || self.function.attribute("amdgpu-no-agpr").is_some();
        self.limit >> u32::from(self.gpu.processor.agprs == Agprs::Shared && !has_no_agprs)
    }

    fn at_full_occupancy(&self) -> i64 {
        (self.gpu.vgprs_for_waves(self.gpu.processor.max_waves)).into()
    }
}
