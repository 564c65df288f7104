//! What `tune` may do to a kernel.

use crate::judge::Judge;
use crate::model::Figures;
use crate::model::tuning::Candidate;

/// What a tuned kernel may cost, and how hard to look.
#[non_exhaustive]
pub struct Limits {
    /// How many per cent more loop-weighted instructions it may have.
    pub max_cost_percent: f64,
    /// Whether it may have fewer waves if that ends its scratch.
    pub trade_waves: bool,
    /// The most builds to try for one kernel.
    pub trials: usize,
    /// A shell command that prints a time. It chooses among each kernel's best candidates.
    pub benchmark: Option<String>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            max_cost_percent: 5.0,
            trade_waves: false,
            trials: 10,
            benchmark: None,
        }
    }
}

impl Limits {
    pub(crate) fn judge(&self) -> Judge {
        Judge::for_tune(self.max_cost_percent, self.trade_waves)
    }

    /// Whether a result may be chosen at all.
    pub(super) fn allow(&self, before: &Figures, new: &Candidate) -> bool {
        (self.judge().compare(before, &new.after, Some(new.cost))).is_acceptable()
    }

    /// A build has the passes without a tuning, so no limit on its cost brings back scratch that they end.
    pub(super) fn keep_passes(&self, stock: &Figures, new: &Candidate) -> bool {
        self.judge()
            .for_passes()
            .compare(stock, &new.after, Some(new.cost))
            .is_acceptable()
    }

    pub(super) fn afford(&self, new: &Candidate) -> bool {
        !(self.judge().compare(&new.after, &new.after, Some(new.cost))).costs_too_much
    }
}
