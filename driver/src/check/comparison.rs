//! Old kernels against new ones, under a policy.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::judge::Judge;
use super::policy::{Policy, Verdict};
use super::{identity, renamed};
use crate::model::{Failure, Figure, Figures, Kernel, Report, Status, Target};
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
}

pub struct Entry {
    /// The new kernel, or the old where it is missing.
    pub kernel: Kernel,
    /// Absent for a new kernel.
    pub old: Option<Figures>,
    /// Its symbol on the old side, if that was another.
    pub old_name: Option<String>,
    /// Whether all that it lost was the price of far less scratch.
    pub is_trade_off: bool,
    pub outcome: Outcome,
    pub observations: Vec<Observation>,
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// A checked figure got worse by more than its tolerance.
    Hurt,
    /// A trade-off, under a policy that has a verdict for those.
    Traded,
    Missing,
    New,
    /// A checked figure got better, and none got worse.
    Helped,
    /// Only within tolerances, or in figures that are information.
    Changed,
    Unchanged,
}

impl Outcome {
    pub const ALL: [Outcome; 7] = [
        Outcome::Hurt,
        Outcome::Helped,
        Outcome::Traded,
        Outcome::Missing,
        Outcome::New,
        Outcome::Changed,
        Outcome::Unchanged,
    ];

    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// Something that the policy has a verdict on.
#[derive(Serialize)]
pub struct Observation {
    #[serde(flatten)]
    pub subject: Subject,
    pub figure: Option<Figure>,
    pub verdict: Verdict,
    /// The reason of the waiver that lets it pass.
    pub waived: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    Regression,
    Improvement,
    OverBudget {
        limit: u64,
    },
    UnderBudget {
        limit: u64,
    },
    /// A checked figure is known on one side only, or a budgeted one is unknown.
    Unmeasured,
    /// Its occupancy is 0, whatever the baseline says.
    CannotLaunch,
    Renamed,
    Missing,
    New,
}

#[derive(Serialize)]
pub struct Total {
    pub figure: Figure,
    pub old: u64,
    pub new: u64,
    pub helped: usize,
    pub hurt: usize,
}

impl Comparison {
    pub(super) fn new(
        old: &Report,
        new: &Report,
        policy: &Policy,
        request: &Request,
    ) -> Comparison {
        let mut judge = Judge::new(policy);
        let mut namesakes: HashMap<_, Vec<&Kernel>> = HashMap::new();
        for kernel in &old.kernels {
            namesakes
                .entry((&kernel.name, &kernel.target))
                .or_default()
                .push(kernel);
        }
        let pairs = identity::pair(&old.kernels, &new.kernels);
        // A waiver for the whole of a kernel was written for it as missing, or as new.
        let is_waived =
            |kernel: &Kernel| policy.waivers.iter().any(|each| each.excuses(kernel, None));
        let pairs = renamed::join(pairs, policy.verdict.renamed.is_some(), |kernel| {
            !is_waived(kernel)
        });
        let mut entries: Vec<Entry> = pairs
            .into_iter()
            .filter_map(|(old, new)| {
                // A leftover file can take a kernel's place in the baseline. What it displaced is not new.
                let copy = new.filter(|_| old.is_none());
                let originals = copy.and_then(|copy| {
                    Some(identity::originals(
                        copy,
                        namesakes.get(&(&copy.name, &copy.target))?,
                    ))
                });
                let worse = originals
                    .into_iter()
                    .flatten()
                    .find(|&original| copy.is_some_and(|copy| judge.has_regressed(original, copy)));
                judge.entry(old.or(worse), new)
            })
            .collect();
        entries.sort_by_cached_key(|entry| {
            // Among kernels that were helped, the largest gain is the most worth reading.
            let is_helped = entry.outcome == Outcome::Helped;
            let sign = if is_helped { 1 } else { -1 };
            let losses = Vec::from_iter(Figure::ALL.iter().map(|&each| sign * entry.loss(each)));
            (Reverse(entry.verdict()), entry.outcome, losses)
        });

        // A rule that a partial run gave nothing to do is not stale.
        let in_scope = |target: Option<&str>| {
            request.kernels.is_everything()
                && target.is_none_or(|target| Target::new(target).is_among(&request.targets))
        };
        let mut stale = Vec::new();
        for (index, waiver) in policy.waivers.iter().enumerate() {
            if !judge.used_waivers.contains(&index) && in_scope(waiver.target.as_deref()) {
                stale.push(format!(
                    "The waiver for {} is stale: it excuses nothing ({}).",
                    waiver.kernel, waiver.reason
                ));
            }
        }
        for (index, budget) in policy.budgets.iter().enumerate() {
            if !judge.used_budgets.contains(&index) && in_scope(budget.target.as_deref()) {
                stale.push(format!(
                    "The budget for {} is stale: it covers no kernel.",
                    budget.kernel
                ));
            }
        }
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
            entries,
            stale,
            stale_verdict: policy.verdict.stale,
            never_measured: judge.never_measured,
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
            let mut total = Total {
                figure,
                old: 0,
                new: 0,
                helped: 0,
                hurt: 0,
            };
            for entry in &self.entries {
                if let (Some(old), Some(new)) = entry.values(figure) {
                    total.old += old;
                    total.new += new;
                    total.helped += usize::from(figure.loss(old, new) < 0);
                    total.hurt += usize::from(figure.loss(old, new) > 0);
                }
            }
            total
        };
        Figure::ALL.iter().map(total).collect()
    }
}

impl Entry {
    pub fn values(&self, figure: Figure) -> (Option<u64>, Option<u64>) {
        let value = |figures: Option<&Figures>| figures?.get(figure);
        (value(self.old.as_ref()), value(self.new_figures()))
    }

    pub fn new_figures(&self) -> Option<&Figures> {
        (self.outcome != Outcome::Missing).then_some(&self.kernel.figures)
    }

    /// 0 where the figure cannot be compared.
    pub fn loss(&self, figure: Figure) -> i64 {
        let (old, new) = self.values(figure);
        old.zip(new).map_or(0, |(old, new)| figure.loss(old, new))
    }

    pub fn verdict(&self) -> Verdict {
        self.observations
            .iter()
            .map(|observation| observation.verdict)
            .max()
            .unwrap_or(Verdict::Pass)
    }

    /// Whether there is anything to say about the kernel.
    pub fn is_notable(&self) -> bool {
        self.outcome != Outcome::Unchanged || !self.observations.is_empty()
    }
}

impl Subject {
    /// Whether accepting the new figures as the baseline ends the matter.
    pub fn is_relative(self) -> bool {
        !matches!(
            self,
            Subject::OverBudget { .. } | Subject::UnderBudget { .. } | Subject::CannotLaunch
        )
    }
}
