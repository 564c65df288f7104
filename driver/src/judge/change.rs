//! What became of a kernel between two versions of a program, for `check` and `diff`.

use estimate::Assumption;

use super::rules::{Effect, Gain, Judge, Tolerance};
use super::time::{HARM, Pace, ROUNDING};
use crate::model::Figure::{self, *};
use crate::model::observation::{Excuses, Observation, Outcome, Subject};
use crate::model::{Estimate, Kernel, Ratio, Ratios, Slowdown, SlowdownKind, Verdict};

/// A kind that the old build had too is new if a wave meets it this many times as often.
const GROWTH: f64 = 2.0;

impl Judge {
    pub fn for_check(tolerances: Vec<(Figure, Tolerance)>) -> Judge {
        let mut prices = Figure::ALL.to_vec();
        prices.retain(|figure| !matches!(figure, DynamicStack | VgprSpills));
        Judge {
            tolerances,
            trades: vec![(Gain::HalfTheScratch, prices)],
            ..Judge::default()
        }
    }

    /// Each figure that changed by more than its tolerance.
    pub fn changes(&self, old: &Kernel, new: &Kernel) -> Vec<Subject> {
        let ruling = self.compare(&old.figures, &new.figures, Ratios::default());
        let is_price = ruling.has(Effect::Price) && !ruling.has(Effect::Loss);
        // Another GPU's figures are too little to excuse anything.
        let has_model = new
            .estimate()
            .is_some_and(|own| !own.assumed.contains(&Assumption::Relative));
        let pace = new
            .time_against(old)
            .filter(|_| has_model)
            .map(|time| Pace::of(time.whole));
        let subject = |&(figure, effect): &(Figure, Effect)| match effect {
            Effect::Gain => Subject::Improvement(figure),
            Effect::Unmeasured => Subject::Unmeasured(figure),
            Effect::Loss | Effect::Price => {
                let is_free = figure == Occupancy && pace.is_some_and(|pace| pace != Pace::Slower);
                Subject::Regression(figure, Excuses { is_price, is_free })
            }
        };
        ruling.effects.iter().map(subject).collect()
    }
}

/// Its new slowdowns, and the change of its estimate. `percents` are the rise that is tolerated, and that which is much.
pub fn in_time(
    old: &Estimate,
    new: &Estimate,
    has_same_figures: bool,
    percents: [f64; 2],
) -> Vec<Subject> {
    let (ratio, [tolerated, much]) = (
        new.against(old),
        percents.map(|percent| 1.0 + percent / 100.0),
    );
    let is_new = |slowdown: &&Slowdown| {
        let total = |side: &Estimate| -> f64 {
            let alike = side
                .slowdowns
                .iter()
                .filter(|other| other.kind == slowdown.kind);
            alike.map(|alike| alike.count).sum()
        };
        let is_same = |had: &Slowdown| (had.kind, had.count) == (slowdown.kind, slowdown.count);
        let was_looked_for = slowdown.kind.since() <= old.model;
        // With no grid, it is not known that the GPU is full enough to hide it.
        (slowdown.matters
            || new.grid.is_none()
                && ratio.is_some_and(|ratio| ratio.alone.max(ratio.whole) > 1.0 + HARM))
            && was_looked_for
            && total(new) >= GROWTH * total(old)
            && !old.slowdowns.iter().any(is_same)
    };
    let mut subjects = Vec::new();
    // Another model may see other things in the same code, and ending one fault makes the next one matter.
    let is_same_code = old.model != new.model && has_same_figures;
    if !is_same_code && ratio.is_none_or(|ratio| Pace::of(ratio.whole) != Pace::Faster) {
        for mut slowdown in new.slowdowns.iter().filter(is_new).cloned() {
            if ratio.is_some_and(|ratio| Pace::of(ratio.least()) == Pace::Faster) {
                slowdown
                    .assumed
                    .get_or_insert("under other assumptions the kernel got faster".into());
            }
            let is_slower = |ratio: Ratio| {
                // A wave reads the packet once, which is much only of a wave that does next to nothing.
                let is_repeated = slowdown.kind != SlowdownKind::DispatchPacket;
                let is_slower_alone = new.grid.is_none() && is_repeated && ratio.alone > tolerated;
                slowdown.may_matter() && (Pace::of(ratio.most()) == Pace::Slower || is_slower_alone)
            };
            if !ratio.is_none_or(is_slower) {
                slowdown
                    .assumed
                    .get_or_insert("the kernel is hardly slower than before".into());
            }
            subjects.push(Subject::NewSlowdown(slowdown));
        }
    }
    subjects.extend(ratio.and_then(|ratio| match Pace::of_all(ratio) {
        _ if ratio.least() >= much && ratio.least() > tolerated => Some(Subject::MuchSlower(ratio)),
        _ if ratio.most() > tolerated => Some(Subject::Slower(ratio)),
        _ if ratio.by_thread > tolerated => Some(Subject::MoreWork(ratio)),
        Pace::Faster => Some(Subject::Faster(ratio)),
        pace => (pace == Pace::Slower).then_some(Subject::SlightlySlower(ratio)),
    }));
    // A new model bears on every kernel, so it is said once.
    let unlike = match old.model == new.model {
        true => Subject::NotCompared,
        false => Subject::NotAnalysed,
    };
    subjects.extend(new.why_not_against(old).map(unlike));
    subjects
}

/// A build that is slower has never helped.
pub fn outcome(old: &Kernel, new: &Kernel, observations: &[Observation]) -> Outcome {
    use Subject::*;
    let has = |test: fn(&Subject) -> bool| observations.iter().any(|seen| test(&seen.subject));
    let hurts = |seen: &Observation| {
        matches!(
            seen.subject,
            Regression(..) | NewSlowdown(_) | Slower(_) | MuchSlower(_)
        ) && (seen.verdict != Verdict::Pass || seen.waived.is_some())
    };
    let may_have_risen = has(|subject| matches!(subject, NotCompared(_)))
        || new
            .time_against(old)
            .is_some_and(|time| time.most() > 1.0 + ROUNDING);
    // Assembly and its code object differ in what they record, which is no change in the kernel.
    let differs = |&figure: &Figure| {
        let values = old.figures.get(figure).zip(new.figures.get(figure));
        values.is_some_and(|(old, new)| old != new)
    };
    if has(|subject| matches!(subject, Regression(_, excuses) if excuses.is_price)) {
        Outcome::Traded
    } else if observations.iter().any(hurts) {
        Outcome::Hurt
    } else if has(|subject| {
        subject.is_a_rise()
            || matches!(
                subject,
                NewSlowdown(_) | SlightlySlower(_) | Unmeasured(Occupancy)
            )
    }) {
        Outcome::Changed
    } else if has(|subject| matches!(subject, Faster(_))) {
        Outcome::Helped
    } else if has(|subject| matches!(subject, Regression(..))) {
        Outcome::Changed
    } else if has(|subject| matches!(subject, Improvement(_))) && !may_have_risen {
        Outcome::Helped
    } else if has(|subject| matches!(subject, Unmeasured(_) | Renamed))
        || Figure::ALL.iter().any(differs)
    {
        Outcome::Changed
    } else {
        Outcome::Unchanged
    }
}
