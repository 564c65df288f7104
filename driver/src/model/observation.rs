//! What a comparison says of one kernel.

use serde::Serialize;

use super::{Figure, Figures, Kernel, Ratio, Slowdown, Verdict};

pub struct Entry {
    /// The new kernel, or the old where it is missing.
    pub kernel: Kernel,
    /// Absent for a new kernel.
    pub old: Option<Kernel>,
    pub outcome: Outcome,
    pub observations: Vec<Observation>,
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// A checked figure, or the time, got worse by more than its tolerance.
    Hurt,
    /// All that it lost was the price of far less scratch.
    Traded,
    Missing,
    New,
    /// Something got better, and nothing got worse.
    Helped,
    /// Only within tolerances, or in figures that are information.
    Changed,
    Unchanged,
}

impl Outcome {
    pub const ALL: [Outcome; 7] = {
        use Outcome::*;
        [Hurt, Helped, Traded, Missing, New, Changed, Unchanged]
    };

    pub fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// Something that the policy has a verdict on.
pub struct Observation {
    pub subject: Subject,
    pub verdict: Verdict,
    /// The reason of the waiver that lets it pass.
    pub waived: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Regression(Figure, Excuses),
    Improvement(Figure),
    /// With the limit.
    OverBudget(Figure, u64),
    UnderBudget(Figure, u64),
    /// A checked figure is known on one side only, or a budgeted one is unknown.
    Unmeasured(Figure),
    /// Its occupancy is 0, whatever the baseline says.
    CannotLaunch,
    Renamed,
    Missing,
    New,
    NewSlowdown(Slowdown),
    /// One that a budget rules out.
    ForbiddenSlowdown(Slowdown),
    /// Far beyond the tolerance, under every assumption tried. Each has the new estimate over the old.
    MuchSlower(Ratio),
    /// Beyond the tolerance, under some.
    Slower(Ratio),
    SlightlySlower(Ratio),
    /// Under every assumption tried.
    Faster(Ratio),
    /// A thread takes longer, and writes more. Only a grid could tell whether there are fewer.
    MoreWork(Ratio),
    /// Why its two estimates say nothing of each other.
    NotCompared(String),
    /// Why its time is unknown, where it should be known.
    TimeUnmeasured(String),
    /// Why it is checked on its resources alone.
    NotAnalysed(String),
}

/// What speaks for a figure that got worse.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Excuses {
    /// All that the kernel lost was the price of far less scratch.
    pub is_price: bool,
    /// It lost waves, and its estimate did not rise.
    pub is_free: bool,
}

impl Subject {
    pub fn figure(&self) -> Option<Figure> {
        use Subject::*;
        match *self {
            Regression(figure, _) | Improvement(figure) | Unmeasured(figure) => Some(figure),
            OverBudget(figure, _) | UnderBudget(figure, _) => Some(figure),
            CannotLaunch => Some(Figure::Occupancy),
            _ => None,
        }
    }

    pub fn slowdown(&self) -> Option<&Slowdown> {
        match self {
            Subject::NewSlowdown(slowdown) | Subject::ForbiddenSlowdown(slowdown) => Some(slowdown),
            _ => None,
        }
    }

    /// Whether the estimate rose beyond the tolerance.
    pub fn is_a_rise(&self) -> bool {
        matches!(
            self,
            Subject::MuchSlower(_) | Subject::Slower(_) | Subject::MoreWork(_)
        )
    }

    pub fn is_about_time(&self) -> bool {
        use Subject::*;
        self.figure().is_none() && !matches!(self, Renamed | Missing | New)
    }

    /// Accepting the new figures as the baseline does not end such a matter.
    pub fn breaks_a_budget(&self) -> bool {
        use Subject::*;
        matches!(
            self,
            OverBudget(..) | UnderBudget(..) | ForbiddenSlowdown(_)
        )
    }
}

impl Entry {
    pub fn new_side(&self) -> Option<&Kernel> {
        (self.outcome != Outcome::Missing).then_some(&self.kernel)
    }

    /// The old figures and the new.
    pub fn figures(&self) -> [Option<&Figures>; 2] {
        [self.old.as_ref(), self.new_side()].map(|side| Some(&side?.figures))
    }

    pub fn values(&self, figure: Figure) -> (Option<u64>, Option<u64>) {
        self.figures().map(|side| side?.get(figure)).into()
    }

    /// 0 where the figure cannot be compared.
    pub fn loss(&self, figure: Figure) -> i64 {
        let (old, new) = self.values(figure);
        old.zip(new).map_or(0, |(old, new)| figure.loss(old, new))
    }

    /// The new estimate over the old.
    pub fn time_ratio(&self) -> Option<f64> {
        Some(self.new_side()?.time_against(self.old.as_ref()?)?.whole)
    }

    /// Its symbol on the old side, if that was another.
    pub fn old_name(&self) -> Option<&str> {
        Some(&*self.old.as_ref()?.name).filter(|&name| name != self.kernel.name)
    }

    pub fn verdict(&self) -> Verdict {
        let verdicts = self.observations.iter().map(|seen| seen.verdict);
        verdicts.max().unwrap_or(Verdict::Pass)
    }

    /// What concerns this kernel in particular. The notes say once which kernels were checked on resources alone.
    pub(crate) fn own_observations(&self) -> impl Iterator<Item = &Observation> {
        let all = self.observations.iter();
        all.filter(|seen| !matches!(seen.subject, Subject::NotAnalysed(_)))
    }

    /// Whether there is anything to say about this kernel in particular.
    pub fn is_notable(&self) -> bool {
        self.outcome != Outcome::Unchanged || self.own_observations().next().is_some()
    }
}
