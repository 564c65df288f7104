//! Whether the passes made a kernel worse than stock's.

use super::rules::{Effect, Gain, Judge, Tolerance, strictly};
use crate::model::Figure::*;
use crate::model::{Kernel, Ratios};

/// What the passes' build loses, as a phrase, if it is worse.
pub fn loss(stock: &Kernel, with_passes: &Kernel, is_gate_raised: bool) -> Option<String> {
    let mut judge = Judge {
        tolerances: strictly(&[Occupancy, ScratchBytes, VgprSpills, SgprSpills]),
        trades: vec![
            (Gain::LessMemory, vec![Instructions]),
            (Gain::MoreWaves, vec![Instructions]),
            (Gain::NoMoreTime, vec![Instructions]),
            (Gain::LessTime, vec![Occupancy, VgprSpills, SgprSpills]),
        ],
        heeds_time: true,
        pays_for_memory: is_gate_raised,
        ..Judge::default()
    };
    judge
        .tolerances
        .push((Instructions, Tolerance::Percent(2.0)));
    // Raising the gate asks to pay for less scratch with registers, and SGPRs spill to registers.
    if is_gate_raised {
        judge
            .trades
            .push((Gain::LessMemory, vec![Occupancy, SgprSpills]));
    }
    let (old, new) = (&stock.figures, &with_passes.figures);
    let time = with_passes.time_against(stock);
    let ruling = judge.compare(old, new, Ratios { time, weight: None });
    if let Some(figure) = ruling.figures(Effect::Loss).next() {
        return Some(format!("{} {}", figure.key(), figure.between(old, new)));
    }
    let ratio = time.map(|time| time.whole.max(time.alone))?;
    ruling
        .is_slower
        .then(|| format!("{ratio:.2} times the estimated time"))
}
