//! The launches that recordings and traces hold, and which of them are each kernel's.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::PathBuf;

use amdgpu::tuning::stable_symbol;
use estimate::launch::{Extent, volume};
use estimate::total::Calls;

use super::spelling::{Fit, spellings_of_name, spellings_of_symbol};
use super::{Kernel, Launch};

/// rocprofv3 rounds LDS up to a multiple of this.
const LDS_ROUNDING: u32 = 512;

#[derive(Default)]
pub struct Observed {
    pub files: Vec<PathBuf>,
    pub recordings: usize,
    /// By symbol.
    pub recorded: BTreeMap<String, Vec<RecordedKernel>>,
    pub traced: Vec<TracedKernel>,
    by_spelling: HashMap<(Fit, String), Vec<usize>>,
    /// That of the traces, or else of the recordings.
    pub processor: Option<String>,
    /// A product's name, or else a processor's.
    pub traced_gpu: Option<String>,
    /// Each is a sentence.
    pub caveats: Vec<String>,
}

#[derive(Debug)]
pub struct RecordedKernel {
    pub specialisation: Option<String>,
    pub launches: Vec<Counted>,
}

#[derive(Clone, Debug)]
pub struct Counted {
    pub launch: Launch,
    pub calls: Calls,
}

#[derive(Debug)]
pub struct TracedKernel {
    /// As the profiler spells it.
    pub name: String,
    pub shapes: Vec<Timed>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub grid: Option<[u32; 3]>,
    pub block: Option<[u32; 3]>,
    pub dynamic_lds_bytes: Option<u32>,
    pub all_lds_bytes: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Timed {
    pub shape: Shape,
    pub calls: u64,
    /// For all of the calls.
    pub seconds: f64,
    pub is_sample: bool,
}

/// How a program uses one kernel.
#[derive(Clone, Debug)]
pub struct Usage {
    /// There is at least one.
    pub launches: Vec<Counted>,
    /// For all of its calls, if a trace has them.
    pub measured_seconds: Option<f64>,
    /// What it was taken from. Two kernels that share a source are copies, and count once.
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// By its symbol, and its place among those of that.
    Recorded(String, usize),
    /// By its place, and that of its shape.
    Traced(usize, usize),
}

/// Results are kept by this text, so it has all that bears on them.
impl fmt::Debug for Observed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (&self.recorded, &self.traced, &self.traced_gpu).fmt(f)
    }
}

impl Usage {
    pub fn calls(&self) -> u64 {
        self.launches
            .iter()
            .map(|counted| counted.calls.count)
            .sum::<f64>()
            .round() as u64
    }

    /// The launch that has the most threads in all of its calls.
    pub fn largest(&self) -> &Launch {
        let threads = |counted: &&Counted| {
            let groups = counted.launch.grid.map_or(0.0, |grid| volume(grid.axes()));
            counted.calls.count * groups * f64::from(counted.launch.block_size.unwrap_or(0))
        };
        let largest = self
            .launches
            .iter()
            .rev()
            .max_by(|one, other| threads(one).total_cmp(&threads(other)));
        &largest.expect("there is a launch").launch
    }
}

impl Shape {
    /// Triton's configurations share a name, and differ in these.
    fn may_be_of(&self, kernel: &Kernel) -> bool {
        let own = kernel
            .launch
            .dynamic_lds_bytes
            .map(|bytes| bytes.next_multiple_of(LDS_ROUNDING));
        let traced = self
            .dynamic_lds_bytes
            .or(self.all_lds_bytes)
            .filter(|&bytes| bytes > 0);
        !kernel.has_triton_options()
            || self
                .block
                .is_none_or(|block| kernel.max_workgroup_size == Some(volume(block) as u32))
                && traced.is_none_or(|bytes| own == bytes.checked_next_multiple_of(LDS_ROUNDING))
    }

    fn launch(&self, kernel: &Kernel) -> Launch {
        let extent = |axes: [u32; 3]| Extent::try_from(axes.to_vec()).ok();
        let own = kernel.static_lds_bytes();
        let beyond_own = self
            .all_lds_bytes
            .filter(|&all| all > own.next_multiple_of(LDS_ROUNDING))
            .map(|all| all - own);
        Launch {
            grid: self.grid.and_then(extent),
            block: self.block.and_then(extent),
            block_size: self.block.map(|block| volume(block) as u32),
            dynamic_lds_bytes: self.dynamic_lds_bytes.or(beyond_own),
            ..Launch::default()
        }
    }
}

impl Observed {
    pub fn set_traced(&mut self, traced: Vec<TracedKernel>) {
        for (at, kernel) in traced.iter().enumerate() {
            for spelling in spellings_of_name(&kernel.name) {
                self.by_spelling.entry(spelling).or_default().push(at);
            }
        }
        self.traced = traced;
    }

    /// For kernels that were built together. A name in a trace goes to the one that it fits best, and to none if it fits several alike.
    pub fn usages(&self, kernels: &[Kernel]) -> Vec<Option<Usage>> {
        let mut claims = BTreeMap::<usize, Vec<(Fit, usize)>>::new();
        for (at, kernel) in kernels
            .iter()
            .enumerate()
            .filter(|_| !self.traced.is_empty())
        {
            for spelling in spellings_of_symbol(&kernel.name) {
                for &traced in self.by_spelling.get(&spelling).into_iter().flatten() {
                    claims.entry(traced).or_default().push((spelling.0, at));
                }
            }
        }
        let mut own = vec![Vec::new(); kernels.len()];
        for (traced, mut claims) in claims {
            // A kernel that was never launched in the recordings is the less likely.
            let rank = |&(fit, at): &(Fit, usize)| (fit, self.recorded_of(&kernels[at]).is_none());
            claims.sort_by_key(rank);
            if claims
                .get(1)
                .is_none_or(|second| rank(&claims[0]) < rank(second) || claims[0].1 == second.1)
            {
                own[claims[0].1].push(traced);
            }
        }
        kernels
            .iter()
            .zip(own)
            .map(|(kernel, traced)| self.usage(kernel, &traced))
            .collect()
    }

    /// `None` if it is not theirs. A kernel that the recordings have under another specialisation is not the one that ran.
    fn recorded_of(&self, kernel: &Kernel) -> Option<(Source, &RecordedKernel)> {
        let symbol = stable_symbol(&kernel.name);
        let is_own =
            |recorded: &&RecordedKernel| match (&recorded.specialisation, &kernel.specialisation) {
                (Some(one), Some(other)) => one == other,
                (Some(_), None) => !kernel.has_triton_options(),
                (None, _) => true,
            };
        let (at, recorded) = self
            .recorded
            .get(symbol)?
            .iter()
            .enumerate()
            .find(|(_, recorded)| is_own(recorded))?;
        Some((Source::Recorded(symbol.into(), at), recorded))
    }

    /// A trace has the last word on calls, and a recording gives them their arguments.
    fn usage(&self, kernel: &Kernel, traced: &[usize]) -> Option<Usage> {
        let recorded = self.recorded_of(kernel);
        if recorded.is_none() && self.recorded.contains_key(stable_symbol(&kernel.name)) {
            return None;
        }
        let (source, recorded) = recorded.map_or((None, &[][..]), |(source, own)| {
            (Some(source), &own.launches)
        });
        let mut usage = Usage {
            launches: Vec::new(),
            measured_seconds: None,
            sources: Vec::from_iter(source),
        };
        for &at in traced {
            for (place, timed) in self.traced[at]
                .shapes
                .iter()
                .enumerate()
                .filter(|(_, timed)| timed.shape.may_be_of(kernel))
            {
                let own = timed.shape.launch(kernel);
                let is_alike = |other: &&Counted| {
                    own.grid.is_none()
                        || (other.launch.grid, other.launch.block) == (own.grid, own.block)
                };
                let mut alike = Vec::from_iter(recorded.iter().filter(is_alike).cloned());
                alike.extend(alike.is_empty().then_some(Counted {
                    launch: own,
                    calls: Calls {
                        count: 1.0,
                        is_sample: false,
                    },
                }));
                let all: f64 = alike.iter().map(|counted| counted.calls.count).sum();
                for Counted { mut launch, calls } in alike {
                    let calls = Calls {
                        count: calls.count / all * timed.calls as f64,
                        is_sample: calls.is_sample || timed.is_sample,
                    };
                    launch.gpu = self
                        .traced_gpu
                        .clone()
                        .filter(|name| amdgpu::product::Product::named(name).is_some())
                        .or(launch.gpu);
                    usage.launches.push(Counted { launch, calls });
                }
                *usage.measured_seconds.get_or_insert(0.0) += timed.seconds;
                usage.sources.push(Source::Traced(at, place));
            }
        }
        if usage.launches.is_empty() {
            usage.launches = recorded.into();
        }
        (!usage.launches.is_empty()).then_some(usage)
    }
}
