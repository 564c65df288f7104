//! The policy's verdict on one kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat;

use super::entry::{Entry, Observation, Outcome, Subject};
use super::policy::{Policy, Verdict, Waiver};
use super::{restate, time};
use crate::judge::{Change, Cost, Judge, Pace};
use crate::model::timing::{Remark, RemarkKind};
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
        let ratio = new.and_then(|_| self.add_time(&mut kernel, old));
        let is_free = self.policy.time.is_some()
            && ratio.is_some_and(|ratio| Pace::of(ratio) != Pace::Slower);
        let lost_wave = (Subject::Regression, Some(Figure::Occupancy));
        if is_free
            && outcome == Outcome::Hurt
            && facts
                .iter()
                .all(|&fact| fact == lost_wave || fact.0 != Subject::Regression)
        {
            outcome = Outcome::Changed;
        }
        let outcome = self.with_time(outcome, &kernel, ratio);
        let observe = |fact: Fact| match fact == lost_wave && is_free {
            true => Observation {
                subject: fact.0,
                figure: fact.1,
                verdict: Verdict::Pass,
                waived: None,
            },
            false => self.observe(&kernel, fact, traded),
        };
        let observations = facts.into_iter().map(observe).collect();
        Some(Entry {
            kernel,
            old: old_figures,
            old_name,
            is_trade_off,
            outcome,
            observations,
        })
    }

    /// Gives the kernel its remarks. Returns its estimate over the old one.
    fn add_time(&mut self, kernel: &mut Kernel, old: Option<&Kernel>) -> Option<f64> {
        let (before, now) = (
            old.and_then(Kernel::timing),
            kernel.timing().unwrap_or_default(),
        );
        let mut remarks = old
            .map(|_| time::remarks(self.policy, before.as_deref(), &now))
            .unwrap_or_default();
        for budget in self
            .policy
            .budgets
            .iter()
            .filter(|each| !each.without.is_empty() && each.covers(kernel))
        {
            let unknown = || {
                time::remark(
                    RemarkKind::Unmeasured,
                    self.policy.verdict.unmeasured,
                    "its budget names slowdowns, which were not analysed".into(),
                )
            };
            remarks.extend(now.slowdowns.is_none().then(unknown));
            remarks.extend(
                now.notable_slowdowns()
                    .filter(|each| budget.without.contains(&each.kind))
                    .map(|each| {
                        let verdict = if each.assumed.is_some() {
                            Verdict::Warn
                        } else {
                            Verdict::Fail
                        };
                        let remark = time::remark(
                            RemarkKind::OverBudget,
                            verdict,
                            format!("{}; the budget allows none", each.message),
                        );
                        Remark {
                            slowdown: Some(each.kind),
                            location: each.location.clone(),
                            ..remark
                        }
                    }),
            );
        }
        for remark in remarks
            .iter_mut()
            .filter(|each| each.verdict != Verdict::Pass)
        {
            let is_of_time = remark.slowdown.is_some() || remark.kind == RemarkKind::Slower;
            let excuses = |waiver: &Waiver| {
                if is_of_time {
                    waiver.excuses_time(kernel, remark.slowdown)
                } else {
                    waiver.excuses(kernel, None)
                }
            };
            if let Some(index) = self.policy.waivers.iter().position(excuses) {
                self.used_waivers.insert(index);
                (remark.verdict, remark.waived) = (
                    Verdict::Pass,
                    Some(self.policy.waivers[index].reason.clone()),
                );
            }
        }
        let ratio = before.as_ref().and_then(|before| now.ratio(before));
        if ratio.is_some() || !remarks.is_empty() || now.time_ratio.is_some() {
            let old_estimate = before.and_then(|before| before.estimate.clone());
            kernel.edit_timing(|own| {
                (own.remarks, own.time_ratio, own.old_estimate) = (remarks, ratio, old_estimate)
            });
        }
        ratio
    }

    /// A slower build has never helped.
    fn with_time(&self, outcome: Outcome, kernel: &Kernel, ratio: Option<f64>) -> Outcome {
        let timing = kernel.timing().unwrap_or_default();
        let worse = || {
            timing
                .remarks
                .iter()
                .filter(|each| matches!(each.kind, RemarkKind::Slowdown | RemarkKind::Slower))
        };
        match outcome {
            Outcome::Hurt | Outcome::Traded | Outcome::Missing | Outcome::New => outcome,
            _ if worse().any(|each| each.verdict != Verdict::Pass || each.waived.is_some()) => {
                Outcome::Hurt
            }
            _ if worse().next().is_some() => Outcome::Changed,
            Outcome::Helped if ratio.is_some_and(|ratio| ratio > 1.005) => Outcome::Changed,
            _ if self.policy.time.is_some() && ratio.map(Pace::of) == Some(Pace::Faster) => {
                Outcome::Helped
            }
            _ => outcome,
        }
    }

    /// Also says whether all that was lost is the price of a gain.
    fn compare(&mut self, old: &Figures, new: &Figures) -> (Outcome, Vec<Fact>, bool) {
        let ruling = self.judge.compare(old, new, Cost::default());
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
