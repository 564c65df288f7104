//! Waves per SIMD, from a kernel's registers, LDS and work-group size.
//!
//! This is LLVM's rule (the best case over the work-group sizes that the kernel allows), except
//! that LDS is rounded up to the granule in which the hardware hands it out.

use std::ops::RangeInclusive;

use crate::model::{OccupancyLimit, Resource, Step};

struct Hardware {
    processor: &'static str,
    max_waves: u32,
    /// A SIMD's registers and their granule, for waves of 64 lanes. Waves of 32 get twice both.
    vgprs: u32,
    vgpr_granule: u32,
    /// LDS of a compute unit.
    lds_bytes: u32,
    lds_granule: u32,
    /// RDNA: SGPRs never limit, a compute unit has two SIMDs, and two units can act as one.
    rdna: bool,
}

#[rustfmt::skip]
const HARDWARE: &[Hardware] = &[
    Hardware { processor: "gfx90a",  max_waves: 8,  vgprs: 512, vgpr_granule: 8,  lds_bytes: 65_536,  lds_granule: 512,  rdna: false },
    Hardware { processor: "gfx942",  max_waves: 8,  vgprs: 512, vgpr_granule: 8,  lds_bytes: 65_536,  lds_granule: 512,  rdna: false },
    Hardware { processor: "gfx950",  max_waves: 8,  vgprs: 512, vgpr_granule: 8,  lds_bytes: 163_840, lds_granule: 1280, rdna: false },
    Hardware { processor: "gfx1100", max_waves: 16, vgprs: 768, vgpr_granule: 12, lds_bytes: 65_536,  lds_granule: 512,  rdna: true },
    Hardware { processor: "gfx1200", max_waves: 16, vgprs: 768, vgpr_granule: 12, lds_bytes: 65_536,  lds_granule: 512,  rdna: true },
];

/// On CDNA, more SGPRs than this cost the eighth wave.
const SGPRS_AT_FULL_OCCUPANCY: u32 = 100;
const MAX_SGPRS: u32 = 108;
const MAX_WORKGROUP_SIZE: u32 = 1024;
const BARRIERS_PER_UNIT: u32 = 16;

pub struct Demand {
    pub vgpr: u32,
    pub allocated_vgpr: Option<u32>,
    pub sgpr: u32,
    pub lds_bytes: u32,
    pub wave_size: u32,
    pub workgroup_sizes: RangeInclusive<u32>,
    pub workgroup_processor_mode: bool,
    /// An occupancy that the kernel is known not to exceed.
    pub ceiling: Option<u32>,
}

/// `None` for a processor that is not in the table, or a demand that no launch could meet.
pub fn compute(processor: &str, demand: &Demand) -> Option<(u32, OccupancyLimit)> {
    let hardware = HARDWARE
        .iter()
        .find(|hardware| hardware.processor == processor)?;
    let valid = [32, 64].contains(&demand.wave_size)
        && (1..=MAX_WORKGROUP_SIZE).contains(demand.workgroup_sizes.end());
    if !valid {
        return None;
    }
    let model = Model { hardware, demand };
    let vgpr = model.vgpr();
    let by_resource = [
        (Resource::Vgpr, model.waves_for_vgpr(vgpr)),
        (Resource::Sgpr, model.waves_for_sgpr(demand.sgpr)),
        (Resource::Lds, model.waves_for_lds(demand.lds_bytes)),
    ];
    let least = by_resource.iter().map(|&(_, waves)| waves).min()?;
    let by_groups = match demand.ceiling {
        Some(ceiling) if ceiling < least => ceiling,
        _ => model.waves_for_lds(0),
    };
    let waves = least.min(by_groups);

    let limited_by = if waves == hardware.max_waves {
        Vec::new()
    } else if waves == by_groups {
        vec![Resource::WorkgroupSize]
    } else {
        let binding = by_resource.iter().filter(|&&(_, allowed)| allowed == waves);
        binding.map(|&(resource, _)| resource).collect()
    };
    let step_up = (waves < by_groups).then(|| {
        let most = model.most_for(waves + 1);
        Step {
            vgpr: vgpr.saturating_sub(most.vgpr),
            sgpr: demand.sgpr.saturating_sub(most.sgpr),
            lds_bytes: demand.lds_bytes.saturating_sub(most.lds_bytes),
        }
    });
    let step_down = (waves > 1).then(|| {
        let most = model.most_for(waves);
        Step {
            vgpr: most.vgpr.saturating_sub(vgpr),
            sgpr: most.sgpr.saturating_sub(demand.sgpr),
            lds_bytes: most.lds_bytes.saturating_sub(demand.lds_bytes),
        }
    });
    Some((
        waves,
        OccupancyLimit {
            limited_by,
            step_up,
            step_down,
        },
    ))
}

struct Model<'a> {
    hardware: &'a Hardware,
    demand: &'a Demand,
}

impl Model<'_> {
    fn per_wave(&self, registers: u32) -> u32 {
        registers * 64 / self.demand.wave_size
    }

    /// The VGPRs that count. A descriptor may reserve more than are used: that is the limit where
    /// the kernel asks for few waves, but LLVM also hands out what other limits leave idle.
    fn vgpr(&self) -> u32 {
        let Demand {
            vgpr,
            allocated_vgpr,
            lds_bytes,
            ..
        } = *self.demand;
        let block = if self.hardware.rdna {
            self.per_wave(4)
        } else {
            8
        };
        let allocated = allocated_vgpr
            .unwrap_or(0)
            .div_ceil(block)
            .saturating_mul(block);
        let otherwise = self.waves_for_vgpr(vgpr).min(self.waves_for_lds(lds_bytes));
        if self.waves_for_vgpr(allocated) < otherwise {
            allocated
        } else {
            vgpr
        }
    }

    fn waves_for_vgpr(&self, vgpr: u32) -> u32 {
        let granules = vgpr
            .max(1)
            .div_ceil(self.per_wave(self.hardware.vgpr_granule));
        (self.hardware.vgprs / self.hardware.vgpr_granule / granules)
            .clamp(1, self.hardware.max_waves)
    }

    fn waves_for_sgpr(&self, sgpr: u32) -> u32 {
        self.hardware.max_waves - u32::from(!self.hardware.rdna && sgpr > SGPRS_AT_FULL_OCCUPANCY)
    }

    fn waves_for_lds(&self, lds_bytes: u32) -> u32 {
        let Model { hardware, demand } = self;
        let (units, simds) = match (hardware.rdna, demand.workgroup_processor_mode) {
            (true, true) => (2, 4),
            (true, false) => (1, 2),
            (false, _) => (1, 4),
        };
        let slots = hardware.max_waves * simds;
        let granules = units * hardware.lds_bytes / hardware.lds_granule;
        let groups_in_lds = granules
            .checked_div(lds_bytes.div_ceil(hardware.lds_granule))
            .unwrap_or(slots);
        let groups = |waves_each: u32| {
            // A group of one wave needs no barrier.
            let barriers = if waves_each == 1 {
                slots
            } else {
                BARRIERS_PER_UNIT * units
            };
            (slots / waves_each).min(barriers).min(groups_in_lds)
        };
        let smallest = demand.workgroup_sizes.start().div_ceil(demand.wave_size);
        let largest = demand.workgroup_sizes.end().div_ceil(demand.wave_size);
        let (with_smallest, with_largest) =
            (groups(smallest) * smallest, groups(largest) * largest);
        let resident = if with_largest >= with_smallest {
            with_largest
        } else {
            // As many groups as of the smallest size, each as large as still fits.
            groups(smallest) * (slots / groups(smallest)).min(largest)
        };
        resident.div_ceil(simds).clamp(1, hardware.max_waves)
    }

    /// The most of each resource that allows this many waves.
    fn most_for(&self, waves: u32) -> Step {
        let most = |limit: u32, granule: u32, waves_for: &dyn Fn(u32) -> u32| {
            let mut amounts = (0..=limit / granule).map(|granules| granules * granule);
            amounts
                .rfind(|&amount| waves_for(amount) >= waves)
                .unwrap_or(0)
        };
        let Hardware {
            lds_bytes,
            lds_granule,
            rdna,
            ..
        } = *self.hardware;
        Step {
            vgpr: most(if rdna { 256 } else { 512 }, 4, &|vgpr| {
                self.waves_for_vgpr(vgpr)
            }),
            sgpr: most(MAX_SGPRS, 4, &|sgpr| self.waves_for_sgpr(sgpr)),
            lds_bytes: most(lds_bytes, lds_granule, &|bytes| self.waves_for_lds(bytes)),
        }
    }
}
