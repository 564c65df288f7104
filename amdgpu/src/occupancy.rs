//! Waves per SIMD, from a kernel's registers, LDS and work-group size.
//!
//! A work-group runs on one compute unit, all of it at once, so only whole groups count. Where
//! their waves do not divide among the SIMDs, the figure is that of the fullest SIMD.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Agprs, MAX_WORKGROUP_SIZE, Processor};

/// The SGPRs that each wave also gets for the trap handler.
const TRAP_SGPRS: u32 = 16;
/// The most that a wave can have where SGPRs never limit occupancy.
const MAX_SGPRS: u32 = 108;
const BARRIERS_PER_UNIT: u32 = 16;

/// A processor, in the modes that a kernel runs in.
#[derive(Clone, Copy, Debug)]
pub struct Gpu {
    pub processor: Processor,
    /// 32 or 64 lanes.
    pub wave_size: u32,
    /// Whether two compute units act as one work-group processor.
    pub wgp_mode: bool,
}

/// What a kernel needs in order to run.
#[derive(Clone, Debug)]
pub struct Demand {
    pub used: Step,
    /// What the kernel descriptor reserves, which may be more than is used.
    pub reserved_vgpr: u32,
    pub reserved_sgpr: u32,
    /// Of several sizes, the best one counts.
    pub workgroup_sizes: RangeInclusive<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Occupancy {
    /// 0 if not even one work-group fits.
    pub waves: u32,
    /// The largest of the sizes that gives so many.
    pub workgroup_size: u32,
    pub limit: OccupancyLimit,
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub vgpr: u32,
    pub sgpr: u32,
    pub lds_bytes: u32,
}

impl Gpu {
    /// The modes that LLVM picks, given a function's `target-features`.
    pub fn with_features(processor: &Processor, features: &str) -> Gpu {
        let has = |wanted| features.split(',').any(|feature| feature == wanted);
        let is_narrow = processor.generation >= 10 && !has("+wavefrontsize64");
        Gpu {
            processor: *processor,
            wave_size: if is_narrow { 32 } else { 64 },
            wgp_mode: processor.has_wgp_mode && !has("+cumode"),
        }
    }

    /// `None` for a demand that makes no sense.
    pub fn occupancy(self, demand: &Demand) -> Option<Occupancy> {
        let sizes = &demand.workgroup_sizes;
        let is_valid = |size| (1..=MAX_WORKGROUP_SIZE).contains(size);
        if ![32, 64].contains(&self.wave_size) || !is_valid(sizes.start()) || !is_valid(sizes.end())
        {
            return None;
        }
        let used = self.what_counts(demand);
        let waves = self.waves(used, sizes);
        let unlimited = self.waves(Step::default(), sizes);
        // The next step may be several waves up.
        let step_up = (waves < unlimited).then(|| used.beyond(self.most_for(waves + 1, sizes)));
        let limited_by = match step_up {
            _ if waves == self.processor.max_waves => Vec::new(),
            None => vec![Resource::WorkgroupSize],
            Some(step) => step.resources(),
        };
        let mut candidates = self.waves_per_group(sizes).rev();
        let best = candidates.find(|&each| self.waves_in_groups(used, each) >= waves)?;
        Some(Occupancy {
            waves,
            workgroup_size: (best * self.wave_size).min(*sizes.end()),
            limit: OccupancyLimit {
                limited_by,
                step_up,
                step_down: (waves > 1).then(|| self.most_for(waves, sizes).beyond(used)),
            },
        })
    }

    /// A descriptor may reserve more registers than are used. That is the limit where the kernel
    /// asks for few waves, but LLVM also hands out what other limits leave idle.
    pub fn what_counts(self, demand: &Demand) -> Step {
        let (used, sizes) = (demand.used, &demand.workgroup_sizes);
        let reserved = |vgpr: u32, sgpr: u32| Step {
            vgpr: used.vgpr.max(vgpr),
            sgpr: used.sgpr.max(sgpr),
            ..used
        };
        let (vgpr, sgpr) = (demand.reserved_vgpr, demand.reserved_sgpr);
        let choices = [
            used,
            reserved(vgpr, 0),
            reserved(0, sgpr),
            reserved(vgpr, sgpr),
        ];
        let fewest = choices
            .into_iter()
            .min_by_key(|&each| self.waves(each, sizes));
        fewest.unwrap_or(used)
    }

    /// With the best of these work-group sizes.
    pub fn waves(self, used: Step, sizes: &RangeInclusive<u32>) -> u32 {
        let bound = self.estimate(used, sizes);
        let mut best = 0;
        for each in self.waves_per_group(sizes) {
            best = best.max(self.waves_in_groups(used, each));
            if best >= bound {
                return bound;
            }
        }
        best
    }

    /// LLVM's figure. It counts part of a work-group where registers allow no whole one.
    pub fn estimate(self, used: Step, sizes: &RangeInclusive<u32>) -> u32 {
        let groups = |each| self.groups(used.lds_bytes, each);
        let (smallest, largest) = self.waves_per_group(sizes).into_inner();
        let resident = if groups(largest) * largest >= groups(smallest) * smallest {
            groups(largest) * largest
        } else {
            // As many groups as of the smallest size, each as large as still fits.
            groups(smallest) * (self.wave_slots() / groups(smallest)).min(largest)
        };
        (resident.div_ceil(self.simds())).min(self.waves_for_registers(used))
    }

    fn waves_per_group(self, sizes: &RangeInclusive<u32>) -> RangeInclusive<u32> {
        sizes.start().div_ceil(self.wave_size)..=sizes.end().div_ceil(self.wave_size)
    }

    /// The occupancy with work-groups of so many waves each.
    fn waves_in_groups(self, used: Step, each: u32) -> u32 {
        (self.resident_groups(used, each * self.wave_size) * each).div_ceil(self.simds())
    }

    /// How many work-groups of so many threads run at once on the SIMDs that one is spread over.
    pub fn resident_groups(self, used: Step, threads: u32) -> u32 {
        let each = threads.div_ceil(self.wave_size);
        let by_registers = self.waves_for_registers(used) * self.simds() / each;
        self.groups(used.lds_bytes, each).min(by_registers)
    }

    /// How many work-groups, of so many waves each, fit whatever their registers.
    fn groups(self, lds_bytes: u32, each: u32) -> u32 {
        if lds_bytes > self.processor.lds_bytes {
            return 0;
        }
        let granule = self.processor.lds_granule;
        let by_lds = (self.shared_lds_bytes() / granule).checked_div(lds_bytes.div_ceil(granule));
        // A group of one wave needs no barrier.
        let by_barriers = (each > 1).then(|| BARRIERS_PER_UNIT * self.units());
        let limits = by_lds.into_iter().chain(by_barriers);
        limits.fold(self.wave_slots() / each, u32::min)
    }

    fn waves_for_registers(self, used: Step) -> u32 {
        let by_sgprs = self.processor.sgprs.map(|file| {
            let granules = used.sgpr.max(1).div_ceil(file.granule);
            file.registers
                / granules
                    .saturating_mul(file.granule)
                    .saturating_add(TRAP_SGPRS)
        });
        (self.waves_for_vgprs(used.vgpr)).min(by_sgprs.unwrap_or(u32::MAX))
    }

    pub fn waves_for_vgprs(self, vgprs: u32) -> u32 {
        let granules = vgprs.max(1).div_ceil(self.vgpr_granule());
        (self.vgpr_granules() / granules).min(self.processor.max_waves)
    }

    /// The most VGPRs, AGPRs included, that allow this many waves.
    pub fn vgprs_for_waves(self, waves: u32) -> u32 {
        let files = 1 + u32::from(self.processor.agprs == Agprs::Shared);
        let granules = self.vgpr_granules() / waves.clamp(1, self.processor.max_waves);
        (granules * self.vgpr_granule()).min(files * self.processor.addressable_vgprs)
    }

    /// The most of each resource that allows this many waves, if the others do too.
    pub fn most_for(self, waves: u32, sizes: &RangeInclusive<u32>) -> Step {
        let most = |limit: u32, granule: u32, with: &dyn Fn(u32) -> Step| {
            let (mut fits, mut too_many) = (0, limit / granule + 1);
            while too_many - fits > 1 {
                let middle = (fits + too_many) / 2;
                match self.waves(with(middle * granule), sizes) >= waves {
                    true => fits = middle,
                    false => too_many = middle,
                }
            }
            fits * granule
        };
        let (none, processor) = (Step::default(), self.processor);
        let sgprs = processor.sgprs.map_or(MAX_SGPRS, |file| file.per_wave);
        Step {
            vgpr: most(self.vgprs_for_waves(1), 4, &|vgpr| Step { vgpr, ..none }),
            sgpr: most(sgprs, 4, &|sgpr| Step { sgpr, ..none }),
            lds_bytes: most(processor.lds_bytes, processor.lds_granule, &|lds_bytes| {
                Step { lds_bytes, ..none }
            }),
        }
    }

    /// The unit in which a kernel descriptor counts VGPRs.
    pub fn descriptor_granule(self) -> u32 {
        match self.processor.agprs {
            _ if self.processor.addressable_vgprs > 256 => 16,
            Agprs::Shared => 8,
            _ if self.wave_size == 32 => 8,
            _ => 4,
        }
    }

    fn vgpr_granule(self) -> u32 {
        self.processor.vgpr_granule * 64 / self.wave_size
    }

    fn vgpr_granules(self) -> u32 {
        self.processor.vgprs / self.processor.vgpr_granule
    }

    /// The compute units that one work-group is spread over.
    pub fn units(self) -> u32 {
        1 + u32::from(self.wgp_mode)
    }

    /// The SIMDs that one work-group is spread over.
    pub fn simds(self) -> u32 {
        self.units() * if self.processor.has_wgp_mode { 2 } else { 4 }
    }

    fn wave_slots(self) -> u32 {
        self.processor.max_waves * self.simds()
    }

    /// The LDS that the work-groups on those SIMDs share.
    pub fn shared_lds_bytes(self) -> u32 {
        self.units() * self.processor.lds_bytes
    }

    /// The threads that put one wave on each SIMD. A larger work-group leaves a thread fewer registers.
    pub fn threads_per_wave_of_occupancy(self) -> u32 {
        self.wave_size * self.simds()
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

    /// Those of which it has any.
    fn resources(self) -> Vec<Resource> {
        let all = [Resource::Vgpr, Resource::Sgpr, Resource::Lds].into_iter();
        let amounts = all.zip([self.vgpr, self.sgpr, self.lds_bytes]);
        amounts
            .filter_map(|(each, amount)| (amount > 0).then_some(each))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::PROCESSORS;

    #[test]
    fn giving_up_a_step_gains_waves_and_giving_up_less_does_not() {
        for (processor, threads) in PROCESSORS
            .iter()
            .flat_map(|p| [64, 320, 1024].map(|t| (p, t)))
        {
            let gpu = Gpu::with_features(processor, "");
            let with = |vgpr, lds_bytes| {
                let used = Step {
                    vgpr,
                    sgpr: 20,
                    lds_bytes,
                };
                let demand = Demand {
                    used,
                    reserved_vgpr: 0,
                    reserved_sgpr: 0,
                    workgroup_sizes: threads..=threads,
                };
                gpu.occupancy(&demand).unwrap()
            };
            for (vgpr, lds) in [(66, 0), (200, 100), (30, 21_000), (129, 400_000)] {
                let Occupancy { waves, limit, .. } = with(vgpr, lds);
                let Some(step) = limit.step_up else { continue };
                let (vgpr, lds) = (vgpr - step.vgpr, lds - step.lds_bytes);
                assert!(with(vgpr, lds).waves > waves, "{}", processor.name);
                assert!(step.vgpr == 0 || with(vgpr + 1, lds).waves <= waves);
                assert!(step.lds_bytes == 0 || with(vgpr, lds + 1).waves <= waves);
            }
        }
    }
}
