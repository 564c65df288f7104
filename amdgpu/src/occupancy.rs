//! Waves per SIMD, from a kernel's registers, LDS and work-group size.
//!
//! This is LLVM's rule (the best case over the work-group sizes that the kernel allows), except
//! that LDS is rounded up to the granule in which the hardware hands it out.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Agprs, MAX_WORKGROUP_SIZE, Processor};

/// Before gfx10, more SGPRs than this cost the eighth wave.
const SGPRS_AT_FULL_OCCUPANCY: u32 = 100;
const MAX_SGPRS: u32 = 108;
const BARRIERS_PER_UNIT: u32 = 16;

/// A processor, in the modes that a kernel runs in.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    pub processor: &'static Processor,
    /// 32 or 64 lanes.
    pub wave_size: u32,
    /// Whether two compute units act as one work-group processor, as they can from gfx10 on.
    pub wgp_mode: bool,
}

/// What a kernel needs in order to run.
pub struct Demand {
    pub vgpr: u32,
    /// What the kernel descriptor reserves, which may be more than is used.
    pub allocated_vgpr: Option<u32>,
    pub sgpr: u32,
    pub lds_bytes: u32,
    pub workgroup_sizes: RangeInclusive<u32>,
    /// An occupancy that the kernel is known not to exceed.
    pub ceiling: Option<u32>,
}

/// What holds a kernel's occupancy where it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OccupancyLimit {
    /// Empty when the kernel has the most waves that the hardware allows.
    pub limited_by: Vec<Resource>,
    /// What must be given up, all of it, for more waves.
    pub step_up: Option<Step>,
    /// What may still be added, of each, before a wave is lost.
    pub step_down: Option<Step>,
}

/// Something that can limit occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Vgpr,
    Sgpr,
    Lds,
    WorkgroupSize,
}

/// An amount of each resource.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub vgpr: u32,
    pub sgpr: u32,
    pub lds_bytes: u32,
}

impl Gpu {
    /// The modes that LLVM picks, given a function's `target-features`.
    pub fn with_features(processor: &'static Processor, features: &str) -> Gpu {
        let has = |wanted| features.split(',').any(|feature| feature == wanted);
        let has_modes = processor.generation >= 10;
        let is_narrow = has_modes && !has("+wavefrontsize64");
        Gpu {
            processor,
            wave_size: if is_narrow { 32 } else { 64 },
            wgp_mode: has_modes && !has("+cumode"),
        }
    }

    /// The waves per SIMD, and what limits them. `None` for a demand that makes no sense.
    pub fn occupancy(self, demand: &Demand) -> Option<(u32, OccupancyLimit)> {
        let sizes = &demand.workgroup_sizes;
        if ![32, 64].contains(&self.wave_size) || !(1..=MAX_WORKGROUP_SIZE).contains(sizes.end()) {
            return None;
        }
        let vgpr = self.vgprs_that_count(demand);
        let by_resource = [
            (Resource::Vgpr, self.waves_for_vgprs(vgpr)),
            (Resource::Sgpr, self.waves_for_sgprs(demand.sgpr)),
            (Resource::Lds, self.waves_for_lds(demand.lds_bytes, sizes)),
        ];
        let least = by_resource.iter().map(|&(_, waves)| waves).min()?;
        let by_groups = match demand.ceiling {
            Some(ceiling) if ceiling < least => ceiling,
            _ => self.waves_for_lds(0, sizes),
        };
        let waves = least.min(by_groups);

        let limited_by = if waves == self.processor.max_waves {
            Vec::new()
        } else if waves == by_groups {
            vec![Resource::WorkgroupSize]
        } else {
            let binding = by_resource.iter().filter(|&&(_, allowed)| allowed == waves);
            binding.map(|&(resource, _)| resource).collect()
        };
        let used = Step {
            vgpr,
            sgpr: demand.sgpr,
            lds_bytes: demand.lds_bytes,
        };
        let limit = OccupancyLimit {
            limited_by,
            step_up: (waves < by_groups).then(|| used.beyond(self.most_for(waves + 1, sizes))),
            step_down: (waves > 1).then(|| self.most_for(waves, sizes).beyond(used)),
        };
        Some((waves, limit))
    }

    /// The unit in which a kernel descriptor counts VGPRs.
    pub fn descriptor_granule(self) -> u32 {
        let is_wide = self.wave_size == 32 || self.processor.agprs == Agprs::Shared;
        if is_wide { 8 } else { 4 }
    }

    /// A descriptor may reserve more VGPRs than are used. That is the limit where the kernel asks
    /// for few waves, but LLVM also hands out what other limits leave idle.
    fn vgprs_that_count(self, demand: &Demand) -> u32 {
        let granule = self.descriptor_granule();
        let allocated = demand.allocated_vgpr.unwrap_or(0);
        let allocated = allocated.div_ceil(granule).saturating_mul(granule);
        let by_lds = self.waves_for_lds(demand.lds_bytes, &demand.workgroup_sizes);
        if self.waves_for_vgprs(allocated) < self.waves_for_vgprs(demand.vgpr).min(by_lds) {
            allocated
        } else {
            demand.vgpr
        }
    }

    fn vgpr_granule(self) -> u32 {
        self.processor.vgpr_granule * 64 / self.wave_size
    }

    fn vgpr_granules(self) -> u32 {
        self.processor.vgprs / self.processor.vgpr_granule
    }

    pub fn waves_for_vgprs(self, vgprs: u32) -> u32 {
        let granules = vgprs.max(1).div_ceil(self.vgpr_granule());
        (self.vgpr_granules() / granules).clamp(1, self.processor.max_waves)
    }

    /// The most VGPRs, AGPRs included, that allow this many waves.
    pub fn vgprs_for_waves(self, waves: u32) -> u32 {
        let files = 1 + u32::from(self.processor.agprs == Agprs::Shared);
        let granules = self.vgpr_granules() / waves.clamp(1, self.processor.max_waves);
        (granules * self.vgpr_granule()).min(files * self.processor.addressable_vgprs)
    }

    fn waves_for_sgprs(self, sgprs: u32) -> u32 {
        let is_over = self.processor.generation < 10 && sgprs > SGPRS_AT_FULL_OCCUPANCY;
        self.processor.max_waves - u32::from(is_over)
    }

    /// The compute units, and their SIMDs, that one work-group is spread over.
    fn units_and_simds(self) -> (u32, u32) {
        match (self.processor.generation >= 10, self.wgp_mode) {
            (true, true) => (2, 4),
            (true, false) => (1, 2),
            (false, _) => (1, 4),
        }
    }

    /// The threads that put one wave on each SIMD. A larger work-group leaves a thread fewer registers.
    pub fn threads_per_wave_of_occupancy(self) -> u32 {
        self.wave_size * self.units_and_simds().1
    }

    /// The LDS that the work-groups on those SIMDs share.
    pub fn shared_lds_bytes(self) -> u32 {
        self.processor.lds_bytes * self.units_and_simds().0
    }

    pub fn waves_for_lds(self, lds_bytes: u32, workgroup_sizes: &RangeInclusive<u32>) -> u32 {
        let (processor, (units, simds)) = (self.processor, self.units_and_simds());
        let slots = processor.max_waves * simds;
        let granules = units * processor.lds_bytes / processor.lds_granule;
        let groups_in_lds = granules
            .checked_div(lds_bytes.div_ceil(processor.lds_granule))
            .unwrap_or(slots);
        let groups = |waves_each: u32| {
            // A group of one wave needs no barrier.
            let barriers = match waves_each {
                1 => slots,
                _ => BARRIERS_PER_UNIT * units,
            };
            (slots / waves_each).min(barriers).min(groups_in_lds)
        };
        let smallest = workgroup_sizes.start().div_ceil(self.wave_size);
        let largest = workgroup_sizes.end().div_ceil(self.wave_size);
        let resident = if groups(largest) * largest >= groups(smallest) * smallest {
            groups(largest) * largest
        } else {
            // As many groups as of the smallest size, each as large as still fits.
            groups(smallest) * (slots / groups(smallest)).min(largest)
        };
        resident.div_ceil(simds).clamp(1, processor.max_waves)
    }

    /// The most of each resource that allows this many waves.
    pub fn most_for(self, waves: u32, workgroup_sizes: &RangeInclusive<u32>) -> Step {
        let most = |limit: u32, granule: u32, waves_for: &dyn Fn(u32) -> u32| {
            let mut amounts = (0..=limit / granule).map(|granules| granules * granule);
            amounts.rfind(|&amount| waves_for(amount) >= waves)
        };
        let (lds_bytes, lds_granule) = (self.processor.lds_bytes, self.processor.lds_granule);
        let by_lds = |bytes| self.waves_for_lds(bytes, workgroup_sizes);
        Step {
            vgpr: self.vgprs_for_waves(waves),
            sgpr: most(MAX_SGPRS, 4, &|sgprs| self.waves_for_sgprs(sgprs)).unwrap_or(0),
            lds_bytes: most(lds_bytes, lds_granule, &by_lds).unwrap_or(0),
        }
    }
}

impl Step {
    /// How much more of each resource this is than `other`, or 0.
    fn beyond(self, other: Step) -> Step {
        Step {
            vgpr: self.vgpr.saturating_sub(other.vgpr),
            sgpr: self.sgpr.saturating_sub(other.sgpr),
            lds_bytes: self.lds_bytes.saturating_sub(other.lds_bytes),
        }
    }
}
