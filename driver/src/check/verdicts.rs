//! Holds one kernel to its old figures and to its budgets, and lets the policy and its waivers speak.

use std::collections::{BTreeMap, BTreeSet};

use super::policy::{Budget, Policy};
use crate::judge::{Judge, change};
use crate::model::observation::{Entry, Observation, Outcome, Subject};
use crate::model::{Figure, Kernel, Time, Verdict};
use crate::store::first_release::restated;

pub struct Examiner<'a> {
    policy: &'a Policy,
    judge: Judge,
    pub used_budgets: BTreeSet<usize>,
    pub used_waivers: BTreeSet<usize>,
    pub never_measured: BTreeMap<Figure, usize>,
}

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
        let entry = Examiner::new(self.policy).compare(old, new);
        let is_unmeasured = |seen: &Observation| matches!(seen.subject, Subject::Unmeasured(_));
        entry.outcome <= Outcome::Traded || entry.observations.iter().any(is_unmeasured)
    }

    pub fn entry(&mut self, old: Option<&Kernel>, new: Option<&Kernel>) -> Option<Entry> {
        let mut entry = match old.zip(new) {
            Some((old, new)) => self.compare(old, new),
            None => {
                let (kernel, outcome, subject) = match new {
                    Some(new) => (new, Outcome::New, Subject::New),
                    None => (old?, Outcome::Missing, Subject::Missing),
                };
                Entry {
                    kernel: kernel.clone(),
                    old: old.cloned(),
                    outcome,
                    observations: vec![self.observe(kernel, subject)],
                }
            }
        };
        let Some(new) = new else { return Some(entry) };
        let mut subjects = Vec::new();
        for (index, budget) in self.policy.budgets.iter().enumerate() {
            if budget.covers(new) {
                self.used_budgets.insert(index);
                subjects.extend(against_budget(budget, new));
            }
        }
        subjects.extend((new.figures.occupancy == Some(0)).then_some(Subject::CannotLaunch));
        for subject in subjects {
            if entry
                .observations
                .iter()
                .all(|seen| seen.subject != subject)
            {
                entry.observations.push(self.observe(new, subject));
            }
        }
        Some(entry)
    }

    fn compare(&mut self, old: &Kernel, new: &Kernel) -> Entry {
        let (old, mut new) = (restated(old, new), restated(new, old));
        if has_lost_dynamic_lds(&old, &new) {
            (new.figures.lds_bytes, new.figures.occupancy) = (None, None);
        }
        for figure in self.policy.checked() {
            if old
                .figures
                .get(figure)
                .or(new.figures.get(figure))
                .is_none()
            {
                *self.never_measured.entry(figure).or_default() += 1;
            }
        }
        let mut subjects = Vec::from_iter((old.name != new.name).then_some(Subject::Renamed));
        subjects.extend(self.judge.changes(&old, &new));
        subjects.extend(self.in_time(&old, &new));
        let observations = Vec::from_iter(
            subjects
                .into_iter()
                .map(|subject| self.observe(&new, subject)),
        );
        Entry {
            outcome: change::outcome(&old, &new, &observations),
            kernel: new,
            old: Some(old),
            observations,
        }
    }

    fn in_time(&self, old: &Kernel, new: &Kernel) -> Vec<Subject> {
        let is_same_code = new.digest.is_some() && new.digest == old.digest;
        let not_analysed = |why: &str| vec![Subject::NotAnalysed(why.into())];
        let not_read = "its code was not read; a report saves slowdowns with --slowdowns";
        let why = new.no_estimate().unwrap_or(not_read);
        match (old.estimate(), &new.time) {
            (_, Time::Estimated(_) | Time::NotAsked) if is_same_code => Vec::new(),
            (None, Time::Estimated(_) | Time::NotAsked) => {
                not_analysed("the old side has no estimate to compare with")
            }
            (Some(before), Time::Estimated(after)) => {
                let limits = &self.policy.time;
                let percents = [limits.tolerance_percent, limits.much_slower_percent];
                change::in_time(before, after, old.figures == new.figures, percents)
            }
            (None, _) | (_, Time::NoDisassembler(_)) => not_analysed(why),
            (_, Time::NotAsked) if !self.policy.saves_time => not_analysed(why),
            (Some(before), _) if before.model != estimate::MODEL => not_analysed(why),
            _ => vec![Subject::TimeUnmeasured(why.into())],
        }
    }

    fn observe(&mut self, kernel: &Kernel, subject: Subject) -> Observation {
        let (mut verdict, mut waived) = (self.policy.verdict_on(&subject), None);
        let waivers = &self.policy.waivers;
        if verdict != Verdict::Pass
            && let Some(index) = waivers
                .iter()
                .position(|waiver| waiver.excuses(kernel, &subject))
        {
            self.used_waivers.insert(index);
            (verdict, waived) = (Verdict::Pass, Some(waivers[index].reason.clone()));
        }
        Observation {
            subject,
            verdict,
            waived,
        }
    }
}

/// Whether `old` was measured with dynamic LDS, of which nothing is known for `new`.
fn has_lost_dynamic_lds(old: &Kernel, new: &Kernel) -> bool {
    let [before, after] = [old, new].map(|side| side.launch.dynamic_lds_bytes);
    let had_some = before.map_or(old.has_triton_options(), |bytes| bytes > 0);
    had_some && after.is_none() && !new.has_triton_options()
}

fn against_budget(budget: &Budget, kernel: &Kernel) -> Vec<Subject> {
    let (figures, mut subjects) = (&kernel.figures, Vec::new());
    for (&figure, &limit) in &budget.max {
        // With a dynamic stack, scratch is only a lower bound.
        let is_unbounded = figure == Figure::ScratchBytes && figures.dynamic_stack == Some(true);
        subjects.push(match figures.get(figure) {
            Some(value) if value > limit => Subject::OverBudget(figure, limit),
            Some(_) if !is_unbounded => continue,
            _ => Subject::Unmeasured(figure),
        });
    }
    for (&figure, &limit) in &budget.min {
        subjects.push(match figures.get(figure) {
            Some(value) if value < limit => Subject::UnderBudget(figure, limit),
            Some(_) => continue,
            None => Subject::Unmeasured(figure),
        });
    }
    if !budget.without.is_empty() && kernel.estimate().is_none() {
        let why = "its budget names slowdowns, which were not analysed";
        subjects.push(Subject::TimeUnmeasured(why.into()));
    }
    let forbidden = kernel
        .slowdowns()
        .filter(|found| budget.without.contains(&found.kind));
    subjects.extend(forbidden.cloned().map(Subject::ForbiddenSlowdown));
    subjects
}
