//! JSON documents. Each begins with `"schema"`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use crate::check::{Comparison, Observation, Outcome, Total, Verdict};
use crate::judge::Judge;
use crate::model::timing::Remark;
use crate::model::triage::{Group, Trouble, groups};
use crate::model::{Failure, Figure, Figures, Finding, Kernel, Report, SCHEMA, Status, Timing};
use crate::render::{ForEstimates, Format, View};

inventory::submit!(Format {
    report: Some(|result, view| Ok(report(result, view, None))),
    comparison: Some(|result, view| Ok(comparison(result, view))),
    explanation: Some(explanations),
    registers: Some(|result, view| Ok(report(result, view, Some("registers")))),
    tuning: Some(|result, view| Ok(report(result, view, Some("tuning")))),
    frames: Some(|result, _| Ok(document(result))),
    diagnosis: Some(|result, _| Ok(document(result))),
    ..Format::named("json")
});
inventory::submit!(ForEstimates("json", |result, view| Ok(estimates(
    result, view
))));

/// `body` must serialise as an object.
fn document(body: &impl Serialize) -> String {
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
struct NamedKernel<'a> {
    readable_name: String,
    severity: Trouble,
    /// Orders builds of one kernel, the best first.
    rank: Vec<i64>,
    #[serde(flatten)]
    kernel: &'a Kernel,
}

impl<'a> From<&'a Kernel> for NamedKernel<'a> {
    fn from(kernel: &'a Kernel) -> Self {
        NamedKernel {
            readable_name: kernel.readable_name(),
            severity: kernel.trouble(),
            rank: Judge::for_configurations().rank(&kernel.figures),
            kernel,
        }
    }
}

fn report(report: &Report, view: &View, kind: Option<&str>) -> String {
    #[derive(Serialize)]
    struct Body<'a> {
        #[serde(skip_serializing_if = "Option::is_none")]
        kind: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        groups: Option<Vec<Group<'a>>>,
        kernels: Vec<NamedKernel<'a>>,
        other_findings: &'a [Finding],
        toolchain: Vec<&'a String>,
        errors: &'a [Failure],
    }
    document(&Body {
        kind,
        groups: view.groups.then(|| groups(&report.kernels)),
        kernels: view
            .kernels(report)
            .into_iter()
            .map(NamedKernel::from)
            .collect(),
        other_findings: &report.other_findings,
        toolchain: report.toolchain.iter().collect(),
        errors: &report.errors,
    })
}

/// The library's `Remedy` can gain neither a field nor a kind, so those are added here.
fn explanations(result: &Report, view: &View) -> anyhow::Result<String> {
    let mut whole: serde_json::Value = serde_json::from_str(&report(result, view, None))?;
    for (fields, kernel) in whole["kernels"]
        .as_array_mut()
        .into_iter()
        .flatten()
        .zip(view.kernels(result))
    {
        let timing = kernel.timing().unwrap_or_default();
        fields["slowdowns"] = json!(
            timing
                .slowdowns
                .as_ref()
                .map(|_| Vec::from_iter(timing.notable_slowdowns()))
        );
        let remedies = kernel.explanation.iter().flat_map(|each| &each.remedies);
        for (fields, remedy) in fields["remedies"]
            .as_array_mut()
            .into_iter()
            .flatten()
            .zip(remedies)
        {
            if let Some(after) = timing.after_remedies.get(&remedy.message) {
                (
                    fields["after"]["time_ratio"],
                    fields["after"]["round_trips"],
                ) = (json!(after.time_ratio), json!(after.round_trips()));
                (fields["after"]["estimate"], fields["after"]["slowdowns"]) = (
                    json!(after.estimate),
                    json!(Vec::from_iter(after.notable_slowdowns())),
                );
            }
            if remedy.is_restrict() {
                (fields["kind"], fields["changes"][0]["kind"]) =
                    (json!("restrict"), json!("restrict"));
            }
        }
    }
    whole.as_object_mut().map(|fields| fields.remove("schema"));
    Ok(document(&whole))
}

fn estimates(report: &Report, view: &View) -> String {
    let of_kernel = |kernel: &Kernel| {
        let timing = kernel.timing().unwrap_or_default();
        let mut fields = json!({
            "name": kernel.name, "readable_name": kernel.readable_name(), "target": kernel.target, "file": kernel.file,
            "variant": kernel.variant, "seconds": null, "bound": null, "assumptions": [], "lines": [],
            "no_estimate": timing.no_estimate, "time_ratio": timing.time_ratio, "slowdowns": timing.slowdowns,
            "occupancy": kernel.figures.occupancy,
        });
        for part in [json!(timing.estimate), json!(timing.detail)] {
            part.as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| fields[key] = value.clone());
        }
        fields
    };
    let kernels = Vec::from_iter(view.kernels(report).into_iter().map(of_kernel));
    document(
        &json!({ "kind": "estimate", "kernels": kernels, "toolchain": report.toolchain, "errors": report.errors }),
    )
}

fn comparison(comparison: &Comparison, view: &View) -> String {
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
        errors: &'a [Failure],
        denied: &'a [String],
    }
    #[derive(Serialize)]
    struct Compared<'a> {
        readable_name: String,
        file: &'a str,
        name: &'a str,
        target: &'a str,
        variant: Option<&'a str>,
        block_size: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        old_name: Option<&'a str>,
        outcome: Outcome,
        verdict: Verdict,
        /// The new figures, as in a report.
        #[serde(flatten)]
        new: &'a Figures,
        old: Option<&'a Figures>,
        observations: &'a [Observation],
        remarks: Vec<Remark>,
        #[serde(flatten)]
        timing: Option<Timing>,
    }
    let unknown = Figures::default();
    let kernels = (view.entries(comparison).into_iter())
        .take(view.top.unwrap_or(usize::MAX))
        .map(|entry| Compared {
            readable_name: entry.kernel.readable_name(),
            file: &entry.kernel.file,
            name: &entry.kernel.name,
            target: &entry.kernel.target,
            variant: entry.kernel.variant.as_deref(),
            block_size: entry.kernel.block_size,
            old_name: entry.old_name.as_deref(),
            outcome: entry.outcome,
            verdict: entry.verdict(),
            new: entry.new_figures().unwrap_or(&unknown),
            old: entry.old.as_ref(),
            observations: &entry.observations,
            remarks: entry.remarks(),
            timing: entry
                .new_figures()
                .and(entry.kernel.timing().as_deref().cloned()),
        });
    document(&Body {
        kind: "comparison",
        passed: comparison.status == Status::Fine,
        outcomes: Outcome::ALL
            .map(|outcome| (outcome, comparison.count(outcome)))
            .into(),
        totals: comparison.totals(),
        kernels: kernels.collect(),
        stale: &comparison.stale,
        never_measured: &comparison.never_measured,
        old_toolchain: &comparison.old_toolchain,
        toolchain: &comparison.toolchain,
        errors: &comparison.errors,
        denied: &comparison.denied,
    })
}
