//! The policy's verdict on one kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat;

use super::entry::{Entry, Observation, Outcome, Subject};
use super::policy::{Policy, Verdict};
use super::restate;
use crate::judge::{Change, Judge};
use crate::model::{Figure, Figures, Kernel};

pub struct Examiner<'a> {
    policy: &'a Policy,
    judge: Judge,
    pub used_budgets: BTreeSet<usize>,
    pub used_waivers: BTreeSet<usize>,
    pub never_measured: BTreeMap<Figure, usize>,
}

type Fact = (Subject, Option<Figure>);

impl<'a> Examiner<'a> {
    pub fn new(policy: &'a Policy) -> Examiner<'a> {
        Examiner {
            policy,
            judge: policy.judge(),
            used_budgets: BTreeSet::new(),
            used_waivers: BTreeSet::new(),
            never_measured: BTreeMap::new(),
        }
    }

    /// Whether `new` is worse than `old`, or cannot be shown not to be. Leaves no trace.
    pub fn has_regressed(&self, old: &Kernel, new: &Kernel) -> bool {
        let entry = Examiner::new(self.policy).entry(Some(old), Some(new));
        let mut observations = entry.into_iter().flat_map(|entry| entry.observations);
        observations.any(|each| matches!(each.subject, Subject::Regression | Subject::Unmeasured))
    }

    pub fn entry(&mut self, old: Option<&Kernel>, new: Option<&Kernel>) -> Option<Entry> {
        let mut kernel = new.or(old)?.clone();
        let mut old_figures = old.map(|old| old.figures.clone());
        let (mut outcome, mut facts, is_trade_off) = match (old, new) {
            (Some(old), Some(new)) => {
                kernel.figures = restate::figures(new, old);
                if restate::has_lost_dynamic_lds(old, new) {
                    (kernel.figures.lds_bytes, kernel.figures.occupancy) = (None, None);
                }
                self.compare(
                    old_figures.insert(restate::figures(old, new)),
                    &kernel.figures,
                )
            }
            (Some(_), None) => (Outcome::Missing, vec![(Subject::Missing, None)], false),
            (None, _) => (Outcome::New, vec![(Subject::New, None)], false),
        };
        let traded = self.policy.verdict.traded.filter(|_| is_trade_off);
        if traded.is_some() {
            outcome = Outcome::Traded;
        }
        let old_name = old
            .map(|old| &old.name)
            .filter(|&name| *name != kernel.name)
            .cloned();
        if old_name.is_some() {
            facts.insert(0, (Subject::Renamed, None));
            outcome = outcome.min(Outcome::Changed);
        }
        for fact in new
            .map(|kernel| self.against_budgets(kernel))
            .unwrap_or_default()
        {
            if !facts.contains(&fact) {
                facts.push(fact);
            }
        }
        if new.is_some_and(|new| new.figures.occupancy == Some(0)) {
            facts.push((Subject::CannotLaunch, Some(Figure::Occupancy)));
        }
        let observations = facts
            .into_iter()
            .map(|fact| self.observe(&kernel, fact, traded))
            .collect();
        Some(Entry {
            kernel,
            old: old_figures,
            old_name,
            is_trade_off,
            outcome,
            observations,
        })
    }

    /// Also says whether all that was lost is the price of a gain.
    fn compare(&mut self, old: &Figures, new: &Figures) -> (Outcome, Vec<Fact>, bool) {
        let ruling = self.judge.compare(old, new, None);
        let mut facts = Vec::new();
        for &(figure, change) in &ruling.changes {
            match change {
                Change::Gain => facts.push((Subject::Improvement, Some(figure))),
                Change::Loss | Change::Price => facts.push((Subject::Regression, Some(figure))),
                Change::Unmeasured => facts.push((Subject::Unmeasured, Some(figure))),
                Change::NeverMeasured => *self.never_measured.entry(figure).or_default() += 1,
            }
        }
        let has = |wanted| facts.iter().any(|&(subject, _)| subject == wanted);
        // Assembly and its code object differ in what they record, which is no change in the kernel.
        let differs = |&figure: &Figure| {
            old.get(figure)
                .zip(new.get(figure))
                .is_some_and(|(old, new)| old != new)
        };
        let outcome = if has(Subject::Regression) {
            Outcome::Hurt
        } else if has(Subject::Improvement) {
            Outcome::Helped
        } else if has(Subject::Unmeasured) || Figure::ALL.iter().any(differs) {
            Outcome::Changed
        } else {
            Outcome::Unchanged
        };
        (
            outcome,
            facts,
            ruling.has(Change::Price) && !ruling.has(Change::Loss),
        )
    }

    fn against_budgets(&mut self, kernel: &Kernel) -> Vec<Fact> {
        let mut facts = Vec::new();
        for (index, budget) in self.policy.budgets.iter().enumerate() {
            if !budget.covers(kernel) {
                continue;
            }
            self.used_budgets.insert(index);
            let limits = budget.max.iter().map(|limit| (limit, true));
            for ((&figure, &limit), is_max) in limits.chain(budget.min.iter().zip(repeat(false))) {
                // With a dynamic stack, scratch is only a lower bound.
                let is_unbounded =
                    figure == Figure::ScratchBytes && kernel.figures.dynamic_stack == Some(true);
                let subject = match kernel.figures.get(figure) {
                    Some(value) if is_max && value > limit => Subject::OverBudget { limit },
                    Some(value) if !is_max && value < limit => Subject::UnderBudget { limit },
                    Some(_) if !(is_max && is_unbounded) => continue,
                    _ => Subject::Unmeasured,
                };
                facts.push((subject, Some(figure)));
            }
        }
        facts
    }

    fn observe(
        &mut self,
        kernel: &Kernel,
        (subject, figure): Fact,
        traded: Option<Verdict>,
    ) -> Observation {
        let verdicts = &self.policy.verdict;
        let verdict = match subject {
            Subject::Regression => traded.unwrap_or(Verdict::Fail),
            Subject::Renamed => verdicts
                .renamed
                .unwrap_or(verdicts.missing.max(verdicts.new)),
            Subject::OverBudget { .. } | Subject::UnderBudget { .. } | Subject::CannotLaunch => {
                Verdict::Fail
            }
            Subject::Improvement => verdicts.improved,
            Subject::Unmeasured => verdicts.unmeasured,
            Subject::Missing => verdicts.missing,
            Subject::New => verdicts.new,
        };
        let mut waivers = self.policy.waivers.iter().enumerate();
        let waiver =
            waivers.find(|(_, each)| verdict != Verdict::Pass && each.excuses(kernel, figure));
        self.used_waivers.extend(waiver.map(|(index, _)| index));
        Observation {
            subject,
            figure,
            verdict: waiver.map_or(verdict, |_| Verdict::Pass),
            waived: waiver.map(|(_, waiver)| waiver.reason.clone()),
        }
    }
}
