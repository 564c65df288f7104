//! How a kernel is launched, and the occupancy that follows from that.

use std::ops::RangeInclusive;

use amdgpu::occupancy::{Demand, Occupancy};
use amdgpu::{Gpu, Processor};
use serde::{Deserialize, Deserializer, Serialize};
use wildmatch::WildMatch;

use super::{Figures, Kernel, OccupancyLimit, Resource, Step};

/// What a launch decides and the code does not record. `None` is "not stated".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Launch {
    /// Threads in a work-group.
    pub block_size: Option<u32>,
    pub dynamic_lds_bytes: Option<u32>,
}

/// A `[[launch]]` of `wavefit.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LaunchRule {
    #[serde(deserialize_with = "pattern")]
    pub kernel: WildMatch,
    pub block_size: Option<u32>,
    pub dynamic_lds_bytes: Option<u32>,
}

/// All that the user has said about launches.
#[derive(Clone, Debug, Default)]
pub struct Launches {
    /// It goes before the rules.
    pub every_kernel: Launch,
    /// For each value, the first rule that gives it counts.
    pub rules: Vec<LaunchRule>,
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

impl Launch {
    /// This, with what it leaves open taken from `other`.
    fn or(self, other: Launch) -> Launch {
        Launch {
            block_size: self.block_size.or(other.block_size),
            dynamic_lds_bytes: self.dynamic_lds_bytes.or(other.dynamic_lds_bytes),
        }
    }
}

impl Launches {
    pub(crate) fn apply(&self, kernels: &mut [Kernel]) {
        for kernel in kernels {
            let rules = self
                .rules
                .iter()
                .filter(|rule| kernel.matches(&rule.kernel));
            let launch = rules.fold(self.every_kernel, |launch, rule| {
                launch.or(Launch {
                    block_size: rule.block_size,
                    dynamic_lds_bytes: rule.dynamic_lds_bytes,
                })
            });
            if launch != Launch::default() {
                kernel.set_launch(launch.or(kernel.launch));
            }
        }
    }
}

impl Allocation {
    fn sizes(&self, launch: Launch) -> RangeInclusive<u32> {
        let size = launch.block_size.or(self.likely_workgroup_size);
        size.map_or(self.allowed_sizes(), |size| size..=size)
    }

    fn allowed_sizes(&self) -> RangeInclusive<u32> {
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

    /// Works out the LDS and the occupancy anew.
    pub(crate) fn set_launch(&mut self, launch: Launch) {
        self.launch = launch;
        self.figures.lds_bytes = match (&self.allocation, launch.dynamic_lds_bytes) {
            (Some(own), Some(bytes)) => Some(own.static_lds_bytes.saturating_add(bytes)),
            (Some(own), None) => (!own.needs_dynamic_lds).then_some(own.static_lds_bytes),
            (None, Some(_)) => None,
            (None, None) => self.figures.lds_bytes,
        };
        let occupancy = self.occupancy_at(launch);
        self.figures.occupancy = occupancy.as_ref().map(|each| each.waves);
        self.block_size = occupancy.as_ref().map(|each| each.workgroup_size);
        self.occupancy_limit = occupancy.map(|each| each.limit);
    }

    /// Its LDS, and so its occupancy, are unknown until a launch gives the dynamic part.
    pub(crate) fn needs_dynamic_lds(&mut self) {
        self.figures.lds_bytes = None;
        (self.allocation.iter_mut()).for_each(|own| own.needs_dynamic_lds = true);
        self.set_launch(self.launch);
    }

    /// What the GPU would be asked for, if this kernel had those figures.
    pub(crate) fn demand(&self, figures: &Figures, launch: Launch) -> Option<Demand> {
        let allocation = self.allocation.as_ref()?;
        Some(Demand {
            used: Step {
                vgpr: figures.vgpr?,
                sgpr: figures.sgpr?,
                lds_bytes: figures.lds_bytes?,
            },
            reserved_vgpr: allocation.reserved_vgpr,
            reserved_sgpr: allocation.reserved_sgpr,
            workgroup_sizes: allocation.sizes(launch),
        })
    }

    fn occupancy_at(&self, launch: Launch) -> Option<Occupancy> {
        let allowed = self.allocation.as_ref()?.allowed_sizes();
        if let Some(workgroup_size) = launch.block_size.filter(|size| !allowed.contains(size)) {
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
        let at = |launch| self.gpu()?.occupancy(&self.demand(&self.figures, launch)?);
        // A compiler fits the registers to the largest block, unless a call through a pointer defeats it.
        let largest = launch.block_size.or(Some(*allowed.end()));
        let stuck = at(Launch {
            block_size: largest,
            ..launch
        })
        .filter(|it| it.waves == 0);
        stuck.or_else(|| at(launch))
    }

    /// What must be given up for more waves, and how many there then are.
    pub fn next_step(&self) -> Option<(Step, u32)> {
        let step = self.occupancy_limit.as_ref()?.step_up?;
        let (gpu, demand) = (self.gpu()?, self.demand(&self.figures, self.launch)?);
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

    /// Whether its occupancy is that of the best of several block sizes, since none was stated.
    pub fn is_best_case(&self) -> bool {
        let sizes = self.allocation.as_ref().map(|own| own.sizes(self.launch));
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
