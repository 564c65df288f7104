//! How a kernel is launched, and the occupancy that follows from that.

use std::ops::RangeInclusive;
use std::sync::Arc;

use amdgpu::occupancy::{Demand, Occupancy};
use amdgpu::{Gpu, Processor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;
use wildmatch::WildMatch;

use super::observed::{Counted, Observed};
use super::{Figures, Kernel, Launch, OccupancyLimit, Resource, Step};

/// A `[[launch]]` of `wavefit.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchRule {
    #[serde(deserialize_with = "pattern")]
    pub kernel: WildMatch,
    #[serde(flatten)]
    pub launch: Launch,
}

/// All that the user has said about launches.
#[derive(Clone, Debug, Default)]
pub struct Launches {
    /// It goes before the rules.
    pub every_kernel: Launch,
    /// For each value, the first rule that gives it counts.
    pub rules: Vec<LaunchRule>,
    /// What recordings and traces hold. It comes after the rules.
    pub observed: Option<Arc<Observed>>,
}

/// What occupancy depends on, besides a kernel's figures and its launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allocation {
    pub wave_size: u32,
    pub wgp_mode: bool,
    /// What the kernel descriptor reserves.
    pub reserved_vgpr: u32,
    pub reserved_sgpr: u32,
    pub static_lds_bytes: u32,
    /// Whether it is known to be given dynamic LDS, as Triton's kernels are.
    pub needs_dynamic_lds: bool,
    /// The work-group sizes that it may be launched with.
    pub min_workgroup_size: u32,
    pub max_workgroup_size: u32,
    /// The size to assume unless one is stated, where the compiler's own figure shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likely_workgroup_size: Option<u32>,
}

pub(crate) fn pattern<'de, D: Deserializer<'de>>(field: D) -> Result<WildMatch, D::Error> {
    Ok(WildMatch::new(&String::deserialize(field)?))
}

impl Launches {
    pub(crate) fn need_types(&self) -> bool {
        self.every_kernel.needs_types() || self.rules.iter().any(|rule| rule.launch.needs_types())
    }

    /// The rules for a kernel's old name that miss its new one, as rules for that.
    pub(crate) fn rules_after_renaming(
        &self,
        old: &Kernel,
        new: &Kernel,
    ) -> impl Iterator<Item = LaunchRule> {
        let is_lost = |rule: &&LaunchRule| old.matches(&rule.kernel) && !new.matches(&rule.kernel);
        self.rules.iter().filter(is_lost).map(|rule| LaunchRule {
            kernel: WildMatch::new(&new.name),
            launch: rule.launch.clone(),
        })
    }

    /// What flags and rules state for a kernel.
    pub(crate) fn stated_for(&self, kernel: &Kernel) -> Launch {
        let rules = self
            .rules
            .iter()
            .filter(|rule| kernel.matches(&rule.kernel));
        rules.fold(self.every_kernel.clone(), |launch, rule| {
            launch.or(&rule.launch)
        })
    }

    /// For kernels that were built together. What a kernel came with counts last.
    pub(crate) fn apply(&self, kernels: &mut [Kernel]) {
        let mut usages = self
            .observed
            .iter()
            .flat_map(|observed| observed.usages(kernels))
            .collect::<Vec<_>>()
            .into_iter();
        for kernel in kernels {
            let stated = self.stated_for(kernel);
            let Some(mut usage) = usages.next().flatten() else {
                if stated != Launch::default() {
                    kernel.set_launch(stated.or(&kernel.launch));
                }
                continue;
            };
            // Triton knows its LDS exactly, and a trace may not.
            let own = kernel
                .launch
                .dynamic_lds_bytes
                .filter(|_| kernel.has_triton_options());
            let stated = Launch {
                dynamic_lds_bytes: stated.dynamic_lds_bytes.or(own),
                ..stated
            };
            for counted in &mut usage.launches {
                counted.launch = stated.or(&counted.launch);
            }
            // A saved estimate stays with the launches that it was made for.
            if kernel.estimated_seconds().is_none() {
                let mut launches = usage.launches.iter().map(|counted| &counted.launch);
                let stuck =
                    launches.find(|launch| kernel.launched(launch).figures.occupancy == Some(0));
                kernel.set_launch(stuck.unwrap_or(usage.largest()).clone());
            }
            kernel.usage = Some(usage.into());
        }
    }
}

impl Allocation {
    fn sizes(&self, stated: Option<u32>) -> RangeInclusive<u32> {
        let size = stated.or(self.likely_workgroup_size);
        size.map_or(self.allowed_sizes(), |size| size..=size)
    }

    pub(crate) fn allowed_sizes(&self) -> RangeInclusive<u32> {
        self.min_workgroup_size..=self.max_workgroup_size
    }
}

impl Kernel {
    /// Absent for a processor that wavefit does not know, and for a kernel from an old report.
    pub fn gpu(&self) -> Option<Gpu> {
        let allocation = self.allocation.as_ref()?;
        Some(Gpu {
            processor: *Processor::named(&self.target)?,
            wave_size: allocation.wave_size,
            wgp_mode: allocation.wgp_mode,
        })
    }

    pub(crate) fn set_launch(&mut self, launch: Launch) {
        if let Some(other) = &mut self.other {
            other.kernel.set_launch(launch.clone());
        }
        self.launch = launch;
        self.update_occupancy();
    }

    pub(crate) fn launched(&self, launch: &Launch) -> Kernel {
        let mut kernel = self.clone();
        kernel.set_launch(launch.clone());
        kernel
    }

    /// All of its launches, for a digest.
    pub(crate) fn launch_key(&self) -> serde_json::Value {
        let Some(usage) = &self.usage else {
            return json!(self.launch);
        };
        let key = |Counted { launch, calls }: &Counted| {
            json!([
                launch,
                launch.recorded.as_ref().map(|own| &own.digest),
                calls.count,
                calls.is_sample
            ])
        };
        usage.launches.iter().map(key).collect()
    }

    /// The threads in the largest block of all its launches, if each is known.
    pub(crate) fn largest_block(&self) -> Option<u32> {
        let mut launches = self.usage.iter().flat_map(|usage| &usage.launches);
        launches.try_fold(self.launch.block_size?, |most, counted| {
            Some(most.max(counted.launch.block_size?))
        })
    }

    /// Works out the LDS and the occupancy anew.
    pub(crate) fn update_occupancy(&mut self) {
        self.figures.lds_bytes = match (&self.allocation, self.launch.dynamic_lds_bytes) {
            (Some(own), Some(bytes)) => Some(own.static_lds_bytes.saturating_add(bytes)),
            (Some(own), None) => (!own.needs_dynamic_lds).then_some(own.static_lds_bytes),
            (None, Some(_)) => None,
            (None, None) => self.figures.lds_bytes,
        };
        let occupancy = self.occupancy();
        self.figures.occupancy = occupancy.as_ref().map(|found| found.waves);
        self.block_size = occupancy.as_ref().map(|found| found.workgroup_size);
        self.occupancy_limit = occupancy.map(|found| found.limit);
    }

    /// Its LDS, and so its occupancy, are unknown until a launch gives the dynamic part.
    pub(crate) fn needs_dynamic_lds(&mut self) {
        self.figures.lds_bytes = None;
        if let Some(allocation) = &mut self.allocation {
            allocation.needs_dynamic_lds = true;
        }
        self.update_occupancy();
    }

    /// The kernel as it would be if it used those resources, and reserved no more.
    pub(crate) fn with_figures(&self, figures: &Figures) -> Kernel {
        let mut kernel = Kernel {
            figures: figures.clone(),
            ..self.clone()
        };
        if let Some(allocation) = &mut kernel.allocation {
            let dynamic = self.launch.dynamic_lds_bytes.unwrap_or(0);
            allocation.static_lds_bytes = figures.lds_bytes.unwrap_or(0).saturating_sub(dynamic);
            (allocation.reserved_vgpr, allocation.reserved_sgpr) = (0, 0);
        }
        kernel.update_occupancy();
        kernel
    }

    pub(crate) fn static_lds_bytes(&self) -> u32 {
        self.allocation
            .as_ref()
            .map_or(0, |allocation| allocation.static_lds_bytes)
    }

    /// What the GPU would be asked for, if this kernel had those figures.
    pub(crate) fn demand(&self, figures: &Figures, block_size: Option<u32>) -> Option<Demand> {
        let allocation = self.allocation.as_ref()?;
        Some(Demand {
            used: Step {
                vgpr: figures.vgpr?,
                sgpr: figures.sgpr?,
                lds_bytes: figures.lds_bytes?,
            },
            reserved_vgpr: allocation.reserved_vgpr,
            reserved_sgpr: allocation.reserved_sgpr,
            workgroup_sizes: allocation.sizes(block_size),
        })
    }

    fn occupancy(&self) -> Option<Occupancy> {
        let allowed = self.allocation.as_ref()?.allowed_sizes();
        let stated = self.launch.block_size;
        if let Some(workgroup_size) = stated.filter(|size| !allowed.contains(size)) {
            let limit = OccupancyLimit {
                limited_by: vec![Resource::WorkgroupSize],
                step_up: None,
                step_down: None,
            };
            return Some(Occupancy {
                waves: 0,
                workgroup_size,
                limit,
            });
        }
        let at = |size| self.gpu()?.occupancy(&self.demand(&self.figures, size)?);
        // A compiler fits the registers to the largest block, unless a call through a pointer defeats it.
        let largest = at(stated.or(Some(*allowed.end())));
        largest
            .filter(|found| found.waves == 0)
            .or_else(|| at(stated))
    }

    /// What must be given up for more waves, and how many there then are.
    pub fn next_step(&self) -> Option<(Step, u32)> {
        let step = self.occupancy_limit.as_ref()?.step_up?;
        let gpu = self.gpu()?;
        let demand = self.demand(&self.figures, self.launch.block_size)?;
        let most = gpu.most_for(self.figures.occupancy? + 1, &demand.workgroup_sizes);
        let used = Step {
            vgpr: demand.used.vgpr.min(most.vgpr),
            sgpr: demand.used.sgpr.min(most.sgpr),
            lds_bytes: demand.used.lds_bytes.min(most.lds_bytes),
        };
        let lighter = Demand {
            used,
            reserved_vgpr: 0,
            reserved_sgpr: 0,
            ..demand
        };
        Some((step, gpu.occupancy(&lighter)?.waves))
    }

    /// The largest share of any resource that the next step asks for, in thousandths.
    pub fn distance_to_step(&self) -> Option<u32> {
        let (step, figures) = (self.occupancy_limit.as_ref()?.step_up?, &self.figures);
        let pairs = [
            (step.vgpr, figures.vgpr),
            (step.sgpr, figures.sgpr),
            (step.lds_bytes, figures.lds_bytes),
        ];
        let share =
            |(less, of): (u32, Option<u32>)| less.saturating_mul(1000) / of.unwrap_or(0).max(1);
        pairs.map(share).into_iter().max()
    }

    pub fn is_limited_by(&self, resource: Resource) -> bool {
        let mut limits = self.occupancy_limit.iter();
        limits.any(|limit| limit.limited_by.contains(&resource))
    }

    /// Whether registers, and nothing else, keep it from the next step.
    pub fn is_limited_by_registers(&self) -> bool {
        self.next_step().is_some()
            && !self.is_limited_by(Resource::Lds)
            && !self.is_limited_by(Resource::WorkgroupSize)
    }

    /// Whether its occupancy is that of the best of several block sizes, since none was stated.
    pub fn is_best_case(&self) -> bool {
        let stated = self.launch.block_size;
        let sizes = self
            .allocation
            .as_ref()
            .map(|allocation| allocation.sizes(stated));
        self.figures.occupancy != Some(0) && sizes.is_some_and(|sizes| sizes.start() != sizes.end())
    }

    /// For a kernel with an occupancy of 0: the reason, as a clause.
    pub fn why_it_cannot_launch(&self) -> Option<String> {
        (self.figures.occupancy? == 0).then_some(())?;
        let why = || {
            let (own, size) = (self.allocation.as_ref()?, self.block_size?);
            let (lds, most) = (self.figures.lds_bytes?, self.gpu()?.processor.lds_bytes);
            let (smallest, largest) = (own.min_workgroup_size, own.max_workgroup_size);
            Some(if size > largest {
                format!("it was compiled for blocks of at most {largest} threads, not {size}")
            } else if size < smallest {
                format!("it requires blocks of {smallest} threads, not {size}")
            } else if lds > most {
                format!(
                    "it needs {lds} B of LDS, and a block on {} can have {most} B",
                    self.target
                )
            } else {
                format!("a block of {size} threads needs more registers than a compute unit has")
            })
        };
        Some(why().unwrap_or("not even one block fits on a compute unit".into()))
    }
}
