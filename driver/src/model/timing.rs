//! A kernel's estimated time, and what slows it down. Every figure here is an estimate.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::dispatch::Dispatch;
use super::{Location, Slowdown, SlowdownKind, Verdict};

/// Raise this when a change to the model or the slowdowns makes stored figures incomparable.
pub(crate) const MODEL: u32 = 1;

/// What wavefit knows of a kernel's time. [`Kernel::timing`](super::Kernel::timing) gives it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timing {
    /// It stands for the machine code and the launch, so a kernel with the same need not be run again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
    /// Why there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_estimate: Option<String>,
    /// Its time as a multiple of that of the build that it is compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_ratio: Option<f64>,
    /// From `tune`: the same for each of its trials, against stock.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trial_time_ratios: Vec<Option<f64>>,
    /// The costliest first. Absent where there is no estimate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slowdowns: Option<Vec<Slowdown>>,
    /// Absent for a kernel that was read from a saved file.
    #[serde(skip)]
    pub detail: Option<Box<Detail>>,
    /// What Triton recorded of its launch.
    #[serde(skip)]
    pub(crate) dispatch: Dispatch,
    /// Whether the kernel was read as machine code, and not compiled here.
    #[serde(skip)]
    pub(crate) is_built: bool,
    /// In a comparison: the old side's estimate, and what the policy makes of the change.
    #[serde(skip)]
    pub old_estimate: Option<Estimate>,
    #[serde(skip)]
    pub remarks: Vec<Remark>,
    /// From `explain`: the timing that each remedy gave, by its message.
    #[serde(skip)]
    pub after_remedies: BTreeMap<String, Timing>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Remark {
    pub kind: RemarkKind,
    pub slowdown: Option<SlowdownKind>,
    pub location: Option<Location>,
    pub message: String,
    pub verdict: Verdict,
    /// The reason of the waiver that lets it pass.
    pub waived: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RemarkKind {
    Slowdown,
    Slower,
    Faster,
    OverBudget,
    /// The old side was analysed and the new was not.
    Unmeasured,
    NotAnalysed,
}

/// What it takes to compare two builds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lowered: Vec<(usize, u32)>,
}

/// What a kernel's time depends on most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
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
#[non_exhaustive]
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
#[non_exhaustive]
pub struct LineTime {
    pub file: String,
    pub line: u32,
    pub share: f64,
}

/// What a wave executes: in one turn of a loop, or in all.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Accesses {
    /// `global`, `flat`, `scalar`, `lds` or `scratch`.
    pub memory: &'static str,
    /// `load`, `store` or `atomic`.
    pub direction: &'static str,
    /// For each lane.
    pub bytes: u32,
    pub count: f64,
}

/// Bytes and operations are for the whole grid, or else for one work-group.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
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
    /// Its time as a multiple of another build's. `None` if they rest on different assumptions.
    pub fn ratio(&self, other: &Estimate) -> Option<f64> {
        let per_thread =
            |each: &Estimate| each.cycles / f64::from(each.block.iter().product::<u32>());
        let is_comparable =
            (self.model, &self.gpu, &self.lowered) == (other.model, &other.gpu, &other.lowered);
        is_comparable.then(|| match self.seconds.zip(other.seconds) {
            Some((own, other)) => own / other,
            None => per_thread(self) / per_thread(other),
        })
    }
}

impl Timing {
    /// The slowdowns in code that takes a good part of the time.
    pub fn notable_slowdowns(&self) -> impl Iterator<Item = &Slowdown> {
        self.slowdowns.iter().flatten().filter(|each| each.matters)
    }

    pub fn round_trips(&self) -> Option<f64> {
        Some(self.detail.as_ref()?.executed.round_trips)
    }

    pub(crate) fn failed(reason: String) -> Timing {
        Timing {
            no_estimate: Some(reason),
            ..Timing::default()
        }
    }

    /// Keeps what it knows of the kernel itself.
    pub(crate) fn take_results(&mut self, other: Timing) {
        (self.estimate, self.no_estimate) = (other.estimate, other.no_estimate);
        (self.slowdowns, self.detail) = (other.slowdowns, other.detail);
    }

    pub(crate) fn ratio(&self, other: &Timing) -> Option<f64> {
        self.estimate.as_ref()?.ratio(other.estimate.as_ref()?)
    }

    /// Every file that it points into.
    pub(crate) fn files(&mut self) -> Vec<&mut String> {
        let slowdowns = self
            .slowdowns
            .iter_mut()
            .flatten()
            .flat_map(|each| &mut each.location);
        let mut files = Vec::from_iter(slowdowns.map(|place| &mut place.file));
        if let Some(detail) = &mut self.detail {
            files.extend(detail.lines.iter_mut().map(|line| &mut line.file));
            files.extend(
                detail
                    .hottest_loop
                    .iter_mut()
                    .flat_map(|each| &mut each.location)
                    .map(|place| &mut place.file),
            );
        }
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
            Bound::Memory => "memory bandwidth",
            Bound::Scratch => "scratch traffic",
            Bound::Latency => "latency",
            Bound::Grid => "too few work-groups",
        }
    }
}
