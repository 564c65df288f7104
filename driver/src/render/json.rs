//! JSON documents. Each begins with `"schema"`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::gate::{Comparison, Observation, Outcome, Total, Verdict};
use crate::model::{Failure, Figure, Figures, Finding, Kernel, Report, SCHEMA};

/// `body` must serialise as an object.
pub fn document(body: &impl Serialize) -> String {
    #[derive(Serialize)]
    struct Document<T> {
        schema: u32,
        #[serde(flatten)]
        body: T,
    }
    serde_json::to_string_pretty(&Document {
        schema: SCHEMA,
        body,
    })
    .expect("keys are strings")
        + "\n"
}

/// A kernel as every document shows it.
#[derive(Serialize)]
pub struct NamedKernel<'a> {
    readable_name: String,
    #[serde(flatten)]
    kernel: &'a Kernel,
}

impl<'a> From<&'a Kernel> for NamedKernel<'a> {
    fn from(kernel: &'a Kernel) -> Self {
        NamedKernel {
            readable_name: kernel.readable_name(),
            kernel,
        }
    }
}

pub fn report(report: &Report) -> String {
    #[derive(Serialize)]
    struct Body<'a> {
        kernels: Vec<NamedKernel<'a>>,
        other_findings: &'a [Finding],
        toolchain: Vec<&'a String>,
        errors: &'a [Failure],
    }
    document(&Body {
        kernels: report.kernels.iter().map(NamedKernel::from).collect(),
        other_findings: &report.other_findings,
        toolchain: report.toolchain.iter().collect(),
        errors: &report.errors,
    })
}

pub fn comparison(comparison: &Comparison, top: Option<usize>) -> String {
    #[derive(Serialize)]
    struct Body<'a> {
        kind: &'static str,
        passed: bool,
        outcomes: BTreeMap<Outcome, usize>,
        totals: Vec<Total>,
        kernels: Vec<Compared<'a>>,
        stale: &'a [String],
        never_measured: &'a BTreeMap<Figure, usize>,
        old_toolchain: &'a BTreeSet<String>,
        toolchain: &'a BTreeSet<String>,
        errors: Vec<&'a Failure>,
    }
    #[derive(Serialize)]
    struct Compared<'a> {
        readable_name: String,
        file: &'a str,
        name: &'a str,
        target: &'a str,
        variant: Option<&'a str>,
        outcome: Outcome,
        verdict: Verdict,
        /// The new figures, as in a report.
        #[serde(flatten)]
        new: &'a Figures,
        old: Option<&'a Figures>,
        observations: &'a [Observation<'a>],
    }
    let unknown = Figures::default();
    let kernels = comparison
        .entries
        .iter()
        .take(top.unwrap_or(usize::MAX))
        .map(|entry| Compared {
            readable_name: entry.kernel.readable_name(),
            file: &entry.kernel.file,
            name: &entry.kernel.name,
            target: &entry.kernel.target,
            variant: entry.kernel.variant.as_deref(),
            outcome: entry.outcome,
            verdict: entry.verdict(),
            new: entry.new.map_or(&unknown, |kernel| &kernel.figures),
            old: entry.old.map(|kernel| &kernel.figures),
            observations: &entry.observations,
        });
    document(&Body {
        kind: "comparison",
        passed: comparison.is_complete() && comparison.passes(),
        outcomes: Outcome::ALL
            .map(|outcome| (outcome, comparison.count(outcome)))
            .into(),
        totals: comparison.totals(),
        kernels: kernels.collect(),
        stale: &comparison.stale,
        never_measured: &comparison.never_measured,
        old_toolchain: &comparison.old.toolchain,
        toolchain: &comparison.new.toolchain,
        errors: comparison
            .old
            .errors
            .iter()
            .chain(&comparison.new.errors)
            .collect(),
    })
}
