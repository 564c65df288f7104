//! A kernel's estimated time, and what slows it down. Every figure here is an estimate.

use std::collections::BTreeMap;

use amdgpu::message::Location;
use isa::access::Direction;
use serde::{Deserialize, Serialize};

use crate::slowdown::Slowdown;

/// Raise this when a change makes stored estimates incomparable, or adds a kind of slowdown.
pub const MODEL: u32 = 1;

#[derive(Clone, Debug)]
pub struct Estimate {
    pub model: u32,
    pub gpu: String,
    pub block: [u32; 3],
    pub grid: Option<[u32; 3]>,
    /// For the whole grid, without the cost of launching it.
    pub seconds: Option<f64>,
    /// The cycles that a compute unit spends for each work-group, while the GPU is full.
    pub cycles: f64,
    /// The cycles that one work-group takes on an idle GPU.
    pub cycles_alone: f64,
    pub bound: Bound,
    /// The arguments that got another value than the default, so that the kernel does its work.
    pub lowered: Vec<(usize, u32)>,
    /// The costliest first.
    pub slowdowns: Vec<Slowdown>,
    /// A stored estimate has none.
    pub detail: Option<Detail>,
}

/// One build's time as a multiple of another's.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    /// For the grid, or else with the GPU full.
    pub whole: f64,
    /// For the grid, or else for one work-group.
    pub alone: f64,
}

/// What a kernel's time depends on most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    Vector,
    Matrix,
    Scalar,
    Lds,
    L1,
    L2,
    Memory,
    /// Any of the last three, where most of the traffic is scratch.
    Scratch,
    Latency,
    /// The grid leaves much of the GPU idle.
    Grid,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Detail {
    /// Those that mattered, each as a sentence.
    pub assumptions: Vec<String>,
    /// The costliest first. Empty without line tables.
    pub lines: Vec<LineTime>,
    /// The share of the time in which each part of the GPU is busy.
    pub busy: BTreeMap<Bound, f64>,
    /// The time with as many waves as a SIMD holds, as a multiple of the present one.
    pub with_most_waves: f64,
    pub hottest_loop: Option<Mix>,
    /// One wave's whole run.
    pub executed: Mix,
    pub roofline: Roofline,
    /// The share of the kernel's instructions that the dry run reached.
    pub reached: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct LineTime {
    pub file: String,
    pub line: u32,
    pub share: f64,
}

/// What a wave executes: in one turn of a loop, or in all.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Mix {
    pub location: Option<Location>,
    pub share: f64,
    pub turns: f64,
    /// By their kind: `vector`, `matrix`, `scalar`, `branch`, `memory`, `lds`, `wait` or `other`.
    pub instructions: BTreeMap<&'static str, f64>,
    pub accesses: Vec<Accesses>,
    /// How often it waits for memory before it can ask for more.
    pub round_trips: f64,
    /// Moves between registers, and how many of them involve AGPRs.
    pub register_moves: f64,
    pub agpr_moves: f64,
    pub scratch_accesses: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Accesses {
    /// `global`, `flat`, `scalar`, `lds` or `scratch`.
    pub memory: &'static str,
    pub direction: Direction,
    /// For each lane.
    pub bytes: u32,
    pub count: f64,
}

/// Bytes and operations are for the whole grid, or else for one work-group.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Roofline {
    /// To and from memory, past the caches.
    pub bytes: f64,
    pub flops: f64,
    /// With the GPU full.
    pub bytes_per_second: f64,
    pub flops_per_second: f64,
    /// What memory sustains, and what the GPU could do with this kernel's mix of arithmetic.
    pub peak_bytes_per_second: f64,
    pub peak_flops_per_second: f64,
}

impl Estimate {
    /// What keeps it from being compared with an older one, as a clause.
    pub fn why_not_against(&self, old: &Estimate) -> Option<String> {
        let cause = if self.model != old.model {
            "is from another version of wavefit's model".into()
        } else if self.gpu != old.gpu {
            format!("is for the {}, and the new for the {}", old.gpu, self.gpu)
        } else {
            (self.lowered != old.lowered).then_some("assumed other arguments".to_owned())?
        };
        Some(format!("the old estimate {cause}"))
    }

    /// `None` if the two rest on different assumptions.
    pub fn against(&self, other: &Estimate) -> Option<Ratio> {
        let per_thread =
            |side: &Estimate| side.cycles / f64::from(side.block.iter().product::<u32>());
        let of_grid = self.seconds.zip(other.seconds).map(|(new, old)| new / old);
        self.why_not_against(other).is_none().then(|| Ratio {
            whole: of_grid.unwrap_or(per_thread(self) / per_thread(other)),
            alone: of_grid.unwrap_or(self.cycles_alone / other.cycles_alone),
        })
    }

    /// The name of every file that it points into.
    pub fn files(&mut self) -> Vec<&mut String> {
        let (mut files, slowdowns) = (Vec::new(), self.slowdowns.iter_mut());
        let mut places = Vec::from_iter(slowdowns.flat_map(|slowdown| &mut slowdown.location));
        if let Some(detail) = &mut self.detail {
            files.extend(detail.lines.iter_mut().map(|line| &mut line.file));
            places.extend(
                detail
                    .hottest_loop
                    .iter_mut()
                    .flat_map(|mix| &mut mix.location),
            );
        }
        files.extend(places.into_iter().map(|place| &mut place.file));
        files
    }
}

impl Ratio {
    /// Of two builds, whose ratios are to the same third one.
    pub fn over(self, other: Ratio) -> Ratio {
        Ratio {
            whole: self.whole / other.whole,
            alone: self.alone / other.alone,
        }
    }
}

impl Bound {
    /// It follows "bound by".
    pub fn words(self) -> &'static str {
        match self {
            Bound::Vector => "vector arithmetic",
            Bound::Matrix => "matrix instructions",
            Bound::Scalar => "scalar instructions",
            Bound::Lds => "LDS",
            Bound::L1 => "the L1 cache",
            Bound::L2 => "the L2 cache",
            Bound::Memory => "memory bandwidth",
            Bound::Scratch => "scratch traffic",
            Bound::Latency => "latency",
            Bound::Grid => "too few work-groups",
        }
    }
}
