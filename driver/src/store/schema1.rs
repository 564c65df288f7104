//! Schema 1. A field's name here is its key in users' files, so none may change.
//!
//! Later releases added fields, so each that the first release lacked has a default.

use std::collections::BTreeSet;

use clap::ValueEnum;
use estimate::Assumption;
use estimate::arguments::Refusal;
use estimate::result::{Bound, Timing};
use estimate::total::Total;
use estimate::{Advice, Means};
use serde::{Deserialize, Serialize};

use crate::model::{Allocation, Estimate, Failure, Figures, Finding, Kernel, Launch, Location};
use crate::model::{OccupancyLimit, OtherBuild, Report, Slowdown, SlowdownKind, Time};

#[derive(Default, Serialize, Deserialize)]
pub struct StoredReport {
    pub kernels: Vec<StoredKernel>,
    #[serde(default)]
    pub other_findings: Vec<Finding>,
    #[serde(default)]
    pub toolchain: BTreeSet<String>,
    #[serde(default)]
    pub errors: Vec<Failure>,
}

/// Its figures are those with the passes, where it was built both ways.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredKernel {
    pub file: String,
    pub name: String,
    pub target: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub target_features: Vec<String>,
    pub variant: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scratch_in_loops: Option<u32>,
    pub max_workgroup_size: Option<u32>,
    pub block_size: Option<u32>,
    pub occupancy_limit: Option<OccupancyLimit>,
    #[serde(default)]
    pub launch: Launch,
    pub allocation: Option<Allocation>,
    pub stock: Option<Figures>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    #[serde(flatten)]
    pub time: StoredTime,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StoredTime {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<StoredEstimate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_estimate: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ratio: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowdowns: Option<Vec<StoredSlowdown>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredEstimate {
    block: [u32; 3],
    bound: Bound,
    #[serde(flatten)]
    timing: Timing,
    gpu: String,
    grid: Option<[u32; 3]>,
    model: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    arguments: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    refused: Vec<Refusal>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    assumed: Vec<Assumption>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    alternatives: Vec<Option<Timing>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    total: Option<Total>,
    /// Only model 1 has this. It stays with a kernel that an update does not measure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lowered: Vec<(usize, u32)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredSlowdown {
    assumed: Option<String>,
    count: f64,
    /// A later release may know more kinds.
    kind: String,
    #[serde(default)]
    matters: bool,
    /// Lines move with every edit, so a baseline leaves these out.
    #[serde(flatten)]
    pub words: Option<Words>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Words {
    location: Option<Location>,
    message: String,
    advice: String,
    share: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    share_alone: Option<f64>,
}

impl StoredReport {
    pub fn of(report: &Report) -> StoredReport {
        StoredReport {
            kernels: report.kernels.iter().map(StoredKernel::of).collect(),
            other_findings: report.other_findings.clone(),
            toolchain: report.toolchain.clone(),
            errors: report.errors.clone(),
        }
    }

    pub fn open(self) -> Report {
        Report {
            toolchain: self.toolchain,
            other_findings: self.other_findings,
            ..Report::of(self.kernels.into_iter().map(StoredKernel::open).collect())
        }
    }
}

impl StoredKernel {
    pub fn of(kernel: &Kernel) -> StoredKernel {
        let shown = kernel.with_passes();
        StoredKernel {
            file: kernel.file.clone(),
            name: kernel.name.clone(),
            target: kernel.target.clone(),
            target_features: kernel.target_features.clone(),
            variant: kernel.variant.clone(),
            figures: shown.figures.clone(),
            scratch_in_loops: kernel.scratch_in_loops,
            max_workgroup_size: shown.max_workgroup_size,
            block_size: shown.block_size,
            occupancy_limit: shown.occupancy_limit.clone(),
            launch: kernel.launch.clone(),
            allocation: shown.allocation.clone(),
            stock: kernel.stock().map(|stock| stock.figures.clone()),
            findings: kernel.findings.clone(),
            time: StoredTime::of(kernel, kernel.time_ratio()),
        }
    }

    pub fn open(self) -> Kernel {
        let mut features = self.target_features;
        // The first release kept them only in the variant.
        if features.is_empty() {
            let words = self.variant.iter().flat_map(|variant| variant.split(' '));
            features.extend(
                words
                    .filter(|word| word.ends_with(['+', '-']))
                    .map(String::from),
            );
        }
        let (digest, time_ratio) = (self.time.digest.clone(), self.time.time_ratio);
        let mut kernel = Kernel {
            file: self.file,
            name: self.name,
            target: self.target,
            target_features: features,
            variant: self.variant,
            figures: self.figures,
            scratch_in_loops: self.scratch_in_loops,
            max_workgroup_size: self.max_workgroup_size,
            block_size: self.block_size,
            occupancy_limit: self.occupancy_limit,
            launch: self.launch,
            allocation: self.allocation,
            findings: self.findings,
            time: self.time.open(),
            digest,
            ..Kernel::default()
        };
        if let Some(figures) = self.stock {
            let mut other = kernel.with_figures(&figures);
            // The occupancy itself was measured.
            other.figures = figures;
            let has_passes = kernel
                .findings
                .iter()
                .any(|note| note.kind == OtherBuild::STOCK_SHIPS);
            if has_passes {
                std::mem::swap(&mut kernel, &mut other);
            }
            kernel.other = Some(Box::new(OtherBuild {
                kernel: other,
                has_passes,
                time_ratio,
            }));
        }
        kernel
    }
}

pub fn stored_slowdowns<'a>(slowdowns: impl Iterator<Item = &'a Slowdown>) -> Vec<StoredSlowdown> {
    Vec::from_iter(slowdowns.cloned().map(|slowdown| StoredSlowdown {
        assumed: slowdown.assumed,
        count: slowdown.count,
        kind: slowdown.kind.key(),
        matters: slowdown.matters,
        words: Some(Words {
            location: slowdown.location,
            message: slowdown.message,
            advice: Advice::joined(&slowdown.advice),
            share: slowdown.share,
            share_alone: slowdown.share_alone,
        }),
    }))
}

impl StoredTime {
    pub fn of(kernel: &Kernel, time_ratio: Option<f64>) -> StoredTime {
        let estimate = kernel.estimate().map(|estimate| StoredEstimate {
            block: estimate.block,
            bound: estimate.bound,
            timing: estimate.timing,
            gpu: estimate.gpu.clone(),
            grid: estimate.grid,
            model: estimate.model,
            arguments: estimate.arguments.clone(),
            refused: estimate.refused.clone(),
            assumed: estimate.assumed.clone(),
            alternatives: estimate.alternatives.clone(),
            total: estimate.total.clone(),
            lowered: Vec::new(),
        });
        StoredTime {
            digest: kernel.digest.clone(),
            estimate,
            no_estimate: kernel.no_estimate().map(String::from),
            time_ratio,
            slowdowns: kernel
                .estimate()
                .map(|estimate| stored_slowdowns(estimate.slowdowns.iter())),
        }
    }

    fn open(self) -> Time {
        let (Some(stored), Some(slowdowns)) = (self.estimate, self.slowdowns) else {
            return self.no_estimate.map_or(Time::NotAsked, Time::Unknown);
        };
        let slowdowns = slowdowns.into_iter().filter_map(|slowdown| {
            let words = slowdown.words.unwrap_or_default();
            Some(Slowdown {
                kind: SlowdownKind::from_str(&slowdown.kind, false).ok()?,
                location: words.location,
                message: words.message,
                advice: vec![Means::Rewrite.to(words.advice)],
                share: words.share,
                share_alone: words.share_alone,
                count: slowdown.count,
                matters: slowdown.matters,
                assumed: slowdown.assumed,
            })
        });
        let estimate = Estimate {
            model: stored.model,
            gpu: stored.gpu,
            block: stored.block,
            grid: stored.grid,
            arguments: stored.arguments,
            refused: stored.refused,
            timing: stored.timing,
            assumed: stored.assumed,
            alternatives: stored.alternatives,
            bound: stored.bound,
            slowdowns: slowdowns.collect(),
            total: stored.total,
            detail: None,
        };
        Time::Estimated(estimate.into())
    }
}
