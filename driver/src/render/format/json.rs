//! JSON documents. Each begins with `"schema"`.

use std::collections::BTreeMap;

use anyhow::Result;
use estimate::result::{Estimate, Timing};
use serde::Serialize;
use serde_json::{Value, json};

use crate::check::Comparison;
use crate::judge::configurations::rank;
use crate::model::explanation::{Explained, Remedy};
use crate::model::observation::{Entry, Observation, Outcome, Subject};
use crate::model::pressure::Held;
use crate::model::triage::groups;
use crate::model::tuning::Tuned;
use crate::model::{Estimated, Figures, Kernel, Report, Status, Trial};
use crate::render::View;
use crate::render::comparison::phrase;
use crate::store::{SCHEMA, StoredKernel, StoredSlowdown, StoredTime, stored_slowdowns};

/// One object with the fields of two.
fn join(first: impl Serialize, second: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Joined<A, B> {
        #[serde(flatten)]
        first: A,
        #[serde(flatten)]
        second: B,
    }
    Joined { first, second }
}

fn field(name: &'static str, value: impl Serialize) -> impl Serialize {
    BTreeMap::from([(name, value)])
}

pub fn whole(body: &impl Serialize, _: &View) -> Result<String> {
    Ok(serde_json::to_string_pretty(&join(field("schema", SCHEMA), body))? + "\n")
}

/// A list whose items are made one at a time, as they are written.
struct Lazily<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Lazily<I> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.clone())
    }
}

/// `head` has the fields that come before the kernels.
fn document<'a, K: AsRef<Kernel>, S: Serialize>(
    report: &'a Report<K>,
    view: &View,
    head: Value,
    of_kernel: fn(&'a K) -> S,
) -> Result<String> {
    let kernels = field(
        "kernels",
        Lazily(view.kernels(report).into_iter().map(of_kernel)),
    );
    let rest = json!({ "other_findings": report.other_findings, "toolchain": report.toolchain, "errors": report.errors });
    let application = report
        .application
        .as_ref()
        .map(|application| field("application", application));
    whole(&join(join(head, application), join(kernels, rest)), view)
}

fn named(kernel: &Kernel, stored: StoredKernel) -> impl Serialize + use<> {
    let (name, rank) = (kernel.readable_name(), rank(kernel.with_passes()));
    let derived = json!({ "readable_name": name, "severity": kernel.trouble(), "rank": rank });
    join(
        join(derived, kernel.usage.as_ref().map(|_| usage(kernel))),
        stored,
    )
}

fn usage(kernel: &Kernel) -> Value {
    let for_one = kernel
        .measured_seconds()
        .zip(kernel.calls())
        .map(|(seconds, calls)| seconds / calls as f64);
    json!({
        "calls": kernel.calls(), "total_seconds": kernel.total_seconds(), "share": kernel.share,
        "estimated_total_seconds": kernel.estimated_seconds(), "measured_seconds": for_one,
    })
}

fn plain(kernel: &Kernel) -> impl Serialize + use<> {
    named(kernel, StoredKernel::of(kernel))
}

pub fn report(report: &Report, view: &View) -> Result<String> {
    let head = match view.groups {
        true => json!({ "groups": groups(&report.kernels) }),
        false => json!({}),
    };
    document(report, view, head, plain)
}

pub fn registers(report: &Report<Held>, view: &View) -> Result<String> {
    let head = json!({ "kind": "registers" });
    document(report, view, head, |held| {
        join(plain(&held.kernel), &held.pressure)
    })
}

fn notable(kernel: &Kernel) -> Option<Vec<StoredSlowdown>> {
    kernel
        .estimate()
        .map(|_| stored_slowdowns(kernel.possible_slowdowns()))
}

pub fn explanations(report: &Report<Explained>, view: &View) -> Result<String> {
    fn of_remedy(remedy: &Remedy) -> impl Serialize {
        let kernel = &remedy.trial.kernel;
        let time = json!({
            "time_ratio": remedy.trial.time_ratio(),
            "round_trips": kernel.round_trips(),
            "estimate": StoredTime::of(kernel, None).estimate,
            "slowdowns": notable(kernel).unwrap_or_default(),
        });
        join(remedy, field("after", join(&kernel.figures, time)))
    }
    document(
        report,
        view,
        json!({}),
        |Explained {
             kernel,
             explanation,
         }| {
            let mut stored = StoredKernel::of(kernel);
            stored.time.slowdowns = None;
            let remedies = Vec::from_iter(explanation.remedies.iter().map(of_remedy));
            let answer = kernel.estimate().zip(kernel.detail()).map(|(estimate, detail)| {
                json!({ "bound": estimate.bound, "roofline": detail.roofline, "lines": detail.lines, "spent_on": detail.spent_on })
            });
            let found =
                json!({ "answer": answer, "slowdowns": notable(kernel), "remedies": remedies });
            join(
                join(named(kernel, stored), &kernel.pressure),
                join(explanation, found),
            )
        },
    )
}

pub fn tunings(report: &Report<Tuned>, view: &View) -> Result<String> {
    fn of_trial(trial: &Trial) -> Value {
        json!({ "settings": trial.settings, "after": trial.figures(), "cost": trial.ratios.weight })
    }
    document(report, view, json!({ "kind": "tuning" }), |tuned| {
        let mut stored = StoredKernel::of(&tuned.kernel);
        stored.time = StoredTime::of(&tuned.chosen.kernel, tuned.chosen.time_ratio());
        let search = json!({
            "before": tuned.kernel.figures,
            "trials": Vec::from_iter(tuned.trials.iter().map(of_trial)),
            "trial_time_ratios": Vec::from_iter(tuned.trials.iter().map(Trial::time_ratio)),
            "too_costly": tuned.too_costly.as_ref().map(of_trial),
            "in_source": tuned.in_source,
            "file_flags": tuned.file_flags,
        });
        join(
            named(&tuned.kernel, stored),
            join(of_trial(&tuned.chosen), search),
        )
    })
}

fn identity(kernel: &Kernel) -> Value {
    json!({
        "name": kernel.name, "readable_name": kernel.readable_name(), "target": kernel.target,
        "file": kernel.file, "variant": kernel.variant,
    })
}

pub fn estimates(report: &Report<Estimated>, view: &View) -> Result<String> {
    document(
        report,
        view,
        json!({ "kind": "estimate" }),
        |Estimated { kernel }| {
            let time = StoredTime::of(kernel, None);
            let range = |estimate: &Estimate| {
                let seconds = estimate.grid.map(|_| estimate.range(Timing::time));
                json!({ "seconds": seconds, "cycles": estimate.range(|timing| timing.cycles) })
            };
            let always = json!({
                "basis": kernel.estimate().map(Estimate::basis), "range": kernel.estimate().map(range),
                "no_estimate": time.no_estimate, "time_ratio": kernel.time_ratio(),
                "slowdowns": time.slowdowns, "occupancy": kernel.figures.occupancy,
            });
            let no_time = time
                .estimate
                .is_none()
                .then(|| json!({ "seconds": null, "bound": null }));
            let no_detail = kernel
                .detail()
                .is_none()
                .then(|| json!({ "assumptions": [], "lines": [] }));
            let known = join(
                join(time.estimate, no_time),
                join(kernel.detail(), no_detail),
            );
            join(join(identity(kernel), usage(kernel)), join(always, known))
        },
    )
}

pub fn comparison(comparison: &Comparison, view: &View) -> Result<String> {
    let entries = view.entries(comparison).into_iter();
    let kernels = Lazily(entries.take(view.top.unwrap_or(usize::MAX)).map(compared));
    let outcomes = Outcome::ALL.map(|outcome| (outcome, comparison.count(outcome)));
    let summary = json!({
        "passed": comparison.status == Status::Fine,
        "outcomes": BTreeMap::from(outcomes),
        "totals": comparison.totals(),
        "total_times": comparison.times,
        "stale": comparison.stale,
        "never_measured": comparison.never_measured,
        "old_toolchain": comparison.old_toolchain,
        "toolchain": comparison.toolchain,
        "errors": comparison.errors,
        "denied": comparison.denied,
    });
    let body = join(summary, field("kernels", kernels));
    whole(&join(field("kind", "comparison"), body), view)
}

fn compared(entry: &Entry) -> impl Serialize {
    let observed = |is_about_time| {
        let all = entry.observations.iter();
        let chosen = all.filter(|seen| seen.subject.is_about_time() == is_about_time);
        Vec::from_iter(chosen.map(|seen| observation(entry, seen)))
    };
    let [old, new] = entry.figures();
    let judged = json!({
        "block_size": entry.kernel.block_size, "outcome": entry.outcome, "verdict": entry.verdict(),
        "old": old, "observations": observed(false), "remarks": observed(true),
    });
    let old_name = entry.old_name().map(|name| field("old_name", name));
    let time = entry
        .new_side()
        .map(|new| StoredTime::of(new, entry.time_ratio()));
    let measured = join(new.cloned().unwrap_or(Figures::default()), time);
    join(
        join(identity(&entry.kernel), old_name),
        join(judged, measured),
    )
}

fn observation(entry: &Entry, seen: &Observation) -> impl Serialize + use<> {
    use Subject::*;
    let (subject, slowdown) = (&seen.subject, seen.subject.slowdown());
    let kind = match subject {
        Regression(..) => "regression",
        Improvement(_) => "improvement",
        OverBudget(..) | ForbiddenSlowdown(_) => "over_budget",
        UnderBudget(..) => "under_budget",
        Unmeasured(_) | TimeUnmeasured(_) => "unmeasured",
        CannotLaunch => "cannot_launch",
        Renamed => "renamed",
        Missing => "missing",
        New => "new",
        NewSlowdown(_) => "slowdown",
        MuchSlower(_) | Slower(_) | SlightlySlower(_) => "slower",
        MoreWork(_) => "more_work",
        Faster(_) => "faster",
        NotAnalysed(_) | NotCompared(_) => "not_analysed",
    };
    let own = match subject {
        OverBudget(figure, limit) | UnderBudget(figure, limit) => {
            json!({ "figure": figure, "limit": limit })
        }
        _ if !subject.is_about_time() => json!({ "figure": subject.figure() }),
        _ => json!({
            "slowdown": slowdown.map(|found| found.kind),
            "location": slowdown.map(|found| &found.location),
            "message": phrase(entry, seen),
        }),
    };
    join(
        json!({ "kind": kind, "verdict": seen.verdict, "waived": seen.waived }),
        own,
    )
}
