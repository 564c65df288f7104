//! A kernel's estimated time, and what slows it down. Every figure here is an estimate.

use std::collections::BTreeMap;

use amdgpu::message::Location;
use amdgpu::product::LAUNCH_SECONDS;
use isa::access::Direction;
use serde::{Deserialize, Serialize};

use crate::arguments::Refusal;
use crate::assumption::Assumption;
use crate::slowdown::Slowdown;
use crate::total::Total;

/// Raise this when a change makes stored estimates incomparable, or adds a kind of slowdown.
pub const MODEL: u32 = 3;

#[derive(Clone, Debug)]
pub struct Estimate {
    pub model: u32,
    pub gpu: String,
    pub block: [u32; 3],
    pub grid: Option<[u32; 3]>,
    /// Each value that was given, with what it was taken for.
    pub arguments: Vec<String>,
    pub refused: Vec<Refusal>,
    /// Under the usual defaults.
    pub timing: Timing,
    /// Empty if the launch and the code settle it.
    pub assumed: Vec<Assumption>,
    /// Under each of the other defaults, unless those could change nothing. Some may give no estimate.
    pub alternatives: Vec<Option<Timing>>,
    pub bound: Bound,
    /// The costliest first.
    pub slowdowns: Vec<Slowdown>,
    /// For all of its launches, if a recording or a trace gave those. The rest is then for the costliest.
    pub total: Option<Total>,
    /// A stored estimate has none.
    pub detail: Option<Detail>,
}

/// Stored files have these keys.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Timing {
    /// For the whole grid, with the cost of launching it.
    pub seconds: Option<f64>,
    /// The cycles that a compute unit spends for each work-group, while the GPU is full.
    pub cycles: f64,
    /// The cycles that the longest work-group takes on an idle GPU.
    pub cycles_alone: f64,
    /// The distinct bytes that a work-group writes to its largest output. The first model did not count them.
    #[serde(default, rename = "result_bytes")]
    pub results: f64,
}

impl Timing {
    /// In seconds for the grid, or else in cycles for a work-group.
    pub fn time(&self) -> f64 {
        self.seconds.unwrap_or(self.cycles)
    }

    /// The same without the launch, which no change to a kernel's code can shorten.
    pub fn running(&self) -> f64 {
        self.seconds
            .map_or(self.cycles, |seconds| seconds - LAUNCH_SECONDS)
    }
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
    LastCache,
    Memory,
    /// Any of those four or their latency, where most of that is for scratch.
    Scratch,
    Atomics,
    Fences,
    /// The GPU cannot start work-groups as fast as they end.
    Starts,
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
    /// What the whole kernel spends its time on, the costliest first.
    pub spent_on: Vec<Spent>,
    /// Of the instructions that a wave runs, if they do not fit their cache.
    pub overflowing_code_bytes: Option<u32>,
    /// Of estimates for its GPU, if any were held to measured times.
    pub median_error: Option<f64>,
    /// For another block or grid that writes the same results sooner, if one was looked for and found.
    #[serde(skip)]
    pub better_launch: Option<Box<Estimate>>,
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
    /// What takes the most of that.
    pub spent_on: &'static str,
    /// If it was inlined: the kernel's own line through which it takes the most time.
    pub called_from: Option<Location>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Spent {
    pub on: &'static str,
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
    /// Between the L2s and what lies behind them, and the least that this could be.
    pub bytes: f64,
    pub least_bytes: f64,
    /// The share of the bytes that each cache is asked for which it need not pass on.
    pub hit_rates: BTreeMap<Bound, f64>,
    /// The time that the least bytes or the operations need, as a share of the estimate without its launch.
    pub attained: f64,
    pub flops: f64,
    /// With the GPU full.
    pub bytes_per_second: f64,
    pub flops_per_second: f64,
    /// What memory sustains, and what the GPU could do with this kernel's mix of arithmetic.
    pub peak_bytes_per_second: f64,
    pub peak_flops_per_second: f64,
}

impl Roofline {
    /// Whether the kernel is within a tenth of what the GPU could do for its bytes and its arithmetic.
    pub fn is_reached(&self) -> bool {
        self.attained >= 0.9
    }

    /// Whether its least bytes take longer than its arithmetic.
    pub fn is_under_memory(&self) -> bool {
        self.flops * self.peak_bytes_per_second <= self.least_bytes * self.peak_flops_per_second
    }
}

impl Estimate {
    pub fn basis(&self) -> &'static str {
        if self.assumed.is_empty() {
            "stated"
        } else {
            "assumed"
        }
    }

    /// The least and the most that a figure comes to, under the defaults that were tried.
    pub fn range(&self, figure: impl Fn(&Timing) -> f64) -> [f64; 2] {
        let (usual, others) = (
            figure(&self.timing),
            self.alternatives.iter().flatten().map(&figure),
        );
        others.fold([usual; 2], |[least, most], other| {
            [least.min(other), most.max(other)]
        })
    }

    /// The name of every file that it points into.
    pub fn files(&mut self) -> Vec<&mut String> {
        let (mut files, slowdowns) = (Vec::new(), self.slowdowns.iter_mut());
        let mut places = Vec::from_iter(slowdowns.flat_map(|slowdown| &mut slowdown.location));
        if let Some(detail) = &mut self.detail {
            for line in &mut detail.lines {
                files.push(&mut line.file);
                places.extend(&mut line.called_from);
            }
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
            Bound::LastCache => "the last-level cache",
            Bound::Atomics => "atomics that meet at an address",
            Bound::Fences => "fences",
            Bound::Starts => "the rate at which work-groups start",
            Bound::Memory => "memory bandwidth",
            Bound::Scratch => "scratch traffic",
            Bound::Latency => "latency",
            Bound::Grid => "too few work-groups",
        }
    }
}
