//! Old kernels against new ones, under a policy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::policy::Policy;
use super::verdicts::Examiner;
use super::{identity, renamed};
use crate::model::application::Application;
use crate::model::observation::{Entry, Outcome, Subject};
use crate::model::{Failure, Figure, Kernel, Report, Status, Target, Verdict};
use crate::request::Request;
use crate::text::count;

/// Old kernels against new ones, with the verdict that every format shows.
pub struct Comparison {
    pub status: Status,
    pub old_toolchain: BTreeSet<String>,
    pub toolchain: BTreeSet<String>,
    /// The inputs of either side that could not be measured.
    pub errors: Vec<Failure>,
    /// The findings that `--deny` refuses.
    pub denied: Vec<String>,
    /// The worst first.
    pub entries: Vec<Entry>,
    /// Waivers that excuse nothing and budgets that cover no kernel, each as a sentence.
    pub stale: Vec<String>,
    pub stale_verdict: Verdict,
    /// For each checked figure, how many kernels have it on neither side.
    pub never_measured: BTreeMap<Figure, usize>,
    /// One for each target on which both sides have launches.
    pub times: Vec<TotalTime>,
    /// That of the new side.
    pub application: Option<Application>,
}

/// The estimated time of all launches.
#[derive(Serialize)]
pub struct TotalTime {
    pub target: String,
    pub old_seconds: f64,
    pub new_seconds: f64,
    /// Kernels with an estimate on one side alone, though the other has them. Neither sum has those.
    pub left_out: usize,
}

fn times(entries: &[Entry]) -> Vec<TotalTime> {
    let (mut times, mut seen) = (BTreeMap::new(), HashSet::new());
    for entry in entries {
        let (kernel, sides) = (&entry.kernel, [entry.old.as_ref(), entry.new_side()]);
        let [old, new] = sides.map(|side| side?.estimated_seconds());
        // One kernel may be in several files.
        if old.or(new).is_none() || !seen.insert((&kernel.target, &kernel.name, &kernel.variant)) {
            continue;
        }
        let target = kernel.target.clone();
        let time = times.entry(&kernel.target).or_insert(TotalTime {
            target,
            old_seconds: 0.0,
            new_seconds: 0.0,
            left_out: 0,
        });
        if sides
            .iter()
            .flatten()
            .any(|side| side.usage.is_some() && side.estimated_seconds().is_none())
        {
            time.left_out += 1;
        } else {
            time.old_seconds += old.unwrap_or(0.0);
            time.new_seconds += new.unwrap_or(0.0);
        }
    }
    times
        .into_values()
        .filter(|time| time.old_seconds > 0.0 && time.new_seconds > 0.0)
        .collect()
}

#[derive(Serialize)]
pub struct Total {
    pub figure: Figure,
    pub old: u64,
    pub new: u64,
    pub helped: usize,
    pub hurt: usize,
}

/// Each old kernel with the new one that it has become. Either may be absent.
pub(super) fn pairs<'a>(
    old: &'a Report,
    new: &'a Report,
    policy: &Policy,
) -> Vec<(Option<&'a Kernel>, Option<&'a Kernel>)> {
    // A waiver for the whole of a kernel was written for it as missing, or as new.
    let may_join = |kernel: &Kernel| {
        let mut waivers = policy.waivers.iter();
        !waivers.any(|waiver| waiver.excuses(kernel, &Subject::Missing))
    };
    renamed::join(identity::pair(&old.kernels, &new.kernels), may_join)
}

impl Comparison {
    pub(super) fn new(
        old: &Report,
        new: &Report,
        policy: &Policy,
        request: &Request,
    ) -> Comparison {
        let mut examiner = Examiner::new(policy);
        let mut namesakes: HashMap<_, Vec<&Kernel>> = HashMap::new();
        for kernel in &old.kernels {
            let key = (&kernel.name, &kernel.target);
            namesakes.entry(key).or_default().push(kernel);
        }
        let mut entries = Vec::new();
        for (mut old, new) in pairs(old, new, policy) {
            // A leftover file can take a kernel's place in the baseline. What it displaced is not new.
            if let (None, Some(copy)) = (old, new)
                && let Some(namesakes) = namesakes.get(&(&copy.name, &copy.target))
            {
                let mut originals = identity::originals(copy, namesakes).into_iter();
                old = originals.find(|original| examiner.has_regressed(original, copy));
            }
            entries.extend(examiner.entry(old, new));
        }
        entries.sort_by_cached_key(|entry| {
            // Among kernels that were helped, the largest gain is the most worth reading.
            let is_helped = entry.outcome == Outcome::Helped;
            let sign = if is_helped { 1 } else { -1 };
            let losses =
                Vec::from_iter(Figure::ALL.iter().map(|&figure| sign * entry.loss(figure)));
            (Reverse(entry.verdict()), entry.outcome, losses)
        });

        // A rule that a partial run gave nothing to do is not stale.
        let in_scope = |target: Option<&str>| {
            request.kernels.is_everything()
                && target.is_none_or(|target| Target::new(target).is_among(&request.targets))
        };
        let mut stale = Vec::new();
        for (index, waiver) in policy.waivers.iter().enumerate() {
            if !examiner.used_waivers.contains(&index) && in_scope(waiver.target.as_deref()) {
                let (kernel, reason) = (&waiver.kernel, &waiver.reason);
                stale.push(format!(
                    "The waiver for {kernel} is stale: it excuses nothing ({reason})."
                ));
            }
        }
        for (index, budget) in policy.budgets.iter().enumerate() {
            if !examiner.used_budgets.contains(&index) && in_scope(budget.target.as_deref()) {
                stale.push(format!(
                    "The budget for {} is stale: it covers no kernel.",
                    budget.kernel
                ));
            }
        }
        let is_same_model = old
            .measured()
            .flat_map(Kernel::estimate)
            .all(|old| old.total.is_none() || old.model == estimate::MODEL);
        let errors = [&old.errors[..], &new.errors].concat();
        let fails = !new.denied.is_empty()
            || (!stale.is_empty() && policy.verdict.stale == Verdict::Fail)
            || entries.iter().any(|entry| entry.verdict() == Verdict::Fail);
        Comparison {
            status: Status::of(errors.is_empty(), !fails),
            old_toolchain: old.toolchain.clone(),
            toolchain: new.toolchain.clone(),
            errors,
            denied: new.denied.clone(),
            times: times(&entries)
                .into_iter()
                .filter(|_| is_same_model)
                .collect(),
            application: new.application.clone(),
            entries,
            stale,
            stale_verdict: policy.verdict.stale,
            never_measured: examiner.never_measured,
        }
    }

    /// Such as `3 kernels: 1 hurt, 0 helped, 2 unchanged.`
    pub fn headline(&self) -> String {
        let parts = Outcome::ALL.iter().filter_map(|&outcome| {
            let number = self.count(outcome);
            let always = matches!(outcome, Outcome::Hurt | Outcome::Helped);
            (always || number > 0).then(|| format!("{number} {}", outcome.word()))
        });
        let kernels = count(self.entries.len(), "kernel");
        format!("{kernels}: {}.", Vec::from_iter(parts).join(", "))
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.entries
            .iter()
            .filter(|entry| entry.outcome == outcome)
            .count()
    }

    /// Sums over the kernels that have the figure on both sides.
    pub fn totals(&self) -> Vec<Total> {
        let total = |&figure: &Figure| {
            let values = self.entries.iter().map(|entry| entry.values(figure));
            let known = values.filter_map(|(old, new)| old.zip(new));
            let losses = known.clone().map(|(old, new)| figure.loss(old, new));
            Total {
                figure,
                old: known.clone().map(|(old, _)| old).sum(),
                new: known.map(|(_, new)| new).sum(),
                helped: losses.clone().filter(|&loss| loss < 0).count(),
                hurt: losses.filter(|&loss| loss > 0).count(),
            }
        };
        Figure::ALL.iter().map(total).collect()
    }
}
