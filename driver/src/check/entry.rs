//! What a comparison says of one kernel.

use serde::Serialize;

use super::policy::Verdict;
use crate::model::timing::{Remark, RemarkKind};
use crate::model::{Figure, Figures, Kernel};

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
            .chain(self.remarks().iter().map(|remark| remark.verdict))
            .max()
            .unwrap_or(Verdict::Pass)
    }

    /// Whether there is anything to say about the kernel.
    pub fn is_notable(&self) -> bool {
        let is_its_own = |remark: &Remark| remark.kind != RemarkKind::NotAnalysed;
        self.outcome != Outcome::Unchanged
            || !self.observations.is_empty()
            || self.remarks().iter().any(is_its_own)
    }

    /// What the policy makes of its time and its slowdowns.
    pub fn remarks(&self) -> Vec<Remark> {
        self.kernel
            .timing()
            .map_or(Vec::new(), |timing| timing.remarks.clone())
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
